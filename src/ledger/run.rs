//! Records of real runs. Only the outcome of a check is kept, never its data.

use serde::{Deserialize, Serialize};

use super::{Class, Database, Kind, Position, Text, Transform};

/// The run in which a hop was observed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Run {
    /// The job's name.
    pub job: Text,
    /// The run's id.
    #[serde(rename = "run", default, skip_serializing_if = "Option::is_none")]
    pub id: Option<Text>,
    /// The run's time, as written in the record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<Text>,
    /// The position of the record.
    pub at: Position,
}

/// The kind of a check.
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
pub enum CheckKind {
    /// The job that builds the dataset.
    Build,
    /// How old its newest row is.
    Freshness,
    /// A test of its values.
    Quality,
}

impl CheckKind {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// How a check ended.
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
pub enum Outcome {
    /// It passed.
    Pass,
    /// It did not run, or its status is not a known one.
    Skipped,
    /// It came close to failing, or failed and is not meant to stop anything.
    Warn,
    /// It could not be carried out.
    Error,
    /// It failed.
    Fail,
}

impl Outcome {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// The latest result of one check of a dataset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Check {
    /// Its kind.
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
    /// The run that produced the result.
    #[serde(flatten)]
    pub run: Run,
}

/// One entry of a run's record, before its names are matched to datasets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunRecord {
    /// `class` is below `observed` if the record describes a job rather than a finished run.
    Hops {
        run: Run,
        class: Class,
        from: DatasetRef,
        to: DatasetRef,
        fields: Vec<ObservedHop>,
    },
    Check {
        of: DatasetRef,
        check: Check,
    },
}

/// A hop between two datasets, with its fields as far as the record names them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ObservedHop {
    pub from: Option<Text>,
    pub to: Option<Text>,
    pub transform: Option<Transform>,
}

/// A dataset as a record names it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DatasetRef {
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
    /// By the generated name of a dbt test, which includes the dataset's name and a column's.
    Test(Text),
}
