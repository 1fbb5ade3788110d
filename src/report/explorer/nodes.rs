//! Assigns the explorer's node ids: each dataset, followed by its fields.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::analysis::{Direction, Index};
use crate::ledger::End;

pub struct NodeIds<'l> {
    /// Each dataset's index in the ledger, and its node id.
    datasets: FxHashMap<&'l str, (usize, usize)>,
    /// Each dataset's fields, including nested ones that only an edge names.
    pub fields: Vec<IndexSet<&'l str, FxBuildHasher>>,
}

impl<'l> NodeIds<'l> {
    pub fn new(index: &Index<'l>) -> Self {
        let mut nodes = Self { datasets: FxHashMap::default(), fields: Vec::new() };
        let mut next = 0;
        for (place, dataset) in index.ledger.datasets.iter().enumerate() {
            let named = [Direction::Up, Direction::Down].into_iter().flat_map(|side| {
                index
                    .dataset_edges(&dataset.id, side)
                    .iter()
                    .filter_map(move |edge| side.ends(edge).0.field.as_deref())
            });
            let fields: IndexSet<_, _> =
                dataset.fields.iter().map(|field| &*field.name).chain(named).collect();
            nodes.datasets.insert(&dataset.id, (place, next));
            next += 1 + fields.len();
            nodes.fields.push(fields);
        }
        nodes
    }

    /// The id of the field, or else of its nearest parent field, or else of the dataset.
    pub fn id_of(&self, end: &End) -> Option<usize> {
        let &(place, first) = self.datasets.get(&*end.dataset)?;
        let mut paths =
            std::iter::successors(end.field.as_deref(), |path| Some(path.rsplit_once('.')?.0));
        Some(
            first
                + paths
                    .find_map(|path| self.fields[place].get_index_of(path))
                    .map_or(0, |field| field + 1),
        )
    }
}
