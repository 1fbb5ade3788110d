//! Whether a wider type harms anything that reads the field.

use std::cmp::Ordering;

use rustc_hash::FxHashSet;

use super::{Affects, ChangeSeverity};
use crate::analysis::index::{Direction, Index};
use crate::analysis::{metadata, types};
use crate::ledger::{End, Kind, Role, Transform};

/// The severity of widening `start` to the type `new`, and whom it may harm.
pub fn judge(index: &Index, start: &End, new: &str) -> (ChangeSeverity, Affects) {
    let ledger = index.ledger;
    let is_promised = (ledger.contracts.iter().flat_map(|contract| &contract.datasets))
        .any(|bound| bound.dataset == start.dataset);
    if is_promised {
        return (ChangeSeverity::Breaking, Affects::Readers);
    }
    let mut verdict = (ChangeSeverity::Additive, Affects::Nobody);
    // With each field, whether the value has arrived there at its full size.
    let mut todo = vec![(start.clone(), true)];
    let mut seen = FxHashSet::from_iter(todo.clone());
    while let Some((end, is_whole)) = todo.pop() {
        let Some(field) = &end.field else { continue };
        for edge in index.value_edges(&end.dataset, field, Direction::Down) {
            if edge.role != Role::Direct || edge.is_backfill() {
                continue;
            }
            let next = Direction::Down.follow(edge, Some(field));
            let own = metadata::field(ledger, &next).and_then(|field| field.data_type.as_ref());
            let is_cast = edge.transform == Transform::Cast;
            let is_whole = is_whole
                && (is_cast
                    || edge.transform.is_identity()
                    || edge.transform == Transform::Default);
            match own.and_then(|own| types::widening(own, new)) {
                Some(Ordering::Greater) if is_whole => {
                    return (ChangeSeverity::Breaking, Affects::Readers);
                }
                Some(Ordering::Equal | Ordering::Less) => {}
                // A model or a view takes its type from its query.
                _ if is_built(index, &next) && !(is_cast && own.is_some()) => {}
                // Nothing says that the reader has room.
                _ => verdict = (ChangeSeverity::Semantic, Affects::Readers),
            }
            if seen.insert((next.clone(), is_whole)) {
                todo.push((next, is_whole));
            }
        }
    }
    verdict
}

fn is_built(index: &Index, end: &End) -> bool {
    index.ledger.dataset(&end.dataset).is_some_and(|own| {
        own.kind == Kind::View || own.kind.is_table() && own.property("resource").is_some()
    })
}
