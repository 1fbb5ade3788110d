//! Lowers Rust's functions and types.

use std::sync::Arc;

use tree_sitter::Node;

use super::attribute::{Attributes, modelled_class, path_expr};
use super::{
    RustLowerer, code_children, copy_or_move, define_item, field, has_mut, is_mut_ref, kind,
};
use crate::flow::ir::{Class, ClassKind, Expr, Field, Function, Item, Parameter, Pattern};
use crate::flow::lower::conventions::CONVENTIONS;
use crate::flow::sym::{Sym, sym};

impl RustLowerer<'_> {
    /// The types that a struct's derives define beside it.
    pub(super) fn companions(&mut self, node: Node, attributes: &Attributes) -> Vec<Expr> {
        let mut all = Vec::new();
        for companion in &CONVENTIONS.rust.companions {
            if attributes.derives(&companion.derive)
                && let Some(mut class) = self.class(node, Attributes::default())
            {
                let source = Item::Named(sym!("source"), Expr::Name(class.name));
                class.bases = vec![Item::Positional(modelled_class(&companion.base)), source];
                class.name = Sym::new(&companion.name);
                class.fields.retain(|_| companion.has_fields);
                all.push(define_item(class.name, Expr::Class(Arc::new(class))));
            }
        }
        all
    }

    pub(super) fn function(&mut self, node: Node, decorators: Vec<Expr>) -> Option<Function> {
        let outer = std::mem::take(&mut self.state.locals);
        self.state.bounds = self.bounds(node);
        let (parameters, prologue) = self.parameters(field(node, "parameters"));
        self.state.bounds.clear();
        let returns = field(node, "return_type").map(|node| self.type_or_path(node));
        let body = field(node, "body").map(|body| self.function_body(prologue, body));
        self.state.locals = outer;
        let at = self.at(field(node, "name")?);
        Some(Function {
            returns,
            body,
            decorators,
            ..Function::closure(parameters, Expr::Null, at)
        })
    }

    pub(super) fn function_body(&mut self, mut prologue: Vec<Expr>, body: Node) -> Expr {
        let body = self.moved(body);
        if prologue.is_empty() {
            return body;
        }
        prologue.push(body);
        Expr::Block(prologue)
    }

    /// The parameters, and the code that must run before the body.
    pub(super) fn parameters(&mut self, list: Option<Node>) -> (Vec<Parameter>, Vec<Expr>) {
        let (mut all, mut prologue) = (Vec::new(), Vec::new());
        for node in list.map(code_children).unwrap_or_default() {
            let written = field(node, "pattern").unwrap_or(node);
            let at = self.at(node);
            if kind(node) == "attribute_item" {
                continue;
            } else if kind(node) == "self_parameter" || kind(written) == "self" {
                let name = sym!("self");
                let is_mut_ref = has_mut(node) && self.source(node).starts_with('&');
                if is_mut_ref {
                    self.state.locals.mut_parameters.insert(name);
                } else if has_mut(node) {
                    prologue
                        .push(Expr::assign(Pattern::Name(name), copy_or_move(Expr::Name(name))));
                }
                all.push(Parameter { is_mut_ref, ..Parameter::named(name, at) });
                continue;
            }
            let words = self.source(written).split(|c: char| !c.is_alphanumeric() && c != '_');
            let name = Sym::new(words.rev().find(|word| !word.is_empty()).unwrap_or_default());
            let declared = field(node, "type").filter(|_| kind(node) == "parameter");
            let mut is_lent = declared.is_some_and(is_mut_ref);
            let declared = declared.map(|node| self.type_or_path(node));
            let mut pattern = self.pattern(if kind(node) == "parameter" { written } else { node });
            if is_lent && !matches!(pattern, Pattern::Name(_) | Pattern::Wildcard) {
                let whole = self.new_variable();
                self.link_to_variable(&pattern, whole);
                let parts = std::mem::replace(&mut pattern, Pattern::Name(whole));
                prologue.push(Expr::assign(parts, Expr::Name(whole)));
            }
            match pattern {
                Pattern::Name(own) if is_lent => _ = self.state.locals.mut_parameters.insert(own),
                // A closure's parameter may be a `&mut` without saying so.
                Pattern::Name(own) if declared.is_none() && kind(node) == "identifier" => {
                    self.state.locals.links.insert(own, None);
                    self.state.locals.untyped.insert(own);
                    is_lent = true;
                }
                _ => {}
            }
            all.push(Parameter {
                pattern,
                declared_type: declared,
                is_mut_ref: is_lent,
                ..Parameter::named(name, at)
            });
        }
        (all, prologue)
    }

    pub(super) fn class(&mut self, node: Node, attributes: Attributes) -> Option<Class> {
        let name = field(node, "name")?;
        let implied = CONVENTIONS.rust.deriving_attributes.iter();
        let implied =
            implied.filter(|(own, _)| attributes.has_option(own) && kind(node) != "trait_item");
        let implied: Vec<_> = implied.map(|(_, base)| modelled_class(base)).collect();
        let derived = attributes
            .derived
            .iter()
            .map(|path| path_expr(path))
            .chain(implied)
            .map(Item::Positional);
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
