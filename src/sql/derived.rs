//! A table that a query defines.

use std::ops::Range;

use super::bind::{self, QueryTarget, ResultUse};
use super::statement::Opaque;
use super::{Context, parse};
use crate::catalog::{Column, ColumnId, Fact, PendingGap, Table, TableRef, UnlistedReason, Write};

pub struct DerivedTable {
    pub table: Table,
    pub write: Write,
    /// Gaps on the table.
    pub gaps: Vec<PendingGap>,
    /// The query's other facts: column sites, and writes in its CTEs.
    pub facts: Vec<Fact>,
    failed: bool,
}

/// Defines `table` as the result of the query in `range`.
pub fn derive(cx: Context, table: Table, range: Range<usize>, result: ResultUse) -> DerivedTable {
    derive_as(cx, table, range, QueryTarget { result, ..QueryTarget::default() })
}

pub(super) fn derive_as(
    cx: Context,
    table: Table,
    range: Range<usize>,
    target: QueryTarget,
) -> DerivedTable {
    let mut derived = DerivedTable::of(table);
    let follows_query = cx.code.dialect.declared_columns_match_by_name && !target.names.is_empty();
    match parse::query(&cx.code, &range.clone().into())
        .and_then(|query| bind::query(cx, &query, target, range.start))
    {
        Ok(bind::Bound { output, facts }) => {
            let mut previous = None;
            for column in output.columns {
                let id = add_derived_column(&mut derived.table, column);
                if follows_query && previous != Some(id) {
                    derived.table.move_column(id, previous.replace(id));
                }
            }
            derived.table.unlisted = output.unlisted;
            derived.table.fingerprints.extend(output.fingerprint);
            DerivedTable { write: output.write, gaps: output.gaps, facts, ..derived }
        }
        Err(problem) => {
            let gap = problem.gap(&cx.code);
            derived.table.unlisted = Some(UnlistedReason::from_gap(&gap));
            let names = Opaque::of(&cx.code, range, problem).reads;
            let reads = names.iter().map(|name| cx.tables.find(cx.namespace, name).table).collect();
            DerivedTable { gaps: vec![PendingGap { gap, reads }], failed: true, ..derived }
        }
    }
}

impl DerivedTable {
    /// A table that nothing flows into yet.
    pub fn of(table: Table) -> Self {
        Self { table, write: Write::default(), gaps: Vec::new(), facts: Vec::new(), failed: false }
    }

    /// False if the query could not be parsed or bound.
    pub fn is_bound(&self) -> bool {
        !self.failed
    }

    pub fn into_facts(self) -> Vec<Fact> {
        let pending_gaps =
            self.gaps.into_iter().map(|pending_gap| Fact::Gap(Some(TableRef::New), pending_gap));
        let own = [Fact::Define(Box::new(self.table)), Fact::Write(TableRef::New, self.write)];
        own.into_iter().chain(pending_gaps).chain(self.facts).collect()
    }

    /// Like `into_facts`, but marks `range` of the file as unread if the query failed.
    pub fn into_script_facts(self, range: Range<usize>) -> Vec<Fact> {
        let unread = self
            .gaps
            .first()
            .filter(|_| self.failed)
            .map(|pending_gap| Fact::Unread(pending_gap.gap.at.file.clone(), range));
        self.into_facts().into_iter().chain(unread).collect()
    }
}

/// Adds a query's column, or completes one that the column list has already named.
fn add_derived_column(table: &mut Table, derived: Column) -> ColumnId {
    let id = table.add_column(derived.clone());
    let column = table.column_mut(id);
    if column.data_type.is_none() {
        (column.data_type, column.nullable) = (derived.data_type, derived.nullable);
    }
    id
}
