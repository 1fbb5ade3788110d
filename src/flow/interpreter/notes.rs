//! What a piece of code tells the entry point that runs it. A remembered call and a summary keep theirs.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::tracked::AccessPathId;
use super::{Interpreter, shared_state};
use crate::flow::findings::Source;
use crate::flow::ir::Span;

#[derive(Default)]
pub struct Notes {
    pub row_dependencies: IndexMap<AccessPathId, Span, FxBuildHasher>,
    tables: IndexSet<Source, FxBuildHasher>,
    pub gaps: IndexSet<usize, FxBuildHasher>,
    pub shared_reads: shared_state::Reads,
    pub is_summarized: bool,
}

impl Interpreter {
    /// Runs `work`, and returns its notes without passing them on.
    pub fn taking_notes<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Notes) {
        let outer = self.swap_notes(Notes::default());
        let done = work(self);
        (done, self.swap_notes(outer))
    }

    fn swap_notes(&mut self, mut notes: Notes) -> Notes {
        let own = &mut self.entry_points;
        std::mem::swap(&mut own.row_dependencies, &mut notes.row_dependencies);
        std::mem::swap(&mut own.tables, &mut notes.tables);
        std::mem::swap(&mut own.gaps, &mut notes.gaps);
        std::mem::swap(&mut own.is_summarized, &mut notes.is_summarized);
        Notes { shared_reads: shared_state::replace_reads(notes.shared_reads), ..notes }
    }

    pub fn add_notes(&mut self, notes: &Notes) {
        let own = &mut self.entry_points;
        for (&path, &at) in &notes.row_dependencies {
            own.row_dependencies.entry(path).or_insert(at);
        }
        own.tables.extend(&notes.tables);
        own.gaps.extend(&notes.gaps);
        own.is_summarized |= notes.is_summarized;
        shared_state::note_reads(&notes.shared_reads);
        self.spend_fuel((notes.row_dependencies.len() + notes.tables.len()) / 8);
    }
}
