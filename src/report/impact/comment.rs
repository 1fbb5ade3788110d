//! The answer of `impact` as a comment on a pull request, which a reviewer can read in a minute.

use std::collections::BTreeMap;
use std::fmt::Write;

use askama::Template;
use indexmap::{IndexMap, IndexSet};

use super::{
    AffectedDataset, Entry, affected_datasets, dataset_label, effect_summary, grouped_changes,
    headline, kind, path_summary, scoped_gaps, unjudged_by_reason,
};
use crate::analysis::diff::{Change, ChangeSeverity};
use crate::analysis::impact::{Effect, Impact};
use crate::ledger::{End, Text};
use crate::report::gaps;
use crate::report::markup::{code, mention, prose, table};
use crate::report::mermaid::escape;
use crate::report::phrases::{count, join_limited, shorten};

const MAX_CHANGES: usize = 8;
const MAX_ROWS: usize = 8;
/// How many datasets the collapsed section names.
const MAX_FOLDED: usize = 100;
const MAX_NODES: usize = 12;

/// Every string is Markdown already.
#[derive(Template)]
#[template(path = "impact.md", escape = "none")]
struct Comment {
    headline: String,
    changes: Vec<String>,
    diagram: String,
    affected: String,
    folded: Option<(String, String)>,
    sites: Vec<String>,
    leads: String,
    unjudged: Vec<String>,
    unseen: Vec<String>,
    gaps: Vec<String>,
    other_gaps: String,
    owners: String,
}

fn quoted(text: &str) -> String {
    code(&shorten(text, 160))
}

fn truncate_list(lines: impl ExactSizeIterator<Item = String>, most: usize) -> Vec<String> {
    let more = (lines.len() > most).then(|| format!("and {} more", lines.len() - most));
    lines.take(most).chain(more).collect()
}

pub fn comment(impact: &Impact, is_hypothetical: bool) -> String {
    let hits = affected_datasets(impact);
    let row = |hit: &AffectedDataset| {
        let one = hit.first;
        let owners = impact.owners(&hit.first.end);
        let effect = if one.effect == Effect::Breaks { "**breaks**" } else { "may differ" };
        let caveat = if one.class < crate::ledger::Class::Verified {
            format!(" ({})", one.class)
        } else {
            String::new()
        };
        let by = Some(path_summary(impact, one, quoted))
            .filter(|by| !by.is_empty())
            .or(one.at.as_ref().map(|at| quoted(&at.to_string())));
        [
            dataset_label(impact, &one.end, quoted),
            format!("{effect}{caveat}: {}", hit.describe_parts(3, quoted)),
            by.unwrap_or_default(),
            join_limited(owners.iter().map(|owner| quoted(owner)), 2),
        ]
    };
    let rest = hits.get(MAX_ROWS..).filter(|rest| !rest.is_empty());
    let site = |site: &crate::analysis::impact::Site| {
        format!(
            "{} names {}",
            quoted(&site.at.to_string()),
            quoted(&impact.diff.changes[site.change].label())
        )
    };
    let (near, other_gaps) = scoped_gaps(impact, false);
    let comment = Comment {
        headline: if is_hypothetical {
            effect_summary(impact, &hits)
        } else {
            headline(impact, &hits)
        },
        changes: truncate_list(
            grouped_changes(impact).iter().map(|group| change_line(impact, group)),
            MAX_CHANGES,
        ),
        diagram: diagram(impact, &hits),
        affected: if hits.is_empty() {
            String::new()
        } else {
            table(["Affected", "How", "Through", "Owner"], hits.iter().take(MAX_ROWS).map(row))
        },
        folded: rest.map(|rest| {
            (
                count_by_kind(impact, rest),
                join_limited(
                    rest.iter().map(|hit| dataset_label(impact, &hit.first.end, quoted)),
                    MAX_FOLDED,
                ),
            )
        }),
        sites: truncate_list(impact.sites.iter().map(site), MAX_ROWS),
        leads: join_limited(impact.leads.iter().map(|(_, lead)| quoted(&lead.at.to_string())), 5),
        unjudged: truncate_list(
            unjudged_by_reason(impact).iter().map(|(reason, names)| {
                format!(
                    "{}: {}",
                    prose(reason),
                    join_limited(names.iter().map(|name| quoted(name)), 4)
                )
            }),
            MAX_CHANGES,
        ),
        unseen: gaps::bullets(impact.ledger(), &impact.changed_file_gaps, 3),
        gaps: gaps::bullets(impact.ledger(), &near, 3),
        other_gaps,
        owners: owners(impact, &hits),
    };
    comment.render().unwrap_or_default()
}

fn change_line(impact: &Impact, group: &[&Change]) -> String {
    let (first, entry) = (group[0], Entry::of(impact, group, 4, quoted));
    let weight = if first.severity == ChangeSeverity::Breaking {
        "**breaking**"
    } else {
        first.severity.as_str()
    };
    let at = if entry.at.is_empty() { String::new() } else { format!(" ({})", quoted(&entry.at)) };
    let mut line = format!("{weight}: {} {}{at}", entry.subject, entry.what);
    for (word, texts) in ["was", "now"].into_iter().zip(entry.quoted) {
        if texts.is_empty() {
            continue;
        }
        _ = write!(line, "\n  - {word} {}", join_limited(texts.iter().map(|text| quoted(text)), 2));
    }
    line + &entry.models.map(|models| format!("\n  - in {models}")).unwrap_or_default()
}

/// `41 more: 30 views, 11 tables`
fn count_by_kind(impact: &Impact, hits: &[AffectedDataset]) -> String {
    let mut kinds = BTreeMap::<_, usize>::new();
    for kind in hits.iter().filter_map(|hit| kind(impact, &hit.first.end)) {
        *kinds.entry(kind).or_default() += 1;
    }
    format!(
        "{} more: {}",
        hits.len(),
        join_limited(kinds.iter().map(|(kind, number)| count(*number, kind.as_str())), usize::MAX)
    )
}

/// The owners to notify, by worst effect and then by number of datasets.
fn owners(impact: &Impact, hits: &[AffectedDataset]) -> String {
    let mut all = IndexMap::<Text, (Effect, usize)>::new();
    for hit in hits {
        for owner in impact.owners(&hit.first.end) {
            all.entry(owner).or_insert((hit.first.effect, 0)).1 += 1;
        }
    }
    all.sort_by_cached_key(|_, (effect, number)| (*effect, std::cmp::Reverse(*number)));
    join_limited(
        all.iter()
            .map(|(owner, (_, number))| format!("{} ({number})", mention(&shorten(owner, 80)))),
        10,
    )
}

/// A diagram of the paths to the first affected datasets. A dotted arrow skips part of a path.
fn diagram(impact: &Impact, hits: &[AffectedDataset]) -> String {
    let mut nodes = IndexSet::<&Text>::new();
    let mut arrows = IndexSet::new();
    for hit in hits.iter().take(MAX_ROWS) {
        let mut path: Vec<_> = hit.first.path.iter().map(|end| &end.dataset).collect();
        path.dedup();
        let is_long = path.len() > 3;
        if is_long {
            path.drain(2..path.len() - 1);
        }
        if nodes.len() + path.iter().filter(|id| !nodes.contains(*id)).count() <= MAX_NODES
            && path.len() > 1
        {
            let places: Vec<_> = path.iter().map(|id| nodes.insert_full(*id).0).collect();
            arrows.extend(
                places
                    .windows(2)
                    .enumerate()
                    .map(|(step, pair)| (pair[0], pair[1], is_long && step == 1)),
            );
        }
    }
    if nodes.is_empty() {
        return String::new();
    }
    let mut text = String::from("flowchart LR\n");
    for (number, id) in nodes.iter().enumerate() {
        let effect =
            hits.iter().find(|hit| hit.first.end.dataset == **id).map(|hit| hit.first.effect);
        let (word, class) = match effect {
            Some(Effect::Breaks) => ("breaks", "breaks"),
            _ if impact.diff.changes.iter().any(|one| one.end.dataset == **id) => {
                ("changed", "changed")
            }
            _ => ("may differ", "differs"),
        };
        _ = writeln!(
            text,
            "  n{number}[\"{}<br/>{word}\"]:::{class}",
            escape(&shorten(&dataset_label(impact, &End::of_dataset(id), str::to_owned), 60))
        );
    }
    for (from, to, skips) in &arrows {
        _ = writeln!(text, "  n{from} {} n{to}", if *skips { "-.->" } else { "-->" });
    }
    text + "  classDef changed fill:#dbeafe,stroke:#1d4ed8,color:#111\n  classDef breaks fill:#fee2e2,stroke:#b91c1c,color:#111\n  classDef differs fill:#fef9c3,stroke:#a16207,color:#111\n"
}
