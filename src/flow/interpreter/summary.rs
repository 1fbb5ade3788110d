//! Function summaries: the result and side effects of a call, memoized by its arguments.
//!
//! Each distinct set of arguments has its own summary, so a shared helper does not mix its callers'
//! values. Writes to places are not replayed, since the same arguments would give the same edges.

use std::hash::BuildHasher;
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Interpreter;
use super::call::function_id;
use super::control::Guard;
use super::copier::Copier;
use super::deletes::Delete;
use super::digest::{CallInputs, Digest, Precision};
use super::heap::{CellKey, Heap, HeapDelta, ObjectRef};
use super::tracked::AccessPathId;
use super::value::{Closure, Value};
use crate::flow::ir::Span;
use crate::ledger::Class;
use crate::limits;

/// A function that never takes more steps than this is faster to run than to look up.
const MIN_STEPS_TO_SUMMARIZE: usize = 60;
/// Arguments or results with more parts than this are too large to summarize.
const MAX_PARTS: usize = 3_000;

#[derive(Default)]
pub struct Summaries {
    all: FxHashMap<u128, Rc<Summary>>,
    costs: FxHashMap<usize, Cost>,
    /// Counts the effects that a summary cannot replay, such as reading the current request.
    uncacheable_effects: usize,
    /// The global cells in which this entry point has stored a tracked value.
    pub global_cells: Vec<(ObjectRef, CellKey)>,
}

/// The total cost of a function's expensive calls so far.
#[derive(Clone, Copy, Default)]
struct Cost {
    steps: usize,
    runs: usize,
}

struct Summary {
    inputs: CallInputs,
    result: Value,
    raised: Value,
    changes: HeapDelta,
    row_dependencies: Vec<(AccessPathId, Span)>,
    global_cells: Vec<(ObjectRef, CellKey)>,
    deletes: Vec<Delete>,
    /// The conditions under which the call was made, if it deletes.
    guards: Vec<Guard>,
}

impl Summaries {
    pub fn mark_uncacheable(&mut self) {
        self.uncacheable_effects += 1;
    }

    fn add_global_cell(&mut self, object: &ObjectRef, key: CellKey) {
        if !self.global_cells.iter().any(|(known, own)| (known.id(), *own) == (object.id(), key)) {
            self.global_cells.push((object.clone(), key));
        }
    }

    /// A digest of the current contents of `global_cells`.
    fn global_state_digest(&self) -> u64 {
        let one = |(object, key): &(ObjectRef, CellKey)| {
            let held = object.cell(*key);
            let traces: Vec<_> =
                held.tracked().map(|tracked| (tracked.access_path, tracked.kind)).collect();
            FxBuildHasher.hash_one((object.id(), key, traces, held.objects().next().is_some()))
        };
        self.global_cells.iter().map(one).fold(0, u64::wrapping_add)
    }
}

impl Interpreter {
    /// Records a tracked value stored in a global object, which makes it an input of every
    /// function.
    pub fn record_global_write(&mut self, object: &ObjectRef, key: CellKey, value: &Value) {
        if self.contains_tracked(value) {
            self.summaries.add_global_cell(object, key);
        }
    }

    /// Runs a function whose parameters are bound, or applies the summary of an earlier call with
    /// the same arguments.
    pub fn run_with_summary(
        &mut self,
        closure: &Closure,
        run: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let id = function_id(&closure.function);
        let fuel = self.fuel;
        let cost = self.summaries.costs.get(&id).copied();
        let precision = cost.map(|cost| match cost {
            _ if self.heap.is_global => Precision::Startup,
            Cost { steps: ..limits::EXACT_SUMMARY_STEPS, .. } => Precision::Exact,
            Cost { steps: limits::FUNCTION_STEPS.., runs: limits::FUNCTION_RUNS.. } => {
                Precision::Shallow
            }
            _ => Precision::Loose,
        });
        let call = precision.and_then(|precision| self.digest_call(closure, precision));
        let result = match call {
            Some((key, given)) if let Some(summary) = self.summaries.all.get(&key).cloned() => {
                let is_shallow = precision == Some(Precision::Shallow);
                if given.is_partial && (is_shallow || !given.steps.is_empty()) {
                    let at = std::mem::replace(&mut self.at, closure.function.at);
                    self.record_limit_gap("this function is costly, and is not followed again for callers that differ only deep inside its arguments");
                    self.at = at;
                }
                self.mut_argument_updates = Default::default();
                return self.apply_summary(
                    &summary,
                    given,
                    if is_shallow { Class::Inferred } else { Class::Observed },
                );
            }
            Some((key, given)) => self.run_and_summarize(key, given, run),
            None => run(self),
        };
        let spent = fuel.saturating_sub(self.fuel);
        if spent > MIN_STEPS_TO_SUMMARIZE {
            let cost = self.summaries.costs.entry(id).or_default();
            *cost = Cost { steps: cost.steps + spent, runs: cost.runs + 1 };
        }
        result
    }

    fn digest_call(
        &mut self,
        closure: &Closure,
        precision: Precision,
    ) -> Option<(u128, CallInputs)> {
        let parts = if precision == Precision::Loose { 10 * MAX_PARTS } else { MAX_PARTS };
        let setting =
            if precision == Precision::Shallow { 0 } else { self.summaries.global_state_digest() };
        let mut digest = Digest::new(precision, parts, (self.max_class, setting));
        let call = digest.of_call(closure, &self.scope);
        self.spend_fuel((parts - digest.budget) / 4);
        call
    }

    fn run_and_summarize(
        &mut self,
        key: u128,
        given: CallInputs,
        run: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let mark = self.heap.checkpoint();
        let since = self.heap.now();
        let watermark = self.heap.watermark;
        let unrepeatable = self.summaries.uncacheable_effects;
        let shared = self.summaries.global_cells.len();
        let deleted = self.deletes.all.len();
        let touched = std::mem::take(&mut self.entry_points.row_dependencies);
        let earlier = std::mem::take(&mut self.raised);
        self.heap.watermark = since;
        let result = run(self);
        self.heap.watermark = watermark;
        let mut changes = self.heap.changes_since(mark);
        self.heap.prune_journal(mark);
        // Argument objects are kept, to be replaced by those of a later call. Everything else is
        // copied in its current state.
        let mut copier = Copier::new(Class::Observed);
        copier.objects.extend(given.objects.iter().map(|one| (one.id(), one.clone())));
        changes.retain(|(object, ..)| {
            Heap::is_older(object, since)
                && (object.is_global || copier.objects.contains_key(&object.id()))
        });
        let is_plain = || changes.is_empty() && result.objects().next().is_none();
        if self.summaries.uncacheable_effects == unrepeatable
            && self.fuel > 0
            && (!self.heap.is_global || is_plain())
        {
            let deletes = self.deletes.all.get(deleted..).unwrap_or_default();
            let summary = Summary {
                guards: if deletes.is_empty() { Vec::new() } else { self.control.guards() },
                deletes: deletes.to_vec(),
                result: copier.copy_value(&result, &mut self.heap),
                raised: copier.copy_value(&self.raised, &mut self.heap),
                changes: copier.copy_changes(&changes, &mut self.heap),
                row_dependencies: self
                    .entry_points
                    .row_dependencies
                    .iter()
                    .map(|(access_path, at)| (*access_path, *at))
                    .collect(),
                global_cells: self.summaries.global_cells[shared..].to_vec(),
                inputs: given,
            };
            self.spend_fuel(copier.work / 4);
            if copier.work < MAX_PARTS {
                self.summaries.all.insert(key, summary.into());
            }
        }
        self.raised.join(&earlier);
        let latest = std::mem::replace(&mut self.entry_points.row_dependencies, touched);
        self.entry_points.row_dependencies.extend(latest);
        result
    }

    /// Replays a summary for new arguments, with evidence classes capped at `class`.
    fn apply_summary(&mut self, summary: &Summary, given: CallInputs, class: Class) -> Value {
        let mut copier = Copier::new(class);
        copier.objects.extend(summary.inputs.objects.iter().map(ObjectRef::id).zip(given.objects));
        for (old, new) in summary.inputs.steps.iter().zip(given.steps) {
            copier.steps.extend(old.as_ref().map(|old| (Rc::as_ptr(old) as usize, new)));
        }
        for delete in &summary.deletes {
            let mut again =
                delete.replayed((&summary.guards, &self.control.guards()), &copier.objects);
            if given.is_partial {
                again.forget_selectors();
            }
            self.deletes.all.push(again);
        }
        let changes = copier.copy_changes(&summary.changes, &mut self.heap);
        self.heap.merge(vec![changes]);
        self.raised.join(&copier.copy_value(&summary.raised, &mut self.heap));
        self.entry_points.row_dependencies.extend(summary.row_dependencies.iter().copied());
        for (object, key) in &summary.global_cells {
            self.summaries.add_global_cell(object, *key);
        }
        let result = copier.copy_value(&summary.result, &mut self.heap);
        self.spend_fuel(
            copier.work / 2 + summary.deletes.len() + summary.row_dependencies.len() / 8,
        );
        result
    }
}
