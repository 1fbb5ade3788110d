//! Keeps values out of the names that code gives to places and fields.

/// A longer word with digits in it is likely a key or a token.
const MAX_WORD: usize = 19;

fn is_value(word: &str) -> bool {
    let is_token =
        |part: &str| part.len() > MAX_WORD && part.contains(|c: char| c.is_ascii_digit());
    word.find('@').is_some_and(|at| at > 0) || word.split(['_', '-', '.']).any(is_token)
}

/// With `instead` for each part that looks like an address or a secret.
pub fn redact_name(text: &str, instead: &str) -> String {
    let one = |part: &str| {
        let word = part.trim_end_matches([':', '/', ' ']);
        if is_value(word) { format!("{instead}{}", &part[word.len()..]) } else { part.into() }
    };
    text.split_inclusive([':', '/', ' ']).map(one).collect()
}

/// False if [`redact_name`] would surely leave it as it is.
pub fn may_hold_value(text: &str) -> bool {
    text.len() > MAX_WORD || text.contains('@')
}
