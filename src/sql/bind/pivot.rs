//! PIVOT and UNPIVOT.

use sqlparser::ast::{Expr, ExprWithAlias, NullInclusion, PivotValueSource, TableFactor};

use super::Binder;
use super::call::marked;
use super::expr::{implicit_name, string_literal};
use super::graph::{Derivation, NodeId};
use super::join::DeferredJoins;
use super::relation::{
    Column, FromClause, OpenColumns, OuterScope, Relation, Scope, Slot, columns, remove_column,
};
use super::value_info::{Digest, ValueInfo};
use crate::catalog::Name;
use crate::ledger::{Class, GapCode, Transform};
use crate::sql::rewrite::marker;

impl<'a> Binder<'a> {
    pub fn bind_pivot(&mut self, factor: &'a TableFactor, outer: OuterScope<'_, 'a>) -> Relation {
        let (TableFactor::Pivot { table, .. } | TableFactor::Unpivot { table, .. }) = factor else {
            return self.opaque_relation(self.start, "this kind of FROM item");
        };
        let mut sources = FromClause::default();
        self.bind_factor(table, &mut sources, outer, &mut DeferredJoins::disabled(), false);
        let scope = Scope::new(&sources, outer);
        let mut kept = sources.slots.clone();
        let mut cells = NodeId::CONSTANT;
        let made = match factor {
            TableFactor::Pivot { aggregate_functions, value_column, value_source, .. } => {
                let listed =
                    aggregate_functions.iter().find_map(|one| marked(&one.expr, marker::ONLY));
                let aggregate_functions = &aggregate_functions
                    [..aggregate_functions.len() - usize::from(listed.is_some())];
                if let Some(listed) = listed {
                    kept = listed
                        .map(|key| self.bind_output_column(key, None, 0, &scope).into())
                        .collect();
                }
                let used =
                    aggregate_functions.iter().map(|aggregate| &aggregate.expr).chain(value_column);
                for expr in used {
                    self.remove_pivoted_columns(expr, &mut kept);
                }
                let keys: Vec<_> = columns(&kept).map(|column| (&**column, None)).collect();
                let grouping = self.implicit_clause("PIVOT", &keys, Transform::Group);
                let made =
                    self.pivot_columns(aggregate_functions, value_column, value_source, &scope);
                sources.add_row_dependency(grouping);
                made
            }
            TableFactor::Unpivot { value, name, columns, null_inclusion, .. } => {
                for column in columns.iter() {
                    column.alias.iter().for_each(|label| self.take(label));
                    self.remove_pivoted_columns(&column.expr, &mut kept);
                }
                let label = ValueInfo::unknown(Digest::of("unpivot"))
                    .typed(self.dialect.result_type("text"));
                let label = Column::new(self.name(name), NodeId::CONSTANT, label);
                let mut made = self.unpivot_columns(value, columns, &scope);
                // A cell that is null gives no row.
                if *null_inclusion != Some(NullInclusion::IncludeNulls) {
                    cells =
                        self.merge(made.iter().map(Slot::node), Derivation::of(Transform::Filter));
                }
                made.insert(
                    if self.dialect.pivot_puts_values_first { made.len() } else { 0 },
                    label.into(),
                );
                made
            }
            _ => Vec::new(),
        };
        kept.extend(made);
        let mut rows = self.row_dependencies_of(&sources);
        rows.node = self.merge([rows.node, cells], Derivation::COPY);
        Relation { slots: kept, rows }
    }

    /// The columns that a pivot reads are not among its results.
    fn remove_pivoted_columns(&self, expr: &Expr, kept: &mut Vec<Slot>) {
        let _ = super::visit::expressions(expr, |inner| {
            if let (Expr::Identifier(_) | Expr::CompoundIdentifier(_), Some(ident)) =
                (inner, implicit_name(inner))
            {
                remove_column(kept, &self.name(ident));
            }
            std::ops::ControlFlow::<()>::Continue(())
        });
    }

    fn pivot_columns(
        &mut self,
        aggregates: &'a [ExprWithAlias],
        keys: &'a [Expr],
        values: &'a PivotValueSource,
        scope: &Scope<'_, 'a>,
    ) -> Vec<Slot> {
        let keys: Vec<_> = keys
            .iter()
            .map(|key| self.bind_step(key, scope, Derivation::of(Transform::Condition)).0)
            .collect();
        let mut cells = Vec::new();
        for aggregate in aggregates {
            let (node, info) = self.bind_step(&aggregate.expr, scope, Derivation::COPY);
            cells.push((
                self.merge(keys.iter().copied().chain([node]), Derivation::COPY),
                info,
                &aggregate.alias,
            ));
        }
        let PivotValueSource::List(values) = values else {
            let at = aggregates.first().and_then(|aggregate| {
                if let Expr::Function(call) = &aggregate.expr {
                    Some(self.name_offset(&call.name))
                } else {
                    None
                }
            });
            let message = "the data names the columns of this PIVOT".into();
            let gap_node = self.add_gap(
                self.gap(GapCode::Dynamic, at.unwrap_or(self.start), message, "list the values"),
                [],
            );
            let nodes: Vec<_> = cells.iter().map(|cell| cell.0).chain([gap_node]).collect();
            let node = self.merge(nodes, Derivation::of(Transform::Copy).at_most(Class::Inferred));
            return vec![OpenColumns::new(node, None, Digest::of("pivot")).into()];
        };
        let mut slots = Vec::new();
        if !self.charge_work(values.len() * cells.len() * 4) {
            return slots;
        }
        for ExprWithAlias { expr, alias } in values {
            let value = match (alias.as_ref().or_else(|| implicit_name(expr)), string_literal(expr))
            {
                (Some(ident), _) => self.name(ident),
                (None, Some(text)) if !self.dialect.pivot_quotes_names => Name::new(text),
                (None, _) => self.dialect.identifier(&expr.to_string(), true),
            };
            self.take_all(expr);
            for (node, info, suffix) in &cells {
                suffix.iter().for_each(|alias| self.take(alias));
                let name = match suffix {
                    Some(prefix) if self.dialect.pivot_puts_values_first => {
                        Name::new(format!("{}_{value}", prefix.value))
                    }
                    Some(suffix) => Name::new(format!("{value}_{}", suffix.value)),
                    None => value.clone(),
                };
                let info =
                    ValueInfo { digest: info.digest.text(&expr.to_string()), ..info.clone() };
                slots.push(Column::new(name, *node, info.nullable(None)).into());
            }
        }
        slots
    }

    /// Each value column of an UNPIVOT comes from its place in every listed group.
    fn unpivot_columns(
        &mut self,
        value: &'a Expr,
        groups: &'a [ExprWithAlias],
        scope: &Scope<'_, 'a>,
    ) -> Vec<Slot> {
        let parts = |expr: &'a Expr| {
            if let Expr::Tuple(parts) = expr { &parts[..] } else { std::slice::from_ref(expr) }
        };
        let mut slots = Vec::new();
        for (index, ident) in parts(value).iter().filter_map(implicit_name).enumerate() {
            let cells = groups.iter().filter_map(|group| parts(&group.expr).get(index));
            let (nodes, info): (Vec<_>, Vec<_>) =
                cells.map(|cell| self.bind_step(cell, scope, Derivation::COPY)).unzip();
            let info = ValueInfo::one_of(&info, "unpivot", self.dialect);
            slots.push(
                Column::new(self.name(ident), self.merge(nodes, Derivation::COPY), info).into(),
            );
        }
        slots
    }
}
