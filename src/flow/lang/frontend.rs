//! What the interpreter asks of a language. Each default is the rule of a dynamically typed one.

use std::rc::Rc;

use super::{Lowering, SourceFile};
use crate::flow::interpreter::Interpreter;
use crate::flow::interpreter::arguments::Arguments;
use crate::flow::interpreter::class::{Member, RuntimeClass};
use crate::flow::interpreter::heap::ObjectRef;
use crate::flow::interpreter::module_index::ModuleIndex;
use crate::flow::interpreter::modules::RuntimeModule;
use crate::flow::interpreter::value::{Atom, Closure, Value};
use crate::flow::ir::{Expr, Module, Operator};
use crate::flow::lower::Grammar;
use crate::flow::sym::Sym;
use crate::flow::{GeneratedClass, Program};

pub trait Frontend: Sync {
    // Files

    fn name(&self) -> &'static str;

    fn grammar(&self) -> &'static Grammar;

    fn lower(&self, text: &str, file: u32, with_tests: bool) -> Module;

    /// How to lower these files, in a language where one of them can change what another's syntax means.
    fn joint_lowering(
        &self,
        _files: &[SourceFile],
        _library_roots: &[(String, usize)],
        _with_tests: bool,
    ) -> Option<Lowering> {
        None
    }

    /// The class that a build would generate from a schema.
    fn lower_generated_class(&self, _class: &GeneratedClass) -> Expr {
        Expr::Unknown
    }

    // Modules

    /// The name of a file that stands for its folder.
    fn folder_file(&self) -> Option<&'static str> {
        None
    }

    /// Loads a file, if the compiler or the runtime could start from it.
    fn load_file(&self, it: &mut Interpreter, file: usize) {
        it.load_file_as_module(file);
    }

    /// The dotted names by which code in other packages may import a file.
    fn public_names(&self, program: &Program, _index: &ModuleIndex, file: usize) -> Vec<String> {
        let classes = program.files[file].module.classes.iter();
        classes
            .flat_map(|class| {
                [class.as_str(), class.rsplit_once('.').map_or("", |(package, _)| package)]
            })
            .map(String::from)
            .collect()
    }

    /// Resolves an import that starts `ups` folders up. With 0 it is absolute.
    fn import(&self, it: &mut Interpreter, ups: usize, path: &[Sym]) -> Value;

    /// What a module holds under a name, given what its own code binds to that name.
    fn module_member(
        &self,
        it: &mut Interpreter,
        module: &Rc<RuntimeModule>,
        name: Sym,
        bound: Value,
    ) -> Value;

    /// Resolves a name that is in no scope and is no builtin.
    fn free_name(&self, _it: &mut Interpreter, _name: Sym) -> Value {
        Value::UNKNOWN
    }

    // Classes

    /// Binds names in a class's scope once its body has run. By default the types of its fields may name the
    /// classes inside it.
    fn finish_class(&self, it: &mut Interpreter, class: &Rc<RuntimeClass>) {
        it.expose_inner_classes(class);
    }

    /// The name by which the code in a class refers to that class.
    fn own_type_name(&self) -> Option<Sym> {
        None
    }

    /// Whether a class can take fields and methods from a base, and be given more at run time. Otherwise an instance
    /// is only its declared fields, and what is shared goes through interfaces.
    fn has_inheritance(&self) -> bool {
        true
    }

    /// Whether every member is declared, so that a field may have the name of a method.
    fn declares_members(&self) -> bool {
        false
    }

    /// Runs what an instance needs that no constructor has made.
    fn initialize(&self, _it: &mut Interpreter, _object: &ObjectRef) {}

    // Members

    /// The value of an attribute of a function.
    fn member_of_function(&self) -> Value {
        Value::UNKNOWN
    }

    /// A method that a value has although its class does not.
    fn extension_method(&self, _it: &mut Interpreter, _name: Sym) -> Option<Member> {
        None
    }

    /// A member that every class has.
    fn universal_class_member(&self, _it: &mut Interpreter, _name: Sym) -> Option<Member> {
        None
    }

    /// The value whose members an object passes off as its own.
    fn delegate(&self, _it: &mut Interpreter, _object: &ObjectRef) -> Option<Value> {
        None
    }

    /// The value that a wrapper hands a call on to, although every value has a method of that name.
    fn forwarding_target(
        &self,
        _it: &mut Interpreter,
        _wrapper: &Atom,
        _name: Sym,
    ) -> Option<Value> {
        None
    }

    /// Tells a function that is looked up on a type with arguments what those are.
    fn bind_generic_type(&self, member: Value, _generic_type: &Atom) -> Value {
        member
    }

    /// The value of a member that neither an object nor its class has.
    fn missing_member(&self, _object: &ObjectRef, _name: Sym) -> Option<Value> {
        None
    }

    /// Runs the code by which a class of the repository takes over an assignment to a member. Returns whether it has any.
    fn intercept_assignment(
        &self,
        _it: &mut Interpreter,
        _object: &ObjectRef,
        _name: Sym,
        _value: &Value,
    ) -> bool {
        false
    }

    /// Whether null and an error are values of an optional type, which has methods and can be iterated.
    fn has_optional_type(&self) -> bool {
        false
    }

    // Calls

    /// Whether a function that is looked up on a class is told that class when it is called.
    fn binds_class_to_functions(&self) -> bool {
        false
    }

    /// Whether a decorator is a call, and a call that is given only a function tends to return one that stands for it.
    fn wraps_functions(&self) -> bool {
        false
    }

    /// The function that runs when a method is called on a function.
    fn method_of_function(&self, _function: &Atom) -> Option<Value> {
        None
    }

    /// Selects among several functions of one name. It may lower the class of the arguments.
    fn choose_overloads(
        &self,
        _it: &mut Interpreter,
        functions: Value,
        _has_receiver: bool,
        _arguments: &mut Arguments,
    ) -> Value {
        functions
    }

    /// Runs the implementation of a function that is declared without a body, if the arguments tell which it is.
    fn call_implementation(
        &self,
        _it: &mut Interpreter,
        _name: Sym,
        _arguments: &mut Arguments,
    ) -> Option<Value> {
        None
    }

    /// Hands the receiver to a function of the repository, whose scope for this call is `scope`.
    fn bind_receiver(
        &self,
        _it: &mut Interpreter,
        _closure: &Closure,
        _scope: &ObjectRef,
        receiver: Option<Value>,
        arguments: &mut Arguments,
    ) {
        arguments.prepend(receiver);
    }

    /// Calls a method on data whose class is not known.
    fn call_on_data(
        &self,
        _it: &mut Interpreter,
        _data: &Atom,
        _name: Sym,
        _arguments: &Arguments,
    ) -> Option<Value> {
        None
    }

    /// The result of a method that has neither a definition nor a model, where the language has a rule of its own.
    fn unknown_method(
        &self,
        _it: &mut Interpreter,
        _path: Option<Sym>,
        _receiver: &Value,
        _arguments: &Arguments,
    ) -> Option<Value> {
        None
    }

    /// The result of an operator that a class of the repository defines.
    fn operate(
        &self,
        _it: &mut Interpreter,
        _operator: Operator,
        _left: &Value,
        _right: &Value,
    ) -> Option<Value> {
        None
    }

    /// Whether a method can change a string or a number in the variable that holds it, and still give a result.
    fn mutates_values(&self) -> bool {
        false
    }

    // Types

    /// Converts a value to a declared class. Returns the converted part, and the part that the type must give a shape.
    fn convert(&self, _it: &mut Interpreter, value: Value, _declared: &Value) -> (Value, Value) {
        split_unknown(&value)
    }

    /// Deserializes data into a declared type that the repository does not define.
    fn deserialize_as_foreign(
        &self,
        _it: &mut Interpreter,
        data: Value,
        _declared: &Value,
    ) -> Value {
        data
    }
}

/// The known atoms of a value, and the unknown ones.
pub fn split_unknown(value: &Value) -> (Value, Value) {
    let is_unknown = |atom: &Atom| matches!(atom, Atom::Unknown(_));
    (value.filter(|atom| !is_unknown(atom)), value.filter(is_unknown))
}
