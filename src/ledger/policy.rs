//! The annotations and rules in `fieldtrace.toml`. The ledger stores them, so that a saved ledger
//! is checked in the same way as a fresh scan.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Dataset, End, Kind, Position, Text, names};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    pub compatibility: Option<Mode>,
    pub notes: Vec<Annotation>,
    pub rules: BTreeMap<Rule, Severity>,
    pub forbids: Vec<Forbid>,
    pub exceptions: Vec<Exception>,
}

impl Policy {
    /// Where two repositories set a rule, the stricter counts.
    pub fn merge(&mut self, other: Self) {
        self.compatibility = self.compatibility.or(other.compatibility);
        self.notes.extend(other.notes);
        self.forbids.extend(other.forbids);
        self.exceptions.extend(other.exceptions);
        for (rule, level) in other.rules {
            self.rules.entry(rule).and_modify(|own| *own = level.max(*own)).or_insert(level);
        }
    }
}

/// A `[[dataset]]` or a `[[field]]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Annotation {
    pub pattern: Text,
    pub is_of_fields: bool,
    pub description: Option<Text>,
    pub owners: Vec<Text>,
    pub tags: Vec<Text>,
    pub properties: BTreeMap<Text, Text>,
    pub at: Position,
}

impl Annotation {
    pub fn targets(&self, datasets: &[Dataset]) -> Vec<End> {
        if self.is_of_fields {
            return names::matching_fields(datasets, &self.pattern);
        }
        let mut ends = names::matching(datasets.iter(), &self.pattern);
        ends.retain(|end| end.field.is_none());
        ends
    }
}

/// A `[[forbid]]` entry: destinations that fields with a tag must not reach.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Forbid {
    pub tag: Text,
    pub kinds: Vec<Kind>,
    pub to: Vec<Text>,
    pub unless: Vec<Form>,
    pub at: Position,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exception {
    pub rule: Rule,
    pub pattern: Text,
    pub to: Vec<Text>,
    pub reason: Option<Text>,
    pub approved_by: Option<Text>,
    /// Its last day, as `2027-06-30`.
    pub until: Option<Text>,
    pub at: Position,
}

/// What `check` looks for.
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
pub enum Rule {
    BrokenReference,
    InvalidQuery,
    UnreadableFile,
    BreakingChange,
    IncompatibleSchema,
    ContractDrift,
    ForbiddenFlow,
    UnmatchedForbid,
    ExpiredException,
    StaleSource,
    FailedQuality,
    SemanticDrift,
    DeprecatedUse,
    MissingOwner,
    UnconfirmedPii,
    MissingRetention,
}

impl Rule {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// The severity of a finding.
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
pub enum Severity {
    Off,
    Warning,
    Error,
}

impl Severity {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// The form of a value in a copy, most revealing first.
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
pub enum Form {
    Raw,
    Masked,
    Encrypted,
    Hashed,
    Aggregated,
}

impl Form {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// Schema Registry's modes of compatibility.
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
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Mode {
    None,
    Backward,
    BackwardTransitive,
    Forward,
    ForwardTransitive,
    Full,
    FullTransitive,
}

impl Mode {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Parses a mode's name, ignoring case.
    pub fn from_name(name: &str) -> Option<Self> {
        serde_json::from_value(name.trim().to_uppercase().replace('-', "_").into()).ok()
    }

    pub fn is_transitive(self) -> bool {
        matches!(self, Self::BackwardTransitive | Self::ForwardTransitive | Self::FullTransitive)
    }

    /// Whether the new schema must read old data.
    pub fn is_backward(self) -> bool {
        !matches!(self, Self::None | Self::Forward | Self::ForwardTransitive)
    }

    /// Whether old schemas must read new data.
    pub fn is_forward(self) -> bool {
        !matches!(self, Self::None | Self::Backward | Self::BackwardTransitive)
    }
}
