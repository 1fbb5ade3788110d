//! Procedural code: the bodies of routines, blocks, and the control statements of scripts.
//!
//! Every dialect's code is read into one flat list of [`Op`]s, in which each assignment is a query.
//! A [`Run`] then follows that list along every branch, and keeps where each variable is from.

mod control;
mod course;
mod cut;
mod declare;
mod dynamic;
mod enter;
mod header;
mod invoke;
mod read;
mod run;
mod script;
mod settle;
mod start;
mod test;
mod text;
mod trigger;

use std::sync::Arc;

pub use run::{Mode, Run};
pub use script::statements;
pub use text::Texts;

use super::snippet::Snippet;
use super::{Body, Script, Statement};
use crate::catalog::{Name, TableName};

/// The variable that holds what the latest call or dynamic statement has returned.
const RETURNED: &str = "returned_value";

pub struct Program {
    pub source: Arc<dyn Script>,
    /// Its text was made from strings, so its offsets are no file's.
    is_built: bool,
    ops: Vec<Op>,
}

enum Op {
    Run(Statement),
    /// A new variable, and the table whose row it is.
    Declare(Name, Option<TableName>),
    Assign(Assignment),
    Call(Call),
    Execute(Execution),
    /// Each of these three lasts until its `End`.
    Block,
    If(Option<Snippet>),
    Loop,
    Else,
    /// The test of the ELSE before it.
    Provided(Option<Snippet>),
    /// What follows runs if the block so far has failed.
    Handler,
    End,
    /// Leaves a loop, or goes on with its next round.
    Leave,
    Return,
}

struct Assignment {
    targets: Vec<Target>,
    query: Snippet,
    /// One target takes a row, even of one column.
    as_row: bool,
}

#[derive(Clone)]
enum Target {
    /// With the path to one of its members, if any.
    Variable(Vec<Name>),
    /// One element of an array, so the others stay.
    Element(Vec<Name>),
    Result,
}

struct Call {
    name: TableName,
    offset: usize,
    arguments: Vec<Argument>,
    /// What it returns is used.
    is_read: bool,
}

struct Argument {
    label: Option<String>,
    value: Snippet,
    /// Where it is a bare variable, which an OUT parameter can fill.
    target: Option<Target>,
    is_output: bool,
}

/// SQL that is handed over as text.
struct Execution {
    text: Snippet,
    /// The same, read already where it is one string.
    program: Option<Arc<Program>>,
    arguments: Vec<Argument>,
    is_read: bool,
}

impl Program {
    /// Its plain statements, those in constant strings too.
    pub fn statements(&self) -> Vec<&Statement> {
        let each = |op| match op {
            &Op::Run(ref statement) => vec![statement],
            Op::Execute(Execution { program: Some(inner), .. }) => inner.statements(),
            _ => Vec::new(),
        };
        self.ops.iter().flat_map(each).collect()
    }

    pub fn temporary_tables(&self) -> impl Iterator<Item = &Name> {
        self.statements().into_iter().filter_map(|statement| match &statement.body {
            Body::Create(create) if create.temporary => Some(create.name.last()),
            _ => None,
        })
    }

    pub fn calls(&self) -> impl Iterator<Item = &TableName> {
        self.ops
            .iter()
            .filter_map(|op| if let Op::Call(call) = op { Some(&call.name) } else { None })
    }

    /// Whether it runs SQL that may come from its caller.
    fn is_dynamic(&self) -> bool {
        self.ops.iter().any(|op| matches!(op, Op::Execute(Execution { program: None, .. })))
    }
}
