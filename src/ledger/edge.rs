//! Edges: one hop from a field to a field or a dataset, with its evidence.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Added, Kind, Observation, Position, Text, is_false, words};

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
    /// On a connector's hop, whether it passes deletes on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deletes: Option<bool>,
    /// Why a name on the hop is taken to mean a dataset of another system.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tie: Option<Arc<Tie>>,
    /// The latest run that shows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed: Option<Arc<Observation>>,
    /// What alone knows of it, unless the source does.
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

    /// The `when` of a value that a migration moved once.
    pub(crate) const BACKFILL: &str = "backfill";

    pub(crate) fn is_backfill(&self) -> bool {
        self.when.as_deref() == Some(Self::BACKFILL)
    }

    pub(crate) fn position(&self) -> Option<Position> {
        self.principal_step().map(Evidence::position)
    }

    /// What tells one edge from another, in the ledger's order.
    pub(crate) fn key(&self) -> impl Ord + '_ {
        (&self.to, &self.from, self.transform, &self.when, &self.by, self.star.is_some())
    }
}

/// Why two things of different systems are taken to be one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tie {
    /// The reason.
    pub why: Text,
    /// The lines of `fieldtrace.toml` that would confirm it, if it is only inferred.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<Text>,
}

impl Tie {
    pub(crate) fn because(why: impl Into<Text>) -> Arc<Self> {
        Arc::new(Self { why: why.into(), next: None })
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

impl End {
    pub(crate) fn whole(dataset: &Text) -> Self {
        Self { dataset: dataset.clone(), field: None }
    }

    pub(crate) fn of(dataset: &Text, field: &Text) -> Self {
        Self { dataset: dataset.clone(), field: Some(field.clone()) }
    }
}

impl Evidence {
    pub(crate) fn at(Position { file, line, column }: Position) -> Self {
        Self { file, line, column, expression: None, transform: None }
    }

    pub(crate) fn of(at: &Position, expression: &Text) -> Self {
        Self { expression: Some(expression.clone()), ..Self::at(at.clone()) }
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

    /// A plain transform is a copy or a rename, by the names at its ends.
    pub(crate) fn between(self, (from, old): (Kind, &str), (to, new): (Kind, &str)) -> Self {
        // A request, a response or a message only wraps a field, and a log has no names.
        let is_wrapped = [from, to]
            .iter()
            .any(|kind| matches!(kind, Kind::Endpoint | Kind::Topic | Kind::External));
        let start = |path: &str| path.rfind('.').filter(|_| is_wrapped).map_or(0, |dot| dot + 1);
        match old[start(old)..].eq_ignore_ascii_case(&new[start(new)..]) || to == Kind::Log {
            _ if !self.is_plain() => self,
            true => Self::Copy,
            false => Self::Rename,
        }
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
