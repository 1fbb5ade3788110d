//! CREATE TYPE and ALTER TYPE, for enums.

use super::StatementKind;
use super::cursor::Cursor;
use crate::catalog::EnumChange;

/// The cursor stands after CREATE or ALTER.
pub fn read(mut cursor: Cursor) -> Option<StatementKind> {
    if !cursor.eat("type") {
        return None;
    }
    let name = cursor.table_name()?.last().clone();
    let change = if cursor.eat("as enum") {
        let labels = cursor.group()?.items().into_iter();
        EnumChange::Create(labels.filter_map(|mut label| Some(label.string()?.into())).collect())
    } else if cursor.eat_any(&["add value if not exists", "add value"]) {
        EnumChange::Add(cursor.string()?.into())
    } else if cursor.eat("rename value") {
        let old = cursor.string()?;
        cursor.eat("to");
        EnumChange::Relabel(old.into(), cursor.string()?.into())
    } else if cursor.eat("rename to") {
        EnumChange::Rename(cursor.name()?)
    } else {
        return None;
    };
    Some(StatementKind::Enum(name, change))
}
