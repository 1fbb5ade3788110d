//! Converts lexemes into sqlparser's tokens. A token's `column` holds its byte offset plus one, so
//! that each name in the tree has an exact position. Its `line` is 0, which stops sqlparser from
//! formatting a location into the error of each alternative that it tries and discards.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use sqlparser::keywords::{ALL_KEYWORDS, ALL_KEYWORDS_INDEX, Keyword};
use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan, Word};

use super::dialect::Dialect;
use super::lex::{Kind, Lexeme};

pub fn span(start: u32, end: u32) -> Span {
    let location = |offset| Location::new(0, u64::from(offset) + 1);
    Span::new(location(start), location(end))
}

/// The byte offset where a span starts, unless the parser made it up.
pub fn offset(span: Span) -> Option<u32> {
    span.start.column.checked_sub(1).map(|offset| offset as u32)
}

pub fn push(tokens: &mut Vec<TokenWithSpan>, sql: &str, lexemes: &[Lexeme], dialect: &Dialect) {
    tokens.reserve(lexemes.len());
    let mut rest = lexemes;
    while let [lexeme, ..] = *rest {
        let text = lexeme.text(sql);
        let (token, used) = match lexeme.kind {
            Kind::Word if text.starts_with('$') && !dialect.numbered_columns => {
                (Token::Placeholder(text.into()), 1)
            }
            // After a value, a colon starts a path and no variable.
            Kind::Word
                if text.starts_with(':')
                    && tokens.last().is_some_and(|last| ends_value(&last.token)) =>
            {
                tokens.push(TokenWithSpan::new(Token::Colon, span(lexeme.start, lexeme.start + 1)));
                (Token::make_word(&text[1..], None), 1)
            }
            Kind::Word | Kind::Template => (word(text), 1),
            Kind::Quoted => {
                let quote = text.chars().next();
                (Token::make_word(&lexeme.content(sql), quote), 1)
            }
            Kind::String | Kind::Unclosed => (Token::SingleQuotedString(lexeme.content(sql)), 1),
            Kind::Number => (Token::Number(text.into(), false), 1),
            Kind::Symbol(_) => {
                let after_value = tokens.last().is_some_and(|last| ends_value(&last.token));
                let parameter = if after_value { None } else { parameter(sql, rest) };
                parameter.unwrap_or_else(|| operator(sql, rest, dialect))
            }
        };
        tokens.push(TokenWithSpan::new(token, span(lexeme.start, rest[used - 1].end)));
        rest = &rest[used..];
    }
}

/// As `Token::make_word`, whose search for the keyword takes five times as long.
fn word(text: &str) -> Token {
    /// A case-insensitive hash.
    fn key(text: &str) -> u64 {
        text.bytes()
            .fold(0, |key: u64, byte| key.wrapping_mul(131).wrapping_add(u64::from(byte | 0x20)))
    }
    static KEYWORDS: LazyLock<FxHashMap<u64, usize>> = LazyLock::new(|| {
        ALL_KEYWORDS.iter().enumerate().map(|(index, word)| (key(word), index)).collect()
    });
    match KEYWORDS.get(&key(text)) {
        Some(&index) if !ALL_KEYWORDS[index].eq_ignore_ascii_case(text) => {
            Token::make_word(text, None)
        }
        found => {
            let keyword = found.map_or(Keyword::NoKeyword, |&index| ALL_KEYWORDS_INDEX[index]);
            Token::Word(Word { value: text.into(), quote_style: None, keyword })
        }
    }
}

pub fn ends_value(token: &Token) -> bool {
    use sqlparser::keywords::Keyword::*;
    match token {
        Token::Word(word) => !matches!(
            word.keyword,
            SELECT
                | WHERE
                | AND
                | OR
                | NOT
                | ON
                | IN
                | LIKE
                | ILIKE
                | BETWEEN
                | WHEN
                | THEN
                | ELSE
                | LIMIT
                | OFFSET
                | BY
                | INTERVAL
                | HAVING
                | ZONE
                | DISTINCT
                | CASE
                | FROM
                | JOIN
                | INTO
                | AS
                | UPDATE
                | TOP
                | RETURNING
                | IS
                | ESCAPE
                | MATCH
                | GLOB
                | REGEXP
                | RLIKE
                | QUALIFY
                | FIRST
                | NEXT
                | USING
        ),
        Token::Number(..) | Token::SingleQuotedString(_) | Token::Placeholder(_) => true,
        other => matches!(other, Token::RParen | Token::RBracket),
    }
}

/// `?`, `%s`, `%(name)s` and psql's `:'name'`, where a value is expected.
fn parameter(sql: &str, rest: &[Lexeme]) -> Option<(Token, usize)> {
    let kinds: Vec<_> = match rest[0].kind {
        Kind::Symbol(b'?' | b'%' | b':') => {
            let touching = rest.windows(2).take(4).take_while(|pair| pair[0].end == pair[1].start);
            std::iter::once(rest[0].kind).chain(touching.map(|pair| pair[1].kind)).collect()
        }
        _ => return None,
    };
    use Kind::{Number, Quoted, String, Symbol, Word};
    let used = match kinds[..] {
        [Symbol(b'%'), Symbol(b'('), Word, Symbol(b')'), Word] => 5,
        [Symbol(b'?'), Number, ..]
        | [Symbol(b'%'), Word, ..]
        | [Symbol(b':'), String | Quoted, ..] => 2,
        [Symbol(b'?'), ..] => 1,
        _ => return None,
    };
    let text = &sql[rest[0].start as usize..rest[used - 1].end as usize];
    Some((Token::Placeholder(text.into()), used))
}

fn operator(sql: &str, rest: &[Lexeme], dialect: &Dialect) -> (Token, usize) {
    if let Kind::Symbol(b',' | b'.' | b'(' | b')') = rest[0].kind
        && let Some(token) = symbol(rest[0].text(sql))
    {
        return (token, 1);
    }
    let start = rest[0].start as usize;
    let joins = |(index, lexeme): &(usize, &Lexeme)| {
        lexeme.start as usize == start + index
            && matches!(lexeme.kind, Kind::Symbol(byte) if b"+-*/<>=~!@#%^&|?:".contains(&byte))
    };
    let run = &sql[start..start + rest.iter().take(4).enumerate().take_while(joins).count().max(1)];
    let stands_alone = sql[start + run.len()..].starts_with(' ') && !run.ends_with(['?', '-', '+']);
    if run.len() > 1 && dialect.lexis.custom_operators && stands_alone && symbol(run).is_none() {
        return (Token::CustomBinaryOperator(run.into()), run.len());
    }
    let known = (1..=run.len()).rev().find_map(|length| Some((symbol(&run[..length])?, length)));
    known.unwrap_or_else(|| (Token::Char(run.chars().next().unwrap_or(' ')), 1))
}

pub fn symbol(text: &str) -> Option<Token> {
    use Token::*;
    Some(match text {
        "," => Comma,
        "." => Period,
        "(" => LParen,
        ")" => RParen,
        "[" => LBracket,
        "]" => RBracket,
        "{" => LBrace,
        "}" => RBrace,
        ";" => SemiColon,
        "=" | "==" => Eq,
        "<>" | "!=" | "^=" => Neq,
        "<" => Lt,
        ">" => Gt,
        "<=" => LtEq,
        ">=" => GtEq,
        "<=>" => Spaceship,
        "+" => Plus,
        "-" => Minus,
        "*" => Mul,
        "/" => Div,
        "//" => DuckIntDiv,
        "%" => Mod,
        "||" => StringConcat,
        ":" => Colon,
        "::" | "?::" => DoubleColon,
        ":=" => Assignment,
        "=>" => RArrow,
        "&" => Ampersand,
        "&&" => Overlap,
        "|" => Pipe,
        "|>" => VerticalBarRightAngleBracket,
        "^" | "**" => Caret,
        "#" => Sharp,
        "~" => Tilde,
        "~*" => TildeAsterisk,
        "!~" => ExclamationMarkTilde,
        "!~*" => ExclamationMarkTildeAsterisk,
        "~~" => DoubleTilde,
        "~~*" => DoubleTildeAsterisk,
        "!~~" => ExclamationMarkDoubleTilde,
        "!~~*" => ExclamationMarkDoubleTildeAsterisk,
        "<<" => ShiftLeft,
        ">>" => ShiftRight,
        "!" => ExclamationMark,
        "@" => AtSign,
        "->" => Arrow,
        "->>" => LongArrow,
        "#>" => HashArrow,
        "#>>" => HashLongArrow,
        "#-" => HashMinus,
        "@>" => AtArrow,
        "<@" => ArrowAt,
        "@?" => AtQuestion,
        "@@" => AtAt,
        "?" => Question,
        "?&" => QuestionAnd,
        "?|" => QuestionPipe,
        _ => return None,
    })
}
