//! Adds boundary gaps where data enters or leaves the scanned repositories.

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::Graph;
use crate::ledger::{Added, Dataset, Edge, Gap, GapCode, Kind};

const BOUNDARY_ADVICE: &str = "scan the repository that does together with this one, or declare the hop with a [[link]] in fieldtrace.toml";

pub fn add(graph: &mut Graph) {
    let is_remote =
        |dataset: &Dataset| dataset.kind == Kind::Table && dataset.added_by == Some(Added::Join);
    // A name that is only known at run time has its own gap.
    let is_open_end = |dataset: &&Dataset| {
        dataset.kind == Kind::Topic && !dataset.name.contains('*')
            || dataset.is_dbt_source()
            || is_remote(dataset)
    };
    let mut ends: FxHashMap<_, [Option<&Edge>; 2]> =
        graph.datasets.iter().filter(is_open_end).map(|dataset| (&dataset.id, [None; 2])).collect();
    if ends.is_empty() {
        return;
    }
    for edge in graph.edges.iter().filter(|edge| edge.from.dataset != edge.to.dataset) {
        for (side, end) in [&edge.to, &edge.from].into_iter().enumerate() {
            ends.entry(&end.dataset).and_modify(|edges| _ = edges[side].get_or_insert(edge));
        }
    }
    let ambiguous: FxHashSet<_> = graph
        .gaps
        .iter()
        .filter(|gap| gap.code == GapCode::Ambiguous && gap.added_by.is_some())
        .flat_map(|gap| &gap.dataset)
        .collect();
    let mut gaps = Vec::new();
    for dataset in graph.datasets.iter().filter(|dataset| ends.contains_key(&dataset.id)) {
        let [written, read] = ends[&dataset.id];
        let step = read.or(written).and_then(Edge::principal_step).map(|step| step.position());
        let named = || dataset.fields.iter().flat_map(|field| &field.sites).min().cloned();
        let Some(at) = dataset.at.clone().or(step).or_else(named) else { continue };
        let noun = if dataset.is_dbt_source() { "source" } else { dataset.kind.as_str() };
        let (message, cause) = match (written, read) {
            (_, None) if dataset.kind == Kind::Topic => (
                format!("nothing here passes on what the topic {} holds", dataset.name),
                "topics are not read here".to_owned(),
            ),
            (None, Some(_)) if !ambiguous.contains(&dataset.id) => (
                format!("nothing here fills the {noun} {}", dataset.name),
                format!("{noun}s are filled elsewhere"),
            ),
            _ => continue,
        };
        gaps.push(
            Gap::new(GapCode::Boundary, at, message, BOUNDARY_ADVICE)
                .with_cause(cause)
                .with_dataset(&dataset.id),
        );
    }
    for gap in gaps {
        graph.add_gap(gap);
    }
}
