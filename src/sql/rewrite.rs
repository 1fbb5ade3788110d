//! The one place that gets round syntax which sqlparser lacks. It edits tokens and never text, so
//! positions survive, and each edit keeps the lineage that the original has.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Span, Token, TokenWithSpan};

use super::dialect::Dialect;

type Tokens = [TokenWithSpan];

/// Replaces the first `used` tokens.
struct Edit {
    used: usize,
    with: Vec<TokenWithSpan>,
}

/// A rule looks at the tokens that are done and those to come, and may replace some of the latter.
type Rule = fn(&Tokens, &Tokens, &Dialect) -> Option<Edit>;

const RULES: &[Rule] =
    &[noise, dashed_path, conflict_target, rows_from, composite_star, bracketed_branch];

/// Phrases that bear on no lineage, each after the word that must come before it, if any.
const NOISE: &[(&[&str], &[&str])] = &[
    (&["row", "preceding", "following"], &["exclude", "current", "row"]),
    (&["row", "preceding", "following"], &["exclude", "no", "others"]),
    (&["row", "preceding", "following"], &["exclude", "group"]),
    (&["row", "preceding", "following"], &["exclude", "ties"]),
    (&["between"], &["symmetric"]),
    (&["order"], &["siblings"]),
    (&["(", ","], &["variadic"]),
];

pub fn rewrite(tokens: Vec<TokenWithSpan>, dialect: &Dialect) -> Vec<TokenWithSpan> {
    let edit_at =
        |done: &Tokens, rest: &Tokens| RULES.iter().find_map(|rule| rule(done, rest, dialect));
    let Some(first) = (0..tokens.len()).find(|&at| edit_at(&tokens[..at], &tokens[at..]).is_some())
    else {
        return tokens;
    };
    let mut rest = tokens.into_iter();
    let mut done: Vec<_> = rest.by_ref().take(first).collect();
    while !rest.as_slice().is_empty() {
        match edit_at(&done, rest.as_slice()) {
            Some(Edit { used, with }) => {
                rest.nth(used - 1);
                done.extend(with);
            }
            None => done.extend(rest.next()),
        }
    }
    done
}

/// Whether a token is this unquoted word or this punctuation.
fn is(token: &TokenWithSpan, text: &str) -> bool {
    match &token.token {
        Token::Word(word) => word.quote_style.is_none() && word.value.eq_ignore_ascii_case(text),
        Token::LParen => text == "(",
        Token::RParen => text == ")",
        Token::Comma => text == ",",
        Token::Period => text == ".",
        Token::Mul => text == "*",
        _ => false,
    }
}

fn starts(tokens: &Tokens, phrase: &[&str]) -> bool {
    tokens.len() >= phrase.len() && tokens.iter().zip(phrase).all(|(token, text)| is(token, text))
}

fn follows(done: &Tokens, any: &[&str]) -> bool {
    done.last().is_some_and(|last| any.iter().any(|text| is(last, text)))
}

/// The length of the bracketed group that the tokens start with.
fn group(tokens: &Tokens) -> Option<usize> {
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        depth += i32::from(token.token == Token::LParen) - i32::from(token.token == Token::RParen);
        depth == 0
    })?;
    (end > 0).then_some(end + 1)
}

fn like(model: &TokenWithSpan, token: Token) -> TokenWithSpan {
    TokenWithSpan::new(token, model.span)
}

fn word(model: &TokenWithSpan, text: &str) -> TokenWithSpan {
    like(model, Token::make_word(text, None))
}

fn noise(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    let (_, phrase) =
        NOISE.iter().find(|(before, phrase)| starts(rest, phrase) && follows(done, before))?;
    Some(Edit { used: phrase.len(), with: Vec::new() })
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
    Some(Edit { used, with: vec![TokenWithSpan::new(Token::make_word(&text, Some('`')), span)] })
}

/// `on conflict (lower(a))`: the target only picks an index.
fn conflict_target(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    if !(is(&rest[0], "conflict") && follows(done, &["on"])) {
        return None;
    }
    let target = &rest[1..1 + group(&rest[1..])?];
    target[1..].iter().any(|token| token.token == Token::LParen).then_some(())?;
    let used = rest.iter().position(|token| is(token, "do"))?;
    Some(Edit { used, with: vec![rest[0].clone()] })
}

/// `rows from (f(a), g(b))` zips its functions, as `unnest(f(a), g(b))` does.
fn rows_from(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    (starts(rest, &["rows", "from", "("]) && follows(done, &["from", "join", "lateral", ","]))
        .then(|| Edit { used: 2, with: vec![word(&rest[0], "unnest")] })
}

/// `(r).*` becomes `r.*`, where `r` is a plain name.
fn composite_star(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    let opens_item = |last: &TokenWithSpan| {
        matches!(&last.token, Token::Word(word) if word.keyword == Keyword::SELECT) || is(last, ",")
    };
    if !(is(&rest[0], "(") && done.last().is_some_and(opens_item)) {
        return None;
    }
    let inner =
        rest[1..].iter().take_while(|t| matches!(t.token, Token::Word(_) | Token::Period)).count();
    (inner > 0 && starts(&rest[1 + inner..], &[")", ".", "*"]))
        .then(|| Edit { used: inner + 2, with: rest[1..=inner].to_vec() })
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
    follows(rest.get(..=group(rest)?)?, OPERATORS).then(|| {
        let at = &rest[0];
        Edit {
            used: 1,
            with: vec![word(at, "select"), like(at, Token::Mul), word(at, "from"), at.clone()],
        }
    })
}
