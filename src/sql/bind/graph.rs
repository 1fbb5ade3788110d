//! The data-flow graph of one statement. Each node points at its inputs.

use std::rc::Rc;

use sqlparser::ast::Expr;

use super::ReadId;
use crate::catalog::Name;
use crate::ledger::{Class, Evidence, Transform};
use crate::sql::excerpt::Literals;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    /// The node of any value that depends on no column.
    pub const NOTHING: Self = Self(0);
}

pub enum Node<'a> {
    Column(ReadId, Name),
    /// The columns of a table that are not listed, as the members of one value.
    Unlisted(ReadId),
    /// The rows of a table, whatever they hold.
    Rows(ReadId),
    /// A gap, as an index into the binder's gaps.
    Doubt(usize),
    /// Combines its inputs without adding a step of evidence.
    Merge(Vec<Input>),
    /// A column that passes through the `*` at this offset.
    Star(NodeId, u32),
    /// Evidence already collected by an earlier statement or a function's body.
    Cited(Vec<Evidence>, Input),
    /// A random or clock-dependent value.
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
    /// The offset at which the SQL names the input.
    pub at: Option<u32>,
    pub way: Way,
    pub part: Part,
}

/// The structural relation between an input and the node that uses it.
#[derive(Clone)]
pub enum Part {
    Same,
    /// The user is this member of the input.
    Take(Name),
    /// The input is this member of the user.
    Member(Name),
    /// The input is a member of the user, under an unknown name.
    Unnamed,
    /// The input holds the user's members other than these.
    Rest(Rc<[Name]>),
}

/// How a value is derived from an input: the transform, the confidence, and what is preserved.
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

    /// Adds an inner transform that does not preserve struct members.
    pub fn through(self, transform: Transform) -> Self {
        Self { whole: false, ..self.keeping(transform) }
    }

    /// Adds an inner transform that preserves struct members.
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
    pub fn new(node: NodeId, derivation: Way) -> Self {
        Self { node, at: None, way: derivation, part: Part::Same }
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

    /// Reserves a node whose inputs are filled in later, for recursive queries.
    pub fn promise(&mut self) -> NodeId {
        self.add(Node::Merge(Vec::new()))
    }

    pub fn fulfil(&mut self, promise: NodeId, with: NodeId) {
        self.nodes[promise.0 as usize] = Node::Merge(vec![Input::new(with, Way::COPY)]);
    }
}
