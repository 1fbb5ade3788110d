//! A repository's unresolved references to other systems. They are kept so that several ledgers
//! can be connected as if they had been scanned together.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Connector, Dataset, Edge, Gap, Position, RunRecord, Text};
use crate::text::path;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pending {
    /// The names of the merged repositories, which prefix their paths.
    pub roots: Vec<Text>,
    pub connectors: Vec<Connector>,
    pub remotes: Vec<RemoteTable>,
    /// The edges and gaps of `remotes`.
    pub edges: Vec<Edge>,
    pub gaps: Vec<Gap>,
    /// Reads of a whole message, which take every field that its topic turns out to have.
    pub copies: Vec<Edge>,
    pub hosts: Vec<Host>,
    /// The SQL dialects of each system's own files, where detected.
    pub dialects: BTreeMap<Text, BTreeSet<Text>>,
    pub links: Vec<Link>,
    pub addresses: Vec<AddressMapping>,
    pub records: Vec<RunRecord>,
    pub policy: super::policy::Policy,
    /// Copies of datasets from before `connect_systems` gave them owners, tags or sites.
    pub originals: Vec<Dataset>,
}

/// A database, as a client addresses it. It never holds a login.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Database {
    /// The name of its SQL dialect, or of the product.
    pub engine: Option<Text>,
    pub host: Option<Text>,
    /// Absent if it is the engine's usual one.
    pub port: Option<u16>,
    /// Absent for an engine whose databases only qualify the names of tables.
    pub name: Option<Text>,
}

impl Database {
    /// `host:port/name`, as far as those are known.
    pub fn address(&self) -> Text {
        let port = self.port.map(|port| format!(":{port}")).unwrap_or_default();
        let server = self.host.as_ref().or(self.engine.as_ref()).map_or("database", |name| name);
        match &self.name {
            Some(name) => format!("{server}{port}/{name}").into(),
            None => format!("{server}{port}").into(),
        }
    }
}

/// A table of a database that is only known by its address.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RemoteTable {
    pub database: Database,
    pub dataset: Dataset,
    pub at: Position,
}

/// A database server that a compose file runs or names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Host {
    /// The service's name first.
    pub names: Vec<Text>,
    /// The files and folders that build its tables.
    pub paths: Vec<Text>,
    pub databases: Vec<Text>,
    pub at: Position,
}

impl Host {
    /// The length of the longest of `paths` that contains the file.
    pub fn matching_path_len(&self, file: &str) -> Option<usize> {
        self.paths.iter().filter(|own| path::is_within(file, own)).map(|path| path.len()).max()
    }
}

/// A hop that the configuration declares.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub from: Text,
    pub to: Text,
    pub at: Position,
}

/// A `[[database]]` entry, which maps a database's address to a system.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AddressMapping {
    pub address: Text,
    pub system: Text,
    pub at: Position,
}
