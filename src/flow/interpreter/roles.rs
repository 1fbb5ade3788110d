//! Lets the models of a framework recognise, by its role, a class from a library that has no model.

use std::rc::Rc;

use super::Interpreter;
use super::arguments::Arguments;
use super::class::RuntimeClass;
use super::value::Value;
use crate::flow::sym::{Sym, sym};

impl Interpreter {
    /// Shows a class with an unknown base to each of the `class-roles`, which may give it another.
    pub fn find_role(&mut self, class: &Rc<RuntimeClass>) {
        if class.unknown_base().is_some() {
            for finder in self.listed_models("class-roles") {
                self.call(&finder, Arguments::of(vec![class.clone().into()]));
            }
        }
    }

    /// Calls a library's class or function that has no model. The first of the `call-roles` that
    /// recognises it gives the result. If that may be unknown, it is also an unknown call.
    pub fn call_by_role(&mut self, callee: &Rc<RuntimeClass>, arguments: &Arguments) -> Value {
        let mut found = Value::Nothing;
        if !self.is_in_model() {
            for finder in self.listed_models("call-roles") {
                let owner = self.look_up_in_scopes(sym!("__class__")).or_unknown();
                let mut given = arguments.clone();
                given.positional.splice(..0, [callee.clone().into(), owner]);
                found = self.call(&finder, given).without_null_or_err();
                if !found.is_nothing() {
                    break;
                }
            }
        }
        if found.is_nothing() || found.has_unknown() {
            let made = self.unknown_call(Some(callee.name), &Value::Nothing, arguments);
            return made.union(found);
        }
        found
    }

    /// What the paths in a word list name.
    pub fn listed_models(&mut self, list: &str) -> Vec<Value> {
        let mut found = Vec::new();
        for path in self.models.words(list) {
            found.push(self.model_at(&path));
        }
        found
    }

    /// The model that a dotted path names.
    pub fn model_at(&mut self, path: &str) -> Value {
        let (holder, name) = path.rsplit_once('.').unwrap_or_default();
        let holder = self.library_class(holder);
        self.modelled_member(&holder, Sym::new(name))
    }
}
