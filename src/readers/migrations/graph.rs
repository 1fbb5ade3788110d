//! Orders migrations that name their parents.

use std::collections::{BTreeMap, BTreeSet};

use crate::ledger::{Gap, GapCode, Position};

#[derive(Clone)]
pub struct Revision {
    pub id: String,
    pub parents: Vec<String>,
    pub at: Position,
}

/// Parents first, and otherwise in input order. A duplicate, a missing parent or a cycle is a gap,
/// and every revision is still returned.
pub fn topological_order(revisions: &[Revision], gaps: &mut Vec<Gap>) -> Vec<usize> {
    let mut report = |code, revision: &Revision, message: String| {
        gaps.push(Gap::new(
            code,
            revision.at.clone(),
            message,
            "correct what the migrations depend on",
        ));
    };
    let mut by_id = BTreeMap::new();
    for (index, revision) in revisions.iter().enumerate() {
        if let Some(other) = by_id.insert(&revision.id, index) {
            let message =
                format!("{} and {} are one revision", revisions[other].at.file, revision.at.file);
            report(GapCode::Ambiguous, revision, message);
        }
    }
    let (mut waits, mut children) =
        (vec![0usize; revisions.len()], vec![Vec::new(); revisions.len()]);
    for (index, revision) in revisions.iter().enumerate() {
        for parent in &revision.parents {
            match by_id.get(parent) {
                Some(&parent) => {
                    waits[index] += 1;
                    children[parent].push(index);
                }
                None => report(
                    GapCode::Unresolved,
                    revision,
                    format!(
                        "{} follows {parent}, which is not in the repository",
                        revision.at.file
                    ),
                ),
            }
        }
    }
    let mut left: BTreeSet<_> = waits.iter().copied().zip(0..).collect();
    let mut order = Vec::new();
    while let Some((unmet, index)) = left.pop_first() {
        if unmet > 0 {
            let revision: &Revision = &revisions[index];
            let message = format!(
                "{} waits on a cycle of migrations, through {}",
                revision.at.file,
                revision.parents.join(", ")
            );
            report(GapCode::Ambiguous, revision, message);
        }
        order.push(index);
        for &child in &children[index] {
            if left.remove(&(waits[child], child)) {
                waits[child] -= 1;
                left.insert((waits[child], child));
            }
        }
    }
    order
}

/// The position of each revision in the order that Django runs them in, which a history may rely on without saying so:
/// depth first from the last migration of each app, and of several parents the one that sorts last first.
pub fn django_positions(revisions: &[Revision]) -> BTreeMap<String, usize> {
    let by_id: BTreeMap<_, _> = revisions.iter().map(|revision| (&revision.id, revision)).collect();
    let app = |id: &'_ String| id.split('.').next().map(String::from);
    let mut followed = BTreeSet::new();
    for revision in revisions {
        followed.extend(revision.parents.iter().filter(|parent| app(parent) == app(&revision.id)));
    }
    let leaves = by_id.keys().filter(|id| !followed.contains(*id));
    let mut todo: Vec<_> = leaves.rev().map(|&id| (id, false)).collect();
    let (mut positions, mut entered) = (BTreeMap::new(), BTreeSet::new());
    while let Some((id, is_ready)) = todo.pop() {
        if is_ready {
            positions.insert(id.clone(), positions.len());
        } else if let Some(revision) = by_id.get(id).filter(|_| entered.insert(id)) {
            todo.push((id, true));
            todo.extend(
                BTreeSet::from_iter(&revision.parents).into_iter().map(|parent| (parent, false)),
            );
        }
    }
    positions
}
