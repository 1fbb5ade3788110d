//! Lowers Rust's expressions and statements.

use std::sync::Arc;

use tree_sitter::Node;

use super::attribute::Attributes;
use super::{RustLowerer, code_children, field, is_mut_ref, kind};
use crate::flow::ir::{Call, Expr, Function, Item, Loop, Operator, Pattern, Span};
use crate::flow::lower::{chain_link_span, concat_parts, named_children, unescape};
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

    /// The variables that `lower` declares go out of scope after it.
    fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.state.variables.len();
        let lowered = lower(self);
        self.state.variables.truncate(outer);
        lowered
    }

    fn expr_inner(&mut self, node: Node) -> Option<Expr> {
        let at = self.at(node);
        let value = |it: &mut Self| {
            let inner = code_children(node).into_iter().find(|&one| kind(one) != "label");
            Box::new(inner.map_or(Expr::Null, |inner| it.expr(inner)))
        };
        Some(match kind(node) {
            "identifier" => self.identifier(self.name(node)),
            "self" => Expr::Name(sym!("self")),
            "scoped_identifier" => self.type_or_path(node),
            "boolean_literal" => Expr::Bool(self.source(node) == "true"),
            "integer_literal" => Expr::Int(self.source(node).parse().ok()?),
            "unit_expression" => Expr::Null,
            "string_literal" | "raw_string_literal" => self.string(node),
            "char_literal" => {
                self.state.common.module.literals.push(at.start + 1..at.end.saturating_sub(1));
                Expr::Str(Sym::new(self.source(node).trim_matches('\'')), at)
            }
            "field_expression" => {
                let object = self.expr(field(node, "value")?);
                let member = field(node, "field")?;
                self.state.common.used_names.insert(self.name(member));
                object.member(self.name(member), chain_link_span(at, node, member))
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
            "break_expression" => Expr::Break(value(self)),
            "continue_expression" => Expr::Continue,
            "block" => self.scoped(|it| it.block(node)),
            // `return` and `?` exit only the block, so it is lowered as a closure call.
            "async_block" | "try_block" => {
                let function = Function::closure(Vec::new(), *value(self), at);
                Expr::call(Expr::Function(Arc::new(function)), Vec::new(), Span::NOWHERE)
            }
            "closure_expression" => self.scoped(|it| {
                let parameters = it.parameters(field(node, "parameters"));
                let returns = field(node, "return_type").map(|node| it.type_or_path(node));
                let function = Function::closure(parameters, it.expr(field(node, "body")?), at);
                Some(Expr::Function(Arc::new(Function { returns, ..function })))
            })?,
            "tuple_expression" => Expr::Tuple(self.positional_items(node)),
            "array_expression" => Expr::List(self.positional_items(node)),
            "struct_expression" => self.struct_literal(node)?,
            "index_expression" => match code_children(node)[..] {
                [value, key] if kind(key) == "range_expression" => {
                    Expr::Operation(Operator::Slice, vec![self.expr(value), Expr::Unknown], at)
                }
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
                let value = self.expr(field(node, "right")?);
                self.assignment(field(node, "left")?, value)
            }
            "compound_assignment_expr" => {
                let value = self.binary(node)?;
                self.assignment(field(node, "left")?, value)
            }
            "let_condition" => {
                let value = self.expr(field(node, "value")?);
                Expr::Matches(Box::new(self.pattern(field(node, "pattern")?)), Box::new(value))
            }
            "let_chain" => self.operation(Operator::And, node),
            "if_expression" => {
                let (condition, then) = self.condition_and_body(node, "consequence")?;
                let otherwise =
                    field(node, "alternative").map_or(Expr::Null, |node| self.expr(node));
                Expr::if_else(condition, then, otherwise)
            }
            "match_expression" => self.match_expr(node)?,
            "for_expression" | "while_expression" | "loop_expression" => {
                self.scoped(|it| it.loop_expr(node))?
            }
            _ => return None,
        })
    }

    fn condition_and_body(&mut self, node: Node, body: &str) -> Option<(Expr, Expr)> {
        self.scoped(|it| Some((it.expr(field(node, "condition")?), it.expr(field(node, body)?))))
    }

    fn call(&mut self, node: Node) -> Option<Expr> {
        let callee = field(node, "function")?;
        let list = field(node, "arguments")?;
        if matches!(self.source(callee), "Some" | "Ok") {
            return Some(self.expr(*code_children(list).last()?));
        }
        if let Some(taken) = self.take_or_replace(callee, &code_children(list)) {
            return Some(taken);
        }
        let name = field(
            field(callee, "function")
                .filter(|_| kind(callee) == "generic_function")
                .unwrap_or(callee),
            "field",
        );
        let at = name.map_or(self.at(node), |name| chain_link_span(self.at(node), node, name));
        let lent = code_children(list)
            .into_iter()
            .enumerate()
            .filter(|&(_, one)| is_mut_ref(one))
            .map(|(index, _)| index)
            .collect();
        Some(Expr::Call(Box::new(Call {
            callee: self.expr(callee),
            arguments: self.positional_items(list),
            at,
            is_discarded: false,
            mut_arguments: lent,
        })))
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
                    items.push(Item::Named(name, self.expr(value)));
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

    fn block(&mut self, node: Node) -> Expr {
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
                        value.map(|value| if has_value { value } else { value.discarded() }),
                    );
                }
                other if other.ends_with("_item") || other == "use_declaration" => {
                    items.extend(self.item(statement, std::mem::take(&mut attributes)))
                }
                _ => {
                    has_value = true;
                    steps.push(self.expr(statement));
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
        let mut value = field(node, "value").map_or(Expr::Null, |value| self.expr(value));
        let target = field(node, "value")
            .filter(|&value| is_mut_ref(value))
            .and_then(|_| member_path_of(&value));
        if let Some(declared) = field(node, "type") {
            value = Expr::Typed(Box::new(value), Box::new(self.type_or_path(declared)));
        }
        let otherwise = field(node, "alternative").map(|block| self.expr(block));
        Some(match (self.pattern(field(node, "pattern")?), otherwise) {
            (Pattern::Wildcard, _) => value.discarded(),
            (Pattern::Name(name), None) if let Some(target) = target => {
                self.state.aliases.push((name, target));
                value
            }
            (pattern, None) => Expr::assign(pattern, value),
            (pattern, Some(otherwise)) => Expr::if_else(
                Expr::Matches(Box::new(pattern), Box::new(value)),
                Expr::Null,
                otherwise,
            ),
        })
    }

    fn match_expr(&mut self, node: Node) -> Option<Expr> {
        let subject = self.expr(field(node, "value")?);
        let held = self.declare(sym!("match"));
        let name = self.variable(sym!("match"))?;
        let mut arms = Vec::new();
        for arm in code_children(field(node, "body")?) {
            arms.extend(self.scoped(|it| {
                let head = field(arm, "pattern")?;
                let pattern = it.pattern(head.child(0)?);
                let mut tests = vec![Expr::Matches(Box::new(pattern), Box::new(Expr::Name(name)))];
                tests.extend(field(head, "condition").map(|guard| it.expr(guard)));
                Some((
                    Expr::Operation(Operator::And, tests, Span::NOWHERE),
                    it.expr(field(arm, "value")?),
                ))
            }));
        }
        // Some arm always matches.
        let choice = Expr::If(arms, Box::new(Expr::Raise(Box::new(Expr::Null))));
        Some(Expr::Block(vec![Expr::assign(held, subject), choice]))
    }

    fn loop_expr(&mut self, node: Node) -> Option<Expr> {
        let over = field(node, "value").map(|value| self.expr(value));
        let pattern = field(node, "pattern").map(|pattern| self.pattern(pattern));
        let since = self.state.common.accesses.len();
        let body = match kind(node) {
            "while_expression" => {
                let (condition, body) = self.condition_and_body(node, "body")?;
                Expr::if_else(condition, body, Expr::Break(Box::new(Expr::Null)))
            }
            _ => self.expr(field(node, "body")?),
        };
        let carries = self.state.common.has_carried_dependency(since);
        Some(Expr::Loop(Box::new(Loop {
            iteration: pattern.zip(over),
            body,
            has_carried_dependency: carries,
        })))
    }

    fn string(&mut self, node: Node) -> Expr {
        let all = named_children(node);
        let whole = self.at(node);
        if let Some((&first, &last)) = all.first().zip(all.last()) {
            let inside = self.at(first).start..self.at(last).end;
            self.state.common.module.literals.push(inside);
        }
        let piece = |piece: Node| {
            let text = self.source(piece);
            let text = if kind(piece) == "escape_sequence" { unescape(text) } else { text };
            Expr::Str(Sym::new(text), self.at(piece))
        };
        concat_parts(all.into_iter().map(piece).collect(), whole)
    }
}

/// The names in `a.b.c`, if the expression is a variable or a member path.
fn member_path_of(place: &Expr) -> Option<Vec<Sym>> {
    match place {
        Expr::Name(name) => Some(vec![*name]),
        Expr::Member(holder, name, _) => Some([member_path_of(holder)?, vec![*name]].concat()),
        _ => None,
    }
}
