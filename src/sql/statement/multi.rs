//! Splits a multi-table INSERT into one INSERT for each table.

use super::StatementKind;
use super::cursor::Cursor;
use crate::sql::snippet::Snippet;

/// `[overwrite] all when … then into t (a) values (b) … select …`. The cursor stands after INSERT.
pub fn insert_all(mut cursor: Cursor) -> Option<StatementKind> {
    cursor.eat("overwrite");
    let is_multi_table = (cursor.eat_any(&["all", "first"]) && cursor.at_any(&["into", "when"]))
        || cursor.at("when");
    if !is_multi_table {
        return None;
    }
    let is_query = |at: &Cursor| at.at_any(&["select", "with"]);
    let mut clauses = cursor.until(is_query);
    // The query may stand in brackets of its own.
    if cursor.is_done() {
        let mut last = clauses;
        let mut rest = clauses;
        while !rest.is_done() {
            last = rest;
            rest.skip();
        }
        (clauses, cursor) = (clauses.up_to(&last), last);
    }
    let mut writes = Vec::new();
    let mut tests = Vec::new();
    let mut is_else = false;
    while !clauses.is_done() {
        if clauses.eat("when") {
            tests.push(clauses.until_word(&["then"]).range());
            clauses.advance();
        }
        is_else |= clauses.eat("else");
        if !clauses.at("into") {
            return None;
        }
        let start = clauses.offset();
        clauses.advance();
        let target = clauses.until_word(&["values", "into", "when", "else"]);
        let insert = Snippet::at(start).words("insert into").source(target.range()).words("select");
        let insert = if clauses.eat("values") {
            insert.source(clauses.group()?.range())
        } else {
            insert.words("*")
        };
        let insert = insert.words("from (").source(cursor.range()).words(") where true");
        let own = &tests[if is_else { 0 } else { tests.len().saturating_sub(1) }..];
        writes
            .push(own.iter().fold(insert, |insert, test| {
                insert.words("and (").source(test.clone()).words(")")
            }));
    }
    Some(StatementKind::Write(writes))
}

/// Hive's `[with …] from s insert … select … insert … select …`.
pub fn from_first(whole: Cursor) -> Option<StatementKind> {
    let mut cursor = whole;
    let with = cursor.until(|at| at.at_any(&["from", "select", "insert"]));
    if !cursor.at("from") {
        return None;
    }
    let from = cursor.until(|at| at.at_any(&["insert", "select"]));
    let mut writes = Vec::new();
    while cursor.at("insert") {
        let target = cursor.until(|at| at.at("select"));
        let list = cursor.until(|at| {
            at.at_any(&[
                "insert",
                "where",
                "group by",
                "order by",
                "sort by",
                "cluster by",
                "distribute by",
                "having",
                "limit",
                "lateral view",
            ])
        });
        let rest = cursor.until(|at| at.at("insert"));
        let parts = [target, with, list, from, rest].into_iter().filter(|part| !part.is_done());
        writes.push(parts.fold(Snippet::at(target.offset()), |all, part| all.source(part.range())));
    }
    (!writes.is_empty()).then_some(StatementKind::Write(writes))
}
