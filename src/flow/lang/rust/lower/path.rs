//! Lowers Rust's paths: imports, types, and the names of items.

use std::sync::Arc;

use tree_sitter::Node;

use super::attribute::path_expr;
use super::{RustLowerer, code_children, define_item, field, kind};
use crate::flow::ir::{Expr, Item, Operator, Span};
use crate::flow::sym::{Sym, sym};

/// The first name of a path. `self` is a module there, and never the receiver.
pub fn path_head(name: Sym) -> Expr {
    if &*name == "self" { Expr::Module(1, Vec::new()) } else { Expr::Name(name) }
}

/// A variable's name without the number of the expansion that it is from.
fn unmarked(name: Sym) -> Sym {
    name.split_once(' ').map_or(name, |(written, _)| Sym::new(written))
}

impl RustLowerer<'_> {
    /// Marks the start of a longer path if a function has that name, since the function cannot be meant.
    fn holder(&self, head: Expr) -> Expr {
        match head {
            Expr::Name(name) if self.state.functions.contains(&name) => {
                Expr::Name(Sym::new(&format!("{name}::")))
            }
            other => other,
        }
    }

    pub(super) fn imports(&mut self, node: Node, outer: &[Sym], all: &mut Vec<Expr>) {
        let text = self.text;
        let within = |inner: Option<Node>| {
            let names = inner
                .and_then(|inner| text.get(inner.byte_range()))
                .unwrap_or_default()
                .split("::")
                .map(str::trim);
            let names =
                names.filter(|name| !name.is_empty()).map(|name| name.trim_start_matches("r#"));
            outer.iter().copied().chain(names.map(Sym::new)).collect::<Vec<_>>()
        };
        let (mut path, alias) = match kind(node) {
            "use_list" | "scoped_use_list" if !self.state.common.enter() => return,
            "use_list" | "scoped_use_list" => {
                let path = within(field(node, "path"));
                for inner in code_children(field(node, "list").unwrap_or(node)) {
                    self.imports(inner, &path, all);
                }
                return self.state.common.leave();
            }
            "use_wildcard" => (within(node.named_child(0)), None),
            "use_as_clause" => (within(field(node, "path")), field(node, "alias")),
            _ => (within(Some(node)), None),
        };
        if path.len() > 1 {
            path.pop_if(|last| &**last == "self");
        }
        let Some((&first, rest)) = path.split_first() else { return };
        self.state.common.module.imports.push((first.to_string(), self.at(node)));
        let is_alone = rest.is_empty() && kind(node) != "use_wildcard";
        let head = if is_alone { path_head(first) } else { self.holder(path_head(first)) };
        let value = head.member_path(rest.iter().copied());
        let name = alias.map_or(path[path.len() - 1], |alias| self.name(alias));
        if name.starts_with(char::is_lowercase) && !rest.is_empty() && kind(node) != "use_wildcard"
        {
            self.state.imported.insert(name, path.clone());
        }
        all.push(match kind(node) {
            "use_wildcard" => Expr::GlobImport(Arc::new(value)),
            _ => define_item(name, value.lazy()),
        });
    }

    /// A type, or a path in an expression.
    pub(super) fn type_or_path(&mut self, node: Node) -> Expr {
        if !self.state.common.enter() {
            return Expr::Unknown;
        }
        let lowered = self.type_or_path_inner(node).unwrap_or_default();
        self.state.common.leave();
        lowered
    }

    fn type_or_path_inner(&mut self, node: Node) -> Option<Expr> {
        let at = self.at(node);
        Some(match kind(node) {
            "identifier" | "type_identifier" | "crate" | "super" | "self" => {
                let name = self.name(node);
                if self.state.generics.contains(&name) {
                    let bounds = self.state.bounds.iter().filter(|(own, _)| *own == name);
                    let bounds: Vec<_> = bounds.map(|(_, path)| path_expr(path)).collect();
                    match bounds.is_empty() {
                        true => Expr::TypeParameter(name),
                        false => Expr::Generic(Box::new(Expr::TypeParameter(name)), bounds),
                    }
                } else {
                    path_head(name)
                }
            }
            "primitive_type" => Expr::Name(sym!("String")),
            "scoped_identifier" | "scoped_type_identifier" => {
                let name = self.name(field(node, "name")?);
                self.state.common.used_names.insert(name);
                match field(node, "path") {
                    Some(path) => {
                        let head = self.type_or_path(path);
                        self.holder(head).member(name, at)
                    }
                    None => Expr::Module(0, vec![name]),
                }
            }
            "generic_type" | "generic_type_with_turbofish" => {
                let head = self.type_or_path(field(node, "type")?);
                Expr::Generic(Box::new(head), self.type_arguments(node))
            }
            "reference_type" | "pointer_type" | "qualified_type" | "type_binding" => {
                self.type_or_path(field(node, "type")?)
            }
            "dynamic_type" | "abstract_type" => self.type_or_path(field(node, "trait")?),
            "bounded_type" | "bracketed_type" => self.type_or_path(node.named_child(0)?),
            "array_type" => {
                let element = self.type_or_path(field(node, "element")?);
                Expr::Generic(Box::new(Expr::Name(sym!("Vec"))), vec![element])
            }
            "tuple_type" => {
                let members =
                    code_children(node).into_iter().map(|one| self.type_or_path(one)).collect();
                Expr::Generic(Box::new(Expr::Name(sym!("tuple"))), members)
            }
            "unit_type" => Expr::Null,
            _ => return None,
        })
    }

    /// The traits without arguments that bound a function's type parameters.
    pub(super) fn bounds(&self, function: Node) -> Vec<(Sym, String)> {
        let lists = code_children(function).into_iter();
        let lists = lists.filter(|&list| matches!(kind(list), "type_parameters" | "where_clause"));
        let mut all = Vec::new();
        for bounded in lists.flat_map(code_children) {
            let Some(name) = field(bounded, "name").or(field(bounded, "left")) else { continue };
            let traits = field(bounded, "bounds").map(code_children).unwrap_or_default();
            let traits = traits.into_iter().filter(|&one| kind(one).ends_with("type_identifier"));
            all.extend(traits.map(|one| (self.name(name), self.source(one).into())));
        }
        all
    }

    pub(super) fn type_arguments(&mut self, node: Node) -> Vec<Expr> {
        let all = field(node, "type_arguments").map(code_children).unwrap_or_default();
        all.into_iter()
            .filter(|&one| kind(one) != "lifetime")
            .map(|one| self.type_or_path(one))
            .collect()
    }

    /// A variable, or else an item.
    pub(super) fn identifier(&mut self, marked: Sym) -> Expr {
        let name = unmarked(marked);
        match self.variable(marked) {
            Some(unique_name) => self.state.common.read_variable(unique_name),
            None if &*name == "None" => Expr::Null,
            None => {
                self.state.common.used_names.insert(name);
                let is_type = name.starts_with(char::is_uppercase);
                if is_type {
                    Expr::Operation(Operator::UnitStruct, vec![Expr::Name(name)], Span::NOWHERE)
                } else {
                    Expr::Name(name)
                }
            }
        }
    }

    /// A macro that is defined in a function also sees the variables of that function.
    pub(super) fn variable(&self, marked: Sym) -> Option<Sym> {
        let find = |name| self.state.locals.variables.iter().rfind(|(written, _)| *written == name);
        find(marked).or_else(|| find(unmarked(marked))).map(|found| found.1)
    }

    pub(super) fn operation(&mut self, operator: Operator, node: Node) -> Expr {
        let operands = code_children(node).into_iter().map(|one| self.expr(one)).collect();
        Expr::Operation(operator, operands, self.at(node))
    }

    pub(super) fn positional_items(&mut self, list: Node) -> Vec<Item> {
        let all = code_children(list).into_iter().filter(|&one| kind(one) != "attribute_item");
        all.map(|one| Item::Positional(self.moved(one))).collect()
    }
}
