//! Lowers Rust's attributes to options of a type or a field, and to decorators of a function.

use tree_sitter::Node;

use super::{RustLowerer, field, kind};
use crate::flow::ir::{Expr, Item, Span};
use crate::flow::lower::conventions::CONVENTIONS;
use crate::flow::sym::Sym;

#[derive(Default)]
pub struct Attributes {
    pub is_test: bool,
    pub path: Option<Sym>,
    pub derived: Vec<Expr>,
    /// `#[serde(rename = "a", skip)]` is `serde = {rename: "a", skip: true}`.
    pub options: Vec<Item>,
    pub decorators: Vec<Expr>,
}

/// The tokens inside a pair of brackets, cut at commas.
pub fn split_arguments(tree: Node<'_>) -> Vec<Vec<Node<'_>>> {
    let all: Vec<_> = tree.children(&mut tree.walk()).filter(|token| !token.is_extra()).collect();
    let inside = all.get(1..all.len().saturating_sub(1)).unwrap_or_default();
    let groups = inside.split(|&token| kind(token) == ",").filter(|group| !group.is_empty());
    groups.map(<[_]>::to_vec).collect()
}

impl RustLowerer<'_> {
    pub(super) fn attribute(&mut self, item: Node, attributes: &mut Attributes) {
        let Some(node) = item.named_child(0) else { return };
        let Some(name) = node.named_child(0) else { return };
        let given = field(node, "arguments").or(field(node, "value"));
        self.add_attribute(self.source(name), given, self.at(node), attributes);
    }

    fn add_attribute(&mut self, name: &str, given: Option<Node>, at: Span, all: &mut Attributes) {
        let groups = given
            .filter(|&node| kind(node) == "token_tree")
            .map(split_arguments)
            .unwrap_or_default();
        match name {
            "doc" | "allow" | "inline" | "must_use" | "expect" => {}
            "cfg" => all.is_test |= given.is_some_and(|tree| self.source(tree) == "(test)"),
            "path" => all.path = given.map(|value| Sym::new(self.source(value).trim_matches('"'))),
            "derive" => {
                all.derived.extend(groups.iter().map(|group| path_expr(self.token_text(group))))
            }
            _ if name == "test" || name.ends_with("::test") => all.is_test = true,
            // Features are assumed to be enabled.
            "cfg_attr" if self.state.common.enter() => {
                for group in groups.iter().skip(1) {
                    let (name, given) = match group.split_last() {
                        Some((&tree, name)) if kind(tree) == "token_tree" => (name, Some(tree)),
                        _ => (&group[..], None),
                    };
                    self.add_attribute(self.token_text(name), given, at, all);
                }
                self.state.common.leave();
            }
            _ => {
                let value =
                    given.map_or(Expr::Bool(true), |given| self.option_value(&[given], true));
                all.options.push(Item::Named(Sym::new(name), value));
                let arguments = groups.iter().map(|group| self.option(group, false)).collect();
                all.decorators.push(Expr::call(path_expr(name), arguments, at));
            }
        }
    }

    /// The text from the first of some tokens to the last.
    pub(super) fn token_text<'t>(&self, tokens: &[Node]) -> &'t str
    where
        Self: 't,
    {
        let range = tokens.first().zip(tokens.last()).map(|(a, b)| a.start_byte()..b.end_byte());
        range.and_then(|range| self.text.get(range)).unwrap_or_default()
    }

    fn option(&mut self, group: &[Node], is_code: bool) -> Item {
        match *group {
            [only] if kind(only).ends_with("string_literal") => Item::Positional(self.expr(only)),
            [name, sign, ref value @ ..] if kind(sign) == "=" => Item::Named(
                self.name(name),
                self.option_value(
                    value,
                    is_code
                        && CONVENTIONS
                            .rust
                            .code_options
                            .iter()
                            .any(|end| self.source(name).ends_with(end)),
                ),
            ),
            [name, tree] if kind(tree) == "token_tree" => {
                Item::Named(self.name(name), self.option_value(&[tree], false))
            }
            _ => Item::Named(Sym::new(self.token_text(group)), Expr::Bool(true)),
        }
    }

    /// If `is_code`, the tokens may be an expression, and are lowered as one.
    fn option_value(&mut self, tokens: &[Node], is_code: bool) -> Expr {
        match *tokens {
            [only] if kind(only).ends_with("literal") => self.expr(only),
            [tree] if kind(tree) == "token_tree" && self.state.common.enter() => {
                let items =
                    split_arguments(tree).iter().map(|group| self.option(group, is_code)).collect();
                self.state.common.leave();
                Expr::Map(items)
            }
            _ if is_code => self.reparse_expr(tokens),
            _ => Expr::Str(Sym::new(self.token_text(tokens)), Span::NOWHERE),
        }
    }
}

fn path_expr(path: &str) -> Expr {
    let mut names = path.split("::").map(str::trim).filter(|name| !name.is_empty()).map(Sym::new);
    let first = names.next().map_or(Expr::Unknown, Expr::Name);
    first.member_path(names)
}
