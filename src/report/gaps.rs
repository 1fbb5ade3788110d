//! The text of `gaps`.

use indexmap::{IndexMap, IndexSet};

use super::labels::Labels;
use super::markup::{code, sentence};
use super::phrases::{count, thousands};
use super::text::{BOLD, DIM, PLAIN, Page, WARN};
use crate::analysis::gaps::{Cause, by_cause};
use crate::ledger::{End, Gap, GapCode, Ledger};

/// Causes are given in full up to this many lines, and then this many in a line each.
const FULL_LINES: usize = 42;
const MAX_BRIEF: usize = 8;
const MAX_EXAMPLES: usize = 2;
const MAX_STEP_LINES: usize = 4;

pub fn write(page: &mut Page, ledger: &Ledger, causes: &[Cause], all: bool) {
    if causes.is_empty() {
        return page.line(
            PLAIN,
            "No gaps in the files that were read. `fieldtrace scan` lists the kinds that were not.",
        );
    }
    page.fit_unless(all);
    let total = causes.iter().map(|cause| cause.count).sum();
    page.line(
        BOLD,
        &format!(
            "{} from {}, the most hidden lineage first",
            count(total, "gap"),
            count(causes.len(), "cause")
        ),
    );
    let ends: Vec<_> =
        ledger.gaps.iter().filter_map(|gap| Some(End::of_dataset(gap.dataset.as_ref()?))).collect();
    let labels = if all { Labels::whole(ledger) } else { Labels::new(ledger, ends.iter()) };
    // One flag closes all the causes that ask for it.
    let mut by_step = IndexMap::<_, Vec<_>>::new();
    for cause in causes {
        let flag =
            ["--catalog", "--thorough"].into_iter().find(|flag| !all && cause.next.contains(flag));
        by_step.entry(flag.unwrap_or(cause.cause)).or_default().push(cause);
    }
    let causes: Vec<_> = by_step.into_values().collect();
    let gaps = |causes: &[&Cause]| causes.iter().map(|cause| cause.count).sum::<usize>();
    let (mut lines, mut shown) = (0, 0);
    for (index, like) in causes.iter().enumerate() {
        let is_no_news = like[0].code == GapCode::Boundary && index > 0 && causes.len() > MAX_BRIEF;
        if !all && (lines >= FULL_LINES || is_no_news) {
            break;
        }
        lines += write_cause(page, &labels, (index, like[0]), all);
        if let [_, more @ ..] = &like[..]
            && !more.is_empty()
        {
            page.line(
                DIM,
                &format!(
                    "   The same flag is a next step for {} of {}.",
                    count(gaps(more), "gap"),
                    count(more.len(), "more cause")
                ),
            );
        }
        shown += 1;
    }
    page.blank_line();
    for (index, like) in causes.iter().enumerate().skip(shown).take(MAX_BRIEF) {
        let size = format!("  {}", count(gaps(like), "gap"));
        page.spans(&[
            (PLAIN, &format!("{}. {}", index + 1, like[0].cause)),
            (WARN, &format!("  {}", like[0].code)),
            (DIM, &size),
        ]);
    }
    let more = match &causes[causes.len().min(shown + MAX_BRIEF)..].concat()[..] {
        [] => String::new(),
        rest => format!(
            "{} with {} not shown. ",
            count(rest.len(), "more cause"),
            count(gaps(rest), "gap")
        ),
    };
    if !all
        && (shown < causes.len() || causes.iter().any(|like| like.len() > 1 || like[0].count > 1))
    {
        page.line(DIM, &format!("{more}--all lists every gap."));
    }
}

/// Returns about how many lines it took.
fn write_cause(
    page: &mut Page,
    labels: &Labels,
    (index, cause): (usize, &Cause),
    all: bool,
) -> usize {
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
    let mut examples = cause.gaps.clone();
    if !all {
        // One line of code may be a gap of many endpoints.
        examples.dedup_by_key(|gap| &gap.at);
        examples.truncate(MAX_EXAMPLES);
    }
    for gap in &examples {
        let detail = if *gap.message == *cause.cause { "" } else { &gap.message };
        let subject = gap.dataset.as_ref().map(|id| labels.dataset(&End::of_dataset(id)));
        page.row(vec![
            (DIM, format!("   {}:{}", gap.at, gap.at.column)),
            (PLAIN, subject.unwrap_or_default()),
            (DIM, detail.into()),
        ]);
    }
    // Each call into one package has a line of its own to add.
    let steps: IndexSet<_> = cause
        .gaps
        .iter()
        .filter(|gap| gap.next.lines().next() == cause.next.lines().next())
        .flat_map(|gap| gap.next.lines())
        .collect();
    let steps = Vec::from_iter(steps.into_iter().skip(1));
    page.spans(&[(BOLD, "   next: "), (PLAIN, cause.next.lines().next().unwrap_or_default())]);
    page.list(&steps, (MAX_STEP_LINES, all), |page, line| {
        page.verbatim(&format!("         {line}"))
    });
    4 + examples.len() + steps.len().min(MAX_STEP_LINES + 1)
}

/// One gap that stands for `count` of its cause.
pub fn write_line(page: &mut Page, gap: &Gap, count: usize) {
    page.spans(&[
        (DIM, &format!("  {}  ", gap.at)),
        (PLAIN, &gap.message),
        (DIM, &more_like_it(count)),
    ]);
}

fn more_like_it(count: usize) -> String {
    if count > 1 { format!(" (and {} more like it)", thousands(count - 1)) } else { String::new() }
}

/// The gaps that bear on an answer, one line for each cause.
pub fn write_brief(page: &mut Page, ledger: &Ledger, gaps: &[&Gap], what: &str, all: bool) {
    if !gaps.is_empty() {
        page.blank_line();
        page.line(WARN.bold(), &format!("{} {what}:", count(gaps.len(), "gap")));
        let causes = by_cause(ledger, gaps.iter().copied());
        page.list(&causes, (4, all), |page, cause| write_line(page, cause.gaps[0], cause.count));
    }
}

/// Like `write_brief`, as Markdown list items for at most `most` causes.
pub fn bullets(ledger: &Ledger, gaps: &[&Gap], most: usize) -> Vec<String> {
    let causes = by_cause(ledger, gaps.iter().copied());
    let line = |Cause { gaps, count, .. }: &Cause| {
        let like = more_like_it(*count);
        format!("{}: {}{like}", code(&gaps[0].at.to_string()), sentence(&gaps[0].message))
    };
    let more =
        (causes.len() > most).then(|| format!("and {}", count(causes.len() - most, "other cause")));
    causes.iter().take(most).map(line).chain(more).collect()
}
