//! The one place that gets round syntax which sqlparser lacks. It edits tokens and never text, so
//! positions survive, and each edit keeps the lineage that the original has.

mod budget;
mod common;
mod functions;
mod pattern;
mod queries;
mod spans;
mod special;
mod streams;
mod variables;

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use sqlparser::tokenizer::{Token, TokenWithSpan};

pub use pattern::Pattern;
use pattern::Test;
use spans::{name_length, same_level, value_length};

use super::Dialect;

/// What rewrites write for syntax that has no place in sqlparser's trees. No SQL can spell these names.
pub mod marker {
    /// The alias that stands for `.*` after a value in brackets.
    pub const STAR: &str = "*";
    /// A call that stands for the column at a position.
    pub const COLUMN: &str = "#column";
    /// A call that lists the only columns which a PIVOT or a union by name keeps.
    pub const ONLY: &str = "#only";
    /// A union by name keeps the columns of its left side, or those that both have.
    pub const LEFT: &str = "#left";
    pub const INNER: &str = "#inner";
    /// The rest of an INSERT's list are the columns that it leaves out.
    pub const EXCEPT: &str = "#except";
}

type Tokens = [TokenWithSpan];

/// Replaces the last `taken_back` processed tokens, and the first `consumed` of the others.
struct Edit {
    taken_back: usize,
    consumed: usize,
    replacement: Vec<TokenWithSpan>,
}

impl Edit {
    fn new(consumed: usize, replacement: Vec<TokenWithSpan>) -> Self {
        Self { taken_back: 0, consumed, replacement }
    }
}

/// A rule sees the tokens already processed and the remaining ones.
type Rule = fn(&Tokens, &Tokens, &Dialect) -> Option<Edit>;

/// The name by which a grammar's `rewrites` asks for a rule, and the tokens at which the rule may apply.
type NamedRule = (&'static str, &'static str, Rule);

#[derive(Clone, Copy)]
enum Candidate {
    Rule(Rule),
    /// An index into the dialect's patterns.
    Pattern(usize),
}

const WORD_BUCKETS: usize = 512;
const BUCKETS: usize = WORD_BUCKETS + 128;

/// A cheap hash of a token: of a word's first letter and length, or else of its kind.
fn bucket(token: &Token) -> usize {
    match token {
        Token::Word(word) => {
            let first = word.value.bytes().next().unwrap_or(0);
            usize::from(first & 31) << 4 | word.value.len().min(15)
        }
        other => {
            WORD_BUCKETS
                + FxBuildHasher.hash_one(std::mem::discriminant(other)) as usize
                    % (BUCKETS - WORD_BUCKETS)
        }
    }
}

/// A dialect's rules and patterns by the bucket of their first token, so that most tokens try none.
#[derive(Default)]
pub struct Rewrites(Vec<Vec<Candidate>>);

impl Rewrites {
    pub fn of(dialect: &Dialect) -> Self {
        let mut table = vec![Vec::new(); BUCKETS];
        let mut add = |start: &Test, candidate| match start {
            Test::Is(token) => table[bucket(token)].push(candidate),
            Test::Word => table[..WORD_BUCKETS].iter_mut().for_each(|own| own.push(candidate)),
            Test::Edge | Test::Operand => {}
        };
        let rules =
            [special::RULES, queries::RULES, functions::RULES, streams::RULES, common::RULES];
        for &(_, starts, rule) in
            rules.concat().iter().filter(|rule| dialect.words.rewrites.has(rule.0))
        {
            for start in starts.split(' ') {
                add(&Test::parse(start), Candidate::Rule(rule));
            }
        }
        for (index, pattern) in dialect.patterns.iter().enumerate() {
            for start in pattern.starts() {
                add(start, Candidate::Pattern(index));
            }
        }
        Self(table)
    }
}

pub struct Rewritten {
    pub tokens: Vec<TokenWithSpan>,
    /// The words that patterns took for keywords.
    pub keywords: Vec<TokenWithSpan>,
}

/// `None` if it takes too much work.
pub fn statement(tokens: Vec<TokenWithSpan>, dialect: &Dialect) -> Option<Rewritten> {
    budget::renew();
    Some(apply(tokens, dialect)).filter(|_| budget::is_left())
}

fn rewrite(tokens: Vec<TokenWithSpan>, dialect: &Dialect) -> Vec<TokenWithSpan> {
    apply(tokens, dialect).tokens
}

fn apply(tokens: Vec<TokenWithSpan>, dialect: &Dialect) -> Rewritten {
    let mut keywords = Vec::new();
    let mut edit_at = |done: &Tokens, rest: &Tokens| {
        let candidates = dialect.rewrites.0[bucket(&rest[0].token)].iter();
        candidates.take_while(|_| budget::is_left()).find_map(|candidate| match *candidate {
            Candidate::Rule(rule) => rule(done, rest, dialect),
            Candidate::Pattern(index) => {
                let pattern = &dialect.patterns[index];
                let edit = pattern.edit(done, rest, dialect)?;
                keywords.extend(
                    rest[..edit.consumed]
                        .iter()
                        .filter(|token| pattern.has_keyword(token))
                        .cloned(),
                );
                Some(edit)
            }
        })
    };
    let found = |at| Some((at, edit_at(&tokens[..at], &tokens[at..])?));
    let Some((first, edit)) = (0..tokens.len()).find_map(found) else {
        return Rewritten { tokens, keywords };
    };
    let mut done = Vec::with_capacity(tokens.len() + 8);
    let (mut rest, mut next) = (tokens.into_iter(), Some(edit));
    done.extend(rest.by_ref().take(first));
    while !rest.as_slice().is_empty() {
        match next.take().or_else(|| edit_at(&done, rest.as_slice())) {
            Some(Edit { taken_back, consumed, replacement }) => {
                budget::spend(budget::COPY * replacement.len());
                rest.nth(consumed - 1);
                done.truncate(done.len() - taken_back);
                done.extend(replacement);
            }
            None => done.extend(rest.next()),
        }
    }
    Rewritten { tokens: done, keywords }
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
    tokens.first().filter(|first| first.token == Token::LParen)?;
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        depth += i32::from(token.token == Token::LParen) - i32::from(token.token == Token::RParen);
        depth == 0
    });
    budget::spend(end.unwrap_or(tokens.len()));
    let end = end?;
    (end > 0).then_some(end + 1)
}

fn token_at(model: &TokenWithSpan, token: Token) -> TokenWithSpan {
    TokenWithSpan::new(token, model.span)
}

fn word(model: &TokenWithSpan, text: &str) -> TokenWithSpan {
    token_at(model, Token::make_word(text, None))
}

fn delete_tokens(used: usize) -> Option<Edit> {
    Some(Edit::new(used, Vec::new()))
}

/// Synthesizes words and brackets, all with the span of `at`.
fn words(at: &TokenWithSpan, text: &str) -> Vec<TokenWithSpan> {
    let token = |text| match text {
        "(" => token_at(at, Token::LParen),
        ")" => token_at(at, Token::RParen),
        "*" => token_at(at, Token::Mul),
        "," => token_at(at, Token::Comma),
        _ => word(at, text),
    };
    text.split(' ').map(token).collect()
}
