//! Binds expressions. The `Derivation` is passed down and the inputs are collected in one list, so
//! the cost is linear in the size of the expression.

use sqlparser::ast::{
    AccessExpr, BinaryOperator, CaseWhen, CastKind, DataType, Expr, InTarget, JsonPathElem,
    OneOrManyWithParens, Query, UnaryOperator, Value,
};

use super::Binder;
use super::graph::{Input, NodeId, Way};
use super::nested::{json_key, list_of};
use super::operation::Operation;
use super::relation::{Column, Scope, Slot, opens};
use super::traits::{Digest, Traits};
use crate::catalog::{Name, Type};
use crate::ledger::Transform::{Cast, Compute, Condition, Extract};
use crate::sql::statement::type_from_text;

impl<'a> Binder<'a> {
    pub fn expr(
        &mut self,
        expr: &'a Expr,
        scope: &Scope<'_, 'a>,
        derivation: Way,
        out: &mut Vec<Input>,
    ) -> Traits {
        self.nested(|_| Traits::default(), |binder| binder.bind_expr(expr, scope, derivation, out))
    }

    fn bind_expr(
        &mut self,
        expr: &'a Expr,
        scope: &Scope<'_, 'a>,
        derivation: Way,
        out: &mut Vec<Input>,
    ) -> Traits {
        if let Some(operation) = Operation::of(expr) {
            let derivation = derivation.through(operation.transform).losing(operation.lossy);
            let operands: Vec<_> =
                operation.operands.iter().map(|e| self.expr(e, scope, derivation, out)).collect();
            let info = Traits::strict(&operands, &operation.tag)
                .typed(self.dialect.result_type(operation.returns));
            return if operation.never_null { info.nullable(Some(false)) } else { info };
        }
        match expr {
            Expr::Identifier(ident) => {
                self.reference(std::slice::from_ref(ident), scope, derivation, out)
            }
            Expr::CompoundIdentifier(idents) => self.reference(idents, scope, derivation, out),
            Expr::Value(value)
                if let Value::Placeholder(name) = &value.value
                    && let Some(at) = crate::sql::tokens::offset(value.span)
                    && let Some(variable) =
                        self.variable(&crate::sql::variables::placeholder(name, at)) =>
            {
                out.push(Input::new(variable.node, derivation).at(at));
                variable.traits.clone()
            }
            Expr::Value(value) => self.literal(&value.value),
            Expr::Function(function) => self.call(function, scope, derivation, out),
            Expr::BinaryOp { left, op, right }
                if extracts(op)
                    && let Some(path) = json_key(right) =>
            {
                let value = self.value(left, scope);
                let (node, info) = self.at_path(value, &path);
                out.push(Input::new(node, derivation.keeping(Extract).losing(true)));
                let key = self.expr(right, scope, derivation, out);
                self.binary(op, &[info, key])
            }
            Expr::BinaryOp { .. } => self.chain(expr, scope, derivation, out),
            Expr::Nested(inner)
            | Expr::OuterJoin(inner)
            | Expr::Prior(inner)
            | Expr::Collate { expr: inner, .. }
            | Expr::Named { expr: inner, .. }
            | Expr::Prefixed { value: inner, .. } => self.expr(inner, scope, derivation, out),
            Expr::Cast { kind, expr, data_type, .. } => {
                let may_fail = matches!(kind, CastKind::TryCast | CastKind::SafeCast);
                self.cast(expr, Some(data_type), may_fail, scope, derivation, out)
            }
            Expr::Convert { is_try, expr, data_type, .. } => {
                self.cast(expr, data_type.as_ref(), *is_try, scope, derivation, out)
            }
            Expr::TypedString(typed) => {
                let digest = self.literal(&typed.value.value).digest;
                self.converted(Traits::unknown(digest).nullable(Some(false)), &typed.data_type)
            }
            Expr::UnaryOp { op, expr } => {
                let inner = self.expr(expr, scope, derivation.through(Compute), out);
                let info = Traits { digest: inner.digest.text(&op.to_string()), ..inner };
                match op {
                    UnaryOperator::Not => info.typed(self.dialect.result_type("boolean")),
                    UnaryOperator::Minus | UnaryOperator::Plus => info,
                    _ => info.typed(None),
                }
            }
            Expr::Case { operand, conditions, else_result, .. } => self.case(
                operand.as_deref(),
                conditions,
                else_result.as_deref(),
                scope,
                derivation,
                out,
            ),
            Expr::In { expr, target, negated, .. } => {
                self.membership(expr, target, *negated, scope, derivation, out)
            }
            Expr::Subquery(query) => self.subquery(query, scope, derivation, out).nullable(None),
            Expr::Exists { subquery, negated } => {
                let rows = self.query(subquery, Some(scope)).rows;
                out.push(Input::new(rows.node, derivation.through(Condition)));
                let digest = rows.digest.text(if *negated { "not exists" } else { "exists" });
                Traits::unknown(digest)
                    .typed(self.dialect.result_type("boolean"))
                    .nullable(Some(false))
            }
            Expr::CompoundFieldAccess { root, access_chain } => {
                self.access(root, access_chain, scope, derivation, out)
            }
            Expr::JsonAccess { value, path } => {
                let mut value = self.value(value, scope);
                for step in &path.path {
                    value = match step {
                        JsonPathElem::Dot { key, .. } => {
                            self.member(value, &Name::new(key.as_str()))
                        }
                        JsonPathElem::Bracket { key } | JsonPathElem::ColonBracket { key } => {
                            self.index(value, key, scope, derivation, out)
                        }
                    };
                }
                out.push(Input::new(value.0, derivation));
                value.1.nullable(Some(true))
            }
            Expr::Struct { values, fields } => {
                let declared = |index: usize| fields.get(index)?.field_name.as_ref();
                let named = values.iter().enumerate().map(|(index, value)| {
                    (declared(index).or_else(|| own_name(value)).map(|name| self.name(name)), value)
                });
                self.structure(named.collect(), scope, derivation, out)
            }
            Expr::Dictionary(fields) => {
                let named = fields.iter().map(|field| (Some(self.name(&field.key)), &*field.value));
                self.structure(named.collect(), scope, derivation, out)
            }
            Expr::Array(array) => {
                let derivation = derivation.keeping(Compute);
                let elements: Vec<_> =
                    array.elem.iter().map(|e| self.expr(e, scope, derivation, out)).collect();
                list_of(Traits::either(&elements, "array", self.dialect)).nullable(Some(false))
            }
            Expr::Lambda(lambda) => {
                let parameters = match &lambda.params {
                    OneOrManyWithParens::One(one) => std::slice::from_ref(one),
                    OneOrManyWithParens::Many(many) => many,
                };
                // The array that feeds the parameters is another argument of the call, and is bound
                // there.
                let parameter =
                    |name| Slot::from(Column::new(name, NodeId::NOTHING, Traits::default()));
                let slots: Vec<_> =
                    parameters.iter().map(|p| parameter(self.name(&p.name))).collect();
                let inner = Scope { slots: &slots, ..Scope::empty(Some(scope)) };
                Traits::unknown(
                    self.expr(&lambda.body, &inner, derivation.through(Compute), out).digest,
                )
            }
            Expr::Wildcard(_) => self.row_argument(None, scope, derivation, out),
            Expr::QualifiedWildcard(name, _) => {
                self.row_argument(Some(name), scope, derivation, out)
            }
            Expr::MatchAgainst { columns, .. } => {
                for column in columns {
                    let idents: Vec<_> =
                        column.0.iter().filter_map(|part| part.as_ident().cloned()).collect();
                    self.reference(&idents, scope, derivation.through(Compute), out);
                }
                Traits::unknown(Digest::of(&expr.to_string()))
            }
            _ => {
                out.push(Input::new(
                    self.unsupported(self.start, "this kind of expression"),
                    derivation,
                ));
                Traits::default()
            }
        }
    }

    /// Binds an expression to one node, from which members can be taken.
    pub fn value(&mut self, expr: &'a Expr, scope: &Scope<'_, 'a>) -> (NodeId, Traits) {
        let mut inputs = Vec::new();
        let info = self.expr(expr, scope, Way::COPY, &mut inputs);
        (self.graph.merge(inputs), info)
    }

    fn literal(&self, value: &Value) -> Traits {
        let (kind, text) = match value {
            Value::Null => {
                return Traits {
                    literal: true,
                    ..Traits::unknown(Digest::of("null")).nullable(Some(true))
                };
            }
            Value::Placeholder(name) => return Traits::unknown(Digest::of(name)),
            Value::Boolean(truth) => ("boolean", if *truth { "true" } else { "false" }),
            Value::Number(digits, _) if digits.parse::<i32>().is_ok() => {
                ("integer", digits.as_str())
            }
            Value::Number(digits, _) if digits.parse::<i64>().is_ok() => {
                ("bigint", digits.as_str())
            }
            Value::Number(digits, _) => ("decimal", digits.as_str()),
            Value::SingleQuotedString(text) => ("text", text.as_str()),
            _ => ("", ""),
        };
        let data_type = self.dialect.result_type(kind);
        let digest = Digest::of(kind).text(text);
        Traits { data_type, nullable: Some(false), literal: true, digest }
    }

    fn cast(
        &mut self,
        expr: &'a Expr,
        data_type: Option<&DataType>,
        may_fail: bool,
        scope: &Scope<'_, 'a>,
        derivation: Way,
        out: &mut Vec<Input>,
    ) -> Traits {
        let members = || self.data_type(data_type?)?.members;
        if let Some(values) = super::call::row_values(expr)
            && let Some(members) = members()
        {
            let named = members.iter().map(|(name, _)| Some(name.clone())).zip(values);
            return self.structure(named.collect(), scope, derivation, out);
        }
        if let Expr::Array(array) = expr
            && let Some(members) = members()
        {
            let element = |element| match super::call::row_values(element) {
                Some(values) => self.structure(
                    members.iter().map(|(name, _)| Some(name.clone())).zip(values).collect(),
                    scope,
                    derivation,
                    out,
                ),
                None => self.cast(element, data_type, may_fail, scope, derivation, out),
            };
            let digest = super::traits::combined(
                "array",
                &array.elem.iter().map(element).collect::<Vec<_>>(),
            );
            return Traits::unknown(digest).typed(data_type.and_then(|to| self.data_type(to)));
        }
        let mut inputs = Vec::new();
        let inner = self.expr(expr, scope, Way::COPY, &mut inputs);
        let given = inner.clone();
        let inner = if may_fail { inner.nullable(Some(true)) } else { inner };
        let info = data_type.map_or_else(Traits::default, |to| self.converted(inner, to));
        // A cast to a struct renames its members by position.
        let has_members =
            |of: &Traits| of.data_type.as_ref().is_some_and(|known| known.members.is_some());
        let node = self.graph.merge(inputs);
        let node = self.conformed(&info, node, &given);
        out.push(Input::new(
            node,
            Way {
                whole: derivation.whole && (has_members(&given) || !has_members(&info)),
                ..derivation.keeping(Cast)
            },
        ));
        info
    }

    pub fn data_type(&self, written: &DataType) -> Option<Type> {
        let text = written.to_string();
        let whole = text
            .strip_prefix('`')
            .and_then(|text| text.strip_suffix('`'))
            .filter(|text| text.contains(['(', '<']));
        type_from_text(whole.unwrap_or(&text), &self.cx.code)
    }

    fn converted(&self, value: Traits, to: &DataType) -> Traits {
        let info = value.typed(self.data_type(to));
        Traits { digest: info.digest.text(info.type_name().unwrap_or_default()), ..info }
    }

    /// Generated SQL chains thousands of operators, so the left spine is walked in a loop.
    fn chain(
        &mut self,
        expr: &'a Expr,
        scope: &Scope<'_, 'a>,
        mut derivation: Way,
        out: &mut Vec<Input>,
    ) -> Traits {
        let mut spine = Vec::new();
        let mut first = expr;
        while let Expr::BinaryOp { left, op, right } = first
            && !(extracts(op) && json_key(right).is_some())
        {
            derivation = if extracts(op) {
                derivation.through(Extract).losing(true)
            } else {
                derivation.through(Compute)
            };
            spine.push((op, right, derivation));
            first = left;
        }
        let mut info = self.expr(first, scope, derivation, out);
        for (op, right, derivation) in spine.into_iter().rev() {
            let derivation = if extracts(op) { derivation.through(Condition) } else { derivation };
            let operands = [info, self.expr(right, scope, derivation, out)];
            info = self.binary(op, &operands);
        }
        info
    }

    fn binary(&self, op: &BinaryOperator, operands: &[Traits; 2]) -> Traits {
        use BinaryOperator::*;
        let info = Traits::strict(operands, &op.to_string());
        let shared = || {
            let shared = super::traits::common_type(operands, self.dialect)?.name?;
            Some(Type::named(self.dialect.base_type(&shared)))
        };
        let is_number =
            |t: &Type| t.name.as_deref().is_some_and(|name| self.dialect.sums.contains_key(name));
        let is_text = |value: &Traits| {
            value.type_name().is_some_and(|n| {
                !n.ends_with(']') && (n.contains("char") || n == "text" || n == "string")
            })
        };
        match op {
            Eq | NotEq | Lt | LtEq | Gt | GtEq | And | Or | Xor | PGRegexMatch | PGRegexIMatch
            | PGRegexNotMatch | PGRegexNotIMatch | PGLikeMatch | PGILikeMatch | PGNotLikeMatch
            | PGNotILikeMatch => info.typed(self.dialect.result_type("boolean")),
            Plus | Minus | Multiply => info.typed(shared().filter(is_number)),
            StringConcat if operands.iter().all(is_text) => {
                info.typed(self.dialect.result_type("text"))
            }
            LongArrow | HashLongArrow => {
                info.typed(self.dialect.result_type("text")).nullable(Some(true))
            }
            Arrow | HashArrow => info.nullable(Some(true)),
            _ => info,
        }
    }

    fn case(
        &mut self,
        operand: Option<&'a Expr>,
        arms: &'a [CaseWhen],
        otherwise: Option<&'a Expr>,
        scope: &Scope<'_, 'a>,
        derivation: Way,
        out: &mut Vec<Input>,
    ) -> Traits {
        let as_condition = derivation.through(Condition);
        let chosen = derivation.keeping(Compute);
        let mut tests =
            Vec::from_iter(operand.map(|operand| self.expr(operand, scope, as_condition, out)));
        let mut results = Vec::with_capacity(arms.len() + 1);
        for arm in arms {
            tests.push(self.expr(&arm.condition, scope, as_condition, out));
            results.push(self.expr(&arm.result, scope, chosen, out));
        }
        results.push(match otherwise {
            Some(otherwise) => self.expr(otherwise, scope, chosen, out),
            None => self.literal(&Value::Null),
        });
        let info = Traits::either(&results, "case", self.dialect);
        Traits { digest: info.digest.and(super::traits::combined("when", &tests)), ..info }
    }

    fn membership(
        &mut self,
        expr: &'a Expr,
        target: &'a InTarget,
        negated: bool,
        scope: &Scope<'_, 'a>,
        derivation: Way,
        out: &mut Vec<Input>,
    ) -> Traits {
        let derivation = derivation.through(Compute);
        let mut operands = vec![self.expr(expr, scope, derivation, out)];
        match target {
            InTarget::List(list) => {
                operands.extend(list.iter().map(|item| self.expr(item, scope, derivation, out)))
            }
            InTarget::Subquery(query) => {
                operands.push(self.subquery(query, scope, derivation, out))
            }
            InTarget::Unnest(array) => operands.push(self.expr(array, scope, derivation, out)),
            InTarget::Table { name, .. } => {
                out.push(Input::new(
                    self.unsupported(self.name_at(name), "IN with a table's name"),
                    derivation,
                ));
            }
        }
        Traits::strict(&operands, if negated { "not in" } else { "in" })
            .typed(self.dialect.result_type("boolean"))
    }

    /// Binds a subquery used as a value. Its row dependencies become conditions of that value.
    pub fn subquery(
        &mut self,
        query: &'a Query,
        scope: &Scope<'_, 'a>,
        derivation: Way,
        out: &mut Vec<Input>,
    ) -> Traits {
        let relation = self.query(query, Some(scope));
        out.push(Input::new(relation.rows.node, derivation.through(Condition)));
        let (node, info) = match &relation.slots[..] {
            [Slot::Column(only)] if !super::select::is_struct(query) => {
                (only.node, only.traits.clone())
            }
            slots => self.row_of(slots),
        };
        out.push(Input::new(node, derivation));
        if let Some(open) = opens(&relation.slots).find(|open| !open.weak) {
            let gap_node = self.unknown_shape(open, open.at.unwrap_or(self.start), "`*` reads");
            out.push(Input::new(gap_node, derivation));
        }
        Traits { digest: info.digest.and(relation.rows.digest), literal: false, ..info }
    }
}

fn extracts(op: &BinaryOperator) -> bool {
    use BinaryOperator::{Arrow, HashArrow, HashLongArrow, LongArrow};
    matches!(op, Arrow | LongArrow | HashArrow | HashLongArrow)
}

pub fn text_of(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Value(value) if let Value::SingleQuotedString(text) = &value.value => Some(text),
        _ => None,
    }
}

/// The name that a column or member gets from this expression when it has no alias.
pub fn own_name(expr: &Expr) -> Option<&sqlparser::ast::Ident> {
    match expr {
        Expr::Identifier(name) | Expr::Named { name, .. } => Some(name),
        Expr::CompoundIdentifier(parts) => parts.last(),
        Expr::CompoundFieldAccess { access_chain, .. } => match access_chain.last()? {
            AccessExpr::Dot(last) => own_name(last),
            AccessExpr::Subscript(_) => None,
        },
        Expr::Nested(inner) | Expr::Collate { expr: inner, .. } => own_name(inner),
        _ => None,
    }
}
