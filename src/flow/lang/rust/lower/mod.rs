//! Lowers Rust's items.
//!
//! `Option` and `Result` are transparent: `Some(a)` and `Ok(a)` are `a`. Each variable is renamed
//! to a unique `#n`, so that it shadows neither an item nor an earlier variable.

mod attribute;
mod expr;
mod macros;
mod path;
mod pattern;

use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;
use tree_sitter::Node;

use crate::flow::ir::{
    Binding, Class, ClassKind, Expr, Field, Function, ImplBlock, Item, Module, Parameter, Pattern,
    Span,
};
use crate::flow::lower::{FunctionSyntax, Grammar, LoweringState, code_children, named_children};
use crate::flow::sym::{Sym, sym};
use attribute::Attributes;

pub static GRAMMAR: LazyLock<Grammar> =
    LazyLock::new(|| Grammar::new(tree_sitter_rust::LANGUAGE.into()));

const FUNCTION_SYNTAX: FunctionSyntax = FunctionSyntax {
    modifiers: &["pub", "async", "const", "unsafe"],
    keyword: "fn",
    attribute_prefix: "#[",
    closing: Some('}'),
    wrapper: "",
};

pub fn lower(text: &str, file: u32, with_tests: bool) -> Module {
    let code = if with_tests { text } else { without_tests(text) };
    let end = code.len() as u32 + 1;
    let tests = (code.len() < text.len()).then_some(Span { file, start: end, end });
    GRAMMAR.lower(code, file, &FUNCTION_SYNTAX, |text, root| {
        let mut state = RustState {
            common: LoweringState::new(file),
            variables: Vec::new(),
            mut_parameters: Vec::new(),
            aliases: Vec::new(),
            generics: Vec::new(),
            imported: FxHashMap::default(),
            macro_depth: 0,
            variable_count: 0,
            with_tests,
        };
        let body = RustLowerer { text, offset: 0, state: &mut state }.items(root).0;
        Module { tests_start: tests, ..state.common.finish(body) }
    })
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
    state: &'t mut RustState,
}

struct RustState {
    common: LoweringState,
    /// The variables in scope: each source name and its unique name.
    variables: Vec<(Sym, Sym)>,
    /// The variables that are `&mut` parameters.
    mut_parameters: Vec<Sym>,
    /// The variables that alias another variable or a member path in it.
    aliases: Vec<(Sym, Vec<Sym>)>,
    /// The nesting depth of macro calls, each of which is parsed again.
    macro_depth: usize,
    generics: Vec<Sym>,
    /// The path of each name that a `use` has brought in, which may be a macro's too.
    imported: FxHashMap<Sym, Vec<Sym>>,
    /// The number of variables declared in the current function.
    variable_count: usize,
    with_tests: bool,
}

fn kind(node: Node) -> &'static str {
    GRAMMAR.kind(node)
}

fn field<'n>(node: Node<'n>, name: &str) -> Option<Node<'n>> {
    node.child_by_field_name(name)
}

/// `&mut a`, as a type or as an expression.
fn is_mut_ref(node: Node) -> bool {
    kind(node).starts_with("reference_")
        && code_children(node).into_iter().any(|part| kind(part) == "mutable_specifier")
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

    fn at(&self, node: Node) -> Span {
        let place = |offset: usize| (offset as i64 + self.offset).max(0) as u32;
        Span {
            file: self.state.common.file,
            start: place(node.start_byte()),
            end: place(node.end_byte()),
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
            let lowered = self.item(node, attributes);
            if self.state.common.is_too_deep {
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
                Expr::Class(Arc::new(Class { generics, ..self.class(node, attributes)? }))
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
            "extern_crate_declaration" => {
                let alias = self.name(field(node, "alias")?);
                return Some(define_item(alias, Expr::Module(0, vec![name]).lazy()));
            }
            _ => return None,
        };
        Some(define_item(name, value))
    }

    fn function(&mut self, node: Node, decorators: Vec<Expr>) -> Option<Function> {
        let outer = std::mem::take(&mut self.state.variables);
        let made = std::mem::take(&mut self.state.variable_count);
        let borrowed = (
            std::mem::take(&mut self.state.mut_parameters),
            std::mem::take(&mut self.state.aliases),
        );
        let parameters = self.parameters(field(node, "parameters"));
        let returns = field(node, "return_type").map(|node| self.type_or_path(node));
        let body = field(node, "body").map(|body| self.expr(body));
        (self.state.variables, self.state.variable_count) = (outer, made);
        (self.state.mut_parameters, self.state.aliases) = borrowed;
        let at = self.at(field(node, "name")?);
        Some(Function {
            returns,
            body,
            decorators,
            ..Function::closure(parameters, Expr::Null, at)
        })
    }

    fn parameters(&mut self, list: Option<Node>) -> Vec<Parameter> {
        let mut all = Vec::new();
        for node in list.map(code_children).unwrap_or_default() {
            let written = field(node, "pattern").unwrap_or(node);
            let at = self.at(node);
            if kind(node) == "attribute_item" {
                continue;
            } else if kind(node) == "self_parameter" || kind(written) == "self" {
                all.push(Parameter::named(sym!("self"), at));
                continue;
            }
            let words = self.source(written).split(|c: char| !c.is_alphanumeric() && c != '_');
            let name = Sym::new(words.rev().find(|word| !word.is_empty()).unwrap_or_default());
            let declared = field(node, "type").filter(|_| kind(node) == "parameter");
            let is_lent = declared.is_some_and(is_mut_ref);
            let declared = declared.map(|node| self.type_or_path(node));
            let pattern = self.pattern(if kind(node) == "parameter" { written } else { node });
            if let (Pattern::Name(unique_name), true) = (&pattern, is_lent) {
                self.state.mut_parameters.push(*unique_name);
            }
            all.push(Parameter {
                pattern,
                declared_type: declared,
                is_mut_ref: is_lent,
                ..Parameter::named(name, at)
            });
        }
        all
    }

    fn class(&mut self, node: Node, attributes: Attributes) -> Option<Class> {
        let name = field(node, "name")?;
        let derived = attributes.derived.into_iter().map(Item::Positional);
        let mut class = Class {
            name: self.name(name),
            generics: Vec::new(),
            bases: derived.chain(attributes.options).collect(),
            fields: Vec::new(),
            body: Vec::new(),
            bindings: Vec::new(),
            decorators: Vec::new(),
            kind: if kind(node) == "enum_variant" { ClassKind::Variant } else { ClassKind::Plain },
            at: self.at(name),
        };
        let Some(body) = field(node, "body") else { return Some(class) };
        if kind(node) == "trait_item" {
            (class.body, class.bindings) = self.items(body);
            return Some(Class { kind: ClassKind::Interface, ..class });
        }
        let mut attributes = Attributes::default();
        for member in code_children(body) {
            match kind(member) {
                "attribute_item" => self.attribute(member, &mut attributes),
                "visibility_modifier" => {}
                "enum_variant" => {
                    let variant = self.class(member, std::mem::take(&mut attributes))?;
                    let name = variant.name;
                    let at = variant.at;
                    let mut value = Expr::Class(Arc::new(variant));
                    if field(member, "body").is_none() {
                        value = Expr::StructLiteral(Box::new(value), Vec::new(), at).lazy();
                    }
                    class.body.push(define_item(name, value));
                }
                _ => {
                    let named =
                        field(member, "name").filter(|_| kind(member) == "field_declaration");
                    let position = || Sym::new(&class.fields.len().to_string());
                    class.fields.push(Field {
                        name: named.map_or_else(position, |name| self.name(name)),
                        declared_type: self
                            .type_or_path(named.and(field(member, "type")).unwrap_or(member)),
                        options: std::mem::take(&mut attributes).options,
                        at: self.at(named.unwrap_or(member)),
                    });
                }
            }
        }
        Some(class)
    }
}
