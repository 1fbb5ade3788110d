//! The types of one schema, in a list. A type that is seen again keeps its index.

use rustc_hash::FxHashMap;

use crate::ledger::Position;
use crate::limits;

pub struct TypeTable<T> {
    pub all: Vec<T>,
    indexes: FxHashMap<Position, usize>,
}

impl<T> TypeTable<T> {
    pub fn new() -> Self {
        Self { all: Vec::new(), indexes: FxHashMap::default() }
    }

    pub fn add(&mut self, at: &Position, blank: T, make: impl FnOnce(&mut Self) -> T) -> usize {
        if let Some(&place) = self.indexes.get(at) {
            return place;
        }
        let place = self.all.len();
        self.all.push(blank);
        self.indexes.insert(at.clone(), place);
        if place < limits::CONTRACT_FIELDS {
            self.all[place] = make(self);
        }
        place
    }
}
