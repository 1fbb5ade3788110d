//! What records of real runs show. Of a result, only its outcome is kept.

use serde::{Deserialize, Serialize};

use super::{Class, Database, Kind, Position, Text, Transform, words};

/// The run that shows a hop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Observation {
    /// The run.
    #[serde(flatten)]
    pub run: Run,
    /// The class that the source alone gives the hop. Absent if it is missing from the source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_class: Option<Class>,
}

/// One run of a job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Run {
    /// The job's name.
    pub job: Text,
    /// The run's id.
    #[serde(rename = "run", default, skip_serializing_if = "Option::is_none")]
    pub id: Option<Text>,
    /// As the record gives it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<Text>,
    /// Where the record stands.
    pub at: Position,
}

words! {
    /// What a result is of.
    CheckKind {
        /// The job that builds the dataset.
        Build = "build",
        /// How old its newest row is.
        Freshness = "freshness",
        /// A test of its values.
        Quality = "quality",
    }
}

words! {
    /// How a check ended.
    Outcome {
        /// It held.
        Pass = "pass",
        /// It did not run, or its status is not a known one.
        Skipped = "skipped",
        /// It came close to failing, or failed and is not meant to stop anything.
        Warn = "warn",
        /// It could not be carried out.
        Error = "error",
        /// It did not hold.
        Fail = "fail",
    }
}

/// The latest result of one check of a dataset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Check {
    /// What it is of.
    pub kind: CheckKind,
    /// The test's or the rule's name.
    pub name: Text,
    /// The field that it tests.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<Text>,
    /// How it ended.
    pub outcome: Outcome,
    /// For freshness, how old the newest row was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub age_seconds: Option<u64>,
    /// The run that gave it.
    #[serde(flatten)]
    pub run: Run,
}

/// Something that a record says, before its names are matched to datasets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Record {
    /// `class` is `declared` where the record describes a job, and no run that finished.
    Hops {
        run: Run,
        class: Class,
        from: Named,
        to: Named,
        fields: Vec<Seen>,
    },
    Check {
        of: Named,
        check: Check,
    },
}

/// A hop between two datasets, with its fields as far as the record names them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Seen {
    pub from: Option<Text>,
    pub to: Option<Text>,
    pub transform: Option<Transform>,
}

/// A dataset as a record names it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Named {
    Dataset {
        kind: Kind,
        database: Database,
        name: Text,
    },
    /// As our own export describes it.
    Own {
        id: Text,
        kind: Kind,
        system: Text,
        name: Text,
    },
    /// By its dbt id.
    Node(Text),
    /// By the name that dbt makes for a test of it, which holds its own and a column's.
    Test(Text),
}
