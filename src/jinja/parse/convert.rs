//! Converts minijinja's syntax tree into ours.

use super::edits::{BACKSLASH_MARKER, Edits};
use crate::jinja::tree::{
    Argument, Block, Branches, Expr, Loop, Macro, Node, Operator, Origin, Statement, Summary,
};
use crate::ledger::digest_of_words;
use minijinja::machinery::{Span, ast};
use minijinja::value::ValueKind;
use std::collections::BTreeSet;
use std::sync::Arc;

pub struct Converter<'a> {
    pub origin: &'a Arc<Origin>,
    /// The text that was parsed, of the same length as the origin's.
    pub text: &'a str,
    pub edits: &'a Edits,
}

impl Converter<'_> {
    pub fn nodes(&self, statements: &[ast::Stmt]) -> Vec<Node> {
        statements.iter().map(|statement| self.node(statement)).collect()
    }

    /// Spans start inside the tag, and may start on a later line.
    fn tag_start(&self, span: Span) -> u32 {
        let inside = (span.start_offset as usize + 2).min(self.text.len());
        let opens = |pair: &[u8]| pair == b"{{" || pair == b"{%";
        self.text.as_bytes()[..inside]
            .windows(2)
            .rposition(opens)
            .map_or(span.start_offset, |at| at as u32)
    }

    fn node(&self, statement: &ast::Stmt) -> Node {
        use ast::Stmt;
        let edited = |span: Span| self.edits.tags.get(&self.tag_start(span));
        let (span, kind) = match statement {
            Stmt::EmitRaw(raw) => {
                let start = (raw.raw.as_ptr() as usize)
                    .saturating_sub(self.text.as_ptr() as usize)
                    .min(self.text.len()) as u32;
                return Node {
                    at: start,
                    kind: Statement::Text(start..start + raw.raw.len() as u32),
                };
            }
            Stmt::EmitExpr(s) if edited(s.span()).is_some() => {
                (s.span(), Statement::Do(self.expr(&s.expr)))
            }
            Stmt::EmitExpr(s) => (s.span(), Statement::Emit(self.expr(&s.expr))),
            Stmt::Do(s) => (s.span(), Statement::Do(self.call(&s.call))),
            Stmt::IfCond(s) if let Some((tag, name)) = edited(s.span()) => {
                let body = self.nodes(&s.true_body).into();
                (
                    s.span(),
                    Statement::Block(Block {
                        tag: tag.as_str().into(),
                        name: name.as_str().into(),
                        body,
                    }),
                )
            }
            Stmt::IfCond(s) => {
                let (then, otherwise) = (self.nodes(&s.true_body), self.nodes(&s.false_body));
                let summary = Arc::new(self.summary(s.span(), then.iter().chain(&otherwise)));
                let branches = Branches { test: self.expr(&s.expr), then, otherwise, summary };
                (s.span(), Statement::If(Box::new(branches)))
            }
            Stmt::ForLoop(s) => (
                s.span(),
                Statement::For(Box::new(Loop {
                    target: self.expr(&s.target),
                    items: self.expr(&s.iter),
                    filter: self.optional_expr(&s.filter_expr),
                    body: self.nodes(&s.body),
                    otherwise: self.nodes(&s.else_body),
                })),
            ),
            Stmt::Set(s) => (s.span(), Statement::Set(self.expr(&s.target), self.expr(&s.expr))),
            Stmt::SetBlock(s) => {
                let (target, filter) = (Some(self.expr(&s.target)), self.optional_expr(&s.filter));
                (s.span(), Statement::Capture { target, filter, body: self.nodes(&s.body) })
            }
            Stmt::FilterBlock(s) => (
                s.span(),
                Statement::Capture {
                    target: None,
                    filter: Some(self.expr(&s.filter)),
                    body: self.nodes(&s.body),
                },
            ),
            Stmt::WithBlock(s) => {
                let assignments =
                    s.assignments.iter().map(|(name, value)| (self.expr(name), self.expr(value)));
                (s.span(), Statement::With(assignments.collect(), self.nodes(&s.body)))
            }
            Stmt::AutoEscape(s) => (s.span(), Statement::With(Vec::new(), self.nodes(&s.body))),
            Stmt::Block(s) => (s.span(), Statement::With(Vec::new(), self.nodes(&s.body))),
            Stmt::Template(s) => (s.span(), Statement::With(Vec::new(), self.nodes(&s.children))),
            Stmt::Macro(s) => (s.span(), Statement::Macro(self.macro_(s))),
            Stmt::CallBlock(s) => {
                (s.span(), Statement::Call(self.call(&s.call), self.macro_(&s.macro_decl)))
            }
            Stmt::Break(s) => (s.span(), Statement::Break),
            Stmt::Continue(s) => (s.span(), Statement::Continue),
            Stmt::Import(s) => (s.span(), Statement::Unsupported),
            Stmt::FromImport(s) => (s.span(), Statement::Unsupported),
            Stmt::Extends(s) => (s.span(), Statement::Unsupported),
            Stmt::Include(s) => (s.span(), Statement::Unsupported),
        };
        Node { at: self.tag_start(span), kind }
    }

    fn macro_(&self, written: &ast::Spanned<ast::Macro>) -> Arc<Macro> {
        let required = written.args.len().saturating_sub(written.defaults.len());
        let parameter = |(index, name): (usize, &ast::Expr)| {
            let default =
                index.checked_sub(required).map(|index| self.expr(&written.defaults[index]));
            (if let ast::Expr::Var(name) = name { name.id.into() } else { "".into() }, default)
        };
        let parameters = written.args.iter().enumerate().map(parameter).collect();
        let body = self.nodes(&written.body);
        Arc::new(Macro {
            at: self.tag_start(written.span()),
            summary: self.summary(written.span(), body.iter()),
            name: written.name.into(),
            origin: self.origin.clone(),
            parameters,
            body,
        })
    }

    fn summary<'n>(&self, span: Span, body: impl Iterator<Item = &'n Node>) -> Summary {
        let text = self.text.get(span.start_offset as usize..span.end_offset as usize);
        let calls: BTreeSet<_> = body.flat_map(Node::calls).map(|call| call.function).collect();
        Summary {
            digest: digest_of_words(text.unwrap_or_default()),
            calls: calls.into_iter().map(Into::into).collect(),
        }
    }

    fn optional_expr(&self, expr: &Option<ast::Expr>) -> Option<Expr> {
        expr.as_ref().map(|expr| self.expr(expr))
    }

    fn exprs(&self, exprs: &[ast::Expr]) -> Vec<Expr> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    fn call(&self, call: &ast::Call) -> Expr {
        Expr::Call(self.expr(&call.expr).into(), self.arguments(&call.args))
    }

    fn arguments(&self, arguments: &[ast::CallArg]) -> Vec<Argument> {
        let argument = |argument: &ast::CallArg| match argument {
            ast::CallArg::Pos(value) => Argument::Positional(self.expr(value)),
            ast::CallArg::Kwarg(name, value) => Argument::Named((*name).into(), self.expr(value)),
            ast::CallArg::PosSplat(value) => Argument::Spread(self.expr(value)),
            ast::CallArg::KwargSplat(value) => Argument::SpreadNamed(self.expr(value)),
        };
        arguments.iter().map(argument).collect()
    }

    fn expr(&self, expr: &ast::Expr) -> Expr {
        use ast::Expr as E;
        let pair = |a, b| Box::new([self.expr(a), self.expr(b)]);
        match expr {
            E::Var(name) => Expr::Name(name.id.into()),
            E::Const(constant) => match (constant.value.kind(), constant.value.as_str()) {
                (_, Some(text)) => Expr::Text(
                    text.replace(BACKSLASH_MARKER, "\\").into(),
                    constant.span().start_offset + 1,
                ),
                (ValueKind::Bool, _) => Expr::Bool(constant.value.is_true()),
                (ValueKind::Number, _) => {
                    match constant.value.as_i64().filter(|_| constant.value.is_integer()) {
                        Some(whole) => Expr::Int(whole),
                        None => Expr::Float(constant.value.to_string().parse().unwrap_or(f64::MAX)),
                    }
                }
                _ => Expr::None,
            },
            E::List(list) => Expr::List(self.exprs(&list.items)),
            E::Tuple(tuple) => Expr::Tuple(self.exprs(&tuple.items)),
            E::Map(map) => {
                Expr::Dict(self.exprs(&map.keys).into_iter().zip(self.exprs(&map.values)).collect())
            }
            E::UnaryOp(e) => match e.op {
                ast::UnaryOpKind::Not => Expr::Not(self.expr(&e.expr).into()),
                ast::UnaryOpKind::Neg => {
                    Expr::Binary(Operator::Subtract, Box::new([Expr::Int(0), self.expr(&e.expr)]))
                }
            },
            E::BinOp(e) => binary(e.op, pair(&e.left, &e.right)),
            E::Compare(chain) => {
                let lefts =
                    [&chain.expr].into_iter().chain(chain.ops.iter().map(|link| &link.expr));
                let links = lefts
                    .zip(&chain.ops)
                    .map(|(left, link)| comparison(link.op, pair(left, &link.expr)));
                links.reduce(|a, b| Expr::And(Box::new([a, b]))).unwrap_or(Expr::None)
            }
            E::IfExpr(e) => Expr::Conditional {
                test: self.expr(&e.test_expr).into(),
                then: self.expr(&e.true_expr).into(),
                otherwise: self.optional_expr(&e.false_expr).map(Box::new),
            },
            E::Slice(e) => {
                let bounds = [&e.start, &e.stop, &e.step]
                    .map(|bound| self.optional_expr(bound).unwrap_or(Expr::None));
                Expr::Slice(self.expr(&e.expr).into(), Box::new(bounds))
            }
            E::GetAttr(e) => Expr::Attribute(self.expr(&e.expr).into(), e.name.into()),
            E::GetItem(e) => Expr::Item(pair(&e.expr, &e.subscript_expr)),
            E::Call(call) => self.call(call),
            E::Filter(e) => Expr::Filter(
                e.name.into(),
                self.optional_expr(&e.expr).unwrap_or(Expr::Captured).into(),
                self.arguments(&e.args),
            ),
            E::Test(e) => {
                Expr::Test(e.name.into(), self.expr(&e.expr).into(), self.arguments(&e.args))
            }
        }
    }
}

fn binary(op: ast::BinOpKind, operands: Box<[Expr; 2]>) -> Expr {
    use ast::BinOpKind as B;
    let operator = match op {
        B::ScAnd => return Expr::And(operands),
        B::ScOr => return Expr::Or(operands),
        B::Eq => Operator::Equal,
        B::Ne => Operator::NotEqual,
        B::Lt => Operator::Less,
        B::Lte => Operator::LessOrEqual,
        B::Gt => Operator::Greater,
        B::Gte => Operator::GreaterOrEqual,
        B::In => Operator::In,
        B::Add => Operator::Add,
        B::Sub => Operator::Subtract,
        B::Mul => Operator::Multiply,
        B::Div => Operator::Divide,
        B::FloorDiv => Operator::FloorDivide,
        B::Rem => Operator::Remainder,
        B::Pow => Operator::Power,
        B::Concat => Operator::Concat,
    };
    Expr::Binary(operator, operands)
}

fn comparison(op: ast::CompareOpKind, operands: Box<[Expr; 2]>) -> Expr {
    use ast::{BinOpKind as B, CompareOpKind as C};
    let op = match op {
        C::NotIn => return Expr::Not(binary(B::In, operands).into()),
        C::Eq => B::Eq,
        C::Ne => B::Ne,
        C::Lt => B::Lt,
        C::Lte => B::Lte,
        C::Gt => B::Gt,
        C::Gte => B::Gte,
        C::In => B::In,
    };
    binary(op, operands)
}
