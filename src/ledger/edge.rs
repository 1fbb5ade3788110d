//! Edges: one hop from a field to a field or a dataset, with its evidence.

use serde::{Deserialize, Serialize};

use super::{Kind, Position, Text, is_false, words};

/// One hop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Edge {
    /// What is read.
    pub from: End,
    /// What is written or steered.
    pub to: End,
    /// Whether the value travels.
    pub role: Role,
    /// The strongest thing that happens on the way.
    pub transform: Transform,
    /// How sure the hop is.
    pub class: Class,
    /// The variant that it holds in, unless it always holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when: Option<Text>,
    /// The job that makes the hop.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<Text>,
    /// Whether a step is known to discard part of the value.
    #[serde(default, skip_serializing_if = "is_false")]
    pub lossy: bool,
    /// Whether a step draws on chance or on the clock, so that a second run may give another value.
    #[serde(default, skip_serializing_if = "is_false")]
    pub volatile: bool,
    /// Whether a struct keeps its members although the transform is no plain copy.
    #[serde(default, skip_serializing_if = "is_false")]
    pub whole: bool,
    /// Present on a `*` over an unknown shape, which carries fields that nothing has named yet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub star: Option<Star>,
    /// The steps of one shortest path, from source to target.
    pub evidence: Vec<Evidence>,
}

impl Edge {
    /// The step that gives the edge its transform. Else its first, or where the value is sent away.
    pub(crate) fn principal_step(&self) -> Option<&Evidence> {
        let named = |step: &&Evidence| step.transform == Some(self.transform);
        let is_sent = Kind::SENT_TO.iter().any(|kind| self.to.dataset.starts_with(kind.as_str()));
        self.evidence.iter().find(named).or(if is_sent {
            self.evidence.last()
        } else {
            self.evidence.first()
        })
    }

    /// What tells one edge from another, in the ledger's order.
    pub(crate) fn key(&self) -> impl Ord + '_ {
        (&self.to, &self.from, self.transform, &self.when, &self.by, self.star.is_some())
    }
}

/// What an open star leaves behind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Star {
    /// Fields that it does not carry.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub except: Vec<Text>,
}

/// One end of an edge.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct End {
    /// The dataset's id.
    pub dataset: Text,
    /// Absent for the dataset as a whole.
    pub field: Option<Text>,
}

/// One step of a hop.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evidence {
    /// Relative to the root.
    pub file: Text,
    /// From 1.
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
    /// The expression at this step, normalised, and cut short if long.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expression: Option<Text>,
    /// What this step does, unless it only copies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transform: Option<Transform>,
}

impl Evidence {
    pub(crate) fn at(Position { file, line, column }: Position) -> Self {
        Self { file, line, column, expression: None, transform: None }
    }

    /// The step as it may be shown before a hash or a cipher, whose salt or key it may hold.
    pub(crate) fn before(&self, later: Transform) -> Self {
        let hides = |quoted: &Text| {
            later.is_keyed() && quoted.contains(|c: char| c == '\'' || c.is_ascii_digit())
        };
        Self { expression: self.expression.clone().filter(|quoted| !hides(quoted)), ..self.clone() }
    }

    /// Where the step stands.
    pub fn position(&self) -> Position {
        Position { file: self.file.clone(), line: self.line, column: self.column }
    }
}

words! {
    /// Whether a value travels along an edge.
    Role {
        /// The value travels.
        Direct = "direct",
        /// The value only steers.
        Indirect = "indirect",
    }
}

words! {
    /// How sure a hop is, weakest first: a path is as strong as its weakest hop.
    Class {
        /// A candidate that could not be decided. A gap says why.
        Unknown = "unknown",
        /// Likely, not proven.
        Inferred = "inferred",
        /// A contract, a schema file or the configuration says so.
        Declared = "declared",
        /// Every name on the hop was bound in source.
        Verified = "verified",
        /// A record of a real run shows it.
        Observed = "observed",
    }
}

words! {
    /// What happens on a hop. Those that carry a value come first, weakest first.
    Transform {
        /// Unchanged.
        Copy = "copy",
        /// Unchanged, under another name.
        Rename = "rename",
        /// Given another type.
        Cast = "cast",
        /// Replaced where it is null, or replacing another.
        Default = "default",
        /// A part is taken out.
        Extract = "extract",
        /// Computed with.
        Compute = "compute",
        /// Combined over a group of rows.
        Aggregate = "aggregate",
        /// Combined over a window of rows.
        Window = "window",
        /// Encrypted.
        Encrypt = "encrypt",
        /// Masked.
        Mask = "mask",
        /// Hashed.
        Hash = "hash",
        /// Chooses between values.
        Condition = "condition",
        /// Partitions or orders a window.
        Partition = "partition",
        /// Pairs rows.
        Join = "join",
        /// Chooses rows.
        Filter = "filter",
        /// Groups rows.
        Group = "group",
        /// Orders rows.
        Sort = "sort",
    }
}

impl Transform {
    /// Whether the value travels under this transform.
    pub fn role(self) -> Role {
        if self < Self::Condition { Role::Direct } else { Role::Indirect }
    }

    /// Whether a literal near it may be a salt or a key.
    pub(crate) fn is_keyed(self) -> bool {
        matches!(self, Self::Hash | Self::Encrypt)
    }

    /// Whether the value arrives as it was.
    pub(crate) fn is_plain(self) -> bool {
        self <= Self::Rename
    }

    /// Names two steps together, where `self` uses what `earlier` made. What steers hides how its
    /// own input was made; otherwise the stronger step wins.
    pub(crate) fn after(self, earlier: Self) -> Self {
        if self.role() == Role::Indirect { self } else { self.max(earlier) }
    }
}
