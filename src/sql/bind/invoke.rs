//! Calls of the functions that the repository defines, which are seen through.

use sqlparser::ast::{Expr, FunctionArg, ObjectName};

use super::Binder;
use super::call::argument_expr;
use super::graph::{NodeId, Way};
use super::relation::{Column, Relation, Rows, Scope};
use super::traits::{self, Digest, Traits};
use crate::catalog::{Manner, Name};
use crate::ledger::Class;
use crate::sql::routine::Callee;

/// What a call gives.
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
        // T-SQL never calls a function of the user's without its schema.
        let is_rival = is_built_in && name.qualifiers().is_empty();
        callees.retain(|_| !(is_rival && self.dialect.scripting.bare_statements));
        for callee in callees.iter_mut() {
            callee.has_rival = is_rival && !callee.known.routine.is_temporary;
        }
        callees
    }

    /// `None` unless the body of each callee has been followed.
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
        let (mut results, mut steering) = (Vec::new(), Vec::new());
        let mut traits = Traits::unknown(traits::combined("call", &all));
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
            let way = Way::COPY.at_most(if is_sure { Class::Verified } else { Class::Inferred });
            let (node, rows) = self.recall(&returns.value, Some((&callee.parameters, &passed)));
            results.push(self.merge([node], way));
            steering.push(self.merge([rows], way));
            traits.digest = traits.digest.and(Digest(returns.value.digest));
            traits.data_type = traits.data_type.or(routine.data_type(&returns.value));
            if returns.has_effects
                && let Some(read) = self.read_of(&callee.parameters)
            {
                let column = |(name, node): (Name, _)| {
                    Column::new(name, self.merge([node], way), Traits::default()).into()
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
        let rows = Rows { node: self.merge(steering, Way::COPY), digest: traits.digest };
        Some(Invoked { node: self.merge(results, Way::COPY), traits, rows })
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
