//! The auditor's report of a trace, as one printable page with no script.

use askama::Template;
use pulldown_cmark::{Options, Parser};

use super::markdown::{self, Figure};
use super::markup::escape_html;
use super::phrases;
use crate::analysis::gaps::Cause;
use crate::analysis::trace::Trace;
use crate::analysis::{Direction, TraceSide};

/// Deeper hops are not indented further, so that they stay on the paper.
const MAX_INDENTS: usize = 16;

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
    Page { subject: super::text::sanitize(&trace.label(&trace.subject)).into(), body }
        .render()
        .unwrap_or_default()
}

/// One side of the trace as an indented table, with each node below its parent.
fn tree(trace: &Trace, side: &TraceSide) -> String {
    let (title, arrow) = match side.direction {
        Direction::Up => ("Comes from", "←"),
        Direction::Down => ("Goes to", "→"),
    };
    if side.nodes.len() < 2 {
        return format!("<h3>{title}</h3><p>Nothing within this scope.</p>");
    }
    let mut children = vec![Vec::new(); side.nodes.len()];
    for (place, node) in side.nodes.iter().enumerate().skip(1).rev() {
        children[node.parent].push(place);
    }
    let mut rows = String::new();
    let mut todo = vec![0];
    while let Some(place) = todo.pop() {
        todo.extend(&children[place]);
        let node = &side.nodes[place];
        let indent = node.depth.min(MAX_INDENTS);
        let name = escape_html(&trace.label(&node.end));
        let (arrow, hop, class) = node
            .edges
            .first()
            .map_or(("", "", ""), |edge| (arrow, phrases::transform(edge), edge.class.as_str()));
        let steers = if node.is_indirect { ", steers" } else { "" };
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
