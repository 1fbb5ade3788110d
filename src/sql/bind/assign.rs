//! Binds a query whose result is assigned to variables.

use sqlparser::ast::Query;

use super::graph::Derivation;
use super::relation::{Column, Relation, Slot, open_columns};
use super::{Binder, Bound};
use crate::catalog::{Fact, Flow, Name, PendingGap, ValueLineage};
use crate::ledger::Class;
use crate::sql::{Context, Problem};

/// How a query's columns are distributed among the assignment's targets.
#[derive(Clone, Copy)]
pub struct TargetLayout<'a> {
    /// The number of targets. A single target takes the whole row, unless the row has one column.
    pub count: usize,
    /// A single target takes the whole row even if the row has one column.
    pub as_row: bool,
    /// Other names for the row's members.
    pub names: &'a [Name],
}

impl TargetLayout<'_> {
    pub const ONE: Self = Self { count: 1, as_row: false, names: &[] };
}

/// Returns one value for each target, and the query's other facts.
pub fn assigned_values(
    cx: Context,
    query: &Query,
    layout: TargetLayout,
    start: usize,
) -> Result<(Vec<ValueLineage>, Vec<Fact>), Problem> {
    let mut binder = Binder::new(cx, start);
    let relation = binder.with_trigger_scope(|binder, outer| binder.bind_query(query, outer));
    let relation = binder.split_into_targets(relation, layout);
    let relation = binder.add_control_dependencies(relation, true);
    let Bound { output, mut facts } = binder.finish(Some(relation))?;
    let value = |(column, (_, digest)): (&crate::catalog::Column, &(_, u64))| {
        let is_own = |flow: &&Flow| flow.to.as_ref().is_none_or(|to| *to == column.name);
        let concerns = |pending_gap: &&PendingGap| {
            pending_gap.gap.affects.is_empty()
                || pending_gap.gap.affects.contains(column.name.text())
        };
        let mut pending_gaps: Vec<_> = output.gaps.iter().filter(concerns).cloned().collect();
        for pending_gap in pending_gaps.iter_mut() {
            pending_gap.gap.affects.clear();
        }
        let rows = output.write.logic.last().map_or(0, |(_, rows)| *rows);
        ValueLineage {
            flows: output.write.flows.iter().filter(is_own).cloned().collect(),
            gaps: pending_gaps,
            data_type: column.data_type.clone(),
            digest: digest.wrapping_add(rows),
        }
    };
    let values: Vec<_> = output.columns.iter().zip(&output.write.logic).map(value).collect();
    // These gaps are reported even if the value is never used.
    let pending_gaps = values.iter().flat_map(|value| &value.gaps);
    let always_reported = pending_gaps
        .filter(|pending_gap| pending_gap.gap.code.hides_logic() || pending_gap.gap.is_mistake());
    facts.extend(always_reported.map(|pending_gap| Fact::Gap(None, pending_gap.clone())));
    Ok((values, facts))
}

impl Binder<'_> {
    fn split_into_targets(&mut self, relation: Relation, layout: TargetLayout) -> Relation {
        let is_one_column = matches!(relation.slots[..], [Slot::Column(_)]);
        let rows = relation.rows;
        let values = if layout.count == 1 && (layout.as_row || !is_one_column) {
            let is_closed = open_columns(&relation.slots).next().is_none();
            let names = &layout.names
                [..if is_closed { layout.names.len().min(relation.slots.len()) } else { 0 }];
            let relation = self.rename_columns(relation, names, self.start);
            vec![self.row_as_struct(&relation.slots)]
        } else {
            let placed = relation.slots.iter().take_while(|slot| slot.column().is_some()).count();
            let unplaced = Derivation { whole: false, ..Derivation::COPY }.at_most(Class::Unknown);
            let candidates: Vec<_> = relation.slots[placed..].iter().map(Slot::node).collect();
            let nth = |index| {
                let column = self.nth_column(&relation.slots, index, self.start);
                let others =
                    self.merge(candidates.iter().copied().filter(|_| index >= placed), unplaced);
                (self.merge([column.node, others], Derivation::COPY), column.info.clone())
            };
            (0..layout.count).map(nth).collect()
        };
        let column =
            |(index, (node, info))| Column::new(Name::new(format!("{index}")), node, info).into();
        Relation { slots: values.into_iter().enumerate().map(column).collect(), rows }
    }
}
