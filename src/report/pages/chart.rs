//! The Mermaid diagrams of the pages. Each is small enough to read, and the tables have the rest.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use crate::analysis::select::shown_label;
use crate::ledger::{Class, Dataset, Edge, End, Ledger, Role};
use crate::report::mermaid::{arrow, escape};
use crate::report::phrases::{self, count, shorten};

const MAX_NEIGHBOURS: usize = 15;
const MAX_ARROWS: usize = 40;
/// Keeps a chart of `MAX_ARROWS` arrows below Mermaid's size limit, even after escaping.
const MAX_LABEL_CHARS: usize = 56;

#[derive(Default)]
struct Chart<'l> {
    nodes: IndexSet<(&'l str, Option<&'l str>)>,
    lines: Vec<String>,
}

impl<'l> Chart<'l> {
    fn node(&mut self, key: (&'l str, Option<&'l str>), text: &str) -> usize {
        let (number, is_new) = self.nodes.insert_full(key);
        // Keep the end of a long name, which is the part that distinguishes it.
        let start = text.char_indices().rev().nth(MAX_LABEL_CHARS).map_or(0, |(at, _)| at);
        let text = escape(&if start > 0 { format!("…{}", &text[start..]) } else { text.into() });
        if is_new {
            self.lines.push(format!("n{number}[\"{text}\"]"));
        }
        number
    }

    /// Adds one arrow for several edges, styled by their weakest class.
    fn arrow(&mut self, from: usize, to: usize, edges: &[&Edge], operation: Option<&str>) {
        let class = weakest_class(edges);
        let steers = edges.iter().all(|edge| edge.role == Role::Indirect).then_some("steers");
        let says = [operation, steers, (class != Class::Verified).then_some(class.as_str())];
        let says = says.into_iter().flatten().collect::<Vec<_>>().join(", ");
        let says =
            if says.is_empty() { says } else { format!("|\"{}\"|", escape(&shorten(&says, 40))) };
        self.lines.push(format!("n{from} {}{says} n{to}", arrow(class)));
    }

    fn finish(self) -> Option<String> {
        let lines: String = self.lines.iter().map(|line| format!("  {line}\n")).collect();
        (self.lines.len() > 1).then(|| format!("```mermaid\nflowchart LR\n{lines}```\n"))
    }
}

pub fn weakest_class(edges: &[&Edge]) -> Class {
    let carrying =
        edges.iter().filter(|edge| edge.role == Role::Direct).map(|edge| edge.class).min();
    carrying.or(edges.iter().map(|edge| edge.class).min()).unwrap_or(Class::Unknown)
}

pub fn systems<'l>(ledger: &'l Ledger, edges: impl Iterator<Item = &'l Edge>) -> Option<String> {
    let mut flows = BTreeMap::<_, Vec<_>>::new();
    for edge in edges {
        let [from, to] = [&edge.from, &edge.to]
            .map(|end| ledger.dataset(&end.dataset).map(|dataset| &*dataset.system));
        if let Some(ends) = from.zip(to).filter(|(from, to)| from != to) {
            flows.entry(ends).or_default().push(edge);
        }
    }
    let mut chart = Chart::default();
    for ((from, to), edges) in flows.iter().take(MAX_ARROWS) {
        let [from, to] = [from, to].map(|system| chart.node((system, None), system));
        chart.arrow(from, to, edges, None);
    }
    let more = flows.len().saturating_sub(MAX_ARROWS);
    if more > 0 {
        chart.lines.push(format!("more([\"{} not drawn\"])", count(more, "flow")));
    }
    chart.finish()
}

/// The datasets next to one, upstream and down, each with the edges between the two.
pub type Neighbours<'l> = [Vec<(&'l Dataset, Vec<&'l Edge>)>; 2];

pub fn neighbourhood(
    dataset: &Dataset,
    neighbours: &Neighbours,
    has_gaps: [bool; 2],
) -> Option<String> {
    let mut chart = Chart::default();
    let own = chart.node((&dataset.id, None), &dataset.name);
    for (side, near) in neighbours.iter().enumerate() {
        for (far, edges) in near.iter().take(MAX_NEIGHBOURS) {
            let name = if far.kind.is_table() {
                far.name.to_string()
            } else {
                format!("{} {}", far.kind, far.name)
            };
            let mut ends = [own; 2];
            ends[side] = chart.node((&far.id, None), &name);
            chart.arrow(ends[0], ends[1], edges, None);
        }
        let more = near.len().saturating_sub(MAX_NEIGHBOURS);
        let mut extra_nodes = Vec::new();
        if more > 0 {
            extra_nodes.push(format!("more{side}([\"{}\"])", count(more, "more dataset")));
        }
        if has_gaps[side] {
            extra_nodes.push(format!("gap{side}{{{{\"gap\"}}}}"));
        }
        for node in extra_nodes {
            chart.lines.push(if side == 0 {
                format!("{node} -.- n{own}")
            } else {
                format!("n{own} -.- {node}")
            });
        }
    }
    if chart.lines.len() > 1 {
        chart.lines.push(format!("style n{own} stroke-width:4px"));
    }
    chart.finish()
}

/// `None` if there are too many edges to read.
pub fn fields<'l>(ledger: &Ledger, dataset: &Dataset, edges: &[&'l Edge]) -> Option<String> {
    if edges.len() > MAX_ARROWS {
        return None;
    }
    let mut chart = Chart::default();
    for &edge in edges {
        let [from, to] = [&edge.from, &edge.to].map(|end: &'l End| {
            let own = end.field.as_deref().filter(|_| end.dataset == dataset.id);
            chart.node(
                (&end.dataset, end.field.as_deref()),
                &own.map_or_else(|| shown_label(ledger, end), String::from),
            )
        });
        chart.arrow(
            from,
            to,
            &[edge],
            (!edge.transform.is_identity()).then(|| phrases::transform(edge)),
        );
    }
    chart.finish()
}
