//! How the row of a captured table becomes a record.

use regex::Regex;

use super::escaping;
use super::graph::{DatasetIndex, Graph};
use super::masks;
use super::plan::and_conditions;
use super::route::{self, RoutedField};
use crate::ledger::{Class, Escaping, Evidence, Field, FilterAction, NameFilter, Text};

/// How one table's columns are published.
pub struct RowMapping {
    /// `schema.table`
    pub name: String,
    /// The databases whose names a mask may put before `name`.
    pub catalogs: Vec<Text>,
    pub lists: Vec<(NameFilter, Regex)>,
    pub keys: Vec<Text>,
    pub is_enveloped: bool,
    pub full_before: Option<Text>,
    pub escaping: Option<Escaping>,
    /// The columns are spelled as the records have them.
    pub is_case_sensitive: bool,
}

impl RowMapping {
    pub fn record_fields(
        &self,
        graph: &mut Graph,
        table: DatasetIndex,
        field: &str,
    ) -> Vec<RoutedField> {
        let column = field.split('.').next().unwrap_or_default();
        let field = &match self.escaping {
            Some(how) => format!("{}{}", escaping::field(column, how), &field[column.len()..]),
            None => field.into(),
        };
        let is_key = self.keys.iter().any(|key| key.eq_ignore_ascii_case(column));
        let start = |path| RoutedField {
            is_case_sensitive: self.is_case_sensitive,
            ..RoutedField::new(path)
        };
        // Column filters and masks do not apply to the key.
        let mut parts = Vec::new();
        if is_key {
            parts.push(start(format!("key.{field}")));
        }
        let name = format!("{}.{column}", self.name);
        let is_left_out = |(list, pattern): &(NameFilter, Regex)| match list.does {
            FilterAction::Include => !pattern.is_match(&name),
            FilterAction::Exclude => pattern.is_match(&name),
            FilterAction::Change(_) => false,
        };
        if self.lists.iter().any(is_left_out) {
            return parts;
        }
        let column = graph.field(table, column).map(|column| &*column);
        for mut part in self.masked(start(format!("value.{field}")), &name, column) {
            if self.is_enveloped {
                let mut before = RoutedField {
                    path: format!("value.before.{field}"),
                    when: Some("update or delete".into()),
                    ..part.clone()
                };
                if let Some(when) = self.full_before.as_ref().filter(|_| !is_key) {
                    before.when = Some(when.clone());
                    before.class = Class::Inferred;
                }
                before.when = and_conditions(&before.when, &part.when);
                parts.push(before);
                part.path = format!("value.after.{field}");
            }
            parts.push(part);
        }
        parts
    }

    /// A column after the first mask that names it. If it is not sure that the mask applies, both outcomes.
    fn masked(&self, clear: RoutedField, name: &str, column: Option<&Field>) -> Vec<RoutedField> {
        for (list, pattern) in &self.lists {
            let FilterAction::Change(transform) = list.does else { continue };
            let is_named_in = |catalog: &Text| pattern.is_match(&format!("{catalog}.{name}"));
            let is_named = pattern.is_match(name);
            if !is_named && !self.catalogs.iter().any(is_named_in) {
                continue;
            }
            let step = Evidence::with_expression(&list.at, &list.setting);
            let evidence = vec![Evidence { transform: Some(transform), ..step }];
            let masked = RoutedField { transform, evidence, ..clear.clone() };
            let (class, when) = match column.and_then(|own| masks::applies(list, transform, own)) {
                Some(false) => return vec![clear],
                None => (Class::Inferred, "the column is of no character type"),
                Some(true) if is_named || self.catalogs.iter().all(is_named_in) => {
                    return vec![masked];
                }
                Some(true) => (Class::Verified, "the mask does not name the row's database"),
            };
            let clear = RoutedField { class, when: Some(when.into()), ..clear };
            return vec![RoutedField { class, ..masked }, clear];
        }
        vec![clear]
    }

    /// The table's field that is published at this path of the record.
    pub fn source_field(&self, path: &str) -> Option<String> {
        let starts: &[_] =
            if self.is_enveloped { &["value.after", "value.before"] } else { &["value"] };
        let field =
            starts.iter().find_map(|start| route::strip_parent(path, start)?.strip_prefix('.'))?;
        Some(escaping::original(field, self.escaping))
    }
}
