//! Lowers Rust's attributes to options of a type or a field, and to decorators of a function.

use std::sync::Arc;

use tree_sitter::Node;

use super::{GRAMMAR, RustLowerer, field, kind};
use crate::flow::ir::{Expr, Function, ImplBlock, Item, Span};
use crate::flow::lower::conventions::CONVENTIONS;
use crate::flow::sym::Sym;

#[derive(Default)]
pub struct Attributes {
    pub is_test: bool,
    pub path: Option<Sym>,
    /// The path of each derive.
    pub derived: Vec<String>,
    /// `#[serde(rename = "a", skip)]` is `serde = {rename: "a", skip: true}`.
    pub options: Vec<Item>,
    pub decorators: Vec<Expr>,
}

impl Attributes {
    pub fn has_option(&self, name: &str) -> bool {
        self.options.iter().any(|item| matches!(item, Item::Named(own, _) if **own == *name))
    }

    pub fn derives(&self, name: &str) -> bool {
        self.derived.iter().any(|path| path.rsplit("::").next() == Some(name))
    }
}

/// An empty `impl` of a type's derives, which names them again once every module has been loaded.
pub fn late_derives(name: Sym, attributes: &Attributes) -> Expr {
    let each: Vec<_> =
        attributes.derived.iter().map(|path| (Expr::Unknown, path_expr(path))).collect();
    if each.is_empty() {
        return Expr::Null;
    }
    Expr::Impl(Arc::new(ImplBlock {
        target: Expr::Name(name),
        interface: Some(Expr::If(each, Box::new(Expr::Null))),
        body: Vec::new(),
        bindings: Vec::new(),
    }))
}

/// A library's class, by the dotted name that its model has.
pub fn modelled_class(path: &str) -> Expr {
    let mut names = path.split('.').map(Sym::new);
    Expr::Module(0, Vec::from_iter(names.next())).member_path(names)
}

/// Adds an option. Lists of one name are joined, and any other repeated option may have each of its values.
fn add_option(all: &mut Vec<Item>, option: Item) {
    let Item::Named(name, value) = option else { return all.push(option) };
    let earlier = all.iter_mut().find_map(|item| match item {
        Item::Named(own, value) if *own == name => Some(value),
        _ => None,
    });
    match (earlier, value) {
        (None, value) => all.push(Item::Named(name, value)),
        (Some(Expr::Map(earlier)), Expr::Map(more)) => {
            for item in more {
                add_option(earlier, item);
            }
        }
        (Some(Expr::If(choices, _)), value) => choices.push((Expr::Unknown, value)),
        (Some(earlier), value) => {
            *earlier = Expr::if_else(Expr::Unknown, value, std::mem::take(earlier))
        }
    }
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
                all.derived.extend(groups.iter().map(|group| self.token_text(group).into()))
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
                let paths = CONVENTIONS.rust.path_options.get(name).map_or(&[][..], Vec::as_slice);
                let value = match given {
                    Some(tree) if kind(tree) == "token_tree" => {
                        Expr::Map(self.options(&groups, true, paths))
                    }
                    Some(value) => self.option_value(&[value], true),
                    None => Expr::Bool(true),
                };
                add_option(&mut all.options, Item::Named(Sym::new(name), value));
                let arguments = self.options(&groups, false, &[]);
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

    /// `paths` are the names of the options that hold a path.
    fn options(&mut self, groups: &[Vec<Node>], is_code: bool, paths: &[String]) -> Vec<Item> {
        let mut all = Vec::new();
        for group in groups {
            let option = match &group[..] {
                [name, value @ ..] if paths.iter().any(|own| own == self.source(*name)) => {
                    Item::Named(self.name(*name), self.path_option(value))
                }
                _ => self.option(group, is_code),
            };
            add_option(&mut all, option);
        }
        all
    }

    /// `= "a::B"` or `(a::B)`, as a function, since what it names may be defined further on.
    fn path_option(&mut self, tokens: &[Node]) -> Expr {
        let written = self.token_text(tokens).trim_matches(['=', ' ', '"']);
        let path =
            written.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(written);
        let text = format!("type A={path};");
        let tree = GRAMMAR.parse(&text).filter(|tree| !tree.root_node().has_error());
        let declared =
            tree.as_ref().and_then(|tree| field(tree.root_node().named_child(0)?, "type"));
        let start = tokens.first().map_or(0, Node::start_byte);
        let offset = self.offset + start as i64 - "type A".len() as i64;
        let mut inner = RustLowerer { text: &text, offset, macros: self.macros, state: self.state };
        let value = declared.map_or(Expr::Unknown, |declared| inner.type_or_path(declared));
        Expr::Function(Arc::new(Function::closure(Vec::new(), value, Span::NOWHERE)))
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
                let items = self.options(&split_arguments(tree), is_code, &[]);
                self.state.common.leave();
                Expr::Map(items)
            }
            _ if is_code => self.reparse_expr(tokens),
            _ => Expr::Str(Sym::new(self.token_text(tokens)), Span::NOWHERE),
        }
    }
}

pub fn path_expr(path: &str) -> Expr {
    let mut names = path.split("::").map(str::trim).filter(|name| !name.is_empty()).map(Sym::new);
    let first = names.next().map_or(Expr::Unknown, Expr::Name);
    first.member_path(names)
}
