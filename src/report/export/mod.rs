//! The ledger in the formats of other tools.

pub mod archimate;
pub mod csv;
mod namespace;
pub mod openlineage;
pub mod prov;

use std::collections::{BTreeMap, BTreeSet};

use crate::ledger::{Class, Edge, End, Field, Ledger, Text};

/// `unknown` edges are left out, because a data catalog would show them as facts.
fn is_exportable(edge: &Edge) -> bool {
    edge.class > Class::Unknown
}

/// The name of an edge's job, or else its file.
fn job_name(edge: &Edge) -> &Text {
    edge.by.as_ref().or(edge.evidence.last().map(|step| &step.file)).unwrap_or(&edge.to.dataset)
}

/// The exportable edges, by target dataset and job name.
fn jobs(ledger: &Ledger) -> BTreeMap<(&Text, &Text), Vec<&Edge>> {
    let mut jobs = BTreeMap::<_, Vec<_>>::new();
    for edge in ledger.edges.iter().filter(|edge| is_exportable(edge)) {
        jobs.entry((&edge.to.dataset, job_name(edge))).or_default().push(edge);
    }
    jobs
}

/// Every field, and then those that only edges name, such as members of a struct.
fn fields(ledger: &Ledger) -> impl Iterator<Item = (End, Option<&Field>)> + Clone {
    let listed = ledger
        .datasets
        .iter()
        .flat_map(|dataset| dataset.fields.iter().map(|field| (&dataset.id, field)));
    let known: rustc_hash::FxHashSet<_> =
        listed.clone().map(|(id, field)| (id, &field.name)).collect();
    let ends = ledger.edges.iter().flat_map(|edge| [&edge.from, &edge.to]);
    let unlisted: BTreeSet<_> = ends
        .filter(|end| {
            end.field.as_ref().is_some_and(|field| !known.contains(&(&end.dataset, field)))
        })
        .collect();
    let unlisted = Vec::from_iter(unlisted).into_iter().map(|end| (end.clone(), None));
    listed.map(|(id, field)| (End::of_field(id, &field.name), Some(field))).chain(unlisted)
}

/// How many gaps leave each dataset in doubt.
fn gap_counts(ledger: &Ledger) -> impl Fn(&str) -> usize {
    let mut counts = rustc_hash::FxHashMap::<&str, usize>::default();
    for id in ledger.gaps.iter().flat_map(|gap| &gap.dataset) {
        *counts.entry(id).or_default() += 1;
    }
    move |id| counts.get(id).copied().unwrap_or(0)
}
