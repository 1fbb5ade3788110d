//! Remembers the result and the side effects of each costly call, by a digest of its arguments.
//!
//! Only a call with the same arguments is replayed, so a shared helper does not mix its callers' values. Writes to
//! places are not replayed, since the same arguments would give the same edges.

use std::hash::BuildHasher;
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::call::function_id;
use super::control::Guard;
use super::copier::Copier;
use super::deletes::Delete;
use super::digest::{CallInputs, Digest};
use super::heap::{CellKey, Heap, HeapDelta, ObjectRef};
use super::tracked::AccessPathId;
use super::value::{Atom, Closure, Value};
use super::{Interpreter, shared_state};
use crate::flow::findings::Source;
use crate::flow::ir::Span;
use crate::flow::sym::Sym;
use crate::ledger::Class;

/// A function that never takes more steps than this is faster to run than to look up.
const MIN_STEPS_TO_REMEMBER: usize = 60;
/// Arguments or results with more parts than this are too large to remember.
const MAX_PARTS: usize = 3_000;

#[derive(Default)]
pub struct Memo {
    calls: FxHashMap<u128, Rc<Call>>,
    /// The calls that the running entry point has added.
    latest: Vec<u128>,
    /// Calls that an earlier entry point made. Most are never made again, so only those that are get kept.
    made_before: FxHashSet<u128>,
    costly: FxHashSet<usize>,
    /// Counts the effects that cannot be replayed, such as reading the current request.
    pub uncacheable_effects: usize,
    /// The global cells in which this entry point has stored a tracked value, and where it first did.
    pub global_cells: Vec<(ObjectRef, CellKey, Span)>,
    /// Those in which it has stored a constant, such as a mode that a function may test.
    pub constant_cells: Vec<(ObjectRef, CellKey)>,
}

struct Call {
    inputs: CallInputs,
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
        for key in self.latest.drain(..) {
            // A summary that one entry point needed must not stand in for the exact call in another.
            let is_rough = self.calls.get(&key).is_some_and(|call| call.notes.is_summarized);
            if self.made_before.insert(key) || is_rough {
                self.calls.remove(&key);
            }
        }
    }

    pub fn forget_readers_of(&mut self, objects: &FxHashSet<usize>) {
        self.calls.retain(|_, call| call.notes.shared_reads.is_disjoint(objects));
    }

    fn add_global_cell(&mut self, object: &ObjectRef, key: CellKey, at: Span) {
        if !self.global_cells.iter().any(|(known, own, _)| (known.id(), *own) == (object.id(), key))
        {
            self.global_cells.push((object.clone(), key, at));
        }
    }

    /// A digest of the current contents of `global_cells` and `constant_cells`.
    fn global_state_digest(&self) -> u64 {
        let one = |(object, key, _): &(ObjectRef, CellKey, Span)| {
            let held = object.cell(*key);
            let traces: Vec<_> =
                held.tracked().map(|tracked| (tracked.access_path, tracked.kind)).collect();
            FxBuildHasher.hash_one((object.id(), key, traces, held.objects().next().is_some()))
        };
        let constants = |(object, key): &(ObjectRef, CellKey)| {
            let held = object.cell(*key);
            FxBuildHasher.hash_one((
                object.id(),
                key,
                Vec::from_iter(held.atoms().iter().map(constant_of)),
            ))
        };
        let all =
            self.global_cells.iter().map(one).chain(self.constant_cells.iter().map(constants));
        all.fold(0, u64::wrapping_add)
    }
}

fn constant_of(atom: &Atom) -> Option<(Option<Sym>, i64)> {
    match *atom {
        Atom::Str(text, _) => Some((Some(text), 0)),
        Atom::Int(number) => Some((None, number)),
        Atom::Bool(truth) => Some((None, truth.into())),
        _ => None,
    }
}

impl Interpreter {
    /// Records a tracked value or a constant stored in a global object, which makes it an input of every
    /// function.
    pub fn record_global_write(&mut self, object: &ObjectRef, key: CellKey, value: &Value) {
        if self.contains_tracked(value) {
            self.memo.add_global_cell(object, key, self.at);
        } else if !self.is_in_model() && value.any(|atom| constant_of(atom).is_some()) {
            self.memo.mark_uncacheable();
            let known = &mut self.memo.constant_cells;
            if !known.iter().any(|(other, own)| (other.id(), *own) == (object.id(), key)) {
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

    /// Runs a function whose parameters are bound, or replays an earlier call with the same arguments.
    pub fn run_or_replay(
        &mut self,
        closure: &Closure,
        run: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let (id, fuel) = (function_id(&closure.function), self.fuel);
        let call = self.memo.costly.contains(&id).then(|| self.digest_call(closure)).flatten();
        let result = match call {
            Some((key, given)) if let Some(call) = self.memo.calls.get(&key).cloned() => {
                self.mut_argument_updates = Default::default();
                return self.replay(&call, given);
            }
            Some((key, given)) => self.run_and_remember(key, given, run),
            None => run(self),
        };
        if fuel.saturating_sub(self.fuel) > MIN_STEPS_TO_REMEMBER {
            self.memo.costly.insert(id);
        }
        result
    }

    fn digest_call(&mut self, closure: &Closure) -> Option<(u128, CallInputs)> {
        let setting = (self.max_class, self.memo.global_state_digest());
        let mut digest = Digest::new(self.heap.is_global, MAX_PARTS, setting);
        let call = digest.of_call(closure, &self.scope);
        self.spend_fuel((MAX_PARTS - digest.budget) / 4);
        call
    }

    fn run_and_remember(
        &mut self,
        key: u128,
        given: CallInputs,
        run: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let mark = self.heap.checkpoint();
        let since = self.heap.now();
        let watermark = self.heap.watermark;
        let unrepeatable = self.memo.uncacheable_effects;
        let shared = self.memo.global_cells.len();
        let deleted = self.deletes.all.len();
        let earlier = std::mem::take(&mut self.raised);
        self.heap.watermark = since;
        let (result, notes) = self.taking_notes(run);
        self.add_notes(&notes);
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
        if self.memo.uncacheable_effects == unrepeatable
            && self.fuel > 0
            && (!self.heap.is_global || is_plain())
        {
            let deletes = self.deletes.all.get(deleted..).unwrap_or_default();
            let call = Call {
                guards: if deletes.is_empty() { Vec::new() } else { self.control.guards() },
                deletes: deletes.to_vec(),
                result: copier.copy_value(&result, &mut self.heap),
                raised: copier.copy_value(&self.raised, &mut self.heap),
                changes: copier.copy_changes(&changes, &mut self.heap),
                notes,
                global_cells: self.memo.global_cells[shared..].to_vec(),
                inputs: given,
            };
            self.spend_fuel(copier.work / 4);
            if copier.work < MAX_PARTS && self.memo.calls.insert(key, call.into()).is_none() {
                self.memo.latest.push(key);
            }
        }
        self.raised.join(&earlier);
        result
    }

    fn replay(&mut self, call: &Call, given: CallInputs) -> Value {
        let mut copier = Copier::new(Class::Observed);
        copier.objects.extend(call.inputs.objects.iter().map(ObjectRef::id).zip(given.objects));
        for (old, new) in call.inputs.steps.iter().zip(given.steps) {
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
