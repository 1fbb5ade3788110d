//! Parses a range of SQL with sqlparser, within limits, and reports errors without quoting values.

use std::ops::Range;

use sqlparser::ast;
use sqlparser::dialect::Dialect as Grammar;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::lex::{Kind, Lexeme};
use super::snippet::{Fragment, Snippet};
use super::{Code, Problem, grammar, rewrite, tokens};
use crate::ledger::GapCode;
use crate::limits;

/// A tree, and the tokens that it was made from.
pub struct Parsed<T> {
    pub tree: T,
    pub tokens: Vec<TokenWithSpan>,
    /// The words that rewrites took for keywords.
    pub keywords: Vec<TokenWithSpan>,
}

impl<T> std::ops::Deref for Parsed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.tree
    }
}

pub fn query(code: &Code, snippet: &Snippet) -> Result<Parsed<Box<ast::Query>>, Problem> {
    parse(code, snippet, |parser| parser.parse_query())
}

pub fn statement(code: &Code, snippet: &Snippet) -> Result<Parsed<Box<ast::Statement>>, Problem> {
    parse(code, snippet, |parser| parser.parse_statement().map(Box::new))
}

pub fn expression(code: &Code, range: Range<usize>) -> Result<Parsed<ast::Expr>, Problem> {
    parse(code, &range.into(), |parser| parser.parse_expr())
}

/// The lexemes of a statement, unless it is past a limit or holds a quote that never closes.
pub fn lexemes(code: &Code, range: Range<usize>) -> Result<Vec<Lexeme>, Problem> {
    let mut lexemes = Vec::with_capacity((range.len() / 4).min(limits::STATEMENT_TOKENS));
    // sqlparser reports deep CASE and NOT as errors of syntax, so depth is counted here.
    let mut depth = 0usize;
    let mut negations = 0;
    for lexeme in code.lex(range.clone()) {
        match lexeme.kind {
            Kind::Symbol(b'(' | b'[' | b'{') => depth += 1,
            Kind::Symbol(b')' | b']' | b'}') => depth = depth.saturating_sub(1),
            Kind::Word if lexeme.is(code.sql, "case") => depth += 1,
            Kind::Word if lexeme.is(code.sql, "end") => depth = depth.saturating_sub(1),
            Kind::Unclosed => {
                let message = "a quote or comment opens here and is never closed";
                return Err(Problem::new(GapCode::Parse, lexeme.start as usize, message));
            }
            _ => {}
        }
        negations = if lexeme.is(code.sql, "not") { negations + 1 } else { 0 };
        if depth + negations > limits::NESTING {
            return Err(Problem::too_deep(lexeme.start as usize));
        }
        if lexemes.len() == limits::STATEMENT_TOKENS {
            let message = format!("the statement has more than {} tokens", lexemes.len());
            return Err(Problem::new(GapCode::Limit, range.start, message));
        }
        lexemes.push(lexeme);
    }
    Ok(lexemes)
}

/// Tries the dialect's parsers in turn: each lacks some syntax that another has.
fn parse<T>(
    code: &Code,
    snippet: &Snippet,
    read: impl Fn(&mut Parser) -> Result<T, ParserError>,
) -> Result<Parsed<T>, Problem> {
    let range = snippet.range();
    let mut lexemes = Vec::new();
    let mut tokens = Vec::new();
    for bit in &snippet.fragments {
        match bit {
            Fragment::Source(range) => {
                let own = self::lexemes(code, range.clone())?;
                tokens::push(&mut tokens, code.sql, &own, code.dialect);
                if lexemes.is_empty() { lexemes = own } else { lexemes.extend(own) }
            }
            Fragment::Words(sql) => {
                let (first, at) = (tokens.len(), snippet.start as u32);
                let own: Vec<_> = Code { sql, ..*code }.lex(0..sql.len()).collect();
                tokens::push(&mut tokens, sql, &own, code.dialect);
                for token in tokens[first..].iter_mut() {
                    token.span = tokens::span(at, at);
                }
            }
        }
    }
    let too_large =
        || Problem::new(GapCode::Limit, range.start, "the statement is too large to follow");
    let rewrite::Rewritten { mut tokens, keywords } =
        rewrite::statement(tokens, code.dialect).ok_or_else(too_large)?;
    let has_arrow = tokens.iter().any(|token| token.token == Token::Arrow);
    let mut furthest = range.start;
    let mut refusing = Vec::new();
    for name in &code.dialect.parsers {
        let Some(grammar) = grammar::named(name, code.dialect, has_arrow) else { continue };
        let mut parser = parser(&*grammar, tokens);
        match read(&mut parser) {
            Ok(tree) if parser.peek_token_ref().token == Token::EOF => {
                return Ok(Parsed { tree, tokens: parser.into_tokens(), keywords });
            }
            Ok(_) => {
                furthest = furthest.max(offset_of(parser.peek_token_ref()).unwrap_or(range.end))
            }
            Err(ParserError::RecursionLimitExceeded) => return Err(Problem::too_deep(range.start)),
            Err(_) => refusing.push(name),
        }
        tokens = parser.into_tokens();
    }
    // sqlparser reports an error's position only if tokens have line numbers, so parse again with
    // them.
    for token in tokens.iter_mut() {
        token.span.start.line = token.span.start.column;
    }
    for name in refusing {
        let Some(grammar) = grammar::named(name, code.dialect, has_arrow) else { continue };
        let mut parser = parser(&*grammar, tokens);
        furthest = furthest
            .max(read(&mut parser).err().as_ref().and_then(error_offset).unwrap_or(range.end));
        tokens = parser.into_tokens();
    }
    Err(unexpected(code, &lexemes, furthest))
}

fn parser(grammar: &dyn Grammar, tokens: Vec<TokenWithSpan>) -> Parser<'_> {
    Parser::new(grammar)
        .with_recursion_limit(limits::NESTING * 3)
        .with_tokens_with_locations(tokens)
}

fn offset_of(token: &TokenWithSpan) -> Option<usize> {
    tokens::offset(token.span).map(|offset| offset as usize)
}

/// sqlparser gives its position only as text. The rest of its message may quote a secret.
fn error_offset(error: &ParserError) -> Option<usize> {
    let message = error.to_string();
    let line = message.rsplit_once(" at Line: ")?.1.split_once(',')?.0;
    line.parse::<usize>().ok()?.checked_sub(1)
}

/// Says what stands where parsing stopped. Only keywords and punctuation are quoted, because any
/// other word may be a value.
pub fn unexpected(code: &Code, lexemes: &[Lexeme], offset: usize) -> Problem {
    let Some(lexeme) = lexemes.iter().find(|lexeme| lexeme.end as usize > offset) else {
        let last = lexemes.last().map_or(offset, |last| last.start as usize);
        return Problem::new(GapCode::Parse, last, "the statement ends too early");
    };
    let text = lexeme.text(code.sql);
    let what = match lexeme.kind {
        Kind::Symbol(b'{') if code.sql[lexeme.end as usize..].starts_with('%') => {
            "template tag".into()
        }
        Kind::Symbol(_) => format!("`{text}`"),
        Kind::Word if is_keyword(text) => format!("`{}`", text.to_lowercase()),
        Kind::Word | Kind::Quoted => "name".into(),
        Kind::Template => "placeholder".into(),
        Kind::String | Kind::Number | Kind::Unclosed => "value".into(),
    };
    Problem::new(GapCode::Parse, lexeme.start as usize, format!("unexpected {what}"))
}

pub fn is_keyword(word: &str) -> bool {
    sqlparser::keywords::ALL_KEYWORDS.binary_search(&&*word.to_uppercase()).is_ok()
}
