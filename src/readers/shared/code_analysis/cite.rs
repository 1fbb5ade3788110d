//! Turns spans of code into positions and redacted excerpts for evidence.

use std::ops::Range;

use super::{CodeAnalysis, CodeBinder};
use crate::catalog::Hop;
use crate::flow::findings::Flow;
use crate::flow::{Lowering, Module, SkippedCode, Span};
use crate::ledger::{Evidence, Gap, GapCode, Position, Text};
use crate::text::Source;
use crate::text::secrets;

pub struct CodeFile {
    pub source: Source,
    /// Its string literals, in order.
    pub literals: Vec<Range<u32>>,
    /// For code extracted from another file, such as a notebook: the original number of each line.
    pub line_map: Vec<u32>,
}

impl CodeFile {
    pub fn new(source: Source) -> Self {
        Self { source, literals: Vec::new(), line_map: Vec::new() }
    }

    /// Lowers the file, with a gap for each function or statement that is skipped.
    pub fn lower(mut self, lowering: &Lowering, index: usize) -> (Self, Module, Vec<Gap>) {
        let mut module = lowering(&self.source.text, index as u32);
        self.literals = std::mem::take(&mut module.literals);
        let gap = |fault: &SkippedCode| {
            let (first, last) = (
                self.position(fault.skipped_range.start).line,
                self.position(fault.skipped_range.end.saturating_sub(1)).line,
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
            Gap::new(code, self.position(fault.at.start as usize), message, next).with_cause(cause)
        };
        let gaps = module.skipped.iter().map(gap).collect();
        (self, module, gaps)
    }

    pub fn position(&self, offset: usize) -> Position {
        let own = self.source.position(offset);
        Position {
            line: self.line_map.get(own.line as usize - 1).copied().unwrap_or(own.line),
            ..own
        }
    }

    /// The code in a span on one line, without comments or strings other than field names.
    fn excerpt(&self, Span { start, end, .. }: Span) -> Option<Text> {
        let first = self.literals.partition_point(|literal| literal.end <= start);
        let within = self.literals[first..].iter().take_while(|literal| literal.start < end);
        let literals = within.map(|literal| literal.start as usize..literal.end as usize);
        secrets::quote_code(&self.source.text, start as usize..end as usize, literals)
    }
}

impl CodeAnalysis {
    pub fn position(&self, at: Span) -> Position {
        match self.files.get(at.file as usize).or(self.files.first()) {
            Some(file) => file.position(at.start as usize),
            None => Position::start_of(&"".into()),
        }
    }
}

impl CodeBinder<'_> {
    pub(super) fn hop(&self, flow: &Flow, fallback: Span) -> Hop {
        let mut excerpts = self.excerpts.borrow_mut();
        let step = |step: &crate::flow::findings::EvidenceStep| {
            let quote = || self.analysis.files.get(step.at.file as usize)?.excerpt(step.at);
            let expression = excerpts.entry(step.at).or_insert_with(quote).clone();
            Evidence {
                expression,
                transform: step.transform,
                ..Evidence::at(self.analysis.position(step.at))
            }
        };
        let mut evidence: Vec<_> = flow.steps.iter().map(step).collect();
        if evidence.is_empty() {
            evidence.push(Evidence::at(self.analysis.position(fallback)));
        }
        let except =
            flow.except.iter().map(|name| crate::catalog::Name::new(name.text())).collect();
        Hop {
            whole: flow.kind.keeps_members,
            except,
            ..Hop::new(flow.kind.transform, flow.kind.class, evidence)
        }
    }
}
