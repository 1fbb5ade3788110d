//! The column or the table that a field stands for.

use super::model::{Field, Model, PRIMARY, UNIQUE};
use super::{ModelKey, ProjectState, model_key};
use crate::flow::calls::{Call, Constant};
use crate::readers::migrations::ddl::{ColumnDef, literal, quoted};

/// SQL types by the suffix of a field's class name. The first match wins.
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

const RELATIONS: &[&str] = &["ForeignKey", "OneToOneField", "ManyToManyField"];

/// Django emulates these actions itself, unless the name starts with `DB_`.
const ON_DELETE: &[(&str, &str)] = &[
    ("CASCADE", "cascade"),
    ("SET_NULL", "set null"),
    ("SET_DEFAULT", "set default"),
    ("PROTECT", "restrict"),
    ("RESTRICT", "restrict"),
];

impl ProjectState {
    pub fn add_field(
        &self,
        own: &ModelKey,
        model: &mut Model,
        name: &str,
        call: &Call,
    ) -> Option<String> {
        let field = self.build_field(own, model, name, call)?;
        let sql = match &field {
            Field::Column(column) => {
                format!("alter table {} add column {};", quoted(&model.table), column.definition())
            }
            Field::JoinTable { name, far } => {
                let (from, to) = if far.1 == own.1 { ("from_", "to_") } else { ("", "") };
                let ends = [
                    (from, own, Some(&*model)),
                    (to, far, if far == own { Some(&*model) } else { self.0.get(far) }),
                ];
                let ends = ends.map(|(end, key, target)| {
                    let mut column = foreign_key_column(format!("{end}{}_id", key.1), target);
                    if target.is_some() {
                        column.constraints.push_str(" on delete cascade");
                    }
                    column.definition()
                });
                format!("create table {} (\"id\" primary key, {});", quoted(name), ends.join(", "))
            }
            Field::NoColumn => String::new(),
        };
        model.fields.insert(name.to_lowercase(), field);
        Some(sql)
    }

    /// What `settings.AUTH_USER_MODEL` names: the model with the fields that every user has, or else with their name.
    fn user_model(&self) -> ModelKey {
        let is_user = |model: &Model| {
            ["password", "last_login"].iter().all(|name| model.fields.contains_key(*name))
        };
        let named = self.0.iter().filter(|(key, _)| key.1 == "user");
        let mut all = named.clone().chain(&self.0).filter(|(_, model)| is_user(model)).chain(named);
        all.next().map_or_else(|| model_key("auth", "user"), |(key, _)| key.clone())
    }

    pub fn build_field(
        &self,
        own: &ModelKey,
        model: &Model,
        name: &str,
        call: &Call,
    ) -> Option<Field> {
        let own_class = as_constructed(call);
        let call = own_class.as_ref().unwrap_or(call);
        if call.named("through").is_some() || call.name.ends_with("Manager") {
            return Some(Field::NoColumn);
        }
        let is_relation = RELATIONS.iter().any(|end| call.name.ends_with(end))
            || call.named("on_delete").is_some();
        let far = match call.get(0, "to").filter(|_| is_relation).map(Constant::text) {
            Some(Some("self")) => Some(own.clone()),
            Some(Some(to)) => Some(
                to.split_once('.')
                    .map_or_else(|| model_key(&own.0, to), |(app, name)| model_key(app, name)),
            ),
            Some(None) => Some(self.user_model()),
            None => None,
        };
        if call.name.ends_with("ManyToManyField") {
            let name = call
                .named("db_table")
                .and_then(Constant::text)
                .map_or_else(|| format!("{}_{name}", model.table), String::from);
            return Some(Field::JoinTable { name, far: far? });
        }
        let mut column = match far {
            Some(far) => foreign_key_column(
                format!("{name}_id"),
                if far == *own { Some(model) } else { self.0.get(&far) },
            ),
            None => {
                let known = TYPES.iter().find(|(class, _)| call.name.ends_with(class));
                let data_type = known.map(|(_, spelled)| match call.named("max_length") {
                    Some(Constant::Number(length)) if *spelled == "varchar" => {
                        format!("varchar({length})")
                    }
                    _ => (*spelled).into(),
                });
                ColumnDef { name: name.into(), data_type, ..ColumnDef::default() }
            }
        };
        column.name =
            call.named("db_column").and_then(Constant::text).map_or(column.name, String::from);
        column.has_explicit_name = call.named("db_column").is_some();
        let on_delete = call
            .get(1, "on_delete")
            .filter(|_| !column.constraints.is_empty())
            .and_then(Constant::last_name);
        let action = ON_DELETE
            .iter()
            .find(|(name, _)| Some(*name) == on_delete.map(|name| name.trim_start_matches("DB_")));
        if let Some((_, action)) = action {
            column.constraints += &format!(" on delete {action}");
        }
        column.default = call.named("db_default").and_then(|given| match given.call() {
            Some(call) if &*call.name == "Value" => literal(call.get(0, "value")?),
            Some(call) => Some(format!("{}()", call.name.to_lowercase())),
            None => literal(given).or_else(|| Some("django_default()".into())),
        });
        // Django fills these columns itself, so writers need not supply them.
        let is_filled =
            ["auto_now", "auto_now_add", "blank"].iter().any(|key| call.flag(key) == Some(true))
                && call.flag("null") != Some(true);
        if column.default.is_none() && (is_filled || call.named("default").is_some()) {
            column.default = Some("django_default()".into());
        }
        column.is_nullable = call.flag("null") == Some(true) || &*call.name == "NullBooleanField";
        if call.flag("primary_key") == Some(true) {
            column.constraints.push_str(PRIMARY);
        }
        if call.flag("unique") == Some(true) || call.name.ends_with("OneToOneField") {
            column.constraints.push_str(UNIQUE);
        }
        Some(Field::Column(column))
    }
}

/// A field of the repository's own class, with the options that reach Django's class. The class may
/// choose its own type, so its base says only whether it is a relation.
fn as_constructed(call: &Call) -> Option<Call> {
    let base = call.base.as_deref()?;
    let is_relation = RELATIONS.iter().any(|end| base.name.ends_with(end));
    Some(Call { name: if is_relation { &base.name } else { &call.name }.clone(), ..base.clone() })
}

/// A column that points at a model's primary key, where that model is in the repository.
fn foreign_key_column(name: String, target: Option<&Model>) -> ColumnDef {
    let key = target.and_then(|model| {
        model.fields.values().find_map(|field| match field {
            Field::Column(column) if column.constraints.contains(PRIMARY) => {
                Some((&model.table, column))
            }
            _ => None,
        })
    });
    let keys = key
        .map(|(table, key)| format!("references {} ({})", quoted(table), quoted(&key.name)))
        .unwrap_or_default();
    ColumnDef {
        name,
        data_type: key.and_then(|(_, key)| key.data_type.clone()),
        constraints: keys,
        ..ColumnDef::default()
    }
}
