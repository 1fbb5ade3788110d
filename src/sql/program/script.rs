//! The statements of a script, with its procedural code gathered into programs and routines.

use std::ops::Range;
use std::sync::Arc;

use super::Op;
use super::parser::{self, ProgramParser};
use crate::ledger::GapCode;
use crate::sql::split::{SpanKind, split_script};
use crate::sql::statement::{Cursor, Opaque};
use crate::sql::{Code, Include, Problem, Script, Statement, StatementKind, TransactionStep};

pub enum ScriptItem {
    /// With whether it follows the previous one without a terminator.
    Statement(Statement, bool),
    /// What the next statement does to the transaction.
    Transaction(TransactionStep),
    Include(Include),
}

/// Calls `take` with each item. With `is_included`, another script may have set variables.
pub fn statements(
    source: &Arc<dyn Script>,
    range: Range<usize>,
    is_included: bool,
    take: &mut dyn FnMut(ScriptItem),
) {
    let code = source.code();
    let mut reader = ProgramParser::new(source.clone());
    reader.shares_variables = is_included;
    for piece in split_script(&code.sql[range.clone()], code.dialect) {
        let at = range.start + piece.range.start..range.start + piece.range.end;
        let mut give = statement_taker(code, piece.is_conditional, take);
        if piece.starts_batch {
            flush(&mut reader, &mut give, false);
        }
        match piece.kind {
            SpanKind::Statement => {}
            SpanKind::Include => {
                reader.close_finished(false);
                let is_in_block = !reader.open.is_empty();
                reader.mark_statement_done();
                if reader.open.is_empty() {
                    flush(&mut reader, &mut give, false);
                }
                drop(give);
                reader.shares_variables = true;
                let may_not_run = piece.is_conditional || is_in_block;
                if let Some(path) = Include::path_in(&code.sql[at.clone()], code.dialect) {
                    take(ScriptItem::Include(Include { path, offset: at.start, may_not_run }));
                }
                continue;
            }
            SpanKind::EndlessRows => {
                let message = "this is taken for the rows of a COPY, which lack their end mark";
                let problem = Problem::new(GapCode::Parse, at.start, message);
                let opaque = Box::new(Opaque::of(&code, at.clone(), problem));
                give(Statement::new(at, StatementKind::Opaque(opaque)), false);
                continue;
            }
        }
        let lexemes = if may_be_procedural(&code, &reader, at.clone()) {
            parser::lexemes(&code, at.clone()).ok()
        } else {
            None
        };
        let Some(lexemes) = lexemes else {
            let mut statement = Statement::read(&code, at);
            reader.reclassify_literal_rows(&code, &mut statement);
            give(statement, piece.joined);
            continue;
        };
        let mut cursor = Cursor::new(&code, &lexemes);
        if cursor.at_any(&["begin", "declare"]) {
            reader.note_records(cursor);
        }
        while !cursor.is_done() {
            reader.close_finished(cursor.at("else"));
            if reader.open.is_empty() {
                flush(&mut reader, &mut give, false);
                reader.start = cursor.offset();
            }
            reader.parse_next(&mut cursor);
            if reader.open.is_empty() {
                flush(&mut reader, &mut give, piece.joined);
            }
        }
    }
    flush(&mut reader, &mut statement_taker(code, false, take), false);
}

fn statement_taker(
    code: Code,
    is_conditional: bool,
    take: &mut dyn FnMut(ScriptItem),
) -> impl FnMut(Statement, bool) {
    move |statement, is_joined| {
        if let Some(step) = TransactionStep::of(&code, &statement) {
            take(ScriptItem::Transaction(if is_conditional {
                TransactionStep::MayCommit
            } else {
                step
            }));
        }
        take(ScriptItem::Statement(statement, is_joined));
    }
}

/// A quick test that lets most plain statements skip the procedural parser.
fn may_be_procedural(code: &Code, reader: &ProgramParser, range: Range<usize>) -> bool {
    let scripting = &code.dialect.scripting;
    let statements = &code.dialect.statements;
    let mut lexer = code.lex(range.clone());
    let Some(first) = lexer.next() else { return false };
    let may_assign = code.dialect.session.inline_assignments && code.sql[range].contains(":=");
    if !reader.open.is_empty() || scripting.bare_statements || may_assign {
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
    // A statement stays a plain one after the assignments that were lifted out of it.
    let stands_alone =
        program.ops.len() == 1 || program.source.code().dialect.session.inline_assignments;
    let last = program.ops.pop_if(|last| stands_alone && matches!(last, Op::Statement(_)));
    if !program.ops.is_empty() {
        take(Statement::new(start..start, StatementKind::Program(Arc::new(program))), is_joined);
    }
    if let Some(Op::Statement(statement)) = last {
        take(statement, is_joined);
    }
    for routine in reader.routines.drain(..) {
        take(Statement::new(start..start, StatementKind::Routine(Arc::new(routine))), false);
    }
}
