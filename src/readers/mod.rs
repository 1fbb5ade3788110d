//! One reader for each kind of source. Readers do not import each other.

pub mod code;
pub mod compose;
pub mod contracts;
pub mod dbt;
pub mod dialects;
pub mod documents;
mod filled;
mod followed;
pub mod listing;
pub mod migrations;
mod routines;
pub mod runs;
pub mod scripts;
mod settings;
mod statement;
pub mod streams;

use rustc_hash::FxHashMap;

use crate::catalog::Table;
use crate::flow::Record;
use crate::ledger::{Gap, Position, Text};
use crate::link::Script;
use crate::repo::Source;
use crate::sql::{Dialect, Locator};

/// The system of the tables that belong to no migration history.
const PLAIN_SYSTEM: &str = "db";

/// What a reader found in the files that it claims.
#[derive(Default)]
pub struct Discovery {
    pub scripts: Vec<Script>,
    /// The files that it claims, whether or not they could be read. No other reader gets them.
    pub files: FxHashMap<Text, Use>,
    /// For files of code, the line on which each function or class starts. One that names a field
    /// and holds no evidence of it is a lead.
    pub sections: FxHashMap<Text, Vec<u32>>,
    pub gaps: Vec<Gap>,
    /// The dialect of each SQL file.
    pub dialects: Vec<dialects::Choice>,
    pub databases: Vec<Database>,
    /// The dialects of the files of each system, where something chose them.
    pub spoken: Vec<(Text, &'static Dialect)>,
    /// The classes that builds generate from schemas.
    pub records: Vec<Record>,
    /// Shapes that stand in for a table until its definition has been read.
    pub listings: Vec<Table>,
}

/// The system that a migration history builds.
pub struct Database {
    pub system: Text,
    pub folder: String,
    pub dialect: &'static Dialect,
}

/// What a reader makes of a file.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Read,
    /// It is not understood, and is searched for leads.
    Lead,
    /// Build output and installed copies, which say nothing of their own.
    Hidden,
}

impl Discovery {
    pub fn add(&mut self, mut other: Self) {
        self.scripts.append(&mut other.scripts);
        self.files.extend(other.files);
        self.sections.extend(other.sections);
        self.gaps.append(&mut other.gaps);
        self.databases.append(&mut other.databases);
        self.dialects.append(&mut other.dialects);
        self.spoken.append(&mut other.spoken);
        self.listings.append(&mut other.listings);
    }
}

impl Locator for Source {
    fn position(&self, offset: usize) -> Position {
        Source::position(self, offset)
    }
}
