//! Impact analysis: the datasets that a change breaks or alters, their owners, and the places still to edit.

mod breaks;
mod reach;
mod rebuild;
mod unjudged;

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

pub(super) use reach::downstream_datasets;
pub use reach::{Affected, Effect};
use reach::{Extent, Seed};
pub use unjudged::Unjudged;

use super::diff::{Affects, Change, ChangeKind, ChangeSeverity, Diff};
use super::index::{Direction, Index};
use super::leads::{self, Lead};
use super::select::{self, SelectError};
use super::{gaps, metadata};
use crate::ledger::{ChangedFile, Class, Edge, End, Gap, Kind, Ledger, Position, Role, Text};

/// The changes between two ledgers, and all that depends on them.
pub struct Impact<'l> {
    pub(crate) diff: Diff<'l>,
    /// Worst first.
    pub(crate) affected: Vec<Affected>,
    pub(crate) sites: Vec<Site>,
    /// Each with the index of its change.
    pub(crate) leads: Vec<(usize, Lead)>,
    /// The gaps that may hide a consumer.
    pub(crate) gaps: Vec<&'l Gap>,
    /// The gaps in changed files, which may hide a change.
    pub(crate) changed_file_gaps: Vec<&'l Gap>,
    pub(crate) unjudged: Vec<Unjudged>,
}

/// A place that names something which is removed or renamed.
pub struct Site {
    pub change: usize,
    pub at: Position,
}

/// Compares the ledger of a repository before a change with the one after it.
pub fn impact<'l>(base: &'l Ledger, head: &'l Ledger) -> Impact<'l> {
    of_trees(base, head, None)
}

/// The same, where the files that differ may be known.
pub fn of_trees<'l>(
    base: &'l Ledger,
    head: &'l Ledger,
    files: Option<&[ChangedFile]>,
) -> Impact<'l> {
    let diff = Diff::between(Index::new(base), Index::new(head));
    let mut seeds = Vec::new();
    let mut sites = Vec::new();
    let unresolved = breaks::unresolved_by_name(head);
    for (number, change) in diff.changes.iter().enumerate() {
        let mut found = SeedCollector { change: number, seeds: &mut seeds, sites: &mut sites };
        if change.is_move && change.is_removal_or_rename() {
            breaks::seed_left_behind(&diff, change, &mut found);
        } else if change.is_removal_or_rename() {
            breaks::seed_stale_references(&diff, &unresolved, change, &mut found);
        } else {
            seed_alteration(&diff, change, &mut found);
            breaks::seed_own_mistake(&diff, change, &mut found);
        }
    }
    let is_edited = |gap: &&Gap| {
        gap.code.hides_logic() && base.digests.get(&gap.at.file) != head.digests.get(&gap.at.file)
    };
    let mut unjudged = match files {
        Some(files) => unjudged::find(&diff, files),
        None => unjudged::find(&diff, &unjudged::cited_changes(base, head)),
    };
    // A gap in a changed file says so already.
    let with_gaps: FxHashSet<_> =
        head.gaps.iter().filter(is_edited).map(|gap| &gap.at.file).collect();
    unjudged.retain(|one| one.dataset.is_some() || !with_gaps.contains(&one.at.file));
    Impact {
        unjudged,
        changed_file_gaps: head.gaps.iter().filter(is_edited).collect(),
        ..Impact::from_seeds(diff, seeds, sites)
    }
}

/// What would happen if these fields or datasets went away.
pub fn of_removal<'l>(ledger: &'l Ledger, fields: &[String]) -> Result<Impact<'l>, SelectError> {
    let mut diff = Diff::empty(Index::new(ledger), Index::new(ledger));
    let mut seeds = Vec::new();
    let mut sites = Vec::new();
    for field in fields {
        let end = select::select(&diff.head, field)?.end;
        breaks::seed_removal(
            &diff.head,
            &end,
            &mut SeedCollector { change: diff.changes.len(), seeds: &mut seeds, sites: &mut sites },
        );
        if let Some(dataset) = ledger.dataset(&end.dataset) {
            diff.changes.push(Change::removal(dataset, end.field.as_ref()));
        }
    }
    Ok(Impact::from_seeds(diff, seeds, sites))
}

/// Collects the direct effects of one change, from which propagation starts.
struct SeedCollector<'a> {
    change: usize,
    seeds: &'a mut Vec<Seed>,
    sites: &'a mut Vec<Site>,
}

impl SeedCollector<'_> {
    fn add_seed(
        &mut self,
        end: End,
        effect: Effect,
        class: Class,
        reach: Extent,
        at: Option<Position>,
    ) {
        self.seeds.push(Seed { change: self.change, end, effect, class, extent: reach, at });
    }

    fn add_site(&mut self, at: &Position) {
        self.sites.push(Site { change: self.change, at: at.clone() });
    }
}

fn seed_alteration(diff: &Diff, change: &Change, found: &mut SeedCollector) {
    if matches!(change.affects, Affects::Readers | Affects::Both) {
        found.add_seed(
            change.end.clone(),
            Effect::Changes,
            Class::Verified,
            Extent::DownstreamOnly,
            None,
        );
    }
    if !matches!(change.affects, Affects::Writers | Affects::Both)
        || diff.head.ledger.dataset(&change.end.dataset).is_none_or(|own| {
            own.kind == Kind::View || own.property("resource").is_some_and(|kind| kind != "source")
        })
    {
        return;
    }
    let all = diff.head.dataset_edges(&change.end.dataset, Direction::Up).iter().copied();
    let writes: Vec<_> = all
        .filter(|edge| edge.role == Role::Direct && !edge.is_backfill() && edge.deletes.is_none())
        .collect();
    let job = |edge: &Edge| (edge.by.clone(), edge.evidence.last().map(|step| step.file.clone()));
    let gives: FxHashSet<_> =
        writes.iter().filter(|edge| edge.to == change.end).map(|edge| job(edge)).collect();
    let sites =
        metadata::field(diff.head.ledger, &change.end).map_or(&[][..], |field| &field.sites);
    // A newly required column also breaks the writers that omit it.
    let is_demanded = matches!(change.kind, ChangeKind::Added | ChangeKind::Nullability)
        && metadata::field(diff.head.ledger, &change.end)
            .is_none_or(|field| field.default.is_none());
    let leaves_out = |edge: &Edge| {
        !gives.contains(&job(edge))
            && !sites.iter().any(|at| {
                edge.evidence
                    .last()
                    .is_some_and(|step| step.file == at.file && step.line.abs_diff(at.line) < 20)
            })
    };
    let may_fail =
        |edge: &&Edge| match (edge.to == change.end || change.end.field.is_none(), change.kind) {
            (true, ChangeKind::Added) => false,
            (true, ChangeKind::Nullability) => {
                metadata::field(diff.head.ledger, &edge.from)
                    .is_none_or(|source| source.nullable != Some(false))
                    || !edge.transform.is_identity()
            }
            (true, _) => true,
            (false, _) => is_demanded && leaves_out(edge),
        };
    for edge in writes.into_iter().filter(may_fail) {
        // A job that no request starts has no dataset of its own, so the table that it fills stands for it.
        let writer =
            if diff.head.kind(&edge.from) == Some(Kind::Endpoint) { &edge.from } else { &edge.to };
        let at = edge.evidence.last().map(crate::ledger::Evidence::position);
        found.add_seed(
            End::of_dataset(&writer.dataset),
            Effect::Breaks,
            Class::Inferred,
            Extent::SelfOnly,
            at,
        );
    }
}

impl<'l> Impact<'l> {
    fn from_seeds(diff: Diff<'l>, seeds: Vec<Seed>, mut sites: Vec<Site>) -> Self {
        let mut affected = reach::propagate(&diff, seeds);
        let head = diff.head.ledger;
        let added = diff.changes.iter().filter(|one| one.kind == ChangeKind::Added);
        let added: FxHashSet<_> = added.map(|one| &one.end).collect();
        // A newly added field or dataset has no old values to differ from.
        affected.retain(|one| {
            one.effect == Effect::Breaks
                || !added.contains(&one.end) && !added.contains(&End::of_dataset(&one.end.dataset))
        });
        // Endpoints, exposures, metrics and topics are listed before intermediate datasets.
        let rank = |kind| {
            [Kind::Endpoint, Kind::Exposure, Kind::Metric, Kind::Topic]
                .iter()
                .position(|own| Some(*own) == kind)
                .unwrap_or(4)
        };
        affected.sort_by_cached_key(|one| {
            (
                one.effect,
                rank(diff.head.kind(&one.end)),
                Reverse(one.class.min(Class::Declared)),
                one.path.len(),
                one.end.clone(),
            )
        });
        sites.sort_by(|a, b| {
            (&a.at.file, a.at.line, a.change, a.at.column).cmp(&(
                &b.at.file,
                b.at.line,
                b.change,
                b.at.column,
            ))
        });
        sites.dedup_by(|a, b| {
            (&a.at.file, a.at.line, a.change) == (&b.at.file, b.at.line, b.change)
        });
        let named: FxHashSet<_> = sites.iter().map(|site| (site.change, &site.at.file)).collect();
        let mut all = Vec::new();
        for (number, change) in diff
            .changes
            .iter()
            .enumerate()
            .filter(|(_, one)| one.is_removal_or_rename() && one.inherited_from.is_none())
        {
            let Some(dataset) = diff.base.ledger.dataset(&change.old_dataset) else { continue };
            let field = change
                .end
                .field
                .as_ref()
                .map(|name| crate::ledger::Field { name: name.clone(), ..Default::default() });
            let found = leads::find(head, dataset, field.as_ref()).into_iter();
            all.extend(
                found
                    .filter(|lead| !named.contains(&(number, &lead.at.file)))
                    .map(|lead| (number, lead)),
            );
        }
        all.sort_by_key(|(_, lead)| !lead.names_dataset);
        let harmful = diff.changes.iter().filter(|one| {
            one.severity != ChangeSeverity::Additive && one.affects != Affects::Nobody
        });
        let gaps = gaps::hiding_consumers(
            head,
            harmful.map(|one| &one.end).chain(affected.iter().map(|one| &one.end)),
        );
        Self {
            diff,
            affected,
            sites,
            leads: all,
            gaps,
            changed_file_gaps: Vec::new(),
            unjudged: Vec::new(),
        }
    }

    /// The fields and datasets that have changed, worst first. One that is gone has its old name.
    pub fn changed(&self) -> impl Iterator<Item = &End> {
        self.diff.changes.iter().map(|change| &change.end)
    }

    /// Those that break, or whose values or rows may differ, worst first.
    pub fn affected(&self) -> impl Iterator<Item = &End> {
        self.affected.iter().map(|one| &one.end)
    }

    /// The gaps that may hide a change or a consumer.
    pub fn gaps(&self) -> impl Iterator<Item = &'l Gap> {
        let others = self
            .gaps
            .iter()
            .filter(|gap| !self.changed_file_gaps.iter().any(|own| std::ptr::eq(*own, **gap)));
        self.changed_file_gaps.iter().chain(others).copied()
    }

    pub(crate) fn ledger(&self) -> &'l Ledger {
        self.diff.head.ledger
    }

    /// The ledger that has a dataset: the new one, unless it is gone.
    pub(crate) fn ledger_with(&self, id: &str) -> &'l Ledger {
        if self.ledger().dataset(id).is_some() { self.ledger() } else { self.diff.base.ledger }
    }

    pub(crate) fn owners(&self, end: &End) -> Vec<Text> {
        metadata::owners(self.ledger_with(&end.dataset), end)
    }
}
