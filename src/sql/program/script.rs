//! The statements of a script, with its procedural code gathered into programs and routines.

use std::ops::Range;
use std::sync::Arc;

use super::Op;
use super::parser::{self, ProgramParser};
use crate::sql::statement::Cursor;
use crate::sql::{Code, Script, Statement, StatementKind, split};

/// Calls `take` with each statement, and whether it follows the previous one without a terminator.
pub fn statements(
    source: &Arc<dyn Script>,
    range: Range<usize>,
    mut take: impl FnMut(Statement, bool),
) {
    let code = source.code();
    let mut reader = ProgramParser::new(source.clone());
    for piece in split(&code.sql[range.clone()], code.dialect) {
        let at = range.start + piece.range.start..range.start + piece.range.end;
        if piece.starts_batch {
            flush(&mut reader, &mut take, false);
        }
        let lexemes = if may_be_procedural(&code, &reader, at.clone()) {
            parser::lexemes(&code, at.clone()).ok()
        } else {
            None
        };
        let Some(lexemes) = lexemes else {
            let mut statement = Statement::read(&code, at);
            reader.reclassify_literal_rows(&code, &mut statement);
            take(statement, piece.joined);
            continue;
        };
        let mut cursor = Cursor::new(&code, &lexemes);
        if cursor.at_any(&["begin", "declare"]) {
            reader.note_records(cursor);
        }
        while !cursor.is_done() {
            reader.close_finished(cursor.at("else"));
            if reader.open.is_empty() {
                flush(&mut reader, &mut take, false);
                reader.start = cursor.offset();
            }
            reader.parse_next(&mut cursor);
            if reader.open.is_empty() {
                flush(&mut reader, &mut take, piece.joined);
            }
        }
    }
    flush(&mut reader, &mut take, false);
}

/// A quick test that lets most plain statements skip the procedural parser.
fn may_be_procedural(code: &Code, reader: &ProgramParser, range: Range<usize>) -> bool {
    let scripting = &code.dialect.scripting;
    let statements = &code.dialect.statements;
    let mut lexer = code.lex(range);
    let Some(first) = lexer.next() else { return false };
    if !reader.open.is_empty() || scripting.bare_statements {
        return true;
    }
    if first.is_any(code.sql, &["create", "drop"]) {
        let is_kind = |word: &str| {
            statements.routines.has(word)
                || ["aggregate", "body"].iter().any(|kind| word.eq_ignore_ascii_case(kind))
        };
        return lexer.take(16).any(|lexeme| is_kind(lexeme.text(code.sql)));
    }
    let is_plain = first.is_any(code.sql, &["insert", "replace", "alter"]);
    scripting.anywhere && !is_plain || first.is_any(code.sql, &["do", "call", "prepare"])
}

fn flush(reader: &mut ProgramParser, take: &mut impl FnMut(Statement, bool), is_joined: bool) {
    let mut program = reader.finish();
    let start = reader.start;
    let body = match program.ops.pop() {
        Some(Op::Statement(statement)) if program.ops.is_empty() => Some(statement),
        last => last.map(|last| {
            program.ops.push(last);
            Statement::new(start..start, StatementKind::Program(Arc::new(program)))
        }),
    };
    if let Some(statement) = body {
        take(statement, is_joined);
    }
    for routine in reader.routines.drain(..) {
        take(Statement::new(start..start, StatementKind::Routine(Arc::new(routine))), false);
    }
}
