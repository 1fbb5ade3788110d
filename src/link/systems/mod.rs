//! Connects systems: connectors, declared links, contracts, ties by name, and records of runs.
//!
//! It works on a finished ledger and marks all that it adds, so the same code serves one
//! repository and any number of saved ledgers.

mod boundaries;
mod capture;
mod column_checks;
mod contracts;
mod databases;
mod deletes;
mod escaping;
mod graph;
mod links;
mod masks;
mod notes;
mod plan;
mod propagate;
mod remotes;
mod route;
mod row;
mod rule;
mod runs;
mod sinks;
mod sources;

pub use remotes::defer_remote_tables;

use crate::ledger::{ConnectorKind, Ledger};
use databases::Databases;
use graph::Graph;
use propagate::Propagator;

pub fn connect_systems(ledger: &mut Ledger) {
    let Ledger { datasets, edges, gaps, contracts, pending, .. } = ledger;
    let mut graph = Graph::new(datasets, edges, gaps);
    let mut propagator = Propagator::default();
    let mut databases = Databases::new(pending);
    let sinks = || {
        pending.connectors.iter().filter_map(|connector| match &connector.job {
            ConnectorKind::Sink(sink) => Some((connector, sink)),
            ConnectorKind::Capture(_) => None,
        })
    };
    databases::report_unknown_systems(&mut graph, pending);
    contracts::add_topics(&mut graph, contracts);
    for (_, sink) in sinks() {
        sinks::add_topics(&mut graph, sink);
    }
    // Reads are matched first, so that a sink is not matched to the table that its rows come from.
    let mut remotes = remotes::RemoteMatches::default();
    remotes.tie(&mut graph, &mut databases, false);
    for connector in &pending.connectors {
        if let ConnectorKind::Capture(rule) = &connector.job {
            capture::add(&mut graph, &mut databases, &mut propagator, connector, rule);
        }
    }
    remotes.tie(&mut graph, &mut databases, true);
    remotes.add_edges(&mut graph, pending);
    for (connector, sink) in sinks() {
        sinks::add(&mut graph, &databases, &mut propagator, connector, sink);
    }
    contracts::tie(&mut graph, &mut propagator, contracts);
    links::add(&mut graph, &mut propagator, &pending.links);
    propagator.run(&mut graph, &pending.copies);
    contracts::annotate(&mut graph, contracts);
    sources::tie(&mut graph);
    runs::add(&mut graph, &databases, &pending.records);
    notes::add(&mut graph, &pending.policy.notes);
    boundaries::add(&mut graph);
    pending.originals = graph.finish();
}

/// Removes everything that `connect_systems` added.
pub fn disconnect_systems(ledger: &mut Ledger) {
    let Ledger { datasets, edges, gaps, contracts, pending, .. } = ledger;
    for original in pending.originals.drain(..) {
        if let Ok(place) = datasets.binary_search_by(|dataset| dataset.id.cmp(&original.id)) {
            datasets[place] = original;
        }
    }
    datasets.retain(|dataset| dataset.added_by.is_none());
    let deletes: Vec<_> = pending.connectors.iter().flat_map(|one| &one.deletes).collect();
    for dataset in datasets {
        dataset.fields.retain(|field| field.added_by.is_none());
        dataset.lifecycle.retain(|removal| !deletes.contains(&&removal.at));
        dataset.health.clear();
    }
    edges.retain(|edge| edge.added_by.is_none());
    for edge in edges {
        edge.class = edge.observed.take().and_then(|seen| seen.source_class).unwrap_or(edge.class);
    }
    gaps.retain(|gap| gap.added_by.is_none());
    // A dbt model's contract is its own, and was not tied here.
    let is_tied = |contract: &&mut crate::ledger::Contract| &*contract.format != "dbt";
    for contract in contracts.iter_mut().filter(is_tied) {
        contract.datasets.clear();
    }
}
