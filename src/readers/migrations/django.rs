//! Django: a migration's operations, against the state of the models that the earlier ones leave.

use std::collections::BTreeMap;

use super::ddl::{Column, Operation, Operations, alter_column, quoted, unfollowed};
use crate::flow::python::Module;
use crate::flow::{Call, Value};
use crate::repo::Source;

/// Operations that change no column.
const IDLE: &[&str] = &[
    "AlterModelOptions",
    "AlterModelManagers",
    "AddIndex",
    "RemoveIndex",
    "RenameIndex",
    "AddIndexConcurrently",
    "RemoveIndexConcurrently",
    "AlterIndexTogether",
    "AlterUniqueTogether",
    "AlterConstraint",
    "AlterModelTableComment",
];
/// Methods of a schema editor or a cursor that may change a table.
const EDITS: &[&str] = &[
    "execute",
    "executemany",
    "create_model",
    "delete_model",
    "add_field",
    "remove_field",
    "alter_field",
    "alter_db_table",
];
/// By how a field's class ends, the first that fits.
const TYPES: &[(&str, &str)] = &[
    ("BigAutoField", "bigint"),
    ("BigIntegerField", "bigint"),
    ("SmallAutoField", "smallint"),
    ("SmallIntegerField", "smallint"),
    ("AutoField", "integer"),
    ("IntegerField", "integer"),
    ("BooleanField", "boolean"),
    ("CharField", "varchar"),
    ("EmailField", "varchar"),
    ("SlugField", "varchar"),
    ("URLField", "varchar"),
    ("FileField", "varchar"),
    ("ImageField", "varchar"),
    ("TextField", "text"),
    ("DateTimeField", "timestamptz"),
    ("DateField", "date"),
    ("TimeField", "time"),
    ("DurationField", "interval"),
    ("DecimalField", "numeric"),
    ("FloatField", "double precision"),
    ("UUIDField", "uuid"),
    ("JSONField", "jsonb"),
    ("BinaryField", "bytea"),
];

/// By app and model, in lower case.
type Key = (String, String);

#[derive(Clone, Default)]
pub struct State(BTreeMap<Key, Model>);

#[derive(Clone, Default)]
struct Model {
    table: String,
    /// False for a proxy and for an unmanaged model, whose table is not made here.
    is_stored: bool,
    fields: BTreeMap<String, Field>,
}

#[derive(Clone)]
enum Field {
    Column(Column),
    /// A many-to-many field's own table, and the model at its far end.
    Table {
        name: String,
        far: Key,
    },
    /// A many-to-many field that goes through a model.
    Nothing,
}

impl State {
    /// `RunPython` is taken to change rows alone, unless its file edits the schema.
    pub fn apply(
        &mut self,
        app: &str,
        list: &Value,
        file: (&Module, &Source),
        out: &mut Operations,
    ) {
        let (module, source) = file;
        let edits_schema = module.methods.iter().any(|name| EDITS.contains(&&**name));
        for item in list.items().unwrap_or(&[Value::Unknown]) {
            let at = source.position(item.call().map_or(0, |call| call.offset));
            let name = item.last_name().unwrap_or("operation");
            let operation = match item.call() {
                _ if IDLE.contains(&name) || name.ends_with("Extension") => continue,
                Some(_) if name == "RunPython" && !edits_schema => Some(Operation::Lead),
                Some(call) if name == "SeparateDatabaseAndState" => {
                    call.get(0, "database_operations")
                        .into_iter()
                        .for_each(|list| self.clone().apply(app, list, file, out));
                    call.get(1, "state_operations")
                        .into_iter()
                        .for_each(|list| self.apply(app, list, file, &mut Vec::new()));
                    continue;
                }
                Some(call) if name == "RunSQL" => {
                    call.get(2, "state_operations")
                        .into_iter()
                        .for_each(|list| self.apply(app, list, file, &mut Vec::new()));
                    call.get(0, "sql").and_then(script).map(Operation::Sql)
                }
                call => call.and_then(|call| self.ddl(app, call)).map(Operation::Ddl),
            };
            let model =
                item.call().and_then(|call| self.0.get(&key(app, call.text(0, "model_name")?)));
            let gap = || {
                unfollowed(
                    &at,
                    &format!("this `{name}` is not understood"),
                    model.map(|model| quoted(&model.table)),
                )
            };
            out.push((at.clone(), operation.unwrap_or_else(gap)));
        }
    }

    fn ddl(&mut self, app: &str, call: &Call) -> Option<String> {
        let own = key(
            app,
            ["model_name", "old_name", "name"].iter().find_map(|name| call.text(0, name))?,
        );
        if &*call.name == "CreateModel" {
            return self.create(own, call);
        }
        let mut model = self.0.get(&own)?.clone();
        let (table, is_stored) = (quoted(&model.table), model.is_stored);
        let (mut own, name) = (own, call.text(1, "name").map(str::to_lowercase));
        let sql = match &*call.name {
            "DeleteModel" => {
                self.0.remove(&own);
                let joins =
                    model.fields.values().filter(|field| matches!(field, Field::Table { .. }));
                let sql = joins.map(|field| remove(&table, field)).collect::<String>()
                    + &format!("drop table {table} cascade;");
                return Some(if is_stored { sql } else { String::new() });
            }
            "AddField" => {
                self.add(&own, &mut model, call.text(1, "name")?, call.get(2, "field")?.call()?)?
            }
            "AddConstraint" => model
                .unique(call.get(1, "constraint")?)
                .map(|rule| format!("alter table {table} add {rule}"))
                .unwrap_or_default(),
            "RemoveConstraint" => {
                format!("alter table {table} drop constraint {}", quoted(call.text(1, "name")?))
            }
            "RemoveField" => remove(&table, &model.fields.remove(&name?)?),
            "AlterField" => {
                let new =
                    self.field(&own, &model, call.text(1, "name")?, call.get(2, "field")?.call()?)?;
                match (model.fields.insert(name?, new.clone())?, new) {
                    (Field::Column(old), Field::Column(new)) => alter_column(
                        &table,
                        &old.name,
                        new.data_type.as_deref(),
                        Some(new.is_nullable),
                        Some(&new.name),
                    ),
                    _ => String::new(),
                }
            }
            "RenameField" => {
                let (old, new) = (call.text(1, "old_name")?, call.text(2, "new_name")?);
                let mut field = model.fields.remove(&old.to_lowercase())?;
                let sql = match &mut field {
                    // A `db_column` stays as it is.
                    Field::Column(column)
                        if let Some(end @ ("" | "_id")) = column.name.strip_prefix(old) =>
                    {
                        let renamed = format!("{new}{end}");
                        let was = std::mem::replace(&mut column.name, renamed);
                        alter_column(&table, &was, None, None, Some(&column.name))
                    }
                    Field::Table { name, .. } if *name == format!("{}_{old}", model.table) => {
                        rename(name, format!("{}_{new}", model.table))
                    }
                    _ => String::new(),
                };
                model.fields.insert(new.to_lowercase(), field);
                sql
            }
            "AlterModelTable" => {
                model.move_to(call.text(1, "table").map_or_else(|| usual_table(&own), String::from))
            }
            "RenameModel" => {
                let old = std::mem::replace(&mut own, key(app, call.text(1, "new_name")?));
                self.0.remove(&old);
                let mut sql = if model.table == usual_table(&old) {
                    model.move_to(usual_table(&own))
                } else {
                    String::new()
                };
                let others = self.0.values_mut().map(|other| (other, false));
                for (holder, is_own) in others.chain([(&mut model, true)]) {
                    for field in holder.fields.values_mut() {
                        let Field::Table { name, far } = field else { continue };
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

    fn create(&mut self, own: Key, call: &Call) -> Option<String> {
        let option = |name| call.get(2, "options")?.get(name);
        let is = |name, truth| option(name).and_then(Value::truth) == Some(truth);
        let table = option("db_table")
            .and_then(Value::text)
            .map_or_else(|| usual_table(&own), String::from);
        let mut model = Model {
            table,
            is_stored: !is("proxy", true) && !is("managed", false),
            ..Model::default()
        };
        let (mut columns, mut joins) = (Vec::new(), String::new());
        for pair in call.get(1, "fields")?.items()? {
            let [name, field] = pair.items()? else { return None };
            let sql = self.add(&own, &mut model, name.text()?, field.call()?)?;
            match &model.fields[&name.text()?.to_lowercase()] {
                Field::Column(column) => columns.push(column.definition()),
                _ => joins += &sql,
            }
        }
        let sql =
            format!("create table {} ({}); {joins}", quoted(&model.table), columns.join(", "));
        let is_stored = model.is_stored;
        self.0.insert(own, model);
        Some(if is_stored { sql } else { String::new() })
    }

    fn add(&self, own: &Key, model: &mut Model, name: &str, call: &Call) -> Option<String> {
        let field = self.field(own, model, name, call)?;
        let sql = match &field {
            Field::Column(column) => {
                format!("alter table {} add column {};", quoted(&model.table), column.definition())
            }
            Field::Table { name, far } => {
                let (from, to) = if far.1 == own.1 { ("from_", "to_") } else { ("", "") };
                let ends = [
                    (from, own, Some(&*model)),
                    (to, far, if far == own { Some(&*model) } else { self.0.get(far) }),
                ];
                let ends = ends.map(|(end, key, target)| {
                    pointer(format!("{end}{}_id", key.1), target).definition()
                });
                format!("create table {} (\"id\" primary key, {});", quoted(name), ends.join(", "))
            }
            Field::Nothing => String::new(),
        };
        model.fields.insert(name.to_lowercase(), field);
        Some(sql)
    }

    fn field(&self, own: &Key, model: &Model, name: &str, call: &Call) -> Option<Field> {
        if call.named("through").is_some() || call.name.ends_with("Manager") {
            return Some(Field::Nothing);
        }
        let is_relation = ["ForeignKey", "OneToOneField", "ManyToManyField"]
            .iter()
            .any(|end| call.name.ends_with(end));
        let far = match call.get(0, "to").filter(|_| is_relation).map(Value::text) {
            Some(Some("self")) => Some(own.clone()),
            Some(Some(to)) => Some(
                to.split_once('.').map_or_else(|| key(&own.0, to), |(app, name)| key(app, name)),
            ),
            // `settings.AUTH_USER_MODEL`.
            Some(None) => Some(
                self.0
                    .keys()
                    .find(|key| key.1 == "user")
                    .cloned()
                    .unwrap_or_else(|| key("auth", "user")),
            ),
            None => None,
        };
        if call.name.ends_with("ManyToManyField") {
            let name = call
                .named("db_table")
                .and_then(Value::text)
                .map_or_else(|| format!("{}_{name}", model.table), String::from);
            return Some(Field::Table { name, far: far? });
        }
        let mut column = match far {
            Some(far) => pointer(
                format!("{name}_id"),
                if far == *own { Some(model) } else { self.0.get(&far) },
            ),
            None => {
                let known = TYPES.iter().find(|(class, _)| call.name.ends_with(class));
                let data_type = known.map(|(_, spelled)| match call.named("max_length") {
                    Some(Value::Number(length)) if *spelled == "varchar" => {
                        format!("varchar({length})")
                    }
                    _ => (*spelled).into(),
                });
                Column { name: name.into(), data_type, ..Column::default() }
            }
        };
        column.name =
            call.named("db_column").and_then(Value::text).map_or(column.name, String::from);
        column.is_nullable = call.flag("null") == Some(true) || &*call.name == "NullBooleanField";
        column.keys.extend((call.flag("primary_key") == Some(true)).then_some(PRIMARY));
        column.keys.extend(
            (call.flag("unique") == Some(true) || call.name.ends_with("OneToOneField"))
                .then_some(" unique"),
        );
        Some(Field::Column(column))
    }
}

const PRIMARY: &str = " primary key";

impl Model {
    /// A `UniqueConstraint` on whole columns of every row.
    fn unique(&self, constraint: &Value) -> Option<String> {
        let call = constraint.call().filter(|call| {
            &*call.name == "UniqueConstraint" && call.named("condition").is_none()
        })?;
        let column = |name: &Value| match self.fields.get(&name.text()?.to_lowercase())? {
            Field::Column(column) => Some(quoted(&column.name)),
            _ => None,
        };
        let columns: Vec<_> =
            call.named("fields")?.items()?.iter().map(column).collect::<Option<_>>()?;
        Some(format!(
            "constraint {} unique ({})",
            quoted(call.named("name")?.text()?),
            columns.join(", ")
        ))
    }

    /// Renames its table, and the tables of its many-to-many fields that are named after it.
    fn move_to(&mut self, table: String) -> String {
        let mut sql = String::new();
        for field in self.fields.values_mut() {
            if let Field::Table { name, .. } = field
                && let Some(end) = name.strip_prefix(&format!("{}_", self.table))
            {
                let new = format!("{table}_{end}");
                sql += &rename(name, new);
            }
        }
        sql + &rename(&mut self.table, table)
    }
}

fn key(app: &str, model: &str) -> Key {
    (app.to_lowercase(), model.to_lowercase())
}

fn usual_table((app, model): &Key) -> String {
    format!("{app}_{model}")
}

fn rename(table: &mut String, new: String) -> String {
    let old = std::mem::replace(table, new);
    if old == *table {
        String::new()
    } else {
        format!("alter table {} rename to {};", quoted(&old), quoted(table))
    }
}

fn remove(table: &str, field: &Field) -> String {
    match field {
        Field::Column(column) => {
            format!("alter table {table} drop column {} cascade;", quoted(&column.name))
        }
        Field::Table { name, .. } => format!("drop table {} cascade;", quoted(name)),
        Field::Nothing => String::new(),
    }
}

/// A column that points at a model's primary key, where that model is in the repository.
fn pointer(name: String, target: Option<&Model>) -> Column {
    let key = target.and_then(|model| {
        model.fields.values().find_map(|field| match field {
            Field::Column(column) if column.keys.contains(PRIMARY) => Some((&model.table, column)),
            _ => None,
        })
    });
    let keys = key
        .map(|(table, key)| format!("references {} ({})", quoted(table), quoted(&key.name)))
        .unwrap_or_default();
    Column {
        name,
        data_type: key.and_then(|(_, key)| key.data_type.clone()),
        is_nullable: false,
        keys,
    }
}

/// A string, or a list of strings that may each come with their parameters.
fn script(sql: &Value) -> Option<String> {
    let parts = sql.items().unwrap_or(std::slice::from_ref(sql)).iter();
    let text = |part: &'_ Value| match part.last_name() {
        Some("noop") => Some(String::new()),
        _ => Some(format!("{}\n;", part.items().and_then(<[_]>::first).unwrap_or(part).text()?)),
    };
    parts.map(text).collect()
}
