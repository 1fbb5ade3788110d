//! Objects and scopes, and the journal that rolls their changes back at the end of a branch.

use std::cell::{Cell, Ref, RefCell};
use std::ops::Deref;
use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use super::cells::CellKey;
use super::cells::{ALL_KEYS, Cells, KeyFilter};
use super::class::RuntimeClass;
use super::read_log::{self, ReadKeys};
use super::shared_state;
use super::value::{Atom, Value};
use crate::flow::ir::Span;
use crate::flow::sym::Sym;

/// Up to this many changes are told apart by comparing each with each.
const FEW_CHANGES: usize = 24;

#[derive(Clone)]
pub struct ObjectRef(Rc<Object>);

pub struct Object {
    pub class: Rc<RuntimeClass>,
    pub at: Span,
    /// For a scope, the enclosing scope.
    pub parent_scope: Option<ObjectRef>,
    /// The object belongs to a module or a class, so it outlives each request.
    pub is_global: bool,
    /// The same in every lane, for an object that setting up has made.
    id: usize,
    created_at: u64,
    /// It is shared state, so each read of it is noted.
    pub is_watched: Cell<bool>,
    /// The interpreter's steps when a loop of unknown length last read it.
    pub read_at: Cell<usize>,
    pub read_keys: Cell<ReadKeys>,
    cells: RefCell<Cells>,
}

impl Deref for ObjectRef {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.0
    }
}

impl ObjectRef {
    pub fn id(&self) -> usize {
        self.id
    }

    pub fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    /// The cells, for a look that has no bearing on what the code does.
    pub fn inspect(&self) -> Ref<'_, Cells> {
        self.cells.borrow()
    }

    #[inline(always)]
    fn read(&self, keys: KeyFilter) -> Ref<'_, Cells> {
        read_log::note(self, keys);
        self.cells.borrow()
    }

    /// The cells, for a look during which no code runs.
    pub fn peek(&self) -> Ref<'_, Cells> {
        if self.is_watched.get() {
            shared_state::note_read(self);
        }
        self.read(ALL_KEYS)
    }

    /// Looks at a cell, unless it is sure not to be set.
    #[inline(always)]
    pub fn with_cell<T>(&self, key: CellKey, look: impl FnOnce(&Value) -> T) -> Option<T> {
        if self.is_watched.get() {
            shared_state::note_read(self);
        }
        self.read(key.filter_bits()).get(key).map(look)
    }

    #[inline]
    pub fn cell(&self, key: CellKey) -> Value {
        self.with_cell(key, Value::clone).unwrap_or_else(|| Atom::Unset.into())
    }

    /// What the cell holds if it is set.
    #[inline]
    pub fn held(&self, key: CellKey) -> Value {
        self.with_cell(key, Value::if_set).unwrap_or_default()
    }

    #[inline]
    pub fn get(&self, name: Sym) -> Value {
        let key = CellKey::Name(name);
        self.read(key.filter_bits()).get(key).map(Value::if_set).unwrap_or_default()
    }

    /// The cells that may have been set, in insertion order.
    pub fn cells(&self) -> Vec<(CellKey, Value)> {
        self.peek().to_vec()
    }

    /// Whether a cell may have been set under a name that is not a dunder.
    pub fn has_named_cell(&self) -> bool {
        let cells = self.read(ALL_KEYS);
        cells.iter().any(|(key, _)| matches!(key, CellKey::Name(name) if !name.is_dunder()))
    }

    pub fn length(&self) -> u32 {
        self.read(CellKey::Index(0).filter_bits()).length()
    }

    /// Sets a cell without journaling it, as is safe for a new object.
    #[inline]
    pub fn put(&self, key: CellKey, value: Value) {
        self.cells.borrow_mut().put(key, value);
    }

    pub fn reserve(&self, cells: usize) {
        self.cells.borrow_mut().reserve(cells);
    }

    /// Gives a new object its cells, which have different keys.
    pub fn fill(&self, cells: impl IntoIterator<Item = (CellKey, Value)>) {
        let (cells, mut own) = (cells.into_iter(), self.cells.borrow_mut());
        own.reserve(cells.size_hint().0);
        for (key, value) in cells {
            own.push(key, value);
        }
    }

    /// Gives a new object the cells of another, each with a changed value.
    pub fn fill_from(&self, other: &Self, mut change: impl FnMut(&Value) -> Value) {
        let cells = other.peek();
        self.reserve(cells.len());
        for (key, value) in cells.iter() {
            // The change may look at this object, if it is part of a cycle.
            let value = change(value);
            self.cells.borrow_mut().push(*key, value);
        }
    }

    /// Empties a call's scope if only its own local functions point at it, since that cycle would
    /// never be freed.
    pub fn free_if_unreachable(&self) {
        let is_local = |(_, value): &&(CellKey, Value)| {
            matches!(value, Value::One(Atom::Function(closure))
                if Rc::strong_count(closure) == 1 && closure.scope.is(self))
        };
        let holders = Rc::strong_count(&self.0) - 1;
        if holders > 0 && holders == self.cells.borrow().iter().filter(is_local).count() {
            drop(self.cells.take());
        }
    }

    /// Whether both are instances of one class with equal cells.
    #[inline]
    pub fn is_twin_of(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.class, &other.class) && self.read(ALL_KEYS).same_as(&other.read(ALL_KEYS))
    }
}

/// A cell, and a value that it has or had.
pub type CellChange = (ObjectRef, CellKey, Value);

/// The final values of the cells that one path changed.
pub type HeapDelta = Vec<CellChange>;

/// Finds cells in a delta that only grows.
#[derive(Default)]
struct Positions {
    by_cell: FxHashMap<(usize, CellKey), usize>,
    indexed: usize,
}

impl Positions {
    fn find(&mut self, delta: &HeapDelta, object: &ObjectRef, key: CellKey) -> Option<usize> {
        if delta.len() <= FEW_CHANGES {
            return delta.iter().position(|(own, at, _)| own.is(object) && *at == key);
        }
        for (position, (own, at, _)) in delta.iter().enumerate().skip(self.indexed) {
            self.by_cell.insert((own.id(), *at), position);
        }
        self.indexed = delta.len();
        self.by_cell.get(&(object.id(), key)).copied()
    }
}

/// One change for each cell, with all the values that it is given.
pub fn united(changes: HeapDelta) -> HeapDelta {
    let (mut all, mut positions) = (HeapDelta::new(), Positions::default());
    for (object, key, value) in changes {
        match positions.find(&all, &object, key) {
            Some(position) => all[position].2.join(&value),
            None => all.push((object, key, value)),
        }
    }
    all
}

#[derive(Default)]
pub struct Heap {
    clock: u64,
    journal: Vec<CellChange>,
    /// Changes to objects created before this time are journaled.
    pub watermark: u64,
    /// Objects allocated now are global: they outlive each request.
    pub is_global: bool,
    /// Scopes and their closures form `Rc` cycles, so these are cleared on drop.
    cyclic_scopes: Vec<ObjectRef>,
}

impl Heap {
    #[inline]
    pub fn allocate(
        &mut self,
        class: Rc<RuntimeClass>,
        at: Span,
        outer: Option<ObjectRef>,
    ) -> ObjectRef {
        self.clock += 1;
        let is_lasting = self.is_global;
        let born = self.clock;
        let cells = RefCell::default();
        ObjectRef(Rc::new(Object {
            class,
            at,
            parent_scope: outer,
            is_global: is_lasting,
            id: born as usize,
            is_watched: Cell::new(false),
            read_at: Cell::new(0),
            read_keys: Cell::new(if is_lasting {
                ReadKeys::UNLOGGED
            } else {
                ReadKeys::since(born)
            }),
            created_at: born,
            cells,
        }))
    }

    /// Allocates an object that every open branch treats as older than itself, so its changes are
    /// journaled.
    pub fn allocate_preexisting(&mut self, class: Rc<RuntimeClass>) -> ObjectRef {
        self.clock += 1;
        ObjectRef(Rc::new(Object {
            class,
            id: self.clock as usize,
            is_watched: Cell::new(false),
            read_at: Cell::new(0),
            at: Span::NOWHERE,
            parent_scope: None,
            is_global: false,
            read_keys: Cell::new(ReadKeys::since(0)),
            created_at: 0,
            cells: RefCell::default(),
        }))
    }

    pub fn clear_on_drop(&mut self, scope: &ObjectRef) {
        self.cyclic_scopes.push(scope.clone());
    }

    pub fn now(&self) -> u64 {
        self.clock + 1
    }

    /// A time that lies after all that has happened, and is never given out again.
    pub fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    /// Lets time pass. Returns the first moment of it.
    pub fn skip(&mut self, duration: u64) -> u64 {
        self.clock += duration + 1;
        self.clock - duration
    }

    /// Looks at the heap as it was at `mark`.
    pub fn as_it_was<T>(&mut self, mark: usize, look: impl FnOnce() -> T) -> T {
        let swap = |(object, key, value): &mut CellChange| {
            let other = object.cells.borrow_mut().put(*key, std::mem::take(value));
            *value = other.unwrap_or(Value::UNSET);
        };
        let changes = self.journal.get_mut(mark..).unwrap_or_default();
        changes.iter_mut().rev().for_each(swap);
        let seen = look();
        changes.iter_mut().for_each(swap);
        seen
    }

    pub fn checkpoint(&self) -> usize {
        self.journal.len()
    }

    fn is_journaled(&self, object: &ObjectRef) -> bool {
        object.created_at < self.watermark || object.is_global && !self.is_global
    }

    pub fn is_older(object: &ObjectRef, time: u64) -> bool {
        object.created_at < time
    }

    #[inline]
    pub fn set(&mut self, object: &ObjectRef, key: CellKey, value: Value) {
        let old = object.cells.borrow_mut().put(key, value);
        if self.is_journaled(object) {
            self.journal.push((object.clone(), key, old.unwrap_or(Value::UNSET)));
        }
    }

    /// Adds to what a cell may hold.
    pub fn weak_update(&mut self, object: &ObjectRef, key: CellKey, value: &Value) {
        if !value.is_nothing() {
            self.set(object, key, object.cell(key).union(value.clone()));
        }
    }

    pub fn changes_since(&self, mark: usize) -> HeapDelta {
        let changed = self.journal.get(mark..).unwrap_or_default();
        let mut delta = HeapDelta::with_capacity(changed.len().min(FEW_CHANGES));
        let mut positions = Positions::default();
        for (object, key, _) in changed {
            if positions.find(&delta, object, *key).is_none() {
                delta.push((object.clone(), *key, object.cell(*key)));
            }
        }
        delta
    }

    /// The values that cells have had and lost since `mark`, but for those that they started with.
    pub fn overwritten_since(&self, mark: usize) -> HeapDelta {
        let mut seen = FxHashMap::default();
        let changed = self.journal.get(mark..).unwrap_or_default().iter();
        changed
            .filter(|(object, key, _)| seen.insert((object.id(), *key), ()).is_some())
            .cloned()
            .collect()
    }

    pub fn roll_back(&mut self, mark: usize) {
        while self.journal.len() > mark
            && let Some((object, key, old)) = self.journal.pop()
        {
            object.put(key, old);
        }
    }

    /// Sets each cell to the union of its values on these paths, which all forked from the current
    /// state.
    pub fn merge(&mut self, mut states: Vec<HeapDelta>) {
        let paths = states.len();
        let Some((first, others)) = states.split_first_mut() else { return };
        let mut merged = std::mem::take(first);
        let (mut positions, mut counts) = (Positions::default(), Vec::new());
        if !others.is_empty() {
            counts.resize(merged.len(), 1);
        }
        for (object, key, value) in others.iter_mut().flat_map(std::mem::take) {
            match positions.find(&merged, &object, key) {
                Some(position) => {
                    merged[position].2.join(&value);
                    counts[position] += 1;
                }
                None => {
                    merged.push((object, key, value));
                    counts.push(1);
                }
            }
        }
        for (position, (object, key, value)) in merged.into_iter().enumerate() {
            let is_on_all = counts.get(position).is_none_or(|&count| count >= paths);
            let value = if is_on_all { value } else { object.cell(key).union(value) };
            self.set(&object, key, value);
        }
    }

    /// Drops the journal entries since `mark` that no open branch can roll back.
    pub fn prune_journal(&mut self, mark: usize) {
        let mut kept = mark;
        for position in mark..self.journal.len() {
            if self.is_journaled(&self.journal[position].0) {
                self.journal.swap(kept, position);
                kept += 1;
            }
        }
        self.journal.truncate(kept);
    }

    /// Makes the changes since `mark` permanent.
    pub fn commit(&mut self, mark: usize) {
        self.journal.truncate(mark);
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        for scope in &self.cyclic_scopes {
            drop(scope.cells.take());
        }
    }
}
