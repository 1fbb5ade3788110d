//! Summaries, which stand in for calls that the budget, recursion or wide dispatch keeps from being followed.
//!
//! A function is run once for each shape of its arguments, with a variable place in each slot. A call writes its data
//! to those variables, which is how it reaches the function's sinks, and puts its own data into the result. All that
//! comes of a summary is `inferred`.

mod apply;
mod make;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Interpreter;
use super::arguments::Arguments;
use super::budget::Budget;
use super::call::function_id;
use super::generalize::{CallData, CallShape, Detail};
use super::heap::{HeapDelta, ObjectRef};
use super::notes::Notes;
use super::tracked::{AccessPathId, TrackedValue};
use super::value::{Atom, Closure, Value};
use crate::flow::findings::Source;
use crate::flow::sym::Sym;
use crate::limits;

/// The function, its defining scope if that is global, and the digest of a shape.
type Key = (usize, usize, u64);

#[derive(Default)]
pub struct Summaries {
    all: FxHashMap<Key, Rc<Summary>>,
    /// How many summaries each function has for each main class.
    counts: FxHashMap<(usize, usize), usize>,
    summarized: FxHashSet<(usize, Detail)>,
    /// The steps that have gone into making summaries, before the running entry point and in it.
    spent_earlier: usize,
    spent_now: usize,
    entry_points: usize,
    /// The interpreter's steps when the outermost open summary was begun.
    begun_at: usize,
    /// The summaries that are being made, each with whether it has been used meanwhile.
    open: Vec<(Key, bool)>,
    /// What it has cost to follow each function call by call, and each shape of the calls to a costly one.
    function_costs: FxHashMap<usize, Cost>,
    shape_costs: FxHashMap<Key, Cost>,
    /// The sources of all that has reached a sink or a gap while a summary was being made.
    consumed: FxHashSet<Source>,
    /// The writes to variables by the summary that is being made.
    writes: Vec<(AccessPathId, Value)>,
}

#[derive(Clone, Copy, Default)]
struct Cost {
    calls: usize,
    steps: usize,
}

impl Cost {
    fn is_high(self, budget: Budget) -> bool {
        self.calls >= budget.generous_share(limits::REPEATED_CALLS)
            && self.steps >= budget.share(limits::REPEATED_STEPS)
            && self.steps / self.calls >= limits::COSTLY_CALL_STEPS
    }

    fn add(&mut self, steps: usize) {
        *self = Self { calls: self.calls + 1, steps: self.steps + steps };
    }
}

#[derive(Default)]
struct Summary {
    /// One for each slot, and then one for the request.
    variables: Vec<TrackedValue>,
    objects: Vec<ObjectRef>,
    result: Value,
    raised: Value,
    changes: HeapDelta,
    /// What it writes to places that it is given, such as the response.
    writes: Vec<(AccessPathId, Value)>,
    /// The fields of variables that the result and the changes hold, each with its slot.
    used: Vec<(AccessPathId, usize)>,
    /// The number of fields that the result and the effects come from.
    size: usize,
    notes: Notes,
}

impl Summaries {
    pub fn is_making_one(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn is_cheap(&self, function: usize) -> bool {
        self.function_costs
            .get(&function)
            .is_some_and(|cost| cost.steps <= cost.calls * limits::CHEAP_CALL_STEPS)
    }

    pub fn end_entry_point(&mut self) {
        self.entry_points += 1;
        self.spent_earlier += std::mem::take(&mut self.spent_now);
    }

    /// Forgets the summaries that a panic has left unfinished.
    pub fn abandon_open(&mut self) {
        for (key, _) in self.open.drain(..) {
            self.all.remove(&key);
        }
    }

    pub fn forget_readers_of(&mut self, objects: &FxHashSet<usize>) {
        self.all.retain(|_, summary| summary.notes.shared_reads.is_disjoint(objects));
        self.counts.clear();
    }

    pub fn note_consumed(&mut self, source: Source) {
        if self.is_making_one() {
            self.consumed.insert(source);
        }
    }
}

impl Interpreter {
    /// Follows a call, unless many costly calls of the same shape have been followed already.
    pub fn call_within_budget(
        &mut self,
        closure: &Rc<Closure>,
        receiver: Option<Value>,
        arguments: Arguments,
    ) -> Value {
        let id = function_id(&closure.function);
        let mut key = None;
        if self.summaries.function_costs.get(&id).is_some_and(|cost| cost.is_high(self.budget)) {
            let (shape, data) = self.generalize(&receiver, &arguments, Detail::Fine);
            let own = (id, closure.scope.id(), data.shape_digest());
            let cost = self.summaries.shape_costs.get(&own).copied().unwrap_or_default();
            if cost.is_high(self.budget)
                && data.callbacks.is_nothing()
                && let Some(summary) = self.summary_for(own, closure, &shape, &data, true)
            {
                return self.apply_summary(own, &summary, data);
            }
            key = Some(own);
        }
        let start = self.steps;
        let result = self.run_and_remember(closure, receiver, arguments);
        let summaries = &mut self.summaries;
        summaries.function_costs.entry(id).or_default().add(self.steps - start);
        if let Some(key) = key {
            summaries.shape_costs.entry(key).or_default().add(self.steps - start);
        }
        result
    }

    /// The result of a call by its function's summary. `None` if it has none and can get none.
    pub fn call_by_summary(
        &mut self,
        closure: &Rc<Closure>,
        receiver: &Option<Value>,
        arguments: &Arguments,
    ) -> Option<Value> {
        // What a local function sees of its surroundings is no part of a shape.
        if !closure.scope.is_global || self.heap.is_global {
            return None;
        }
        let id = function_id(&closure.function);
        for (detail, most) in [
            (Detail::Fine, self.budget.generous_share(limits::FINE_SUMMARIES)),
            (Detail::Coarse, limits::SUMMARIES),
        ] {
            if !self.can_afford_summary() && !self.summaries.summarized.contains(&(id, detail)) {
                continue;
            }
            let (shape, data) = self.generalize(receiver, arguments, detail);
            let key = (id, closure.scope.id(), data.shape_digest());
            let count = self.summaries.counts.get(&(id, data.main_class)).copied().unwrap_or(0);
            if let Some(summary) = self.summary_for(key, closure, &shape, &data, count < most) {
                return Some(self.apply_summary(key, &summary, data));
            }
        }
        None
    }

    fn summary_for(
        &mut self,
        key: Key,
        closure: &Rc<Closure>,
        shape: &CallShape,
        data: &CallData,
        may_make: bool,
    ) -> Option<Rc<Summary>> {
        if may_make && !self.summaries.all.contains_key(&key) && self.can_afford_summary() {
            *self.summaries.counts.entry((key.0, data.main_class)).or_default() += 1;
            self.summaries.summarized.insert((key.0, data.detail));
            let is_outermost = !self.summaries.is_making_one();
            if is_outermost {
                self.summaries.begun_at = self.steps;
            }
            self.make_summary(key, closure, shape, data.slots.len());
            if is_outermost {
                self.summaries.spent_now += self.steps - self.summaries.begun_at;
            }
        }
        self.summaries.all.get(&key).cloned()
    }

    /// The steps that the running entry point has spent on making summaries.
    pub fn summary_steps(&self) -> usize {
        let own = &self.summaries;
        own.spent_now + if own.is_making_one() { self.steps - own.begun_at } else { 0 }
    }

    fn can_afford_summary(&self) -> bool {
        let (own, now) = (&self.summaries, self.summary_steps());
        own.open.len() < self.budget.share(limits::SUMMARY_DEPTH)
            && now < self.budget.share(limits::ENTRY_SUMMARY_STEPS)
            && own.spent_earlier + now
                < self.budget.share(limits::LANE_SUMMARY_STEPS)
                    + own.entry_points * limits::SUMMARY_STEPS_PER_ENTRY
    }

    /// Calls an abstract method by the summary of each subclass's own. `None` if no subclass has one.
    pub fn call_overrides(
        &mut self,
        name: Sym,
        receiver: &Value,
        arguments: &Arguments,
    ) -> Option<Value> {
        let mut result = None;
        for object in receiver.objects() {
            let mut called = Vec::new();
            for class in self.subclasses(&object.class).iter() {
                let member =
                    self.find_member(class, name).map(|member| member.value).unwrap_or_default();
                for atom in member.atoms() {
                    let Atom::Function(closure) = atom else { continue };
                    if atom.is_abstract() || called.contains(&atom.identity()) {
                        continue;
                    }
                    called.push(atom.identity());
                    let own =
                        Some(self.symbolic_instance(class, &class.clone().into(), &Value::UNKNOWN));
                    let given =
                        self.call_by_summary(closure, &own, arguments).unwrap_or_else(|| {
                            self.record_limit_gap(
                                "a call may reach too many functions to follow them all",
                            );
                            Value::UNKNOWN
                        });
                    result.get_or_insert(Value::Nothing).join(&given);
                }
            }
        }
        result
    }
}
