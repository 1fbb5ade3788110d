//! Sets an application up: loads its modules, runs its programs, and puts its routers together.

use rustc_hash::FxHashSet;

use super::Interpreter;
use super::arguments::Arguments;
use super::call::function_id;
use super::entry_points::EntryPoint;
use super::value::Closure;
use crate::flow::Span;
use crate::flow::sym::{Sym, sym};
use crate::ledger::GapCode;

impl Interpreter {
    pub fn set_up(&mut self) {
        self.load_all_modules();
        self.apply_pending_impls();
        self.classes.clear_caches();
        self.entry_points.memoized.clear();
        self.entry_points.field_plans.clear();
        for lazy in std::mem::take(&mut self.entry_points.pending_lazies) {
            self.force(lazy);
        }
        self.report_unmodelled();
        if let Some(model) = self.program.entry_model {
            self.heap.is_global = false;
            self.run_entry_point(&EntryPoint::Model(model));
            return self.entry_points.clear();
        }
        for class in self.classes.all.clone() {
            let at = class.definition.as_ref().map_or(self.at, |defined| defined.ir.at);
            let Some(hook) = self.find_member(&class, sym!("__defined__")) else { continue };
            self.guarded(at, |it| {
                it.in_global_heap(|it| {
                    it.at = at;
                    it.call_with_receiver(&hook.value, Some(class.into()), Arguments::default());
                })
            });
        }
        let (program, application) = (self.program.clone(), self.application.clone());
        for module in self.modules.all.clone() {
            if let Some(file) = module.file.filter(|&file| application.owns(file as u32)) {
                let at = Span::start_of(file as u32);
                self.guarded(at, |it| it.run_statements(&module, &program.files[file].module.main));
            }
        }
        self.heap.is_global = false;
        self.watch_shared_state();
        self.mount_routers();
    }

    /// Runs `main` and the functions that mount routers, before any handler is given its path.
    fn mount_routers(&mut self) {
        let mut mounting = FxHashSet::default();
        for &file in &self.application.own {
            let names = &self.program.files[file].module.used_names;
            if names.iter().any(|name| self.models.list_contains("mounting-methods", name)) {
                mounting.insert(file as u32);
            }
        }
        let mounts = |it: &Self, closure: &Closure| {
            mounting.contains(&closure.function.at.file)
                && !it.routes.has_handler(function_id(&closure.function))
        };
        self.run_unreached(|_, _, closure| closure.function.name == Some(sym!("main")));
        // Such a function hands the routers to one that mounts them.
        self.run_unreached(|it, _, closure| {
            let is_factory = |name: Sym| it.models.list_contains("application-factories", &name);
            closure.function.name.is_some_and(is_factory) && !mounts(it, closure)
        });
        self.run_unreached(|it, _, closure| it.is_unused(closure) && mounts(it, closure));
        self.run_unreached(|it, _, closure| mounts(it, closure));
    }

    /// One gap for each framework or database library that is used and has no model.
    fn report_unmodelled(&mut self) {
        let program = self.program.clone();
        let mut reported = FxHashSet::default();
        let mut files = self.findings.files.clone();
        files.retain(|&file| self.application.owns(file));
        files.sort_unstable();
        for (path, at) in
            files.into_iter().flat_map(|file| &program.files[file as usize].module.imports)
        {
            let mut prefixes = path.match_indices('.').map(|(at, _)| &path[..at]).chain([&**path]);
            let Some(name) = prefixes.find(|name| self.models.list_contains("unmodelled", name))
            else {
                continue;
            };
            let is_users = program.user_models.as_ref().is_some_and(|own| own.covers_package(name));
            if !is_users
                && program.library_roots.iter().all(|(own, _)| own != name)
                && reported.insert(name)
            {
                self.at = *at;
                let message = format!(
                    "fieldtrace has no model of {name}, so the requests or stores that it handles are not seen"
                );
                self.record_gap(
                    GapCode::Unsupported,
                    message.clone(),
                    message,
                    "add models of its calls to fieldtrace.toml",
                    Vec::new(),
                );
            }
        }
    }
}
