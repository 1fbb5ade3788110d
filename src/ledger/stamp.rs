//! The repository and commit that a ledger was made from.

use serde::{Deserialize, Serialize};

use super::Text;

/// One repository, as it was when it was read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Stamp {
    /// The prefix of its paths. Empty unless ledgers were merged.
    pub root: Text,
    /// The version of fieldtrace that read it.
    pub fieldtrace: Text,
    /// How the `logic` digests were computed. Those of two ledgers can be compared only if it is the same.
    pub logic_version: u32,
    pub commit: Option<Text>,
    /// Whether what was read differs from the commit.
    pub dirty: Option<bool>,
    /// The time of the commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Text>,
    /// The URL template for a line on its web host, with `{file}` and `{line}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<Text>,
}

impl Stamp {
    pub const VERSION: &str = env!("CARGO_PKG_VERSION");
    /// Raise it whenever the same logic gets another digest.
    pub const LOGIC_VERSION: u32 = 1;

    /// The stamp of a tree with no known commit.
    pub fn unversioned() -> Self {
        Self {
            fieldtrace: Self::VERSION.into(),
            logic_version: Self::LOGIC_VERSION,
            ..Self::default()
        }
    }

    /// Makes a ledger path relative to this repository. `None` if it is in another.
    pub fn strip_root<'p>(&self, path: &'p str) -> Option<&'p str> {
        if self.root.is_empty() {
            Some(path)
        } else {
            path.strip_prefix(&*self.root)?.strip_prefix('/')
        }
    }
}
