//! The arguments of each tool, named as the command's flags are. Their comments are what an agent reads.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ledger::Class;

/// A call of a tool.
#[derive(Clone, Deserialize, Serialize)]
pub struct Request {
    pub question: Question,
    pub page: NonZeroUsize,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Question {
    List(List),
    Trace(Trace),
    Impact(Impact),
    Check(Check),
    Privacy(Privacy),
    Gaps(Gaps),
}

impl Question {
    pub fn base(&self) -> Option<&str> {
        match self {
            Self::Impact(Impact { base, .. }) | Self::Check(Check { base, .. }) => base.as_deref(),
            _ => None,
        }
    }
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    /// Part of a name, or a whole one with `*` for any text. Without it, all datasets are listed
    pub pattern: Option<String>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Trace {
    /// A field or a dataset, in any letter case: users.email, orders
    pub field: String,
    /// Only where it comes from
    #[serde(default)]
    pub up: bool,
    /// Only where it goes
    #[serde(default)]
    pub down: bool,
    /// Only the paths that reach this field, dataset or kind of dataset, such as log
    pub to: Option<String>,
    /// Follow at most this many hops
    pub depth: Option<usize>,
    /// Follow no hop that is weaker than this
    #[serde(default, alias = "min_class")]
    pub min_class: MinClass,
    /// Fold nothing, and leave nothing out
    #[serde(default)]
    pub all: bool,
    /// Show each step of each hop, with its expression
    #[serde(default)]
    pub steps: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum MinClass {
    #[default]
    Unknown,
    Inferred,
    Declared,
    Verified,
    Observed,
}

impl From<MinClass> for Class {
    fn from(class: MinClass) -> Self {
        match class {
            MinClass::Unknown => Self::Unknown,
            MinClass::Inferred => Self::Inferred,
            MinClass::Declared => Self::Declared,
            MinClass::Verified => Self::Verified,
            MinClass::Observed => Self::Observed,
        }
    }
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Impact {
    /// Fields or datasets to suppose gone. Give these or `base`
    #[serde(default)]
    pub fields: Vec<String>,
    /// Compare the working tree with the merge base of this git revision: HEAD, origin/main
    pub base: Option<String>,
    /// Leave nothing out
    #[serde(default)]
    pub all: bool,
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Check {
    /// Report only what is new since the merge base of this git revision: HEAD, origin/main
    pub base: Option<String>,
    /// The date for exceptions and deprecations, as 2027-06-30. The default is today, in UTC
    pub today: Option<String>,
    /// Leave nothing out
    #[serde(default)]
    pub all: bool,
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Privacy {
    /// The personal fields. The default is all that are tagged pii, or look personal by name
    #[serde(default)]
    pub fields: Vec<String>,
    /// Leave nothing out
    #[serde(default)]
    pub all: bool,
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Gaps {
    /// List every cause and every gap
    #[serde(default)]
    pub all: bool,
}
