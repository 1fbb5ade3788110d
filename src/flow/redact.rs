//! Keeps values out of the names that code gives to places and fields.

use super::Sym;

/// A longer word with digits in it is likely a key or a token.
const LONGEST_WORD: usize = 19;

fn is_value(word: &str) -> bool {
    let is_token =
        |part: &str| part.len() > LONGEST_WORD && part.contains(|c: char| c.is_ascii_digit());
    word.find('@').is_some_and(|at| at > 0) || word.split(['_', '-', '.']).any(is_token)
}

/// With `instead` for each part that looks like an address or a secret.
pub fn name(text: &str, instead: &str) -> String {
    let one = |part: &str| {
        let word = part.trim_end_matches([':', '/', ' ']);
        if is_value(word) { format!("{instead}{}", &part[word.len()..]) } else { part.into() }
    };
    text.split_inclusive([':', '/', ' ']).map(one).collect()
}

pub fn field(text: Sym) -> Sym {
    if text.len() > LONGEST_WORD || text.contains('@') {
        Sym::new(&name(&text, "…"))
    } else {
        text
    }
}

/// The rest of a URL, and its login, may hold secrets.
pub fn host(url: &str) -> Option<String> {
    if let Some(name) = url.strip_prefix("${").and_then(|rest| rest.split('}').next()) {
        return Some(format!("${{{name}}}"));
    }
    let authority = url.split_once("://")?.1.split(['/', '?', '#']).next()?;
    let host = authority.rsplit('@').next()?.trim_end_matches('*');
    let has_hidden_login = url.split(['?', '#']).next()?.contains('@')
        && authority.contains(':')
        && !authority.contains('@');
    (!host.is_empty() && !has_hidden_login).then(|| host.into())
}
