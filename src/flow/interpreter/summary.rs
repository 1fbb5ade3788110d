//! Summaries, which stand in for calls that the budget, recursion or wide dispatch keeps from being followed.
//!
//! A function is run once for each shape of its arguments, with a variable place in each slot. A call writes its data
//! to those variables, which is how it reaches the function's sinks, and puts its own data into the result. All that
//! comes of a summary is `inferred`.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Interpreter;
use super::arguments::Arguments;
use super::budget::Budget;
use super::call::function_id;
use super::copier::{Copier, inferred_marker_key};
use super::entry_points::Request;
use super::generalize::{CallData, CallShape, Detail};
use super::heap::{CellKey, HeapDelta, ObjectRef};
use super::leaves::UseKind;
use super::notes::Notes;
use super::tracked::{AccessPathId, TrackedValue, cap_at_inferred};
use super::value::{Atom, Closure, Value};
use crate::flow::findings::Source;
use crate::flow::sym::Sym;
use crate::ledger::{Class, Transform};
use crate::limits;

/// A recursive function is run at most this often for its result to settle.
const MAX_ROUNDS: usize = 5;

/// On the call stack while a callback runs, so that one which is passed on again is not called without end.
const CALLBACK: usize = 1;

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

    fn make_summary(&mut self, key: Key, closure: &Rc<Closure>, shape: &CallShape, slots: usize) {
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

    /// A recursive call takes its data whole, or the paths of its members would grow without end.
    fn apply_summary(&mut self, key: Key, summary: &Summary, mut data: CallData) -> Value {
        let open = self.summaries.open.iter_mut().find(|(open, _)| *open == key);
        let is_recursive = open.map(|(_, is_used)| *is_used = true).is_some();
        let request = self.entry_points.request.as_ref();
        data.slots.push(request.map_or(Value::UNKNOWN, |request| request.endpoint.clone().into()));
        for (variable, value) in summary.variables.iter().zip(&data.slots) {
            let source = self.access_paths.source(variable.access_path);
            if is_recursive || self.summaries.consumed.contains(&source) {
                let how = if is_recursive { UseKind::Contents } else { UseKind::Passed };
                self.record_write(&variable.clone().into(), value, how);
            }
        }
        let mut copier = Copier::new(Class::Inferred);
        copier.is_from_summary = true;
        for &(path, slot) in &summary.used {
            let whole = &data.slots[slot];
            let given = if is_recursive {
                self.derive(whole, Transform::Compute, Class::Inferred)
            } else {
                self.slot_field(whole, path)
            };
            copier.substitutes.insert(path, given);
        }
        for (object, group) in summary.objects.iter().zip(&data.objects) {
            copier.objects.insert(object.id(), group[0].clone());
            // Under which key a summary puts a row is a guess too.
            if object.class.definition.is_some() && self.model_members(&object.class).is_some() {
                let row = self.new_object(object.class.clone());
                row.fill_from(&group[0], cap_at_inferred);
                row.put(inferred_marker_key(), true.into());
                copier.in_maps.insert(object.id(), row);
            }
        }
        for (object, key, value) in &summary.changes {
            let value = copier.copy_value(&value.if_set(), &mut self.heap);
            if object.is_global {
                self.store(object, *key, value, false);
                continue;
            }
            let position = summary.objects.iter().position(|one| one.id() == object.id());
            for target in position.and_then(|at| data.objects.get(at)).into_iter().flatten() {
                // The shape has merged the elements of a list.
                let key = if let CellKey::Index(_) = key { CellKey::Any } else { *key };
                self.heap.weak_update(target, key, &value);
            }
        }
        let mut result = copier.copy_value(&summary.result, &mut self.heap);
        let raised = copier.copy_value(&summary.raised, &mut self.heap);
        self.add_raised(&raised);
        for (path, value) in &summary.writes {
            let is_its = |one: &TrackedValue| {
                self.access_paths.source(one.access_path) == self.access_paths.source(*path)
            };
            let Some(slot) = summary.variables.iter().position(is_its) else { continue };
            let mut target = data.slots[slot].filter(|atom| matches!(atom, Atom::Tracked(_)));
            for name in self.access_paths.field_ref(*path).path {
                target = self.index(&target, &name.into());
            }
            let value = copier.copy_value(value, &mut self.heap);
            if target.tracked().next().is_some() {
                self.write_or_keep(&cap_at_inferred(&target), &value);
            }
        }
        self.add_notes(&summary.notes);
        self.spend_fuel(copier.work / 2);
        // A callback may be given anything that the function was.
        if !data.callbacks.is_nothing() && !self.call_stack.contains(&CALLBACK) {
            data.slots.pop();
            let given =
                self.derive(&data.slots.into_iter().collect(), Transform::Compute, Class::Inferred);
            let each =
                Arguments { extra_positional: given.union(Value::UNKNOWN), ..Arguments::default() };
            self.call_stack.push(CALLBACK);
            let given = self.maybe_run(|it| Ok(it.call(&data.callbacks, each.clone())));
            self.call_stack.pop();
            if self.contains_tracked(&given) {
                self.record_limit_gap("what a summarised function does with the result of its callback is not followed");
            }
            result.join(&self.capped_copy(&given, Class::Inferred));
        }
        self.mut_argument_updates = Default::default();
        result.or_unknown()
    }

    /// The tracked values in one field of a slot's data.
    fn slot_field(&mut self, data: &Value, field: AccessPathId) -> Value {
        let mut value = data.clone();
        for name in self.access_paths.field_ref(field).path {
            value = self.index(&value, &name.into());
        }
        let is_tracked = |atom: &Atom| matches!(atom, Atom::Tracked(_));
        let inside =
            self.derive(&value.filter(|atom| !is_tracked(atom)), Transform::Copy, Class::Inferred);
        value.filter(is_tracked).union(inside)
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
