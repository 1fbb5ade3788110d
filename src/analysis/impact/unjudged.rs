//! What has changed without showing as a change, and is not known to be harmless.

use rustc_hash::FxHashSet;

use crate::analysis::Direction;
use crate::analysis::diff::logic::is_code_file;
use crate::analysis::diff::{ChangeKind, Diff, pairs, settings};
use crate::ledger::outline::TemplateInput;
use crate::ledger::{Aspect, ChangedFile, ChangedKind, Dataset, Ledger, Position, Text};

pub struct Unjudged {
    pub at: Position,
    /// The id of the dataset whose data may differ, where that is known.
    pub dataset: Option<Text>,
    pub reason: Text,
    /// Whether it may also be wrong in a way that `check` would have found.
    pub is_unread: bool,
}

/// With no trees to compare, the files of code that both ledgers cite.
pub fn cited_changes(base: &Ledger, head: &Ledger) -> Vec<ChangedFile> {
    let differs = |(file, digest): &(&Text, &Text)| {
        is_code_file(file) && base.digests.get(*file).is_some_and(|old| old != *digest)
    };
    let file = |(path, _): (&Text, _)| ChangedFile { path: path.clone(), kind: ChangedKind::Code };
    head.digests.iter().filter(differs).map(file).collect()
}

pub fn find(diff: &Diff, files: &[ChangedFile]) -> Vec<Unjudged> {
    let mut all = of_datasets(diff);
    all.extend(of_undefined_tables(diff));
    let (base, head) = (diff.base.ledger, diff.head.ledger);
    let places = diff
        .changes
        .iter()
        .flat_map(|one| one.at.iter().chain(one.cause.iter().map(|cause| &cause.at)));
    let shown: FxHashSet<_> =
        places.chain(all.iter().map(|one| &one.at)).map(|at| at.file.clone()).collect();
    let datasets = || base.datasets.iter().chain(&head.datasets);
    let defining: FxHashSet<_> = datasets().flat_map(|one| &one.at).map(|at| &at.file).collect();
    let [before, after] = [base, head].map(used_inputs);
    let inputs: FxHashSet<_> =
        before.symmetric_difference(&after).map(|(file, ..)| *file).collect();
    for ChangedFile { path, kind } in files.iter().filter(|file| !shown.contains(&file.path)) {
        let is_cited = base.digests.contains_key(path) || head.digests.contains_key(path);
        let reason = match kind {
            ChangedKind::Code => "code has changed, and only its flows and its SQL are compared",
            ChangedKind::NotRead => "fieldtrace does not read this kind of file",
            ChangedKind::PackageList => "the packages may be of other versions",
            ChangedKind::Statement if defining.contains(path) && is_query_file(head, path) => {
                continue;
            }
            ChangedKind::Statement => {
                "a routine or a query has changed, and no table or view shows it"
            }
            ChangedKind::ProjectHook => "an on-run-start or on-run-end hook has changed",
            ChangedKind::Order => "statements that write data run in another order",
            ChangedKind::Template if defining.contains(path) || inputs.contains(path) => continue,
            ChangedKind::Template if is_cited => {
                "what has changed in this template is not rendered"
            }
            ChangedKind::Template => "no enabled model's query uses what has changed",
        };
        let is_unread = matches!(kind, ChangedKind::NotRead | ChangedKind::Template);
        all.push(Unjudged {
            at: Position::start_of(path),
            dataset: None,
            reason: reason.into(),
            is_unread,
        });
    }
    if !diff.has_like_digests {
        let edited = head.digests.iter().filter(|(file, digest)| {
            base.digests.get(*file).is_some_and(|old| old != *digest)
                && !shown.contains(*file)
                && !is_code_file(file)
        });
        let reason = "an earlier release saved the base, so only quoted expressions are compared";
        all.extend(edited.map(|(file, _)| Unjudged {
            at: Position::start_of(file),
            is_unread: false,
            dataset: None,
            reason: reason.into(),
        }));
    }
    all
}

/// Whether the file is one query, which stands for a dataset.
fn is_query_file(ledger: &Ledger, file: &Text) -> bool {
    let is_its = |one: &Dataset| one.at.as_ref().is_some_and(|at| at.file == *file);
    ledger.datasets.iter().any(|one| is_its(one) && one.property("materialized").is_some())
}

fn used_inputs<'l>(ledger: &'l Ledger) -> FxHashSet<(&'l Text, &'l Text, u64)> {
    let key = |input: &'l TemplateInput| (&input.at.file, &input.name, input.digest);
    ledger.datasets.iter().flat_map(|one| &one.detail.inputs).map(key).collect()
}

/// A dataset with a change is rebuilt and reviewed anyway.
fn of_datasets(diff: &Diff) -> Vec<Unjudged> {
    let changes = diff.changes.iter().filter(|one| one.kind != ChangeKind::Exposed);
    let changed: FxHashSet<_> = changes.map(|one| &one.end.dataset).collect();
    let mut all = Vec::new();
    for &(old, new) in
        diff.pairs.iter().filter(|(_, new)| diff.has_like_digests && !changed.contains(&new.id))
    {
        let [before, after] = settings::differing([old, new], Aspect::Unfollowed);
        let Some(part) = after.first().or(before.first()) else { continue };
        let inputs = crate::analysis::diff::changed_inputs(old, new);
        let own = after.first().and_then(|part| part.at.as_ref());
        if let Some(at) = own.or(inputs.first().map(|input| &input.at)).or(new.at.as_ref()) {
            let reason = format!("{} has changed", part.name.as_deref().unwrap_or_default()).into();
            all.push(Unjudged {
                at: at.clone(),
                dataset: Some(new.id.clone()),
                reason,
                is_unread: true,
            });
        }
    }
    all
}

/// The tables that are defined elsewhere, and that only one version writes or even names.
fn of_undefined_tables(diff: &Diff) -> Vec<Unjudged> {
    let mut all = Vec::new();
    for (own, other, how) in
        [(&diff.head, &diff.base, "now"), (&diff.base, &diff.head, "no longer")]
    {
        // A table that is dropped, renamed or newly defined shows as a change.
        let known: FxHashSet<_> = other.ledger.datasets.iter().map(|one| &one.name).collect();
        let written = own.ledger.datasets.iter().filter(|one| pairs::is_only_written(one));
        for table in written.filter(|one| !known.contains(&one.name)) {
            let writes = own.dataset_edges(&table.id, Direction::Up);
            let mut places = (table.lifecycle.iter().map(|removal| removal.at.clone()))
                .chain(writes.iter().filter_map(|edge| edge.position()))
                .chain(table.fields.iter().flat_map(|field| field.sites.iter().cloned()));
            let reason = format!("{}, which is not defined here, is {how} written", table.name);
            all.extend(places.next().map(|at| Unjudged {
                at,
                dataset: None,
                reason: reason.into(),
                is_unread: false,
            }));
        }
    }
    all
}
