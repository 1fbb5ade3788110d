//! A dbt source that nothing here fills is taken to be loaded from the one table of another
//! system that has its name and all its known columns.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::databases::{split_name, toml_string};
use super::graph::Graph;
use crate::ledger::{
    Added, Class, Dataset, Edge, End, Evidence, Gap, GapCode, Text, Tie, Transform, names,
};

pub fn tie(graph: &mut Graph) {
    let sources: Vec<_> = graph.datasets.iter().filter(|dataset| dataset.is_dbt_source()).collect();
    let warehouses: FxHashSet<_> = sources.iter().map(|source| &source.system).collect();
    if sources.is_empty() || graph.datasets.iter().all(|other| other.system == sources[0].system) {
        return;
    }
    let mut tables = FxHashMap::<_, Vec<_>>::default();
    for table in graph
        .datasets
        .iter()
        .filter(|table| table.kind.is_table() && table.complete && !table.is_dbt_source())
    {
        tables.entry(table.unqualified_name().to_lowercase()).or_default().push(table);
    }
    let filled: FxHashSet<_> = graph.edges.iter().map(|edge| &edge.to.dataset).collect();
    let (mut edges, mut gaps) = (Vec::new(), Vec::new());
    for source in sources.iter().filter(|source| !filled.contains(&source.id)) {
        let Some(at) = source.at.clone() else { continue };
        // Another warehouse's model counts only if its schema matches too.
        let may_fill = |table: &&&Dataset| {
            let schemas = split_name(&table.name).1.zip(split_name(&source.name).1);
            table.system != source.system
                && (!warehouses.contains(&table.system)
                    || schemas.is_some_and(|(a, b)| a.eq_ignore_ascii_case(b)))
        };
        let named = tables
            .get(&source.unqualified_name().to_lowercase())
            .into_iter()
            .flatten()
            .filter(may_fill);
        let candidates: Vec<_> =
            named.filter_map(|table| Some((table, copy_edges(table, source)?))).collect();
        let Some((table, copies)) = candidates.first() else { continue };
        let lines = suggested_link(graph.datasets, table, source);
        let gap = if let [_] = &candidates[..] {
            let tie = Some(Arc::new(Tie {
                why: "the table has the source's name and columns".into(),
                next: Some(lines.as_str().into()),
            }));
            edges.extend(copies.iter().map(|edge| Edge { tie: tie.clone(), ..edge.clone() }));
            let message = format!(
                "{} is taken to be loaded from {} of the system {}, by its name and columns",
                source.name, table.name, table.system
            );
            Gap::new(
                GapCode::Boundary,
                at,
                message,
                format!("if that is right, add to fieldtrace.toml:\n{lines}"),
            )
        } else {
            let message = format!(
                "{} may be loaded from any of {} tables of that name and shape",
                source.name,
                candidates.len()
            );
            let reads = candidates.iter().map(|(table, _)| table.id.clone()).collect();
            Gap {
                reads,
                ..Gap::new(
                    GapCode::Ambiguous,
                    at,
                    message,
                    format!("say which in fieldtrace.toml, such as:\n{lines}"),
                )
            }
        };
        gaps.push(gap.with_dataset(&source.id));
    }
    for edge in edges {
        graph.add_edge(edge, Added::Join);
    }
    for gap in gaps {
        graph.add_gap(gap);
    }
}

/// The `[[link]]` that would declare the hop, with the shortest name that means only this table.
fn suggested_link(datasets: &[Dataset], table: &Dataset, source: &Dataset) -> String {
    let has_same_name = |other: &&Dataset| {
        let has_name =
            |name: &Text| split_name(name).2.eq_ignore_ascii_case(table.unqualified_name());
        other.id != source.id && other.aliases.iter().chain([&other.name]).any(has_name)
    };
    let others = || datasets.iter().filter(has_same_name);
    let is_only = |name: &String| {
        names::matching(others(), name) == [End { dataset: table.id.clone(), field: None }]
    };
    let from = [table.name.to_string(), format!("{}/{}", table.system, table.name)]
        .into_iter()
        .find(is_only);
    let to =
        source.aliases.iter().find(|alias| alias.starts_with("source.")).unwrap_or(&source.name);
    format!(
        "[[link]]\nfrom = {}\nto = {}",
        toml_string(from.as_deref().unwrap_or(&table.id)),
        toml_string(to)
    )
}

/// An edge for each column of the source. `None` if the table lacks one, or the source has none.
fn copy_edges(table: &Dataset, source: &Dataset) -> Option<Vec<Edge>> {
    let end = |dataset: &Dataset, field: &Text| End {
        dataset: dataset.id.clone(),
        field: Some(field.clone()),
    };
    let copy = |column: &Text| {
        let origin = table.fields.iter().find(|field| field.name.eq_ignore_ascii_case(column))?;
        let evidence = source.at.iter().chain(&origin.at).cloned().map(Evidence::at).collect();
        Some(Edge::new(
            end(table, &origin.name),
            end(source, column),
            Transform::Copy,
            Class::Inferred,
            evidence,
        ))
    };
    // Loaders add columns of their own, and start their names with `_`.
    let is_data = |name: &&Text| {
        !name.contains('.') && (!name.starts_with('_') || table.field(name).is_some())
    };
    let columns = source.fields.iter().map(|field| &field.name).filter(is_data);
    columns.map(copy).collect::<Option<Vec<_>>>().filter(|edges| !edges.is_empty())
}
