//! The ledger's edges, by their ends.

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
}

/// Whether a value starts here.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    /// The repository defines the place, and no other dataset fills it.
    Authoritative,
    Derived,
    /// The repository only reads it.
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

pub struct Index<'l> {
    pub ledger: &'l Ledger,
    /// By the dataset that they leave from, for each direction.
    edges: [FxHashMap<&'l str, Vec<&'l Edge>>; 2],
}

impl<'l> Index<'l> {
    pub fn new(ledger: &'l Ledger) -> Self {
        let by = |direction: Direction| {
            let mut edges = FxHashMap::<_, Vec<_>>::default();
            for edge in &ledger.edges {
                edges.entry(&*direction.ends(edge).0.dataset).or_default().push(edge);
            }
            edges
                .values_mut()
                .for_each(|list| list.sort_by_key(|edge| &direction.ends(edge).0.field));
            edges
        };
        Self { ledger, edges: [by(Direction::Up), by(Direction::Down)] }
    }

    /// Every edge of the dataset on that side.
    pub fn of_dataset(&self, dataset: &str, direction: Direction) -> &[&'l Edge] {
        self.edges[direction as usize].get(dataset).map_or(&[], Vec::as_slice)
    }

    /// The edges of exactly this field, or with `None` those that name no field on this side.
    pub fn of_field(
        &self,
        dataset: &str,
        field: Option<&str>,
        direction: Direction,
    ) -> &[&'l Edge] {
        let all = self.of_dataset(dataset, direction);
        let own = |edge: &&'l Edge| direction.ends(edge).0.field.as_deref();
        &all[all.partition_point(|edge| own(edge) < field)
            ..all.partition_point(|edge| own(edge) <= field)]
    }

    pub fn standing(&self, end: &End) -> Standing {
        let Some(dataset) = self.ledger.dataset(&end.dataset) else { return Standing::External };
        let incoming = self.of_dataset(&end.dataset, Direction::Up);
        let fills = |edge: &&Edge| {
            let is_own = end.field.is_none() || edge.to.field == end.field;
            is_own
                && (edge.to.field.is_some() || edge.role == Role::Direct)
                && edge.from != edge.to
                && (end.field.is_some() || edge.from.dataset != end.dataset)
        };
        // A constant or a count in a query's result is derived too, though no edge leads to it.
        let is_computed =
            end.field.as_ref().and_then(|name| dataset.field(name)).is_some_and(|field| {
                field.logic.is_some() && dataset.fields.iter().all(|other| other.logic.is_some())
            });
        match () {
            _ if dataset.kind != Kind::Table || is_computed || incoming.iter().any(fills) => {
                Standing::Derived
            }
            _ if dataset.at.is_some() => Standing::Authoritative,
            _ => Standing::External,
        }
    }

    /// Everything that the value of `start` reaches.
    pub fn downstream(&self, start: &End) -> FxHashSet<End> {
        let (mut seen, mut todo) = (FxHashSet::default(), vec![start.clone()]);
        while let Some(end) = todo.pop() {
            let edges = match &end.field {
                Some(field) => self.of_field(&end.dataset, Some(field), Direction::Down),
                None => self.of_dataset(&end.dataset, Direction::Down),
            };
            for edge in
                edges.iter().filter(|edge| edge.role == Role::Direct && edge.class > Class::Unknown)
            {
                let field = edge.to.field.clone().filter(|_| end.field.is_some());
                let next = End { dataset: edge.to.dataset.clone(), field };
                if seen.insert(next.clone()) {
                    todo.push(next);
                }
            }
        }
        seen
    }
}
