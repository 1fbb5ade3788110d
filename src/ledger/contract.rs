//! Contracts: what schema files declare about a dataset, kept apart from what the scan finds.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Class, Field, Kind, Position, Text, Tie};

/// A schema, an API description, a data contract, or the enforced contract of a dbt model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Contract {
    /// `avro`, `protobuf`, `json-schema`, `openapi`, `asyncapi`, `odcs` or `dbt`.
    pub format: Text,
    /// The name of its record, operation or object.
    pub name: Text,
    /// Where it is declared.
    pub at: Position,
    /// Its description in the source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<Text>,
    /// Its owners.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub owners: Vec<Text>,
    /// The owners of its file, if the contract names none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) maintainers: Vec<Text>,
    /// Its tags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Text>,
    /// Other declared properties: `version`, `status`, `deprecated`, `freshness`, `retention`, `quality`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub properties: BTreeMap<Text, Text>,
    /// The datasets that it is tied to.
    #[serde(default)]
    pub datasets: Vec<Bound>,
    /// Not for other programs.
    #[cfg_attr(test, schemars(with = "serde_json::Value"))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) subjects: Vec<Subject>,
    /// Not for other programs.
    #[cfg_attr(test, schemars(with = "serde_json::Value"))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) sources: Vec<FieldSource>,
    /// Not for other programs.
    #[cfg_attr(test, schemars(with = "serde_json::Value"))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) schema: Option<super::schema::Schema>,
    /// The fields that it declares.
    pub fields: Vec<Field>,
}

impl Contract {
    /// The id to use in place of a dataset's when the contract is tied to none.
    pub(crate) fn id(&self) -> Text {
        format!("contract:{}/{}", self.format, self.name).into()
    }

    pub(crate) fn new(format: &str, name: impl Into<Text>, at: Position) -> Self {
        Self {
            format: format.into(),
            name: name.into(),
            at,
            description: None,
            owners: Vec::new(),
            maintainers: Vec::new(),
            tags: Vec::new(),
            properties: BTreeMap::new(),
            datasets: Vec::new(),
            subjects: Vec::new(),
            sources: Vec::new(),
            schema: None,
            fields: Vec::new(),
        }
    }
}

/// A dataset that a contract is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Bound {
    /// The dataset's id.
    pub dataset: Text,
    /// The field that the contract describes, such as `key`. Absent if it describes the whole dataset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<Text>,
    /// How certain the tie is.
    pub class: Class,
    /// Why the tie was made.
    pub tie: Arc<Tie>,
}

/// The dataset that a contract claims to describe.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    /// `None` for a table or a topic.
    pub kind: Option<Kind>,
    /// The dataset may have any of these names.
    pub names: Vec<Text>,
    pub field: Option<Text>,
    /// Only a `declared` subject creates a dataset that nothing else names.
    pub class: Class,
    pub why: Text,
}

/// Where a contract says that a field comes from: a dataset, or a field of one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldSource {
    pub field: Text,
    pub from: Text,
    pub at: Position,
}
