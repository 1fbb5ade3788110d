//! The parts of a schema that compatibility checks need. Default values and examples are not kept.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Position, Text};

/// Types refer to each other by index, since they may be recursive.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Schema {
    /// The first is the root.
    Avro(Vec<AvroType>),
    /// One message, and those that are nested in it.
    Protobuf(Vec<Message>),
    /// The first is the root.
    Json(Vec<JsonType>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AvroType {
    Plain(Text),
    /// A name that nothing here defines.
    Unknown(Text),
    Array(usize),
    Map(usize),
    Union(Vec<usize>),
    Fixed {
        names: Vec<Text>,
        size: Text,
    },
    Enum {
        names: Vec<Text>,
        symbols: Vec<Text>,
        has_default: bool,
    },
    Record {
        names: Vec<Text>,
        fields: Vec<AvroField>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AvroField {
    /// The field's name, then its aliases.
    pub names: Vec<Text>,
    pub holds: usize,
    pub has_default: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// Without its package.
    pub name: Text,
    pub package: Text,
    pub fields: Vec<MessageField>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MessageField {
    pub name: Text,
    pub number: i32,
    /// A scalar's name, `enum`, a message's name without its package, or `map<key, value>`.
    pub holds: Text,
    pub is_repeated: bool,
    pub is_required: bool,
    pub oneof: Option<Text>,
    /// The file that defines the message which it holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defined_in: Option<Text>,
    pub at: Position,
}

/// A JSON Schema node. `Default` gives the schema that accepts any value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct JsonType {
    /// The schema `false`, which accepts nothing.
    pub is_false: bool,
    pub has_default: bool,
    pub types: Vec<Text>,
    /// Digests of the values of `enum` or `const`.
    pub values: Option<Vec<u64>>,
    /// `maxLength`, `minimum`, and their like.
    pub bounds: BTreeMap<Text, f64>,
    /// A digest of the `pattern`.
    pub pattern: Option<u64>,
    pub properties: BTreeMap<Text, usize>,
    pub required: Vec<Text>,
    pub additional: Option<usize>,
    pub items: Option<usize>,
    /// The branches of `oneOf` or `anyOf`.
    pub choices: Vec<usize>,
    /// `None` in a ledger of a release that kept only the keywords above.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<JsonDetails>,
}

/// The rarer keywords of a JSON Schema node.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct JsonDetails {
    /// The digest of a reference that leads out of the repository, or 0 for a node past the limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unread: Option<u64>,
    /// Some of the `values` are not strings.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_other_values: bool,
    /// The `choices` are those of `oneOf`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_exclusive: bool,
    /// The branches of an `anyOf` that stands beside a `oneOf`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub any_of: Vec<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub all_of: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not: Option<usize>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub pattern_properties: BTreeMap<Text, usize>,
    /// `unevaluatedProperties`
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unevaluated: Option<usize>,
    /// The properties that must be present with each property.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub dependent_names: BTreeMap<Text, Vec<Text>>,
    /// The schema that an object must fit if it has the property.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub dependent_schemas: BTreeMap<Text, usize>,
    /// The first items, by position.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tuple: Vec<usize>,
    /// `additionalItems` or `unevaluatedItems`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub later_items: Option<usize>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_unique_items: bool,
    /// By keyword.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub uncompared: BTreeMap<Text, Uncompared>,
}

/// Enough of a keyword's value to tell that it has changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Uncompared {
    /// A digest.
    Value(u64),
    Schema(usize),
}
