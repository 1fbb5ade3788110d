//! Reads the definition of a trigger or a rule.

use std::sync::Arc;

use super::parser::ProgramParser;
use super::{AssignTarget, Call, Op};
use crate::catalog::Name;
use crate::sql::routine::{Routine, RoutineKind, Trigger};
use crate::sql::snippet::Snippet;
use crate::sql::statement::Cursor;

const EVENTS: &[&str] = &["insert", "update", "delete", "truncate"];
/// Words that may stand between a trigger's table and its body.
const OPTIONS: &[&str] = &[
    "for each row",
    "for each statement",
    "not for replication",
    "not deferrable",
    "deferrable",
    "initially deferred",
    "initially immediate",
    "referencing",
    "with encryption",
    "with append",
    "enable",
    "disable",
];

impl ProgramParser {
    /// The cursor stands after TRIGGER or RULE.
    pub fn trigger(&mut self, cursor: &mut Cursor) -> Option<Routine> {
        let is_bare = cursor.code.dialect.scripting.bare_statements;
        let mut routine = self.empty_routine(cursor, RoutineKind::Procedure)?;
        let is_rule = cursor.eat("as on");
        let mut timing = cursor.until_word(if is_rule { &["to"] } else { &["on"] });
        cursor.advance();
        let is_on_table = !cursor.at_any(&["database", "all server", "schema"]);
        let table = cursor.table_name()?;
        if routine.schema.is_empty() && !cursor.code.dialect.session.triggers_have_own_schema {
            routine.schema = table.qualifiers().to_vec();
        }
        let mut rows = vec![Name::new("new"), Name::new("old")];
        let mut tables = Vec::new();
        if is_bare {
            cursor.eat_any(&["with execute as", "with exec as"]);
            timing = cursor.until_word(&["as"]);
            cursor.advance();
            (rows, tables) = (Vec::new(), vec![Name::new("inserted"), Name::new("deleted")]);
        }
        let mut inner = self.nested_parser();
        while !is_bare && !cursor.is_done() {
            if cursor.eat_any(&["new table", "old table"]) {
                cursor.eat("as");
                tables.extend(cursor.name());
            } else if cursor.eat_any(&["new row", "old row", "new", "old"]) {
                cursor.eat("as");
                rows.extend(cursor.name());
            } else if cursor.eat_any(&["from", "follows", "precedes"]) {
                cursor.table_name();
            } else if cursor.eat_any(&["when", "where"]) {
                let condition = cursor.until_word(&["begin", "declare", "execute", "call", "do"]);
                inner.ops.push(Op::If(Some(Snippet::select(condition.range()))));
            } else if !cursor.eat_any(OPTIONS) {
                break;
            }
        }
        let is_guarded = !inner.ops.is_empty();
        let is_instead = timing.contains_any(&["instead"]) || (is_rule && cursor.at("do instead"));
        inner.trigger_body(cursor, is_rule);
        let mut program = inner.finish();
        if is_guarded {
            program.ops.push(Op::End);
        }
        routine.body = Some(Arc::new(program));
        let events = EVENTS
            .iter()
            .filter(|event| timing.contains_any(&[event]))
            .map(|event| event.to_uppercase())
            .collect();
        if is_on_table {
            routine.kind = RoutineKind::Trigger(Trigger {
                is_before: !timing.contains_any(&["after"]),
                is_instead,
                table,
                events,
                rows,
                tables,
            });
        }
        Some(routine)
    }

    fn trigger_body(&mut self, cursor: &mut Cursor, is_rule: bool) {
        if is_rule {
            cursor.eat_any(&["do instead", "do also", "do"]);
            match cursor.group() {
                Some(mut list) => self.statements(&mut list, true),
                None if cursor.eat("nothing") => {}
                None => self.statements(cursor, false),
            }
        } else if cursor.eat_any(&["execute function", "execute procedure"]) {
            self.trigger_function(self.take_statement(cursor));
        } else if cursor.eat("compound trigger") {
            let rest = cursor.take(usize::MAX);
            self.emit_opaque(
                rest.code,
                rest.range(),
                crate::sql::Problem::unsupported(rest.offset(), "a compound trigger"),
            );
        } else {
            self.statements(cursor, cursor.code.dialect.scripting.bare_statements);
        }
    }

    fn trigger_function(&mut self, mut cursor: Cursor) -> Option<()> {
        let (offset, name) = (cursor.offset(), cursor.table_name()?);
        let mut names = cursor.names();
        // The built-in one is given a column to fill, a language, and the columns to fill it from.
        if name.last().text().starts_with("tsvector_update_trigger") && names.len() > 2 {
            let sources: Vec<_> =
                names.drain(2..).map(|column| format!("new.\"{column}\"")).collect();
            let query =
                Snippet::at(offset).words(format!("select to_tsvector({})", sources.join(" || ")));
            self.assign(
                vec![AssignTarget::Variable(vec![Name::new("new"), names.swap_remove(0)])],
                query,
                false,
            );
        } else {
            self.ops.push(Op::Call(Call {
                name,
                offset,
                arguments: Vec::new(),
                is_result_used: false,
            }));
        }
        Some(())
    }
}
