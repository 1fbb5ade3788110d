//! Confines a syntax error to its function. An unclosed bracket makes the parser give up on the
//! rest of the file, so each function is parsed alone, and those that fail are blanked.

use std::ops::Range;

use tree_sitter::{Node, Tree};

use super::Grammar;
use crate::flow::ir::{SkippedCode, Span};

/// The most functions in one file that are parsed alone.
const MAX_FUNCTIONS: usize = 2_000;

/// How to find a language's functions in text, without parsing it.
pub struct FunctionSyntax {
    /// The words that may stand before `keyword`.
    pub modifiers: &'static [&'static str],
    pub keyword: &'static str,
    /// The prefix of a decorator or attribute line above a function.
    pub attribute_prefix: &'static str,
    /// The character that closes a function, at the indentation of its first line.
    pub closing: Option<char>,
    /// A prefix that makes an indented function parse as a whole file.
    pub wrapper: &'static str,
}

/// A text whose broken functions are blanked, so that all offsets are unchanged.
pub struct Recovered {
    pub text: String,
    pub tree: Tree,
    pub skipped: Vec<SkippedCode>,
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The first error in a node, as closely as the parser places it.
pub fn first_error(mut node: Node) -> usize {
    while !node.is_error()
        && let Some(inner) = node.children(&mut node.walk()).find(Node::has_error)
    {
        node = inner;
    }
    node.start_byte()
}

impl FunctionSyntax {
    fn starts_function(&self, line: &str) -> bool {
        let mut words = line.split_whitespace();
        let first = words.find(|word| !self.modifiers.iter().any(|one| word.starts_with(one)));
        first == Some(self.keyword)
    }

    /// The outermost functions: the byte range of each, and the offset of its signature line.
    fn functions(&self, text: &str) -> Vec<(Range<usize>, usize)> {
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let offset = |index: usize| {
            lines
                .get(index)
                .map_or(text.len(), |line| line.as_ptr() as usize - text.as_ptr() as usize)
        };
        let mut found = Vec::new();
        let mut next = 0;
        while let Some(head) = (next..lines.len()).find(|&at| self.starts_function(lines[at])) {
            let is_inside = |line: &&&str| {
                let code = line.trim_start();
                code.is_empty()
                    || indent(line) > indent(lines[head])
                    || code.starts_with([')', '{'])
                    || code.starts_with("where")
            };
            let is_attribute = |line: &&&str| line.trim_start().starts_with(self.attribute_prefix);
            let start = head - lines[next..head].iter().rev().take_while(is_attribute).count();
            next = head + 1 + lines[head + 1..].iter().take_while(is_inside).count();
            let closes = |line: &&str| {
                indent(line) == indent(lines[head])
                    && line.trim_start().chars().next() == self.closing
            };
            next += usize::from(lines.get(next).is_some_and(closes));
            found.push((
                offset(start)..offset(start) + text[offset(start)..offset(next)].trim_end().len(),
                offset(head),
            ));
        }
        found
    }
}

impl Grammar {
    /// `None` if errors remain after the broken functions are blanked.
    pub(super) fn recover(
        &self,
        text: &str,
        file: u32,
        layout: &FunctionSyntax,
    ) -> Option<Recovered> {
        let mut repaired = text.to_owned();
        let mut faults = Vec::new();
        for (range, head) in layout.functions(text).into_iter().take(MAX_FUNCTIONS) {
            let own = &text[head..range.end];
            let holder = if indent(own) > 0 { layout.wrapper } else { "" };
            let tree = self.parse(&format!("{holder}{own}\n"))?;
            if tree.root_node().has_error() {
                let start = (head + first_error(tree.root_node()).saturating_sub(holder.len()))
                    .min(range.end) as u32;
                let blank = |byte| if byte == b'\n' { '\n' } else { ' ' };
                repaired.replace_range(
                    range.clone(),
                    &text[range.clone()].bytes().map(blank).collect::<String>(),
                );
                faults.push(SkippedCode {
                    at: Span { file, start, end: start },
                    skipped_range: range,
                    is_too_deep: false,
                });
            }
        }
        let tree = self.parse(&repaired).filter(|tree| !tree.root_node().has_error())?;
        Some(Recovered { text: repaired, tree, skipped: faults })
    }
}
