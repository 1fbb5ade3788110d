//! Lowers Java's expressions.

use tree_sitter::Node;

use super::{Holder, Java, field, kind, model, this, word};
use crate::flow::ir::{At, Expr, Function, Item, Operator, Parameter, Pattern, Takes};
use crate::flow::lower::{children, link_at, parts, text_of, unescaped};
use crate::flow::sym::{Sym, sym};

/// Common first segments of package names.
const DOMAINS: [&str; 7] = ["java", "javax", "jakarta", "org", "com", "io", "net"];

fn closure(parameters: Vec<Parameter>, body: Expr, at: At) -> Expr {
    Expr::Function(Function::closure(parameters, body, at).into())
}

impl Java<'_> {
    pub(super) fn expr(&mut self, node: Node) -> Expr {
        if !self.notes.enter() {
            return Expr::Unknown;
        }
        let lowered = self.any_expr(node).unwrap_or_default();
        self.notes.leave();
        lowered
    }

    fn operand(&mut self, node: Node, name: &str) -> Option<Expr> {
        field(node, name).map(|part| self.expr(part))
    }

    pub(super) fn arguments(&mut self, list: Option<Node>) -> Vec<Item> {
        list.map(parts)
            .unwrap_or_default()
            .into_iter()
            .map(|one| Item::Plain(self.expr(one)))
            .collect()
    }

    fn any_expr(&mut self, node: Node) -> Option<Expr> {
        let at = self.at(node);
        Some(match kind(node) {
            "identifier" => self.bare(self.name(node), at),
            "this" => Expr::Name(this(self.classes.len().checked_sub(1)?)),
            "super" => model(sym!("super"), [], At::NOWHERE),
            "null_literal" => Expr::Null,
            "true" | "false" => Expr::Bool(kind(node) == "true"),
            "string_literal" => self.string(node),
            "character_literal" => {
                self.notes.module.literals.push(at.start + 1..at.end - 1);
                word(self.source(node).trim_matches('\''))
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
            "parenthesized_expression" => self.expr(parts(node).pop()?),
            "class_literal" => self.declared(parts(node).pop()?),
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
            "object_creation_expression" => self.creation(node)?,
            "lambda_expression" => self.scoped(|it| it.lambda(node))?,
            "method_reference" => self.reference(node)?,
            "switch_expression" => self.scoped(|it| it.switch(node))?,
            "ternary_expression" => Expr::when(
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
                    Some(pattern) => self.bound(pattern, value),
                    None => Expr::Block(vec![value, Expr::Unknown]),
                }
            }
            "unary_expression" => {
                let operator = if self.source(node).starts_with('!') {
                    Operator::Not
                } else {
                    Operator::Other
                };
                Expr::Operate(operator, vec![self.operand(node, "operand")?], at)
            }
            "binary_expression" => self.binary(node)?,
            "update_expression" => {
                let target = parts(node).pop()?;
                let value = Expr::Operate(Operator::Other, vec![self.expr(target)], at);
                Expr::assign(self.target(target), value)
            }
            "assignment_expression" => {
                let target = field(node, "left")?;
                let mut value = self.operand(node, "right")?;
                if let Some(sign) = self
                    .source(field(node, "operator")?)
                    .strip_suffix('=')
                    .filter(|sign| !sign.is_empty())
                {
                    value = Expr::Operate(operator(sign), vec![self.expr(target), value], at);
                }
                Expr::assign(self.target(target), value)
            }
            _ => Expr::Unknown,
        })
    }

    fn bare(&mut self, name: Sym, at: At) -> Expr {
        if self.local(name).is_some() {
            return self.notes.read(name);
        }
        let is_class = name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
        match self.holder(name, |class| &class.fields) {
            Holder::Known(holder) => holder.member(name, at),
            Holder::Perhaps(holder) if !is_class => {
                model(sym!("__inherited__"), [holder, word(&name), self.class_named(name)], at)
            }
            _ => self.class_named(name),
        }
    }

    fn string(&mut self, node: Node) -> Expr {
        let at = self.at(node);
        let quote = if self.source(node).starts_with("\"\"\"") { 3 } else { 1 };
        self.notes
            .module
            .literals
            .push(at.start + quote..at.end.saturating_sub(quote).max(at.start + quote));
        let piece = |part: Node| {
            let text = if kind(part) == "escape_sequence" {
                unescaped(self.source(part))
            } else {
                self.source(part)
            };
            Expr::Str(Sym::new(text), self.at(part))
        };
        text_of(children(node).into_iter().map(piece).collect(), at)
    }

    fn member_access(&mut self, node: Node) -> Option<Expr> {
        let object = field(node, "object")?;
        let name = field(node, "field")?;
        if kind(name) == "this" {
            let is_meant = |class: &super::Enclosing| {
                class.path.as_ref().and_then(|path| path.last()) == Some(&self.name(object))
            };
            return Some(self.receiver(self.classes.iter().rposition(is_meant)?, false));
        }
        let (start, _) = self.source(node).split_once('.')?;
        let is_path = DOMAINS.contains(&start)
            && self.local(Sym::new(start)).is_none()
            && !self.source(node).contains(['(', '[']);
        if is_path
            && !matches!(self.holder(Sym::new(start), |class| &class.fields), Holder::Known(_))
        {
            return Some(Expr::Module(0, self.path(node)));
        } else if self.source(name) == "length"
            && matches!(self.holder(sym!("length"), |class| &class.fields), Holder::None)
        {
            return Some(Expr::Unknown);
        }
        Some(self.expr(object).member(self.name(name), link_at(self.at(node), node, name)))
    }

    fn target(&mut self, node: Node) -> Pattern {
        let at = self.at(node);
        let name = self.name(field(node, "field").unwrap_or(node));
        let holder = match kind(node) {
            "identifier" if self.local(name).is_some() => {
                self.notes.uses.push((name, true));
                return Pattern::Name(name);
            }
            "identifier" => match self.holder(name, |class| &class.fields) {
                Holder::Known(holder) | Holder::Perhaps(holder) => Some(holder),
                Holder::None => None,
            },
            "field_access" => self.operand(node, "object"),
            _ => {
                let indexed = self.operand(node, "array").zip(self.operand(node, "index"));
                return indexed
                    .map_or(Pattern::Any, |(array, index)| Pattern::Index(array, index, at));
            }
        };
        self.sets.push(name);
        self.notes.module.reassigned.push(name);
        holder.map_or(Pattern::Any, |holder| Pattern::Member(holder, name, at))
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
        self.notes.admit(operands.len())?;
        let at = self.at(node);
        let all = operands.into_iter().chain([left]).rev();
        let all: Vec<_> = all.map(|one| self.expr(one)).collect();
        Some(match own {
            // Each operand of `&&` is a condition, and not only the last.
            "&&" => Expr::Operate(Operator::Or, all.into_iter().map(Expr::not).collect(), at).not(),
            "!=" => Expr::Operate(Operator::Is, all, at).not(),
            other => Expr::Operate(operator(other), all, at),
        })
    }

    fn invocation(&mut self, node: Node) -> Option<Expr> {
        let written = field(node, "name")?;
        let name = self.name(written);
        let at = link_at(self.at(node), node, written);
        self.notes.used.insert(name);
        let callee = match field(node, "object") {
            Some(object) => {
                let local =
                    (kind(object) == "identifier").then(|| self.local(self.name(object))).flatten();
                if let Some(place) = local {
                    self.locals[place].calls.push(name);
                }
                self.expr(object).member(name, at)
            }
            None => match self.holder(name, |class| &class.methods) {
                Holder::Known(holder) => holder.member(name, at),
                Holder::Perhaps(holder) => {
                    model(sym!("__inheriting__"), [holder, word(&name), Expr::Name(name)], at)
                        .member(name, at)
                }
                Holder::None => Expr::Name(name),
            },
        };
        let types = field(node, "type_arguments").map(parts).unwrap_or_default();
        let types: Vec<_> = types.into_iter().map(|one| self.declared(one)).collect();
        let callee = if types.is_empty() { callee } else { Expr::Applied(Box::new(callee), types) };
        Some(Expr::call(callee, self.arguments(field(node, "arguments")), at))
    }

    fn creation(&mut self, node: Node) -> Option<Expr> {
        let written = field(node, "type")?;
        let at = self.at(node);
        let mut class = self.declared(written);
        let arguments = self.arguments(field(node, "arguments"));
        if let Some(body) = parts(node).pop().filter(|last| kind(*last) == "class_body") {
            class = self.class_with(node, body, vec![Item::Plain(class)], None);
            let all = Expr::Tuple(arguments);
            return Some(model(sym!("__anonymous__"), [class, all], at));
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
            .filter(|(local, own)| !local.calls.is_empty() && own.declared.is_none());
        let typed = used.map(|(local, _)| {
            let given = [Expr::Name(local.name)]
                .into_iter()
                .chain(local.calls.iter().map(|name| word(name)));
            Expr::assign(Pattern::Name(local.name), model(sym!("__used__"), given, At::NOWHERE))
        });
        let body = Expr::Block(typed.chain([body]).collect());
        Some(closure(parameters, body, at))
    }

    /// `a::b` may call `b` on its first argument, or on `a`. A model chooses.
    fn reference(&mut self, node: Node) -> Option<Expr> {
        let all = parts(node);
        let at = self.at(node);
        let written = *all.first()?;
        let holder =
            if kind(written).ends_with("type") || kind(written).ends_with("type_identifier") {
                self.declared(written)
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
        self.notes.used.insert(name);
        let first = sym!("first");
        let rest = sym!("rest");
        let parameters = vec![
            Parameter::named(first, at),
            Parameter { takes: Takes::Rest, ..Parameter::named(rest, at) },
        ];
        let call = Expr::call(
            Expr::Name(first).member(name, at),
            vec![Item::Spread(Expr::Name(rest))],
            at,
        );
        Some(model(sym!("__reference__"), [holder, word(&name), closure(parameters, call, at)], at))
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
