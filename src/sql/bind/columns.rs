//! Select items that stand for several columns: `COLUMNS('pattern')`, and UNNEST of a struct.

use std::ops::ControlFlow;

use regex::Regex;
use sqlparser::ast::{Expr, Function, FunctionArgExpr, SelectItem};

use super::Binder;
use super::call::{argument_expr, argument_value, arguments, function_name};
use super::expr::string_literal;
use super::graph::Derivation;
use super::relation::{Column, Scope, Slot, columns, open_columns};
use crate::catalog::Name;
use crate::sql::function::ArgumentForm;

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
        if let Expr::Function(call) = expr
            && function_name(&call.name) == "unnest"
        {
            return self.expand_struct(call, scope);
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

    /// The columns that a call of `COLUMNS` chooses among, and the pattern that they must match.
    fn picked_by(
        &mut self,
        call: &Function,
        scope: &Scope<'_, 'a>,
    ) -> Option<(Vec<Slot>, Option<Regex>)> {
        let mut picked = scope.slots.to_vec();
        match argument_value(arguments(call).first()?) {
            FunctionArgExpr::Wildcard => {}
            FunctionArgExpr::QualifiedWildcard(name) => {
                picked = self.qualified_star_slots(name, scope)
            }
            FunctionArgExpr::WildcardWithOptions(options) => {
                self.apply_exclude(&mut picked, options.opt_exclude.as_ref()?, scope)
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
