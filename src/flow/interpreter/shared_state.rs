//! State that one entry point leaves for another: a cell of a global object is a variable place.
//!
//! An entry point's changes are rolled back, but what it leaves in such a cell is written to the variable. Once all
//! have run, each written cell is filled from its variable, and the entry points that read it run again.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Interpreter;
use super::entry_points::EntryPoint;
use super::heap::{CellKey, ObjectRef};
use super::leaves::UseKind;
use super::value::{Atom, Value};
use crate::flow::ir::{Expr, Span};
use crate::ledger::GapCode;
use crate::limits;

/// Shared objects are looked for this far below a module, and below a class.
const MODULE_DEPTH: usize = 3;
const CLASS_DEPTH: usize = 1;

// It is thread-local because an object has no access to the interpreter.
thread_local!(static READS: RefCell<Reads> = RefCell::default());

/// The ids of shared objects.
pub type Reads = FxHashSet<usize>;

/// An object's id, and one of its cells.
pub type SharedCell = (usize, CellKey);

#[derive(Default)]
pub struct SharedState {
    /// The objects that setting up has made and the repository's code can name, by id.
    objects: FxHashMap<usize, ObjectRef>,
    written: Vec<SharedCell>,
    /// The readers are being run again, so whatever they leave reaches nobody.
    is_filled: bool,
    /// Each entry point that has read shared state, with the ids of those objects.
    readers: Vec<(EntryPoint, Reads)>,
}

pub fn note_read(object: &ObjectRef) {
    READS.with_borrow_mut(|reads| reads.insert(object.id()));
}

pub fn note_reads(objects: &Reads) {
    READS.with_borrow_mut(|reads| reads.extend(objects));
}

/// Returns what has been read so far, and puts these in its place.
pub fn replace_reads(objects: Reads) -> Reads {
    READS.replace(objects)
}

impl SharedState {
    /// Notes a read of a member that some function assigns.
    pub fn note_member_read(&self, holder: &ObjectRef) {
        if self.objects.contains_key(&holder.id()) {
            note_read(holder);
        }
    }
}

impl Interpreter {
    /// Finds the shared objects, and watches the collections that are still empty.
    pub fn watch_shared_state(&mut self) {
        let modules = self.modules.all.iter().map(|module| (module.scope.clone(), MODULE_DEPTH));
        let classes = self.classes.all.iter().filter_map(|class| class.definition.as_ref());
        let mut todo: VecDeque<_> =
            modules.chain(classes.map(|own| (own.members.clone(), CLASS_DEPTH))).collect();
        let holders = todo.len();
        for position in 0.. {
            let Some((object, depth)) = todo.pop_front() else { break };
            if self.shared_state.objects.insert(object.id(), object.clone()).is_some() {
                continue;
            }
            let (cells, is_collection) = (object.cells(), self.is_collection(&object));
            let is_holder = self.models.list_contains("holding-types", &object.class.name);
            object.is_watched.set(cells.is_empty() && is_collection || is_holder);
            if depth == 0 || position >= holders && !self.holds_own_data(&object) {
                continue;
            }
            for (_, value) in cells {
                // A static is evaluated on first use.
                let is_static = |atom: &Atom| matches!(atom, Atom::Lazy(lazy) if matches!(*lazy.expr, Expr::Typed(..)));
                let value = if value.any(is_static) { self.force(value) } else { value };
                todo.extend(value.objects().map(|inner| (inner.clone(), depth - 1)));
            }
        }
    }

    fn holds_own_data(&self, object: &ObjectRef) -> bool {
        object.class.definition.is_some()
            || self.is_collection(object)
            || self.models.list_contains("holding-types", &object.class.name)
    }

    fn shared_variable(&mut self, (object, key): SharedCell) -> Value {
        let member = if let CellKey::Name(name) = key { name.text() } else { "" };
        self.intern_variable(format!("shared {}.{object}.{member}", self.application.number)).into()
    }

    /// Records what an entry point has read of shared state, and what it leaves there.
    pub fn record_shared_state(&mut self, entry: &EntryPoint) {
        let reads = replace_reads(Reads::default());
        if !reads.is_empty() {
            self.shared_state.readers.push((entry.clone(), reads));
        }
        for (object, key, at) in self.changed_globals.with_data() {
            // What a library's object holds, such as the latest row of a cursor, is its model's bookkeeping.
            let is_own = self.holds_own_data(&object)
                || [&self.libraries.scope, &self.libraries.record]
                    .iter()
                    .any(|one| Rc::ptr_eq(one, &object.class));
            if !is_own
                || !self.shared_state.objects.contains_key(&object.id())
                || matches!(key, CellKey::Name(name) if name.is_dunder())
            {
                continue;
            }
            let value = object.held(key);
            let cell = (object.id(), if let CellKey::Index(_) = key { CellKey::Any } else { key });
            self.set_location(at);
            let variable = self.shared_variable(cell);
            self.record_write(&variable, &value, UseKind::Serialized);
            let is_new = !self.shared_state.written.contains(&cell);
            if is_new {
                self.shared_state.written.push(cell);
            }
            if self.entry_points.request.is_some() || is_new && self.shared_state.is_filled {
                self.report_kept(&value, at);
            }
        }
    }

    fn report_kept(&mut self, value: &Value, at: Span) {
        let message =
            "a traced value is kept in memory after the request, where any later one may read it";
        let reads = self.sources(value);
        self.set_location(at);
        self.record_escape_gap(
            GapCode::Dynamic,
            message.into(),
            message.into(),
            "check its readers by hand",
            reads,
        );
    }

    pub fn written_shared_cells(&self) -> Vec<SharedCell> {
        self.shared_state.written.clone()
    }

    /// Fills these cells from their variables, and runs the entry points that read them again.
    pub fn rerun_readers_of(&mut self, cells: &[SharedCell]) {
        let mut filled = FxHashSet::default();
        for &(id, key) in cells {
            if let Some(object) = self.shared_state.objects.get(&id).cloned() {
                let variable = self.shared_variable((id, key));
                object.put(key, object.cell(key).union(variable));
                filled.insert(id);
            }
        }
        self.memo.forget_readers_of(&filled);
        self.summaries.forget_readers_of(&filled);
        self.shared_state.is_filled = true;
        let end = self.steps + self.budget.share(limits::RERUN_STEPS);
        let mut readers = std::mem::take(&mut self.shared_state.readers);
        readers.retain(|(_, reads)| !reads.is_disjoint(&filled));
        for (entry, _) in readers {
            if self.steps > end {
                let message = "too many entry points read state that others leave in memory to follow it into them all";
                let variables: Value =
                    cells.iter().map(|&cell| self.shared_variable(cell)).collect();
                let reads = self.sources(&variables);
                self.at = self.name_and_span_of_entry(&entry).1;
                return self.record_escape_gap(
                    GapCode::Limit,
                    message.into(),
                    message.into(),
                    "check its readers by hand",
                    reads,
                );
            }
            self.run_entry_point(&entry);
        }
    }
}
