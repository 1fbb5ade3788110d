//! The datasets to build again after a change.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Impact;
use crate::analysis::Direction;
use crate::analysis::diff::{ChangeKind, settings};
use crate::ledger::{Aspect, Dataset, Text};

impl<'l> Impact<'l> {
    /// All that is or may be changed, and all that is built after it. Columns do not narrow this down, since dbt
    /// drops the views over a table that it replaces, and needs the parents of whatever it builds.
    pub(crate) fn to_rebuild(&self) -> Vec<&'l Dataset> {
        let (diff, head) = (&self.diff, self.ledger());
        let changes = diff.changes.iter().filter(|one| one.kind != ChangeKind::Exposed);
        let mut todo: Vec<&Text> =
            changes.map(|one| &one.end).chain(self.affected()).map(|end| &end.dataset).collect();
        todo.extend(self.unjudged.iter().flat_map(|one| &one.dataset));
        todo.extend(self.changed_file_gaps.iter().flat_map(|gap| &gap.dataset));
        for &(old, new) in &diff.pairs {
            let is_stored_otherwise = diff.has_like_digests
                && settings::differing([old, new], Aspect::Storage)
                    .iter()
                    .any(|side| !side.is_empty());
            let is_edited = !diff.has_like_digests
                && new.at.as_ref().is_some_and(|at| {
                    diff.base.ledger.digests.get(&at.file) != head.digests.get(&at.file)
                });
            if is_stored_otherwise || is_edited {
                todo.push(&new.id);
            }
        }
        let mut followers = FxHashMap::<&Text, Vec<&Text>>::default();
        for dataset in &head.datasets {
            for node in &dataset.built_after {
                followers.entry(node).or_default().push(&dataset.id);
            }
        }
        let (mut all, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some(id) = todo.pop() {
            let Some(dataset) = head.dataset(id).filter(|_| seen.insert(id)) else { continue };
            all.push(dataset);
            let edges = diff.head.dataset_edges(id, Direction::Down).iter();
            todo.extend(edges.filter(|edge| !edge.is_backfill()).map(|edge| &edge.to.dataset));
            todo.extend(dataset.aliases.iter().filter_map(|node| followers.get(node)).flatten());
        }
        all
    }
}
