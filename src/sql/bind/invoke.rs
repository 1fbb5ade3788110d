//! Inlines calls of the functions that the repository defines, using their summaries.

use sqlparser::ast::{Expr, FunctionArg, ObjectName};

use super::Binder;
use super::call::argument_expr;
use super::graph::{NodeId, Way};
use super::relation::{Column, Relation, Rows, Scope};
use super::traits::{self, Digest, Traits};
use crate::catalog::{Manner, Name};
use crate::ledger::Class;
use crate::sql::routine::Callee;

/// The result of an inlined call.
pub struct Invoked {
    pub node: NodeId,
    pub traits: Traits,
    pub rows: Rows,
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
            callee.has_rival = shadows_built_in && !callee.known.routine.is_temporary;
        }
        callees
    }

    /// Returns `None` unless every callee has a summary.
    pub fn invoke(
        &mut self,
        callees: &[Callee<'a>],
        arguments: &'a [FunctionArg],
        scope: &Scope<'_, 'a>,
    ) -> Option<Invoked> {
        let bodies = callees.iter().map(|callee| Some((callee, callee.returns?)));
        let bodies = bodies.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())?;
        let exprs: Vec<_> = arguments.iter().map(argument_expr).collect::<Option<_>>()?;
        let (nodes, all): (Vec<_>, Vec<_>) =
            exprs.into_iter().map(|expr| self.step(expr, scope, Way::COPY)).unzip();
        let mut results = Vec::new();
        let mut row_deps = Vec::new();
        let mut info = Traits::unknown(traits::combined("call", &all));
        for (callee, returns) in bodies {
            let routine = &callee.known.routine;
            let parameter = |(index, (argument, node))| {
                Some((routine.parameter(index, label(argument))?.name.clone(), node))
            };
            let passed: Vec<_> = arguments
                .iter()
                .zip(nodes.iter().copied())
                .enumerate()
                .filter_map(parameter)
                .collect();
            let is_sure = callees.len() == 1 && !callee.known.is_replaced && !callee.has_rival;
            let derivation =
                Way::COPY.at_most(if is_sure { Class::Verified } else { Class::Inferred });
            let (node, rows) = self.recall(&returns.value, Some((&callee.parameters, &passed)));
            results.push(self.merge([node], derivation));
            row_deps.push(self.merge([rows], derivation));
            info.digest = info.digest.and(Digest(returns.value.digest));
            info.data_type = info.data_type.or(routine.data_type(&returns.value));
            if returns.has_effects
                && let Some(read) = self.read_of(&callee.parameters)
            {
                let column = |(name, node): (Name, _)| {
                    Column::new(name, self.merge([node], derivation), Traits::default()).into()
                };
                let relation = Relation::of(passed.into_iter().map(column).collect());
                self.writes.insert(
                    0,
                    super::write::Pending {
                        table: read,
                        relation,
                        manner: Manner::Adds,
                        replaces: None,
                        deletes: false,
                    },
                );
            }
        }
        let rows = Rows { node: self.merge(row_deps, Way::COPY), digest: info.digest };
        Some(Invoked { node: self.merge(results, Way::COPY), traits: info, rows })
    }
}

/// The parameter that an argument names.
fn label(argument: &FunctionArg) -> Option<&str> {
    match argument {
        FunctionArg::Named { name, .. }
        | FunctionArg::ExprNamed { name: Expr::Identifier(name), .. } => Some(&name.value),
        _ => None,
    }
}
