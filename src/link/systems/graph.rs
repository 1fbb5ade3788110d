//! An indexed, mutable view of a ledger's datasets, edges and gaps, used while connecting systems.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ledger::{Added, Connector, Database, Dataset, Edge, End, Field, Gap, Kind, Text};
use crate::limits;

/// An index into `Graph::datasets`, valid until `Graph::finish`.
pub type DatasetIndex = usize;

pub struct Graph<'l> {
    pub datasets: &'l mut Vec<Dataset>,
    pub edges: &'l mut Vec<Edge>,
    pub gaps: &'l mut Vec<Gap>,
    /// The numbers of datasets and of edges at the start. Those prefixes are sorted.
    original_lens: (usize, usize),
    added: FxHashMap<Text, DatasetIndex>,
    /// By their kinds and their names in lower case, which for a table is without qualifiers.
    by_name: FxHashMap<(Kind, String), Vec<DatasetIndex>>,
    /// Copies of datasets from before any change that `added_by` does not record.
    originals: BTreeMap<Text, Dataset>,
    /// Made when a dataset's fields are first asked for.
    field_index: FxHashMap<DatasetIndex, FieldIndex>,
}

/// By names in lower case.
#[derive(Default)]
struct FieldIndex {
    positions: FxHashMap<String, usize>,
    parents: FxHashSet<String>,
}

impl FieldIndex {
    fn push(&mut self, name: &str, position: usize) {
        let name = name.to_lowercase();
        self.parents.extend(name.rsplit_once('.').map(|(parent, _)| parent.into()));
        self.positions.entry(name).or_insert(position);
    }
}

fn name_key(dataset: &Dataset) -> (Kind, String) {
    match dataset.kind.is_table() {
        true => (Kind::Table, dataset.unqualified_name().to_lowercase()),
        false => (dataset.kind, dataset.name.to_lowercase()),
    }
}

impl<'l> Graph<'l> {
    pub fn new(
        datasets: &'l mut Vec<Dataset>,
        edges: &'l mut Vec<Edge>,
        gaps: &'l mut Vec<Gap>,
    ) -> Self {
        let sorted = (datasets.len(), edges.len());
        let mut called = FxHashMap::<_, Vec<_>>::default();
        for (node, dataset) in datasets.iter().enumerate() {
            called.entry(name_key(dataset)).or_default().push(node);
        }
        Self {
            datasets,
            edges,
            gaps,
            original_lens: sorted,
            added: FxHashMap::default(),
            by_name: called,
            originals: BTreeMap::new(),
            field_index: FxHashMap::default(),
        }
    }

    /// The datasets of this name, ignoring case. A view counts as a table.
    pub fn by_name(
        &self,
        kind: Kind,
        name: &str,
    ) -> impl Iterator<Item = (DatasetIndex, &Dataset)> {
        let nodes = self.by_name.get(&(kind, name.to_lowercase())).into_iter().flatten();
        nodes.map(|&node| (node, &self.datasets[node]))
    }

    /// Saves a copy of the dataset, so that a merge can undo later changes.
    pub fn save_original(&mut self, node: DatasetIndex) {
        let dataset = &self.datasets[node];
        if dataset.added_by.is_none() {
            self.originals.entry(dataset.id.clone()).or_insert_with(|| dataset.clone());
        }
    }

    /// Restores the sort order, and returns the saved originals.
    pub fn finish(self) -> Vec<Dataset> {
        for &node in self.field_index.keys() {
            let fields = &mut self.datasets[node].fields;
            let own = fields.iter().take_while(|field| field.added_by.is_none()).count();
            fields[own..].sort_by(|a, b| a.name.split('.').cmp(b.name.split('.')));
        }
        if self.datasets.len() > self.original_lens.0 {
            self.datasets.sort_by(|a, b| a.id.cmp(&b.id));
        }
        if self.edges.len() != self.original_lens.1 {
            self.edges.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()).then(b.class.cmp(&a.class)));
            self.edges.dedup_by(|later, first| {
                later.added_by.is_some() && later.sort_key() == first.sort_key()
            });
        }
        self.gaps.sort();
        self.gaps.dedup();
        self.originals.into_values().collect()
    }

    pub fn index_of(&self, id: &str) -> Option<DatasetIndex> {
        let old =
            self.datasets[..self.original_lens.0].binary_search_by(|dataset| (*dataset.id).cmp(id));
        old.ok().or_else(|| self.added.get(id).copied())
    }

    pub fn id(&self, node: DatasetIndex) -> &Text {
        &self.datasets[node].id
    }

    pub fn end(&self, node: DatasetIndex, field: Option<Text>) -> End {
        End { dataset: self.id(node).clone(), field }
    }

    pub fn of_kind(
        &self,
        predicate: fn(Kind) -> bool,
    ) -> impl Iterator<Item = (DatasetIndex, &Dataset)> + Clone {
        self.datasets.iter().enumerate().filter(move |(_, dataset)| predicate(dataset.kind))
    }

    pub fn topics(&self) -> impl Iterator<Item = (DatasetIndex, &Dataset)> + Clone {
        self.of_kind(|kind| kind == Kind::Topic)
    }

    /// The dataset of that id, which is added if it is new.
    pub fn find_or_add(&mut self, dataset: Dataset, by: Added) -> DatasetIndex {
        self.index_of(&dataset.id).unwrap_or_else(|| {
            self.added.insert(dataset.id.clone(), self.datasets.len());
            self.by_name.entry(name_key(&dataset)).or_default().push(self.datasets.len());
            self.datasets.push(Dataset { added_by: Some(by), ..dataset });
            self.datasets.len() - 1
        })
    }

    /// Finds or adds a placeholder for a table that the scanned code does not define.
    pub fn placeholder_table(
        &mut self,
        database: &Database,
        name: &str,
        by: Added,
    ) -> DatasetIndex {
        let table = Dataset::with_unknown_fields(
            Kind::Table,
            &database.address(),
            &name.to_lowercase(),
            name.into(),
        );
        self.find_or_add(table, by)
    }

    fn field_index(&mut self, node: DatasetIndex) -> &mut FieldIndex {
        self.field_index.entry(node).or_insert_with(|| {
            let mut fields = FieldIndex::default();
            let listed = self.datasets[node].fields.iter().enumerate();
            for (position, field) in listed {
                fields.push(&field.name, position);
            }
            fields
        })
    }

    /// Finds a field, ignoring case.
    pub fn field(&mut self, node: DatasetIndex, path: &str) -> Option<&mut Field> {
        let position = *self.field_index(node).positions.get(&path.to_lowercase())?;
        Some(&mut self.datasets[node].fields[position])
    }

    pub fn field_name(&mut self, node: DatasetIndex, path: &str) -> Option<Text> {
        self.field(node, path).map(|field| field.name.clone())
    }

    pub fn has_members(&mut self, node: DatasetIndex, path: &str) -> bool {
        self.field_index(node).parents.contains(&path.to_lowercase())
    }

    /// The field's name as the dataset spells it. A missing field is added with its parents, unless
    /// the dataset is complete or a limit is reached.
    pub fn find_or_add_field(&mut self, node: DatasetIndex, path: &str, by: Added) -> Option<Text> {
        if let Some(field) = self.field(node, path) {
            // A field that only a contract declared is now known to be produced.
            field.added_by = field.added_by.map(|old| old.min(by));
            return Some(field.name.clone());
        }
        let fits = path.matches('.').count() <= limits::MEMBER_DEPTH
            && self.datasets[node].fields.len() < limits::COLUMNS;
        let name: Text = match path.rsplit_once('.') {
            _ if !fits => return None,
            Some((parent, last)) => {
                format!("{}.{last}", self.find_or_add_field(node, parent, by)?).into()
            }
            None if self.datasets[node].complete => return None,
            None => path.into(),
        };
        let position = self.datasets[node].fields.len();
        self.field_index(node).push(&name, position);
        self.datasets[node].fields.push(Field {
            name: name.clone(),
            added_by: Some(by),
            ..Field::default()
        });
        Some(name)
    }

    pub fn add_edge(&mut self, edge: Edge, by: Added) {
        self.edges.push(Edge { added_by: Some(by), ..edge });
    }

    pub fn add_gap(&mut self, gap: Gap) {
        self.gaps.push(Gap { added_by: Some(Added::Join), ..gap });
    }

    /// Adds a connector's own gaps, attached to the source and target of `hop` if it is given.
    pub fn add_connector_gaps(
        &mut self,
        connector: &Connector,
        hop: Option<(DatasetIndex, DatasetIndex)>,
    ) {
        for gap in &connector.gaps {
            let (reads, dataset) =
                hop.map(|(from, to)| (self.id(from).clone(), self.id(to).clone())).unzip();
            self.add_gap(Gap { dataset, reads: Vec::from_iter(reads), ..gap.clone() });
        }
    }

    /// The pairs of datasets that have an edge between them.
    pub fn connected_pairs(&self) -> FxHashSet<(Text, Text)> {
        self.edges.iter().map(|edge| (edge.from.dataset.clone(), edge.to.dataset.clone())).collect()
    }
}
