//! `fieldtrace.toml` as it is written. The comments here are the descriptions in its JSON Schema.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Deserialize;
use toml::{Table, Value};

use crate::ledger::policy::{Form, Rule, Severity};
use crate::ledger::{Kind, Text};

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(title = "fieldtrace.toml"))]
#[serde(default, deny_unknown_fields)]
pub struct ConfigFile {
    /// Patterns of paths, from the root, that are not read.
    pub exclude: Vec<Spanned<String>>,
    /// The SQL dialect, by pattern of paths.
    pub dialects: BTreeMap<String, Spanned<String>>,
    /// Whether the code of tests is followed too.
    pub include_tests: bool,
    /// Whether each endpoint of a large application gets as many steps as that of a small one.
    pub thorough: bool,
    /// Models of your own libraries, by language.
    #[cfg_attr(
        test,
        schemars(with = "BTreeMap<String, serde_json::Map<String, serde_json::Value>>")
    )]
    pub models: BTreeMap<Spanned<String>, Table>,
    pub link: Vec<Link>,
    pub database: Vec<Database>,
    #[cfg_attr(test, schemars(with = "Option<schema::AnyCaseMode>"))]
    pub compatibility: Option<Spanned<String>>,
    pub dataset: Vec<Note>,
    pub field: Vec<Note>,
    /// The level of each rule of `check`.
    pub rules: BTreeMap<Rule, Severity>,
    pub forbid: Vec<Forbid>,
    pub exception: Vec<Exception>,
}

/// A hop that the source does not show.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Link {
    pub from: Spanned<Text>,
    pub to: Text,
}

/// Which system an address means.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Database {
    pub address: Spanned<Text>,
    pub system: Text,
}

/// What you know of some datasets or fields.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Note {
    /// The name of a dataset or a field, in which * stands for anything.
    #[serde(rename = "match")]
    pub pattern: Spanned<Text>,
    pub owner: Option<Texts>,
    /// Another spelling of `owner`.
    pub owners: Option<Texts>,
    pub description: Option<Text>,
    /// An empty list says that it is not personal data.
    pub tags: Option<Vec<Text>>,
    pub unit: Option<Text>,
    pub retention: Option<Text>,
    pub freshness: Option<Text>,
    #[cfg_attr(test, schemars(with = "Option<schema::AnyCaseMode>"))]
    pub compatibility: Option<Spanned<String>>,
    /// True, or its last day.
    #[cfg_attr(test, schemars(with = "Option<String>", extend("type" = ["boolean", "string"])))]
    pub deprecated: Option<Spanned<Value>>,
}

/// Places that the fields of a tag must not reach.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[cfg_attr(test, schemars(extend("anyOf" = [{"required": ["kinds"]}, {"required": ["to"]}])))]
pub struct Forbid {
    pub tag: Spanned<Text>,
    #[serde(default)]
    pub kinds: Vec<Kind>,
    pub to: Option<Texts>,
    #[serde(default)]
    pub unless: Vec<Form>,
}

/// A finding that is accepted.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Exception {
    pub rule: Rule,
    /// The name of a dataset or a field, in which * stands for anything.
    #[serde(rename = "match")]
    pub pattern: Spanned<Text>,
    pub to: Option<Texts>,
    pub reason: Option<Text>,
    pub approved_by: Option<Text>,
    /// Its last day, as 2027-06-30.
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub until: Option<Spanned<Value>>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "expected a text, or a list of texts")]
pub enum Texts {
    One(Text),
    Several(Vec<Text>),
}

pub fn texts(written: Option<Texts>) -> Vec<Text> {
    match written {
        Some(Texts::One(text)) => vec![text],
        Some(Texts::Several(texts)) => texts,
        None => Vec::new(),
    }
}

// A value with its place in the file. `toml::Spanned` itself has no JSON Schema.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(inline))]
#[serde(transparent)]
pub struct Spanned<T>(#[cfg_attr(test, schemars(with = "T"))] toml::Spanned<T>);

impl<T> Spanned<T> {
    pub fn span(&self) -> Range<usize> {
        self.0.span()
    }

    pub fn get_ref(&self) -> &T {
        self.0.get_ref()
    }

    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }
}

#[cfg(test)]
mod schema {
    use schemars::generate::SchemaSettings;

    use crate::ledger::json_schema::assert_schema_is_current;
    use crate::ledger::policy::Mode;

    /// A mode of Schema Registry, in any letter case.
    #[derive(schemars::JsonSchema)]
    #[schemars(untagged)]
    #[expect(dead_code, reason = "it is only described")]
    pub enum AnyCaseMode {
        Usual(Mode),
        Other(#[schemars(pattern("^[A-Za-z_-]*[a-z-][A-Za-z_-]*$"))] String),
    }

    #[test]
    fn the_configurations_schema_is_current() {
        // Editors that check TOML know no later draft.
        assert_schema_is_current::<super::ConfigFile>("config", SchemaSettings::draft07());
    }
}
