//! `broken-reference`: something names a field that a complete dataset does not have.

use super::Finding;
use super::uncertain::Uncertain;
use crate::analysis::index::Index;
use crate::ledger::policy::Rule;
use crate::ledger::{Class, Dataset, End, Gap, GapCode, Ledger, Text};
use crate::text::path;

pub fn find<'l>(index: &Index<'l>, uncertain: &Uncertain) -> Vec<Finding<'l>> {
    let ledger = index.ledger;
    let mut all: Vec<Finding> = Vec::new();
    for gap in ledger.gaps.iter().filter(|gap| gap.code == GapCode::Unresolved) {
        let Some(field) = gap
            .field
            .as_ref()
            .filter(|name| !name.contains(['$', '{']) && !gap.message.contains("${"))
        else {
            continue;
        };
        let searched: Vec<_> = gap.lacking.iter().filter_map(|id| ledger.dataset(id)).collect();
        // An intermediate step may have dropped a field that the table itself has.
        let lacking = searched
            .iter()
            .filter(|one| one.fields.iter().all(|own| !own.name.eq_ignore_ascii_case(field)));
        let nearest = lacking
            .map(|one| (closest_field(one, field), *one))
            .min_by_key(|(near, _)| near.map_or(usize::MAX, |(distance, _)| distance));
        let Some(id) = nearest.map(|(_, one)| &one.id).or(gap.dataset.as_ref()) else { continue };
        if all.last().is_some_and(|last| last.at == gap.at && last.end.field == gap.field) {
            continue;
        }
        let fix = match nearest.and_then(|(near, _)| near) {
            Some((0, new)) => format!("it is now called `{new}`"),
            Some((_, new)) => format!("did you mean `{new}`?"),
            None if let Some(at) = nearest.and_then(|(_, own)| own.dropped.get(field)) => {
                format!("it was dropped at {at}, so take it out here")
            }
            None => gap.next.to_string(),
        };
        let is_known = |one: &&Dataset| {
            !uncertain.datasets.contains(&one.id)
                && (one.complete || !one.kind.is_table())
                && !is_tied_by_name(ledger, gap, one)
        };
        let is_certain = !searched.is_empty()
            && searched.iter().all(is_known)
            && !uncertain.files.contains(&gap.at.file);
        let sink = gap.dataset.as_ref().filter(|own| *own != id).map(End::of_dataset);
        let job = sink.is_none().then(|| path::name(&gap.at.file).into());
        let finding = Finding::new(
            Rule::BrokenReference,
            ledger,
            End::of_field(id, field),
            gap.at.clone(),
            gap.message.to_string(),
            fix,
        );
        all.push(finding.error_if(is_certain).with_context(ledger, sink, job));
    }
    all
}

/// A connector may mean another table of that name.
fn is_tied_by_name(ledger: &Ledger, gap: &Gap, dataset: &Dataset) -> bool {
    let is_guess = |edge: &crate::ledger::Edge| {
        edge.class < Class::Declared
            && edge.tie.as_ref().is_some_and(|tie| tie.next.is_some())
            && edge.evidence.iter().any(|step| step.file == gap.at.file)
    };
    gap.added_by.is_some()
        && ledger.edges.iter().any(|edge| {
            (edge.from.dataset == dataset.id || edge.to.dataset == dataset.id) && is_guess(edge)
        })
}

/// The field that is most likely meant, with its edit distance. A former name has distance 0.
fn closest_field<'d>(dataset: &'d Dataset, name: &str) -> Option<(usize, &'d Text)> {
    let name = name.to_lowercase();
    let distance = |field: &'d crate::ledger::Field| {
        let own = field.name.to_lowercase();
        let distance = match strsim::osa_distance(&own, &name) {
            _ if field.formerly.iter().any(|old| old.eq_ignore_ascii_case(&name)) => 0,
            near if near <= name.len() / 3 => near,
            far if own.starts_with(&format!("{name}_")) || own.ends_with(&format!("_{name}")) => {
                far
            }
            _ => return None,
        };
        Some((distance, &field.name))
    };
    dataset
        .fields
        .iter()
        .filter(|field| field.name.len() + name.len() < 256)
        .filter_map(distance)
        .min()
}
