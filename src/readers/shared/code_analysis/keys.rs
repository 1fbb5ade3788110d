//! Foreign keys in code. ORMs let a row stand for its key, and the code engine, which knows no catalog,
//! cannot tell the two apart. The column itself holds one plain value, and has no members.

use super::CodeBinder;
use crate::catalog::{Flow, Name, PendingGap, Table, TableConstraint, TableId};
use crate::ledger::{Class, ConstraintKind, Gap, GapCode, Position};

fn foreign_key<'t>(
    table: &'t Table,
    column: &Name,
) -> Option<(&'t TableConstraint<TableId>, usize)> {
    let mut keys = table.keys.iter().filter(|key| key.kind == ConstraintKind::ForeignKey);
    keys.find_map(|key| Some((key, key.columns.iter().position(|own| own.eq_ignore_case(column))?)))
}

pub fn gap(at: Position) -> PendingGap {
    let message = "a value that may be a foreign key or its record is not followed";
    Gap::new(GapCode::Dynamic, at, message, "check by hand which of its fields travel here").into()
}

impl CodeBinder<'_> {
    /// Only the row that a key refers to has members to read.
    pub(super) fn reads_inside_key(&self, flow: &Flow) -> bool {
        let Some(column) = flow.from.as_ref().filter(|_| !flow.nested.from.is_empty()) else {
            return false;
        };
        self.tables
            .definition(&flow.table)
            .is_some_and(|table| foreign_key(table, column).is_some())
    }

    /// Of a record that is written to a foreign key, only the member that the key refers to arrives.
    /// Returns whether other members were left out, which an ORM may store in the other table.
    pub(super) fn store_only_keys(&self, table: &Table, flows: &mut Vec<Flow>) -> bool {
        let count = flows.len();
        flows.retain_mut(|flow| {
            let Some((key, place)) = flow.to.as_ref().and_then(|to| foreign_key(table, to)) else {
                return true;
            };
            flow.hop.whole = false;
            // Which member an unproven flow ends in is not proven either.
            if flow.hop.class < Class::Verified {
                flow.nested.to.clear();
            }
            let [member, ..] = &std::mem::take(&mut flow.nested.to)[..] else { return true };
            flow.hop.class = Class::Inferred;
            self.referenced_column(key, place).is_none_or(|column| column.eq_ignore_case(member))
        });
        flows.len() < count
    }

    /// The column that one column of a foreign key refers to, if that is known.
    fn referenced_column<'t>(
        &'t self,
        key: &'t TableConstraint<TableId>,
        place: usize,
    ) -> Option<&'t Name> {
        let (target, columns) = key.target.as_ref()?;
        columns.get(place).or_else(|| {
            let keys = &self.tables.catalog()[*target].keys;
            keys.iter().find(|key| key.kind == ConstraintKind::PrimaryKey)?.columns.get(place)
        })
    }
}
