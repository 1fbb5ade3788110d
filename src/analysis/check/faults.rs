//! Statements that would be refused: `broken-reference` for a dataset that is not there, and
//! `invalid-query` for the rest.

use super::Finding;
use super::uncertain::Uncertain;
use crate::ledger::policy::Rule;
use crate::ledger::{End, FaultKind, Ledger};
use crate::text::path;

pub fn find<'l>(ledger: &'l Ledger, uncertain: &Uncertain) -> Vec<Finding<'l>> {
    let mut all = Vec::new();
    // One fault has a gap on each dataset that it reaches.
    for same_place in ledger.gaps.chunk_by(|a, b| a.at == b.at) {
        let mut gaps: Vec<_> =
            same_place.iter().filter_map(|gap| Some((gap, gap.fault.as_ref()?))).collect();
        gaps.sort_by_key(|(gap, fault)| (&gap.message, !fault.certain, gap.dataset.is_none()));
        gaps.dedup_by_key(|(gap, _)| &gap.message);
        for (gap, fault) in gaps {
            let job = gap.dataset.is_none().then(|| path::name(&gap.at.file).into());
            let (rule, end, sink, is_known) = match (fault.kind, &fault.name) {
                // An adapter that we do not know may have it, so only a change is judged by it.
                (FaultKind::MissingMacro, _) => continue,
                (FaultKind::MissingDataset, Some(name)) => {
                    let sink = gap.dataset.as_ref().map(End::of_dataset);
                    (Rule::BrokenReference, End::of_dataset(name), sink, true)
                }
                (_, name) => {
                    let own = gap.dataset.as_ref().or(gap.reads.first()).unwrap_or(&gap.at.file);
                    let is_known = !uncertain.files.contains(&gap.at.file)
                        && !gap.reads.iter().any(|id| uncertain.datasets.contains(id));
                    let end = End { dataset: own.clone(), field: name.clone() };
                    (Rule::InvalidQuery, end, None, is_known)
                }
            };
            let (at, message) = (gap.at.clone(), gap.message.to_string());
            let finding = Finding::new(rule, ledger, end, at, message, &*gap.next);
            all.push(finding.error_if(fault.certain && is_known).with_context(ledger, sink, job));
        }
    }
    all
}
