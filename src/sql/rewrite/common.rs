//! The token rewrites that are safe in every dialect.

use sqlparser::tokenizer::{Span, Token, TokenWithSpan};

use super::{
    BEFORE_SIGN, Edit, Rule, Tokens, delete_tokens, follows, group_length, is, same_level,
    starts_with, token_at, word, words,
};
use crate::sql::dialect::Dialect;

/// Each rule with the tokens that it can start at, so that most tokens try no rule.
pub const RULES: &[(&str, Rule)] = &[
    ("exclude distinct no key symmetric siblings variadic omit keep with without", ignored_phrase),
    (BEFORE_SIGN, dashed_path),
    ("conflict", conflict_target),
    ("rows", rows_from),
    (".", composite_star),
    ("(", bracketed_branch),
    ("isnull", null_test),
    ("array row map nullable tuple object", nested_type),
    ("name", xml_name),
    ("(", bracketed_count),
    ("next", next_value),
    ("true false null", keyword_member),
    (BEFORE_SIGN, cursor_state),
    ("current", cursor_state),
    ("on", bare_upsert),
    ("for version timestamp as", time_travel),
];

/// Phrases that do not affect lineage, each with the words of which one must precede it, if any.
const IGNORED_PHRASES: &[(&[&str], &[&str])] = &[
    (&["row", "preceding", "following"], &["exclude", "current", "row"]),
    (&["row", "preceding", "following"], &["exclude", "no", "others"]),
    (&["row", "preceding", "following"], &["exclude", "group"]),
    (&["row", "preceding", "following"], &["exclude", "ties"]),
    (&["by"], &["distinct"]),
    (&["for"], &["no", "key"]),
    (&["for"], &["key"]),
    (&["between"], &["symmetric"]),
    (&["order"], &["siblings"]),
    (&["(", ","], &["variadic"]),
    (&[], &["omit", "quotes", "on", "scalar", "string"]),
    (&[], &["omit", "quotes"]),
    (&[], &["keep", "quotes"]),
    (&[], &["with", "array", "wrapper"]),
    (&[], &["with", "wrapper"]),
    (&[], &["with", "conditional", "array", "wrapper"]),
    (&[], &["with", "unconditional", "array", "wrapper"]),
    (&[], &["without", "array", "wrapper"]),
];

fn ignored_phrase(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    let (_, phrase) = IGNORED_PHRASES.iter().find(|(before, phrase)| {
        starts_with(rest, phrase) && (before.is_empty() || follows(done, before))
    })?;
    delete_tokens(phrase.len())
}

/// `from north-sea-42.rigs.wells`: the project is one name.
fn dashed_path(done: &Tokens, rest: &Tokens, dialect: &Dialect) -> Option<Edit> {
    if !dialect.dashed_paths
        || rest.get(1)?.token != Token::Minus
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
    Some(Edit {
        consumed: used,
        replacement: vec![TokenWithSpan::new(Token::make_word(&text, Some('`')), span)],
    })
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
    Some(Edit { consumed: used, replacement: vec![rest[0].clone()] })
}

/// `rows from (f(a), g(b))` zips its functions, as `unnest(f(a), g(b))` does.
fn rows_from(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    (starts_with(rest, &["rows", "from", "("]) && follows(done, &["from", "join", "lateral", ","]))
        .then(|| Edit { consumed: 2, replacement: vec![word(&rest[0], "unnest")] })
}

/// The alias that stands for `.*` after a value in brackets.
pub const STAR_ALIAS: &str = "*";

/// `(f(x)).*` becomes `(f(x)) as *`, which the binder expands.
fn composite_star(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    let has_modifier = || {
        rest.get(2)
            .is_some_and(|next| ["except", "replace", "exclude"].iter().any(|word| is(next, word)))
    };
    (starts_with(rest, &[".", "*"]) && follows(done, &[")"]) && !has_modifier()).then(|| Edit {
        consumed: 2,
        replacement: vec![word(&rest[0], "as"), word(&rest[1], STAR_ALIAS)],
    })
}

/// `a isnull` is `a is null`.
fn null_test(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    (is(&rest[0], "isnull")
        && !starts_with(&rest[1..], &["("])
        && !follows(done, &["as", ".", ",", "(", "select"]))
    .then(|| Edit { consumed: 1, replacement: vec![word(&rest[0], "is"), word(&rest[0], "null")] })
}

/// `xmlelement(name a, …)`: the name is a constant.
fn xml_name(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    (is(&rest[0], "name")
        && rest.len() > 2
        && follows(done, &["("])
        && follows(&done[..done.len() - 1], &["xmlelement", "xmlpi"]))
    .then(|| Edit { consumed: 2, replacement: vec![word(&rest[0], "null")] })
}

/// `fetch first (3) rows`, as dumps write it.
fn bracketed_count(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    let is_count = is(&rest[0], "(")
        && follows(done, &["first", "next"])
        && follows(&done[..done.len() - 1], &["fetch"]);
    (is_count && group_length(rest)? == 3)
        .then(|| Edit { consumed: 3, replacement: vec![rest[1].clone()] })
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
        Edit {
            consumed: 1,
            replacement: vec![
                word(at, "select"),
                token_at(at, Token::Mul),
                word(at, "from"),
                at.clone(),
            ],
        }
    })
}

/// `cast(a as array(row(b int)))`: the whole type becomes one quoted name, and we read it ourselves.
fn nested_type(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    let is_type = follows(done, &["as"])
        && ["array", "row", "map", "nullable", "tuple", "object"]
            .iter()
            .any(|word| is(&rest[0], word));
    let used = 1 + group_length(rest.get(1..).filter(|_| is_type)?)?;
    if !is(rest.get(used)?, ")") || starts_with(&rest[2..], &["select"]) {
        return None;
    }
    let words: Vec<_> = rest[..used].iter().map(|token| token.token.to_string()).collect();
    Some(Edit {
        consumed: used,
        replacement: vec![token_at(&rest[0], Token::make_word(&words.join(" "), Some('`')))],
    })
}

/// `next value for s` becomes `nextval()`.
fn next_value(_: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    starts_with(rest, &["next", "value", "for"]).then(|| Edit {
        consumed: 3 + super::name_length(&rest[3..]),
        replacement: words(&rest[0], "nextval ( )"),
    })
}

/// `assert.true(…)`: after a dot it is a name.
fn keyword_member(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    (follows(done, &["."]) && ["true", "false", "null"].iter().any(|name| is(&rest[0], name))).then(
        || Edit {
            consumed: 1,
            replacement: vec![token_at(
                &rest[0],
                Token::make_word(&rest[0].token.to_string(), Some('`')),
            )],
        },
    )
}

/// `c%notfound` and `where current of c` read a cursor's state, which has no lineage.
fn cursor_state(_: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    let is_state = rest.get(1)?.token == Token::Mod
        && ["found", "notfound", "rowcount", "isopen"]
            .iter()
            .any(|state| starts_with(&rest[2..], &[state]));
    (is_state || starts_with(rest, &["current", "of"]) && rest.len() > 2)
        .then(|| Edit { consumed: 3, replacement: vec![word(&rest[0], "null")] })
}

/// `insert … select 1 on conflict …` needs a clause between the two.
fn bare_upsert(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    if !starts_with(rest, &["on", "conflict"]) {
        return None;
    }
    let clause = same_level(done).find(|token| {
        ["select", "from", "where", "values", "limit", "by"].iter().any(|word| is(token, word))
    })?;
    is(clause, "select")
        .then(|| Edit { consumed: 1, replacement: words(&rest[0], "where true on") })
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
