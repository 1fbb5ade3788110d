//! External tables: the names that stream jobs give to topics, indexes and other databases' tables.

use std::collections::BTreeMap;

use super::{Address, Name};
use crate::ledger::{Class, Database, Kind, Position, Text};

/// One option of a table or a connector. Its value may be a secret.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub key: Text,
    pub value: Text,
    pub at: Position,
}

/// The configuration of a connector, as it is written.
#[derive(Clone)]
pub struct ConnectorConfig {
    pub name: Text,
    pub at: Position,
    pub options: Vec<Setting>,
}

/// The storage behind a stream job's table. With no backing it is an intermediate, such as a view.
#[derive(Clone, Default)]
pub struct ExternalTable {
    pub backings: Vec<Backing>,
    /// For a table that is defined `LIKE` this one.
    pub options: Vec<Setting>,
}

#[derive(Clone, PartialEq)]
pub struct Backing {
    pub address: Address,
    pub kind: Kind,
    pub class: Class,
    /// The field that holds the columns, such as the `after` of a change event.
    pub wrapper_field: Option<Name>,
    pub database: Option<Database>,
    pub properties: BTreeMap<Text, Text>,
}

/// The part of a message that an external table's column reads, if not the field of the same name.
#[derive(Clone, Debug, PartialEq)]
pub enum MessagePart {
    /// The message's key, or a part of it.
    Key,
    /// In the key, and in the value too.
    KeyAndValue,
    /// The field at this path from the top of the message.
    Path(Vec<Name>),
    /// Computed from the other columns on read.
    Computed,
}

impl ExternalTable {
    pub fn has_same_backings(&self, other: &Self) -> bool {
        self.backings
            .iter()
            .map(|place| &place.address)
            .eq(other.backings.iter().map(|place| &place.address))
    }
}
