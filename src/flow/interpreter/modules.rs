//! Loads modules, and looks names up in them.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Interpreter;
use super::control::Jump;
use super::heap::{CellKey, ObjectRef};
use super::module_index::child_path;
use super::value::{Atom, Value};
use crate::flow::Language;
use crate::flow::ir::{Expr, Pattern, Span};
use crate::flow::sym::{Sym, sym};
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
    /// The modules that start a tree of declared modules, by file.
    pub roots: FxHashMap<usize, Rc<RuntimeModule>>,
    pub loading: usize,
    /// How many lookups in glob imports are running inside one another.
    glob_depth: usize,
    /// The names that those have not found. Each is sought once until the outermost ends, since a
    /// later search may find what a cycle or an unfinished module hid from this one.
    glob_misses: Vec<(Rc<RuntimeModule>, Sym)>,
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
    pub fn new(scope: ObjectRef) -> Self {
        let of_models = RuntimeModule::new(String::new(), String::new(), None, scope, None);
        Self {
            model_module: of_models,
            all: Vec::new(),
            by_folder: FxHashMap::default(),
            roots: FxHashMap::default(),
            loading: 0,
            glob_depth: 0,
            glob_misses: Vec::new(),
        }
    }

    pub fn is_loading(&self) -> bool {
        self.loading > 0
    }
}

impl Interpreter {
    /// Loads every module that the language's compiler or runtime would.
    pub fn load_all_modules(&mut self) {
        let program = self.program.clone();
        for record in 0..program.generated_classes.len() {
            self.generated_class(record);
        }
        for file in self.application.own.clone() {
            self.guarded(Span::start_of(file as u32), |it| it.frontend.load_file(it, file));
        }
    }

    /// The modules that assign `name` at their top level: the application's own, or else those that it imports from.
    pub fn modules_assigning(&self, name: Sym) -> Vec<String> {
        let sets = |statement: &Expr| matches!(statement, Expr::Assign(pattern, _) if matches!(**pattern, Pattern::Name(own) if own == name));
        let among = |files: &[usize]| -> Vec<String> {
            let files = files.iter().map(|&file| &self.program.files[file]);
            let files = files.filter(|file| file.module.body.iter().any(sets));
            files.map(|file| self.module_path(&file.path).into()).collect()
        };
        let own = among(&self.application.own);
        if own.is_empty() { among(&self.application.related) } else { own }
    }

    fn module_path<'p>(&self, file: &'p str) -> &'p str {
        let whole = path::without_extension(file);
        let (folder, name) = path::split(whole);
        if self.application.index.folder_file == Some(name) { folder } else { whole }
    }

    /// Loads a file as the module that its path names.
    pub fn load_file_as_module(&mut self, file: usize) {
        let program = self.program.clone();
        let module = self.module_at(self.module_path(&program.files[file].path));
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
        let name = self.application.index.module_name(folder);
        let file = self.application.index.files.get(folder).copied();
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
        let file = self.application.index.files.get(&folder).copied().filter(|_| body.is_none());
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
        let glob_depth = std::mem::take(&mut self.modules.glob_depth);
        self.run_statements(module, body.unwrap_or_default());
        self.modules.glob_depth = glob_depth;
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
        let globs = scope.held(CellKey::Any);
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
        self.modules.glob_depth += 1;
        let mut found = Value::Nothing;
        for glob in globs.atoms().iter().rev() {
            for from in self.glob_source(glob, name).atoms() {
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
        self.modules.glob_depth -= 1;
        if is_top && found.is_nothing() && self.modules.is_loading() {
            self.modules.glob_misses.push((module, name));
        } else if is_top {
            module.glob_cache.borrow_mut().insert(name, found.clone());
        }
        if self.modules.glob_depth == 0 {
            for (module, name) in self.modules.glob_misses.drain(..) {
                module.glob_cache.borrow_mut().remove(&name);
            }
        }
        found
    }

    /// What a glob import takes its names from. A macro call is run only once, and defines no macro.
    fn glob_source(&mut self, glob: &Atom, name: Sym) -> Value {
        match glob {
            Atom::Lazy(lazy) if matches!(*lazy.expr, Expr::Call(_)) => {
                if name.ends_with('!') {
                    return Value::Nothing;
                }
                let defined = self.force(glob.clone().into());
                lazy.value.replace(Some(defined.clone()));
                defined
            }
            _ => self.force(glob.clone().into()),
        }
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
