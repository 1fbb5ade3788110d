//! What the engine finds, in terms of places and SQL that are not bound to a catalog yet.

use std::hash::{Hash, Hasher};

use xxhash_rust::xxh3::Xxh3;

use super::{Span, Sym};
use crate::ledger::{Class, GapCode, Kind, Transform};

#[derive(Default)]
pub struct Findings {
    pub places: Vec<Place>,
    /// In dependency order: a query's arguments come only from earlier queries.
    pub queries: Vec<Query>,
    pub writes: Vec<Write>,
    pub declarations: Vec<TableDeclaration>,
    /// The spans of code that name a field.
    pub field_mentions: Vec<(FieldRef, Span)>,
    /// The validations that a field must pass before it is accepted.
    pub validations: Vec<(FieldRef, String)>,
    /// Flows from one place to another whose fields are not known.
    pub dataset_flows: Vec<(usize, usize, Span)>,
    pub removals: Vec<Removal>,
    pub deletions: Vec<Deletion>,
    /// The columns that a method such as `delete` writes, each with its table.
    pub deletion_marks: Vec<(usize, Sym)>,
    pub gaps: Vec<CodeGap>,
    /// The files that were read. The indexes of resource files follow those of all the code files.
    pub files: Vec<u32>,
    /// Where each function and class starts.
    pub definitions: Vec<Span>,
}

pub struct Place {
    pub kind: Kind,
    /// Empty for a package's log.
    pub name: String,
    /// `None` if the name means the same place in every package.
    pub package: Option<usize>,
    pub at: Span,
    pub properties: Vec<(Sym, String)>,
    /// It is a shared variable or a parameter of a summary. The driver joins the flows on either side of it.
    pub is_variable: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source {
    Place(usize),
    /// A row of a query's result.
    Query(usize),
}

/// A source, or a field of it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FieldRef {
    pub source: Source,
    pub path: Vec<Sym>,
}

/// The name of a column that is known only by its position.
pub fn positional_name(index: usize) -> Sym {
    Sym::new(&format!("[{index}]"))
}

pub fn parse_position(name: Sym) -> Option<usize> {
    name.strip_prefix('[')?.strip_suffix(']')?.parse().ok()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FlowKind {
    pub transform: Transform,
    pub class: Class,
    /// The value still has the structure of its source, so members map to members.
    pub keeps_members: bool,
}

impl FlowKind {
    pub const INFERRED_COPY: Self =
        Self { transform: Transform::Copy, class: Class::Inferred, keeps_members: true };

    /// The kind of a flow that takes `first`, and then this one.
    pub fn after(self, first: Self) -> Self {
        Self {
            transform: self.transform.after(first.transform),
            class: first.class.min(self.class),
            keeps_members: first.keeps_members && self.keeps_members,
        }
    }
}

#[derive(Clone, Copy)]
pub struct EvidenceStep {
    pub at: Span,
    pub transform: Option<Transform>,
}

#[derive(Clone)]
pub struct Flow {
    pub from: FieldRef,
    /// The field path within the target.
    pub to: Vec<Sym>,
    pub kind: FlowKind,
    /// The members that were removed from the value.
    pub except: Vec<Sym>,
    /// The sources of joined rows of unknown shape, any of which may hold the column.
    pub candidate_sources: Vec<Source>,
    pub steps: Vec<EvidenceStep>,
}

impl Flow {
    /// A hash of all but its evidence.
    pub fn digest(&self) -> u64 {
        digest((&self.from, &self.to, self.kind, &self.except, &self.candidate_sources))
    }
}

pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = Xxh3::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub struct Write {
    pub place: usize,
    pub flows: Vec<Flow>,
    /// The columns of the place, if this write creates or replaces it.
    pub defined_columns: Option<Vec<Sym>>,
    /// The place is a temporary view, which later SQL can read.
    pub is_temporary: bool,
    pub job: Option<Sym>,
    pub at: Span,
}

pub enum SqlPart {
    Literal(Sym, Span),
    /// Text that is only known at run time, with the flows into it.
    Placeholder(Vec<Flow>),
}

impl SqlPart {
    pub fn flows(&self) -> &[Flow] {
        if let Self::Placeholder(flows) = self { flows } else { &[] }
    }
}

impl Query {
    /// The flows into its arguments, and into each placeholder of its text.
    pub fn flows_mut(&mut self) -> impl Iterator<Item = &mut Vec<Flow>> {
        let placeholders = self.text.iter_mut().filter_map(|part| match part {
            SqlPart::Placeholder(flows) => Some(flows),
            SqlPart::Literal(..) => None,
        });
        placeholders.chain([&mut self.arguments])
    }
}

pub struct Query {
    pub text: Vec<SqlPart>,
    /// The bound parameters. Each flow's `to` starts with the parameter's name or position.
    pub arguments: Vec<Flow>,
    /// The temporary views that the query may read, each with its name in SQL.
    pub views: Vec<(Sym, usize)>,
    /// The driver's SQL dialect, if it supports only one.
    pub dialect: Option<Sym>,
    pub class: Class,
    pub package: usize,
    pub job: Option<Sym>,
    pub at: Span,
}

/// A table as a model class declares it.
pub struct TableDeclaration {
    pub place: usize,
    pub columns: Vec<Column>,
    pub is_complete: bool,
    pub at: Span,
}

pub struct Column {
    pub name: Sym,
    pub data_type: Option<Sym>,
    pub nullable: Option<bool>,
    pub is_key: bool,
    /// The table that a foreign key refers to, and its `ON DELETE` action.
    pub references: Option<(usize, Option<Sym>)>,
    pub at: Span,
}

pub struct Removal {
    pub place: usize,
    pub keys: Vec<Sym>,
    pub job: Option<Sym>,
    pub at: Span,
}

/// One time that a run reaches a delete from a place, or a query that may be a delete.
pub struct Deletion {
    pub target: Source,
    pub at: Span,
    /// The deletions, by index, that never happen without this one.
    pub along_with: Vec<(usize, SameRow)>,
    /// Whether another deletion runs along with this one.
    pub has_companion: bool,
}

/// How a delete finds what belongs to the row that another deletes.
#[derive(Clone)]
pub enum SameRow {
    /// Both select by the same value.
    SharedValue,
    /// It selects by these columns of that row.
    Columns(Vec<Sym>),
}

pub struct CodeGap {
    pub code: GapCode,
    pub at: Span,
    pub message: String,
    pub cause: String,
    pub next_step: String,
    pub reads: Vec<Source>,
    /// The endpoints whose responses it leaves in doubt.
    pub endpoints: Vec<usize>,
    /// It says nothing unless a dataset is read.
    pub needs_reads: bool,
}

impl CodeGap {
    /// A gap that names no source or endpoint yet.
    pub fn new(code: GapCode, at: Span, message: String, cause: String, next_step: &str) -> Self {
        Self {
            code,
            at,
            message,
            cause,
            next_step: next_step.into(),
            reads: Vec::new(),
            endpoints: Vec::new(),
            needs_reads: false,
        }
    }

    /// The gap that a panic leaves.
    pub fn of_failure(at: Span) -> Self {
        let message = "fieldtrace failed while following this code, which is a bug in fieldtrace";
        Self::new(GapCode::Unsupported, at, message.into(), message.into(), "please report it")
    }
}
