//! Where a ledger comes from.

use serde::{Deserialize, Serialize};

use super::Text;

/// One repository, as it was when it was read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stamp {
    /// What its paths start with. Empty unless ledgers were merged.
    pub root: Text,
    /// The version that read it.
    pub fieldtrace: Text,
    pub commit: Option<Text>,
    /// Whether what was read differs from the commit.
    pub dirty: Option<bool>,
    /// That of the commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Text>,
    /// The address of a line on its web host, with `{file}` and `{line}` to fill in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<Text>,
}

impl Stamp {
    pub const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// That of a tree of which nothing is known.
    pub fn plain() -> Self {
        Self { fieldtrace: Self::VERSION.into(), ..Self::default() }
    }

    /// A path of the ledger as it is in this repository, if it is there.
    pub fn within<'p>(&self, path: &'p str) -> Option<&'p str> {
        if self.root.is_empty() {
            Some(path)
        } else {
            path.strip_prefix(&*self.root)?.strip_prefix('/')
        }
    }
}
