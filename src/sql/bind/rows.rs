//! The clauses that decide which rows there are: conditions, grouping, order and limits.

use std::fmt::Display;
use std::ops::ControlFlow;

use sqlparser::ast::{
    BinaryOperator, Expr, GroupByExpr, GroupByWithModifier, LimitClause, OrderByExpr, OrderByKind,
    Query, Select, Value,
};

use super::call::{argument_expr, arguments, function_name};
use super::graph::{Derivation, GraphNode, NodeId, StepLabel};
use super::outline::Label;
use super::relation::{Grouping, RowDeps, Scope, Slot, columns, open_columns};
use super::value_info::Digest;
use super::{Binder, modifiers};
use crate::ledger::Class;
use crate::ledger::Transform::{self, Filter, Group, Sort};
use crate::ledger::outline::PartKind;
use crate::sql::dialect::AliasVisibility;
use crate::sql::tokens;

pub fn sort_direction_digest(key: &OrderByExpr) -> Digest {
    Digest::of(key.options.to_string().trim_start_matches(" ASC"))
}

impl<'a> Binder<'a> {
    /// The AND-ed parts of a condition, each as a step of its own.
    pub fn bind_condition(
        &mut self,
        condition: &'a Expr,
        scope: &Scope<'_, 'a>,
        transform: Transform,
    ) -> Vec<RowDeps> {
        let mut parts = Vec::new();
        for part in conjuncts(condition) {
            let (node, info) = self.bind_step(part, scope, Derivation::of(transform));
            let digest = condition_digest(info.digest);
            self.alias_part(info.digest, digest);
            parts.push(RowDeps { node, digest });
        }
        parts
    }

    /// A clause that changes the rows and reads no column.
    pub fn bind_option(&mut self, text: &str, at: u32) -> RowDeps {
        let digest = Digest::of(&text.to_lowercase());
        self.combine_parts(digest, Label::new(PartKind::Leaf, "option", &text).at(at), []);
        RowDeps { node: NodeId::CONSTANT, digest }
    }

    /// Makes several parts one clause, in which their order matters.
    pub fn clause_of(&mut self, parts: &[RowDeps], keyword: &str, text: &dyn Display) -> RowDeps {
        let digest = parts.iter().fold(Digest::of(keyword), |all, part| all.and(part.digest));
        let label = Label::new(PartKind::Operation, keyword, text);
        self.combine_parts(digest, label, parts.iter().map(|part| part.digest));
        RowDeps { node: self.merge(parts.iter().map(|part| part.node), Derivation::COPY), digest }
    }

    pub fn bind_order(
        &mut self,
        keys: &'a [OrderByExpr],
        slots: &[Slot],
        scope: &Scope<'_, 'a>,
        visibility: AliasVisibility,
    ) -> RowDeps {
        let mut parts = Vec::new();
        for key in keys {
            let RowDeps { node, digest } = self.bind_key(&key.expr, slots, scope, visibility, Sort);
            let directed = digest.and(sort_direction_digest(key));
            let text = format_args!("ORDER BY {key}");
            self.combine_parts(directed, Label::new(PartKind::Operation, "key", &text), [digest]);
            parts.push(RowDeps { node, digest: directed });
        }
        let text = std::fmt::from_fn(|out| {
            let mut separator = "ORDER BY";
            keys.iter()
                .try_for_each(|key| write!(out, "{} {key}", std::mem::replace(&mut separator, ",")))
        });
        self.clause_of(&parts, "ORDER BY", &text)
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
                let node = self.implicit_clause(clause, &[(&column, Some(at))], transform).node;
                let digest = self.key_digest(column.info.digest, &column.name, transform);
                return RowDeps { node, digest };
            }
            Expr::Identifier(_) => self.bind_step(
                key,
                &scope.with_aliases(slots, visibility),
                Derivation::of(transform),
            ),
            _ => self.bind_step(key, scope, Derivation::of(transform)),
        };
        RowDeps { node, digest: self.key_digest(info.digest, key, transform) }
    }

    fn key_digest(&mut self, value: Digest, text: &dyn Display, transform: Transform) -> Digest {
        let digest = value.text(transform.as_str());
        let clause = if transform == Sort { "ORDER BY" } else { "GROUP BY" };
        let text = format_args!("{clause} {text}");
        self.combine_parts(digest, Label::new(PartKind::Operation, clause, &text), [value]);
        digest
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
                // Each key has the digest that it would have if it were listed.
                let mut node = self.implicit_clause("GROUP BY ALL", &keys, Group).node;
                for (key, _) in keys.iter().filter(|(key, _)| !key.info.literal) {
                    let digest = self.key_digest(key.info.digest, &key.name, Group);
                    row_deps.push(RowDeps {
                        node: std::mem::replace(&mut node, NodeId::CONSTANT),
                        digest,
                    });
                }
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
                    row_deps.push(self.bind_option(&key.to_string(), self.start));
                    todo.extend(sets.iter().flatten().rev());
                }
                Expr::Function(call) if is_rollup(key) => {
                    row_deps.push(self.bind_option(&key.to_string(), self.name_offset(&call.name)));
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

    /// The results of `min` and `max`, if some column is neither one of these keys nor an aggregate.
    pub fn extremes_that_pick(&mut self, slots: &[Slot], keys: &[RowDeps]) -> Option<NodeId> {
        let (aggregates, plain): (Vec<_>, Vec<_>) =
            columns(slots).partition(|column| self.is_aggregate(column.node));
        let is_key =
            |digest: Digest| keys.iter().any(|key| key.digest == digest.text(Group.as_str()));
        plain.iter().find(|column| !column.info.literal && !is_key(column.info.digest))?;
        let picks = |node: &NodeId| {
            matches!(self.graph.node(*node), GraphNode::Step(StepLabel::Expr(Expr::Function(call), _), _)
                if call.over.is_none() && is_extreme(call) && arguments(call).len() == 1)
        };
        let extremes: Vec<_> = aggregates.iter().map(|column| column.node).filter(picks).collect();
        Some(self.merge(extremes, Derivation::of(Filter).at_most(Class::Inferred)))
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
                        .is_some_and(|f| f.transform == Transform::Aggregate)
                        && !(self.dialect.extremes_pick_rows
                            && is_extreme(call)
                            && arguments(call).len() > 1) =>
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
                row_deps.push(self.bind_order(keys, slots, &scope, AliasVisibility::First));
            }
            Some(OrderByKind::All(_)) => {
                let keys: Vec<_> = columns(slots).map(|column| (&**column, None)).collect();
                row_deps.push(self.implicit_clause("ORDER BY ALL", &keys, Sort));
            }
            None => {}
        }
        let mut counts: Vec<_> = query
            .fetch
            .iter()
            .flat_map(|fetch| &fetch.quantity)
            .map(|count| ("LIMIT", count))
            .collect();
        match &query.limit_clause {
            Some(LimitClause::LimitOffset { limit, offset, limit_by }) => {
                counts.extend(limit.iter().map(|count| ("LIMIT", count)));
                counts.extend(offset.iter().map(|offset| ("OFFSET", &offset.value)));
                counts.extend(limit_by.iter().map(|key| ("LIMIT BY", key)));
            }
            Some(LimitClause::OffsetCommaLimit { offset, limit }) => {
                counts.extend([("LIMIT", limit), ("OFFSET", offset)])
            }
            None => {}
        }
        for (keyword, count) in counts {
            let parts = self.bind_condition(count, &scope, Filter);
            row_deps.push(self.clause_of(&parts, keyword, &format_args!("{keyword} {count}")));
        }
        for setting in query.settings.iter().flatten() {
            self.take(&setting.key);
            self.take_all(&setting.value);
        }
        row_deps.extend(modifiers::of_query(query).map(|text| self.bind_option(&text, self.start)));
        row_deps
    }
}

/// The AND-ed parts of a condition, but for those that are always true.
pub fn conjuncts(condition: &Expr) -> Vec<&Expr> {
    let (mut todo, mut parts) = (vec![condition], Vec::new());
    while let Some(part) = todo.pop() {
        match part {
            Expr::BinaryOp { left, op: BinaryOperator::And, right } => {
                todo.extend([&**right, &**left])
            }
            Expr::Nested(inner) => todo.push(inner),
            _ if is_always_true(part) => {}
            _ => parts.push(part),
        }
    }
    parts
}

/// The same for ON and WHERE, since an inner join's condition may stand in either.
pub fn condition_digest(test: Digest) -> Digest {
    test.text("condition")
}

/// `true` and `1 = 1`, which only make room for more conditions.
fn is_always_true(condition: &Expr) -> bool {
    let is_one = |expr: &Expr| matches!(expr, Expr::Value(one) if matches!(&one.value, Value::Number(digits, _) if digits == "1"));
    match condition {
        Expr::Value(value) => matches!(value.value, Value::Boolean(true)),
        Expr::BinaryOp { left, op: BinaryOperator::Eq, right } => is_one(left) && is_one(right),
        _ => false,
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

fn is_extreme(call: &sqlparser::ast::Function) -> bool {
    ["min", "max"].contains(&function_name(&call.name).as_str())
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
