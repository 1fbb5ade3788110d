//! Makes a summary, by running a function with a variable in each slot.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::{Key, Summary};
use crate::flow::findings::Source;
use crate::flow::interpreter::Interpreter;
use crate::flow::interpreter::copier::Copier;
use crate::flow::interpreter::entry_points::Request;
use crate::flow::interpreter::generalize::CallShape;
use crate::flow::interpreter::tracked::TrackedValue;
use crate::flow::interpreter::value::{Atom, Closure, Value};
use crate::ledger::Class;
use crate::limits;

/// A recursive function is run at most this often for its result to settle.
const MAX_ROUNDS: usize = 5;

impl Interpreter {
    pub(super) fn make_summary(
        &mut self,
        key: Key,
        closure: &Rc<Closure>,
        shape: &CallShape,
        slots: usize,
    ) {
        let name = format!("parameter {}.{}", self.lane_name(), self.findings.places.len());
        let variables: Vec<_> =
            (0..=slots).map(|slot| self.intern_variable(format!("{name}.{slot}"))).collect();
        let empty = Summary { variables: variables.clone(), ..Summary::default() };
        self.summaries.all.insert(key, empty.into());
        for _ in 0..MAX_ROUNDS {
            self.summaries.open.push((key, false));
            let summary =
                self.apart(&variables[slots], |it| it.run_for_summary(closure, shape, &variables));
            let is_recursive = self.summaries.open.pop().is_some_and(|(_, is_used)| is_used);
            let size = summary.size;
            let earlier = self.summaries.all.insert(key, summary.into());
            if !is_recursive || earlier.is_some_and(|earlier| earlier.size >= size) {
                return;
            }
        }
        let at = std::mem::replace(&mut self.at, closure.function.at);
        let ((), notes) = self.taking_notes(|it| {
            it.record_limit_gap(
                "values move through this recursion for too many rounds to follow them",
            )
        });
        self.at = at;
        if let Some(summary) = self.summaries.all.get_mut(&key).and_then(Rc::get_mut) {
            summary.notes.gaps.extend(notes.gaps);
        }
    }

    /// Writes to places. A summary keeps what it writes to a variable, for the place that each caller gives it.
    pub fn write_or_keep(&mut self, targets: &Value, value: &Value) {
        let is_variable = |atom: &Atom| matches!(atom, Atom::Tracked(one) if self.place_of(one).is_some_and(|place| self.findings.places[place].is_variable));
        if !self.summaries.is_making_one() || !targets.any(is_variable) {
            return self.write_and_account(targets, value);
        }
        let (kept, real) = (targets.filter(is_variable), targets.filter(|atom| !is_variable(atom)));
        for target in kept.tracked() {
            let writes = &mut self.summaries.writes;
            match writes.iter_mut().find(|(path, _)| *path == target.access_path) {
                Some((_, all)) => all.join(value),
                None => writes.push((target.access_path, value.clone())),
            }
        }
        if real.tracked().next().is_some() {
            self.write_and_account(&real, value);
        }
    }

    /// Runs `work` as if it were an entry point that serves any request.
    fn apart<T>(&mut self, endpoint: &TrackedValue, work: impl FnOnce(&mut Self) -> T) -> T {
        let request = Request {
            endpoint: endpoint.clone(),
            method: None,
            path: String::new(),
            was_method_read: false,
        };
        let request = self.entry_points.request.replace(request);
        let context = self.entry_points.context.take();
        let budget =
            (self.fuel, self.deadline, self.last_deadline, self.max_class, self.heap.watermark);
        let outer = (
            std::mem::take(&mut self.control),
            std::mem::take(&mut self.raised),
            std::mem::take(&mut self.deletes),
        );
        let stacks = (std::mem::take(&mut self.frames), std::mem::take(&mut self.call_stack));
        let others = self.changed_globals.without_data();
        let cells = std::mem::replace(&mut self.changed_globals, others);
        let effects = self.memo.uncacheable_effects;
        self.fuel = self.budget.generous_share(limits::SUMMARY_STEPS).min(self.full_fuel());
        self.allow_exact_steps(self.budget.generous_share(limits::EXACT_SUMMARY_STEPS));
        self.max_class = Class::Inferred;
        let call_fuel = std::mem::replace(&mut self.call_fuel, usize::MAX);
        let done = work(self);
        self.call_fuel = call_fuel;
        self.finish_deletes();
        self.memo.uncacheable_effects = effects;
        self.changed_globals = cells;
        (self.frames, self.call_stack) = stacks;
        (self.control, self.raised, self.deletes) = outer;
        (self.fuel, self.deadline, self.last_deadline, self.max_class, self.heap.watermark) =
            budget;
        (self.entry_points.request, self.entry_points.context) = (request, context);
        done
    }

    fn run_for_summary(
        &mut self,
        closure: &Rc<Closure>,
        shape: &CallShape,
        variables: &[TrackedValue],
    ) -> Summary {
        let (mut objects, mut slots) = (Vec::new(), variables.iter());
        let mut slot = |_: &mut Self| {
            slots.next().cloned().map(Value::from).unwrap_or_default().union(Value::UNKNOWN)
        };
        let start = self.heap.checkpoint();
        let (receiver, arguments) = self.arguments_of(shape, &mut slot, &mut objects);
        let mark = self.heap.checkpoint();
        self.heap.watermark = self.heap.now();
        let outer_writes = std::mem::take(&mut self.summaries.writes);
        let (result, mut notes) = self.taking_notes(|it| {
            let result = it.run_function(closure, receiver, arguments);
            let at = std::mem::replace(&mut it.at, closure.function.at);
            it.report_if_out_of_fuel();
            it.at = at;
            result
        });
        notes.is_summarized = false;
        let mut copier = Copier::new(Class::Observed);
        copier.copied = Some(Vec::new());
        copier.objects.extend(objects.iter().map(|one| (one.id(), one.clone())));
        let mut changes = self.heap.changes_since(mark);
        changes.retain(|(object, _, value)| match object.is_global {
            true => self.contains_tracked(value),
            false => copier.objects.contains_key(&object.id()) && !value.if_set().is_nothing(),
        });
        let changes = copier.copy_changes(&changes, &mut self.heap);
        let result = copier.copy_value(&result, &mut self.heap);
        let raised = copier.copy_value(&self.raised, &mut self.heap);
        let mut writes = std::mem::replace(&mut self.summaries.writes, outer_writes);
        for (_, value) in &mut writes {
            *value = copier.copy_value(value, &mut self.heap);
        }
        self.heap.roll_back(start);
        let copied = copier.copied.unwrap_or_default();
        let sources: Vec<Source> =
            variables.iter().map(|one| self.access_paths.source(one.access_path)).collect();
        let mut used = Vec::new();
        for &path in &copied {
            if let Some(slot) =
                sources.iter().position(|&source| source == self.access_paths.source(path))
                && !used.contains(&(path, slot))
            {
                used.push((path, slot));
            }
        }
        Summary {
            variables: variables.to_vec(),
            objects,
            result,
            raised,
            changes,
            writes,
            used,
            size: FxHashSet::from_iter(copied).len(),
            notes,
        }
    }
}
