//! The answer of `privacy`, in each format.

mod text;

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use serde_json::{Value, json};

pub use text::write;

use crate::analysis::metadata;
use crate::analysis::privacy::{DataCopy, Erasure, Privacy};
use crate::analysis::select::shown_label;
use crate::ledger::policy::Form;
use crate::ledger::{Class, Kind};
use crate::report::gaps;
use crate::report::json::{end, gap};
use crate::report::markup::{self, code, prose, table};
use crate::report::phrases::{self, count, join_limited};

const NO_PERSONAL_DATA: &str = "No field is tagged pii, or looks personal by its name. Tag one with [[field]] in fieldtrace.toml, or name it here.";

pub fn json(privacy: &Privacy) -> Value {
    let ledger = privacy.ledger;
    let copy = |one: &DataCopy| {
        json!({
            "dataset": one.end.dataset, "name": one.dataset.name, "kind": one.dataset.kind, "system": one.dataset.system, "field": one.end.field,
            "origin": end(ledger, &one.origin), "form": one.form, "erasure": one.outcome.erasure,
            "reason": Some(&one.outcome.reason).filter(|reason| !reason.is_empty()), "evidence": one.outcome.at,
            "retention": metadata::retention(one.dataset), "keys": one.keys, "confirmed": one.is_confirmed,
            "suggested_by": one.suggested_by.as_ref().map(|named| end(ledger, named)), "class": one.class,
            "owners": metadata::owners(ledger, &one.end), "at": copy_position(privacy, one),
        })
    };
    let warning = |one: &DataCopy| json!({"dataset": one.end.dataset, "name": one.dataset.name, "field": one.end.field, "message": nothing_deletes(&one.dataset.name)});
    json!({
        "copies": privacy.copies.iter().map(copy).collect::<Vec<_>>(),
        "warnings": privacy.never_deleted().into_iter().map(warning).collect::<Vec<_>>(),
        "jobs": privacy.jobs().iter().map(|(name, edge)| json!({"name": name, "at": edge.position()})).collect::<Vec<_>>(),
        "gaps": privacy.gaps.iter().map(|one| gap(ledger, one)).collect::<Vec<_>>(),
    })
}

fn nothing_deletes(names: &str) -> String {
    format!("nothing here deletes from {names}, so no deletion is known to start there")
}

/// The names of the origins' datasets that nothing deletes from.
fn never_deleted<'p>(privacy: &'p Privacy) -> BTreeSet<&'p str> {
    privacy.never_deleted().iter().map(|copy| privacy.ledger.shown_name(&copy.dataset.id)).collect()
}

/// Where the copy is written, or else where its field or dataset is defined.
fn copy_position(privacy: &Privacy, copy: &DataCopy) -> Option<crate::ledger::Position> {
    let defined = || {
        metadata::field(privacy.ledger, &copy.end)
            .and_then(|field| field.at.clone())
            .or(copy.dataset.at.clone())
    };
    copy.path.last().and_then(|edge| edge.position()).or_else(defined)
}

/// Aggregated data identifies no one, so it need not be erased.
fn survives_deletion(copy: &DataCopy) -> bool {
    copy.outcome.erasure == Erasure::None && copy.form != Form::Aggregated
}

/// Counts the datasets of `copies`, and calls them `noun`.
fn summary(privacy: &Privacy, copies: &[&DataCopy], noun: &str) -> String {
    let datasets = |pick: &dyn Fn(&DataCopy) -> bool| {
        copies
            .iter()
            .filter(|copy| pick(copy))
            .map(|copy| &copy.end.dataset)
            .collect::<BTreeSet<_>>()
            .len()
    };
    let origins = privacy.copies.iter().filter(|copy| copy.end == copy.origin);
    let proposed = origins.clone().filter(|copy| !copy.is_confirmed).count();
    let by_name = if proposed > 0 { format!(" ({proposed} only by name)") } else { String::new() };
    let reach = match (
        datasets(&survives_deletion),
        datasets(&|copy| copy.outcome.erasure == Erasure::Unknown && copy.form != Form::Aggregated),
    ) {
        (0, 0) => "Each copy that was found follows a deletion, or expires".into(),
        (leaks, 0) => format!("A deletion does not reach {}", count(leaks, noun)),
        (0, unknown) => {
            format!("Nothing shows that a deletion reaches {}", count(unknown, noun))
        }
        (leaks, unknown) => format!(
            "A deletion does not reach {}, and may not reach {unknown} more",
            count(leaks, noun)
        ),
    };
    format!(
        "{}{by_name} in {}. {reach}.",
        count(origins.count(), "personal field"),
        count(datasets(&|_| true), noun)
    )
}

/// Every string is Markdown already.
#[derive(Template)]
#[template(path = "privacy.md", escape = "none")]
struct Report {
    summary: String,
    warnings: Vec<String>,
    origins: Vec<String>,
    leaks: Vec<String>,
    /// Each system, with a table for each of its owners.
    systems: Vec<(String, Vec<(String, String)>)>,
    jobs: Vec<String>,
    gaps: Vec<String>,
    not_read: String,
    stamps: String,
    digests: String,
}

/// The answer to a request for access or erasure. It is never shortened.
pub fn markdown(privacy: &Privacy) -> String {
    let ledger = privacy.ledger;
    let name = |end: &crate::ledger::End| code(&shown_label(ledger, end));
    let cited = |at: &Option<crate::ledger::Position>| {
        at.as_ref().map(|at| format!(" ({})", code(&at.to_string()))).unwrap_or_default()
    };
    let row = |copy: &&DataCopy| {
        let keeping = match copy.dataset.kind {
            Kind::View | Kind::Metric
                if copy
                    .dataset
                    .property("materialized")
                    .is_none_or(|how| matches!(how, "view" | "ephemeral")) =>
            {
                "computed"
            }
            Kind::Endpoint | Kind::Log | Kind::External | Kind::Exposure => "exposure",
            _ => "store",
        };
        let erasure = if survives_deletion(copy) {
            "**none**".into()
        } else {
            copy.outcome.erasure.to_string()
        };
        let reason = Some(prose(&copy.outcome.reason))
            .filter(|reason| !reason.is_empty())
            .map(|reason| format!(": {reason}"));
        [
            name(&copy.end) + &cited(&copy_position(privacy, copy)),
            format!("{}, {keeping}", copy.dataset.kind),
            name(&copy.origin),
            if copy.class < Class::Verified {
                format!("{} ({})", copy.form, copy.class)
            } else {
                copy.form.to_string()
            },
            metadata::retention(copy.dataset).map_or("not stated".into(), |time| prose(&time)),
            if copy.keys.is_empty() {
                "none known".into()
            } else {
                join_limited(copy.keys.iter().map(|key| code(key)), 4)
            },
            erasure + &reason.unwrap_or_default() + &cited(&copy.outcome.at),
        ]
    };
    let mut systems = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for copy in &privacy.copies {
        systems
            .entry(&copy.dataset.system)
            .or_default()
            .entry(metadata::owners(ledger, &copy.end))
            .or_default()
            .push(copy);
    }
    let owned = |(owners, copies): (Vec<crate::ledger::Text>, Vec<&DataCopy>)| {
        let owners = if owners.is_empty() {
            "none recorded".into()
        } else {
            join_limited(owners.iter().map(|owner| code(owner)), usize::MAX)
        };
        (
            owners,
            table(
                ["Place", "Kind", "Origin", "Form", "Retention", "Found by", "Erasure"],
                copies.iter().map(row),
            ),
        )
    };
    let origin = |copy: &DataCopy| match &copy.suggested_by {
        _ if copy.is_confirmed => name(&copy.end),
        Some(named) => {
            format!("{}: only the name of its copy {} suggests it", name(&copy.end), name(named))
        }
        None => name(&copy.end) + ": only its name suggests it",
    };
    let leak = |copy: &DataCopy| {
        format!(
            "{} {}: {}",
            copy.dataset.kind,
            code(&copy.dataset.name),
            prose(&copy.outcome.reason)
        )
    };
    let places = privacy
        .copies
        .iter()
        .flat_map(|copy| [copy_position(privacy, copy), copy.outcome.at.clone()]);
    let jobs = privacy.jobs().into_values().map(|edge| edge.position());
    let places: Vec<_> =
        places.chain(jobs).flatten().chain(privacy.gaps.iter().map(|gap| gap.at.clone())).collect();
    let report = Report {
        summary: if privacy.copies.is_empty() {
            prose(NO_PERSONAL_DATA)
        } else {
            summary(privacy, &Vec::from_iter(&privacy.copies), "dataset")
        },
        warnings: never_deleted(privacy)
            .into_iter()
            .map(|name| nothing_deletes(&code(name)))
            .collect(),
        origins: privacy.copies.iter().filter(|copy| copy.end == copy.origin).map(origin).collect(),
        leaks: privacy
            .copies
            .iter()
            .filter(|copy| survives_deletion(copy))
            .map(leak)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect(),
        systems: systems
            .into_iter()
            .map(|(system, owners)| (code(system), owners.into_iter().map(owned).collect()))
            .collect(),
        jobs: privacy
            .jobs()
            .iter()
            .map(|(job, edge)| code(job) + &cited(&edge.position()))
            .collect(),
        gaps: gaps::bullets(ledger, &privacy.gaps, usize::MAX),
        not_read: prose(&phrases::file_kinds(&ledger.coverage.not_read, 12)),
        stamps: markup::stamps(ledger),
        digests: markup::digests(ledger, places.iter().map(|at| &at.file)),
    };
    report.render().unwrap_or_default()
}
