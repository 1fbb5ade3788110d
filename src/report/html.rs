//! The auditor's report of a trace, as one printable page with no script.

use askama::Template;
use pulldown_cmark::{Options, Parser};

use super::markdown::{self, Figure};
use super::markup::tagless;
use super::words;
use crate::analysis::gaps::Cause;
use crate::analysis::trace::Trace;
use crate::analysis::{Direction, Side};

/// Deeper hops are not indented further, so that they stay on the paper.
const MOST_INDENTS: usize = 16;

#[derive(Template)]
#[template(path = "trace.html")]
struct Page {
    subject: String,
    body: String,
}

pub fn trace(trace: &Trace, causes: &[Cause]) -> String {
    let trees: String = trace.sides().map(|side| tree(trace, side)).collect();
    let report = markdown::trace(trace, causes, Figure::Html(format!("<div>{trees}</div>")));
    let mut body = String::new();
    pulldown_cmark::html::push_html(&mut body, Parser::new_ext(&report, Options::ENABLE_TABLES));
    Page { subject: super::text::harmless(&trace.label(&trace.subject)).into(), body }
        .render()
        .unwrap_or_default()
}

/// One side of the trace as an indented table, with each node below its parent.
fn tree(trace: &Trace, side: &Side) -> String {
    let (title, arrow) = match side.direction {
        Direction::Up => ("Comes from", "←"),
        Direction::Down => ("Goes to", "→"),
    };
    if side.stops.len() < 2 {
        return format!("<h3>{title}</h3><p>Nothing within this scope.</p>");
    }
    let mut children = vec![Vec::new(); side.stops.len()];
    for (place, node) in side.stops.iter().enumerate().skip(1).rev() {
        children[node.parent].push(place);
    }
    let mut rows = String::new();
    let mut todo = vec![0];
    while let Some(place) = todo.pop() {
        todo.extend(&children[place]);
        let node = &side.stops[place];
        let indent = node.depth.min(MOST_INDENTS);
        let name = tagless(&trace.label(&node.end));
        let (arrow, hop, class) = node
            .edges
            .first()
            .map_or(("", "", ""), |edge| (arrow, words::transform(edge), edge.class.as_str()));
        let steers = if node.steers { ", steers" } else { "" };
        let kind =
            trace.ledger.dataset(&node.end.dataset).map_or("", |dataset| dataset.kind.as_str());
        rows += &format!(
            "<tr><td style=\"padding-left:{indent}em\">{arrow} <code>{name}</code></td><td>{kind}, {}</td><td>{hop}{steers}</td><td>{class}</td></tr>",
            node.standing.as_str()
        );
    }
    format!(
        "<h3>{title}</h3><table class=\"tree\"><thead><tr><th>Place</th><th>Kind</th><th>Hop</th><th>Class</th></tr></thead><tbody>{rows}</tbody></table>"
    )
}
