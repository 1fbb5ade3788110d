//! A model as its migrations have left it, and the DDL for its options.

use std::collections::BTreeMap;

use super::ModelKey;
use crate::flow::calls::{Call, Constant};
use crate::readers::migrations::ddl::{ColumnDef, alter_column, literal, quoted, set_default};

pub const PRIMARY: &str = " primary key";
pub const UNIQUE: &str = " unique";

#[derive(Clone, Default)]
pub struct Model {
    pub table: String,
    /// False for a proxy and for an unmanaged model, whose table is not made here.
    pub is_managed: bool,
    pub fields: BTreeMap<String, Field>,
    /// How many keys its `unique_together` has made.
    pub unique_together_count: usize,
}

#[derive(Clone)]
pub enum Field {
    Column(ColumnDef),
    /// A many-to-many field's own table, and the related model.
    JoinTable {
        name: String,
        far: ModelKey,
    },
    /// A many-to-many field that goes through a model.
    NoColumn,
}

impl Model {
    fn alter_table(&self, action: &str) -> String {
        format!("alter table {} {action};", quoted(&self.table))
    }

    fn column(&self, field: &str) -> Option<String> {
        match self.fields.get(&field.to_lowercase())? {
            Field::Column(column) => Some(quoted(&column.name)),
            _ => None,
        }
    }

    fn add_unique(&self, name: &str, fields: &Constant) -> Option<String> {
        let columns: Vec<_> = fields
            .items()?
            .iter()
            .map(|field| self.column(field.text()?))
            .collect::<Option<_>>()?;
        Some(self.alter_table(&format!(
            "add constraint {} unique ({})",
            quoted(name),
            columns.join(", ")
        )))
    }

    /// The DDL for a check or an unconditional unique constraint. Other constraints are ignored.
    pub fn add_constraint(&self, constraint: &Constant) -> String {
        let sql =
            |call: &Call| {
                let (name, condition) =
                    (call.named("name")?.text()?, call.named("condition").or(call.named("check")));
                match (&*call.name, condition) {
                    ("UniqueConstraint", None) => self.add_unique(name, call.named("fields")?),
                    ("CheckConstraint", Some(rule)) => {
                        let rule = self.q_to_sql(rule).unwrap_or_else(|| quoted(name));
                        Some(self.alter_table(&format!(
                            "add constraint {} check ({rule})",
                            quoted(name)
                        )))
                    }
                    _ => None,
                }
            };
        constraint.call().and_then(sql).unwrap_or_default()
    }

    /// A `Q` object as SQL, if it only compares columns with constants and each other.
    fn q_to_sql(&self, rule: &Constant) -> Option<String> {
        let call = rule.call().filter(|call| &*call.name == "Q")?;
        let compare = |lookup: &str, value: &Constant| {
            let (field, lookup) = lookup.split_once("__").unwrap_or((lookup, "exact"));
            let column = self.column(field)?;
            if lookup == "isnull" {
                return Some(format!(
                    "{column} is {}null",
                    if value.truth()? { "" } else { "not " }
                ));
            }
            let signs = [("exact", "="), ("gt", ">"), ("gte", ">="), ("lt", "<"), ("lte", "<=")];
            let (_, sign) = signs.iter().find(|(name, _)| *name == lookup)?;
            let other = literal(value).or_else(|| self.column(value.call()?.text(0, "name")?))?;
            Some(format!("{column} {sign} {other}"))
        };
        let given = call.positional.iter().map(|term| match term.items() {
            Some([lookup, value]) => compare(lookup.text()?, value),
            _ => Some(format!("({})", self.q_to_sql(term)?)),
        });
        let named = call.named.iter().filter(|(key, _)| !key.starts_with('_'));
        let terms: Vec<_> =
            given.chain(named.map(|(key, value)| compare(key, value))).collect::<Option<_>>()?;
        let sql = terms.join(&format!(
            " {} ",
            call.named("_connector").and_then(Constant::text).unwrap_or("and")
        ));
        Some(if call.flag("_negated") == Some(true) { format!("not ({sql})") } else { sql })
    }

    /// Replaces the keys of `unique_together`, which is one group of fields or several.
    pub fn set_unique_together(&mut self, groups: Option<&Constant>) -> String {
        let groups = match groups.map(|given| (given, given.items().unwrap_or_default())) {
            Some((one, [Constant::Text(_), ..])) => std::slice::from_ref(one),
            Some((_, several)) => several,
            None => &[],
        };
        let name = |index| format!("unique_together_{index}");
        let old = 0..std::mem::replace(&mut self.unique_together_count, groups.len());
        let dropped =
            old.map(|index| self.alter_table(&format!("drop constraint {}", name(index))));
        dropped
            .chain(
                groups
                    .iter()
                    .enumerate()
                    .filter_map(|(index, group)| self.add_unique(&name(index), group)),
            )
            .collect()
    }

    /// Adds or drops the `_order` column of `order_with_respect_to`.
    pub fn set_order_column(&mut self, is_ordered: bool) -> String {
        let column = ColumnDef {
            name: "_order".into(),
            data_type: Some("integer".into()),
            ..ColumnDef::default()
        };
        let sql = match (self.fields.remove("_order"), is_ordered) {
            (None, true) => self.alter_table(&format!("add column {}", column.definition())),
            (Some(_), false) => self.alter_table("drop column _order"),
            _ => String::new(),
        };
        if is_ordered {
            self.fields.insert(column.name.clone(), Field::Column(column));
        }
        sql
    }

    pub fn alter_field(&self, old: &ColumnDef, new: &ColumnDef) -> String {
        let table = quoted(&self.table);
        let mut sql = alter_column(
            &table,
            &old.name,
            new.data_type.as_deref(),
            Some(new.is_nullable),
            Some(&new.name),
        );
        if old.default != new.default {
            sql += &set_default(&table, &new.name, new.default.clone());
        }
        if old.constraints != new.constraints {
            let (was, column) = (&old.name, quoted(&new.name));
            for end in ["key", "fkey"] {
                sql += &self.alter_table(&format!(
                    "drop constraint {}",
                    quoted(&format!("{}_{was}_{end}", self.table))
                ));
            }
            if new.constraints.contains(UNIQUE) {
                sql += &self.alter_table(&format!("add unique ({column})"));
            }
            if new.constraints.starts_with("references") {
                sql +=
                    &self.alter_table(&format!("add foreign key ({column}) {}", new.constraints));
            }
        }
        sql
    }

    /// Renames its table, and the tables of its many-to-many fields that are named after it.
    pub fn set_table_name(&mut self, table: String) -> String {
        let mut sql = String::new();
        for field in self.fields.values_mut() {
            if let Field::JoinTable { name, .. } = field
                && let Some(end) = name.strip_prefix(&format!("{}_", self.table))
            {
                let new = format!("{table}_{end}");
                sql += &rename_table(name, new);
            }
        }
        sql + &rename_table(&mut self.table, table)
    }
}

pub fn rename_table(table: &mut String, new: String) -> String {
    let old = std::mem::replace(table, new);
    if old == *table {
        String::new()
    } else {
        format!("alter table {} rename to {};", quoted(&old), quoted(table))
    }
}

pub fn drop_field(table: &str, field: &Field) -> String {
    match field {
        Field::Column(column) => {
            format!("alter table {table} drop column {} cascade;", quoted(&column.name))
        }
        Field::JoinTable { name, .. } => format!("drop table {} cascade;", quoted(name)),
        Field::NoColumn => String::new(),
    }
}
