//! How the row of a captured table becomes a record.

use regex::Regex;

use super::graph::{DatasetIndex, Graph};
use super::route::{self, RoutedField};
use crate::ledger::{Class, Evidence, FilterAction, NameFilter, Text};

/// Parts of the names of the types that masks and hashes apply to.
const TEXT_TYPES: [&str; 7] = ["char", "text", "string", "clob", "json", "enum", "uuid"];

/// How one table's columns are published.
pub struct RowMapping {
    /// `schema.table`
    pub name: String,
    pub lists: Vec<(NameFilter, Regex)>,
    pub keys: Vec<Text>,
    pub is_enveloped: bool,
    pub full_before: Option<Text>,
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
        let mut part = start(format!("value.{field}"));
        let data_type = graph.field(table, column).and_then(|column| column.data_type.clone());
        let is_text =
            data_type.map(|name| TEXT_TYPES.iter().any(|text| name.to_lowercase().contains(text)));
        for (list, pattern) in &self.lists {
            match (list.does, pattern.is_match(&name)) {
                (FilterAction::Include, false) | (FilterAction::Exclude, true) => return parts,
                (FilterAction::Change(transform), true)
                    if part.evidence.is_empty() && is_text != Some(false) =>
                {
                    part.evidence.push(Evidence {
                        transform: Some(transform),
                        ..Evidence::with_expression(&list.at, &list.setting)
                    });
                    part.transform = transform;
                    // A column of another type is left as it is.
                    part.class = if is_text.is_some() { Class::Verified } else { Class::Inferred };
                }
                _ => {}
            }
        }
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
            parts.push(before);
            part.path = format!("value.after.{field}");
        }
        parts.push(part);
        parts
    }

    /// The table's field that is published at this path of the record.
    pub fn source_field<'p>(&self, path: &'p str) -> Option<&'p str> {
        let starts: &[_] =
            if self.is_enveloped { &["value.after", "value.before"] } else { &["value"] };
        starts.iter().find_map(|start| route::strip_parent(path, start)?.strip_prefix('.'))
    }
}
