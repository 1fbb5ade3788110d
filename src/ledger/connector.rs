//! A connector as a rule: which tables or topics it takes, and what it does to each record.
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
    pub job: Job,
    pub steps: Vec<Step>,
    /// Where it is set to pass deletes on, if it does.
    pub deletes: Option<Position>,
    /// What is not understood of it, which leaves all that it writes in doubt.
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Job {
    Capture(Capture),
    Sink(Sink),
}

/// From tables into topics.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Capture {
    pub database: Database,
    /// The id of its only dataset, where it runs a query.
    pub query: Option<Text>,
    /// Of a table whose name has none.
    pub schema: Option<Text>,
    pub lists: Vec<List>,
    /// With `{database}`, `{schema}` and `{table}` to fill in.
    pub topic: Text,
    /// The database keeps unquoted names in upper case.
    pub is_upper: bool,
    /// A row is published under `after` and `before`, and not as the value itself.
    pub envelope: bool,
    /// When `before` holds the columns outside the key, if it does not always.
    pub full_before: Option<Text>,
    /// Whether the primary key is the message's key.
    pub is_keyed: bool,
    /// The columns of the key, by a pattern for the table.
    pub keys: Vec<(Text, Vec<Text>)>,
    /// Set on the topics that it creates.
    pub properties: BTreeMap<Text, Text>,
}

impl Capture {
    /// Stands before a table's name in a list that takes it in any schema.
    pub const ANY_SCHEMA: &str = r"(?:.*\.)?";
}

/// Regular expressions, one of which a whole qualified name matches in any letter case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct List {
    pub of: Level,
    pub does: Listing,
    pub patterns: Vec<Text>,
    pub setting: Text,
    pub at: Position,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Schema,
    Table,
    Column,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Listing {
    Include,
    Exclude,
    /// Of text columns only. The first such list that matches counts.
    Change(Transform),
}

/// From topics into tables, indexes or files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sink {
    pub topics: Vec<Text>,
    pub pattern: Option<Text>,
    /// Where the topics are named.
    pub at: Position,
    pub kind: Kind,
    pub database: Database,
    /// With `{topic}` and `{table}` to fill in.
    pub name: Text,
    pub spelling: Spelling,
    /// The whole name, for the topics that are given one.
    pub names: BTreeMap<Text, Text>,
}

/// How a topic's name becomes its target's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Spelling {
    #[default]
    Same,
    Lower,
    /// Dots become `_`.
    Undotted,
    /// All but letters and digits become `_`.
    Plain,
    /// The same, and a name that changes ends in the topic's hash.
    Hashed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// As evidence cites it.
    pub label: Text,
    pub at: Position,
    pub guard: Option<Guard>,
    pub actions: Vec<Action>,
}

/// When a step runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Guard {
    Topic {
        pattern: Text,
        matches: bool,
    },
    /// Only for change events. Where that is not known of a topic, `assumed` decides.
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
    /// All at once, and with what each path holds.
    Move(Vec<(Text, Text)>),
    Copy(Vec<(Text, Text)>),
    /// Drops all else that is `within`.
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
    /// Gives a name to a value that is no struct.
    Label {
        from: Text,
        to: Text,
    },
    /// All that it holds goes into one value.
    Collapse {
        from: Text,
        to: Text,
    },
    /// Sets fields that come from no other.
    Insert(Vec<Text>),
    /// From here on, the record is no change event.
    Unwrap,
    DropRecords,
    DropDeletes,
    /// May do anything.
    Unknown,
}
