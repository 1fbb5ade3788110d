//! Puts a question to a scan, and writes the text that the command would.

use jiff::civil::Date;

use super::Failure;
use super::question::{self, Question};
use crate::analysis::check::{self, CheckResult};
use crate::analysis::impact::{self, Impact};
use crate::analysis::likely_gaps::likely_gaps;
use crate::analysis::trace::{self, TraceOptions};
use crate::analysis::{gaps, list, privacy};
use crate::ledger::{Ledger, Position};
use crate::report;
use crate::report::phrases::count;
use crate::report::text::Page;
use crate::report::trace::Detail;

type LineReader = dyn Fn(&Position) -> Option<String>;
type Checker = dyn Fn(Date) -> Result<CheckResult<'static>, Failure>;

/// One scan, which lasts as long as its process.
pub struct Scanned {
    pub ledger: &'static Ledger,
    pub source_line: Box<LineReader>,
    pub change: Option<Change>,
}

/// What differs from a base.
pub struct Change {
    pub impact: &'static Impact<'static>,
    pub check: Box<Checker>,
}

pub struct Answer {
    pub text: String,
    /// How the question was understood, if that was in doubt.
    pub note: Option<String>,
    /// What each page of a long answer must say: its gaps, and how to ask for less.
    pub reminder: String,
}

pub fn answer(scanned: &Scanned, question: &Question) -> Result<Answer, Failure> {
    let (ledger, mut page, mut note) = (scanned.ledger, Page::new(false), None);
    let reminder = match question {
        Question::List(question::List { pattern }) => {
            let listed = list::list(ledger, pattern.as_deref());
            report::list::write(&mut page, ledger, &listed, pattern.is_some());
            if !ledger.gaps.is_empty() {
                let gaps = count(ledger.gaps.len(), "gap");
                note = Some(format!("the scan has {gaps}, so names may be missing: see `gaps`"));
            }
            "Give a narrower `pattern` for less.".into()
        }
        Question::Trace(asked) => {
            let trace = trace::trace(ledger, &asked.field, &trace_options(asked))?;
            let detail = Detail { all: asked.all, steps: asked.steps };
            report::trace::write(&mut page, &trace, detail);
            note = trace.note.clone();
            gaps_at_end(likely_gaps(&trace).len()) + " Give `to`, `depth`, `up` or `down` for less."
        }
        Question::Impact(question::Impact { fields, all, .. }) => {
            let impact = match &scanned.change {
                Some(change) => change.impact,
                None => &impact::of_removal(ledger, fields)?,
            };
            report::impact::write(&mut page, impact, scanned.change.is_none(), *all);
            gaps_at_end(impact.gaps().count())
        }
        Question::Check(question::Check { today, all, .. }) => {
            let today = today.as_deref().and_then(|date| date.parse().ok());
            let today = today.ok_or("write `today` as 2027-06-30")?;
            let verdict = match &scanned.change {
                Some(change) => (change.check)(today)?,
                None => check::check(ledger, None, today),
            };
            report::check::write(&mut page, &verdict, &scanned.source_line, *all);
            "The totals, and what could not be judged, are at the end.".into()
        }
        Question::Privacy(question::Privacy { fields, all }) => {
            let privacy = privacy::privacy(ledger, fields)?;
            report::privacy::write(&mut page, &privacy, *all);
            gaps_at_end(privacy.gaps.len()) + " Name fewer `fields` for less."
        }
        Question::Gaps(question::Gaps { all }) => {
            report::gaps::write(&mut page, ledger, &gaps::by_cause(ledger, &ledger.gaps), *all);
            format!("The scan has {}.", count(ledger.gaps.len(), "gap"))
        }
    };
    Ok(Answer { text: page.finish(), note, reminder })
}

fn gaps_at_end(gaps: usize) -> String {
    match gaps {
        0 => "No gap concerns this answer.".into(),
        _ => format!("{} could alter this answer: see its end.", count(gaps, "gap")),
    }
}

fn trace_options(asked: &question::Trace) -> TraceOptions {
    TraceOptions {
        up: asked.up || !(asked.down || asked.to.is_some()),
        down: asked.down || !asked.up,
        to: asked.to.clone(),
        depth: asked.depth,
        min_class: asked.min_class.into(),
    }
}
