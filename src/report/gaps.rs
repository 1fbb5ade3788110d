//! The text of `gaps`.

use super::markup::{code, sentence};
use super::phrases::{count, thousands};
use super::text::{BOLD, DIM, PLAIN, Page, WARN};
use crate::analysis::gaps::{Cause, by_cause};
use crate::ledger::{Gap, Ledger};

const MAX_CAUSES: usize = 20;
const MAX_EXAMPLES: usize = 3;

pub fn write(page: &mut Page, ledger: &Ledger, causes: &[Cause], all: bool) {
    if causes.is_empty() {
        return page.line(
            PLAIN,
            "No gaps in the files that were read. `fieldtrace scan` lists the kinds that were not.",
        );
    }
    let (most_causes, most_examples) =
        if all { (usize::MAX, usize::MAX) } else { (MAX_CAUSES, MAX_EXAMPLES) };
    let total = causes.iter().map(|cause| cause.count).sum();
    page.line(
        BOLD,
        &format!(
            "{} from {}, the most hidden lineage first",
            count(total, "gap"),
            count(causes.len(), "cause")
        ),
    );
    for (index, cause) in causes.iter().enumerate().take(most_causes) {
        page.blank_line();
        page.spans(&[
            (BOLD, &format!("{}. {}", index + 1, cause.cause)),
            (WARN, &format!("  {}", cause.code)),
        ]);
        let reach = match (cause.datasets, cause.downstream) {
            (0, _) => String::new(),
            (datasets, 0) => format!(", leaving {} in doubt", count(datasets, "dataset")),
            (datasets, more) => format!(
                ", leaving {} in doubt and {} more downstream",
                count(datasets, "dataset"),
                thousands(more)
            ),
        };
        page.line(PLAIN, &format!("   {}{reach}", count(cause.count, "gap")));
        for gap in cause.gaps.iter().take(most_examples) {
            let detail = if *gap.message == *cause.cause { "" } else { &gap.message };
            page.row(vec![
                (DIM, format!("   {}:{}", gap.at, gap.at.column)),
                (PLAIN, subject(ledger, gap)),
                (DIM, detail.into()),
            ]);
        }
        if cause.count > most_examples {
            page.line(DIM, &format!("   … and {} more", thousands(cause.count - most_examples)));
        }
        let mut next = cause.next.lines();
        page.spans(&[(BOLD, "   next: "), (PLAIN, next.next().unwrap_or_default())]);
        for line in next {
            page.line(PLAIN, &format!("         {line}"));
        }
    }
    if causes.len() > most_causes || causes.iter().any(|cause| cause.count > most_examples) {
        page.blank_line();
        let hidden = causes.len().saturating_sub(most_causes);
        let more = if hidden > 0 {
            format!("{} not shown. ", count(hidden, "smaller cause"))
        } else {
            String::new()
        };
        page.line(DIM, &format!("{more}--all lists every gap."));
    }
}

fn subject(ledger: &Ledger, gap: &Gap) -> String {
    gap.dataset.as_ref().map(|id| ledger.name_of(id).to_owned()).unwrap_or_default()
}

/// The gaps that bear on an answer, one line for each cause.
pub fn write_brief(page: &mut Page, ledger: &Ledger, gaps: &[&Gap], what: &str, all: bool) {
    if !gaps.is_empty() {
        page.blank_line();
        page.line(WARN.bold(), &format!("{} {what}:", count(gaps.len(), "gap")));
        page.list(
            &by_cause(ledger, gaps.iter().copied()),
            (4, all),
            |page, Cause { gaps, count, .. }| {
                let like = if *count > 1 {
                    format!(" (and {} more like it)", thousands(count - 1))
                } else {
                    String::new()
                };
                page.spans(&[
                    (DIM, &format!("  {}  ", gaps[0].at)),
                    (PLAIN, &gaps[0].message),
                    (DIM, &like),
                ]);
            },
        );
    }
}

/// Like `write_brief`, as Markdown list items for at most `most` causes.
pub fn bullets(ledger: &Ledger, gaps: &[&Gap], most: usize) -> Vec<String> {
    let causes = by_cause(ledger, gaps.iter().copied());
    let line = |Cause { gaps, count, .. }: &Cause| {
        let like = if *count > 1 {
            format!(" (and {} more like it)", thousands(count - 1))
        } else {
            String::new()
        };
        format!("{}: {}{like}", code(&gaps[0].at.to_string()), sentence(&gaps[0].message))
    };
    let more =
        (causes.len() > most).then(|| format!("and {}", count(causes.len() - most, "other cause")));
    causes.iter().take(most).map(line).chain(more).collect()
}
