//! The rewrites that a grammar gives as data. `grammars/sql/common.toml` explains how they are written.

use serde::Deserialize;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::spans::{item_end, name_length, step, value_length};
use super::{Edit, Tokens, group_length, token_at};
use crate::sql::{Dialect, tokens};

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern {
    before: Vec<Element>,
    replaced: Vec<Element>,
    after: Vec<Element>,
    replacement: Vec<Piece>,
}

struct Element {
    kind: ElementKind,
    is_optional: bool,
}

enum ElementKind {
    AnyOf(Vec<Test>),
    /// Also holds at either end of the statement.
    NoneOf(Vec<Test>),
    Name,
    Group,
    Array,
    Value,
    List,
    Until,
    Rest,
}

/// A test of one token.
pub enum Test {
    Is(Token),
    Word,
    /// A token with which a value may end.
    Operand,
    /// The end of the statement, or its start.
    Edge,
}

enum Piece {
    Token(Token),
    /// What this element has matched.
    Matched(usize),
}

impl Test {
    pub fn parse(text: &str) -> Self {
        match text {
            "$word" => Self::Word,
            "$operand" => Self::Operand,
            "$edge" => Self::Edge,
            "$string" => Self::Is(Token::SingleQuotedString(String::new())),
            "$number" => Self::Is(Token::Number(String::new(), false)),
            _ => Self::Is(token_of(text)),
        }
    }

    fn holds(&self, token: Option<&TokenWithSpan>) -> bool {
        match (self, token.map(|token| &token.token)) {
            (Self::Edge, None) | (Self::Word, Some(Token::Word(_))) => true,
            (Self::Operand, Some(token)) => tokens::ends_value(token),
            (Self::Is(Token::Word(wanted)), Some(Token::Word(word))) => {
                word.quote_style.is_none() && word.value.eq_ignore_ascii_case(&wanted.value)
            }
            (Self::Is(wanted), Some(token)) => {
                std::mem::discriminant(wanted) == std::mem::discriminant(token)
            }
            _ => false,
        }
    }
}

fn token_of(text: &str) -> Token {
    match text.as_bytes() {
        [b'`', .., b'`'] => Token::make_word(text.trim_matches('`'), Some('`')),
        [b'0'..=b'9', ..] => Token::Number(text.into(), false),
        _ => tokens::symbol(text).unwrap_or_else(|| Token::make_word(text, None)),
    }
}

impl Element {
    fn parse(text: &str) -> Self {
        let bare = text.strip_suffix('?').filter(|bare| !bare.is_empty());
        let tests = |text: &str| match text {
            "|" => vec![Test::parse(text)],
            _ => text.split('|').map(Test::parse).collect(),
        };
        let kind = match bare.unwrap_or(text) {
            "$name" => ElementKind::Name,
            "$group" => ElementKind::Group,
            "$array" => ElementKind::Array,
            "$value" => ElementKind::Value,
            "$list" => ElementKind::List,
            "$until" => ElementKind::Until,
            "$rest" => ElementKind::Rest,
            text => match text.strip_prefix('!').filter(|rest| !rest.is_empty()) {
                Some(rest) => ElementKind::NoneOf(tests(rest)),
                None => ElementKind::AnyOf(tests(text)),
            },
        };
        Self { kind, is_optional: bare.is_some() }
    }

    fn takes(&self, token: Option<&TokenWithSpan>) -> bool {
        match &self.kind {
            ElementKind::AnyOf(tests) => tests.iter().any(|test| test.holds(token)),
            ElementKind::NoneOf(tests) => !tests.iter().any(|test| test.holds(token)),
            _ => false,
        }
    }

    /// How many tokens it matches. `next` is the element after it.
    fn length(&self, tokens: &Tokens, next: Option<&Self>) -> Option<usize> {
        let is_name = || matches!(tokens.first().map(|first| &first.token), Some(Token::Word(_)));
        let until = |stop: &dyn Fn(&Tokens) -> bool| {
            let mut length = step(tokens).unwrap_or(0);
            while let Some(more) = step(&tokens[length..]).filter(|_| !stop(&tokens[length..])) {
                length += more;
            }
            length
        };
        let length = match self.kind {
            ElementKind::Name => is_name().then(|| name_length(tokens)),
            ElementKind::Group => group_length(tokens),
            ElementKind::Array => tokens
                .first()
                .filter(|first| first.token == Token::LBracket)
                .and_then(|_| step(tokens)),
            ElementKind::Value => Some(value_length(tokens)),
            ElementKind::List => Some(item_end(tokens, false)),
            ElementKind::Until => {
                Some(until(&|rest| next.is_some_and(|next| next.takes(rest.first()))))
            }
            ElementKind::Rest => Some(until(&|_| false)),
            _ => self.takes(tokens.first()).then_some(tokens.len().min(1)),
        };
        length.or(self.is_optional.then_some(0))
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (pattern, replacement) = text.split_once("==>").unwrap_or((&text, ""));
        let (before, rest) = pattern.split_once("<<").unwrap_or(("", pattern));
        let (replaced, after) = rest.split_once(">>").unwrap_or((rest, ""));
        let [before, replaced, after] = [before, replaced, after]
            .map(|part| Vec::from_iter(part.split_whitespace().map(Element::parse)));
        let piece = |text: &str| match text.strip_prefix('$').map(str::parse::<usize>) {
            None => Some(Piece::Token(token_of(text))),
            Some(number) => {
                number.ok()?.checked_sub(1).filter(|&at| at < replaced.len()).map(Piece::Matched)
            }
        };
        let replacement = replacement.split_whitespace().map(piece).collect::<Option<_>>();
        let pattern = replacement.map(|replacement| Self { before, replaced, after, replacement });
        pattern.filter(|own| !own.starts().is_empty()).ok_or(format!("`{text}` is no pattern"))
    }
}

impl Pattern {
    /// The tokens at which it may match.
    pub fn starts(&self) -> &[Test] {
        match self.replaced.first() {
            Some(Element { kind: ElementKind::AnyOf(tests), is_optional: false }) => tests,
            _ => &[],
        }
    }

    /// Whether it takes this token for a keyword of its own.
    pub fn has_keyword(&self, token: &TokenWithSpan) -> bool {
        let is_it =
            |test: &Test| matches!(test, Test::Is(Token::Word(_))) && test.holds(Some(token));
        self.replaced.iter().any(
            |element| matches!(&element.kind, ElementKind::AnyOf(tests) if tests.iter().any(is_it)),
        )
    }

    pub(super) fn edit(&self, done: &Tokens, rest: &Tokens, dialect: &Dialect) -> Option<Edit> {
        let mut earlier = done.iter().rev();
        if !self.before.iter().rev().all(|element| element.takes(earlier.next())) {
            return None;
        }
        let mut elements = self.replaced.iter().chain(&self.after).peekable();
        let (mut at, mut matched) = (0, Vec::new());
        while let Some(element) = elements.next() {
            let length = element.length(&rest[at..], elements.peek().copied())?;
            matched.push(at..at + length);
            at += length;
        }
        let mut replacement = Vec::new();
        for piece in &self.replacement {
            match piece {
                Piece::Token(token) => replacement.push(token_at(&rest[0], token.clone())),
                Piece::Matched(index) => match &rest[matched[*index].clone()] {
                    [only] => replacement.push(only.clone()),
                    several => replacement.extend(super::rewrite(several.to_vec(), dialect)),
                },
            }
        }
        Some(Edit::new(matched[self.replaced.len() - 1].end, replacement))
    }
}
