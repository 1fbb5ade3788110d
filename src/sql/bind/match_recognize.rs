//! MATCH_RECOGNIZE: measures over runs of rows that fit a pattern.

use std::ops::ControlFlow;

use sqlparser::ast::{Expr, RowsPerMatch, TableFactor};

use super::Binder;
use super::graph::Derivation;
use super::join::DeferredJoins;
use super::relation::{Column, FromClause, FromItem, OuterScope, Relation, Scope};
use crate::ledger::Transform::{Filter, Group, Sort, Window};
use crate::sql::dialect::AliasVisibility;

impl<'a> Binder<'a> {
    pub fn bind_match_recognize(
        &mut self,
        factor: &'a TableFactor,
        outer: OuterScope<'_, 'a>,
    ) -> Relation {
        let TableFactor::MatchRecognize {
            table,
            partition_by,
            order_by,
            measures,
            rows_per_match,
            symbols,
            ..
        } = factor
        else {
            return self.opaque_relation(self.start, "this kind of FROM item");
        };
        let mut sources = FromClause::default();
        self.bind_factor(table, &mut sources, outer, &mut DeferredJoins::disabled(), false);
        // Each symbol of the pattern is a name for some of the same rows.
        for expr in measures
            .iter()
            .map(|measure| &measure.expr)
            .chain(symbols.iter().map(|symbol| &symbol.definition))
        {
            let _ = super::visit::expressions(expr, |inner| {
                if let Expr::CompoundIdentifier(parts) = inner
                    && let name = self.name(&parts[0])
                    && Scope::new(&sources, outer).item(std::slice::from_ref(&name)).is_none()
                {
                    sources.items.push(FromItem::alias(
                        name,
                        sources.slots.clone(),
                        sources.digest(),
                    ));
                }
                ControlFlow::<()>::Continue(())
            });
        }
        let scope = Scope::new(&sources, outer);
        symbols.iter().for_each(|symbol| self.take(&symbol.symbol));
        let mut row_deps: Vec<_> = symbols
            .iter()
            .flat_map(|symbol| self.bind_condition(&symbol.definition, &scope, Filter))
            .collect();
        row_deps.extend(
            partition_by
                .iter()
                .map(|key| self.bind_key(key, &[], &scope, AliasVisibility::Never, Group)),
        );
        row_deps.extend(
            order_by
                .iter()
                .map(|key| self.bind_key(&key.expr, &[], &scope, AliasVisibility::Never, Sort)),
        );
        let mut slots = match rows_per_match {
            Some(RowsPerMatch::AllRows(_)) => sources.slots.clone(),
            _ => partition_by
                .iter()
                .enumerate()
                .map(|(index, key)| self.bind_output_column(key, None, index, &scope).into())
                .collect(),
        };
        for measure in measures {
            let column = self.bind_output_column(&measure.expr, Some(&measure.alias), 0, &scope);
            slots.push(
                Column { node: self.merge([column.node], Derivation::of(Window)), ..column }.into(),
            );
        }
        for rows in row_deps {
            sources.add_row_dependency(rows);
        }
        Relation { slots, rows: self.row_dependencies_of(&sources) }
    }
}
