//! The clauses that decide which rows there are: conditions, grouping, order and limits.

use std::ops::ControlFlow;

use sqlparser::ast::{
    BinaryOperator, Expr, GroupByExpr, GroupByWithModifier, LimitClause, OrderByExpr, OrderByKind,
    Query, Select, Value,
};

use super::Binder;
use super::call::{argument_expr, arguments, function_name};
use super::graph::{Label, Node, NodeId, Way};
use super::relation::{Grouping, Rows, Scope, Slot, columns, opens};
use super::traits::Digest;
use crate::ledger::Transform::{self, Filter, Group, Sort};
use crate::sql::dialect::Sight;
use crate::sql::tokens;

pub fn direction(key: &OrderByExpr) -> Digest {
    Digest::of(key.options.to_string().trim_start_matches(" ASC"))
}

impl<'a> Binder<'a> {
    /// A condition, with each of its AND-ed parts as a step of its own.
    pub fn condition(
        &mut self,
        condition: &'a Expr,
        scope: &Scope<'_, 'a>,
        transform: Transform,
    ) -> Rows {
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
                    let (node, info) = self.step(part, scope, Way::of(transform));
                    nodes.push(node);
                    sum = sum.wrapping_add(info.digest.0);
                }
            }
        }
        Rows { node: self.merge(nodes, Way::COPY), digest: Digest(sum).text(transform.as_str()) }
    }

    /// Binds a grouping or sort key: a position, an expression, or a bare name. `visibility`
    /// applies to a bare name.
    pub fn key(
        &mut self,
        key: &'a Expr,
        slots: &[Slot],
        scope: &Scope<'_, 'a>,
        visibility: Sight,
        transform: Transform,
    ) -> Rows {
        let (node, info) = match key {
            Expr::Value(value)
                if let Value::Number(digits, _) = &value.value
                    && let Ok(position @ 1..) = digits.parse::<usize>() =>
            {
                let at = tokens::offset(value.span).unwrap_or(self.start);
                let column = self.nth(slots, position - 1, at);
                let clause = if transform == Sort { "ORDER BY" } else { "GROUP BY" };
                (self.clause(clause, &[(&column, Some(at))], transform).node, column.traits.clone())
            }
            Expr::Identifier(_) => {
                self.step(key, &scope.seeing(slots, visibility), Way::of(transform))
            }
            _ => self.step(key, scope, Way::of(transform)),
        };
        Rows { node, digest: info.digest.text(transform.as_str()) }
    }

    pub fn group_by(
        &mut self,
        select: &'a Select,
        slots: &[Slot],
        scope: &Scope<'_, 'a>,
        row_deps: &mut Vec<Rows>,
    ) {
        let visibility = self.dialect.aliases.group;
        let (GroupByExpr::All(modifiers) | GroupByExpr::Expressions(_, modifiers)) =
            &select.group_by;
        let mut todo: Vec<&Expr> = modifiers.iter().filter_map(sets_of).collect();
        match &select.group_by {
            GroupByExpr::Expressions(keys, _) => todo.extend(keys.iter().rev()),
            GroupByExpr::All(_) => {
                let keys: Vec<_> = columns(slots)
                    .filter(|c| !self.is_aggregate(c.node))
                    .map(|c| (&**c, None))
                    .collect();
                row_deps.push(self.clause("GROUP BY ALL", &keys, Group));
                if let Some(open) = opens(slots).find(|open| !open.weak) {
                    let node = self.unknown_shape(
                        open,
                        open.at.unwrap_or(self.start),
                        "GROUP BY ALL groups by",
                    );
                    row_deps.push(Rows { node, digest: open.digest });
                }
            }
        }
        while let Some(key) = todo.pop() {
            match key {
                Expr::Rollup(sets) | Expr::Cube(sets) | Expr::GroupingSets(sets) => {
                    row_deps.push(Rows {
                        node: NodeId::NOTHING,
                        digest: Digest::of(&format!("sets {}", sets.len())),
                    });
                    todo.extend(sets.iter().flatten().rev());
                }
                Expr::Function(call) if is_rollup(key) => {
                    todo.extend(arguments(call).iter().filter_map(argument_expr));
                }
                Expr::Tuple(keys) => todo.extend(keys),
                _ => row_deps.push(self.key(
                    key,
                    slots,
                    &scope.seeing(slots, visibility),
                    visibility,
                    Group,
                )),
            }
        }
    }

    fn is_aggregate(&self, node: NodeId) -> bool {
        let Node::Step(Label::Expr(expr, _), _) = self.graph.node(node) else { return false };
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

    pub fn order_and_limit(
        &mut self,
        query: &'a Query,
        slots: &[Slot],
        scope: &Scope<'_, 'a>,
    ) -> Vec<Rows> {
        let scope = scope.seeing(slots, self.dialect.aliases.order_expression);
        let mut row_deps = Vec::new();
        match query.order_by.as_ref().map(|order| &order.kind) {
            Some(OrderByKind::Expressions(keys)) => {
                for key in keys {
                    let Rows { node, digest } =
                        self.key(&key.expr, slots, &scope, Sight::First, Sort);
                    row_deps.push(Rows { node, digest: digest.and(direction(key)) });
                }
            }
            Some(OrderByKind::All(_)) => {
                let keys: Vec<_> = columns(slots).map(|column| (&**column, None)).collect();
                row_deps.push(self.clause("ORDER BY ALL", &keys, Sort));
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
        row_deps.extend(counts.into_iter().map(|count| self.condition(count, &scope, Filter)));
        row_deps
    }
}

fn sets_of(modifier: &GroupByWithModifier) -> Option<&Expr> {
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
