//! What every reader hands back.

use rustc_hash::FxHashMap;

use super::shared::dialects::DialectChoice;
use super::shared::servers::Server;
use crate::catalog::{RemoteQuery, Script, Table};
use crate::flow::GeneratedClass;
use crate::ledger::{Gap, Ledger, Text};
use crate::sql::Dialect;

/// What one or more readers found.
#[derive(Default)]
pub struct Discovery {
    /// The files that they claim, whether or not those could be read.
    pub files: FxHashMap<Text, Use>,
    /// Work that needs the catalog, for the linker to run.
    pub scripts: Vec<Script>,
    /// Queries on databases that are only known by their address.
    pub remote_queries: Vec<RemoteQuery>,
    /// Datasets, edges, contracts and run records that need no catalog.
    pub ledger: Ledger,
    pub gaps: Vec<Gap>,
    /// Shapes that stand in for a table until its definition has been read.
    pub listings: Vec<Table>,
    /// For files of code, the line on which each function or class starts. One that names a field
    /// and holds no evidence of it is a lead.
    pub sections: FxHashMap<Text, Vec<u32>>,
    /// The dialect of each SQL file.
    pub dialects: Vec<DialectChoice>,
    /// The dialects of the files of each system, where something chose them.
    pub system_dialects: Vec<(Text, &'static Dialect)>,
    pub databases: Vec<Database>,
    pub servers: Vec<Server>,
    /// The classes that builds generate from schemas.
    pub generated_classes: Vec<GeneratedClass>,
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
    /// It is read, and stays among the documents of later readers: a compose file may also create topics.
    Shared,
    /// It is not understood, and is searched for leads.
    Lead,
    /// Build output and installed copies, which say nothing of their own.
    Hidden,
}

impl Discovery {
    pub fn add(&mut self, other: Self) {
        // Taken apart whole, so that a new field cannot be forgotten here.
        let Self {
            files,
            scripts,
            remote_queries,
            ledger,
            gaps,
            listings,
            sections,
            dialects,
            system_dialects,
            databases,
            servers,
            generated_classes,
        } = other;
        self.files.extend(files);
        self.scripts.extend(scripts);
        self.remote_queries.extend(remote_queries);
        self.ledger.absorb(ledger);
        self.gaps.extend(gaps);
        self.listings.extend(listings);
        self.sections.extend(sections);
        self.dialects.extend(dialects);
        self.system_dialects.extend(system_dialects);
        self.databases.extend(databases);
        self.servers.extend(servers);
        self.generated_classes.extend(generated_classes);
    }
}
