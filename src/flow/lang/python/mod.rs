//! The front end for Python. Its lowering also reads the models of every language.

mod classes;
mod imports;
pub mod lower;
pub mod regex;

use std::rc::Rc;

use super::Frontend;
use crate::flow::Program;
use crate::flow::interpreter::Interpreter;
use crate::flow::interpreter::class::{Member, RuntimeClass};
use crate::flow::interpreter::heap::ObjectRef;
use crate::flow::interpreter::module_index::ModuleIndex;
use crate::flow::interpreter::modules::RuntimeModule;
use crate::flow::interpreter::value::Value;
use crate::flow::ir::{Module, Operator};
use crate::flow::lower::Grammar;
use crate::flow::sym::{Sym, sym};

pub struct Python;

impl Frontend for Python {
    fn name(&self) -> &'static str {
        "python"
    }

    fn grammar(&self) -> &'static Grammar {
        &lower::GRAMMAR
    }

    fn lower(&self, text: &str, file: u32, _with_tests: bool) -> Module {
        lower::lower(text, file)
    }

    fn folder_file(&self) -> Option<&'static str> {
        Some("__init__")
    }

    fn public_names(&self, program: &Program, index: &ModuleIndex, file: usize) -> Vec<String> {
        imports::public_names(&program.files[file].path, index)
    }

    fn import(&self, it: &mut Interpreter, ups: usize, path: &[Sym]) -> Value {
        imports::import(it, ups, path)
    }

    fn module_member(
        &self,
        it: &mut Interpreter,
        module: &Rc<RuntimeModule>,
        name: Sym,
        bound: Value,
    ) -> Value {
        let is_open = bound.is_nothing() || bound.has_unknown();
        match is_open.then(|| imports::submodule(it, module, name)).flatten() {
            Some(submodule) => imports::starred_definition(it, module, name).unwrap_or(submodule),
            None => it.or_glob_member(bound, module, name),
        }
    }

    fn finish_class(&self, it: &mut Interpreter, class: &Rc<RuntimeClass>) {
        it.expose_inner_classes(class);
        classes::announce(it, class);
    }

    fn extension_method(&self, it: &mut Interpreter, name: Sym) -> Option<Member> {
        let is_of_object = name == sym!("__setattr__") || name == sym!("__getattribute__");
        let root = is_of_object.then(|| it.library_class("builtins.object"))?;
        it.find_member(&root, name)
    }

    fn intercept_assignment(
        &self,
        it: &mut Interpreter,
        object: &ObjectRef,
        name: Sym,
        value: &Value,
    ) -> bool {
        classes::intercept_assignment(it, object, name, value)
    }

    fn universal_class_member(&self, it: &mut Interpreter, name: Sym) -> Option<Member> {
        let every_class = name.is_dunder().then(|| it.library_class("builtins.Class"))?;
        it.library_member(&every_class, name)
    }

    fn wraps_functions(&self) -> bool {
        true
    }

    fn operate(
        &self,
        it: &mut Interpreter,
        operator: Operator,
        left: &Value,
        right: &Value,
    ) -> Option<Value> {
        classes::operate(it, operator, left, right)
    }
}
