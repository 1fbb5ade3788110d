//! Calls whose arguments are arranged in a special way: those that build, change or read nested values, and look-ups.

use sqlparser::ast::{self, Expr, FunctionArg, Ident};

use super::Binder;
use super::call::{argument_expr, arguments, function_name};
use super::expr::{implicit_name, position_literal, string_literal};
use super::graph::{Derivation, Input, NodeId, Projection};
use super::inline::argument_label;
use super::nested::{json_key, json_path};
use super::relation::Scope;
use super::value_info::{Digest, ValueInfo};
use crate::catalog::Name;
use crate::ledger::{Class, Transform};
use crate::sql::function::ArgumentForm;
use crate::sql::{Code, table_name, tokens};

impl<'a> Binder<'a> {
    /// `None` if the arguments are not arranged as the form needs, and so must be bound as plain ones.
    pub fn bind_special_form(
        &mut self,
        call: &'a ast::Function,
        form: ArgumentForm,
        scope: &Scope<'_, 'a>,
        derivation: Derivation,
        out: &mut Vec<Input>,
    ) -> Option<ValueInfo> {
        let arguments = arguments(call);
        let members = match form {
            ArgumentForm::Plain => return None,
            ArgumentForm::Picked => {
                let Some(column) = self.expanding_column.clone() else {
                    return self.bind_all_picked(call, scope, derivation, out);
                };
                let at = self.name_offset(&call.name);
                self.record_site(&column, at);
                out.push(Input::new(column.node, derivation).at(at));
                return Some(column.info.clone());
            }
            ArgumentForm::Path | ArgumentForm::Keys => {
                let (document, keys) = arguments.split_first()?;
                let keys = keys.iter().map(argument_expr).collect::<Option<Vec<_>>>()?;
                let path = match keys[..] {
                    [path] if form == ArgumentForm::Path => json_path(string_literal(path)?)?,
                    _ if form == ArgumentForm::Path => return None,
                    _ => keys.into_iter().map(json_key).collect::<Option<Vec<_>>>()?.concat(),
                };
                let value = self.bind_value(argument_expr(document)?, scope);
                let (node, info) = self.member_at_path(value, &path);
                out.push(Input::new(node, derivation));
                let digest = arguments[1..]
                    .iter()
                    .fold(info.digest.text(&function_name(&call.name)), |digest, key| {
                        digest.text(&key.to_string())
                    });
                return Some(ValueInfo::unknown(digest));
            }
            ArgumentForm::Inserted => {
                let column = implicit_name(argument_expr(arguments.first()?)?)?;
                let row = Ident::with_span(column.span, super::write::UPSERT_ROW);
                return Some(self.bind_reference(&[row, column.clone()], scope, derivation, out));
            }
            ArgumentForm::Row => (arguments.iter())
                .map(|one| Some((None, argument_expr(one)?)))
                .collect::<Option<_>>()?,
            ArgumentForm::Position => {
                let position = position_literal(argument_expr(arguments.first()?)?)?;
                let at = self.name_offset(&call.name);
                let column = self.nth_column(scope.slots, position - 1, at);
                self.record_site(&column, at);
                out.push(Input::new(column.node, derivation).at(at));
                return Some(column.info.clone());
            }
            ArgumentForm::Member => {
                let [whole, key] = arguments else { return None };
                let (whole, key) = (argument_expr(whole)?, argument_expr(key)?);
                let (node, info) = match position_literal(key) {
                    Some(position) => {
                        let whole = self.bind_value(whole, scope);
                        self.nth_member(whole, position)
                    }
                    None => {
                        let name = Name::new(string_literal(key)?);
                        let whole = self.bind_value(whole, scope);
                        self.member(whole, &name)
                    }
                };
                out.push(Input::new(node, derivation));
                return Some(info);
            }
            ArgumentForm::Without | ArgumentForm::With => {
                return self.bind_edit(call, form, scope, derivation, out);
            }
            ArgumentForm::Lookup => return self.bind_lookup(call, scope, derivation, out),
            ArgumentForm::Struct => (arguments.iter())
                .map(|argument| {
                    let expr = argument_expr(argument)?;
                    let name = if let FunctionArg::Named { name, .. } = argument {
                        Some(name)
                    } else {
                        implicit_name(expr)
                    };
                    Some((name.map(|name| self.name(name)), expr))
                })
                .collect::<Option<_>>()?,
            ArgumentForm::Pairs => (arguments.chunks(2))
                .map(|pair| {
                    Some((
                        Some(Name::new(string_literal(argument_expr(&pair[0])?)?)),
                        argument_expr(pair.get(1)?)?,
                    ))
                })
                .collect::<Option<_>>()?,
        };
        Some(self.bind_struct(members, scope, derivation, out))
    }

    /// A document without the members at these paths.
    pub fn without_members(&mut self, document: NodeId, paths: &[Vec<Name>]) -> NodeId {
        let removed = paths.iter().filter(|path| path.len() == 1).map(|path| path[0].clone());
        let class =
            if paths.iter().any(|path| path.len() > 1) { Class::Inferred } else { Class::Verified };
        let rest = Input::new(document, Derivation::COPY.at_most(class));
        self.graph.merge(vec![rest.projection(Projection::AllExcept(removed.collect()))])
    }

    /// `json_remove(doc, '$.a')`, `json_set(doc, '$.a', b)` and `struct_update(s, a := b)`.
    fn bind_edit(
        &mut self,
        call: &'a ast::Function,
        form: ArgumentForm,
        scope: &Scope<'_, 'a>,
        derivation: Derivation,
        out: &mut Vec<Input>,
    ) -> Option<ValueInfo> {
        let (document, mut rest) = arguments(call).split_first()?;
        let path = |key| json_key(argument_expr(key)?).filter(|path| !path.is_empty());
        let (mut paths, mut values) = (Vec::new(), Vec::new());
        while let [first, more @ ..] = rest {
            rest = more;
            if let Some(label) = argument_label(first) {
                paths.push(vec![Name::new(label)]);
                values.push(argument_expr(first)?);
            } else if form == ArgumentForm::Without {
                paths.push(path(first)?);
            } else if let [value, more @ ..] = rest {
                paths.push(path(first)?);
                values.push(argument_expr(value)?);
                rest = more;
            } else if !matches!(argument_expr(first)?, Expr::Value(_)) {
                return None;
            }
        }
        let (node, info) = self.bind_value(argument_expr(document)?, scope);
        let mut digest = Digest::of(&function_name(&call.name)).and(info.digest);
        digest = paths.iter().flatten().fold(digest, Digest::name);
        // What is set deep inside leaves the rest of its parent as it was.
        let replaced: Vec<_> =
            paths.iter().filter(|path| values.is_empty() || path.len() == 1).cloned().collect();
        let mut nodes = vec![self.without_members(node, &replaced)];
        for (path, value) in paths.iter().zip(values) {
            let (node, value) = self.bind_value(value, scope);
            digest = digest.and(value.digest);
            nodes.push(self.wrap_in_struct(node, path));
        }
        out.push(Input::new(self.merge(nodes, Derivation::COPY), derivation));
        let has_all = |known: &crate::catalog::Type| {
            paths.iter().all(|path| known.member(&path[0]).is_some())
        };
        let data_type = info.data_type.filter(|known| form == ArgumentForm::With && has_all(known));
        Some(ValueInfo::unknown(digest).typed(data_type))
    }

    /// `dictGet('table', 'column', key, default)`.
    fn bind_lookup(
        &mut self,
        call: &'a ast::Function,
        scope: &Scope<'_, 'a>,
        derivation: Derivation,
        out: &mut Vec<Input>,
    ) -> Option<ValueInfo> {
        let given: Vec<_> = arguments(call).iter().map(argument_expr).collect::<Option<_>>()?;
        let [table, wanted, key, defaults @ ..] = &given[..] else { return None };
        let wanted = if let Expr::Tuple(several) = wanted {
            &several[..]
        } else {
            std::slice::from_ref(*wanted)
        };
        let text = string_literal(table).map_or_else(|| table.to_string(), String::from);
        let at = self.name_offset(&call.name);
        let named = |column: &Expr| match column {
            Expr::Value(value) => {
                Some((Name::new(string_literal(column)?), tokens::offset(value.span).unwrap_or(at)))
            }
            _ => None,
        };
        let wanted = wanted.iter().map(named).collect::<Option<Vec<_>>>();
        let Some((name, wanted)) = table_name(&Code { sql: &text, ..self.cx.code }).zip(wanted)
        else {
            out.push(Input::new(
                self.unsupported(at, "a look-up whose table or column is computed"),
                derivation,
            ));
            return None;
        };
        self.take_all(table);
        let relation = self.named_relation(&name, at);
        let mut digest =
            self.bind_expr(key, scope, derivation.through(Transform::Condition), out).digest;
        for (name, at) in wanted {
            let found = self.find_in_slots(&relation.slots, &name);
            let column = self.column_for_binding(found, &name, at, &relation.slots);
            self.record_site(&column, at);
            out.push(Input::new(column.node, derivation).at(at));
            digest = digest.and(column.info.digest);
        }
        for default in defaults {
            digest = digest.and(
                self.bind_expr(default, scope, derivation.through(Transform::Default), out).digest,
            );
        }
        Some(ValueInfo::unknown(digest))
    }
}
