//! The text of `scan`.

use super::phrases::{self, count, join_limited, thousands};
use super::text::{BOLD, DIM, PLAIN, Page, WARN};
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
    let read = phrases::file_kinds(&coverage.read, 8);
    row(
        "read",
        PLAIN,
        if read.is_empty() { "no file of a kind that fieldtrace reads".into() } else { read },
    );
    row("not read", DIM, phrases::file_kinds(&coverage.not_read, 6));
    row("dialect", PLAIN, phrases::dialects(coverage));
    if summary.systems.len() > 1 {
        row(
            "systems",
            PLAIN,
            join_limited(
                summary.systems.iter().map(|(name, datasets)| format!("{name} ({datasets})")),
                8,
            ),
        );
    }
    let kinds = join_limited(
        summary.kinds.iter().map(|(kind, datasets)| count(*datasets, kind.as_str())),
        usize::MAX,
    );
    let open = (summary.incomplete > 0).then(|| {
        format!("; {} may have more fields than are known", thousands(summary.incomplete))
    });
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
    let classes = join_limited(
        summary.classes.iter().rev().map(|(class, edges)| format!("{} {class}", thousands(*edges))),
        usize::MAX,
    );
    row(
        "edges",
        PLAIN,
        match ledger.edges.len() {
            0 => "none".into(),
            all => format!(
                "{} carry a value and {} steer: {classes}",
                thousands(summary.direct_edges),
                thousands(all - summary.direct_edges)
            ),
        },
    );
    if !ledger.contracts.is_empty() {
        let tied = ledger.contracts.iter().filter(|one| !one.datasets.is_empty()).count();
        let all = thousands(ledger.contracts.len());
        row("contracts", PLAIN, format!("{all}, of which {} tied to a dataset", thousands(tied)));
    }
    let codes = join_limited(
        summary.gap_codes.iter().map(|(code, gaps)| format!("{} {code}", thousands(*gaps))),
        usize::MAX,
    );
    match ledger.gaps.len() {
        0 => row("gaps", PLAIN, "none".into()),
        _ => row("gaps", WARN, format!("{codes}; `fieldtrace gaps` says what would close them")),
    }
    if let Some(end) = summary.most_used_field {
        let name = label(ledger, end);
        let is_bare = name.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c));
        let quoted = if is_bare { name } else { format!("'{}'", name.replace('\'', r"'\''")) };
        page.blank_line();
        page.line(DIM, &format!("Try: fieldtrace trace {quoted}"));
    }
}
