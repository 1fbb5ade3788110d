//! An adjacency index of the ledger's edges, by dataset and field.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::ledger::{Class, Edge, End, Kind, Ledger, Role};

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Up,
    Down,
}

impl Direction {
    /// The end that a walk in this direction comes from, and the one that it goes to.
    pub fn ends(self, edge: &Edge) -> (&End, &End) {
        match self {
            Self::Up => (&edge.to, &edge.from),
            Self::Down => (&edge.from, &edge.to),
        }
    }

    /// The end that an edge leads a field to. If the edge copies a parent struct, this is the same
    /// member of the copy.
    pub fn follow(self, edge: &Edge, field: Option<&str>) -> End {
        let (near, far) = self.ends(edge);
        let member = || {
            let member =
                field?.strip_prefix(near.field.as_deref()?).filter(|rest| rest.starts_with('.'))?;
            let path = format!("{}{member}", far.field.as_ref()?);
            ((edge.whole || edge.transform.is_identity())
                && path.matches('.').count() <= crate::limits::MEMBER_DEPTH)
                .then_some(path)
        };
        End { dataset: far.dataset.clone(), field: member().map(Into::into).or(far.field.clone()) }
    }
}

/// Whether a value originates in a place, is derived there, or comes from outside the repository.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    /// The repository defines the place, and no other dataset fills it.
    Authoritative,
    Derived,
    /// The repository only reads the place.
    External,
}

impl Standing {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Authoritative => "authoritative",
            Self::Derived => "derived",
            Self::External => "external",
        }
    }
}

#[derive(Clone)]
pub struct Index<'l> {
    pub ledger: &'l Ledger,
    /// By the dataset that they leave from, for each direction.
    edges: Arc<[FxHashMap<&'l str, Vec<&'l Edge>>; 2]>,
    dataset_graph: Arc<OnceLock<DiGraphMap<usize, ()>>>,
}

/// The indexes of ledgers that can neither change nor be freed, so that an address identifies each.
static KEPT: Mutex<Vec<Index<'static>>> = Mutex::new(Vec::new());

impl<'l> Index<'l> {
    /// Builds a ledger's index now, and makes [`Self::new`] free for it: for a process that asks many questions.
    pub fn keep(ledger: &'static Ledger) {
        let index = Index::new(ledger);
        index.dataset_graph();
        KEPT.lock().unwrap_or_else(PoisonError::into_inner).push(index);
    }

    pub fn new(ledger: &'l Ledger) -> Self {
        let kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        let found = kept.iter().find(|index| std::ptr::eq(index.ledger, ledger)).cloned();
        drop(kept);
        match found {
            Some(index) => index,
            None => Self::build(ledger),
        }
    }

    fn build(ledger: &'l Ledger) -> Self {
        let by = |direction: Direction| {
            let mut edges = FxHashMap::<_, Vec<_>>::default();
            for edge in &ledger.edges {
                edges.entry(&*direction.ends(edge).0.dataset).or_default().push(edge);
            }
            for list in edges.values_mut() {
                list.sort_by_key(|edge| &direction.ends(edge).0.field);
            }
            edges
        };
        let edges = Arc::new([by(Direction::Up), by(Direction::Down)]);
        Self { ledger, edges, dataset_graph: Arc::default() }
    }

    /// Which datasets feed which, by their places in the ledger.
    pub fn dataset_graph(&self) -> &DiGraphMap<usize, ()> {
        self.dataset_graph.get_or_init(|| {
            let ledger = self.ledger;
            let pairs: FxHashSet<_> =
                ledger.edges.iter().map(|edge| (&edge.from.dataset, &edge.to.dataset)).collect();
            let mut places: Vec<_> = pairs
                .into_iter()
                .filter_map(|(from, to)| Some((ledger.index_of(from)?, ledger.index_of(to)?)))
                .collect();
            places.sort_unstable();
            places.into_iter().collect()
        })
    }

    /// Every edge of the dataset on that side.
    pub fn dataset_edges(&self, dataset: &str, direction: Direction) -> &[&'l Edge] {
        self.edges[direction as usize].get(dataset).map_or(&[], Vec::as_slice)
    }

    /// The edges of exactly this field, or with `None` those that name no field on this side.
    pub fn field_edges(
        &self,
        dataset: &str,
        field: Option<&str>,
        direction: Direction,
    ) -> &[&'l Edge] {
        let all = self.dataset_edges(dataset, direction);
        let own = |edge: &&'l Edge| direction.ends(edge).0.field.as_deref();
        &all[all.partition_point(|edge| own(edge) < field)
            ..all.partition_point(|edge| own(edge) <= field)]
    }

    /// The edges of a field, of its nested fields, and of the fields that hold it. Where a struct
    /// is copied whole, only the edge at the field's own level counts.
    pub fn value_edges(&self, dataset: &str, field: &str, direction: Direction) -> Vec<&'l Edge> {
        let all = self.dataset_edges(dataset, direction);
        let near = |edge: &&'l Edge| direction.ends(edge).0.field.as_deref().unwrap_or_default();
        let mut edges = self.field_edges(dataset, Some(field), direction).to_vec();
        for (dot, _) in field.rmatch_indices('.') {
            let outer = self.field_edges(dataset, Some(&field[..dot]), direction).iter();
            let fresh: Vec<_> =
                outer.filter(|outer| !edges.iter().any(|inner| implies(outer, inner))).collect();
            edges.extend(fresh);
        }
        let own = edges.len();
        let prefix = format!("{field}.");
        let members = all[all.partition_point(|edge| near(edge) < &*prefix)..].iter();
        for &inner in members.take_while(|edge| near(edge).starts_with(&prefix)) {
            let holder = near(&inner).rsplit_once('.').map(|(holder, _)| holder);
            let outer = self.field_edges(dataset, holder, direction).iter().chain(&edges[..own]);
            if !outer.into_iter().any(|outer| implies(outer, inner)) {
                edges.push(inner);
            }
        }
        edges
    }

    /// The end that an edge leads a field to. A source that has no known members keeps its own name, if the member was
    /// known when the ledger was made and still did not reach it.
    pub fn follow(&self, edge: &Edge, field: Option<&str>, direction: Direction) -> End {
        let end = direction.follow(edge, field);
        let fields =
            |end: &End| self.ledger.dataset(&end.dataset).into_iter().flat_map(|it| &it.fields);
        let is_plain = direction == Direction::Up
            && end != edge.from
            && fields(&edge.to).any(|own| Some(&*own.name) == field)
            && edge.from.field.as_deref().is_some_and(|holder| {
                let prefix = format!("{holder}.");
                !fields(&edge.from).any(|own| own.name.starts_with(&prefix))
            });
        if is_plain { edge.from.clone() } else { end }
    }

    /// The edges that leave a field, and those that leave its dataset and may carry any field.
    pub fn outgoing(&self, end: &End) -> impl Iterator<Item = &'l Edge> {
        let own =
            end.field.as_ref().map(|field| self.value_edges(&end.dataset, field, Direction::Down));
        let whole = self.field_edges(&end.dataset, None, Direction::Down).iter().copied();
        own.into_iter()
            .flatten()
            .chain(whole.filter(|edge| edge.role == Role::Direct && edge.star.is_none()))
    }

    /// The edges into a field itself that carry a value.
    pub fn sources(&self, dataset: &str, field: &str) -> impl Iterator<Item = &'l Edge> {
        self.field_edges(dataset, Some(field), Direction::Up)
            .iter()
            .copied()
            .filter(|edge| edge.role == Role::Direct)
    }

    pub fn kind(&self, end: &End) -> Option<Kind> {
        self.ledger.dataset(&end.dataset).map(|dataset| dataset.kind)
    }

    pub fn standing(&self, end: &End) -> Standing {
        let Some(dataset) = self.ledger.dataset(&end.dataset) else { return Standing::External };
        let incoming = match &end.field {
            Some(field) => &self.value_edges(&end.dataset, field, Direction::Up),
            None => self.dataset_edges(&end.dataset, Direction::Up),
        };
        // A request stores nothing, so the table that it fills counts as the origin.
        let is_request = |end: &End| {
            self.ledger.dataset(&end.dataset).is_some_and(|it| it.kind == Kind::Endpoint)
        };
        let fills = |edge: &&Edge| {
            (edge.to.field.is_some() || edge.role == Role::Direct)
                && edge.from != edge.to
                && !is_request(&edge.from)
                && (end.field.is_some() || edge.from.dataset != end.dataset)
        };
        // A constant or a count in a query's result is derived too, though no edge leads to it.
        let is_computed =
            end.field.as_ref().and_then(|name| dataset.field(name)).is_some_and(|field| {
                field.logic.is_some() && dataset.fields.iter().all(|other| other.logic.is_some())
            });
        if is_request(end) && incoming.is_empty() {
            Standing::External
        } else if dataset.kind != Kind::Table || is_computed || incoming.iter().any(fills) {
            Standing::Derived
        } else if dataset.at.is_some() {
            Standing::Authoritative
        } else {
            Standing::External
        }
    }

    /// Everything that the value of `start` reaches.
    pub fn downstream(&self, start: &End) -> FxHashSet<End> {
        let mut seen = FxHashSet::default();
        let mut todo = vec![start.clone()];
        while let Some(end) = todo.pop() {
            let edges = match &end.field {
                Some(field) => &self.value_edges(&end.dataset, field, Direction::Down),
                None => self.dataset_edges(&end.dataset, Direction::Down),
            };
            for edge in
                edges.iter().filter(|edge| edge.role == Role::Direct && edge.class > Class::Unknown)
            {
                let field = Direction::Down
                    .follow(edge, end.field.as_deref())
                    .field
                    .filter(|_| end.field.is_some());
                let next = End { dataset: edge.to.dataset.clone(), field };
                if seen.insert(next.clone()) {
                    todo.push(next);
                }
            }
        }
        seen
    }
}

/// Whether `inner` is what `outer` does to one member of the struct that it copies.
fn implies(outer: &Edge, inner: &Edge) -> bool {
    fn member<'e>(outer: &End, inner: &'e End) -> Option<&'e str> {
        let path = inner.field.as_deref()?.strip_prefix(outer.field.as_deref()?)?;
        path.strip_prefix('.').filter(|_| outer.dataset == inner.dataset)
    }
    let paths = member(&outer.from, &inner.from).zip(member(&outer.to, &inner.to));
    outer.transform == inner.transform && paths.is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
}
