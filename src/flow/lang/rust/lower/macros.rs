//! Lowers Rust's macro calls. Their arguments come as flat tokens, and are parsed again. A macro is
//! then treated as a function whose name ends in `!`.

use std::sync::Arc;

use tree_sitter::Node;

use super::attribute::split_arguments;
use super::{GRAMMAR, RustLowerer, code_children, field, kind, unmoved};
use crate::flow::ir::{Expr, Item, Span};
use crate::flow::lower::conventions::CONVENTIONS;
use crate::flow::sym::{Sym, sym};
use crate::limits;

/// The prefix and suffix that make an argument list parse as a whole file.
const ARGUMENT_WRAPPER: (&str, &str) = ("const A:A=f(", ");");

impl RustLowerer<'_> {
    fn macro_name(&mut self, node: Node) -> Option<Expr> {
        let marked = |name: Sym| Sym::new(&format!("{name}!"));
        match self.type_or_path(field(node, "macro")?) {
            Expr::Member(path, name, at) => Some(Expr::Member(path, marked(name), at)),
            Expr::Name(name) => Some(match self.state.imported.get(&name).map(Vec::as_slice) {
                Some(&[first, ref between @ .., last]) => {
                    let holder = super::path::path_head(first).member_path(between.iter().copied());
                    holder.member(marked(last), Span::NOWHERE)
                }
                _ => Expr::Name(marked(name)),
            }),
            _ => None,
        }
    }

    pub(super) fn macro_call(&mut self, node: Node) -> Option<Expr> {
        if let Some(expansion) = self.expanded_code(node) {
            return Some(expansion);
        }
        // Each level parses all that it holds again.
        self.state.common.is_too_deep |= self.state.macro_depth >= limits::CODE_MACROS
            || limits::nests_too_deeply(self.source(node).bytes());
        if self.state.common.is_too_deep {
            return None;
        }
        self.state.macro_depth += 1;
        let lowered = self.macro_call_inner(node);
        self.state.macro_depth -= 1;
        let name = self.source(field(node, "macro")?).rsplit("::").next()?.trim();
        let is_in = |names: &[String]| names.iter().any(|own| own == name);
        if is_in(&CONVENTIONS.rust.returning_macros) {
            Some(Expr::Return(Box::new(lowered?)))
        } else if is_in(&CONVENTIONS.rust.failing_macros) {
            Some(Expr::Propagate(Box::new(lowered?)))
        } else {
            lowered
        }
    }

    fn macro_call_inner(&mut self, node: Node) -> Option<Expr> {
        let callee = self.macro_name(node)?;
        let tree = code_children(node).pop()?;
        let groups = split_arguments(tree);
        let mut items = match &groups[..] {
            [only] if only.len() == 1 && self.is_json_literal(only[0]) => {
                vec![Item::Positional(self.json_literal(only))]
            }
            _ if let Some(items) = self.reparse_arguments(&groups) => items,
            _ if let Some(arms) = self.select_arms(&groups) => vec![Item::Positional(arms)],
            _ if let Some(code) = self.wrapped_code(&groups) => {
                return Some(Expr::call(
                    Expr::Name(sym!("__wrapped__")),
                    vec![Item::Positional(code)],
                    self.at(node),
                ));
            }
            _ => self.variables_in(&groups),
        };
        // `"{name}"` reads a variable.
        let strings =
            groups.iter().flatten().filter(|&&token| kind(token).ends_with("string_literal"));
        for (string, piece) in strings
            .take(2)
            .flat_map(|&string| {
                self.source(string).split('{').skip(1).map(move |piece| (string, piece))
            })
            .collect::<Vec<_>>()
        {
            let name = piece.split(['}', ':']).next().unwrap_or_default();
            let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
                && name.chars().all(|c| c.is_alphanumeric() || c == '_');
            let name = Sym::new(if is_name { name } else { continue });
            if !items.iter().any(|item| matches!(item, Item::Named(given, _) if *given == name)) {
                let variable = self.marked_name(name, string);
                items.push(Item::Named(name, self.identifier(variable)));
            }
        }
        // `write!(a, …)` is `a.write_fmt(format!(…))`.
        let at = self.at(node);
        if matches!(callee, Expr::Name(name) if matches!(&*name, "write!" | "writeln!"))
            && !items.is_empty()
            && let Item::Positional(target) = items.remove(0)
        {
            let text = Expr::call(Expr::Name(sym!("format!")), items, at);
            let (mut target, mut lent) = (unmoved(target), Default::default());
            if let Some(&[only]) = groups.first().map(Vec::as_slice) {
                self.lend(only, &mut target, true, &mut lent);
            }
            let write = target.member(sym!("write_fmt"), at);
            return Some(self.with_lent(Expr::call(write, vec![Item::Positional(text)], at), lent));
        }
        // `vec![a; n]`.
        let is_repeated =
            matches!(&groups[..], [only] if only.iter().any(|&token| kind(token) == ";"));
        if is_repeated && matches!(callee, Expr::Name(name) if name == sym!("vec!")) {
            return Some(Expr::call(Expr::Name(sym!("__repeated__")), items, at));
        }
        Some(Expr::call(callee, items, at))
    }

    /// A macro in item position is called with its tokens, and returns the names that it defines.
    pub(super) fn item_macro(&mut self, node: Node) -> Option<Expr> {
        if kind(node) != "macro_invocation" {
            return None;
        }
        let callee = self.macro_name(node)?;
        let tree = code_children(node).pop()?;
        if let Some(items) = self.items_in(tree) {
            return Some(Expr::Block(items));
        }
        // For `cfg_if!` and similar macros, take the first branch: features are assumed to be
        // enabled.
        let blocks = code_children(tree)
            .into_iter()
            .filter(|&token| self.is_block(token))
            .collect::<Vec<_>>();
        if let Some(items) = blocks.into_iter().find_map(|block| self.items_in(block)) {
            return Some(Expr::Block(items));
        }
        let tokens = vec![Item::Positional(self.tokens(tree))];
        Some(Expr::GlobImport(Arc::new(Expr::call(callee, tokens, self.at(node)))))
    }

    /// `None` unless the tokens between some brackets are items.
    fn items_in(&mut self, tree: Node) -> Option<Vec<Expr>> {
        let is_keyword = |token: Node| {
            matches!(kind(token), "mod" | "fn" | "struct" | "impl" | "static" | "enum")
        };
        if !tree.children(&mut tree.walk()).any(is_keyword) {
            return None;
        }
        let inside = self.text.get(tree.start_byte() + 1..tree.end_byte().checked_sub(1)?)?;
        let text = inside.replace("static ref ", "static     ");
        let parsed = GRAMMAR.parse(&text)?;
        let shift = self.offset + tree.start_byte() as i64 + 1;
        if parsed.root_node().has_error() || !self.state.common.enter() {
            return None;
        }
        let items =
            RustLowerer { text: &text, offset: shift, macros: self.macros, state: self.state }
                .items(parsed.root_node())
                .0;
        self.state.common.leave();
        Some(items)
    }

    fn tokens(&mut self, node: Node) -> Expr {
        if kind(node) != "token_tree" || !self.state.common.enter() {
            return Expr::Str(Sym::new(self.source(node).trim_matches('"')), self.at(node));
        }
        let all: Vec<_> =
            node.children(&mut node.walk()).filter(|token| !token.is_extra()).collect();
        let tokens = all.into_iter().map(|token| Item::Positional(self.tokens(token))).collect();
        self.state.common.leave();
        Expr::List(tokens)
    }

    fn is_json_literal(&self, token: Node) -> bool {
        kind(token) == "token_tree" && self.source(token).starts_with(['{', '['])
    }

    /// `{"a": b}`, as JSON is written.
    fn json_literal(&mut self, tokens: &[Node]) -> Expr {
        match *tokens {
            [tree] if self.is_json_literal(tree) && self.state.common.enter() => {
                let mut item = |group: &Vec<Node>| match group.iter().position(|&t| kind(t) == ":")
                {
                    Some(colon) => Item::Keyed(
                        self.json_literal(&group[..colon]),
                        self.json_literal(&group[colon + 1..]),
                    ),
                    None => Item::Positional(self.json_literal(group)),
                };
                let items = split_arguments(tree).iter().map(&mut item).collect();
                self.state.common.leave();
                if self.source(tree).starts_with('{') {
                    Expr::Map(items)
                } else {
                    Expr::List(items)
                }
            }
            _ => self.reparse_expr(tokens),
        }
    }

    pub(super) fn reparse_expr(&mut self, tokens: &[Node]) -> Expr {
        match self.reparse_arguments(&[tokens.to_vec()]).and_then(|mut items| items.pop()) {
            Some(Item::Positional(value) | Item::Named(_, value)) => value,
            _ => Expr::Unknown,
        }
    }

    /// `None` if the tokens are not a list of expressions.
    fn reparse_arguments(&mut self, groups: &[Vec<Node>]) -> Option<Vec<Item>> {
        if let Some(items) = self.simple_arguments(groups) {
            return Some(items);
        }
        let start = groups.first()?.first()?.start_byte();
        let mut text = self.text.get(start..groups.last()?.last()?.end_byte())?.to_owned();
        for group in groups {
            for (index, &token) in group.iter().enumerate() {
                // Rewrite the syntax of logging macros: the `%` and `?` sigils, and `target:`.
                let starts_value = index == 0 || kind(group[index - 1]) == "=";
                let instead = match kind(token) {
                    "%" | "?" if starts_value => " ",
                    ":" if index == 1 => "=",
                    ";" => ",",
                    _ => continue,
                };
                text.replace_range(token.start_byte() - start..token.end_byte() - start, instead);
            }
        }
        let text = format!("{}{text}{}", ARGUMENT_WRAPPER.0, ARGUMENT_WRAPPER.1);
        let tree = GRAMMAR.parse(&text).filter(|tree| !tree.root_node().has_error())?;
        let list = field(field(tree.root_node().named_child(0)?, "value")?, "arguments")?;
        let shift = self.offset + start as i64 - ARGUMENT_WRAPPER.0.len() as i64;
        let mut inner =
            RustLowerer { text: &text, offset: shift, macros: self.macros, state: self.state };
        let item = |node: Node| match field(node, "left").zip(field(node, "right")) {
            Some((name, value)) if kind(node) == "assignment_expression" => {
                Item::Named(inner.name(name), inner.expr(value))
            }
            _ => Item::Positional(inner.moved(node)),
        };
        Some(code_children(list).into_iter().map(item).collect())
    }

    /// Names and literals need no second parse.
    fn simple_arguments(&mut self, groups: &[Vec<Node>]) -> Option<Vec<Item>> {
        let is_simple = |group: &Vec<Node>| matches!(group[..], [only] if kind(only) == "identifier" || kind(only).ends_with("literal"));
        groups
            .iter()
            .all(is_simple)
            .then(|| groups.iter().map(|one| Item::Positional(self.moved(one[0]))).collect())
    }

    /// Guesses the code that a macro with custom syntax runs: one of its blocks, or what follows
    /// `=>`.
    fn wrapped_code(&mut self, groups: &[Vec<Node>]) -> Option<Expr> {
        let tokens = groups.concat();
        let mut code: Vec<_> = tokens
            .iter()
            .filter(|&&token| self.is_block(token))
            .map(|&block| vec![block])
            .collect();
        if code.is_empty() {
            let arrow = tokens.iter().position(|&token| kind(token) == "=>")?;
            code.push(tokens[arrow + 1..].to_vec());
        }
        let arms: Vec<_> =
            code.iter().map(|tokens| (Expr::Unknown, self.reparse_expr(tokens))).collect();
        arms.iter()
            .all(|(_, body)| !matches!(body, Expr::Unknown))
            .then(|| Expr::If(arms, Box::new(Expr::Null)))
    }

    fn is_block(&self, token: Node) -> bool {
        kind(token) == "token_tree" && self.source(token).starts_with('{')
    }

    /// The variables that some tokens name.
    fn variables_in(&mut self, groups: &[Vec<Node>]) -> Vec<Item> {
        let (mut todo, mut items): (Vec<_>, _) = (groups.concat(), Vec::new());
        while let Some(token) = todo.pop() {
            todo.extend(code_children(token));
            let name =
                (kind(token) == "identifier").then(|| self.variable(self.variable_name(token)));
            items.extend(name.flatten().map(|name| Item::Positional(Expr::Name(name))));
        }
        vec![Item::Positional(Expr::call(Expr::Name(sym!("__unread__")), items, Span::NOWHERE))]
    }

    /// `a = b => c` is read as `match b { a => c }`.
    fn select_arms(&mut self, groups: &[Vec<Node>]) -> Option<Expr> {
        let mut rest = &groups.concat()[..];
        let mut arms = Vec::new();
        let ends: Vec<_> = groups.iter().filter_map(|group| group.last().map(Node::id)).collect();
        while !rest.is_empty() {
            let arrow = rest.iter().position(|&token| kind(token) == "=>")?;
            let sign = rest[..arrow].iter().position(|&token| kind(token) == "=")?;
            let is_block = self.source(*rest.get(arrow + 1)?).starts_with('{');
            let length =
                rest[arrow + 1..].iter().position(|last| is_block || ends.contains(&last.id()))?;
            let pattern = self.token_text(&rest[..sign]);
            let value = self.reparse_expr(&rest[sign + 1..arrow]);
            let text = format!("fn f({pattern}:A){{}}");
            let tree = GRAMMAR.parse(&text)?;
            let list = field(tree.root_node().named_child(0)?, "parameters");
            let shift = self.offset + rest[0].start_byte() as i64 - "fn f(".len() as i64;
            let pattern =
                RustLowerer { text: &text, offset: shift, macros: self.macros, state: self.state }
                    .parameters(list)
                    .0
                    .pop()?
                    .pattern;
            let body = self.reparse_expr(&rest[arrow + 1..arrow + 2 + length]);
            arms.push((Expr::Unknown, Expr::Block(vec![Expr::assign(pattern, value), body])));
            rest = &rest[arrow + 2 + length..];
        }
        Some(Expr::If(arms, Box::new(Expr::Null)))
    }
}
