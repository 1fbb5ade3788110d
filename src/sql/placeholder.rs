//! Placeholders, for readers whose SQL has parts that are not known: `${name}` stands for a value
//! or a name, `${name}(…)` for an unknown function, and `${*}` for a table's unlisted columns.

use std::ops::Range;

use super::lex::{Kind, Lexeme, Lexer};
use super::{Code, Dialect, Locator, parse, split};
use crate::catalog::Name;
use crate::ledger;

/// What the grammar expects at a placeholder.
#[derive(Clone, Copy, PartialEq)]
pub enum SyntaxPosition {
    Value,
    Relation,
    Query,
    /// The start of a WITH whose other CTEs follow.
    With,
    /// The SQL before the placeholder is complete, so it stands for an optional clause.
    Clause,
    /// The end of a select list, where the placeholder may add columns.
    MoreColumns,
    /// A database or a schema.
    Qualifier,
    /// An alias, a type, or a part of any name.
    Name,
    /// Inside a string or a comment.
    Text,
}

const BEFORE_VALUE: &[&str] = &[
    "select", "distinct", "where", "and", "or", "not", "on", "when", "then", "else", "case", "by",
    "having", "qualify", "in", "is", "like", "ilike", "between", "limit", "offset", "interval",
];

/// The position of the placeholder at each offset, in ascending order.
pub fn placeholder_positions(
    sql: &str,
    offsets: &[usize],
    dialect: &Dialect,
) -> Vec<SyntaxPosition> {
    let lexemes: Vec<_> = Lexer::new(sql, 0..sql.len(), &dialect.lexis).collect();
    let position = |&offset: &usize| {
        let index = lexemes.partition_point(|lexeme| lexeme.end as usize <= offset);
        match lexemes.get(index).filter(|lexeme| lexeme.start as usize <= offset) {
            None | Some(Lexeme { kind: Kind::String | Kind::Unclosed, .. }) => SyntaxPosition::Text,
            Some(_)
                if lexemes.get(index + 1).is_some_and(|next| next.kind == Kind::Symbol(b'.')) =>
            {
                SyntaxPosition::Qualifier
            }
            Some(own)
                if own.kind == Kind::Template
                    && own.text(sql).matches('}').count() == 1
                    && own.text(sql).ends_with('}') =>
            {
                standalone_position(sql, &lexemes[..index], lexemes.get(index + 1))
            }
            Some(own)
                if own.kind == Kind::Quoted && sql[offset..own.end as usize].contains("}.") =>
            {
                SyntaxPosition::Qualifier
            }
            Some(_) => SyntaxPosition::Name,
        }
    };
    offsets.iter().map(position).collect()
}

fn standalone_position(sql: &str, before: &[Lexeme], next: Option<&Lexeme>) -> SyntaxPosition {
    let next_is = |words: &[&str]| next.is_some_and(|next| next.is_any(sql, words));
    let ends = next.is_none_or(|next| matches!(next.kind, Kind::Symbol(b')' | b';')))
        || next_is(&["union", "except", "intersect"]);
    match before {
        _ if before.iter().rev().take(8).all(|lexeme| lexeme.kind == Kind::Template) => {
            match next.map(|next| next.kind) {
                _ if ends => SyntaxPosition::Query,
                Some(Kind::Symbol(b',')) => SyntaxPosition::With,
                _ => SyntaxPosition::Clause,
            }
        }
        [.., word, open]
            if open.kind == Kind::Symbol(b'(')
                && word.is_any(sql, &["as", "from", "join", "exists", "all"]) =>
        {
            if next_is(&["select", "with"]) {
                SyntaxPosition::Clause
            } else {
                SyntaxPosition::Query
            }
        }
        [.., word, open] if open.kind == Kind::Symbol(b'(') && word.is(sql, "over") => {
            SyntaxPosition::Clause
        }
        [.., last] if last.is_any(sql, &["union", "all"]) && ends => SyntaxPosition::Query,
        [.., last] if last.is_any(sql, &["from", "join"]) => SyntaxPosition::Relation,
        [.., last] if last.is(sql, "as") || matches!(last.kind, Kind::Symbol(b'.' | b':')) => {
            SyntaxPosition::Name
        }
        [.., last] if last.is_any(sql, BEFORE_VALUE) => SyntaxPosition::Value,
        [.., last, star]
            if star.kind == Kind::Symbol(b'*')
                && (last.is(sql, "select") || matches!(last.kind, Kind::Symbol(b'.' | b','))) =>
        {
            SyntaxPosition::Clause
        }
        [.., last]
            if last.kind == Kind::Symbol(b')') && next.is_none() && ends_with_cte(sql, before) =>
        {
            SyntaxPosition::Query
        }
        [.., Lexeme { kind: Kind::Symbol(symbol), .. }] if !b")];".contains(symbol) => {
            SyntaxPosition::Value
        }
        _ if next_is(&["from"]) => SyntaxPosition::MoreColumns,
        _ => SyntaxPosition::Clause,
    }
}

/// Whether the text is a WITH that still lacks its query.
fn ends_with_cte(sql: &str, lexemes: &[Lexeme]) -> bool {
    let mut depth = 0;
    let selects = |lexeme: &Lexeme| {
        depth += i32::from(lexeme.kind == Kind::Symbol(b'('))
            - i32::from(lexeme.kind == Kind::Symbol(b')'));
        depth == 0 && lexeme.is(sql, "select")
    };
    lexemes.first().is_some_and(|first| first.is(sql, "with")) && !lexemes.iter().any(selects)
}

/// The placeholder for a table's unlisted columns, less these.
pub fn unlisted_columns(except: &[String]) -> String {
    let is_plain = |name: &&str| name.chars().all(|c| c.is_alphanumeric() || c == '_');
    let names: std::collections::BTreeSet<_> =
        except.iter().map(String::as_str).filter(is_plain).collect();
    format!("${{*{}}}", Vec::from_iter(names).join(","))
}

/// The names that such a placeholder leaves out, if this is one.
pub fn unlisted_exceptions(text: &str) -> Option<Vec<Name>> {
    let names = text.strip_prefix("${*")?.strip_suffix('}').filter(|names| !names.contains('}'))?;
    Some(names.split(',').filter(|name| !name.is_empty()).map(Name::new).collect())
}

pub fn contains_placeholder(name: &str) -> bool {
    name.starts_with('&') || name.starts_with("$(") || name.contains('{')
}

/// Whether a name is one placeholder and nothing else.
pub fn is_placeholder(name: &str) -> bool {
    let inside =
        name.trim_start_matches('$').strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
    inside.is_some_and(|inside| !inside.trim_end_matches('}').contains('}'))
}

pub fn is_expression(sql: &str, dialect: &Dialect) -> bool {
    struct Nowhere;
    impl Locator for Nowhere {
        fn position(&self, _: usize) -> ledger::Position {
            ledger::Position::start_of(&"".into())
        }
    }
    !dialect.words.date_parts.has(sql)
        && parse::expression(&Code { sql, dialect, locator: &Nowhere }, 0..sql.len()).is_ok()
}

/// The query of a model, which may have a semicolon, or statements that set things up before it.
pub fn last_statement(sql: &str, dialect: &Dialect) -> Range<usize> {
    let pieces = sql.contains(';').then(|| split(sql, dialect));
    pieces.and_then(|mut pieces| pieces.pop()).map_or(0..sql.len(), |piece| piece.range)
}

/// Whether some statement of a script fills a table from a query.
pub fn moves_data(sql: &str, dialect: &Dialect) -> bool {
    split(sql, dialect).into_iter().any(|piece| {
        let words: Vec<_> = Lexer::new(sql, piece.range, &dialect.lexis).collect();
        let has = |within: &[Lexeme], any: &[&str]| within.iter().any(|word| word.is_any(sql, any));
        let first = &words[..words.len().min(1)];
        let start = &words[..words.len().min(6)];
        let writes = has(first, &["insert", "merge", "update"])
            || (has(first, &["create"]) && has(start, &["table", "view"]));
        writes && has(&words, &["from", "using"])
    })
}

/// Whether a name needs quotes to be read as one.
pub fn is_reserved(name: &str) -> bool {
    use sqlparser::keywords::{
        ALL_KEYWORDS, ALL_KEYWORDS_INDEX, RESERVED_FOR_COLUMN_ALIAS, RESERVED_FOR_TABLE_ALIAS,
    };
    const STARTS_VALUE: &[&str] = &[
        "CASE", "NOT", "NULL", "TRUE", "FALSE", "DEFAULT", "USER", "INTERVAL", "DISTINCT", "ALL",
        "PRIOR", "LEVEL",
    ];
    let upper = name.to_ascii_uppercase();
    ALL_KEYWORDS.binary_search(&upper.as_str()).is_ok_and(|index| {
        let keyword = &ALL_KEYWORDS_INDEX[index];
        STARTS_VALUE.contains(&upper.as_str())
            || RESERVED_FOR_COLUMN_ALIAS.contains(keyword)
            || RESERVED_FOR_TABLE_ALIAS.contains(keyword)
    })
}
