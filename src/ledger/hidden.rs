//! What is kept of hidden literals, so that a change to one is still a change.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Field, Text};

/// What stands for a value that is hidden.
pub const HIDDEN: &str = "…";

/// A digest of literals. Only one byte of it is ever saved: a search for the value, even among the four-digit
/// numbers, then finds dozens that fit. Two fresh scans compare all of it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(from = "u8", into = "u8")]
pub enum Digest {
    Whole(u64),
    Saved(u8),
}

impl Digest {
    pub fn of(text: &str) -> Self {
        Self::Whole(xxhash_rust::xxh3::xxh3_64(text.as_bytes()))
    }

    /// False unless both sides have a digest.
    pub fn differ(old: Option<Self>, new: Option<Self>) -> bool {
        old.zip(new).is_some_and(|(old, new)| old != new)
    }
}

impl From<u8> for Digest {
    fn from(byte: u8) -> Self {
        Self::Saved(byte)
    }
}

impl From<Digest> for u8 {
    fn from(digest: Digest) -> Self {
        match digest {
            Digest::Whole(bits) => bits as u8,
            Digest::Saved(byte) => byte,
        }
    }
}

impl PartialEq for Digest {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Whole(own), Self::Whole(other)) => own == other,
            _ => u8::from(*self) == u8::from(*other),
        }
    }
}

/// The digests of what a field's definition hides.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HiddenLiterals {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Digest>,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub data_type: Option<Digest>,
    /// One for each hidden value.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<Digest>,
}

impl Field {
    /// Whether the part that is picked hides other literals than it does in `other`.
    pub(crate) fn hides_other(
        &self,
        other: &Self,
        part: fn(&HiddenLiterals) -> Option<Digest>,
    ) -> bool {
        Digest::differ(
            self.hidden.as_deref().and_then(part),
            other.hidden.as_deref().and_then(part),
        )
    }

    /// The values that this field takes and `other` does not, in order. All hidden ones count as one.
    pub(crate) fn values_missing_from(&self, other: &Self) -> Vec<Text> {
        let [own, others] =
            [self, other].map(|field| std::collections::BTreeSet::from_iter(&field.values));
        let mut missing: Vec<_> = own.difference(&others).map(|&value| value.clone()).collect();
        if let Some((own, others)) = self.hidden.as_ref().zip(other.hidden.as_ref())
            && !others.values.is_empty()
            && !is_subset(&own.values, &others.values)
        {
            missing.push(HIDDEN.into());
        }
        missing
    }
}

/// Saved digests are often alike, so each of `all` serves only once.
fn is_subset(some: &[Digest], all: &[Digest]) -> bool {
    let mut left = FxHashMap::<u8, Vec<Digest>>::default();
    for &digest in all {
        left.entry(digest.into()).or_default().push(digest);
    }
    some.iter().all(|&digest| {
        let alike = left.entry(digest.into()).or_default();
        alike.iter().position(|&one| one == digest).map(|place| alike.swap_remove(place)).is_some()
    })
}
