//! A connector as a rule: which tables or topics it reads, and what it does to each record.
//!
//! A path in a record starts with its part: `value.after.email`, `key.id`, `headers.source`.
//! In a name, `*` stands for what is only known at run time.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Class, Database, Gap, Kind, Position, Text, Transform};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Connector {
    pub name: Text,
    pub at: Position,
    /// Below `verified` if part of its configuration is not understood.
    pub class: Class,
    pub job: ConnectorKind,
    pub steps: Vec<ConnectorStep>,
    /// The setting that makes it propagate deletes, if there is one.
    pub deletes: Option<Position>,
    /// Gaps in its configuration, which affect everything that it writes.
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ConnectorKind {
    Capture(Capture),
    Sink(Sink),
}

/// A source connector, which copies tables into topics.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Capture {
    pub database: Database,
    /// The id of the query's view, if the connector runs a query.
    pub query: Option<Text>,
    /// The default schema for unqualified table names.
    pub schema: Option<Text>,
    pub lists: Vec<NameFilter>,
    /// The template for topic names, with `{database}`, `{schema}` and `{table}`.
    pub topic: Text,
    /// What becomes of the characters that Kafka refuses in a topic's name, and Avro in a field's.
    pub topic_escaping: Option<Escaping>,
    pub field_escaping: Option<Escaping>,
    /// The database keeps unquoted names in upper case.
    pub is_upper: bool,
    /// A row is published under `after` and `before`, and not as the value itself.
    pub envelope: bool,
    /// The condition under which `before` includes the non-key columns. `None` if it always does.
    pub full_before: Option<Text>,
    /// No tombstone follows the change event of a delete.
    pub omits_tombstones: bool,
    /// The databases whose names a mask's pattern may put before the schema's.
    pub catalogs: Vec<Text>,
    /// Whether the primary key is the message's key.
    pub is_keyed: bool,
    /// The columns of the key, by a pattern for the table.
    pub keys: Vec<(Text, Vec<Text>)>,
    /// Properties of the topics that the connector creates.
    pub properties: BTreeMap<Text, Text>,
}

impl Capture {
    /// A regex prefix that matches a table in any schema.
    pub const ANY_SCHEMA: &str = r"(?:.*\.)?";
}

/// How Debezium writes a character that a name cannot have.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Escaping {
    Underscore,
    /// As `_u002d`. An underscore is then escaped too.
    Unicode,
}

/// An include, exclude or transform list. Its patterns match whole qualified names, ignoring case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NameFilter {
    pub of: FilterLevel,
    pub does: FilterAction,
    pub patterns: Vec<Text>,
    pub setting: Text,
    pub at: Position,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FilterLevel {
    Schema,
    Table,
    Column,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FilterAction {
    Include,
    Exclude,
    /// The first list that matches wins, even if it leaves a column of that type as it is.
    Change(Transform),
}

/// A sink connector, which copies topics into tables, indexes or files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sink {
    pub topics: Vec<Text>,
    pub pattern: Option<Text>,
    /// Where the topics are named.
    pub at: Position,
    pub kind: Kind,
    pub database: Database,
    /// The template for target names, with `{topic}` and `{table}`.
    pub name: Text,
    pub spelling: TargetNaming,
    /// Explicit target names, by topic.
    pub names: BTreeMap<Text, Text>,
}

/// How a topic's name becomes its target's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TargetNaming {
    #[default]
    Same,
    Lower,
    /// Dots become `_`.
    Undotted,
    /// All but letters and digits become `_`.
    Plain,
    /// Like `Plain`, and the topic's hash is appended if the name changed.
    Hashed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConnectorStep {
    /// The text shown in evidence.
    pub label: Text,
    pub at: Position,
    pub guard: Option<StepCondition>,
    pub actions: Vec<Action>,
}

/// When a step runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StepCondition {
    Topic {
        pattern: Text,
        matches: bool,
    },
    /// Only for change events. `assumed` applies when a topic's format is unknown.
    Envelope {
        assumed: bool,
    },
    /// It depends on the record.
    Predicate {
        name: Text,
        holds: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// Renames the topic, if the whole name matches.
    Route {
        pattern: Text,
        replacement: Text,
    },
    /// Moves all the paths simultaneously, with their nested fields.
    Move(Vec<(Text, Text)>),
    Copy(Vec<(Text, Text)>),
    /// Drops everything under `within` except `paths`.
    Keep {
        within: Text,
        paths: Vec<Text>,
    },
    Drop(Vec<Text>),
    Change {
        paths: Vec<Text>,
        transform: Transform,
    },
    Flatten {
        within: Text,
        delimiter: Text,
    },
    /// Puts `_` for each character that is no ASCII letter or digit, in the name of every field.
    EscapeNames,
    /// Gives a name to a value that is no struct.
    Label {
        from: Text,
        to: Text,
    },
    /// Combines everything under `from` into the single value `to`.
    Collapse {
        from: Text,
        to: Text,
    },
    /// Adds fields that have no source.
    Insert(Vec<Text>),
    /// Marks the record as no longer being a change event.
    Unwrap,
    DropRecords,
    /// Drops both the change event of a delete and its tombstone.
    DropDeletes,
    DropDeleteEvents,
    DropTombstones,
    /// May do anything.
    Unknown,
}
