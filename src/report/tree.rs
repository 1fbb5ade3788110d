//! One side of a trace as a tree that fits a screen: each node once, runs of plain copies folded,
//! and the nearest branches first.

use std::collections::{BTreeSet, VecDeque};

use super::labels::Labels;
use super::phrases::{self, count, join_limited, shorten};
use super::text::{Cell, DIM, PLAIN, Page, class_style};
use crate::analysis::{Direction, TraceNode, TraceSide};
use crate::ledger::{Edge, Role};

/// Branches shown under one node before any other node gets its turn.
const MAX_BRANCHES: usize = 12;
/// The shortest run of copies that is folded.
const MIN_FOLDED_RUN: usize = 3;
const MAX_INDENTS: usize = 24;

#[derive(Clone, Copy)]
pub struct Detail {
    /// Nothing is folded or left out.
    pub all: bool,
    /// Each hop's evidence is spelled out.
    pub steps: bool,
}

pub struct Tree<'t, 'l> {
    labels: &'t Labels<'l>,
    side: &'t TraceSide<'l>,
    detail: Detail,
    children: Vec<Vec<usize>>,
    /// The size of each node's subtree, itself included.
    sizes: Vec<usize>,
    /// The top level.
    roots: Vec<usize>,
    pub is_partial: bool,
}

impl<'t, 'l> Tree<'t, 'l> {
    /// The tree of either the direct or the indirect nodes.
    pub fn new(
        labels: &'t Labels<'l>,
        side: &'t TraceSide<'l>,
        is_indirect: bool,
        detail: Detail,
    ) -> Self {
        let nodes = &side.nodes;
        let mut children = vec![Vec::new(); nodes.len()];
        let mut sizes = vec![1; nodes.len()];
        let mut roots = Vec::new();
        for (index, node) in nodes
            .iter()
            .enumerate()
            .skip(1)
            .filter(|(_, node)| node.is_indirect == is_indirect)
            .rev()
        {
            if node.parent == 0 || nodes[node.parent].is_indirect != is_indirect {
                roots.push(index);
            } else {
                children[node.parent].push(index);
                sizes[node.parent] += sizes[index];
            }
        }
        for list in children.iter_mut().chain([&mut roots]) {
            list.sort_by_key(|&index| (nodes[index].depth, labels.label(&nodes[index].end)));
        }
        Self { labels, side, detail, children, sizes, roots, is_partial: false }
    }

    pub fn len(&self) -> usize {
        self.roots.iter().map(|&root| self.sizes[root]).sum()
    }

    /// How many lines it takes with nothing left out.
    pub fn lines(&self) -> usize {
        let (mut todo, mut lines) = (self.roots.clone(), 0);
        while let Some(first) = todo.pop() {
            todo.extend(&self.children[self.copy_run(first).pop().unwrap_or(first)]);
            lines += 1;
        }
        lines
    }

    pub fn is_flat(&self) -> bool {
        self.len() == self.roots.len()
    }

    /// The run of plain copies that starts at a node, or only that node if the run is too short to fold.
    fn copy_run(&self, first: usize) -> Vec<usize> {
        let is_plain = |index: usize| {
            let node = &self.side.nodes[index];
            node.end.field.is_some()
                && node.edges.iter().all(|edge| {
                    let has_note = edge.when.is_some() || edge.observed.is_some();
                    edge.transform.is_identity() && !has_note && edge.to.field.is_some()
                })
        };
        let only_child = |&index: &usize| match self.children[index][..] {
            [child] if is_plain(index) && is_plain(child) => Some(child),
            _ => None,
        };
        let run: Vec<_> = std::iter::successors(Some(first), only_child).collect();
        if self.detail.all || self.detail.steps || run.len() < MIN_FOLDED_RUN {
            vec![first]
        } else {
            run
        }
    }

    /// Chooses the nodes to show in `lines` lines: level by level, largest subtrees first.
    fn choose_visible(&self, mut lines: usize) -> Vec<bool> {
        let mut shown = vec![self.detail.all; self.sizes.len()];
        let by_size = |list: &[usize]| {
            let mut list = list.to_vec();
            list.sort_by_key(|&index| std::cmp::Reverse(self.sizes[index]));
            // Each dataset gets a line before any gets a second.
            let mut turns = rustc_hash::FxHashMap::<_, usize>::default();
            list.sort_by_cached_key(|&index| {
                let turn = turns.entry(&self.side.nodes[index].end.dataset).or_default();
                *turn += 1;
                (self.side.nodes[index].depth, *turn)
            });
            list
        };
        let mut queue = VecDeque::from([by_size(&self.roots)]);
        while let Some(mut list) = queue.pop_front() {
            if lines == 0 || self.detail.all {
                break;
            }
            let rest = list.split_off(list.len().min(MAX_BRANCHES).min(lines));
            lines -= list.len();
            for first in list {
                shown[first] = true;
                let last = self.copy_run(first).pop().unwrap_or(first);
                queue.push_back(by_size(&self.children[last]));
            }
            if !rest.is_empty() {
                queue.push_back(rest);
            }
        }
        shown
    }

    pub fn write(&mut self, page: &mut Page, lines: usize) {
        let shown = self.choose_visible(lines);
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
                        .map(|&index| self.labels.dataset(&self.side.nodes[index].end))
                        .collect();
                    page.row(vec![(
                        DIM,
                        format!(
                            "{indent}└─ … {hidden} more, starting in {}",
                            join_limited(datasets, 4)
                        ),
                    )]);
                }
                stack.pop();
                continue;
            };
            let is_last = due.next().is_none() && hidden == 0;
            *next += offset + 1;
            let run = self.copy_run(first);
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
                _ if stack.len() > MAX_INDENTS => indent,
                true => indent + "   ",
                false => indent + "│  ",
            };
            if self.detail.steps {
                for edge in &self.side.nodes[last].edges {
                    write_steps(page, edge, &deeper);
                }
            }
            if !is_pruned {
                stack.push((self.children[last].clone(), 0, deeper));
            }
        }
    }

    fn cells(&self, run: &[usize], branch: String, is_pruned: bool) -> Vec<Cell> {
        let nodes = &self.side.nodes;
        let last = run[run.len() - 1];
        let node = &nodes[last];
        let class = run
            .iter()
            .filter_map(|&index| nodes[index].edges.first())
            .map(|edge| edge.class)
            .min()
            .unwrap_or(node.class);
        let mut notes = Vec::new();
        let operation = if run.len() > 1 {
            let between =
                run[..run.len() - 1].iter().map(|&index| self.labels.dataset(&nodes[index].end));
            notes.push(format!("via {}", join_limited(between, 2)));
            format!("copy ×{}", run.len())
        } else {
            self.operation(node)
        };
        if node.parent != 0 && self.roots.contains(&run[0]) {
            let word = if self.side.direction == Direction::Up { "steers" } else { "by" };
            notes.push(format!("{word} {}", self.labels.label(&nodes[nodes[run[0]].parent].end)));
        }
        if let Some(when) = node.edges.first().and_then(|edge| edge.when.as_ref()) {
            notes.push(format!("when {when}"));
        }
        if let Some(observed) = node.edges.iter().find_map(|edge| edge.observed.as_deref()) {
            notes.push(phrases::observation(observed));
        }
        if node.other_paths > 0 {
            notes.push(format!("+{}", count(node.other_paths, "other path")));
        }
        let beyond =
            if is_pruned { format!(" … {} more", self.sizes[last] - 1) } else { String::new() };
        vec![
            (PLAIN, format!("{branch}{}{beyond}", self.labels.label(&node.end))),
            (PLAIN, operation),
            (class_style(class), class.to_string()),
            (DIM, node.edges.first().map(|edge| phrases::edge_location(edge)).unwrap_or_default()),
            (DIM, notes.join("; ")),
        ]
    }

    fn operation(&self, node: &TraceNode) -> String {
        let Some(edge) = node.edges.first() else { return String::new() };
        if self.side.nodes[0].end.field.is_some() {
            return shorten(phrases::expression(edge).unwrap_or(phrases::transform(edge)), 40);
        }
        let carried: BTreeSet<_> = node
            .edges
            .iter()
            .filter(|edge| edge.role == Role::Direct)
            .filter_map(|edge| edge.from.field.as_ref())
            .collect();
        match carried.len() {
            0 => join_limited(
                node.edges.iter().map(|edge| phrases::transform(edge)).collect::<BTreeSet<_>>(),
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
