//! What the engine finds, in terms of places and SQL that are not bound to a catalog yet.

use super::{At, Sym};
use crate::ledger::{Class, GapCode, Kind, Transform};

#[derive(Default)]
pub struct Findings {
    pub places: Vec<Place>,
    /// The arguments of each come only from earlier ones.
    pub queries: Vec<Query>,
    pub writes: Vec<Write>,
    pub shapes: Vec<Shape>,
    /// Places in code that name a field.
    pub sites: Vec<(End, At)>,
    /// What is checked of a field before it is accepted.
    pub checks: Vec<(End, String)>,
    /// Places of which it is only known that the first feeds the second.
    pub feeds: Vec<(usize, usize, At)>,
    pub removals: Vec<Removal>,
    pub doubts: Vec<Doubt>,
    /// The files that were followed.
    pub files: Vec<u32>,
    /// The attachments that were read. Places in them are numbered on from the last file.
    pub attachments: Vec<usize>,
    /// Where each function and class starts.
    pub definitions: Vec<At>,
}

pub struct Place {
    pub kind: Kind,
    /// Empty for the log of its package.
    pub name: String,
    /// `None` where all packages mean the same by the name.
    pub package: Option<usize>,
    pub at: At,
    pub properties: Vec<(Sym, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source {
    Place(usize),
    /// A row of its result.
    Query(usize),
}

/// A source, or a field of it.
#[derive(Clone)]
pub struct End {
    pub source: Source,
    pub path: Vec<Sym>,
}

/// How a column is named where only its position is known.
pub fn positional(index: usize) -> Sym {
    Sym::new(&format!("[{index}]"))
}

pub fn position(name: Sym) -> Option<usize> {
    name.strip_prefix('[')?.strip_suffix(']')?.parse().ok()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Way {
    pub transform: Transform,
    pub class: Class,
    /// Its members are still in place.
    pub whole: bool,
}

#[derive(Clone, Copy)]
pub struct Step {
    pub at: At,
    pub transform: Option<Transform>,
}

pub struct Flow {
    pub from: End,
    /// Within the target.
    pub to: Vec<Sym>,
    pub way: Way,
    /// The members that it has lost.
    pub except: Vec<Sym>,
    /// Rows of unknown shape that were joined to its own, and may be what holds the column.
    pub rivals: Vec<Source>,
    pub steps: Vec<Step>,
}

pub struct Write {
    pub place: usize,
    pub flows: Vec<Flow>,
    /// The columns that it gives the place, if it makes it anew.
    pub defines: Option<Vec<Sym>>,
    /// The place is only a name for these rows, in the SQL that follows.
    pub is_temporary: bool,
    pub by: Option<Sym>,
    pub at: At,
}

pub enum Piece {
    Known(Sym, At),
    /// Text that is only known at run time, and what it is made from.
    Hole(Vec<Flow>),
}

impl Piece {
    pub fn flows(&self) -> &[Flow] {
        if let Self::Hole(flows) = self { flows } else { &[] }
    }
}

pub struct Query {
    pub text: Vec<Piece>,
    /// The first name of each one's `to` is that of its parameter, or its position.
    pub arguments: Vec<Flow>,
    /// The temporary places that it may read, each with the name that it has in SQL.
    pub views: Vec<(Sym, usize)>,
    /// What the driver speaks, if it speaks only one.
    pub dialect: Option<Sym>,
    pub class: Class,
    pub package: usize,
    pub by: Option<Sym>,
    pub at: At,
}

/// A table as a model class declares it.
pub struct Shape {
    pub place: usize,
    pub columns: Vec<Column>,
    pub is_complete: bool,
    pub at: At,
}

pub struct Column {
    pub name: Sym,
    pub data_type: Option<Sym>,
    pub nullable: Option<bool>,
    pub is_key: bool,
    /// The table that it points at, and what a delete there does to this row.
    pub references: Option<(usize, Option<Sym>)>,
    pub at: At,
}

pub struct Removal {
    pub place: usize,
    pub keys: Vec<Sym>,
    pub by: Option<Sym>,
    pub at: At,
}

pub struct Doubt {
    pub code: GapCode,
    pub at: At,
    pub message: String,
    pub cause: String,
    pub next: String,
    pub reads: Vec<Source>,
}
