//! The token rewrites for streaming SQL (ksqlDB and Flink).

use sqlparser::tokenizer::Token;

use super::{
    Edit, NamedRule, Tokens, delete_tokens, follows, group_length, is, same_level, starts_with,
    token_at, word, words,
};
use crate::sql::dialect::Dialect;

pub const RULES: &[NamedRule] = &[
    ("windowed", "window", windowed),
    ("within", "within", within),
    ("rekey", "partition", rekey),
    ("named_member", "$word :=", named_member),
    ("window_table", "table tumble hop cumulate session", window_table),
];

/// `window tumbling (size 1 hour)` groups by the time of each record, which is no field.
fn windowed(_: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    if !is(&rest[0], "window") {
        return None;
    }
    let is_kind = |token| ["tumbling", "hopping", "session"].iter().any(|kind| is(token, kind));
    let start = 1 + rest.iter().take(3).position(is_kind)?;
    delete_tokens(start + group_length(&rest[start..])?)
}

/// `join b within 1 hour grace period 5 minutes on …`
fn within(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    if !is(&rest[0], "within") || follows(done, &[")"]) {
        return None;
    }
    delete_tokens(rest.iter().take(16).position(|token| is(token, "on"))?)
}

/// `partition by a` gives records another key, and places them by it.
fn rekey(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    (starts_with(rest, &["partition", "by"]) && same_level(done).any(|token| is(token, "from")))
        .then(|| Edit::new(1, vec![word(&rest[0], "distribute")]))
}

/// `struct(a := b)` is `named_struct('a', b)`, and the entries of a map are its arguments.
fn named_member(_: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    if rest[0].token == Token::Assignment {
        return Some(Edit::new(1, vec![token_at(&rest[0], Token::Comma)]));
    } else if starts_with(rest, &["struct", "("]) {
        return Some(Edit::new(1, vec![word(&rest[0], "named_struct")]));
    }
    let Token::Word(name) = &rest[0].token else { return None };
    let key = Token::SingleQuotedString(name.value.to_lowercase());
    (rest.get(1)?.token == Token::Assignment).then(|| Edit::new(1, vec![token_at(&rest[0], key)]))
}

/// `table(tumble(table t, descriptor(ts), …))` is `t` with the bounds of a window, made from `ts`.
fn window_table(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    if !follows(done, &["from", "join", ","]) {
        return None;
    }
    let skip = if starts_with(rest, &["table", "("]) { 2 } else { 0 };
    let name = rest.get(skip)?;
    if !["tumble", "hop", "cumulate", "session"].iter().any(|kind| is(name, kind)) {
        return None;
    }
    let length = group_length(&rest[skip + 1..])?;
    let mut inside = &rest[skip + 2..skip + length];
    if inside.get(1)?.token == Token::RArrow {
        inside = &inside[2..];
    }
    inside = &inside[usize::from(is(inside.first()?, "table"))..];
    let table = &inside[..group_length(inside).unwrap_or_else(|| super::name_length(inside))];
    let time = inside.get(inside.iter().rposition(|token| is(token, "descriptor"))? + 2)?;
    let mut with = words(name, "( select *");
    for bound in ["window_start", "window_end", "window_time"] {
        with.push(token_at(name, Token::Comma));
        with.extend(words(name, "tumble_start ("));
        with.push(time.clone());
        with.extend(words(name, &format!(") as {bound}")));
    }
    with.extend(
        [word(name, "from")].into_iter().chain(table.iter().cloned()).chain(words(name, ")")),
    );
    let used = if skip == 0 { 1 + length } else { 1 + group_length(&rest[1..])? };
    Some(Edit::new(used, with))
}
