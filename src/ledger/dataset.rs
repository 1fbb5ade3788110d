//! Datasets and their fields.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::hidden::{Digest, HiddenLiterals};
use super::outline::Detail;
use super::{Added, Check, Fingerprint, Position, Text};

/// The kind of a dataset.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// Stored rows.
    Table,
    /// A query, run whenever it is read.
    View,
    /// An HTTP route.
    Endpoint,
    /// A message topic.
    Topic,
    /// A cache.
    Cache,
    /// A search index.
    Index,
    /// A data file.
    File,
    /// A log.
    Log,
    /// A third party.
    External,
    /// A business metric.
    Metric,
    /// A dashboard or other declared consumer.
    Exposure,
}

impl Kind {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// The default system for datasets of this kind.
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

    /// The kinds that code sends values to, other than tables, files and responses.
    pub(crate) const OUTBOUND: [Self; 5] =
        [Self::Topic, Self::Cache, Self::Index, Self::Log, Self::External];
}

/// A place where data is stored or crosses a boundary.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Dataset {
    /// Stable and opaque.
    pub id: Text,
    /// Its kind.
    pub kind: Kind,
    /// The database, broker, warehouse or service that it belongs to.
    pub system: Text,
    /// Its name, qualified as far as the sources qualify it.
    pub name: Text,
    /// Its other current names.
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
    /// Its description in the source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<Text>,
    /// Its owners.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub owners: Vec<Text>,
    /// Its tags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Text>,
    /// Other declared properties, by dotted key: `materialized`, `freshness.warn_after.count`, `meta.…`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub properties: BTreeMap<Text, Text>,
    /// Who may read or write it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grants: Vec<Grant>,
    /// Its keys and checks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub constraints: Vec<Constraint>,
    /// The statements that remove rows from it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lifecycle: Vec<Removal>,
    /// A digest of the logic that decides its rows. Layout and aliases do not change it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub logic: Option<Text>,
    /// Internal data for comparing revisions. Not for other programs.
    #[cfg_attr(test, schemars(with = "Vec<serde_json::Value>"))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) fingerprints: Vec<Fingerprint>,
    /// The dbt ids of the nodes that it is built after, although no edge comes from them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) built_after: Vec<Text>,
    #[serde(skip)]
    pub(crate) detail: Detail,
    /// The latest result of each check that an imported record reports.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub health: Vec<Check>,
    /// What added it. Absent if it was found in the source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub added_by: Option<Added>,
    /// Where each of its former fields was dropped.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub dropped: BTreeMap<Text, Position>,
    /// Fields that are documented but do not exist.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub strays: Vec<Field>,
    /// The fields that a catalog of the warehouse lists for it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub catalog: Vec<Field>,
    /// Its fields: the defined ones in order, then those known only from use, sorted by name.
    pub fields: Vec<Field>,
}

impl Dataset {
    /// An undefined dataset, which may have any field. `path` identifies it within its system.
    pub(crate) fn with_unknown_fields(kind: Kind, system: &str, path: &str, name: Text) -> Self {
        Self {
            id: Self::make_id(kind, system, path),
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
            fingerprints: Vec::new(),
            built_after: Vec::new(),
            detail: Detail::default(),
            health: Vec::new(),
            added_by: None,
            dropped: BTreeMap::new(),
            strays: Vec::new(),
            catalog: Vec::new(),
            fields: Vec::new(),
        }
    }

    /// A topic, index, file or third party, whose name identifies it across all repositories.
    pub(crate) fn shared(kind: Kind, name: &str) -> Self {
        Self::with_unknown_fields(kind, kind.shared_system(), &format!("\"{name}\""), name.into())
    }

    /// A table that becomes a view keeps its id.
    pub(crate) fn make_id(kind: Kind, system: &str, path: &str) -> Text {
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
    pub(crate) fn unqualified_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    /// The field of exactly this name.
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| &*field.name == name)
    }
}

/// A column, or any other named value of a dataset.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
    /// Whether the database generates its values, as for an identity or auto-increment column.
    #[serde(default, skip_serializing_if = "super::is_false")]
    pub identity: bool,
    /// Where it is defined.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Position>,
    /// Its description in the source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<Text>,
    /// The names that it had before.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub formerly: Vec<Text>,
    /// Its tags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Text>,
    /// Other declared properties, by dotted key: `meta.…`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub properties: BTreeMap<Text, Text>,
    /// The only values that it may hold, where they are stated.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<Text>,
    /// Short digests of the literals that are shown as `…`. Their form may change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, schemars(with = "Option<serde_json::Value>"))]
    pub(crate) hidden: Option<Box<HiddenLiterals>>,
    /// Its changes, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<History>,
    /// A digest of the logic that computes it. Layout and aliases do not change it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub logic: Option<Text>,
    /// Every place that names it, with or without a flow.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sites: Vec<Position>,
    /// What added it. Absent if it was found in the source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub added_by: Option<Added>,
}

/// Something that happened to a field.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Event {
    /// It was added to a dataset that already existed.
    Added,
    /// It was renamed.
    Renamed,
    /// Its type changed.
    Retyped,
    /// It was backfilled from a field that no longer exists.
    Filled,
}

impl Event {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// One change in a field's history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
    /// Where it happens in the source.
    pub at: Position,
}

/// The kind of a constraint.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum ConstraintKind {
    /// The fields identify a row.
    PrimaryKey,
    /// No two rows have the same values in the fields.
    Unique,
    /// The fields reference a row of another dataset.
    ForeignKey,
    /// An expression holds in each row.
    Check,
}

impl ConstraintKind {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// A key or a check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Constraint {
    /// Its kind.
    pub kind: ConstraintKind,
    /// Its name, where it was given one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<Text>,
    /// The fields that it constrains.
    pub fields: Vec<Text>,
    /// What a foreign key points at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub references: Option<Reference>,
    /// The expression of a check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expression: Option<Text>,
    /// A short digest of the literals that are shown as `…`. Its form may change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, schemars(with = "Option<serde_json::Value>"))]
    pub(crate) hidden: Option<Digest>,
    /// Where it is declared.
    pub at: Position,
}

/// The target of a foreign key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Reference {
    /// The dataset's id.
    pub dataset: Text,
    /// The referenced fields. Empty when the key references the primary key.
    pub fields: Vec<Text>,
    /// The `ON DELETE` action, such as `cascade`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_delete: Option<Text>,
}

/// One privilege of one role.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Grant {
    /// The role.
    pub to: Text,
    /// `select`, `insert`, `update` or `delete`.
    pub privilege: Text,
    /// The field that it applies to. Absent when it applies to the whole dataset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<Text>,
    /// Where it was granted.
    pub at: Position,
}

/// How rows are removed from a dataset.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum RemovalKind {
    /// Deletes the rows that meet a condition, if there is one.
    Delete,
    /// Removes all rows.
    Truncate,
    /// Removes all rows by recreating the dataset.
    Replace,
}

impl RemovalKind {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// A statement that removes rows from a dataset.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Removal {
    /// Where it happens in the source.
    pub at: Position,
    /// How the rows are removed.
    pub kind: RemovalKind,
    /// The dataset's own fields that select the rows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<Text>,
    /// The variant in which it happens. Absent if it may happen in any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when: Option<Text>,
    /// The job that does it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<Text>,
    /// For a delete in a SQL routine, the line on which that routine starts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub routine_line: Option<u32>,
    /// For a delete in a SQL routine, an opaque id for each branch that it is in or exit that it follows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub branches: Vec<u32>,
    /// Whether a trigger runs it whenever a row is deleted.
    #[serde(default, skip_serializing_if = "super::is_false")]
    pub on_delete: bool,
    /// For a delete in code, an opaque id for each way of reaching it that has a companion.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<Text>,
    /// Whether code also reaches it with no companion.
    #[serde(default, skip_serializing_if = "super::is_false")]
    pub runs_alone: bool,
    /// The runs of other deletes to which this one is a companion.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub along_with: Vec<Companion>,
}

/// Says that a delete happens whenever another does, and selects by values of the other's row.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Companion {
    /// One of the other delete's `runs`.
    pub run: Text,
    /// The fields of the other's row whose values it selects by. Empty if they are the other's own `fields`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<Text>,
}

impl Removal {
    pub(crate) fn new(kind: RemovalKind, at: Position) -> Self {
        Self {
            at,
            kind,
            fields: Vec::new(),
            when: None,
            by: None,
            routine_line: None,
            branches: Vec::new(),
            on_delete: false,
            runs: Vec::new(),
            runs_alone: false,
            along_with: Vec::new(),
        }
    }
}
