//! Whether a wider type harms anything that reads the field.

use std::cmp::Ordering;

use rustc_hash::FxHashSet;

use super::{Affects, ChangeSeverity};
use crate::analysis::index::{Direction, Index};
use crate::analysis::{metadata, types};
use crate::ledger::{End, Role, Transform};

/// The severity of widening `start` to the type `new`, and whom it may harm.
pub fn judge(index: &Index, start: &End, new: &str) -> (ChangeSeverity, Affects) {
    let ledger = index.ledger;
    let is_promised = (ledger.contracts.iter().flat_map(|contract| &contract.datasets))
        .any(|bound| bound.dataset == start.dataset);
    if is_promised {
        return (ChangeSeverity::Breaking, Affects::Readers);
    }
    let mut verdict = (ChangeSeverity::Additive, Affects::Nobody);
    let (mut todo, mut seen) = (vec![start.clone()], FxHashSet::from_iter([start.clone()]));
    while let Some(end) = todo.pop() {
        let Some(field) = &end.field else { continue };
        for edge in index.value_edges(&end.dataset, field, Direction::Down) {
            if edge.role != Role::Direct || edge.is_backfill() {
                continue;
            }
            let next = Direction::Down.follow(edge, Some(field));
            let is_table = index.kind(&next).is_some_and(|kind| kind.is_table());
            let own = metadata::field(ledger, &next).and_then(|field| field.data_type.as_ref());
            let keeps_size = edge.transform.is_identity()
                || matches!(edge.transform, Transform::Cast | Transform::Default);
            match own.and_then(|own| types::widening(own, new)) {
                Some(Ordering::Greater) if keeps_size => {
                    return (ChangeSeverity::Breaking, Affects::Readers);
                }
                Some(Ordering::Equal | Ordering::Less) => {}
                // A model or a view takes its type from its query.
                None if own.is_none() && is_table && is_built(index, &next) => {}
                // Nothing says that the reader has room.
                _ => verdict = (ChangeSeverity::Semantic, Affects::Readers),
            }
            if keeps_size && seen.insert(next.clone()) {
                todo.push(next);
            }
        }
    }
    verdict
}

fn is_built(index: &Index, end: &End) -> bool {
    index.ledger.dataset(&end.dataset).is_some_and(|own| {
        own.kind == crate::ledger::Kind::View || own.property("resource").is_some()
    })
}
