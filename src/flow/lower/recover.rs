//! Keeps a syntax error to its own function. An open bracket makes the parser give up on all that
//! follows, so each function that it gave up on is tried alone, and those that fail are blanked.

use std::ops::Range;

use tree_sitter::{Node, Tree};

use super::Grammar;
use crate::flow::ir::{At, Fault};

/// Functions that are tried alone, in one file.
const MOST_TRIES: usize = 2_000;

/// How a language lays a function out.
pub struct Layout {
    /// The words that may stand before `keyword`.
    pub modifiers: &'static [&'static str],
    pub keyword: &'static str,
    /// What a line above it starts with, if it belongs to it.
    pub attribute: &'static str,
    /// What its last line starts with, if that is no deeper than its first.
    pub closing: Option<char>,
    /// What makes an indented function a whole file.
    pub holder: &'static str,
}

/// A text without its broken functions, in which nothing has moved.
pub struct Recovered {
    pub text: String,
    pub tree: Tree,
    pub faults: Vec<Fault>,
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

impl Layout {
    fn starts_function(&self, line: &str) -> bool {
        let mut words = line.split_whitespace();
        let first = words.find(|word| !self.modifiers.iter().any(|one| word.starts_with(one)));
        first == Some(self.keyword)
    }

    /// The outermost functions, each as bytes and with the place of its first own line.
    fn functions(&self, text: &str) -> Vec<(Range<usize>, usize)> {
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let offset = |index: usize| {
            lines
                .get(index)
                .map_or(text.len(), |line| line.as_ptr() as usize - text.as_ptr() as usize)
        };
        let (mut found, mut next) = (Vec::new(), 0);
        while let Some(head) = (next..lines.len()).find(|&at| self.starts_function(lines[at])) {
            let is_inside = |line: &&&str| {
                let code = line.trim_start();
                code.is_empty()
                    || indent(line) > indent(lines[head])
                    || code.starts_with([')', '{'])
                    || code.starts_with("where")
            };
            let is_attribute = |line: &&&str| line.trim_start().starts_with(self.attribute);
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
    /// `None` unless it leaves no error.
    pub(super) fn recover(&self, text: &str, file: u32, layout: &Layout) -> Option<Recovered> {
        let (mut mended, mut faults) = (text.to_owned(), Vec::new());
        for (range, head) in layout.functions(text).into_iter().take(MOST_TRIES) {
            let own = &text[head..range.end];
            let holder = if indent(own) > 0 { layout.holder } else { "" };
            let tree = self.parse(&format!("{holder}{own}\n"))?;
            if tree.root_node().has_error() {
                let start = (head + first_error(tree.root_node()).saturating_sub(holder.len()))
                    .min(range.end) as u32;
                let blank = |byte| if byte == b'\n' { '\n' } else { ' ' };
                mended.replace_range(
                    range.clone(),
                    &text[range.clone()].bytes().map(blank).collect::<String>(),
                );
                faults.push(Fault {
                    at: At { file, start, end: start },
                    lost: range,
                    is_too_deep: false,
                });
            }
        }
        let tree = self.parse(&mended).filter(|tree| !tree.root_node().has_error())?;
        Some(Recovered { text: mended, tree, faults })
    }
}
