//! Members that are added to a class from outside it, as by an `impl`.

use std::sync::Arc;

use super::heap::Key;
use super::value::{Atom, Value};
use super::{Eval, Machine};
use crate::flow::ir::{At, Extension, Sort};
use crate::flow::sym::sym;

impl Machine {
    pub(super) fn extend_later(&mut self, extension: &Arc<Extension>) -> Value {
        if self.heap.is_lasting {
            self.classes.unextended.push((
                extension.clone(),
                self.scope.clone(),
                self.module.clone(),
            ));
        }
        Value::NULL
    }

    /// Runs after every module is loaded, so that all names resolve.
    pub(super) fn extend_all(&mut self) {
        for (extension, scope, module) in std::mem::take(&mut self.classes.unextended) {
            _ = self.lastingly(|it| it.within(&scope, &module, |it| it.extend(&extension)));
        }
    }

    fn extend(&mut self, extension: &Extension) -> Eval {
        let target = self.eval(&extension.target)?;
        let scope = self.new_scope(&self.scope.clone());
        let class = self.classes_of(&target).into_iter().find(|class| class.defined.is_some());
        scope.put(Key::Name(sym!("Self")), class.clone().map_or(target, Value::from));
        scope.put(Key::Name(sym!("__class__")), class.clone().map_or(Value::UNKNOWN, Value::from));
        let members = self.heap.make(self.libraries.record.clone(), At::NOWHERE, Some(scope));
        self.run_members(&members, &self.module.clone(), &extension.body);
        let interface = extension.interface.as_ref().map(|name| self.eval(name)).transpose()?;
        let interfaces = self.classes_of(&interface.unwrap_or_default());
        let Some((class, defined)) =
            class.as_ref().and_then(|class| Some((class, class.defined.as_ref()?)))
        else {
            for (key, value) in members.cells() {
                if let Key::Name(name) = key
                    && interfaces.iter().any(|one| one.defined.is_some())
                {
                    self.classes.loose.entry(name).or_default().join(&value);
                }
            }
            return Ok(Value::NULL);
        };
        for (key, value) in members.cells() {
            defined.members.put(key, defined.members.cell(key).held().or(value));
        }
        defined.bindings.borrow_mut().extend(&extension.bindings);
        class.inherit(&interfaces);
        // An enum's variants implement its traits too.
        if !interfaces.is_empty() {
            for (_, member) in defined.members.cells() {
                if let Value::One(Atom::Class(variant)) = member
                    && variant.sort() == Some(Sort::Variant)
                {
                    variant.inherit(&interfaces);
                }
            }
        }
        Ok(Value::NULL)
    }
}
