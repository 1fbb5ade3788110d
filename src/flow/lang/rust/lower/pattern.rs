//! Lowers Rust's patterns and assignment targets.

use tree_sitter::Node;

use super::place::lost;
use super::{RustLowerer, code_children, field, kind, unmoved};
use crate::flow::ir::{Expr, Item, Pattern};
use crate::flow::sym::Sym;

impl<'t> RustLowerer<'t> {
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
            "identifier" | "shorthand_field_identifier" => self.declare(self.variable_name(node)),
            "mut_pattern" => self.mutable_pattern(*all.last()?),
            "ref_pattern" | "reference_pattern" => self.pattern(*all.last()?),
            "tuple_pattern" | "slice_pattern" => {
                let tokens = node.children(&mut node.walk()).collect::<Vec<_>>();
                let members =
                    tokens.into_iter().filter(|&one| is_pattern_element(one)).collect::<Vec<_>>();
                // Without a comma, round brackets only group.
                if let ([only], "tuple_pattern") = (&members[..], kind(node))
                    && only.next_sibling().is_some_and(|next| kind(next) == ")")
                    && kind(*only) != "remaining_field_pattern"
                {
                    return Some(self.pattern(*only));
                }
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
                let since = self.state.locals.variables.len();
                let first = self.pattern(*all.first()?);
                let bound = self.state.locals.variables[since..].to_vec();
                let mut others: Vec<_> = all[1..].iter().map(|&one| self.pattern(one)).collect();
                // Each alternative binds the same variables.
                let later = self.state.locals.variables.split_off(since + bound.len());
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
        Some(match self.standard_variant(class) {
            Some("Some" | "Ok") => Pattern::SomeOrOk(Box::new(members.pop()?)),
            Some("Err") => Pattern::Err(Box::new(members.pop()?)),
            _ => Pattern::Instance(
                self.type_or_path(class),
                (0..).map(Expr::Int).zip(members).collect(),
            ),
        })
    }

    /// The last name of a path, unless it is a variant of another enum than `Option` or `Result`.
    pub(super) fn standard_variant(&self, path: Node) -> Option<&'t str> {
        let mut names = self.source(path).rsplit("::").map(str::trim);
        let last = names.next()?;
        let has_type_arguments =
            ["Result::<", "Option::<"].iter().any(|start| self.source(path).starts_with(start));
        names
            .next()
            .is_none_or(|holder| {
                matches!(holder, "Option" | "Result" | "anyhow")
                    || has_type_arguments && holder.ends_with('>')
            })
            .then_some(last)
    }

    pub(super) fn mutable_pattern(&mut self, node: Node) -> Pattern {
        let pattern = self.pattern(node);
        if let Pattern::Name(name) = pattern {
            self.state.locals.mutable.insert(name);
        }
        pattern
    }

    pub(super) fn new_variable(&mut self) -> Sym {
        self.state.locals.count += 1;
        let unique_name = Sym::new(&format!("#{}", self.state.locals.count));
        self.state.common.accesses.push((unique_name, true));
        unique_name
    }

    fn declare(&mut self, name: Sym) -> Pattern {
        let unique_name = self.new_variable();
        self.state.locals.variables.push((name, unique_name));
        Pattern::Name(unique_name)
    }

    pub(super) fn assignment(&mut self, left: Node, mut value: Expr) -> Expr {
        let at = self.at(left);
        if let Some(place) = self.write_target(left) {
            // The target may make the entry that is then set.
            let target = self.expr(left);
            return Expr::Block(vec![target, self.write(&place, value, at), Expr::Null]);
        }
        let target = self.expr(left);
        let is_through = kind(left) == "unary_expression";
        // A reference that is assigned itself no longer borrows the same place.
        if let Expr::Name(name) = &target
            && let Some(link) = self.state.locals.links.get_mut(name)
        {
            *link = None;
        }
        let pattern = self.assignment_target(target);
        if is_through || matches!(pattern, Pattern::Wildcard) && kind(left) != "identifier" {
            value = lost(value, at);
        }
        Expr::Block(vec![Expr::assign(pattern, value), Expr::Null])
    }

    fn assignment_target(&mut self, target: Expr) -> Pattern {
        match unmoved(target) {
            Expr::Name(name) => {
                self.state.common.mark_mutated(name);
                Pattern::Nonlocal(name)
            }
            Expr::Member(object, name, at) => {
                self.state.common.module.reassigned.push(name);
                Pattern::Member(*object, name, at)
            }
            Expr::Index(object, key, at) => Pattern::Index(*object, *key, at),
            Expr::Tuple(items) | Expr::List(items) => {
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
