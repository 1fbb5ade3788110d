//! Word lists for recognising personal data, units and types. `grammars/meaning.toml` explains each key.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::types::WideningOrder;

pub static MEANING: LazyLock<Meaning> = LazyLock::new(|| {
    toml::from_str(include_str!("../../grammars/meaning.toml")).expect("tests read it")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Meaning {
    pub summaries: WordList,
    pub pickers: WordList,
    pub deletion_markers: WordList,
    pub personal: PersonalWords,
    pub units: BTreeMap<String, Vec<WordList>>,
    pub types: Vec<WideningOrder>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PersonalWords {
    pub always: WordList,
    pub of_a_person: WordList,
    pub people: WordList,
    pub others: WordList,
    pub flags: WordList,
    pub ambiguous: WordList,
    pub code_tables: WordList,
    pub code_prefixes: WordList,
    pub measures: WordList,
    pub counterparts: WordList,
    pub visitors: WordList,
    pub address_types: WordList,
}

#[derive(Deserialize)]
#[serde(from = "String")]
pub struct WordList(Vec<String>);

impl From<String> for WordList {
    fn from(text: String) -> Self {
        Self(text.split_whitespace().map(String::from).collect())
    }
}

impl WordList {
    pub fn contains(&self, word: &str) -> bool {
        self.0.iter().any(|own| own.eq_ignore_ascii_case(word))
    }

    pub fn first(&self) -> &str {
        self.0.first().map_or("", |word| word)
    }
}

/// The words of a name's last part, in lower case: `user.firstName` has `first` and `name`.
pub fn words_of(name: &str) -> Vec<String> {
    let last = name.rsplit('.').next().unwrap_or_default();
    // Most names are in snake case already, and every field of the ledger comes through here.
    let is_plain = |word: &str| {
        !word.is_empty() && word.bytes().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
    };
    if last.split('_').all(is_plain) {
        return last.split('_').map(String::from).collect();
    }
    heck::ToSnakeCase::to_snake_case(last).split('_').map(String::from).collect()
}

/// The names that are called in an expression.
pub fn called_functions(expression: &str) -> impl Iterator<Item = &str> {
    let name = |(at, _)| expression[..at].rsplit(|c: char| !c.is_alphanumeric() && c != '_').next();
    expression.match_indices('(').filter_map(name)
}
