//! Changes to what decides a dataset besides its logic: dbt's settings, its place, and rows that are written out.

use super::{Change, ChangeKind, Diff, logic};
use crate::ledger::{Aspect, Dataset, Edge, Fingerprint, Removal, RemovalKind, Text};

/// The fingerprints of one aspect that only the old version has, and those that only the new one has.
pub fn differing<'d>([old, new]: [&'d Dataset; 2], aspect: Aspect) -> [Vec<&'d Fingerprint>; 2] {
    let only = |own: &'d Dataset, other: &'d Dataset| {
        let of =
            |dataset: &'d Dataset| dataset.fingerprints.iter().filter(move |one| one.of == aspect);
        let theirs: rustc_hash::FxHashSet<_> =
            of(other).map(|one| (&one.name, one.digest)).collect();
        of(own).filter(|one| !theirs.contains(&(&one.name, one.digest))).collect()
    };
    [only(old, new), only(new, old)]
}

pub fn changes(diff: &Diff, old: &Dataset, new: &Dataset) -> Vec<Change> {
    let rows = || Change::new(ChangeKind::Rows, (old, new), None);
    let mut all = Vec::from_iter(move_of(diff, old, new));
    // An incremental model keeps rows that its source has lost.
    let built = [old, new].map(|one| one.property("materialized"));
    if let [Some(before), Some(after)] = built
        && (before == "incremental") != (after == "incremental")
    {
        let [old, new] = [before, after].map(|how| vec![format!("materialized as {how}").into()]);
        all.push(Change { old, new, ..rows() });
    }
    if new.property("resource") == Some("seed")
        && let [Some(before), Some(after)] = [(&diff.base, old), (&diff.head, new)]
            .map(|(index, one)| index.ledger.digests.get(&one.at.as_ref()?.file))
        && before != after
    {
        all.push(Change { note: Some("its file has changed"), ..rows() });
    }
    if !diff.has_like_digests {
        return all;
    }
    let settings = differing([old, new], Aspect::Setting);
    if settings.iter().any(|side| !side.is_empty()) {
        let spell = |one: &&Fingerprint| {
            let name = one.name.as_deref().unwrap_or_default();
            Text::from(format!("{name}: {}", one.value.as_deref().unwrap_or("…")))
        };
        let at = settings[1].first().and_then(|one| one.at.clone()).or(new.at.clone());
        let [old, new] = settings.map(|side| side.iter().map(spell).collect());
        all.push(Change { old, new, at, ..rows() });
    }
    let [removed, added] = differing([old, new], Aspect::LiteralRows);
    if let Some(statement) = added.first().or(removed.first()) {
        let note = Some("an INSERT of literal rows has changed or is new");
        all.push(Change { note, at: statement.at.clone(), ..rows() });
    }
    // A delete with a condition is part of the logic.
    if old.logic == new.logic {
        let [before, after] = [old, new].map(emptyings);
        if let Some(last) = after.last().filter(|_| after.len() > before.len()) {
            let note = Some("a new statement removes them all");
            all.push(Change { note, at: Some(last.at.clone()), ..rows() });
        } else if count_repeated(&after) < count_repeated(&before) {
            let note = Some("a statement that removed them all is gone");
            all.push(Change { note, at: before.last().map(|one| one.at.clone()), ..rows() });
        }
    }
    all
}

/// The SQL statements that remove every row.
fn emptyings(dataset: &Dataset) -> Vec<&Removal> {
    let takes_all = |one: &&Removal| {
        matches!(one.kind, RemovalKind::Truncate | RemovalKind::Delete)
            && one.fields.is_empty()
            && !logic::is_code_file(&one.at.file)
    };
    dataset.lifecycle.iter().filter(takes_all).collect()
}

/// A migration's have run once, so squashing them away changes nothing.
fn count_repeated(removals: &[&Removal]) -> usize {
    removals.iter().filter(|one| one.when.as_deref() != Some(Edge::BACKFILL)).count()
}

/// A source's readers follow it to another table.
pub fn other_table(both: (&Dataset, &Dataset), names: [&Text; 2]) -> Change {
    let [old, new] = names.map(|name| vec![format!("the table {name}").into()]);
    Change { old, new, ..Change::new(ChangeKind::Rows, both, None) }
}

/// A dbt node keeps its id when it goes to another place in the warehouse.
fn move_of(diff: &Diff, old: &Dataset, new: &Dataset) -> Option<Change> {
    let resource = new.property("resource").filter(|_| old.id == new.id && new.kind.is_table())?;
    let [before, after] = differing([old, new], Aspect::Place);
    let is_configured = diff.has_like_digests && !(before.is_empty() && after.is_empty());
    let is_renamed = !old.name.eq_ignore_ascii_case(&new.name);
    let place = |stated: &[&Fingerprint], dataset: &Dataset| match stated.first() {
        _ if is_renamed => dataset.name.clone(),
        Some(one) => one.value.clone().unwrap_or_default(),
        None => dataset.unqualified_name().into(),
    };
    let change = |kind| Change {
        at: after.first().and_then(|one| one.at.clone()).or(new.at.clone()),
        is_move: true,
        ..Change::new(kind, (old, new), None)
    };
    match [old, new].map(|one| one.property("materialized") == Some("ephemeral")) {
        [false, true] => {
            Some(Change { note: Some("it is now ephemeral"), ..change(ChangeKind::Removed) })
        }
        [true, _] => None,
        _ if !is_renamed && !is_configured => None,
        _ if resource == "source" => {
            let Change { old, new, .. } =
                other_table((old, new), [&place(&before, old), &place(&after, new)]);
            Some(Change { old, new, ..change(ChangeKind::Rows) })
        }
        _ => Some(Change {
            new_name: Some(place(&after, new)),
            note: (!is_renamed).then_some("under some targets"),
            ..change(ChangeKind::Renamed)
        }),
    }
}
