//! The text of `scan`.

use super::text::{BOLD, DIM, PLAIN, Page, WARN};
use super::words::{self, count, grouped, some};
use crate::analysis::select::label;
use crate::analysis::summary::Summary;
use crate::ledger::Ledger;

pub fn write(page: &mut Page, ledger: &Ledger, summary: &Summary) {
    let mut row = |name: &str, style, text: String| {
        if !text.is_empty() {
            page.row(vec![(BOLD, name.into()), (style, text)]);
        }
    };
    let coverage = &ledger.coverage;
    let read = words::kinds(&coverage.read, 8);
    row(
        "read",
        PLAIN,
        if read.is_empty() { "no file of a kind that fieldtrace reads".into() } else { read },
    );
    row("not read", DIM, words::kinds(&coverage.not_read, 6));
    row("dialect", PLAIN, words::dialects(coverage));
    if summary.systems.len() > 1 {
        row(
            "systems",
            PLAIN,
            some(summary.systems.iter().map(|(name, datasets)| format!("{name} ({datasets})")), 8),
        );
    }
    let kinds = some(
        summary.kinds.iter().map(|(kind, datasets)| count(*datasets, kind.as_str())),
        usize::MAX,
    );
    let open = (summary.incomplete > 0)
        .then(|| format!("; {} may have more fields than are known", grouped(summary.incomplete)));
    row(
        "datasets",
        PLAIN,
        match ledger.datasets.len() {
            0 => "none".into(),
            _ => format!(
                "{kinds}, with {}{}",
                count(summary.fields, "field"),
                open.unwrap_or_default()
            ),
        },
    );
    let classes = some(
        summary.classes.iter().rev().map(|(class, edges)| format!("{} {class}", grouped(*edges))),
        usize::MAX,
    );
    row(
        "edges",
        PLAIN,
        match ledger.edges.len() {
            0 => "none".into(),
            all => format!(
                "{} carry a value and {} steer: {classes}",
                grouped(summary.direct),
                grouped(all - summary.direct)
            ),
        },
    );
    if !ledger.contracts.is_empty() {
        let tied = ledger.contracts.iter().filter(|one| !one.datasets.is_empty()).count();
        let all = grouped(ledger.contracts.len());
        row("contracts", PLAIN, format!("{all}, of which {} tied to a dataset", grouped(tied)));
    }
    let codes = some(
        summary.codes.iter().map(|(code, gaps)| format!("{} {code}", grouped(*gaps))),
        usize::MAX,
    );
    match ledger.gaps.len() {
        0 => row("gaps", PLAIN, "none".into()),
        _ => row("gaps", WARN, format!("{codes}; `fieldtrace gaps` says what would close them")),
    }
    if let Some(end) = summary.busiest {
        let name = label(ledger, end);
        let is_bare = name.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c));
        let quoted = if is_bare { name } else { format!("'{}'", name.replace('\'', r"'\''")) };
        page.space();
        page.line(DIM, &format!("Try: fieldtrace trace {quoted}"));
    }
}
