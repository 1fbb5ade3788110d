//! Django: a migration's operations, against the state of the models that the earlier ones leave.

mod field;
mod model;

use std::collections::BTreeMap;

use super::ddl::{Operation, Operations, alter_column, gap_operation, quoted};
use crate::flow::calls::{Call, Constant, RecordedRun};
use crate::text::Source;
use model::{Field, Model, drop_field, rename_table};

/// Operations that change no column.
const IGNORED_OPERATIONS: &[&str] = &[
    "AlterModelOptions",
    "AlterModelManagers",
    "AddIndex",
    "RemoveIndex",
    "RenameIndex",
    "AddIndexConcurrently",
    "RemoveIndexConcurrently",
    "AlterIndexTogether",
    "AlterConstraint",
    "AlterModelTableComment",
];
/// Methods of a schema editor or a cursor that may change a table.
const SCHEMA_EDIT_METHODS: &[&str] = &[
    "execute",
    "executemany",
    "create_model",
    "delete_model",
    "add_field",
    "remove_field",
    "alter_field",
    "alter_db_table",
];
/// An app label and a model name, in lower case.
type ModelKey = (String, String);

#[derive(Clone, Default)]
pub struct ProjectState(BTreeMap<ModelKey, Model>);

impl ProjectState {
    /// `RunPython` is taken to change rows alone, unless its file edits the schema.
    pub fn apply(
        &mut self,
        app: &str,
        list: &Constant,
        file: (&RecordedRun, &Source, bool),
        out: &mut Operations,
    ) {
        let (module, source, edits_schema) = file;
        for item in list.items().unwrap_or(&[Constant::Unknown]) {
            let at = source.position(item.call().map_or(0, |call| module.offset_of(call)));
            let name = item.last_name().unwrap_or("operation");
            let operation = match item.call() {
                _ if IGNORED_OPERATIONS.contains(&name) || name.ends_with("Extension") => continue,
                Some(_) if name == "RunPython" && !edits_schema => Some(Operation::Lead),
                Some(call) if name == "SeparateDatabaseAndState" => {
                    if let Some(list) = call.get(0, "database_operations") {
                        self.clone().apply(app, list, file, out);
                    }
                    if let Some(list) = call.get(1, "state_operations") {
                        self.apply(app, list, file, &mut Vec::new());
                    }
                    continue;
                }
                Some(call) if name == "RunSQL" => {
                    if let Some(list) = call.get(2, "state_operations") {
                        self.apply(app, list, file, &mut Vec::new());
                    }
                    call.get(0, "sql").and_then(run_sql_text).map(Operation::Sql)
                }
                call => call.and_then(|call| self.operation_ddl(app, call)).map(Operation::Ddl),
            };
            let model = item
                .call()
                .and_then(|call| self.0.get(&model_key(app, call.text(0, "model_name")?)));
            let gap = || {
                gap_operation(
                    &at,
                    &format!("this `{name}` is not understood"),
                    model.map(|model| quoted(&model.table)),
                )
            };
            let mut operation = operation.unwrap_or_else(gap);
            if item.call().is_some_and(|call| !call.is_sure) {
                let table = model.map(|model| quoted(&model.table));
                out.push((
                    at.clone(),
                    gap_operation(&at, &format!("this `{name}` may not run"), table),
                ));
                if let Operation::Sql(sql) = operation {
                    operation = Operation::ConditionalSql(sql);
                }
            }
            let mut given = item.call().into_iter().flat_map(Call::arguments);
            if given.any(has_dynamic_name) {
                let table = model.map(|model| quoted(&model.table));
                let what = "a table or a column is named at run time";
                out.push((at.clone(), gap_operation(&at, what, table)));
            }
            out.push((at, operation));
        }
    }

    fn operation_ddl(&mut self, app: &str, call: &Call) -> Option<String> {
        let mut own = model_key(
            app,
            ["model_name", "old_name", "name"].iter().find_map(|name| call.text(0, name))?,
        );
        if &*call.name == "CreateModel" {
            return self.create_model(own, call);
        }
        let mut model = self.0.get(&own)?.clone();
        let (table, is_stored) = (quoted(&model.table), model.is_managed);
        let name = call.text(1, "name").map(str::to_lowercase);
        let sql = match &*call.name {
            "DeleteModel" => {
                self.0.remove(&own);
                let joins =
                    model.fields.values().filter(|field| matches!(field, Field::JoinTable { .. }));
                let sql = joins.map(|field| drop_field(&table, field)).collect::<String>()
                    + &format!("drop table {table} cascade;");
                return Some(if is_stored { sql } else { String::new() });
            }
            "AddField" => self.add_field(
                &own,
                &mut model,
                call.text(1, "name")?,
                call.get(2, "field")?.call()?,
            )?,
            "AddConstraint" => model.add_constraint(call.get(1, "constraint")?),
            "AlterUniqueTogether" => model.set_unique_together(call.get(1, "unique_together")),
            "AlterOrderWithRespectTo" => {
                model.set_order_column(call.get(1, "order_with_respect_to").is_some())
            }
            "RemoveConstraint" => {
                format!("alter table {table} drop constraint {}", quoted(call.text(1, "name")?))
            }
            "RemoveField" => drop_field(&table, &model.fields.remove(&name?)?),
            "AlterField" => {
                let new = self.build_field(
                    &own,
                    &model,
                    call.text(1, "name")?,
                    call.get(2, "field")?.call()?,
                )?;
                match (model.fields.insert(name?, new.clone())?, new) {
                    (Field::Column(old), Field::Column(new)) => model.alter_field(&old, &new),
                    _ => String::new(),
                }
            }
            "RenameField" => {
                let (old, new) = (call.text(1, "old_name")?, call.text(2, "new_name")?);
                let mut field = model.fields.remove(&old.to_lowercase())?;
                let sql = match &mut field {
                    Field::Column(column)
                        if !column.has_explicit_name
                            && let Some(end @ ("" | "_id")) = column.name.strip_prefix(old) =>
                    {
                        let renamed = format!("{new}{end}");
                        let was = std::mem::replace(&mut column.name, renamed);
                        alter_column(&table, &was, None, None, Some(&column.name))
                    }
                    Field::JoinTable { name, .. } if *name == format!("{}_{old}", model.table) => {
                        rename_table(name, format!("{}_{new}", model.table))
                    }
                    _ => String::new(),
                };
                model.fields.insert(new.to_lowercase(), field);
                sql
            }
            "AlterModelTable" => model.set_table_name(
                call.text(1, "table").map_or_else(|| default_table_name(&own), String::from),
            ),
            "RenameModel" => {
                let old = std::mem::replace(&mut own, model_key(app, call.text(1, "new_name")?));
                self.0.remove(&old);
                let mut sql = if model.table == default_table_name(&old) {
                    model.set_table_name(default_table_name(&own))
                } else {
                    String::new()
                };
                let others = self.0.values_mut().map(|other| (other, false));
                for (holder, is_own) in others.chain([(&mut model, true)]) {
                    for field in holder.fields.values_mut() {
                        let Field::JoinTable { name, far } = field else { continue };
                        let ends: &[&str] = match (is_own, *far == old) {
                            (true, true) => &["from_", "to_"],
                            (false, false) => &[],
                            _ => &[""],
                        };
                        sql.extend(ends.iter().map(|end| {
                            alter_column(
                                &quoted(name),
                                &format!("{end}{}_id", old.1),
                                None,
                                None,
                                Some(&format!("{end}{}_id", own.1)),
                            )
                        }));
                        if *far == old {
                            far.clone_from(&own);
                        }
                    }
                }
                sql
            }
            _ => return None,
        };
        self.0.insert(own, model);
        Some(if is_stored { sql } else { String::new() })
    }

    fn create_model(&mut self, own: ModelKey, call: &Call) -> Option<String> {
        let option = |name| call.get(2, "options")?.get(name);
        let is = |name, truth| option(name).and_then(Constant::truth) == Some(truth);
        let table = option("db_table")
            .and_then(Constant::text)
            .map_or_else(|| default_table_name(&own), String::from);
        let mut model = Model {
            table,
            is_managed: !is("proxy", true) && !is("managed", false),
            ..Model::default()
        };
        let (mut columns, mut joins) = (Vec::new(), String::new());
        for pair in call.get(1, "fields")?.items()? {
            let [name, field] = pair.items()? else { return None };
            let sql = self.add_field(&own, &mut model, name.text()?, field.call()?)?;
            match &model.fields[&name.text()?.to_lowercase()] {
                Field::Column(column) => columns.push(column.definition()),
                _ => joins += &sql,
            }
        }
        joins += &model
            .set_order_column(option("order_with_respect_to").and_then(Constant::text).is_some());
        joins += &model.set_unique_together(option("unique_together"));
        let constraints = option("constraints").and_then(Constant::items).unwrap_or_default();
        joins.extend(constraints.iter().map(|constraint| model.add_constraint(constraint)));
        let sql =
            format!("create table {} ({}); {joins}", quoted(&model.table), columns.join(", "));
        let is_stored = model.is_managed;
        self.0.insert(own, model);
        Some(if is_stored { sql } else { String::new() })
    }
}

/// Whether some code names a method that may change a table.
pub fn may_edit_schema(code: &str) -> bool {
    let lines = code.lines().filter(|line| !line.trim_start().starts_with('#'));
    let mut members = lines.flat_map(|line| line.split('.').skip(1));
    members.any(|rest| {
        let name = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next();
        SCHEMA_EDIT_METHODS.contains(&name.unwrap_or_default())
    })
}

/// Whether a `db_table` or a `db_column` in the value is not a constant.
fn has_dynamic_name(value: &Constant) -> bool {
    let is_hidden = |name: Option<&Constant>| {
        name.is_some_and(|name| !matches!(name, Constant::Text(_) | Constant::None))
    };
    match value {
        Constant::List(items) => items.iter().any(has_dynamic_name),
        Constant::Call(call) => is_hidden(call.named("db_column").or(call.named("db_table"))),
        options => is_hidden(options.get("db_table")),
    }
}

fn model_key(app: &str, model: &str) -> ModelKey {
    (app.to_lowercase(), model.to_lowercase())
}

fn default_table_name((app, model): &ModelKey) -> String {
    format!("{app}_{model}")
}

/// A string, or a list of strings that may each come with their parameters.
fn run_sql_text(sql: &Constant) -> Option<String> {
    let parts = sql.items().unwrap_or(std::slice::from_ref(sql)).iter();
    let text = |part: &'_ Constant| match part.last_name() {
        Some("noop") => Some(String::new()),
        _ => Some(format!("{}\n;", part.items().and_then(<[_]>::first).unwrap_or(part).text()?)),
    };
    parts.map(text).collect()
}
