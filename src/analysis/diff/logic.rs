//! Detects and describes changes to the logic that computes a field or selects a dataset's rows.

use std::collections::BTreeSet;

use super::parts::{self, Difference};
use super::{Change, Diff};
use crate::analysis::index::{Direction, Index};
use crate::analysis::metadata;
use crate::analysis::select::label;
use crate::ledger::{
    Aspect, Dataset, Edge, End, Evidence, Field, Fingerprint, Mentions, Position, Role, Text,
    Transform, digest_of_words, redact,
};

/// A name within this many lines of an edge's step is assumed to be in the same statement.
pub const NEARBY_LINES: u32 = 8;

/// The expressions that only one version has.
#[derive(Default)]
pub struct LogicDiff {
    old: Vec<Text>,
    new: Vec<Text>,
    at: Option<Position>,
    in_macro: Option<Position>,
    when: Option<Text>,
    /// All that differs is that a union has gained or lost branches.
    pub is_union_branch: bool,
}

impl LogicDiff {
    pub fn into_change(self, change: Change) -> Change {
        let Self { old, new, at, in_macro, when, .. } = self;
        let note = (old == new && old.iter().any(|text| parts::hides_value(text)))
            .then_some("a value that is not shown has changed");
        Change { old, new, at: at.or(change.at.clone()), in_macro, when, note, ..change }
    }

    /// From the outlines of both versions. `None` if they have none, or if what differs is where a name leads.
    fn of_parts(versions: [(&Dataset, Option<&Text>); 2], is_near_secret: bool) -> Option<Self> {
        let [old, new] = versions.map(|(dataset, field)| {
            let roots = dataset.detail.roots.iter().filter(|(own, _)| own.as_ref() == field);
            let mut roots: Vec<_> = roots.map(|(_, root)| root).collect();
            // What the usual variant has too is no change to another.
            roots.sort_by_key(|root| root.when.is_some());
            roots
        });
        let mut all = parts::differences([&old, &new], is_near_secret);
        all.retain(|one| !one.is_same_text);
        // What stands on both sides has only moved, which is worth saying if nothing else has changed.
        let [removed, added] =
            [|one: &Difference| one.old.clone(), |one: &Difference| one.new.clone()]
                .map(|side| all.iter().filter_map(side).collect::<BTreeSet<_>>());
        let has_moved = |text: &Text| {
            removed.contains(text) && added.contains(text) && !parts::hides_value(text)
        };
        if !removed.iter().chain(&added).all(has_moved) {
            for one in &mut all {
                one.old.take_if(|text| has_moved(text));
                one.new.take_if(|text| has_moved(text));
            }
            all.retain(|one| one.old.is_some() || one.new.is_some());
        }
        let first = all.iter().find(|one| one.new.is_some()).or(all.first())?;
        let texts = |side: fn(&Difference) -> &Option<Text>| {
            let texts: indexmap::IndexSet<_> = all.iter().flat_map(side).cloned().collect();
            texts.into_iter().collect()
        };
        Some(Self {
            old: texts(|one| &one.old),
            new: texts(|one| &one.new),
            at: first.at.clone(),
            in_macro: first.in_macro.clone(),
            when: first.when.clone().filter(|_| all.iter().all(|one| one.when.is_some())),
            is_union_branch: all.iter().all(|one| one.is_union_branch),
        })
    }
}

/// One digest for all the logic of a field, or of the rows. Its low half ignores names.
fn digest(dataset: &Dataset, field: Option<&Field>) -> Option<u64> {
    let own = field.map_or(&dataset.logic, |field| &field.logic);
    let own = own.as_deref().and_then(|digits| u64::from_str_radix(digits, 16).ok());
    let is_its = |one: &&Fingerprint| {
        one.of == Aspect::Logic && one.field.as_ref() == field.map(|field| &field.name)
    };
    // A variant's digest is scaled by its name, so that two variants cannot trade their logic unseen.
    let scaled = |one: &Fingerprint| {
        one.digest.wrapping_mul(digest_of_words(one.name.as_deref().unwrap_or_default()) | 1)
    };
    own.into_iter()
        .chain(dataset.fingerprints.iter().filter(is_its).map(scaled))
        .reduce(u64::wrapping_add)
}

/// Splits text into words and single other characters.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut rest = text;
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let length = if is_word(first) {
            rest.find(|c| !is_word(c)).unwrap_or(rest.len())
        } else {
            first.len_utf8()
        };
        let token;
        (token, rest) = rest.split_at(length);
        Some(token)
    })
}

/// Removes layout, letter case and table aliases from an expression.
pub fn normalize(text: &str) -> String {
    let mut kept: Vec<String> = Vec::new();
    let mut is_quoted = false;
    for token in tokens(text) {
        is_quoted ^= token == "'";
        match token {
            _ if is_quoted => kept.push(token.into()),
            "." if kept.last().is_some_and(|last| last.starts_with(char::is_alphabetic)) => {
                kept.pop();
            }
            _ if token.trim().is_empty() || token == "\"" || token == "`" => {}
            _ => kept.push(token.to_lowercase()),
        }
    }
    kept.join(" ")
}

pub fn apply_renames(text: &str, renames: &[(End, Text)]) -> String {
    let new = |token| {
        renames
            .iter()
            .find(|(old, _)| old.field.as_ref().is_some_and(|old| old.eq_ignore_ascii_case(token)))
            .map_or(token, |(_, new)| new)
    };
    tokens(text).map(new).collect()
}

/// What is left of code without the names of its variables: operators, numbers, and what it calls.
fn skeleton(text: &str) -> String {
    let all: Vec<_> = tokens(text).filter(|token| !token.trim().is_empty()).collect();
    let is_kept = |(at, token): &(usize, &&str)| match token
        .starts_with(|c: char| c.is_alphabetic() || c == '_')
    {
        true => all.get(at + 1) == Some(&"("),
        false => !".,&()[]{}'\"…".contains(**token),
    };
    all.iter().enumerate().filter(is_kept).map(|(_, token)| *token).collect()
}

/// The steps of an edge that name its source field. Empty if a star or a whole copy reads the field.
pub fn naming_steps<'e>(index: &Index, edge: &'e Edge) -> Vec<&'e Evidence> {
    let name = edge.from.field.as_deref().and_then(|path| path.rsplit('.').next());
    let field = metadata::field(index.ledger, &edge.from);
    let is_site = |step: &Evidence| {
        field.is_some_and(|field| {
            field.sites.iter().any(|at| at.file == step.file && at.line == step.line)
        })
    };
    let spells = |step: &Evidence| {
        step.expression
            .as_deref()
            .zip(name)
            .is_some_and(|(text, name)| tokens(text).any(|token| token.eq_ignore_ascii_case(name)))
    };
    // After a step that renames the field, the same word means something else.
    let own = edge
        .evidence
        .iter()
        .position(|step| step.transform.is_some())
        .map_or(edge.evidence.len(), |place| place + 1);
    edge.evidence[..own].iter().filter(|step| is_site(step) || spells(step)).collect()
}

fn is_implicit_copy(index: &Index, edge: &Edge) -> bool {
    edge.transform.is_identity() && naming_steps(index, edge).is_empty()
}

/// The removed upstream field, if this field was only an implicit copy of it.
pub fn removed_source(diff: &Diff, dataset: &str, field: &str) -> Option<End> {
    let is_gone = |end: &End| {
        let now =
            End { dataset: diff.renames.dataset(&end.dataset).clone(), field: end.field.clone() };
        diff.head
            .ledger
            .dataset(&now.dataset)
            .zip(metadata::field(diff.head.ledger, &now))
            .is_none_or(|(dataset, field)| {
                !super::dataset_diff::is_own_field(&diff.head, dataset, field)
            })
    };
    diff.base
        .sources(dataset, field)
        .find(|edge| {
            (is_implicit_copy(&diff.base, edge) || diff.is_broken(edge)) && is_gone(&edge.from)
        })
        .map(|edge| edge.from.clone())
}

/// The added upstream field, if this field is only an implicit copy of it.
pub fn added_source(diff: &Diff, dataset: &str, field: &str) -> Option<End> {
    let is_new = |end: &End| {
        diff.base.ledger.dataset(&end.dataset).is_some()
            && metadata::field(diff.base.ledger, end).is_none()
    };
    diff.head
        .sources(dataset, field)
        .find(|edge| is_implicit_copy(&diff.head, edge) && is_new(&edge.from))
        .map(|edge| edge.from.clone())
}

/// Whether every source of the field has kept its type.
pub fn source_types_unchanged(diff: &Diff, dataset: &str, field: &str) -> bool {
    let held = |index: &Index, end: &End| {
        metadata::field(index.ledger, end).map(|field| field.data_type.clone())
    };
    diff.base
        .sources(dataset, field)
        .all(|edge| held(&diff.base, &edge.from) == held(&diff.head, &diff.renames.end(&edge.from)))
}

pub fn diff_field(
    diff: &Diff,
    (old, before): (&Dataset, &Field),
    (new, after): (&Dataset, &Field),
) -> Option<LogicDiff> {
    let edges = [
        diff.base.field_edges(&old.id, Some(&before.name), Direction::Up),
        diff.head.field_edges(&new.id, Some(&after.name), Direction::Up),
    ];
    let is_computed = |dataset: &Dataset, field: &Field| {
        dataset.kind.is_table()
            && field.logic.is_none()
            && dataset.logic.is_some()
            && !dataset.complete
    };
    if is_computed(old, before) || is_computed(new, after) {
        return None;
    }
    compare(diff, [(old, Some(before)), (new, Some(after))], edges)
}

pub fn diff_rows(diff: &Diff, old: &Dataset, new: &Dataset) -> Option<LogicDiff> {
    let edges = [
        diff.base.field_edges(&old.id, None, Direction::Up),
        diff.head.field_edges(&new.id, None, Direction::Up),
    ];
    compare(diff, [(old, None), (new, None)], edges)
}

/// Where code still names a field that it sends, although no other field flows into it any more.
pub fn constant_write_site(diff: &Diff, dataset: &str, field: &str) -> Option<Position> {
    let key = Mentions::normalize(field.rsplit('.').next()?);
    let steps =
        || diff.head.dataset_edges(dataset, Direction::Up).iter().flat_map(|edge| &edge.evidence);
    diff.head.ledger.mentions.iter().filter(|mentions| is_code_file(&mentions.file)).find_map(
        |mentions| {
            let &(line, column) = mentions.names.get(&*key)?;
            let is_near = steps()
                .any(|step| step.file == mentions.file && step.line.abs_diff(line) <= NEARBY_LINES);
            is_near.then(|| Position { file: mentions.file.clone(), line, column })
        },
    )
}

pub fn is_code_file(file: &str) -> bool {
    [".py", ".ipynb", ".rs", ".java"].iter().any(|ending| file.ends_with(ending))
}

/// SQL is compared by its digests, and code, which has none, by its edges.
fn compare(
    diff: &Diff,
    versions: [(&Dataset, Option<&Field>); 2],
    [old, new]: [&[&Edge]; 2],
) -> Option<LogicDiff> {
    let [was, dataset] = versions.map(|(dataset, _)| dataset);
    let digests =
        versions.map(|(dataset, field)| digest(dataset, field).filter(|_| diff.has_like_digests));
    let by_digest = digests[0] != digests[1];
    let is_of_code = |edge: &&&Edge| {
        !edge.is_backfill() && edge.evidence.iter().any(|step| is_code_file(&step.file))
    };
    let counts = |edge: &&&Edge| {
        // A link only describes a flow.
        !edge.is_link()
            && (by_digest || digests[0].is_none() && !edge.is_backfill() || is_of_code(edge))
    };
    let [old, new] =
        [old, new].map(|edges| edges.iter().filter(counts).copied().collect::<Vec<_>>());
    if !by_digest && old.is_empty() && new.is_empty() || diff.newly_unreadable.contains(&dataset.id)
    {
        return None;
    }
    let renames: Vec<_> = old
        .iter()
        .filter_map(|edge| Some((edge.from.clone(), diff.renames.fields.get(&edge.from)?.clone())))
        .collect();
    let work = |edge: &Edge, renames: &[(End, Text)]| {
        let text = |step: &Evidence| {
            let text = step.expression.as_deref().filter(|_| step.transform.is_some())?;
            Some(if by_digest || !is_code_file(&step.file) {
                normalize(&apply_renames(text, renames))
            } else {
                skeleton(text).to_lowercase()
            })
        };
        (
            edge.transform.max(Transform::Rename),
            edge.when.clone(),
            edge.evidence.iter().filter_map(text).collect::<Vec<_>>(),
        )
    };
    let before: BTreeSet<_> =
        old.iter().map(|edge| (work(edge, &renames), diff.renames.end(&edge.from))).collect();
    let after: BTreeSet<_> = new.iter().map(|edge| (work(edge, &[]), edge.from.clone())).collect();
    // A digest covers the names that are read, so it also differs when one was only renamed or
    // removed upstream.
    let reads = diff.base.dataset_edges(&was.id, Direction::Up);
    let is_moved = |edge: &&Edge| *diff.renames.dataset(&edge.from.dataset) != edge.from.dataset;
    let [nameless, now] = digests.map(|digest| digest.map(|digest| digest as u32));
    let is_explained =
        !by_digest || nameless == now && (!renames.is_empty() || reads.iter().any(is_moved));
    let is_broken = diff.newly_broken.contains(&dataset.id) && !diff.breaks_itself(was, dataset)
        || old.iter().chain(&new).any(|edge| diff.is_broken(edge));
    let is_old_work = || {
        after
            .iter()
            .all(|(work, from)| from.field.is_none() || before.iter().any(|(old, _)| old == work))
    };
    let is_lost = |(_, from): &(_, End)| {
        diff.head.ledger.dataset(&from.dataset).is_none()
            || from.field.is_some() && metadata::field(diff.head.ledger, from).is_none()
    };
    let only_lost_sources =
        !by_digest && after.is_subset(&before) && before.difference(&after).all(is_lost);
    let is_same =
        before == after && is_explained || is_broken && is_old_work() || only_lost_sources;
    if is_same || diff.is_left_behind(was, dataset) {
        return None;
    }
    let names = versions.map(|(dataset, field)| (dataset, field.map(|field| &field.name)));
    let is_near_secret =
        names.iter().flat_map(|(_, name)| name).any(|name| redact::is_secret(name))
            || old.iter().chain(&new).any(|edge| edge.transform.may_use_secret());
    let by_parts = LogicDiff::of_parts(names, is_near_secret).filter(|_| by_digest);
    Some(by_parts.unwrap_or_else(|| describe_difference(diff, [&old, &new])))
}

fn describe_difference(diff: &Diff, [old, new]: [&[&Edge]; 2]) -> LogicDiff {
    let expressions = |edges: &[&Edge]| {
        let mut all = Vec::<(String, Text, Position)>::new();
        for edge in edges {
            // On a row dependency, the earlier steps only compute the clause's input.
            let is_shown = |step: &&Evidence| {
                step.transform.is_some_and(|own| {
                    edge.to.field.is_some()
                        || own.role() == Role::Indirect
                        || edge.role == Role::Direct
                })
            };
            let steps = edge.evidence.iter().filter(is_shown);
            all.extend(steps.filter_map(|step| {
                let text = step.expression.clone()?;
                let key = edge.from.field.as_ref();
                // A clause such as USING is cited by its keyword alone.
                let is_bare = edge.to.field.is_none()
                    && text.chars().all(|c| c.is_ascii_uppercase() || c == ' ');
                let text = key
                    .filter(|_| is_bare)
                    .map_or(text.clone(), |key| format!("{text} ({key})").into());
                Some((normalize(&text), text, step.position()))
            }));
        }
        all.sort_by(|a, b| a.2.cmp(&b.2));
        all
    };
    let sources = |index: &Index, edges: &[&Edge], is_old: bool| {
        let source = |edge: &&Edge| {
            let end = if is_old { diff.renames.end(&edge.from) } else { edge.from.clone() };
            let how = if edge.transform.is_identity() {
                String::new()
            } else {
                format!(" ({})", edge.transform)
            };
            Some((
                format!("{}{:?}{how}", end.dataset, end.field),
                Text::from(label(index.ledger, &edge.from) + &how),
                edge.position()?,
            ))
        };
        edges.iter().filter_map(source).collect::<Vec<_>>()
    };
    let differing = |[old, new]: [Vec<(String, Text, Position)>; 2]| {
        let only = |own: &[(String, Text, Position)], other: &[(String, Text, Position)]| {
            let mut seen: BTreeSet<_> = other.iter().map(|one| one.0.clone()).collect();
            own.iter().filter(|one| seen.insert(one.0.clone())).cloned().collect::<Vec<_>>()
        };
        [only(&old, &new), only(&new, &old)]
    };
    let mut found = differing([expressions(old), expressions(new)]);
    let by_source = differing([sources(&diff.base, old, true), sources(&diff.head, new, false)]);
    if found.iter().all(Vec::is_empty) {
        found = by_source;
        // Naming only the datasets gives every field that moved the same text, so the report can group them.
        if let ([old], [new], [[before], [after]]) =
            (old, new, found.each_mut().map(Vec::as_mut_slice))
            && old.from.field == new.from.field
            && old.to.field.is_some()
            && old.transform == new.transform
        {
            before.1 = format!("from {}", diff.base.ledger.name_of(&old.from.dataset)).into();
            after.1 = format!("from {}", diff.head.ledger.name_of(&new.from.dataset)).into();
        }
    } else if old.iter().chain(new).all(|edge| edge.to.field.is_some()) {
        // A plain copy has no expression but its source.
        for (side, (index, edges)) in found.iter_mut().zip([(&diff.base, old), (&diff.head, new)]) {
            if side.is_empty() && edges.iter().all(|edge| edge.transform.is_identity()) {
                *side = sources(index, edges, false);
            }
        }
    }
    let at = found[1].first().map(|one| one.2.clone());
    let [old, new] = found.map(|side| side.into_iter().map(|one| one.1).collect());
    LogicDiff { old, new, at, ..LogicDiff::default() }
}
