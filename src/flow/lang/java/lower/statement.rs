//! Lowers Java's statements.

use tree_sitter::Node;

use super::{CLASS_KINDS, JavaLowerer, beans, field, kind, this_variable};
use crate::flow::ir::{Expr, Loop, Operator, Pattern, Span, Try};
use crate::flow::lower::code_children;
use crate::flow::sym::{Sym, sym};

fn break_with(value: Expr) -> Expr {
    Expr::Break(Box::new(value))
}

fn or_expr(all: Vec<Expr>) -> Expr {
    Expr::Operation(Operator::Or, all, Span::NOWHERE)
}

impl JavaLowerer<'_> {
    pub(super) fn statement(&mut self, node: Node) -> Expr {
        if !self.state.enter() {
            return Expr::Unknown;
        }
        let lowered = self.statement_inner(node).unwrap_or(Expr::Null);
        self.state.leave();
        lowered
    }

    fn child_statement(&mut self, node: Node, name: &str) -> Expr {
        field(node, name).map_or(Expr::Null, |part| self.statement(part))
    }

    fn child_statements(&mut self, node: Node, name: &str) -> Vec<Expr> {
        let all: Vec<_> = node.children_by_field_name(name, &mut node.walk()).collect();
        all.into_iter().filter(Node::is_named).map(|one| self.statement(one)).collect()
    }

    fn statement_inner(&mut self, node: Node) -> Option<Expr> {
        let all = code_children(node);
        let value =
            |it: &mut Self| Box::new(all.first().map_or(Expr::Null, |value| it.expr(*value)));
        Some(match kind(node) {
            "block" | "constructor_body" => {
                self.scoped(|it| Expr::Block(all.iter().map(|one| it.statement(*one)).collect()))
            }
            "expression_statement" => self.expr(*all.first()?).discarded(),
            "local_variable_declaration" => {
                let declarators = all.iter().filter(|one| kind(**one) == "variable_declarator");
                Expr::Block(
                    declarators
                        .filter_map(|one| self.variable(*one, field(node, "type")))
                        .collect(),
                )
            }
            "resource" => self.variable(node, field(node, "type"))?,
            "return_statement" => Expr::Return(value(self)),
            "throw_statement" => Expr::Raise(value(self)),
            "yield_statement" => Expr::Break(value(self)),
            "break_statement" | "continue_statement" if let Some(&label) = all.first() => {
                Expr::Leave(self.label(kind(node), label), Box::new(Expr::Null))
            }
            "break_statement" => break_with(Expr::Null),
            "continue_statement" => Expr::Continue,
            "if_statement" => self.if_statement(node),
            "labeled_statement" => Expr::Labelled(
                self.label("break_statement", *all.first()?),
                Box::new(self.statement(*all.last()?)),
            ),
            "synchronized_statement" => self.statement(*all.last()?),
            "while_statement" | "do_statement" | "for_statement" => {
                self.scoped(|it| it.loop_statement(node))
            }
            "enhanced_for_statement" => self.scoped(|it| it.for_each(node))?,
            "try_statement" | "try_with_resources_statement" => {
                self.scoped(|it| it.try_statement(node))
            }
            "explicit_constructor_invocation" => {
                let arguments = self.arguments(field(node, "arguments"));
                let own = this_variable(self.classes.len() - 1);
                if kind(field(node, "constructor")?) == "super" {
                    return Some(Expr::Block(beans::constructor_prologue(
                        own,
                        arguments,
                        self.at(node),
                    )));
                }
                let arguments = [crate::flow::ir::Item::Positional(Expr::Name(own))]
                    .into_iter()
                    .chain(arguments)
                    .collect();
                Expr::call(
                    Expr::Name(sym!("__class__")).member(sym!("__init__"), Span::NOWHERE),
                    arguments,
                    self.at(node),
                )
            }
            own if CLASS_KINDS.contains(&own) => {
                Expr::assign(Pattern::Name(self.name_of(node)?), self.class(node, None))
            }
            "assert_statement" => Expr::Null,
            _ => self.expr(node),
        })
    }

    fn variable(&mut self, declarator: Node, declared: Option<Node>) -> Option<Expr> {
        let value = field(declarator, "value").map(|value| self.expr(value));
        let value = value.map_or(Expr::Null, |value| self.typed(value, declared));
        Some(Expr::assign(self.declare(self.name_of(declarator)?), value))
    }

    /// Flattens a chain of `else if` into one `Expr::If`.
    fn if_statement(&mut self, mut node: Node) -> Expr {
        let mut arms = Vec::new();
        loop {
            arms.push((
                self.child_statement(node, "condition"),
                self.child_statement(node, "consequence"),
            ));
            match field(node, "alternative") {
                Some(next) if kind(next) == "if_statement" => node = next,
                _ => return Expr::If(arms, Box::new(self.child_statement(node, "alternative"))),
            }
        }
    }

    /// A label names two places: where `break` goes, and where `continue` does.
    fn label(&self, jump: &str, name: Node) -> Sym {
        Sym::new(&format!("{jump} {}", self.source(name)))
    }

    fn loop_body(&mut self, node: Node) -> Expr {
        let body = self.child_statement(node, "body");
        let labelled = node.parent().filter(|&parent| kind(parent) == "labeled_statement");
        match labelled.and_then(|parent| parent.named_child(0)) {
            Some(name) => Expr::Labelled(self.label("continue_statement", name), Box::new(body)),
            None => body,
        }
    }

    fn loop_statement(&mut self, node: Node) -> Expr {
        let mut all = self.child_statements(node, "init");
        let since = self.state.accesses.len();
        let test = field(node, "condition").map(|condition| {
            Expr::if_else(self.expr(condition), Expr::Null, break_with(Expr::Null))
        });
        let mut round = vec![self.loop_body(node)];
        round.extend(self.child_statements(node, "update"));
        let place = if kind(node) == "do_statement" { round.len() } else { 0 };
        round.splice(place..place, test);
        all.push(Expr::Loop(Box::new(Loop {
            iteration: None,
            body: Expr::Block(round),
            has_carried_dependency: self.state.has_carried_dependency(since),
        })));
        Expr::Block(all)
    }

    fn for_each(&mut self, node: Node) -> Option<Expr> {
        let over = self.expr(field(node, "value")?);
        let name = self.name_of(node)?;
        let pattern = self.declare(name);
        let since = self.state.accesses.len();
        let typed =
            Expr::assign(Pattern::Name(name), self.typed(Expr::Name(name), field(node, "type")));
        let body = Expr::Block(vec![typed, self.loop_body(node)]);
        Some(Expr::Loop(Box::new(Loop {
            iteration: Some((pattern, over)),
            body,
            has_carried_dependency: self.state.has_carried_dependency(since),
        })))
    }

    fn try_statement(&mut self, node: Node) -> Expr {
        let resources = field(node, "resources").map(code_children).unwrap_or_default();
        let mut body: Vec<_> = resources.into_iter().map(|one| self.statement(one)).collect();
        body.push(self.child_statement(node, "body"));
        let mut handlers = Vec::new();
        let mut finally = Expr::Null;
        for clause in code_children(node) {
            match (kind(clause), &code_children(clause)[..]) {
                ("finally_clause", [block]) => finally = self.statement(*block),
                ("catch_clause", [caught, block]) => handlers.push(self.scoped(|it| {
                    let pattern =
                        it.name_of(*caught).map_or(Pattern::Wildcard, |name| it.declare(name));
                    (Expr::Unknown, pattern, it.statement(*block))
                })),
                _ => {}
            }
        }
        Expr::Try(Box::new(Try {
            body: Expr::Block(body),
            handlers,
            otherwise: Expr::Null,
            finally,
        }))
    }

    /// Lowers a `switch` to a loop that runs once, so that `break` and `yield` leave it.
    pub(super) fn switch(&mut self, node: Node) -> Option<Expr> {
        let [subject, matched] =
            ["switch", "matched"].map(|name| Sym::new(&format!("{name} {}", self.state.depth)));
        let start =
            [(subject, self.child_statement(node, "condition")), (matched, Expr::Bool(false))];
        let mut round: Vec<_> = start
            .into_iter()
            .map(|(name, value)| Expr::assign(Pattern::Name(name), value))
            .collect();
        let groups = code_children(field(node, "body")?);
        for (index, &group) in groups.iter().enumerate() {
            let (labels, statements): (Vec<_>, Vec<_>) =
                code_children(group).into_iter().partition(|one| kind(*one) == "switch_label");
            let mut tests = vec![Expr::Name(matched)];
            for cases in labels.into_iter().map(code_children) {
                // A final `default` matches whatever reaches it.
                if cases.is_empty() {
                    let is_last = index + 1 == groups.len();
                    tests.push(if is_last { Expr::Bool(true) } else { Expr::Unknown });
                }
                tests.extend(cases.into_iter().map(|case| self.case(case, subject)));
            }
            let mut body: Vec<_> = statements.into_iter().map(|one| self.statement(one)).collect();
            if kind(group) == "switch_rule" {
                body = vec![break_with(Expr::Block(body))];
            }
            round.push(Expr::if_else(
                or_expr(tests),
                Expr::Block(
                    [Expr::assign(Pattern::Name(matched), Expr::Bool(true))]
                        .into_iter()
                        .chain(body)
                        .collect(),
                ),
                Expr::Null,
            ));
        }
        round.push(break_with(Expr::Null));
        Some(Expr::Loop(Box::new(Loop {
            iteration: None,
            body: Expr::Block(round),
            has_carried_dependency: false,
        })))
    }

    fn case(&mut self, case: Node, subject: Sym) -> Expr {
        match kind(case) {
            "pattern" => code_children(case)
                .pop()
                .map_or(Expr::Unknown, |pattern| self.bind_pattern(pattern, Expr::Name(subject))),
            "string_literal" | "decimal_integer_literal" => Expr::Operation(
                Operator::Equal,
                vec![Expr::Name(subject), self.expr(case)],
                Span::NOWHERE,
            ),
            _ => Expr::Unknown,
        }
    }

    /// Binds the variables of a pattern. Whether it matches is left unknown.
    pub(super) fn bind_pattern(&mut self, pattern: Node, value: Expr) -> Expr {
        let all = code_children(pattern);
        let name = all
            .last()
            .filter(|last| kind(**last) == "identifier" && all.len() > 1)
            .map(|last| self.name(*last));
        let declared = all.len().checked_sub(2).map(|place| all[place]);
        let bound = match name {
            Some(name) => Expr::assign(self.declare(name), self.typed(value, declared)),
            None => {
                let components = all.last().map(|body| code_children(*body)).unwrap_or_default();
                let names = components.into_iter().filter_map(|one| {
                    code_children(one).pop().filter(|last| kind(*last) == "identifier")
                });
                let names: Vec<_> = names.map(|name| self.name(name)).collect();
                let members = names
                    .into_iter()
                    .zip(0..)
                    .map(|(name, place)| (Expr::Int(place), self.declare(name)))
                    .collect();
                let class = declared.map_or(Expr::Unknown, |declared| self.type_expr(declared));
                Expr::Matches(Box::new(Pattern::Instance(class, members)), Box::new(value))
            }
        };
        Expr::Block(vec![bound, Expr::Unknown])
    }
}
