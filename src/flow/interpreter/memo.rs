//! Remembers the result and the side effects of each costly call, by a digest of what it read of its arguments.
//!
//! Only a call that would read the same is replayed, so a shared helper does not mix its callers' values. Writes to
//! places are not replayed, since the same reads would give the same edges, but for those of a request's fields.

use std::cell::Cell;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet, FxHasher};

use super::arguments::Arguments;
use super::call::function_id;
use super::cells::KeyFilter;
use super::control::Guard;
use super::copier::Copier;
use super::deletes::Delete;
use super::digest::{CallInputs, CallRoots, Digest, MAX_PARTS, Reads, Setting};
use super::heap::{CellKey, Heap, HeapDelta, ObjectRef};
use super::read_log::{self, ReadLog};
use super::request_log::RequestFinding;
use super::tracked::{AccessPathId, StepNode};
use super::value::{Atom, Closure, Value};
use super::{Interpreter, shared_state};
use crate::flow::findings::Source;
use crate::flow::ir::Span;
use crate::flow::sym::Sym;
use crate::ledger::Class;
use crate::limits;

/// A function that never takes more steps than this is faster to run than to look up.
const MIN_STEPS_TO_REMEMBER: usize = 60;
/// Most calls are never made again, so one is kept for only this many entry points, or for longer once it has been.
const KEPT_FOR: usize = 16;
const KEPT_IF_REPEATED: usize = 256;
/// The ways of reading that are tried for one function and one list of classes.
const MAX_READ_PATTERNS: usize = 4;

/// A digest, and the request's method if the call reads it.
type Key = (u128, Option<Sym>);

#[derive(Default)]
pub struct Memo {
    calls: FxHashMap<Key, Rc<Call>>,
    /// The keys that the latest calls have read, by a digest of the function and the classes of its arguments.
    read_patterns: FxHashMap<u64, Vec<Rc<[KeyFilter]>>>,
    made_before: FxHashSet<u128>,
    /// The number of entry points that have ended.
    entry_points: usize,
    /// The functions that are worth remembering.
    costly: FxHashMap<usize, Usage>,
    /// Counts the effects that cannot be replayed, such as reading the current request.
    pub uncacheable_effects: usize,
    /// The global cells in which this entry point has stored a tracked value, and where it first did.
    pub global_cells: Vec<(ObjectRef, CellKey, Span)>,
    /// Those in which it has stored a constant, such as a mode that a function may test.
    pub constant_cells: Vec<(ObjectRef, CellKey)>,
}

#[derive(Default)]
struct Usage {
    runs: usize,
    steps: usize,
    /// The runs and replays that were given no data, and gave none.
    constant_calls: usize,
}

struct Call {
    /// For each object that was given, its id and the empty one that stands for it here.
    objects: Vec<(usize, ObjectRef)>,
    steps: Vec<Option<Rc<StepNode>>>,
    result: Value,
    raised: Value,
    changes: HeapDelta,
    notes: Notes,
    global_cells: Vec<(ObjectRef, CellKey, Span)>,
    deletes: Vec<Delete>,
    /// The conditions under which the call was made, if it deletes.
    guards: Vec<Guard>,
    /// What it has found of its request, and the fields of that request which it holds.
    findings: Vec<RequestFinding>,
    request_paths: Vec<AccessPathId>,
    /// Set if it reads the request's method, to whether it tests it.
    reads_method: Option<bool>,
    /// The steps that it could spend before functions were summarised.
    allowance: usize,
    has_data: bool,
    expires: Cell<usize>,
}

/// How things stood when a call began.
struct Before {
    mark: usize,
    time: u64,
    global_cells: usize,
    deletes: usize,
    findings: usize,
    method_reads: (usize, usize),
    allowance: usize,
}

/// What a piece of code tells the entry point that runs it.
#[derive(Default)]
pub struct Notes {
    row_dependencies: IndexMap<AccessPathId, Span, FxBuildHasher>,
    tables: IndexSet<Source, FxBuildHasher>,
    pub gaps: IndexSet<usize, FxBuildHasher>,
    pub shared_reads: shared_state::Reads,
    pub is_summarized: bool,
}

impl Memo {
    pub fn mark_uncacheable(&mut self) {
        self.uncacheable_effects += 1;
    }

    pub fn end_entry_point(&mut self) {
        self.entry_points += 1;
        if self.entry_points.is_multiple_of(KEPT_FOR) {
            self.calls.retain(|_, call| call.expires.get() > self.entry_points);
        }
    }

    /// Whether a function is cheap, and often only computes constants, which its summary would lose.
    pub fn computes_constants(&self, function: usize) -> bool {
        self.costly.get(&function).is_some_and(|own| {
            own.constant_calls > own.runs / limits::RUNS_PER_CONSTANT_CALL
                && own.steps <= own.runs * limits::CONSTANT_CALL_STEPS
        })
    }

    fn count_if_constant(&mut self, closure: &Closure, call: &Call) {
        if !call.has_data && !call.notes.is_summarized {
            self.costly.entry(function_id(&closure.function)).or_default().constant_calls += 1;
        }
    }

    pub fn forget_readers_of(&mut self, objects: &FxHashSet<usize>) {
        self.calls.retain(|_, call| call.notes.shared_reads.is_disjoint(objects));
    }

    fn add(&mut self, roots: &CallRoots, key: Key, keys: &[KeyFilter], call: Call) {
        let patterns = self.read_patterns.entry(overload_digest(roots)).or_default();
        patterns.retain(|known| **known != *keys);
        if patterns.len() == MAX_READ_PATTERNS {
            patterns.remove(0);
        }
        patterns.push(keys.into());
        let time = if self.made_before.insert(key.0) { KEPT_FOR } else { KEPT_IF_REPEATED };
        call.expires.set(self.entry_points + time);
        self.calls.insert(key, call.into());
    }

    /// A call that needed summaries must not stand in for one that has the steps to do without.
    fn find(&self, digest: u128, method: Option<Sym>, allowance: usize) -> Option<Rc<Call>> {
        let call = self.calls.get(&(digest, None)).or_else(|| self.calls.get(&(digest, method)))?;
        if call.notes.is_summarized && allowance / 2 > call.allowance {
            return None;
        }
        call.expires.set(self.entry_points + KEPT_IF_REPEATED);
        Some(call.clone())
    }

    fn add_global_cell(&mut self, object: &ObjectRef, key: CellKey, at: Span) {
        if !self.global_cells.iter().any(|(known, own, _)| (known.id(), *own) == (object.id(), key))
        {
            read_log::include(object);
            self.global_cells.push((object.clone(), key, at));
        }
    }
}

/// A digest of the function and of the classes that it is given.
fn overload_digest(call: &CallRoots) -> u64 {
    let mut hasher = FxHasher::default();
    function_id(&call.closure.function).hash(&mut hasher);
    let named = call.arguments.named.iter().map(|(_, value)| value);
    for value in call.receiver.iter().chain(&call.arguments.positional).chain(named) {
        for atom in value.atoms() {
            match atom {
                Atom::Object(object) => object.class.id().hash(&mut hasher),
                Atom::Class(class) => class.id().hash(&mut hasher),
                _ => std::mem::discriminant(atom).hash(&mut hasher),
            }
        }
    }
    hasher.finish()
}

impl Interpreter {
    /// Records a tracked value or a constant stored in a global object, which makes it an input of every
    /// function.
    pub fn record_global_write(&mut self, object: &ObjectRef, key: CellKey, value: &Value) {
        if self.contains_tracked(value) {
            self.memo.add_global_cell(object, key, self.at);
        } else if !self.is_in_model()
            && value.any(|atom| matches!(atom, Atom::Str(..) | Atom::Int(_) | Atom::Bool(_)))
        {
            self.memo.mark_uncacheable();
            let known = &mut self.memo.constant_cells;
            if !known.iter().any(|(other, own)| (other.id(), *own) == (object.id(), key)) {
                read_log::include(object);
                known.push((object.clone(), key));
            }
        }
    }

    /// Runs `work`, and returns its notes without passing them on.
    pub fn taking_notes<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Notes) {
        let outer = self.swap_notes(Notes::default());
        let done = work(self);
        (done, self.swap_notes(outer))
    }

    fn swap_notes(&mut self, mut notes: Notes) -> Notes {
        let own = &mut self.entry_points;
        std::mem::swap(&mut own.row_dependencies, &mut notes.row_dependencies);
        std::mem::swap(&mut own.tables, &mut notes.tables);
        std::mem::swap(&mut own.gaps, &mut notes.gaps);
        std::mem::swap(&mut own.is_summarized, &mut notes.is_summarized);
        Notes { shared_reads: shared_state::replace_reads(notes.shared_reads), ..notes }
    }

    pub fn add_notes(&mut self, notes: &Notes) {
        let own = &mut self.entry_points;
        own.row_dependencies.extend(&notes.row_dependencies);
        own.tables.extend(&notes.tables);
        own.gaps.extend(&notes.gaps);
        own.is_summarized |= notes.is_summarized;
        shared_state::note_reads(&notes.shared_reads);
        self.spend_fuel((notes.row_dependencies.len() + notes.tables.len()) / 8);
    }

    /// `None` if calls of this function are not remembered.
    fn roots_of<'c>(
        &mut self,
        closure: &'c Closure,
        receiver: &'c Option<Value>,
        arguments: &'c Arguments,
    ) -> Option<CallRoots<'c>> {
        self.memo.costly.get(&function_id(&closure.function))?;
        if closure.function.is_generator && self.control.generators.last()?.consumer.is_some() {
            return None;
        }
        let tracked = self.memo.global_cells.iter().map(|(object, key, _)| (object.clone(), *key));
        let globals = tracked.chain(self.memo.constant_cells.iter().cloned()).collect();
        let context = self.entry_context();
        Some(CallRoots { closure, receiver, arguments, context, globals })
    }

    fn setting(&self, closure: &Closure) -> Setting {
        Setting {
            at: (!closure.function.at.is_in_source()).then_some(self.at),
            is_setting_up: self.heap.is_global,
            request: self.request_source(),
            has_request: self.entry_points.request.is_some(),
            is_outermost: self.frames.is_empty(),
            max_class: self.max_class,
        }
    }

    fn method(&self) -> Option<Sym> {
        self.entry_points.request.as_ref()?.method
    }

    /// Replays an earlier call that read the same, if there is one.
    pub fn replay_call(
        &mut self,
        closure: &Closure,
        receiver: &Option<Value>,
        arguments: &Arguments,
    ) -> Option<Value> {
        let roots = self.roots_of(closure, receiver, arguments)?;
        let (mut parts, mut found) = (0, None);
        for pattern in self.memo.read_patterns.get(&overload_digest(&roots))?.iter().rev() {
            let mut digest =
                Digest::new(Reads::Expected(pattern), &self.access_paths, self.setting(closure));
            let call = digest.of_call(&roots);
            parts += MAX_PARTS - digest.budget;
            found = call.and_then(|(key, given)| {
                Some((self.memo.find(key, self.method(), self.allowance())?, given))
            });
            if found.is_some() {
                break;
            }
        }
        self.spend_fuel(parts / 4);
        let (call, given) = found?;
        self.memo.count_if_constant(closure, &call);
        self.mut_argument_updates = Default::default();
        Some(self.replay(&call, given))
    }

    /// Runs a function, and remembers the call if it is costly.
    pub fn run_and_remember(
        &mut self,
        closure: &Rc<Closure>,
        receiver: Option<Value>,
        arguments: Arguments,
    ) -> Value {
        let fuel = self.fuel;
        let result = match self.roots_of(closure, &receiver, &arguments) {
            Some(roots) => self.remember(&roots, |it| {
                it.run_function(closure, receiver.clone(), arguments.clone())
            }),
            None => self.run_function(closure, receiver, arguments),
        };
        let steps = fuel.saturating_sub(self.fuel);
        if steps > MIN_STEPS_TO_REMEMBER {
            let usage = self.memo.costly.entry(function_id(&closure.function)).or_default();
            usage.runs += 1;
            usage.steps += steps;
        }
        result
    }

    fn remember(&mut self, roots: &CallRoots, run: impl FnOnce(&mut Self) -> Value) -> Value {
        let before = Before {
            mark: self.heap.checkpoint(),
            time: self.heap.tick(),
            global_cells: self.memo.global_cells.len(),
            deletes: self.deletes.all.len(),
            findings: self.request_log.findings.len(),
            method_reads: self.request_log.method_reads,
            allowance: self.allowance(),
        };
        let watermark = std::mem::replace(&mut self.heap.watermark, before.time);
        let effects = self.memo.uncacheable_effects;
        let earlier = std::mem::take(&mut self.raised);
        let log = ReadLog::begin(before.time);
        let (result, notes) = self.taking_notes(run);
        self.add_notes(&notes);
        self.heap.watermark = watermark;
        let mut digest =
            Digest::new(Reads::Logged(&log), &self.access_paths, self.setting(roots.closure));
        let is_repeatable = self.memo.uncacheable_effects == effects
            && self.fuel > 0
            && self.request_log.findings.len() - before.findings < MAX_PARTS;
        let key = is_repeatable.then(|| self.heap.as_it_was(before.mark, || digest.of_call(roots)));
        self.spend_fuel((MAX_PARTS - digest.budget) / 4);
        drop(log);
        if let Some((digest, given)) = key.flatten()
            && let Some(call) = self.describe_call(&before, &given, &result, notes)
        {
            self.memo.count_if_constant(roots.closure, &call);
            let key = (digest, call.reads_method.and(self.method()));
            self.memo.add(roots, key, &given.keys, call);
        }
        self.heap.prune_journal(before.mark);
        let own = std::mem::replace(&mut self.raised, earlier);
        self.add_raised(&own);
        result
    }

    /// Copies what a call has just done. `None` if that is too much, or is part of setting up.
    fn describe_call(
        &mut self,
        before: &Before,
        given: &CallInputs,
        result: &Value,
        notes: Notes,
    ) -> Option<Call> {
        let (mut copier, objects) = self.copier_without(&given.objects);
        copier.copied = Some(Vec::new());
        let mut changes = self.heap.changes_since(before.mark);
        changes.retain(|(object, ..)| {
            Heap::is_older(object, before.time)
                && (object.is_global || copier.objects.contains_key(&object.id()))
        });
        if self.heap.is_global && (!changes.is_empty() || result.objects().next().is_some()) {
            return None;
        }
        let result = copier.copy_value(result, &mut self.heap);
        let raised = copier.copy_value(&self.raised, &mut self.heap);
        let changes = copier.copy_changes(&changes, &mut self.heap);
        self.spend_fuel(copier.work / 4);
        let findings = self.request_log.findings[before.findings..].to_vec();
        let written = findings.iter().flat_map(RequestFinding::written_paths);
        let has_data =
            !given.steps.is_empty() || copier.copied.as_ref().is_some_and(|all| !all.is_empty());
        let held =
            copier.copied?.into_iter().chain(written).filter(|&path| self.is_of_request(path));
        let request_paths: IndexSet<_, FxBuildHasher> = held.collect();
        let deletes = self.deletes.all.get(before.deletes..).unwrap_or_default();
        let method_reads = self.request_log.method_reads;
        (copier.work < MAX_PARTS).then(|| Call {
            objects,
            steps: given.steps.clone(),
            result,
            raised,
            changes,
            notes,
            global_cells: self.memo.global_cells[before.global_cells..].to_vec(),
            guards: if deletes.is_empty() { Vec::new() } else { self.control.guards() },
            deletes: deletes.to_vec(),
            request_paths: request_paths.into_iter().collect(),
            findings,
            reads_method: (method_reads != before.method_reads)
                .then_some(method_reads.1 > before.method_reads.1),
            allowance: before.allowance,
            has_data,
            expires: Cell::new(0),
        })
    }

    /// A copier that puts an empty object in the place of each of these, so that a remembered call does not keep them alive.
    fn copier_without(&mut self, given: &[ObjectRef]) -> (Copier, Vec<(usize, ObjectRef)>) {
        let (mut copier, mut objects) = (Copier::new(Class::Observed), Vec::new());
        for object in given {
            let empty = match object.is_global {
                true => object.clone(),
                false => self.heap.allocate_preexisting(object.class.clone()),
            };
            copier.objects.insert(object.id(), empty.clone());
            objects.push((object.id(), empty));
        }
        (copier, objects)
    }

    fn replay(&mut self, call: &Call, given: CallInputs) -> Value {
        let mut copier = Copier::new(Class::Observed);
        for (((id, empty), object), keys) in call.objects.iter().zip(given.objects).zip(given.keys)
        {
            read_log::note(&object, keys);
            if !call.deletes.is_empty() {
                copier.objects.insert(*id, object.clone());
            }
            copier.objects.insert(empty.id(), object);
        }
        for (old, new) in call.steps.iter().zip(given.steps) {
            copier.steps.extend(old.as_ref().map(|old| (Rc::as_ptr(old) as usize, new)));
        }
        if let Some(request) = self.request_source() {
            for &path in &call.request_paths {
                copier.moved.insert(path, self.access_paths.moved_to(path, request));
            }
        }
        self.repeat_findings(&call.findings, &mut copier);
        if let Some(is_asked) = call.reads_method {
            self.read_method(is_asked);
        }
        for delete in &call.deletes {
            let again = delete.replayed((&call.guards, &self.control.guards()), &copier.objects);
            self.deletes.all.push(again);
        }
        let changes = copier.copy_changes(&call.changes, &mut self.heap);
        self.heap.merge(vec![changes]);
        let raised = copier.copy_value(&call.raised, &mut self.heap);
        self.add_raised(&raised);
        self.add_notes(&call.notes);
        for (object, key, at) in &call.global_cells {
            self.memo.add_global_cell(object, *key, *at);
        }
        let result = copier.copy_value(&call.result, &mut self.heap);
        self.spend_fuel(copier.work / 2 + call.deletes.len());
        result
    }
}
