//! PIVOT and UNPIVOT.

use sqlparser::ast::{Expr, ExprWithAlias, PivotValueSource, TableFactor};

use super::Binder;
use super::expr::{own_name, text_of};
use super::graph::{NodeId, Way};
use super::join::Joining;
use super::relation::{Column, Open, Outer, Relation, Scope, Slot, Sources, columns, without};
use super::traits::{Digest, Traits};
use crate::catalog::Name;
use crate::ledger::{Class, GapCode, Transform};

impl<'a> Binder<'a> {
    pub fn pivot(&mut self, factor: &'a TableFactor, outer: Outer<'_, 'a>) -> Relation {
        let (TableFactor::Pivot { table, .. } | TableFactor::Unpivot { table, .. }) = factor else {
            return self.opaque_relation(self.start, "this kind of FROM item");
        };
        let mut sources = Sources::default();
        self.factor(table, &mut sources, outer, &mut Joining::at_once(), false);
        let scope = Scope::new(&sources, outer);
        let mut kept = sources.slots.clone();
        let made = match factor {
            TableFactor::Pivot { aggregate_functions, value_column, value_source, .. } => {
                let used =
                    aggregate_functions.iter().map(|aggregate| &aggregate.expr).chain(value_column);
                for expr in used {
                    self.use_up(expr, &mut kept);
                }
                let keys: Vec<_> = columns(&kept).map(|column| (&**column, None)).collect();
                let grouping = self.clause("PIVOT", &keys, Transform::Group);
                let made = self.spread(aggregate_functions, value_column, value_source, &scope);
                sources.steer(grouping);
                made
            }
            TableFactor::Unpivot { value, name, columns, .. } => {
                for column in columns.iter() {
                    self.use_up(&column.expr, &mut kept);
                }
                let label =
                    Traits::unknown(Digest::of("unpivot")).typed(self.dialect.result_type("text"));
                let label = Column::new(self.name(name), NodeId::NOTHING, label);
                let mut made = self.stack(value, columns, &scope);
                made.insert(
                    if self.dialect.pivot_puts_values_first { made.len() } else { 0 },
                    label.into(),
                );
                made
            }
            _ => Vec::new(),
        };
        kept.extend(made);
        Relation { slots: kept, rows: self.rows_of(&sources) }
    }

    /// The columns that a pivot reads are not among its results.
    fn use_up(&self, expr: &Expr, kept: &mut Vec<Slot>) {
        let _ = super::visit::expressions(expr, |inner| {
            if let (Expr::Identifier(_) | Expr::CompoundIdentifier(_), Some(ident)) =
                (inner, own_name(inner))
            {
                without(kept, &self.name(ident));
            }
            std::ops::ControlFlow::<()>::Continue(())
        });
    }

    fn spread(
        &mut self,
        aggregates: &'a [ExprWithAlias],
        keys: &'a [Expr],
        values: &'a PivotValueSource,
        scope: &Scope<'_, 'a>,
    ) -> Vec<Slot> {
        let keys: Vec<_> =
            keys.iter().map(|key| self.step(key, scope, Way::of(Transform::Condition)).0).collect();
        let mut cells = Vec::new();
        for aggregate in aggregates {
            let (node, info) = self.step(&aggregate.expr, scope, Way::COPY);
            cells.push((
                self.merge(keys.iter().copied().chain([node]), Way::COPY),
                info,
                &aggregate.alias,
            ));
        }
        let PivotValueSource::List(values) = values else {
            let at = aggregates.first().and_then(|aggregate| {
                if let Expr::Function(call) = &aggregate.expr {
                    Some(self.name_at(&call.name))
                } else {
                    None
                }
            });
            let message = "the data names the columns of this PIVOT".into();
            let gap_node = self.doubt(
                self.gap(GapCode::Dynamic, at.unwrap_or(self.start), message, "list the values"),
                [],
            );
            let nodes: Vec<_> = cells.iter().map(|cell| cell.0).chain([gap_node]).collect();
            let node = self.merge(nodes, Way::of(Transform::Copy).at_most(Class::Inferred));
            return vec![Open::new(node, None, Digest::of("pivot")).into()];
        };
        let mut slots = Vec::new();
        if !self.spend(values.len() * cells.len() * 4) {
            return slots;
        }
        for ExprWithAlias { expr, alias } in values {
            let value = match (alias.as_ref().or_else(|| own_name(expr)), text_of(expr)) {
                (Some(ident), _) => self.name(ident),
                (None, Some(text)) if !self.dialect.pivot_quotes_names => Name::new(text),
                (None, _) => self.dialect.identifier(&expr.to_string(), true),
            };
            for (node, info, suffix) in &cells {
                let name = match suffix {
                    Some(prefix) if self.dialect.pivot_puts_values_first => {
                        Name::new(format!("{}_{value}", prefix.value))
                    }
                    Some(suffix) => Name::new(format!("{value}_{}", suffix.value)),
                    None => value.clone(),
                };
                let info = Traits { digest: info.digest.text(&expr.to_string()), ..info.clone() };
                slots.push(Column::new(name, *node, info.nullable(None)).into());
            }
        }
        slots
    }

    /// Each value column of an UNPIVOT comes from its place in every listed group.
    fn stack(
        &mut self,
        value: &'a Expr,
        groups: &'a [ExprWithAlias],
        scope: &Scope<'_, 'a>,
    ) -> Vec<Slot> {
        let parts = |expr: &'a Expr| {
            if let Expr::Tuple(parts) = expr { &parts[..] } else { std::slice::from_ref(expr) }
        };
        let mut slots = Vec::new();
        for (index, ident) in parts(value).iter().filter_map(own_name).enumerate() {
            let cells = groups.iter().filter_map(|group| parts(&group.expr).get(index));
            let (nodes, info): (Vec<_>, Vec<_>) =
                cells.map(|cell| self.step(cell, scope, Way::COPY)).unzip();
            let info = Traits::either(&info, "unpivot", self.dialect);
            slots.push(Column::new(self.name(ident), self.merge(nodes, Way::COPY), info).into());
        }
        slots
    }
}
