//! What `check` could not look into, so that its silence promises no more than it knows.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::analysis::impact::Impact;
use crate::ledger::{GapCode, Ledger, Position, Text};

#[derive(Default, Serialize)]
pub struct Unjudged<'l> {
    /// The files that were not followed in full.
    pub files: BTreeSet<Text>,
    /// The places that name something which may be outside the repository.
    pub references: BTreeSet<&'l Position>,
    /// The names of the tables that are used, and whose columns are not all known.
    pub tables: BTreeSet<&'l Text>,
}

impl<'l> Unjudged<'l> {
    /// With a change, only what is in its files or may depend on it.
    pub fn of(ledger: &'l Ledger, change: Option<&Impact<'l>>) -> Self {
        let counts = |file: &Text| {
            change
                .is_none_or(|it| it.diff.base.ledger.digests.get(file) != ledger.digests.get(file))
        };
        let mut all = Self::default();
        for gap in ledger.gaps.iter().filter(|gap| counts(&gap.at.file)) {
            if gap.code.hides_logic() {
                all.files.insert(gap.at.file.clone());
            } else if gap.code == GapCode::Unresolved && gap.field.is_none() && gap.fault.is_none()
            {
                let line = |at: &Position| (at.file.clone(), at.line);
                if all.references.last().is_none_or(|last| line(last) != line(&gap.at)) {
                    all.references.insert(&gap.at);
                }
            }
        }
        all.files.extend(
            change
                .iter()
                .flat_map(|impact| &impact.unjudged)
                .filter(|one| one.is_unread)
                .map(|one| one.at.file.clone()),
        );
        let hiding = change.iter().flat_map(|impact| &impact.gaps);
        all.files
            .extend(hiding.filter(|gap| gap.code.hides_logic()).map(|gap| gap.at.file.clone()));
        // What stands in for a missing table or model is told as a finding or as a reference.
        let missing =
            ledger.gaps.iter().filter(|gap| gap.code == GapCode::Unresolved && gap.field.is_none());
        let reported: BTreeSet<_> = missing.map(|gap| &gap.at.file).collect();
        let is_untold = |at: &Position| counts(&at.file) && !reported.contains(&at.file);
        for table in ledger.datasets.iter().filter(|one| one.kind.is_table() && !one.complete) {
            let mut sites = table.fields.iter().flat_map(|field| &field.sites);
            if sites.any(|at| if table.at.is_some() { counts(&at.file) } else { is_untold(at) }) {
                all.tables.insert(&table.name);
            }
        }
        all
    }
}
