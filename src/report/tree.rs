//! One side of a trace as a tree that fits a screen: each stop once, runs of plain copies folded,
//! and the nearest branches first.

use std::collections::{BTreeSet, VecDeque};

use super::labels::Labels;
use super::text::{Cell, DIM, PLAIN, Page, class_style};
use super::words::{self, count, shorten, some};
use crate::analysis::{Direction, Side, Stop};
use crate::ledger::{Edge, Role};

/// Branches shown under one stop before any other stop gets its turn.
const BRANCHES: usize = 12;
/// The shortest run of copies that is folded.
const RUN: usize = 3;
const INDENTS: usize = 24;

#[derive(Clone, Copy)]
pub struct Detail {
    /// Nothing is folded or left out.
    pub all: bool,
    /// Each hop's evidence is spelled out.
    pub steps: bool,
}

pub struct Tree<'t, 'l> {
    labels: &'t Labels<'l>,
    side: &'t Side<'l>,
    detail: Detail,
    children: Vec<Vec<usize>>,
    /// How many stops each holds, itself included.
    sizes: Vec<usize>,
    /// The top level.
    roots: Vec<usize>,
    pub is_partial: bool,
}

impl<'t, 'l> Tree<'t, 'l> {
    /// The stops that the value reaches, or those that it only `steers`.
    pub fn new(labels: &'t Labels<'l>, side: &'t Side<'l>, steers: bool, detail: Detail) -> Self {
        let stops = &side.stops;
        let (mut children, mut sizes, mut roots) =
            (vec![Vec::new(); stops.len()], vec![1; stops.len()], Vec::new());
        for (index, stop) in
            stops.iter().enumerate().skip(1).filter(|(_, stop)| stop.steers == steers).rev()
        {
            if stop.parent == 0 || stops[stop.parent].steers != steers {
                roots.push(index);
            } else {
                children[stop.parent].push(index);
                sizes[stop.parent] += sizes[index];
            }
        }
        for list in children.iter_mut().chain([&mut roots]) {
            list.sort_by_key(|&index| (stops[index].depth, labels.of(&stops[index].end)));
        }
        Self { labels, side, detail, children, sizes, roots, is_partial: false }
    }

    pub fn len(&self) -> usize {
        self.roots.iter().map(|&root| self.sizes[root]).sum()
    }

    pub fn is_flat(&self) -> bool {
        self.len() == self.roots.len()
    }

    /// The run of plain copies that starts at a stop. It is that stop alone unless it is long.
    fn run(&self, first: usize) -> Vec<usize> {
        let is_plain = |index: usize| {
            let stop = &self.side.stops[index];
            stop.end.field.is_some()
                && stop.edges.iter().all(|edge| {
                    let has_note = edge.when.is_some() || edge.observed.is_some();
                    edge.transform.is_plain() && !has_note && edge.to.field.is_some()
                })
        };
        let only_child = |&index: &usize| match self.children[index][..] {
            [child] if is_plain(index) && is_plain(child) => Some(child),
            _ => None,
        };
        let run: Vec<_> = std::iter::successors(Some(first), only_child).collect();
        if self.detail.all || self.detail.steps || run.len() < RUN { vec![first] } else { run }
    }

    /// Spends the lines level by level, on the branches that hold most.
    fn choose(&self, mut lines: usize) -> Vec<bool> {
        let mut shown = vec![self.detail.all; self.sizes.len()];
        let by_size = |list: &[usize]| {
            let mut list = list.to_vec();
            list.sort_by_key(|&index| std::cmp::Reverse(self.sizes[index]));
            // Each dataset gets a line before any gets a second.
            let mut turns = rustc_hash::FxHashMap::<_, usize>::default();
            list.sort_by_cached_key(|&index| {
                let turn = turns.entry(&self.side.stops[index].end.dataset).or_default();
                *turn += 1;
                (self.side.stops[index].depth, *turn)
            });
            list
        };
        let mut queue = VecDeque::from([by_size(&self.roots)]);
        while let Some(mut list) = queue.pop_front().filter(|_| lines > 0 && !self.detail.all) {
            let rest = list.split_off(list.len().min(BRANCHES).min(lines));
            lines -= list.len();
            for first in list {
                shown[first] = true;
                let last = self.run(first).pop().unwrap_or(first);
                queue.push_back(by_size(&self.children[last]));
            }
            queue.extend(Some(rest).filter(|rest| !rest.is_empty()));
        }
        shown
    }

    pub fn write(&mut self, page: &mut Page, lines: usize) {
        let shown = self.choose(lines);
        // Each entry is a list of siblings, how many of them are written, and their indent.
        let mut stack = vec![(self.roots.clone(), 0, String::new())];
        while let Some((siblings, next, indent)) = stack.last_mut() {
            let indent = indent.clone();
            let hidden: usize = siblings
                .iter()
                .filter(|&&index| !shown[index])
                .map(|&index| self.sizes[index])
                .sum();
            let mut due = siblings[*next..].iter().enumerate().filter(|(_, index)| shown[**index]);
            let Some((offset, &first)) = due.next() else {
                if hidden > 0 {
                    self.is_partial = true;
                    let left = siblings.iter().filter(|&&index| !shown[index]);
                    let datasets: BTreeSet<_> = left
                        .map(|&index| self.labels.dataset(&self.side.stops[index].end))
                        .collect();
                    page.row(vec![(
                        DIM,
                        format!("{indent}└─ … {hidden} more, starting in {}", some(datasets, 4)),
                    )]);
                }
                stack.pop();
                continue;
            };
            let is_last = due.next().is_none() && hidden == 0;
            *next += offset + 1;
            let run = self.run(first);
            let last = run[run.len() - 1];
            let is_pruned = !self.children[last].is_empty()
                && !self.children[last].iter().any(|&child| shown[child]);
            self.is_partial |= is_pruned || run.len() > 1;
            page.row(self.cells(
                &run,
                format!("{indent}{}", if is_last { "└─ " } else { "├─ " }),
                is_pruned,
            ));
            let deeper = match is_last {
                _ if stack.len() > INDENTS => indent,
                true => indent + "   ",
                false => indent + "│  ",
            };
            if self.detail.steps {
                for edge in &self.side.stops[last].edges {
                    write_steps(page, edge, &deeper);
                }
            }
            if !is_pruned {
                stack.push((self.children[last].clone(), 0, deeper));
            }
        }
    }

    fn cells(&self, run: &[usize], branch: String, is_pruned: bool) -> Vec<Cell> {
        let (stops, last) = (&self.side.stops, run[run.len() - 1]);
        let stop = &stops[last];
        let class = run
            .iter()
            .filter_map(|&index| stops[index].edges.first())
            .map(|edge| edge.class)
            .min()
            .unwrap_or(stop.class);
        let mut notes = Vec::new();
        let operation = if run.len() > 1 {
            let between =
                run[..run.len() - 1].iter().map(|&index| self.labels.dataset(&stops[index].end));
            notes.push(format!("via {}", some(between, 2)));
            format!("copy ×{}", run.len())
        } else {
            self.operation(stop)
        };
        if stop.parent != 0 && self.roots.contains(&run[0]) {
            let word = if self.side.direction == Direction::Up { "steers" } else { "by" };
            notes.push(format!("{word} {}", self.labels.of(&stops[stops[run[0]].parent].end)));
        }
        notes.extend(
            stop.edges
                .first()
                .and_then(|edge| edge.when.as_ref())
                .map(|when| format!("when {when}")),
        );
        notes.extend(
            stop.edges.iter().find_map(|edge| edge.observed.as_deref()).map(words::observation),
        );
        notes.extend(
            (stop.other_ways > 0).then(|| format!("+{}", count(stop.other_ways, "other path"))),
        );
        let beyond =
            if is_pruned { format!(" … {} more", self.sizes[last] - 1) } else { String::new() };
        vec![
            (PLAIN, format!("{branch}{}{beyond}", self.labels.of(&stop.end))),
            (PLAIN, operation),
            (class_style(class), class.to_string()),
            (DIM, stop.edges.first().map(|edge| words::place(edge)).unwrap_or_default()),
            (DIM, notes.join("; ")),
        ]
    }

    fn operation(&self, stop: &Stop) -> String {
        let Some(edge) = stop.edges.first() else { return String::new() };
        if self.side.stops[0].end.field.is_some() {
            return shorten(words::expression(edge).unwrap_or(words::transform(edge)), 40);
        }
        let carried: BTreeSet<_> = stop
            .edges
            .iter()
            .filter(|edge| edge.role == Role::Direct)
            .filter_map(|edge| edge.from.field.as_ref())
            .collect();
        match carried.len() {
            0 => some(
                stop.edges.iter().map(|edge| words::transform(edge)).collect::<BTreeSet<_>>(),
                4,
            ),
            fields => count(fields, "field"),
        }
    }
}

pub fn write_steps(page: &mut Page, edge: &Edge, indent: &str) {
    for step in &edge.evidence {
        let expression = step.expression.as_deref().unwrap_or_default();
        page.row(vec![(
            DIM,
            format!("{indent}· {}:{}  {expression}", step.position(), step.column),
        )]);
    }
    if let Some(tie) = &edge.tie {
        page.row(vec![(DIM, format!("{indent}· tied: {}", tie.why))]);
    }
}
