//! What keeps a finding from being certain.

use rustc_hash::FxHashSet;

use crate::ledger::{GapCode, Ledger, Text};

pub struct Uncertain<'l> {
    /// The datasets whose fields may not be those that the ledger lists.
    pub datasets: FxHashSet<&'l Text>,
    /// The files of which a part was not followed.
    pub files: FxHashSet<&'l Text>,
}

impl<'l> Uncertain<'l> {
    pub fn of(ledger: &'l Ledger) -> Self {
        let mut uncertain = Self { datasets: FxHashSet::default(), files: FxHashSet::default() };
        for gap in &ledger.gaps {
            if gap.code.hides_logic() {
                uncertain.files.insert(&gap.at.file);
            }
            if gap.code.hides_logic() || gap.code == GapCode::Ambiguous && gap.field.is_none() {
                uncertain.datasets.extend(&gap.dataset);
            }
        }
        uncertain
    }
}
