//! Loads modules and resolves imports.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Machine;
use super::control::Way;
use super::heap::{Key, Obj};
use super::value::{Atom, Value};
use crate::flow::Program;
use crate::flow::ir::{At, Expr};
use crate::flow::sym::{Sym, sym};
use crate::text::path;

pub struct Module {
    /// The path without an extension, which is also the folder of its submodules.
    pub folder: String,
    /// The dotted name by which other code imports the module.
    pub name: String,
    pub file: Option<usize>,
    pub scope: Obj,
    parent: Option<Rc<Module>>,
    is_started: Cell<bool>,
    /// The result of looking each name up in the glob imports. Empty during the lookup, to stop
    /// cycles.
    globbed: RefCell<FxHashMap<Sym, Value>>,
}

pub struct Modules {
    pub of_models: Rc<Module>,
    /// In load order.
    pub all: Vec<Rc<Module>>,
    by_folder: FxHashMap<String, Rc<Module>>,
    files: FxHashMap<String, usize>,
    folders: FxHashSet<String>,
    /// The folders that hold a top-level package, by its name.
    homes: FxHashMap<String, Vec<String>>,
    /// The crate roots, by file.
    roots: FxHashMap<usize, Rc<Module>>,
    loading: usize,
}

/// The names of a file that stands for its folder.
const FOLDER_FILES: [&str; 2] = ["__init__", "mod"];

fn joined(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.into() } else { format!("{folder}/{name}") }
}

impl Module {
    fn new(
        folder: String,
        name: String,
        file: Option<usize>,
        scope: Obj,
        parent: Option<Rc<Self>>,
    ) -> Rc<Self> {
        Rc::new(Self {
            folder,
            name,
            file,
            scope,
            parent,
            is_started: Cell::new(false),
            globbed: RefCell::default(),
        })
    }
}

impl Modules {
    pub fn new(program: &Program, scope: Obj) -> Self {
        let mut files = FxHashMap::default();
        let mut folders = FxHashSet::default();
        for (index, file) in program.files.iter().enumerate() {
            let (folder, name) = path::split(path::without_extension(&file.path));
            files.insert(path::without_extension(&file.path).to_owned(), index);
            if FOLDER_FILES.contains(&name) {
                files.insert(folder.to_owned(), index);
            }
            folders.extend(file.path.match_indices('/').map(|(at, _)| file.path[..at].to_owned()));
        }
        let mut homes = FxHashMap::<_, Vec<_>>::default();
        for file in &program.files {
            let (package, name) = path::split(path::without_extension(&file.path));
            let (home, package) = path::split(package);
            if name == FOLDER_FILES[0] && !files.contains_key(&joined(home, name)) {
                homes.entry(package.to_owned()).or_default().push(home.to_owned());
            }
        }
        let of_models = Module::new(String::new(), String::new(), None, scope, None);
        Self {
            of_models,
            all: Vec::new(),
            by_folder: FxHashMap::default(),
            files,
            folders,
            homes,
            roots: FxHashMap::default(),
            loading: 0,
        }
    }

    pub fn is_loading(&self) -> bool {
        self.loading > 0
    }

    /// The modules that assign `name` at their top level.
    pub fn setting(program: &Program, name: Sym) -> Vec<String> {
        let sets = |statement: &Expr| matches!(statement, Expr::Assign(pattern, _) if matches!(**pattern, crate::flow::ir::Pattern::Name(own) if own == name));
        let files = program.files.iter().filter(|file| file.module.body.iter().any(sets));
        files
            .map(|file| path::without_extension(&file.path).trim_end_matches("/__init__").into())
            .collect()
    }

    fn exists(&self, folder: &str) -> bool {
        self.files.contains_key(folder) || self.folders.contains(folder)
    }

    fn is_package(&self, folder: &str) -> bool {
        self.files.contains_key(&joined(folder, FOLDER_FILES[0]))
    }

    /// Finds the top-level module of an import path, for code in `from`.
    fn top(&self, from: &str, path: &[Sym], is_library: bool) -> Option<String> {
        let name = path.first()?;
        let above: Vec<_> = path::ancestors(from).collect();
        // A folder with no `__init__` gives way to an installed library.
        let fits = |folder: &String| {
            self.files.contains_key(folder) && folder != from
                || self.folders.contains(folder)
                    && !is_library
                    && path.get(1).is_none_or(|next| self.exists(&joined(folder, next)))
        };
        let outside = above.iter().filter(|folder| !self.is_package(folder) || folder.is_empty());
        let mut usual =
            outside.flat_map(|folder| [joined(folder, name), joined(&joined(folder, "src"), name)]);
        // A script finds its neighbours, even in a package.
        let beside =
            || above.iter().map(|folder| joined(folder, name)).find(fits).filter(|_| !is_library);
        let only = || match self.homes.get(&**name).map(Vec::as_slice) {
            Some([home]) if !is_library => Some(joined(home, name)),
            _ => None,
        };
        usual.find(fits).or_else(beside).or_else(only)
    }
}

impl Machine {
    /// Loads every module that the language's compiler or runtime would.
    pub(super) fn load_all(&mut self) {
        let program = self.program.clone();
        for record in 0..program.records.len() {
            self.generated(record);
        }
        for (index, file) in program.files.iter().enumerate() {
            let (folder, name) = path::split(path::without_extension(&file.path));
            if !self.rules.declares_modules {
                let module = self.module_at(if name == FOLDER_FILES[0] {
                    folder
                } else {
                    path::without_extension(&file.path)
                });
                self.load(&module, None);
            } else if matches!(name, "main" | "lib")
                || matches!(path::split(folder).1, "bin" | "examples" | "tests")
            {
                self.root_module(index);
            }
        }
    }

    fn module_scope(&mut self) -> Obj {
        let scope =
            self.lastingly(|it| it.heap.make(it.libraries.scope.clone(), At::NOWHERE, None));
        self.heap.empty_at_end(&scope);
        scope
    }

    pub(super) fn module_at(&mut self, folder: &str) -> Rc<Module> {
        if let Some(module) = self.modules.by_folder.get(folder) {
            return module.clone();
        }
        let mut top = folder;
        while top.contains('/') && self.modules.is_package(path::split(top).0) {
            top = path::split(top).0;
        }
        let name = folder[top.len() - path::split(top).1.len()..].replace('/', ".");
        let file = self.modules.files.get(folder).copied();
        let scope = self.module_scope();
        scope.put(Key::Name(sym!("__name__")), name.as_str().into());
        let module = Module::new(folder.into(), name, file, scope, None);
        self.modules.by_folder.insert(folder.into(), module.clone());
        module
    }

    fn root_module(&mut self, file: usize) -> Rc<Module> {
        if let Some(module) = self.modules.roots.get(&file) {
            return module.clone();
        }
        let program = self.program.clone();
        let scope = self.module_scope();
        let folder = path::split(&program.files[file].path).0;
        let package = program.files[file].package;
        let is_near = |other: usize| {
            other == file
                || program.files[other].package == package
                    && path::split(&program.files[other].path).0 == folder
        };
        let name = program
            .libraries
            .iter()
            .filter(|(_, other)| is_near(**other))
            .map(|(name, _)| name)
            .min();
        let module = Module::new(
            folder.into(),
            name.map_or("crate", |name| name).into(),
            Some(file),
            scope,
            None,
        );
        self.modules.roots.insert(file, module.clone());
        self.load(&module, None);
        module
    }

    pub(super) fn declare_module(
        &mut self,
        name: Sym,
        body: Option<&[Expr]>,
        path: Option<Sym>,
    ) -> Value {
        let outer = self.module.clone();
        let mut folder = joined(&outer.folder, &name);
        if let Some((path, file)) = path.zip(outer.file) {
            let beside = path::join(
                path::split(&self.program.files[file].path).0,
                path::without_extension(&path),
            );
            folder = beside.unwrap_or(folder).trim_end_matches("/mod").into();
        }
        let file = self.modules.files.get(&folder).copied().filter(|_| body.is_none());
        let is_inside_itself = std::iter::successors(Some(&outer), |module| module.parent.as_ref())
            .any(|module| file.is_some() && module.file == file);
        // Two programs of one package may declare the same file.
        if let Some(known) = self.modules.by_folder.get(&folder).filter(|_| file.is_some()) {
            return Atom::Module(known.clone()).into();
        } else if is_inside_itself {
            return Value::UNKNOWN;
        }
        let full = format!("{}.{name}", outer.name);
        let scope = self.module_scope();
        let module = Module::new(folder.clone(), full, file, scope, Some(outer));
        self.modules.by_folder.insert(folder, module.clone());
        self.load(&module, body);
        Atom::Module(module).into()
    }

    fn load(&mut self, module: &Rc<Module>, body: Option<&[Expr]>) {
        if module.is_started.replace(true) {
            return;
        }
        let program = self.program.clone();
        let body = body.or(module.file.map(|file| &program.files[file].module.body[..]));
        self.found.files.extend(module.file.map(|file| file as u32));
        self.modules.all.push(module.clone());
        self.modules.loading += 1;
        let stack = std::mem::take(&mut self.stack);
        self.run_statements(module, body.unwrap_or_default());
        self.stack = stack;
        self.modules.loading -= 1;
    }

    /// Runs top-level statements. One that raises does not stop the others.
    pub(super) fn run_statements(&mut self, module: &Rc<Module>, statements: &[Expr]) {
        self.lastingly(|it| {
            it.function = Rc::as_ptr(module) as usize;
            it.function_name = module.file.map(|_| Sym::new(&module.name));
            it.within(&module.scope, module, |it| {
                for statement in statements {
                    _ = it.until(Way::Return, |it| it.eval(statement));
                }
            })
        });
    }

    pub(super) fn import(&mut self, ups: usize, path: &[Sym]) -> Value {
        if self.rules.has_beans && !self.is_in_model() {
            return self.import_by_package(path);
        } else if self.rules.declares_modules {
            return path
                .first()
                .map_or(Atom::Module(self.module.clone()).into(), |&name| self.outside(name));
        }
        let own = self.module.file.or(self.at.is_real().then_some(self.at.file as usize));
        let own = own.map_or(String::new(), |file| {
            path::without_extension(&self.program.files[file].path).to_owned()
        });
        let (start, rest) = match path.split_first() {
            Some((&first, rest)) if ups == 0 => {
                let library = self.library(&first);
                let is_library =
                    self.models.knows(&library.name) || self.models.lists("harmless", &first);
                match self.modules.top(&own, path, is_library) {
                    Some(folder) => (Atom::Module(self.module_at(&folder)), rest),
                    None => (Atom::Class(library), rest),
                }
            }
            _ => (
                Atom::Module(
                    self.module_at((0..ups).fold(&*own, |folder, _| path::split(folder).0)),
                ),
                path,
            ),
        };
        rest.iter().fold(start.into(), |outer: Value, &name| match &outer {
            Value::One(Atom::Module(module)) if let Some(inner) = self.submodule(module, name) => {
                inner
            }
            _ => self.member(&outer, name).or_unknown(),
        })
    }

    fn submodule(&mut self, module: &Module, name: Sym) -> Option<Value> {
        if self.rules.has_beans {
            return self.in_package(module, name);
        }
        let folder = joined(&module.folder, &name);
        let exists = !self.rules.declares_modules && self.modules.exists(&folder);
        exists.then(|| Atom::Module(self.module_at(&folder)).into())
    }

    pub(super) fn module_member(&mut self, module: &Rc<Module>, name: Sym) -> Value {
        self.load(module, None);
        let mut found = self.within(&module.scope, module, |it| it.in_scope(name));
        if found.is_nothing() || found.has_unknown() {
            found = self.submodule(module, name).unwrap_or(found);
        }
        if found.is_nothing() {
            found = self.within(&module.scope, module, |it| it.through_globs(&module.scope, name));
        }
        // `mod a; pub use a::*;` may give a function the name of its module.
        if self.rules.declares_modules && matches!(found, Value::One(Atom::Module(_))) {
            let more =
                self.within(&module.scope, module, |it| it.through_globs(&module.scope, name));
            found.join(&more.only(|atom| matches!(atom, Atom::Function(_))));
        }
        match &module.parent {
            Some(parent) if found.is_nothing() && name == sym!("super") => {
                Atom::Module(parent.clone()).into()
            }
            _ => found,
        }
    }

    pub(super) fn through_globs(&mut self, scope: &Obj, name: Sym) -> Value {
        let globs = scope.cell(Key::Any).held();
        if globs.is_nothing() || !self.spend(globs.atoms().len() / 2) {
            return Value::Nothing;
        }
        let module = self.module.clone();
        let is_top = scope.outer.is_none();
        if is_top && let Some(known) = module.globbed.borrow().get(&name) {
            return known.clone();
        } else if is_top {
            module.globbed.borrow_mut().insert(name, Value::Nothing);
        }
        self.modules.loading += usize::from(is_top);
        let mut found = Value::Nothing;
        for glob in globs.atoms().iter().rev() {
            for from in self.force(glob.clone().into()).atoms() {
                found.join(&match from {
                    Atom::Module(module) => self.module_member(module, name),
                    Atom::Object(names) => names.get(name),
                    Atom::Class(class) if class.defined.is_none() => self.known_member(class, name),
                    Atom::Class(class) => {
                        self.find(class, name).map(|found| found.value).unwrap_or_default()
                    }
                    _ => Value::Nothing,
                });
            }
            // A definition in the repository wins over a name that a library might export.
            if found.has(|atom| !matches!(atom, Atom::Class(class) if class.defined.is_none())) {
                break;
            }
        }
        self.modules.loading -= usize::from(is_top);
        if is_top && found.is_nothing() && self.modules.is_loading() {
            module.globbed.borrow_mut().remove(&name);
        } else if is_top {
            module.globbed.borrow_mut().insert(name, found.clone());
        }
        found
    }

    /// Resolves a name that is in no scope: a builtin or a library.
    pub(super) fn outside(&mut self, name: Sym) -> Value {
        let is_model = self.is_in_model();

        let builtin = self.known_member(&self.libraries.builtins.clone(), name);
        if !builtin.is_nothing() || !(is_model || self.rules.declares_modules) {
            return builtin.or_unknown();
        }
        let mut module = self.module.clone();
        if name == sym!("super") {
            return module
                .parent
                .clone()
                .map_or(Value::UNKNOWN, |parent| Atom::Module(parent).into());
        } else if name == sym!("crate") {
            while let Some(parent) = module.parent.clone() {
                module = parent;
            }
            return Atom::Module(module).into();
        }
        match self.program.libraries.get(&*name).filter(|_| !is_model) {
            Some(&file) => Atom::Module(self.root_module(file)).into(),
            None if name.starts_with('#') => Value::UNKNOWN,
            None => self.library(&name).into(),
        }
    }
}
