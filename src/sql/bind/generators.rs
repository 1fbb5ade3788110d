//! Functions that make several columns out of their arguments, in FROM or in a select list.

use sqlparser::ast::{Expr, Ident, SelectItem, TableAlias, TableAliasColumnDef};

use super::Binder;
use super::call::{arguments, function_name};
use super::expr::{position_literal, string_literal};
use super::graph::{Derivation, NodeId};
use super::nested::element_of;
use super::relation::{Column, OpenColumns, Relation, Scope, Slot};
use super::table_function::TableCall;
use super::value_info::{ValueInfo, combined_digest};
use crate::catalog::{Name, UnlistedReason};
use crate::ledger::{Class, Transform};
use crate::sql::function::TableFunction;

impl<'a> Binder<'a> {
    /// The columns of a generator in a select list, unless it is given a single name.
    pub fn generated_columns(
        &mut self,
        item: &'a SelectItem,
        scope: &Scope<'_, 'a>,
    ) -> Option<Vec<Slot>> {
        let (call, names) = match item {
            SelectItem::UnnamedExpr(Expr::Function(call)) => (call, &[][..]),
            SelectItem::ExprWithAliases { expr: Expr::Function(call), aliases } => {
                (call, &aliases[..])
            }
            _ => return None,
        };
        if !self.dialect.words.generators.has(&function_name(&call.name)) {
            return None;
        }
        let column = |name: &Ident| TableAliasColumnDef { name: name.clone(), data_type: None };
        let columns = names.iter().map(column).collect();
        let alias = TableAlias { explicit: true, name: Ident::new("col"), columns, at: None };
        let call = self.table_call(&call.name, arguments(call), Some(&alias), false);
        let at = call.at;
        let relation = self.bind_table_call(call, scope).relation;
        self.row_makers.push(relation.rows.node);
        let names: Vec<_> = names.iter().map(|name| self.name(name)).collect();
        let mut slots = self.rename_columns(relation, &names, at).slots;
        // The elements of a map are two columns.
        if let ([Slot::Column(only)], []) = (&mut slots[..], &names[..]) {
            std::rc::Rc::make_mut(only).may_be_absent = true;
        }
        Some(slots)
    }

    /// `None` if the function is an ordinary one, or its arguments are not as it needs them.
    pub fn bind_special_table(
        &mut self,
        call: &TableCall<'a, '_>,
        function: &TableFunction,
        scope: &Scope<'_, 'a>,
    ) -> Option<Relation> {
        let (&first, rest) = call.arguments.split_first()?;
        let taken = Derivation::COPY.through_whole(Transform::Extract);
        if let Some(dialect) = &function.remote {
            self.bind_remote_query(first, rest.first()?, dialect)
        } else if function.keeps_input {
            self.bind_kept_input(call, scope)
        } else if function.spreads {
            let (node, array) = self.bind_step(first, scope, taken);
            let listed = call.alias.map_or(0, |alias| alias.columns.len());
            let rows = self.rows_of_elements(node, array.digest);
            let slots = self.spread_members(&[(node, array.clone())], listed);
            let slots = slots.unwrap_or_else(|| match call.alias.filter(|_| listed > 0) {
                Some(alias) => {
                    let node = self
                        .merge([node], Derivation::of(Transform::Extract).at_most(Class::Inferred));
                    let column = |def: &TableAliasColumnDef| {
                        Column::new(self.name(&def.name), node, ValueInfo::unknown(array.digest))
                            .into()
                    };
                    alias.columns.iter().map(column).collect()
                }
                None => self.struct_columns((node, element_of(array))),
            });
            Some(Relation { slots, rows })
        } else if function.by_arguments {
            let keys: Vec<_> = rest.iter().map(|key| string_literal(key)).collect::<Option<_>>()?;
            let document = self.bind_step(first, scope, taken);
            let column = |(index, key): (usize, &str)| {
                let (node, info) = self.member(document.clone(), &Name::new(key));
                Column::new(Name::new(format!("c{index}")), node, info).into()
            };
            Some(Relation::of(keys.into_iter().enumerate().map(column).collect()))
        } else if function.deals {
            let width = rest.len().div_ceil(position_literal(first)?);
            let column = |index: usize| {
                let cells = rest[index..].iter().step_by(width);
                let (nodes, all): (Vec<_>, Vec<_>) =
                    cells.map(|cell| self.bind_step(cell, scope, Derivation::COPY)).unzip();
                let info = ValueInfo::one_of(&all, "stack", self.dialect).nullable(None);
                Column::new(
                    Name::new(format!("col{index}")),
                    self.merge(nodes, Derivation::COPY),
                    info,
                )
                .into()
            };
            Some(Relation::of((0..width).map(column).collect()))
        } else {
            None
        }
    }

    /// A column for each member of these arrays' elements, or for the element if it has none. `None` unless some have
    /// members, and that makes `count` columns. A `count` of 0 is any number.
    pub fn spread_members(
        &mut self,
        arrays: &[(NodeId, ValueInfo)],
        count: usize,
    ) -> Option<Vec<Slot>> {
        let (mut slots, mut has_members) = (Vec::new(), false);
        for (node, array) in arrays {
            let element = element_of(array.clone());
            if element.data_type.as_ref().is_some_and(|known| known.members.is_some()) {
                slots.extend(self.struct_columns((*node, element)));
                has_members = true;
            } else {
                slots.push(Column::new(Name::new("col"), *node, element).into());
            }
        }
        (has_members && (count == 0 || slots.len() == count)).then_some(slots)
    }

    fn bind_kept_input(
        &mut self,
        call: &TableCall<'a, '_>,
        scope: &Scope<'_, 'a>,
    ) -> Option<Relation> {
        let input = call.arguments.iter().find_map(|argument| match argument {
            Expr::Subquery(query) => Some(query),
            _ => None,
        });
        let mut relation = self.bind_query(input?, Some(scope));
        for option in
            call.arguments.iter().filter(|argument| !matches!(argument, Expr::Subquery(_)))
        {
            self.bind_value(option, scope);
        }
        let (row, info) = self.row_as_struct(&relation.slots);
        let made = self.merge([row], Derivation::of(Transform::Compute).at_most(Class::Inferred));
        let why = UnlistedReason {
            cause: format!("the columns that `{}` adds are not known", call.name).into(),
            next: "name the columns in the query".into(),
        };
        let digest = combined_digest(&call.name, &[info]);
        relation.slots.push(OpenColumns::new(made, Some(why.into()), digest).into());
        Some(relation)
    }
}
