//! Lowers Python's expressions.

use std::sync::Arc;

use tree_sitter::Node;

use super::{Python, kind, parts};
use crate::flow::ir::{At, Expr, Function, Item, Operator, Pattern};
use crate::flow::lower::{children, link_at, text_of, unescaped};
use crate::flow::sym::{Sym, sym};

/// The methods that add to a collection.
const CHANGING: &[&str] = &["add", "append", "extend", "insert", "update"];

impl Python<'_> {
    pub(super) fn expr(&mut self, node: Node) -> Expr {
        if !self.notes.enter() {
            return Expr::Unknown;
        }
        let lowered = self.bare_expr(node).unwrap_or_default();
        self.notes.leave();
        lowered
    }

    fn bare_expr(&mut self, node: Node) -> Option<Expr> {
        let at = self.at(node);
        match kind(node) {
            "identifier" => {
                let name = self.name(node);
                self.notes.used.insert(name);
                return Some(self.notes.read(name));
            }
            "none" => return Some(Expr::Null),
            "true" => return Some(Expr::Bool(true)),
            "false" => return Some(Expr::Bool(false)),
            "integer" => return self.source(node).parse().ok().map(Expr::Int),
            "string" | "concatenated_string" => {
                let mut pieces = Vec::new();
                self.string(node, &mut pieces);
                return Some(text_of(pieces, at));
            }
            _ => {}
        }
        let all = parts(node);
        Some(match (kind(node), &all[..]) {
            ("attribute", &[object, name]) => {
                let at = link_at(at, node, name);
                let name = self.name(name);
                self.notes.used.insert(name);
                self.expr(object).member(name, at)
            }
            ("call", &[callee, arguments]) => {
                let at = callee
                    .child_by_field_name("attribute")
                    .map_or(at, |name| link_at(at, node, name));
                let callee = self.expr(callee);
                if let Expr::Member(holder, method, _) = &callee
                    && let Expr::Name(name) = **holder
                    && CHANGING.contains(&method.text())
                {
                    self.notes.changed(name);
                }
                let arguments = match kind(arguments) {
                    "argument_list" => self.items(&parts(arguments)),
                    _ => vec![Item::Plain(self.expr(arguments))],
                };
                Expr::call(callee, arguments, at)
            }
            ("subscript", &[value, slice]) if kind(slice) == "slice" => {
                let mut operands = vec![self.expr(value), Expr::Null, Expr::Null];
                let mut place = 1;
                for token in slice.children(&mut slice.walk()).filter(|token| !token.is_extra()) {
                    match kind(token) {
                        ":" => place += 1,
                        // With a step, any element may be at any place.
                        _ if place > 2 => operands[1] = Expr::Unknown,
                        _ => operands[place] = self.expr(token),
                    }
                }
                Expr::Operate(Operator::Slice, operands, at)
            }
            ("subscript", &[value, ref keys @ ..]) => {
                let value = self.expr(value);
                let key =
                    if let &[key] = keys { self.expr(key) } else { Expr::Tuple(self.items(keys)) };
                Expr::Index(Box::new(value), Box::new(key), at)
            }
            ("slice", _) => Expr::Null,
            ("assignment", _) => self.assignment(&all)?,
            ("augmented_assignment", &[left, right]) => {
                let since = self.notes.uses.len();
                let old = self.expr(left);
                self.notes.uses.truncate(since);
                let operator = match self.operator(node.child(1)?) {
                    Operator::Add | Operator::Union => Operator::Grow,
                    other => other,
                };
                let value = Expr::Operate(operator, vec![old, self.expr(right)], at);
                Expr::assign(self.target(left), value)
            }
            ("named_expression", &[name, value]) => {
                let value = self.expr(value);
                Expr::assign(self.target(name), value)
            }
            ("parenthesized_expression" | "await" | "type", &[inner]) => self.expr(inner),
            ("list" | "set", _) => Expr::List(self.items(&all)),
            ("tuple" | "expression_list" | "pattern_list", _) => Expr::Tuple(self.items(&all)),
            ("dictionary", _) => Expr::Map(self.items(&all)),
            ("binary_operator" | "boolean_operator", _) => self.chain(node)?,
            ("comparison_operator", &[left, right]) => self.comparison(node, left, right)?,
            ("comparison_operator", _) => self.operation(Operator::Compare, &all, at),
            ("not_operator", _) => self.operation(Operator::Not, &all, at),
            ("unary_operator", _) => match self.source(node).parse() {
                Ok(number) => Expr::Int(number),
                Err(_) => self.operation(Operator::Other, &all, at),
            },
            ("conditional_expression", &[then, condition, otherwise]) => {
                Expr::when(self.expr(condition), self.expr(then), self.expr(otherwise))
            }
            ("lambda", &[ref list @ .., body]) => {
                let parameters = self.parameters(list.first().copied());
                Expr::Function(Arc::new(Function::closure(parameters, self.expr(body), at)))
            }
            ("yield", _) => {
                self.function.yields = true;
                let value = all.first().map_or(Expr::Null, |&value| self.expr(value));
                let is_each = node.child(1).is_some_and(|word| kind(word) == "from");
                Expr::Yield(Box::new(if is_each {
                    Item::Spread(value)
                } else {
                    Item::Plain(value)
                }))
            }
            (
                "list_comprehension"
                | "set_comprehension"
                | "generator_expression"
                | "dictionary_comprehension",
                &[body, ref clauses @ ..],
            ) => {
                let empty = if kind(body) == "pair" {
                    Expr::Map(Vec::new())
                } else {
                    Expr::List(Vec::new())
                };
                let start = Expr::assign(Pattern::Name(sym!("made so far")), empty);
                let steps =
                    vec![start, self.comprehension(body, clauses), Expr::Name(sym!("made so far"))];
                Expr::Scoped(Box::new(Expr::Block(steps)))
            }
            ("generic_type" | "union_type" | "member_type", _) => self.annotation(node),
            _ => Expr::Unknown,
        })
    }

    pub(super) fn items(&mut self, nodes: &[Node]) -> Vec<Item> {
        let mut item = |node: Node| {
            let is_plain = !matches!(
                kind(node),
                "keyword_argument" | "pair" | "list_splat" | "dictionary_splat"
            );
            if is_plain {
                return Item::Plain(self.expr(node));
            }
            match (kind(node), &parts(node)[..]) {
                ("keyword_argument", &[name, value]) => {
                    Item::Named(self.name(name), self.expr(value))
                }
                ("pair", &[key, value]) => Item::Keyed(self.expr(key), self.expr(value)),
                ("list_splat", &[value]) => Item::Spread(self.expr(value)),
                (_, &[value]) => Item::Merge(self.expr(value)),
                _ => Item::Plain(Expr::Unknown),
            }
        };
        nodes.iter().map(|&node| item(node)).collect()
    }

    fn assignment(&mut self, all: &[Node]) -> Option<Expr> {
        let (left, value) = match *all {
            [_, declared] if kind(declared) == "type" => return None,
            [left, right] => (left, self.expr(right)),
            [left, declared, right] => {
                (left, Expr::Typed(Box::new(self.expr(right)), Box::new(self.annotation(declared))))
            }
            _ => return None,
        };
        Some(Expr::assign(self.target(left), value))
    }

    fn operator(&self, sign: Node) -> Operator {
        match kind(sign).trim_end_matches('=') {
            "and" => Operator::And,
            "or" => Operator::Or,
            "+" => Operator::Add,
            "-" => Operator::Subtract,
            "/" => Operator::Divide,
            "%" => Operator::Modulo,
            "|" => Operator::Union,
            _ => Operator::Other,
        }
    }

    fn operation(&mut self, operator: Operator, nodes: &[Node], at: At) -> Expr {
        Expr::Operate(operator, nodes.iter().map(|&node| self.expr(node)).collect(), at)
    }

    /// Flattens a chain of one operator into a single operation.
    fn chain(&mut self, node: Node) -> Option<Expr> {
        let sign = |node: Node| node.child_by_field_name("operator").map(kind);
        let mut left = node;
        let mut operands = Vec::new();
        while kind(left) == kind(node) && sign(left) == sign(node) {
            operands.push(left.child_by_field_name("right")?);
            left = left.child_by_field_name("left")?;
        }
        self.notes.admit(operands.len())?;
        operands.push(left);
        operands.reverse();
        let operator = self.operator(node.child_by_field_name("operator")?);
        Some(self.operation(operator, &operands, self.at(node)))
    }

    fn comparison(&mut self, node: Node, left: Node, right: Node) -> Option<Expr> {
        let sign = kind(node.child_by_field_name("operators")?);
        let operator = match sign {
            "==" | "!=" => Operator::Equal,
            "is" | "is not" => Operator::Is,
            "in" | "not in" => Operator::In,
            _ => Operator::Compare,
        };
        let test = self.operation(operator, &[left, right], self.at(node));
        Some(if matches!(sign, "!=" | "is not" | "not in") { test.not() } else { test })
    }

    fn comprehension(&mut self, body: Node, clauses: &[Node]) -> Expr {
        let made = || Expr::Name(sym!("made so far"));
        let Some((&clause, rest)) = clauses.split_first() else {
            return match parts(body)[..] {
                [key, value] if kind(body) == "pair" => {
                    let value = self.expr(value);
                    Expr::assign(Pattern::Index(made(), self.expr(key), At::NOWHERE), value)
                }
                _ => {
                    let append = made().member(sym!("append"), At::NOWHERE);
                    Expr::call(append, vec![Item::Plain(self.expr(body))], At::NOWHERE)
                }
            };
        };
        if !self.notes.enter() {
            return Expr::Unknown;
        }
        let lowered = match parts(clause)[..] {
            [left, right, ..] => {
                let over = self.expr(right);
                let pattern = self.target(left);
                self.repeated(Some((pattern, over)), |it| it.comprehension(body, rest))
            }
            [condition] => {
                Expr::when(self.expr(condition), self.comprehension(body, rest), Expr::Null)
            }
            _ => Expr::Unknown,
        };
        self.notes.leave();
        lowered
    }

    fn string(&mut self, node: Node, pieces: &mut Vec<Expr>) {
        if kind(node) == "concatenated_string" {
            for one in parts(node) {
                self.string(one, pieces);
            }
            return;
        }
        for piece in children(node) {
            match kind(piece) {
                "string_content" => self.content(piece, pieces),
                "interpolation" => {
                    let specifier = piece
                        .child_by_field_name("format_specifier")
                        .map(|specifier| self.at(specifier));
                    self.notes.module.literals.extend(specifier.map(|at| at.start..at.end));
                    pieces.extend(piece.named_child(0).map(|value| self.expr(value)))
                }
                _ => {}
            }
        }
    }

    fn content(&mut self, node: Node, pieces: &mut Vec<Expr>) {
        let whole = self.at(node);
        self.notes.module.literals.push(whole.start..whole.end);
        let mut push = |start: u32, text: &str| {
            let at = At { start, ..whole };
            if !text.is_empty() {
                pieces.push(Expr::Str(Sym::new(text), at));
            }
        };
        let between =
            |start: u32, end: u32| self.text.get(start as usize..end as usize).unwrap_or_default();
        let mut start = whole.start;
        for escape in children(node) {
            let at = self.at(escape);
            push(start, between(start, at.start));
            push(at.start, unescaped(self.source(escape)));
            start = at.end;
        }
        push(start, between(start, whole.end));
    }
}
