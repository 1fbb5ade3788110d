//! Alembic: the calls on `op` that a revision's `upgrade` makes.

use super::ddl::{
    ColumnDef, Operation, Operations, alter_column, gap_operation, literal, quoted, set_default,
};
use super::graph::Revision;
use crate::flow::calls::{Call, Constant, RecordedRun};
use crate::text::Source;

/// Operations that change no column.
const IGNORED_OPERATIONS: &[&str] = &[
    "create_index",
    "drop_index",
    "f",
    "get_bind",
    "get_context",
    "batch_alter_table",
    "bulk_insert",
    "inline_literal",
    "create_table_comment",
    "drop_table_comment",
];
/// SQLAlchemy's types that SQL spells otherwise.
const TYPES: &[(&str, &str)] = &[
    ("string", "varchar"),
    ("unicode", "varchar"),
    ("unicodetext", "text"),
    ("datetime", "timestamp"),
    ("biginteger", "bigint"),
    ("smallinteger", "smallint"),
    ("largebinary", "bytea"),
];

pub fn revision(module: &RecordedRun, source: &Source) -> Option<Revision> {
    let parents = ["down_revision", "depends_on"].iter().filter_map(|key| module.names.get(*key));
    let parents = parents.flat_map(|value| value.items().unwrap_or(std::slice::from_ref(value)));
    let id = module.names.get("revision")?.text()?.into();
    Some(Revision {
        id,
        parents: parents.filter_map(Constant::text).map(String::from).collect(),
        at: source.position(0),
    })
}

pub fn operations(module: &RecordedRun, source: &Source) -> Operations {
    let mut operations = Operations::new();
    for call in &module.calls {
        let at = source.position(module.offset_of(call));
        let batch = call.owner.call().filter(|owner| &*owner.name == "batch_alter_table");
        let is_ours = batch.is_some() || call.owner.last_name() == Some("op");
        if !is_ours && may_alter(call) {
            let what = "this call is not followed";
            operations.push((at.clone(), gap_operation(&at, what, None)));
        }
        if IGNORED_OPERATIONS.contains(&&*call.name)
            || !(is_ours || matches!(&*call.name, "execute" | "exec_driver_sql"))
        {
            continue;
        }
        let request = OpCall { call, batch };
        let operation = match request.operation() {
            Some(Operation::Sql(sql)) if !call.is_sure => Some(Operation::ConditionalSql(sql)),
            other => other,
        };
        if operation.is_none()
            || (!call.is_sure
                && matches!(operation, Some(Operation::Ddl(_) | Operation::ConditionalSql(_))))
        {
            let why = if operation.is_some() { "may not run" } else { "is not understood" };
            let table = request.table().filter(|_| !call.name.starts_with("exec"));
            operations.push((
                at.clone(),
                gap_operation(&at, &format!("this `{}` {why}", call.name), table),
            ));
        }
        if let Some(operation) = operation {
            operations.push((at, operation));
        }
    }
    operations
}

/// Whether a call may change the schema: its callee is chosen at run time or is passed `op`, or
/// it is SQLAlchemy's own DDL.
fn may_alter(call: &Call) -> bool {
    call.name.is_empty()
        || call
            .arguments()
            .any(|given| matches!(given, Constant::Path(_)) && given.last_name() == Some("op"))
        || matches!(&*call.name, "create_all" | "drop_all")
        || (matches!(&*call.name, "create" | "drop") && call.owner.last_name() == Some("Table"))
}

/// A call on `op` or on a batch. In a batch, the table is left out of the arguments.
struct OpCall<'a> {
    call: &'a Call,
    batch: Option<&'a Call>,
}

impl<'a> OpCall<'a> {
    /// An argument after the table. `index` counts the table even in a batch.
    fn argument(&self, index: usize, name: &str) -> Option<&'a Constant> {
        self.call.get(index - usize::from(self.batch.is_some()), name)
    }

    fn table(&self) -> Option<String> {
        let holder = self.batch.unwrap_or(self.call);
        let is_named_first = ["_constraint", "_key"].iter().any(|end| holder.name.ends_with(end));
        let name = ["table_name", "source_table", "old_table_name"]
            .iter()
            .find_map(|key| holder.text(usize::from(is_named_first), key))?;
        let schema =
            holder.named("schema").or(holder.named("source_schema")).and_then(Constant::text);
        Some(qualified(schema, name))
    }

    fn operation(&self) -> Option<Operation> {
        let call = self.call;
        if call.name.starts_with("exec") {
            let given = call.get(0, "sqltext")?;
            return match given.call() {
                Some(inner) if inner.name.ends_with("Sequence") => {
                    Some(Operation::Sql(String::new()))
                }
                Some(inner) if is_dml(inner) => Some(Operation::Lead),
                Some(inner) if matches!(&*inner.name, "text" | "DDL") => {
                    Some(Operation::Sql(inner.text(0, "text")?.into()))
                }
                _ => Some(Operation::Sql(given.text()?.into())),
            };
        }
        let table = self.table()?;
        let alter = |action: String| format!("alter table {table} {action}");
        let constraint = |rule: String| {
            let name = call.get(0, "constraint_name").and_then(name_of);
            alter(format!(
                "add {} {rule}",
                name.map(|name| format!("constraint {}", quoted(name))).unwrap_or_default()
            ))
        };
        Some(Operation::Ddl(match &*call.name {
            "create_table" => {
                let elements: Option<Vec<_>> =
                    call.positional.iter().skip(1).map(table_element).collect();
                let elements: Vec<_> =
                    elements?.into_iter().filter(|element| !element.is_empty()).collect();
                format!("create table {table} ({})", elements.join(", "))
            }
            "drop_table" => format!("drop table {table}"),
            "rename_table" => {
                alter(format!("rename to {}", quoted(self.argument(1, "new_table_name")?.text()?)))
            }
            "add_column" => {
                alter(format!("add column {}", table_element(self.argument(1, "column")?)?))
            }
            "drop_column" => {
                alter(format!("drop column {}", quoted(self.argument(1, "column_name")?.text()?)))
            }
            "alter_column" => {
                let name = self.argument(1, "column_name")?.text()?;
                let given = call.named.iter().find(|(key, _)| &**key == "server_default");
                let default =
                    given.map(|(_, value)| set_default(&table, name, server_default(value)));
                default.unwrap_or_default()
                    + &alter_column(
                        &table,
                        name,
                        call.named("type_").and_then(data_type).as_deref(),
                        call.flag("nullable"),
                        call.named("new_column_name").and_then(Constant::text),
                    )
            }
            "create_primary_key" => constraint(format!(
                "primary key ({})",
                column_list(self.argument(2, "columns")?.items()?)?
            )),
            "create_unique_constraint" => constraint(format!(
                "unique ({})",
                column_list(self.argument(2, "columns")?.items()?)?
            )),
            "create_check_constraint" => self
                .argument(2, "condition")
                .and_then(sql_of)
                .map(|rule| constraint(format!("check ({rule})")))
                .unwrap_or_default(),
            "create_foreign_key" => {
                let (own, far) = (
                    self.argument(3, "local_cols")?.items()?,
                    self.argument(4, "remote_cols")?.items()?,
                );
                let schema = call.named("referent_schema").and_then(Constant::text);
                let target = qualified(schema, self.argument(2, "referent_table")?.text()?);
                constraint(format!(
                    "foreign key ({}) references {target} ({}) {}",
                    column_list(own)?,
                    column_list(far)?,
                    on_delete(call)
                ))
            }
            "drop_constraint" => alter(format!(
                "drop constraint {}",
                quoted(name_of(call.get(0, "constraint_name")?)?)
            )),
            _ => return None,
        }))
    }
}

fn qualified(schema: Option<&str>, table: &str) -> String {
    schema.into_iter().chain([table]).map(quoted).collect::<Vec<_>>().join(".")
}

/// Whether it is a query that SQLAlchemy builds, as `t.update().where(…)` is.
fn is_dml(call: &Call) -> bool {
    std::iter::successors(Some(call), |call| call.owner.call())
        .any(|call| matches!(&*call.name, "select" | "insert" | "update" | "delete"))
}

/// A name, which `op.f` may wrap.
fn name_of(value: &Constant) -> Option<&str> {
    value.text().or_else(|| value.call()?.text(0, "name"))
}

/// A string, which `sa.text` may wrap.
fn sql_of(value: &Constant) -> Option<&str> {
    value.text().or_else(|| value.call().filter(|call| &*call.name == "text")?.text(0, "text"))
}

/// A bare string is a value here, and not SQL.
fn server_default(value: &Constant) -> Option<String> {
    let sql = match value {
        Constant::Text(_) => literal(value)?,
        Constant::Call(call) if matches!(&*call.name, "true" | "false") => call.name.to_string(),
        Constant::Call(call)
            if call.owner.last_name() == Some("func") && call.positional.is_empty() =>
        {
            format!("{}()", call.name)
        }
        _ => sql_of(value)?.into(),
    };
    Some(sql)
}

fn column_list(names: &[Constant]) -> Option<String> {
    Some(names.iter().map(|name| name.text().map(quoted)).collect::<Option<Vec<_>>>()?.join(", "))
}

fn on_delete(call: &Call) -> String {
    call.named("ondelete")
        .and_then(Constant::text)
        .map(|action| format!("on delete {action}"))
        .unwrap_or_default()
}

/// A REFERENCES clause, from `table.column` strings that all name one table.
fn references(targets: &[Constant], key: &Call) -> Option<String> {
    let parts: Vec<_> =
        targets.iter().map(|target| target.text()?.rsplit_once('.')).collect::<Option<_>>()?;
    let table: Vec<_> = parts.first()?.0.split('.').map(quoted).collect();
    let columns: Vec<_> = parts.iter().map(|(_, column)| quoted(column)).collect();
    Some(format!(" references {} ({}) {}", table.join("."), columns.join(", "), on_delete(key)))
}

fn data_type(value: &Constant) -> Option<String> {
    let name = value.last_name()?.to_ascii_lowercase();
    if let Some(call) = value.call() {
        let labels = || {
            call.positional
                .iter()
                .map(|label| label.text().and(literal(label)))
                .collect::<Option<Vec<_>>>()
        };
        match name.as_str() {
            "with_variant" => return data_type(&call.owner),
            "enum" if let Some(labels) = labels().filter(|labels| !labels.is_empty()) => {
                return Some(format!("enum({})", labels.join(",")));
            }
            _ => {}
        }
    }
    let name =
        TYPES.iter().find(|(known, _)| *known == name).map_or(&*name, |(_, spelled)| spelled);
    Some(match value.call().and_then(|call| call.get(0, "length")) {
        Some(Constant::Number(length)) if name.contains("char") => format!("{name}({length})"),
        _ => name.into(),
    })
}

/// The DDL for a column or a constraint. Empty for an ignored element, such as an index.
fn table_element(value: &Constant) -> Option<String> {
    let call = value.call()?;
    let named = call
        .named("name")
        .and_then(name_of)
        .map(|name| format!("constraint {} ", quoted(name)))
        .unwrap_or_default();
    Some(match &*call.name {
        "Column" => {
            let is_key = call.flag("primary_key") == Some(true);
            let mut keys = String::new();
            if is_key {
                keys.push_str(" primary key");
            }
            if call.flag("unique") == Some(true) {
                keys.push_str(" unique");
            }

            let foreign = call
                .positional
                .iter()
                .filter_map(Constant::call)
                .find(|inner| &*inner.name == "ForeignKey");
            keys.extend(foreign.and_then(|key| references(key.positional.get(..1)?, key)));
            let data_type = call
                .get(1, "type_")
                .filter(|given| given.last_name() != Some("ForeignKey"))
                .and_then(data_type);
            ColumnDef {
                name: call.text(0, "name")?.into(),
                has_explicit_name: true,
                data_type,
                is_nullable: call.flag("nullable").unwrap_or(!is_key),
                default: call.named("server_default").and_then(server_default),
                constraints: keys,
            }
            .definition()
        }
        "PrimaryKeyConstraint" if !call.positional.is_empty() => {
            format!("{named}primary key ({})", column_list(&call.positional)?)
        }
        "UniqueConstraint" => format!("{named}unique ({})", column_list(&call.positional)?),
        "ForeignKeyConstraint" => format!(
            "{named}foreign key ({}){}",
            column_list(call.get(0, "columns")?.items()?)?,
            references(call.get(1, "refcolumns")?.items()?, call)?
        ),
        "CheckConstraint" if let Some(rule) = call.get(0, "sqltext").and_then(sql_of) => {
            format!("{named}check ({rule})")
        }
        "PrimaryKeyConstraint" | "CheckConstraint" | "Index" => String::new(),
        _ => return None,
    })
}
