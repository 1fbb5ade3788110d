//! Remembers the result and the side effects of each costly call, by a digest of what it read of its arguments.
//!
//! Only a call that would read the same is replayed, so a shared helper does not mix its callers' values. Writes to
//! places are not replayed, since the same reads would give the same edges.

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
use super::digest::{CallInputs, CallRoots, Digest, Reads};
use super::heap::{CellKey, Heap, HeapDelta, ObjectRef};
use super::read_log::{self, ReadLog};
use super::tracked::{AccessPathId, StepNode};
use super::value::{Atom, Closure, Value};
use super::{Interpreter, shared_state};
use crate::flow::findings::Source;
use crate::flow::ir::Span;
use crate::ledger::Class;
use crate::limits;

/// A function that never takes more steps than this is faster to run than to look up.
const MIN_STEPS_TO_REMEMBER: usize = 60;
/// Arguments or results with more parts than this are too large to remember.
const MAX_PARTS: usize = 3_000;
/// The ways of reading that are tried for one function and one list of classes.
const MAX_READ_PATTERNS: usize = 4;

#[derive(Default)]
pub struct Memo {
    calls: FxHashMap<u128, Rc<Call>>,
    /// The keys that the latest calls have read, by a digest of the function and the classes of its arguments.
    read_patterns: FxHashMap<u64, Vec<Rc<[KeyFilter]>>>,
    /// The calls that the running entry point has added.
    latest: Vec<(u128, usize)>,
    /// Calls that an earlier entry point made. Most are never made again, so only those that are get kept.
    made_before: FxHashSet<u128>,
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
    replays: usize,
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
        for (key, function) in std::mem::take(&mut self.latest) {
            // A summary that one entry point needed must not stand in for the exact call in another.
            let is_rough = self.calls.get(&key).is_some_and(|call| call.notes.is_summarized);
            if !self.is_reusable(function) && self.made_before.insert(key) || is_rough {
                self.calls.remove(&key);
            }
        }
    }

    /// Whether a function is cheap and its calls are mostly replayed, so that following one more pays off.
    pub fn is_reusable(&self, function: usize) -> bool {
        self.costly.get(&function).is_some_and(|own| {
            own.replays > own.runs / limits::RUNS_PER_REPLAY
                && own.steps <= own.runs * limits::REUSABLE_CALL_STEPS
        })
    }

    pub fn forget_readers_of(&mut self, objects: &FxHashSet<usize>) {
        self.calls.retain(|_, call| call.notes.shared_reads.is_disjoint(objects));
    }

    fn add(&mut self, roots: &CallRoots, key: u128, keys: &[KeyFilter], call: Call) {
        let patterns = self.read_patterns.entry(overload_digest(roots)).or_default();
        patterns.retain(|known| **known != *keys);
        if patterns.len() == MAX_READ_PATTERNS {
            patterns.remove(0);
        }
        patterns.push(keys.into());
        if self.calls.insert(key, call.into()).is_none() {
            self.latest.push((key, function_id(&roots.closure.function)));
        }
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

    fn new_digest<'r>(&self, reads: Reads<'r>) -> Digest<'r> {
        Digest::new(reads, self.heap.is_global, MAX_PARTS, (self.max_class, self.frames.is_empty()))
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
            let mut digest = self.new_digest(Reads::Expected(pattern));
            let call = digest.of_call(&roots);
            parts += MAX_PARTS - digest.budget;
            found = call.and_then(|(key, given)| Some((self.memo.calls.get(&key)?.clone(), given)));
            if found.is_some() {
                break;
            }
        }
        self.spend_fuel(parts / 4);
        let (call, given) = found?;
        self.memo.costly.entry(function_id(&closure.function)).or_default().replays += 1;
        self.mut_argument_updates = Default::default();
        Some(self.replay(&call, given))
    }

    /// Runs one of the repository's functions, and remembers the call if it is costly.
    pub fn run_and_remember(
        &mut self,
        closure: &Rc<Closure>,
        receiver: Option<Value>,
        arguments: Arguments,
    ) -> Value {
        let start = self.steps;
        let result = match self.roots_of(closure, &receiver, &arguments) {
            Some(roots) => self.remember(&roots, |it| {
                it.run_function(closure, receiver.clone(), arguments.clone())
            }),
            None => self.run_function(closure, receiver, arguments),
        };
        if self.steps - start > MIN_STEPS_TO_REMEMBER {
            let usage = self.memo.costly.entry(function_id(&closure.function)).or_default();
            usage.runs += 1;
            usage.steps += self.steps - start;
        }
        result
    }

    fn remember(&mut self, roots: &CallRoots, run: impl FnOnce(&mut Self) -> Value) -> Value {
        let (mark, since) = (self.heap.checkpoint(), self.heap.tick());
        let watermark = std::mem::replace(&mut self.heap.watermark, since);
        let effects = self.memo.uncacheable_effects;
        let (shared, deleted) = (self.memo.global_cells.len(), self.deletes.all.len());
        let earlier = std::mem::take(&mut self.raised);
        let log = ReadLog::begin(since);
        let (result, notes) = self.taking_notes(run);
        self.add_notes(&notes);
        self.heap.watermark = watermark;
        let mut digest = self.new_digest(Reads::Logged(&log));
        let is_repeatable = self.memo.uncacheable_effects == effects && self.fuel > 0;
        let key =
            is_repeatable.then(|| self.heap.as_it_was(mark, || digest.of_call(roots))).flatten();
        self.spend_fuel((MAX_PARTS - digest.budget) / 4);
        drop(log);
        if let Some((key, given)) = key {
            let (mut copier, objects) = self.copier_without(&given.objects);
            let mut changes = self.heap.changes_since(mark);
            changes.retain(|(object, ..)| {
                Heap::is_older(object, since)
                    && (object.is_global || copier.objects.contains_key(&object.id()))
            });
            let is_plain = changes.is_empty() && result.objects().next().is_none();
            let deletes = self.deletes.all.get(deleted..).unwrap_or_default();
            let call = Call {
                guards: if deletes.is_empty() { Vec::new() } else { self.control.guards() },
                deletes: deletes.to_vec(),
                result: copier.copy_value(&result, &mut self.heap),
                raised: copier.copy_value(&self.raised, &mut self.heap),
                changes: copier.copy_changes(&changes, &mut self.heap),
                notes,
                global_cells: self.memo.global_cells[shared..].to_vec(),
                objects,
                steps: given.steps,
            };
            self.spend_fuel(copier.work / 4);
            if copier.work < MAX_PARTS && (!self.heap.is_global || is_plain) {
                self.memo.add(roots, key, &given.keys, call);
            }
        }
        self.heap.prune_journal(mark);
        self.raised.join(&earlier);
        result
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
        for delete in &call.deletes {
            let again = delete.replayed((&call.guards, &self.control.guards()), &copier.objects);
            self.deletes.all.push(again);
        }
        let changes = copier.copy_changes(&call.changes, &mut self.heap);
        self.heap.merge(vec![changes]);
        self.raised.join(&copier.copy_value(&call.raised, &mut self.heap));
        self.add_notes(&call.notes);
        for (object, key, at) in &call.global_cells {
            self.memo.add_global_cell(object, *key, *at);
        }
        let result = copier.copy_value(&call.result, &mut self.heap);
        self.spend_fuel(copier.work / 2 + call.deletes.len());
        result
    }
}
