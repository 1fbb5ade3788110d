//! Entry points: requests, jobs, and finally the functions that nothing called. Each has its own budget, its changes
//! to the heap are rolled back, and a panic costs only that one.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::arguments::Arguments;
use super::budget::Budget;
use super::call::function_id;
use super::class::RuntimeClass;
use super::heap::ObjectRef;
use super::leaves::UseKind;
use super::routes::Route;
use super::tracked::{AccessPathId, TrackedValue};
use super::value::{Atom, Closure, Value};
use super::{Interpreter, shared_state};
use crate::flow::findings::{CodeGap, Source};
use crate::flow::ir::{Binding, ParameterKind, Span};
use crate::flow::sym::{Sym, sym};
use crate::ledger::{Class, GapCode, Kind, Transform};
use crate::limits;

/// A lane takes this many entry points in a row, since neighbours make many of the same calls.
const ENTRIES_IN_A_ROW: usize = 16;

#[derive(Clone)]
pub enum EntryPoint {
    /// A route, and one of its methods.
    Request(Rc<Route>, Sym),
    /// A function that a library will call, and the name of its job.
    Job(Value, Option<Sym>, Span),
    /// A function that nothing called, and the class that it runs for if it is a method.
    Function(Rc<Closure>, Option<Rc<RuntimeClass>>),
    /// A model that is called with the first module.
    Model(&'static str),
}

/// A path, its methods, and where the route and its handler stand.
type RouteKey = (String, Vec<Sym>, Span, Option<Span>);

/// Which of an application's entry points an interpreter runs.
#[derive(Clone, Copy)]
pub struct Share {
    pub index: usize,
    pub count: usize,
}

impl Share {
    pub const ALL: Self = Self { index: 0, count: 1 };

    fn includes(self, position: usize) -> bool {
        position / ENTRIES_IN_A_ROW % self.count == self.index
    }
}

#[derive(Default)]
pub struct EntryPoints {
    pub functions: Vec<Rc<Closure>>,
    /// How many functions there were after setting up. Every lane knows those.
    common_functions: Option<usize>,
    registered: FxHashSet<usize>,
    reached: FxHashSet<usize>,
    served: FxHashSet<RouteKey>,
    pub jobs: Vec<EntryPoint>,
    pub pending_lazies: Vec<Value>,
    /// The names that the application's code calls or refers to.
    pub used_names: FxHashSet<Sym>,

    pub name: Option<Sym>,
    pub request: Option<Request>,
    /// State that models keep until this entry point ends.
    pub context: Option<ObjectRef>,
    /// The columns and queries that decide which rows this entry point reads, and where each is
    /// named.
    pub row_dependencies: IndexMap<AccessPathId, Span, FxBuildHasher>,
    /// The tables that this entry point has read a column of, and the gaps that it has met.
    pub tables: IndexSet<Source, FxBuildHasher>,
    pub gaps: IndexSet<usize, FxBuildHasher>,
    /// The budget has made this entry point use a summary.
    pub is_summarized: bool,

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
    /// `None` in a summary, which serves any request.
    pub method: Option<Sym>,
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

    pub fn is_set_up(&self) -> bool {
        self.common_functions.is_some()
    }

    /// Leaves nothing to run.
    pub fn clear(&mut self) {
        self.functions.clear();
        self.jobs.clear();
    }
}

impl Interpreter {
    pub fn keep_alive(&mut self, value: Value) {
        self.entry_points.kept_alive.push(value);
    }

    pub fn entry_context(&mut self) -> ObjectRef {
        let make = || self.heap.allocate_preexisting(self.libraries.record.clone());
        self.entry_points.context.get_or_insert_with(make).clone()
    }

    /// Tells apart what two interpreters make. All lanes of an application set it up alike.
    pub fn lane_name(&self) -> String {
        let lane = self.entry_points.common_functions.map_or(0, |_| self.share.index + 1);
        format!("{}.{lane}", self.application.number)
    }

    /// Sets the application up, and runs this lane's share of it. Returns the functions that were reached.
    pub fn run_requests_and_jobs(&mut self) -> Vec<usize> {
        self.set_up();
        self.finish_deletes();
        if self.share.index > 0 {
            self.findings.deletions.clear();
        }
        self.entry_points.common_functions = Some(self.entry_points.functions.len());
        self.run_registered(true);
        self.entry_points.reached.iter().copied().collect()
    }

    /// Runs this lane's share of the functions that no lane has reached: first those that nothing names, and in the
    /// last round all. Returns the functions that were reached.
    pub fn run_remaining_functions(
        &mut self,
        reached: &FxHashSet<usize>,
        is_last: bool,
    ) -> Vec<usize> {
        self.entry_points.reached.extend(reached);
        let budget = self.budget;
        self.budget = budget.for_remaining_functions();
        self.run_unreached(|it, position, closure| {
            let is_common = it.entry_points.common_functions.is_some_and(|count| position < count);
            // The functions of one file call each other, so they stay in one lane.
            let file =
                it.application.own.binary_search(&(closure.function.at.file as usize)).unwrap_or(0);
            let is_ours = file % it.share.count == it.share.index;
            (is_ours || !is_common) && (is_last || it.is_unused(closure))
        });
        self.budget = budget;
        self.run_registered(false);
        self.entry_points.reached.iter().copied().collect()
    }

    pub fn is_unused(&self, closure: &Closure) -> bool {
        closure.function.name.is_some_and(|name| !self.entry_points.used_names.contains(&name))
    }

    /// Runs the routes and jobs, and then those that they register. The first of all are shared out among the lanes.
    fn run_registered(&mut self, mut is_first: bool) {
        for _ in 0..3 {
            let share = if is_first { self.share } else { Share::ALL };
            let (mut routes, cut) = self.routes.take_resolved();
            routes.retain(|route| self.is_new_route(route));
            if std::mem::take(&mut is_first) && !self.program.is_thorough {
                let requests = routes.iter().map(|route| route.methods.len()).sum();
                self.budget = Budget::for_application(requests, self.entry_points.functions.len());
            }
            for at in cut {
                self.at = at;
                self.record_limit_gap(
                    "this handler is served under too many paths to list them all",
                );
            }
            let jobs = std::mem::take(&mut self.entry_points.jobs);
            for (position, route) in routes.into_iter().enumerate() {
                if share.includes(position) {
                    self.run_route(route.into());
                }
            }
            for (position, job) in jobs.iter().enumerate() {
                if share.includes(position) {
                    self.run_entry_point(job);
                }
            }
        }
    }

    /// A factory that several scripts call registers each of its routes several times.
    fn is_new_route(&mut self, route: &Route) -> bool {
        let key = (
            route.path.clone(),
            route.methods.clone(),
            route.at,
            self.name_and_span(&route.handler).1,
        );
        // A path with unknown parts may stand for several, and a GraphQL type has a route for each of its fields.
        self.entry_points.served.insert(key) || route.path.contains(['*', ' '])
    }

    fn run_route(&mut self, route: Rc<Route>) {
        let mut is_asked = false;
        for method in &route.methods {
            // An optional method such as `POST?` is served only if the handler reads the request's method.
            if is_asked || !method.ends_with('?') {
                let method = Sym::new(&method.trim_end_matches('?').to_uppercase());
                let request = self.run_entry_point(&EntryPoint::Request(route.clone(), method));
                is_asked |= request.is_some_and(|request| request.was_method_read);
            }
        }
    }

    /// Runs each function that is wanted and has not been reached. `is_wanted` is also given its position.
    pub fn run_unreached(&mut self, is_wanted: impl Fn(&Self, usize, &Closure) -> bool) {
        let mut next = 0;
        while let Some(closure) = self.entry_points.functions.get(next).cloned() {
            next += 1;
            let function = &closure.function;
            if function.body.is_none()
                || self.entry_points.reached.contains(&function_id(function))
                || !self.application.owns(function.at.file)
                || !is_wanted(self, next - 1, &closure)
            {
                continue;
            }
            self.entry_points.mark_reached(function_id(function));
            let owner = self.classes_of(&closure.scope.get(sym!("__class__"))).pop();
            // A mixin's method depends on the members of each subclass, so it runs once for each.
            let subclasses = owner.as_ref().map(|owner| self.subclasses(owner)).unwrap_or_default();
            if (1..=limits::SUBCLASSES).contains(&subclasses.len())
                && self.frontend.has_inheritance()
            {
                for class in subclasses.iter() {
                    self.run_entry_point(&EntryPoint::Function(
                        closure.clone(),
                        Some(class.clone()),
                    ));
                }
            } else {
                self.run_entry_point(&EntryPoint::Function(closure, owner));
            }
        }
    }

    /// Runs one entry point, and returns the request that it served.
    pub fn run_entry_point(&mut self, entry: &EntryPoint) -> Option<Request> {
        let (name, at) = self.name_and_span_of_entry(entry);
        let mark = self.heap.checkpoint();
        self.begin_entry_point(name, at);
        self.guarded(at, |it| {
            it.enter(entry);
            it.at = at;
            it.report_if_out_of_fuel();
            if it.entry_points.is_summarized {
                it.record_budget_gap("following the code from here takes many steps, so some functions are only summarised");
            }
            it.fuel = it.fuel.max(limits::SUMMARY_STEPS);
            it.record_shared_state(entry);
        });
        self.heap.roll_back(mark);
        self.finish_deletes();
        self.memo.end_entry_point();
        self.summaries.end_entry_point();
        let request = self.entry_points.request.take()?;
        let endpoint = self.place_of(&request.endpoint)?;
        // One gap of each cause is enough to put the response in doubt.
        let gaps = &self.findings.gaps;
        let mut causes = FxHashSet::default();
        let firsts: Vec<_> =
            self.entry_points.gaps.iter().filter(|&&gap| causes.insert(&gaps[gap].cause)).collect();
        for &gap in firsts {
            self.findings.gaps[gap].endpoints.push(endpoint);
        }
        Some(request)
    }

    pub fn name_and_span_of_entry(&self, entry: &EntryPoint) -> (Option<Sym>, Span) {
        match entry {
            EntryPoint::Request(route, _) => {
                let (name, at) = self.name_and_span(&route.handler);
                (name, at.filter(|at| at.is_in_source()).unwrap_or(route.at))
            }
            EntryPoint::Job(_, name, at) => (*name, *at),
            EntryPoint::Function(closure, _) => (closure.function.name, closure.function.at),
            EntryPoint::Model(_) => (None, Span::start_of(0)),
        }
    }

    fn begin_entry_point(&mut self, name: Option<Sym>, at: Span) {
        self.finish_deletes();
        self.heap.watermark = self.heap.now();
        (self.function_name, self.function, self.at) = (name, 0, at);
        self.raised = Value::Nothing;
        self.grant_budget();
        let own = &mut self.entry_points;
        (own.name, own.context, own.is_summarized) = (name, None, false);
        own.row_dependencies.clear();
        own.tables.clear();
        own.gaps.clear();
        self.request_log.clear();
        self.resources.open_templates = 0;
        self.changed_globals = Default::default();
        shared_state::replace_reads(Default::default());
    }

    fn enter(&mut self, entry: &EntryPoint) {
        match entry {
            EntryPoint::Request(route, method) => self.serve(route, *method),
            EntryPoint::Job(job, ..) => _ = self.call(job, Arguments::default()),
            EntryPoint::Function(closure, class) => {
                let receiver = class.as_ref().and_then(|class| self.receiver_for(closure, class));
                self.call_with_unknown_arguments(closure, receiver);
            }
            EntryPoint::Model(model) => {
                let module = self.modules.all.first().cloned().map(Atom::Module).map(Value::from);
                let model = self.model_at(model);
                self.call(&model, Arguments::of(module.into_iter().collect()));
            }
        }
    }

    /// What a method is called on when nothing is known of its caller.
    fn receiver_for(&mut self, method: &Closure, class: &Rc<RuntimeClass>) -> Option<Value> {
        let owner = self.classes_of(&method.scope.get(sym!("__class__"))).pop();
        let member = owner
            .zip(method.function.name)
            .and_then(|(owner, name)| self.find_member(&owner, name));
        match member.map(|member| member.binding) {
            Some(Binding::Static) => None,
            Some(Binding::Class) => Some(class.clone().into()),
            _ => Some(self.symbolic_instance(class, &class.clone().into(), &Value::UNKNOWN)),
        }
    }

    fn serve(&mut self, route: &Route, method: Sym) {
        let endpoint =
            self.intern_place(Kind::Endpoint, format!("{method} {}", route.path), Class::Verified);
        self.entry_points.request = Some(Request {
            endpoint: endpoint.clone(),
            method: Some(method),
            path: route.path.clone(),
            was_method_read: false,
        });
        if route.is_partly_known {
            let message = "part of this route's path is only known at run time, and is written `*`";
            let next = "give that part a constant default";
            let reads = vec![self.access_paths.source(endpoint.access_path)];
            self.record_gap(GapCode::Dynamic, message.into(), message.into(), next, reads);
        }
        let start = self.at;
        self.call(&route.serve, Arguments::of(vec![route.handler.clone()]));
        self.account_for_response(&endpoint, method);
        self.account_for_body(&endpoint, method, start);
        let end = self.at;
        for (access_path, at) in self.entry_points.row_dependencies.clone() {
            self.at = at;
            let mut key = self.with_step(TrackedValue::new(access_path, Class::Verified), None);
            self.at = end;
            (key.kind.transform, key.kind.keeps_members) = (Transform::Filter, false);
            self.record_write(&endpoint.clone().into(), &key.into(), UseKind::Serialized);
        }
    }

    /// Runs work that nothing else is waiting for. A panic in it becomes a gap at `at`.
    pub fn guarded(&mut self, at: Span, work: impl FnOnce(&mut Self)) {
        let (scope, module, is_global) =
            (self.scope.clone(), self.module.clone(), self.heap.is_global);
        if catch_unwind(AssertUnwindSafe(|| work(self))).is_ok() {
            return;
        }
        (self.scope, self.module, self.heap.is_global) = (scope, module, is_global);
        (self.depth, self.modules.loading, self.max_class) = (0, 0, Class::Verified);
        (self.control, self.yielded, self.is_speculating) = (Default::default(), None, false);
        self.call_fuel = usize::MAX;
        self.summaries.abandon_open();
        self.call_stack.clear();
        self.frames.clear();
        self.entry_points.gaps.insert(self.findings.gaps.len());
        self.findings
            .gaps
            .push(CodeGap { reads: self.sources_in_hand(), ..CodeGap::of_failure(at) });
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
