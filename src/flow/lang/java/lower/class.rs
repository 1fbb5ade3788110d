//! Lowers Java's classes, interfaces, enums and records, and their members.

use std::sync::Arc;

use tree_sitter::Node;

use super::beans::{self, Bean};
use super::{
    CLASS_KINDS, EnclosingClass, JavaLowerer, call_model, field, kind, path_expr, string_literal,
    this_variable,
};
use crate::flow::ir::{
    Binding, Class, ClassKind, Expr, Field, Function, Item, Parameter, ParameterKind, Pattern, Span,
};
use crate::flow::lower::{code_children, named_children};
use crate::flow::sym::{Sym, sym};

/// A class while its members are added.
struct ClassBuilder {
    class: Class,
    /// The field initializers and initializer blocks.
    initializers: Vec<Expr>,
    /// The fields that start as null, and those that a constructor must be given.
    null_fields: Vec<Sym>,
    required_fields: Vec<Sym>,
    enum_constants: Vec<Item>,
}

fn modifiers(node: Node) -> Option<Node> {
    node.named_child(0).filter(|first| kind(*first) == "modifiers")
}

fn has_modifier(node: Node, modifier: &str) -> bool {
    modifiers(node)
        .is_some_and(|all| all.children(&mut all.walk()).any(|one| kind(one) == modifier))
}

fn annotations(node: Node) -> Vec<Node> {
    modifiers(node).map(code_children).unwrap_or_default()
}

fn declarators(node: Node) -> Vec<Node> {
    code_children(node).into_iter().filter(|part| kind(*part) == "variable_declarator").collect()
}

fn members(body: Node) -> Vec<Node> {
    let inside = |node| {
        if kind(node) == "enum_body_declarations" { named_children(node) } else { vec![node] }
    };
    named_children(body).into_iter().flat_map(inside).collect()
}

fn is_static(member: Node) -> bool {
    has_modifier(member, "static")
        || matches!(kind(member), "constant_declaration" | "enum_constant" | "static_initializer")
}

impl JavaLowerer<'_> {
    fn annotation_name(&self, annotation: Node) -> &str {
        field(annotation, "name")
            .and_then(|name| self.source(name).rsplit('.').next())
            .unwrap_or_default()
    }

    /// An option for each annotation: its name, with its first argument as the value.
    fn options(&mut self, node: Node) -> Vec<Item> {
        let option = |annotation: Node| {
            let all = field(annotation, "arguments").map(code_children).unwrap_or_default();
            let is_value =
                |one: &&Node| field(**one, "key").is_none_or(|key| self.source(key) == "value");
            let first = all.iter().find(is_value).map(|one| field(*one, "value").unwrap_or(*one));
            let value = match first.map(|value| (kind(value), value)) {
                Some(("class_literal", value)) => string_literal(self.source(value)),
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
        let given = annotations(node)
            .into_iter()
            .filter_map(|one| field(one, "arguments"))
            .flat_map(code_children);
        let constants = given
            .filter_map(|pair| field(pair, "value"))
            .filter(|value| matches!(kind(*value), "field_access" | "identifier"));
        options.extend(constants.map(|value| {
            Item::Named(self.name(field(value, "field").unwrap_or(value)), Expr::Bool(true))
        }));
        if has_modifier(node, "transient") {
            options.push(Item::Named(sym!("transient"), Expr::Bool(true)));
        }
        options
    }

    /// `path` is `None` for a class inside a method.
    pub(super) fn class(&mut self, node: Node, path: Option<Vec<Sym>>) -> Expr {
        let is_base = |part: &Node| {
            matches!(kind(*part), "superclass" | "super_interfaces" | "extends_interfaces")
        };
        let written = code_children(node).into_iter().filter(is_base).flat_map(code_children);
        let listed: Vec<_> = written
            .flat_map(|one| if kind(one) == "type_list" { code_children(one) } else { vec![one] })
            .collect();
        let bases = listed.into_iter().map(|base| Item::Positional(self.type_expr(base))).collect();
        self.deferred.extend(path.as_deref().map(path_expr));
        field(node, "body").map_or(Expr::Unknown, |body| self.class_body(node, body, bases, path))
    }

    pub(super) fn class_body(
        &mut self,
        node: Node,
        body: Node,
        mut bases: Vec<Item>,
        path: Option<Vec<Sym>>,
    ) -> Expr {
        if !self.state.enter() {
            self.state.skip_node(node);
            return Expr::Unknown;
        }
        let all = members(body);
        let components = field(node, "parameters").map(code_children).unwrap_or_default();
        let annotation_names: Vec<_> =
            annotations(node).into_iter().map(|one| self.annotation_name(one).to_owned()).collect();
        let mut bean =
            Bean::from_annotations(&annotation_names, kind(node) == "record_declaration");
        let mut enclosing = self.enclosing(&all, &components, &bean);
        enclosing.path = path;
        enclosing.has_base = !bases.is_empty() || kind(node) == "enum_declaration";
        self.classes.push(enclosing);
        bases.push(Item::Positional(Expr::Name(if kind(node) == "enum_declaration" {
            sym!("__Enum__")
        } else {
            sym!("__Object__")
        })));
        bases.extend(self.options(node));
        let name = field(node, "name").or(field(node, "type"));
        let sort = if kind(node) == "interface_declaration" {
            ClassKind::Interface
        } else {
            ClassKind::Plain
        };
        let class = beans::empty_class(
            name.map_or(sym!("class"), |name| self.name(name)),
            bases,
            self.at(name.unwrap_or(node)),
        );
        let mut made = ClassBuilder {
            class: Class { kind: sort, ..class },
            initializers: Vec::new(),
            null_fields: Vec::new(),
            required_fields: Vec::new(),
            enum_constants: Vec::new(),
        };
        for component in components {
            self.instance_field(component, component, &mut made);
        }
        let mut has_constructor = false;
        for &member in &all {
            if member.is_error() || member.has_error() && !CLASS_KINDS.contains(&kind(member)) {
                self.state.skip_node(member);
                continue;
            }
            // A record's own canonical constructor takes the place of the given one.
            let count = field(member, "parameters").map(|all| code_children(all).len());
            let is_constructor = kind(member) == "constructor_declaration";
            bean.has_all_args_constructor &= !(is_constructor
                && count == Some(made.class.fields.len())
                || kind(member) == "compact_constructor_declaration");
            has_constructor |= is_constructor || kind(member) == "compact_constructor_declaration";
            if let Some(class) = self.classes.last_mut() {
                class.is_static = is_static(member);
            }
            self.scoped(|it| it.member(member, node, &mut made));
            if self.state.is_too_deep {
                self.state.skip_node(member);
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
        bean.has_no_args_constructor |= !has_constructor
            && !bean.has_all_args_constructor
            && !bean.has_required_args_constructor;
        let class = self.finish_class(made, &bean);
        self.classes.pop();
        self.state.leave();
        Expr::Class(Arc::new(class))
    }

    fn enclosing(&self, members: &[Node], components: &[Node], bean: &Bean) -> EnclosingClass {
        let mut class =
            EnclosingClass { outer_locals: self.locals.len(), ..EnclosingClass::default() };
        class.fields.extend(components.iter().filter_map(|one| Some((self.name_of(*one)?, false))));
        for &member in members {
            let named = |node: Node| Some((self.name_of(node)?, is_static(member)));
            match kind(member) {
                "field_declaration" | "constant_declaration" => {
                    class.fields.extend(declarators(member).into_iter().filter_map(named))
                }
                "enum_constant" => class.fields.extend(named(member)),
                "method_declaration" => class.methods.extend(named(member)),
                other if CLASS_KINDS.contains(&other) => {
                    class.inner_classes.extend(self.name_of(member))
                }
                _ => {}
            }
        }
        let accessors = class
            .fields
            .iter()
            .filter(|(_, is_static)| !is_static)
            .flat_map(|(name, _)| bean.accessors(name));
        class.methods.extend(accessors.map(|(name, _)| (name, false)).collect::<Vec<_>>());
        if bean.has_logger {
            class.fields.push((sym!("log"), true));
        }
        class
    }

    fn depth(&self) -> usize {
        self.classes.len() - 1
    }

    fn member(&mut self, node: Node, owner: Node, made: &mut ClassBuilder) {
        let depth = self.depth();
        let name = self.name_of(node);
        let mut add = |name: Sym, value: Expr, is_static: bool| {
            if is_static {
                made.class.bindings.push((name, Binding::Static));
            }
            made.class.body.push(Expr::assign(Pattern::Overload(name), value));
        };
        match (kind(node), name) {
            ("method_declaration", Some(name)) => {
                let function = Expr::Function(self.method(node, name, |_| Vec::new()).into());
                add(name, function, is_static(node));
            }
            ("constructor_declaration", _) => {
                let first =
                    field(node, "body").and_then(|body| code_children(body).into_iter().next());
                let is_chained =
                    first.is_some_and(|first| kind(first) == "explicit_constructor_invocation");
                let start = |_: &mut Self| {
                    if is_chained {
                        Vec::new()
                    } else {
                        beans::constructor_prologue(this_variable(depth), Vec::new(), Span::NOWHERE)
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
                body.extend(parameters[1..].iter().map(|one| {
                    beans::assign_field(this_variable(depth), one.name, Expr::Name(one.name))
                }));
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
                    call_model(
                        sym!("__constant__"),
                        [instance, string_literal(&name)],
                        Span::NOWHERE,
                    )
                    .lazy(),
                    true,
                );
                made.enum_constants.push(Item::Positional(
                    Expr::Name(sym!("__class__")).member(name, Span::NOWHERE),
                ));
            }
            ("field_declaration" | "constant_declaration", _) if is_static(node) => {
                for (name, value) in declarators(node)
                    .into_iter()
                    .filter_map(|one| Some((field(one, "name")?, field(one, "value"))))
                {
                    // A flag or a counter that is not final may have been set since.
                    let is_fixed = |value: &Expr| {
                        has_modifier(node, "final")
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
            ("block", _) => made.initializers.push(self.statement(node)),
            ("static_initializer", _) => {
                let body =
                    code_children(node).pop().map_or(Expr::Null, |block| self.statement(block));
                let name = Sym::new(&format!("static {}", node.start_byte()));
                add(
                    name,
                    Expr::Function(Function::closure(Vec::new(), body, self.at(node)).into()),
                    true,
                );
                let class = self.classes[depth].path.as_deref().map(path_expr);
                self.deferred.extend(class.map(|class| {
                    Expr::call(class.member(name, Span::NOWHERE), Vec::new(), self.at(node))
                }));
            }
            (own, Some(name)) if CLASS_KINDS.contains(&own) => {
                let path =
                    self.classes[depth].path.as_ref().map(|outer| [&outer[..], &[name]].concat());
                add(name, self.class(node, path).lazy(), true);
            }
            _ => {}
        }
    }

    /// The setting that an annotation such as `@Value("${key}")` gives a field or a parameter.
    fn injected_setting(&mut self, node: Node) -> Option<Expr> {
        let given = annotations(node).into_iter().filter_map(|one| field(one, "arguments"));
        let text =
            given.flat_map(code_children).find(|one| self.source(*one).starts_with("\"${"))?;
        Some(call_model(sym!("__configured__"), [self.expr(text)], self.at(text)))
    }

    fn instance_field(&mut self, node: Node, declarator: Node, made: &mut ClassBuilder) {
        let Some(written) = field(declarator, "name") else { return };
        let name = self.name(written);
        let at = self.at(written);
        let declared =
            field(node, "type").map_or(Expr::Unknown, |declared| self.type_expr(declared));
        let options = self.options(node);
        match self.injected_setting(node).or_else(|| Some(self.expr(field(declarator, "value")?))) {
            Some(value) => made.initializers.push(beans::assign_field(
                this_variable(self.depth()),
                name,
                value,
            )),
            None if has_modifier(node, "final") => made.required_fields.push(name),
            // An annotated field may be set by a framework.
            None if !options.is_empty() => {}
            None => made.null_fields.push(name),
        }
        made.class.fields.push(Field { name, declared_type: declared, options, at });
    }

    fn finish_class(
        &self,
        ClassBuilder {
            mut class,
            initializers: initial,
            null_fields: unset,
            required_fields: required,
            enum_constants: constants,
        }: ClassBuilder,
        bean: &Bean,
    ) -> Class {
        let own = this_variable(self.depth());
        let mut add = |name: Sym, parameters: &[Sym], body: Expr| {
            class.bindings.push((name, Binding::Static));
            class.body.push(beans::method(name, parameters, body));
        };
        let nulls = unset.into_iter().map(|name| beans::assign_field(own, name, Expr::Null));
        add(beans::null_fields_method(), &[own], Expr::Block(nulls.collect()));
        add(beans::init_fields_method(), &[own], Expr::Block(initial));
        if !constants.is_empty() {
            add(sym!("values"), &[], Expr::List(constants));
        }
        bean.add_members(&mut class, &required);
        class
    }

    /// The receiver comes first, unless `is_static`.
    pub(super) fn parameters(&mut self, list: Option<Node>, is_static: bool) -> Vec<Parameter> {
        let receiver = || Parameter {
            declared_type: Some(Expr::Name(sym!("__class__"))),
            ..Parameter::named(this_variable(self.depth()), Span::NOWHERE)
        };
        let mut all = if is_static { Vec::new() } else { vec![receiver()] };
        let listed = list
            .map(|list| if kind(list) == "identifier" { vec![list] } else { code_children(list) });
        for node in listed.unwrap_or_default() {
            let is_rest = kind(node) == "spread_parameter";
            let holder = if is_rest { code_children(node).pop().unwrap_or(node) } else { node };
            let Some(name) = field(holder, "name").or((kind(node) == "identifier").then_some(node))
            else {
                continue;
            };
            self.declare(self.name(name));
            all.push(Parameter {
                kind: if is_rest { ParameterKind::VarArgs } else { ParameterKind::Positional },
                declared_type: field(node, "type").map(|declared| self.type_expr(declared)),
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
        let outer = std::mem::take(&mut self.assigned_fields);
        let body = field(node, "body").map(|body| {
            let mut all = start(self);
            for one in field(node, "parameters").map(code_children).unwrap_or_default() {
                let given = self.name_of(one).zip(self.injected_setting(one));
                all.extend(given.map(|(name, value)| Expr::assign(Pattern::Name(name), value)));
            }
            all.extend([self.statement(body), Expr::Null]);
            Expr::Block(all)
        });
        let sets = std::mem::replace(&mut self.assigned_fields, outer);
        let at = self.at(field(node, "name").unwrap_or(node));
        let returns = field(node, "type").map(|declared| self.type_expr(declared));
        Function {
            name: Some(name),
            body,
            returns,
            decorators,
            assigned_names: sets,
            ..Function::closure(parameters, Expr::Null, at)
        }
    }

    /// Lowers an annotation to a call that is only made if a model knows it. Its arguments are
    /// deferred, since they may name the enclosing class.
    fn annotation(&mut self, node: Node) -> Expr {
        let was_static =
            self.classes.last_mut().map(|class| std::mem::replace(&mut class.is_static, true));
        let argument = |one: Node| match field(one, "key").zip(field(one, "value")) {
            Some((key, value)) => Item::Keyed(string_literal(self.source(key)), self.expr(value)),
            None => Item::Keyed(string_literal("value"), self.expr(one)),
        };
        let arguments = Expr::Map(
            field(node, "arguments")
                .map(code_children)
                .unwrap_or_default()
                .into_iter()
                .map(argument)
                .collect(),
        );
        if let Some((class, was)) = self.classes.last_mut().zip(was_static) {
            class.is_static = was;
        }
        let later = Expr::Function(Function::closure(Vec::new(), arguments, Span::NOWHERE).into());
        call_model(
            sym!("__annotation__"),
            [Expr::Name(Sym::new(self.annotation_name(node))), later],
            self.at(node),
        )
    }
}
