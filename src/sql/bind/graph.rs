//! The flow graph of one statement. Nodes point at what they are made from.

use std::rc::Rc;

use sqlparser::ast::Expr;

use super::ReadId;
use crate::catalog::Name;
use crate::ledger::{Class, Evidence, Transform};
use crate::sql::excerpt::Literals;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    /// Made from no column: a constant.
    pub const NOTHING: Self = Self(0);
}

pub enum Node<'a> {
    Column(ReadId, Name),
    /// The columns of a table that are not listed, as the members of one value.
    Unlisted(ReadId),
    /// The rows of a table, whatever they hold.
    Rows(ReadId),
    /// Stands for a gap, by its index.
    Doubt(usize),
    /// Everything that it is made from, without a step of its own.
    Merge(Vec<Input>),
    /// A column that passes through the `*` at this offset.
    Star(NodeId, u32),
    /// Steps that an earlier statement, or the body of a function, has taken.
    Cited(Vec<Evidence>, Input),
    /// Draws on chance or on the clock.
    Volatile,
    /// A step of evidence.
    Step(Label<'a>, Vec<Input>),
}

#[derive(Clone, Copy)]
pub enum Label<'a> {
    Expr(&'a Expr, Literals),
    /// A clause that has no expression to quote.
    Clause(&'static str),
    None,
}

#[derive(Clone)]
pub struct Input {
    pub node: NodeId,
    /// Where it is named.
    pub at: Option<u32>,
    pub way: Way,
    pub part: Part,
}

/// How an input and its user differ in structure.
#[derive(Clone)]
pub enum Part {
    Same,
    /// The user is this member of the input.
    Take(Name),
    /// The input is this member of the user.
    Member(Name),
    /// The input is a member of the user, and nothing says of which name.
    Unnamed,
    /// The input holds the user's members other than these.
    Rest(Rc<[Name]>),
}

/// What happens to a value between an input and its user.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Way {
    pub transform: Transform,
    pub class: Class,
    /// A struct arrives with its members in place.
    pub whole: bool,
    pub lossy: bool,
}

impl Way {
    pub const COPY: Self =
        Self { transform: Transform::Copy, class: Class::Verified, whole: true, lossy: false };

    pub fn of(transform: Transform) -> Self {
        Self::COPY.through(transform)
    }

    /// One more step inwards, which takes its value apart.
    pub fn through(self, transform: Transform) -> Self {
        Self { whole: false, ..self.keeping(transform) }
    }

    /// One more step inwards, which passes its value on whole.
    pub fn keeping(self, transform: Transform) -> Self {
        Self { transform: self.transform.after(transform), ..self }
    }

    pub fn at_most(self, class: Class) -> Self {
        Self { class: self.class.min(class), ..self }
    }

    pub fn losing(self, lossy: bool) -> Self {
        Self { lossy: self.lossy || lossy, ..self }
    }
}

impl Input {
    pub fn new(node: NodeId, way: Way) -> Self {
        Self { node, at: None, way, part: Part::Same }
    }

    pub fn at(self, offset: u32) -> Self {
        Self { at: Some(offset), ..self }
    }

    pub fn part(self, part: Part) -> Self {
        Self { part, ..self }
    }
}

pub struct Graph<'a> {
    nodes: Vec<Node<'a>>,
}

impl Default for Graph<'_> {
    fn default() -> Self {
        Self { nodes: vec![Node::Merge(Vec::new())] }
    }
}

impl<'a> Graph<'a> {
    pub fn node(&self, id: NodeId) -> &Node<'a> {
        &self.nodes[id.0 as usize]
    }

    pub fn add(&mut self, node: Node<'a>) -> NodeId {
        self.nodes.push(node);
        NodeId(self.nodes.len() as u32 - 1)
    }

    pub fn merge(&mut self, mut inputs: Vec<Input>) -> NodeId {
        inputs.retain(|input| input.node != NodeId::NOTHING);
        match inputs[..] {
            [] => NodeId::NOTHING,
            [Input { node, at: None, way: Way::COPY, part: Part::Same }] => node,
            _ => self.add(Node::Merge(inputs)),
        }
    }

    pub fn step(&mut self, expr: &'a Expr, literals: Literals, inputs: Vec<Input>) -> NodeId {
        self.labelled(Label::Expr(expr, literals), inputs)
    }

    pub fn labelled(&mut self, label: Label<'a>, inputs: Vec<Input>) -> NodeId {
        if inputs.is_empty() { NodeId::NOTHING } else { self.add(Node::Step(label, inputs)) }
    }

    /// A node whose inputs come later, for what reads itself.
    pub fn promise(&mut self) -> NodeId {
        self.add(Node::Merge(Vec::new()))
    }

    pub fn fulfil(&mut self, promise: NodeId, with: NodeId) {
        self.nodes[promise.0 as usize] = Node::Merge(vec![Input::new(with, Way::COPY)]);
    }
}
