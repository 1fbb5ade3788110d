//! Word lists for recognising personal data, units and types. `grammars/meaning.toml` explains each key.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::types::Ladder;

pub static MEANING: LazyLock<Meaning> = LazyLock::new(|| {
    toml::from_str(include_str!("../../grammars/meaning.toml")).expect("tests read it")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Meaning {
    pub summaries: Words,
    pub pickers: Words,
    pub personal: Personal,
    pub units: BTreeMap<String, Vec<Words>>,
    pub types: Vec<Ladder>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Personal {
    pub always: Words,
    pub of_a_person: Words,
    pub people: Words,
    pub others: Words,
    pub flags: Words,
}

#[derive(Deserialize)]
#[serde(from = "String")]
pub struct Words(Vec<String>);

impl From<String> for Words {
    fn from(text: String) -> Self {
        Self(text.split_whitespace().map(String::from).collect())
    }
}

impl Words {
    pub fn has(&self, word: &str) -> bool {
        self.0.iter().any(|own| own.eq_ignore_ascii_case(word))
    }

    pub fn first(&self) -> &str {
        self.0.first().map_or("", |word| word)
    }
}

/// The words of a name's last part, in lower case: `user.firstName` has `first` and `name`.
pub fn words_of(name: &str) -> Vec<String> {
    let last = heck::ToSnakeCase::to_snake_case(name.rsplit('.').next().unwrap_or_default());
    last.split('_').map(String::from).collect()
}

/// The names that are called in an expression.
pub fn calls(expression: &str) -> impl Iterator<Item = &str> {
    let name = |(at, _)| expression[..at].rsplit(|c: char| !c.is_alphanumeric() && c != '_').next();
    expression.match_indices('(').filter_map(name)
}
