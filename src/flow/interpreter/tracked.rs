//! Tracked values: those that come from a field of some place, with the steps that they have taken.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Interpreter;
use super::request_log::RequestFinding;
use super::value::{Atom, Value};
use crate::flow::findings::{self, FieldRef, Flow, FlowKind, Source};
use crate::flow::ir::Span;
use crate::flow::sym::{Sym, sym};
use crate::ledger::{Class, Kind, Transform};
use crate::limits;
use crate::text::secrets;

/// An interned access path: a source, or a field of it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct AccessPathId(u32);

#[derive(Default)]
pub struct AccessPaths {
    all: Vec<AccessPath>,
    roots: FxHashMap<Source, AccessPathId>,
    members: FxHashMap<(AccessPathId, Sym), AccessPathId>,
}

struct AccessPath {
    source: Source,
    parent: Option<(AccessPathId, Sym)>,
    depth: usize,
    /// Of the names alone, without the source.
    digest: u64,
}

impl AccessPaths {
    pub fn root(&mut self, source: Source) -> AccessPathId {
        *self.roots.entry(source).or_insert_with(|| {
            self.all.push(AccessPath { source, parent: None, depth: 0, digest: 0 });
            AccessPathId(self.all.len() as u32 - 1)
        })
    }

    pub fn member(&mut self, holder: AccessPathId, name: Sym) -> AccessPathId {
        *self.members.entry((holder, name)).or_insert_with(|| {
            let AccessPath { source, depth, digest, .. } = self.all[holder.0 as usize];
            let digest = xxh3_64_with_seed(name.as_bytes(), digest);
            self.all.push(AccessPath {
                source,
                parent: Some((holder, name)),
                depth: depth + 1,
                digest,
            });
            AccessPathId(self.all.len() as u32 - 1)
        })
    }

    /// The same field of another source.
    pub fn moved_to(&mut self, access_path: AccessPathId, source: Source) -> AccessPathId {
        match self.parent(access_path) {
            Some((holder, name)) => {
                let holder = self.moved_to(holder, source);
                self.member(holder, name)
            }
            None => self.root(source),
        }
    }

    pub fn digest_of_names(&self, access_path: AccessPathId) -> u64 {
        self.all[access_path.0 as usize].digest
    }

    pub fn source(&self, access_path: AccessPathId) -> Source {
        self.all[access_path.0 as usize].source
    }

    pub fn depth(&self, access_path: AccessPathId) -> usize {
        self.all[access_path.0 as usize].depth
    }

    pub fn parent(&self, access_path: AccessPathId) -> Option<(AccessPathId, Sym)> {
        self.all[access_path.0 as usize].parent
    }

    /// Cuts the path at the first `*`, which stands for every member and so for the parent.
    pub fn field_ref(&self, access_path: AccessPathId) -> FieldRef {
        let names =
            std::iter::successors(self.parent(access_path), |&(holder, _)| self.parent(holder));
        let mut path: Vec<_> = names.map(|(_, name)| name).collect();
        path.reverse();
        path.truncate(path.iter().position(|&name| name == sym!("*")).unwrap_or(path.len()));
        FieldRef { source: self.source(access_path), path }
    }
}

#[derive(Clone)]
pub struct TrackedValue {
    pub access_path: AccessPathId,
    pub kind: FlowKind,
    pub except: Option<Rc<[Sym]>>,
    pub candidate_sources: Option<Rc<[Source]>>,
    pub last_step: Option<Rc<StepNode>>,
    /// When this copy of a record was made, or 0 for the original. Changing one leaves the other alone.
    pub copy_id: u64,
}

pub struct StepNode {
    pub step: findings::EvidenceStep,
    /// The function that contains the step.
    pub function: usize,
    pub count: usize,
    pub previous: Option<Rc<StepNode>>,
}

impl TrackedValue {
    pub fn new(access_path: AccessPathId, class: Class) -> Self {
        let way = FlowKind { transform: Transform::Copy, class, keeps_members: true };
        Self {
            access_path,
            kind: way,
            except: None,
            candidate_sources: None,
            last_step: None,
            copy_id: 0,
        }
    }

    #[inline]
    pub fn same_as(&self, other: &Self) -> bool {
        self.access_path == other.access_path
            && (self.kind.transform, self.kind.keeps_members)
                == (other.kind.transform, other.kind.keeps_members)
            && (&self.except, &self.candidate_sources) == (&other.except, &other.candidate_sources)
    }

    pub fn without(&self, names: &[Sym]) -> Self {
        let mut except: Vec<_> = self.except.iter().flat_map(|old| old.iter().copied()).collect();
        except.extend(names.iter().filter(|name| !self.excludes(**name)));
        Self { except: (!except.is_empty()).then(|| except.into()), ..self.clone() }
    }

    /// The span of the first step.
    pub fn first_span(&self) -> Option<Span> {
        std::iter::successors(self.last_step.as_deref(), |step| step.previous.as_deref())
            .last()
            .map(|first| first.step.at)
    }

    fn excludes(&self, name: Sym) -> bool {
        self.except.as_ref().is_some_and(|except| except.contains(&name))
    }

    pub fn capped_at(&self, class: Class) -> Self {
        Self { kind: FlowKind { class: self.kind.class.min(class), ..self.kind }, ..self.clone() }
    }
}

impl From<TrackedValue> for Value {
    fn from(tracked: TrackedValue) -> Self {
        Atom::Tracked(Rc::new(tracked)).into()
    }
}

impl Interpreter {
    /// Adds an evidence step at the current location.
    pub fn with_step(
        &self,
        mut tracked: TrackedValue,
        transform: Option<Transform>,
    ) -> TrackedValue {
        let count = tracked.last_step.as_ref().map_or(0, |last| last.count) + 1;
        let is_new = |last: &Rc<StepNode>| {
            (last.step.at != self.at || transform > last.step.transform)
                && count <= limits::EVIDENCE_STEPS
        };
        if self.at.is_in_source() && tracked.last_step.as_ref().is_none_or(is_new) {
            let mut before = tracked.last_step.take();
            if let Some(same) = before.take_if(|last| last.step.at == self.at) {
                before = same.previous.clone();
            }
            let step = findings::EvidenceStep { at: self.at, transform };
            tracked.last_step =
                Some(Rc::new(StepNode { step, function: self.function, count, previous: before }));
        }
        tracked
    }

    /// Adds a step to each tracked value whose last step is in another function.
    pub fn with_arrival_step(&self, value: Value) -> Value {
        let is_foreign = |tracked: &TrackedValue| {
            tracked.last_step.as_ref().is_none_or(|last| last.function != self.function)
        };
        if !value.tracked().any(|tracked| is_foreign(tracked)) {
            return value;
        }
        value.map_distinct(|atom| match atom {
            Atom::Tracked(tracked) if is_foreign(tracked) => self.atom_with_step(tracked),
            other => other.clone(),
        })
    }

    /// Adds a step to each tracked value that is handed to a function.
    pub fn with_call_step(&self, value: Value) -> Value {
        if value.tracked().next().is_none() {
            return value;
        }
        value.map_distinct(|atom| match atom {
            Atom::Tracked(tracked) => self.atom_with_step(tracked),
            other => other.clone(),
        })
    }

    fn atom_with_step(&self, tracked: &TrackedValue) -> Atom {
        Atom::Tracked(self.with_step(tracked.clone(), None).into())
    }

    pub fn with_transform(
        &self,
        tracked: &TrackedValue,
        transform: Transform,
        class: Class,
    ) -> TrackedValue {
        let way = FlowKind {
            transform: transform.after(tracked.kind.transform),
            class: tracked.kind.class.min(class),
            keeps_members: tracked.kind.keeps_members && transform <= Transform::Default,
        };
        let tracked = TrackedValue { kind: way, ..tracked.clone() };
        self.with_step(tracked, Some(transform).filter(|transform| !transform.is_identity()))
    }

    pub fn place_kind(&self, access_path: AccessPathId) -> Option<Kind> {
        match self.access_paths.source(access_path) {
            Source::Place(place) => Some(self.findings.places[place].kind),
            Source::Query(_) => None,
        }
    }

    /// Reads a member of a tracked value. A member of a computed value is the computed value
    /// itself.
    pub fn tracked_member(&mut self, tracked: &TrackedValue, name: Sym) -> Value {
        let depth = self.access_paths.depth(tracked.access_path);
        let kind = self.place_kind(tracked.access_path);
        if tracked.excludes(name) {
            return Value::Nothing;
        } else if !tracked.kind.keeps_members || depth >= limits::MEMBER_DEPTH {
            // A whole part of a request then stands for whichever of its fields the member comes from.
            let is_widened = kind == Some(Kind::Endpoint) && depth == 1;
            let mut member =
                tracked.capped_at(if is_widened { Class::Inferred } else { Class::Verified });
            member.kind.keeps_members = false;
            return member.into();
        }
        if kind == Some(Kind::Table) && !self.heap.is_global {
            self.entry_points.tables.insert(self.access_paths.source(tracked.access_path));
        }
        // Header names are case-insensitive.
        let is_header = kind == Some(Kind::Endpoint)
            && depth == 1
            && self
                .access_paths
                .parent(tracked.access_path)
                .is_some_and(|(_, part)| part == sym!("header"));
        let name = redacted(if is_header { Sym::new(&name.to_lowercase()) } else { name });
        let access_path = self.access_paths.member(tracked.access_path, name);
        let is_named = name != sym!("*") && findings::parse_position(name).is_none();
        if is_named
            && (kind == Some(Kind::Table) && depth == 0
                || kind == Some(Kind::Endpoint) && depth > 0)
        {
            self.record_mention(access_path);
        }
        let mut member = TrackedValue { access_path, except: None, ..tracked.clone() };
        // The member's evidence starts where the field is named.
        member.last_step.take_if(|last| {
            last.previous.is_none() && last.step.transform.is_none() && kind.is_some()
        });
        self.with_step(member, None).into()
    }

    pub fn record_mention(&mut self, access_path: AccessPathId) {
        self.log_finding(access_path, RequestFinding::Mention(access_path, self.at));
        if self.at.is_in_source() && self.recorded.field_mentions.insert((access_path, self.at)) {
            self.findings.field_mentions.push((self.access_paths.field_ref(access_path), self.at));
        }
    }

    /// The flow of a tracked value into a place, ending at the current location.
    pub fn make_flow(&mut self, tracked: &TrackedValue, to: Vec<Sym>) -> Flow {
        let last = self.with_step(tracked.clone(), None).last_step;
        let steps = std::iter::successors(last.as_deref(), |step| step.previous.as_deref());
        let mut steps: Vec<_> = steps.map(|step| step.step).collect();
        steps.reverse();
        let from = self.access_paths.field_ref(tracked.access_path);
        self.summaries.note_consumed(from.source);
        let to = to.into_iter().map(redacted).collect();
        let is_exact = from.path.len() == self.access_paths.depth(tracked.access_path);
        let class = tracked.kind.class.min(self.max_class).min(if is_exact {
            Class::Verified
        } else {
            Class::Inferred
        });
        Flow {
            from,
            to,
            kind: FlowKind {
                class,
                keeps_members: tracked.kind.keeps_members && is_exact,
                ..tracked.kind
            },
            except: tracked.except.as_deref().unwrap_or_default().to_vec(),
            candidate_sources: tracked.candidate_sources.as_deref().unwrap_or_default().to_vec(),
            steps,
        }
    }

    pub fn set_location(&mut self, at: Span) {
        if at.is_in_source() {
            self.at = at;
        }
    }
}

pub fn map_tracked(value: &Value, mut change: impl FnMut(&TrackedValue) -> TrackedValue) -> Value {
    let one = |atom: &Atom| match atom {
        Atom::Tracked(tracked) => Value::from(change(tracked)),
        other => other.clone().into(),
    };
    value.atoms().iter().map(one).collect()
}

/// Caps the value's tracked atoms at `inferred`. Those inside objects are left alone.
pub fn cap_at_inferred(value: &Value) -> Value {
    if value.tracked().all(|tracked| tracked.kind.class <= Class::Inferred) {
        return value.clone();
    }
    value.map_distinct(|atom| match atom {
        Atom::Tracked(tracked) => Atom::Tracked(tracked.capped_at(Class::Inferred).into()),
        other => other.clone(),
    })
}

/// A key in code may be somebody's data, and must not become the name of a field.
fn redacted(name: Sym) -> Sym {
    if secrets::may_hold_value(&name) {
        Sym::new(&secrets::redact_name(&name, "…"))
    } else {
        name
    }
}
