//! Loads modules and resolves imports.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Interpreter;
use super::control::Jump;
use super::heap::{CellKey, ObjectRef};
use super::value::{Atom, Value};
use crate::flow::Program;
use crate::flow::ir::{Expr, Span};
use crate::flow::sym::{Sym, sym};
use crate::text::path;

pub struct RuntimeModule {
    /// The path without an extension, which is also the folder of its submodules.
    pub folder: String,
    /// The dotted name by which other code imports the module.
    pub name: String,
    pub file: Option<usize>,
    pub scope: ObjectRef,
    parent: Option<Rc<RuntimeModule>>,
    is_started: Cell<bool>,
    /// The result of looking each name up in the glob imports. Empty during the lookup, to stop
    /// cycles.
    glob_cache: RefCell<FxHashMap<Sym, Value>>,
}

pub struct Modules {
    pub model_module: Rc<RuntimeModule>,
    /// In load order.
    pub all: Vec<Rc<RuntimeModule>>,
    by_folder: FxHashMap<String, Rc<RuntimeModule>>,
    files: FxHashMap<String, usize>,
    folders: FxHashSet<String>,
    /// The folders that hold a top-level package, by its name.
    package_roots: FxHashMap<String, Vec<String>>,
    /// The crate roots, by file.
    roots: FxHashMap<usize, Rc<RuntimeModule>>,
    loading: usize,
}

/// The names of a file that stands for its folder.
const PACKAGE_FILES: [&str; 2] = ["__init__", "mod"];

fn child_path(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.into() } else { format!("{folder}/{name}") }
}

impl RuntimeModule {
    fn new(
        folder: String,
        name: String,
        file: Option<usize>,
        scope: ObjectRef,
        parent: Option<Rc<Self>>,
    ) -> Rc<Self> {
        Rc::new(Self {
            folder,
            name,
            file,
            scope,
            parent,
            is_started: Cell::new(false),
            glob_cache: RefCell::default(),
        })
    }
}

impl Modules {
    pub fn new(program: &Program, scope: ObjectRef) -> Self {
        let mut files = FxHashMap::default();
        let mut folders = FxHashSet::default();
        for (index, file) in program.files.iter().enumerate() {
            let (folder, name) = path::split(path::without_extension(&file.path));
            files.insert(path::without_extension(&file.path).to_owned(), index);
            if PACKAGE_FILES.contains(&name) {
                files.insert(folder.to_owned(), index);
            }
            folders.extend(file.path.match_indices('/').map(|(at, _)| file.path[..at].to_owned()));
        }
        let mut homes = FxHashMap::<_, Vec<_>>::default();
        for file in &program.files {
            let (package, name) = path::split(path::without_extension(&file.path));
            let (home, package) = path::split(package);
            if name == PACKAGE_FILES[0] && !files.contains_key(&child_path(home, name)) {
                homes.entry(package.to_owned()).or_default().push(home.to_owned());
            }
        }
        let of_models = RuntimeModule::new(String::new(), String::new(), None, scope, None);
        Self {
            model_module: of_models,
            all: Vec::new(),
            by_folder: FxHashMap::default(),
            files,
            folders,
            package_roots: homes,
            roots: FxHashMap::default(),
            loading: 0,
        }
    }

    pub fn is_loading(&self) -> bool {
        self.loading > 0
    }

    /// The modules that assign `name` at their top level.
    pub fn modules_assigning(program: &Program, name: Sym) -> Vec<String> {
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
        self.files.contains_key(&child_path(folder, PACKAGE_FILES[0]))
    }

    /// Finds the top-level module of an import path, for code in `from`.
    fn find_top_level(&self, from: &str, path: &[Sym], is_library: bool) -> Option<String> {
        let name = path.first()?;
        let above: Vec<_> = path::ancestors(from).collect();
        // A folder with no `__init__` gives way to an installed library.
        let fits = |folder: &String| {
            self.files.contains_key(folder) && folder != from
                || self.folders.contains(folder)
                    && !is_library
                    && path.get(1).is_none_or(|next| self.exists(&child_path(folder, next)))
        };
        let outside = above.iter().filter(|folder| !self.is_package(folder) || folder.is_empty());
        let mut usual = outside.flat_map(|folder| {
            [child_path(folder, name), child_path(&child_path(folder, "src"), name)]
        });
        // A script finds its neighbours, even in a package.
        let beside = || {
            above.iter().map(|folder| child_path(folder, name)).find(fits).filter(|_| !is_library)
        };
        let only = || match self.package_roots.get(&**name).map(Vec::as_slice) {
            Some([home]) if !is_library => Some(child_path(home, name)),
            _ => None,
        };
        usual.find(fits).or_else(beside).or_else(only)
    }
}

impl Interpreter {
    /// Loads every module that the language's compiler or runtime would.
    pub(super) fn load_all_modules(&mut self) {
        let program = self.program.clone();
        for record in 0..program.generated_classes.len() {
            self.generated_class(record);
        }
        for (index, file) in program.files.iter().enumerate() {
            let (folder, name) = path::split(path::without_extension(&file.path));
            if !self.rules.declares_modules {
                let module = self.module_at(if name == PACKAGE_FILES[0] {
                    folder
                } else {
                    path::without_extension(&file.path)
                });
                self.load_module(&module, None);
            } else if matches!(name, "main" | "lib")
                || matches!(path::split(folder).1, "bin" | "examples" | "tests")
            {
                self.root_module(index);
            }
        }
    }

    fn new_module_scope(&mut self) -> ObjectRef {
        let scope = self
            .in_global_heap(|it| it.heap.allocate(it.libraries.scope.clone(), Span::NOWHERE, None));
        self.heap.clear_on_drop(&scope);
        scope
    }

    pub(super) fn module_at(&mut self, folder: &str) -> Rc<RuntimeModule> {
        if let Some(module) = self.modules.by_folder.get(folder) {
            return module.clone();
        }
        let mut top = folder;
        while top.contains('/') && self.modules.is_package(path::split(top).0) {
            top = path::split(top).0;
        }
        let name = folder[top.len() - path::split(top).1.len()..].replace('/', ".");
        let file = self.modules.files.get(folder).copied();
        let scope = self.new_module_scope();
        scope.put(CellKey::Name(sym!("__name__")), name.as_str().into());
        let module = RuntimeModule::new(folder.into(), name, file, scope, None);
        self.modules.by_folder.insert(folder.into(), module.clone());
        module
    }

    fn root_module(&mut self, file: usize) -> Rc<RuntimeModule> {
        if let Some(module) = self.modules.roots.get(&file) {
            return module.clone();
        }
        let program = self.program.clone();
        let scope = self.new_module_scope();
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
            .filter(|(_, other)| is_near(**other))
            .map(|(name, _)| name)
            .min();
        let module = RuntimeModule::new(
            folder.into(),
            name.map_or("crate", |name| name).into(),
            Some(file),
            scope,
            None,
        );
        self.modules.roots.insert(file, module.clone());
        self.load_module(&module, None);
        module
    }

    pub(super) fn declare_module(
        &mut self,
        name: Sym,
        body: Option<&[Expr]>,
        path: Option<Sym>,
    ) -> Value {
        let outer = self.module.clone();
        let mut folder = child_path(&outer.folder, &name);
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
        let scope = self.new_module_scope();
        let module = RuntimeModule::new(folder.clone(), full, file, scope, Some(outer));
        self.modules.by_folder.insert(folder, module.clone());
        self.load_module(&module, body);
        Atom::Module(module).into()
    }

    fn load_module(&mut self, module: &Rc<RuntimeModule>, body: Option<&[Expr]>) {
        if module.is_started.replace(true) {
            return;
        }
        let program = self.program.clone();
        let body = body.or(module.file.map(|file| &program.files[file].module.body[..]));
        self.findings.files.extend(module.file.map(|file| file as u32));
        self.modules.all.push(module.clone());
        self.modules.loading += 1;
        let stack = std::mem::take(&mut self.call_stack);
        self.run_statements(module, body.unwrap_or_default());
        self.call_stack = stack;
        self.modules.loading -= 1;
    }

    /// Runs top-level statements. One that raises does not stop the others.
    pub(super) fn run_statements(&mut self, module: &Rc<RuntimeModule>, statements: &[Expr]) {
        self.in_global_heap(|it| {
            it.function = Rc::as_ptr(module) as usize;
            it.function_name = module.file.map(|_| Sym::new(&module.name));
            it.with_scope(&module.scope, module, |it| {
                for statement in statements {
                    _ = it.with_jump_target(Jump::Return, |it| it.eval(statement));
                }
            })
        });
    }

    pub(super) fn import(&mut self, ups: usize, path: &[Sym]) -> Value {
        if self.rules.has_beans && !self.is_in_model() {
            return self.import_by_package(path);
        } else if self.rules.declares_modules {
            return path.first().map_or(Atom::Module(self.module.clone()).into(), |&name| {
                self.look_up_external(name)
            });
        }
        let own = self.module.file.or(self.at.is_in_source().then_some(self.at.file as usize));
        let own = own.map_or(String::new(), |file| {
            path::without_extension(&self.program.files[file].path).to_owned()
        });
        let (start, rest) = match path.split_first() {
            Some((&first, rest)) if ups == 0 => {
                let library = self.library_class(&first);
                let is_library = self.models.is_known_prefix(&library.name)
                    || self.models.list_contains("harmless", &first);
                match self.modules.find_top_level(&own, path, is_library) {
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

    fn submodule(&mut self, module: &RuntimeModule, name: Sym) -> Option<Value> {
        if self.rules.has_beans {
            return self.class_in_package(module, name);
        }
        let folder = child_path(&module.folder, &name);
        let exists = !self.rules.declares_modules && self.modules.exists(&folder);
        exists.then(|| Atom::Module(self.module_at(&folder)).into())
    }

    pub(super) fn module_member(&mut self, module: &Rc<RuntimeModule>, name: Sym) -> Value {
        self.load_module(module, None);
        let mut found = self.with_scope(&module.scope, module, |it| it.look_up_in_scopes(name));
        if found.is_nothing() || found.has_unknown() {
            found = self.submodule(module, name).unwrap_or(found);
        }
        if found.is_nothing() {
            found = self
                .with_scope(&module.scope, module, |it| it.look_up_in_globs(&module.scope, name));
        }
        // `mod a; pub use a::*;` may give a function the name of its module.
        if self.rules.declares_modules && matches!(found, Value::One(Atom::Module(_))) {
            let more = self
                .with_scope(&module.scope, module, |it| it.look_up_in_globs(&module.scope, name));
            found.join(&more.filter(|atom| matches!(atom, Atom::Function(_))));
        }
        match &module.parent {
            Some(parent) if found.is_nothing() && name == sym!("super") => {
                Atom::Module(parent.clone()).into()
            }
            _ => found,
        }
    }

    pub(super) fn look_up_in_globs(&mut self, scope: &ObjectRef, name: Sym) -> Value {
        let globs = scope.cell(CellKey::Any).if_set();
        if globs.is_nothing() || !self.spend_fuel(globs.atoms().len() / 2) {
            return Value::Nothing;
        }
        let module = self.module.clone();
        let is_top = scope.parent_scope.is_none();
        if is_top && let Some(known) = module.glob_cache.borrow().get(&name) {
            return known.clone();
        } else if is_top {
            module.glob_cache.borrow_mut().insert(name, Value::Nothing);
        }
        self.modules.loading += usize::from(is_top);
        let mut found = Value::Nothing;
        for glob in globs.atoms().iter().rev() {
            for from in self.force(glob.clone().into()).atoms() {
                found.join(&match from {
                    Atom::Module(module) => self.module_member(module, name),
                    Atom::Object(names) => names.get(name),
                    Atom::Class(class) if class.definition.is_none() => {
                        self.modelled_member(class, name)
                    }
                    Atom::Class(class) => {
                        self.find_member(class, name).map(|found| found.value).unwrap_or_default()
                    }
                    _ => Value::Nothing,
                });
            }
            // A definition in the repository wins over a name that a library might export.
            if found.any(|atom| !matches!(atom, Atom::Class(class) if class.definition.is_none())) {
                break;
            }
        }
        self.modules.loading -= usize::from(is_top);
        if is_top && found.is_nothing() && self.modules.is_loading() {
            module.glob_cache.borrow_mut().remove(&name);
        } else if is_top {
            module.glob_cache.borrow_mut().insert(name, found.clone());
        }
        found
    }

    /// Resolves a name that is in no scope: a builtin or a library.
    pub(super) fn look_up_external(&mut self, name: Sym) -> Value {
        let is_model = self.is_in_model();

        let builtin = self.modelled_member(&self.libraries.builtins.clone(), name);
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
        match self.program.library_roots.get(&*name).filter(|_| !is_model) {
            Some(&file) => Atom::Module(self.root_module(file)).into(),
            None if name.starts_with('#') => Value::UNKNOWN,
            None => self.library_class(&name).into(),
        }
    }
}
