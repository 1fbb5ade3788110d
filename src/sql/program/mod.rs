//! Procedural code: the bodies of routines, blocks, and the control statements of scripts.
//!
//! Every dialect's code is read into one flat list of [`Op`]s, in which each assignment is a query.
//! A [`ProgramRun`] interprets that list along every branch, and tracks each variable's sources.

mod assumption;
mod call;
mod condition;
mod control;
mod control_flow;
mod declare;
mod deletes;
mod dynamic;
mod emit;
mod header;
mod inline;
mod invoke;
mod parser;
mod rollback;
mod routine_run;
mod run;
mod script;
mod statement_end;
mod strings;
mod table_type;
mod temporary;
mod trigger;
mod unknown_target;

use std::sync::Arc;

pub use assumption::assume_outcome;
pub use condition::Condition;
pub(super) use emit::{is_placeholder_table, remove_placeholder_facts};
pub use run::{ProgramRun, RunMode};
pub use script::{ScriptItem, statements};
pub(super) use strings::DYNAMIC_PLACEHOLDER;
pub use strings::PossibleStrings;
pub use temporary::TemporaryTables;

use super::snippet::Snippet;
use super::{Script, Statement, StatementKind};
use crate::catalog::{Name, TableName};

/// The variable that holds what the latest call or dynamic statement has returned.
const RETURNED: &str = "returned_value";

pub struct Program {
    pub source: Arc<dyn Script>,
    /// The text was built from strings, so its offsets are not file offsets.
    is_from_string: bool,
    ops: Vec<Op>,
    /// The number of leading operations that declare the enclosing code's variables.
    prologue_len: usize,
    /// The code has a GOTO, so any assignment may be skipped or repeated.
    has_goto: bool,
}

enum Op {
    Statement(Statement),
    Declare(Name, Option<RecordType>),
    /// Declares a table variable if the type is a table type, and skips the next operation if so.
    DeclareTable(Name, TableName, usize),
    Assign(Assignment),
    Call(Call),
    Execute(DynamicSql),
    /// Each of these three lasts until its `End`.
    Block,
    If(Option<Snippet>),
    Loop,
    Else,
    /// The condition of the preceding `Else`, as in ELSIF.
    ElseCondition(Option<Snippet>),
    /// What follows runs if the block so far has failed.
    Handler,
    End,
    /// Leaves a loop, or goes on with its next round. With a label, any loop around it may be meant.
    Leave {
        is_labelled: bool,
    },
    Return,
}

/// The source of a record's field names.
#[derive(Clone)]
enum RecordType {
    Table(TableName),
    Fields(Vec<Name>),
}

struct Assignment {
    targets: Vec<AssignTarget>,
    query: Snippet,
    /// One target takes a row, even of one column.
    as_row: bool,
    /// The targets may keep their values, as when the query finds no row.
    is_optional: bool,
}

#[derive(Clone)]
enum AssignTarget {
    /// With the path to one of its members, if any.
    Variable(Vec<Name>),
    /// One element of an array, so the others stay.
    Element(Vec<Name>),
    Result,
}

impl AssignTarget {
    fn returned() -> Self {
        Self::Variable(vec![Name::new(RETURNED)])
    }
}

struct Call {
    name: TableName,
    offset: usize,
    arguments: Vec<Argument>,
    /// The caller uses the returned value.
    is_result_used: bool,
}

struct Argument {
    label: Option<String>,
    value: Snippet,
    /// Set if the argument is a bare variable, which an OUT parameter can assign.
    target: Option<AssignTarget>,
    is_output: bool,
}

/// SQL that is executed from a string.
struct DynamicSql {
    text: Snippet,
    /// The parsed text, if it is a single string literal.
    program: Option<Arc<Program>>,
    arguments: Vec<Argument>,
    is_result_used: bool,
}

impl Program {
    /// The program's plain statements, including those in constant strings.
    pub fn statements(&self) -> Vec<&Statement> {
        self.ops
            .iter()
            .flat_map(|op| match op {
                Op::Statement(statement) => vec![statement],
                Op::Execute(DynamicSql { program: Some(inner), .. }) => inner.statements(),
                _ => Vec::new(),
            })
            .collect()
    }

    pub fn temporary_tables(&self) -> impl Iterator<Item = &Name> {
        self.statements().into_iter().filter_map(|statement| match &statement.kind {
            StatementKind::Create(create) if create.temporary => Some(create.name.last()),
            _ => None,
        })
    }

    pub fn calls(&self) -> impl Iterator<Item = &TableName> {
        self.ops
            .iter()
            .filter_map(|op| if let Op::Call(call) = op { Some(&call.name) } else { None })
    }

    /// Whether the program itself declares this variable.
    fn declares(&self, name: &str) -> bool {
        self.ops[self.prologue_len..]
            .iter()
            .any(|op| matches!(op, Op::Declare(own, _) if own.text().eq_ignore_ascii_case(name)))
    }

    fn assigns(&self, name: &Name) -> bool {
        let is_meant = |target: &AssignTarget| matches!(target, AssignTarget::Variable(path) | AssignTarget::Element(path) if path[0].eq_ignore_case(name));
        self.ops[self.prologue_len..]
            .iter()
            .any(|op| matches!(op, Op::Assign(own) if own.targets.iter().any(is_meant)))
    }

    /// Whether the program executes a string that is not a literal, and so may come from its
    /// caller.
    fn is_dynamic(&self) -> bool {
        self.ops.iter().any(|op| matches!(op, Op::Execute(DynamicSql { program: None, .. })))
    }
}
