//! Walks the ledger from a subject, in one direction, and reaches each place once.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};

use super::index::{Direction, Index, Standing};
use crate::ledger::{Class, Edge, End, Role};

/// The upstream or the downstream half of a trace.
pub struct TraceSide<'l> {
    pub direction: Direction,
    /// The subject first, and each node after its parent.
    pub nodes: Vec<TraceNode<'l>>,
    /// Every edge between nodes.
    pub edges: Vec<&'l Edge>,
    /// Filters, joins, groupings and sorts: upstream those that decide the rows in which the value
    /// travels, downstream those that the value decides.
    pub row_dependencies: Vec<&'l Edge>,
    /// `--depth` or `--min-class` left something out.
    pub is_truncated: bool,
}

/// A field, or in the trace of a dataset a dataset, with the best path to it.
pub struct TraceNode<'l> {
    pub end: End,
    pub standing: Standing,
    pub parent: usize,
    /// The edges from the parent node, best first. Empty for the subject.
    pub edges: Vec<&'l Edge>,
    pub depth: usize,
    /// The class of the weakest hop on the path.
    pub class: Class,
    /// The path has an indirect edge, so no value travels all of it.
    pub is_indirect: bool,
    /// The value goes no further: an origin or a sink.
    pub is_terminal: bool,
    /// How many nodes other than the parent lead here.
    pub other_paths: usize,
}

impl<'l> TraceSide<'l> {
    /// The origins or the sinks of the value.
    pub fn terminals(&self) -> impl Iterator<Item = &TraceNode<'l>> {
        self.nodes[1..].iter().filter(|node| node.is_terminal && !node.is_indirect)
    }
}

pub struct Search<'i, 'l> {
    pub index: &'i Index<'l>,
    pub subject: &'i End,
    pub direction: Direction,
    pub depth: usize,
    pub min_class: Class,
    /// Only paths that reach one of these count.
    pub goals: Option<&'i [End]>,
}

/// The hops that leave each place.
type Hops<'l> = FxHashMap<End, Vec<(End, &'l Edge)>>;

/// The step of the latest backfill on a path, if it has one. Upstream, steps count backwards.
type Time = Option<i64>;

/// The earliest time at which the value is in each place.
type Arrivals = FxHashMap<End, Time>;

impl<'l> Search<'_, 'l> {
    pub fn run(&self) -> TraceSide<'l> {
        let (mut hops, arrivals, is_cut) = self.explore();
        if let Some(goals) = self.goals {
            keep_paths_to(goals, &mut hops);
        }
        let stops = self.spanning_tree(&hops, &arrivals);
        let onward =
            |node: &TraceNode| hops.get(&node.end).into_iter().flatten().map(|(_, edge)| *edge);
        let edges = stops.iter().flat_map(onward).collect();
        TraceSide {
            direction: self.direction,
            row_dependencies: self.row_dependencies(&stops),
            edges,
            nodes: stops,
            is_truncated: is_cut,
        }
    }

    fn hops(&self, from: &End) -> Vec<(End, &'l Edge)> {
        let index = self.index;
        let direction = self.direction;
        let far = |edge: &'l Edge| index.follow(edge, from.field.as_deref(), direction);
        if self.subject.field.is_none() {
            let edges = index.dataset_edges(&from.dataset, direction).iter();
            let crossing = edges.filter(|edge| edge.from.dataset != edge.to.dataset);
            return crossing.map(|&edge| (End { field: None, ..far(edge) }, edge)).collect();
        }
        let own =
            from.field.iter().flat_map(|field| index.value_edges(&from.dataset, field, direction));
        // A hop between whole datasets may carry the field. A star's known fields have their own edges.
        let whole = index
            .field_edges(&from.dataset, None, direction)
            .iter()
            .filter(|edge| edge.role == Role::Direct && edge.star.is_none());
        own.filter(|edge| edge.to.field.is_some())
            .chain(whole.copied())
            .map(|edge| (far(edge), edge))
            .collect()
    }

    /// The time after an edge. `None` if it is a backfill that ran too early to carry the value.
    fn pass(&self, time: Time, edge: &Edge) -> Option<Time> {
        let system =
            |end: &End| self.index.ledger.dataset(&end.dataset).map(|dataset| &dataset.system);
        // The steps of two systems cannot be compared.
        if (time.is_none() && edge.order.is_none()) || system(&edge.from) != system(&edge.to) {
            return Some(None);
        }
        let Some(order) = edge.order else { return Some(time) };
        let (read, written) = (i64::from(order.read), i64::from(order.written));
        let (start, end) =
            if self.direction == Direction::Down { (read, written) } else { (-written, -read) };
        (time < Some(start)).then_some(time.max(Some(end)))
    }

    fn explore(&self) -> (Hops<'l>, Arrivals, bool) {
        let mut hops = Hops::default();
        let mut is_cut = false;
        let mut arrivals = Arrivals::from_iter([(self.subject.clone(), None)]);
        let mut queue = VecDeque::from([(self.subject.clone(), 0)]);
        let mut depths = FxHashMap::default();
        while let Some((end, depth)) = queue.pop_front() {
            // A place is left again whenever it is reached at an earlier time.
            let (time, depth) = (arrivals[&end], *depths.entry(end.clone()).or_insert(depth));
            let mut onward = self.hops(&end);
            onward.retain(|(next, edge)| {
                let Some(after) = self.pass(time, edge) else { return false };
                let is_followed = edge.class >= self.min_class && depth < self.depth;
                is_cut |= !is_followed;
                if is_followed && arrivals.get(next).is_none_or(|known| after < *known) {
                    arrivals.insert(next.clone(), after);
                    queue.push_back((next.clone(), depth + 1));
                }
                is_followed
            });
            hops.insert(end, onward);
        }
        (hops, arrivals, is_cut)
    }

    /// Reaches each place by its best path: a direct one, then the most certain, then the shortest.
    fn spanning_tree(&self, hops: &Hops<'l>, arrivals: &Arrivals) -> Vec<TraceNode<'l>> {
        let mut predecessors = FxHashMap::<&End, FxHashSet<&End>>::default();
        for (from, onward) in hops {
            for (to, _) in onward {
                let sources = predecessors.entry(to).or_default();
                if from != to {
                    sources.insert(from);
                }
            }
        }
        let mut stops = Vec::<TraceNode>::new();
        let mut done = FxHashSet::default();
        let mut heap =
            BinaryHeap::from([Reverse((false, Reverse(Class::Observed), 0, self.subject, 0))]);
        while let Some(Reverse((steers, Reverse(class), depth, end, parent))) = heap.pop() {
            if !done.insert(end) {
                continue;
            }
            let from_parent =
                stops.get(parent).and_then(|parent| hops.get(&parent.end)).into_iter().flatten();
            let mut edges: Vec<_> =
                from_parent.filter(|(to, _)| to == end).map(|(_, edge)| *edge).collect();
            edges.sort_by_key(|edge| {
                (edge.role, Reverse(edge.class), edge.when.is_some(), Reverse(edge.transform))
            });
            for (next, edge) in hops.get(end).into_iter().flatten() {
                let path = (steers || edge.role == Role::Indirect, Reverse(class.min(edge.class)));
                heap.push(Reverse((path.0, path.1, depth + 1, next, stops.len())));
            }
            stops.push(TraceNode {
                is_terminal: !self.hops(end).iter().any(|(next, edge)| {
                    next != end
                        && edge.role == Role::Direct
                        && self.pass(arrivals[end], edge).is_some()
                }),
                other_paths: predecessors.get(end).map_or(0, |from| from.len().saturating_sub(1)),
                standing: self.index.standing(end),
                end: end.clone(),
                parent,
                edges,
                depth,
                class,
                is_indirect: steers,
            });
        }
        stops
    }

    fn row_dependencies(&self, stops: &[TraceNode<'l>]) -> Vec<&'l Edge> {
        let is_up = self.direction == Direction::Up;
        let mut seen = FxHashSet::default();
        let mut rows = Vec::new();
        for TraceNode { end, is_indirect: steers, depth, .. } in stops {
            let edges = match (&end.field, is_up) {
                (None, _) if *depth > 0 => continue,
                (_, true)
                    if *steers || *depth >= self.depth.max(1) || !seen.insert(&end.dataset) =>
                {
                    continue;
                }
                (_, true) => self.index.field_edges(&end.dataset, None, Direction::Up),
                (_, false) if self.goals.is_some() || *depth >= self.depth => continue,
                (None, false) => continue,
                (Some(field), false) => {
                    &self.index.value_edges(&end.dataset, field, Direction::Down)
                }
            };
            let indirect =
                edges.iter().filter(|edge| edge.role == Role::Indirect && edge.to.field.is_none());
            rows.extend(indirect.filter(|edge| edge.class >= self.min_class));
        }
        rows
    }
}

fn keep_paths_to(goals: &[End], hops: &mut Hops) {
    let is_goal = |end: &End| {
        goals.iter().any(|goal| {
            goal.dataset == end.dataset
                && (goal.field.is_none() || end.field.is_none() || goal == end)
        })
    };
    let mut back = FxHashMap::<&End, Vec<&End>>::default();
    for (from, onward) in hops.iter() {
        for (to, _) in onward {
            back.entry(to).or_default().push(from);
        }
    }
    let mut todo: Vec<_> = back.keys().copied().filter(|end| is_goal(end)).collect();
    let mut useful: FxHashSet<End> = todo.iter().copied().cloned().collect();
    while let Some(end) = todo.pop() {
        for &from in back.get(end).into_iter().flatten() {
            if useful.insert(from.clone()) {
                todo.push(from);
            }
        }
    }
    for onward in hops.values_mut() {
        onward.retain(|(to, _)| useful.contains(to));
    }
}
