//! The rules about dates and missing metadata: `deprecated-use`, `expired-exception`,
//! `missing-owner`, `unconfirmed-pii` and `missing-retention`.

use jiff::civil::Date;
use rustc_hash::FxHashSet;

use super::Finding;
use crate::analysis::diff::logic::naming_steps;
use crate::analysis::index::{Direction, Index};
use crate::analysis::metadata::{self, Metadata, PII};
use crate::analysis::privacy;
use crate::analysis::select::label;
use crate::ledger::policy::{Exception, Form, Rule};
use crate::ledger::{Class, Dataset, Edge, End, Kind, Ledger, names};

pub fn deprecated_uses<'l>(index: &Index<'l>, today: Date) -> Vec<Finding<'l>> {
    let ledger = index.ledger;
    let mut all = Vec::new();
    let is_deprecated = |dataset: &Dataset| Metadata::from(dataset).deprecation().is_some();
    // A handler reads its own request, which is no use of the endpoint.
    for dataset in ledger.datasets.iter().filter(|dataset| dataset.kind != Kind::Endpoint) {
        let whole =
            Metadata::from(dataset).deprecation().map(|date| (End::of_dataset(&dataset.id), date));
        let fields = dataset.fields.iter().filter_map(|field| {
            Some((End::of_field(&dataset.id, &field.name), Metadata::from(field).deprecation()?))
        });
        for (end, date) in whole.into_iter().chain(fields) {
            let mut uses: Vec<&Edge> = match &end.field {
                Some(field) => index.value_edges(&dataset.id, field, Direction::Down),
                None => index.dataset_edges(&dataset.id, Direction::Down).to_vec(),
            };
            uses.retain(|edge| {
                !edge.is_backfill()
                    && edge.class > Class::Unknown
                    && edge.to.dataset != dataset.id
                    && !(edge.class < Class::Declared && edge.tie.is_some())
                    // A star keeps working when a field is removed.
                    && (end.field.is_none() || !edge.transform.is_identity() || !naming_steps(index, edge).is_empty())
                    && !ledger.dataset(&edge.to.dataset).is_some_and(is_deprecated)
            });
            uses.sort_by_key(|edge| {
                (&edge.to.dataset, &edge.by, std::cmp::Reverse(edge.class), edge.evidence.first())
            });
            uses.dedup_by_key(|edge| (&edge.to.dataset, &edge.by));
            let is_past = date.is_some_and(|date| date < today);
            let when = date
                .map(|date| {
                    format!(", and {} on {date}", if is_past { "was due to go" } else { "goes" })
                })
                .unwrap_or_default();
            for edge in uses {
                let Some(at) = edge.evidence.first().map(crate::ledger::Evidence::position) else {
                    continue;
                };
                let message = format!(
                    "{} reads {}, which is deprecated{when}",
                    ledger.name_of(&edge.to.dataset),
                    label(ledger, &end)
                );
                let finding = Finding::new(
                    Rule::DeprecatedUse,
                    ledger,
                    end.clone(),
                    at,
                    message,
                    "read what replaces it",
                );
                let finding = Finding { is_time_dependent: is_past, ..finding }
                    .error_if(is_past && edge.class >= Class::Declared);
                all.push(finding.with_context(
                    ledger,
                    Some(End::of_dataset(&edge.to.dataset)),
                    edge.by.clone(),
                ));
            }
        }
    }
    all
}

pub fn is_expired(exception: &Exception, today: Date) -> bool {
    exception
        .until
        .as_ref()
        .and_then(|day| day.parse::<Date>().ok())
        .is_some_and(|last| last < today)
}

pub fn expired_exceptions(ledger: &Ledger, today: Date) -> Vec<Finding<'_>> {
    let finding = |one: &Exception| {
        let end = names::matching(ledger.datasets.iter(), &one.pattern)
            .into_iter()
            .next()
            .unwrap_or(End::of_dataset(&one.pattern));
        let message = format!(
            "the exception to {} for {} ended on {}",
            one.rule,
            one.pattern,
            one.until.as_deref().unwrap_or_default()
        );
        let fix = format!(
            "take it out, or have {} approve a later date",
            one.approved_by.as_deref().unwrap_or("someone")
        );
        Finding {
            is_time_dependent: true,
            ..Finding::new(Rule::ExpiredException, ledger, end, one.at.clone(), message, fix)
        }
    };
    ledger
        .pending
        .policy
        .exceptions
        .iter()
        .filter(|one| is_expired(one, today))
        .map(finding)
        .collect()
}

pub fn missing_owners(ledger: &Ledger) -> Vec<Finding<'_>> {
    let finding = |dataset: &Dataset| {
        let message = format!("{} has no owner", dataset.name);
        let fix = "name one in CODEOWNERS, in dbt's meta, or with [[dataset]] in fieldtrace.toml";
        Some(Finding::new(
            Rule::MissingOwner,
            ledger,
            End::of_dataset(&dataset.id),
            dataset.at.clone()?,
            message,
            fix,
        ))
    };
    ledger.datasets.iter().filter(|dataset| dataset.owners.is_empty()).filter_map(finding).collect()
}

pub fn pii_findings<'l>(index: &Index<'l>) -> Vec<Finding<'l>> {
    let ledger = index.ledger;
    let origins = privacy::origins(index, PII);
    let mut all = Vec::new();
    let mut stores = FxHashSet::default();
    for copy in privacy::copies(index, &origins) {
        let own = metadata::field(ledger, &copy.end)
            .and_then(|field| field.at.as_ref().or(field.sites.first()).cloned());
        let Some(at) = own.or(copy.dataset.at.clone()).or_else(|| copy.path.last()?.position())
        else {
            continue;
        };
        let name = label(ledger, &copy.end);
        if copy.end == copy.origin && !copy.is_confirmed && copy.dataset.kind != Kind::Endpoint {
            let fix = format!(
                "say so in fieldtrace.toml: [[field]] with match = \"{name}\", and tags = [\"pii\"] or tags = []"
            );
            all.push(Finding::new(
                Rule::UnconfirmedPii,
                ledger,
                copy.end.clone(),
                at.clone(),
                format!("{name} looks personal, and nobody has said whether it is"),
                fix,
            ));
        }
        let is_store = matches!(
            copy.dataset.kind,
            Kind::Table | Kind::Topic | Kind::Cache | Kind::Index | Kind::File
        );
        if is_store
            && copy.form != Form::Aggregated
            && metadata::retention(copy.dataset).is_none()
            && stores.insert(&copy.dataset.id)
        {
            let holds = if copy.is_confirmed { "holds" } else { "seems to hold" };
            let message = format!(
                "{} {holds} personal data from {}, and has no retention",
                copy.dataset.name,
                label(ledger, &copy.origin)
            );
            let fix =
                "state one in its contract, in dbt's meta, or with [[dataset]] in fieldtrace.toml";
            all.push(Finding::new(
                Rule::MissingRetention,
                ledger,
                End::of_dataset(&copy.dataset.id),
                copy.dataset.at.clone().unwrap_or(at),
                message,
                fix,
            ));
        }
    }
    all
}
