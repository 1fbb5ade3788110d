//! Finds the field or dataset that a person means.

use std::collections::BTreeSet;
use std::fmt;

use super::index::Index;
use crate::ledger::names::{self, NameMatch};
use crate::ledger::{Dataset, End, Ledger};

/// Why a name picks out no single field or dataset.
#[derive(Debug)]
#[non_exhaustive]
pub enum SelectError {
    /// Nothing has this name.
    #[non_exhaustive]
    NoMatch {
        /// What was asked for.
        query: String,
        /// The nearest names.
        nearest: Vec<String>,
    },
    /// Several things have this name, and none is the origin of the others.
    #[non_exhaustive]
    Several {
        /// What was asked for.
        query: String,
        /// A name for each that picks out only it.
        choices: Vec<String>,
    },
}

impl std::error::Error for SelectError {}

impl fmt::Display for SelectError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 25;
        let names = match self {
            Self::NoMatch { query, nearest } if nearest.is_empty() => {
                return write!(
                    f,
                    "nothing is called `{query}`, and no dataset was found; `fieldtrace scan` says what was read"
                );
            }
            Self::NoMatch { query, nearest } => {
                write!(f, "no field or dataset is called `{query}`; the nearest are:")?;
                nearest
            }
            Self::Several { query, choices } => {
                write!(f, "`{query}` matches {} names; choose one:", choices.len())?;
                choices
            }
        };
        for name in names.iter().take(SHOWN) {
            write!(f, "\n  {}", name.replace('\n', " "))?;
        }
        if names.len() > SHOWN {
            write!(f, "\n  … and {} more: `fieldtrace list` shows them all", names.len() - SHOWN)?;
        }
        Ok(())
    }
}

pub struct Selected {
    pub end: End,
    /// A note for the user, if the name was ambiguous or out of date.
    pub note: Option<String>,
}

pub(super) fn select(index: &Index, query: &str) -> Result<Selected, SelectError> {
    let ledger = index.ledger;
    let (fit, ends) = best_matches(ledger, query)?;
    if let [only] = &ends[..] {
        let note = (fit >= NameMatch::FormerName)
            .then(|| format!("`{query}` is now called {}", label(ledger, only)));
        return Ok(Selected { end: only.clone(), note });
    }
    // An origin of all the others is fed by none of them, which rules most out cheaply.
    let is_fed = |end: &End| {
        let incoming = index.field_edges(&end.dataset, end.field.as_deref(), super::Direction::Up);
        incoming.iter().any(|edge| {
            edge.from != *end
                && edge.role == crate::ledger::Role::Direct
                && ends.binary_search(&edge.from).is_ok()
        })
    };
    let reaches_all = |end: &&End| {
        let reached = index.downstream(end);
        ends.iter().all(|other| other == *end || reached.contains(other))
    };
    let mut origins = ends.iter().filter(|end| !is_fed(end)).filter(reaches_all);
    if let (Some(origin), None) = (origins.next(), origins.next()) {
        let name = shown_label(ledger, origin);
        let count = ends.len();
        let note =
            format!("`{query}` matches {count} names; taking {name}, the origin of the others");
        return Ok(Selected { end: origin.clone(), note: Some(note) });
    }
    let labels: Vec<_> = ends.iter().map(|end| label(ledger, end)).collect();
    let mut counts = rustc_hash::FxHashMap::<_, usize>::default();
    for label in &labels {
        *counts.entry(label.to_lowercase()).or_default() += 1;
    }
    let unique = |(end, label): (&End, &String)| match counts[&label.to_lowercase()] {
        1 => label.clone(),
        _ => [end.dataset.split_once(':').map(|(_, path)| path), end.field.as_deref()]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("."),
    };
    Err(SelectError::Several {
        query: query.into(),
        choices: ends.iter().zip(&labels).map(unique).collect(),
    })
}

/// `users.email`, or `users` for the dataset as a whole.
pub fn label(ledger: &Ledger, end: &End) -> String {
    label_as(ledger.name_of(&end.dataset), end)
}

/// Like `label`, for people: two datasets of one name look different.
pub fn shown_label(ledger: &Ledger, end: &End) -> String {
    let (name, shown) = (ledger.name_of(&end.dataset), ledger.shown_name(&end.dataset));
    match shown.strip_suffix(name) {
        Some(before) => before.to_owned() + &label_as(name, end),
        None => label_as(shown, end),
    }
}

/// Like `label`, with the dataset's name given.
pub fn label_as(name: &str, end: &End) -> String {
    match &end.field {
        Some(field) if name.contains(' ') => format!("{name}:{field}"),
        Some(field) => format!("{name}.{field}"),
        None => name.into(),
    }
}

/// The best matches for a query, sorted.
pub(super) fn best_matches(
    ledger: &Ledger,
    query: &str,
) -> Result<(NameMatch, Vec<End>), SelectError> {
    let (fit, mut ends) =
        names::best_matches(&ledger.datasets, query).ok_or_else(|| SelectError::NoMatch {
            query: query.into(),
            nearest: nearest_names(ledger, &names::normalize(query)),
        })?;
    // Of two fields whose names differ only in case, the one that is spelled so is meant.
    let is_spelled = |end: &End| end.field.as_deref().is_some_and(|field| query.ends_with(field));
    if ends.iter().all(|end| end.dataset == ends[0].dataset) && ends.iter().any(is_spelled) {
        ends.retain(is_spelled);
    }
    Ok((fit, ends))
}

fn nearest_names(ledger: &Ledger, query: &str) -> Vec<String> {
    const SHOWN: usize = 5;
    let parts = query.split('.').count();
    let mut nearest = BTreeSet::<(usize, usize, String)>::new();
    for dataset in &ledger.datasets {
        let fields = dataset.fields.iter().map(|field| Some(field.name.clone()));
        for field in [None].into_iter().chain(fields) {
            let name = label_as(&dataset.name, &End { dataset: dataset.id.clone(), field });
            let start = name.rmatch_indices('.').nth(parts - 1).map_or(0, |(at, _)| at + 1);
            let ending = name[start..].to_lowercase();
            let to_beat = nearest.last().filter(|_| nearest.len() == SHOWN);
            if to_beat.is_some_and(|worst| least_distance(query, &ending) > worst.0) {
                continue;
            }
            let distance = if ending.len().abs_diff(query.len()) > 64 {
                usize::MAX
            } else {
                strsim::osa_distance(query, &ending)
            };
            nearest.insert((distance, name.len(), name));
            if nearest.len() > SHOWN {
                nearest.pop_last();
            }
        }
    }
    let within = nearest.first().map_or(0, |best| best.0.saturating_add(2));
    nearest.into_iter().filter(|near| near.0 <= within).map(|(.., name)| name).collect()
}

/// A cheap bound on the edit distance: each character that one text has and the other lacks takes an edit.
fn least_distance(a: &str, b: &str) -> usize {
    let mut unmatched = [0_u32; 128];
    let slot = |c: char| c as usize % 128;
    for c in a.chars() {
        unmatched[slot(c)] += 1;
    }
    let (mut only_a, mut only_b) = (a.chars().count(), 0);
    for c in b.chars() {
        match &mut unmatched[slot(c)] {
            0 => only_b += 1,
            count => (*count, only_a) = (*count - 1, only_a - 1),
        }
    }
    only_a.max(only_b)
}

/// The datasets that match any pattern, or all if there is no pattern. A field selects its dataset.
pub fn datasets<'l>(
    ledger: &'l Ledger,
    patterns: &[String],
) -> Result<Vec<&'l Dataset>, SelectError> {
    let mut ids = rustc_hash::FxHashSet::default();
    for pattern in patterns {
        let ends = names::matching(ledger.datasets.iter(), pattern);
        let ends = if ends.is_empty() { best_matches(ledger, pattern)?.1 } else { ends };
        ids.extend(ends.into_iter().map(|end| end.dataset));
    }
    Ok(ledger
        .datasets
        .iter()
        .filter(|dataset| patterns.is_empty() || ids.contains(&dataset.id))
        .collect())
}
