//! `breaking-change`: an error where a contract forbids it, or where something is sure to break.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::Finding;
use crate::analysis::diff::{Change, ChangeKind, ChangeSeverity};
use crate::analysis::impact::{Effect, Impact};
use crate::ledger::policy::Rule;
use crate::ledger::{Class, Contract, Ledger, Position, Text};

pub fn find<'l>(impact: &Impact<'l>) -> Vec<Finding<'l>> {
    let changes = &impact.diff.changes;
    let mut all = Vec::new();
    // A break downstream of a star is blamed on the upstream change that the star passed on.
    let gone: FxHashMap<_, _> = changes
        .iter()
        .enumerate()
        .filter(|(_, one)| one.is_removal_or_rename())
        .map(|(number, one)| (one.old_end(), number))
        .collect();
    let root = |number| {
        let back = std::iter::successors(Some(number), |&own: &usize| {
            gone.get(changes[own].inherited_from.as_ref()?).copied()
        });
        back.take(changes.len()).last().unwrap_or(number)
    };
    let mut sure: Vec<_> = impact
        .affected
        .iter()
        .filter(|one| one.effect == Effect::Breaks && one.class >= Class::Declared)
        .collect();
    sure.sort_by_key(|one| one.path.len());
    let mut broken = vec![IndexSet::new(); changes.len()];
    for one in sure {
        if changes[one.change].inherited_from.is_some() && changes[one.change].end == one.end {
            continue;
        }
        broken[root(one.change)]
            .insert(impact.ledger_with(&one.end.dataset).name_of(&one.end.dataset));
    }
    for (change, broken) in
        changes.iter().zip(broken).filter(|(change, _)| change.severity == ChangeSeverity::Breaking)
    {
        let promise = broken_contract(impact, change);
        if change.inherited_from.is_some() && promise.is_none() && broken.is_empty() {
            continue;
        }
        let label = change.label();
        let verb = describe_change(change);
        let (message, fix) = match (promise, broken.first()) {
            (Some(contract), _) => (
                format!(
                    "{label} {verb}, and the version of its {} contract has not gone up",
                    contract.format
                ),
                "make the change in a new version, and deprecate the old one",
            ),
            (_, Some(first)) => {
                let more = if broken.len() > 1 {
                    format!(" and {} more", broken.len() - 1)
                } else {
                    String::new()
                };
                (
                    format!("{label} {verb}, which breaks {first}{more}"),
                    "update what depends on it in the same change: `fieldtrace impact` lists the places",
                )
            }
            _ => (
                format!("{label} {verb}"),
                "nothing here is sure to break; make sure that nothing elsewhere depends on it",
            ),
        };
        let at = change.at.clone().unwrap_or_else(|| Position::start_of(&change.dataset_name));
        let finding = Finding::new(
            Rule::BreakingChange,
            impact.ledger_with(&change.end.dataset),
            change.end.clone(),
            at,
            message,
            fix,
        );
        all.push(
            Finding { dataset_name: change.dataset_name.clone(), ..finding }
                .error_if(promise.is_some() || !broken.is_empty()),
        );
    }
    all
}

fn describe_change(change: &Change) -> String {
    match (change.kind, &change.new_name, change.old.first().zip(change.new.first())) {
        (ChangeKind::Renamed, Some(to), _) => format!("is renamed to {to}"),
        (_, _, Some((old, new))) => format!("goes from {old} to {new}"),
        (ChangeKind::Added, ..) => "is added as required, with no default".into(),
        _ => "is removed".into(),
    }
}

fn binding_contracts<'l>(ledger: &'l Ledger, dataset: &Text) -> impl Iterator<Item = &'l Contract> {
    let is_its = move |one: &&Contract| {
        matches!(&*one.format, "dbt" | "odcs")
            && one.datasets.iter().any(|bound| bound.dataset == *dataset)
    };
    ledger.contracts.iter().filter(is_its)
}

/// The contract that has promised the field, unless it now has a later version or was due to end.
fn broken_contract<'l>(impact: &Impact<'l>, change: &Change) -> Option<&'l Contract> {
    let (base, head) = (impact.diff.base.ledger, impact.ledger());
    let version = |ledger: &Ledger, contract: &Contract, id: &Text| {
        let declared = contract
            .properties
            .get("version")
            .map(|declared| &**declared)
            .or(ledger.dataset(id).and_then(|own| own.property("version")));
        declared
            .unwrap_or_default()
            .split(|c: char| !c.is_ascii_digit())
            .filter_map(|part| part.parse().ok())
            .collect::<Vec<u64>>()
    };
    let is_broken = |old: &&Contract| {
        let has =
            |name: &Text| old.fields.iter().any(|field| field.name.eq_ignore_ascii_case(name));
        let is_later = |new: &Contract| {
            new.format == old.format
                && version(head, new, &change.end.dataset) > version(base, old, &change.old_dataset)
        };
        // dbt gives a new version a dataset of its own.
        let is_superseded =
            head.dataset(&change.end.dataset).is_none_or(|now| now.id != change.old_dataset)
                && base.dataset(&change.old_dataset).is_some_and(|own| {
                    crate::analysis::metadata::Metadata::from(own).deprecation().is_some()
                });
        let is_same_for_dbt = &*old.format == "dbt"
            && change.kind == ChangeKind::Retyped
            && change
                .old
                .iter()
                .chain(&change.new)
                .map(|name| name.split('(').next())
                .collect::<BTreeSet<_>>()
                .len()
                == 1;
        let is_tightened = change.kind == ChangeKind::Nullability
            && change.affects == crate::analysis::diff::Affects::Writers
            && &*old.format == "dbt";
        change.end.field.as_ref().is_none_or(has)
            && !binding_contracts(head, &change.end.dataset).any(is_later)
            && !(is_superseded || is_same_for_dbt || is_tightened)
    };
    binding_contracts(base, &change.old_dataset).find(is_broken)
}
