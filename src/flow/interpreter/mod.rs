//! The abstract interpreter, which tracks values through the IR from each entry point.
//!
//! Constants are evaluated, so a constant flag skips a branch and a loop over known names is
//! unrolled. If a condition is unknown, both branches run and their changes are merged.

pub mod aliases;
pub mod application;
pub mod arguments;
pub mod bind;
pub mod budget;
pub mod call;
pub mod cells;
pub mod changed_globals;
pub mod class;
pub mod collections;
pub mod constant_keys;
pub mod control;
pub mod copier;
pub mod deletes;
pub mod digest;
pub mod entry_points;
pub mod eval;
pub mod exceptions;
pub mod gaps;
pub mod generalize;
pub mod generators;
pub mod handover;
pub mod heap;
pub mod impls;
pub mod invoke;
pub mod leaves;
pub mod library;
pub mod lists;
pub mod loops;
pub mod member;
pub mod memo;
pub mod missing_model;
pub mod module_index;
pub mod modules;
pub mod notes;
mod opaque;
pub mod operators;
pub mod packages;
pub mod primitives;
pub mod read_log;
pub mod recording;
pub mod replay;
pub mod request_log;
pub mod resources;
pub mod returns;
pub mod roles;
pub mod routes;
pub mod serialize;
pub mod setup;
pub mod shared_state;
pub mod sinks;
pub mod summary;
pub mod text;
pub mod third_party;
pub mod tracked;
pub mod types;
mod unknown;
pub mod value;

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Program;
use super::findings::Findings;
use super::ir::Span;
use super::lang::Frontend;
use super::models::Models;
use super::sym::Sym;
use crate::ledger::Class;
use crate::limits;
use application::Application;
use entry_points::Share;
use heap::{Heap, ObjectRef};
pub use primitives::is_primitive;
use value::Value;

pub struct Interpreter {
    pub program: Arc<Program>,
    pub application: Arc<Application>,
    share: Share,
    frontend: &'static dyn Frontend,
    pub models: Models,
    pub libraries: library::Libraries,
    pub modules: modules::Modules,
    pub packages: packages::Packages,
    pub classes: class::Classes,
    pub heap: Heap,
    access_paths: tracked::AccessPaths,
    constant_keys: constant_keys::ConstantKeys,
    routes: routes::Routes,
    resources: resources::Resources,
    /// Set if calls of libraries are recorded, and not modelled.
    recording: Option<Box<recording::Recording>>,
    memo: memo::Memo,
    request_log: Vec<request_log::RequestFinding>,
    changed_globals: changed_globals::ChangedGlobals,
    entry_points: entry_points::EntryPoints,
    recorded: sinks::Recorded,
    deletes: deletes::Deletes,
    summaries: summary::Summaries,
    shared_state: shared_state::SharedState,
    unknowns: opaque::Unknowns,
    pub findings: Findings,
    /// The values that models store with the `remember` primitive.
    model_memory: FxHashMap<Vec<usize>, Value>,
    /// Members and globals that some function reassigns.
    reassigned: FxHashSet<Sym>,

    pub scope: ObjectRef,
    pub module: Rc<modules::RuntimeModule>,
    /// The latest span in the repository's own code, and the function that contains it.
    pub at: Span,
    function: usize,
    function_name: Option<Sym>,
    control: control::ControlState,
    /// The ids of the running functions.
    call_stack: Vec<usize>,
    frames: Vec<invoke::Frame>,
    mut_argument_updates: aliases::MutArgumentUpdates,
    /// The exceptions that may have been raised and are not yet caught.
    raised: Value,
    yielded: Option<ObjectRef>,
    /// The highest evidence class that a finding recorded now can have.
    max_class: Class,
    /// Data is being deserialized into a class that is only a guess.
    pub is_speculating: bool,
    budget: budget::Budget,
    fuel: usize,
    /// The steps that are left for the running function's own statements.
    call_fuel: usize,
    /// Once there is less fuel than this, functions are summarised. 0 if they never are.
    deadline: usize,
    /// The same for all the calls of the entry point together.
    last_deadline: usize,
    /// The steps taken so far, by all entry points.
    steps: usize,
    depth: usize,
}

/// Control does not continue on this path: it has returned, raised, or left a loop.
pub struct Diverged;

pub type EvalResult = Result<Value, Diverged>;

impl Interpreter {
    /// An interpreter of all the program's files.
    pub fn new(program: Arc<Program>) -> Self {
        let application = Application::whole(&program).into();
        Self::for_application(program, application, Share::ALL)
    }

    pub fn for_application(
        program: Arc<Program>,
        application: Arc<Application>,
        share: Share,
    ) -> Self {
        // Discard the work that an earlier run on this thread left in the counter.
        value::take_work();
        let lowered = || application.related.iter().map(|&file| &program.files[file].module);
        let mut models = Models::new(program.language, program.user_models.as_ref());
        // A library may add methods to any value, so its models are loaded up front.
        for (path, _) in lowered().flat_map(|module| &module.imports) {
            models.load(path.split('.').next().unwrap_or_default());
        }
        let libraries = library::Libraries::new(&mut models);
        let mut heap = Heap::default();
        heap.is_global = true;
        let scope = heap.allocate(libraries.scope.clone(), Span::NOWHERE, None);
        let modules = modules::Modules::new(scope.clone());
        let mut entry_points = entry_points::EntryPoints::default();
        entry_points.used_names =
            lowered().flat_map(|module| &module.used_names).copied().collect();
        Self {
            frontend: program.language.frontend(),
            reassigned: lowered().flat_map(|module| &module.reassigned).copied().collect(),
            module: modules.model_module.clone(),
            packages: packages::Packages::of(&program),
            program,
            application,
            share,
            summaries: Default::default(),
            shared_state: Default::default(),
            unknowns: Default::default(),
            models,
            libraries,
            modules,
            classes: Default::default(),
            heap,
            access_paths: Default::default(),
            constant_keys: Default::default(),
            routes: Default::default(),
            resources: Default::default(),
            recording: None,
            memo: Default::default(),
            request_log: Vec::new(),
            changed_globals: Default::default(),
            entry_points,
            recorded: Default::default(),
            deletes: Default::default(),
            findings: Findings::default(),
            model_memory: FxHashMap::default(),
            scope,
            at: Span::NOWHERE,
            function: 0,
            function_name: None,
            control: Default::default(),
            call_stack: Vec::new(),
            frames: Vec::new(),
            mut_argument_updates: Default::default(),
            raised: Value::Nothing,
            yielded: None,
            max_class: Class::Verified,
            is_speculating: false,
            fuel: limits::ENTRY_STEPS,
            call_fuel: usize::MAX,
            budget: budget::Budget::FULL,
            deadline: 0,
            last_deadline: 0,
            steps: 0,
            depth: 0,
        }
    }

    pub fn is_in_model(&self) -> bool {
        Rc::ptr_eq(&self.module, &self.modules.model_module)
    }

    pub fn into_findings(mut self) -> Findings {
        self.finish_deletes();
        let classes =
            self.classes.all.iter().filter_map(|class| Some(class.definition.as_ref()?.ir.at));
        let functions = self.entry_points.functions.iter().map(|closure| closure.function.at);
        let tests = self
            .application
            .own
            .iter()
            .filter_map(|&file| self.program.files[file].module.tests_start);
        self.findings.definitions =
            classes.chain(functions).chain(tests).filter(|at| at.is_in_source()).collect();
        self.findings
    }

    /// Runs `work` in another scope and module.
    pub fn with_scope<T>(
        &mut self,
        scope: &ObjectRef,
        module: &Rc<modules::RuntimeModule>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let scope = std::mem::replace(&mut self.scope, scope.clone());
        let module = std::mem::replace(&mut self.module, module.clone());
        let done = work(self);
        (self.scope, self.module) = (scope, module);
        done
    }

    /// Runs `work` with its own fuel and control state. The objects that it allocates are global,
    /// and its changes are never rolled back.
    pub fn in_global_heap<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.heap.checkpoint();
        let at = self.at;
        let function = self.function;
        let ceiling = self.max_class;
        let was_global = std::mem::replace(&mut self.heap.is_global, true);
        let allowance = self.full_fuel();
        let deadline = std::mem::take(&mut self.deadline);
        let fuel = std::mem::replace(&mut self.fuel, allowance);
        let call_fuel = std::mem::replace(&mut self.call_fuel, usize::MAX);
        let raised = std::mem::take(&mut self.raised);
        let paths = std::mem::take(&mut self.control);
        let name = self.function_name.take();
        let watermark = self.heap.watermark;
        self.max_class = Class::Verified;
        let done = work(self);
        self.report_if_out_of_fuel();
        self.heap.commit(mark);
        self.heap.is_global = was_global;
        self.heap.watermark = watermark;
        self.raised = raised;
        self.control = paths;
        (self.fuel, self.call_fuel) = (fuel, call_fuel);
        self.deadline = deadline;
        self.at = at;
        self.function = function;
        self.function_name = name;
        self.max_class = ceiling;
        done
    }
}
