//! Our own tree of a template, so that one module alone depends on minijinja's unstable one.

use std::ops::Range;
use std::sync::Arc;

use crate::ledger::Position;
use crate::text::Source;

pub type Name = Box<str>;

/// Where a template's text comes from.
pub enum Origin {
    File(Source),
    /// A string within a file, such as a YAML value. All of it is cited at one place.
    Embedded(Position, String),
    /// Shipped with fieldtrace, and so never cited.
    BuiltIn(&'static str),
}

impl Origin {
    pub fn text(&self) -> &str {
        match self {
            Self::File(source) => &source.text,
            Self::Embedded(_, text) => text,
            Self::BuiltIn(text) => text,
        }
    }

    pub fn position(&self, offset: u32) -> Option<Position> {
        match self {
            Self::File(source) => Some(source.position(offset as usize)),
            Self::Embedded(at, _) => Some(at.clone()),
            Self::BuiltIn(_) => None,
        }
    }
}

#[derive(Clone)]
pub struct Template {
    pub origin: Arc<Origin>,
    pub nodes: Arc<[Node]>,
}

pub struct Node {
    /// The offset of its tag.
    pub at: u32,
    pub kind: Statement,
}

pub enum Statement {
    Text(Range<u32>),
    Emit(Expr),
    Do(Expr),
    If(Box<Branches>),
    For(Box<Loop>),
    Set(Expr, Expr),
    /// Its body's output, through a filter if there is one, is assigned, or else emitted.
    Capture {
        target: Option<Expr>,
        filter: Option<Expr>,
        body: Vec<Node>,
    },
    With(Vec<(Expr, Expr)>, Vec<Node>),
    Macro(Arc<Macro>),
    /// A call that is given a `caller`.
    Call(Expr, Arc<Macro>),
    Block(Block),
    Break,
    Continue,
    /// Needs other templates, which dbt does not offer.
    Unsupported,
}

/// A named block that the host defines, such as `{% snapshot name %}`. Rendering skips it.
pub struct Block {
    pub tag: Name,
    pub name: Name,
    pub body: Arc<[Node]>,
}

impl Block {
    /// Its text, without any tags.
    pub fn text(&self, origin: &Origin) -> String {
        let text = |node: &Node| match &node.kind {
            Statement::Text(range) => origin.text().get(range.start as usize..range.end as usize),
            _ => None,
        };
        self.body.iter().filter_map(text).collect()
    }
}

pub struct Branches {
    pub test: Expr,
    pub then: Vec<Node>,
    pub otherwise: Vec<Node>,
    pub summary: Arc<Summary>,
}

/// What is needed to tell whether a piece of a template has changed, without running it.
pub struct Summary {
    /// Of its text, whatever the layout.
    pub digest: u64,
    /// The functions that it names in calls.
    pub calls: Vec<Name>,
}

pub struct Loop {
    pub target: Expr,
    pub items: Expr,
    pub filter: Option<Expr>,
    pub body: Vec<Node>,
    pub otherwise: Vec<Node>,
}

pub struct Macro {
    pub name: Name,
    pub origin: Arc<Origin>,
    /// Each with its default.
    pub parameters: Vec<(Name, Option<Expr>)>,
    pub body: Vec<Node>,
    /// The offset of its tag.
    pub at: u32,
    pub summary: Summary,
}

pub enum Expr {
    Name(Name),
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// With the offset of its first character.
    Text(Name, u32),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Dict(Vec<(Expr, Expr)>),
    Not(Box<Expr>),
    And(Box<[Expr; 2]>),
    Or(Box<[Expr; 2]>),
    Binary(Operator, Box<[Expr; 2]>),
    /// `a if test else b`.
    Conditional {
        test: Box<Expr>,
        then: Box<Expr>,
        otherwise: Option<Box<Expr>>,
    },
    Attribute(Box<Expr>, Name),
    Item(Box<[Expr; 2]>),
    Slice(Box<Expr>, Box<[Expr; 3]>),
    Call(Box<Expr>, Vec<Argument>),
    Filter(Name, Box<Expr>, Vec<Argument>),
    Test(Name, Box<Expr>, Vec<Argument>),
    /// The output of the block that a filter applies to.
    Captured,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
    Concat,
}

pub enum Argument {
    Positional(Expr),
    Named(Name, Expr),
    Spread(Expr),
    SpreadNamed(Expr),
}

/// A call of a global function, as it is written.
pub struct StaticCall<'a> {
    /// Its argument `v` or `version`.
    pub version: Option<String>,
    pub function: &'a str,
    /// Its arguments, if all are plain strings.
    pub strings: Option<Vec<&'a str>>,
    pub at: u32,
}

impl Template {
    pub fn macros(&self) -> impl Iterator<Item = &Arc<Macro>> {
        self.nodes.iter().filter_map(|node| {
            if let Statement::Macro(found) = &node.kind { Some(found) } else { None }
        })
    }

    /// The strings of a list that is set at the top level.
    pub fn string_list(&self, name: &str) -> Vec<String> {
        let lists = self.nodes.iter().filter_map(|node| match &node.kind {
            Statement::Set(Expr::Name(target), Expr::List(items)) if **target == *name => {
                Some(items)
            }
            _ => None,
        });
        lists
            .flatten()
            .filter_map(
                |item| if let Expr::Text(text, _) = item { Some(text.to_string()) } else { None },
            )
            .collect()
    }

    /// The blocks with this tag, each with its offset.
    pub fn blocks(&self, tag: &str) -> impl Iterator<Item = (&Block, u32)> {
        self.nodes.iter().filter_map(move |node| match &node.kind {
            Statement::Block(block) if &*block.tag == tag => Some((block, node.at)),
            _ => None,
        })
    }
}

impl Node {
    /// Every call of a named function in it, whether or not rendering would reach that call.
    pub fn calls(&self) -> Vec<StaticCall<'_>> {
        let (mut nodes, mut calls) = (vec![self], Vec::new());
        while let Some(node) = nodes.pop() {
            let mut exprs = Vec::new();
            match &node.kind {
                Statement::Emit(expr) | Statement::Do(expr) | Statement::Set(_, expr) => {
                    exprs.push(expr)
                }
                Statement::If(branches) => {
                    exprs.push(&branches.test);
                    nodes.extend(branches.then.iter().chain(&branches.otherwise));
                }
                Statement::For(each) => {
                    exprs.push(&each.items);
                    nodes.extend(&each.body);
                }
                Statement::Capture { body, .. } | Statement::With(_, body) => nodes.extend(body),
                Statement::Call(call, caller) => {
                    exprs.push(call);
                    nodes.extend(&caller.body);
                }
                _ => {}
            }
            while let Some(expr) = exprs.pop() {
                calls.extend(expr.static_call(node.at));
                expr.operands(&mut exprs);
            }
        }
        calls
    }
}

impl Expr {
    fn static_call(&self, at: u32) -> Option<StaticCall<'_>> {
        let Self::Call(callee, arguments) = self else { return None };
        let (Self::Name(function) | Self::Attribute(_, function)) = &**callee else { return None };
        let mut strings = Some(Vec::new());
        let mut version = None;
        for argument in arguments {
            match argument {
                Argument::Positional(Self::Text(text, _)) => {
                    if let Some(all) = &mut strings {
                        all.push(&**text);
                    }
                }
                Argument::Named(name, value) if matches!(&**name, "v" | "version") => {
                    version = match value {
                        Self::Text(text, _) => Some(text.to_string()),
                        Self::Int(number) => Some(number.to_string()),
                        Self::Float(number) => Some(number.to_string()),
                        _ => return None,
                    }
                }
                _ => strings = None,
            }
        }
        Some(StaticCall { function, strings, version, at })
    }

    fn operands<'a>(&'a self, out: &mut Vec<&'a Self>) {
        match self {
            Self::List(items) | Self::Tuple(items) => out.extend(items),
            Self::Dict(pairs) => out.extend(pairs.iter().map(|(_, value)| value)),
            Self::Not(inner) | Self::Attribute(inner, _) | Self::Slice(inner, _) => out.push(inner),
            Self::And(pair) | Self::Or(pair) | Self::Binary(_, pair) | Self::Item(pair) => {
                out.extend(&**pair)
            }
            Self::Conditional { test, then, otherwise } => {
                out.extend([&**test, then].into_iter().chain(otherwise.as_deref()))
            }
            Self::Call(first, arguments)
            | Self::Filter(_, first, arguments)
            | Self::Test(_, first, arguments) => {
                out.push(first);
                out.extend(arguments.iter().map(|argument| {
                    let (Argument::Positional(expr)
                    | Argument::Named(_, expr)
                    | Argument::Spread(expr)
                    | Argument::SpreadNamed(expr)) = argument;
                    expr
                }));
            }
            _ => {}
        }
    }
}
