//! Entry points: modules, programs, handlers, jobs, and finally the functions that nothing called.

use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Interpreter;
use super::arguments::Arguments;
use super::call::function_id;
use super::heap::ObjectRef;
use super::leaves::UseKind;
use super::routes::Route;
use super::tracked::{AccessPathId, TrackedValue};
use super::value::{Atom, Closure, Value};
use crate::flow::ir::{Binding, ParameterKind, Span};
use crate::flow::sym::{Sym, sym};
use crate::ledger::{Class, GapCode, Kind, Transform};
use crate::limits;

#[derive(Default)]
pub struct EntryPoints {
    functions: Vec<Rc<Closure>>,
    registered: FxHashSet<usize>,
    reached: FxHashSet<usize>,
    /// Functions that a library will call, each with the name of its job.
    pub jobs: Vec<(Value, Option<Sym>, Span)>,
    pub pending_lazies: Vec<Value>,

    pub name: Option<Sym>,
    pub request: Option<Request>,
    /// State that models keep until this entry point ends.
    pub context: Option<ObjectRef>,
    /// The columns and queries that decide which rows this entry point reads, and where each is
    /// named.
    pub row_dependencies: IndexMap<AccessPathId, Span, FxBuildHasher>,

    pub type_cache: FxHashMap<usize, Value>,
    pub field_plans: FxHashMap<(usize, usize), Option<Rc<[ObjectRef]>>>,
    pub setters: FxHashMap<(usize, Sym), Vec<Rc<Closure>>>,
    pub abstract_classes: FxHashMap<usize, bool>,
    pub memoized: FxHashMap<Vec<usize>, Value>,
    /// Values whose addresses are used as keys, and so must not be freed.
    kept_alive: Vec<Value>,
}

pub struct Request {
    pub endpoint: TrackedValue,
    pub method: Sym,
    pub path: String,
    pub was_method_read: bool,
}

impl EntryPoints {
    pub fn register_function(&mut self, closure: &Rc<Closure>) {
        if self.registered.insert(function_id(&closure.function)) {
            self.functions.push(closure.clone());
        }
    }

    pub fn mark_reached(&mut self, function: usize) {
        self.reached.insert(function);
    }
}

impl Interpreter {
    pub fn keep_alive(&mut self, value: Value) {
        self.entry_points.kept_alive.push(value);
    }

    pub fn run(&mut self) {
        self.load_all_modules();
        self.apply_pending_impls();
        self.classes.clear_caches();
        self.entry_points.memoized.clear();
        self.entry_points.field_plans.clear();
        for lazy in std::mem::take(&mut self.entry_points.pending_lazies) {
            self.force(lazy);
        }
        self.report_unmodelled();
        if let Some(start) = self.program.entry_model {
            return self.run_entry_model(start);
        }
        for class in self.classes.all.clone() {
            self.in_global_heap(|it| {
                it.at = class.definition.as_ref().map_or(it.at, |defined| defined.ir.at);
                let hook = it.find_member(&class, sym!("__defined__"));
                hook.map(|hook| {
                    it.call_with_receiver(
                        &hook.value,
                        Some(class.clone().into()),
                        Arguments::default(),
                    )
                })
            });
        }
        let program = self.program.clone();
        for module in self.modules.all.clone() {
            if let Some(file) = module.file {
                self.run_statements(&module, &program.files[file].module.main);
            }
        }
        self.heap.is_global = false;
        let used: FxHashSet<Sym> =
            program.files.iter().flat_map(|file| &file.module.used_names).copied().collect();
        let is_unused =
            |closure: &Closure| closure.function.name.is_some_and(|name| !used.contains(&name));
        // Routers are put together before any of their handlers is given its path.
        let mounts = |file: &crate::flow::File| {
            file.module
                .used_names
                .iter()
                .any(|name| self.models.list_contains("mounting-methods", name))
        };
        let mounting: Vec<_> = program.files.iter().map(mounts).collect();
        let is_mounting = |closure: &Closure| mounting[closure.function.at.file as usize];
        self.run_unreached(|_, closure| closure.function.name == Some(sym!("main")));
        self.run_unreached(|it, closure| {
            is_unused(closure)
                && is_mounting(closure)
                && !it.routes.has_handler(function_id(&closure.function))
        });
        self.run_unreached(|it, closure| {
            is_mounting(closure) && !it.routes.has_handler(function_id(&closure.function))
        });
        self.run_routes_and_jobs();
        self.run_unreached(|_, closure| is_unused(closure));
        self.run_routes_and_jobs();
        self.run_unreached(|_, _| true);
        self.run_routes_and_jobs();
        let classes =
            self.classes.all.iter().filter_map(|class| Some(class.definition.as_ref()?.ir.at));
        let functions = self.entry_points.functions.iter().map(|closure| closure.function.at);
        let tests = program.files.iter().filter_map(|file| file.module.tests_start);
        let places = classes.chain(functions).chain(tests);
        self.findings.definitions = places.filter(|at| at.is_in_source()).collect();
    }

    fn run_entry_model(&mut self, model: &str) {
        let (holder, name) = model.rsplit_once('.').unwrap_or_default();
        let holder = self.library_class(holder);
        let module = self.modules.all.first().cloned();
        self.heap.is_global = false;
        self.run_entry_point(None, Span { file: 0, start: 0, end: 0 }, |it| {
            let model = it.modelled_member(&holder, Sym::new(name));
            it.call(
                &model,
                Arguments::of(module.map(Atom::Module).map(Value::from).into_iter().collect()),
            );
        });
    }

    /// One gap for each framework or database library that is used and has no model.
    fn report_unmodelled(&mut self) {
        let program = self.program.clone();
        let mut reported = FxHashSet::default();
        let mut files = self.findings.files.clone();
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
            if !is_users && !program.library_roots.contains_key(name) && reported.insert(name) {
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

    /// Runs one entry point, and rolls back its changes to the heap.
    fn run_entry_point(&mut self, name: Option<Sym>, at: Span, work: impl FnOnce(&mut Self)) {
        self.finish_deletes();
        let mark = self.heap.checkpoint();
        self.heap.watermark = self.heap.now();
        self.entry_points.name = name;
        self.function_name = name;
        self.function = 0;
        self.at = at;
        self.fuel = self.entry_fuel();
        self.raised = Value::Nothing;
        self.summaries.global_cells.clear();
        self.entry_points.context = None;
        self.entry_points.row_dependencies.clear();
        work(self);
        self.at = at;
        self.report_if_out_of_fuel();
        self.heap.roll_back(mark);
        self.entry_points.request = None;
    }

    fn run_routes_and_jobs(&mut self) {
        // A handler may register more routes and jobs, so repeat a bounded number of times.
        for _ in 0..3 {
            for route in self.routes.take_resolved() {
                let mut is_asked = false;
                for method in &route.methods {
                    // An optional method such as `POST?` is served only if the handler reads the
                    // request's method.
                    if is_asked || !method.ends_with('?') {
                        is_asked |= self.run_handler(
                            &route,
                            Sym::new(&method.trim_end_matches('?').to_uppercase()),
                        );
                    }
                }
            }
            for (job, name, at) in std::mem::take(&mut self.entry_points.jobs) {
                self.run_entry_point(name, at, |it| _ = it.call(&job, Arguments::default()));
            }
        }
    }

    /// Returns whether the handler read the request's method.
    fn run_handler(&mut self, route: &Route, method: Sym) -> bool {
        let (name, at) = self.name_and_span(&route.handler);
        let mut is_asked = false;
        self.run_entry_point(name, at.filter(|at| at.is_in_source()).unwrap_or(route.at), |it| {
            let endpoint = it.intern_place(
                Kind::Endpoint,
                format!("{method} {}", route.path),
                Class::Verified,
            );
            it.entry_points.request = Some(Request {
                endpoint: endpoint.clone(),
                method,
                path: route.path.clone(),
                was_method_read: false,
            });
            it.call(&route.serve, Arguments::of(vec![route.handler.clone()]));
            is_asked =
                it.entry_points.request.as_ref().is_some_and(|request| request.was_method_read);
            let end = it.at;
            for (access_path, at) in std::mem::take(&mut it.entry_points.row_dependencies) {
                it.at = at;
                let mut key = it.with_step(TrackedValue::new(access_path, Class::Verified), None);
                it.at = end;
                (key.kind.transform, key.kind.keeps_members) = (Transform::Filter, false);
                it.record_write(&endpoint.clone().into(), &key.into(), UseKind::Serialized);
            }
        });
        is_asked
    }

    pub fn name_and_span(&self, value: &Value) -> (Option<Sym>, Option<Span>) {
        match value.atoms().iter().find(|atom| !matches!(atom, Atom::Module(_) | Atom::Unknown(_)))
        {
            Some(Atom::Function(closure)) if !closure.wraps.borrow().is_nothing() => {
                self.name_and_span(&closure.wraps.borrow())
            }
            Some(Atom::Function(closure)) => (closure.function.name, Some(closure.function.at)),
            Some(Atom::BoundMethod(parts)) => self.name_and_span(&parts.0),
            Some(Atom::Class(class)) => (
                Some(Sym::new(class.short_name())),
                class.definition.as_ref().map(|defined| defined.ir.at),
            ),
            Some(Atom::Object(object)) => (None, Some(object.at)),
            Some(Atom::Str(_, at)) => (None, Some(*at)),
            _ => (None, None),
        }
    }

    fn run_unreached(&mut self, is_wanted: impl Fn(&Self, &Closure) -> bool) {
        let mut next = 0;
        while let Some(closure) = self.entry_points.functions.get(next).cloned() {
            next += 1;
            let function = &closure.function;
            if function.body.is_none()
                || self.entry_points.reached.contains(&function_id(function))
                || !is_wanted(self, &closure)
            {
                continue;
            }
            self.entry_points.mark_reached(function_id(function));
            let Some(owner) = self.classes_of(&closure.scope.get(sym!("__class__"))).pop() else {
                self.run_entry_point(function.name, function.at, |it| {
                    _ = it.call_with_unknown_arguments(&closure, None)
                });
                continue;
            };
            // A mixin's method depends on the members of each subclass, so it runs once for each.
            let subclasses = self.subclasses(&owner);
            let is_shared = (1..=limits::SUBCLASSES).contains(&subclasses.len())
                && self.frontend.has_inheritance();
            let binding = function
                .name
                .and_then(|name| self.find_member(&owner, name))
                .map(|member| member.binding);
            for class in if is_shared { &subclasses[..] } else { std::slice::from_ref(&owner) } {
                self.run_entry_point(function.name, function.at, |it| {
                    let receiver = match binding {
                        Some(Binding::Static) => None,
                        Some(Binding::Class) => Some(class.clone().into()),
                        _ => Some(it.symbolic_instance(
                            class,
                            &class.clone().into(),
                            &Value::UNKNOWN,
                        )),
                    };
                    it.call_with_unknown_arguments(&closure, receiver);
                });
            }
        }
    }

    /// Calls a function with unknown arguments, using only its declared types and simple defaults.
    pub fn call_with_unknown_arguments(
        &mut self,
        closure: &Rc<Closure>,
        receiver: Option<Value>,
    ) -> Value {
        let mut arguments = Arguments::default();
        for parameter in closure.function.parameters.iter().skip(usize::from(receiver.is_some())) {
            let default = parameter.default.as_ref().map(|default| {
                self.with_scope(&closure.scope, &closure.module, |it| it.eval(default))
            });
            let is_kept = |atom: &Atom| {
                matches!(
                    atom,
                    Atom::Null
                        | Atom::Str(..)
                        | Atom::Concat(_)
                        | Atom::Function(_)
                        | Atom::Class(_)
                )
            };
            let value = default
                .and_then(Result::ok)
                .unwrap_or_default()
                .filter(is_kept)
                .union(Value::UNKNOWN);
            match parameter.kind {
                ParameterKind::Positional => arguments.positional.push(value),
                ParameterKind::KeywordOnly => arguments.named.push((parameter.name, value)),
                ParameterKind::VarArgs => arguments.extra_positional = value,
                ParameterKind::VarKeywords => arguments.extra_named = value,
            }
        }
        self.invoke(closure, receiver, arguments)
    }
}
