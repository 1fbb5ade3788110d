//! Guesses from its lexemes which tables a query reads, so that parsing can wait until they are
//! defined.

use super::cursor::Cursor;
use crate::catalog::TableName;
use crate::sql::lex::Kind;

const MAX_NAMES: usize = 64;
const FUNCTIONS_WITH_FROM: &[&str] = &["extract", "substring", "trim", "overlay", "distinct"];

pub fn likely_reads(cursor: Cursor) -> Vec<TableName> {
    let sql = cursor.code.sql;
    let mut names = Vec::new();
    let mut ctes = Vec::new();
    for (index, lexeme) in cursor.rest.iter().enumerate().skip(1) {
        let mut ahead = Cursor::new(cursor.code, &cursor.rest[index + 1..]);
        if lexeme.is(sql, "as") && ahead.at_symbol(b'(') && ctes.len() < MAX_NAMES {
            ctes.push(cursor.rest[index - 1].text(sql));
        }
        // As in `extract(year from d)`.
        let is_argument = || {
            cursor.rest[..index]
                .iter()
                .rev()
                .take(6)
                .take_while(|before| !before.is(sql, "select"))
                .any(|before| before.is_any(sql, FUNCTIONS_WITH_FROM))
        };
        let mut expects_table = lexeme.is(sql, "join") || lexeme.is(sql, "from") && !is_argument();
        while expects_table
            && names.len() < MAX_NAMES
            && let Some(name) = ahead.table_name()
        {
            let is_cte = name.qualifiers().is_empty()
                && ctes.iter().any(|cte| cte.eq_ignore_ascii_case(name.last().text()));
            if !is_cte && !names.contains(&name) {
                names.push(name);
            }
            let alias =
                ahead.rest.iter().take(2).take_while(|next| next.kind == Kind::Word).count();
            ahead.rest = &ahead.rest[alias..];
            expects_table = ahead.eat_symbol(b',');
        }
    }
    names
}
