//! What comes back from code that has no model: the rows that it was handed, or something unknown that is then sent or
//! stored.

use rustc_hash::FxHashMap;

use super::Interpreter;
use super::arguments::Arguments;
use super::handover::Handover;
use super::heap::{CellKey, ObjectRef};
use super::leaves::UseKind;
use super::missing_model::Doubt;
use super::tracked::TrackedValue;
use super::unknown::leading_verb;
use super::value::{Atom, TextPart, Value};
use crate::flow::findings::Source;
use crate::flow::ir::Span;
use crate::flow::sym::{Sym, sym};
use crate::ledger::{Class, GapCode, Kind};

/// How deep in lists and maps rows are looked for.
const MAX_DEPTH: usize = 2;

/// A record with no data and this many unknown members is more than a count or a date.
const UNKNOWN_RECORD: usize = 3;

#[derive(Default)]
pub struct Unknowns {
    /// The functions that code with no model holds, by their ids.
    pub handovers: FxHashMap<usize, Handover>,
    /// The unknown parts of the value that is being written, each with the call that made it.
    written: Option<Vec<Option<Sym>>>,
    /// Where the current request was answered with something of which nothing is known.
    unexplained: Option<Span>,
    /// The sources of what it is known to be answered with.
    sent: Vec<Source>,
}

/// Whether the object stands for the result of an unknown call that was handed rows.
pub fn is_row_wrapper(object: &ObjectRef) -> bool {
    &*object.class.name == "builtins.Wrapper"
}

impl Interpreter {
    /// A value that passes on the rows and queries in `given` as `inferred`. `Value::Nothing` if there are none.
    pub fn wrap_rows(&mut self, origin: Option<Sym>, given: &Value) -> Value {
        if origin.is_some_and(|origin| self.is_test(origin)) {
            return Value::Nothing;
        } else if given.objects().next().is_some() && given.objects().all(is_row_wrapper) {
            return given.filter(|atom| matches!(atom, Atom::Object(_)));
        }
        let mut rows = Value::Nothing;
        self.collect_rows(given, 0, &mut rows);
        // While the application is set up, a class is named to be registered or pointed at, and not to be read.
        for atom in given.atoms() {
            if let Atom::Class(class) = atom
                && !self.heap.is_global
                && class.definition.is_some()
                && self.find_member(class, sym!("__source__")).is_some()
            {
                rows.add(atom);
            }
        }
        if rows.is_nothing() {
            return Value::Nothing;
        }
        let model = self.modelled_member(&self.libraries.builtins.clone(), sym!("_wrapped"));
        let origin = origin.map_or(Value::NULL, Value::from);
        self.call(&model, Arguments::of(vec![rows, origin]))
    }

    fn collect_rows(&mut self, value: &Value, depth: usize, found: &mut Value) {
        for object in value.objects() {
            if is_row_wrapper(object) {
                found.join(&object.get(sym!("__held__")));
            } else if self.is_collection(object) {
                for (_, held) in object.cells().iter().filter(|_| depth < MAX_DEPTH) {
                    self.collect_rows(held, depth + 1, found);
                }
            } else if [sym!("__source__"), sym!("__row__")]
                .into_iter()
                .any(|hook| self.find_member(&object.class, hook).is_some())
            {
                found.join(&object.clone().into());
            } else if depth == 0 && object.class.unknown_base().is_some() {
                for (_, held) in object.cells() {
                    self.collect_rows(&held, MAX_DEPTH, found);
                }
            }
        }
    }

    /// Whether the name of a call says that it gives a truth, a number or something new, and none of its data.
    fn is_test(&self, origin: Sym) -> bool {
        let name = origin.rsplit('.').next().unwrap_or_default();
        self.models.list_contains("testing-verbs", leading_verb(name))
            || name.split('_').any(|word| self.models.list_contains("dataless-words", word))
    }

    pub fn note_unknown_part(&mut self, origin: Option<Sym>) {
        if let Some(written) = &mut self.unknowns.written
            && !written.contains(&origin)
        {
            written.push(origin);
        }
    }

    /// Notes an object in which no data was found, if it seems meant to hold some.
    pub fn note_empty_object(&mut self, object: &ObjectRef) {
        if self.unknowns.written.is_none() {
            return;
        }
        let is_unknown = |value: &Value| matches!(value, Value::One(Atom::Unknown(None)));
        if let Some(base) = object.class.unknown_base().filter(|_| self.frontend.has_inheritance())
        {
            self.note_unknown_part(Some(base));
        } else if object
            .cells()
            .iter()
            .filter(|(_, value)| is_unknown(&value.if_set().without_null_or_err()))
            .count()
            >= UNKNOWN_RECORD
        {
            self.note_unknown_part(None);
        }
    }

    /// Records a write. In a request, a response or a row that is made of something unknown leaves a gap.
    pub fn write_and_account(&mut self, targets: &Value, value: &Value) {
        let outer = self.unknowns.written.replace(Vec::new());
        let earlier = self.findings.writes.len();
        self.record_write(targets, value, UseKind::Serialized);
        let origins = std::mem::replace(&mut self.unknowns.written, outer).unwrap_or_default();
        if self.entry_points.request.is_none() {
            return;
        }
        let is_data = |origin: &Sym| {
            let package = origin.split('.').next().unwrap_or_default();
            let is_harmless =
                origin.contains('.') && self.models.list_contains("harmless", package);
            !is_harmless && !self.is_test(*origin)
        };
        let named = origins.iter().flatten().copied().find(is_data);
        let is_library = named.is_some_and(|origin| origin.contains('.'));
        for target in targets.tracked() {
            let kind = self.place_kind(target.access_path);
            if kind == Some(Kind::Endpoint) {
                let flows = self.findings.writes[earlier..].iter().flat_map(|write| &write.flows);
                self.unknowns.sent.extend(flows.map(|flow| flow.from.source));
                if named.is_none() && origins.contains(&None) {
                    self.unknowns.unexplained = Some(self.at);
                }
            }
            let Some(origin) = named else { continue };
            let (what, reads) = match kind {
                Some(Kind::Endpoint) => ("the response", self.sources_in_hand()),
                Some(Kind::Table) if is_library => {
                    ("a stored value", Vec::from_iter(self.place_of(target).map(Source::Place)))
                }
                _ => continue,
            };
            if is_library || !reads.is_empty() {
                let message =
                    format!("{what} comes in part from `{origin}`, which cannot be followed");
                let (cause, next) = self.missing_model(origin, Doubt::Returns);
                self.record_gap(GapCode::Unsupported, message, cause, &next, reads);
            }
        }
    }

    /// Leaves a gap if a request has read rows, and has been answered with something unknown and with none of them.
    pub fn account_for_response(&mut self, endpoint: &TrackedValue, method: Sym) {
        let (mut sent, reads) = (std::mem::take(&mut self.unknowns.sent), self.sources_in_hand());
        // An error may quote the request, which does not explain what a query gives.
        if &*method == "GET" {
            sent.retain(|&source| source != self.access_paths.source(endpoint.access_path));
        }
        if let Some(at) =
            self.unknowns.unexplained.take().filter(|_| sent.is_empty() && !reads.is_empty())
        {
            let here = std::mem::replace(&mut self.at, at);
            self.record_gap(
                GapCode::Unsupported,
                "the response comes from something that cannot be followed".into(),
                "responses are made in a way that is not known".into(),
                "check this code by hand",
                reads,
            );
            self.at = here;
        }
    }

    /// Leaves a gap if a request that is meant to change a record has read rows, and its body has gone nowhere. The body of
    /// a POST often only selects what to do.
    pub fn account_for_body(&mut self, endpoint: &TrackedValue, method: Sym, at: Span) {
        let mut reads = self.sources_in_hand();
        if matches!(&*method, "PUT" | "PATCH")
            && !reads.is_empty()
            && self.entry_points.gaps.is_empty()
            && self.is_body_unused()
        {
            reads.push(self.access_paths.source(endpoint.access_path));
            let here = std::mem::replace(&mut self.at, at);
            let message = "the body of this request is read, and nothing is seen to store it";
            let next = "check this code by hand";
            self.record_gap(GapCode::Unsupported, message.into(), message.into(), next, reads);
            self.at = here;
        }
    }

    /// The members that a name which is only known at run time may mean. Methods count only if it has a constant start.
    pub fn members_by_guess(&mut self, holder: &Value, names: &Value) -> Value {
        let start = names.atoms().iter().find_map(|atom| match atom {
            Atom::Concat(parts) if let Some(TextPart::Literal(start, _)) = parts.first() => {
                Some(start.text())
            }
            _ => None,
        });
        let mut found = Value::from(Atom::Unknown(Some(sym!("getattr"))));
        for object in holder.objects() {
            let mut cells = object.cells();
            for class in object.class.ancestors().filter(|_| start.is_some()) {
                cells.extend(class.definition.iter().flat_map(|defined| defined.members.cells()));
            }
            for (key, _) in cells {
                if let CellKey::Name(name) = key
                    && !name.is_dunder()
                    && name.starts_with(start.unwrap_or_default())
                {
                    let member = self.member(&object.clone().into(), name);
                    found.join(&self.guessed(&member));
                }
            }
        }
        found
    }

    /// Calls a function that was handed to an unknown call, with what that call may give it.
    pub fn call_back(&mut self, function: &Atom, arguments: &Arguments, made: &Value) -> Value {
        let (closure, bound) = match function {
            Atom::Function(closure) => (closure.clone(), 0),
            Atom::BoundMethod(parts) => match &parts.0 {
                Value::One(Atom::Function(closure)) if closure.function.at.is_in_source() => {
                    (closure.clone(), 1)
                }
                _ => return Value::Nothing,
            },
            _ => return Value::Nothing,
        };
        let data = made.filter(|atom| !matches!(atom, Atom::Object(one) if !is_row_wrapper(one)));
        let has_data = data.any(|atom| matches!(atom, Atom::Tracked(_) | Atom::Object(_)));
        let parameters = closure.function.parameters.get(bound..).unwrap_or_default();
        let is_ready = parameters.is_empty() && self.entry_points.request.is_some();
        if closure.function.name.is_some() && !has_data && !is_ready {
            return Value::Nothing;
        }
        let mut given = Arguments { extra_positional: data, ..Arguments::default() };
        // `run(function, a, b)` most likely calls `function(a, b)`.
        let is_first = arguments.at(0).any(|atom| atom.same_as(function));
        let rest = arguments.positional.get(1..).unwrap_or_default();
        let named = arguments.named.iter();
        let named: Vec<_> =
            named.filter(|(name, _)| parameters.iter().any(|one| one.name == *name)).collect();
        if is_first
            && closure.function.name.is_some()
            && rest.len() + named.len() == parameters.len()
        {
            let mut doubt = |value: &Value| self.capped_copy(value, Class::Inferred);
            given = Arguments::of(rest.iter().map(&mut doubt).collect());
            given.named = named.into_iter().map(|(name, value)| (*name, doubt(value))).collect();
        }
        let result = self.maybe_run(|it| Ok(it.call(&function.clone().into(), given.clone())));
        self.guessed(&result)
    }
}
