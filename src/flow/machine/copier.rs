//! Deep copies of values, which can substitute objects and evidence steps.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Machine;
use super::heap::{Heap, Key, Obj, State};
use super::trace::{Step, Trace};
use super::value::{Atom, Closure, Part, Value};
use crate::flow::sym::sym;
use crate::flow::{At, findings};
use crate::ledger::Class;
use crate::limits;

/// Marks an instance that is only `inferred`, so that the members it loads later are too.
pub fn doubt_key() -> Key {
    Key::Name(sym!("__doubted__"))
}

/// Copies each non-global object, unless `objects` already maps it to a replacement.
pub struct Copier {
    pub objects: FxHashMap<usize, Obj>,
    pub steps: FxHashMap<usize, Option<Rc<Step>>>,
    class: Class,
    /// Global objects are copied too.
    takes_data: bool,
    /// An evidence step to add to each copied tracked value.
    pub via: Option<At>,
    pub work: usize,
    depth: usize,
}

impl Copier {
    pub fn new(class: Class) -> Self {
        Self {
            objects: FxHashMap::default(),
            steps: FxHashMap::default(),
            class,
            takes_data: false,
            via: None,
            work: 0,
            depth: 0,
        }
    }

    pub fn of_data() -> Self {
        Self { takes_data: true, ..Self::new(Class::Observed) }
    }

    fn object(&mut self, object: &Obj, heap: &mut Heap) -> Obj {
        if let Some(known) = self.objects.get(&object.id()) {
            return known.clone();
        } else if object.is_lasting && !self.takes_data {
            return object.clone();
        }
        let outer = object.outer.as_ref().map(|outer| self.object(outer, heap));
        let copy = heap.make(object.class.clone(), object.at, outer);
        self.objects.insert(object.id(), copy.clone());
        self.depth += 1;
        for (key, value) in object.cells() {
            copy.put(key, self.value(&value, heap));
        }
        self.depth -= 1;
        if self.class <= Class::Inferred && object.class.defined.is_some() {
            copy.put(doubt_key(), true.into());
        }
        copy
    }

    fn step(&mut self, step: &Option<Rc<Step>>) -> Option<Rc<Step>> {
        let old = step.as_ref()?;
        if let Some(known) = self.steps.get(&(Rc::as_ptr(old) as usize)) {
            return known.clone();
        }
        let before = self.step(&old.before);
        let is_same = before.as_ref().map(Rc::as_ptr) == old.before.as_ref().map(Rc::as_ptr);
        let count = before.as_ref().map_or(0, |before| before.count) + 1;
        Some(if is_same {
            old.clone()
        } else {
            Rc::new(Step { step: old.step, function: old.function, count, before })
        })
    }

    pub fn value(&mut self, value: &Value, heap: &mut Heap) -> Value {
        self.work += value.atoms().len();
        match value {
            Value::Nothing => Value::Nothing,
            Value::One(atom) => self.atom(atom, heap).into(),
            Value::Many(atoms) => {
                Value::Many(Rc::new(atoms.iter().map(|atom| self.atom(atom, heap)).collect()))
            }
        }
    }

    fn atom(&mut self, atom: &Atom, heap: &mut Heap) -> Atom {
        match atom {
            Atom::Trace(trace) if let Some(at) = self.via => {
                let step = findings::Step { at, transform: None };
                let before = trace.last.clone();
                let count = before.as_ref().map_or(0, |before| before.count) + 1;
                let last = Some(Step { step, function: 0, count, before }.into());
                Atom::Trace(Trace { last, ..Trace::clone(trace) }.into())
            }
            Atom::Trace(trace) if !self.steps.is_empty() || self.class < trace.way.class => {
                Atom::Trace(Rc::new(Trace {
                    last: self.step(&trace.last),
                    ..trace.at_most(self.class)
                }))
            }
            Atom::Text(parts) => {
                let part = |part: &Part| match part {
                    Part::Hole(value) => Part::Hole(self.value(value, heap)),
                    known => known.clone(),
                };
                Atom::Text(parts.iter().map(part).collect())
            }
            Atom::Object(_) | Atom::Function(_)
                if self.depth > limits::NESTING || self.work > limits::VALUE_PARTS =>
            {
                Atom::Overflow
            }
            Atom::Object(object) => Atom::Object(self.object(object, heap)),
            Atom::Failed(error) => Atom::Failed(self.value(error, heap).into()),
            Atom::Function(closure) if !closure.scope.is_lasting => {
                Atom::Function(Rc::new(Closure {
                    function: closure.function.clone(),
                    scope: self.object(&closure.scope, heap),
                    module: closure.module.clone(),
                    wraps: closure.wraps.clone(),
                    called: closure.called,
                }))
            }
            Atom::Bound(parts) => {
                Atom::Bound(Rc::new((self.value(&parts.0, heap), self.value(&parts.1, heap))))
            }
            other => other.clone(),
        }
    }

    pub fn changes(&mut self, changes: &State, heap: &mut Heap) -> State {
        changes
            .iter()
            .map(|(object, key, value)| (self.object(object, heap), *key, self.value(value, heap)))
            .collect()
    }
}

impl Machine {
    /// A deep copy whose evidence classes are capped at `class`.
    pub(super) fn weakened(&mut self, value: &Value, class: Class) -> Value {
        if !self.holds_traces(value)
            && value.objects().all(|one| one.class.defined.is_none() || self.rules.has_traits)
        {
            return value.clone();
        }
        let mut copier = Copier::new(class);
        let copy = copier.value(value, &mut self.heap);
        self.spend(copier.work / 2);
        copy
    }
}
