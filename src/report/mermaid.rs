//! A trace as a Mermaid flowchart. Every arrow is an edge of the ledger, or when folded, the edges
//! between two datasets. A gap is a node, attached by lines that have no direction.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::phrases::{self, count, join_limited, shorten};
use crate::analysis::Standing;
use crate::analysis::gaps::Cause;
use crate::analysis::trace::Trace;
use crate::ledger::{Class, Edge, End, Role};

/// Mermaid refuses to draw more links or characters than these.
const MAX_LINKS: usize = 500;
const MAX_CHARS: usize = 50_000;
const MAX_GAPS: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum Grouping {
    System,
    Owner,
}

/// With `rows`, the filters and joins of other datasets are drawn as well as the subject's own.
pub fn diagram(trace: &Trace, causes: &[Cause], grouping: Grouping, rows: bool) -> String {
    let is_own =
        |edge: &Edge| edge.from == trace.subject || edge.to.dataset == trace.subject.dataset;
    let edges: Vec<_> = match trace.field {
        Some(_) => trace
            .edges()
            .filter(|edge| {
                rows || edge.role == Role::Direct || edge.to.field.is_some() || is_own(edge)
            })
            .collect(),
        None => trace.hops(),
    };
    let left_out = trace.field.map_or(0, |_| trace.edges().count() - edges.len());
    let draw = |edges: &[&Edge], folded: bool, note: Option<String>| {
        let chart = Chart {
            trace,
            grouping,
            folded,
            nodes: BTreeMap::new(),
            links: Vec::new(),
            gap_nodes: String::new(),
        };
        chart.draw(edges, causes, note, left_out)
    };
    let folded_note = |note: &str| {
        format!(
            "Folded to datasets: {} are more than Mermaid draws.{note}",
            count(edges.len(), "edge")
        )
    };
    let whole = draw(&edges, trace.field.is_none(), None);
    if let Some(chart) = whole.or_else(|| draw(&edges, true, Some(folded_note("")))) {
        return chart;
    }
    let mut depths = BTreeMap::new();
    for node in trace.sides().flat_map(|side| &side.nodes) {
        depths.entry(&*node.end.dataset).or_insert(node.depth);
    }
    let mut nearest = edges.clone();
    nearest.sort_by_key(|edge| {
        [&edge.from, &edge.to]
            .map(|end| depths.get(&*end.dataset).copied().unwrap_or(usize::MAX))
            .into_iter()
            .max()
    });
    loop {
        nearest.truncate(nearest.len() * 3 / 4);
        let note = folded_note(&format!(
            " Only the nearest {} are drawn: narrow the trace with --depth or --to.",
            nearest.len()
        ));
        if let Some(chart) = draw(&nearest, true, Some(note)) {
            return chart;
        }
        if nearest.is_empty() {
            return "flowchart LR\n".into();
        }
    }
}

struct Chart<'t, 'l> {
    trace: &'t Trace<'l>,
    grouping: Grouping,
    folded: bool,
    nodes: BTreeMap<End, usize>,
    links: Vec<String>,
    /// Nodes that stand for no field or dataset.
    gap_nodes: String,
}

impl Chart<'_, '_> {
    /// `None` if the chart is too large for Mermaid.
    fn draw(
        mut self,
        edges: &[&Edge],
        causes: &[Cause],
        note: Option<String>,
        left_out: usize,
    ) -> Option<String> {
        let subject = self.node(&self.trace.subject);
        self.add_arrows(edges);
        self.add_gaps(edges, causes);
        let mut text = String::from("flowchart LR\n");
        if left_out > 0 {
            let _ = writeln!(
                text,
                "  %% Not drawn: {} of other datasets that only steer rows. --all draws them.",
                count(left_out, "edge")
            );
        }
        if let Some(note) = note {
            let _ = writeln!(text, "  %% {note}\n  note[\"{}\"]", escape(&note));
        }
        self.write_subgraphs(&mut text);
        text += &self.gap_nodes;
        for link in &self.links {
            text.extend(["  ", link, "\n"]);
        }
        text +=
            "  classDef authoritative fill:#dcfce7,stroke:#166534,stroke-width:2px,color:#111\n";
        text += "  classDef derived fill:#f1f5f9,stroke:#64748b,color:#111\n";
        text += "  classDef external fill:#fff,stroke:#64748b,stroke-dasharray:4,color:#111\n";
        text += "  classDef gap fill:#fef3c7,stroke:#b45309,color:#111\n";
        let _ = writeln!(text, "  style n{subject} stroke-width:4px");
        (self.links.len() <= MAX_LINKS && text.len() <= MAX_CHARS).then_some(text)
    }

    fn node(&mut self, end: &End) -> usize {
        let end =
            End { dataset: end.dataset.clone(), field: end.field.clone().filter(|_| !self.folded) };
        let next = self.nodes.len();
        *self.nodes.entry(end).or_insert(next)
    }

    fn add_arrows(&mut self, edges: &[&Edge]) {
        let mut groups = BTreeMap::<_, Vec<&Edge>>::new();
        for (index, &edge) in
            edges.iter().enumerate().filter(|(_, edge)| edge.class != Class::Unknown)
        {
            let ends = (self.node(&edge.from), self.node(&edge.to));
            if !self.folded || ends.0 != ends.1 {
                groups
                    .entry((ends, edge.class, if self.folded { 0 } else { index }))
                    .or_default()
                    .push(edge);
            }
        }
        for (((from, to), class, _), group) in groups {
            let is_indirect = group.iter().all(|edge| edge.role == Role::Indirect);
            let operation = match group[..] {
                [edge] if !self.folded => {
                    let expression =
                        phrases::expression(edge).map(|text| format!(": {}", shorten(text, 32)));
                    let when = edge.when.as_ref().map(|when| format!(", when {when}"));
                    format!(
                        "{}{}{}",
                        phrases::transform(edge),
                        expression.unwrap_or_default(),
                        when.unwrap_or_default()
                    )
                }
                _ => join_limited(
                    group
                        .iter()
                        .filter(|edge| is_indirect || edge.role == Role::Direct)
                        .map(|edge| phrases::transform(edge))
                        .collect::<BTreeSet<_>>(),
                    3,
                ),
            };
            let arrow = arrow(class);
            let role = if is_indirect { ", steers" } else { "" };
            self.links.push(format!(
                "n{from} {arrow}|\"{}<br/>{class}{role}\"| n{to}",
                escape(&operation)
            ));
        }
    }

    /// Links each gap to the ends of its `unknown` edges, and to the datasets that it concerns.
    fn add_gaps(&mut self, edges: &[&Edge], causes: &[Cause]) {
        let undecided: Vec<_> = edges.iter().filter(|edge| edge.class == Class::Unknown).collect();
        let mut placed = vec![false; undecided.len()];
        for (index, cause) in causes.iter().enumerate().take(MAX_GAPS) {
            let mut tied = BTreeSet::new();
            for gap in &cause.gaps {
                for (edge, placed) in undecided
                    .iter()
                    .zip(&mut placed)
                    .filter(|(edge, _)| gap.dataset.as_ref() == Some(&edge.to.dataset))
                {
                    tied.extend([self.node(&edge.from), self.node(&edge.to)]);
                    *placed = true;
                }
                let concerned = self.nodes.iter().filter(|(end, _)| {
                    gap.dataset.as_ref() == Some(&end.dataset) || gap.reads.contains(&end.dataset)
                });
                tied.extend(concerned.map(|(_, node)| *node).min());
            }
            let first = cause.gaps[0];
            let more = if cause.count > 1 {
                format!(" and {} more", cause.count - 1)
            } else {
                String::new()
            };
            self.add_gap_node(
                &format!("g{index}"),
                &format!("{} gap: {}", cause.code, shorten(&first.message, 90)),
                &format!("{}{more}", first.at),
                tied,
            );
        }
        let unplaced =
            undecided.iter().zip(placed).filter(|(_, placed)| !placed).map(|(edge, _)| edge);
        let tied: BTreeSet<_> =
            unplaced.flat_map(|edge| [self.node(&edge.from), self.node(&edge.to)]).collect();
        let others = causes.iter().skip(MAX_GAPS).map(|cause| cause.count).sum::<usize>()
            + self.trace.unscoped_gaps.len();
        if others > 0 || !tied.is_empty() {
            self.add_gap_node(
                "gaps",
                &count(others.max(1), "other gap"),
                "see fieldtrace gaps",
                tied,
            );
        }
    }

    fn add_gap_node(&mut self, id: &str, title: &str, place: &str, tied: BTreeSet<usize>) {
        let _ = writeln!(
            self.gap_nodes,
            "  {id}{{{{\"{}<br/>{}\"}}}}:::gap",
            escape(title),
            escape(place)
        );
        self.links.extend(tied.into_iter().map(|node| format!("n{node} -.- {id}")));
    }

    fn write_subgraphs(&self, text: &mut String) {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (end, node) in &self.nodes {
            let Some(dataset) = self.trace.ledger.dataset(&end.dataset) else { continue };
            let title = match self.grouping {
                Grouping::System => dataset.system.to_string(),
                Grouping::Owner if dataset.owners.is_empty() => "no owner".into(),
                Grouping::Owner => dataset.owners.join(" "),
            };
            groups.entry(title).or_default().push((end, node));
        }
        for (index, (title, nodes)) in groups.into_iter().enumerate() {
            let _ = writeln!(text, "  subgraph s{index}[\"{}\"]", escape(&shorten(&title, 80)));
            for (end, node) in nodes {
                let standing = self.trace.standing_of(end);
                let (open, close) = match standing {
                    Standing::Authoritative => ("[(", ")]"),
                    Standing::Derived => ("(", ")"),
                    Standing::External => ("[/", "/]"),
                };
                let label = escape(&shorten(&self.trace.label(end), 120));
                let standing = standing.as_str();
                let _ = writeln!(
                    text,
                    "    n{node}{open}\"{label}<br/>{standing}\"{close}:::{standing}"
                );
            }
            *text += "  end\n";
        }
    }
}

/// The link style for a class. An `unknown` edge has no arrowhead.
pub fn arrow(class: Class) -> &'static str {
    match class {
        Class::Observed => "==>",
        Class::Verified => "-->",
        Class::Declared | Class::Inferred => "-.->",
        Class::Unknown => "-.-",
    }
}

/// Quoting is not enough for Mermaid, so all but the plainest characters become numeric entities.
pub fn escape(text: &str) -> String {
    let chars: Vec<_> = super::text::sanitize(text).chars().collect();
    let mut escaped = String::new();
    for (index, &c) in chars.iter().enumerate() {
        let is_letter = |at: usize| chars.get(at).is_some_and(|c| c.is_alphanumeric());
        // Labels are read as Markdown, where `_` is safe only inside a word.
        if c.is_alphanumeric()
            || " .,".contains(c)
            || (c == '_' && is_letter(index.wrapping_sub(1)) && is_letter(index + 1))
        {
            escaped.push(c);
        } else {
            let _ = write!(escaped, "#{};", u32::from(c));
        }
    }
    if escaped.trim().is_empty() { "#160;".into() } else { escaped }
}
