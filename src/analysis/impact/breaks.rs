//! Finds the code and datasets that still depend on a removed or renamed name.

use rustc_hash::{FxHashMap, FxHashSet};

use super::SeedCollector;
use super::reach::{self, Effect, Extent};
use crate::analysis::diff::logic::{NEARBY_LINES, naming_steps};
use crate::analysis::diff::{Change, Diff, is_own_field, pairs};
use crate::analysis::index::{Direction, Index};
use crate::ledger::{
    Class, Dataset, Edge, End, Gap, GapCode, Kind, Ledger, Mentions, Position, Role, Text,
};

impl SeedCollector<'_> {
    /// Marks an edge's target as broken, with everything downstream of it.
    fn break_downstream(&mut self, target: End, edge: &Edge, at_most: Class) {
        self.add_seed(
            target,
            Effect::Breaks,
            edge.class.min(at_most),
            Extent::SelfAndDownstream,
            edge.position(),
        );
    }

    /// Marks a whole dataset as broken, because it can no longer be built or served.
    fn break_dataset(&mut self, dataset: &Text, class: Class, at: &Position) {
        self.add_seed(
            End::of_dataset(dataset),
            Effect::Breaks,
            class,
            Extent::SelfOnly,
            Some(at.clone()),
        );
    }

    /// Marks the readers of a field as broken. The field must be in `index`.
    fn break_readers(&mut self, index: &Index, start: &End) {
        // A star passes the name on, so readers of the star's copy break too.
        let mut todo = vec![(start.clone(), Class::Verified)];
        let mut seen = FxHashSet::from_iter([start.clone()]);
        while let Some((end, class)) = todo.pop() {
            let mut cited = FxHashSet::default();
            for (next, edge) in reach::downstream_hops(index, &end, true)
                .into_iter()
                .filter(|(_, edge)| edge.from.field.is_some() || end == *start)
            {
                let steps = naming_steps(index, edge);
                let class = class.min(edge.class);
                for step in &steps {
                    self.add_site(&step.position());
                    cited.insert((&step.file, step.line));
                }
                let is_built = index.kind(&next).is_some_and(|kind| {
                    kind.is_table() || matches!(kind, Kind::Endpoint | Kind::Metric)
                });
                match steps.first() {
                    Some(step) if is_built && next.dataset != end.dataset => {
                        self.break_dataset(&next.dataset, class, &step.position())
                    }
                    None if edge.transform.is_identity()
                        && next.field.is_some()
                        && seen.insert(next.clone()) =>
                    {
                        todo.push((next.clone(), class))
                    }
                    _ => {}
                }
                if end == *start {
                    self.break_downstream(next, edge, Class::Verified);
                }
            }
            for at in crate::analysis::metadata::field(index.ledger, &end)
                .iter()
                .flat_map(|field| &field.sites)
            {
                self.add_site(at);
                if !cited.contains(&(&at.file, at.line)) {
                    for (id, own) in enclosing_datasets(index, &end.dataset, at) {
                        self.break_dataset(id, own.min(class), at);
                    }
                }
            }
        }
    }

    /// Marks the endpoints that write to a table through these edges as broken.
    fn break_writers<'e>(
        &mut self,
        index: &Index,
        edges: impl Iterator<Item = &'e Edge>,
        moved: impl Fn(&Text) -> Text,
    ) {
        for edge in edges.filter(|edge| {
            index.kind(&edge.from) == Some(Kind::Endpoint)
                && index.kind(&edge.to) == Some(Kind::Table)
        }) {
            if let Some(step) = edge.evidence.last() {
                self.break_dataset(&moved(&edge.from.dataset), edge.class, &step.position());
            }
        }
    }
}

/// The datasets whose statement or handler contains `at`, where a field of `source` is named.
fn enclosing_datasets<'l>(
    index: &Index<'l>,
    source: &str,
    at: &Position,
) -> Vec<(&'l Text, Class)> {
    let distance = |edge: &Edge| {
        edge.evidence
            .iter()
            .filter(|step| step.file == at.file)
            .map(|step| step.line.abs_diff(at.line))
            .min()
    };
    let is_built =
        |one: &Dataset| *one.id != *source && (one.logic.is_some() || one.kind == Kind::Endpoint);
    let is_served =
        |edge: &&&Edge| index.kind(&edge.to) == Some(Kind::Endpoint) && !edge.is_backfill();
    let served = index
        .dataset_edges(source, Direction::Down)
        .iter()
        .filter(is_served)
        .filter_map(|edge| Some((&edge.to.dataset, distance(edge)?)));
    let served: Vec<_> = served.collect();
    let same_line: Vec<_> = served
        .iter()
        .filter(|(_, lines)| *lines == 0)
        .map(|(id, _)| (*id, Class::Verified))
        .collect();
    let above = index.ledger.datasets.iter().filter(|one| {
        one.at.as_ref().is_some_and(|own| own.file == at.file && own.line <= at.line)
    });
    let above = above.max_by_key(|one| &one.at).filter(|one| is_built(one));
    match above {
        _ if !same_line.is_empty() => same_line,
        Some(one) => vec![(&one.id, Class::Inferred)],
        None => served
            .into_iter()
            .filter(|(_, lines)| *lines <= NEARBY_LINES)
            .map(|(id, _)| (id, Class::Inferred))
            .collect(),
    }
}

pub fn seed_removal(index: &Index, end: &End, found: &mut SeedCollector) {
    let Some(dataset) = index.ledger.dataset(&end.dataset) else { return };
    let is_meant = |name: &&Text| end.field.as_ref().is_none_or(|own| own == *name);
    for name in dataset.fields.iter().map(|field| &field.name).filter(is_meant) {
        found.break_readers(index, &End::of_field(&dataset.id, name));
        found.break_writers(index, index.sources(&dataset.id, name), Text::clone);
    }
    if end.field.is_none() {
        found.add_seed(end.clone(), Effect::Breaks, Class::Verified, Extent::DownstreamOnly, None);
    }
}

/// The gaps for names that do not resolve, by the field's name in lower case.
pub type UnresolvedGaps<'l> = FxHashMap<Option<String>, Vec<&'l Gap>>;

pub fn unresolved_by_name(ledger: &Ledger) -> UnresolvedGaps<'_> {
    let mut all = UnresolvedGaps::default();
    for gap in ledger.gaps.iter().filter(|gap| gap.code == GapCode::Unresolved) {
        all.entry(gap.field.as_ref().map(|name| name.to_lowercase())).or_default().push(gap);
    }
    all
}

/// Finds the references that a removal or rename has not updated.
pub fn seed_stale_references(
    diff: &Diff,
    unresolved: &UnresolvedGaps,
    change: &Change,
    found: &mut SeedCollector,
) {
    let old = change.old_end();
    let head = &diff.head;
    if change.inherited_from.is_some() {
        found.add_seed(
            change.end.clone(),
            Effect::Breaks,
            Class::Verified,
            Extent::SelfOnly,
            change.at.clone(),
        );
    }
    // In a dataset with unknown columns, the old name still resolves, although nothing produces it.
    let id = if old.field.is_some() { &change.end.dataset } else { &old.dataset };
    if let Some(dataset) = head.ledger.dataset(id) {
        match old.field.as_ref().map(|name| dataset.field(name)) {
            Some(Some(field))
                if !is_own_field(head, dataset, field)
                    && field.added_by != Some(crate::ledger::Added::Contract) =>
            {
                found.break_readers(head, &change.end)
            }
            None if !pairs::is_produced(head, dataset) => {
                seed_removal(head, &End::of_dataset(id), found)
            }
            _ => {}
        }
        let is_it = |missing: &&crate::ledger::Field| {
            old.field.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(&missing.name))
        };
        for at in dataset.strays.iter().filter(is_it).flat_map(|missing| &missing.at) {
            found.add_site(at);
        }
    }
    let uses: Vec<_> = match &old.field {
        Some(_) => reach::downstream_hops(&diff.base, &old, true)
            .into_iter()
            .filter(|(_, edge)| edge.from.field.is_some())
            .collect(),
        None => diff
            .base
            .dataset_edges(&old.dataset, Direction::Down)
            .iter()
            .map(|&edge| (edge.to.clone(), edge))
            .collect(),
    };
    let users: FxHashSet<_> =
        uses.iter().map(|(next, _)| diff.renames.dataset(&next.dataset)).collect();
    let names_it = |gap: &&Gap| {
        let is_user = gap.dataset.as_ref().is_some_and(|id| users.contains(id));
        match old.field {
            Some(_) => gap.lacking.contains(&change.end.dataset) || is_user,
            None => {
                is_user && !diff.base.ledger.gaps.iter().any(|known| known.message == gap.message)
            }
        }
    };
    let named = unresolved.get(&old.field.as_ref().map(|name| name.to_lowercase()));
    let gaps: Vec<_> = named.into_iter().flatten().copied().filter(names_it).collect();
    let cites = |edge: &Edge, file: &Text| edge.evidence.iter().any(|step| step.file == *file);
    for gap in &gaps {
        found.add_site(&gap.at);
        let writes = || {
            old.field
                .iter()
                .flat_map(|name| diff.base.sources(&old.dataset, name))
                .filter(|edge| cites(edge, &gap.at.file))
        };
        found.break_writers(&diff.base, writes(), |id| diff.renames.dataset(id).clone());
        match &gap.dataset {
            Some(id) => found.break_dataset(id, Class::Verified, &gap.at),
            None => {
                for (id, class) in enclosing_datasets(head, &change.end.dataset, &gap.at) {
                    found.break_dataset(id, class, &gap.at);
                }
            }
        }
    }
    let key = old
        .field
        .as_deref()
        .or(Some(&change.dataset_name))
        .and_then(|name| name.rsplit('.').next())
        .map(Mentions::normalize)
        .unwrap_or_default();
    for (next, edge) in uses {
        let target = diff.renames.end(&next);
        if head.ledger.dataset(&target.dataset).is_none() {
            continue;
        }
        if let Some((class, at)) = stale_table_read(diff, change, edge, &target)
            .filter(|_| gaps.iter().all(|gap| gap.fault.is_some()))
        {
            found.add_site(&at);
            found.break_dataset(&target.dataset, class, &at);
            found.break_downstream(target, edge, class);
            continue;
        }
        if has_replacement_source(diff, edge, &target, &change.end) {
            continue;
        }
        // A link says that the value goes there, and it still names what is gone.
        if let Some(link) = edge.evidence.first().filter(|_| edge.is_link()) {
            found.add_site(&link.position());
            found.break_downstream(target, edge, Class::Declared);
            continue;
        }
        let is_its = |gap: &&Gap| {
            gap.dataset
                .as_ref()
                .map_or_else(|| cites(edge, &gap.at.file), |id| *id == target.dataset)
        };
        let still_mentions =
            |mentions: &Mentions| cites(edge, &mentions.file) && mentions.names.contains_key(&*key);
        if let Some(gap) = gaps.iter().copied().find(is_its) {
            found.break_downstream(target.clone(), edge, Class::Verified);
            if gap.dataset.is_none() && head.kind(&target) == Some(Kind::Endpoint) {
                found.break_dataset(&target.dataset, edge.class, &gap.at);
            }
        } else if head.ledger.mentions.iter().any(still_mentions) {
            // Code that reads a member which is not there leaves no gap, only the name.
            found.break_downstream(target, edge, Class::Inferred);
        }
    }
}

/// Marks a dataset as broken if its own edit names something that is not there.
pub fn seed_own_mistake(diff: &Diff, change: &Change, found: &mut SeedCollector) {
    let (base, head) = (diff.base.ledger, diff.head.ledger);
    let versions = base.dataset(&change.old_dataset).zip(head.dataset(&change.end.dataset));
    let Some((_, new)) = versions.filter(|(old, new)| diff.breaks_itself(old, new)) else { return };
    for gap in head.gaps.iter().filter(|gap| gap.dataset.as_ref() == Some(&new.id)) {
        let is_new = || !base.gaps.iter().any(|known| known.message == gap.message);
        let class = match &gap.fault {
            Some(fault) if fault.certain => Class::Verified,
            _ if gap.fault.is_some() || !gap.lacking.is_empty() => Class::Inferred,
            _ => continue,
        };
        if is_new() {
            found.break_dataset(&new.id, class, &gap.at);
        }
    }
}

/// Finds what read a dbt node by the name of its table, and so has not moved with it.
pub fn seed_left_behind(diff: &Diff, change: &Change, found: &mut SeedCollector) {
    let now = diff.head.dataset_edges(&change.end.dataset, Direction::Down);
    let readers: FxHashSet<_> = now.iter().map(|edge| &edge.to.dataset).collect();
    for edge in diff.base.dataset_edges(&change.old_dataset, Direction::Down) {
        let target = diff.renames.end(&edge.to);
        let Some(step) = edge.evidence.last() else { continue };
        let is_unedited =
            diff.base.ledger.digests.get(&step.file) == diff.head.ledger.digests.get(&step.file);
        if is_unedited
            && !readers.contains(&target.dataset)
            && diff.head.ledger.dataset(&target.dataset).is_some()
        {
            found.add_site(&step.position());
            found.break_dataset(&target.dataset, edge.class, &step.position());
            found.break_downstream(target, edge, Class::Verified);
        }
    }
}

/// The class and position of a statement that still names a table which a migration dropped or renamed.
fn stale_table_read(
    diff: &Diff,
    change: &Change,
    edge: &Edge,
    target: &End,
) -> Option<(Class, Position)> {
    let table = diff.base.ledger.dataset(&change.old_dataset)?;
    let first = edge.evidence.first()?;
    if change.end.field.is_some()
        || !table.kind.is_table()
        || table.property("resource").is_some()
        || edge.is_backfill()
    {
        return None;
    }
    let is_unedited =
        diff.base.ledger.digests.get(&first.file) == diff.head.ledger.digests.get(&first.file);
    let now = diff.head.field_edges(&target.dataset, target.field.as_deref(), Direction::Up);
    if change.new_name.is_some() {
        // A former name still binds, though no longer for certain.
        let weakened = now
            .iter()
            .find(|own| own.from == diff.renames.end(&edge.from) && own.class < edge.class)?;
        let class = if is_unedited { edge.class } else { Class::Inferred };
        return Some((class, weakened.evidence.first()?.position()));
    }
    let is_replaced =
        now.iter().any(|own| own.from.field == edge.from.field && own.role == edge.role);
    (is_unedited && !is_replaced).then(|| (edge.class, first.position()))
}

/// Whether the change has given the edge's target another source in place of the removed one.
fn has_replacement_source(diff: &Diff, edge: &Edge, target: &End, gone: &End) -> bool {
    let before = diff.base.field_edges(&edge.to.dataset, edge.to.field.as_deref(), Direction::Up);
    let others: FxHashSet<_> = before
        .iter()
        .filter(|other| other.from != edge.from)
        .map(|other| diff.renames.end(&other.from))
        .collect();
    let after = diff.head.field_edges(&target.dataset, target.field.as_deref(), Direction::Up);
    let is_new = |now: &&Edge| {
        now.role == edge.role
            && !others.contains(&now.from)
            && now.from != *gone
            && (edge.role == Role::Direct || now.from.field.is_some())
    };
    gone.field.is_some() && after.iter().any(is_new)
        || gone.field.is_none()
            && after
                .iter()
                .any(|now| now.from.dataset == gone.dataset && gone.dataset != edge.from.dataset)
}
