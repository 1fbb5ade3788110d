//! Sorts the datasets on one side of a trace by how much each matters to the person who asked.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{Direction, TraceNode, TraceSide};
use crate::ledger::{Dataset, Kind, Ledger, Role};

/// What a dataset is to a value, the most important first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// A table, file or topic in which it starts.
    Origin,
    ThirdParty,
    Log,
    /// A dashboard or a metric.
    Dashboard,
    Mart,
    /// An application's table, a file, an index, or a model that no other reads.
    Store,
    Topic,
    Cache,
    Endpoint,
    /// It only passes the value on.
    OnTheWay,
}

/// The nodes of one dataset that the value travels to or from, the surest and nearest first.
pub struct Stop<'s, 'l> {
    pub part: Part,
    pub dataset: &'l Dataset,
    pub nodes: Vec<&'s TraceNode<'l>>,
}

/// Ordered by part, and then by name.
pub fn stops<'s, 'l>(ledger: &'l Ledger, side: &'s TraceSide<'l>) -> Vec<Stop<'s, 'l>> {
    let mut by_dataset = BTreeMap::<_, Vec<_>>::new();
    for node in side.nodes[1..].iter().filter(|node| !node.is_indirect) {
        by_dataset.entry(&node.end.dataset).or_default().push(node);
    }
    let is_table = |id: &str| ledger.dataset(id).is_some_and(|dataset| dataset.kind.is_table());
    let onward = side.edges.iter().filter(|edge| {
        edge.role == Role::Direct
            && edge.from.dataset != edge.to.dataset
            && is_table(&edge.to.dataset)
    });
    let feeds_tables: FxHashSet<_> = onward.map(|edge| &edge.from.dataset).collect();
    let stop = |(id, mut nodes): (&'s crate::ledger::Text, Vec<&'s TraceNode<'l>>)| {
        let dataset = ledger.dataset(id)?;
        let is_origin = nodes.iter().any(|node| node.is_terminal);
        let part = match dataset.kind {
            _ if side.direction == Direction::Up && !is_origin => Part::OnTheWay,
            Kind::Endpoint => Part::Endpoint,
            Kind::External => Part::ThirdParty,
            Kind::Cache => Part::Cache,
            _ if side.direction == Direction::Up => Part::Origin,
            Kind::Log => Part::Log,
            Kind::Exposure | Kind::Metric => Part::Dashboard,
            Kind::Topic => Part::Topic,
            _ if is_mart(dataset) => Part::Mart,
            Kind::Table if dataset.property("resource").is_none() => Part::Store,
            Kind::Table | Kind::View if feeds_tables.contains(id) => Part::OnTheWay,
            _ => Part::Store,
        };
        nodes.retain(|node| node.is_terminal || side.direction == Direction::Down || !is_origin);
        Some(Stop { part, dataset, nodes })
    };
    let mut stops: Vec<_> = by_dataset.into_iter().filter_map(stop).collect();
    stops.sort_by_key(|stop| (stop.part, &stop.dataset.name));
    stops
}

/// By the custom of naming a folder, a schema or a model so.
fn is_mart(dataset: &Dataset) -> bool {
    let file = dataset.at.as_ref().map_or("", |at| &at.file);
    let mut words = [file, &dataset.name]
        .into_iter()
        .flat_map(|text| text.split(|c: char| !c.is_alphanumeric()));
    dataset.kind.is_table()
        && dataset.property("resource").is_none_or(|resource| resource == "model")
        && words.any(|word| {
            ["mart", "marts", "datamart"].iter().any(|own| word.eq_ignore_ascii_case(own))
        })
}
