//! One reader for each kind of source. Readers do not import each other.

pub mod dialects;
pub mod scripts;

use crate::ledger::{Gap, Position, Text};
use crate::link::Script;
use crate::repo::Source;
use crate::sql::Locator;

/// What a reader found in the files that it claims.
#[derive(Default)]
pub struct Discovery {
    pub scripts: Vec<Script>,
    /// The files that it claims, whether or not they could be read.
    pub claimed: Vec<Text>,
    pub gaps: Vec<Gap>,
    /// The dialect of each SQL file.
    pub dialects: Vec<dialects::Choice>,
}

impl Locator for Source {
    fn position(&self, offset: usize) -> Position {
        Source::position(self, offset)
    }
}
