//! Resolves imports as Python does.

use std::rc::Rc;

use crate::flow::interpreter::Interpreter;
use crate::flow::interpreter::module_index::{ModuleIndex, child_path};
use crate::flow::interpreter::modules::RuntimeModule;
use crate::flow::interpreter::value::{Atom, Value};
use crate::flow::sym::Sym;
use crate::text::path;

pub fn import(it: &mut Interpreter, ups: usize, path: &[Sym]) -> Value {
    let own = it.module.file.or(it.at.is_in_source().then_some(it.at.file as usize));
    let own = own.map_or(String::new(), |file| {
        path::without_extension(&it.program.files[file].path).to_owned()
    });
    let (start, rest) = match path.split_first() {
        Some((&first, rest)) if ups == 0 => {
            let library = it.library_class(&first);
            let is_library = it.models.is_known_prefix(&library.name)
                || it.models.list_contains("harmless", &first);
            match find_top_level(&it.application.index, &own, path, is_library) {
                Some(folder) => (Atom::Module(it.module_at(&folder)), rest),
                None => (Atom::Class(library), rest),
            }
        }
        _ => (
            Atom::Module(it.module_at((0..ups).fold(&*own, |folder, _| path::split(folder).0))),
            path,
        ),
    };
    rest.iter().fold(start.into(), |outer: Value, &name| match &outer {
        Value::One(Atom::Module(module)) if let Some(inner) = submodule(it, module, name) => inner,
        _ => it.member(&outer, name).or_unknown(),
    })
}

pub fn submodule(it: &mut Interpreter, module: &RuntimeModule, name: Sym) -> Option<Value> {
    let folder = child_path(&module.folder, &name);
    it.application.index.exists(&folder).then(|| Atom::Module(it.module_at(&folder)).into())
}

/// What `import *` has bound to a name in a package, which hides a submodule of that name.
pub fn starred_definition(
    it: &mut Interpreter,
    package: &Rc<RuntimeModule>,
    name: Sym,
) -> Option<Value> {
    let defined = it.or_glob_member(Value::Nothing, package, name).filter(|atom| match atom {
        Atom::Class(class) => class.definition.is_some(),
        Atom::Function(closure) => closure.function.at.is_in_source(),
        other => matches!(other, Atom::Object(_)),
    });
    (!defined.is_nothing()).then_some(defined)
}

/// Finds the top-level module of an import path, for code in `from`.
fn find_top_level(
    modules: &ModuleIndex,
    from: &str,
    path: &[Sym],
    is_library: bool,
) -> Option<String> {
    let name = path.first()?;
    let above: Vec<_> = path::ancestors(from).collect();
    // A folder with no `__init__` gives way to an installed library.
    let fits = |folder: &String| {
        modules.files.contains_key(folder) && folder != from
            || modules.folders.contains(folder)
                && !is_library
                && path.get(1).is_none_or(|next| modules.exists(&child_path(folder, next)))
    };
    let outside = above.iter().filter(|folder| !modules.is_package(folder) || folder.is_empty());
    let mut usual = outside.flat_map(|folder| {
        [child_path(folder, name), child_path(&child_path(folder, "src"), name)]
    });
    // A script finds its neighbours, even in a package.
    let beside =
        || above.iter().map(|folder| child_path(folder, name)).find(fits).filter(|_| !is_library);
    let only = || match modules.package_roots.get(&**name).map(Vec::as_slice) {
        // A package that has the very module which is asked for is meant, whatever library has its name.
        Some([home]) => Some(child_path(home, name)).filter(|package| {
            !is_library
                || path.get(1).is_some_and(|next| modules.exists(&child_path(package, next)))
        }),
        _ => None,
    };
    usual.find(fits).or_else(beside).or_else(only)
}

/// A file's path from the root, and its name in the package that holds it.
pub fn public_names(file: &str, index: &ModuleIndex) -> Vec<String> {
    let whole = path::without_extension(file).trim_end_matches("/__init__");
    let mut names = vec![whole.replace('/', ".")];
    if index.is_package(path::folder(file)) {
        names.push(index.module_name(whole));
    }
    names
}
