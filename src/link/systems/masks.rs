//! Whether Debezium really applies a mask, a hash or a truncation to a column, which depends on its type.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::ledger::{Field, NameFilter, Transform};

static TYPES: LazyLock<ColumnTypes> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../grammars/masks.toml")).expect("tests read the types")
});

/// `grammars/masks.toml` explains each key.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ColumnTypes {
    character: Vec<String>,
    truncated: Vec<String>,
    other: Vec<String>,
}

/// `None` if the column's type does not say.
pub fn applies(list: &NameFilter, transform: Transform, column: &Field) -> Option<bool> {
    let written = column.data_type.as_ref()?.to_lowercase();
    let (name, arguments) = written.split_once('(').unwrap_or((&written, ""));
    let after = arguments.rsplit(')').next().unwrap_or_default();
    let outside = format!("{name} {after}");
    let is_word = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
    let words: Vec<_> = outside.split(|c| !is_word(c)).filter(|word| !word.is_empty()).collect();
    if outside.trim_end().ends_with(']') && !outside.starts_with('[') || words.contains(&"array") {
        return Some(false);
    }
    let words = words.join(" ");
    let words = words.trim_start_matches("pg_catalog.");
    let length_in = |types: &[String]| {
        let starts = |name: &&String| {
            words.strip_prefix(*name).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
        };
        types.iter().filter(starts).map(String::len).max()
    };
    // The longest name counts: `long raw` is not `long`.
    let [character, truncated, other] =
        [&TYPES.character, &TYPES.truncated, &TYPES.other].map(|types| length_in(types));
    let longest = character.max(truncated).max(other);
    if longest.is_none() {
        // A type with a list of values is an enum, which is masked. A domain is as its base type is.
        return (!column.values.is_empty()).then_some(true);
    }
    if transform != Transform::Extract {
        return Some(longest == character);
    }
    let width = arguments.split([')', ' ']).next().and_then(|width| width.parse::<u64>().ok());
    let kept = list.setting.split('.').find_map(|part| part.parse::<u64>().ok());
    Some(longest != other && width.zip(kept).is_none_or(|(width, kept)| width > kept))
}
