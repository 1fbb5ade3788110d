//! What YAML says of a node: descriptions, tests, contracts, tags, owners and freshness.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::context::{Context, Engine, render_yaml};
use super::manifest::Manifest;
use super::node::{Node, NodeId, Resource, static_references};
use super::{data_tests, semantic};
use crate::catalog::{
    Change, Column, Fact, Name, Presence, Table, TableConstraint, TableRef, Type,
};
use crate::jinja::Evaluator;
use crate::ledger::{ConstraintKind, Field, Text};
use crate::repo::yaml::{Yaml, YamlKind};
use crate::text::secrets;

/// Settings that are kept as a dataset's properties.
const PROPERTY_KEYS: &[&str] = &[
    "partition_expiration_days",
    "group",
    "access",
    "unique_key",
    "incremental_strategy",
    "loaded_at_field",
    "freshness",
    "deprecation_date",
    "meta",
];

/// Applies a node's YAML to its table. Documented columns count as listed if `lists_columns`.
/// Returns the facts about keys, which may point at other tables.
pub fn apply_properties(
    manifest: &Manifest,
    id: NodeId,
    table: &mut Table,
    lists_columns: bool,
) -> Vec<Fact> {
    let node = &manifest.nodes[id];
    let Some(settings) = manifest.settings(id) else { return Vec::new() };
    let mut reader = PropertyReader {
        engine: Evaluator::new(Context::new(manifest, id, None)),
        keys: Vec::new(),
        has_constraints: settings.config.builds_from_contract(node),
    };
    let config = &settings.config;
    table.description = node.property("description").and_then(|text| reader.rendered_text(text));
    table.tags = unique_strings(config.get("tags"));
    table.owners = owners(manifest, node, config.get("meta"), config.text("group"));
    let own = ["type", "url", "maturity", "label", "loader"]
        .into_iter()
        .map(|key| (key, node.property(key)));
    for (key, value) in PROPERTY_KEYS.iter().map(|key| (*key, config.get(key))).chain(own) {
        if let Some(value) = value {
            reader.flatten(key, value, &mut table.properties);
        }
    }
    table.properties.insert("resource".into(), node.resource.as_str().into());
    if node.resource == Resource::Model {
        table.properties.insert("materialized".into(), config.materialized(node).into());
    }
    if let Some(version) = &node.version {
        table.properties.insert("version".into(), version.number.clone());
    }
    let is_enforced = config.enforces_contract();
    // A version may describe a column of its model again.
    let mut contract_fields = IndexMap::new();
    let nodes =
        [id].into_iter().chain(settings.duplicates.iter().copied()).map(|id| &manifest.nodes[id]);
    for entry in
        nodes.filter(|node| node.resource != Resource::SemanticModel).flat_map(column_entries)
    {
        let Some(name) = entry.text("name").filter(|name| !name.contains(['.', '{'])) else {
            continue;
        };
        let name = match name.strip_prefix('"').and_then(|name| name.strip_suffix('"')) {
            None if entry.text("quote") != Some("true") => {
                reader.engine.host.dialect().identifier(name, false)
            }
            inside => reader.engine.host.dialect().identifier(inside.unwrap_or(name), true),
        };
        let mut described = Column { at: Some(entry.at.clone()), ..Column::new(name.clone()) };
        reader.read_column(entry, &mut described);
        if is_enforced {
            let data_type =
                described.data_type.as_ref().and_then(|data_type| data_type.name.clone());
            let field = Field {
                name: name.text().clone(),
                data_type,
                nullable: described.nullable,
                at: described.at.clone(),
                ..Field::default()
            };
            contract_fields.insert(field.name.clone(), field);
        }
        let id = match table.find_column(&name) {
            Some(id) => id,
            None if table.unlisted.is_none() => {
                table.documented_only.push(Field {
                    name: name.text().clone(),
                    at: described.at,
                    ..Field::default()
                });
                continue;
            }
            None if lists_columns => table.add_column(Column::new(name)),
            None => table.find_or_add_column(&name),
        };
        merge_documented(table.column_mut(id), described);
    }
    for entry in node
        .parent_properties
        .iter()
        .filter(|_| node.resource != Resource::Source)
        .chain(&node.properties)
    {
        reader.read_constraints(entry, None);
    }
    table.contract = is_enforced.then(|| contract_fields.into_values().collect());
    reader.keys.retain(|key| key.columns.iter().all(|column| table.find_column(column).is_some()));
    let fact = |key: TableConstraint<TableRef>| {
        Fact::Change(TableRef::New, Change::AddKey(Box::new(key.clone())), key.at)
    };
    reader.keys.into_iter().map(fact).collect()
}

/// Puts the columns in the order of the contract, if dbt builds the table from that.
pub fn order_by_contract(manifest: &Manifest, id: NodeId, table: &mut Table) {
    let node = &manifest.nodes[id];
    if !manifest.settings(id).is_some_and(|settings| settings.config.builds_from_contract(node)) {
        return;
    }
    let names = column_entries(node).into_iter().filter_map(|entry| entry.text("name"));
    // Backwards, since a column that is listed twice keeps its first place.
    for name in names.rev() {
        let outer = name.split('.').next().unwrap_or(name).trim_matches(['"', '`']);
        if let Some(column) = table.find_column(&Name::new(outer)) {
            table.move_column(column, None);
        }
    }
}

/// Merges a documented column into a derived one. A type derived from the SQL wins.
fn merge_documented(column: &mut Column, described: Column) {
    column.data_type =
        column.data_type.take().filter(|known| known.name.is_some()).or(described.data_type);
    column.nullable = described.nullable.or(column.nullable);
    column.description = described.description.or(column.description.take());
    if column.at.is_none() && column.presence != Presence::Dropped {
        column.at = described.at;
    } else {
        column.sites.extend(described.at);
    }
    column.tags = described.tags;
    column.properties = described.properties;
    column.values = described.values;
}

/// A node's column entries. A version has those of its model that it includes, then its own.
fn column_entries(node: &Node) -> Vec<&Yaml> {
    let own = node.properties.iter().flat_map(|entry| entry.list("columns"));
    let rule =
        own.clone().find(|entry| entry.get("include").is_some() || entry.get("exclude").is_some());
    let names = |key| unique_strings(rule.and_then(|rule| rule.get(key)));
    let (included, excluded) = (names("include"), names("exclude"));
    let takes_all =
        included.is_empty() || included.iter().any(|name| matches!(&**name, "all" | "*"));
    let inherited =
        node.parent_properties.iter().flat_map(|entry| entry.list("columns")).filter(|entry| {
            let name = Text::from(entry.text("name").unwrap_or_default());
            !excluded.contains(&name) && (takes_all || included.contains(&name))
        });
    inherited.chain(own).collect()
}

fn unique_strings(list: Option<&Yaml>) -> Vec<Text> {
    let mut texts: Vec<_> =
        list.map_or(&[][..], Yaml::items).iter().filter_map(Yaml::as_text).cloned().collect();
    let mut seen = rustc_hash::FxHashSet::default();
    texts.retain(|text| seen.insert(text.clone()));
    texts
}

pub fn data_type(written: &str) -> Option<Type> {
    let is_unrendered = ["{{", "{%", "${"].iter().any(|start| written.contains(start));
    (!is_unrendered).then(|| Type::named(written.trim().to_lowercase()))
}

fn owners(manifest: &Manifest, node: &Node, meta: Option<&Yaml>, group: Option<&str>) -> Vec<Text> {
    let group = manifest.projects[node.project]
        .groups
        .iter()
        .find(|entry| group.is_some() && entry.text("name") == group);
    let stated = meta
        .and_then(|meta| meta.get("owner").or(meta.get("owners")))
        .or(node.property("owner"))
        .or(group.and_then(|group| group.get("owner")));
    let name = |owner: &Yaml| {
        [Some(owner), owner.get("name"), owner.get("email")]
            .into_iter()
            .flatten()
            .find_map(Yaml::as_text)
            .cloned()
    };
    stated.map_or(&[][..], Yaml::items).iter().filter_map(name).collect()
}

struct PropertyReader<'w> {
    engine: Engine<'w>,
    keys: Vec<TableConstraint<TableRef>>,
    /// Whether the warehouse is given the node's `constraints`. If not, its keys only say what is meant.
    has_constraints: bool,
}

impl PropertyReader<'_> {
    fn rendered_text(&mut self, written: &Yaml) -> Option<Text> {
        let text = written.as_text()?;
        let rendered =
            text.contains('{').then(|| render_yaml(&mut self.engine, written).ok()).flatten();
        let text = rendered.as_ref().and_then(|value| value.as_str()).unwrap_or(text).trim();
        (!text.is_empty()).then(|| text.into())
    }

    /// `meta: {a: {b: 1}}` becomes `meta.a.b = 1`. What may be a credential is left out.
    fn flatten(&mut self, key: &str, value: &Yaml, out: &mut BTreeMap<Text, Text>) {
        match &value.kind {
            _ if secrets::may_be_credential(key) || out.len() > 200 => {}
            YamlKind::Map(entries) => {
                for (inner, value) in entries.iter() {
                    self.flatten(&format!("{key}.{inner}"), value, out);
                }
            }
            _ => {
                let text = unique_strings(Some(value)).join(", ");
                if !text.is_empty() && !secrets::holds_credentials(&text) {
                    out.insert(key.into(), text.into());
                }
            }
        }
    }

    fn read_column(&mut self, entry: &Yaml, column: &mut Column) {
        let setting =
            |key| entry.get("config").and_then(|config| config.get(key)).or(entry.get(key));
        column.description = entry.get("description").and_then(|text| self.rendered_text(text));
        column.data_type = entry.text("data_type").and_then(data_type);
        column.tags = unique_strings(setting("tags"));
        if let Some(meta) = setting("meta") {
            self.flatten("meta", meta, &mut column.properties);
        }
        self.read_constraints(entry, Some(column));
    }

    /// The tests and constraints of a column, or with `None` of the whole model.
    fn read_constraints(&mut self, entry: &Yaml, mut column: Option<&mut Column>) {
        let rules = |key| entry.list(key).iter().map(move |rule| (key, rule));
        for (key, rule) in ["tests", "data_tests", "constraints"].into_iter().flat_map(rules) {
            let (kind, outer) = match (
                rule.as_text(),
                rule.text("type").or(rule.text("test_name")),
                rule.entries().first(),
            ) {
                (Some(name), ..) => (&**name, rule),
                (_, Some(kind), _) => (kind, rule),
                (_, _, Some((name, arguments))) => (&**name, arguments),
                _ => continue,
            };
            let holds = match key {
                "constraints" => kind != "not_null" || self.has_constraints,
                _ => {
                    let column = column.as_ref().map(|column| &**column.name.text());
                    data_tests::is_binding(&mut self.engine, kind, column, outer)
                }
            };
            if !holds {
                continue;
            }
            let arguments = outer.get("arguments").unwrap_or(outer);
            let names = |keys: &[&str]| -> Vec<_> {
                unique_strings(keys.iter().find_map(|key| arguments.get(key)))
                    .into_iter()
                    .map(Name::new)
                    .collect()
            };
            let own = column.as_ref().map_or_else(
                || names(&["columns", "combination_of_columns", "column_name"]),
                |column| vec![column.name.clone()],
            );
            let key = |kind| TableConstraint::new(kind, own.clone(), rule.at.clone());
            match (kind.rsplit('.').next().unwrap_or(kind), &mut column) {
                ("not_null", Some(column)) => column.nullable = Some(false),
                ("accepted_values", Some(column)) => {
                    column.values = unique_strings(arguments.get("values"))
                }
                _ if own.is_empty() => {}
                ("unique" | "unique_combination_of_columns", _) => {
                    self.keys.push(key(ConstraintKind::Unique))
                }
                ("primary_key", _) => self.keys.push(key(ConstraintKind::PrimaryKey)),
                ("relationships" | "foreign_key", _) => {
                    if let Some(table) = self.referenced_table(arguments) {
                        let target = Some((table, names(&["field", "to_columns"])));
                        self.keys
                            .push(TableConstraint { target, ..key(ConstraintKind::ForeignKey) });
                    }
                }
                _ => {}
            }
        }
    }

    /// A foreign key's target may not be defined yet, so it is identified by its address.
    fn referenced_table(&self, arguments: &Yaml) -> Option<TableRef> {
        let manifest = self.engine.host.manifest;
        let node = self.engine.host.node;
        let reference =
            static_references(&[semantic::call_template(arguments.get("to")?)?]).pop()?;
        Some(TableRef::Assumed(
            manifest.address(manifest.resolve_reference(node, &reference)?).into(),
        ))
    }
}
