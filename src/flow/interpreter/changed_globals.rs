//! The cells of global objects that the running entry point has changed. Any function can read them, so they are
//! inputs of every call.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::Interpreter;
use super::heap::{CellKey, ObjectRef};
use super::read_log;
use super::value::Value;
use crate::flow::ir::Span;

#[derive(Clone)]
pub struct ChangedCell {
    pub object: ObjectRef,
    pub key: CellKey,
    /// Where a tracked value was first stored in it.
    pub data_at: Option<Span>,
}

#[derive(Default)]
pub struct ChangedGlobals {
    cells: IndexMap<(usize, CellKey), ChangedCell, FxBuildHasher>,
    /// Each change that was new, or was the first to store data in its cell.
    pub news: Vec<ChangedCell>,
}

impl ChangedGlobals {
    pub fn add(&mut self, cell: ChangedCell) {
        let key = (cell.object.id(), cell.key);
        if self
            .cells
            .get(&key)
            .is_none_or(|known| known.data_at.is_none() && cell.data_at.is_some())
        {
            read_log::include(&cell.object);
            self.cells.insert(key, cell.clone());
            self.news.push(cell);
        }
    }

    pub fn all(&self) -> Vec<ChangedCell> {
        self.cells.values().cloned().collect()
    }

    pub fn with_data(&self) -> Vec<(ObjectRef, CellKey, Span)> {
        let cells = self.cells.values();
        cells.filter_map(|cell| Some((cell.object.clone(), cell.key, cell.data_at?))).collect()
    }

    /// The same cells, as if none held data.
    pub fn without_data(&self) -> Self {
        let mut copy = Self::default();
        for cell in self.cells.values() {
            copy.add(ChangedCell { data_at: None, ..cell.clone() });
        }
        copy
    }
}

impl Interpreter {
    pub fn record_global_write(&mut self, object: &ObjectRef, key: CellKey, value: &Value) {
        let data_at = self.contains_tracked(value).then_some(self.at);
        self.changed_globals.add(ChangedCell { object: object.clone(), key, data_at });
    }
}
