//! Objects and scopes, and the journal that rolls their changes back at the end of a branch.

use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::class::RuntimeClass;
use super::shared_state;
use super::value::{Atom, Value};
use crate::flow::ir::Span;
use crate::flow::sym::Sym;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum CellKey {
    Name(Sym),
    Index(u32),
    /// The values stored under unknown keys.
    Any,
    /// A record that supplies every member for which the object has no cell of its own.
    Base,
}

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
    cells: RefCell<Cells>,
}

#[derive(Default)]
struct Cells {
    list: Vec<(CellKey, Value)>,
    /// Built only for objects with many cells.
    index: Option<Box<FxHashMap<CellKey, usize>>>,
}

impl Deref for ObjectRef {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.0
    }
}

impl Cells {
    fn find(&self, key: CellKey) -> Option<usize> {
        match &self.index {
            Some(index) => index.get(&key).copied(),
            None => self.list.iter().position(|(own, _)| *own == key),
        }
    }
}

impl ObjectRef {
    pub fn id(&self) -> usize {
        self.id
    }

    fn note_read(&self) {
        if self.is_watched.get() {
            shared_state::note_read(self);
        }
    }

    pub fn cell(&self, key: CellKey) -> Value {
        self.note_read();
        let cells = self.cells.borrow();
        cells.find(key).map_or(Value::UNSET, |index| cells.list[index].1.clone())
    }

    pub fn get(&self, name: Sym) -> Value {
        let cells = self.cells.borrow();
        cells.find(CellKey::Name(name)).map_or(Value::Nothing, |index| cells.list[index].1.if_set())
    }

    /// The cells that may have been set, in insertion order.
    pub fn cells(&self) -> Vec<(CellKey, Value)> {
        self.note_read();
        let is_set = |(_, value): &&(CellKey, Value)| !matches!(value, Value::One(Atom::Unset));
        self.cells.borrow().list.iter().filter(is_set).cloned().collect()
    }

    /// Whether a cell may have been set under a name that is not a dunder.
    pub fn has_named_cell(&self) -> bool {
        self.cells.borrow().list.iter().any(|(key, value)| {
            matches!(key, CellKey::Name(name) if !name.is_dunder())
                && !matches!(value, Value::One(Atom::Unset))
        })
    }

    /// One more than the last position that may hold an element.
    pub fn length(&self) -> u32 {
        let end = |(key, value): &(CellKey, Value)| match (key, value) {
            (_, Value::One(Atom::Unset)) => None,
            (CellKey::Index(index), _) => Some(index + 1),
            _ => None,
        };
        self.cells.borrow().list.iter().rev().find_map(end).unwrap_or(0)
    }

    /// Sets a cell without journaling it, as is safe for a new object. Returns the old value.
    pub fn put(&self, key: CellKey, value: Value) -> Value {
        let cells = &mut *self.cells.borrow_mut();
        if let Some(index) = cells.find(key) {
            return std::mem::replace(&mut cells.list[index].1, value);
        }
        cells.list.push((key, value));
        match &mut cells.index {
            Some(index) => _ = index.insert(key, cells.list.len() - 1),
            None if cells.list.len() > 24 => {
                cells.index =
                    Some(Box::new(cells.list.iter().map(|cell| cell.0).zip(0..).collect()))
            }
            None => {}
        }
        Value::UNSET
    }

    /// Empties a call's scope if only its own local functions point at it, since that cycle would
    /// never be freed.
    pub fn free_if_unreachable(&self) {
        let is_local = |(_, value): &&(CellKey, Value)| {
            matches!(value, Value::One(Atom::Function(closure))
                if Rc::strong_count(closure) == 1 && closure.scope.id() == self.id())
        };
        let holders = Rc::strong_count(&self.0) - 1;
        if holders > 0 && holders == self.cells.borrow().list.iter().filter(is_local).count() {
            drop(self.cells.take());
        }
    }

    /// Whether both are instances of one class with equal cells, so that a value needs only one of
    /// them.
    pub fn is_duplicate_of(&self, other: &Self) -> bool {
        let same = |(a, b): (&(CellKey, Value), &(CellKey, Value))| a.0 == b.0 && a.1.same_as(&b.1);
        Rc::ptr_eq(&self.class, &other.class)
            && self.class.definition.is_some()
            && !other.is_global
            && {
                let ours = &self.cells.borrow().list;
                let theirs = &other.cells.borrow().list;
                ours.len() == theirs.len() && ours.iter().zip(theirs).all(same)
            }
    }
}

/// A cell, and a value that it has or had.
pub type CellChange = (ObjectRef, CellKey, Value);

/// The final values of the cells that one path changed.
pub type HeapDelta = Vec<CellChange>;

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
            at: Span::NOWHERE,
            parent_scope: None,
            is_global: false,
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

    pub fn checkpoint(&self) -> usize {
        self.journal.len()
    }

    fn is_journaled(&self, object: &ObjectRef) -> bool {
        object.created_at < self.watermark || object.is_global && !self.is_global
    }

    pub fn is_older(object: &ObjectRef, time: u64) -> bool {
        object.created_at < time
    }

    pub fn set(&mut self, object: &ObjectRef, key: CellKey, value: Value) {
        let old = object.put(key, value);
        if self.is_journaled(object) {
            self.journal.push((object.clone(), key, old));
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
        let mut seen = FxHashMap::default();
        let is_first = |(object, key, _): &&CellChange| {
            changed.len() == 1 || seen.insert((object.id(), *key), ()).is_none()
        };
        changed
            .iter()
            .filter(is_first)
            .map(|(object, key, _)| (object.clone(), *key, object.cell(*key)))
            .collect()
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
        for (object, key, old) in self.journal.drain(mark.min(self.journal.len())..).rev() {
            object.put(key, old);
        }
    }

    /// Sets each cell to the union of its values on these paths, which all forked from the current
    /// state.
    pub fn merge(&mut self, mut states: Vec<HeapDelta>) {
        if let [only] = &mut states[..] {
            for (object, key, value) in only.drain(..) {
                self.set(&object, key, value);
            }
            return;
        }
        let paths = states.len();
        let mut cells = IndexMap::<_, (ObjectRef, Value, usize), FxBuildHasher>::default();
        for (object, key, value) in states.into_iter().flatten() {
            let cell = cells.entry((object.id(), key)).or_insert((object, Value::Nothing, 0));
            cell.1.join(&value);
            cell.2 += 1;
        }
        for ((_, key), (object, value, count)) in cells {
            let value = if count < paths { object.cell(key).union(value) } else { value };
            self.set(&object, key, value);
        }
    }

    /// Drops the journal entries since `mark` that no open branch can roll back.
    pub fn prune_journal(&mut self, mark: usize) {
        if mark < self.journal.len() {
            let mut latest = self.journal.split_off(mark);
            latest.retain(|(object, ..)| self.is_journaled(object));
            self.journal.append(&mut latest);
        }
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
