//! Tracked values: those that come from a field of some place, with the steps that they have taken.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Machine;
use super::value::{Atom, Value};
use crate::flow::findings::{self, End, Flow, Source, Way};
use crate::flow::ir::At;
use crate::flow::sym::{Sym, sym};
use crate::ledger::{Class, Kind, Transform};
use crate::limits;
use crate::text::secrets;

/// An interned access path: a source, or a field of it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Spot(u32);

#[derive(Default)]
pub struct Spots {
    all: Vec<SpotData>,
    roots: FxHashMap<Source, Spot>,
    members: FxHashMap<(Spot, Sym), Spot>,
}

struct SpotData {
    source: Source,
    within: Option<(Spot, Sym)>,
    depth: usize,
}

impl Spots {
    pub fn root(&mut self, source: Source) -> Spot {
        *self.roots.entry(source).or_insert_with(|| {
            self.all.push(SpotData { source, within: None, depth: 0 });
            Spot(self.all.len() as u32 - 1)
        })
    }

    pub fn member(&mut self, holder: Spot, name: Sym) -> Spot {
        *self.members.entry((holder, name)).or_insert_with(|| {
            let SpotData { source, depth, .. } = self.all[holder.0 as usize];
            self.all.push(SpotData { source, within: Some((holder, name)), depth: depth + 1 });
            Spot(self.all.len() as u32 - 1)
        })
    }

    pub fn source(&self, spot: Spot) -> Source {
        self.all[spot.0 as usize].source
    }

    pub fn depth(&self, spot: Spot) -> usize {
        self.all[spot.0 as usize].depth
    }

    pub fn within(&self, spot: Spot) -> Option<(Spot, Sym)> {
        self.all[spot.0 as usize].within
    }

    /// Cuts the path at the first `*`, which stands for every member and so for the parent.
    pub fn end(&self, spot: Spot) -> End {
        let names = std::iter::successors(self.within(spot), |&(holder, _)| self.within(holder));
        let mut path: Vec<_> = names.map(|(_, name)| name).collect();
        path.reverse();
        path.truncate(path.iter().position(|&name| name == sym!("*")).unwrap_or(path.len()));
        End { source: self.source(spot), path }
    }
}

#[derive(Clone)]
pub struct Trace {
    pub spot: Spot,
    pub way: Way,
    pub except: Option<Rc<[Sym]>>,
    pub rivals: Option<Rc<[Source]>>,
    pub last: Option<Rc<Step>>,
    /// Distinguishes a copy of a record from the original, so that changing one leaves the other
    /// alone.
    pub copy: u64,
}

pub struct Step {
    pub step: findings::Step,
    /// The function that contains the step.
    pub function: usize,
    pub count: usize,
    pub before: Option<Rc<Step>>,
}

impl Trace {
    pub fn of(spot: Spot, class: Class) -> Self {
        let way = Way { transform: Transform::Copy, class, whole: true };
        Self { spot, way, except: None, rivals: None, last: None, copy: 0 }
    }

    pub fn same(&self, other: &Self) -> bool {
        self.spot == other.spot
            && (self.way.transform, self.way.whole) == (other.way.transform, other.way.whole)
            && (&self.except, &self.rivals) == (&other.except, &other.rivals)
    }

    pub fn without(&self, names: &[Sym]) -> Self {
        let mut except: Vec<_> = self.except.iter().flat_map(|old| old.iter().copied()).collect();
        except.extend(names.iter().filter(|name| !self.lacks(**name)));
        Self { except: (!except.is_empty()).then(|| except.into()), ..self.clone() }
    }

    /// The span of the first step.
    pub fn start(&self) -> Option<At> {
        std::iter::successors(self.last.as_deref(), |step| step.before.as_deref())
            .last()
            .map(|first| first.step.at)
    }

    fn lacks(&self, name: Sym) -> bool {
        self.except.as_ref().is_some_and(|except| except.contains(&name))
    }

    pub fn at_most(&self, class: Class) -> Self {
        Self { way: Way { class: self.way.class.min(class), ..self.way }, ..self.clone() }
    }
}

impl From<Trace> for Value {
    fn from(trace: Trace) -> Self {
        Atom::Trace(Rc::new(trace)).into()
    }
}

impl Machine {
    /// Adds an evidence step at the current location.
    pub(super) fn stepped(&self, mut trace: Trace, transform: Option<Transform>) -> Trace {
        let count = trace.last.as_ref().map_or(0, |last| last.count) + 1;
        let is_new = |last: &Rc<Step>| {
            (last.step.at != self.at || transform > last.step.transform)
                && count <= limits::EVIDENCE_STEPS
        };
        if self.at.is_real() && trace.last.as_ref().is_none_or(is_new) {
            let mut before = trace.last.take();
            if let Some(same) = before.take_if(|last| last.step.at == self.at) {
                before = same.before.clone();
            }
            let step = findings::Step { at: self.at, transform };
            trace.last = Some(Rc::new(Step { step, function: self.function, count, before }));
        }
        trace
    }

    /// Adds a step to each tracked value whose last step is in another function.
    pub(super) fn arrived(&self, value: Value) -> Value {
        let is_foreign =
            |trace: &Trace| trace.last.as_ref().is_none_or(|last| last.function != self.function);
        if !value.traces().any(|trace| is_foreign(trace)) {
            return value;
        }
        map_traces(&value, |trace| {
            if is_foreign(trace) { self.stepped(trace.clone(), None) } else { trace.clone() }
        })
    }

    pub(super) fn transformed(&self, trace: &Trace, transform: Transform, class: Class) -> Trace {
        let way = Way {
            transform: transform.after(trace.way.transform),
            class: trace.way.class.min(class),
            whole: trace.way.whole && transform <= Transform::Default,
        };
        let trace = Trace { way, ..trace.clone() };
        self.stepped(trace, Some(transform).filter(|transform| !transform.is_plain()))
    }

    pub(super) fn kind_of(&self, spot: Spot) -> Option<Kind> {
        match self.spots.source(spot) {
            Source::Place(place) => Some(self.found.places[place].kind),
            Source::Query(_) => None,
        }
    }

    /// Reads a member of a tracked value. A member of a computed value is the computed value
    /// itself.
    pub(super) fn take(&mut self, trace: &Trace, name: Sym) -> Value {
        let depth = self.spots.depth(trace.spot);
        if trace.lacks(name) {
            return Value::Nothing;
        } else if !trace.way.whole || depth >= limits::MEMBER_DEPTH {
            return Trace { way: Way { whole: false, ..trace.way }, ..trace.clone() }.into();
        }
        let kind = self.kind_of(trace.spot);
        // Header names are case-insensitive.
        let is_header = kind == Some(Kind::Endpoint)
            && depth == 1
            && self.spots.within(trace.spot).is_some_and(|(_, part)| part == sym!("header"));
        let name = redacted(if is_header { Sym::new(&name.to_lowercase()) } else { name });
        let spot = self.spots.member(trace.spot, name);
        let is_named = name != sym!("*") && findings::position(name).is_none();
        if is_named
            && (kind == Some(Kind::Table) && depth == 0
                || kind == Some(Kind::Endpoint) && depth > 0)
        {
            self.site(spot);
        }
        let mut member = Trace { spot, except: None, ..trace.clone() };
        // The member's evidence starts where the field is named.
        member.last.take_if(|last| {
            last.before.is_none() && last.step.transform.is_none() && kind.is_some()
        });
        self.stepped(member, None).into()
    }

    pub(super) fn site(&mut self, spot: Spot) {
        if self.at.is_real() && self.seen.sites.insert((spot, self.at)) {
            self.found.sites.push((self.spots.end(spot), self.at));
        }
    }

    /// The flow of a tracked value into a place, ending at the current location.
    pub(super) fn flow(&self, trace: &Trace, to: Vec<Sym>) -> Flow {
        let last = self.stepped(trace.clone(), None).last;
        let steps = std::iter::successors(last.as_deref(), |step| step.before.as_deref());
        let mut steps: Vec<_> = steps.map(|step| step.step).collect();
        steps.reverse();
        let from = self.spots.end(trace.spot);
        let to = to.into_iter().map(redacted).collect();
        let is_exact = from.path.len() == self.spots.depth(trace.spot);
        let class = trace.way.class.min(self.ceiling).min(if is_exact {
            Class::Verified
        } else {
            Class::Inferred
        });
        Flow {
            from,
            to,
            way: Way { class, whole: trace.way.whole && is_exact, ..trace.way },
            except: trace.except.as_deref().unwrap_or_default().to_vec(),
            rivals: trace.rivals.as_deref().unwrap_or_default().to_vec(),
            steps,
        }
    }

    pub(super) fn cite(&mut self, at: At) {
        if at.is_real() {
            self.at = at;
        }
    }
}

pub fn map_traces(value: &Value, mut change: impl FnMut(&Trace) -> Trace) -> Value {
    let one = |atom: &Atom| match atom {
        Atom::Trace(trace) => Value::from(change(trace)),
        other => other.clone().into(),
    };
    value.atoms().iter().map(one).collect()
}

/// Caps the value's tracked atoms at `inferred`. Those inside objects are left alone.
pub fn doubted(value: &Value) -> Value {
    if value.traces().all(|trace| trace.way.class <= Class::Inferred) {
        return value.clone();
    }
    map_traces(value, |trace| trace.at_most(Class::Inferred))
}

/// A key in code may be somebody's data, and must not become the name of a field.
fn redacted(name: Sym) -> Sym {
    if secrets::may_hold_value(&name) {
        Sym::new(&secrets::redact_name(&name, "…"))
    } else {
        name
    }
}
