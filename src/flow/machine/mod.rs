//! The abstract interpreter, which tracks values through the IR from each entry point.
//!
//! Constants are evaluated, so a constant flag skips a branch and a loop over known names is
//! unrolled. If a condition is unknown, both branches run and their changes are merged.

mod aliases;
mod arguments;
mod attachments;
mod beans;
mod bind;
mod call;
mod class;
mod collections;
mod control;
mod convert;
mod copier;
mod digest;
mod entries;
mod eval;
mod extend;
mod heap;
mod invoke;
mod leaves;
mod library;
mod member;
mod modules;
mod operators;
mod packages;
pub(super) mod primitives;
mod routes;
mod shape;
mod sinks;
mod summary;
mod text;
mod trace;
mod types;
mod unknown;
mod value;

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::findings::Findings;
use super::ir::At;
use super::models::Models;
use super::sym::Sym;
use super::{Language, Program};
use crate::ledger::Class;
use crate::limits;
use heap::{Heap, Obj};
pub use primitives::is_primitive;
use value::Value;

pub fn follow(program: Arc<Program>) -> Findings {
    let mut machine = Machine::new(program);
    machine.run();
    machine.found
}

/// The differences between languages that lowering and models cannot express.
#[derive(Clone, Copy)]
struct Rules {
    /// Rust: methods come from traits, and values are converted to their declared types.
    has_traits: bool,
    /// Java: data is deserialized into its declared class, methods are overloaded, a function can
    /// implement an interface, and classes are named by their package.
    has_beans: bool,
    /// Modules must be declared, as with `mod`. A file alone does not make one.
    declares_modules: bool,
}

struct Machine {
    program: Arc<Program>,
    rules: Rules,
    models: Models,
    libraries: library::Libraries,
    modules: modules::Modules,
    packages: packages::Packages,
    classes: class::Classes,
    heap: Heap,
    spots: trace::Spots,
    routes: routes::Routes,
    attachments: attachments::Attachments,
    summaries: summary::Summaries,
    entries: entries::Entries,
    seen: sinks::Seen,
    found: Findings,
    /// The values that models store with the `remember` primitive.
    notes: FxHashMap<Vec<usize>, Value>,
    /// Members and globals that some function reassigns.
    reassigned: FxHashSet<Sym>,

    scope: Obj,
    module: Rc<modules::Module>,
    /// The latest span in the repository's own code, and the function that contains it.
    at: At,
    function: usize,
    function_name: Option<Sym>,
    paths: control::Paths,
    /// The ids of the running functions.
    stack: Vec<usize>,
    frames: Vec<invoke::Frame>,
    returned: aliases::Returned,
    /// The exceptions that may have been raised and are not yet caught.
    raised: Value,
    yields: Option<Obj>,
    /// The highest evidence class that a finding recorded now can have.
    ceiling: Class,
    /// Data is being deserialized into a class that is only a guess.
    is_guessing: bool,
    fuel: usize,
    /// The steps that are left for all remaining entry points together.
    reserve: usize,
    depth: usize,
}

impl Rules {
    /// Every member is declared, and a field may have the name of a method.
    fn is_typed(self) -> bool {
        self.has_traits || self.has_beans
    }
}

/// Control does not continue on this path: it has returned, raised, or left a loop.
struct Stop;

type Eval = Result<Value, Stop>;

impl Machine {
    fn new(program: Arc<Program>) -> Self {
        // Discard the work that an earlier run on this thread left in the counter.
        value::take_work();
        let reserve = limits::ALL_STEPS + limits::FILE_STEPS * program.files.len();
        let is_rust = program.language == Language::Rust;
        let mut models = Models::new(program.language, program.models.as_ref());
        // A library may add methods to any value, so its models are loaded up front.
        for (path, _) in program.files.iter().flat_map(|file| &file.module.imports) {
            models.load(path.split('.').next().unwrap_or_default());
        }
        let libraries = library::Libraries::new(&mut models);
        let mut heap = Heap::default();
        heap.is_lasting = true;
        let scope = heap.make(libraries.scope.clone(), At::NOWHERE, None);
        let modules = modules::Modules::new(&program, scope.clone());
        Self {
            rules: Rules {
                has_traits: is_rust,
                has_beans: program.language == Language::Java,
                declares_modules: is_rust,
            },
            reassigned: program
                .files
                .iter()
                .flat_map(|file| &file.module.reassigned)
                .copied()
                .collect(),
            module: modules.of_models.clone(),
            packages: packages::Packages::of(&program),
            program,
            models,
            libraries,
            modules,
            classes: Default::default(),
            heap,
            spots: Default::default(),
            routes: Default::default(),
            attachments: Default::default(),
            summaries: Default::default(),
            entries: Default::default(),
            seen: Default::default(),
            found: Findings::default(),
            notes: FxHashMap::default(),
            scope,
            at: At::NOWHERE,
            function: 0,
            function_name: None,
            paths: Default::default(),
            stack: Vec::new(),
            frames: Vec::new(),
            returned: Default::default(),
            raised: Value::Nothing,
            yields: None,
            ceiling: Class::Verified,
            is_guessing: false,
            fuel: limits::ENTRY_STEPS,
            reserve,
            depth: 0,
        }
    }

    fn is_in_model(&self) -> bool {
        Rc::ptr_eq(&self.module, &self.modules.of_models)
    }

    /// Returns false once the entry point is out of fuel.
    fn spend(&mut self, work: usize) -> bool {
        let work = work + value::take_work();
        self.fuel = self.fuel.saturating_sub(work);
        self.reserve = self.reserve.saturating_sub(work);
        self.fuel > 0
    }

    /// The fuel for the next entry point.
    fn allowance(&self) -> usize {
        self.reserve.clamp(limits::LATE_ENTRY_STEPS, limits::ENTRY_STEPS)
    }

    /// Runs `work` in another scope and module.
    fn within<T>(
        &mut self,
        scope: &Obj,
        module: &Rc<modules::Module>,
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
    fn lastingly<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.heap.mark();
        let at = self.at;
        let function = self.function;
        let ceiling = self.ceiling;
        let was_global = std::mem::replace(&mut self.heap.is_lasting, true);
        let allowance = self.allowance();
        let fuel = std::mem::replace(&mut self.fuel, allowance);
        let raised = std::mem::take(&mut self.raised);
        let paths = std::mem::take(&mut self.paths);
        let name = self.function_name.take();
        let watermark = self.heap.watermark;
        self.ceiling = Class::Verified;
        let done = work(self);
        self.mind_fuel();
        self.heap.commit(mark);
        self.heap.is_lasting = was_global;
        self.heap.watermark = watermark;
        self.raised = raised;
        self.paths = paths;
        self.fuel = fuel;
        self.at = at;
        self.function = function;
        self.function_name = name;
        self.ceiling = ceiling;
        done
    }
}
