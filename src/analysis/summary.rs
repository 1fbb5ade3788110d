//! Counts of a ledger's datasets, fields, edges and gaps.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::ledger::{Class, End, GapCode, Kind, Ledger, Role};

#[derive(Default)]
pub struct Summary<'l> {
    pub kinds: BTreeMap<Kind, usize>,
    pub systems: BTreeMap<&'l str, usize>,
    pub fields: usize,
    /// Datasets that may have more fields than are known.
    pub incomplete: usize,
    pub classes: BTreeMap<Class, usize>,
    pub direct_edges: usize,
    pub gap_codes: BTreeMap<GapCode, usize>,
    /// The column, other than a key, that feeds most others: a good one to trace first.
    pub most_used_field: Option<&'l End>,
}

pub fn summary(ledger: &Ledger) -> Summary<'_> {
    let mut summary = Summary::default();
    for dataset in &ledger.datasets {
        *summary.kinds.entry(dataset.kind).or_default() += 1;
        *summary.systems.entry(&dataset.system).or_default() += 1;
        summary.fields += dataset.fields.len();
        summary.incomplete += usize::from(!dataset.complete);
    }
    let mut uses = FxHashMap::<_, usize>::default();
    for edge in &ledger.edges {
        *summary.classes.entry(edge.class).or_default() += 1;
        if edge.role == Role::Direct {
            summary.direct_edges += 1;
            *uses.entry(&edge.from).or_default() += usize::from(edge.from.field.is_some());
        }
    }
    for gap in &ledger.gaps {
        *summary.gap_codes.entry(gap.code).or_default() += 1;
    }
    let mut name_counts = FxHashMap::<_, usize>::default();
    for dataset in &ledger.datasets {
        *name_counts.entry(&*dataset.name).or_default() += 1;
    }
    uses.retain(|end, _| name_counts.get(ledger.name_of(&end.dataset)) == Some(&1));
    let is_good_example = |end: &End| {
        let is_key = end.field.as_ref().is_none_or(|name| name.rsplit('_').next() == Some("id"));
        !is_key && ledger.dataset(&end.dataset).is_some_and(|dataset| dataset.kind == Kind::Table)
    };
    summary.most_used_field = uses
        .into_iter()
        .max_by_key(|&(end, count)| (is_good_example(end), count, std::cmp::Reverse(end)))
        .map(|(end, _)| end);
    summary
}
