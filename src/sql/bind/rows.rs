//! The clauses that decide which rows there are: conditions, grouping, order and limits.

use std::ops::ControlFlow;

use sqlparser::ast::{
    BinaryOperator, Expr, GroupByExpr, GroupByWithModifier, LimitClause, OrderByExpr, OrderByKind,
    Query, Select, Value,
};

use super::Binder;
use super::call::{argument_expr, arguments, function_name};
use super::graph::{Derivation, GraphNode, NodeId, StepLabel};
use super::relation::{Grouping, RowDeps, Scope, Slot, columns, open_columns};
use super::value_info::Digest;
use crate::ledger::Transform::{self, Filter, Group, Sort};
use crate::sql::dialect::AliasVisibility;
use crate::sql::tokens;

pub fn sort_direction_digest(key: &OrderByExpr) -> Digest {
    Digest::of(key.options.to_string().trim_start_matches(" ASC"))
}

impl<'a> Binder<'a> {
    /// A condition, with each of its AND-ed parts as a step of its own.
    pub fn bind_condition(
        &mut self,
        condition: &'a Expr,
        scope: &Scope<'_, 'a>,
        transform: Transform,
    ) -> RowDeps {
        let mut todo = vec![condition];
        let mut nodes = Vec::new();
        let mut sum = 0u64;
        while let Some(part) = todo.pop() {
            match part {
                Expr::BinaryOp { left, op: BinaryOperator::And, right } => {
                    todo.extend([&**right, &**left])
                }
                Expr::Nested(inner) => todo.push(inner),
                _ => {
                    let (node, info) = self.bind_step(part, scope, Derivation::of(transform));
                    nodes.push(node);
                    sum = sum.wrapping_add(info.digest.0);
                }
            }
        }
        RowDeps {
            node: self.merge(nodes, Derivation::COPY),
            digest: Digest(sum).text(transform.as_str()),
        }
    }

    /// Binds a grouping or sort key: a position, an expression, or a bare name. `visibility`
    /// applies to a bare name.
    pub fn bind_key(
        &mut self,
        key: &'a Expr,
        slots: &[Slot],
        scope: &Scope<'_, 'a>,
        visibility: AliasVisibility,
        transform: Transform,
    ) -> RowDeps {
        let (node, info) = match key {
            Expr::Value(value)
                if let Value::Number(digits, _) = &value.value
                    && let Ok(position @ 1..) = digits.parse::<usize>() =>
            {
                let at = tokens::offset(value.span).unwrap_or(self.start);
                let column = self.nth_column(slots, position - 1, at);
                let clause = if transform == Sort { "ORDER BY" } else { "GROUP BY" };
                (
                    self.implicit_clause(clause, &[(&column, Some(at))], transform).node,
                    column.info.clone(),
                )
            }
            Expr::Identifier(_) => self.bind_step(
                key,
                &scope.with_aliases(slots, visibility),
                Derivation::of(transform),
            ),
            _ => self.bind_step(key, scope, Derivation::of(transform)),
        };
        RowDeps { node, digest: info.digest.text(transform.as_str()) }
    }

    pub fn bind_group_by(
        &mut self,
        select: &'a Select,
        slots: &[Slot],
        scope: &Scope<'_, 'a>,
        row_deps: &mut Vec<RowDeps>,
    ) {
        let visibility = self.dialect.aliases.group;
        let (GroupByExpr::All(modifiers) | GroupByExpr::Expressions(_, modifiers)) =
            &select.group_by;
        let mut todo: Vec<&Expr> = modifiers.iter().filter_map(grouping_sets).collect();
        match &select.group_by {
            GroupByExpr::Expressions(keys, _) => todo.extend(keys.iter().rev()),
            GroupByExpr::All(_) => {
                let keys: Vec<_> = columns(slots)
                    .filter(|c| !self.is_aggregate(c.node))
                    .map(|c| (&**c, None))
                    .collect();
                row_deps.push(self.implicit_clause("GROUP BY ALL", &keys, Group));
                if let Some(open) = open_columns(slots).find(|open| !open.may_be_empty) {
                    let node = self.unknown_shape_gap(
                        open,
                        open.at.unwrap_or(self.start),
                        "GROUP BY ALL groups by",
                    );
                    row_deps.push(RowDeps { node, digest: open.digest });
                }
            }
        }
        while let Some(key) = todo.pop() {
            match key {
                Expr::Rollup(sets) | Expr::Cube(sets) | Expr::GroupingSets(sets) => {
                    row_deps.push(RowDeps {
                        node: NodeId::CONSTANT,
                        digest: Digest::of(&format!("sets {}", sets.len())),
                    });
                    todo.extend(sets.iter().flatten().rev());
                }
                Expr::Function(call) if is_rollup(key) => {
                    todo.extend(arguments(call).iter().filter_map(argument_expr));
                }
                Expr::Tuple(keys) => todo.extend(keys),
                _ => row_deps.push(self.bind_key(
                    key,
                    slots,
                    &scope.with_aliases(slots, visibility),
                    visibility,
                    Group,
                )),
            }
        }
    }

    fn is_aggregate(&self, node: NodeId) -> bool {
        let GraphNode::Step(StepLabel::Expr(expr, _), _) = self.graph.node(node) else {
            return false;
        };
        let search = super::visit::expressions(*expr, |inner| match inner {
            Expr::Function(call)
                if call.over.is_some()
                    || self
                        .dialect
                        .function(&function_name(&call.name))
                        .is_some_and(|f| f.transform == Transform::Aggregate) =>
            {
                ControlFlow::Break(())
            }
            _ => ControlFlow::Continue(()),
        });
        search.is_break()
    }

    pub fn bind_order_and_limit(
        &mut self,
        query: &'a Query,
        slots: &[Slot],
        scope: &Scope<'_, 'a>,
    ) -> Vec<RowDeps> {
        let scope = scope.with_aliases(slots, self.dialect.aliases.order_expression);
        let mut row_deps = Vec::new();
        match query.order_by.as_ref().map(|order| &order.kind) {
            Some(OrderByKind::Expressions(keys)) => {
                for key in keys {
                    let RowDeps { node, digest } =
                        self.bind_key(&key.expr, slots, &scope, AliasVisibility::First, Sort);
                    row_deps.push(RowDeps { node, digest: digest.and(sort_direction_digest(key)) });
                }
            }
            Some(OrderByKind::All(_)) => {
                let keys: Vec<_> = columns(slots).map(|column| (&**column, None)).collect();
                row_deps.push(self.implicit_clause("ORDER BY ALL", &keys, Sort));
            }
            None => {}
        }
        let mut counts: Vec<&Expr> = query.fetch.iter().flat_map(|fetch| &fetch.quantity).collect();
        match &query.limit_clause {
            Some(LimitClause::LimitOffset { limit, offset, limit_by }) => {
                counts.extend(
                    limit.iter().chain(offset.iter().map(|offset| &offset.value)).chain(limit_by),
                );
            }
            Some(LimitClause::OffsetCommaLimit { offset, limit }) => counts.extend([limit, offset]),
            None => {}
        }
        row_deps.extend(counts.into_iter().map(|count| self.bind_condition(count, &scope, Filter)));
        row_deps
    }
}

fn grouping_sets(modifier: &GroupByWithModifier) -> Option<&Expr> {
    match modifier {
        GroupByWithModifier::GroupingSets(sets) => Some(sets),
        GroupByWithModifier::Rollup | GroupByWithModifier::Cube | GroupByWithModifier::Totals => {
            None
        }
    }
}

fn is_rollup(key: &Expr) -> bool {
    match key {
        Expr::Function(call) => ["rollup", "cube"].contains(&function_name(&call.name).as_str()),
        _ => matches!(key, Expr::Rollup(_) | Expr::Cube(_) | Expr::GroupingSets(_)),
    }
}

pub fn grouping(group_by: &GroupByExpr) -> Grouping {
    match group_by {
        GroupByExpr::All(_) => Grouping::None,
        GroupByExpr::Expressions(keys, modifiers)
            if !modifiers.is_empty() || keys.iter().any(is_rollup) =>
        {
            Grouping::Sets
        }
        GroupByExpr::Expressions(keys, _) if keys.is_empty() => Grouping::None,
        GroupByExpr::Expressions(..) => Grouping::Plain,
    }
}
