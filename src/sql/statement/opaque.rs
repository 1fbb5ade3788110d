//! Statements that may carry lineage and are not followed. Each becomes a gap that names the
//! tables which it seems to touch.

use std::ops::Range;

use super::StatementKind;
use super::cursor::Cursor;
use crate::catalog::TableName;
use crate::ledger::{GapCode, Kind};
use crate::limits;
use crate::sql::lex::{Kind as Lex, Lexeme, dollar_tag_length};
use crate::sql::{Code, Problem};

/// Words without which a body moves no data between tables.
const DATA_WORDS: &[&str] =
    &["from", "insert", "update", "merge", "execute", "exec", "new", "alter", "copy"];

pub struct Opaque {
    pub problem: Problem,
    /// The table or view that the statement would create.
    pub creates: Option<(TableName, Kind)>,
    pub reads: Vec<TableName>,
    pub writes: Vec<TableName>,
}

impl Opaque {
    pub fn of(code: &Code, range: Range<usize>, problem: Problem) -> Self {
        let lexemes = lex_with_bodies(code, range);
        let mut cursor = Cursor::new(code, &lexemes);
        let mut opaque =
            Self { problem, creates: created_table(cursor), reads: Vec::new(), writes: Vec::new() };
        if cursor.at_any(&["trigger", "create trigger"]) {
            let mut table = cursor;
            table.until(|at| at.at("on"));
            table.advance();
            opaque.reads.extend(table.table_name());
        }
        if cursor.at("replace") && !cursor.after().at_any(&["into", "view"]) {
            opaque.writes.extend(cursor.after().table_name());
        }
        while !cursor.is_done() {
            let list = if cursor.eat_any(&["from", "join", "using", "on table", "copy"]) {
                &mut opaque.reads
            } else if cursor.eat_any(&[
                "insert into",
                "merge into",
                "replace into",
                "insert overwrite table",
                "insert",
                "update",
                "merge",
                "alter table",
                "copy into",
            ]) {
                &mut opaque.writes
            } else {
                cursor.advance();
                continue;
            };
            cursor.eat("only");
            let mut ahead = cursor;
            if ahead.kind() != Some(Lex::String) && list.len() < 1000 {
                list.extend(ahead.table_name().filter(|name| !list.contains(name)));
            }
        }
        opaque
    }
}

fn created_table(mut cursor: Cursor) -> Option<(TableName, Kind)> {
    if !cursor.eat("create") {
        return None;
    }
    let temporary = super::create::modifiers(&mut cursor).contains_any(&["temp", "temporary"]);
    let kind = if cursor.at("view") { Kind::View } else { Kind::Table };
    if !cursor.eat_any(&["view", "table"]) || cursor.at("function") || temporary {
        return None;
    }
    cursor.eat("if not exists");
    Some((cursor.table_name()?, kind))
}

/// The lexemes of a statement, including those inside a body that is written as a string.
fn lex_with_bodies(code: &Code, range: Range<usize>) -> Vec<Lexeme> {
    let mut lexemes: Vec<Lexeme> = Vec::new();
    for lexeme in code.lex(range).take(limits::STATEMENT_TOKENS) {
        let text = lexeme.text(code.sql);
        let is_body = match &lexemes[..] {
            [.., before, _] if before.is(code.sql, "format") => true,
            [.., last] => last.is_any(code.sql, &["as", "do", "immediate", "execute"]),
            [] => false,
        };
        let fence = match lexeme.kind {
            Lex::String if is_body && text.starts_with('\'') => Some(1),
            Lex::String => dollar_tag_length(text),
            _ => None,
        };
        match fence {
            Some(fence) => {
                let inside = lexeme.start as usize + fence..lexeme.end as usize - fence;
                lexemes.extend(code.lex(inside).take(limits::STATEMENT_TOKENS));
            }
            None => lexemes.push(lexeme),
        }
    }
    lexemes
}

/// A block of statements, which matters only if it touches data.
pub fn routine(cursor: Cursor, what: &str) -> Result<StatementKind, Problem> {
    let lexemes = lex_with_bodies(cursor.code, cursor.range());
    let body = Cursor::new(cursor.code, &lexemes);
    // Other languages have such words too.
    let is_foreign = body.contains_any(&["javascript", "python", "java", "scala", "js"])
        && !body.contains_any(&["select", "insert"]);
    if is_foreign {
        return Ok(StatementKind::NoOp);
    }
    if body.contains_any(DATA_WORDS)
        || (body.contains_any(&["create"]) && body.contains_any(&["table", "view"]))
    {
        return Err(Problem::unsupported(cursor.offset(), &format!("the statements in {what}")));
    }
    Ok(StatementKind::NoOp)
}

/// IF, SET, DECLARE and the like.
pub fn control(cursor: Cursor) -> Result<StatementKind, Problem> {
    // A bare test for existence only decides whether the next statement runs.
    let is_guard = cursor.at_any(&["if exists", "if not exists"])
        && !cursor.contains_any(&["insert", "update", "merge"]);
    let is_setting = cursor.at("set")
        && !cursor.contains_any(&["select"])
        && cursor.contains_any(&["session", "transaction"]);
    if is_guard || is_setting || !cursor.contains_any(&["select", "insert", "update", "merge"]) {
        return Ok(StatementKind::NoOp);
    }
    Err(Problem::unsupported(cursor.offset(), "queries in variables and control statements"))
}

/// EXEC and EXECUTE. The cursor stands after that word.
pub fn execution(cursor: Cursor) -> Result<StatementKind, Problem> {
    if cursor.at_any(&["immediate", "sp_executesql", "sp_rename"])
        || cursor.at_symbol(b'(')
        || cursor.contains_any(&["sp_executesql"])
    {
        return Err(Problem::new(
            GapCode::Dynamic,
            cursor.offset(),
            "the SQL is handed over as text",
        ));
    }
    Ok(StatementKind::NoOp)
}

/// A statement that no reader knows, with the names in it that stand where a table's would.
pub fn doubtful(mut cursor: Cursor) -> StatementKind {
    const BEFORE_TABLE: &[&str] = &[
        "table", "tables", "view", "from", "to", "into", "on", "join", "as", "like", "using",
        "with", "and", "for",
    ];
    let (mut names, mut is_first) = (Vec::new(), true);
    while !cursor.is_done() && names.len() < 64 {
        let is_before_table = std::mem::take(&mut is_first) || cursor.at_any(BEFORE_TABLE);
        cursor.advance();
        let mut ahead = cursor;
        if is_before_table && !ahead.at_any(BEFORE_TABLE) && ahead.kind() != Some(Lex::String) {
            names.extend(ahead.table_name().filter(|name| !names.contains(name)));
        }
    }
    if names.len() > 1 { StatementKind::Doubtful(names) } else { StatementKind::NoOp }
}

/// A CREATE or an ALTER of some other object than a table. The cursor stands at its kind.
pub fn other_object(cursor: Cursor) -> StatementKind {
    let idle = &cursor.code.dialect.words.idle_objects;
    if idle.has(cursor.word()) || idle.has(cursor.after().word()) {
        StatementKind::NoOp
    } else {
        doubtful(cursor)
    }
}
