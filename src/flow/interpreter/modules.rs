//! Loads modules, and looks names up in them.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Interpreter;
use super::control::Jump;
use super::heap::{CellKey, ObjectRef};
use super::value::{Atom, Value};
use crate::flow::ir::{Expr, Span};
use crate::flow::sym::{Sym, sym};
use crate::flow::{Language, Program};
use crate::text::path;

pub struct RuntimeModule {
    /// The path without an extension, which is also the folder of its submodules.
    pub folder: String,
    /// The dotted name by which other code imports the module.
    pub name: String,
    pub file: Option<usize>,
    pub scope: ObjectRef,
    pub parent: Option<Rc<RuntimeModule>>,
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
    pub files: FxHashMap<String, usize>,
    pub folders: FxHashSet<String>,
    /// The folders that hold a top-level package, by its name.
    pub package_roots: FxHashMap<String, Vec<String>>,
    /// The modules that start a tree of declared modules, by file.
    pub roots: FxHashMap<usize, Rc<RuntimeModule>>,
    /// The name of a file that stands for its folder.
    folder_file: Option<&'static str>,
    loading: usize,
}

pub fn child_path(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.into() } else { format!("{folder}/{name}") }
}

impl RuntimeModule {
    pub fn new(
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
        let folder_file = program.language.frontend().folder_file();
        let mut files = FxHashMap::default();
        let mut folders = FxHashSet::default();
        for (index, file) in program.files.iter().enumerate() {
            let (folder, name) = path::split(path::without_extension(&file.path));
            files.insert(path::without_extension(&file.path).to_owned(), index);
            if folder_file == Some(name) {
                files.insert(folder.to_owned(), index);
            }
            folders.extend(file.path.match_indices('/').map(|(at, _)| file.path[..at].to_owned()));
        }
        let mut homes = FxHashMap::<_, Vec<_>>::default();
        for file in &program.files {
            let (package, name) = path::split(path::without_extension(&file.path));
            let (home, package) = path::split(package);
            if folder_file == Some(name) && !files.contains_key(&child_path(home, name)) {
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
            folder_file,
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

    pub fn exists(&self, folder: &str) -> bool {
        self.files.contains_key(folder) || self.folders.contains(folder)
    }

    pub fn is_package(&self, folder: &str) -> bool {
        self.folder_file.is_some_and(|name| self.files.contains_key(&child_path(folder, name)))
    }
}

impl Interpreter {
    /// Loads every module that the language's compiler or runtime would.
    pub fn load_all_modules(&mut self) {
        let program = self.program.clone();
        for record in 0..program.generated_classes.len() {
            self.generated_class(record);
        }
        for file in 0..program.files.len() {
            self.frontend.load_file(self, file);
        }
    }

    /// Loads a file as the module that its path names.
    pub fn load_file_as_module(&mut self, file: usize) {
        let program = self.program.clone();
        let whole = path::without_extension(&program.files[file].path);
        let (folder, name) = path::split(whole);
        let module =
            self.module_at(if self.modules.folder_file == Some(name) { folder } else { whole });
        self.load_module(&module, None);
    }

    pub fn new_module_scope(&mut self) -> ObjectRef {
        let scope = self
            .in_global_heap(|it| it.heap.allocate(it.libraries.scope.clone(), Span::NOWHERE, None));
        self.heap.clear_on_drop(&scope);
        scope
    }

    pub fn module_at(&mut self, folder: &str) -> Rc<RuntimeModule> {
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

    pub fn declare_module(&mut self, name: Sym, body: Option<&[Expr]>, path: Option<Sym>) -> Value {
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

    pub fn load_module(&mut self, module: &Rc<RuntimeModule>, body: Option<&[Expr]>) {
        if body.is_none() && self.recording.is_some() {
            return self.load_recorded_import(module);
        } else if module.is_started.replace(true) {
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
    pub fn run_statements(&mut self, module: &Rc<RuntimeModule>, statements: &[Expr]) {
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

    /// Models are written in Python, and import as it does.
    pub fn import(&mut self, ups: usize, path: &[Sym]) -> Value {
        let frontend = if self.is_in_model() { Language::Python.frontend() } else { self.frontend };
        frontend.import(self, ups, path)
    }

    pub fn module_member(&mut self, module: &Rc<RuntimeModule>, name: Sym) -> Value {
        self.load_module(module, None);
        let bound = self.with_scope(&module.scope, module, |it| it.look_up_in_scopes(name));
        self.frontend.module_member(self, module, name, bound)
    }

    /// A module's member, or else what its glob imports give.
    pub fn or_glob_member(&mut self, found: Value, module: &Rc<RuntimeModule>, name: Sym) -> Value {
        if !found.is_nothing() {
            return found;
        }
        self.with_scope(&module.scope, module, |it| it.look_up_in_globs(&module.scope, name))
    }

    pub fn look_up_in_globs(&mut self, scope: &ObjectRef, name: Sym) -> Value {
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
    pub fn look_up_external(&mut self, name: Sym) -> Value {
        let builtin = self.modelled_member(&self.libraries.builtins.clone(), name);
        if !builtin.is_nothing() {
            builtin
        } else if self.is_in_model() || self.recording.is_some() {
            self.library_class(&name).into()
        } else {
            self.frontend.free_name(self, name)
        }
    }
}
