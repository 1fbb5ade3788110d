//! The members of an object or the variables of a scope, in the order in which they were first set.

use std::cell::{Cell, OnceCell};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::value::{Atom, Value};
use crate::flow::sym::Sym;

/// An object with more cells than this gets an index, once it has been searched this often. Most copies never are.
const INDEXED_CELLS: usize = 16;
const INDEXED_SEARCHES: u32 = 12;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum CellKey {
    Name(Sym),
    Index(u32),
    /// A key that is a class or a tuple of constants.
    Constant(Sym),
    /// The values stored under unknown keys.
    Any,
    /// A record that supplies every member for which the object has no cell of its own.
    Base,
}

/// A set of keys, as a Bloom filter.
pub type KeyFilter = u128;

pub const ALL_KEYS: KeyFilter = KeyFilter::MAX;

impl CellKey {
    #[inline(always)]
    pub fn filter_bits(self) -> KeyFilter {
        match self {
            Self::Name(name) | Self::Constant(name) => name.filter_bits(),
            Self::Index(_) => 1 << 61,
            Self::Any => 1 << 62,
            Self::Base => 1 << 63,
        }
    }

    #[inline(always)]
    pub fn may_be_in(self, filter: KeyFilter) -> bool {
        self.filter_bits() & !filter == 0
    }
}

/// Most objects are small, and then take one allocation.
type List = SmallVec<[(CellKey, Value); 4]>;

#[derive(Default)]
pub struct Cells {
    list: List,
    /// Most searches find nothing.
    filter: KeyFilter,
    searches: Cell<u32>,
    index: OnceCell<Box<FxHashMap<CellKey, usize>>>,
}

impl Cells {
    pub fn reserve(&mut self, more: usize) {
        self.list.reserve_exact(more);
    }

    /// Adds a cell under a key that is not there yet.
    #[inline]
    pub fn push(&mut self, key: CellKey, value: Value) {
        if let Some(index) = self.index.get_mut() {
            index.insert(key, self.list.len());
        }
        self.filter |= key.filter_bits();
        self.list.push((key, value));
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    #[inline(always)]
    fn position(&self, key: CellKey) -> Option<usize> {
        if !key.may_be_in(self.filter) {
            return None;
        }
        match key {
            CellKey::Index(at) if self.list.get(at as usize).is_some_and(|cell| cell.0 == key) => {
                Some(at as usize)
            }
            _ if self.list.len() > INDEXED_CELLS => self.position_among_many(key),
            _ => self.list.iter().position(|cell| cell.0 == key),
        }
    }

    fn position_among_many(&self, key: CellKey) -> Option<usize> {
        if self.searches.get() < INDEXED_SEARCHES {
            self.searches.set(self.searches.get() + 1);
            return self.list.iter().position(|cell| cell.0 == key);
        }
        let build = || Box::new(self.list.iter().map(|cell| cell.0).zip(0..).collect());
        self.index.get_or_init(build).get(&key).copied()
    }

    /// `None` if the cell is sure not to be set.
    #[inline(always)]
    pub fn get(&self, key: CellKey) -> Option<&Value> {
        Some(&self.list[self.position(key)?].1).filter(|value| may_be_set(value))
    }

    /// Whether the cell is set, or has been.
    pub fn has_key(&self, key: CellKey) -> bool {
        self.position(key).is_some()
    }

    /// Returns the old value, if there was a cell.
    #[inline]
    pub fn put(&mut self, key: CellKey, value: Value) -> Option<Value> {
        if let Some(position) = self.position(key) {
            return Some(std::mem::replace(&mut self.list[position].1, value));
        }
        self.push(key, value);
        None
    }

    /// The cells that may have been set.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &(CellKey, Value)> {
        self.list.iter().filter(|(_, value)| may_be_set(value))
    }

    pub fn to_vec(&self) -> Vec<(CellKey, Value)> {
        let mut all = Vec::with_capacity(self.list.len());
        for (key, value) in self.iter() {
            all.push((*key, value.clone()));
        }
        all
    }

    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    /// One more than the last position that may hold an element.
    pub fn length(&self) -> u32 {
        if !CellKey::Index(0).may_be_in(self.filter) {
            return 0;
        }
        let end = |(key, _): &(CellKey, Value)| match key {
            CellKey::Index(index) => Some(index + 1),
            _ => None,
        };
        self.iter().rev().find_map(end).unwrap_or(0)
    }

    pub fn same_as(&self, other: &Self) -> bool {
        let same = |(a, b): (&(CellKey, Value), &(CellKey, Value))| a.0 == b.0 && a.1.same_as(&b.1);
        // Objects that were made alike differ in what was set last.
        self.filter == other.filter
            && self.list.len() == other.list.len()
            && self.list.iter().zip(&other.list).rev().all(same)
    }
}

#[inline(always)]
fn may_be_set(value: &Value) -> bool {
    !matches!(value, Value::One(Atom::Unset))
}
