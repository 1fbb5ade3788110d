//! Lowers the calls and loops that put new values in places.

use tree_sitter::Node;

use super::place::{Place, Step, method_call};
use super::{RustLowerer, code_children, field, kind};
use crate::flow::ir::{Expr, Item, Loop, Pattern};
use crate::flow::sym::{Sym, sym};

impl<'t> RustLowerer<'t> {
    /// The functions of `mem`, and the methods of `Option` and `Cell`, that put another value in a place.
    pub(super) fn exchange(&mut self, call: Node) -> Option<Expr> {
        let at = self.at(call);
        let (name, arguments, is_method) = match self.method_parts(call) {
            Some((receiver, name, rest)) => (name, [vec![receiver], rest].concat(), true),
            None => {
                let written = self.source(field(call, "function")?);
                let (holder, name) = written.rsplit_once("::").unwrap_or(("", written));
                let is_imported = || {
                    let path = self.state.imported.get(&Sym::new(written));
                    path.is_some_and(|path| path.contains(&sym!("mem")))
                };
                if !(holder.trim_end().ends_with("mem") || holder.is_empty() && is_imported()) {
                    return None;
                }
                (name.trim(), code_children(field(call, "arguments")?), false)
            }
        };
        let is_known = matches!(
            (name, arguments.len()),
            ("take", 1)
                | ("replace" | "swap" | "clone_from" | "get_or_insert" | "get_or_insert_with", 2)
        );
        let place = self.place(*arguments.first().filter(|_| is_known)?)?;
        let other = if name == "swap" { Some(self.place(arguments[1])?) } else { None };
        let mut steps = Vec::new();
        let value = self.expr(arguments[0]);
        let holder = self.temporary(value, &mut steps);
        let value = arguments.get(1).map_or(Expr::Unknown, |&given| self.moved(given));
        let given = self.temporary(value, &mut steps);
        // A method may be a cell's, which stays where it is and changes what it holds.
        let contents = |holder| match is_method {
            true => method_call(Expr::Name(holder), sym!("__held__"), Vec::new(), at),
            false => Expr::Name(holder),
        };
        let refilled = |holder, value| match is_method {
            true => {
                method_call(Expr::Name(holder), sym!("__replaced__"), vec![Expr::Name(value)], at)
            }
            false => Expr::Name(value),
        };
        let old = self.temporary(contents(holder), &mut steps);
        let with_given = |name| method_call(Expr::Name(old), name, vec![Expr::Name(given)], at);
        let value = match name {
            "swap" => contents(given),
            "clone_from" => method_call(contents(given), sym!("clone"), Vec::new(), at),
            "get_or_insert" => with_given(sym!("unwrap_or")),
            "get_or_insert_with" => with_given(sym!("unwrap_or_else")),
            _ => Expr::Name(given),
        };
        let new = self.temporary(value, &mut steps);
        steps.push(self.write(&place, refilled(holder, new), at));
        steps.extend(other.map(|other| self.write(&other, refilled(given, old), at)));
        steps.push(Expr::Name(if matches!(name, "take" | "replace") { old } else { new }));
        Some(Expr::Block(steps))
    }

    /// The collection whose elements an iterable borrows, and the method that gives them, if any.
    fn borrowed_collection(&self, over: Node) -> Option<(Place, &'t str)> {
        match self.method_parts(over) {
            Some((inner, "enumerate", _)) if self.source(inner).ends_with("iter_mut()") => {
                Some((self.place(self.method_parts(inner)?.0)?, "enumerate"))
            }
            Some((receiver, name @ ("iter_mut" | "values_mut"), _)) => {
                Some((self.place(receiver)?, name))
            }
            _ => Some((self.place(over).filter(|place| place.is_borrowed)?, "")),
        }
    }

    /// A loop that may change each element of a collection. It runs on copies, which then replace the elements, so that
    /// what every round overwrites is gone. `None` if the loop may stop early.
    pub(super) fn rewriting_loop(&mut self, pattern: Node, over: Node, body: Node) -> Option<Expr> {
        let (place, method) = self.borrowed_collection(over)?;
        if ["break", "return", "continue '"].iter().any(|jump| self.source(body).contains(jump)) {
            return None;
        }
        let at = self.at(over);
        let (mut steps, mut round) = (Vec::new(), Vec::new());
        let elements = match method {
            "values_mut" => method_call(self.read(&place, at), sym!("iter_mut"), Vec::new(), at),
            _ => self.expr(over),
        };
        let rebuilt = self.temporary(Expr::List(Vec::new()), &mut steps);
        let element = self.new_variable();
        let copy = method_call(Expr::Name(element), sym!("__copy__"), Vec::new(), at);
        let copy = self.temporary(copy, &mut round);
        let pattern = self.pattern(
            field(pattern, "pattern").filter(|_| kind(pattern) == "parameter").unwrap_or(pattern),
        );
        let pattern = match method {
            "values_mut" => Pattern::Sequence(vec![Pattern::Wildcard, pattern], None),
            _ => pattern,
        };
        self.link_to_variable(&pattern, copy);
        let since = self.state.common.accesses.len();
        // A loop of one round is where `continue` ends up.
        round.push(Expr::Loop(Box::new(Loop {
            iteration: Some((pattern, Expr::Tuple(vec![Item::Positional(Expr::Name(copy))]))),
            body: self.expr(body),
            has_carried_dependency: false,
        })));
        let changed = if method == "enumerate" {
            Expr::Name(copy).member(sym!("1"), at)
        } else {
            Expr::Name(copy)
        };
        round.push(method_call(Expr::Name(rebuilt), sym!("push"), vec![changed], at));
        steps.push(Expr::Loop(Box::new(Loop {
            iteration: Some((Pattern::Name(element), elements)),
            body: Expr::Block(round),
            has_carried_dependency: self.state.common.has_carried_dependency(since),
        })));
        let old = self.read(&place, at);
        let new = method_call(old, sym!("__refilled__"), vec![Expr::Name(rebuilt)], at);
        steps.extend([self.write(&place, new, at), Expr::Null]);
        Some(Expr::Block(steps))
    }

    /// Links the variable of any other loop to an element of the collection that it borrows.
    pub(super) fn link_element(&mut self, pattern: &Pattern, written: Node, over: Node) {
        let borrowed =
            self.borrowed_collection(over).filter(|_| matches!(pattern, Pattern::Name(_)));
        let place = borrowed.map(|(place, _)| place);
        match place {
            Some(place) => self.link_parts(pattern, Some(place.then(Step::AnyKey))),
            None if self.place(over).is_some_and(|place| place.is_borrowed) => {
                self.link_parts(pattern, None)
            }
            None => self.link(pattern, written, over),
        }
    }
}
