//! Select items that stand for several columns: `COLUMNS('pattern')`, and UNNEST of a struct.

use std::ops::ControlFlow;

use regex::Regex;
use sqlparser::ast::{Expr, Function, FunctionArgExpr, SelectItem};

use super::Binder;
use super::call::{argument_expr, argument_value, arguments, function_name};
use super::expr::{position_literal, string_literal};
use super::graph::{Derivation, Input};
use super::relation::{Column, Scope, Slot, columns, open_columns};
use super::star::like_pattern;
use super::value_info::ValueInfo;
use crate::catalog::Name;
use crate::ledger::Transform;
use crate::sql::function::ArgumentForm;
use crate::sql::rewrite::marker;

impl<'a> Binder<'a> {
    pub fn expand_select_item(
        &mut self,
        item: &'a SelectItem,
        scope: &Scope<'_, 'a>,
    ) -> Option<Vec<Slot>> {
        self.dialect
            .function("columns")
            .filter(|function| function.form == ArgumentForm::Picked)?;
        let (expr, alias) = match item {
            SelectItem::UnnamedExpr(expr) => (expr, None),
            SelectItem::ExprWithAlias { expr, alias } => (expr, Some(alias)),
            _ => return None,
        };
        match expr {
            Expr::Function(call) if function_name(&call.name) == "unnest" => {
                return self.expand_struct(call, scope);
            }
            Expr::Function(call)
                if function_name(&call.name) == marker::COLUMN && alias.is_none() =>
            {
                let position = position_literal(argument_expr(arguments(call).first()?)?)?;
                let name = self
                    .nth_column(scope.slots, position - 1, self.name_offset(&call.name))
                    .name
                    .clone();
                return Some(vec![
                    self.bind_output_column(expr, None, 0, scope).renamed(name).into(),
                ]);
            }
            _ => {}
        }
        let mut found = None;
        _ = super::visit::expressions(expr, |inner| match inner {
            Expr::Function(call) if function_name(&call.name) == "columns" => {
                found = Some((self.name_offset(&call.name), self.picked_by(call, scope)));
                ControlFlow::Break(())
            }
            _ => ControlFlow::Continue(()),
        });
        let (at, picked) = found?;
        let Some((picked, pattern)) = picked else {
            return Some(self.opaque_relation(at, "this form of COLUMNS").slots);
        };
        let mut slots = Vec::new();
        for column in columns(&picked) {
            let groups = pattern.as_ref().map(|pattern| pattern.captures(column.name.text()));
            if matches!(groups, Some(None)) {
                continue;
            }
            // `\1` in the alias is what the pattern's first group took.
            let group = |index| {
                groups
                    .iter()
                    .flatten()
                    .find_map(|groups| groups.get(index))
                    .map_or(&**column.name.text(), |found| found.as_str())
            };
            let name = alias.map(|alias| {
                (0..10).fold(alias.value.clone(), |name, index| {
                    name.replace(&format!("\\{index}"), group(index))
                })
            });
            self.expanding_column = Some(column.clone());
            let (node, info) = self.bind_step(expr, scope, Derivation::COPY);
            let name = name.or_else(|| self.called_name(expr, &column.name));
            slots.push(
                Column {
                    at: Some(at),
                    ..Column::new(name.map_or(column.name.clone(), Name::new), node, info)
                }
                .into(),
            );
        }
        self.expanding_column = None;
        for open in open_columns(&picked) {
            let node = self.unknown_shape_gap(open, at, "COLUMNS picks among");
            slots.push(super::relation::OpenColumns::new(node, None, open.digest).into());
        }
        Some(slots)
    }

    /// `sum(a)`, for the column `a` of `sum(columns(*))`, where the dialect names it so.
    fn called_name(&self, expr: &Expr, column: &Name) -> Option<String> {
        let Expr::Function(call) = expr else { return None };
        let inner = argument_expr(arguments(call).first()?)?;
        (self.dialect.names_picked_after_functions && function_name(&call.name) != "columns").then(
            || {
                format!(
                    "{}({})",
                    call.name,
                    self.called_name(inner, column).unwrap_or(column.to_string())
                )
            },
        )
    }

    /// A call of `COLUMNS` that makes no columns of its own reads all that it picks.
    pub fn bind_all_picked(
        &mut self,
        call: &Function,
        scope: &Scope<'_, 'a>,
        derivation: Derivation,
        out: &mut Vec<Input>,
    ) -> Option<ValueInfo> {
        let at = self.name_offset(&call.name);
        let Some((mut picked, pattern)) = self.picked_by(call, scope) else {
            out.push(Input::new(self.unsupported(at, "this form of COLUMNS"), derivation));
            return Some(ValueInfo::default());
        };
        let fits = |column: &Column| {
            pattern.as_ref().is_none_or(|pattern| pattern.is_match(column.name.text()))
        };
        picked.retain(|slot| slot.column().is_none_or(|column| fits(column)));
        let (node, info) = self.row_as_struct(&picked);
        out.push(Input::new(node, derivation.through(Transform::Compute)).at(at));
        for open in open_columns(&picked) {
            out.push(Input::new(
                self.unknown_shape_gap(open, at, "COLUMNS picks among"),
                derivation,
            ));
        }
        Some(ValueInfo::unknown(info.digest))
    }

    /// The columns that a call of `COLUMNS` chooses among, and the pattern that they must match.
    fn picked_by(
        &mut self,
        call: &Function,
        scope: &Scope<'_, 'a>,
    ) -> Option<(Vec<Slot>, Option<Regex>)> {
        let mut picked: Vec<_> =
            scope.slots.iter().filter(|slot| !slot.is_hidden()).cloned().collect();
        match argument_value(arguments(call).first()?) {
            FunctionArgExpr::Wildcard => {}
            FunctionArgExpr::QualifiedWildcard(name) => {
                picked = self.qualified_star_slots(name, scope)
            }
            FunctionArgExpr::WildcardWithOptions(options) if options.opt_replace.is_none() => {
                self.leave_out(&mut picked, options, scope)
            }
            FunctionArgExpr::WildcardWithOptions(_) => return None,
            FunctionArgExpr::Expr(Expr::Lambda(lambda)) => {
                let Expr::Like { negated: false, pattern, .. } = &*lambda.body else { return None };
                self.take_all(&lambda.body);
                lambda.params.iter().for_each(|parameter| self.take(&parameter.name));
                return Some((picked, Some(like_pattern(string_literal(pattern)?)?)));
            }
            FunctionArgExpr::Expr(Expr::Array(list)) => {
                let names: Vec<_> =
                    list.elem.iter().filter_map(string_literal).map(Name::new).collect();
                picked
                    .retain(|slot| slot.column().is_none_or(|column| names.contains(&column.name)));
            }
            FunctionArgExpr::Expr(given) => {
                return Some((picked, Some(Regex::new(string_literal(given)?).ok()?)));
            }
        }
        Some((picked, None))
    }

    fn expand_struct(&mut self, call: &'a Function, scope: &Scope<'_, 'a>) -> Option<Vec<Slot>> {
        let value =
            self.bind_step(argument_expr(arguments(call).first()?)?, scope, Derivation::COPY);
        let known = value.1.data_type.as_ref().filter(|known| known.members.is_some())?;
        let is_recursive = arguments(call).len() > 1;
        (is_recursive || known.name.as_deref().is_none_or(|name| !name.ends_with(']')))
            .then(|| self.struct_columns(value))
    }
}
