//! Entry points: modules, programs, handlers, jobs, and finally the functions that nothing called.

use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Machine;
use super::arguments::Arguments;
use super::call::function_id;
use super::heap::Obj;
use super::leaves::Sight;
use super::routes::Route;
use super::trace::{Spot, Trace};
use super::value::{Atom, Closure, Value};
use crate::flow::ir::{At, Binding, Takes};
use crate::flow::sym::{Sym, sym};
use crate::ledger::{Class, GapCode, Kind, Transform};
use crate::limits;

#[derive(Default)]
pub struct Entries {
    functions: Vec<Rc<Closure>>,
    noted: FxHashSet<usize>,
    reached: FxHashSet<usize>,
    /// Functions that a library will call, each with the name of its job.
    pub jobs: Vec<(Value, Option<Sym>, At)>,
    pub unforced: Vec<Value>,

    pub name: Option<Sym>,
    pub request: Option<Request>,
    /// State that models keep until this entry point ends.
    pub context: Option<Obj>,
    /// The columns and queries that decide which rows this entry point reads, and where each is
    /// named.
    pub touched: IndexMap<Spot, At, FxBuildHasher>,

    pub types: FxHashMap<usize, Value>,
    pub plans: FxHashMap<(usize, usize), Option<Rc<[Obj]>>>,
    pub setters: FxHashMap<(usize, Sym), Vec<Rc<Closure>>>,
    pub abstract_classes: FxHashMap<usize, bool>,
    pub once: FxHashMap<Vec<usize>, Value>,
    /// Values whose addresses are used as keys, and so must not be freed.
    held: Vec<Value>,
}

pub struct Request {
    pub endpoint: Trace,
    pub method: Sym,
    pub path: String,
    pub is_method_asked: bool,
}

impl Entries {
    pub fn note_function(&mut self, closure: &Rc<Closure>) {
        if self.noted.insert(function_id(&closure.function)) {
            self.functions.push(closure.clone());
        }
    }

    pub fn reach(&mut self, function: usize) {
        self.reached.insert(function);
    }
}

impl Machine {
    pub(super) fn hold(&mut self, value: Value) {
        self.entries.held.push(value);
    }

    pub(super) fn run(&mut self) {
        self.load_all();
        self.extend_all();
        self.classes.forget_guesses();
        self.entries.once.clear();
        self.entries.plans.clear();
        for lazy in std::mem::take(&mut self.entries.unforced) {
            self.force(lazy);
        }
        self.report_unmodelled();
        if let Some(start) = self.program.start {
            return self.start_with(start);
        }
        for class in self.classes.all.clone() {
            self.lastingly(|it| {
                it.at = class.defined.as_ref().map_or(it.at, |defined| defined.ir.at);
                let hook = it.find(&class, sym!("__defined__"));
                hook.map(|hook| {
                    it.call_on(&hook.value, Some(class.clone().into()), Arguments::default())
                })
            });
        }
        let program = self.program.clone();
        for module in self.modules.all.clone() {
            if let Some(file) = module.file {
                self.run_statements(&module, &program.files[file].module.main);
            }
        }
        self.heap.is_lasting = false;
        let used: FxHashSet<Sym> =
            program.files.iter().flat_map(|file| &file.module.used).copied().collect();
        let is_unused =
            |closure: &Closure| closure.function.name.is_some_and(|name| !used.contains(&name));
        // Routers are put together before any of their handlers is given its path.
        let mounts = |file: &crate::flow::File| {
            file.module.used.iter().any(|name| self.models.lists("mounting-methods", name))
        };
        let mounting: Vec<_> = program.files.iter().map(mounts).collect();
        let is_mounting = |closure: &Closure| mounting[closure.function.at.file as usize];
        self.follow_unreached(|_, closure| closure.function.name == Some(sym!("main")));
        self.follow_unreached(|it, closure| {
            is_unused(closure)
                && is_mounting(closure)
                && !it.routes.has_handler(function_id(&closure.function))
        });
        self.follow_unreached(|it, closure| {
            is_mounting(closure) && !it.routes.has_handler(function_id(&closure.function))
        });
        self.serve_all();
        self.follow_unreached(|_, closure| is_unused(closure));
        self.serve_all();
        self.follow_unreached(|_, _| true);
        self.serve_all();
        let classes =
            self.classes.all.iter().filter_map(|class| Some(class.defined.as_ref()?.ir.at));
        let functions = self.entries.functions.iter().map(|closure| closure.function.at);
        let tests = program.files.iter().filter_map(|file| file.module.tests);
        let places = classes.chain(functions).chain(tests);
        self.found.definitions = places.filter(|at| at.is_real()).collect();
    }

    fn start_with(&mut self, model: &str) {
        let (holder, name) = model.rsplit_once('.').unwrap_or_default();
        let holder = self.library(holder);
        let module = self.modules.all.first().cloned();
        self.heap.is_lasting = false;
        self.enter(None, At { file: 0, start: 0, end: 0 }, |it| {
            let model = it.known_member(&holder, Sym::new(name));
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
        let mut files = self.found.files.clone();
        files.sort_unstable();
        for (path, at) in
            files.into_iter().flat_map(|file| &program.files[file as usize].module.imports)
        {
            let mut prefixes = path.match_indices('.').map(|(at, _)| &path[..at]).chain([&**path]);
            let Some(name) = prefixes.find(|name| self.models.lists("unmodelled", name)) else {
                continue;
            };
            let is_users = program.models.as_ref().is_some_and(|own| own.names(name));
            if !is_users && !program.libraries.contains_key(name) && reported.insert(name) {
                self.at = *at;
                let message = format!(
                    "fieldtrace has no model of {name}, so the requests or stores that it handles are not seen"
                );
                self.doubt(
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
    fn enter(&mut self, name: Option<Sym>, at: At, work: impl FnOnce(&mut Self)) {
        let mark = self.heap.mark();
        self.heap.watermark = self.heap.now();
        self.entries.name = name;
        self.function_name = name;
        self.function = 0;
        self.at = at;
        self.fuel = self.allowance();
        self.raised = Value::Nothing;
        self.summaries.shared.clear();
        self.entries.context = None;
        self.entries.touched.clear();
        work(self);
        self.at = at;
        self.mind_fuel();
        self.heap.undo(mark);
        self.entries.request = None;
    }

    fn serve_all(&mut self) {
        // A handler may register more routes and jobs, so repeat a bounded number of times.
        for _ in 0..3 {
            for route in self.routes.take() {
                let mut is_asked = false;
                for method in &route.methods {
                    // An optional method such as `POST?` is served only if the handler reads the
                    // request's method.
                    if is_asked || !method.ends_with('?') {
                        is_asked |= self
                            .serve(&route, Sym::new(&method.trim_end_matches('?').to_uppercase()));
                    }
                }
            }
            for (job, name, at) in std::mem::take(&mut self.entries.jobs) {
                self.enter(name, at, |it| _ = it.call(&job, Arguments::default()));
            }
        }
    }

    /// Returns whether the handler read the request's method.
    fn serve(&mut self, route: &Route, method: Sym) -> bool {
        let (name, at) = self.name_of(&route.handler);
        let mut is_asked = false;
        self.enter(name, at.filter(|at| at.is_real()).unwrap_or(route.at), |it| {
            let endpoint =
                it.place(Kind::Endpoint, format!("{method} {}", route.path), Class::Verified);
            it.entries.request = Some(Request {
                endpoint: endpoint.clone(),
                method,
                path: route.path.clone(),
                is_method_asked: false,
            });
            it.call(&route.serve, Arguments::of(vec![route.handler.clone()]));
            is_asked = it.entries.request.as_ref().is_some_and(|request| request.is_method_asked);
            let end = it.at;
            for (spot, at) in std::mem::take(&mut it.entries.touched) {
                it.at = at;
                let mut key = it.stepped(Trace::of(spot, Class::Verified), None);
                it.at = end;
                (key.way.transform, key.way.whole) = (Transform::Filter, false);
                it.write(&endpoint.clone().into(), &key.into(), Sight::Sent);
            }
        });
        is_asked
    }

    pub(super) fn name_of(&self, value: &Value) -> (Option<Sym>, Option<At>) {
        match value.atoms().iter().find(|atom| !matches!(atom, Atom::Module(_) | Atom::Unknown(_)))
        {
            Some(Atom::Function(closure)) if !closure.wraps.borrow().is_nothing() => {
                self.name_of(&closure.wraps.borrow())
            }
            Some(Atom::Function(closure)) => (closure.function.name, Some(closure.function.at)),
            Some(Atom::Bound(parts)) => self.name_of(&parts.0),
            Some(Atom::Class(class)) => (
                Some(Sym::new(class.last_name())),
                class.defined.as_ref().map(|defined| defined.ir.at),
            ),
            Some(Atom::Object(object)) => (None, Some(object.at)),
            Some(Atom::Str(_, at)) => (None, Some(*at)),
            _ => (None, None),
        }
    }

    fn follow_unreached(&mut self, is_wanted: impl Fn(&Self, &Closure) -> bool) {
        let mut next = 0;
        while let Some(closure) = self.entries.functions.get(next).cloned() {
            next += 1;
            let function = &closure.function;
            if function.body.is_none()
                || self.entries.reached.contains(&function_id(function))
                || !is_wanted(self, &closure)
            {
                continue;
            }
            self.entries.reach(function_id(function));
            let Some(owner) = self.classes_of(&closure.scope.get(sym!("__class__"))).pop() else {
                self.enter(function.name, function.at, |it| _ = it.call_blindly(&closure, None));
                continue;
            };
            // A mixin's method depends on the members of each subclass, so it runs once for each.
            let subclasses = self.heirs(&owner);
            let is_shared =
                (1..=limits::SUBCLASSES).contains(&subclasses.len()) && !self.rules.has_traits;
            let binding =
                function.name.and_then(|name| self.find(&owner, name)).map(|member| member.binding);
            for class in if is_shared { &subclasses[..] } else { std::slice::from_ref(&owner) } {
                self.enter(function.name, function.at, |it| {
                    let receiver = match binding {
                        Some(Binding::Static) => None,
                        Some(Binding::Class) => Some(class.clone().into()),
                        _ => Some(it.instance_of(class, &class.clone().into(), &Value::UNKNOWN)),
                    };
                    it.call_blindly(&closure, receiver);
                });
            }
        }
    }

    /// Calls a function with unknown arguments, using only its declared types and simple defaults.
    pub(super) fn call_blindly(&mut self, closure: &Rc<Closure>, receiver: Option<Value>) -> Value {
        let mut arguments = Arguments::default();
        for parameter in closure.function.parameters.iter().skip(usize::from(receiver.is_some())) {
            let default = parameter
                .default
                .as_ref()
                .map(|default| self.within(&closure.scope, &closure.module, |it| it.eval(default)));
            let is_kept = |atom: &Atom| {
                matches!(
                    atom,
                    Atom::Null | Atom::Str(..) | Atom::Text(_) | Atom::Function(_) | Atom::Class(_)
                )
            };
            let value =
                default.and_then(Result::ok).unwrap_or_default().only(is_kept).or(Value::UNKNOWN);
            match parameter.takes {
                Takes::One => arguments.positional.push(value),
                Takes::Named => arguments.named.push((parameter.name, value)),
                Takes::Rest => arguments.more = value,
                Takes::NamedRest => arguments.merged = value,
            }
        }
        self.invoke(closure, receiver, arguments)
    }
}
