//! Crates, and the names that start a path.

use std::rc::Rc;

use crate::flow::interpreter::Interpreter;
use crate::flow::interpreter::modules::RuntimeModule;
use crate::flow::interpreter::value::{Atom, Value};
use crate::flow::sym::{Sym, sym};
use crate::text::path;

/// Loads a file if it is the root of a crate. The others are loaded where `mod` declares them.
pub fn load_file(it: &mut Interpreter, file: usize) {
    let (folder, name) = path::split(path::without_extension(&it.program.files[file].path));
    if matches!(name, "main" | "lib")
        || matches!(path::split(folder).1, "bin" | "examples" | "tests")
    {
        root_module(it, file);
    }
}

fn root_module(it: &mut Interpreter, file: usize) -> Rc<RuntimeModule> {
    if let Some(module) = it.modules.roots.get(&file) {
        return module.clone();
    }
    let program = it.program.clone();
    let scope = it.new_module_scope();
    let folder = path::split(&program.files[file].path).0;
    let package = program.files[file].package;
    let is_near = |other: usize| {
        other == file
            || program.files[other].package == package
                && path::split(&program.files[other].path).0 == folder
    };
    let name = program
        .library_roots
        .iter()
        .filter(|(_, other)| is_near(*other))
        .map(|(name, _)| name)
        .min();
    let module = RuntimeModule::new(
        folder.into(),
        name.map_or("crate", |name| name).into(),
        Some(file),
        scope,
        None,
    );
    it.modules.roots.insert(file, module.clone());
    it.load_module(&module, None);
    module
}

pub fn module_member(
    it: &mut Interpreter,
    module: &Rc<RuntimeModule>,
    name: Sym,
    bound: Value,
) -> Value {
    let mut found = it.or_glob_member(bound, module, name);
    // `mod a; pub use a::*;` may give a function the name of its module.
    if matches!(found, Value::One(Atom::Module(_))) {
        let more = it.or_glob_member(Value::Nothing, module, name);
        found.join(&more.filter(|atom| matches!(atom, Atom::Function(_))));
    }
    match &module.parent {
        Some(parent) if found.is_nothing() && name == sym!("super") => {
            Atom::Module(parent.clone()).into()
        }
        _ => found,
    }
}

/// `super`, `crate`, or the name of another crate.
pub fn free_name(it: &mut Interpreter, name: Sym) -> Value {
    let mut module = it.module.clone();
    if let Some(name) = name.strip_suffix("::").map(Sym::new) {
        let is_holder = |atom: &Atom| !matches!(atom, Atom::Function(_) | Atom::BoundMethod(_));
        let found = it.look_up_in_scopes(name).filter(is_holder);
        let found = it.or_glob_member(found, &module, name).filter(is_holder);
        return if found.is_nothing() { it.look_up_external(name) } else { found };
    } else if name == sym!("super") {
        return module.parent.clone().map_or(Value::UNKNOWN, |parent| Atom::Module(parent).into());
    }
    while let Some(parent) = module.parent.clone() {
        module = parent;
    }
    if name == sym!("crate") {
        return Atom::Module(module).into();
    } else if let Some(file) = library_named(it, &module, name) {
        return Atom::Module(root_module(it, file)).into();
    } else if name.starts_with('#') {
        return Value::UNKNOWN;
    }
    // `#[macro_use] extern crate` brings a library's macros, attributes and derives into every module.
    for library in module.scope.get(sym!("__macro_use__")).strings() {
        let library = it.library_class(&library);
        let found = it.modelled_member(&library, name);
        if found.any(|atom| !matches!(atom, Atom::Class(class) if !class.is_type())) {
            return found;
        }
    }
    it.library_class(&name).into()
}

/// The root of the library crate of this name that is nearest to a crate. Two workspaces may each have one.
fn library_named(it: &Interpreter, from: &RuntimeModule, name: Sym) -> Option<usize> {
    let named =
        it.program.library_roots.iter().filter(|(own, _)| **own == *name).map(|&(_, file)| file);
    let own = from.file.map_or("", |file| &it.program.files[file].path);
    named.max_by_key(|&file| path::shared_depth(&it.program.files[file].path, own))
}
