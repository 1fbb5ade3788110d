//! Edges: one hop from a field to a field or a dataset, with its evidence.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Added, Kind, Observation, Position, Text, is_false};

/// One hop of lineage, from a source to a target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Edge {
    /// The source.
    pub from: End,
    /// The target, which the source is written to or influences.
    pub to: End,
    /// Whether the value reaches the target, or only influences it.
    pub role: Role,
    /// The strongest transform along the hop.
    pub transform: Transform,
    /// How certain the hop is.
    pub class: Class,
    /// The variant in which the edge exists. Absent if it always does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when: Option<Text>,
    /// On a backfill, its place among the backfills of its system.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub order: Option<Order>,
    /// The job that makes the hop.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<Text>,
    /// Whether a step is known to discard part of the value.
    #[serde(default, skip_serializing_if = "is_false")]
    pub lossy: bool,
    /// Whether a step depends on randomness or the clock, so that a second run may give another value.
    #[serde(default, skip_serializing_if = "is_false")]
    pub volatile: bool,
    /// Whether a struct keeps its members although the transform is no plain copy.
    #[serde(default, skip_serializing_if = "is_false")]
    pub whole: bool,
    /// Present on a `*` over an unknown shape, which carries fields that nothing has named yet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub star: Option<Star>,
    /// On a connector's hop, whether it passes deletes on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deletes: Option<bool>,
    /// Why a name on the hop is taken to mean a dataset of another system.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tie: Option<Arc<Tie>>,
    /// The latest run in which it was observed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed: Option<Arc<Observation>>,
    /// What added it. Absent if it was found in the source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub added_by: Option<Added>,
    /// The steps of one shortest path, from source to target.
    pub evidence: Vec<Evidence>,
}

impl Edge {
    pub(crate) fn new(
        from: End,
        to: End,
        transform: Transform,
        class: Class,
        evidence: Vec<Evidence>,
    ) -> Self {
        Self {
            from,
            to,
            role: transform.role(),
            transform,
            class,
            when: None,
            order: None,
            by: None,
            lossy: false,
            volatile: false,
            whole: false,
            star: None,
            deletes: None,
            tie: None,
            observed: None,
            added_by: None,
            evidence,
        }
    }

    /// The step that gives the edge its transform. Otherwise the last step of an outbound edge, or the first of any other.
    pub(crate) fn principal_step(&self) -> Option<&Evidence> {
        let named = |step: &&Evidence| step.transform == Some(self.transform);
        let is_sent = Kind::OUTBOUND.iter().any(|kind| self.to.dataset.starts_with(kind.as_str()));
        self.evidence.iter().find(named).or(if is_sent {
            self.evidence.last()
        } else {
            self.evidence.first()
        })
    }

    /// The `when` of a value that a migration moved once.
    pub(crate) const BACKFILL: &str = "backfill";

    /// What the step of a hop that the configuration declares quotes.
    pub(crate) const LINK: &str = "[[link]]";

    pub(crate) fn is_link(&self) -> bool {
        self.evidence.first().is_some_and(|step| step.expression.as_deref() == Some(Self::LINK))
    }

    pub(crate) fn is_backfill(&self) -> bool {
        self.when.as_deref() == Some(Self::BACKFILL)
    }

    pub(crate) fn position(&self) -> Option<Position> {
        self.principal_step().map(Evidence::position)
    }

    /// Identifies an edge, and defines the order of edges in the ledger.
    pub(crate) fn sort_key(&self) -> impl Ord + '_ {
        (&self.to, &self.from, self.transform, &self.when, &self.by, self.star.is_some())
    }
}

/// When a backfill ran. A value passes from one to another only if it is written before it is read.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Order {
    /// The last step at which it read its source.
    pub read: u32,
    /// The first step at which it wrote its target.
    pub written: u32,
}

/// Why two things in different systems are treated as the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Tie {
    /// The reason.
    pub why: Text,
    /// The lines of `fieldtrace.toml` that would confirm it, if it is only inferred.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<Text>,
}

impl Tie {
    pub(crate) fn with_reason(why: impl Into<Text>) -> Arc<Self> {
        Arc::new(Self { why: why.into(), next: None })
    }
}

/// A `*` over a dataset whose fields are not all known.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Star {
    /// Fields that it does not carry.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub except: Vec<Text>,
}

/// One end of an edge.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct End {
    /// The dataset's id.
    pub dataset: Text,
    /// The field's name. Absent for the dataset as a whole.
    pub field: Option<Text>,
}

/// One step of a hop.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Evidence {
    /// The file's path, relative to the root.
    pub file: Text,
    /// The line, counted from 1.
    pub line: u32,
    /// The column, counted from 1 in characters.
    pub column: u32,
    /// The expression at this step, normalised, and cut short if long.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expression: Option<Text>,
    /// What this step does, unless it only copies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transform: Option<Transform>,
}

impl End {
    pub(crate) fn of_dataset(dataset: &Text) -> Self {
        Self { dataset: dataset.clone(), field: None }
    }

    pub(crate) fn of_field(dataset: &Text, field: &Text) -> Self {
        Self { dataset: dataset.clone(), field: Some(field.clone()) }
    }
}

impl Evidence {
    pub(crate) fn at(Position { file, line, column }: Position) -> Self {
        Self { file, line, column, expression: None, transform: None }
    }

    pub(crate) fn with_expression(at: &Position, expression: &Text) -> Self {
        Self { expression: Some(expression.clone()), ..Self::at(at.clone()) }
    }

    /// Drops an expression with literals if `later` is a hash or a cipher, since they may be its salt or key.
    pub(crate) fn redacted_for(&self, later: Transform) -> Self {
        let hides = |quoted: &Text| {
            later.may_use_secret() && quoted.contains(|c: char| c == '\'' || c.is_ascii_digit())
        };
        Self { expression: self.expression.clone().filter(|quoted| !hides(quoted)), ..self.clone() }
    }

    /// The step's position.
    pub fn position(&self) -> Position {
        Position { file: self.file.clone(), line: self.line, column: self.column }
    }
}

/// Whether a value reaches an edge's target, or only influences it.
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
pub enum Role {
    /// The value reaches the target.
    Direct,
    /// The value only influences the target, as in a filter, a join or a condition.
    Indirect,
}

impl Role {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// How certain a hop is, weakest first: a path is as strong as its weakest hop.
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
    strum::VariantArray,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Class {
    /// A candidate that could not be decided. A gap says why.
    Unknown,
    /// Likely, not proven.
    Inferred,
    /// A contract, a schema file or the configuration says so.
    Declared,
    /// Every name on the hop was bound in source.
    Verified,
    /// A record of a real run shows it.
    Observed,
}

impl Class {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// What happens on a hop. Those that carry a value come first, weakest first.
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
    strum::VariantArray,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Transform {
    /// Unchanged.
    Copy,
    /// Unchanged, under another name.
    Rename,
    /// Converted to another type.
    Cast,
    /// Replaced where it is null, or replacing another.
    Default,
    /// A part is taken out.
    Extract,
    /// Used in a computation.
    Compute,
    /// Combined over a group of rows.
    Aggregate,
    /// Combined over a window of rows.
    Window,
    /// Decrypted.
    Decrypt,
    /// Encrypted.
    Encrypt,
    /// Masked.
    Mask,
    /// Hashed.
    Hash,
    /// Chooses between values.
    Condition,
    /// Partitions or orders a window.
    Partition,
    /// Joins rows.
    Join,
    /// Filters rows.
    Filter,
    /// Groups rows.
    Group,
    /// Orders rows.
    Sort,
}

impl Transform {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Whether the value travels under this transform.
    pub fn role(self) -> Role {
        if self < Self::Condition { Role::Direct } else { Role::Indirect }
    }

    /// Turns an identity transform into a copy or a rename, by comparing the names at its ends.
    pub(crate) fn copy_or_rename(self, (from, old): (Kind, &str), (to, new): (Kind, &str)) -> Self {
        // A request, a response or a message only wraps a field, and a log has no names.
        let is_wrapped = [from, to]
            .iter()
            .any(|kind| matches!(kind, Kind::Endpoint | Kind::Topic | Kind::External));
        let start = |path: &str| path.rfind('.').filter(|_| is_wrapped).map_or(0, |dot| dot + 1);
        let is_same_name = old[start(old)..].eq_ignore_ascii_case(&new[start(new)..]);
        if !self.is_identity() {
            self
        } else if is_same_name || to == Kind::Log {
            Self::Copy
        } else {
            Self::Rename
        }
    }

    /// Whether a literal near it may be a salt or a key.
    pub(crate) fn may_use_secret(self) -> bool {
        matches!(self, Self::Hash | Self::Encrypt | Self::Decrypt)
    }

    /// What a function that has no model is taken to do. A name may take protection away, and never gives it.
    pub(crate) fn of_unknown_function(name: &str) -> Self {
        let name = name.to_ascii_lowercase();
        let is_opening = ["decrypt", "decipher", "unseal"].iter().any(|word| name.contains(word));
        if is_opening { Self::Decrypt } else { Self::Compute }
    }

    /// Whether the value is unchanged.
    pub(crate) fn is_identity(self) -> bool {
        self <= Self::Rename
    }

    /// Composes two steps, where `self` consumes the result of `earlier`. An indirect step hides how its
    /// input was made, and decrypting undoes encrypting; otherwise the stronger step wins.
    pub(crate) fn after(self, earlier: Self) -> Self {
        let undoes = (self, earlier) == (Self::Decrypt, Self::Encrypt);
        if self.role() == Role::Indirect || undoes { self } else { self.max(earlier) }
    }
}
