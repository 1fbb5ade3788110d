//! Objects and scopes, and the journal that rolls their changes back at the end of a branch.

use std::cell::RefCell;
use std::ops::Deref;
use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::class::Class;
use super::value::{Atom, Value};
use crate::flow::ir::At;
use crate::flow::sym::Sym;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    Name(Sym),
    Index(u32),
    /// The values stored under unknown keys.
    Any,
    /// A record that supplies every member for which the object has no cell of its own.
    Base,
}

#[derive(Clone)]
pub struct Obj(Rc<Object>);

pub struct Object {
    pub class: Rc<Class>,
    pub at: At,
    /// For a scope, the enclosing scope.
    pub outer: Option<Obj>,
    /// The object belongs to a module or a class, so it outlives each request.
    pub is_lasting: bool,
    born: u64,
    cells: RefCell<Cells>,
}

#[derive(Default)]
struct Cells {
    list: Vec<(Key, Value)>,
    /// Built only for objects with many cells.
    index: Option<Box<FxHashMap<Key, usize>>>,
}

impl Deref for Obj {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.0
    }
}

impl Cells {
    fn find(&self, key: Key) -> Option<usize> {
        match &self.index {
            Some(index) => index.get(&key).copied(),
            None => self.list.iter().position(|(own, _)| *own == key),
        }
    }
}

impl Obj {
    pub fn id(&self) -> usize {
        Rc::as_ptr(&self.0) as usize
    }

    pub fn cell(&self, key: Key) -> Value {
        let cells = self.cells.borrow();
        cells.find(key).map_or(Value::UNSET, |index| cells.list[index].1.clone())
    }

    pub fn get(&self, name: Sym) -> Value {
        let cells = self.cells.borrow();
        cells.find(Key::Name(name)).map_or(Value::Nothing, |index| cells.list[index].1.held())
    }

    /// The cells that may have been set, in insertion order.
    pub fn cells(&self) -> Vec<(Key, Value)> {
        let is_set = |(_, value): &&(Key, Value)| !matches!(value, Value::One(Atom::Unset));
        self.cells.borrow().list.iter().filter(is_set).cloned().collect()
    }

    /// Whether a cell may have been set under a name that is not a dunder.
    pub fn has_named_cell(&self) -> bool {
        self.cells.borrow().list.iter().any(|(key, value)| {
            matches!(key, Key::Name(name) if !name.is_hidden())
                && !matches!(value, Value::One(Atom::Unset))
        })
    }

    /// One more than the last position that may hold an element.
    pub fn length(&self) -> u32 {
        let end = |(key, value): &(Key, Value)| match (key, value) {
            (_, Value::One(Atom::Unset)) => None,
            (Key::Index(index), _) => Some(index + 1),
            _ => None,
        };
        self.cells.borrow().list.iter().rev().find_map(end).unwrap_or(0)
    }

    /// Sets a cell without journaling it, as is safe for a new object. Returns the old value.
    pub fn put(&self, key: Key, value: Value) -> Value {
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

    /// Whether both are instances of one class with equal cells, so that a value needs only one of
    /// them.
    pub fn is_twin_of(&self, other: &Self) -> bool {
        let same = |(a, b): (&(Key, Value), &(Key, Value))| a.0 == b.0 && a.1.same(&b.1);
        Rc::ptr_eq(&self.class, &other.class)
            && self.class.defined.is_some()
            && !other.is_lasting
            && {
                let ours = &self.cells.borrow().list;
                let theirs = &other.cells.borrow().list;
                ours.len() == theirs.len() && ours.iter().zip(theirs).all(same)
            }
    }
}

/// A cell, and a value that it has or had.
pub type Change = (Obj, Key, Value);

/// The final values of the cells that one path changed.
pub type State = Vec<Change>;

#[derive(Default)]
pub struct Heap {
    clock: u64,
    journal: Vec<Change>,
    /// Changes to objects created before this time are journaled.
    pub watermark: u64,
    /// Objects allocated now are global: they outlive each request.
    pub is_lasting: bool,
    /// Scopes and their closures form `Rc` cycles, so these are cleared on drop.
    lasting: Vec<Obj>,
}

impl Heap {
    pub fn make(&mut self, class: Rc<Class>, at: At, outer: Option<Obj>) -> Obj {
        self.clock += 1;
        let is_lasting = self.is_lasting;
        let born = self.clock;
        let cells = RefCell::default();
        Obj(Rc::new(Object { class, at, outer, is_lasting, born, cells }))
    }

    /// Allocates an object that every open branch treats as older than itself, so its changes are
    /// journaled.
    pub fn make_as_old(&mut self, class: Rc<Class>) -> Obj {
        Obj(Rc::new(Object {
            class,
            at: At::NOWHERE,
            outer: None,
            is_lasting: false,
            born: 0,
            cells: RefCell::default(),
        }))
    }

    pub fn empty_at_end(&mut self, scope: &Obj) {
        self.lasting.push(scope.clone());
    }

    pub fn now(&self) -> u64 {
        self.clock + 1
    }

    pub fn mark(&self) -> usize {
        self.journal.len()
    }

    fn is_watched(&self, object: &Obj) -> bool {
        object.born < self.watermark || object.is_lasting && !self.is_lasting
    }

    pub fn is_older(object: &Obj, time: u64) -> bool {
        object.born < time
    }

    pub fn set(&mut self, object: &Obj, key: Key, value: Value) {
        let old = object.put(key, value);
        if self.is_watched(object) {
            self.journal.push((object.clone(), key, old));
        }
    }

    /// Adds to what a cell may hold.
    pub fn widen(&mut self, object: &Obj, key: Key, value: &Value) {
        if !value.is_nothing() {
            self.set(object, key, object.cell(key).or(value.clone()));
        }
    }

    pub fn capture(&self, mark: usize) -> State {
        let changed = self.journal.get(mark..).unwrap_or_default();
        let mut seen = FxHashMap::default();
        let is_first = |(object, key, _): &&Change| {
            changed.len() == 1 || seen.insert((object.id(), *key), ()).is_none()
        };
        changed
            .iter()
            .filter(is_first)
            .map(|(object, key, _)| (object.clone(), *key, object.cell(*key)))
            .collect()
    }

    pub fn undo(&mut self, mark: usize) {
        for (object, key, old) in self.journal.drain(mark.min(self.journal.len())..).rev() {
            object.put(key, old);
        }
    }

    /// Sets each cell to the union of its values on these paths, which all forked from the current
    /// state.
    pub fn merge(&mut self, mut states: Vec<State>) {
        if let [only] = &mut states[..] {
            for (object, key, value) in only.drain(..) {
                self.set(&object, key, value);
            }
            return;
        }
        let paths = states.len();
        let mut cells = IndexMap::<_, (Obj, Value, usize), FxBuildHasher>::default();
        for (object, key, value) in states.into_iter().flatten() {
            let cell = cells.entry((object.id(), key)).or_insert((object, Value::Nothing, 0));
            cell.1.join(&value);
            cell.2 += 1;
        }
        for ((_, key), (object, value, count)) in cells {
            let value = if count < paths { object.cell(key).or(value) } else { value };
            self.set(&object, key, value);
        }
    }

    /// Drops the journal entries since `mark` that no open branch can roll back.
    pub fn settle(&mut self, mark: usize) {
        if mark < self.journal.len() {
            let mut latest = self.journal.split_off(mark);
            latest.retain(|(object, ..)| self.is_watched(object));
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
        for scope in &self.lasting {
            drop(scope.cells.take());
        }
    }
}
