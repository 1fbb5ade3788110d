//! Places in code as positions, and the code there as it may be quoted.

use std::ops::Range;

use super::{Binder, Followed};
use crate::catalog::Hop;
use crate::flow::findings::Flow;
use crate::flow::{At, Fault, Language, Module};
use crate::ledger::{Evidence, Gap, GapCode, Position, Text};
use crate::repo::Source;

/// A longer expression is cut short.
const QUOTED_CHARS: usize = 100;
/// A longer number may be a key, or somebody's data.
const SHOWN_DIGITS: usize = 3;

pub struct CodeFile {
    pub source: Source,
    /// Its string literals, in order.
    pub literals: Vec<Range<u32>>,
    /// For code that was taken out of another file: the line there of each of its own.
    pub lines: Vec<u32>,
}

impl CodeFile {
    pub fn of(source: Source) -> Self {
        Self { source, literals: Vec::new(), lines: Vec::new() }
    }

    /// With a gap for each function or statement that is left out.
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

    /// On one line, without comments, and with no string but those that name a field.
    fn excerpt(&self, At { start, end, .. }: At) -> Option<Text> {
        let (text, mut shown, mut at) = (&self.source.text, String::new(), start as usize);
        let first = self.literals.partition_point(|literal| literal.end <= start);
        for literal in self.literals[first..].iter().take_while(|literal| literal.start < end) {
            let (from, to) = ((literal.start as usize).max(at), literal.end.min(end) as usize);
            push_code(&mut shown, text.get(at..from)?);
            let (content, before) =
                (text.get(from..to.max(from))?, text.get(..from)?.trim_end_matches(['"', '\'']));
            let is_key = before.ends_with('[')
                && before[..before.len() - 1]
                    .ends_with(|c: char| c.is_alphanumeric() || "_])".contains(c))
                || before.ends_with(".get(")
                || before.ends_with("col(");
            let is_name = content.len() <= 40
                && content.chars().all(|c| c.is_alphabetic() || "_-".contains(c));
            shown.push_str(if is_key && is_name { content } else { "…" });
            at = to.max(from);
            if shown.len() > 4 * QUOTED_CHARS {
                break;
            }
        }
        push_code(&mut shown, text.get(at..(end as usize).max(at))?);
        let shown =
            shown.replace("( ", "(").replace(" .", ".").replace(", )", ")").replace(" )", ")");
        let cut =
            shown.char_indices().nth(QUOTED_CHARS).map(|(at, _)| format!("{}…", &shown[..at]));
        Some(cut.unwrap_or(shown)).filter(|shown| !shown.is_empty()).map(Text::from)
    }
}

/// Without its comments and long numbers.
fn push_code(shown: &mut String, code: &str) {
    if let Some((before, comment)) = code.split_once("/*") {
        push_code(shown, before);
        if let Some((_, after)) = comment.rsplit_once("*/") {
            push_code(shown, after.split("/*").next().unwrap_or_default());
        }
        return;
    }
    for (index, line) in code.split('\n').enumerate() {
        if shown.len() > 4 * QUOTED_CHARS {
            return;
        }
        let line =
            ["#", "//"].iter().fold(line, |code, mark| code.split(mark).next().unwrap_or_default());
        let line = if index > 0 { line.trim_start() } else { line };
        shown.extend((index > 0 && !shown.ends_with(' ')).then_some(' '));
        for word in line
            .trim_end_matches(['\r', '\\'])
            .split_inclusive(|c: char| !c.is_alphanumeric() && c != '_')
        {
            let digits = word.trim_end_matches(|c: char| !c.is_alphanumeric());
            let is_long =
                digits.starts_with(|c: char| c.is_ascii_digit()) && digits.len() > SHOWN_DIGITS;
            shown.extend(if is_long { ["…", &word[digits.len()..]] } else { ["", word] });
        }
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
        evidence
            .extend(evidence.is_empty().then(|| Evidence::at(self.followed.position(fallback))));
        let except =
            flow.except.iter().map(|name| crate::catalog::Name::new(name.text())).collect();
        Hop {
            whole: flow.way.whole,
            except,
            ..Hop::new(flow.way.transform, flow.way.class, evidence)
        }
    }
}
