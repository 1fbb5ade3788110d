//! The front end for Rust.

mod convert;
mod copies;
mod lower;
mod modules;
mod traits;

use std::rc::Rc;

use super::{Frontend, Lowering, SourceFile};
use crate::flow::Program;
use crate::flow::interpreter::Interpreter;
use crate::flow::interpreter::arguments::Arguments;
use crate::flow::interpreter::class::{Member, RuntimeClass};
use crate::flow::interpreter::heap::ObjectRef;
use crate::flow::interpreter::module_index::ModuleIndex;
use crate::flow::interpreter::modules::RuntimeModule;
use crate::flow::interpreter::value::{Atom, Closure, Value};
use crate::flow::ir::Module;
use crate::flow::lower::Grammar;
use crate::flow::sym::{Sym, sym};
use crate::ledger::Class;

pub struct Rust;

impl Frontend for Rust {
    fn name(&self) -> &'static str {
        "rust"
    }

    fn grammar(&self) -> &'static Grammar {
        &lower::GRAMMAR
    }

    fn lower(&self, text: &str, file: u32, with_tests: bool) -> Module {
        let mut macros = lower::Macros::default();
        macros.add_file(text, file, false);
        lower::lower(text, file, with_tests, &macros)
    }

    fn joint_lowering(
        &self,
        files: &[SourceFile],
        library_roots: &[(String, usize)],
        with_tests: bool,
    ) -> Option<Lowering> {
        let macros = lower::Macros::of(files, library_roots);
        Some(Box::new(move |text, file| lower::lower(text, file, with_tests, &macros)))
    }

    fn folder_file(&self) -> Option<&'static str> {
        Some("mod")
    }

    fn load_file(&self, it: &mut Interpreter, file: usize) {
        modules::load_file(it, file);
    }

    fn public_names(&self, program: &Program, _index: &ModuleIndex, file: usize) -> Vec<String> {
        program
            .library_roots
            .iter()
            .filter(|(_, root)| *root == file)
            .map(|(name, _)| name.clone())
            .collect()
    }

    fn import(&self, it: &mut Interpreter, _ups: usize, path: &[Sym]) -> Value {
        match path.first() {
            Some(&name) => it.look_up_external(name),
            None => Atom::Module(it.module.clone()).into(),
        }
    }

    fn module_member(
        &self,
        it: &mut Interpreter,
        module: &Rc<RuntimeModule>,
        name: Sym,
        bound: Value,
    ) -> Value {
        modules::module_member(it, module, name, bound)
    }

    fn free_name(&self, it: &mut Interpreter, name: Sym) -> Value {
        modules::free_name(it, name)
    }

    /// An enum's variants are named only through the enum.
    fn finish_class(&self, _it: &mut Interpreter, _class: &Rc<RuntimeClass>) {}

    fn own_type_name(&self) -> Option<Sym> {
        Some(sym!("Self"))
    }

    fn has_inheritance(&self) -> bool {
        false
    }

    fn declares_members(&self) -> bool {
        true
    }

    fn member_of_function(&self) -> Value {
        Value::Nothing
    }

    fn extension_method(&self, it: &mut Interpreter, name: Sym) -> Option<Member> {
        traits::blanket_method(it, name).or_else(|| traits::added_method(it, name))
    }

    fn universal_class_member(&self, it: &mut Interpreter, name: Sym) -> Option<Member> {
        traits::blanket_method(it, name)
    }

    fn delegate(&self, it: &mut Interpreter, object: &ObjectRef) -> Option<Value> {
        traits::deref_target(it, object)
    }

    fn forwarding_target(&self, it: &mut Interpreter, wrapper: &Atom, name: Sym) -> Option<Value> {
        let Atom::Object(wrapper) = wrapper else { return None };
        traits::forwarding_target(it, wrapper, name)
    }

    fn bind_generic_type(&self, member: Value, generic_type: &Atom) -> Value {
        traits::bind_generic_type(&member, generic_type)
    }

    /// A library's wrapper type is treated as the value inside it.
    fn missing_member(&self, object: &ObjectRef, name: Sym) -> Option<Value> {
        (&*name == "0").then(|| object.clone().into())
    }

    fn has_optional_type(&self) -> bool {
        true
    }

    fn binds_class_to_functions(&self) -> bool {
        true
    }

    fn choose_overloads(
        &self,
        it: &mut Interpreter,
        functions: Value,
        _has_receiver: bool,
        arguments: &mut Arguments,
    ) -> Value {
        if functions.atoms().len() > 1 {
            it.resolve_rust_overloads(&functions, arguments)
        } else {
            functions
        }
    }

    fn call_implementation(
        &self,
        it: &mut Interpreter,
        name: Sym,
        arguments: &mut Arguments,
    ) -> Option<Value> {
        traits::call_implementation(it, name, arguments)
    }

    fn bind_receiver(
        &self,
        it: &mut Interpreter,
        closure: &Closure,
        scope: &ObjectRef,
        receiver: Option<Value>,
        arguments: &mut Arguments,
    ) {
        traits::bind_types(it, closure, scope, receiver, arguments);
    }

    /// Most such methods only wrap their receiver, or add to the error around it.
    fn unknown_method(
        &self,
        it: &mut Interpreter,
        path: Option<Sym>,
        receiver: &Value,
        arguments: &Arguments,
    ) -> Option<Value> {
        receiver.objects().next()?;
        let is_object = |atom: &Atom| matches!(atom, Atom::Object(_));
        let made = it.unknown_call(path, &receiver.filter(|atom| !is_object(atom)), arguments);
        Some(it.capped_copy(&receiver.filter(is_object), Class::Inferred).union(made))
    }

    fn mutates_values(&self) -> bool {
        true
    }

    fn convert(&self, it: &mut Interpreter, value: Value, declared: &Value) -> (Value, Value) {
        let (mut made, mut untyped) = (Value::Nothing, Value::Nothing);
        for atom in value.atoms() {
            match atom {
                Atom::Unknown(_) | Atom::Tracked(_) => untyped.add(atom),
                Atom::Object(object) => made.join(&it.convert(object, declared)),
                other => made.add(other),
            }
        }
        (made, untyped)
    }

    fn deserialize_as_foreign(&self, it: &mut Interpreter, data: Value, declared: &Value) -> Value {
        let class = it.classes_of(declared).pop();
        match class.and_then(|class| it.find_member(&class, sym!("__deserialize__"))) {
            Some(hook) => it.call_with_receiver(
                &hook.value,
                Some(declared.clone()),
                Arguments::of(vec![data]),
            ),
            None => it.coerce(data, declared),
        }
    }
}
