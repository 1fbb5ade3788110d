//! What a scan found: datasets, the edges between their fields, and the gaps.
//!
//! The ledger is the only truth that questions are put to. It imports nothing else of ours.

mod compact;
mod connector;
mod contract;
mod dataset;
mod edge;
mod gap;
mod json;
pub(crate) mod names;
mod pending;
pub(crate) mod policy;
pub(crate) mod remarks;
mod run;
pub(crate) mod schema;
mod stamp;
mod union;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use connector::{
    Action, Capture, Connector, Guard, Job, Level, List, Listing, Sink, Spelling, Step,
};
pub use contract::{Bound, Contract};
pub(crate) use contract::{Mapping, Subject};
pub use dataset::{
    Constraint, ConstraintKind, Dataset, Event, Field, Grant, History, Kind, Reference, Removal,
    RemovalKind,
};
pub use edge::{Class, Edge, End, Evidence, Role, Star, Tie, Transform};
pub use gap::{Gap, GapCode};
pub use json::LedgerError;
pub(crate) use pending::{Addressed, Database, Host, Link, Pending, Remote};
pub use run::{Check, CheckKind, Observation, Outcome, Run};
pub(crate) use run::{Named, Record, Seen};
pub(crate) use stamp::Stamp;

/// A shared string: names and paths repeat many times in a ledger.
pub type Text = Arc<str>;

/// The version of the JSON format that this build writes.
pub const VERSION: u32 = 1;

/// Everything known about a repository, sorted so that equal input gives equal bytes.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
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
    #[serde(default)]
    pub(crate) pending: Pending,
}

impl Ledger {
    /// The dataset with this id.
    pub fn dataset(&self, id: &str) -> Option<&Dataset> {
        self.index_of(id).map(|index| &self.datasets[index])
    }

    /// Those that define, move or hide something.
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

/// A place in a file. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Position {
    /// Relative to the root, with `/` between folders.
    pub file: Text,
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
}

impl Position {
    pub(crate) fn start_of(file: &Text) -> Self {
        Self { file: file.clone(), line: 1, column: 1 }
    }
}

/// What our pages and exports say in a comment at their start.
pub(crate) const GENERATED: &str = "Written by fieldtrace";

/// The property of a field that says whether it is personal, whatever its name and its sources say.
pub(crate) const PERSONAL: &str = "personal";

/// How many folders two paths share, from the root.
pub(crate) fn nearness(a: &str, b: &str) -> usize {
    a.split('/').zip(b.split('/')).take_while(|(a, b)| a == b).count()
}

/// The fields of a message that are no part of its value.
pub(crate) const BESIDE_VALUE: [&str; 2] = ["key", "headers"];

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// The scope of a scan.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
#[non_exhaustive]
pub struct DialectUse {
    /// The dialect's name.
    pub name: Text,
    /// What chose it, such as `detected` or `--dialect`.
    pub chosen_by: Text,
    /// How many files were read in it.
    pub files: usize,
}

/// The names of fields and datasets that stand in the unread text of one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mentions {
    /// The file.
    pub file: Text,
    /// The line and column where each name first stands. Names are in lower case, with letters
    /// and digits only, so that `userEmail` counts for `user_email`.
    pub names: BTreeMap<Text, (u32, u32)>,
}

impl Mentions {
    pub(crate) fn key(name: &str) -> String {
        name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
    }
}

/// Declares an enum whose variants are fixed words in JSON and in text.
macro_rules! words {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum $name { $($(#[$doc])* #[serde(rename = $word)] $variant,)* }

        impl $name {
            #[allow(dead_code, reason = "few of these enums are ever listed")]
            pub(crate) const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The word that stands for it in JSON.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}
pub(crate) use words;

words! {
    /// What alone knows of a dataset, a field, an edge or a gap. Merging ledgers works these out again.
    Added {
        /// The joining of systems: a connector, a link, a tie by name.
        Join = "join",
        /// A contract.
        Contract = "contract",
        /// A record of a run, so it is missing from the source.
        Run = "run",
    }
}

fn is_false(flag: &bool) -> bool {
    !flag
}
