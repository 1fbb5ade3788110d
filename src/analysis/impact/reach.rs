//! Carries an effect downstream: from a field to those that are made from it, and from a field that
//! picks rows to whole datasets.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::diff::Diff;
use crate::analysis::index::{Direction, Index};
use crate::ledger::{Class, Edge, End, Kind, Position, Text, words};

words! {
    /// Worst first.
    Effect {
        Breaks = "breaks",
        Changes = "changes",
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reach {
    /// It, and all downstream.
    From,
    /// All downstream, but not itself.
    Past,
    Only,
}

pub struct Seed {
    pub change: usize,
    pub end: End,
    pub effect: Effect,
    pub class: Class,
    pub reach: Reach,
    pub at: Option<Position>,
}

pub struct Affected {
    pub end: End,
    pub effect: Effect,
    pub class: Class,
    pub change: usize,
    /// From what has changed to itself.
    pub path: Vec<End>,
    /// Where the last hop is made.
    pub at: Option<Position>,
}

/// Each place once, with its worst effect, by its surest and then shortest path.
pub fn from(diff: &Diff, seeds: Vec<Seed>) -> Vec<Affected> {
    let mut steps: Vec<(Seed, Option<usize>)> =
        seeds.into_iter().map(|seed| (seed, None)).collect();
    let rank = |seed: &Seed, place| (Reverse(seed.effect), seed.class, Reverse(place));
    let mut heap: BinaryHeap<_> =
        steps.iter().enumerate().map(|(place, (seed, _))| rank(seed, place)).collect();
    // By place, whether it is listed, and whether it has been left.
    let (mut seen, mut all) = (FxHashMap::<End, [bool; 2]>::default(), Vec::new());
    while let Some((.., Reverse(place))) = heap.pop() {
        let Seed { change, ref end, effect, class, reach, ref at } = steps[place].0;
        let (end, [is_listed, is_left]) = (end.clone(), seen.entry(end.clone()).or_default());
        if reach != Reach::Past && !std::mem::replace(is_listed, true) {
            let back = std::iter::successors(Some(place), |&place| steps[place].1);
            let mut path: Vec<_> = back.map(|place| steps[place].0.end.clone()).collect();
            let start = diff.changes.get(change).map(|change| {
                change.inherited.as_ref().map_or(change.end.clone(), |end| diff.moves.end(end))
            });
            path.extend(
                diff.changes.get(change).map(|change| change.end.clone()).into_iter().chain(start),
            );
            path.dedup();
            path.reverse();
            all.push(Affected { end: end.clone(), effect, class, change, path, at: at.clone() });
        }
        if reach == Reach::Only || std::mem::replace(is_left, true) {
            continue;
        }
        for (next, edge) in hops(&diff.head, &end, reach == Reach::Past) {
            if seen.get(&next) != Some(&[true; 2]) {
                let seed = Seed {
                    change,
                    end: next,
                    effect,
                    class: class.min(edge.class),
                    reach: Reach::From,
                    at: edge.position(),
                };
                heap.push(rank(&seed, steps.len()));
                steps.push((seed, Some(place)));
            }
        }
    }
    all
}

pub fn hops<'l>(index: &Index<'l>, end: &End, is_start: bool) -> Vec<(End, &'l Edge)> {
    let mut all: Vec<_> = match &end.field {
        Some(field) => index
            .onward(end)
            .map(|edge| (Direction::Down.follow(edge, Some(field)), edge))
            .collect(),
        // What a response holds does not come back as a request.
        None if !is_start && matches!(index.kind(end), Some(Kind::Endpoint | Kind::External)) => {
            Vec::new()
        }
        None => index
            .of_dataset(&end.dataset, Direction::Down)
            .iter()
            .map(|&edge| (End::whole(&edge.to.dataset), edge))
            .collect(),
    };
    // A migration has run already, and a table's own updates and deletes are among its sites.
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
pub fn datasets_after(index: &Index, start: &End) -> Vec<Text> {
    let (mut all, mut seen, mut next) = (vec![start.clone()], FxHashSet::default(), 0);
    while let Some(end) = all.get(next).cloned() {
        all.extend(
            hops(index, &end, next == 0)
                .into_iter()
                .map(|(end, _)| end)
                .filter(|end| seen.insert(end.clone())),
        );
        next += 1;
    }
    let mut listed = FxHashSet::from_iter([start.dataset.clone()]);
    all.into_iter().map(|end| end.dataset).filter(|id| listed.insert(id.clone())).collect()
}
