//! Walks sqlparser's trees with one visitor.
//!
//! sqlparser's own `visit_*` functions compile a walk of its whole grammar for each closure, which
//! costs many seconds of every release build. So does cloning or comparing one of its expressions.

use std::ops::ControlFlow;

use sqlparser::ast::{Expr, ObjectName, Visit, Visitor};

enum Walk<'a> {
    Expressions(&'a mut dyn FnMut(&Expr) -> ControlFlow<()>),
    Relations(&'a mut dyn FnMut(&ObjectName) -> ControlFlow<()>),
}

impl Visitor for Walk<'_> {
    type Break = ();

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
        match self {
            Self::Expressions(visit) => visit(expr),
            Self::Relations(_) => ControlFlow::Continue(()),
        }
    }

    fn pre_visit_relation(&mut self, name: &ObjectName) -> ControlFlow<()> {
        match self {
            Self::Expressions(_) => ControlFlow::Continue(()),
            Self::Relations(visit) => visit(name),
        }
    }
}

pub fn expressions(
    tree: &impl Visit,
    mut visit: impl FnMut(&Expr) -> ControlFlow<()>,
) -> ControlFlow<()> {
    tree.visit(&mut Walk::Expressions(&mut visit))
}

pub fn relations(
    tree: &impl Visit,
    mut visit: impl FnMut(&ObjectName) -> ControlFlow<()>,
) -> ControlFlow<()> {
    tree.visit(&mut Walk::Relations(&mut visit))
}
