//! Follows values through the intermediate form, from each place where code starts to run.
//!
//! Constants are worked out, so a flag switches its branch off and a loop over names runs once
//! for each. Where a condition is not known, both branches run and their changes are merged.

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
mod primitives;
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

/// How a language differs, beyond what its lowering and its models say.
#[derive(Clone, Copy)]
struct Rules {
    /// Methods come from traits that are found by type, and a value is converted to its declared type.
    has_traits: bool,
    /// Data is read into the class that is declared for it, methods are overloaded, a function
    /// stands for any interface, and classes are named by their package.
    has_beans: bool,
    /// A module exists because another declares it, and not because its file does.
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
    /// What models have put aside, by their own keys.
    notes: FxHashMap<Vec<usize>, Value>,
    /// Members and globals that some function sets again.
    reassigned: FxHashSet<Sym>,

    scope: Obj,
    module: Rc<modules::Module>,
    /// The latest place in the repository's own code, and the function that holds it.
    at: At,
    function: usize,
    function_name: Option<Sym>,
    paths: control::Paths,
    /// The functions that are running.
    stack: Vec<usize>,
    frames: Vec<invoke::Frame>,
    returned: aliases::Returned,
    /// What may have been raised, and is not caught yet.
    raised: Value,
    yields: Option<Obj>,
    /// How sure anything that happens now can be.
    ceiling: Class,
    /// A class is being tried on data that may be of another.
    is_guessing: bool,
    fuel: usize,
    /// The steps that are left for all entries.
    reserve: usize,
    depth: usize,
}

impl Rules {
    /// Every member is declared, and a field may have the name of a method.
    fn is_typed(self) -> bool {
        self.has_traits || self.has_beans
    }
}

/// The path ends here: it has returned, raised, or left a loop.
struct Stop;

type Eval = Result<Value, Stop>;

impl Machine {
    fn new(program: Arc<Program>) -> Self {
        // What an earlier run on this thread has left is not ours.
        value::take_work();
        let reserve = limits::ALL_STEPS + limits::FILE_STEPS * program.files.len();
        let is_rust = program.language == Language::Rust;
        let mut models = Models::new(program.language, program.models.as_ref());
        // A library may add methods to any value, so it counts from the start.
        for (path, _) in program.files.iter().flat_map(|file| &file.module.imports) {
            models.load(path.split('.').next().unwrap_or_default());
        }
        let (libraries, mut heap) = (library::Libraries::new(&mut models), Heap::default());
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

    /// False once the entry has cost too much.
    fn spend(&mut self, work: usize) -> bool {
        let work = work + value::take_work();
        (self.fuel, self.reserve) =
            (self.fuel.saturating_sub(work), self.reserve.saturating_sub(work));
        self.fuel > 0
    }

    /// The fuel of the next entry.
    fn allowance(&self) -> usize {
        self.reserve.clamp(limits::LATE_ENTRY_STEPS, limits::ENTRY_STEPS)
    }

    /// Runs `work` with other names in sight.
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

    /// Runs `work` apart from whatever asked for it, and keeps what it makes for good.
    fn lastingly<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (mark, at, function, ceiling) =
            (self.heap.mark(), self.at, self.function, self.ceiling);
        let was_lasting = std::mem::replace(&mut self.heap.is_lasting, true);
        let allowance = self.allowance();
        let fuel = std::mem::replace(&mut self.fuel, allowance);
        let (raised, paths) = (std::mem::take(&mut self.raised), std::mem::take(&mut self.paths));
        let (name, watermark) = (self.function_name.take(), self.heap.watermark);
        self.ceiling = Class::Verified;
        let done = work(self);
        self.mind_fuel();
        self.heap.commit(mark);
        (self.heap.is_lasting, self.heap.watermark, self.raised, self.paths) =
            (was_lasting, watermark, raised, paths);
        (self.fuel, self.at, self.function, self.function_name, self.ceiling) =
            (fuel, at, function, name, ceiling);
        done
    }
}
