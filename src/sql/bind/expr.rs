//! Binds expressions. The `Derivation` is passed down and the inputs are collected in one list, so
//! the cost is linear in the size of the expression.

use sqlparser::ast::{
    AccessExpr, BinaryOperator, CaseWhen, CastKind, DataType, Expr, InTarget, JsonPathElem,
    LambdaFunction, Query, UnaryOperator, Value,
};

use super::graph::{Derivation, Input, NodeId};
use super::nested::{json_key, list_of};
use super::operation::Operation;
use super::outline::Label;
use super::relation::{Column, Scope, Slot, open_columns};
use super::value_info::{Digest, ValueInfo};
use super::{Binder, digest, modifiers};
use crate::catalog::{Name, Type};
use crate::ledger::Transform::{Cast, Compute, Condition, Extract};
use crate::ledger::outline::PartKind;
use crate::limits;
use crate::sql::dialect::AliasVisibility;
use crate::sql::statement::type_from_text;

impl<'a> Binder<'a> {
    pub fn bind_expr(
        &mut self,
        expr: &'a Expr,
        scope: &Scope<'_, 'a>,
        derivation: Derivation,
        out: &mut Vec<Input>,
    ) -> ValueInfo {
        let start = self.start_part();
        let mut info = self.with_depth_limit(
            |_| ValueInfo::default(),
            |binder| binder.bind_expr_inner(expr, scope, derivation, out),
        );
        if let Some(options) = modifiers::of_expression(expr) {
            info.digest = info.digest.text(&options);
        }
        self.end_expression(start, info.digest, expr);
        info
    }

    fn bind_expr_inner(
        &mut self,
        expr: &'a Expr,
        scope: &Scope<'_, 'a>,
        derivation: Derivation,
        out: &mut Vec<Input>,
    ) -> ValueInfo {
        if let Expr::Tuple(values) = expr
            && derivation.whole
        {
            return self.bind_struct(
                values.iter().map(|value| (None, value)).collect(),
                scope,
                derivation,
                out,
            );
        } else if let Some(operation) = Operation::of(expr) {
            let derivation = derivation.through(operation.transform).with_lossy(operation.lossy);
            let operands: Vec<_> = operation
                .operands
                .iter()
                .map(|e| self.bind_expr(e, scope, derivation, out))
                .collect();
            let info = ValueInfo::strict(&operands, &operation.tag)
                .typed(self.dialect.result_type(operation.returns));
            return if operation.never_null { info.nullable(Some(false)) } else { info };
        }
        match expr {
            Expr::Identifier(ident) => {
                self.bind_reference(std::slice::from_ref(ident), scope, derivation, out)
            }
            Expr::CompoundIdentifier(idents) => self.bind_reference(idents, scope, derivation, out),
            Expr::Value(value)
                if let Value::Placeholder(name) = &value.value
                    && let Some(at) = crate::sql::tokens::offset(value.span)
                    && let Some(variable) =
                        self.variable_column(&crate::sql::variables::parameter_key(name, at)) =>
            {
                out.push(Input::new(variable.node, derivation).at(at));
                variable.info.clone()
            }
            Expr::Value(value) => self.literal_info(&value.value),
            Expr::Function(function) => self.bind_call(function, scope, derivation, out),
            Expr::BinaryOp { left, op, right }
                if is_json_operator(op)
                    && let Some(path) = json_key(right) =>
            {
                let value = self.bind_value(left, scope);
                let (node, info) = self.member_at_path(value, &path);
                out.push(Input::new(node, derivation.through_whole(Extract).with_lossy(true)));
                let key = self.bind_expr(right, scope, derivation, out);
                self.binary_info(op, [left, right], &[info, key])
            }
            Expr::BinaryOp { left, op, right } if let Some(paths) = removed_keys(op, right) => {
                let document = self.bind_value(left, scope);
                let key = self.bind_expr(right, scope, derivation, out);
                let info = self.binary_info(op, [left, right], &[document.1.clone(), key]);
                // A date may also have a text taken from it.
                let is_date = document
                    .1
                    .type_name()
                    .is_some_and(|name| !name.contains("json") && name != "hstore");
                if is_date || !derivation.whole {
                    out.push(Input::new(document.0, derivation.through(Compute)));
                } else {
                    let node = self.without_members(document.0, &paths);
                    out.push(Input::new(node, derivation.through_whole(Compute)));
                }
                info
            }
            Expr::Named { expr: inner, name }
                if self.dialect.aliases.select == AliasVisibility::First =>
            {
                let (node, info) = self.bind_step(inner, scope, Derivation::COPY);
                self.inner_aliases.push(Column::new(self.name(name), node, info.clone()).into());
                out.push(Input::new(node, derivation));
                info
            }
            Expr::BinaryOp { .. } => self.bind_operator_chain(expr, scope, derivation, out),
            Expr::Nested(inner)
            | Expr::OuterJoin(inner)
            | Expr::Prior(inner)
            | Expr::Collate { expr: inner, .. }
            | Expr::Named { expr: inner, .. }
            | Expr::Prefixed { value: inner, .. } => self.bind_expr(inner, scope, derivation, out),
            Expr::Cast { kind, expr, data_type, .. } => {
                let may_fail = matches!(kind, CastKind::TryCast | CastKind::SafeCast);
                self.bind_cast(expr, Some(data_type), may_fail, scope, derivation, out)
            }
            Expr::Convert { is_try, expr, data_type, .. } => {
                if let Some(sqlparser::ast::DataType::Custom(name, _)) = data_type {
                    self.table_name(name);
                }
                self.bind_cast(expr, data_type.as_ref(), *is_try, scope, derivation, out)
            }
            Expr::TypedString(typed) => {
                let digest = self.literal_info(&typed.value.value).digest;
                self.cast_info(ValueInfo::unknown(digest).nullable(Some(false)), &typed.data_type)
            }
            Expr::UnaryOp { op, expr } => {
                let inner = self.bind_expr(expr, scope, derivation.through(Compute), out);
                let info = ValueInfo { digest: inner.digest.text(&op.to_string()), ..inner };
                match op {
                    UnaryOperator::Not => info.typed(self.dialect.result_type("boolean")),
                    UnaryOperator::Minus | UnaryOperator::Plus => info,
                    _ => info.typed(None),
                }
            }
            Expr::Case { operand, conditions, else_result, .. } => self.bind_case(
                operand.as_deref(),
                conditions,
                else_result.as_deref(),
                scope,
                derivation,
                out,
            ),
            Expr::In { expr, target, negated, .. } => {
                self.bind_in(expr, target, *negated, scope, derivation, out)
            }
            Expr::Subquery(query) => {
                self.bind_subquery(query, scope, derivation, out).nullable(None)
            }
            Expr::Exists { subquery, negated } => {
                let rows = self.bind_query(subquery, Some(scope)).rows;
                self.reuse_part(rows.digest);
                out.push(Input::new(rows.node, derivation.through(Condition)));
                let digest = rows.digest.text(if *negated { "not exists" } else { "exists" });
                ValueInfo::unknown(digest)
                    .typed(self.dialect.result_type("boolean"))
                    .nullable(Some(false))
            }
            Expr::CompoundFieldAccess { root, access_chain } => {
                self.bind_access(root, access_chain, scope, derivation, out)
            }
            Expr::JsonAccess { value, path } => {
                let mut value = self.bind_value(value, scope);
                for step in &path.path {
                    value = match step {
                        JsonPathElem::Dot { key, .. } => {
                            self.member(value, &Name::new(key.as_str()))
                        }
                        JsonPathElem::Bracket { key } | JsonPathElem::ColonBracket { key } => {
                            self.bind_subscript(value, key, scope, derivation, out)
                        }
                    };
                }
                out.push(Input::new(value.0, derivation));
                value.1.nullable(Some(true))
            }
            Expr::Struct { values, fields } => {
                let declared = |index: usize| fields.get(index)?.field_name.as_ref();
                let named = values.iter().enumerate().map(|(index, value)| {
                    (
                        declared(index)
                            .or_else(|| implicit_name(value))
                            .map(|name| self.name(name)),
                        value,
                    )
                });
                self.bind_struct(named.collect(), scope, derivation, out)
            }
            Expr::Dictionary(fields) => {
                let named = fields.iter().map(|field| (Some(self.name(&field.key)), &*field.value));
                self.bind_struct(named.collect(), scope, derivation, out)
            }
            Expr::Array(array) => {
                let derivation = derivation.through_whole(Compute);
                let mut elements = Vec::with_capacity(array.elem.len());
                for element in &array.elem {
                    elements
                        .push(self.bind_alternative(element, &elements, scope, derivation, out));
                }
                list_of(ValueInfo::one_of(&elements, "array", self.dialect)).nullable(Some(false))
            }
            // Outside a call, the arrow reads JSON.
            Expr::Lambda(lambda) => {
                for parameter in lambda.params.iter() {
                    let document = std::slice::from_ref(&parameter.name);
                    self.bind_reference(
                        document,
                        scope,
                        derivation.through(Extract).with_lossy(true),
                        out,
                    );
                }
                ValueInfo::unknown(
                    self.bind_expr(&lambda.body, scope, derivation.through(Condition), out).digest,
                )
            }
            Expr::Wildcard(_) => self.bind_star_argument(None, scope, derivation, out),
            Expr::QualifiedWildcard(name, _) => {
                self.bind_star_argument(Some(name), scope, derivation, out)
            }
            Expr::MatchAgainst { columns, .. } => {
                for column in columns {
                    let idents: Vec<_> =
                        column.0.iter().filter_map(|part| part.as_ident().cloned()).collect();
                    self.bind_reference(&idents, scope, derivation.through(Compute), out);
                }
                ValueInfo::unknown(Digest::of(&expr.to_string()))
            }
            _ => {
                out.push(Input::new(
                    self.unsupported(self.start, "this kind of expression"),
                    derivation,
                ));
                ValueInfo::default()
            }
        }
    }

    /// The array that feeds the parameters is another argument of the call, and is bound there.
    pub fn bind_lambda(
        &mut self,
        lambda: &'a LambdaFunction,
        scope: &Scope<'_, 'a>,
        derivation: Derivation,
        out: &mut Vec<Input>,
    ) -> ValueInfo {
        let parameter =
            |name| Slot::from(Column::new(name, NodeId::CONSTANT, ValueInfo::default()));
        let slots: Vec<_> =
            lambda.params.iter().map(|own| parameter(self.name(&own.name))).collect();
        let inner = Scope { slots: &slots, ..Scope::empty(Some(scope)) };
        ValueInfo::unknown(
            self.bind_expr(&lambda.body, &inner, derivation.through(Compute), out).digest,
        )
    }

    /// Binds an expression to one node, from which members can be taken.
    pub fn bind_value(&mut self, expr: &'a Expr, scope: &Scope<'_, 'a>) -> (NodeId, ValueInfo) {
        let mut inputs = Vec::new();
        let info = self.bind_expr(expr, scope, Derivation::COPY, &mut inputs);
        (self.graph.merge(inputs), info)
    }

    fn literal_info(&self, value: &Value) -> ValueInfo {
        let (kind, text) = match value {
            Value::Null => {
                return ValueInfo {
                    literal: true,
                    ..ValueInfo::unknown(Digest::of("null")).nullable(Some(true))
                };
            }
            Value::Placeholder(name) => return ValueInfo::unknown(Digest::of(name)),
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
        ValueInfo { data_type, nullable: Some(false), literal: true, digest }
    }

    fn bind_cast(
        &mut self,
        expr: &'a Expr,
        data_type: Option<&DataType>,
        may_fail: bool,
        scope: &Scope<'_, 'a>,
        derivation: Derivation,
        out: &mut Vec<Input>,
    ) -> ValueInfo {
        let members = || self.data_type(data_type?)?.members;
        if let Some(values) = super::call::row_values(expr)
            && let Some(members) = members()
        {
            let named = members.iter().map(|(name, _)| Some(name.clone())).zip(values);
            return self.bind_struct(named.collect(), scope, derivation, out);
        }
        if let Expr::Array(array) = expr
            && let Some(members) = members()
        {
            let element = |element| match super::call::row_values(element) {
                Some(values) => self.bind_struct(
                    members.iter().map(|(name, _)| Some(name.clone())).zip(values).collect(),
                    scope,
                    derivation,
                    out,
                ),
                None => self.bind_cast(element, data_type, may_fail, scope, derivation, out),
            };
            let digest = super::value_info::combined_digest(
                "array",
                &array.elem.iter().map(element).collect::<Vec<_>>(),
            );
            return ValueInfo::unknown(digest).typed(data_type.and_then(|to| self.data_type(to)));
        }
        let mut inputs = Vec::new();
        let inner = self.bind_expr(expr, scope, Derivation::COPY, &mut inputs);
        let given = inner.clone();
        let inner = if may_fail { inner.nullable(Some(true)) } else { inner };
        let info = data_type.map_or_else(ValueInfo::default, |to| self.cast_info(inner, to));
        // A cast to a struct renames its members by position.
        let has_members =
            |of: &ValueInfo| of.data_type.as_ref().is_some_and(|known| known.members.is_some());
        let node = self.graph.merge(inputs);
        let node = self.conform_struct(&info, node, &given);
        out.push(Input::new(
            node,
            Derivation {
                whole: derivation.whole && (has_members(&given) || !has_members(&info)),
                ..derivation.through_whole(Cast)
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

    fn cast_info(&self, value: ValueInfo, to: &DataType) -> ValueInfo {
        let info = value.typed(self.data_type(to));
        let name = info.type_name().unwrap_or_default();
        let size = name.find('(').map_or("", |at| &name[at..]);
        ValueInfo { digest: info.digest.text(self.dialect.base_type(name)).text(size), ..info }
    }

    /// Generated SQL chains thousands of operators, so the left spine is walked in a loop.
    fn bind_operator_chain(
        &mut self,
        expr: &'a Expr,
        scope: &Scope<'_, 'a>,
        mut derivation: Derivation,
        out: &mut Vec<Input>,
    ) -> ValueInfo {
        let mut spine = Vec::new();
        let mut first = expr;
        while let Expr::BinaryOp { left, op, right } = first
            && !(is_json_operator(op) && json_key(right).is_some())
        {
            derivation = if is_json_operator(op) {
                derivation.through(Extract).with_lossy(true)
            } else {
                derivation.through(Compute)
            };
            spine.push((first, left, op, right, derivation));
            first = left;
        }
        let (start, is_short) = (self.start_part(), spine.len() <= limits::OUTLINE_CHAIN);
        let mut info = self.bind_expr(first, scope, derivation, out);
        while let Some((whole, left, op, right, derivation)) = spine.pop() {
            let derivation =
                if is_json_operator(op) { derivation.through(Condition) } else { derivation };
            let operands = [info, self.bind_expr(right, scope, derivation, out)];
            info = self.binary_info(op, [left, right], &operands);
            let is_list = matches!(op, BinaryOperator::And | BinaryOperator::Or);
            if is_short && spine.last().is_some_and(|(_, _, next, ..)| !is_list || *next != op) {
                self.end_expression(start, info.digest, whole);
            }
        }
        info
    }

    fn binary_info(
        &self,
        op: &BinaryOperator,
        [left, right]: [&Expr; 2],
        operands: &[ValueInfo; 2],
    ) -> ValueInfo {
        use BinaryOperator::*;
        let sides = [(left, operands[0].digest), (right, operands[1].digest)];
        let info = ValueInfo::unknown(digest::binary(op, sides, self.dialect))
            .nullable(super::value_info::any_null(operands));
        let shared = || {
            let shared = super::value_info::common_type(operands, self.dialect)?.name?;
            Some(Type::named(self.dialect.base_type(&shared)))
        };
        let is_number =
            |t: &Type| t.name.as_deref().is_some_and(|name| self.dialect.sums.contains_key(name));
        let is_text = |value: &ValueInfo| {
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

    fn bind_case(
        &mut self,
        operand: Option<&'a Expr>,
        arms: &'a [CaseWhen],
        otherwise: Option<&'a Expr>,
        scope: &Scope<'_, 'a>,
        derivation: Derivation,
        out: &mut Vec<Input>,
    ) -> ValueInfo {
        let as_condition = derivation.through(Condition);
        let chosen = derivation.through_whole(Compute);
        let mut tests = Vec::from_iter(
            operand.map(|operand| self.bind_expr(operand, scope, as_condition, out)),
        );
        let mut results = Vec::with_capacity(arms.len() + 1);
        for arm in arms {
            let start = self.start_part();
            let test = self.bind_expr(&arm.condition, scope, as_condition, out);
            let result = self.bind_alternative(&arm.result, &results, scope, chosen, out);
            let label = Label::new(PartKind::Operation, "when", arm);
            self.end_part(start, test.digest.and(result.digest), label);
            tests.push(test);
            results.push(result);
        }
        results.push(match otherwise {
            Some(otherwise) => {
                let start = self.start_part();
                let info = self.bind_alternative(otherwise, &results, scope, chosen, out);
                let text = format_args!("ELSE {otherwise}");
                let label = Label::new(PartKind::Operation, "else", &text);
                self.end_part(start, info.digest.text("else"), label);
                info
            }
            None => self.literal_info(&Value::Null),
        });
        let info = ValueInfo::one_of(&results, "case", self.dialect);
        ValueInfo {
            digest: info.digest.and(super::value_info::combined_digest("when", &tests)),
            ..info
        }
    }

    fn bind_in(
        &mut self,
        expr: &'a Expr,
        target: &'a InTarget,
        negated: bool,
        scope: &Scope<'_, 'a>,
        derivation: Derivation,
        out: &mut Vec<Input>,
    ) -> ValueInfo {
        let derivation = derivation.through(Compute);
        let mut operands = vec![self.bind_expr(expr, scope, derivation, out)];
        match target {
            InTarget::List(list) => operands
                .extend(list.iter().map(|item| self.bind_expr(item, scope, derivation, out))),
            InTarget::Subquery(query) => {
                operands.push(self.bind_subquery(query, scope, derivation, out))
            }
            InTarget::Unnest(array) => operands.push(self.bind_expr(array, scope, derivation, out)),
            InTarget::Table { name, .. } => {
                out.push(Input::new(
                    self.unsupported(self.name_offset(name), "IN with a table's name"),
                    derivation,
                ));
            }
        }
        let candidates = operands[1..].iter().map(|value| value.digest.text("in")).sum();
        let digest = operands[0].digest.and(candidates).text(if negated { "not in" } else { "in" });
        ValueInfo::unknown(digest)
            .nullable(super::value_info::any_null(&operands))
            .typed(self.dialect.result_type("boolean"))
    }

    /// Binds a subquery used as a value. Its row dependencies become conditions of that value.
    pub fn bind_subquery(
        &mut self,
        query: &'a Query,
        scope: &Scope<'_, 'a>,
        derivation: Derivation,
        out: &mut Vec<Input>,
    ) -> ValueInfo {
        let relation = self.bind_query(query, Some(scope));
        out.push(Input::new(relation.rows.node, derivation.through(Condition)));
        let (node, info) = match &relation.slots[..] {
            [Slot::Column(only)] if !super::select::selects_as_struct(query) => {
                (only.node, only.info.clone())
            }
            slots => self.row_as_struct(slots),
        };
        self.reuse_part(info.digest);
        self.reuse_part(relation.rows.digest);
        out.push(Input::new(node, derivation));
        if let Some(open) = open_columns(&relation.slots).find(|open| !open.may_be_empty) {
            let gap_node = self.unknown_shape_gap(open, open.at.unwrap_or(self.start), "`*` reads");
            out.push(Input::new(gap_node, derivation));
        }
        ValueInfo { digest: info.digest.and(relation.rows.digest), literal: false, ..info }
    }
}

fn is_json_operator(op: &BinaryOperator) -> bool {
    use BinaryOperator::{Arrow, HashArrow, HashLongArrow, LongArrow};
    matches!(op, Arrow | LongArrow | HashArrow | HashLongArrow)
}

/// The paths that `doc - 'a'`, `doc - array['a', 'b']` or `doc #- '{a}'` takes out.
fn removed_keys(op: &BinaryOperator, right: &Expr) -> Option<Vec<Vec<Name>>> {
    let key = |key: &Expr| Some(vec![Name::new(string_literal(key)?)]);
    match (op, right) {
        (_, Expr::Cast { expr, data_type: DataType::Text | DataType::Array(_), .. }) => {
            removed_keys(op, expr)
        }
        (BinaryOperator::HashMinus, _) => Some(vec![json_key(right)?]),
        (BinaryOperator::Minus, Expr::Array(keys)) => keys.elem.iter().map(key).collect(),
        (BinaryOperator::Minus, _) => match string_literal(right)?.strip_prefix('{') {
            Some(keys) => Some(
                keys.split([',', '}', ' '])
                    .filter(|key| !key.is_empty())
                    .map(|key| vec![Name::new(key)])
                    .collect(),
            ),
            None => Some(vec![key(right)?]),
        },
        _ => None,
    }
}

/// A position that counts from 1.
pub fn position_literal(expr: &Expr) -> Option<usize> {
    match expr {
        Expr::Value(value) if let Value::Number(digits, _) = &value.value => {
            digits.parse().ok().filter(|&number| number > 0)
        }
        _ => None,
    }
}

pub fn string_literal(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Value(value) if let Value::SingleQuotedString(text) = &value.value => Some(text),
        _ => None,
    }
}

/// The name that a column or member gets from this expression when it has no alias.
pub fn implicit_name(expr: &Expr) -> Option<&sqlparser::ast::Ident> {
    match expr {
        Expr::Identifier(name) | Expr::Named { name, .. } => Some(name),
        Expr::CompoundIdentifier(parts) => parts.last(),
        Expr::CompoundFieldAccess { access_chain, .. } => match access_chain.last()? {
            AccessExpr::Dot(last) => implicit_name(last),
            AccessExpr::Subscript(_) => None,
        },
        Expr::Nested(inner) | Expr::Collate { expr: inner, .. } => implicit_name(inner),
        _ => None,
    }
}
