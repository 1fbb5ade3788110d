//! Gaps by cause, ranked by how much lineage each cause hides.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use petgraph::visit::{Dfs, Visitable};
use serde::Serialize;

use super::index::{Direction, Index};
use crate::ledger::{End, Gap, GapCode, Kind, Ledger};

/// The gaps that one step would close.
#[derive(Serialize)]
pub struct Cause<'l> {
    pub cause: &'l str,
    /// The commonest among its gaps.
    pub code: GapCode,
    pub next: &'l str,
    pub count: usize,
    /// How many datasets it leaves in doubt.
    pub datasets: usize,
    /// How many more are made from those.
    pub downstream: usize,
    /// How many fields all of these have.
    pub fields: usize,
    pub gaps: Vec<&'l Gap>,
}

/// The cause that hides most comes first. That the repository ends somewhere is no news, and comes last.
pub fn by_cause<'l>(ledger: &'l Ledger, gaps: impl IntoIterator<Item = &'l Gap>) -> Vec<Cause<'l>> {
    let mut groups = BTreeMap::<&str, Vec<&Gap>>::new();
    for gap in gaps {
        groups.entry(gap.root_cause()).or_default().push(gap);
    }
    let index = std::cell::LazyCell::new(|| Index::new(ledger));
    let cause = |(cause, gaps): (&'l str, Vec<&'l Gap>)| {
        let affected: BTreeSet<_> =
            gaps.iter().filter_map(|gap| ledger.index_of(gap.dataset.as_ref()?)).collect();
        let graph = index.dataset_graph();
        let mut walk = Dfs::from_parts(affected.iter().copied().collect(), graph.visit_map());
        let reached: Vec<_> = std::iter::from_fn(|| walk.next(graph)).collect();
        let mut codes = BTreeMap::<_, usize>::new();
        for gap in &gaps {
            *codes.entry(gap.code).or_default() += 1;
        }
        Cause {
            cause,
            code: codes
                .into_iter()
                .max_by_key(|&(_, count)| count)
                .map_or(gaps[0].code, |(code, _)| code),
            next: &gaps[0].next,
            count: gaps.len(),
            datasets: affected.len(),
            downstream: reached.len() - affected.len(),
            fields: reached.iter().map(|&index| ledger.datasets[index].fields.len()).sum(),
            gaps,
        }
    };
    let mut causes: Vec<_> = groups.into_iter().map(cause).collect();
    causes.sort_by_key(|cause| {
        Reverse((
            cause.code != GapCode::Boundary,
            cause.datasets + cause.downstream,
            cause.fields,
            cause.count,
        ))
    });
    causes
}

/// Whether a gap hides logic but names no dataset, and so could concern any.
pub fn is_unscoped(gap: &Gap) -> bool {
    gap.code.hides_logic() && gap.dataset.is_none() && gap.reads.is_empty()
}

/// The gaps that may hide a reader of one of `ends`. Unscoped gaps come last.
pub fn hiding_consumers<'l, 'e>(
    ledger: &'l Ledger,
    ends: impl Iterator<Item = &'e End>,
) -> Vec<&'l Gap> {
    let mut fields = rustc_hash::FxHashMap::<&str, Vec<_>>::default();
    for end in ends {
        fields.entry(&end.dataset).or_default().push(end.field.as_deref());
    }
    let hides = |gap: &&Gap| {
        let may_read = |field: &Option<&str>| match (field, &gap.field) {
            (Some(own), Some(named)) => own.eq_ignore_ascii_case(named),
            // A star over an unknown shape hides nothing about a field that is known.
            _ => gap.code != GapCode::UnknownShape || !gap.affects.is_empty(),
        };
        let own = gap
            .dataset
            .as_deref()
            .filter(|id| fields.contains_key(id))
            .and_then(|id| ledger.dataset(id));
        gap.reads.iter().filter_map(|id| fields.get(&**id)).flatten().any(may_read)
            || own.is_some_and(|own| {
                own.kind == Kind::Topic && matches!(gap.code, GapCode::Boundary | GapCode::Dynamic)
            })
    };
    let unscoped = ledger.gaps.iter().filter(|gap| is_unscoped(gap) && !fields.is_empty());
    ledger.gaps.iter().filter(hides).chain(unscoped).collect()
}

/// For each dataset, the gaps that hide its sources, and those that hide its consumers.
pub fn by_dataset<'l>(index: &Index<'l>) -> Vec<[Vec<&'l Gap>; 2]> {
    let ledger = index.ledger;
    let mut all = vec![[Vec::new(), Vec::new()]; ledger.datasets.len()];
    for gap in &ledger.gaps {
        let is_unread = |id| {
            gap.code == GapCode::Boundary && index.dataset_edges(id, Direction::Down).is_empty()
        };
        let own = gap
            .dataset
            .iter()
            .map(|id| (id, if is_unread(id) { Direction::Down } else { Direction::Up }));
        for (id, side) in own.chain(gap.reads.iter().map(|id| (id, Direction::Down))) {
            let Some(place) = ledger.index_of(id) else { continue };
            let gaps: &mut Vec<&Gap> = &mut all[place][side as usize];
            if gaps.last().is_none_or(|last| !std::ptr::eq(*last, gap)) {
                gaps.push(gap);
            }
        }
    }
    all
}
