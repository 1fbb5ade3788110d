//! What becomes of a migration's statement when only the database knows whether it runs.

use crate::catalog::{Change, Fact, Lookup, TableRef};
use crate::ledger::{Class, Gap, GapCode, Position};

/// Its edges are `inferred` either way, and a change of shape is a gap.
pub fn assume_outcome(facts: &mut Vec<Fact>, tables: &dyn Lookup, runs: bool, at: Position) {
    let has = |table: &TableRef, name| {
        tables.definition(table).is_some_and(|table| table.find_column(name).is_some())
    };
    let reshaped = facts.iter().find_map(|fact| match fact {
        Fact::Define(table) if !table.is_intermediate() => Some(TableRef::New),
        Fact::Change(table, Change::AddColumn(column, _), _) if !has(table, &column.name) => {
            Some(table.clone())
        }
        Fact::Change(
            table,
            Change::DropColumn { name, .. }
            | Change::DropOwnColumn(name)
            | Change::RenameColumn(name, _),
            _,
        ) if has(table, name) => Some(table.clone()),
        Fact::Change(table, Change::Drop { .. } | Change::Rename(_), _) => Some(table.clone()),
        _ => None,
    });
    facts.retain(|fact| {
        runs || matches!(
            fact,
            Fact::Write(TableRef::Known(_), _) | Fact::Gap(Some(TableRef::Known(_)) | None, _)
        )
    });
    for fact in facts.iter_mut() {
        fact.cap_class(Class::Inferred);
    }
    let taken = if runs { "to run" } else { "not to run" };
    let message = format!("only the database knows whether this runs, and it is taken {taken}");
    let gap = Gap::new(GapCode::Dynamic, at, message, "compare the table with the database");
    facts.extend(reshaped.map(|table| Fact::Gap(Some(table), gap.into())));
}
