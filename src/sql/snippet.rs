//! A statement assembled from source ranges and synthesized words, so that sqlparser can read
//! syntax which it lacks. Every name keeps its position.

use std::ops::Range;

#[derive(Clone)]
pub struct Snippet {
    /// The offset cited for the synthesized words.
    pub start: usize,
    pub fragments: Vec<Fragment>,
}

#[derive(Clone)]
pub enum Fragment {
    Source(Range<usize>),
    Words(String),
}

impl Snippet {
    pub fn at(start: usize) -> Self {
        Self { start, fragments: Vec::new() }
    }

    /// A query for the value of an expression.
    pub fn select(expression: Range<usize>) -> Self {
        Self::at(expression.start).words("select").source(expression)
    }

    pub fn source(mut self, range: Range<usize>) -> Self {
        self.fragments.push(Fragment::Source(range));
        self
    }

    pub fn words(mut self, words: impl Into<String>) -> Self {
        self.fragments.push(Fragment::Words(words.into()));
        self
    }

    pub fn then(mut self, other: &Self) -> Self {
        self.fragments.extend_from_slice(&other.fragments);
        self
    }

    /// The source range that covers all the fragments.
    pub fn range(&self) -> Range<usize> {
        self.fragments.iter().fold(self.start..self.start, |all, bit| match bit {
            Fragment::Source(range) => all.start.min(range.start)..all.end.max(range.end),
            Fragment::Words(_) => all,
        })
    }
}

impl From<Range<usize>> for Snippet {
    fn from(range: Range<usize>) -> Self {
        Self::at(range.start).source(range)
    }
}
