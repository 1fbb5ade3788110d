//! Phrases that several formats share.

use std::collections::BTreeMap;

use crate::analysis::metadata::{self, Metadata};
use crate::ledger::{
    Check, ConstraintKind, Coverage, Dataset, Edge, Field, Observation, Run, Stamp, Text,
};

/// `1 gap`, `1,204 gaps`.
pub fn count(number: usize, noun: &str) -> String {
    let plural = match noun {
        _ if number == 1 => "",
        _ if noun.ends_with('x') => "es",
        _ => "s",
    };
    format!("{} {noun}{plural}", thousands(number))
}

pub fn thousands(number: usize) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

/// Joins the first `most` items with commas, and says how many more there are.
pub fn join_limited(items: impl IntoIterator<Item = impl AsRef<str>>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(most).map(|item| item.as_ref().to_owned()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {} more", shown.join(", "), thousands(more)),
    }
}

pub fn shorten(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
        None => text.into(),
    }
}

/// `text, not null`, as far as that is known.
pub fn field_type(field: &Field) -> String {
    let nullable = field.nullable.map(|nullable| if nullable { "nullable" } else { "not null" });
    field.data_type.as_deref().into_iter().chain(nullable).collect::<Vec<_>>().join(", ")
}

/// The expression that gives an edge its transform, unless it only copies.
pub fn expression(edge: &Edge) -> Option<&str> {
    edge.principal_step().filter(|_| !edge.transform.is_identity())?.expression.as_deref()
}

/// The transform's name, or for an edge between two whole datasets, a phrase for its role.
pub fn transform(edge: &Edge) -> &'static str {
    match (&edge.from.field, &edge.to.field, edge.role) {
        (None, None, _) if edge.star.is_some() => "select *",
        (None, None, crate::ledger::Role::Direct) => "may carry",
        (None, None, _) => "reads rows",
        _ => edge.transform.as_str(),
    }
}

pub fn edge_location(edge: &Edge) -> String {
    edge.principal_step().map(|step| step.position().to_string()).unwrap_or_default()
}

/// `load, run 7f3a, at 2026-01-02T03:00:00Z`, as far as that is known.
pub fn run(run: &Run) -> String {
    let id = run.id.iter().map(|id| format!(", run {id}"));
    let time = run.time.iter().map(|time| format!(", at {time}"));
    [run.job.to_string()].into_iter().chain(id).chain(time).collect()
}

pub fn observation(seen: &Observation) -> String {
    let missing = if seen.source_class.is_none() { "missing from the source; " } else { "" };
    format!("{missing}seen in {}", run(&seen.run))
}

/// `quality not_null of email: fail`.
pub fn check(check: &Check) -> String {
    let kind = if *check.name == *check.kind.as_str() { "" } else { check.kind.as_str() };
    let of = check.field.as_ref().map(|field| format!(" of {field}")).unwrap_or_default();
    let age = check.age_seconds.map(|age| format!(", newest row {:.1} h old", age as f64 / 3600.0));
    let age = age.unwrap_or_default();
    format!("{kind} {}{of}: {}{age}", check.name, check.outcome).trim_start().into()
}

/// A dataset's labelled metadata, other than its owners, tags and description.
pub fn dataset_facts(dataset: &Dataset) -> Vec<(&'static str, String)> {
    let deprecation =
        |last: Option<jiff::civil::Date>| last.map_or("yes".into(), |day| format!("until {day}"));
    let keys = dataset.constraints.iter().filter(|one| one.kind == ConstraintKind::PrimaryKey);
    let all = [
        ("Materialized", dataset.property("materialized").map(String::from)),
        ("Key", Some(join_limited(keys.flat_map(|key| &key.fields), usize::MAX))),
        ("Retention", metadata::retention(dataset)),
        ("Deprecated", Metadata::from(dataset).deprecation().map(deprecation)),
        ("Formerly", Some(dataset.formerly.join(", "))),
    ];
    all.into_iter()
        .filter_map(|(name, text)| Some((name, text.filter(|text| !text.is_empty())?)))
        .collect()
}

/// `commit 3f2a…, with uncommitted changes, by fieldtrace 1.0.0`.
pub fn stamp(stamp: &Stamp) -> String {
    let root = if stamp.root.is_empty() { String::new() } else { format!("{}: ", stamp.root) };
    let commit = stamp
        .commit
        .as_ref()
        .map_or("a tree with no commit".into(), |commit| format!("commit {commit}"));
    let dirty = stamp
        .dirty
        .map_or("", |dirty| if dirty { ", dirty (with uncommitted changes)" } else { ", clean" });
    format!("{root}{commit}{dirty}, by fieldtrace {}", stamp.fieldtrace)
}

/// `postgres (detected, 12 files)`.
pub fn dialects(coverage: &Coverage) -> String {
    let each =
        coverage.dialects.iter().map(|used| match (&*used.chosen_by, count(used.files, "file")) {
            ("default", files) => {
                format!("{} (assumed: nothing suggests another, {files})", used.name)
            }
            ("detected", files) => format!("{} (detected, {files})", used.name),
            (by, files) => format!("{} (from {by}, {files})", used.name),
        });
    join_limited(each, usize::MAX)
}

/// `12 .py, 3 .md`, the commonest first.
pub fn file_kinds(counts: &BTreeMap<Text, usize>, most: usize) -> String {
    let mut kinds: Vec<_> = counts.iter().collect();
    kinds.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let dot = |kind: &str| if kind == "other" { "" } else { "." };
    let all = join_limited(
        kinds
            .iter()
            .take(most)
            .map(|(kind, files)| format!("{} {}{kind}", thousands(**files), dot(kind))),
        most,
    );
    match kinds.len().saturating_sub(most) {
        0 => all,
        more => format!("{all} and {}", count(more, "other kind")),
    }
}
