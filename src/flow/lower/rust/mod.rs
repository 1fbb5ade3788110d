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

use super::{Grammar, Layout, Notes, children, parts};
use crate::flow::ir::{
    At, Binding, Class, Expr, Extension, Field, Function, Item, Module, Parameter, Pattern, Sort,
};
use crate::flow::sym::{Sym, sym};
use attribute::Attributes;

static GRAMMAR: LazyLock<Grammar> =
    LazyLock::new(|| Grammar::new(tree_sitter_rust::LANGUAGE.into()));

const LAYOUT: Layout = Layout {
    modifiers: &["pub", "async", "const", "unsafe"],
    keyword: "fn",
    attribute: "#[",
    closing: Some('}'),
    holder: "",
};

pub fn lower(text: &str, file: u32, with_tests: bool) -> Module {
    let code = if with_tests { text } else { without_tests(text) };
    let end = code.len() as u32 + 1;
    let tests = (code.len() < text.len()).then_some(At { file, start: end, end });
    GRAMMAR.lower(code, file, &LAYOUT, |text, root| {
        let mut state = State {
            notes: Notes::new(file),
            variables: Vec::new(),
            lent: Vec::new(),
            aliases: Vec::new(),
            generics: Vec::new(),
            imported: FxHashMap::default(),
            macros: 0,
            made: 0,
            with_tests,
        };
        let body = Rust { text, shift: 0, state: &mut state }.items(root).0;
        Module { tests, ..state.notes.finish(body) }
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

struct Rust<'t> {
    text: &'t str,
    /// The offset of `text` in the file. It is not zero when `text` is a macro's arguments.
    shift: i64,
    state: &'t mut State,
}

struct State {
    notes: Notes,
    /// The variables in scope: each source name and its unique name.
    variables: Vec<(Sym, Sym)>,
    /// The variables that are `&mut` parameters.
    lent: Vec<Sym>,
    /// The variables that alias another variable or a member path in it.
    aliases: Vec<(Sym, Vec<Sym>)>,
    /// The nesting depth of macro calls, each of which is parsed again.
    macros: usize,
    generics: Vec<Sym>,
    /// The path of each name that a `use` has brought in, which may be a macro's too.
    imported: FxHashMap<Sym, Vec<Sym>>,
    /// The number of variables declared in the current function.
    made: usize,
    with_tests: bool,
}

fn kind(node: Node) -> &'static str {
    GRAMMAR.kind(node)
}

fn field<'n>(node: Node<'n>, name: &str) -> Option<Node<'n>> {
    node.child_by_field_name(name)
}

/// `&mut a`, as a type or as an expression.
fn is_mutable(node: Node) -> bool {
    kind(node).starts_with("reference_")
        && parts(node).into_iter().any(|part| kind(part) == "mutable_specifier")
}

fn item(name: Sym, value: Expr) -> Expr {
    Expr::assign(Pattern::Also(name), value)
}

impl<'t> Rust<'t> {
    fn source(&self, node: Node) -> &'t str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn name(&self, node: Node) -> Sym {
        Sym::new(self.source(node).trim_start_matches("r#"))
    }

    fn at(&self, node: Node) -> At {
        let place = |offset: usize| (offset as i64 + self.shift).max(0) as u32;
        At {
            file: self.state.notes.file,
            start: place(node.start_byte()),
            end: place(node.end_byte()),
        }
    }

    /// The items of a module, a trait or an `impl`, imports first, and how each is bound.
    fn items(&mut self, list: Node) -> (Vec<Expr>, Vec<(Sym, Binding)>) {
        let (mut imports, mut rest, mut bindings) = (Vec::new(), Vec::new(), Vec::new());
        let mut attributes = Attributes::default();
        for node in children(list).into_iter().filter(|node| !node.is_extra() || node.is_error()) {
            if kind(node) == "attribute_item" {
                self.attribute(node, &mut attributes);
                continue;
            }
            let attributes = std::mem::take(&mut attributes);
            let holds_items = matches!(kind(node), "impl_item" | "mod_item" | "trait_item");
            if attributes.is_test && !self.state.with_tests {
                continue;
            } else if node.has_error() && !holds_items {
                self.state.notes.fault(node);
                continue;
            }
            let lowered = self.item(node, attributes);
            if self.state.notes.is_too_deep {
                self.state.notes.fault(node);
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
        if !self.state.notes.enter() {
            return None;
        }
        let outer = self.state.generics.len();
        let parameters = field(node, "type_parameters").map(parts).unwrap_or_default();
        let types = parameters.into_iter().filter(|&one| kind(one) == "type_parameter");
        let generics: Vec<_> =
            types.filter_map(|one| Some(self.name(field(one, "name")?))).collect();
        self.state.generics.extend(&generics);
        let lowered = self.bare_item(node, attributes, generics);
        self.state.generics.truncate(outer);
        self.state.notes.leave();
        lowered
    }

    fn bare_item(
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
                        && matches!(**pattern, Pattern::Also(name) if name == sym!("fmt"))
                    {
                        **pattern = Pattern::Also(Sym::new(&format!("{written}::fmt")));
                    }
                }
                let target = self.declared(field(node, "type")?);
                let interface = field(node, "trait").map(|node| self.declared(node));
                return Some(Expr::Extend(Arc::new(Extension {
                    target,
                    interface,
                    body,
                    bindings,
                })));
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
                Expr::Namespace(name, body, attributes.path)
            }
            "const_item" | "static_item" => {
                let value = self.expr(field(node, "value")?);
                let declared = field(node, "type")?;
                Expr::Typed(Box::new(value), Box::new(self.declared(declared))).lazy()
            }
            "type_item" if generics.is_empty() => self.declared(field(node, "type")?).lazy(),
            "type_item" => {
                let at = self.at(node);
                let parameters = generics.iter().map(|&name| Parameter::named(name, at)).collect();
                let body = self.declared(field(node, "type")?);
                Expr::Function(Arc::new(Function {
                    generics,
                    ..Function::closure(parameters, body, At::NOWHERE)
                }))
            }
            "extern_crate_declaration" => {
                let alias = self.name(field(node, "alias")?);
                return Some(item(alias, Expr::Module(0, vec![name]).lazy()));
            }
            _ => return None,
        };
        Some(item(name, value))
    }

    fn function(&mut self, node: Node, decorators: Vec<Expr>) -> Option<Function> {
        let outer = std::mem::take(&mut self.state.variables);
        let made = std::mem::take(&mut self.state.made);
        let borrowed =
            (std::mem::take(&mut self.state.lent), std::mem::take(&mut self.state.aliases));
        let parameters = self.parameters(field(node, "parameters"));
        let returns = field(node, "return_type").map(|node| self.declared(node));
        let body = field(node, "body").map(|body| self.expr(body));
        (self.state.variables, self.state.made) = (outer, made);
        (self.state.lent, self.state.aliases) = borrowed;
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
        for node in list.map(parts).unwrap_or_default() {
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
            let is_lent = declared.is_some_and(is_mutable);
            let declared = declared.map(|node| self.declared(node));
            let pattern = self.pattern(if kind(node) == "parameter" { written } else { node });
            if let (Pattern::Name(unique_name), true) = (&pattern, is_lent) {
                self.state.lent.push(*unique_name);
            }
            all.push(Parameter { pattern, declared, is_lent, ..Parameter::named(name, at) });
        }
        all
    }

    fn class(&mut self, node: Node, attributes: Attributes) -> Option<Class> {
        let name = field(node, "name")?;
        let derived = attributes.derived.into_iter().map(Item::Plain);
        let mut class = Class {
            name: self.name(name),
            generics: Vec::new(),
            bases: derived.chain(attributes.options).collect(),
            fields: Vec::new(),
            body: Vec::new(),
            bindings: Vec::new(),
            decorators: Vec::new(),
            sort: if kind(node) == "enum_variant" { Sort::Variant } else { Sort::Plain },
            at: self.at(name),
        };
        let Some(body) = field(node, "body") else { return Some(class) };
        if kind(node) == "trait_item" {
            (class.body, class.bindings) = self.items(body);
            return Some(Class { sort: Sort::Interface, ..class });
        }
        let mut attributes = Attributes::default();
        for member in parts(body) {
            match kind(member) {
                "attribute_item" => self.attribute(member, &mut attributes),
                "visibility_modifier" => {}
                "enum_variant" => {
                    let variant = self.class(member, std::mem::take(&mut attributes))?;
                    let name = variant.name;
                    let at = variant.at;
                    let mut value = Expr::Class(Arc::new(variant));
                    if field(member, "body").is_none() {
                        value = Expr::Record(Box::new(value), Vec::new(), at).lazy();
                    }
                    class.body.push(item(name, value));
                }
                _ => {
                    let named =
                        field(member, "name").filter(|_| kind(member) == "field_declaration");
                    let position = || Sym::new(&class.fields.len().to_string());
                    class.fields.push(Field {
                        name: named.map_or_else(position, |name| self.name(name)),
                        declared: self.declared(named.and(field(member, "type")).unwrap_or(member)),
                        options: std::mem::take(&mut attributes).options,
                        at: self.at(named.unwrap_or(member)),
                    });
                }
            }
        }
        Some(class)
    }
}
