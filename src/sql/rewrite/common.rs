//! The token rewrites that are safe in every dialect.

use sqlparser::tokenizer::{Span, Token, TokenWithSpan};

use super::{
    Edit, NamedRule, Tokens, delete_tokens, follows, group_length, is, marker, same_level,
    starts_with, token_at, word, words,
};
use crate::sql::dialect::Dialect;

pub const RULES: &[NamedRule] = &[
    ("dashed_path", "$word", dashed_path),
    ("conflict_target", "conflict", conflict_target),
    ("composite_star", ".", composite_star),
    ("bracketed_branch", "(", bracketed_branch),
    ("nested_type", "array row map nullable tuple object json struct", nested_type),
    ("cursor_state", "%", cursor_state),
    ("bare_upsert", "on", bare_upsert),
    ("time_travel", "for version timestamp as", time_travel),
];

/// `from north-sea-42.rigs.wells`: the project is one name.
fn dashed_path(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    if rest.get(1)?.token != Token::Minus
        || !follows(done, &["from", "join", "into", "update", "using", "merge", "insert", ","])
    {
        return None;
    }
    let is_part = |pair: &Tokens| {
        pair[0].span.end == pair[1].span.start
            && matches!(pair[1].token, Token::Minus | Token::Word(_) | Token::Number(..))
    };
    let used = 1 + rest.windows(2).take_while(|pair| is_part(pair)).count();
    // After a comma it may be a subtraction, unless a whole path follows.
    let dots = [used, used + 2].map(|at| rest.get(at).is_some_and(|token| is(token, ".")));
    if used < 3 || !dots[0] || (follows(done, &[","]) && !dots[1]) {
        return None;
    }
    let text: String = rest[..used].iter().map(|token| token.token.to_string()).collect();
    let span = Span::new(rest[0].span.start, rest[used - 1].span.end);
    Some(Edit::new(used, vec![TokenWithSpan::new(Token::make_word(&text, Some('`')), span)]))
}

/// `on conflict (lower(a))`: the target only picks an index.
fn conflict_target(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    if !(is(&rest[0], "conflict") && follows(done, &["on"])) {
        return None;
    }
    let target = &rest[1..1 + group_length(&rest[1..])?];
    if !target[1..].iter().any(|token| token.token == Token::LParen) {
        return None;
    }
    let used = rest.iter().position(|token| is(token, "do"))?;
    Some(Edit::new(used, vec![rest[0].clone()]))
}

/// `(f(x)).*` becomes `(f(x)) as *`, which the binder expands.
fn composite_star(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    let has_modifier = || {
        rest.get(2)
            .is_some_and(|next| ["except", "replace", "exclude"].iter().any(|word| is(next, word)))
    };
    (starts_with(rest, &[".", "*"]) && follows(done, &[")"]) && !has_modifier())
        .then(|| Edit::new(2, vec![word(&rest[0], "as"), word(&rest[1], marker::STAR)]))
}

/// As a value, `((select …) union …)` is taken for an expression in brackets. It is not once its
/// first branch reads `select * from (select …)`.
fn bracketed_branch(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    const OPERATORS: &[&str] = &["union", "except", "intersect", "minus"];
    if !(is(&rest[0], "(") && follows(done, &["("])) {
        return None;
    }
    let before = &done[..done.iter().rposition(|token| !is(token, "("))? + 1];
    if follows(before, &["from", "join", "as", "all", "lateral", "materialized"])
        || follows(before, OPERATORS)
    {
        return None;
    }
    follows(rest.get(..=group_length(rest)?)?, OPERATORS).then(|| {
        let at = &rest[0];
        Edit::new(
            1,
            vec![word(at, "select"), token_at(at, Token::Mul), word(at, "from"), at.clone()],
        )
    })
}

/// `cast(a as array(row(b int)))`: the whole type becomes one quoted name, and we read it ourselves.
fn nested_type(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    let is_suffix = done.last()?.token == Token::DoubleColon;
    let is_type = (is_suffix || follows(done, &["as"]))
        && follows(
            &rest[..1],
            &["array", "row", "map", "nullable", "tuple", "object", "json", "struct"],
        );
    let used = 1 + group_length(rest.get(1..).filter(|_| is_type)?)?;
    if !is_suffix && !is(rest.get(used)?, ")") || starts_with(&rest[2..], &["select"]) {
        return None;
    }
    let words: Vec<_> = rest[..used].iter().map(|token| token.token.to_string()).collect();
    Some(Edit::new(used, vec![token_at(&rest[0], Token::make_word(&words.join(" "), Some('`')))]))
}

/// `c%notfound` reads a cursor's state, which has no lineage.
fn cursor_state(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    let is_state = rest[0].token == Token::Mod
        && matches!(done.last()?.token, Token::Word(_))
        && follows(rest.get(..2)?, &["found", "notfound", "rowcount", "isopen"]);
    is_state.then(|| Edit { taken_back: 1, ..Edit::new(2, words(&rest[0], "null")) })
}

/// `insert … select 1 on conflict …` needs a clause between the two.
fn bare_upsert(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    if !starts_with(rest, &["on", "conflict"]) {
        return None;
    }
    let clause = same_level(done).find(|token| {
        ["select", "from", "where", "values", "limit", "by"].iter().any(|word| is(token, word))
    })?;
    is(clause, "select").then(|| Edit::new(1, words(&rest[0], "where true on")))
}

/// An earlier state of a table has the same lineage.
fn time_travel(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    const SPANS: &[&[&str]] =
        &[&["as", "of"], &["between"], &["from"], &["contained", "in"], &["all"]];
    let start = if starts_with(rest, &["for", "system_time"])
        || starts_with(rest, &["for", "timestamp"])
        || starts_with(rest, &["for", "version"])
    {
        2
    } else if starts_with(rest, &["version", "as", "of"])
        || starts_with(rest, &["timestamp", "as", "of"])
    {
        1
    } else if starts_with(rest, &["as", "of", "scn"])
        || starts_with(rest, &["as", "of", "timestamp"])
    {
        0
    } else {
        return None;
    };
    let span =
        SPANS.iter().find(|span| starts_with(&rest[start..], span)).filter(|_| !done.is_empty())?;
    let mut used = start + span.len() + usize::from(start == 0);
    if span[0] != "all" {
        used += super::value_length(rest.get(used..)?);
    }
    if matches!(span[0], "between" | "from") {
        used += 1 + super::value_length(rest.get(used + 1..)?);
    }
    delete_tokens(used)
}
