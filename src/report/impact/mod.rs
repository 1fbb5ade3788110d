//! The answer of `impact`, in each format.

mod comment;
mod text;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

pub use comment::comment;
pub use text::write;

use super::json::{end, gap, merge};
use super::phrases::{count, join_limited};
use crate::analysis::diff::{Change, ChangeKind, ChangeSeverity};
use crate::analysis::gaps::is_unscoped;
use crate::analysis::impact::{Affected, Effect, Impact};
use crate::ledger::{End, Gap, Kind, Text};

pub fn json(impact: &Impact) -> Value {
    let named = |one: &End| end(impact.ledger_with(&one.dataset), one);
    let about = |change: &Change| json!({"dataset": change.end.dataset, "name": change.dataset_name, "field": change.end.field});
    let with = |mut object: Value, more: Value| {
        merge(&mut object, more);
        object
    };
    let joined = |all: &[Text]| (!all.is_empty()).then(|| all.join("\n"));
    let change = |one: &Change| {
        with(
            about(one),
            json!({
                "change": one.kind, "severity": one.severity, "to": one.new_name, "old": joined(&one.old), "new": joined(&one.new),
                "at": one.at, "class": one.class, "owners": impact.owners(&one.end), "inherited": one.inherited_from.as_ref().map(named),
                "when": one.when, "note": one.note, "cause": one.cause.as_ref().map(|cause| json!({"name": cause.name, "at": cause.at})),
            }),
        )
    };
    let affected = |one: &Affected| {
        with(
            named(&one.end),
            json!({
                "kind": kind(impact, &one.end), "effect": one.effect, "class": one.class, "owners": impact.owners(&one.end),
                "at": one.at, "path": one.path.iter().map(named).collect::<Vec<_>>(),
            }),
        )
    };
    let changes = &impact.diff.changes;
    json!({
        "changes": changes.iter().map(change).collect::<Vec<_>>(),
        "affected": impact.affected.iter().map(affected).collect::<Vec<_>>(),
        "sites": impact.sites.iter().map(|site| with(about(&changes[site.change]), json!({"at": site.at}))).collect::<Vec<_>>(),
        "leads": impact.leads.iter().map(|(change, lead)| with(about(&changes[*change]), json!({"at": lead.at, "names_dataset": lead.names_dataset}))).collect::<Vec<_>>(),
        "unjudged": impact.unjudged.iter().map(|one| json!({"at": one.at, "dataset": one.dataset, "name": one.dataset.as_ref().map(|id| impact.ledger().name_of(id)), "reason": one.reason})).collect::<Vec<_>>(),
        "gaps": impact.gaps().map(|one| gap(impact.ledger(), one)).collect::<Vec<_>>(),
    })
}

/// The models, snapshots and seeds to build again. An empty selector would select them all.
pub fn dbt_selector(impact: &Impact) -> String {
    let datasets = impact.to_rebuild().into_iter();
    let name = |alias: &Text| {
        let (kind, rest) = alias.split_once('.')?;
        let name =
            rest.split_once('.').filter(|_| matches!(kind, "model" | "snapshot" | "seed"))?.1;
        // It goes to a shell, and `?` stands for any one character.
        Some(name.replace(|c: char| !c.is_alphanumeric() && !"_.-".contains(c), "?"))
    };
    let names: std::collections::BTreeSet<_> =
        datasets.flat_map(|dataset| &dataset.aliases).filter_map(name).collect();
    if names.is_empty() {
        "tag:fieldtrace_none\n".into()
    } else {
        Vec::from_iter(names).join(" ") + "\n"
    }
}

fn kind(impact: &Impact, end: &End) -> Option<Kind> {
    impact.ledger_with(&end.dataset).dataset(&end.dataset).map(|dataset| dataset.kind)
}

/// The parts of one dataset that have the same effect.
struct AffectedDataset<'i> {
    /// The first affected place, whose path is shown.
    first: &'i Affected,
    is_whole: bool,
    fields: Vec<&'i Text>,
}

impl AffectedDataset<'_> {
    fn describe_parts(&self, most: usize, show: impl Fn(&str) -> String) -> String {
        let fields = join_limited(self.fields.iter().map(|name| show(name)), most);
        let whole = if self.first.effect == Effect::Breaks { "as a whole" } else { "rows" };
        match (self.is_whole, self.fields.is_empty()) {
            (true, true) => whole.into(),
            (true, false) => format!("{whole}; {fields}"),
            _ => fields,
        }
    }
}

/// Worst first.
fn affected_datasets<'i>(impact: &'i Impact) -> Vec<AffectedDataset<'i>> {
    let mut all = IndexMap::new();
    for one in &impact.affected {
        let hit = all.entry((one.effect, &one.end.dataset)).or_insert(AffectedDataset {
            first: one,
            is_whole: false,
            fields: Vec::new(),
        });
        hit.is_whole |= one.end.field.is_none();
        hit.fields.extend(&one.end.field);
    }
    all.into_values().collect()
}

/// The changes that are not inherited: those of one macro or variable together, and the others where kind, dataset and
/// description are the same.
fn grouped_changes<'i>(impact: &'i Impact) -> Vec<Vec<&'i Change>> {
    let mut all = IndexMap::<_, Vec<_>>::new();
    for one in impact.diff.changes.iter().filter(|one| one.inherited_from.is_none()) {
        let comes_or_goes =
            matches!(one.kind, ChangeKind::Added | ChangeKind::Removed) && one.end.field.is_none();
        let whose = (one.kind != ChangeKind::Exposed && !comes_or_goes).then_some(&one.end.dataset);
        let cause = one.cause.as_ref().map(|cause| &cause.name);
        let what = (one.severity, one.kind, whose, &one.new_name, &one.old, &one.new, one.note);
        all.entry((cause, cause.is_none().then_some(what))).or_default().push(one);
    }
    all.into_values().collect()
}

/// How a group of changes is listed.
struct Entry {
    subject: String,
    what: String,
    at: String,
    /// The old and the new expressions.
    quoted: [Vec<String>; 2],
    /// For a macro or a variable, what it changes.
    models: Option<String>,
}

impl Entry {
    fn of(impact: &Impact, group: &[&Change], most: usize, show: impl Fn(&str) -> String) -> Self {
        let first = group[0];
        let (what, has_more) = describe_change(first, &show);
        let quoted = if has_more { old_and_new(first) } else { Default::default() };
        let Some(cause) = &first.cause else {
            let at = first.at.as_ref().map(ToString::to_string).unwrap_or_default();
            return Self {
                subject: changed_names(group, most, &show),
                what,
                at,
                quoted,
                models: None,
            };
        };
        let models: IndexSet<_> = group.iter().map(|one| &one.end.dataset).collect();
        let names: IndexSet<_> = group.iter().map(|one| short_label(impact, &one.end)).collect();
        Self {
            subject: show(&cause.name),
            what: format!("changes {}{}", count(models.len(), "model"), variant(first, &show)),
            at: cause.at.to_string(),
            quoted: group
                .iter()
                .map(|one| old_and_new(one))
                .find(|[old, new]| old != new)
                .unwrap_or(quoted),
            models: Some(join_limited(names.iter().map(|name| show(name)), most.saturating_mul(2))),
        }
    }
}

fn variant(change: &Change, show: impl Fn(&str) -> String) -> String {
    change.when.as_ref().map(|when| format!(" ({})", show(when))).unwrap_or_default()
}

/// The changes that could not be judged, by reason: the reason, and the datasets or else the files.
fn unjudged_by_reason(impact: &Impact) -> IndexMap<Text, IndexSet<String>> {
    let mut all = IndexMap::<_, IndexSet<_>>::new();
    for one in &impact.unjudged {
        let name = match &one.dataset {
            Some(id) => format!("{} ({})", short_label(impact, &End::of_dataset(id)), one.at),
            None => one.at.file.to_string(),
        };
        all.entry(one.reason.clone()).or_default().insert(name);
    }
    all
}

fn changed_names(group: &[&Change], most: usize, show: impl Fn(&str) -> String) -> String {
    let name = |(place, one): (usize, &&Change)| match &one.end.field {
        Some(field) if place > 0 && one.end.dataset == group[place - 1].end.dataset => show(field),
        _ => show(&one.label()),
    };
    join_limited(group.iter().enumerate().map(name), most)
}

/// A short description of a change, and whether the old and new expressions still need showing.
fn describe_change(change: &Change, show: impl Fn(&str) -> String) -> (String, bool) {
    let (old, new) = (
        join_limited(change.old.iter().map(|text| show(text)), 4),
        join_limited(change.new.iter().map(|text| show(text)), 4),
    );
    let (kind, has_quotes) = (change.kind, !(old.is_empty() && new.is_empty()));
    let text = match (kind, &change.new_name) {
        (_, Some(to)) if change.is_move => {
            format!(
                "moves to {}{}",
                show(to),
                change.note.map(|note| format!(", {note}")).unwrap_or_default()
            )
        }
        _ if let Some(note) = change.note => {
            return (format!("{kind}{}: {note}", variant(change, &show)), has_quotes);
        }
        (_, Some(to)) => format!("renamed to {}", show(to)),
        (ChangeKind::Retyped | ChangeKind::Nullability | ChangeKind::Unit, _) => {
            format!("{} {old} → {new}", change.kind)
        }
        (ChangeKind::Rows, _) if has_quotes => {
            return (format!("has other rows{}", variant(change, &show)), true);
        }
        (ChangeKind::Exposed, _) => format!("exposed: now holds {new}"),
        (ChangeKind::Added, _) if change.severity == ChangeSeverity::Breaking => {
            "added as required, with no default".into()
        }
        (ChangeKind::Rows, _) => "rows: what has changed cannot be quoted".into(),
        (ChangeKind::Logic, _) if !has_quotes => "logic: what has changed cannot be quoted".into(),
        _ => return (format!("{kind}{}", variant(change, &show)), true),
    };
    (text, false)
}

/// The old and the new expressions, without a long common prefix.
fn old_and_new(change: &Change) -> [Vec<String>; 2] {
    const CONTEXT: usize = 30;
    let shared = match (&change.old[..], &change.new[..]) {
        ([old], [new]) => old.chars().zip(new.chars()).take_while(|(a, b)| a == b).count(),
        _ => 0,
    };
    let shown = |text: &Text| match shared > 2 * CONTEXT {
        true => ['…'].into_iter().chain(text.chars().skip(shared - CONTEXT)).collect(),
        false => text.to_string(),
    };
    [&change.old, &change.new].map(|side| side.iter().map(shown).collect())
}

/// The gaps to list, and a sentence that replaces the unscoped ones if there are many.
fn scoped_gaps<'l>(impact: &Impact<'l>, all: bool) -> (Vec<&'l Gap>, String) {
    let (unscoped, near): (Vec<&Gap>, _) = impact.gaps.iter().partition(|gap| is_unscoped(gap));
    if all || unscoped.len() <= 3 {
        return (impact.gaps.clone(), String::new());
    }
    let gaps = count(unscoped.len(), "gap");
    (near, format!("{gaps} elsewhere could hide a consumer of any dataset: see `fieldtrace gaps`."))
}

fn headline(impact: &Impact, hits: &[AffectedDataset]) -> String {
    let of = |weight| {
        impact
            .diff
            .changes
            .iter()
            .filter(|one| one.severity == weight && one.inherited_from.is_none())
            .count()
    };
    let weights = [ChangeSeverity::Breaking, ChangeSeverity::Semantic, ChangeSeverity::Additive]
        .map(|weight| (of(weight), weight));
    let listed: Vec<_> = weights
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, weight)| format!("{number} {weight}"))
        .collect();
    let all: usize = weights.iter().map(|(number, _)| number).sum();
    let changes = match all {
        0 if !impact.unjudged.is_empty() => {
            return format!(
                "No change was seen, but {} could not be judged.",
                count(impact.unjudged.len(), "edit")
            );
        }
        0 if impact.changed_file_gaps.is_empty() => {
            return "No change to any dataset that was read.".into();
        }
        0 => {
            return "No change was seen, but files that could not be read whole have changed."
                .into();
        }
        _ => format!("{} change{}", listed.join(", "), if all == 1 { "" } else { "s" }),
    };
    format!("{changes}. {}", effect_summary(impact, hits))
}

fn effect_summary(impact: &Impact, hits: &[AffectedDataset]) -> String {
    let breaks = hits.iter().filter(|hit| hit.first.effect == Effect::Breaks).count();
    let verb = if breaks == 1 { "breaks" } else { "break" };
    match (breaks, hits.len() - breaks) {
        (0, 0) if impact.gaps().next().is_some() || !impact.leads.is_empty() => {
            "No consumer was found, but the gaps or leads below may hide one.".into()
        }
        (0, 0) if !impact.unjudged.is_empty() => {
            "No consumer was found, but some edits could not be judged.".into()
        }
        (0, 0) if !impact.sites.is_empty() => {
            "No dataset is affected, but the places below still name it.".into()
        }
        (0, 0) => "Nothing is affected, in the files that were read.".into(),
        (0, others) => format!("{} may differ.", count(others, "dataset")),
        (_, 0) => format!("{} {verb}.", count(breaks, "dataset")),
        (_, others) => format!("{} {verb}, and {others} may differ.", count(breaks, "dataset")),
    }
}

/// The path to an affected place, without its last node. The middle of a long path is left out.
fn path_summary(impact: &Impact, one: &Affected, show: impl Fn(&str) -> String) -> String {
    let before = &one.path[..one.path.len().saturating_sub(1)];
    let mut names: Vec<_> = before.iter().map(|end| show(&short_label(impact, end))).collect();
    if names.len() > 3 {
        names.splice(1..names.len() - 1, [format!("{} more", before.len() - 2)]);
    }
    names.join(" → ")
}

/// A label with at most one qualifier before the table's name.
fn short_label(impact: &Impact, end: &End) -> String {
    let ledger = impact.ledger_with(&end.dataset);
    let name = ledger.shown_name(&end.dataset);
    if name != ledger.name_of(&end.dataset) {
        return crate::analysis::select::shown_label(ledger, end);
    }
    let is_table = kind(impact, end).is_some_and(Kind::is_table) && !name.contains('/');
    let start = name.rmatch_indices('.').nth(1).filter(|_| is_table).map_or(0, |(at, _)| at + 1);
    let own = impact
        .diff
        .changes
        .iter()
        .find(|one| kind(impact, end).is_none() && one.end.dataset == end.dataset);
    crate::analysis::select::label_as(own.map_or(&name[start..], |own| &own.dataset_name), end)
}

/// A dataset's label, with its kind where the name alone does not show it.
fn dataset_label(impact: &Impact, end: &End, show: impl Fn(&str) -> String) -> String {
    let name = short_label(impact, &End::of_dataset(&end.dataset));
    match kind(impact, end) {
        Some(kind) if !kind.is_table() && kind != Kind::Endpoint => {
            format!("{kind} {}", show(name.strip_prefix(&format!("{kind} ")).unwrap_or(&name)))
        }
        _ => show(&name),
    }
}
