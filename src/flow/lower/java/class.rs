//! Lowers Java's classes, interfaces, enums and records, and their members.

use std::sync::Arc;

use tree_sitter::Node;

use super::beans::{self, Bean};
use super::{CLASSES, Enclosing, Java, along, field, kind, model, this, word};
use crate::flow::ir::{
    At, Binding, Class, Expr, Field, Function, Item, Parameter, Pattern, Sort, Takes,
};
use crate::flow::lower::{children, parts};
use crate::flow::sym::{Sym, sym};

/// A class while its members are added.
struct Members {
    class: Class,
    /// The field initializers and initializer blocks.
    initial: Vec<Expr>,
    /// The fields that start as null, and those that a constructor must be given.
    unset: Vec<Sym>,
    required: Vec<Sym>,
    constants: Vec<Item>,
}

fn modifiers(node: Node) -> Option<Node> {
    node.named_child(0).filter(|first| kind(*first) == "modifiers")
}

fn has(node: Node, modifier: &str) -> bool {
    modifiers(node)
        .is_some_and(|all| all.children(&mut all.walk()).any(|one| kind(one) == modifier))
}

fn annotations(node: Node) -> Vec<Node> {
    modifiers(node).map(parts).unwrap_or_default()
}

fn declarators(node: Node) -> Vec<Node> {
    parts(node).into_iter().filter(|part| kind(*part) == "variable_declarator").collect()
}

fn members(body: Node) -> Vec<Node> {
    let inside =
        |node| if kind(node) == "enum_body_declarations" { children(node) } else { vec![node] };
    children(body).into_iter().flat_map(inside).collect()
}

fn is_static(member: Node) -> bool {
    has(member, "static")
        || matches!(kind(member), "constant_declaration" | "enum_constant" | "static_initializer")
}

impl Java<'_> {
    fn annotation_name(&self, annotation: Node) -> &str {
        field(annotation, "name")
            .and_then(|name| self.source(name).rsplit('.').next())
            .unwrap_or_default()
    }

    /// An option for each annotation: its name, with its first argument as the value.
    fn options(&mut self, node: Node) -> Vec<Item> {
        let option = |annotation: Node| {
            let all = field(annotation, "arguments").map(parts).unwrap_or_default();
            let is_value =
                |one: &&Node| field(**one, "key").is_none_or(|key| self.source(key) == "value");
            let first = all.iter().find(is_value).map(|one| field(*one, "value").unwrap_or(*one));
            let value = match first.map(|value| (kind(value), value)) {
                Some(("class_literal", value)) => word(self.source(value)),
                Some(("string_literal" | "element_value_array_initializer", value)) => {
                    self.expr(value)
                }
                _ => Expr::Bool(true),
            };
            Item::Named(Sym::new(self.annotation_name(annotation)), value)
        };
        let mut options: Vec<_> = annotations(node).into_iter().map(option).collect();
        // Each constant in an annotation's arguments, such as `access = Access.WRITE_ONLY`, is an
        // option too.
        let given =
            annotations(node).into_iter().filter_map(|one| field(one, "arguments")).flat_map(parts);
        let constants = given
            .filter_map(|pair| field(pair, "value"))
            .filter(|value| matches!(kind(*value), "field_access" | "identifier"));
        options.extend(constants.map(|value| {
            Item::Named(self.name(field(value, "field").unwrap_or(value)), Expr::Bool(true))
        }));
        if has(node, "transient") {
            options.push(Item::Named(sym!("transient"), Expr::Bool(true)));
        }
        options
    }

    /// `path` is `None` for a class inside a method.
    pub(super) fn class(&mut self, node: Node, path: Option<Vec<Sym>>) -> Expr {
        let is_base = |part: &Node| {
            matches!(kind(*part), "superclass" | "super_interfaces" | "extends_interfaces")
        };
        let written = parts(node).into_iter().filter(is_base).flat_map(parts);
        let listed: Vec<_> = written
            .flat_map(|one| if kind(one) == "type_list" { parts(one) } else { vec![one] })
            .collect();
        let bases = listed.into_iter().map(|base| Item::Plain(self.declared(base))).collect();
        self.closing.extend(path.as_deref().map(along));
        field(node, "body").map_or(Expr::Unknown, |body| self.class_with(node, body, bases, path))
    }

    pub(super) fn class_with(
        &mut self,
        node: Node,
        body: Node,
        mut bases: Vec<Item>,
        path: Option<Vec<Sym>>,
    ) -> Expr {
        if !self.notes.enter() {
            self.notes.fault(node);
            return Expr::Unknown;
        }
        let all = members(body);
        let components = field(node, "parameters").map(parts).unwrap_or_default();
        let annotation_names: Vec<_> =
            annotations(node).into_iter().map(|one| self.annotation_name(one).to_owned()).collect();
        let mut bean = Bean::of(&annotation_names, kind(node) == "record_declaration");
        let mut enclosing = self.enclosing(&all, &components, &bean);
        enclosing.path = path;
        enclosing.has_base = !bases.is_empty() || kind(node) == "enum_declaration";
        self.classes.push(enclosing);
        bases.push(Item::Plain(Expr::Name(if kind(node) == "enum_declaration" {
            sym!("__Enum__")
        } else {
            sym!("__Object__")
        })));
        bases.extend(self.options(node));
        let name = field(node, "name").or(field(node, "type"));
        let sort =
            if kind(node) == "interface_declaration" { Sort::Interface } else { Sort::Plain };
        let class = beans::class(
            name.map_or(sym!("class"), |name| self.name(name)),
            bases,
            self.at(name.unwrap_or(node)),
        );
        let mut made = Members {
            class: Class { sort, ..class },
            initial: Vec::new(),
            unset: Vec::new(),
            required: Vec::new(),
            constants: Vec::new(),
        };
        for component in components {
            self.instance_field(component, component, &mut made);
        }
        let mut has_constructor = false;
        for &member in &all {
            if member.is_error() || member.has_error() && !CLASSES.contains(&kind(member)) {
                self.notes.fault(member);
                continue;
            }
            // A record's own canonical constructor takes the place of the given one.
            let count = field(member, "parameters").map(|all| parts(all).len());
            let is_constructor = kind(member) == "constructor_declaration";
            bean.takes_all &= !(is_constructor && count == Some(made.class.fields.len())
                || kind(member) == "compact_constructor_declaration");
            has_constructor |= is_constructor || kind(member) == "compact_constructor_declaration";
            if let Some(class) = self.classes.last_mut() {
                class.is_static = is_static(member);
            }
            self.scoped(|it| it.member(member, node, &mut made));
            if self.notes.is_too_deep {
                self.notes.fault(member);
            }
        }
        // Annotations on a getter apply to its field.
        for getter in all.into_iter().filter(|member| {
            kind(*member) == "method_declaration" && !annotations(*member).is_empty()
        }) {
            let name = self.name_of(getter).map_or("", Sym::text);
            let rest = name.strip_prefix("get").or(name.strip_prefix("is")).unwrap_or_default();
            if let Some(own) =
                made.class.fields.iter_mut().find(|own| own.name.eq_ignore_ascii_case(rest))
            {
                own.options.extend(self.options(getter));
            }
        }
        bean.takes_none |= !has_constructor && !bean.takes_all && !bean.takes_required;
        let class = self.finish(made, &bean);
        self.classes.pop();
        self.notes.leave();
        Expr::Class(Arc::new(class))
    }

    fn enclosing(&self, members: &[Node], components: &[Node], bean: &Bean) -> Enclosing {
        let mut class = Enclosing { locals: self.locals.len(), ..Enclosing::default() };
        class.fields.extend(components.iter().filter_map(|one| Some((self.name_of(*one)?, false))));
        for &member in members {
            let named = |node: Node| Some((self.name_of(node)?, is_static(member)));
            match kind(member) {
                "field_declaration" | "constant_declaration" => {
                    class.fields.extend(declarators(member).into_iter().filter_map(named))
                }
                "enum_constant" => class.fields.extend(named(member)),
                "method_declaration" => class.methods.extend(named(member)),
                other if CLASSES.contains(&other) => class.inner.extend(self.name_of(member)),
                _ => {}
            }
        }
        let accessors = class
            .fields
            .iter()
            .filter(|(_, is_static)| !is_static)
            .flat_map(|(name, _)| bean.accessors(name));
        class.methods.extend(accessors.map(|(name, _)| (name, false)).collect::<Vec<_>>());
        if bean.logs {
            class.fields.push((sym!("log"), true));
        }
        class
    }

    fn depth(&self) -> usize {
        self.classes.len() - 1
    }

    fn member(&mut self, node: Node, owner: Node, made: &mut Members) {
        let depth = self.depth();
        let name = self.name_of(node);
        let mut add = |name: Sym, value: Expr, is_static: bool| {
            if is_static {
                made.class.bindings.push((name, Binding::Static));
            }
            made.class.body.push(Expr::assign(Pattern::Also(name), value));
        };
        match (kind(node), name) {
            ("method_declaration", Some(name)) => {
                let function = Expr::Function(self.method(node, name, |_| Vec::new()).into());
                add(name, function, is_static(node));
            }
            ("constructor_declaration", _) => {
                let first = field(node, "body").and_then(|body| parts(body).into_iter().next());
                let is_chained =
                    first.is_some_and(|first| kind(first) == "explicit_constructor_invocation");
                let start = |_: &mut Self| {
                    if is_chained {
                        Vec::new()
                    } else {
                        beans::constructing(this(depth), Vec::new(), At::NOWHERE)
                    }
                };
                add(
                    sym!("__init__"),
                    Expr::Function(self.method(node, sym!("__init__"), start).into()),
                    false,
                );
            }
            ("compact_constructor_declaration", _) => {
                let parameters = self.parameters(field(owner, "parameters"), false);
                let mut body =
                    vec![field(node, "body").map_or(Expr::Null, |body| self.statement(body))];
                body.extend(
                    parameters[1..]
                        .iter()
                        .map(|one| beans::set(this(depth), one.name, Expr::Name(one.name))),
                );
                add(
                    sym!("__init__"),
                    Expr::Function(
                        Function::closure(parameters, Expr::Block(body), self.at(node)).into(),
                    ),
                    false,
                );
            }
            ("enum_constant", Some(name)) => {
                let arguments = self.arguments(field(node, "arguments"));
                let instance = Expr::call(Expr::Name(sym!("__class__")), arguments, self.at(node));
                add(
                    name,
                    model(sym!("__constant__"), [instance, word(&name)], At::NOWHERE).lazy(),
                    true,
                );
                made.constants
                    .push(Item::Plain(Expr::Name(sym!("__class__")).member(name, At::NOWHERE)));
            }
            ("field_declaration" | "constant_declaration", _) if is_static(node) => {
                for (name, value) in declarators(node)
                    .into_iter()
                    .filter_map(|one| Some((field(one, "name")?, field(one, "value"))))
                {
                    // A flag or a counter that is not final may have been set since.
                    let is_fixed = |value: &Expr| {
                        has(node, "final")
                            || !matches!(value, Expr::Null | Expr::Bool(_) | Expr::Int(_))
                    };
                    let value =
                        value.map(|value| self.expr(value)).filter(is_fixed).unwrap_or_default();
                    add(self.name(name), self.typed(value, field(node, "type")).lazy(), true);
                }
            }
            ("field_declaration", _) => {
                for one in declarators(node) {
                    self.instance_field(node, one, made);
                }
            }
            ("block", _) => made.initial.push(self.statement(node)),
            ("static_initializer", _) => {
                let body = parts(node).pop().map_or(Expr::Null, |block| self.statement(block));
                let name = Sym::new(&format!("static {}", node.start_byte()));
                add(
                    name,
                    Expr::Function(Function::closure(Vec::new(), body, self.at(node)).into()),
                    true,
                );
                let class = self.classes[depth].path.as_deref().map(along);
                self.closing.extend(class.map(|class| {
                    Expr::call(class.member(name, At::NOWHERE), Vec::new(), self.at(node))
                }));
            }
            (own, Some(name)) if CLASSES.contains(&own) => {
                let path =
                    self.classes[depth].path.as_ref().map(|outer| [&outer[..], &[name]].concat());
                add(name, self.class(node, path).lazy(), true);
            }
            _ => {}
        }
    }

    /// The setting that an annotation such as `@Value("${key}")` gives a field or a parameter.
    fn injected(&mut self, node: Node) -> Option<Expr> {
        let given = annotations(node).into_iter().filter_map(|one| field(one, "arguments"));
        let text = given.flat_map(parts).find(|one| self.source(*one).starts_with("\"${"))?;
        Some(model(sym!("__configured__"), [self.expr(text)], self.at(text)))
    }

    fn instance_field(&mut self, node: Node, declarator: Node, made: &mut Members) {
        let Some(written) = field(declarator, "name") else { return };
        let name = self.name(written);
        let at = self.at(written);
        let declared =
            field(node, "type").map_or(Expr::Unknown, |declared| self.declared(declared));
        let options = self.options(node);
        match self.injected(node).or_else(|| Some(self.expr(field(declarator, "value")?))) {
            Some(value) => made.initial.push(beans::set(this(self.depth()), name, value)),
            None if has(node, "final") => made.required.push(name),
            // An annotated field may be set by a framework.
            None if !options.is_empty() => {}
            None => made.unset.push(name),
        }
        made.class.fields.push(Field { name, declared, options, at });
    }

    fn finish(
        &self,
        Members { mut class, initial, unset, required, constants }: Members,
        bean: &Bean,
    ) -> Class {
        let own = this(self.depth());
        let mut add = |name: Sym, parameters: &[Sym], body: Expr| {
            class.bindings.push((name, Binding::Static));
            class.body.push(beans::method(name, parameters, body));
        };
        let nulls = unset.into_iter().map(|name| beans::set(own, name, Expr::Null));
        add(beans::emptying(), &[own], Expr::Block(nulls.collect()));
        add(beans::initialising(), &[own], Expr::Block(initial));
        if !constants.is_empty() {
            add(sym!("values"), &[], Expr::List(constants));
        }
        bean.add_members(&mut class, &required);
        class
    }

    /// The receiver comes first, unless `is_static`.
    pub(super) fn parameters(&mut self, list: Option<Node>, is_static: bool) -> Vec<Parameter> {
        let receiver = || Parameter {
            declared: Some(Expr::Name(sym!("__class__"))),
            ..Parameter::named(this(self.depth()), At::NOWHERE)
        };
        let mut all = if is_static { Vec::new() } else { vec![receiver()] };
        let listed =
            list.map(|list| if kind(list) == "identifier" { vec![list] } else { parts(list) });
        for node in listed.unwrap_or_default() {
            let is_rest = kind(node) == "spread_parameter";
            let holder = if is_rest { parts(node).pop().unwrap_or(node) } else { node };
            let Some(name) = field(holder, "name").or((kind(node) == "identifier").then_some(node))
            else {
                continue;
            };
            self.declare(self.name(name));
            all.push(Parameter {
                takes: if is_rest { Takes::Rest } else { Takes::One },
                declared: field(node, "type").map(|declared| self.declared(declared)),
                ..Parameter::named(self.name(name), self.at(name))
            });
        }
        all
    }

    fn method(
        &mut self,
        node: Node,
        name: Sym,
        start: impl FnOnce(&mut Self) -> Vec<Expr>,
    ) -> Function {
        let applied = annotations(node)
            .into_iter()
            .filter(|one| self.annotation_name(*one) != "Override")
            .collect::<Vec<_>>();
        let decorators = applied.into_iter().map(|one| self.annotation(one)).collect();
        let parameters = self.parameters(field(node, "parameters"), is_static(node));
        let outer = std::mem::take(&mut self.sets);
        let body = field(node, "body").map(|body| {
            let mut all = start(self);
            for one in field(node, "parameters").map(parts).unwrap_or_default() {
                let given = self.name_of(one).zip(self.injected(one));
                all.extend(given.map(|(name, value)| Expr::assign(Pattern::Name(name), value)));
            }
            all.extend([self.statement(body), Expr::Null]);
            Expr::Block(all)
        });
        let sets = std::mem::replace(&mut self.sets, outer);
        let at = self.at(field(node, "name").unwrap_or(node));
        let returns = field(node, "type").map(|declared| self.declared(declared));
        Function {
            name: Some(name),
            body,
            returns,
            decorators,
            sets,
            ..Function::closure(parameters, Expr::Null, at)
        }
    }

    /// Lowers an annotation to a call that is only made if a model knows it. Its arguments are
    /// deferred, since they may name the enclosing class.
    fn annotation(&mut self, node: Node) -> Expr {
        let was_static =
            self.classes.last_mut().map(|class| std::mem::replace(&mut class.is_static, true));
        let argument = |one: Node| match field(one, "key").zip(field(one, "value")) {
            Some((key, value)) => Item::Keyed(word(self.source(key)), self.expr(value)),
            None => Item::Keyed(word("value"), self.expr(one)),
        };
        let arguments = Expr::Map(
            field(node, "arguments")
                .map(parts)
                .unwrap_or_default()
                .into_iter()
                .map(argument)
                .collect(),
        );
        if let Some((class, was)) = self.classes.last_mut().zip(was_static) {
            class.is_static = was;
        }
        let later = Expr::Function(Function::closure(Vec::new(), arguments, At::NOWHERE).into());
        model(
            sym!("__annotation__"),
            [Expr::Name(Sym::new(self.annotation_name(node))), later],
            self.at(node),
        )
    }
}
