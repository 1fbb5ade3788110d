//! Which macros a rendering has called, and which branches it has not taken.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::tree::{Branches, Macro, Origin, Summary};

/// Of the repository's own templates.
#[derive(Clone, Default)]
pub struct Coverage {
    pub macros: Vec<Arc<Macro>>,
    /// For each `if` that was met, by its digest: whether its two sides still hold something that has not run.
    branches: FxHashMap<u64, (Arc<Summary>, [bool; 2])>,
}

impl Coverage {
    pub(super) fn note_call(&mut self, called: &Arc<Macro>) {
        if matches!(*called.origin, Origin::File(_))
            && !self.macros.iter().rev().any(|known| Arc::ptr_eq(known, called))
        {
            self.macros.push(called.clone());
        }
    }

    pub(super) fn note_branch(&mut self, branches: &Branches, truth: bool) {
        let sides = [&branches.otherwise, &branches.then].map(|side| !side.is_empty());
        let entry = self.branches.entry(branches.summary.digest);
        entry.or_insert_with(|| (branches.summary.clone(), sides)).1[usize::from(truth)] = false;
    }

    /// Adds what another rendering has run.
    pub fn add(&mut self, other: &Self) {
        for called in &other.macros {
            self.note_call(called);
        }
        for (digest, theirs) in &other.branches {
            let (_, ours) = self.branches.entry(*digest).or_insert_with(|| theirs.clone());
            *ours = [ours[0] && theirs.1[0], ours[1] && theirs.1[1]];
        }
    }

    /// The `if` statements that have a branch which has not run.
    pub fn skipped(&self) -> impl Iterator<Item = &Summary> {
        self.branches.values().filter(|(_, sides)| sides.contains(&true)).map(|(own, _)| &**own)
    }
}
