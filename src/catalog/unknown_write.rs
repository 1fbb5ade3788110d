//! A write whose table is only named at run time.

use super::{Name, Table, TableRef};
use crate::ledger::{Gap, Text};

pub struct UnknownWrite {
    pub system: Text,
    pub target: NamePattern,
    /// Columns that the target must have.
    pub columns: Vec<Name>,
    /// The tables that the statement reads.
    pub sources: Vec<NamePattern>,
    /// The tables from which the text is made.
    pub metadata: Vec<TableRef>,
    /// The gap of the statement as a whole.
    pub gap: Gap,
}

/// For each part of a name, the known pieces in lower case. Any text may stand between two.
#[derive(Clone, PartialEq)]
pub struct NamePattern(pub Vec<Vec<String>>);

impl NamePattern {
    pub fn is_known(&self) -> bool {
        self.0.iter().all(|pieces| pieces.len() == 1)
    }

    pub fn fits_any(&self) -> bool {
        self.0.iter().flatten().all(String::is_empty)
    }

    pub fn fits(&self, table: &Table) -> bool {
        let parts = table.address.path.parts();
        let is_part =
            |(pieces, part): (&Vec<String>, &Name)| fits(pieces, &part.text().to_lowercase());
        let is_whole = || matches!(&self.0[..], [only] if fits(only, &table.address.name.to_string().to_lowercase()));
        self.0.iter().rev().zip(parts.iter().rev()).all(is_part) || is_whole()
    }
}

fn fits(pieces: &[String], text: &str) -> bool {
    let [first, middle @ .., last] = pieces else { return pieces == [text] };
    let inside = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    let after = |rest: &'_ str| {
        middle.iter().try_fold(rest, |rest, piece| Some(rest.split_once(&**piece)?.1)).is_some()
    };
    inside.is_some_and(after)
}
