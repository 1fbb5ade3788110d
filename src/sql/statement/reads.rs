//! The tables that a query seems to read, by a glance at its words. It spares parsing a query
//! before they are defined.

use super::cursor::Cursor;
use crate::catalog::TableName;
use crate::sql::lex::Kind;

const MOST: usize = 64;
const TAKING_FROM: &[&str] = &["extract", "substring", "trim", "overlay", "distinct"];

pub fn likely(cursor: Cursor) -> Vec<TableName> {
    let (sql, mut names, mut ctes) = (cursor.code.sql, Vec::new(), Vec::new());
    for (index, lexeme) in cursor.rest.iter().enumerate().skip(1) {
        let mut ahead = Cursor::new(cursor.code, &cursor.rest[index + 1..]);
        if lexeme.is(sql, "as") && ahead.at_symbol(b'(') && ctes.len() < MOST {
            ctes.push(cursor.rest[index - 1].text(sql));
        }
        // As in `extract(year from d)`.
        let is_argument = || {
            cursor.rest[..index]
                .iter()
                .rev()
                .take(6)
                .take_while(|before| !before.is(sql, "select"))
                .any(|before| before.is_any(sql, TAKING_FROM))
        };
        let mut is_due = lexeme.is(sql, "join") || lexeme.is(sql, "from") && !is_argument();
        while is_due
            && names.len() < MOST
            && let Some(name) = ahead.table_name()
        {
            let is_cte = name.qualifiers().is_empty()
                && ctes.iter().any(|cte| cte.eq_ignore_ascii_case(name.last().text()));
            names.extend((!is_cte && !names.contains(&name)).then_some(name));
            let alias =
                ahead.rest.iter().take(2).take_while(|next| next.kind == Kind::Word).count();
            ahead.rest = &ahead.rest[alias..];
            is_due = ahead.eat_symbol(b',');
        }
    }
    names
}
