//! Lowers Rust's items.
//!
//! `Option` and `Result` are transparent: `Some(a)` and `Ok(a)` are `a`. Each variable is renamed
//! to a unique `#n`, so that it shadows neither an item nor an earlier variable.

mod attribute;
mod call;
mod define;
mod expr;
mod macros;
mod own_macros;
mod path;
mod pattern;
mod place;
mod rewrite;
mod rules;
mod tokens;

use std::ops::Range;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use rustc_hash::{FxHashMap, FxHashSet};
use tree_sitter::Node;

use crate::flow::ir::{
    Binding, Class, Expr, Function, ImplBlock, Module, Operator, Parameter, Pattern, Span,
};
use crate::flow::lower::{
    FunctionSyntax, Grammar, LoweringState, chain_link_span, code_children, named_children,
};
use crate::flow::sym::{Sym, sym};
use crate::limits;
use attribute::{Attributes, late_derives};
use own_macros::Expansion;
pub use own_macros::Macros;
use place::Place;

pub static GRAMMAR: LazyLock<Grammar> =
    LazyLock::new(|| Grammar::new(tree_sitter_rust::LANGUAGE.into()));

const FUNCTION_SYNTAX: FunctionSyntax = FunctionSyntax {
    modifiers: &["pub", "async", "const", "unsafe"],
    keyword: "fn",
    attribute_prefix: "#[",
    closing: Some('}'),
    wrapper: "",
};

pub fn lower(text: &str, file: u32, with_tests: bool, macros: &Macros) -> Module {
    let code = if with_tests { text } else { without_tests(text) };
    let end = code.len() as u32 + 1;
    let tests = (code.len() < text.len()).then_some(Span { file, start: end, end });
    GRAMMAR.lower(code, file, &FUNCTION_SYNTAX, |text, root| {
        let mut state = RustState {
            common: LoweringState::new(file),
            locals: Locals::default(),
            generics: Vec::new(),
            bounds: Vec::new(),
            imported: FxHashMap::default(),
            functions: function_names(text, root),
            macro_depth: 0,
            expansion: None,
            expansion_depth: 0,
            expansion_count: 0,
            expansion_budget: limits::EXPANDED_TOKENS,
            with_tests,
        };
        let body = RustLowerer { text, offset: 0, macros, state: &mut state }.items(root).0;
        state
            .common
            .module
            .literals
            .extend(macros.literals.get(&file).into_iter().flatten().cloned());
        Module { tests_start: tests, ..state.common.finish(body) }
    })
}

fn function_names(text: &str, file: Node) -> FxHashSet<Sym> {
    let functions = named_children(file).into_iter().filter(|&item| kind(item) == "function_item");
    functions.filter_map(|item| text.get(field(item, "name")?.byte_range())).map(Sym::new).collect()
}

/// Cuts off a trailing test module. It is often half of the file, and need not be parsed.
fn without_tests(text: &str) -> &str {
    let Some((code, tests)) = text.rsplit_once("\n#[cfg(test)]") else { return text };
    let is_outer = |line: &&str| line.starts_with(|c: char| !c.is_whitespace() && c != '#');
    let mut outer = tests.lines().filter(is_outer).map(str::trim_end);
    match [outer.next(), outer.next(), outer.next()] {
        [Some(head), Some("}"), None]
            if head.starts_with("mod ") && !code.trim_end().ends_with(']') =>
        {
            code
        }
        _ => text,
    }
}

struct RustLowerer<'t> {
    text: &'t str,
    /// The offset of `text` in the file. It is not zero when `text` is a macro's arguments.
    offset: i64,
    macros: &'t Macros,
    state: &'t mut RustState,
}

struct RustState {
    common: LoweringState,
    locals: Locals,
    /// The nesting depth of macro calls, each of which is parsed again.
    macro_depth: usize,
    generics: Vec<Sym>,
    /// While a function's parameters are lowered: each type parameter, and the path of a trait that bounds it.
    bounds: Vec<(Sym, String)>,
    /// The path of each name that a `use` has brought in, which may be a macro's too.
    imported: FxHashMap<Sym, Vec<Sym>>,
    /// The names of the file's own functions.
    functions: FxHashSet<Sym>,
    /// Set while the expansion of a macro is lowered. Offsets are then in its text, and not in the file.
    expansion: Option<Rc<Expansion>>,
    expansion_depth: usize,
    expansion_count: usize,
    expansion_budget: usize,
    with_tests: bool,
}

/// The variables of the current function.
#[derive(Default)]
struct Locals {
    /// Those in scope: each source name and its unique name.
    variables: Vec<(Sym, Sym)>,
    count: usize,
    /// Those that are declared `mut`.
    mutable: FxHashSet<Sym>,
    /// Those that are `&mut` parameters.
    mut_parameters: FxHashSet<Sym>,
    /// Those that are a closure's parameters with no type, and so may be `&mut`.
    untyped: FxHashSet<Sym>,
    /// Those that borrow a place, with that place if it is known.
    links: FxHashMap<Sym, Option<Place>>,
}

fn kind(node: Node) -> &'static str {
    GRAMMAR.kind(node)
}

fn field<'n>(node: Node<'n>, name: &str) -> Option<Node<'n>> {
    node.child_by_field_name(name)
}

/// `&mut a`, as a type or as an expression.
fn is_mut_ref(node: Node) -> bool {
    kind(node).starts_with("reference_") && has_mut(node)
}

fn has_mut(node: Node) -> bool {
    code_children(node).into_iter().any(|part| kind(part) == "mutable_specifier")
}

fn copy_or_move(value: Expr) -> Expr {
    Expr::Operation(Operator::CopyOrMove, vec![value], Span::NOWHERE)
}

/// An argument or an element that turns out to be a target, and not a value.
fn unmoved(value: Expr) -> Expr {
    match value {
        Expr::Operation(Operator::CopyOrMove, mut only, _) => only.pop().unwrap_or_default(),
        other => other,
    }
}

fn define_item(name: Sym, value: Expr) -> Expr {
    Expr::assign(Pattern::Overload(name), value)
}

impl<'t> RustLowerer<'t> {
    fn source(&self, node: Node) -> &'t str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn name(&self, node: Node) -> Sym {
        Sym::new(self.source(node).trim_start_matches("r#"))
    }

    /// The name of a variable. One that a macro's template declares is apart from those of its caller.
    fn variable_name(&self, node: Node) -> Sym {
        self.marked_name(self.name(node), node)
    }

    fn marked_name(&self, name: Sym, node: Node) -> Sym {
        match self.expansion_at(node.start_byte()) {
            0 => name,
            number => Sym::new(&format!("{name} {number}")),
        }
    }

    fn shifted(&self, offset: usize) -> usize {
        (offset as i64 + self.offset).max(0) as usize
    }

    fn expansion_at(&self, offset: usize) -> usize {
        self.state.expansion.as_ref().map_or(0, |made| made.number_at(self.shifted(offset)))
    }

    fn at(&self, node: Node) -> Span {
        self.span(node.byte_range())
    }

    fn span(&self, bytes: Range<usize>) -> Span {
        let (start, end) = (self.shifted(bytes.start), self.shifted(bytes.end));
        match &self.state.expansion {
            Some(expansion) => expansion.span(start, end),
            None => Span { file: self.state.common.file, start: start as u32, end: end as u32 },
        }
    }

    /// The span of a call or a member in a chain.
    fn link_span(&self, node: Node, name: Node) -> Span {
        let whole = self.at(node);
        if self.state.expansion.is_some() { whole } else { chain_link_span(whole, node, name) }
    }

    /// The literals of an expansion are recorded where they are written.
    fn add_literal(&mut self, contents: Range<u32>) {
        if self.state.expansion.is_none() {
            self.state.common.module.literals.push(contents);
        }
    }

    /// The items of a module, a trait or an `impl`, imports first, and how each is bound.
    fn items(&mut self, list: Node) -> (Vec<Expr>, Vec<(Sym, Binding)>) {
        let (mut imports, mut rest, mut bindings) = (Vec::new(), Vec::new(), Vec::new());
        let mut attributes = Attributes::default();
        for node in
            named_children(list).into_iter().filter(|node| !node.is_extra() || node.is_error())
        {
            if kind(node) == "attribute_item" {
                self.attribute(node, &mut attributes);
                continue;
            }
            let attributes = std::mem::take(&mut attributes);
            let holds_items = matches!(kind(node), "impl_item" | "mod_item" | "trait_item");
            if attributes.is_test && !self.state.with_tests {
                continue;
            } else if node.has_error() && !holds_items {
                self.state.common.skip_node(node);
                continue;
            }
            let call = node.named_child(0).filter(|_| kind(node) == "expression_statement");
            let call = Some(call.unwrap_or(node)).filter(|&call| kind(call) == "macro_invocation");
            let lowered = match call.and_then(|call| self.expanded_items(call)) {
                Some((mut items, mut bound)) => {
                    rest.append(&mut items);
                    bindings.append(&mut bound);
                    None
                }
                None => self.item(node, attributes),
            };
            if self.state.common.is_too_deep && self.state.expansion.is_some() {
                break;
            } else if self.state.common.is_too_deep {
                self.state.common.skip_node(node);
                continue;
            }
            if let Some(list) = field(node, "parameters")
                && list.named_child(0).is_none_or(|first| !self.source(first).contains("self"))
            {
                bindings.extend(field(node, "name").map(|name| (self.name(name), Binding::Static)));
            }
            if kind(node) == "use_declaration" {
                imports.extend(lowered);
            } else {
                rest.extend(lowered);
            }
        }
        imports.append(&mut rest);
        (imports, bindings)
    }

    fn item(&mut self, node: Node, attributes: Attributes) -> Option<Expr> {
        if !self.state.common.enter() {
            return None;
        }
        let outer = self.state.generics.len();
        let parameters = field(node, "type_parameters").map(code_children).unwrap_or_default();
        let types = parameters.into_iter().filter(|&one| kind(one) == "type_parameter");
        let generics: Vec<_> =
            types.filter_map(|one| Some(self.name(field(one, "name")?))).collect();
        self.state.generics.extend(&generics);
        let lowered = self.item_inner(node, attributes, generics);
        self.state.generics.truncate(outer);
        self.state.common.leave();
        lowered
    }

    fn item_inner(
        &mut self,
        node: Node,
        attributes: Attributes,
        generics: Vec<Sym>,
    ) -> Option<Expr> {
        match kind(node) {
            "use_declaration" => {
                let mut all = Vec::new();
                self.imports(field(node, "argument")?, &[], &mut all);
                return Some(Expr::Block(all));
            }
            "impl_item" => {
                let (mut body, bindings) = self.items(field(node, "body")?);
                // `Display`, `Debug` and other traits all define `fmt`, so qualify it with the
                // trait.
                let written =
                    field(node, "trait").and_then(|name| self.source(name).rsplit("::").next());
                for statement in &mut body {
                    if let (Expr::Assign(pattern, _), Some(written)) = (statement, written)
                        && matches!(**pattern, Pattern::Overload(name) if name == sym!("fmt"))
                    {
                        **pattern = Pattern::Overload(Sym::new(&format!("{written}::fmt")));
                    }
                }
                let target = self.type_or_path(field(node, "type")?);
                let interface = field(node, "trait").map(|node| self.type_or_path(node));
                return Some(Expr::Impl(Arc::new(ImplBlock { target, interface, body, bindings })));
            }
            "expression_statement" => return self.item_macro(node.named_child(0)?),
            "macro_invocation" => return self.item_macro(node),
            _ => {}
        }
        let name = self.name(field(node, "name")?);
        let value = match kind(node) {
            "function_item" | "function_signature_item" => {
                let function = self.function(node, attributes.decorators)?;
                Expr::Function(Arc::new(Function { name: Some(name), generics, ..function }))
            }
            "struct_item" | "enum_item" | "trait_item" => {
                let companions = self.companions(node, &attributes);
                let derives = late_derives(name, &attributes);
                let class = Class { generics, ..self.class(node, attributes)? };
                let own = define_item(name, Expr::Class(Arc::new(class)));
                return Some(Expr::Block([own, derives].into_iter().chain(companions).collect()));
            }
            "mod_item" => {
                let body = field(node, "body").map(|list| self.items(list).0);
                Expr::Submodule(name, body, attributes.path)
            }
            "const_item" | "static_item" => {
                let value = self.expr(field(node, "value")?);
                let declared = field(node, "type")?;
                Expr::Typed(Box::new(value), Box::new(self.type_or_path(declared))).lazy()
            }
            "type_item" if generics.is_empty() => self.type_or_path(field(node, "type")?).lazy(),
            "type_item" => {
                let at = self.at(node);
                let parameters = generics.iter().map(|&name| Parameter::named(name, at)).collect();
                let body = self.type_or_path(field(node, "type")?);
                Expr::Function(Arc::new(Function {
                    generics,
                    ..Function::closure(parameters, body, Span::NOWHERE)
                }))
            }
            "extern_crate_declaration" if attributes.has_option("macro_use") => {
                return Some(define_item(sym!("__macro_use__"), Expr::Str(name, Span::NOWHERE)));
            }
            "extern_crate_declaration" => {
                let alias = self.name(field(node, "alias")?);
                return Some(define_item(alias, Expr::Module(0, vec![name]).lazy()));
            }
            _ => return None,
        };
        Some(define_item(name, value))
    }
}
