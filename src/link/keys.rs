//! A key holds one plain value. Code that seems to reach inside one has been misread.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ledger::{ConstraintKind, End, Gap, GapCode, Ledger};

/// Takes out the members of keys, and leaves a gap where they were used.
pub fn keep_keys_plain(ledger: &mut Ledger) {
    let mut members = FxHashSet::default();
    for dataset in &mut ledger.datasets {
        let keys = dataset.constraints.iter().filter(|key| key.kind == ConstraintKind::ForeignKey);
        let keys: Vec<_> = keys.flat_map(|key| &key.fields).collect();
        let misread = dataset.fields.extract_if(.., |field| {
            let holder = field.name.split_once('.').filter(|_| field.at.is_none());
            holder.is_some_and(|(holder, _)| keys.iter().any(|key| ***key == *holder))
        });
        members.extend(misread.map(|field| End::of(&dataset.id, &field.name)));
    }
    if members.is_empty() {
        return;
    }
    let is_misread = |end: &End| members.contains(end);
    let mut places = FxHashMap::default();
    for edge in ledger.edges.extract_if(.., |edge| is_misread(&edge.from) || is_misread(&edge.to)) {
        places.extend(edge.position().map(|at| (edge.to.dataset, at)));
    }
    let mut places = Vec::from_iter(places);
    places.sort();
    for (dataset, at) in places {
        let message = "a value that may be a foreign key or its record is not followed";
        let next = "check by hand which of its fields travel here";
        ledger.gaps.push(Gap::new(GapCode::Dynamic, at, message, next).on(&dataset));
    }
}
