//! Deep copies of values, which can substitute objects and evidence steps.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Interpreter;
use super::heap::{CellKey, Heap, HeapDelta, ObjectRef};
use super::tracked::{AccessPathId, StepNode, TrackedValue, map_tracked};
use super::value::{Atom, Closure, TextPart, Value};
use crate::flow::sym::sym;
use crate::flow::{Span, findings};
use crate::ledger::Class;
use crate::limits;

/// Room for this many objects is made at once, when a call's values are walked.
pub const USUAL_OBJECTS: usize = 28;

/// Marks an instance that is only `inferred`, so that the members it loads later are too.
pub fn inferred_marker_key() -> CellKey {
    CellKey::Name(sym!("__doubted__"))
}

/// Marks an instance that a summary has given, which the real call may not have.
pub fn summary_marker_key() -> CellKey {
    CellKey::Name(sym!("__summarised__"))
}

/// Copies each non-global object, unless `objects` already maps it to a replacement.
pub struct Copier {
    pub objects: FxHashMap<usize, ObjectRef>,
    pub steps: FxHashMap<usize, Option<Rc<StepNode>>>,
    /// Values to put in the place of tracked values, by their access path.
    pub substitutes: FxHashMap<AccessPathId, Value>,
    /// The fields of another request, in the place of those of an earlier one.
    pub moved: FxHashMap<AccessPathId, AccessPathId>,
    /// New ids for the copies of records that a call was given, and a shift for those that it made.
    pub copy_ids: FxHashMap<u64, u64>,
    pub made_copies: (Range<u64>, u64),
    /// The copies stand for what a summary has made.
    pub is_from_summary: bool,
    /// Replacements that win over `objects` in the entries of a map.
    pub in_maps: FxHashMap<usize, ObjectRef>,
    /// Each tracked value that has been copied, if this is set.
    pub copied: Option<Vec<AccessPathId>>,
    max_class: Class,
    /// Global objects are copied too.
    copies_globals: bool,
    /// An evidence step to add to each copied tracked value.
    pub extra_step: Option<Span>,
    pub work: usize,
    depth: usize,
}

impl Copier {
    pub fn new(class: Class) -> Self {
        Self {
            objects: FxHashMap::with_capacity_and_hasher(USUAL_OBJECTS, Default::default()),
            steps: FxHashMap::default(),
            substitutes: FxHashMap::default(),
            moved: FxHashMap::default(),
            copy_ids: FxHashMap::default(),
            made_copies: (0..0, 0),
            is_from_summary: false,
            in_maps: FxHashMap::default(),
            copied: None,
            max_class: class,
            copies_globals: false,
            extra_step: None,
            work: 0,
            depth: 0,
        }
    }

    pub fn including_globals() -> Self {
        Self { copies_globals: true, ..Self::new(Class::Observed) }
    }

    fn copy_object(&mut self, object: &ObjectRef, heap: &mut Heap) -> ObjectRef {
        if let Some(known) = self.objects.get(&object.id()) {
            return known.clone();
        } else if object.is_global && !self.copies_globals {
            return object.clone();
        }
        let outer = object.parent_scope.as_ref().map(|outer| self.copy_object(outer, heap));
        let copy = heap.allocate(object.class.clone(), object.at, outer);
        self.objects.insert(object.id(), copy.clone());
        self.depth += 1;
        let is_map = !self.in_maps.is_empty() && &*object.class.name == "builtins.dict";
        copy.fill_from(object, |value| match is_map {
            true => self.copy_entry(value, heap),
            false => self.copy_value(value, heap),
        });
        self.depth -= 1;
        if self.max_class <= Class::Inferred && object.class.definition.is_some() {
            copy.put(inferred_marker_key(), true.into());
        }
        if self.is_from_summary && object.class.is_type() {
            copy.put(summary_marker_key(), true.into());
        }
        copy
    }

    fn copy_entry(&mut self, value: &Value, heap: &mut Heap) -> Value {
        let replaced: Value =
            value.objects().filter_map(|one| self.in_maps.get(&one.id()).cloned()).collect();
        let rest = value.filter(
            |atom| !matches!(atom, Atom::Object(one) if self.in_maps.contains_key(&one.id())),
        );
        self.copy_value(&rest, heap).union(replaced)
    }

    fn copy_step(&mut self, step: &Option<Rc<StepNode>>) -> Option<Rc<StepNode>> {
        let old = step.as_ref()?;
        if self.steps.is_empty() {
            return step.clone();
        } else if let Some(known) = self.steps.get(&(Rc::as_ptr(old) as usize)) {
            return known.clone();
        }
        let before = self.copy_step(&old.previous);
        let is_same = before.as_ref().map(Rc::as_ptr) == old.previous.as_ref().map(Rc::as_ptr);
        let count = before.as_ref().map_or(0, |before| before.count) + 1;
        Some(if is_same {
            old.clone()
        } else {
            Rc::new(StepNode { step: old.step, function: old.function, count, previous: before })
        })
    }

    pub fn copy_value(&mut self, value: &Value, heap: &mut Heap) -> Value {
        self.work += value.atoms().len();
        if let Some(copied) = &mut self.copied {
            copied.extend(value.tracked().map(|tracked| tracked.access_path));
        }
        if !self.substitutes.is_empty()
            && value.tracked().any(|tracked| self.substitutes.contains_key(&tracked.access_path))
        {
            return value.atoms().iter().map(|atom| self.substitute(atom, heap)).collect();
        }
        if !value.any(|atom| self.may_change(atom)) {
            return value.clone();
        }
        value.map_distinct(|atom| self.copy_atom(atom, heap))
    }

    fn may_change(&self, atom: &Atom) -> bool {
        match atom {
            Atom::Tracked(tracked) => {
                self.extra_step.is_some()
                    || !self.steps.is_empty()
                    || !self.moved.is_empty()
                    || tracked.copy_id > 0
                    || self.max_class < tracked.kind.class
            }
            Atom::Object(object) => !object.is_global || self.copies_globals,
            Atom::Function(closure) => !closure.scope.is_global,
            other => matches!(other, Atom::Concat(_) | Atom::Err(_) | Atom::BoundMethod(_)),
        }
    }

    /// The substitute for an atom, changed as the atom itself was on its way.
    fn substitute(&mut self, atom: &Atom, heap: &mut Heap) -> Value {
        let Atom::Tracked(later) = atom else { return self.copy_atom(atom, heap).into() };
        let Some(given) = self.substitutes.get(&later.access_path) else {
            return self.copy_atom(atom, heap).into();
        };
        self.work += given.atoms().len();
        map_tracked(given, |first| TrackedValue {
            kind: later.kind.after(first.kind),
            ..first.without(later.except.as_deref().unwrap_or_default())
        })
    }

    pub fn copy_tracked(&mut self, tracked: &Rc<TrackedValue>) -> Rc<TrackedValue> {
        let moved = self.moved.get(&tracked.access_path).copied();
        let copy_id = match tracked.copy_id {
            id if self.made_copies.0.contains(&id) => id + self.made_copies.1,
            id => self.copy_ids.get(&id).copied().unwrap_or(id),
        };
        if self.steps.is_empty()
            && moved.is_none()
            && copy_id == tracked.copy_id
            && self.max_class >= tracked.kind.class
        {
            return tracked.clone();
        }
        Rc::new(TrackedValue {
            access_path: moved.unwrap_or(tracked.access_path),
            last_step: self.copy_step(&tracked.last_step),
            copy_id,
            ..tracked.capped_at(self.max_class)
        })
    }

    fn copy_atom(&mut self, atom: &Atom, heap: &mut Heap) -> Atom {
        match atom {
            Atom::Tracked(tracked) if let Some(at) = self.extra_step => {
                let step = findings::EvidenceStep { at, transform: None };
                let before = tracked.last_step.clone();
                let count = before.as_ref().map_or(0, |before| before.count) + 1;
                let last = Some(StepNode { step, function: 0, count, previous: before }.into());
                Atom::Tracked(
                    TrackedValue { last_step: last, ..TrackedValue::clone(tracked) }.into(),
                )
            }
            Atom::Tracked(tracked) => Atom::Tracked(self.copy_tracked(tracked)),
            Atom::Concat(parts) => {
                let part = |part: &TextPart| match part {
                    TextPart::Placeholder(value) => {
                        TextPart::Placeholder(self.copy_value(value, heap))
                    }
                    known => known.clone(),
                };
                Atom::Concat(parts.iter().map(part).collect())
            }
            Atom::Object(_) | Atom::Function(_)
                if self.depth > limits::NESTING || self.work > limits::VALUE_PARTS =>
            {
                Atom::Overflow
            }
            Atom::Object(object) => Atom::Object(self.copy_object(object, heap)),
            Atom::Err(error) => Atom::Err(self.copy_value(error, heap).into()),
            Atom::Function(closure) if !closure.scope.is_global => {
                Atom::Function(Rc::new(Closure {
                    function: closure.function.clone(),
                    scope: self.copy_object(&closure.scope, heap),
                    module: closure.module.clone(),
                    wraps: closure.wraps.clone(),
                    model_name: closure.model_name,
                }))
            }
            Atom::BoundMethod(parts) => Atom::BoundMethod(Rc::new((
                self.copy_value(&parts.0, heap),
                self.copy_value(&parts.1, heap),
            ))),
            other => other.clone(),
        }
    }

    pub fn copy_changes(&mut self, changes: &HeapDelta, heap: &mut Heap) -> HeapDelta {
        changes
            .iter()
            .map(|(object, key, value)| {
                (self.copy_object(object, heap), *key, self.copy_value(value, heap))
            })
            .collect()
    }
}

impl Interpreter {
    /// Runs a call so that what it writes and gives is `inferred`.
    pub fn as_inferred(&mut self, call: impl FnOnce(&mut Self) -> Value) -> Value {
        let ceiling = std::mem::replace(&mut self.max_class, Class::Inferred);
        let result = call(self);
        self.max_class = ceiling;
        self.capped_copy(&result, Class::Inferred)
    }

    /// A deep copy whose evidence classes are capped at `class`.
    pub fn capped_copy(&mut self, value: &Value, class: Class) -> Value {
        if !self.contains_tracked(value)
            && value
                .objects()
                .all(|one| one.class.definition.is_none() || !self.frontend.has_inheritance())
        {
            return value.clone();
        }
        let mut copier = Copier::new(class);
        // All that a script makes at its top level is global, and its data must be capped too.
        copier.copies_globals = value.objects().any(|one| {
            one.is_global
                && (self.heap.is_global || self.is_collection(one))
                && self.contains_tracked(&one.clone().into())
        });
        let copy = copier.copy_value(value, &mut self.heap);
        self.spend_fuel(copier.work / 2);
        copy
    }
}
