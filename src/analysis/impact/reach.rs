//! Carries an effect downstream: from a field to those that are made from it, and from a field that
//! picks rows to whole datasets.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};

use serde::Serialize;

use crate::analysis::diff::Diff;
use crate::analysis::index::{Direction, Index};
use crate::ledger::{Class, Edge, End, Kind, Position, Text};

/// Worst first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    strum::Display,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Effect {
    Breaks,
    Changes,
}

impl Effect {
    /// The word that stands for it in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Extent {
    SelfAndDownstream,
    DownstreamOnly,
    SelfOnly,
}

pub struct Seed {
    pub change: usize,
    pub end: End,
    pub effect: Effect,
    pub class: Class,
    pub extent: Extent,
    pub at: Option<Position>,
}

pub struct Affected {
    pub end: End,
    pub effect: Effect,
    pub class: Class,
    pub change: usize,
    /// The path from the change to `end`.
    pub path: Vec<End>,
    /// Where the last hop is made.
    pub at: Option<Position>,
}

/// Lists each affected place once, with its worst effect, by its most certain and then shortest path.
pub fn propagate(diff: &Diff, seeds: Vec<Seed>) -> Vec<Affected> {
    let mut steps: Vec<(Seed, Option<usize>)> =
        seeds.into_iter().map(|seed| (seed, None)).collect();
    let rank = |seed: &Seed, place| (Reverse(seed.effect), seed.class, Reverse(place));
    let mut heap: BinaryHeap<_> =
        steps.iter().enumerate().map(|(place, (seed, _))| rank(seed, place)).collect();
    // For each place: whether it has been listed, and whether its edges have been followed.
    let mut seen = FxHashMap::<End, [bool; 2]>::default();
    let mut all = Vec::new();
    while let Some((.., Reverse(place))) = heap.pop() {
        let Seed { change, ref end, effect, class, extent: reach, ref at } = steps[place].0;
        let end = end.clone();
        let [is_listed, is_expanded] = seen.entry(end.clone()).or_default();
        if reach != Extent::DownstreamOnly && !std::mem::replace(is_listed, true) {
            let back = std::iter::successors(Some(place), |&place| steps[place].1);
            let mut path: Vec<_> = back.map(|place| steps[place].0.end.clone()).collect();
            if let Some(change) = diff.changes.get(change) {
                path.push(change.end.clone());
                if let Some(source) = &change.inherited_from {
                    path.push(diff.renames.end(source));
                }
            }
            path.dedup();
            path.reverse();
            all.push(Affected { end: end.clone(), effect, class, change, path, at: at.clone() });
        }
        if reach == Extent::SelfOnly || std::mem::replace(is_expanded, true) {
            continue;
        }
        for (next, edge) in downstream_hops(&diff.head, &end, reach == Extent::DownstreamOnly) {
            if seen.get(&next) != Some(&[true; 2]) {
                let seed = Seed {
                    change,
                    end: next,
                    effect,
                    class: class.min(edge.class),
                    extent: Extent::SelfAndDownstream,
                    at: edge.position(),
                };
                heap.push(rank(&seed, steps.len()));
                steps.push((seed, Some(place)));
            }
        }
    }
    all
}

pub fn downstream_hops<'l>(index: &Index<'l>, end: &End, is_start: bool) -> Vec<(End, &'l Edge)> {
    let mut all: Vec<_> = match &end.field {
        Some(field) => index
            .outgoing(end)
            .map(|edge| (Direction::Down.follow(edge, Some(field)), edge))
            .collect(),
        // An endpoint's response does not flow back into its request.
        None if !is_start && matches!(index.kind(end), Some(Kind::Endpoint | Kind::External)) => {
            Vec::new()
        }
        None => index
            .dataset_edges(&end.dataset, Direction::Down)
            .iter()
            .map(|&edge| (End::of_dataset(&edge.to.dataset), edge))
            .collect(),
    };
    // Skip backfills, which have already run, and a table's own updates and deletes, which are
    // listed as sites.
    all.retain(|(next, edge)| {
        !edge.is_backfill() && (next.field.is_some() && next != end || next.dataset != end.dataset)
    });
    if end.field.is_none() {
        all.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.class.cmp(&a.1.class)));
        all.dedup_by(|a, b| a.0 == b.0);
    }
    all
}

/// The ids of the datasets that depend on a field or a dataset, nearest first.
pub fn downstream_datasets(index: &Index, start: &End) -> Vec<Text> {
    let mut all = vec![start.clone()];
    let mut seen = FxHashSet::default();
    let mut next = 0;
    while let Some(end) = all.get(next).cloned() {
        for (target, _) in downstream_hops(index, &end, next == 0) {
            if seen.insert(target.clone()) {
                all.push(target);
            }
        }
        next += 1;
    }
    let mut listed = FxHashSet::from_iter([start.dataset.clone()]);
    all.into_iter().map(|end| end.dataset).filter(|id| listed.insert(id.clone())).collect()
}
