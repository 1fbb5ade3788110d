//! Reads Avro schemas. A named type may be defined in any file.

use std::collections::BTreeMap;

use super::Collected;
use super::builder::{ContractBuilder, dotted};
use super::metadata::{Metadata, REDACTED_DEFAULT};
use crate::flow::{Cardinality, GeneratedClass, GeneratedField};
use crate::ledger::{Contract, Position, Text};
use crate::repo::yaml::{Yaml, YamlKind};
use crate::text::path;

pub const PRIMITIVES: [&str; 8] =
    ["null", "boolean", "int", "long", "float", "double", "bytes", "string"];

/// Each definition, by its full name.
#[derive(Default)]
pub struct NamedTypes(BTreeMap<String, Vec<Yaml>>);

fn is_record(node: &Yaml) -> bool {
    matches!(node.text("type"), Some("record" | "error")) && node.text("name").is_some()
}

pub fn is_schema(tree: &Yaml) -> bool {
    let is_named = |node: &Yaml| {
        is_record(node) && node.entries().iter().any(|(key, _)| &**key == "fields")
            || node.get("symbols").is_some()
    };
    tree.items().iter().any(is_named)
}

pub fn full_name(name: &str, own: Option<&str>, outer: &str) -> String {
    if name.contains('.') { name.into() } else { dotted(own.unwrap_or(outer), name) }
}

pub fn namespace(full: &str) -> &str {
    full.rsplit_once('.').map_or("", |(namespace, _)| namespace)
}

/// `null` is a type name in Avro, but the YAML parser reads it as a null value.
fn is_null(node: &Yaml) -> bool {
    matches!(node.kind, YamlKind::Null) || node.as_text().is_some_and(|name| &**name == "null")
}

/// A type, with its references followed.
enum Type<'a> {
    Primitive(&'a str),
    Named(String, &'a Yaml),
    Collection(Cardinality, Vec<Type<'a>>),
    Missing(&'a str, &'a Position),
}

impl NamedTypes {
    pub fn new<'a>(trees: impl Iterator<Item = &'a Yaml>) -> Self {
        let mut names = Self::default();
        let mut todo: Vec<_> =
            trees.flat_map(Yaml::items).map(|node| (node, String::new())).collect();
        while let Some((node, mut outer)) = todo.pop() {
            if let Some(name) = node.text("name").filter(|_| {
                matches!(node.text("type"), Some("record" | "error" | "enum" | "fixed"))
            }) {
                let full = full_name(name, node.text("namespace"), &outer);
                outer = namespace(&full).into();
                names.0.entry(full).or_default().push(node.clone());
            }
            let inner =
                ["fields", "type", "items", "values"].into_iter().flat_map(|key| node.list(key));
            todo.extend(inner.map(|inner| (inner, outer.clone())));
        }
        names
    }

    /// The definition whose file is nearest to the use.
    pub fn find(&self, name: &str, outer: &str, at: &Position) -> Option<(String, &Yaml)> {
        let (full, all) =
            self.0.get_key_value(&full_name(name, None, outer)).or(self.0.get_key_value(name))?;
        let near = |node: &&Yaml| path::shared_depth(&node.at.file, &at.file);
        Some((full.clone(), all.iter().max_by_key(near)?))
    }

    /// The branches of a union, except `null`.
    fn resolve_union<'a>(&'a self, node: &'a Yaml, outer: &str) -> Vec<Type<'a>> {
        let one = |node: &'a Yaml| match (node.as_text(), node.text("type")) {
            (Some(name), _) if PRIMITIVES.contains(&&**name) => vec![Type::Primitive(name)],
            (Some(name), _) => vec![
                self.find(name, outer, &node.at)
                    .map_or(Type::Missing(name, &node.at), |(full, node)| Type::Named(full, node)),
            ],
            (_, Some("array")) => vec![Type::Collection(
                Cardinality::List,
                node.get("items").map(|items| self.resolve_union(items, outer)).unwrap_or_default(),
            )],
            (_, Some("map")) => vec![Type::Collection(
                Cardinality::Map,
                node.get("values")
                    .map(|values| self.resolve_union(values, outer))
                    .unwrap_or_default(),
            )],
            _ if let Some(logical) = node.text("logicalType") => vec![Type::Primitive(logical)],
            _ if let Some(name) = node.text("name") => {
                vec![Type::Named(full_name(name, node.text("namespace"), outer), node)]
            }
            _ => node.get("type").map(|inner| self.resolve_union(inner, outer)).unwrap_or_default(),
        };
        node.items().iter().filter(|node| !is_null(node)).flat_map(one).collect()
    }

    pub fn read(&self, tree: &Yaml, found: &mut Collected) {
        for record in tree.items().iter().filter(|node| is_record(node)) {
            let name =
                full_name(record.text("name").unwrap_or_default(), record.text("namespace"), "");
            let mut shape = ContractBuilder::new(Contract::new("avro", &*name, record.at.clone()));
            Metadata::from_node(record).apply_to(&mut shape.contract);
            self.expand(record, "", &mut shape);
            shape.contract.schema = Some(super::avro_types::avro_schema(self, record));
            shape.finish(found);
        }
    }

    /// Adds the fields of the records that a type may be.
    pub fn expand(&self, node: &Yaml, holder: &str, shape: &mut ContractBuilder) {
        for one in self.resolve_union(node, "").iter() {
            self.add_members(one, holder, shape);
        }
    }

    fn add_members(&self, one: &Type, holder: &str, shape: &mut ContractBuilder) {
        match one {
            Type::Named(full, record) => shape.expand_type(&record.at, holder, |shape| {
                for field in record.list("fields").iter() {
                    self.add_field(field, namespace(full), holder, shape);
                }
            }),
            Type::Collection(Cardinality::List, inner) => {
                for one in inner.iter() {
                    self.add_members(one, holder, shape);
                }
            }
            Type::Missing(name, at) => shape.report_missing(name, at),
            // The keys of a map are data.
            Type::Primitive(_) | Type::Collection(..) => {}
        }
    }

    fn add_field(&self, node: &Yaml, outer: &str, holder: &str, shape: &mut ContractBuilder) {
        let Some((name, written)) = node.get("name").zip(node.get("type")) else { return };
        let (path, types) = (
            dotted(holder, name.as_text().map_or("", |name| name)),
            self.resolve_union(written, outer),
        );
        let (mut field, source) = Metadata::from_node(node).into_field(&path, &name.at);
        field.data_type = Some(type_name(&types).into());
        field.nullable = Some(written.items().iter().any(is_null));
        field.default = node
            .entries()
            .iter()
            .any(|(key, _)| &**key == "default")
            .then(|| REDACTED_DEFAULT.into());
        field.formerly = node.texts("aliases").cloned().collect();
        if let [Type::Named(_, named)] = &types[..] {
            field.values = named.texts("symbols").cloned().collect();
        }
        shape.add(field, source);
        for one in types.iter() {
            self.add_members(one, &path, shape);
        }
    }

    /// The classes that are generated from the records.
    pub fn generated_classes(&self) -> Vec<GeneratedClass> {
        let field = |node: &Yaml, outer: &str| {
            let types = self.resolve_union(node.get("type")?, outer);
            let (holding, inner) = match &types[..] {
                [Type::Collection(holding, inner)] => (*holding, &inner[..]),
                all => (Cardinality::One, all),
            };
            let class = if let [Type::Named(full, named)] = inner {
                is_record(named).then(|| full.clone())
            } else {
                None
            };
            Some(GeneratedField { name: node.text("name")?.into(), class, cardinality: holding })
        };
        let all =
            self.0.iter().flat_map(|(full, nodes)| nodes.iter().map(move |node| (full, node)));
        let record = |(full, node): (&String, &Yaml)| GeneratedClass {
            class: full.clone(),
            schema: full.clone(),
            file: Text::clone(&node.at.file),
            fields: node
                .list("fields")
                .iter()
                .filter_map(|one| field(one, namespace(full)))
                .collect(),
        };
        all.filter(|(_, node)| is_record(node)).map(record).collect()
    }
}

fn type_name(types: &[Type]) -> String {
    let one = |one: &Type| match one {
        Type::Primitive(name) | Type::Missing(name, _) => name.to_string(),
        Type::Named(_, node) => node.text("type").unwrap_or_default().into(),
        Type::Collection(Cardinality::Map, inner) => format!("map<{}>", type_name(inner)),
        Type::Collection(_, inner) => format!("array<{}>", type_name(inner)),
    };
    types.iter().map(one).collect::<Vec<_>>().join(" | ")
}
