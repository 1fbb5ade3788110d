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
}
