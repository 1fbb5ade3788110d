//! Function summaries: the result and side effects of a call, memoized by its arguments.
//!
//! Each distinct set of arguments has its own summary, so a shared helper does not mix its callers'
//! values. Writes to places are not replayed, since the same arguments would give the same edges.

use std::hash::BuildHasher;
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Machine;
use super::call::function_id;
use super::copier::Copier;
use super::digest::{Digest, Given, Manner};
use super::heap::{Heap, Key, Obj, State};
use super::trace::Spot;
use super::value::{Closure, Value};
use crate::flow::ir::At;
use crate::ledger::Class;
use crate::limits;

/// A function that never takes more steps than this is faster to run than to look up.
const COSTLY: usize = 60;
/// Arguments or results with more parts than this are too large to summarize.
const MOST_PARTS: usize = 3_000;

#[derive(Default)]
pub struct Summaries {
    all: FxHashMap<u128, Rc<Summary>>,
    costs: FxHashMap<usize, Cost>,
    /// Counts the effects that a summary cannot replay, such as reading the current request.
    unrepeatable: usize,
    /// The global cells in which this entry point has stored a tracked value.
    pub shared: Vec<(Obj, Key)>,
}

/// The total cost of a function's expensive calls so far.
#[derive(Clone, Copy, Default)]
struct Cost {
    steps: usize,
    runs: usize,
}

struct Summary {
    given: Given,
    result: Value,
    raised: Value,
    changes: State,
    touched: Vec<(Spot, At)>,
    shared: Vec<(Obj, Key)>,
}

impl Summaries {
    pub fn forbid(&mut self) {
        self.unrepeatable += 1;
    }

    fn share(&mut self, object: &Obj, key: Key) {
        if !self.shared.iter().any(|(known, own)| (known.id(), *own) == (object.id(), key)) {
            self.shared.push((object.clone(), key));
        }
    }

    /// A digest of the current contents of `global_cells`.
    fn setting(&self) -> u64 {
        let one = |(object, key): &(Obj, Key)| {
            let held = object.cell(*key);
            let traces: Vec<_> = held.traces().map(|trace| (trace.spot, trace.way)).collect();
            FxBuildHasher.hash_one((object.id(), key, traces, held.objects().next().is_some()))
        };
        self.shared.iter().map(one).fold(0, u64::wrapping_add)
    }
}

impl Machine {
    /// Records a tracked value stored in a global object, which makes it an input of every
    /// function.
    pub(super) fn share(&mut self, object: &Obj, key: Key, value: &Value) {
        if self.holds_traces(value) {
            self.summaries.share(object, key);
        }
    }

    /// Runs a function whose parameters are bound, or applies the summary of an earlier call with
    /// the same arguments.
    pub(super) fn summarised(
        &mut self,
        closure: &Closure,
        run: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let id = function_id(&closure.function);
        let fuel = self.fuel;
        let cost = self.summaries.costs.get(&id).copied();
        let manner = cost.map(|cost| match cost {
            _ if self.heap.is_lasting => Manner::Early,
            Cost { steps: ..limits::EXACT_STEPS, .. } => Manner::Exact,
            Cost { steps: limits::FUNCTION_STEPS.., runs: limits::FUNCTION_RUNS.. } => {
                Manner::Shallow
            }
            _ => Manner::Loose,
        });
        let call = manner.and_then(|manner| self.digest(closure, manner));
        let result = match call {
            Some((key, given)) if let Some(summary) = self.summaries.all.get(&key).cloned() => {
                let is_shallow = manner == Some(Manner::Shallow);
                if given.is_partial && (is_shallow || !given.steps.is_empty()) {
                    let at = std::mem::replace(&mut self.at, closure.function.at);
                    self.limit("this function is costly, and is not followed again for callers that differ only deep inside its arguments");
                    self.at = at;
                }
                self.returned = Default::default();
                return self.replay(
                    &summary,
                    given,
                    if is_shallow { Class::Inferred } else { Class::Observed },
                );
            }
            Some((key, given)) => self.record_run(key, given, run),
            None => run(self),
        };
        let spent = fuel.saturating_sub(self.fuel);
        if spent > COSTLY {
            let cost = self.summaries.costs.entry(id).or_default();
            *cost = Cost { steps: cost.steps + spent, runs: cost.runs + 1 };
        }
        result
    }

    fn digest(&mut self, closure: &Closure, manner: Manner) -> Option<(u128, Given)> {
        let parts = if manner == Manner::Loose { 10 * MOST_PARTS } else { MOST_PARTS };
        let setting = if manner == Manner::Shallow { 0 } else { self.summaries.setting() };
        let mut digest = Digest::new(manner, parts, (self.ceiling, setting));
        let call = digest.of_call(closure, &self.scope);
        self.spend((parts - digest.left) / 4);
        call
    }

    fn record_run(
        &mut self,
        key: u128,
        given: Given,
        run: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let mark = self.heap.mark();
        let since = self.heap.now();
        let watermark = self.heap.watermark;
        let unrepeatable = self.summaries.unrepeatable;
        let shared = self.summaries.shared.len();
        let touched = std::mem::take(&mut self.entries.touched);
        let earlier = std::mem::take(&mut self.raised);
        self.heap.watermark = since;
        let result = run(self);
        self.heap.watermark = watermark;
        let mut changes = self.heap.capture(mark);
        self.heap.settle(mark);
        // Argument objects are kept, to be replaced by those of a later call. Everything else is
        // copied in its current state.
        let mut copier = Copier::new(Class::Observed);
        copier.objects.extend(given.objects.iter().map(|one| (one.id(), one.clone())));
        changes.retain(|(object, ..)| {
            Heap::is_older(object, since)
                && (object.is_lasting || copier.objects.contains_key(&object.id()))
        });
        let is_plain = || changes.is_empty() && result.objects().next().is_none();
        if self.summaries.unrepeatable == unrepeatable
            && self.fuel > 0
            && (!self.heap.is_lasting || is_plain())
        {
            let summary = Summary {
                result: copier.value(&result, &mut self.heap),
                raised: copier.value(&self.raised, &mut self.heap),
                changes: copier.changes(&changes, &mut self.heap),
                touched: self.entries.touched.iter().map(|(spot, at)| (*spot, *at)).collect(),
                shared: self.summaries.shared[shared..].to_vec(),
                given,
            };
            self.spend(copier.work / 4);
            if copier.work < MOST_PARTS {
                self.summaries.all.insert(key, summary.into());
            }
        }
        self.raised.join(&earlier);
        let latest = std::mem::replace(&mut self.entries.touched, touched);
        self.entries.touched.extend(latest);
        result
    }

    /// Replays a summary for new arguments, with evidence classes capped at `class`.
    fn replay(&mut self, summary: &Summary, given: Given, class: Class) -> Value {
        let mut copier = Copier::new(class);
        copier.objects.extend(summary.given.objects.iter().map(Obj::id).zip(given.objects));
        for (old, new) in summary.given.steps.iter().zip(given.steps) {
            copier.steps.extend(old.as_ref().map(|old| (Rc::as_ptr(old) as usize, new)));
        }
        let changes = copier.changes(&summary.changes, &mut self.heap);
        self.heap.merge(vec![changes]);
        self.raised.join(&copier.value(&summary.raised, &mut self.heap));
        self.entries.touched.extend(summary.touched.iter().copied());
        for (object, key) in &summary.shared {
            self.summaries.share(object, *key);
        }
        let result = copier.value(&summary.result, &mut self.heap);
        self.spend(copier.work / 2 + summary.touched.len() / 8);
        result
    }
}
