//! Datasets and their fields.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Added, Check, Position, Text, words};

words! {
    /// What sort of place a dataset is.
    Kind {
        /// Stored rows.
        Table = "table",
        /// A query, run whenever it is read.
        View = "view",
        /// An HTTP route.
        Endpoint = "endpoint",
        /// A message topic.
        Topic = "topic",
        /// A cache.
        Cache = "cache",
        /// A search index.
        Index = "index",
        /// A data file.
        File = "file",
        /// A log.
        Log = "log",
        /// A third party.
        External = "external",
        /// A business metric.
        Metric = "metric",
        /// A dashboard or other declared consumer.
        Exposure = "exposure",
    }
}

impl Kind {
    /// The system of all places of this kind, where they have no system of their own.
    pub(crate) fn shared_system(self) -> &'static str {
        match self {
            Self::Topic => "broker",
            Self::Index => "search",
            Self::File => "files",
            other => other.as_str(),
        }
    }

    pub(crate) fn is_table(self) -> bool {
        matches!(self, Self::Table | Self::View)
    }

    /// The places that code sends values to, other than its tables, files and responses.
    pub(crate) const SENT_TO: [Self; 5] =
        [Self::Topic, Self::Cache, Self::Index, Self::Log, Self::External];
}

/// A place where data rests or crosses a boundary.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Dataset {
    /// Stable and opaque.
    pub id: Text,
    /// What sort of place it is.
    pub kind: Kind,
    /// The database, broker, warehouse or service that it belongs to.
    pub system: Text,
    /// As qualified as the sources make it.
    pub name: Text,
    /// Its other present names.
    #[serde(default)]
    pub aliases: Vec<Text>,
    /// The names that it had before.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub formerly: Vec<Text>,
    /// False when it may have more fields than are listed.
    pub complete: bool,
    /// Where it is defined. Absent when the repository only uses it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Position>,
    /// What its authors say of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<Text>,
    /// Who answers for it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub owners: Vec<Text>,
    /// Its tags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Text>,
    /// What else its authors state, by dotted key: `materialized`, `freshness.warn_after.count`, `meta.…`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub properties: BTreeMap<Text, Text>,
    /// Who may read or write it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grants: Vec<Grant>,
    /// Its keys and checks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub constraints: Vec<Constraint>,
    /// The statements that take rows out of it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lifecycle: Vec<Removal>,
    /// A digest of the logic that decides its rows. Layout and aliases do not change it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub logic: Option<Text>,
    /// The latest result of each check that an imported record reports.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub health: Vec<Check>,
    /// What alone knows of it, unless the source does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub added_by: Option<Added>,
    /// Where each of its former fields was dropped.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub dropped: BTreeMap<Text, Position>,
    /// The fields that its documentation lists, and that it does not have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub strays: Vec<Field>,
    /// The fields that a catalog of the warehouse lists for it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub catalog: Vec<Field>,
    /// In the order of their definition, then those that are only known from use, by name.
    pub fields: Vec<Field>,
}

impl Dataset {
    /// One that nothing defines, and that may have any field. `path` tells it from the others of its system.
    pub(crate) fn open(kind: Kind, system: &str, path: &str, name: Text) -> Self {
        Self {
            id: Self::id_of(kind, system, path),
            kind,
            system: system.into(),
            name,
            aliases: Vec::new(),
            formerly: Vec::new(),
            complete: false,
            at: None,
            description: None,
            owners: Vec::new(),
            tags: Vec::new(),
            properties: BTreeMap::new(),
            grants: Vec::new(),
            constraints: Vec::new(),
            lifecycle: Vec::new(),
            logic: None,
            health: Vec::new(),
            added_by: None,
            dropped: BTreeMap::new(),
            strays: Vec::new(),
            catalog: Vec::new(),
            fields: Vec::new(),
        }
    }

    /// A topic, an index, a file or a third party, which the same name means everywhere.
    pub(crate) fn shared(kind: Kind, name: &str) -> Self {
        Self::open(kind, kind.shared_system(), &format!("\"{name}\""), name.into())
    }

    /// A table that becomes a view keeps its id.
    pub(crate) fn id_of(kind: Kind, system: &str, path: &str) -> Text {
        let kind = if kind == Kind::View { Kind::Table } else { kind };
        format!("{kind}:{system}/{path}").into()
    }

    pub(crate) fn is_dbt_source(&self) -> bool {
        self.aliases.iter().any(|alias| alias.starts_with("source."))
    }

    pub(crate) fn property(&self, key: &str) -> Option<&str> {
        self.properties.get(key).map(|value| &**value)
    }

    /// Its name without qualifiers.
    pub(crate) fn last_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    /// The field of exactly this name.
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| &*field.name == name)
    }
}

/// A column, or any other named value of a dataset.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Field {
    /// Unique within its dataset.
    pub name: Text,
    /// Its type, where declared or implied.
    #[serde(rename = "type", default, skip_serializing_if = "Option::is_none")]
    pub data_type: Option<Text>,
    /// Whether it may be null, where that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nullable: Option<bool>,
    /// The expression that fills it when no value is given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<Text>,
    /// Whether the database numbers it by itself.
    #[serde(default, skip_serializing_if = "super::is_false")]
    pub identity: bool,
    /// Where it is defined.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Position>,
    /// What its authors say of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<Text>,
    /// The names that it had before.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub formerly: Vec<Text>,
    /// Its tags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Text>,
    /// What else its authors state, by dotted key: `meta.…`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub properties: BTreeMap<Text, Text>,
    /// The only values that it may hold, where they are stated.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<Text>,
    /// What happened to it, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<History>,
    /// A digest of the logic that computes it. Layout and aliases do not change it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub logic: Option<Text>,
    /// Every place that names it, with or without a flow.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sites: Vec<Position>,
    /// What alone knows of it, unless the source does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub added_by: Option<Added>,
}

words! {
    /// Something that happened to a field.
    Event {
        /// It was added to a dataset that already existed.
        Added = "added",
        /// It got another name.
        Renamed = "renamed",
        /// It got another type.
        Retyped = "retyped",
        /// It was filled from a field that is gone.
        Filled = "filled",
    }
}

/// One line of a field's past.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct History {
    /// What happened.
    pub event: Event,
    /// The old name, the old type, or the field that it was filled from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<Text>,
    /// The new name or type.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<Text>,
    /// Where.
    pub at: Position,
}

words! {
    /// What a constraint demands.
    ConstraintKind {
        /// The fields identify a row.
        PrimaryKey = "primary-key",
        /// No two rows agree in the fields.
        Unique = "unique",
        /// The fields name a row of another dataset.
        ForeignKey = "foreign-key",
        /// An expression holds in each row.
        Check = "check",
    }
}

/// A key or a check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Constraint {
    /// What it demands.
    pub kind: ConstraintKind,
    /// Its name, where it was given one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<Text>,
    /// The fields that it binds.
    pub fields: Vec<Text>,
    /// What a foreign key points at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub references: Option<Reference>,
    /// What a check demands.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expression: Option<Text>,
    /// Where it is declared.
    pub at: Position,
}

/// The far end of a foreign key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reference {
    /// The dataset's id.
    pub dataset: Text,
    /// Its fields. Empty when the key means the primary key.
    pub fields: Vec<Text>,
    /// What deleting the far row does to this one, such as `cascade`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_delete: Option<Text>,
}

/// One privilege of one role.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Grant {
    /// The role.
    pub to: Text,
    /// `select`, `insert`, `update` or `delete`.
    pub privilege: Text,
    /// Absent when it holds for the whole dataset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<Text>,
    /// Where it was granted.
    pub at: Position,
}

words! {
    /// How rows leave a dataset.
    RemovalKind {
        /// Those that meet a condition, if there is one.
        Delete = "delete",
        /// All of them.
        Truncate = "truncate",
        /// All of them, as it is made anew.
        Replace = "replace",
    }
}

/// A statement that takes rows out of a dataset.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Removal {
    /// Where.
    pub at: Position,
    /// How.
    pub kind: RemovalKind,
    /// The dataset's own fields that pick the rows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<Text>,
    /// The variant that it happens in, unless it always may.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when: Option<Text>,
    /// The job that does it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<Text>,
}

impl Removal {
    pub(crate) fn new(kind: RemovalKind, at: Position) -> Self {
        Self { at, kind, fields: Vec::new(), when: None, by: None }
    }
}
