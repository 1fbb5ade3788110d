//! Lowers Java's statements.

use tree_sitter::Node;

use super::{CLASSES, Java, beans, field, kind, this};
use crate::flow::ir::{At, Expr, Loop, Operator, Pattern, Try};
use crate::flow::lower::parts;
use crate::flow::sym::{Sym, sym};

fn leave(value: Expr) -> Expr {
    Expr::Break(Box::new(value))
}

fn either(all: Vec<Expr>) -> Expr {
    Expr::Operate(Operator::Or, all, At::NOWHERE)
}

impl Java<'_> {
    pub(super) fn statement(&mut self, node: Node) -> Expr {
        if !self.notes.enter() {
            return Expr::Unknown;
        }
        let lowered = self.any_statement(node).unwrap_or(Expr::Null);
        self.notes.leave();
        lowered
    }

    fn part(&mut self, node: Node, name: &str) -> Expr {
        field(node, name).map_or(Expr::Null, |part| self.statement(part))
    }

    fn each(&mut self, node: Node, name: &str) -> Vec<Expr> {
        let all: Vec<_> = node.children_by_field_name(name, &mut node.walk()).collect();
        all.into_iter().filter(Node::is_named).map(|one| self.statement(one)).collect()
    }

    fn any_statement(&mut self, node: Node) -> Option<Expr> {
        let all = parts(node);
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
            // A labelled jump may leave an outer loop, so it is lowered as a break that may or may
            // not happen.
            "break_statement" | "continue_statement" if !all.is_empty() => {
                Expr::when(Expr::Unknown, leave(Expr::Null), Expr::Null)
            }
            "break_statement" => leave(Expr::Null),
            "continue_statement" => Expr::Continue,
            "if_statement" => self.conditional(node),
            "labeled_statement" | "synchronized_statement" => self.statement(*all.last()?),
            "while_statement" | "do_statement" | "for_statement" => {
                self.scoped(|it| it.repeated(node))
            }
            "enhanced_for_statement" => self.scoped(|it| it.for_each(node))?,
            "try_statement" | "try_with_resources_statement" => self.scoped(|it| it.attempt(node)),
            "explicit_constructor_invocation" => {
                let arguments = self.arguments(field(node, "arguments"));
                let own = this(self.classes.len() - 1);
                if kind(field(node, "constructor")?) == "super" {
                    return Some(Expr::Block(beans::constructing(own, arguments, self.at(node))));
                }
                let arguments = [crate::flow::ir::Item::Plain(Expr::Name(own))]
                    .into_iter()
                    .chain(arguments)
                    .collect();
                Expr::call(
                    Expr::Name(sym!("__class__")).member(sym!("__init__"), At::NOWHERE),
                    arguments,
                    self.at(node),
                )
            }
            own if CLASSES.contains(&own) => {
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
    fn conditional(&mut self, mut node: Node) -> Expr {
        let mut arms = Vec::new();
        loop {
            arms.push((self.part(node, "condition"), self.part(node, "consequence")));
            match field(node, "alternative") {
                Some(next) if kind(next) == "if_statement" => node = next,
                _ => return Expr::If(arms, Box::new(self.part(node, "alternative"))),
            }
        }
    }

    fn repeated(&mut self, node: Node) -> Expr {
        let mut all = self.each(node, "init");
        let since = self.notes.uses.len();
        let test = field(node, "condition")
            .map(|condition| Expr::when(self.expr(condition), Expr::Null, leave(Expr::Null)));
        let mut round = vec![self.part(node, "body")];
        round.extend(self.each(node, "update"));
        let place = if kind(node) == "do_statement" { round.len() } else { 0 };
        round.splice(place..place, test);
        all.push(Expr::Loop(Box::new(Loop {
            over: None,
            body: Expr::Block(round),
            carries: self.notes.carries(since),
        })));
        Expr::Block(all)
    }

    fn for_each(&mut self, node: Node) -> Option<Expr> {
        let over = self.expr(field(node, "value")?);
        let name = self.name_of(node)?;
        let pattern = self.declare(name);
        let since = self.notes.uses.len();
        let typed =
            Expr::assign(Pattern::Name(name), self.typed(Expr::Name(name), field(node, "type")));
        let body = Expr::Block(vec![typed, self.part(node, "body")]);
        Some(Expr::Loop(Box::new(Loop {
            over: Some((pattern, over)),
            body,
            carries: self.notes.carries(since),
        })))
    }

    fn attempt(&mut self, node: Node) -> Expr {
        let resources = field(node, "resources").map(parts).unwrap_or_default();
        let mut body: Vec<_> = resources.into_iter().map(|one| self.statement(one)).collect();
        body.push(self.part(node, "body"));
        let mut handlers = Vec::new();
        let mut finally = Expr::Null;
        for clause in parts(node) {
            match (kind(clause), &parts(clause)[..]) {
                ("finally_clause", [block]) => finally = self.statement(*block),
                ("catch_clause", [caught, block]) => handlers.push(self.scoped(|it| {
                    let pattern = it.name_of(*caught).map_or(Pattern::Any, |name| it.declare(name));
                    (Expr::Unknown, pattern, it.statement(*block))
                })),
                _ => {}
            }
        }
        Expr::Try(Box::new(Try { body: Expr::Block(body), handlers, finally }))
    }

    /// Lowers a `switch` to a loop that runs once, so that `break` and `yield` leave it.
    pub(super) fn switch(&mut self, node: Node) -> Option<Expr> {
        let [subject, matched] =
            ["switch", "matched"].map(|name| Sym::new(&format!("{name} {}", self.notes.depth)));
        let start = [(subject, self.part(node, "condition")), (matched, Expr::Bool(false))];
        let mut round: Vec<_> = start
            .into_iter()
            .map(|(name, value)| Expr::assign(Pattern::Name(name), value))
            .collect();
        let groups = parts(field(node, "body")?);
        for (index, &group) in groups.iter().enumerate() {
            let (labels, statements): (Vec<_>, Vec<_>) =
                parts(group).into_iter().partition(|one| kind(*one) == "switch_label");
            let mut tests = vec![Expr::Name(matched)];
            for cases in labels.into_iter().map(parts) {
                // A final `default` matches whatever reaches it.
                if cases.is_empty() {
                    let is_last = index + 1 == groups.len();
                    tests.push(if is_last { Expr::Bool(true) } else { Expr::Unknown });
                }
                tests.extend(cases.into_iter().map(|case| self.case(case, subject)));
            }
            let mut body: Vec<_> = statements.into_iter().map(|one| self.statement(one)).collect();
            if kind(group) == "switch_rule" {
                body = vec![leave(Expr::Block(body))];
            }
            round.push(Expr::when(
                either(tests),
                Expr::Block(
                    [Expr::assign(Pattern::Name(matched), Expr::Bool(true))]
                        .into_iter()
                        .chain(body)
                        .collect(),
                ),
                Expr::Null,
            ));
        }
        round.push(leave(Expr::Null));
        Some(Expr::Loop(Box::new(Loop { over: None, body: Expr::Block(round), carries: false })))
    }

    fn case(&mut self, case: Node, subject: Sym) -> Expr {
        match kind(case) {
            "pattern" => parts(case)
                .pop()
                .map_or(Expr::Unknown, |pattern| self.bound(pattern, Expr::Name(subject))),
            "string_literal" | "decimal_integer_literal" => Expr::Operate(
                Operator::Equal,
                vec![Expr::Name(subject), self.expr(case)],
                At::NOWHERE,
            ),
            _ => Expr::Unknown,
        }
    }

    /// Binds the variables of a pattern. Whether it matches is left unknown.
    pub(super) fn bound(&mut self, pattern: Node, value: Expr) -> Expr {
        let all = parts(pattern);
        let name = all
            .last()
            .filter(|last| kind(**last) == "identifier" && all.len() > 1)
            .map(|last| self.name(*last));
        let declared = all.len().checked_sub(2).map(|place| all[place]);
        let bound = match name {
            Some(name) => Expr::assign(self.declare(name), self.typed(value, declared)),
            None => {
                let components = all.last().map(|body| parts(*body)).unwrap_or_default();
                let names = components
                    .into_iter()
                    .filter_map(|one| parts(one).pop().filter(|last| kind(*last) == "identifier"));
                let names: Vec<_> = names.map(|name| self.name(name)).collect();
                let members = names
                    .into_iter()
                    .zip(0..)
                    .map(|(name, place)| (Expr::Int(place), self.declare(name)))
                    .collect();
                let class = declared.map_or(Expr::Unknown, |declared| self.declared(declared));
                Expr::Matches(Box::new(Pattern::Instance(class, members)), Box::new(value))
            }
        };
        Expr::Block(vec![bound, Expr::Unknown])
    }
}
