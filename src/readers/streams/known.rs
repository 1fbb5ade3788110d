//! The built-in descriptions of connectors and transforms. `grammars/connect.toml` explains each key.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::ledger::{Kind, Level, Listing, Spelling, Text, Transform};

pub static KNOWN: LazyLock<Known> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../grammars/connect.toml")).expect("tests read connectors")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Known {
    pub source: Vec<Source>,
    pub sink: Vec<Sink>,
    pub transform: Vec<Step>,
    pub list: Vec<List>,
    pub generators: Classes,
    pub unfollowed: Vec<String>,
    pub usual: Classes,
}

/// Suffixes of Java class names.
#[derive(Default, Deserialize)]
pub struct Classes(Vec<String>);

impl Classes {
    pub fn has(&self, class: &str) -> bool {
        let is_end = |end: &String| {
            class.strip_suffix(end).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        self.0.iter().any(is_end)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Source {
    pub classes: Classes,
    pub engine: Option<String>,
    pub topic: String,
    pub old_topic: Option<String>,
    pub polls: bool,
    pub upper: bool,
    pub full_before: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct List {
    pub keys: Vec<String>,
    pub of: Level,
    pub does: Listing,
    #[serde(default)]
    pub flat: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sink {
    pub classes: Classes,
    pub kind: Kind,
    pub engine: Option<String>,
    pub name: String,
    #[serde(default)]
    pub spelling: Spelling,
    pub plain_if: Option<Switch>,
    #[serde(default)]
    pub url: Vec<String>,
    #[serde(default)]
    pub database: Vec<String>,
    #[serde(default)]
    pub schema: Vec<String>,
    #[serde(default)]
    pub map: Vec<String>,
    #[serde(default)]
    pub unwraps: bool,
    #[serde(default)]
    pub keep: Vec<String>,
    #[serde(default)]
    pub drop: Vec<String>,
    pub key: Option<Key>,
    pub wrap: Option<Wrap>,
    pub deletes: Option<Switch>,
}

/// A setting that turns something on.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Switch {
    pub keys: Vec<String>,
    pub on: Vec<String>,
    #[serde(default)]
    pub default: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Key {
    pub when: Option<Switch>,
    pub into: String,
    #[serde(default)]
    pub fields: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wrap {
    pub when: Switch,
    pub into: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub classes: Classes,
    /// The names of the transform's settings, by purpose.
    #[serde(default)]
    pub keys: BTreeMap<String, Vec<String>>,
    pub form: Form,
    pub transform: Option<Transform>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    Unwrap,
    Outbox,
    Route,
    Replace,
    Change,
    Extract,
    Hoist,
    Flatten,
    Insert,
    ToKey,
    ToHeaders,
    Filter,
    DropDeletes,
    Idle,
}
