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
    pub const CONSTANT: Self = Self(0);
}

pub enum GraphNode<'a> {
    Column(ReadId, Name),
    /// The columns of a table that are not listed, as the members of one value.
    Unlisted(ReadId),
    /// The rows of a table, whatever they hold.
    Rows(ReadId),
    /// A gap, as an index into the binder's gaps.
    Gap(usize),
    /// Combines its inputs without adding a step of evidence.
    Merge(Vec<Input>),
    /// A column that passes through the `*` at this offset.
    Star(NodeId, u32),
    /// Evidence already collected by an earlier statement or a function's body.
    Precomputed(Vec<Evidence>, Input),
    /// A random or clock-dependent value.
    Volatile,
    /// A step of evidence.
    Step(StepLabel<'a>, Vec<Input>),
}

#[derive(Clone, Copy)]
pub enum StepLabel<'a> {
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
    pub derivation: Derivation,
    pub projection: Projection,
}

/// The structural relation between an input and the node that uses it.
#[derive(Clone)]
pub enum Projection {
    Identity,
    /// The user is this member of the input.
    GetMember(Name),
    /// The user is a part of the input that has no name, such as the keys of a map.
    GetPart,
    /// The input is this member of the user.
    AsMember(Name),
    /// The input holds the user's members other than these.
    AllExcept(Rc<[Name]>),
}

/// How a value is derived from an input: the transform, the confidence, and what is preserved.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Derivation {
    pub transform: Transform,
    pub class: Class,
    /// A struct arrives with its members in place.
    pub whole: bool,
    pub lossy: bool,
}

impl Derivation {
    pub const COPY: Self =
        Self { transform: Transform::Copy, class: Class::Verified, whole: true, lossy: false };

    pub fn of(transform: Transform) -> Self {
        Self::COPY.through(transform)
    }

    /// Adds an inner transform that does not preserve struct members.
    pub fn through(self, transform: Transform) -> Self {
        Self { whole: false, ..self.through_whole(transform) }
    }

    /// Adds an inner transform that preserves struct members.
    pub fn through_whole(self, transform: Transform) -> Self {
        Self { transform: self.transform.after(transform), ..self }
    }

    pub fn at_most(self, class: Class) -> Self {
        Self { class: self.class.min(class), ..self }
    }

    pub fn with_lossy(self, lossy: bool) -> Self {
        Self { lossy: self.lossy || lossy, ..self }
    }
}

impl Input {
    pub fn new(node: NodeId, derivation: Derivation) -> Self {
        Self { node, at: None, derivation, projection: Projection::Identity }
    }

    pub fn at(self, offset: u32) -> Self {
        Self { at: Some(offset), ..self }
    }

    pub fn projection(self, part: Projection) -> Self {
        Self { projection: part, ..self }
    }
}

pub struct Graph<'a> {
    nodes: Vec<GraphNode<'a>>,
}

impl Default for Graph<'_> {
    fn default() -> Self {
        Self { nodes: vec![GraphNode::Merge(Vec::new())] }
    }
}

impl<'a> Graph<'a> {
    pub fn node(&self, id: NodeId) -> &GraphNode<'a> {
        &self.nodes[id.0 as usize]
    }

    pub fn nodes(&self) -> impl Iterator<Item = &GraphNode<'a>> {
        self.nodes.iter()
    }

    pub fn add(&mut self, node: GraphNode<'a>) -> NodeId {
        self.nodes.push(node);
        NodeId(self.nodes.len() as u32 - 1)
    }

    pub fn merge(&mut self, mut inputs: Vec<Input>) -> NodeId {
        inputs.retain(|input| input.node != NodeId::CONSTANT);
        match inputs[..] {
            [] => NodeId::CONSTANT,
            [
                Input {
                    node,
                    at: None,
                    derivation: Derivation::COPY,
                    projection: Projection::Identity,
                },
            ] => node,
            _ => self.add(GraphNode::Merge(inputs)),
        }
    }

    pub fn add_expr_step(
        &mut self,
        expr: &'a Expr,
        literals: Literals,
        inputs: Vec<Input>,
    ) -> NodeId {
        self.add_step(StepLabel::Expr(expr, literals), inputs)
    }

    pub fn add_step(&mut self, label: StepLabel<'a>, inputs: Vec<Input>) -> NodeId {
        if inputs.is_empty() { NodeId::CONSTANT } else { self.add(GraphNode::Step(label, inputs)) }
    }

    /// Reserves a node whose inputs are filled in later, for recursive queries.
    pub fn reserve(&mut self) -> NodeId {
        self.add(GraphNode::Merge(Vec::new()))
    }

    pub fn fill_reserved(&mut self, promise: NodeId, with: NodeId) {
        self.nodes[promise.0 as usize] = GraphNode::Merge(vec![Input::new(with, Derivation::COPY)]);
    }
}
