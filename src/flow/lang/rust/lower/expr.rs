//! Lowers Rust's expressions and statements.

use tree_sitter::Node;

use super::attribute::Attributes;
use super::{RustLowerer, code_children, copy_or_move, field, kind};
use crate::flow::ir::{Expr, Function, Item, Loop, Operator, Pattern, Span};
use crate::flow::lower::{concat_parts, named_children, unescape};
use crate::flow::sym::{Sym, sym};

impl RustLowerer<'_> {
    pub(super) fn expr(&mut self, node: Node) -> Expr {
        if !self.state.common.enter() {
            return Expr::Unknown;
        }
        let lowered = self.expr_inner(node).unwrap_or_default();
        self.state.common.leave();
        lowered
    }

    /// An expression whose value is passed on. If it names a place, a `Copy` type leaves its original there.
    pub(super) fn moved(&mut self, node: Node) -> Expr {
        let value = self.expr(node);
        let is_place = match (kind(node), &value) {
            ("identifier" | "self", Expr::Name(name)) => {
                (name.starts_with('#') || *name == sym!("self")) && !self.is_reference(*name)
            }
            ("field_expression" | "index_expression" | "unary_expression", _) => true,
            _ => false,
        };
        if is_place { copy_or_move(value) } else { value }
    }

    /// The variables that `lower` declares go out of scope after it.
    pub(super) fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.state.locals.variables.len();
        let lowered = lower(self);
        self.state.locals.variables.truncate(outer);
        lowered
    }

    fn expr_inner(&mut self, node: Node) -> Option<Expr> {
        let at = self.at(node);
        let value = |it: &mut Self| {
            let inner = code_children(node).into_iter().find(|&one| kind(one) != "label");
            Box::new(inner.map_or(Expr::Null, |inner| it.expr(inner)))
        };
        Some(match kind(node) {
            "identifier" => self.identifier(self.variable_name(node)),
            "self" => Expr::Name(sym!("self")),
            "scoped_identifier" if self.standard_variant(node) == Some("None") => Expr::Null,
            "scoped_identifier" => self.type_or_path(node),
            "boolean_literal" => Expr::Bool(self.source(node) == "true"),
            "integer_literal" => Expr::Int(self.source(node).parse().ok()?),
            "unit_expression" => Expr::Null,
            "string_literal" | "raw_string_literal" => self.string(node),
            "char_literal" => {
                self.add_literal(at.start + 1..at.end.saturating_sub(1));
                Expr::Str(Sym::new(self.source(node).trim_matches('\'')), at)
            }
            "field_expression" => {
                let object = self.expr(field(node, "value")?);
                let member = field(node, "field")?;
                self.state.common.used_names.insert(self.name(member));
                object.member(self.name(member), self.link_span(node, member))
            }
            "call_expression" => self.call(node)?,
            "generic_function" => {
                let function = self.expr(field(node, "function")?);
                Expr::Generic(Box::new(function), self.type_arguments(node))
            }
            "macro_invocation" => self.macro_call(node)?,
            "await_expression" | "parenthesized_expression" | "unsafe_block" | "else_clause" => {
                *value(self)
            }
            "reference_expression" => self.expr(field(node, "value")?),
            "try_expression" => Expr::Propagate(value(self)),
            "return_expression" => Expr::Return(value(self)),
            "break_expression" => match self.label(node, "break") {
                Some(label) => Expr::Leave(label, value(self)),
                None => Expr::Break(value(self)),
            },
            "continue_expression" => match self.label(node, "continue") {
                Some(label) => Expr::Leave(label, Box::new(Expr::Null)),
                None => Expr::Continue,
            },
            "block" => {
                let block = self.scoped(|it| it.block(node));
                self.labelled(node, "break", block)
            }
            // `return` and `?` exit only the block, so it is lowered as a closure call.
            "async_block" | "try_block" => {
                let closure =
                    self.capturing(node, |it| Some(Function::closure(Vec::new(), *value(it), at)))?;
                Expr::call(closure, Vec::new(), Span::NOWHERE)
            }
            "closure_expression" => self.capturing(node, |it| {
                let (parameters, prologue) = it.parameters(field(node, "parameters"));
                let returns = field(node, "return_type").map(|node| it.type_or_path(node));
                let body = it.function_body(prologue, field(node, "body")?);
                Some(Function { returns, ..Function::closure(parameters, body, at) })
            })?,
            "tuple_expression" => Expr::Tuple(self.positional_items(node)),
            "array_expression" if field(node, "length").is_some() => {
                Expr::call(Expr::Name(sym!("__repeated__")), self.positional_items(node), at)
            }
            "array_expression" => {
                let mut items = self.positional_items(node);
                // Unlike a `Vec`, an array may be `Copy`.
                if !items.is_empty() {
                    items.push(Item::Named(sym!("__array__"), Expr::Bool(true)));
                }
                Expr::List(items)
            }
            "struct_expression" => self.struct_literal(node)?,
            "index_expression" => match code_children(node)[..] {
                [value, key] if kind(key) == "range_expression" => self.slice(value, key, at)?,
                [value, key] => {
                    Expr::Index(Box::new(self.expr(value)), Box::new(self.expr(key)), at)
                }
                _ => return None,
            },
            "type_cast_expression" => {
                Expr::Operation(Operator::Cast, vec![self.expr(field(node, "value")?)], at)
            }
            "unary_expression" => match self.source(node).chars().next() {
                Some('*') => *value(self),
                Some('!') => self.operation(Operator::Not, node),
                _ => self.operation(Operator::Other, node),
            },
            "binary_expression" => self.binary(node)?,
            "range_expression" => self.operation(Operator::Other, node),
            "assignment_expression" => {
                let value = self.moved(field(node, "right")?);
                self.assignment(field(node, "left")?, value)
            }
            "compound_assignment_expr" => {
                let value = self.binary(node)?;
                self.assignment(field(node, "left")?, value)
            }
            "let_condition" => {
                let (subject, written) = (field(node, "value")?, field(node, "pattern")?);
                let value = self.expr(subject);
                let pattern = self.borrowing_pattern(written, subject, Self::link);
                Expr::Matches(Box::new(pattern), Box::new(value))
            }
            "let_chain" => self.operation(Operator::And, node),
            "if_expression" => {
                let (condition, then) = self.condition_and_body(node, "consequence")?;
                let otherwise =
                    field(node, "alternative").map_or(Expr::Null, |node| self.expr(node));
                let test = field(node, "condition").filter(|&test| kind(test) == "let_condition");
                let absent = test.and_then(|test| {
                    self.takes_any_some(field(test, "pattern")?).then_some(())?;
                    self.known_to_be_none(field(test, "value")?)
                });
                Expr::if_else(condition, then, after(absent, otherwise))
            }
            "match_expression" => self.match_expr(node)?,
            "for_expression" | "while_expression" | "loop_expression" => {
                let repeated = self.scoped(|it| it.loop_expr(node))?;
                self.labelled(node, "break", repeated)
            }
            _ => return None,
        })
    }

    fn condition_and_body(&mut self, node: Node, body: &str) -> Option<(Expr, Expr)> {
        self.scoped(|it| Some((it.expr(field(node, "condition")?), it.expr(field(node, body)?))))
    }

    /// A label names two places: where `break` goes, and where `continue` does.
    fn label(&self, node: Node, jump: &str) -> Option<Sym> {
        let label = node.named_child(0).filter(|&first| kind(first) == "label")?;
        Some(Sym::new(&format!("{jump} {}", self.source(label))))
    }

    fn labelled(&self, node: Node, jump: &str, code: Expr) -> Expr {
        match self.label(node, jump) {
            Some(label) => Expr::Labelled(label, Box::new(code)),
            None => code,
        }
    }

    /// `a[1..3]`. A bound that is not a plain number is unknown.
    fn slice(&mut self, value: Node, range: Node, at: Span) -> Option<Expr> {
        let (start, end) = self.source(range).split_once("..")?;
        let (end, included) = end.strip_prefix('=').map_or((end, 0), |end| (end, 1));
        let bound = |text: &str, more: i64| match text.trim().parse::<u32>() {
            Ok(number) => Expr::Int(i64::from(number) + more),
            Err(_) if text.trim().is_empty() => Expr::Null,
            Err(_) => Expr::Unknown,
        };
        Some(Expr::Operation(
            Operator::Slice,
            vec![self.expr(value), bound(start, 0), bound(end, included)],
            at,
        ))
    }

    fn binary(&mut self, node: Node) -> Option<Expr> {
        let sign = kind(field(node, "operator")?);
        let operator = match sign {
            "&&" => Operator::And,
            "||" => Operator::Or,
            "==" | "!=" => Operator::Equal,
            "<" | ">" | "<=" | ">=" => Operator::Compare,
            "+" | "+=" => Operator::Add,
            _ => Operator::Other,
        };
        let operation = self.operation(operator, node);
        Some(if sign == "!=" { operation.not() } else { operation })
    }

    fn struct_literal(&mut self, node: Node) -> Option<Expr> {
        let mut items = Vec::new();
        for member in code_children(field(node, "body")?) {
            let last = code_children(member).pop();
            match (kind(member), last) {
                ("base_field_initializer", Some(base)) => {
                    items.insert(0, Item::SpreadMap(self.expr(base)))
                }
                ("shorthand_field_initializer" | "field_initializer", Some(value)) => {
                    let name = self.name(field(member, "field").unwrap_or(value));
                    items.push(Item::Named(name, self.moved(value)));
                }
                _ => {}
            }
        }
        Some(Expr::StructLiteral(
            Box::new(self.type_or_path(field(node, "name")?)),
            items,
            self.at(node),
        ))
    }

    pub(super) fn block(&mut self, node: Node) -> Expr {
        let mut items = Vec::new();
        let mut steps = Vec::new();
        let all = code_children(node);
        let mut attributes = Attributes::default();
        let mut has_value = false;
        for &statement in &all {
            has_value = false;
            match kind(statement) {
                "attribute_item" => self.attribute(statement, &mut attributes),
                "label" | "empty_statement" | "macro_definition" => {}
                "let_declaration" => steps.extend(self.let_declaration(statement)),
                "expression_statement" => {
                    has_value = !self.source(statement).ends_with(';');
                    let value = statement.named_child(0).map(|inner| self.expr(inner));
                    steps.extend(
                        value.map(|value| if has_value { value } else { discarded(value) }),
                    );
                }
                other if other.ends_with("_item") || other == "use_declaration" => {
                    items.extend(self.item(statement, std::mem::take(&mut attributes)))
                }
                _ => {
                    has_value = true;
                    steps.push(self.moved(statement));
                }
            }
        }
        items.append(&mut steps);
        if !has_value {
            items.push(Expr::Null);
        }
        Expr::Block(items)
    }

    fn let_declaration(&mut self, node: Node) -> Option<Expr> {
        let (subject, written) = (field(node, "value"), field(node, "pattern")?);
        let mut value = subject.map_or(Expr::Null, |value| self.moved(value));
        if let Some(declared) = field(node, "type") {
            value = Expr::Typed(Box::new(value), Box::new(self.type_or_path(declared)));
        }
        let otherwise = field(node, "alternative").map(|block| self.expr(block));
        let pattern = match subject {
            Some(subject) => self.borrowing_pattern(written, subject, Self::link),
            None => self.pattern(written),
        };
        Some(match (pattern, otherwise) {
            (Pattern::Wildcard, _) => discarded(value),
            (pattern, None) => Expr::assign(pattern, value),
            (pattern, Some(otherwise)) => Expr::if_else(
                Expr::Matches(Box::new(pattern), Box::new(value)),
                Expr::Null,
                otherwise,
            ),
        })
    }

    fn match_expr(&mut self, node: Node) -> Option<Expr> {
        let (subject, mut steps) = (field(node, "value")?, Vec::new());
        let value = self.expr(subject);
        let name = self.temporary(value, &mut steps);
        let mut arms = Vec::new();
        for arm in code_children(field(node, "body")?) {
            arms.extend(self.scoped(|it| {
                let head = field(arm, "pattern")?;
                let pattern = it.borrowing_pattern(head.child(0)?, subject, Self::link);
                let mut tests = vec![Expr::Matches(Box::new(pattern), Box::new(Expr::Name(name)))];
                tests.extend(field(head, "condition").map(|guard| it.expr(guard)));
                let absent = (it.source(head) == "None").then(|| it.known_to_be_none(subject));
                let body = after(absent.flatten(), it.moved(field(arm, "value")?));
                Some((Expr::Operation(Operator::And, tests, Span::NOWHERE), body))
            }));
        }
        // Some arm always matches.
        steps.push(Expr::If(arms, Box::new(Expr::Raise(Box::new(Expr::Null)))));
        Some(Expr::Block(steps))
    }

    /// Lowers a pattern, and links it to its subject, whose names it may shadow.
    pub(super) fn borrowing_pattern(
        &mut self,
        written: Node,
        subject: Node,
        link: fn(&mut Self, &Pattern, Node, Node),
    ) -> Pattern {
        let known = self.state.locals.variables.len();
        let is_mut = written.prev_sibling().is_some_and(|one| kind(one) == "mutable_specifier");
        let pattern = if is_mut { self.mutable_pattern(written) } else { self.pattern(written) };
        let declared = self.state.locals.variables.split_off(known);
        link(self, &pattern, written, subject);
        self.state.locals.variables.extend(declared);
        pattern
    }

    fn loop_expr(&mut self, node: Node) -> Option<Expr> {
        let mut iteration = None;
        if let Some((written, over)) = field(node, "pattern").zip(field(node, "value")) {
            if let Some(code) = self.rewriting_loop(written, over, field(node, "body")?) {
                return Some(code);
            }
            let elements = self.expr(over);
            iteration = Some((self.borrowing_pattern(written, over, Self::link_element), elements));
        }
        let since = self.state.common.accesses.len();
        let body = match kind(node) {
            "while_expression" => {
                let (condition, body) = self.condition_and_body(node, "body")?;
                Expr::if_else(condition, body, Expr::Break(Box::new(Expr::Null)))
            }
            _ => self.expr(field(node, "body")?),
        };
        Some(Expr::Loop(Box::new(Loop {
            iteration,
            body: self.labelled(node, "continue", body),
            has_carried_dependency: self.state.common.has_carried_dependency(since),
        })))
    }

    fn string(&mut self, node: Node) -> Expr {
        let all = named_children(node);
        let whole = self.at(node);
        if let Some((&first, &last)) = all.first().zip(all.last()) {
            let inside = self.at(first).start..self.at(last).end;
            self.add_literal(inside);
        }
        let piece = |piece: Node| {
            let text = self.source(piece);
            let text = if kind(piece) == "escape_sequence" { unescape(text) } else { text };
            Expr::Str(Sym::new(text), self.at(piece))
        };
        concat_parts(all.into_iter().map(piece).collect(), whole)
    }
}

pub(super) fn after(first: Option<Expr>, then: Expr) -> Expr {
    match first {
        Some(first) => Expr::Block(vec![first, then]),
        None => then,
    }
}

/// Marks a statement's value as unused, also where its call stands among the steps that lend it places.
fn discarded(mut statement: Expr) -> Expr {
    let mut inner = &mut statement;
    while let Expr::Propagate(within) = inner {
        inner = within;
    }
    if let Expr::Block(steps) = inner
        && let [.., Expr::Assign(_, call), Expr::Block(_), Expr::Name(_)] = &mut steps[..]
    {
        **call = std::mem::take(&mut **call).discarded();
    }
    statement.discarded()
}
