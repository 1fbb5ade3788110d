//! How the row of a captured table becomes a record.

use regex::Regex;

use super::graph::{Graph, Node};
use super::route::{self, Part};
use crate::ledger::{Class, Evidence, List, Listing, Text};

/// Parts of the names of the types that masks and hashes apply to.
const TEXT_TYPES: [&str; 7] = ["char", "text", "string", "clob", "json", "enum", "uuid"];

/// How one table's columns are published.
pub struct Row {
    /// `schema.table`
    pub name: String,
    pub lists: Vec<(List, Regex)>,
    pub keys: Vec<Text>,
    pub is_enveloped: bool,
    pub full_before: Option<Text>,
    /// The columns are spelled as the records have them.
    pub keeps_case: bool,
}

impl Row {
    pub fn parts(&self, graph: &mut Graph, table: Node, field: &str) -> Vec<Part> {
        let column = field.split('.').next().unwrap_or_default();
        let is_key = self.keys.iter().any(|key| key.eq_ignore_ascii_case(column));
        let start = |path| Part { keeps_case: self.keeps_case, ..Part::at(path) };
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
                (Listing::Include, false) | (Listing::Exclude, true) => return parts,
                (Listing::Change(transform), true)
                    if part.evidence.is_empty() && is_text != Some(false) =>
                {
                    part.evidence.push(Evidence {
                        transform: Some(transform),
                        ..Evidence::of(&list.at, &list.setting)
                    });
                    part.transform = transform;
                    // A column of another type is left as it is.
                    part.class = if is_text.is_some() { Class::Verified } else { Class::Inferred };
                }
                _ => {}
            }
        }
        if self.is_enveloped {
            let mut before = Part {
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
    pub fn column<'p>(&self, path: &'p str) -> Option<&'p str> {
        let starts: &[_] =
            if self.is_enveloped { &["value.after", "value.before"] } else { &["value"] };
        starts.iter().find_map(|start| route::inside(path, start)?.strip_prefix('.'))
    }
}
