//! `stale-source` and `failed-quality`: failed checks in the records of runs.

use super::Finding;
use crate::analysis::index::Index;
use crate::analysis::metadata::{self, Metadata};
use crate::analysis::select::label;
use crate::ledger::policy::Rule;
use crate::ledger::{Check, CheckKind, Dataset, End, Outcome};

pub fn find<'l>(index: &Index<'l>) -> Vec<Finding<'l>> {
    let all = index
        .ledger
        .datasets
        .iter()
        .flat_map(|dataset| dataset.health.iter().map(move |check| (dataset, check)));
    all.filter_map(|(dataset, check)| finding(index, dataset, check)).collect()
}

/// The allowed age of the dataset's newest row, from a contract, the configuration or dbt.
fn max_age_seconds(dataset: &Dataset) -> Option<u64> {
    let of_dbt = || {
        Some(format!(
            "{} {}",
            dataset.property("freshness.error_after.count")?,
            dataset.property("freshness.error_after.period")?
        ))
    };
    metadata::parse_duration(
        &Metadata::from(dataset).value("freshness").map(String::from).or_else(of_dbt)?,
    )
}

fn finding<'l>(index: &Index<'l>, dataset: &Dataset, check: &Check) -> Option<Finding<'l>> {
    let ledger = index.ledger;
    let end = End { dataset: dataset.id.clone(), field: check.field.clone() };
    let overdue = max_age_seconds(dataset).zip(check.age_seconds).filter(|(most, age)| age > most);
    let name = label(ledger, &end);
    let (rule, message, fix) = match (check.kind, check.outcome) {
        (CheckKind::Freshness, outcome)
            if overdue.is_some() || matches!(outcome, Outcome::Warn | Outcome::Fail) =>
        {
            let age = check
                .age_seconds
                .map(|age| format!(": its newest row is {} old", metadata::format_duration(age)))
                .unwrap_or_default();
            let most = overdue
                .map(|(most, _)| format!(", and {} is promised", metadata::format_duration(most)))
                .unwrap_or_default();
            (
                Rule::StaleSource,
                format!("{name} is stale{age}{most}"),
                "look at the job that loads it",
            )
        }
        (CheckKind::Freshness, Outcome::Error) => (
            Rule::StaleSource,
            format!("the freshness of {name} could not be checked"),
            "look at the run's log",
        ),
        (CheckKind::Quality, Outcome::Warn | Outcome::Fail) => (
            Rule::FailedQuality,
            format!("{name} fails the check {}", check.name),
            "correct the data, or the rule",
        ),
        (CheckKind::Quality, Outcome::Error) => (
            Rule::FailedQuality,
            format!("the check {} of {name} could not run", check.name),
            "look at the run's log",
        ),
        _ => return None,
    };
    let at = metadata::field(ledger, &end)
        .and_then(|field| field.at.clone())
        .or(dataset.at.clone())
        .unwrap_or(check.run.at.clone());
    let downstream = crate::analysis::impact::downstream_datasets(index, &end)
        .into_iter()
        .map(|id| ledger.name_of(&id).into())
        .collect();
    let finding = Finding {
        downstream,
        is_time_dependent: true,
        job: Some(check.name.clone()),
        ..Finding::new(rule, ledger, end, at, message, fix)
    };
    Some(finding.error_if(overdue.is_some() || check.outcome == Outcome::Fail))
}
