//! Cuts Rust into tokens, as `macro_rules!` sees them.

use std::ops::Range;

use crate::flow::ir::Span;
use crate::flow::sym::Sym;

/// The signs that are one token of several characters. `>>` is not among them, since it may close two types.
const LONG_SIGNS: &[&str] = &[
    "..=", "...", "::", "->", "=>", "==", "!=", "<=", ">=", "&&", "||", "..", "+=", "-=", "*=",
    "/=", "%=", "^=", "&=", "|=",
];

#[derive(Clone, Copy)]
pub struct Token {
    pub text: Sym,
    pub at: Span,
    /// The number of the expansion whose template holds the token, or 0 if no template does.
    pub expansion: usize,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        &*self.text == text
    }

    pub fn opens(&self) -> bool {
        matches!(&*self.text, "(" | "[" | "{")
    }

    pub fn is_word(&self) -> bool {
        self.text.starts_with(|c: char| c.is_alphabetic() || c == '_') && self.contents().is_none()
    }

    pub fn is_literal(&self) -> bool {
        self.text.starts_with(|c: char| c.is_ascii_digit())
            || self.contents().is_some()
            || matches!(&*self.text, "true" | "false")
    }

    /// The bytes between the quotes of a string or a character.
    pub fn contents(&self) -> Option<Range<u32>> {
        let first = self.text.find(['"', '\''])?;
        let last = self.text.rfind(['"', '\'']).filter(|&last| last > first)?;
        Some(self.at.start + first as u32 + 1..self.at.start + last as u32)
    }
}

/// The byte range of each token.
pub fn token_ranges(text: &str) -> Vec<Range<usize>> {
    let mut all = Vec::new();
    let mut start = 0;
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        if first.is_whitespace() {
            start += first.len_utf8();
        } else if rest.starts_with("//") {
            start += rest.find('\n').unwrap_or(rest.len());
        } else if rest.starts_with("/*") {
            start += comment_length(rest);
        } else {
            let length = token_length(rest, first);
            all.push(start..start + length);
            start += length;
        }
    }
    all
}

/// How many tokens the first one stands for: all up to its closing bracket, if it opens one.
pub fn tree_length(tokens: &[Token]) -> usize {
    let mut depth = 0usize;
    for (index, token) in tokens.iter().enumerate() {
        depth += usize::from(token.opens());
        depth = depth.saturating_sub(usize::from(matches!(&*token.text, ")" | "]" | "}")));
        if depth == 0 {
            return index + 1;
        }
    }
    tokens.len()
}

/// The tokens inside the brackets that come first, and those after them.
pub fn split_group(tokens: &[Token]) -> Option<(&[Token], &[Token])> {
    tokens.first().filter(|first| first.opens())?;
    let (group, rest) = tokens.split_at(tree_length(tokens));
    Some((group.get(1..group.len() - 1)?, rest))
}

fn comment_length(text: &str) -> usize {
    let (bytes, mut depth, mut at) = (text.as_bytes(), 0, 0);
    while at + 1 < bytes.len() {
        match &bytes[at..at + 2] {
            b"/*" => (depth, at) = (depth + 1, at + 2),
            b"*/" if depth == 1 => return at + 2,
            b"*/" => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
    text.len()
}

fn word_length(text: &str) -> usize {
    text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len())
}

fn token_length(text: &str, first: char) -> usize {
    let (word, rest) = text.split_at(word_length(text));
    let unfenced = rest.trim_start_matches('#');
    match word {
        "r" | "br" | "cr" if unfenced.starts_with('"') => {
            let closing = format!("\"{}", &rest[..rest.len() - unfenced.len()]);
            let inside = text.len() - unfenced.len() + 1;
            text[inside..].find(&closing).map_or(text.len(), |end| inside + end + closing.len())
        }
        "r" if rest.starts_with('#') => 2 + word_length(&rest[1..]),
        "" | "b" | "c" if rest.starts_with('"') => word.len() + quoted_length(rest, b'"'),
        "" | "b" if rest.starts_with('\'') => {
            let name = word_length(&rest[1..]);
            let is_lifetime = name > 0 && !rest[1 + name..].starts_with('\'');
            word.len() + if is_lifetime { 1 + name } else { quoted_length(rest, b'\'') }
        }
        "" => LONG_SIGNS
            .iter()
            .find(|sign| text.starts_with(**sign))
            .map_or(first.len_utf8(), |sign| sign.len()),
        _ => match rest.strip_prefix('.') {
            Some(part) if first.is_ascii_digit() && part.starts_with(char::is_numeric) => {
                word.len() + 1 + word_length(part)
            }
            _ => word.len(),
        },
    }
}

fn quoted_length(text: &str, quote: u8) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.as_bytes().get(at) {
        if byte == quote {
            return at + 1;
        }
        at += 1 + usize::from(byte == b'\\');
    }
    text.len()
}
