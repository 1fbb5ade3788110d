//! The statements and clauses that only the SQL of stream jobs has.

use super::StatementKind;
use super::cursor::Cursor;
use crate::catalog::{Column, ConnectorConfig, MessagePart, Name, Setting};

/// `('key' = 'value', KEY = 1)`
pub fn options(list: Cursor) -> Vec<Setting> {
    let option = |mut item: Cursor| {
        let at = item.position();
        let key = text(item.until(|at| at.at_symbol(b'=')));
        if !item.eat_symbol(b'=') {
            return None;
        }
        // With a comma missing, the next option would be part of the value, and it may be a secret.
        let runs_on = item
            .rest
            .iter()
            .skip(1)
            .any(|one| one.text(item.code.sql).starts_with(['=', '\'', '"']));
        Some(Setting {
            key: key.into(),
            value: if runs_on { "${}".into() } else { text(item).into() },
            at,
        })
    };
    list.items().into_iter().filter_map(option).collect()
}

fn text(cursor: Cursor) -> String {
    let sql = cursor.code.sql;
    let part = |lexeme: &crate::sql::lex::Lexeme| match lexeme.text(sql) {
        quoted if quoted.starts_with(['\'', '"', '`']) => lexeme.content(sql),
        plain => plain.into(),
    };
    cursor.rest.iter().map(part).collect()
}

/// `SOURCE CONNECTOR name WITH (…)`. The cursor stands after CREATE.
pub fn connector(mut cursor: Cursor) -> Option<StatementKind> {
    if !cursor.eat_any(&["source connector", "sink connector"]) {
        return None;
    }
    cursor.eat("if not exists");
    let at = cursor.position();
    let name = text(cursor.until(|at| at.at("with"))).into();
    let all = options(cursor.after().group()?);
    Some(StatementKind::Connector(Box::new(ConnectorConfig { name, at, options: all })))
}

/// Takes an option that says which part of a message a column is.
pub fn message_part(cursor: &mut Cursor, column: &mut Column) -> bool {
    let at = |path: &str| Some(MessagePart::Path(path.split('.').map(Name::new).collect()));
    if cursor.eat("key") {
        column.message_part = Some(MessagePart::Key);
    } else if cursor.eat("headers") {
        (column.message_part, column.is_auto_filled) = (at("headers"), true);
    } else if cursor.eat("header") {
        let name = cursor.group().and_then(|mut inside| inside.string()).unwrap_or_default();
        (column.message_part, column.is_auto_filled) = (at(&format!("headers.{name}")), true);
    } else if cursor.eat("metadata") {
        let named = cursor.eat("from").then(|| cursor.string()).flatten();
        let name = named.unwrap_or_else(|| column.name.to_string());
        column.is_auto_filled = cursor.eat("virtual");
        column.message_part = match name.strip_prefix("value.") {
            Some(path) => at(path),
            None if name == "headers" => at(&name),
            None => at(&format!("@{name}")),
        };
    } else {
        return false;
    }
    true
}

/// The offset of the INSERT after a prefix such as `EXECUTE STATEMENT SET BEGIN`.
pub fn statement_start(code: &crate::sql::Code, range: std::ops::Range<usize>) -> usize {
    let words = ["execute", "begin", "statement", "set"];
    let first = code.lex(range.clone()).take(5).find(|lexeme| !lexeme.is_any(code.sql, &words));
    first
        .filter(|first| first.is(code.sql, "insert"))
        .map_or(range.start, |first| first.start as usize)
}
