//! The one place that gets round syntax which sqlparser lacks. It edits tokens and never text, so
//! positions survive, and each edit keeps the lineage that the original has.

mod common;
mod special;
mod streams;

use std::sync::LazyLock;

use sqlparser::tokenizer::{Token, TokenWithSpan};

pub use common::STAR_ALIAS;

use super::dialect::Dialect;

type Tokens = [TokenWithSpan];

/// Replaces the first `consumed` tokens.
struct Edit {
    consumed: usize,
    replacement: Vec<TokenWithSpan>,
}

/// A rule sees the tokens already processed and the remaining ones, and may replace a prefix of the
/// latter.
type Rule = fn(&Tokens, &Tokens, &Dialect) -> Option<Edit>;

/// Stands for any token that `-` or `%` follows.
const BEFORE_SIGN: &str = "-";

/// A cheap hash of a token, from its first letter and its length.
fn token_bucket(text: &str) -> usize {
    text.bytes().next().map_or(0, |first| usize::from(first & 31)) << 4 | text.len().min(15)
}

/// For each token bucket, a bit for each common rule that may start there.
static RULES_BY_BUCKET: LazyLock<[u32; 512]> = LazyLock::new(|| {
    let mut starts = [0; 512];
    for (place, (tokens, _)) in common::RULES.iter().enumerate() {
        for token in tokens.split(' ') {
            starts[token_bucket(token)] |= 1 << place;
        }
    }
    starts
});

pub fn rewrite(tokens: Vec<TokenWithSpan>, dialect: &Dialect) -> Vec<TokenWithSpan> {
    let own = special::RULES
        .iter()
        .chain(streams::RULES)
        .filter(|(name, _)| dialect.words.rewrites.has(name));
    let own: Vec<Rule> = own.map(|(_, rule)| *rule).collect();
    let buckets = &*RULES_BY_BUCKET;
    let edit_at = |done: &Tokens, rest: &Tokens| {
        let text = match &rest[0].token {
            Token::Word(word) => &word.value,
            Token::LParen => "(",
            Token::Period => ".",
            Token::DoubleColon | Token::Arrow | Token::RArrow | Token::Assignment => "",
            _ => return None,
        };
        let is_before_sign =
            rest.get(1).is_some_and(|next| matches!(next.token, Token::Minus | Token::Mod));
        let mut bits = buckets[token_bucket(text)]
            | if is_before_sign { buckets[token_bucket(BEFORE_SIGN)] } else { 0 };
        let common = std::iter::from_fn(|| {
            let (_, rule) = common::RULES.get(bits.trailing_zeros() as usize)?;
            bits &= bits - 1;
            Some(rule)
        });
        own.iter().chain(common).find_map(|rule| rule(done, rest, dialect))
    };
    let found = |at| Some((at, edit_at(&tokens[..at], &tokens[at..])?));
    let Some((first, Edit { consumed: used, replacement: with })) =
        (0..tokens.len()).find_map(found)
    else {
        return tokens;
    };
    let mut rest = tokens.into_iter();
    let mut done: Vec<_> = rest.by_ref().take(first).chain(with).collect();
    rest.nth(used - 1);
    while !rest.as_slice().is_empty() {
        match edit_at(&done, rest.as_slice()) {
            Some(Edit { consumed: used, replacement: with }) => {
                rest.nth(used - 1);
                done.extend(with);
            }
            None => done.extend(rest.next()),
        }
    }
    done
}

/// Whether a token is this unquoted word or this punctuation.
#[inline(always)]
fn is(token: &TokenWithSpan, text: &str) -> bool {
    match &token.token {
        Token::Word(word) => word.quote_style.is_none() && word.value.eq_ignore_ascii_case(text),
        Token::LParen => text == "(",
        Token::RParen => text == ")",
        Token::Comma => text == ",",
        Token::Period => text == ".",
        Token::Mul => text == "*",
        Token::Eq => text == "=",
        _ => false,
    }
}

#[inline(always)]
fn starts_with(tokens: &Tokens, phrase: &[&str]) -> bool {
    tokens.len() >= phrase.len() && tokens.iter().zip(phrase).all(|(token, text)| is(token, text))
}

#[inline(always)]
fn follows(done: &Tokens, any: &[&str]) -> bool {
    done.last().is_some_and(|last| any.iter().any(|text| is(last, text)))
}

/// The length of the bracketed group that the tokens start with.
fn group_length(tokens: &Tokens) -> Option<usize> {
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        depth += i32::from(token.token == Token::LParen) - i32::from(token.token == Token::RParen);
        depth == 0
    })?;
    (end > 0).then_some(end + 1)
}

fn token_at(model: &TokenWithSpan, token: Token) -> TokenWithSpan {
    TokenWithSpan::new(token, model.span)
}

fn word(model: &TokenWithSpan, text: &str) -> TokenWithSpan {
    token_at(model, Token::make_word(text, None))
}

fn delete_tokens(used: usize) -> Option<Edit> {
    Some(Edit { consumed: used, replacement: Vec::new() })
}

/// Synthesizes words and brackets, all with the span of `at`.
fn words(at: &TokenWithSpan, text: &str) -> Vec<TokenWithSpan> {
    let token = |text| match text {
        "(" => token_at(at, Token::LParen),
        ")" => token_at(at, Token::RParen),
        "*" => token_at(at, Token::Mul),
        _ => word(at, text),
    };
    text.split(' ').map(token).collect()
}

/// The processed tokens at the current bracket level, last first.
fn same_level(done: &Tokens) -> impl Iterator<Item = &TokenWithSpan> {
    let mut depth = 0;
    let levels = done.iter().rev().map_while(move |token| {
        depth += i32::from(token.token == Token::RParen) - i32::from(token.token == Token::LParen);
        (depth >= 0).then_some((depth, token))
    });
    levels.filter(|(depth, _)| *depth == 0).map(|(_, token)| token)
}

/// The length of the dotted name that the tokens start with.
fn name_length(tokens: &Tokens) -> usize {
    let dots =
        tokens.iter().skip(1).step_by(2).take_while(|token| token.token == Token::Period).count();
    (1 + 2 * dots).min(tokens.len())
}

/// The length of a value that is made of literals, names, calls, sums and casts.
fn value_length(tokens: &Tokens) -> usize {
    let mut length = 0;
    loop {
        let rest = &tokens[length..];
        let is_typed =
            ["timestamp", "date", "interval"].iter().any(|kind| starts_with(rest, &[kind]))
                && !starts_with(&rest[1..], &["("]);
        length += group_length(rest).unwrap_or_else(|| {
            let name = name_length(rest)
                + usize::from(is_typed)
                + usize::from(starts_with(rest, &["interval"]));
            name + rest.get(name..).and_then(group_length).unwrap_or(0)
        });
        match tokens.get(length).map(|next| &next.token) {
            Some(Token::Plus | Token::Minus | Token::Mul | Token::Div | Token::DoubleColon) => {
                length += 1
            }
            _ => return length.min(tokens.len()),
        }
    }
}
