//! What a team says in `fieldtrace.toml` of its data and its rules. A ledger keeps it, so that a
//! saved one is checked as a fresh scan is.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Dataset, End, Kind, Position, Text, names, words};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    pub compatibility: Option<Mode>,
    pub notes: Vec<Note>,
    pub rules: BTreeMap<Rule, Severity>,
    pub forbids: Vec<Forbid>,
    pub exceptions: Vec<Exception>,
}

impl Policy {
    /// Where two repositories set a rule, the stricter counts.
    pub fn add(&mut self, other: Self) {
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
pub struct Note {
    pub pattern: Text,
    pub is_of_fields: bool,
    pub description: Option<Text>,
    pub owners: Vec<Text>,
    pub tags: Vec<Text>,
    pub properties: BTreeMap<Text, Text>,
    pub at: Position,
}

impl Note {
    pub fn ends(&self, datasets: &[Dataset]) -> Vec<End> {
        if self.is_of_fields {
            return names::matching_fields(datasets, &self.pattern);
        }
        let mut ends = names::matching(datasets.iter(), &self.pattern);
        ends.retain(|end| end.field.is_none());
        ends
    }
}

/// Places that are closed to the fields of a tag.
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

words! {
    /// What `check` looks for.
    Rule {
        BrokenReference = "broken-reference",
        BreakingChange = "breaking-change",
        IncompatibleSchema = "incompatible-schema",
        ContractDrift = "contract-drift",
        ForbiddenFlow = "forbidden-flow",
        ExpiredException = "expired-exception",
        StaleSource = "stale-source",
        FailedQuality = "failed-quality",
        SemanticDrift = "semantic-drift",
        DeprecatedUse = "deprecated-use",
        MissingOwner = "missing-owner",
        UnconfirmedPii = "unconfirmed-pii",
        MissingRetention = "missing-retention",
    }
}

words! {
    /// How much a finding weighs.
    Severity {
        Off = "off",
        Warning = "warning",
        Error = "error",
    }
}

words! {
    /// What is left of a value in a copy, most telling first.
    Form {
        Raw = "raw",
        Masked = "masked",
        Encrypted = "encrypted",
        Hashed = "hashed",
        Aggregated = "aggregated",
    }
}

words! {
    /// Schema Registry's modes of compatibility.
    Mode {
        None = "NONE",
        Backward = "BACKWARD",
        BackwardTransitive = "BACKWARD_TRANSITIVE",
        Forward = "FORWARD",
        ForwardTransitive = "FORWARD_TRANSITIVE",
        Full = "FULL",
        FullTransitive = "FULL_TRANSITIVE",
    }
}

impl Mode {
    /// In any letter case.
    pub fn named(name: &str) -> Option<Self> {
        serde_json::from_value(name.trim().to_uppercase().replace('-', "_").into()).ok()
    }

    pub fn is_transitive(self) -> bool {
        matches!(self, Self::BackwardTransitive | Self::ForwardTransitive | Self::FullTransitive)
    }

    /// Whether the new schema must read old data.
    pub fn looks_back(self) -> bool {
        !matches!(self, Self::None | Self::Forward | Self::ForwardTransitive)
    }

    /// Whether old schemas must read new data.
    pub fn looks_ahead(self) -> bool {
        !matches!(self, Self::None | Self::Backward | Self::BackwardTransitive)
    }
}
