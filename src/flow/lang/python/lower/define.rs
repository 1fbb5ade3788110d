//! Lowers Python's functions and classes.

use std::sync::Arc;

use tree_sitter::Node;

use super::{FunctionContext, PythonLowerer, code_children, code_children_with_errors, kind};
use crate::flow::ir::{
    Binding, Class, ClassKind, Expr, Field, Function, Parameter, ParameterKind, Pattern,
    class_side_name,
};
use crate::flow::lower::conventions::CONVENTIONS;
use crate::flow::lower::named_children;
use crate::flow::sym::Sym;

impl PythonLowerer<'_> {
    /// Returns the assignment that defines a function or a class, its name, and its binding as a
    /// class member.
    pub(super) fn definition(
        &mut self,
        node: Node,
        decorators: &[Node],
    ) -> Option<(Expr, Sym, Binding)> {
        let mut name = self.name(node.child_by_field_name("name")?);
        let mut binding = Binding::Instance;
        let mut applied = Vec::new();
        for decorator in decorators.iter().flat_map(|&decorator| code_children(decorator)) {
            match self.source(decorator).rsplit('.').next().unwrap_or_default() {
                "staticmethod" => binding = Binding::Static,
                "classmethod" => binding = Binding::Class,
                "setter" => name = Sym::new(&format!("{name}=")),
                last if CONVENTIONS.python.inert_decorators.iter().any(|inert| inert == last) => {
                    return None;
                }
                last if CONVENTIONS.python.class_side_decorators.iter().any(|one| one == last) => {
                    name = class_side_name(self.source(decorator).split('.').next()?);
                }
                last if CONVENTIONS.python.hybrid_decorators.iter().any(|one| one == last) => {
                    binding = Binding::Hybrid;
                }
                last if last.ends_with("property") => binding = Binding::Property,
                _ => applied.push(self.expr(decorator)),
            }
        }
        self.state.accesses.push((name, true));
        let value = match kind(node) {
            "class_definition" => Expr::Class(Arc::new(self.class(node, name, applied)?)),
            _ => Expr::Function(Arc::new(self.function(node, name, applied)?)),
        };
        Some((Expr::assign(Pattern::Name(name), value), name, binding))
    }

    fn function(&mut self, node: Node, name: Sym, decorators: Vec<Expr>) -> Option<Function> {
        let parameters = self.parameters(node.child_by_field_name("parameters"));
        let returns = node.child_by_field_name("return_type").map(|node| self.annotation(node));
        let receiver = parameters.first().map(|first| first.name);
        let within = FunctionContext { name: Some(name), receiver, ..FunctionContext::default() };
        let outer = std::mem::replace(&mut self.function, within);
        let block = node.child_by_field_name("body");
        let mut body = self.block(block);
        let FunctionContext { is_generator: yields, assigned_names: mut sets, globals, .. } =
            std::mem::replace(&mut self.function, outer);
        if let Expr::Block(statements) = &mut body {
            statements.push(Expr::Null);
        }
        let is_declared = block.is_some_and(|block| self.is_stub_body(block));
        sets.extend(&globals);
        Some(Function {
            name: Some(name),
            generics: self.generics(node),
            parameters,
            returns,
            body: (!is_declared).then_some(body),
            decorators,
            is_generator: yields,
            assigned_names: sets,
            assigns_globals: !globals.is_empty(),
            at: self.at(node.child_by_field_name("name")?),
        })
    }

    /// Whether a body is `...` or `raise NotImplementedError`, as in an abstract method or a
    /// protocol.
    fn is_stub_body(&self, block: Node) -> bool {
        block.named_child_count() <= 2
            && code_children(block).pop().is_some_and(|last| {
                let text = self.source(last);
                text == "..." || text.starts_with("raise NotImplementedError")
            })
    }

    fn generics(&self, node: Node) -> Vec<Sym> {
        let all =
            node.child_by_field_name("type_parameters").map(code_children).unwrap_or_default();
        all.into_iter().filter_map(|one| self.source(one).split(':').next()).map(Sym::new).collect()
    }

    pub(super) fn parameters(&mut self, list: Option<Node>) -> Vec<Parameter> {
        let mut all = Vec::new();
        let mut plain = ParameterKind::Positional;
        for node in list.map(code_children).unwrap_or_default() {
            let inside = code_children(node);
            let head = match kind(node) {
                "keyword_separator" => {
                    plain = ParameterKind::KeywordOnly;
                    continue;
                }
                "positional_separator" => continue,
                "identifier" | "list_splat_pattern" | "dictionary_splat_pattern" => node,
                _ => inside.first().copied().unwrap_or(node),
            };
            let takes = match kind(head) {
                "list_splat_pattern" => {
                    plain = ParameterKind::KeywordOnly;
                    ParameterKind::VarArgs
                }
                "dictionary_splat_pattern" => ParameterKind::VarKeywords,
                _ => plain,
            };
            let name = Sym::new(self.source(head).trim_start_matches('*'));
            self.state.accesses.push((name, true));
            let declared = inside.iter().find(|&&part| kind(part) == "type");
            let default = inside.last().filter(|_| kind(node).ends_with("default_parameter"));
            all.push(Parameter {
                kind: takes,
                declared_type: declared.map(|&node| self.annotation(node)),
                default: default.map(|&node| self.expr(node)),
                ..Parameter::named(name, self.at(head))
            });
        }
        all
    }

    fn class(&mut self, node: Node, name: Sym, decorators: Vec<Expr>) -> Option<Class> {
        let bases = node.child_by_field_name("superclasses").map(code_children).unwrap_or_default();
        let mut class = Class {
            name,
            generics: self.generics(node),
            bases: self.items(&bases),
            fields: Vec::new(),
            body: Vec::new(),
            bindings: Vec::new(),
            decorators,
            kind: ClassKind::Plain,
            at: self.at(node.child_by_field_name("name")?),
        };
        let errors = named_children(node).into_iter().filter(Node::is_error);
        for error in errors {
            self.state.skip_node(error);
        }
        let members = code_children_with_errors(node.child_by_field_name("body")?);
        let was_class_body = std::mem::replace(&mut self.function.is_class_body, true);
        for member in members {
            if kind(member) == "decorated_definition" && !member.has_error() && self.state.enter() {
                let all = code_children(member);
                let made = all.split_last().and_then(|(&last, rest)| self.definition(last, rest));
                self.state.leave();
                if self.state.is_too_deep {
                    self.state.skip_node(member);
                } else if let Some((statement, name, binding)) = made {
                    class.body.push(statement);
                    if binding != Binding::Instance {
                        class.bindings.push((name, binding));
                    }
                }
            } else {
                class.fields.extend(self.field(member));
                class.body.extend(self.statement_or_skip(member));
            }
        }
        self.function.is_class_body = was_class_body;
        Some(class)
    }

    fn field(&mut self, statement: Node) -> Option<Field> {
        if kind(statement) != "expression_statement" || statement.has_error() {
            return None;
        }
        let assignment = statement.named_child(0).filter(|&node| kind(node) == "assignment")?;
        let declared = assignment.child_by_field_name("type")?;
        let left = assignment.named_child(0)?;
        (!self.source(declared).contains("ClassVar")).then(|| Field {
            name: self.name(left),
            declared_type: self.annotation(declared),
            options: Vec::new(),
            at: self.at(left),
        })
    }

    /// Lowers a type annotation. A quoted one is parsed as if it had no quotes.
    pub(super) fn annotation(&mut self, node: Node) -> Expr {
        let all = code_children(node);
        if !self.state.enter() {
            return Expr::Unknown;
        }
        let lowered = match (kind(node), &all[..]) {
            ("type", &[inner]) => self.annotation(inner),
            ("string", &[_, content, _]) => self.quoted_type(self.source(content)),
            ("union_type" | "binary_operator", &[left, right]) => {
                let both = vec![self.annotation(left), self.annotation(right)];
                Expr::Operation(crate::flow::ir::Operator::Union, both, self.at(node))
            }
            ("member_type", &[left, right]) => {
                self.annotation(left).member(self.name(right), self.at(node))
            }
            ("generic_type", &[head, list]) => self.generic_type(head, &code_children(list)),
            ("subscript", &[head, ref rest @ ..]) => self.generic_type(head, rest),
            _ => self.expr(node),
        };
        self.state.leave();
        lowered
    }

    fn generic_type(&mut self, head: Node, arguments: &[Node]) -> Expr {
        if self.source(head).ends_with("Literal") {
            return Expr::Name(Sym::new("str"));
        }
        let arguments = arguments.iter().map(|&argument| self.annotation(argument)).collect();
        Expr::Generic(Box::new(self.expr(head)), arguments)
    }

    fn quoted_type(&mut self, text: &str) -> Expr {
        if text.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '.') {
            let mut names = text.split('.').map(Sym::new);
            let first = names.next().map_or(Expr::Unknown, Expr::Name);
            return names.fold(first, |all, name| all.member(name, crate::flow::ir::Span::NOWHERE));
        }
        let Some(tree) = super::GRAMMAR.parse(text) else { return Expr::Unknown };
        let inner = tree.root_node().named_child(0).and_then(|line| line.named_child(0));
        let mut notes = super::LoweringState::new(u32::MAX);
        notes.depth = self.state.depth;
        let mut python = PythonLowerer { text, state: notes, function: FunctionContext::default() };
        inner.map_or(Expr::Unknown, |node| python.annotation(node))
    }
}
