//! Finds where a statement ends when no semicolon says so, as in T-SQL.

use crate::sql::lex::Kind;
use crate::sql::statement::Cursor;

const STATEMENT_KEYWORDS: &[&str] = &[
    "select",
    "insert",
    "update",
    "delete",
    "merge",
    "with",
    "set",
    "declare",
    "if",
    "else",
    "while",
    "begin",
    "end",
    "print",
    "return",
    "exec",
    "execute",
    "open",
    "close",
    "fetch",
    "deallocate",
    "create",
    "alter",
    "drop",
    "truncate",
    "commit",
    "rollback",
    "save",
    "raiserror",
    "throw",
    "break",
    "continue",
    "goto",
    "waitfor",
    "use",
    "grant",
    "revoke",
    "deny",
    "dbcc",
    "bulk",
    "checkpoint",
    "reconfigure",
    "backup",
    "restore",
    "revert",
    "enable trigger",
    "disable trigger",
];
const VERBS: &[&str] = &["select", "insert", "update", "delete", "merge"];
/// Words after which a statement's keyword is still part of the statement before.
const CONTINUATION_WORDS: &[&str] = &[
    "union",
    "all",
    "except",
    "intersect",
    "for",
    "then",
    "as",
    "of",
    "with",
    "bulk",
    "after",
    "before",
];
/// What ALTER and DROP take within an ALTER TABLE.
const ALTER_TABLE_PARTS: &[&str] = &["column", "constraint", "period", "member", "file", "event"];

/// Takes one statement, or with `is_condition` all up to the next one.
pub fn take_statement<'a>(cursor: &mut Cursor<'a>, is_condition: bool) -> Cursor<'a> {
    let first = *cursor;
    let mut state = ScanState { first, last: first, case_depth: 0, verb: first, has_body: false };
    cursor.until(|at| {
        let is_first = at.offset() == first.offset() && !is_condition;
        let ends = at.at_symbol(b';') || (!is_first && state.ends_at(at));
        state.advance(at);
        ends
    })
}

struct ScanState<'a> {
    first: Cursor<'a>,
    last: Cursor<'a>,
    case_depth: usize,
    /// The latest keyword that needs a continuation: a statement for WITH, rows for INSERT, SET for
    /// UPDATE.
    verb: Cursor<'a>,
    has_body: bool,
}

impl<'a> ScanState<'a> {
    fn advance(&mut self, at: &Cursor<'a>) {
        self.case_depth += usize::from(at.at("case"));
        self.case_depth -= usize::from(at.at("end") && self.case_depth > 0);
        if at.at_any(&["insert", "update", "delete", "merge"])
            && !self.first.at_any(&["create", "alter", "declare"])
        {
            (self.verb, self.has_body) = (*at, false);
        } else if at.at_any(&["select", "values", "exec", "execute", "set", "to", "from"])
            || (at.at_symbol(b'(') && at.after().at("select") && self.verb.at("insert"))
        {
            self.has_body = true;
        }
        self.last = *at;
    }

    fn ends_at(&self, at: &Cursor) -> bool {
        let next = at.after();
        let is_label =
            at.kind() == Some(Kind::Word) && next.at_symbol(b':') && !next.after().at_symbol(b':');
        if is_label || !at.at_any(STATEMENT_KEYWORDS) || self.last.at_symbol(b'.') {
            return is_label;
        }
        !self.continues_at(at)
    }

    /// Whether the statement keyword at the cursor is part of the current statement.
    fn continues_at(&self, at: &Cursor) -> bool {
        let (first, last, next) = (self.first, self.last, at.after());
        let awaits = |verb| self.verb.at(verb) && !self.has_body;
        if at.at_any(&["end", "else"]) {
            return self.case_depth > 0;
        }
        if first.at_any(&["grant", "revoke", "deny"]) && !self.has_body {
            return true;
        }
        if at.at("with") {
            return last.at_any(CONTINUATION_WORDS) || !starts_cte(next);
        }
        if at.at("if") {
            return next.at("exists") && !next.after().at_symbol(b'(');
        }
        if at.at("update") && next.at_symbol(b'(') {
            return true;
        }
        if at.at_any(&["update", "delete"]) && last.at("on") {
            return first.at_any(&["create", "alter"]);
        }
        if at.at("merge") && next.at_any(&["join", "union", "range"]) {
            return true;
        }
        if last.at_any(CONTINUATION_WORDS) && !first.at_any(&["set", "commit"]) {
            return !at.at("begin");
        }
        if at.at("set") {
            return awaits("update")
                || first.at("alter")
                    && !next.word().starts_with('@')
                    && (next.at_symbol(b'(')
                        || !first.after().at("table")
                        || last.at_any(&["delete", "update"]));
        }
        if at.at_any(&["alter", "drop"]) {
            return first.at("alter") && next.at_any(ALTER_TABLE_PARTS);
        }
        if at.at_any(&["enable", "disable"]) {
            return first.at("alter");
        }
        if at.at("fetch") {
            return last.at_any(&["row", "rows"]);
        }
        if at.at_any(&["select", "exec", "execute"]) && awaits("insert") {
            return true;
        }
        if at.at("select") && first.at_any(&["create", "alter"]) {
            return !self.has_body && first.after().at_any(&["view", "or alter view"]);
        }
        at.at_any(VERBS) && awaits("with")
    }
}

/// `name as (` or `name (a, b) as (`.
fn starts_cte(mut cursor: Cursor) -> bool {
    cursor.name().is_some() && {
        cursor.group();
        cursor.eat("as") && cursor.at_symbol(b'(')
    }
}
