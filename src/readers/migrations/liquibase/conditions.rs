//! The preconditions under which a changeset is skipped.

use super::node::Node;
use crate::catalog::{Name, TableName};
use crate::sql::Condition;

/// `is_meant` says whether a list of databases takes in this one.
pub fn condition(node: &Node, is_meant: &dyn Fn(&str) -> bool) -> Condition {
    let inner = || node.children.iter().map(|child| condition(child, is_meant));
    let none = || all(inner().map(Condition::negated).collect());
    let name = |key| node.get(key).filter(|name| !name.contains("${")).map(Name::new);
    let table = |key| Some(TableName::qualified(name("schemaName").as_slice(), name(key)?));
    let known = match &*node.name {
        "preConditions" | "and" => Some(all(inner().collect())),
        "or" => Some(none().negated()),
        "not" => Some(none()),
        "dbms" => node.get("type").map(|list| Condition::Known(is_meant(list))),
        "tableExists" => table("tableName").map(|table| Condition::Exists(table, None)),
        "viewExists" => table("viewName").map(|view| Condition::Exists(view, None)),
        "columnExists" => (table("tableName").zip(name("columnName")))
            .map(|(table, column)| Condition::Exists(table, Some(column))),
        _ => None,
    };
    known.unwrap_or(Condition::Unknown)
}

/// A balanced tree, so that a long list is not a deep one.
fn all(mut tests: Vec<Condition>) -> Condition {
    if tests.len() < 2 {
        return tests.pop().unwrap_or(Condition::Known(true));
    }
    let later = tests.split_off(tests.len() / 2);
    Condition::And([all(tests), all(later)].into())
}
