//! A node's configuration, from its layers: the project file, YAML, and `config()` calls.

use super::node::{Node, Resource};
use crate::ledger::Text;
use crate::repo::yaml::{Yaml, YamlKind};

/// Keys whose value is a mapping, and not a folder of that name.
const MAPPING_KEYS: &[&str] = &[
    "meta",
    "docs",
    "contract",
    "persist_docs",
    "quoting",
    "column_types",
    "grants",
    "labels",
    "partition_by",
    "freshness",
    "pre_hook",
    "post_hook",
    "snapshot_meta_column_names",
];
/// Keys whose values are concatenated across layers.
const ADDITIVE_KEYS: &[&str] = &["tags", "pre_hook", "post_hook"];
/// Keys whose mappings are merged across layers.
const MERGED_KEYS: &[&str] = &["meta", "contract", "column_types", "quoting", "docs"];
/// Keys that a YAML entry may also have outside its `config`.
const TOP_LEVEL_KEYS: &[&str] =
    &["meta", "tags", "group", "access", "freshness", "loaded_at_field", "deprecation_date"];

#[derive(Clone, Default)]
pub struct Config(pub Vec<(Text, Yaml)>);

impl Config {
    pub fn get(&self, key: &str) -> Option<&Yaml> {
        self.0
            .iter()
            .find(|(known, _)| **known == *key)
            .map(|(_, value)| value)
            .filter(|value| !matches!(value.kind, YamlKind::Null))
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_text().map(|text| &**text)
    }

    pub fn is_false(&self, key: &str) -> bool {
        self.text(key).is_some_and(|flag| {
            ["false", "no", "0", "none"].iter().any(|word| flag.trim().eq_ignore_ascii_case(word))
        })
    }

    pub fn set(&mut self, key: &str, value: Yaml) {
        let key = key.trim_start_matches('+').replace('-', "_");
        let Some((_, old)) = self.0.iter_mut().find(|(known, _)| **known == *key) else {
            self.0.push((key.into(), value));
            return;
        };
        *old = if ADDITIVE_KEYS.contains(&key.as_str()) {
            Yaml { kind: YamlKind::List([old.items(), value.items()].concat().into()), ..value }
        } else if MERGED_KEYS.contains(&key.as_str()) {
            Yaml::map_at([old.entries(), value.entries()].concat(), &value.at)
        } else {
            value
        };
    }

    /// Applies the node's settings in a `dbt_project.yml`, from the widest scope to the narrowest.
    pub fn apply_project(&mut self, settings: &Yaml, node: &Node) {
        self.apply_section(settings.get(&node.resource.section()), &node.fqn);
    }

    pub fn apply_section(&mut self, mut level: Option<&Yaml>, fqn: &[Text]) {
        let mut path = fqn.iter();
        while let Some(here) = level {
            for (key, value) in here.entries() {
                let is_mapping = matches!(value.kind, YamlKind::Map(_) | YamlKind::Null);
                if key.starts_with('+')
                    || !is_mapping
                    || MAPPING_KEYS.contains(&key.replace('-', "_").as_str())
                {
                    self.set(key, value.clone());
                }
            }
            level = path.next().and_then(|step| here.get(step));
        }
    }

    pub fn apply_properties(&mut self, node: &Node) {
        for entry in node.parent_properties.iter().chain(&node.properties) {
            let beside = entry.entries().iter().filter(|(key, _)| TOP_LEVEL_KEYS.contains(&&**key));
            for (key, value) in beside.chain(entry.get("config").map_or(&[][..], Yaml::entries)) {
                self.set(key, value.clone());
            }
        }
    }

    pub fn enforces_contract(&self) -> bool {
        self.get("contract").is_some_and(|contract| contract.is_true("enforced"))
    }

    /// Whether dbt creates the table from the contract: with its constraints, and in its order.
    pub fn builds_from_contract(&self, node: &Node) -> bool {
        self.enforces_contract() && matches!(self.materialized(node), "table" | "incremental")
    }

    pub fn is_microbatch(&self, node: &Node) -> bool {
        self.materialized(node) == "incremental"
            && self.text("incremental_strategy") == Some("microbatch")
    }

    pub fn materialized(&self, node: &Node) -> &str {
        match node.resource {
            Resource::Model => self.text("materialized").unwrap_or("view"),
            Resource::Export => self.text("export_as").unwrap_or("table"),
            other => other.as_str(),
        }
    }
}
