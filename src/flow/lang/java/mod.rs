//! The front end for Java.

mod beans;
mod lower;

use std::rc::Rc;

use super::Frontend;
use super::frontend::split_unknown;
use crate::flow::GeneratedClass;
use crate::flow::interpreter::Interpreter;
use crate::flow::interpreter::arguments::Arguments;
use crate::flow::interpreter::heap::ObjectRef;
use crate::flow::interpreter::modules::RuntimeModule;
use crate::flow::interpreter::value::{Atom, Value};
use crate::flow::ir::{Expr, Module};
use crate::flow::lower::Grammar;
use crate::flow::sym::Sym;

pub struct Java;

impl Frontend for Java {
    fn name(&self) -> &'static str {
        "java"
    }

    fn grammar(&self) -> &'static Grammar {
        &lower::GRAMMAR
    }

    fn lower(&self, text: &str, file: u32, _with_tests: bool) -> Module {
        lower::lower(text, file)
    }

    fn lower_generated_class(&self, class: &GeneratedClass) -> Expr {
        lower::lower_generated_class(class)
    }

    fn import(&self, it: &mut Interpreter, _ups: usize, path: &[Sym]) -> Value {
        it.import_by_package(path)
    }

    fn module_member(
        &self,
        it: &mut Interpreter,
        module: &Rc<RuntimeModule>,
        name: Sym,
        bound: Value,
    ) -> Value {
        let is_open = bound.is_nothing() || bound.has_unknown();
        let found = is_open.then(|| it.class_in_package(module, name)).flatten();
        it.or_glob_member(found.unwrap_or(bound), module, name)
    }

    fn declares_members(&self) -> bool {
        true
    }

    fn initialize(&self, it: &mut Interpreter, object: &ObjectRef) {
        it.run_field_initializers(object);
    }

    /// A function implements an interface of one method, whatever that is called.
    fn method_of_function(&self, function: &Atom) -> Option<Value> {
        Some(function.clone().into())
    }

    fn choose_overloads(
        &self,
        it: &mut Interpreter,
        functions: Value,
        has_receiver: bool,
        arguments: &mut Arguments,
    ) -> Value {
        it.resolve_java_overloads(&functions, has_receiver, arguments)
    }

    fn call_on_data(
        &self,
        it: &mut Interpreter,
        data: &Atom,
        name: Sym,
        arguments: &Arguments,
    ) -> Option<Value> {
        it.call_on_untyped_data(data, name, arguments)
    }

    fn convert(&self, it: &mut Interpreter, value: Value, declared: &Value) -> (Value, Value) {
        split_unknown(&it.deserialize_as(&value, declared))
    }
}
