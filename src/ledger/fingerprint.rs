//! What decides a dataset's contents besides its `logic`, kept so that two revisions can be compared.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::{Position, Text};

/// A digest of one thing that a dataset depends on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fingerprint {
    pub of: Aspect,
    /// Says what it is among those of its aspect: a setting's name, or the `when` of a variant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<Text>,
    /// Absent if it concerns the rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<Text>,
    #[serde(with = "hexadecimal")]
    pub digest: u64,
    /// A setting's value, where it may be shown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<Text>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Position>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Aspect {
    /// More logic: that of a template's variant, or of SQL in code.
    Logic,
    /// Rows that are written out in the source.
    LiteralRows,
    /// A setting that decides the rows, such as the key that they are merged on.
    Setting,
    /// Where a dbt node is configured to be.
    Place,
    /// A setting that decides how the data is stored, and not what it is.
    Storage,
    /// Something whose effect is not known. Its name says what.
    Unfollowed,
}

impl Fingerprint {
    pub fn new(of: Aspect, name: Option<Text>, digest: u64) -> Self {
        Self { of, name, field: None, digest, value: None, at: None }
    }

    pub fn at(self, at: Position) -> Self {
        Self { at: Some(at), ..self }
    }
}

/// A digest of some text, whatever its layout.
pub fn digest_of_words(text: &str) -> u64 {
    let mut digest = Xxh3::new();
    for word in text.split_ascii_whitespace() {
        digest.update(word.as_bytes());
        digest.update(b" ");
    }
    digest.digest()
}

/// JavaScript would round so large a number.
mod hexadecimal {
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(digest: &u64, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(&format_args!("{digest:016x}"))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<u64, D::Error> {
        u64::from_str_radix(&String::deserialize(input)?, 16).map_err(de::Error::custom)
    }
}
