//! Inlines calls of the functions that the repository defines, using their summaries.

use sqlparser::ast::{Expr, FunctionArg, ObjectName};

use super::Binder;
use super::call::argument_expr;
use super::graph::{Derivation, NodeId};
use super::relation::{Column, Relation, RowDeps, Scope};
use super::value_info::{self, Digest, ValueInfo};
use crate::catalog::{Name, Origin, WriteMode};
use crate::ledger::Class;
use crate::sql::routine::Callee;

/// The result of an inlined call.
pub struct InlinedCall {
    pub node: NodeId,
    pub info: ValueInfo,
    pub rows: RowDeps,
}

impl<'a> Binder<'a> {
    /// The routines that a call may mean.
    pub fn callees(&self, name: &ObjectName, count: usize, is_built_in: bool) -> Vec<Callee<'a>> {
        if self.cx.routines.is_empty() {
            return Vec::new();
        }
        let Some((name, _)) = self.table_name(name) else { return Vec::new() };
        let mut callees = self.cx.routines.callees(self.cx.tables, self.cx.namespace, &name, count);
        // T-SQL never calls a user-defined function without its schema.
        let shadows_built_in = is_built_in && name.qualifiers().is_empty();
        if shadows_built_in && self.dialect.scripting.bare_statements {
            callees.clear();
        }
        for callee in callees.iter_mut() {
            callee.conflicts_with_built_in =
                shadows_built_in && !callee.definition.routine.is_temporary;
        }
        callees
    }

    /// The row of a table variable that is passed whole.
    fn table_argument(&mut self, expr: &Expr) -> Option<(NodeId, ValueInfo)> {
        let Expr::Identifier(ident) = expr else { return None };
        if !ident.value.starts_with('@') || self.cx.variables.get(&ident.value).is_some() {
            return None;
        }
        let name = Name::new(&*ident.value).into();
        let table = self.cx.tables.catalog().find(self.cx.namespace, &name).table;
        self.cx.tables.definition(&table).filter(|table| table.origin == Origin::Temporary)?;
        let relation = self.named_relation(&name, self.offset_of(ident));
        Some(self.row_as_struct(&relation.slots))
    }

    /// Returns `None` unless every callee has a summary.
    pub fn inline_call(
        &mut self,
        callees: &[Callee<'a>],
        arguments: &'a [FunctionArg],
        scope: &Scope<'_, 'a>,
    ) -> Option<InlinedCall> {
        let bodies = callees.iter().map(|callee| Some((callee, callee.returns?)));
        let bodies = bodies.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())?;
        let exprs: Vec<_> = arguments.iter().map(argument_expr).collect::<Option<_>>()?;
        let bind = |expr| {
            self.table_argument(expr)
                .unwrap_or_else(|| self.bind_step(expr, scope, Derivation::COPY))
        };
        let (nodes, all): (Vec<_>, Vec<_>) = exprs.into_iter().map(bind).unzip();
        let mut results = Vec::new();
        let mut row_deps = Vec::new();
        let mut info = ValueInfo::unknown(value_info::combined_digest("call", &all));
        for (callee, returns) in bodies {
            let routine = &callee.definition.routine;
            let parameter = |(index, (argument, node))| {
                Some((routine.parameter(index, argument_label(argument))?.name.clone(), node))
            };
            let passed: Vec<_> = arguments
                .iter()
                .zip(nodes.iter().copied())
                .enumerate()
                .filter_map(parameter)
                .collect();
            let is_sure = callees.len() == 1
                && !callee.definition.is_replaced
                && !callee.conflicts_with_built_in;
            let derivation =
                Derivation::COPY.at_most(if is_sure { Class::Verified } else { Class::Inferred });
            let (node, rows) =
                self.import_value(&returns.value, Some((&callee.parameters, &passed)));
            results.push(self.merge([node], derivation));
            row_deps.push(self.merge([rows], derivation));
            info.digest = info.digest.and(Digest(returns.value.digest));
            info.data_type = info.data_type.or(routine.data_type(&returns.value));
            if returns.has_effects
                && let Some(read) = self.read_of(&callee.parameters)
            {
                let column = |(name, node): (Name, _)| {
                    Column::new(name, self.merge([node], derivation), ValueInfo::default()).into()
                };
                let relation = Relation::of(passed.into_iter().map(column).collect());
                self.writes.insert(
                    0,
                    super::write::PendingWrite {
                        table: read,
                        relation,
                        mode: WriteMode::Append,
                        replaces: None,
                        deletes: false,
                    },
                );
            }
        }
        let rows = RowDeps { node: self.merge(row_deps, Derivation::COPY), digest: info.digest };
        Some(InlinedCall { node: self.merge(results, Derivation::COPY), info, rows })
    }
}

/// The parameter that an argument names.
pub fn argument_label(argument: &FunctionArg) -> Option<&str> {
    match argument {
        FunctionArg::Named { name, .. }
        | FunctionArg::ExprNamed { name: Expr::Identifier(name), .. } => Some(&name.value),
        _ => None,
    }
}
