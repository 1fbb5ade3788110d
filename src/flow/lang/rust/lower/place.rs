//! Places, and writes through references.
//!
//! A variable that holds a `&mut` or a guard is given the value itself, and is linked to the place that it borrows.
//! Each change of the variable is then repeated there. Nothing else can see the place while the borrow lasts.

use tree_sitter::Node;

use super::{RustLowerer, code_children, field, is_mut_ref, kind};
use crate::flow::ir::{Expr, Item, Operator, Pattern, Span};
use crate::flow::lower::conventions::CONVENTIONS;
use crate::flow::sym::{Sym, sym};

/// A longer chain is not treated as a place.
const MAX_LINKS: usize = 32;

/// A variable, or a part of one, which can be read again without effect.
#[derive(Clone)]
pub struct Place {
    pub root: Sym,
    steps: Vec<Step>,
    /// The expression gives a `&mut` to the place, and not its value.
    pub is_borrowed: bool,
}

#[derive(Clone, Copy)]
pub enum Step {
    Member(Sym),
    Position(i64),
    Key(Sym),
    KeyIn(Sym),
    AnyKey,
    /// What a lock or a cell holds.
    Held,
}

impl Place {
    fn of(root: Sym) -> Self {
        Self { root, steps: Vec::new(), is_borrowed: true }
    }

    pub(super) fn then(&self, step: Step) -> Self {
        Self { steps: [&self.steps[..], &[step]].concat(), ..*self }
    }
}

impl Step {
    fn key(self) -> Expr {
        match self {
            Self::Position(index) => Expr::Int(index),
            Self::Key(key) => Expr::Str(key, Span::NOWHERE),
            Self::KeyIn(variable) => Expr::Name(variable),
            _ => Expr::Unknown,
        }
    }
}

pub(super) fn method_call(receiver: Expr, name: Sym, arguments: Vec<Expr>, at: Span) -> Expr {
    let arguments = arguments.into_iter().map(Item::Positional).collect();
    Expr::call(receiver.member(name, at), arguments, at)
}

fn if_changed(old: Sym, new: Sym, then: Expr) -> Expr {
    let both = vec![Expr::Name(old), Expr::Name(new)];
    Expr::if_else(Expr::Operation(Operator::Differs, both, Span::NOWHERE), then, Expr::Null)
}

/// A call that leaves a gap for a value whose target is not known.
pub fn lost(value: Expr, at: Span) -> Expr {
    Expr::call(Expr::Name(sym!("__lost__")), vec![Item::Positional(value)], at)
}

impl<'t> RustLowerer<'t> {
    /// The receiver, the name and the arguments of a method call.
    pub(super) fn method_parts<'n>(
        &self,
        call: Node<'n>,
    ) -> Option<(Node<'n>, &'t str, Vec<Node<'n>>)> {
        let callee = field(call, "function").filter(|&one| kind(one) == "field_expression")?;
        let arguments = code_children(field(call, "arguments")?);
        Some((field(callee, "value")?, self.source(field(callee, "field")?), arguments))
    }

    pub(super) fn place(&self, mut node: Node) -> Option<Place> {
        let (mut steps, mut is_borrowed) = (Vec::new(), None);
        for _ in 0..MAX_LINKS {
            // The outermost link that is not seen through says whether the whole is a borrow.
            let (inner, step, borrows) = match kind(node) {
                "identifier" | "self" => {
                    let root = self.variable(self.variable_name(node)).unwrap_or(self.name(node));
                    steps.reverse();
                    let is_sure = !matches!(self.state.locals.links.get(&root), Some(None));
                    let is_borrowed = is_borrowed.unwrap_or(is_sure && self.is_reference(root));
                    return Some(Place { root, steps, is_borrowed });
                }
                "field_expression" => {
                    let name = self.name(field(node, "field")?);
                    (field(node, "value")?, Some(Step::Member(name)), Some(false))
                }
                "index_expression" => match code_children(node)[..] {
                    [holder, key] if kind(key) != "range_expression" => {
                        (holder, Some(self.key_step(key)), Some(false))
                    }
                    _ => return None,
                },
                "reference_expression" => (field(node, "value")?, None, Some(is_mut_ref(node))),
                "unary_expression" if self.source(node).starts_with('*') => {
                    (node.named_child(0)?, None, Some(false))
                }
                "parenthesized_expression" | "try_expression" | "await_expression" => {
                    (node.named_child(0)?, None, None)
                }
                "call_expression" => self.method_link(node)?,
                _ => return None,
            };
            steps.extend(step);
            (node, is_borrowed) = (inner, is_borrowed.or(borrows));
        }
        None
    }

    fn method_link<'n>(&self, call: Node<'n>) -> Option<(Node<'n>, Option<Step>, Option<bool>)> {
        let (receiver, name, arguments) = self.method_parts(call)?;
        let is_in = |names: &[String]| names.iter().any(|own| own == name);
        let known = &CONVENTIONS.rust;
        Some(match arguments[..] {
            _ if is_in(&known.unwrapping_methods) => (receiver, None, None),
            [] if is_in(&known.borrowing_methods) => (receiver, None, Some(true)),
            [] if is_in(&known.locking_methods) => (receiver, Some(Step::Held), Some(true)),
            [] if name == "first_mut" => (receiver, Some(Step::Position(0)), Some(true)),
            [] if is_in(&known.entry_methods) => (receiver, Some(Step::AnyKey), Some(true)),
            [key] if is_in(&known.entry_methods) => {
                (receiver, Some(self.key_step(key)), Some(true))
            }
            _ => return None,
        })
    }

    fn key_step(&self, mut key: Node) -> Step {
        if let Some((inner, "to_string" | "to_owned" | "into" | "clone", _)) =
            self.method_parts(key)
        {
            key = inner;
        }
        let text = self.source(key);
        match kind(key) {
            "integer_literal" => text.parse().map_or(Step::AnyKey, Step::Position),
            "string_literal" => Step::Key(Sym::new(text.trim_matches('"'))),
            "identifier" => {
                self.variable(self.variable_name(key)).map_or(Step::AnyKey, Step::KeyIn)
            }
            _ => Step::AnyKey,
        }
    }

    /// Whether a variable may hold a `&mut`.
    pub(super) fn is_reference(&self, variable: Sym) -> bool {
        let locals = &self.state.locals;
        locals.mut_parameters.contains(&variable) || locals.links.contains_key(&variable)
    }

    /// Links the variables of a pattern to the parts of its subject, if that is borrowed.
    pub(super) fn link(&mut self, pattern: &Pattern, written: Node, subject: Node) {
        let place = self.place(subject);
        let text = self.source(subject);
        match place {
            Some(place) if place.is_borrowed || self.source(written).contains("ref mut ") => {
                self.link_parts(pattern, Some(place))
            }
            None if text.contains("&mut ") || text.contains("_mut(") => {
                self.link_parts(pattern, None)
            }
            _ => {}
        }
    }

    pub(super) fn link_to_variable(&mut self, pattern: &Pattern, variable: Sym) {
        self.link_parts(pattern, Some(Place::of(variable)));
    }

    pub(super) fn link_parts(&mut self, pattern: &Pattern, place: Option<Place>) {
        let part = |step| place.as_ref().map(|place| place.then(step));
        match pattern {
            // With no place in sight, a variable that is declared `mut` most likely owns its value.
            Pattern::Name(name) if place.is_none() && self.state.locals.mutable.contains(name) => {}
            Pattern::Name(name) => _ = self.state.locals.links.insert(*name, place),
            Pattern::SomeOrOk(inner) => self.link_parts(inner, place),
            Pattern::Or(all) | Pattern::All(all) => {
                for inner in all {
                    self.link_parts(inner, place.clone());
                }
            }
            Pattern::Sequence(all, rest) => {
                for (index, inner) in all.iter().enumerate() {
                    let is_placed = rest.is_none_or(|rest| index < rest);
                    let step = if is_placed { Step::Position(index as i64) } else { Step::AnyKey };
                    self.link_parts(inner, part(step));
                }
            }
            Pattern::Instance(_, members) => {
                for (key, inner) in members {
                    let name = match key {
                        Expr::Str(name, _) => *name,
                        Expr::Int(index) => Sym::new(&index.to_string()),
                        _ => continue,
                    };
                    self.link_parts(inner, part(Step::Member(name)));
                }
            }
            _ => {}
        }
    }

    pub(super) fn read(&mut self, place: &Place, at: Span) -> Expr {
        let mut value = self.state.common.read_variable(place.root);
        for &step in &place.steps {
            value = match step {
                Step::Member(name) => value.member(name, at),
                Step::Held => method_call(value, sym!("__held__"), Vec::new(), at),
                key => Expr::Index(Box::new(value), Box::new(key.key()), at),
            };
        }
        value
    }

    /// Stores a value in a place, and in each place that is linked to it.
    pub(super) fn write(&mut self, place: &Place, mut value: Expr, at: Span) -> Expr {
        let (mut place, mut writes) = (place.clone(), Vec::new());
        for _ in 0..MAX_LINKS {
            let Some(step) = place.steps.pop() else {
                self.state.common.mark_mutated(place.root);
                writes.push(Expr::assign(Pattern::Nonlocal(place.root), value));
                value = Expr::Name(place.root);
                match self.state.locals.links.get(&place.root) {
                    Some(Some(origin)) => place = origin.clone(),
                    Some(None) if self.state.locals.untyped.contains(&place.root) => {
                        return Expr::Block(writes);
                    }
                    Some(None) => break,
                    None => return Expr::Block(writes),
                }
                continue;
            };
            let holder = self.read(&place, at);
            let target = match step {
                Step::Held => {
                    // A cell stays where it is. A lock that is only declared is replaced by the value.
                    let old = self.temporary(holder, &mut writes);
                    let held = method_call(Expr::Name(old), sym!("__holding__"), vec![value], at);
                    let new = self.temporary(held, &mut writes);
                    writes.push(self.write_if_changed(&place, old, new, at));
                    return Expr::Block(writes);
                }
                Step::Member(name) => {
                    self.state.common.module.reassigned.push(name);
                    Pattern::Member(holder, name, at)
                }
                key => Pattern::Index(holder, key.key(), at),
            };
            writes.push(Expr::assign(target, value));
            return Expr::Block(writes);
        }
        writes.push(lost(value, at));
        Expr::Block(writes)
    }

    /// `*a = value`. `None` for any other target, which needs no place.
    pub(super) fn write_target(&mut self, left: Node) -> Option<Place> {
        let place = self.place(left).filter(|_| kind(left) == "unary_expression")?;
        match place.steps.last() {
            // A member that holds a reference does not say what that borrows.
            Some(Step::Member(_)) if kind(left.named_child(0)?) == "field_expression" => None,
            None if !self.is_reference(place.root) && place.root != sym!("self") => None,
            _ => Some(place),
        }
    }

    /// Whether a pattern is `Some(name)`.
    pub(super) fn takes_any_some(&self, pattern: Node) -> bool {
        let inner =
            self.source(pattern).strip_prefix("Some(").and_then(|rest| rest.strip_suffix(')'));
        let name = inner.unwrap_or_default().trim_start_matches("ref mut ");
        name.starts_with(char::is_lowercase)
            && name.chars().all(|c| c.is_alphanumeric() || c == '_')
    }

    /// Empties a borrowed `Option` on the path where it is `None`, so that what the other path overwrites is gone.
    pub(super) fn known_to_be_none(&mut self, subject: Node) -> Option<Expr> {
        let place = self.place(subject)?;
        let is_plain = place.steps.iter().all(|step| matches!(step, Step::Member(_)));
        let is_lent = is_mut_ref(subject) || self.source(subject).ends_with("_mut()");
        (is_plain && is_lent).then(|| self.write(&place, Expr::Null, self.at(subject)))
    }

    /// Declares a variable that no source names, and adds its assignment to `steps`.
    pub(super) fn temporary(&mut self, value: Expr, steps: &mut Vec<Expr>) -> Sym {
        let name = self.new_variable();
        steps.push(Expr::assign(Pattern::Name(name), value));
        name
    }

    /// Prepares a receiver or an argument that a call may change, where the interpreter cannot see its place.
    /// It is kept in a variable, which is written back if it has changed.
    pub(super) fn lend(
        &mut self,
        node: Node,
        lowered: &mut Expr,
        is_receiver: bool,
        [before, after]: &mut [Vec<Expr>; 2],
    ) {
        let place = self.place(node);
        let is_lent = match &place {
            Some(place) if kind(node) == "identifier" => {
                self.state.locals.links.contains_key(&place.root)
                    && !self.state.locals.untyped.contains(&place.root)
            }
            Some(place) => {
                let is_plain = place.steps.iter().all(|step| matches!(step, Step::Member(_)))
                    && matches!(lowered, Expr::Name(_) | Expr::Member(..));
                !is_plain && (place.is_borrowed || is_receiver && kind(node) == "index_expression")
            }
            None => self
                .method_parts(node)
                .is_some_and(|(_, name, _)| name.ends_with("_mut") && name != "iter_mut"),
        };
        if !is_lent {
            return;
        }
        let old = self.temporary(std::mem::take(lowered), before);
        let new = self.temporary(Expr::Name(old), before);
        *lowered = Expr::Name(new);
        after.push(match place {
            Some(place) => self.write_if_changed(&place, old, new, self.at(node)),
            None => if_changed(old, new, lost(Expr::Name(new), self.at(node))),
        });
    }

    fn write_if_changed(&mut self, place: &Place, old: Sym, new: Sym, at: Span) -> Expr {
        if !self.state.common.enter() {
            return Expr::Null;
        }
        let write = self.write(place, Expr::Name(new), at);
        self.state.common.leave();
        if_changed(old, new, write)
    }
}
