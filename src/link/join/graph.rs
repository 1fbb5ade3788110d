//! An indexed, mutable view of a ledger's datasets, edges and gaps, used while connecting systems.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ledger::{Added, Connector, Database, Dataset, Edge, End, Field, Gap, Kind, Text};
use crate::limits;

/// An index into `Graph::datasets`, valid until `Graph::finish`.
pub type Node = usize;

pub struct Graph<'l> {
    pub datasets: &'l mut Vec<Dataset>,
    pub edges: &'l mut Vec<Edge>,
    pub gaps: &'l mut Vec<Gap>,
    /// The numbers of datasets and of edges at the start. Those prefixes are sorted.
    sorted: (usize, usize),
    added: FxHashMap<Text, Node>,
    /// By their kinds and their names in lower case, which for a table is without qualifiers.
    called: FxHashMap<(Kind, String), Vec<Node>>,
    /// Copies of datasets from before any change that `added_by` does not record.
    originals: BTreeMap<Text, Dataset>,
    /// Made when a dataset's fields are first asked for.
    fields: FxHashMap<Node, Fields>,
}

/// By names in lower case.
#[derive(Default)]
struct Fields {
    places: FxHashMap<String, usize>,
    holders: FxHashSet<String>,
}

impl Fields {
    fn push(&mut self, name: &str, position: usize) {
        let name = name.to_lowercase();
        self.holders.extend(name.rsplit_once('.').map(|(parent, _)| parent.into()));
        self.places.entry(name).or_insert(position);
    }
}

fn calling(dataset: &Dataset) -> (Kind, String) {
    match dataset.kind.is_table() {
        true => (Kind::Table, dataset.last_name().to_lowercase()),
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
            called.entry(calling(dataset)).or_default().push(node);
        }
        Self {
            datasets,
            edges,
            gaps,
            sorted,
            added: FxHashMap::default(),
            called,
            originals: BTreeMap::new(),
            fields: FxHashMap::default(),
        }
    }

    /// The datasets of this name, ignoring case. A view counts as a table.
    pub fn called(&self, kind: Kind, name: &str) -> impl Iterator<Item = (Node, &Dataset)> {
        let nodes = self.called.get(&(kind, name.to_lowercase())).into_iter().flatten();
        nodes.map(|&node| (node, &self.datasets[node]))
    }

    /// Saves a copy of the dataset, so that a merge can undo later changes.
    pub fn keep(&mut self, node: Node) {
        let dataset = &self.datasets[node];
        if dataset.added_by.is_none() {
            self.originals.entry(dataset.id.clone()).or_insert_with(|| dataset.clone());
        }
    }

    /// Restores the sort order, and returns the saved originals.
    pub fn finish(self) -> Vec<Dataset> {
        for &node in self.fields.keys() {
            let fields = &mut self.datasets[node].fields;
            let own = fields.iter().take_while(|field| field.added_by.is_none()).count();
            fields[own..].sort_by(|a, b| a.name.split('.').cmp(b.name.split('.')));
        }
        if self.datasets.len() > self.sorted.0 {
            self.datasets.sort_by(|a, b| a.id.cmp(&b.id));
        }
        if self.edges.len() != self.sorted.1 {
            self.edges.sort_by(|a, b| a.key().cmp(&b.key()).then(b.class.cmp(&a.class)));
            self.edges
                .dedup_by(|later, first| later.added_by.is_some() && later.key() == first.key());
        }
        self.gaps.sort();
        self.gaps.dedup();
        self.originals.into_values().collect()
    }

    pub fn node(&self, id: &str) -> Option<Node> {
        let old = self.datasets[..self.sorted.0].binary_search_by(|dataset| (*dataset.id).cmp(id));
        old.ok().or_else(|| self.added.get(id).copied())
    }

    pub fn id(&self, node: Node) -> &Text {
        &self.datasets[node].id
    }

    pub fn end(&self, node: Node, field: Option<Text>) -> End {
        End { dataset: self.id(node).clone(), field }
    }

    pub fn of_kind(
        &self,
        predicate: fn(Kind) -> bool,
    ) -> impl Iterator<Item = (Node, &Dataset)> + Clone {
        self.datasets.iter().enumerate().filter(move |(_, dataset)| predicate(dataset.kind))
    }

    pub fn topics(&self) -> impl Iterator<Item = (Node, &Dataset)> + Clone {
        self.of_kind(|kind| kind == Kind::Topic)
    }

    /// The dataset of that id, which is added if it is new.
    pub fn ensure(&mut self, dataset: Dataset, by: Added) -> Node {
        self.node(&dataset.id).unwrap_or_else(|| {
            self.added.insert(dataset.id.clone(), self.datasets.len());
            self.called.entry(calling(&dataset)).or_default().push(self.datasets.len());
            self.datasets.push(Dataset { added_by: Some(by), ..dataset });
            self.datasets.len() - 1
        })
    }

    /// Finds or adds a placeholder for a table that the scanned code does not define.
    pub fn stand_in(&mut self, database: &Database, name: &str, by: Added) -> Node {
        let table =
            Dataset::open(Kind::Table, &database.address(), &name.to_lowercase(), name.into());
        self.ensure(table, by)
    }

    fn fields(&mut self, node: Node) -> &mut Fields {
        self.fields.entry(node).or_insert_with(|| {
            let mut fields = Fields::default();
            let listed = self.datasets[node].fields.iter().enumerate();
            for (position, field) in listed {
                fields.push(&field.name, position);
            }
            fields
        })
    }

    /// Finds a field, ignoring case.
    pub fn field(&mut self, node: Node, path: &str) -> Option<&mut Field> {
        let position = *self.fields(node).places.get(&path.to_lowercase())?;
        Some(&mut self.datasets[node].fields[position])
    }

    pub fn spelling(&mut self, node: Node, path: &str) -> Option<Text> {
        self.field(node, path).map(|field| field.name.clone())
    }

    pub fn has_members(&mut self, node: Node, path: &str) -> bool {
        self.fields(node).holders.contains(&path.to_lowercase())
    }

    /// The field's name as the dataset spells it. A missing field is added with its parents, unless
    /// the dataset is complete or a limit is reached.
    pub fn note(&mut self, node: Node, path: &str, by: Added) -> Option<Text> {
        if let Some(field) = self.field(node, path) {
            // A field that only a contract declared is now known to be produced.
            field.added_by = field.added_by.map(|old| old.min(by));
            return Some(field.name.clone());
        }
        let fits = path.matches('.').count() <= limits::MEMBER_DEPTH
            && self.datasets[node].fields.len() < limits::COLUMNS;
        let name: Text = match path.rsplit_once('.') {
            _ if !fits => return None,
            Some((parent, last)) => format!("{}.{last}", self.note(node, parent, by)?).into(),
            None if self.datasets[node].complete => return None,
            None => path.into(),
        };
        let position = self.datasets[node].fields.len();
        self.fields(node).push(&name, position);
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
    pub fn add_doubts(&mut self, connector: &Connector, hop: Option<(Node, Node)>) {
        for gap in &connector.gaps {
            let (reads, dataset) =
                hop.map(|(from, to)| (self.id(from).clone(), self.id(to).clone())).unzip();
            self.add_gap(Gap { dataset, reads: Vec::from_iter(reads), ..gap.clone() });
        }
    }

    /// The pairs of datasets that have an edge between them.
    pub fn pairs(&self) -> FxHashSet<(Text, Text)> {
        self.edges.iter().map(|edge| (edge.from.dataset.clone(), edge.to.dataset.clone())).collect()
    }
}
