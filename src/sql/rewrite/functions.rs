//! The token rewrites for calls and operators.

use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::spans::{around_open_bracket, find, item_end, item_so_far, items};
use super::{
    Edit, NamedRule, Tokens, follows, group_length, is, rewrite, starts_with, token_at, words,
};
use crate::limits;
use crate::sql::Dialect;

pub const RULES: &[NamedRule] = &[
    ("comparison", "=", comparison),
    ("json_arrow", "->", json_arrow),
    ("json_pairs", "json_object json_objectagg", json_pairs),
    ("conditional", "?", conditional),
    ("inner_alias", "as", inner_alias),
    ("number_suffix", "$number", number_suffix),
    ("apply", "apply", apply),
    ("script", "transform", script),
];

/// The words after which a value starts.
const BEFORE_VALUE: &[&str] = &[
    "select", "distinct", "where", "prewhere", "having", "by", "on", "when", "then", "else",
    "with", "set",
];

/// `f(a = 1)` compares, unless `f` stands in FROM. The parser would take `a` for the name of a parameter.
fn comparison(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    let (name, before) = done.split_last().filter(|_| rest[0].token == Token::Eq)?;
    if !matches!(name.token, Token::Word(_)) || !follows(before, &["(", ","]) {
        return None;
    }
    let (outside, inside) = around_open_bracket(before)?;
    let is_call = !follows(outside, &["partition", "as"])
        && !follows(outside.split_last()?.1, &["from", "join"])
        && !starts_with(inside, &["update"]);
    is_call.then(|| Edit::new(1, vec![token_at(&rest[0], Token::DoubleEq)]))
}

/// The letters in `0L` and `1.5BD` give the number's type.
fn number_suffix(_: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    let is_suffix = rest[0].span.end == rest.get(1)?.span.start
        && follows(&rest[..2], &["l", "s", "y", "d", "f", "bd"]);
    is_suffix.then(|| Edit::new(2, rest[..1].to_vec()))
}

/// `doc -> '$.a'` and `doc -> 0` read JSON. The parser would take them for lambdas.
fn json_arrow(done: &Tokens, rest: &Tokens, dialect: &Dialect) -> Option<Edit> {
    let goes_on = |next: &TokenWithSpan| {
        matches!(
            next.token,
            Token::Plus | Token::Minus | Token::Mul | Token::Div | Token::StringConcat
        )
    };
    let is_key = matches!(rest.get(1)?.token, Token::SingleQuotedString(_) | Token::Number(..));
    if rest[0].token != Token::Arrow || !is_key || rest.get(2).is_some_and(goes_on) {
        return None;
    }
    let brackets = usize::from(follows(done, &[")"]));
    let named = &done[..done.len() - brackets];
    if !matches!(named.last()?.token, Token::Word(_)) {
        return None;
    }
    let dots = named.iter().rev().skip(1).step_by(2).take_while(|token| is(token, ".")).count();
    let start = named.len().checked_sub(2 * dots + 1 + brackets)?;
    let is_call = matches!(done[..start].last().map(|last| &last.token), Some(Token::Word(_)))
        && !follows(&done[..start], BEFORE_VALUE);
    if brackets > 0 && (!is(&done[start], "(") || is_call) {
        return None;
    }
    let takes_lambda = |(outside, _): (&Tokens, _)| {
        outside.last().is_some_and(|name| dialect.words.lambda_takers.has(&name.token.to_string()))
    };
    if follows(&done[..start], &[","])
        && around_open_bracket(&done[..start]).is_some_and(takes_lambda)
    {
        return None;
    }
    let at = &rest[0];
    let call = [
        &words(at, "json_extract ("),
        &done[start..],
        &words(at, ","),
        &rest[1..2],
        &words(at, ")"),
    ];
    Some(Edit { taken_back: done.len() - start, ..Edit::new(2, call.concat()) })
}

/// `json_object(key 'a' value b, 'c': d absent on null)` is `json_object('a', b, 'c', d)`.
fn json_pairs(_: &Tokens, rest: &Tokens, dialect: &Dialect) -> Option<Edit> {
    const OPTIONS: &[&[&str]] = &[
        &["null", "on"],
        &["absent", "on"],
        &["returning"],
        &["with", "unique"],
        &["without", "unique"],
        &["format", "json"],
    ];
    if !follows(&rest[..1], &["json_object", "json_objectagg"]) {
        return None;
    }
    let end = group_length(&rest[1..])?;
    let (mut parts, mut has_pairs) = (Vec::new(), false);
    let is_separator = |at: &Tokens| {
        at[0].token == Token::Colon
            || is(&at[0], "value")
            || is(&at[0], "is") && !follows(&at[..at.len().min(2)], &["null", "not"])
    };
    for mut item in items(&rest[2..end]) {
        item = &item[..find(item, |at| OPTIONS.iter().any(|own| starts_with(at, own)))
            .unwrap_or(item.len())];
        let key =
            usize::from(starts_with(item, &["key"]) && item.len() > 3 && !is_separator(&item[1..]));
        let key_end = key + super::value_length(&item[key..]);
        match item.get(key_end..).filter(|value| value.len() > 1 && is_separator(value)) {
            Some(value) => {
                parts.extend([&item[key..key_end], &value[1..]]);
                has_pairs = true;
            }
            None => parts.extend(Some(item).filter(|item| !item.is_empty())),
        }
    }
    if !has_pairs {
        return None;
    }
    let parts: Vec<_> = parts.into_iter().map(|part| rewrite(part.to_vec(), dialect)).collect();
    let list = parts.join(&token_at(&rest[0], Token::Comma));
    Some(Edit::new(end + 1, [&rest[..2], &list, &rest[end..=end]].concat()))
}

/// `a ? b : c` is `if(a, b, c)`.
fn conditional(done: &Tokens, rest: &Tokens, dialect: &Dialect) -> Option<Edit> {
    let is_mark = |token: &TokenWithSpan| token.token == Token::Question;
    let mut item = &rest[..item_end(rest, true)];
    let cases = std::cell::Cell::new(0);
    item = &item[..find(item, |at| {
        let outside = cases
            .replace(cases.get() + i32::from(is(&at[0], "case")) - i32::from(is(&at[0], "end")))
            == 0;
        outside && follows(&at[..1], &["as", "asc", "desc", "when", "then", "else", "end"])
    })
    .unwrap_or(item.len())];
    if !is_mark(&rest[0]) || item.iter().filter(|token| is_mark(token)).count() > limits::NESTING {
        return None;
    }
    let open = std::cell::Cell::new(0);
    let colon = find(item, |at| {
        open.set(open.get() + i32::from(is_mark(&at[0])) - i32::from(at[0].token == Token::Colon));
        open.get() == 0
    })?;
    let (at, taken_back) = (&rest[0], item_so_far(done, BEFORE_VALUE));
    let call = [
        words(at, "if ("),
        done[done.len() - taken_back..].to_vec(),
        words(at, ","),
        rewrite(item[1..colon].to_vec(), dialect),
        words(at, ","),
        rewrite(item[colon + 1..].to_vec(), dialect),
        words(at, ")"),
    ];
    Some(Edit { taken_back, ..Edit::new(item.len(), call.concat()) })
}

/// `(a + 1 as b) * 2`: the parser takes such an alias only on an argument.
fn inner_alias(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    if !is(&rest[0], "as") || !is(rest.get(2)?, ")") {
        return None;
    }
    let (outside, inside) = around_open_bracket(done)?;
    let is_call = matches!(outside.last()?.token, Token::Word(_))
        && !follows(outside, BEFORE_VALUE)
        && !follows(outside, &["and", "or", "not"]);
    if is_call || find(inside, |at| is(&at[0], "select") || is(&at[0], ",")).is_some() {
        return None;
    }
    let call = [&words(&rest[0], "identity"), &done[outside.len()..], &rest[..1]];
    Some(Edit { taken_back: inside.len() + 1, ..Edit::new(1, call.concat()) })
}

/// `* apply(f)` is `f(columns(*))`.
fn apply(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    let (consumed, function) = match rest {
        [_, open, function, close, ..] if is(open, "(") && is(close, ")") => (4, function),
        [_, function, ..] if matches!(function.token, Token::Word(_)) => (2, function),
        _ => return None,
    };
    if !is(&rest[0], "apply") || !follows(done, &["*", ")"]) {
        return None;
    }
    let taken_back = item_so_far(done, BEFORE_VALUE);
    let mut item = done[done.len() - taken_back..].to_vec();
    if !item.iter().any(|token| is(token, "columns")) {
        item = [words(&rest[0], "columns ("), item, words(&rest[0], ")")].concat();
    }
    let call = [vec![function.clone()], words(function, "("), item, words(function, ")")];
    Some(Edit { taken_back, ..Edit::new(consumed, call.concat()) })
}

/// `transform(a, b) using 'program' as (c int, d)` may make each of its columns from any that it is given.
fn script(done: &Tokens, rest: &Tokens, dialect: &Dialect) -> Option<Edit> {
    let start = 1 + group_length(&rest[1..])
        .filter(|_| is(&rest[0], "transform") && follows(done, &["select"]))?;
    let clauses = &rest[start..start + find(&rest[start..], |at| is(&at[0], "from"))?];
    let using = find(clauses, |at| is(&at[0], "using"))?;
    let mut names = words(&rest[0], "key value");
    if let Some(alias) = find(&clauses[using..], |at| is(&at[0], "as")) {
        let list = &clauses[using + alias + 1..];
        let list = group_length(list).map_or(list, |end| &list[1..end - 1]);
        names = items(list).into_iter().filter_map(|item| item.first().cloned()).collect();
    }
    let names: Vec<_> = names.into_iter().map(|name| vec![name]).collect();
    let at = &rest[0];
    let call = [
        words(at, "script"),
        rewrite(rest[1..start].to_vec(), dialect),
        words(at, "as ("),
        names.join(&token_at(at, Token::Comma)),
        words(at, ")"),
    ];
    Some(Edit::new(start + clauses.len(), call.concat()))
}
