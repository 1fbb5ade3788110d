//! The names of a query's columns, for models that need them before any SQL is bound.

use super::Primitive;
use crate::flow::interpreter::text::text_with_placeholders;
use crate::flow::interpreter::value::Value;

pub const ALL: &[Primitive] = &[Primitive("selected_names", |it, a| {
    // A part that is not known may stand for any columns, as a star does.
    let Value::One(query) = a.at(0) else { return Value::NULL };
    let text = text_with_placeholders(&query, "*").unwrap_or_default();
    match selected_names(&text) {
        Some(names) => it.new_list(names.into_iter().map(Value::from)),
        None => Value::NULL,
    }
})];

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The tokens outside brackets. A pair of brackets leaves its `)`.
fn outer_tokens(mut text: &str) -> Option<Vec<&str>> {
    let (mut tokens, mut depth) = (Vec::new(), 0usize);
    while let Some(first) = text.chars().next() {
        let is_comment = text.starts_with("--") || text.starts_with("/*");
        let length = match first {
            '-' if is_comment => text.find('\n').unwrap_or(text.len()),
            '/' if is_comment => text.find("*/")? + 2,
            '\'' | '"' | '`' => text[1..].find(first)? + 2,
            _ if is_word(first) => text.find(|c| !is_word(c)).unwrap_or(text.len()),
            _ => first.len_utf8(),
        };
        let (token, rest) = text.split_at(length);
        match first {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.checked_sub(1)?,
            _ => {}
        }
        if depth == 0 && !is_comment && !first.is_whitespace() {
            tokens.push(token);
        }
        text = rest;
    }
    Some(tokens)
}

/// `None` unless each column is a plain name or has an `as`, and no two are alike.
fn selected_names(text: &str) -> Option<Vec<&str>> {
    let tokens = outer_tokens(text)?;
    let is = |token: &str, word: &str| token.eq_ignore_ascii_case(word);
    let is_one_query = tokens.iter().rev().skip(1).all(|token| *token != ";")
        && tokens.first().is_some_and(|first| is(first, "select") || is(first, "with"));
    let start = tokens.iter().position(|token| is(token, "select")).filter(|_| is_one_query)? + 1;
    let start = start + usize::from(is(tokens.get(start)?, "distinct"));
    let length = tokens[start..].iter().position(|token| is(token, "from"))?;
    let mut names = Vec::new();
    for item in tokens[start..start + length].split(|token| *token == ",") {
        let name = match *item {
            [name] | [_, ".", name] | [_, ".", _, ".", name] => name,
            [_, .., word, name] if is(word, "as") => name,
            _ => return None,
        };
        let name = name.trim_matches(['"', '`']);
        if !name.starts_with(|c: char| c.is_alphabetic() || c == '_') || names.contains(&name) {
            return None;
        }
        names.push(name);
        if names.len() > crate::limits::LIST_ELEMENTS {
            return None;
        }
    }
    Some(names)
}
