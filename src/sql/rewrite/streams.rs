//! The token rewrites for streaming SQL (ksqlDB and Flink).

use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::{
    Edit, Rule, Tokens, delete_tokens, follows, group_length, is, same_level, starts_with,
    token_at, word, words,
};
use crate::sql::dialect::Dialect;

pub const RULES: &[(&str, Rule)] = &[
    ("emit", emit),
    ("windowed", windowed),
    ("within", within),
    ("rekey", rekey),
    ("arrow_member", arrow_member),
    ("named_member", named_member),
    ("lambda", lambda),
    ("window_table", window_table),
    ("lateral_table", lateral_table),
    ("map_literal", map_literal),
];

fn emit(_: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    if starts_with(rest, &["emit", "changes"]) || starts_with(rest, &["emit", "final"]) {
        delete_tokens(2)
    } else {
        None
    }
}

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
        .then(|| Edit { consumed: 1, replacement: vec![word(&rest[0], "distribute")] })
}

/// `a->b` is `a.b`.
fn arrow_member(_: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    (rest[0].token == Token::Arrow)
        .then(|| Edit { consumed: 1, replacement: vec![token_at(&rest[0], Token::Period)] })
}

/// `struct(a := b)` is `named_struct('a', b)`, and the entries of a map are its arguments.
fn named_member(_: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    if rest[0].token == Token::Assignment {
        return Some(Edit { consumed: 1, replacement: vec![token_at(&rest[0], Token::Comma)] });
    } else if starts_with(rest, &["struct", "("]) {
        return Some(Edit { consumed: 1, replacement: vec![word(&rest[0], "named_struct")] });
    }
    let Token::Word(name) = &rest[0].token else { return None };
    let key = Token::SingleQuotedString(name.value.to_lowercase());
    (rest.get(1)?.token == Token::Assignment)
        .then(|| Edit { consumed: 1, replacement: vec![token_at(&rest[0], key)] })
}

/// `x => x + 1` is `x -> x + 1`.
fn lambda(_: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    (rest[0].token == Token::RArrow)
        .then(|| Edit { consumed: 1, replacement: vec![token_at(&rest[0], Token::Arrow)] })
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
    Some(Edit { consumed: used, replacement: with })
}

/// `lateral table(f(a))` is `lateral f(a)`.
fn lateral_table(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    if !is(&rest[0], "table") || !follows(done, &["lateral"]) {
        return None;
    }
    let length = group_length(&rest[1..])?;
    Some(Edit { consumed: 1 + length, replacement: rest[2..length].to_vec() })
}

/// `map['a', b]` is `map('a', b)`.
fn map_literal(_: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    if !is(&rest[0], "map") || rest.get(1)?.token != Token::LBracket {
        return None;
    }
    let mut depth = 0;
    let closes = |token: &TokenWithSpan| {
        depth +=
            i32::from(token.token == Token::LBracket) - i32::from(token.token == Token::RBracket);
        depth == 0
    };
    let end = 1 + rest[1..].iter().position(closes)?;
    let mut with = rest[..=end].to_vec();
    (with[1].token, with[end].token) = (Token::LParen, Token::RParen);
    Some(Edit { consumed: end + 1, replacement: with })
}
