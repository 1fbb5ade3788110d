//! Lowers Python's expressions.

use std::sync::Arc;

use tree_sitter::Node;

use super::{PythonLowerer, code_children, kind};
use crate::flow::ir::{Expr, ForEach, Function, Item, Operator, Pattern, Span};
use crate::flow::lower::{chain_link_span, concat_parts, named_children, unescape};
use crate::flow::sym::{Sym, sym};

/// The methods that add to a collection.
const MUTATING_METHODS: &[&str] = &["add", "append", "extend", "insert", "update"];

impl PythonLowerer<'_> {
    pub(super) fn expr(&mut self, node: Node) -> Expr {
        if !self.state.enter() {
            return Expr::Unknown;
        }
        let lowered = self.expr_inner(node).unwrap_or_default();
        self.state.leave();
        lowered
    }

    fn expr_inner(&mut self, node: Node) -> Option<Expr> {
        let at = self.at(node);
        match kind(node) {
            "identifier" => {
                let name = self.name(node);
                self.state.used_names.insert(name);
                return Some(self.state.read_variable(name));
            }
            "none" => return Some(Expr::Null),
            "true" => return Some(Expr::Bool(true)),
            "false" => return Some(Expr::Bool(false)),
            "integer" => return self.source(node).parse().ok().map(Expr::Int),
            "float" => return self.source(node).parse().ok().map(Expr::Float),
            "string" | "concatenated_string" => {
                let mut pieces = Vec::new();
                self.string(node, &mut pieces);
                return Some(concat_parts(pieces, at));
            }
            _ => {}
        }
        let all = code_children(node);
        Some(match (kind(node), &all[..]) {
            ("attribute", _) if let Some(object) = self.attributes_of(node) => {
                let given = vec![Item::Positional(self.expr(object))];
                Expr::call(Expr::Name(sym!("__attributes__")), given, at)
            }
            ("attribute", &[object, name]) => {
                let at = chain_link_span(at, node, name);
                let name = self.name(name);
                self.state.used_names.insert(name);
                self.expr(object).member(name, at)
            }
            ("call", &[callee, arguments]) => {
                let at = callee
                    .child_by_field_name("attribute")
                    .map_or(at, |name| chain_link_span(at, node, name));
                let callee = self.callee(callee);
                if let Expr::Member(holder, method, _) = &callee
                    && let Expr::Name(name) = **holder
                    && MUTATING_METHODS.contains(&method.text())
                {
                    self.state.mark_mutated(name);
                }
                let arguments = match kind(arguments) {
                    "argument_list" => self.items(&code_children(arguments)),
                    _ => vec![Item::Positional(self.expr(arguments))],
                };
                Expr::call(callee, arguments, at)
            }
            ("subscript", &[value, slice]) if kind(slice) == "slice" => {
                let operands = [self.expr(value)].into_iter().chain(self.slice_bounds(slice));
                Expr::Operation(Operator::Slice, operands.collect(), at)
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
                let since = self.state.accesses.len();
                let old = self.expr(left);
                self.state.accesses.truncate(since);
                let operator = match self.operator(node.child(1)?) {
                    Operator::Add | Operator::Union => Operator::AddAssign,
                    other => other,
                };
                let value = Expr::Operation(operator, vec![old, self.expr(right)], at);
                Expr::assign(self.assignment_target(left), value)
            }
            ("named_expression", &[name, value]) => {
                let value = self.expr(value);
                match (self.assignment_target(name), &mut self.function.escaping_names) {
                    (Pattern::Name(name), Some(escaping)) => {
                        escaping.push(name);
                        Expr::assign(Pattern::Nonlocal(name), value)
                    }
                    (target, _) => Expr::assign(target, value),
                }
            }
            ("parenthesized_expression" | "await" | "type", &[inner]) => self.expr(inner),
            ("list" | "set", _) => Expr::List(self.items(&all)),
            ("tuple" | "expression_list" | "pattern_list", _) => Expr::Tuple(self.items(&all)),
            ("dictionary", _) => Expr::Map(self.items(&all)),
            ("binary_operator" | "boolean_operator", _) => self.operator_chain(node)?,
            ("comparison_operator", &[left, right]) => self.comparison(node, left, right)?,
            ("comparison_operator", _) => self.operation(Operator::Compare, &all, at),
            ("not_operator", _) => self.operation(Operator::Not, &all, at),
            ("unary_operator", _) => match self.source(node).parse() {
                Ok(number) => Expr::Int(number),
                Err(_) => self.operation(Operator::Other, &all, at),
            },
            ("conditional_expression", &[then, condition, otherwise]) => {
                Expr::if_else(self.expr(condition), self.expr(then), self.expr(otherwise))
            }
            ("lambda", &[ref list @ .., body]) => {
                let parameters = self.parameters(list.first().copied());
                Expr::Function(Arc::new(Function::closure(parameters, self.expr(body), at)))
            }
            ("yield", _) => {
                self.function.is_generator = true;
                let value = all.first().map_or(Expr::Null, |&value| self.expr(value));
                let is_each = node.child(1).is_some_and(|word| kind(word) == "from");
                Expr::Yield(Box::new(if is_each {
                    Item::Spread(value)
                } else {
                    Item::Positional(value)
                }))
            }
            (
                "list_comprehension"
                | "set_comprehension"
                | "generator_expression"
                | "dictionary_comprehension",
                &[body, ref clauses @ ..],
            ) => self.whole_comprehension(node, body, clauses),
            ("generic_type" | "union_type" | "member_type", _) => self.annotation(node),
            _ => Expr::Unknown,
        })
    }

    /// A change to `object.__dict__` is made to the object.
    fn callee(&mut self, node: Node) -> Expr {
        let holder = node.child_by_field_name("object").and_then(|all| self.attributes_of(all));
        match holder.zip(node.child_by_field_name("attribute")) {
            Some((object, name)) if matches!(self.source(name), "update" | "setdefault") => {
                let given = vec![Item::Positional(self.expr(object))];
                Expr::call(Expr::Name(sym!("__members_of__")), given, self.at(node))
                    .member(self.name(name), self.at(node))
            }
            _ => self.expr(node),
        }
    }

    pub(super) fn slice_bounds(&mut self, slice: Node) -> [Expr; 3] {
        let mut bounds = [Expr::Null, Expr::Null, Expr::Null];
        let mut place = 0;
        for token in slice.children(&mut slice.walk()).filter(|token| !token.is_extra()) {
            match kind(token) {
                ":" => place += 1,
                _ => bounds[place.min(2)] = self.expr(token),
            }
        }
        bounds
    }

    pub(super) fn items(&mut self, nodes: &[Node]) -> Vec<Item> {
        let mut item = |node: Node| {
            let is_plain = !matches!(
                kind(node),
                "keyword_argument" | "pair" | "list_splat" | "dictionary_splat"
            );
            if is_plain {
                return Item::Positional(self.expr(node));
            }
            match (kind(node), &code_children(node)[..]) {
                ("keyword_argument", &[name, value]) => {
                    Item::Named(self.name(name), self.expr(value))
                }
                ("pair", &[key, value]) => Item::Keyed(self.expr(key), self.expr(value)),
                ("list_splat", &[value]) => Item::Spread(self.expr(value)),
                (_, &[value]) => Item::SpreadMap(self.expr(value)),
                _ => Item::Positional(Expr::Unknown),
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
        let call = self.slice_assignment(left, value);
        Some(call.unwrap_or_else(|value| Expr::assign(self.assignment_target(left), value)))
    }

    fn operator(&self, sign: Node) -> Operator {
        match kind(sign).trim_end_matches('=') {
            "and" => Operator::And,
            "or" => Operator::Or,
            "+" => Operator::Add,
            "-" => Operator::Subtract,
            "*" => Operator::Multiply,
            "&" => Operator::Intersect,
            "/" => Operator::Divide,
            "%" => Operator::Modulo,
            "|" => Operator::Union,
            _ => Operator::Other,
        }
    }

    fn operation(&mut self, operator: Operator, nodes: &[Node], at: Span) -> Expr {
        Expr::Operation(operator, nodes.iter().map(|&node| self.expr(node)).collect(), at)
    }

    /// Flattens a chain of one operator into a single operation.
    fn operator_chain(&mut self, node: Node) -> Option<Expr> {
        let sign = |node: Node| node.child_by_field_name("operator").map(kind);
        let mut left = node;
        let mut operands = Vec::new();
        while kind(left) == kind(node) && sign(left) == sign(node) {
            operands.push(left.child_by_field_name("right")?);
            left = left.child_by_field_name("left")?;
        }
        self.state.check_operand_count(operands.len())?;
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

    fn whole_comprehension(&mut self, node: Node, body: Node, clauses: &[Node]) -> Expr {
        let made = sym!("made so far");
        let empty =
            if kind(body) == "pair" { Expr::Map(Vec::new()) } else { Expr::List(Vec::new()) };
        let outer = self.function.escaping_names.replace(Vec::new());
        let steps = self.comprehension(body, clauses, kind(node) == "generator_expression");
        let names = std::mem::replace(&mut self.function.escaping_names, outer).unwrap_or_default();
        let steps = vec![Expr::assign(Pattern::Name(made), empty), steps, Expr::Name(made)];
        let whole = Expr::Scoped(Box::new(Expr::Block(steps)));
        if let Some(outer) = &mut self.function.escaping_names {
            outer.extend(names);
            return whole;
        } else if names.is_empty() {
            return whole;
        }
        let declared =
            names.into_iter().map(|name| Expr::assign(Pattern::Name(name), Expr::Name(name)));
        Expr::Block(declared.chain([whole]).collect())
    }

    fn comprehension(&mut self, body: Node, clauses: &[Node], is_lazy: bool) -> Expr {
        let made = || Expr::Name(sym!("made so far"));
        let Some((&clause, rest)) = clauses.split_first() else {
            return match code_children(body)[..] {
                [key, value] if kind(body) == "pair" => {
                    let value = self.expr(value);
                    Expr::assign(Pattern::Index(made(), self.expr(key), Span::NOWHERE), value)
                }
                _ => {
                    let append = made().member(sym!("append"), Span::NOWHERE);
                    let step =
                        Expr::call(append, vec![Item::Positional(self.expr(body))], Span::NOWHERE);
                    if !is_lazy || self.function.escaping_names.as_ref().is_none_or(Vec::is_empty) {
                        return step;
                    }
                    // Whatever reads it may stop at any element, and leave the names as they are then.
                    let stop = Expr::Break(Box::new(Expr::Null));
                    Expr::Block(vec![step, Expr::if_else(Expr::Unknown, stop, Expr::Null)])
                }
            };
        };
        if !self.state.enter() {
            return Expr::Unknown;
        }
        let lowered = match code_children(clause)[..] {
            [left, right, ..] => {
                let over = self.expr(right);
                let pattern = self.assignment_target(left);
                let repeated = self
                    .repeated(Some((pattern, over)), |it| it.comprehension(body, rest, is_lazy));
                Expr::ForEach(Arc::new(ForEach { repeated, otherwise: Expr::Null }))
            }
            [condition] => Expr::if_else(
                self.expr(condition),
                self.comprehension(body, rest, is_lazy),
                Expr::Null,
            ),
            _ => Expr::Unknown,
        };
        self.state.leave();
        lowered
    }

    fn string(&mut self, node: Node, pieces: &mut Vec<Expr>) {
        if kind(node) == "concatenated_string" {
            for one in code_children(node) {
                self.string(one, pieces);
            }
            return;
        }
        for piece in named_children(node) {
            match kind(piece) {
                "string_content" => self.string_content(piece, pieces),
                "interpolation" => {
                    let specifier = piece
                        .child_by_field_name("format_specifier")
                        .map(|specifier| self.at(specifier));
                    self.state.module.literals.extend(specifier.map(|at| at.start..at.end));
                    pieces.extend(piece.named_child(0).map(|value| self.expr(value)))
                }
                _ => {}
            }
        }
    }

    fn string_content(&mut self, node: Node, pieces: &mut Vec<Expr>) {
        let whole = self.at(node);
        self.state.module.literals.push(whole.start..whole.end);
        let mut push = |start: u32, text: &str| {
            let at = Span { start, ..whole };
            if !text.is_empty() {
                pieces.push(Expr::Str(Sym::new(text), at));
            }
        };
        let between =
            |start: u32, end: u32| self.text.get(start as usize..end as usize).unwrap_or_default();
        let mut start = whole.start;
        for escape in named_children(node) {
            let at = self.at(escape);
            push(start, between(start, at.start));
            push(at.start, unescape(self.source(escape)));
            start = at.end;
        }
        push(start, between(start, whole.end));
    }
}
