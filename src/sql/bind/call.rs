//! Calls of functions, aggregates and window functions.

use sqlparser::ast::{
    self, DuplicateTreatment, Expr, FunctionArg, FunctionArgExpr, FunctionArgumentClause as Clause,
    FunctionArguments, Ident, NamedWindowExpr, ObjectName, OrderByExpr, WindowFrameBound,
    WindowSpec, WindowType,
};

use super::Binder;
use super::expr::string_literal;
use super::graph::{Derivation, GraphNode, Input, NodeId};
use super::nested::{element_of, list_of};
use super::relation::{Grouping, Scope, columns, open_columns};
use super::value_info::{self, Digest, ValueInfo};
use crate::catalog::{PendingGap, TableRef, Type};
use crate::ledger::{Class, GapCode, Transform};
use crate::sql::Code;
use crate::sql::dialect::AliasVisibility;
use crate::sql::function::{ArgumentForm, Function, NullRule, ReturnType};
use crate::sql::placeholder::contains_placeholder;
use crate::sql::routine::{Routine, RoutineKind};

/// A method that the grammar lacks is assumed to use its receiver and its arguments.
static UNKNOWN_METHOD: Function = Function::UNKNOWN;

/// The function's qualified name, in lower case.
pub fn function_name(name: &ObjectName) -> String {
    let mut parts =
        name.0.iter().filter_map(|part| part.as_ident()).map(|ident| ident.value.as_str());
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        text.extend([".", part]);
    }
    text.make_ascii_lowercase();
    text
}

pub fn arguments(call: &ast::Function) -> &[FunctionArg] {
    match &call.args {
        FunctionArguments::List(list) => &list.args,
        FunctionArguments::None | FunctionArguments::Subquery(_) => &[],
    }
}

/// The arguments of an expression, if it is a call of this marker.
pub fn marked<'e>(
    expr: &'e Expr,
    marker: &str,
) -> Option<impl Iterator<Item = &'e Expr> + use<'e>> {
    match expr {
        Expr::Function(call) if function_name(&call.name) == marker => {
            Some(arguments(call).iter().filter_map(argument_expr))
        }
        _ => None,
    }
}

pub fn argument_value(argument: &FunctionArg) -> &FunctionArgExpr {
    let (FunctionArg::Named { arg, .. }
    | FunctionArg::ExprNamed { arg, .. }
    | FunctionArg::Unnamed(arg)) = argument;
    arg
}

pub fn argument_expr(argument: &FunctionArg) -> Option<&Expr> {
    match argument_value(argument) {
        FunctionArgExpr::Expr(expr) => Some(expr),
        _ => None,
    }
}

impl<'a> Binder<'a> {
    pub fn bind_call(
        &mut self,
        call: &'a ast::Function,
        scope: &Scope<'_, 'a>,
        derivation: Derivation,
        out: &mut Vec<Input>,
    ) -> ValueInfo {
        self.bind_call_named(call, &call.name, scope, derivation, out)
    }

    /// `written` is the function's full name. The parser may have kept only its last part in
    /// `call`.
    pub fn bind_call_named(
        &mut self,
        call: &'a ast::Function,
        written: &ObjectName,
        scope: &Scope<'_, 'a>,
        derivation: Derivation,
        out: &mut Vec<Input>,
    ) -> ValueInfo {
        let name = function_name(written);
        if contains_placeholder(&name) && !self.in_unknown_macro {
            self.in_unknown_macro = true;
            let info = self.bind_call_named(call, written, scope, derivation, out);
            self.in_unknown_macro = false;
            return info;
        }
        // PL/SQL indexes a collection with the syntax of a call.
        if self.dialect.lexis.anonymous_blocks
            && let Some(collection) = self.variable_column(&name)
        {
            out.push(Input::new(collection.node, derivation).at(self.name_offset(written)));
            for index in arguments(call).iter().filter_map(argument_expr) {
                self.bind_expr(index, scope, derivation.through(Transform::Condition), out);
            }
            return collection.info.clone();
        }
        let mut known = self.dialect.function(&name);
        let callees = self.callees(written, arguments(call).len(), known.is_some());
        if call.over.is_none()
            && let Some(invoked) = self.inline_call(&callees, arguments(call), scope)
        {
            let at = self.name_offset(&call.name);
            out.push(Input::new(invoked.node, derivation).at(at));
            out.push(
                Input::new(invoked.rows.node, derivation.through(Transform::Condition)).at(at),
            );
            return invoked.info;
        }
        let receiver = if callees.is_empty() {
            self.method_receiver(written, known.is_some(), scope)
        } else {
            None
        };
        let mut receiver_digest = Digest::default();
        if let Some(idents) = &receiver {
            known = name
                .rsplit('.')
                .next()
                .and_then(|method| self.dialect.function(method))
                .or(Some(&UNKNOWN_METHOD));
            let transform = known.map_or(Transform::Compute, |function| function.transform);
            receiver_digest =
                self.bind_reference(idents, scope, derivation.through(transform), out).digest;
        }
        let own =
            callees.first().map(|callee| &*callee.definition.routine).filter(|_| known.is_none());
        let is_aggregate = own.is_some_and(|own| own.kind == RoutineKind::Aggregate);
        if known.is_some_and(|function| function.volatile) {
            out.push(Input::new(self.graph.add(GraphNode::Volatile), derivation));
        }
        if known.is_none() {
            let texts = arguments(call).iter().filter_map(argument_expr);
            if let Some(gap_node) =
                self.gap_for_query_string(&name, self.name_offset(&call.name), texts)
            {
                out.push(Input::new(gap_node, derivation));
            }
        }
        if let ([only], None, None) = (&written.0[..], known, own)
            && let Some(ident) = only.as_ident().filter(|ident| self.is_listed_column(ident, scope))
        {
            let what = format!("what stands in brackets after the column `{}`", self.name(ident));
            out.push(Input::new(self.unsupported(self.offset_of(ident), &what), derivation));
            self.bind_reference(
                std::slice::from_ref(ident),
                scope,
                derivation.through(Transform::Compute).at_most(Class::Inferred),
                out,
            );
        }
        let is_bound = known.is_some() || is_aggregate;
        if let Some(own) = own
            && let Some(gap_node) = self.gap_for_opaque_function(own, &call.name)
        {
            out.push(Input::new(gap_node, derivation));
        }
        let unknown = Function::UNKNOWN;
        let function = known.unwrap_or(&unknown);
        let transform = match function.transform {
            _ if call.over.is_some() => Transform::Window,
            _ if known.is_none() && (call.filter.is_some() || !call.within_group.is_empty()) => {
                Transform::Aggregate
            }
            _ if is_aggregate => Transform::Aggregate,
            transform => transform,
        };
        let argument_derivation = if function.whole || function.form != ArgumentForm::Plain {
            derivation.through_whole(transform)
        } else {
            derivation.through(transform)
        };
        let argument_derivation = argument_derivation
            .with_lossy(function.lossy)
            .at_most(if is_bound { Class::Verified } else { Class::Inferred });
        if let Some(info) =
            self.bind_special_form(call, function.form, scope, argument_derivation, out)
        {
            return info;
        }
        let mut argument_derivation = Derivation {
            whole: argument_derivation.whole && function.whole,
            ..argument_derivation
        };
        if function.form != ArgumentForm::Plain && transform == Transform::Copy {
            argument_derivation = argument_derivation.through(Transform::Compute);
        }
        // An aggregate reads the input, unless an alias may stand anywhere.
        let hides_input = scope.alias_visibility == AliasVisibility::First
            && self.dialect.aliases.select != AliasVisibility::First;
        let of_input = scope.with_aliases(scope.aliases, AliasVisibility::Last);
        let scope =
            if hides_input && transform == Transform::Aggregate { &of_input } else { scope };
        let first_input = out.len();
        let (values, other_digest) = self.bind_call_arguments(
            call,
            &name,
            function,
            scope,
            (derivation, argument_derivation),
            out,
        );
        if function.makes_rows {
            let elements = out[first_input..].iter().map(|input| Input {
                derivation: Derivation::of(Transform::Join),
                ..input.clone()
            });
            self.row_makers.push(self.graph.merge(elements.collect()));
        }
        self.windows.0 += usize::from(call.over.is_some());
        // `count(1)` is `count(*)`.
        let counts_rows = function.null == NullRule::Never
            && function.transform == Transform::Aggregate
            && matches!(&values[..], [one] if one.literal && one.nullable == Some(false));
        let usual_name = self.dialect.function_synonyms.get(&name).unwrap_or(&name);
        let digest =
            value_info::combined_digest(usual_name, if counts_rows { &[] } else { &values })
                .and(receiver_digest)
                .and(other_digest)
                .and(self.bind_call_clauses(call, scope, (derivation, argument_derivation), out));
        let sure_of_rows = call.over.is_none() && call.filter.is_none();
        let nullable = match function.null {
            NullRule::Unknown => None,
            NullRule::Never => Some(false),
            NullRule::Maybe => Some(true),
            NullRule::Strict => value_info::any_null(&values),
            NullRule::All => value_info::all_null(&values),
            NullRule::Sure => value_info::any_null(&values).filter(|null| !null),
            NullRule::Empty if sure_of_rows && scope.grouping == Grouping::Plain => {
                value_info::any_null(&values)
            }
            NullRule::Empty => {
                (call.over.is_none() || value_info::any_null(&values) == Some(true)).then_some(true)
            }
        };
        ValueInfo {
            data_type: self
                .result_type(&function.returns, &values)
                .or_else(|| own?.return_spec.data_type.clone()),
            nullable,
            literal: false,
            digest,
        }
    }

    /// The name before the last dot, if the call is a method call on that value.
    fn method_receiver(
        &self,
        written: &ObjectName,
        is_built_in: bool,
        scope: &Scope,
    ) -> Option<Vec<Ident>> {
        let mut idents: Vec<_> =
            written.0.iter().filter_map(|part| part.as_ident().cloned()).collect();
        let method =
            idents.pop().filter(|_| !idents.is_empty() && !is_built_in)?.value.to_ascii_lowercase();
        let is_schema = self.dialect.default_schema() == Some(self.name(&idents[0]));
        let is_chained = self.dialect.chained_calls && self.dialect.function(&method).is_some();
        let is_method = is_chained || self.dialect.words.methods.has(&method);
        let is_of_item = idents.len() > 1
            && scope
                .levels()
                .any(|level| level.item(&[self.name(&idents[0])]).is_some_and(|item| item.aliased));
        (!is_schema
            && (is_method
                || is_of_item
                || self.is_listed_column(&idents[0], scope) && self.dialect.chained_calls))
            .then_some(idents)
    }

    fn is_listed_column(&self, ident: &Ident, scope: &Scope) -> bool {
        let name = self.name(ident);
        scope
            .levels()
            .flat_map(|level| columns(level.slots))
            .any(|column| column.origin.is_some() && column.name == name)
    }

    /// A gap for a call that is handed a query in a string, as `crosstab` and `dblink` are.
    pub fn gap_for_query_string<'e>(
        &mut self,
        name: &str,
        at: u32,
        arguments: impl Iterator<Item = &'e Expr>,
    ) -> Option<NodeId> {
        let is_query = |sql: &str| {
            let code = Code { sql, ..self.cx.code };
            ["select", "from"]
                .iter()
                .all(|word| code.lex(0..sql.len()).any(|lexeme| lexeme.is(sql, word)))
        };
        arguments.filter_map(string_literal).find(|text| is_query(text))?;
        let message = format!("`{name}` is given its query as text");
        Some(self.add_gap(
            self.gap(GapCode::Dynamic, at, message, "write the query out as plain SQL"),
            [],
        ))
    }

    /// A gap for a call of a function that reads tables and cannot be inlined, such as a recursive
    /// one.
    fn gap_for_opaque_function(&mut self, function: &Routine, name: &ObjectName) -> Option<NodeId> {
        let found =
            function.tables.iter().map(|table| self.cx.tables.find(self.cx.namespace, table).table);
        let reads: Vec<_> = found.filter(|table| matches!(table, TableRef::Known(_))).collect();
        if reads.is_empty() {
            return None;
        }
        let message =
            format!("`{}` calls itself, or is not written in SQL, and reads tables", function.name);
        let gap = self.gap(
            GapCode::Dynamic,
            self.name_offset(name),
            message,
            "read the function by hand",
        );
        self.gaps.push(PendingGap { gap, reads });
        Some(self.graph.add(GraphNode::Gap(self.gaps.len() - 1)))
    }

    fn result_type(&self, returns: &ReturnType, values: &[ValueInfo]) -> Option<Type> {
        let dialect = self.dialect;
        let first = || values.first().cloned();
        let base = || Some(dialect.base_type(values.first()?.type_name()?));
        match returns {
            ReturnType::Unknown => None,
            ReturnType::First => first()?.data_type,
            ReturnType::Common => value_info::common_type(values, dialect),
            ReturnType::Sum => dialect.sums.get(base()?).cloned().map(Type::named),
            ReturnType::Average => dialect.averages.get(base()?).cloned().map(Type::named),
            ReturnType::List => list_of(first()?).data_type,
            ReturnType::Element => element_of(first()?).data_type,
            ReturnType::Array => Some(Type::default()),
            ReturnType::Kind(kind) => dialect.result_type(kind),
        }
    }

    /// Returns the value arguments, and a digest of the others (date parts and conditions).
    fn bind_call_arguments(
        &mut self,
        call: &'a ast::Function,
        name: &str,
        function: &Function,
        scope: &Scope<'_, 'a>,
        (derivation, argument_derivation): (Derivation, Derivation),
        out: &mut Vec<Input>,
    ) -> (Vec<ValueInfo>, Digest) {
        if let FunctionArguments::Subquery(query) = &call.args {
            return (
                vec![self.bind_subquery(query, scope, argument_derivation, out)],
                Digest::default(),
            );
        }
        let arguments = arguments(call);
        let takes_rows = function.whole
            && (function.returns == ReturnType::List || function.transform == Transform::Cast);
        let chooses = name == "decode" && self.dialect.decode_chooses;
        let is_condition = |index: usize| {
            function.conditions.contains(&index)
                || (function.alternates && index.is_multiple_of(2) && index + 1 < arguments.len())
                || (chooses && (index == 0 || (index % 2 == 1 && index + 1 < arguments.len())))
        };
        let mut values = Vec::with_capacity(arguments.len());
        let mut digest = Digest::default();
        for (index, argument) in arguments.iter().enumerate() {
            match argument_value(argument) {
                FunctionArgExpr::Expr(expr)
                    if self.is_date_part(expr)
                        && self.dialect.takes_date_part(name, index, arguments.len()) =>
                {
                    self.take_all(expr);
                    digest = digest.text(&expr.to_string().to_lowercase());
                }
                FunctionArgExpr::Expr(Expr::Lambda(lambda))
                    if index > 0 || arguments.len() > 1 && !function.whole =>
                {
                    values.push(self.bind_lambda(lambda, scope, argument_derivation, out));
                }
                FunctionArgExpr::Expr(expr) if is_condition(index) => {
                    digest = digest.and(
                        self.bind_expr(expr, scope, derivation.through(Transform::Condition), out)
                            .digest,
                    );
                }
                FunctionArgExpr::Expr(Expr::Identifier(ident))
                    if takes_rows && self.names_open_row(ident, scope) =>
                {
                    let table = ObjectName::from(ident.clone());
                    values.push(self.bind_star_argument(
                        Some(&table),
                        scope,
                        argument_derivation.at_most(Class::Inferred),
                        out,
                    ));
                }
                FunctionArgExpr::Expr(expr) => {
                    let earlier = if function.whole { &values[..] } else { &[] };
                    values.push(self.bind_alternative(
                        expr,
                        earlier,
                        scope,
                        argument_derivation,
                        out,
                    ))
                }
                // Rows are counted, not read.
                _ if function.null == NullRule::Never
                    && function.transform == Transform::Aggregate => {}
                FunctionArgExpr::QualifiedWildcard(table) => values.push(self.bind_star_argument(
                    Some(table),
                    scope,
                    argument_derivation,
                    out,
                )),
                FunctionArgExpr::Wildcard => {
                    values.push(self.bind_star_argument(None, scope, argument_derivation, out))
                }
                FunctionArgExpr::WildcardWithOptions(options) => {
                    let slots = self.bind_star(scope.slots.to_vec(), options, scope);
                    let (node, info) = self.row_as_struct(&slots);
                    out.push(Input::new(node, argument_derivation));
                    values.push(info);
                }
            }
        }
        (values, digest)
    }

    /// Whether `t` in `to_json(t)` names a table of unknown shape rather than a known column.
    fn names_open_row(&self, ident: &Ident, scope: &Scope) -> bool {
        let name = [self.name(ident)];
        self.dialect.whole_rows
            && scope.item(&name).is_some_and(|item| {
                item.value.is_none() && open_columns(&item.slots).next().is_some()
            })
            && !columns(scope.slots).any(|column| column.name.eq_ignore_case(&name[0]))
    }

    fn is_date_part(&self, expr: &Expr) -> bool {
        let parts = &self.dialect.words.date_parts;
        match expr {
            Expr::Identifier(ident) => parts.has(&ident.value),
            // `week(monday)`
            Expr::Function(call) => parts.has(&function_name(&call.name)),
            _ => false,
        }
    }

    /// `*` or `t.*` as a value.
    pub fn bind_star_argument(
        &mut self,
        table: Option<&ObjectName>,
        scope: &Scope<'_, 'a>,
        derivation: Derivation,
        out: &mut Vec<Input>,
    ) -> ValueInfo {
        let at = table.map_or(self.start, |table| self.name_offset(table));
        let slots = table
            .map_or_else(|| scope.slots.to_vec(), |table| self.qualified_star_slots(table, scope));
        let (node, info) = self.row_as_struct(&slots);
        out.push(Input::new(node, derivation).at(at));
        if let Some(open) = open_columns(&slots).find(|open| !open.may_be_empty) {
            out.push(Input::new(self.unknown_shape_gap(open, at, "`*` reads"), derivation));
        }
        info
    }

    /// DISTINCT, FILTER, ORDER BY, OVER and the like.
    fn bind_call_clauses(
        &mut self,
        call: &'a ast::Function,
        scope: &Scope<'_, 'a>,
        (derivation, argument_derivation): (Derivation, Derivation),
        out: &mut Vec<Input>,
    ) -> Digest {
        let condition = derivation.through(Transform::Condition);
        let sort = derivation.through(Transform::Sort);
        let mut digest =
            Digest::of(&call.null_treatment.map(|nulls| nulls.to_string()).unwrap_or_default());
        if let FunctionArguments::List(list) = &call.parameters {
            for parameter in list.args.iter().filter_map(argument_expr) {
                self.bind_expr(parameter, scope, condition, out);
            }
        }
        if let FunctionArguments::List(list) = &call.args {
            if list.duplicate_treatment == Some(DuplicateTreatment::Distinct) {
                digest = digest.text("distinct");
            }
            for clause in &list.clauses {
                digest = digest.and(match clause {
                    Clause::OrderBy(keys) => self.bind_sort_keys(keys, scope, sort, out),
                    Clause::Where(expr)
                    | Clause::Limit(expr)
                    | Clause::Having(ast::HavingBound(_, expr)) => {
                        self.bind_expr(expr, scope, condition, out).digest
                    }
                    other => Digest::of(&other.to_string()),
                });
            }
        }
        if let Some(filter) = &call.filter {
            digest = digest.and(self.bind_expr(filter, scope, condition, out).digest);
        }
        // `percentile_cont(0.5) within group (order by x)` takes its value from `x`.
        let reads_argument = arguments(call)
            .iter()
            .any(|a| !matches!(argument_expr(a), Some(Expr::Value(_) | Expr::Array(_))));
        digest = digest.and(self.bind_sort_keys(
            &call.within_group,
            scope,
            if reads_argument { sort } else { argument_derivation },
            out,
        ));
        let keys = derivation.through(Transform::Partition);
        match &call.over {
            Some(WindowType::WindowSpec(spec)) => {
                digest.and(self.bind_window(spec, scope, keys, out))
            }
            Some(WindowType::NamedWindow(name)) => {
                digest.and(self.bind_named_window(name, scope, keys, out))
            }
            None => digest,
        }
    }

    fn bind_sort_keys(
        &mut self,
        keys: &'a [OrderByExpr],
        scope: &Scope<'_, 'a>,
        derivation: Derivation,
        out: &mut Vec<Input>,
    ) -> Digest {
        let key = |digest: Digest, key: &'a OrderByExpr| {
            digest
                .and(self.bind_expr(&key.expr, scope, derivation, out).digest)
                .and(super::rows::sort_direction_digest(key))
        };
        keys.iter().fold(Digest::default(), key)
    }

    fn bind_window(
        &mut self,
        spec: &'a WindowSpec,
        scope: &Scope<'_, 'a>,
        derivation: Derivation,
        out: &mut Vec<Input>,
    ) -> Digest {
        let mut digest = spec
            .window_name
            .as_ref()
            .map(|base| self.bind_named_window(base, scope, derivation, out))
            .unwrap_or_default();
        for key in &spec.partition_by {
            digest = digest.plus(self.bind_expr(key, scope, derivation, out).digest.text("by"));
        }
        digest = digest.and(self.bind_sort_keys(&spec.order_by, scope, derivation, out));
        if let Some(frame) = &spec.window_frame {
            for bound in [&frame.start_bound].into_iter().chain(&frame.end_bound) {
                if let WindowFrameBound::Preceding(Some(size))
                | WindowFrameBound::Following(Some(size)) = bound
                {
                    self.bind_expr(size, scope, derivation, out);
                }
            }
        }
        spec.window_frame.iter().fold(digest, |digest, frame| {
            let end = frame.end_bound.as_ref().map(ToString::to_string).unwrap_or_default();
            digest.text(&format!("{} {} {end}", frame.units, frame.start_bound))
        })
    }

    fn bind_named_window(
        &mut self,
        ident: &Ident,
        scope: &Scope<'_, 'a>,
        derivation: Derivation,
        out: &mut Vec<Input>,
    ) -> Digest {
        let name = self.name(ident);
        let Some(definition) =
            scope.windows.iter().find(|window| self.name(&window.0).eq_ignore_case(&name))
        else {
            let message = format!("there is no window `{name}`");
            let gap =
                self.gap(GapCode::Unresolved, self.offset_of(ident), message, "define the window");
            out.push(Input::new(self.add_gap(gap, []), derivation));
            return Digest::default();
        };
        self.with_depth_limit(
            |_| Digest::default(),
            |binder| match &definition.1 {
                NamedWindowExpr::NamedWindow(other) => {
                    binder.bind_named_window(other, scope, derivation, out)
                }
                NamedWindowExpr::WindowSpec(spec) => {
                    binder.bind_window(spec, scope, derivation, out)
                }
            },
        )
    }
}

/// The values of `(a, b)` or `row(a, b)`.
pub fn row_values(expr: &Expr) -> Option<Vec<&Expr>> {
    match expr {
        Expr::Tuple(values) => Some(values.iter().collect()),
        Expr::Function(call) if function_name(&call.name) == "row" => {
            arguments(call).iter().map(argument_expr).collect()
        }
        _ => None,
    }
}
