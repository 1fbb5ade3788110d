//! Summaries: what a function gives and changes, kept for each distinct set of arguments.
//!
//! Callers with other values get a summary of their own, so a shared helper mixes nothing up.
//! What the function stores or sends is not kept: the same values make the same edges again.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::Xxh3;

use super::Machine;
use super::call::function_id;
use super::heap::{Heap, Obj, State};
use super::member::owner_key;
use super::trace::{Spot, Step, Trace};
use super::value::{Atom, Closure, Part, Value};
use crate::ledger::Class;

/// A function that has never taken this many steps is quicker to run than to look up.
const COSTLY: usize = 120;
/// The same goes for arguments of more parts than this.
const MOST_PARTS: usize = 3_000;

#[derive(Default)]
pub struct Summaries {
    all: FxHashMap<u128, Rc<Summary>>,
    costly: FxHashSet<usize>,
    /// Counts what cannot be replayed, such as a look at the present request.
    unrepeatable: usize,
    /// This entry has put a traced value where any function may find it.
    pub is_distrusted: bool,
}

struct Summary {
    given: Given,
    since: u64,
    result: Value,
    raised: Value,
    changes: State,
    touched: Vec<Spot>,
}

/// The objects and the latest steps of some arguments, in the order in which they were met.
#[derive(Default)]
struct Given {
    objects: Vec<Obj>,
    steps: Vec<Option<Rc<Step>>>,
}

impl Summaries {
    pub fn forbid(&mut self) {
        self.unrepeatable += 1;
    }

    pub fn distrust(&mut self) {
        self.is_distrusted = true;
        self.forbid();
    }
}

/// A digest of all that a function can tell of its arguments.
struct Digest {
    bytes: Bytes,
    given: Given,
    places: FxHashMap<usize, usize>,
    left: usize,
    /// Lasting objects are still being changed.
    is_lasting: bool,
}

#[derive(Default)]
struct Bytes(Vec<u8>);

impl Hasher for Bytes {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        let mut hasher = Xxh3::new();
        hasher.update(&self.0);
        hasher.digest()
    }
}

impl Digest {
    fn cells(&mut self, object: &Obj) -> Option<()> {
        for (key, value) in object.cells().into_iter().filter(|(key, _)| *key != owner_key()) {
            key.hash(&mut self.bytes);
            self.value(&value)?;
        }
        self.bytes.write_u8(u8::MAX);
        Some(())
    }

    fn object(&mut self, object: &Obj) -> Option<()> {
        if object.is_lasting {
            self.bytes.write_usize(object.id());
            return (!self.is_lasting
                || object.outer.is_none() && object.class.name.ends_with(".scope"))
            .then_some(());
        }
        let next = self.places.len();
        let place = *self.places.entry(object.id()).or_insert(next);
        (place, object.class.id()).hash(&mut self.bytes);
        if place == next {
            self.given.objects.push(object.clone());
            self.cells(object)?;
            object.outer.iter().try_for_each(|outer| self.object(outer))?;
        }
        Some(())
    }

    fn closure(&mut self, closure: &Closure) -> Option<()> {
        (function_id(&closure.function), closure.called).hash(&mut self.bytes);
        self.object(&closure.scope)
    }

    fn value(&mut self, value: &Value) -> Option<()> {
        self.left = self.left.checked_sub(value.atoms().len())?;
        self.bytes.write_u16(value.atoms().len() as u16);
        for atom in value.atoms() {
            std::mem::discriminant(atom).hash(&mut self.bytes);
            match atom {
                Atom::Bool(truth) => truth.hash(&mut self.bytes),
                Atom::Int(number) => number.hash(&mut self.bytes),
                Atom::Unknown(origin) => origin.hash(&mut self.bytes),
                Atom::Str(text, _) | Atom::TypeParameter(text) => text.hash(&mut self.bytes),
                Atom::Text(parts) => parts.iter().try_for_each(|part| match part {
                    Part::Known(text, _) => {
                        text.hash(&mut self.bytes);
                        Some(())
                    }
                    Part::Hole(value) => self.value(value),
                })?,
                Atom::Trace(trace) => {
                    (trace.spot, trace.way, &trace.except, &trace.rivals).hash(&mut self.bytes);
                    self.given.steps.push(trace.last.clone());
                }
                Atom::Object(object) => self.object(object)?,
                Atom::Failed(error) => self.value(error)?,
                Atom::Function(closure) => self.closure(closure)?,
                Atom::Bound(parts) => {
                    [&parts.0, &parts.1].into_iter().try_for_each(|one| self.value(one))?
                }
                Atom::Applied(applied) => {
                    std::mem::discriminant(&applied.form).hash(&mut self.bytes);
                    let head = if let super::value::Form::Of(head) = &applied.form {
                        Some(head)
                    } else {
                        None
                    };
                    applied.arguments.iter().chain(head).try_for_each(|one| self.value(one))?
                }
                Atom::Super(_) => return None,
                other => other.identity().hash(&mut self.bytes),
            }
        }
        Some(())
    }
}

/// Copies the objects that were born since some time, and puts others in the place of older ones.
struct Copier {
    since: u64,
    objects: FxHashMap<usize, Obj>,
    steps: FxHashMap<usize, Option<Rc<Step>>>,
    class: Class,
    work: usize,
}

impl Copier {
    fn new(since: u64, class: Class) -> Self {
        Self { since, objects: FxHashMap::default(), steps: FxHashMap::default(), class, work: 0 }
    }

    fn object(&mut self, object: &Obj, heap: &mut Heap) -> Obj {
        if let Some(known) = self.objects.get(&object.id()) {
            return known.clone();
        } else if object.is_lasting || Heap::is_older(object, self.since) {
            return object.clone();
        }
        let outer = object.outer.as_ref().map(|outer| self.object(outer, heap));
        let copy = heap.make(object.class.clone(), object.at, outer);
        self.objects.insert(object.id(), copy.clone());
        for (key, value) in object.cells() {
            copy.put(key, self.value(&value, heap));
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

    fn value(&mut self, value: &Value, heap: &mut Heap) -> Value {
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

    fn changes(&mut self, changes: &State, heap: &mut Heap) -> State {
        changes
            .iter()
            .map(|(object, key, value)| (self.object(object, heap), *key, self.value(value, heap)))
            .collect()
    }
}

impl Machine {
    /// Runs a function whose parameters are bound, unless it has run with the same before.
    pub(super) fn summarised(
        &mut self,
        closure: &Closure,
        run: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let (id, fuel) = (function_id(&closure.function), self.fuel);
        let is_worth_it = self.summaries.costly.contains(&id) && !self.summaries.is_distrusted;
        let Some((key, given)) = is_worth_it.then(|| self.digest(closure)).flatten() else {
            let result = run(self);
            self.summaries.costly.extend((fuel.saturating_sub(self.fuel) > COSTLY).then_some(id));
            return result;
        };
        if let Some(summary) = self.summaries.all.get(&key).cloned() {
            return self.replay(&summary, given);
        }
        let (mark, since, watermark) = (self.heap.mark(), self.heap.now(), self.heap.watermark);
        let (unrepeatable, touched) =
            (self.summaries.unrepeatable, std::mem::take(&mut self.entries.touched));
        let earlier = std::mem::take(&mut self.raised);
        self.heap.watermark = since;
        let result = run(self);
        self.heap.watermark = watermark;
        let mut changes = self.heap.capture(mark);
        changes.retain(|(object, ..)| Heap::is_older(object, since));
        self.heap.settle(mark);
        let is_plain = || changes.is_empty() && result.objects().next().is_none();
        if self.summaries.unrepeatable == unrepeatable
            && self.fuel > 0
            && (!self.heap.is_lasting || is_plain())
        {
            let (mut copier, heap) = (Copier::new(since, Class::Observed), &mut self.heap);
            let (kept, raised) = (copier.value(&result, heap), copier.value(&self.raised, heap));
            let (changes, touched) =
                (copier.changes(&changes, heap), self.entries.touched.iter().copied().collect());
            self.summaries.all.insert(
                key,
                Rc::new(Summary { given, since, result: kept, raised, changes, touched }),
            );
        }
        self.raised.join(&earlier);
        let latest = std::mem::replace(&mut self.entries.touched, touched);
        self.entries.touched.extend(latest);
        result
    }

    fn digest(&mut self, closure: &Closure) -> Option<(u128, Given)> {
        let (bytes, given, places) = Default::default();
        let mut digest =
            Digest { bytes, given, places, left: MOST_PARTS, is_lasting: self.heap.is_lasting };
        self.ceiling.hash(&mut digest.bytes);
        let is_whole = digest.closure(closure).and_then(|()| digest.cells(&self.scope));
        self.spend((MOST_PARTS - digest.left) / 4);
        is_whole.map(|()| (xxhash_rust::xxh3::xxh3_128(&digest.bytes.0), digest.given))
    }

    fn replay(&mut self, summary: &Summary, given: Given) -> Value {
        let mut copier = Copier::new(summary.since, Class::Observed);
        copier.objects.extend(summary.given.objects.iter().map(Obj::id).zip(given.objects));
        for (old, new) in summary.given.steps.iter().zip(given.steps) {
            copier.steps.extend(old.as_ref().map(|old| (Rc::as_ptr(old) as usize, new)));
        }
        let changes = copier.changes(&summary.changes, &mut self.heap);
        self.heap.merge(vec![changes]);
        self.raised.join(&copier.value(&summary.raised, &mut self.heap));
        self.entries.touched.extend(&summary.touched);
        let result = copier.value(&summary.result, &mut self.heap);
        self.spend(copier.work / 2 + summary.touched.len() / 8);
        result
    }

    /// A copy in which nothing is surer than `class`.
    pub(super) fn weakened(&mut self, value: &Value, class: Class) -> Value {
        if !self.holds_traces(value) {
            return value.clone();
        }
        let mut copier = Copier::new(0, class);
        let copy = copier.value(value, &mut self.heap);
        self.spend(copier.work / 2);
        copy
    }
}
