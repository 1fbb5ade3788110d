//! GRANT and REVOKE on named tables, or on all those of a schema.

use super::cursor::Cursor;
use super::{Action, Alter, StatementKind};
use crate::catalog::Change;
use crate::ledger::Grant;
use crate::limits;

/// The privileges that ALL expands to, so that one of them can be revoked alone.
const ALL: [&str; 4] = ["select", "insert", "update", "delete"];

/// The cursor stands after the first word.
pub fn read(mut cursor: Cursor, is_revoked: bool) -> Option<StatementKind> {
    let (offset, at) = (cursor.offset(), cursor.position());
    let privileges = cursor.until(|at| at.at("on")).items();
    if !cursor.eat_any(&["on table", "on view", "on"]) {
        return None;
    }
    let of_schemas = cursor.eat("all tables in schema");
    let tables = cursor.until(|at| at.at_any(&["to", "from"])).items();
    cursor.advance();
    let roles = cursor.items();
    let mut grants = Vec::new();
    for mut privilege in privileges {
        let names =
            ALL.into_iter().filter(|name| privilege.at_any(&["all", name])).collect::<Vec<_>>();
        privilege.until(|at| at.at_symbol(b'('));
        let mut fields: Vec<_> =
            privilege.names().iter().map(|name| Some(name.text().clone())).collect();
        if fields.is_empty() {
            fields.push(None);
        }
        for mut role in roles.iter().copied() {
            role.eat_any(&["group", "role"]);
            let to: crate::ledger::Text =
                role.string().map(Into::into).or_else(|| Some(role.name()?.text().clone()))?;
            for (name, field) in
                names.iter().flat_map(|name| fields.iter().map(move |field| (*name, field)))
            {
                if grants.len() * tables.len() >= limits::COLUMNS {
                    return None;
                }
                grants.push(Grant {
                    to: to.clone(),
                    privilege: name.into(),
                    field: field.clone(),
                    at: at.clone(),
                });
            }
        }
    }
    let change = if is_revoked { Change::Revoke } else { Change::Grant };
    if of_schemas {
        let schemas = tables.into_iter().filter_map(|mut item| item.name()).collect();
        return Some(StatementKind::InSchemas(schemas, grants.into_iter().map(change).collect()));
    }
    // Other words, as in `ON SCHEMA s`, name another kind of object.
    let alter = |mut item: Cursor| {
        let table = item.table_name().filter(|_| item.is_done())?;
        let actions = grants.iter().map(|grant| (Action::Change(change(grant.clone())), offset));
        Some(Alter { table, if_exists: true, actions: actions.collect() })
    };
    Some(StatementKind::Alter(tables.into_iter().map(alter).collect::<Option<_>>()?))
}
