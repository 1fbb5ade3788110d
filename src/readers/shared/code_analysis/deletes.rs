//! Tells each removal that code makes which other deletes it runs along with.

use super::CodeBinder;
use crate::flow::Span;
use crate::flow::findings::{SameRow, Source};
use crate::ledger::{Companion, Removal, Text};

impl CodeBinder<'_> {
    /// Adds the runs of the deletes from `target`: those at one span, or all.
    pub(super) fn add_runs(&self, removal: &mut Removal, target: Source, at: Option<Span>) {
        for (index, deletion) in self.analysis.findings.deletions.iter().enumerate() {
            if deletion.target != target || at.is_some_and(|at| at != deletion.at) {
                continue;
            }
            if deletion.has_companion {
                removal.runs.push(self.run_id(index));
            } else {
                removal.runs_alone = true;
            }
            for (other, how) in &deletion.along_with {
                let fields = match how {
                    SameRow::SharedValue => Vec::new(),
                    SameRow::Columns(names) => {
                        names.iter().map(|name| name.text().into()).collect()
                    }
                };
                removal.along_with.push(Companion { run: self.run_id(*other), fields });
            }
        }
    }

    fn run_id(&self, index: usize) -> Text {
        let at = self.analysis.position(self.analysis.findings.deletions[index].at);
        format!("{:016x}", xxhash_rust::xxh3::xxh3_64(format!("{at} {index}").as_bytes())).into()
    }
}
