//! The built-in descriptions of connectors and transforms. `grammars/connect.toml` explains each key.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::ledger::{Escaping, FilterAction, FilterLevel, Kind, TargetNaming, Text, Transform};

pub static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../grammars/connect.toml")).expect("tests read connectors")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Registry {
    pub source: Vec<SourceSpec>,
    pub sink: Vec<SinkSpec>,
    pub coordinates: Vec<String>,
    pub transform: Vec<TransformSpec>,
    pub list: Vec<FilterSpec>,
    pub strategy: Vec<StrategySpec>,
    pub adjustment: Vec<AdjustmentSpec>,
    pub generators: ClassSuffixes,
    pub unfollowed: Vec<String>,
    pub usual: ClassSuffixes,
}

/// Suffixes of Java class names.
#[derive(Default, Deserialize)]
pub struct ClassSuffixes(Vec<String>);

impl ClassSuffixes {
    pub fn matches(&self, class: &str) -> bool {
        let is_end = |end: &String| {
            class.strip_suffix(end).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        self.0.iter().any(is_end)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SourceSpec {
    pub classes: ClassSuffixes,
    pub engine: Option<String>,
    pub topic: String,
    pub old_topic: Option<String>,
    pub topic_by: BTreeMap<String, String>,
    pub polls: bool,
    pub documents: bool,
    pub upper: bool,
    pub full_before: Option<Text>,
    pub catalog: Vec<String>,
    pub ignores: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StrategySpec {
    pub classes: ClassSuffixes,
    pub by: String,
    pub escaping: Escaping,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AdjustmentSpec {
    pub when: Switch,
    pub escaping: Option<Escaping>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FilterSpec {
    pub keys: Vec<String>,
    pub of: FilterLevel,
    pub does: FilterAction,
    #[serde(default)]
    pub flat: bool,
    pub spelled: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SinkSpec {
    pub classes: ClassSuffixes,
    pub kind: Kind,
    pub engine: Option<String>,
    pub name: String,
    #[serde(default)]
    pub spelling: TargetNaming,
    pub plain_if: Option<Switch>,
    pub escapes_if: Option<Switch>,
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
    pub key: Option<KeySpec>,
    pub primary_key: Option<PrimaryKeySpec>,
    pub wrap: Option<WrapSpec>,
    pub deletes: Option<Switch>,
    #[serde(default)]
    pub deletes_need_key: bool,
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
pub struct KeySpec {
    pub when: Option<Switch>,
    pub into: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PrimaryKeySpec {
    pub mode: String,
    pub fields: String,
    #[serde(default)]
    pub filtered: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrapSpec {
    pub when: Switch,
    pub into: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TransformSpec {
    pub classes: ClassSuffixes,
    /// The names of the transform's settings, by purpose.
    #[serde(default)]
    pub keys: BTreeMap<String, Vec<String>>,
    pub form: TransformKind,
    pub transform: Option<Transform>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TransformKind {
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
    FilterValues,
    DropTombstones,
    Idle,
}
