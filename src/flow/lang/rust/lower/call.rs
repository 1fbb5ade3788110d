//! Lowers Rust's calls and closures.

use std::sync::Arc;

use tree_sitter::Node;

use super::expr::after;
use super::{RustLowerer, code_children, copy_or_move, field, is_mut_ref, kind};
use crate::flow::ir::{Call, Expr, Function, Item, Pattern};
use crate::flow::sym::sym;

impl RustLowerer<'_> {
    /// Lowers a closure. With `move`, it gets a scope of its own with the values that it takes.
    pub(super) fn capturing(
        &mut self,
        node: Node,
        lower: impl FnOnce(&mut Self) -> Option<Function>,
    ) -> Option<Expr> {
        let since = self.state.common.accesses.len();
        let closure = Expr::Function(Arc::new(self.scoped(lower)?));
        if !node.children(&mut node.walk()).any(|token| kind(token) == "move") {
            return Some(closure);
        }
        let (used, locals) = (&self.state.common.accesses[since..], &self.state.locals);
        let mut steps = Vec::new();
        for &(_, name) in &locals.variables {
            let is_taken = used.iter().any(|(own, _)| *own == name)
                && !self.is_reference(name)
                && !locals.links.values().flatten().any(|place| place.root == name);
            if is_taken {
                steps.push(Expr::assign(Pattern::Name(name), copy_or_move(Expr::Name(name))));
            }
        }
        steps.push(closure);
        Some(Expr::Scoped(Box::new(Expr::Block(steps))))
    }

    pub(super) fn call(&mut self, node: Node) -> Option<Expr> {
        let written = field(node, "function")?;
        let list = field(node, "arguments")?;
        let mut given = code_children(list);
        given.retain(|&one| kind(one) != "attribute_item");
        let is_path = kind(written).ends_with("identifier");
        if is_path && matches!(self.standard_variant(written), Some("Some" | "Ok")) {
            return Some(self.moved(*given.last()?));
        } else if let Some(code) = self.exchange(node).or_else(|| self.closure_in_place(node)) {
            return Some(code);
        }
        let method = field(written, "function").filter(|_| kind(written) == "generic_function");
        let name = field(method.unwrap_or(written), "field");
        let at = name.map_or(self.at(node), |name| self.link_span(node, name));
        let (mut callee, mut lent) = (self.expr(written), Default::default());
        if let Expr::Member(receiver, ..) = &mut callee
            && kind(written) == "field_expression"
            && self.place(node).is_none()
        {
            self.lend(field(written, "value")?, receiver, true, &mut lent);
        }
        // `Vec::append` takes many elements, while models know the name as Python's, which takes one.
        if let (Expr::Member(_, name, _), &[only]) = (&mut callee, &given[..])
            && *name == sym!("append")
            && is_mut_ref(only)
        {
            *name = sym!("append_all");
        }
        let mut arguments = Vec::new();
        for &argument in &given {
            let mut value = self.moved(argument);
            self.lend(argument, &mut value, false, &mut lent);
            arguments.push(Item::Positional(value));
        }
        let mut_arguments = (0..given.len()).filter(|&index| is_mut_ref(given[index])).collect();
        let call = Call { callee, arguments, at, is_discarded: false, mut_arguments };
        Some(self.with_lent(Expr::Call(Box::new(call)), lent))
    }

    /// Puts a call between the steps that lend it places, and those that write them back.
    pub(super) fn with_lent(&mut self, call: Expr, [mut steps, after]: [Vec<Expr>; 2]) -> Expr {
        if after.is_empty() {
            return call;
        }
        let result = self.temporary(call, &mut steps);
        steps.extend([Expr::Block(after), Expr::Name(result)]);
        Expr::Block(steps)
    }

    /// `a.iter_mut().for_each(|b| …)` is a loop, and `a.as_mut().map(|b| …)` is an `if let`.
    fn closure_in_place(&mut self, call: Node) -> Option<Expr> {
        let (over, name @ ("for_each" | "map"), arguments) = self.method_parts(call)? else {
            return None;
        };
        let closure = *arguments.first().filter(|&&one| kind(one) == "closure_expression")?;
        let (pattern, body) =
            (field(closure, "parameters")?.named_child(0)?, field(closure, "body")?);
        if name == "for_each" {
            return self.scoped(|it| it.rewriting_loop(pattern, over, body));
        } else if !self.source(over).ends_with("as_mut()")
            || kind(pattern) != "identifier"
            || self.source(body).contains("return")
        {
            return None;
        }
        let (value, absent) = (self.expr(over), self.known_to_be_none(over));
        Some(self.scoped(|it| {
            let pattern =
                Pattern::SomeOrOk(Box::new(it.borrowing_pattern(pattern, over, Self::link)));
            let test = Expr::Matches(Box::new(pattern), Box::new(value));
            Expr::if_else(test, it.expr(body), after(absent, Expr::Null))
        }))
    }
}
