//! A statement assembled from source ranges and synthesized words, so that sqlparser can read
//! syntax which it lacks. Every name keeps its position.

use std::ops::Range;

#[derive(Clone)]
pub struct Snippet {
    /// The offset cited for the synthesized words.
    pub start: usize,
    pub bits: Vec<Bit>,
}

#[derive(Clone)]
pub enum Bit {
    Source(Range<usize>),
    Words(String),
}

impl Snippet {
    pub fn at(start: usize) -> Self {
        Self { start, bits: Vec::new() }
    }

    /// A query for the value of an expression.
    pub fn select(expression: Range<usize>) -> Self {
        Self::at(expression.start).words("select").source(expression)
    }

    pub fn source(mut self, range: Range<usize>) -> Self {
        self.bits.push(Bit::Source(range));
        self
    }

    pub fn words(mut self, words: impl Into<String>) -> Self {
        self.bits.push(Bit::Words(words.into()));
        self
    }

    pub fn then(mut self, other: &Self) -> Self {
        self.bits.extend_from_slice(&other.bits);
        self
    }

    /// The source range that covers all the fragments.
    pub fn range(&self) -> Range<usize> {
        self.bits.iter().fold(self.start..self.start, |all, bit| match bit {
            Bit::Source(range) => all.start.min(range.start)..all.end.max(range.end),
            Bit::Words(_) => all,
        })
    }
}

impl From<Range<usize>> for Snippet {
    fn from(range: Range<usize>) -> Self {
        Self::at(range.start).source(range)
    }
}
