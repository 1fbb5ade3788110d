//! RETURNING, and T-SQL's OUTPUT with its optional INTO table.

use sqlparser::ast::{Expr, ObjectName, OutputClause, SelectItem};

use super::Binder;
use super::call::{argument_expr, arguments};
use super::expr::implicit_name;
use super::graph::Derivation;
use super::relation::{Column, FromItem, Relation, RowDeps, Scope, Slot, columns};
use crate::catalog::{Name, Table, WriteMode};

impl<'a> Binder<'a> {
    /// `written` holds the columns of the table whose write has just been recorded.
    pub fn bind_returning(
        &mut self,
        (items, output): (Option<&'a [SelectItem]>, Option<&'a OutputClause>),
        written: &[Slot],
        scope: &Scope<'_, 'a>,
        rows: RowDeps,
    ) -> Relation {
        let (items, into) = match output {
            Some(OutputClause::Output { select_items, into_table, .. }) => {
                (&select_items[..], into_table.as_ref())
            }
            Some(OutputClause::Returning { select_items, .. }) => (&select_items[..], None),
            None => (items.unwrap_or_default(), None),
        };
        if items.is_empty() {
            return Relation { slots: Vec::new(), rows };
        }
        let after = self.columns_after_write(written);
        let row = |(name, slots): (&str, &[Slot])| {
            FromItem::alias(Name::new(name), slots.to_vec(), rows.digest)
        };
        let states =
            [("inserted", &after[..]), ("deleted", written), ("new", &after), ("old", written)]
                .map(row);
        let is_output = output.is_some();
        let own = states.into_iter().skip(if is_output { 0 } else { 2 }).take(2);
        let all: Vec<_> = own.chain(scope.items.iter().cloned()).collect();
        let slots = self.bind_select_list(items, &Scope { items: &all, ..*scope });
        let relation = Relation { slots, rows };
        if let Some(target) = into.and_then(|into| into.targets.first()) {
            self.bind_output_into(target, &relation);
        }
        relation
    }

    /// A temporary table is read in its state before the statement, so the new values are merged in
    /// here.
    fn columns_after_write(&mut self, written: &[Slot]) -> Vec<Slot> {
        let is_step = |write: &&super::write::PendingWrite| {
            self.cx
                .tables
                .definition(&self.read(write.table).table)
                .is_some_and(Table::is_intermediate)
        };
        let gained = self
            .writes
            .last()
            .filter(is_step)
            .map(|write| write.relation.slots.clone())
            .unwrap_or_default();
        let joined = |slot: &Slot| match slot.column() {
            Some(column) => {
                let new =
                    columns(&gained).filter(|new| new.name == column.name).map(|new| new.node);
                Column {
                    node: self.merge(new.chain([column.node]), Derivation::COPY),
                    ..Column::clone(column)
                }
                .into()
            }
            None => slot.clone(),
        };
        written.iter().map(joined).collect()
    }

    /// The parser takes `t (a, b)` for a call.
    fn bind_output_into(&mut self, target: &'a Expr, relation: &Relation) -> Option<()> {
        let written;
        let (name, listed) = match target {
            Expr::Function(call) => (
                &call.name,
                arguments(call)
                    .iter()
                    .filter_map(argument_expr)
                    .filter_map(implicit_name)
                    .collect(),
            ),
            Expr::CompoundIdentifier(parts) => {
                written = ObjectName::from(parts.clone());
                (&written, Vec::new())
            }
            other => {
                written = ObjectName::from(implicit_name(other)?.clone());
                (&written, Vec::new())
            }
        };
        let target = self.target(name)?;
        let slots = self.match_insert_columns(&target, &listed, &[], &relation.slots);
        self.push_write(target.read, Relation { slots, rows: relation.rows }, WriteMode::Append);
        Some(())
    }
}
