//! What a Python migration does, written as SQL so that it replays like any other.

use crate::flow::calls::Constant;
use crate::ledger::{Gap, GapCode, Position};

pub enum Operation {
    /// Generated DDL, in PostgreSQL's dialect.
    Ddl(String),
    /// Raw SQL from the migration, in the database's dialect.
    Sql(String),
    /// Raw SQL that appears verbatim in the file, starting at the operation's position.
    VerbatimSql(String),
    /// Raw SQL that may not run.
    ConditionalSql(String),
    /// Code that moves rows in ways that are not followed. Its file is searched for leads.
    Lead,
    /// A gap, with the table that it may affect, if that is known.
    Gap(Box<Gap>, Option<String>),
}

pub type Operations = Vec<(Position, Operation)>;

pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn literal(value: &Constant) -> Option<String> {
    match value {
        Constant::Text(text) => Some(format!("'{}'", text.replace('\'', "''"))),
        Constant::Number(number) => Some(number.to_string()),
        Constant::Bool(truth) => Some(truth.to_string()),
        _ => None,
    }
}

pub fn set_default(table: &str, column: &str, default: Option<String>) -> String {
    let action = default.map_or("drop default".into(), |sql| format!("set default {sql}"));
    format!("alter table {table} alter column {} {action};", quoted(column))
}

pub fn gap_operation(at: &Position, what: &str, table: Option<String>) -> Operation {
    let message = format!("{what}, so the schema may differ");
    Operation::Gap(
        Gap::new(GapCode::Dynamic, at.clone(), message, "compare the tables with the database")
            .into(),
        table,
    )
}

#[derive(Clone, Default)]
pub struct ColumnDef {
    pub name: String,
    pub data_type: Option<String>,
    /// Whether the name is explicit, so that renaming the field leaves it unchanged.
    pub has_explicit_name: bool,
    pub is_nullable: bool,
    pub default: Option<String>,
    /// Inline constraints, as written after the column's type.
    pub constraints: String,
}

impl ColumnDef {
    pub fn definition(&self) -> String {
        let null = if self.is_nullable { "null" } else { "not null" };
        let default = self.default.as_ref().map(|sql| format!("default {sql}")).unwrap_or_default();
        format!(
            "{} {} {default} {null} {}",
            quoted(&self.name),
            self.data_type.as_deref().unwrap_or_default(),
            self.constraints
        )
    }
}

/// The ALTER statements that change a column's type, nullability and name, where given.
pub fn alter_column(
    table: &str,
    name: &str,
    data_type: Option<&str>,
    is_nullable: Option<bool>,
    new_name: Option<&str>,
) -> String {
    let column = quoted(name);
    let actions = [
        data_type.map(|data_type| format!("alter column {column} type {data_type}")),
        is_nullable.map(|null| {
            format!("alter column {column} {} not null", if null { "drop" } else { "set" })
        }),
        new_name
            .filter(|new| *new != name)
            .map(|new| format!("rename column {column} to {}", quoted(new))),
    ];
    actions.into_iter().flatten().map(|action| format!("alter table {table} {action};")).collect()
}
