//! Text from a repository, made safe for Markdown and HTML.

use std::collections::BTreeSet;

use super::text::sanitize;
use crate::ledger::{Ledger, Text};

/// Text as code, safe in a table. What a code span cannot hold safely goes in as entities.
pub fn code(text: &str) -> String {
    let text = sanitize(text);
    let has_tag = text
        .split('<')
        .skip(1)
        .any(|rest| rest.starts_with(|c: char| c.is_alphabetic() || "/!?".contains(c)));
    if has_tag || text.is_empty() || text.contains(['`', '|', '\\']) {
        return format!("<code>{}</code>", prose(&text));
    }
    format!("`{text}`")
}

/// Text in which nothing is markup, a link or a mention.
pub fn prose(text: &str) -> String {
    let text = sanitize(text).into_owned();
    let mut escaped = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let in_word =
            before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        let starts_link =
            (c == ':' && after.starts_with("//")) || (c == '.' && before.ends_with("www"));
        let starts_block =
            "-+=.".contains(c) && before.trim_start().chars().all(|c| c.is_ascii_digit());
        if "\\`*[]<>&|#~!@$".contains(c) || (c == '_' && !in_word) || starts_link || starts_block {
            escaped += &format!("&#{};", u32::from(c));
        } else {
            escaped.push(c);
        }
        // GitHub finds mentions after it has decoded entities, so an invisible character must break them.
        if c == '@'
            && !before.ends_with(|c: char| c.is_ascii_alphanumeric())
            && after.starts_with(char::is_alphanumeric)
        {
            escaped += "&#8288;";
        }
    }
    escaped
}

/// An owner as Markdown. An `@handle` is left unescaped, so that its holder is notified.
pub fn mention(owner: &str) -> String {
    let is_handle = owner
        .strip_prefix('@')
        .is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || "-/_".contains(c)));
    if is_handle { owner.into() } else { code(owner) }
}

/// A Markdown table. The cells must be Markdown already.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let all = [headings.map(String::from), ["---"; N].map(String::from)].into_iter().chain(rows);
    all.map(|row| format!("| {} |\n", row.join(" | "))).collect()
}

/// Escapes one of our own messages, keeping the names between backticks as code.
pub fn sentence(text: &str) -> String {
    let is_paired = text.matches('`').count().is_multiple_of(2);
    let part = |(place, part): (usize, &str)| if place % 2 == 1 { code(part) } else { prose(part) };
    if is_paired { text.split('`').enumerate().map(part).collect() } else { prose(text) }
}

pub fn stamps(ledger: &Ledger) -> String {
    ledger
        .stamps
        .iter()
        .map(|stamp| prose(&super::phrases::stamp(stamp)))
        .collect::<Vec<_>>()
        .join("; ")
}

/// A table of the files that have a digest, or an empty string if none has.
pub fn digests<'l>(ledger: &Ledger, files: impl Iterator<Item = &'l Text>) -> String {
    let row = |file: &Text| Some([code(file), code(ledger.digests.get(file)?)]);
    let rows: Vec<_> = BTreeSet::from_iter(files).into_iter().filter_map(row).collect();
    if rows.is_empty() { String::new() } else { table(["File", "Digest"], rows) }
}

/// Escapes text for an element or an attribute of HTML or XML.
pub fn escape_html(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in sanitize(text).chars() {
        match c {
            '<' | '>' | '&' | '"' | '\'' => escaped += &format!("&#{};", u32::from(c)),
            '\u{fffe}' | '\u{ffff}' => escaped.push('\u{fffd}'),
            _ => escaped.push(c),
        }
    }
    escaped
}
