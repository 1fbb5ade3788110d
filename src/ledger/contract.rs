//! What is declared of a dataset, apart from what it is found to have.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Class, Field, Kind, Position, Text, Tie};

/// A schema, an API description, a data contract, or the enforced contract of a dbt model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Contract {
    /// `avro`, `protobuf`, `json-schema`, `openapi`, `asyncapi`, `odcs` or `dbt`.
    pub format: Text,
    /// The name of its record, operation or object.
    pub name: Text,
    /// Where it stands.
    pub at: Position,
    /// What its authors say of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<Text>,
    /// Who answers for it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub owners: Vec<Text>,
    /// Who owns its file, where it names no owner itself.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) maintainers: Vec<Text>,
    /// Its tags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Text>,
    /// What else it states: `version`, `status`, `deprecated`, `freshness`, `retention`, `quality`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub properties: BTreeMap<Text, Text>,
    /// The datasets that it is tied to.
    #[serde(default)]
    pub datasets: Vec<Bound>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) subjects: Vec<Subject>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) sources: Vec<Mapping>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) schema: Option<super::schema::Schema>,
    /// The fields that it promises.
    pub fields: Vec<Field>,
}

impl Contract {
    /// Stands for a dataset's id, where it is tied to none.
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
#[non_exhaustive]
pub struct Bound {
    /// Its id.
    pub dataset: Text,
    /// The field that the contract describes, such as `key`, unless it describes the whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<Text>,
    /// How sure the tie is.
    pub class: Class,
    /// Why it was made.
    pub tie: Arc<Tie>,
}

/// What a contract says that it is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    /// `None` for a table or a topic.
    pub kind: Option<Kind>,
    /// The dataset may have any of these names.
    pub names: Vec<Text>,
    pub field: Option<Text>,
    /// Only `declared` subjects exist if nothing else names them.
    pub class: Class,
    pub why: Text,
}

/// Where a contract says that a field comes from: a dataset, or a field of one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mapping {
    pub field: Text,
    pub from: Text,
    pub at: Position,
}
