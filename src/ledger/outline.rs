//! The parts that logic is made of, from which `impact` says what has changed. They are kept only while two
//! revisions are compared, and never saved.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Position, Text};

/// The parts of one statement.
#[derive(Debug, Default, PartialEq)]
pub struct Outline {
    pub parts: Vec<Part>,
    /// The part that has each digest.
    pub by_digest: FxHashMap<u64, usize>,
    /// The last item of a select list that has each name. Two columns may have one digest, in different places.
    pub by_column: FxHashMap<Text, usize>,
}

#[derive(Debug, PartialEq)]
pub struct Part {
    pub digest: u64,
    pub kind: PartKind,
    /// Equal for parts that do the same to their operands.
    pub operator: u64,
    pub operands: Vec<usize>,
    /// Not redacted yet: see [`super::redact::quote`].
    pub text: Text,
    pub at: Position,
    /// If a macro wrote it, the place in that macro.
    pub in_macro: Option<Position>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PartKind {
    /// A literal, a column of a table, or a clause that has no parts.
    Leaf,
    /// The name of something that the statement computes. That is its only operand.
    Reference,
    /// Each operand has its own role.
    Operation,
    /// Any number of like operands, such as those of AND or CASE.
    List,
    /// A column of a union, with an operand for each branch.
    Union,
    /// The tables and clauses that decide some rows. Its text quotes only the first.
    Rows,
    /// A join or a branch of a union, which is quoted by its keyword and its table.
    Clause,
}

/// The part of a statement that computes a field or decides a dataset's rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Root {
    pub outline: Arc<Outline>,
    pub part: usize,
    /// The variant that has it.
    pub when: Option<Text>,
}

impl Root {
    pub fn of(outline: Option<&Arc<Outline>>, column: Option<&Text>, digest: u64) -> Option<Self> {
        let outline = outline?;
        let named = column.and_then(|name| outline.by_column.get(name));
        let named = named.filter(|&&part| outline.parts[part].digest == digest);
        let part = *named.or(outline.by_digest.get(&digest))?;
        Some(Self { part, outline: outline.clone(), when: None })
    }
}

/// A macro or a variable that a template has used.
#[derive(Clone, Debug, PartialEq)]
pub struct TemplateInput {
    /// As in `macro cents_to_dollars` or `var start_date`.
    pub name: Text,
    pub digest: u64,
    pub at: Position,
}

/// What is kept of a dataset for describing its changes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Detail {
    /// By field, and under `None` for the rows.
    pub roots: Vec<(Option<Text>, Root)>,
    pub inputs: Vec<TemplateInput>,
}
