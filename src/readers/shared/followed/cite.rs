//! Turns spans of code into positions and redacted excerpts for evidence.

use std::ops::Range;

use super::{Binder, Followed};
use crate::catalog::Hop;
use crate::flow::findings::Flow;
use crate::flow::{At, Fault, Language, Module};
use crate::ledger::{Evidence, Gap, GapCode, Position, Text};
use crate::text::Source;
use crate::text::secrets;

pub struct CodeFile {
    pub source: Source,
    /// Its string literals, in order.
    pub literals: Vec<Range<u32>>,
    /// For code extracted from another file, such as a notebook: the original number of each line.
    pub lines: Vec<u32>,
}

impl CodeFile {
    pub fn of(source: Source) -> Self {
        Self { source, literals: Vec::new(), lines: Vec::new() }
    }

    /// Lowers the file, with a gap for each function or statement that is skipped.
    pub fn lower(
        mut self,
        language: Language,
        index: usize,
        with_tests: bool,
    ) -> (Self, Module, Vec<Gap>) {
        let mut module = language.lower(&self.source.text, index as u32, with_tests);
        self.literals = std::mem::take(&mut module.literals);
        let gap = |fault: &Fault| {
            let (first, last) = (
                self.position(fault.lost.start).line,
                self.position(fault.lost.end.saturating_sub(1)).line,
            );
            let (code, cause, next) = match fault.is_too_deep {
                true => (GapCode::Limit, "the code nests too deeply", "split it up"),
                false => (
                    GapCode::Parse,
                    "the code has a syntax error",
                    "correct it; if it is right, fieldtrace lacks this syntax",
                ),
            };
            let message = format!("{cause}, so lines {first} to {last} are not followed");
            Gap::new(code, self.position(fault.at.start as usize), message, next).because(cause)
        };
        let gaps = module.faults.iter().map(gap).collect();
        (self, module, gaps)
    }

    pub fn position(&self, offset: usize) -> Position {
        let own = self.source.position(offset);
        Position { line: self.lines.get(own.line as usize - 1).copied().unwrap_or(own.line), ..own }
    }

    /// The code in a span on one line, without comments or strings other than field names.
    fn excerpt(&self, At { start, end, .. }: At) -> Option<Text> {
        let first = self.literals.partition_point(|literal| literal.end <= start);
        let within = self.literals[first..].iter().take_while(|literal| literal.start < end);
        let literals = within.map(|literal| literal.start as usize..literal.end as usize);
        secrets::quote_code(&self.source.text, start as usize..end as usize, literals)
    }
}

impl Followed {
    pub fn position(&self, at: At) -> Position {
        match self.files.get(at.file as usize).or(self.files.first()) {
            Some(file) => file.position(at.start as usize),
            None => Position::start_of(&"".into()),
        }
    }
}

impl Binder<'_> {
    pub(super) fn hop(&self, flow: &Flow, fallback: At) -> Hop {
        let mut excerpts = self.excerpts.borrow_mut();
        let step = |step: &crate::flow::findings::Step| {
            let quote = || self.followed.files.get(step.at.file as usize)?.excerpt(step.at);
            let expression = excerpts.entry(step.at).or_insert_with(quote).clone();
            Evidence {
                expression,
                transform: step.transform,
                ..Evidence::at(self.followed.position(step.at))
            }
        };
        let mut evidence: Vec<_> = flow.steps.iter().map(step).collect();
        if evidence.is_empty() {
            evidence.push(Evidence::at(self.followed.position(fallback)));
        }
        let except =
            flow.except.iter().map(|name| crate::catalog::Name::new(name.text())).collect();
        Hop {
            whole: flow.way.whole,
            except,
            ..Hop::new(flow.way.transform, flow.way.class, evidence)
        }
    }
}
