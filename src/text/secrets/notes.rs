//! Takes values out of descriptions and properties, which are written to be read and so are otherwise shown.

use std::borrow::Cow;
use std::ops::Range;

use super::values::{replace, runs, without_keys, without_values};
use super::{WORDS, is_harmless_string, may_be_credential, redact_expression, suggests_secret};

pub fn redact_description(text: &str) -> Cow<'_, str> {
    replace(without_values(text), stated_credentials)
}

pub fn redact_property<'t>(key: &str, value: &'t str) -> Cow<'t, str> {
    let last = key.rsplit(['.', '_']).next().unwrap_or_default();
    if key.contains("owner") {
        // An owner's address is there to be shown.
        without_keys(value)
    } else if WORDS.expressions.iter().any(|known| known == last) {
        redact_expression(value, || false)
    } else if key.starts_with("meta.") && looks_like_a_password(value) {
        Cow::Owned("…".into())
    } else {
        redact_description(value)
    }
}

/// A long word and then digits: `hunter2`, `Slipware77!`.
fn looks_like_a_password(value: &str) -> bool {
    let rest = value.trim_start_matches(char::is_alphabetic);
    value.len() - rest.len() >= 6
        && rest.starts_with(|c: char| c.is_ascii_digit())
        && !rest.contains([' ', '_', '.', '/'])
}

/// What follows `password is`, `password:` or `password=`, unless it is an ordinary word.
fn stated_credentials(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    if !suggests_secret(&text.to_ascii_lowercase()) {
        return ranges;
    }
    let mut named: Option<usize> = None;
    for run in runs(text, |c| !c.is_whitespace() && !":=".contains(c)) {
        let word = &text[run.clone()];
        if named.is_some() && word == "is" {
            continue;
        }
        let is_stated = named.is_some_and(|end| !text[end..run.start].trim().is_empty());
        named = may_be_credential(word).then_some(run.end);
        if is_stated && !is_harmless_string(word) {
            ranges.push(run);
        }
    }
    ranges
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_note_keeps_its_words_and_loses_its_values() {
        for (key, value, shown) in [
            ("meta.note", "The password is hunter2 now", "The password is … now"),
            ("meta.note", "The password is hashed.", "The password is hashed."),
            ("meta.note", "api_token=hunter2", "api_token=…"),
            ("meta.login", "Slipware77!", "…"),
            ("meta.retention", "P30D", "P30D"),
            ("meta.owner", "ann@example.com", "ann@example.com"),
            ("freshness.filter", "who <> 'Ann Lee' and n > 0", "who <> '…' and n > 0"),
        ] {
            assert_eq!(super::redact_property(key, value), shown);
        }
    }
}
