//! Lowers Java's expressions.

use tree_sitter::Node;

use super::{JavaLowerer, MemberOwner, call_model, field, kind, string_literal, this_variable};
use crate::flow::ir::{Expr, Function, Item, Operator, Parameter, ParameterKind, Pattern, Span};
use crate::flow::lower::{chain_link_span, code_children, concat_parts, named_children, unescape};
use crate::flow::sym::{Sym, sym};

/// Common first segments of package names.
const PACKAGE_ROOTS: [&str; 7] = ["java", "javax", "jakarta", "org", "com", "io", "net"];

fn closure(parameters: Vec<Parameter>, body: Expr, at: Span) -> Expr {
    Expr::Function(Function::closure(parameters, body, at).into())
}

impl JavaLowerer<'_> {
    pub(super) fn expr(&mut self, node: Node) -> Expr {
        if !self.state.enter() {
            return Expr::Unknown;
        }
        let lowered = self.expr_inner(node).unwrap_or_default();
        self.state.leave();
        lowered
    }

    fn operand(&mut self, node: Node, name: &str) -> Option<Expr> {
        field(node, name).map(|part| self.expr(part))
    }

    pub(super) fn arguments(&mut self, list: Option<Node>) -> Vec<Item> {
        list.map(code_children)
            .unwrap_or_default()
            .into_iter()
            .map(|one| Item::Positional(self.expr(one)))
            .collect()
    }

    fn expr_inner(&mut self, node: Node) -> Option<Expr> {
        let at = self.at(node);
        Some(match kind(node) {
            "identifier" => self.identifier(self.name(node), at),
            "this" => Expr::Name(this_variable(self.classes.len().checked_sub(1)?)),
            "super" => call_model(sym!("super"), [], Span::NOWHERE),
            "null_literal" => Expr::Null,
            "true" | "false" => Expr::Bool(kind(node) == "true"),
            "string_literal" => self.string(node),
            "character_literal" => {
                self.state.module.literals.push(at.start + 1..at.end - 1);
                string_literal(self.source(node).trim_matches('\''))
            }
            // Constants are only compared for equality, so a number that is not a plain integer
            // becomes its hash.
            number
                if number.ends_with("integer_literal")
                    || number.ends_with("floating_point_literal") =>
            {
                let digits = self
                    .source(node)
                    .trim_end_matches(['l', 'L', 'd', 'D', 'f', 'F'])
                    .trim_end_matches(".0");
                Expr::Int(
                    digits.parse().unwrap_or(xxhash_rust::xxh3::xxh3_64(digits.as_bytes()) as i64),
                )
            }
            "parenthesized_expression" => self.expr(code_children(node).pop()?),
            "class_literal" => self.type_expr(code_children(node).pop()?),
            "field_access" => self.member_access(node)?,
            "array_access" => Expr::Index(
                Box::new(self.operand(node, "array")?),
                Box::new(self.operand(node, "index")?),
                at,
            ),
            "array_initializer" | "element_value_array_initializer" => {
                Expr::List(self.arguments(Some(node)))
            }
            "array_creation_expression" => {
                self.operand(node, "value").unwrap_or(Expr::List(Vec::new()))
            }
            "method_invocation" => self.invocation(node)?,
            "object_creation_expression" => self.object_creation(node)?,
            "lambda_expression" => self.scoped(|it| it.lambda(node))?,
            "method_reference" => self.method_reference(node)?,
            "switch_expression" => self.scoped(|it| it.switch(node))?,
            "ternary_expression" => Expr::if_else(
                self.operand(node, "condition")?,
                self.operand(node, "consequence")?,
                self.operand(node, "alternative")?,
            ),
            "cast_expression" => {
                let value = self.operand(node, "value")?;
                self.typed(value, field(node, "type"))
            }
            "instanceof_expression" => {
                let value = self.operand(node, "left")?;
                match field(node, "pattern").or(field(node, "name").map(|_| node)) {
                    Some(pattern) => self.bind_pattern(pattern, value),
                    None => Expr::Block(vec![value, Expr::Unknown]),
                }
            }
            "unary_expression" => {
                let operator = if self.source(node).starts_with('!') {
                    Operator::Not
                } else {
                    Operator::Other
                };
                Expr::Operation(operator, vec![self.operand(node, "operand")?], at)
            }
            "binary_expression" => self.binary(node)?,
            "update_expression" => {
                let target = code_children(node).pop()?;
                let value = Expr::Operation(Operator::Other, vec![self.expr(target)], at);
                Expr::assign(self.assignment_target(target), value)
            }
            "assignment_expression" => {
                let target = field(node, "left")?;
                let mut value = self.operand(node, "right")?;
                if let Some(sign) = self
                    .source(field(node, "operator")?)
                    .strip_suffix('=')
                    .filter(|sign| !sign.is_empty())
                {
                    value = Expr::Operation(operator(sign), vec![self.expr(target), value], at);
                }
                Expr::assign(self.assignment_target(target), value)
            }
            _ => Expr::Unknown,
        })
    }

    fn identifier(&mut self, name: Sym, at: Span) -> Expr {
        if self.find_local(name).is_some() {
            return self.state.read_variable(name);
        }
        let is_class = name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
        match self.member_owner(name, |class| &class.fields) {
            MemberOwner::Known(holder) => holder.member(name, at),
            MemberOwner::MaybeInherited(holder) if !is_class => call_model(
                sym!("__inherited__"),
                [holder, string_literal(&name), self.class_named(name)],
                at,
            ),
            _ => self.class_named(name),
        }
    }

    fn string(&mut self, node: Node) -> Expr {
        let at = self.at(node);
        let quote = if self.source(node).starts_with("\"\"\"") { 3 } else { 1 };
        self.state
            .module
            .literals
            .push(at.start + quote..at.end.saturating_sub(quote).max(at.start + quote));
        let piece = |part: Node| {
            let text = if kind(part) == "escape_sequence" {
                unescape(self.source(part))
            } else {
                self.source(part)
            };
            Expr::Str(Sym::new(text), self.at(part))
        };
        concat_parts(named_children(node).into_iter().map(piece).collect(), at)
    }

    fn member_access(&mut self, node: Node) -> Option<Expr> {
        let object = field(node, "object")?;
        let name = field(node, "field")?;
        if kind(name) == "this" {
            let is_meant = |class: &super::EnclosingClass| {
                class.path.as_ref().and_then(|path| path.last()) == Some(&self.name(object))
            };
            return Some(self.receiver(self.classes.iter().rposition(is_meant)?, false));
        }
        let (start, _) = self.source(node).split_once('.')?;
        let is_path = PACKAGE_ROOTS.contains(&start)
            && self.find_local(Sym::new(start)).is_none()
            && !self.source(node).contains(['(', '[']);
        if is_path
            && !matches!(
                self.member_owner(Sym::new(start), |class| &class.fields),
                MemberOwner::Known(_)
            )
        {
            return Some(Expr::Module(0, self.path(node)));
        } else if self.source(name) == "length"
            && matches!(self.member_owner(sym!("length"), |class| &class.fields), MemberOwner::None)
        {
            return Some(Expr::Unknown);
        }
        Some(self.expr(object).member(self.name(name), chain_link_span(self.at(node), node, name)))
    }

    fn assignment_target(&mut self, node: Node) -> Pattern {
        let at = self.at(node);
        let name = self.name(field(node, "field").unwrap_or(node));
        let holder = match kind(node) {
            "identifier" if self.find_local(name).is_some() => {
                self.state.accesses.push((name, true));
                return Pattern::Name(name);
            }
            "identifier" => match self.member_owner(name, |class| &class.fields) {
                MemberOwner::Known(holder) | MemberOwner::MaybeInherited(holder) => Some(holder),
                MemberOwner::None => None,
            },
            "field_access" => self.operand(node, "object"),
            _ => {
                let indexed = self.operand(node, "array").zip(self.operand(node, "index"));
                return indexed
                    .map_or(Pattern::Wildcard, |(array, index)| Pattern::Index(array, index, at));
            }
        };
        self.assigned_fields.push(name);
        self.state.module.reassigned.push(name);
        holder.map_or(Pattern::Wildcard, |holder| Pattern::Member(holder, name, at))
    }

    fn binary(&mut self, node: Node) -> Option<Expr> {
        let sign = |node: Node| field(node, "operator").map(kind);
        // A long chain is a left-leaning tree, so flatten it in a loop to avoid deep recursion.
        let own = sign(node)?;
        let mut left = field(node, "left")?;
        let mut operands = vec![field(node, "right")?];
        while kind(left) == "binary_expression"
            && sign(left) == Some(own)
            && matches!(own, "+" | "&&" | "||")
        {
            operands.push(field(left, "right")?);
            left = field(left, "left")?;
        }
        self.state.check_operand_count(operands.len())?;
        let at = self.at(node);
        let all = operands.into_iter().chain([left]).rev();
        let all: Vec<_> = all.map(|one| self.expr(one)).collect();
        Some(match own {
            // Each operand of `&&` is a condition, and not only the last.
            "&&" => {
                Expr::Operation(Operator::Or, all.into_iter().map(Expr::not).collect(), at).not()
            }
            "!=" => Expr::Operation(Operator::Is, all, at).not(),
            other => Expr::Operation(operator(other), all, at),
        })
    }

    fn invocation(&mut self, node: Node) -> Option<Expr> {
        let written = field(node, "name")?;
        let name = self.name(written);
        let at = chain_link_span(self.at(node), node, written);
        self.state.used_names.insert(name);
        let callee = match field(node, "object") {
            Some(object) => {
                let local = (kind(object) == "identifier")
                    .then(|| self.find_local(self.name(object)))
                    .flatten();
                if let Some(place) = local {
                    self.locals[place].calls.push(name);
                }
                self.expr(object).member(name, at)
            }
            None => match self.member_owner(name, |class| &class.methods) {
                MemberOwner::Known(holder) => holder.member(name, at),
                MemberOwner::MaybeInherited(holder) => call_model(
                    sym!("__inheriting__"),
                    [holder, string_literal(&name), Expr::Name(name)],
                    at,
                )
                .member(name, at),
                MemberOwner::None => Expr::Name(name),
            },
        };
        let types = field(node, "type_arguments").map(code_children).unwrap_or_default();
        let types: Vec<_> = types.into_iter().map(|one| self.type_expr(one)).collect();
        let callee = if types.is_empty() { callee } else { Expr::Generic(Box::new(callee), types) };
        Some(Expr::call(callee, self.arguments(field(node, "arguments")), at))
    }

    fn object_creation(&mut self, node: Node) -> Option<Expr> {
        let written = field(node, "type")?;
        let at = self.at(node);
        let mut class = self.type_expr(written);
        let arguments = self.arguments(field(node, "arguments"));
        if let Some(body) = code_children(node).pop().filter(|last| kind(*last) == "class_body") {
            class = self.class_body(node, body, vec![Item::Positional(class)], None);
            let all = Expr::Tuple(arguments);
            return Some(call_model(sym!("__anonymous__"), [class, all], at));
        }
        let made = Expr::call(class, arguments, at);
        Some(if kind(written) == "generic_type" { self.typed(made, Some(written)) } else { made })
    }

    /// The class of an untyped parameter is inferred from the methods that are called on it.
    fn lambda(&mut self, node: Node) -> Option<Expr> {
        let first = self.locals.len();
        let at = self.at(node);
        let parameters = self.parameters(field(node, "parameters"), true);
        let body = field(node, "body")?;
        let body = match kind(body) {
            "block" => Expr::Block(vec![self.statement(body), Expr::Null]),
            _ => self.expr(body),
        };
        let used = self
            .locals
            .get(first..)?
            .iter()
            .zip(&parameters)
            .filter(|(local, own)| !local.calls.is_empty() && own.declared_type.is_none());
        let typed = used.map(|(local, _)| {
            let given = [Expr::Name(local.name)]
                .into_iter()
                .chain(local.calls.iter().map(|name| string_literal(name)));
            Expr::assign(
                Pattern::Name(local.name),
                call_model(sym!("__used__"), given, Span::NOWHERE),
            )
        });
        let body = Expr::Block(typed.chain([body]).collect());
        Some(closure(parameters, body, at))
    }

    /// `a::b` may call `b` on its first argument, or on `a`. A model chooses.
    fn method_reference(&mut self, node: Node) -> Option<Expr> {
        let all = code_children(node);
        let at = self.at(node);
        let written = *all.first()?;
        let holder =
            if kind(written).ends_with("type") || kind(written).ends_with("type_identifier") {
                self.type_expr(written)
            } else {
                self.expr(written)
            };
        let Some(name) = all
            .last()
            .filter(|last| all.len() > 1 && kind(**last) == "identifier")
            .map(|last| self.name(*last))
        else {
            return Some(holder);
        };
        self.state.used_names.insert(name);
        let first = sym!("first");
        let rest = sym!("rest");
        let parameters = vec![
            Parameter::named(first, at),
            Parameter { kind: ParameterKind::VarArgs, ..Parameter::named(rest, at) },
        ];
        let call = Expr::call(
            Expr::Name(first).member(name, at),
            vec![Item::Spread(Expr::Name(rest))],
            at,
        );
        Some(call_model(
            sym!("__reference__"),
            [holder, string_literal(&name), closure(parameters, call, at)],
            at,
        ))
    }
}

fn operator(sign: &str) -> Operator {
    match sign {
        "+" => Operator::Add,
        "-" => Operator::Subtract,
        "||" => Operator::Or,
        "==" => Operator::Is,
        "<" | ">" | "<=" | ">=" => Operator::Compare,
        _ => Operator::Other,
    }
}
