//! Members that are added to a class from outside it, as by an `impl`.

use std::sync::Arc;

use super::heap::CellKey;
use super::value::{Atom, Value};
use super::{EvalResult, Interpreter};
use crate::flow::ir::{ClassKind, ImplBlock, Span};
use crate::flow::sym::sym;

impl Interpreter {
    pub fn defer_impl(&mut self, extension: &Arc<ImplBlock>) -> Value {
        if self.heap.is_global {
            self.classes.pending_impls.push((
                extension.clone(),
                self.scope.clone(),
                self.module.clone(),
            ));
        }
        Value::NULL
    }

    /// Runs after every module is loaded, so that all names resolve.
    pub fn apply_pending_impls(&mut self) {
        for (extension, scope, module) in std::mem::take(&mut self.classes.pending_impls) {
            _ = self.in_global_heap(|it| {
                it.with_scope(&scope, &module, |it| it.apply_impl(&extension))
            });
        }
    }

    fn apply_impl(&mut self, extension: &ImplBlock) -> EvalResult {
        let target = self.eval(&extension.target)?;
        let scope = self.new_scope(&self.scope.clone());
        let class = self.classes_of(&target).into_iter().find(|class| class.definition.is_some());
        scope.put(CellKey::Name(sym!("__target__")), target.clone());
        scope.put(CellKey::Name(sym!("Self")), class.clone().map_or(target, Value::from));
        scope.put(
            CellKey::Name(sym!("__class__")),
            class.clone().map_or(Value::UNKNOWN, Value::from),
        );
        let members = self.heap.allocate(self.libraries.record.clone(), Span::NOWHERE, Some(scope));
        self.eval_class_body(&members, &self.module.clone(), &extension.body);
        let interface = extension.interface.as_ref().map(|name| self.eval(name)).transpose()?;
        let interfaces = self.classes_of(&interface.unwrap_or_default());
        let Some((class, defined)) =
            class.as_ref().and_then(|class| Some((class, class.definition.as_ref()?)))
        else {
            for (key, value) in members.cells() {
                if let CellKey::Name(name) = key
                    && interfaces.iter().any(|one| one.definition.is_some())
                {
                    self.classes.extension_methods.entry(name).or_default().join(&value);
                }
            }
            return Ok(Value::NULL);
        };
        for (key, value) in members.cells() {
            defined.members.put(key, defined.members.held(key).union(value));
        }
        defined.bindings.borrow_mut().extend(&extension.bindings);
        class.inherit(&interfaces);
        self.classes.forget_owners();
        // An enum's variants implement its traits too.
        if !interfaces.is_empty() {
            for (_, member) in defined.members.cells() {
                if let Value::One(Atom::Class(variant)) = member
                    && variant.kind() == Some(ClassKind::Variant)
                {
                    variant.inherit(&interfaces);
                }
            }
        }
        Ok(Value::NULL)
    }
}
