//! What a scan found: datasets, the edges between their fields, and the gaps.
//!
//! Every analysis and report works from the ledger alone.

mod changed_file;
mod connector;
mod contract;
mod dataset;
mod edge;
mod fingerprint;
mod gap;
mod hidden;
mod json;
#[cfg(test)]
pub(crate) mod json_schema;
pub(crate) mod names;
mod namesakes;
pub(crate) mod outline;
mod pending;
pub(crate) mod policy;
pub(crate) mod redact;
pub(crate) mod remarks;
mod run;
pub(crate) mod schema;
mod stamp;
mod union;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use crate::text::{Position, Text};
pub(crate) use changed_file::{ChangedFile, ChangedKind};
pub(crate) use connector::{
    Action, Capture, Connector, ConnectorKind, ConnectorStep, Escaping, FilterAction, FilterLevel,
    NameFilter, Sink, StepCondition, TargetNaming,
};
pub use contract::{Bound, Contract};
pub(crate) use contract::{FieldSource, Subject};
pub use dataset::{
    Companion, Constraint, ConstraintKind, Dataset, Event, Field, Grant, History, Kind, Reference,
    Removal, RemovalKind,
};
pub use edge::{Class, Edge, End, Evidence, Order, Role, Star, Tie, Transform};
pub(crate) use fingerprint::{Aspect, Fingerprint, digest_of_words};
pub(crate) use gap::{Fault, FaultKind};
pub use gap::{Gap, GapCode};
pub(crate) use hidden::Digest;
pub use json::LedgerError;
pub(crate) use pending::{AddressMapping, Database, Host, Link, Pending, RemoteTable};
pub use run::{Check, CheckKind, Observation, Outcome, Run};
pub(crate) use run::{DatasetRef, ObservedHop, RunRecord};
pub(crate) use stamp::Stamp;

/// The system of the tables that belong to no migration history.
pub(crate) const DEFAULT_SYSTEM: &str = "db";

/// The version of the JSON format that this build writes.
pub const VERSION: u32 = 1;

/// Everything known about a repository, sorted so that equal input gives equal bytes.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Ledger {
    /// Sorted by id.
    pub datasets: Vec<Dataset>,
    /// Sorted by target, then by source.
    pub edges: Vec<Edge>,
    /// Sorted by position.
    pub gaps: Vec<Gap>,
    /// What was read, and what was not.
    #[serde(default)]
    pub coverage: Coverage,
    /// Known names in text that no reader understood: the source of a trace's leads.
    #[serde(default)]
    pub mentions: Vec<Mentions>,
    /// What schema files and contracts declare, sorted by position.
    #[serde(default)]
    pub contracts: Vec<Contract>,
    /// The SHA-256 of each file that is cited, as UTF-8 text whose lines end in LF.
    #[serde(default)]
    pub digests: BTreeMap<Text, Text>,
    #[serde(default)]
    pub(crate) stamps: Vec<Stamp>,
    /// Internal data for merging ledgers. Not for other programs.
    #[cfg_attr(test, schemars(with = "serde_json::Value"))]
    #[serde(default)]
    pub(crate) pending: Pending,
    #[serde(skip)]
    pub(crate) namesakes: namesakes::Namesakes,
}

impl Ledger {
    /// The dataset with this id.
    pub fn dataset(&self, id: &str) -> Option<&Dataset> {
        self.index_of(id).map(|index| &self.datasets[index])
    }

    /// The files that datasets, edges, gaps and contracts cite.
    pub(crate) fn cited_files(&self) -> rustc_hash::FxHashSet<&Text> {
        let fields = self.datasets.iter().flat_map(|dataset| &dataset.fields);
        let past = fields.clone().flat_map(|field| &field.history).map(|line| &line.at);
        let removals =
            self.datasets.iter().flat_map(|dataset| &dataset.lifecycle).map(|one| &one.at);
        let places = (self.datasets.iter().flat_map(|dataset| &dataset.at))
            .chain(fields.flat_map(|field| field.at.iter().chain(&field.sites)))
            .chain(past)
            .chain(removals)
            .chain(self.gaps.iter().map(|gap| &gap.at))
            .chain(self.contracts.iter().map(|contract| &contract.at));
        let steps = self.edges.iter().flat_map(|edge| &edge.evidence);
        let (mut all, mut last) = (rustc_hash::FxHashSet::default(), None);
        for file in places.map(|at| &at.file).chain(steps.map(|step| &step.file)) {
            if !last.replace(file).is_some_and(|last| Arc::ptr_eq(last, file)) {
                all.insert(file);
            }
        }
        all
    }

    /// For each dataset, the contracts that are tied to it.
    pub(crate) fn contracts_by_dataset(&self) -> Vec<Vec<(&Contract, &Bound)>> {
        let mut all = vec![Vec::new(); self.datasets.len()];
        for contract in &self.contracts {
            for bound in &contract.datasets {
                if let Some(place) = self.index_of(&bound.dataset) {
                    all[place].push((contract, bound));
                }
            }
        }
        all
    }

    pub(crate) fn index_of(&self, id: &str) -> Option<usize> {
        self.datasets.binary_search_by(|dataset| (*dataset.id).cmp(id)).ok()
    }

    /// The name of the dataset with this id, or else the id.
    pub(crate) fn name_of<'a>(&'a self, id: &'a str) -> &'a str {
        self.dataset(id).map_or(id, |dataset| &dataset.name)
    }
}

/// The comment at the start of our generated pages and exports.
pub(crate) const GENERATED_MARKER: &str = "Written by fieldtrace";

/// The field property that overrides whether a field counts as personal data.
pub(crate) const PERSONAL_PROPERTY: &str = "personal";

/// The fields of a message that are outside its value.
pub(crate) const MESSAGE_METADATA: [&str; 2] = ["key", "headers"];

/// The scope of a scan.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Coverage {
    /// The SQL dialects that files were read in, most used first.
    pub dialects: Vec<DialectUse>,
    /// How many files were read, by extension.
    pub read: BTreeMap<Text, usize>,
    /// How many files no reader understands, by extension.
    pub not_read: BTreeMap<Text, usize>,
}

/// A SQL dialect, and why it was chosen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct DialectUse {
    /// The dialect's name.
    pub name: Text,
    /// What chose it, such as `detected` or `--dialect`.
    pub chosen_by: Text,
    /// How many files were read in it.
    pub files: usize,
}

/// The names of fields and datasets that appear in the unread text of one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Mentions {
    /// The file.
    pub file: Text,
    /// The line and column where each name first appears. Names are in lower case, with letters
    /// and digits only, so that `userEmail` matches `user_email`.
    pub names: BTreeMap<Text, (u32, u32)>,
}

impl Mentions {
    pub(crate) fn normalize(name: &str) -> String {
        name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
    }
}

/// What added a dataset, field, edge or gap that is not in the source. Merging ledgers recomputes these.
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
pub enum Added {
    /// Connecting systems, through a connector, a link or a tie by name.
    Join,
    /// A contract.
    Contract,
    /// A record of a run.
    Run,
}

impl Added {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

fn is_false(flag: &bool) -> bool {
    !flag
}
