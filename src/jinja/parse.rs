//! The one place that touches minijinja's parser. What it lacks of Jinja and of dbt's tags is got
//! round by edits of equal length, so that offsets stay true.

use std::sync::Arc;

use minijinja::machinery::{self, Span, Token, ast};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::ValueKind;
use rustc_hash::FxHashMap;

use super::machine::{Cause, Failure};
use super::tree::{
    Argument, Block, Expr, Loop, Macro, Node, Operator, Origin, Statement, Template,
};
use crate::limits;

const HOST_TAGS: [&str; 5] = ["snapshot", "docs", "test", "data_test", "materialization"];

impl Template {
    pub fn parse(origin: Arc<Origin>) -> Result<Self, Box<Failure>> {
        Self::parse_text(origin.clone(), origin.text())
    }

    /// The macros of a file that does not parse as a whole. dbt ignores what stands between them.
    pub fn each_macro(origin: &Arc<Origin>) -> Vec<Result<Self, Box<Failure>>> {
        let text = origin.text();
        let tag = |word: &'static str| {
            text.match_indices("{%").map(|(at, _)| at).filter(move |at| {
                text[at + 2..].trim_start_matches(['-', '+']).trim_start().starts_with(word)
            })
        };
        let one = |start: usize| {
            let last = tag("endmacro").find(|&at| at > start).unwrap_or(text.len());
            let end = text[last..].find("%}").map_or(text.len(), |close| last + close + 2);
            Self::parse_text(origin.clone(), &format!("{}{}", " ".repeat(start), &text[start..end]))
        };
        let is_commented = |at: &usize| text[..*at].rfind("{#") > text[..*at].rfind("#}");
        tag("macro").take(limits::TEMPLATE_MENDS).filter(|at| !is_commented(at)).map(one).collect()
    }

    /// `text` has the origin's offsets.
    fn parse_text(origin: Arc<Origin>, text: &str) -> Result<Self, Box<Failure>> {
        let failure = |cause, offset: usize, message: String| {
            Box::new(Failure { cause, at: origin.position(offset as u32), within: None, message })
        };
        if text.len() > limits::TEMPLATE_BYTES {
            let message =
                format!("the template is larger than {} MB", limits::TEMPLATE_BYTES >> 20);
            return Err(failure(Cause::Limit, 0, message));
        }
        if text.len() > limits::TEMPLATE_CHAIN
            && let Some(offset) = overlong_chain(text)
        {
            let message =
                format!("the template has more than {} operators in a row", limits::TEMPLATE_CHAIN);
            return Err(failure(Cause::Limit, offset, message));
        }
        let convert = |text: &str, edits: &Edits| {
            let tree = machinery::parse(text, "", syntax())?;
            let converter = Converter { origin: &origin, text, edits };
            Ok(if let ast::Stmt::Template(root) = &tree {
                converter.nodes(&root.children)
            } else {
                Vec::new()
            })
        };
        let nodes = convert(text, &Edits::default()).or_else(|_: minijinja::Error| {
            let edits = Edits::of(text);
            convert(&edits.text, &edits)
        });
        match nodes {
            Ok(nodes) => Ok(Self { nodes: nodes.into(), origin }),
            Err(error) => {
                let detail = error.detail().unwrap_or("it is not valid");
                let cause = if detail.contains("recursion") { Cause::Limit } else { Cause::Error };
                Err(failure(
                    cause,
                    error.range().map_or(0, |range| range.start),
                    format!("not valid Jinja: {detail}"),
                ))
            }
        }
    }

    /// Each `{{ … }}` of a template that does not parse as a whole, as far as it parses alone.
    pub fn salvage(origin: &Origin) -> Vec<Self> {
        let text = origin.text();
        let part = |(start, _): (usize, &str)| {
            let near = &text[start..text.floor_char_boundary(start + 500)];
            let tag = &near[..near.find("}}")? + 2];
            Self::parse(Arc::new(Origin::Within(origin.position(start as u32)?, tag.into()))).ok()
        };
        text.match_indices("{{").take(10_000).filter_map(part).collect()
    }
}

/// Where a chain gets too long. The parser bounds brackets, but not the depth of `a + b + …`.
fn overlong_chain(text: &str) -> Option<usize> {
    // For each open bracket: the tokens of its present item, and the most of any item so far.
    let (mut open, mut own, mut branches) = (Vec::new(), (0, 0), 0);
    for (token, span) in machinery::tokenize(text, false, syntax()).map_while(Result::ok) {
        match token {
            Token::BlockStart | Token::VariableStart => (open, own) = (Vec::new(), (0, 0)),
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => {
                open.push(std::mem::take(&mut own))
            }
            Token::ParenClose | Token::BracketClose | Token::BraceClose => {
                let (length, most) = open.pop().unwrap_or_default();
                own = (length + 1 + own.0.max(own.1), most);
            }
            Token::Comma => own = (0, own.0.max(own.1)),
            Token::Ident("elif") => branches += 1,
            _ => own.0 += 1,
        }
        if own.0.max(branches) > limits::TEMPLATE_CHAIN {
            return Some(span.start_offset as usize);
        }
    }
    None
}

fn syntax() -> SyntaxConfig {
    SyntaxConfig::default()
}

#[derive(Default)]
struct Edits {
    text: String,
    /// What the tag that opens at each offset really was: its word, and the name after that.
    tags: FxHashMap<u32, (String, String)>,
}

impl Edits {
    fn of(text: &str) -> Self {
        let text = mend_tokens(keep_unknown_escapes(text));
        let tokens: Vec<_> =
            machinery::tokenize(&text, false, syntax()).map_while(Result::ok).collect();
        let (mut bytes, mut tags) = (text.clone().into_bytes(), FxHashMap::default());
        let mut put = |from: u32, to: u32, with: &str| {
            let place = &mut bytes[from as usize..to as usize];
            place.fill(b' ');
            place.iter_mut().zip(with.bytes()).for_each(|(byte, new)| *byte = new);
        };
        let range = |span: &Span| (span.start_offset, span.end_offset);
        for (index, (token, span)) in tokens.iter().enumerate() {
            let (start, end) = range(span);
            let before = index.checked_sub(1).map(|before| &tokens[before]);
            let close = || {
                tokens[index..]
                    .iter()
                    .find(|(token, _)| matches!(token, Token::BlockEnd))
                    .map(|(_, span)| range(span))
            };
            match (
                before.map(|before| &before.0),
                token,
                tokens.get(index + 1).map(|after| &after.0),
            ) {
                (Some(Token::BlockStart), Token::Ident(word), after)
                    if let Some((closes, closed)) = close() =>
                {
                    let opens = before.map_or(start, |before| before.1.start_offset);
                    if let (true, Some(Token::Ident(name))) = (HOST_TAGS.contains(word), after) {
                        tags.insert(opens, ((*word).into(), (*name).into()));
                        put(start, closes, "if 0");
                    } else if word.strip_prefix("end").is_some_and(|tag| HOST_TAGS.contains(&tag)) {
                        put(start, closes, "endif");
                    } else if *word == "do" {
                        tags.insert(opens, ("do".into(), String::new()));
                        put(opens, opens + 2, "{{");
                        put(start, end, "");
                        put(closed - 2, closed, "}}");
                    }
                }
                (_, Token::Colon, Some(Token::BlockEnd)) => put(start, end, ""),
                (Some(before), Token::Plus, _) if !ends_value(before) => put(start, end, ""),
                _ => {}
            }
        }
        Self { text: String::from_utf8(bytes).unwrap_or(text), tags }
    }
}

fn ends_value(token: &Token) -> bool {
    use Token::*;
    matches!(
        token,
        Ident(_)
            | Str(_)
            | String(_)
            | Int(_)
            | Int128(_)
            | Float(_)
            | ParenClose
            | BracketClose
            | BraceClose
    )
}

/// Python keeps the backslash in `'\d'`, where minijinja refuses the string. A character that no
/// template holds stands in for it until the string has been read.
fn keep_unknown_escapes(text: &str) -> String {
    let mut bytes = text.as_bytes().to_vec();
    let mut at = 0;
    while let Some(found) = memchr::memchr(b'\\', &bytes[at.min(bytes.len())..]) {
        at += found;
        if !bytes.get(at + 1).is_some_and(|next| b"\\'\"nrtbf".contains(next)) {
            bytes[at] = BACKSLASH as u8;
        }
        at += 2;
    }
    String::from_utf8(bytes).unwrap_or_else(|_| text.into())
}

/// Jinja takes any Unicode space, and whole numbers of any size. Which number it is bears on no
/// lineage.
fn mend_tokens(mut text: String) -> String {
    for _ in 0..limits::TEMPLATE_MENDS {
        let error = machinery::tokenize(&text, false, syntax()).find_map(Result::err);
        let Some(near) = error.and_then(|error| error.range()) else { break };
        let near = text.floor_char_boundary(near.start);
        let is_word = |c: char| c.is_ascii_alphanumeric();
        let start = text[..near].trim_end_matches(is_word).len();
        let end = text.len() - text[near..].trim_start_matches(is_word).len();
        match text[near..].chars().next() {
            Some(space) if space.is_whitespace() && !space.is_ascii() => {
                text.replace_range(near..near + space.len_utf8(), &" ".repeat(space.len_utf8()));
            }
            _ if end - start > 32 && text[start..].starts_with(|c: char| c.is_ascii_digit()) => {
                text.replace_range(start..end, &format!("{:1$}", 1, end - start));
            }
            _ => break,
        }
    }
    text
}

const BACKSLASH: char = '\u{1}';

struct Converter<'a> {
    origin: &'a Arc<Origin>,
    /// The text that was parsed, of the same length as the origin's.
    text: &'a str,
    edits: &'a Edits,
}

impl Converter<'_> {
    fn nodes(&self, statements: &[ast::Stmt]) -> Vec<Node> {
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
            Stmt::IfCond(s) => (
                s.span(),
                Statement::If(
                    self.expr(&s.expr),
                    self.nodes(&s.true_body),
                    self.nodes(&s.false_body),
                ),
            ),
            Stmt::ForLoop(s) => (
                s.span(),
                Statement::For(Box::new(Loop {
                    target: self.expr(&s.target),
                    items: self.expr(&s.iter),
                    filter: self.maybe(&s.filter_expr),
                    body: self.nodes(&s.body),
                    otherwise: self.nodes(&s.else_body),
                })),
            ),
            Stmt::Set(s) => (s.span(), Statement::Set(self.expr(&s.target), self.expr(&s.expr))),
            Stmt::SetBlock(s) => {
                let (target, filter) = (Some(self.expr(&s.target)), self.maybe(&s.filter));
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

    fn macro_(&self, written: &ast::Macro) -> Arc<Macro> {
        let required = written.args.len().saturating_sub(written.defaults.len());
        let parameter = |(index, name): (usize, &ast::Expr)| {
            let default =
                index.checked_sub(required).map(|index| self.expr(&written.defaults[index]));
            (if let ast::Expr::Var(name) = name { name.id.into() } else { "".into() }, default)
        };
        let parameters = written.args.iter().enumerate().map(parameter).collect();
        Arc::new(Macro {
            name: written.name.into(),
            origin: self.origin.clone(),
            parameters,
            body: self.nodes(&written.body),
        })
    }

    fn maybe(&self, expr: &Option<ast::Expr>) -> Option<Expr> {
        expr.as_ref().map(|expr| self.expr(expr))
    }

    fn all(&self, exprs: &[ast::Expr]) -> Vec<Expr> {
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
                    text.replace(BACKSLASH, "\\").into(),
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
            E::List(list) => Expr::List(self.all(&list.items)),
            E::Tuple(tuple) => Expr::Tuple(self.all(&tuple.items)),
            E::Map(map) => {
                Expr::Dict(self.all(&map.keys).into_iter().zip(self.all(&map.values)).collect())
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
            E::IfExpr(e) => Expr::Choice {
                test: self.expr(&e.test_expr).into(),
                then: self.expr(&e.true_expr).into(),
                otherwise: self.maybe(&e.false_expr).map(Box::new),
            },
            E::Slice(e) => {
                let bounds = [&e.start, &e.stop, &e.step]
                    .map(|bound| self.maybe(bound).unwrap_or(Expr::None));
                Expr::Slice(self.expr(&e.expr).into(), Box::new(bounds))
            }
            E::GetAttr(e) => Expr::Attribute(self.expr(&e.expr).into(), e.name.into()),
            E::GetItem(e) => Expr::Item(pair(&e.expr, &e.subscript_expr)),
            E::Call(call) => self.call(call),
            E::Filter(e) => Expr::Filter(
                e.name.into(),
                self.maybe(&e.expr).unwrap_or(Expr::Captured).into(),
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
        B::Ne => Operator::Unequal,
        B::Lt => Operator::Less,
        B::Lte => Operator::AtMost,
        B::Gt => Operator::Greater,
        B::Gte => Operator::AtLeast,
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
