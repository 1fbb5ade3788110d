//! Lowers Rust's patterns and assignment targets.

use tree_sitter::Node;

use super::{RustLowerer, code_children, field, kind};
use crate::flow::ir::{Expr, Item, Pattern};
use crate::flow::sym::Sym;

impl RustLowerer<'_> {
    pub(super) fn pattern(&mut self, node: Node) -> Pattern {
        if !self.state.common.enter() {
            return Pattern::Wildcard;
        }
        let pattern = self.pattern_inner(node).unwrap_or(Pattern::Wildcard);
        self.state.common.leave();
        pattern
    }

    fn pattern_inner(&mut self, node: Node) -> Option<Pattern> {
        let all = code_children(node);
        Some(match kind(node) {
            "identifier" if self.source(node).starts_with(char::is_uppercase) => {
                Pattern::Equals(self.expr(node))
            }
            "identifier" | "shorthand_field_identifier" => self.declare(self.name(node)),
            "mut_pattern" | "ref_pattern" | "reference_pattern" => self.pattern(*all.last()?),
            "tuple_pattern" | "slice_pattern" => {
                let tokens = node.children(&mut node.walk()).collect::<Vec<_>>();
                let members =
                    tokens.into_iter().filter(|&one| is_pattern_element(one)).collect::<Vec<_>>();
                let rest = members.iter().position(|&one| self.source(one).ends_with(".."));
                Pattern::Sequence(members.into_iter().map(|one| self.pattern(one)).collect(), rest)
            }
            "tuple_struct_pattern" => self.tuple_struct_pattern(node)?,
            "struct_pattern" => {
                let members = all[1..].iter().filter_map(|&member| {
                    let name = field(member, "name")?;
                    let pattern = self.pattern(field(member, "pattern").unwrap_or(name));
                    Some((Expr::Str(self.name(name), self.at(name)), pattern))
                });
                let members = members.collect();
                Pattern::Instance(self.type_or_path(all[0]), members)
            }
            "or_pattern" => {
                let since = self.state.variables.len();
                let first = self.pattern(*all.first()?);
                let bound = self.state.variables[since..].to_vec();
                let mut others: Vec<_> = all[1..].iter().map(|&one| self.pattern(one)).collect();
                // Each alternative binds the same variables.
                let later = self.state.variables.split_off(since + bound.len());
                let same = |&(name, unique_name): &(Sym, Sym)| {
                    Some((unique_name, bound.iter().find(|(written, _)| *written == name)?.1))
                };
                let renames: Vec<_> = later.iter().filter_map(same).collect();
                for other in &mut others {
                    rename_variables(other, &renames);
                }
                Pattern::Or(std::iter::once(first).chain(others).collect())
            }
            "captured_pattern" => {
                Pattern::All(all.into_iter().map(|one| self.pattern(one)).collect())
            }
            "_" | "remaining_field_pattern" => Pattern::Wildcard,
            "range_pattern" => Pattern::Equals(Expr::Unknown),
            _ => Pattern::Equals(self.expr(node)),
        })
    }

    fn tuple_struct_pattern(&mut self, node: Node) -> Option<Pattern> {
        let tokens: Vec<_> =
            node.children(&mut node.walk()).filter(|&one| is_pattern_element(one)).collect();
        let (&class, members) = tokens.split_first()?;
        let mut members: Vec<_> = members.iter().map(|&one| self.pattern(one)).collect();
        Some(match self.source(class).rsplit("::").next() {
            Some("Some" | "Ok") => Pattern::SomeOrOk(Box::new(members.pop()?)),
            Some("Err") => Pattern::Err(Box::new(members.pop()?)),
            _ => Pattern::Instance(
                self.type_or_path(class),
                (0..).map(Expr::Int).zip(members).collect(),
            ),
        })
    }

    pub(super) fn declare(&mut self, name: Sym) -> Pattern {
        self.state.variable_count += 1;
        let unique_name = Sym::new(&format!("#{}", self.state.variable_count));
        self.state.variables.push((name, unique_name));
        self.state.common.accesses.push((unique_name, true));
        Pattern::Name(unique_name)
    }

    pub(super) fn assignment(&mut self, left: Node, value: Expr) -> Expr {
        let target = self.expr(left);
        // `*a = …` sets what `a` points at, which is known only for a parameter.
        let is_through = kind(left) == "unary_expression"
            && matches!(&target, Expr::Name(name) if !self.state.mut_parameters.contains(name) && **name != *"self");
        let is_alias =
            |it: &Self, name: &Sym| it.state.aliases.iter().any(|(_, path)| path[0] == *name);
        let is_lost = is_through && !matches!(&target, Expr::Name(name) if is_alias(self, name));
        let pattern = self.assignment_target(target);
        let value =
            match is_lost || matches!(pattern, Pattern::Wildcard) && kind(left) != "identifier" {
                true => Expr::call(
                    Expr::Name(Sym::new("__lost__")),
                    vec![Item::Positional(value)],
                    self.at(left),
                ),
                false => value,
            };
        Expr::Block(vec![Expr::assign(pattern, value), Expr::Null])
    }

    /// `a.take()`, `mem::take(&mut a)` and `mem::replace(&mut a, b)` give `a`, and set it.
    pub(super) fn take_or_replace(&mut self, callee: Node, arguments: &[Node]) -> Option<Expr> {
        let (place, other) = match (self.source(callee).trim_start_matches("std::"), arguments) {
            ("mem::take", &[place]) => (place, None),
            ("mem::replace", &[place, other]) => (place, Some(other)),
            (_, []) if self.source(field(callee, "field")?) == "take" => {
                (field(callee, "value")?, None)
            }
            _ => return None,
        };
        let inner =
            if kind(place) == "reference_expression" { field(place, "value")? } else { place };
        if !self.source(inner).chars().all(|c| c.is_alphanumeric() || "_.".contains(c)) {
            return None;
        }
        let old = self.expr(inner);
        let held = self.declare(Sym::new("taken value"));
        let result = self.identifier(Sym::new("taken value"));
        let new = other.map_or(Expr::Unknown, |other| self.expr(other));
        Some(Expr::Block(vec![Expr::assign(held, old), self.assignment(inner, new), result]))
    }

    fn assignment_target(&mut self, target: Expr) -> Pattern {
        match target {
            Expr::Name(name) => {
                self.state.common.mark_mutated(name);
                Pattern::Nonlocal(name)
            }
            Expr::Member(object, name, at) => {
                self.state.common.module.reassigned.push(name);
                Pattern::Member(*object, name, at)
            }
            Expr::Index(object, key, at) => Pattern::Index(*object, *key, at),
            Expr::Tuple(items) => {
                let each = |item| {
                    if let Item::Positional(inner) = item {
                        self.assignment_target(inner)
                    } else {
                        Pattern::Wildcard
                    }
                };
                Pattern::Sequence(items.into_iter().map(each).collect(), None)
            }
            _ => Pattern::Wildcard,
        }
    }
}

/// `_` is not a named node, but it takes up a position.
fn is_pattern_element(token: Node) -> bool {
    (token.is_named() && !token.is_extra()) || kind(token) == "_"
}

fn rename_variables(pattern: &mut Pattern, renames: &[(Sym, Sym)]) {
    match pattern {
        Pattern::Name(name) => {
            *name = renames.iter().find(|(old, _)| old == name).map_or(*name, |found| found.1)
        }
        Pattern::Sequence(all, _) | Pattern::Or(all) | Pattern::All(all) => {
            for inner in all {
                rename_variables(inner, renames);
            }
        }
        Pattern::Instance(_, all) => {
            for (_, inner) in all {
                rename_variables(inner, renames);
            }
        }
        Pattern::SomeOrOk(inner) | Pattern::Err(inner) => rename_variables(inner, renames),
        _ => {}
    }
}
