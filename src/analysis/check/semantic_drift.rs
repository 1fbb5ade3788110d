//! `semantic-drift`: a plain copy under a name or a type that means something else.

use super::Finding;
use crate::analysis::index::Index;
use crate::analysis::metadata::{self, Unit};
use crate::analysis::select::label;
use crate::analysis::types::{self, TypeFamily};
use crate::ledger::policy::Rule;
use crate::ledger::{Class, Edge, End, Field, Transform};

/// How many copies upstream to search for a unit.
const MAX_COPIES: usize = 32;

pub fn find<'l>(index: &Index<'l>) -> Vec<Finding<'l>> {
    let ledger = index.ledger;
    let keeps_value =
        |edge: &Edge| edge.transform <= Transform::Cast && edge.class > Class::Unknown;
    let mut all = Vec::new();
    for (dataset, new) in ledger
        .datasets
        .iter()
        .flat_map(|dataset| dataset.fields.iter().map(move |field| (dataset, field)))
    {
        let unit = metadata::unit(new);
        let family = new.data_type.as_deref().and_then(types::family);
        if unit.is_none() && family != Some(TypeFamily::Time) {
            continue;
        }
        for edge in index.sources(&dataset.id, &new.name).filter(|edge| keeps_value(edge)) {
            let only_source = |end: &&'l End| {
                let mut sources = index.sources(&end.dataset, end.field.as_ref()?);
                sources
                    .next()
                    .filter(|edge| keeps_value(edge) && sources.next().is_none())
                    .map(|edge| &edge.from)
            };
            let mut back = std::iter::successors(Some(&edge.from), only_source).take(MAX_COPIES);
            let measured = unit.and_then(|unit| {
                Some((
                    unit,
                    back.find_map(|end| {
                        Some((end, metadata::unit(metadata::field(ledger, end)?)?))
                    })?,
                ))
            });
            let is_zoned = |old: &Field| {
                old.data_type.as_deref().and_then(types::family) == Some(TypeFamily::Zoned)
            };
            let (source, target) = (label(ledger, &edge.from), label(ledger, &edge.to));
            let (message, fix) = match measured {
                Some((new, (end, old))) if units_conflict(old, new) => (
                    format!(
                        "{} is in {}, and is copied as it is into {target}, which is in {}",
                        label(ledger, end),
                        old.name,
                        new.name
                    ),
                    "convert the value, or correct the name or the unit",
                ),
                _ if family == Some(TypeFamily::Time)
                    && edge.transform.is_identity()
                    && metadata::field(ledger, &edge.from).is_some_and(is_zoned) =>
                {
                    (
                        format!(
                            "{source} has a time zone, and is copied into {target}, which has none"
                        ),
                        "convert it to a zone by name, or give the copy a type with a zone",
                    )
                }
                _ => continue,
            };
            let Some(at) = edge.position() else { continue };
            let finding =
                Finding::new(Rule::SemanticDrift, ledger, edge.to.clone(), at, message, fix);
            all.push(
                Finding { path: vec![edge], job: edge.from.field.clone(), ..finding }
                    .error_if(false),
            );
        }
    }
    all
}

/// Suffixes of different dimensions, such as `days` and `usd`, are no conflict: they may not be units at all.
fn units_conflict(old: Unit, new: Unit) -> bool {
    !old.name.eq_ignore_ascii_case(new.name)
        && old.dimension.zip(new.dimension).is_none_or(|(a, b)| a == b)
}
