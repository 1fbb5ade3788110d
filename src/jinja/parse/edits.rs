//! Rewrites the Jinja syntax and dbt tags that minijinja lacks. Edits keep their length, so offsets stay valid.

use super::syntax;
use crate::limits;
use minijinja::machinery::{self, Span, Token};
use rustc_hash::FxHashMap;

const HOST_TAGS: [&str; 5] = ["snapshot", "docs", "test", "data_test", "materialization"];

#[derive(Default)]
pub struct Edits {
    pub text: String,
    /// The original keyword and name of each rewritten tag, by its offset.
    pub tags: FxHashMap<u32, (String, String)>,
}

impl Edits {
    pub fn of(text: &str) -> Self {
        let text = repair_tokens(keep_unknown_escapes(text));
        let tokens: Vec<_> =
            machinery::tokenize(&text, false, syntax()).map_while(Result::ok).collect();
        let (mut bytes, mut tags) = (text.clone().into_bytes(), FxHashMap::default());
        let mut put = |from: u32, to: u32, with: &str| {
            let place = &mut bytes[from as usize..to as usize];
            place.fill(b' ');
            for (byte, new) in place.iter_mut().zip(with.bytes()) {
                *byte = new;
            }
        };
        let range = |span: &Span| (span.start_offset, span.end_offset);
        for (index, (token, span)) in tokens.iter().enumerate() {
            let (start, end) = range(span);
            let before = index.checked_sub(1).map(|before| &tokens[before]);
            let close = || {
                tokens[index..]
                    .iter()
                    .find(|(token, _)| matches!(token, Token::BlockEnd))
                    .map(|(_, span)| range(span))
            };
            match (
                before.map(|before| &before.0),
                token,
                tokens.get(index + 1).map(|after| &after.0),
            ) {
                (Some(Token::BlockStart), Token::Ident(word), after)
                    if let Some((closes, closed)) = close() =>
                {
                    let opens = before.map_or(start, |before| before.1.start_offset);
                    if let (true, Some(Token::Ident(name))) = (HOST_TAGS.contains(word), after) {
                        tags.insert(opens, ((*word).into(), (*name).into()));
                        put(start, closes, "if 0");
                    } else if word.strip_prefix("end").is_some_and(|tag| HOST_TAGS.contains(&tag)) {
                        put(start, closes, "endif");
                    } else if *word == "do" {
                        tags.insert(opens, ("do".into(), String::new()));
                        put(opens, opens + 2, "{{");
                        put(start, end, "");
                        put(closed - 2, closed, "}}");
                    }
                }
                (_, Token::Colon, Some(Token::BlockEnd)) => put(start, end, ""),
                (Some(before), Token::Plus, _) if !ends_value(before) => put(start, end, ""),
                _ => {}
            }
        }
        Self { text: String::from_utf8(bytes).unwrap_or(text), tags }
    }
}

fn ends_value(token: &Token) -> bool {
    use Token::*;
    matches!(
        token,
        Ident(_)
            | Str(_)
            | String(_)
            | Int(_)
            | Int128(_)
            | Float(_)
            | ParenClose
            | BracketClose
            | BraceClose
    )
}

/// Python keeps the backslash in `'\d'`, where minijinja refuses the string. A character that no
/// template holds stands in for it until the string has been read.
fn keep_unknown_escapes(text: &str) -> String {
    let mut bytes = text.as_bytes().to_vec();
    let mut at = 0;
    while let Some(found) = memchr::memchr(b'\\', &bytes[at.min(bytes.len())..]) {
        at += found;
        if !bytes.get(at + 1).is_some_and(|next| b"\\'\"nrtbf".contains(next)) {
            bytes[at] = BACKSLASH_MARKER as u8;
        }
        at += 2;
    }
    String::from_utf8(bytes).unwrap_or_else(|_| text.into())
}

/// Replaces Unicode spaces and huge integers, which Jinja accepts and minijinja does not. The
/// value of such an integer does not affect lineage.
fn repair_tokens(mut text: String) -> String {
    for _ in 0..limits::TEMPLATE_REPAIRS {
        let error = machinery::tokenize(&text, false, syntax()).find_map(Result::err);
        let Some(near) = error.and_then(|error| error.range()) else { break };
        let near = text.floor_char_boundary(near.start);
        let is_word = |c: char| c.is_ascii_alphanumeric();
        let start = text[..near].trim_end_matches(is_word).len();
        let end = text.len() - text[near..].trim_start_matches(is_word).len();
        match text[near..].chars().next() {
            Some(space) if space.is_whitespace() && !space.is_ascii() => {
                text.replace_range(near..near + space.len_utf8(), &" ".repeat(space.len_utf8()));
            }
            _ if end - start > 32 && text[start..].starts_with(|c: char| c.is_ascii_digit()) => {
                text.replace_range(start..end, &format!("{:1$}", 1, end - start));
            }
            _ => break,
        }
    }
    text
}

pub const BACKSLASH_MARKER: char = '\u{1}';
