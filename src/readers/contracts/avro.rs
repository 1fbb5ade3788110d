//! Reads Avro schemas. A named type may be defined in any file.

use std::collections::BTreeMap;

use super::Found;
use super::notes::{Notes, SOME_DEFAULT};
use super::shape::{Shape, path};
use crate::flow::{Holding, Record, RecordField};
use crate::ledger::{Contract, Position, Text};
use crate::repo::yaml::{Data, Yaml};
use crate::text::path;

pub const PRIMITIVES: [&str; 8] =
    ["null", "boolean", "int", "long", "float", "double", "bytes", "string"];

/// Each definition, by its full name.
#[derive(Default)]
pub struct Names(BTreeMap<String, Vec<Yaml>>);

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
    if name.contains('.') { name.into() } else { path(own.unwrap_or(outer), name) }
}

pub fn namespace(full: &str) -> &str {
    full.rsplit_once('.').map_or("", |(namespace, _)| namespace)
}

/// `null` is a type name in Avro, but the YAML parser reads it as a null value.
fn is_null(node: &Yaml) -> bool {
    matches!(node.data, Data::Null) || node.as_text().is_some_and(|name| &**name == "null")
}

/// A type, with its references followed.
enum Type<'a> {
    Plain(&'a str),
    Named(String, &'a Yaml),
    Holding(Holding, Vec<Type<'a>>),
    Missing(&'a str, &'a Position),
}

impl Names {
    pub fn of<'a>(trees: impl Iterator<Item = &'a Yaml>) -> Self {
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
    fn types<'a>(&'a self, node: &'a Yaml, outer: &str) -> Vec<Type<'a>> {
        let one = |node: &'a Yaml| match (node.as_text(), node.text("type")) {
            (Some(name), _) if PRIMITIVES.contains(&&**name) => vec![Type::Plain(name)],
            (Some(name), _) => vec![
                self.find(name, outer, &node.at)
                    .map_or(Type::Missing(name, &node.at), |(full, node)| Type::Named(full, node)),
            ],
            (_, Some("array")) => vec![Type::Holding(
                Holding::List,
                node.get("items").map(|items| self.types(items, outer)).unwrap_or_default(),
            )],
            (_, Some("map")) => vec![Type::Holding(
                Holding::Map,
                node.get("values").map(|values| self.types(values, outer)).unwrap_or_default(),
            )],
            _ if let Some(logical) = node.text("logicalType") => vec![Type::Plain(logical)],
            _ if let Some(name) = node.text("name") => {
                vec![Type::Named(full_name(name, node.text("namespace"), outer), node)]
            }
            _ => node.get("type").map(|inner| self.types(inner, outer)).unwrap_or_default(),
        };
        node.items().iter().filter(|node| !is_null(node)).flat_map(one).collect()
    }

    pub fn read(&self, tree: &Yaml, found: &mut Found) {
        for record in tree.items().iter().filter(|node| is_record(node)) {
            let name =
                full_name(record.text("name").unwrap_or_default(), record.text("namespace"), "");
            let mut shape = Shape::new(Contract::new("avro", &*name, record.at.clone()));
            Notes::of(record).describe(&mut shape.contract);
            self.expand(record, "", &mut shape);
            shape.contract.schema = Some(super::evolution::of_avro(self, record));
            shape.finish(found);
        }
    }

    /// Adds the fields of the records that a type may be.
    pub fn expand(&self, node: &Yaml, holder: &str, shape: &mut Shape) {
        for one in self.types(node, "").iter() {
            self.members(one, holder, shape);
        }
    }

    fn members(&self, one: &Type, holder: &str, shape: &mut Shape) {
        match one {
            Type::Named(full, record) => shape.within(&record.at, holder, |shape| {
                for field in record.list("fields").iter() {
                    self.field(field, namespace(full), holder, shape);
                }
            }),
            Type::Holding(Holding::List, inner) => {
                for one in inner.iter() {
                    self.members(one, holder, shape);
                }
            }
            Type::Missing(name, at) => shape.missing(name, at),
            // The keys of a map are data.
            Type::Plain(_) | Type::Holding(..) => {}
        }
    }

    fn field(&self, node: &Yaml, outer: &str, holder: &str, shape: &mut Shape) {
        let Some((name, written)) = node.get("name").zip(node.get("type")) else { return };
        let (path, types) =
            (path(holder, name.as_text().map_or("", |name| name)), self.types(written, outer));
        let (mut field, source) = Notes::of(node).field(&path, &name.at);
        field.data_type = Some(spelled(&types).into());
        field.nullable = Some(written.items().iter().any(is_null));
        field.default =
            node.entries().iter().any(|(key, _)| &**key == "default").then(|| SOME_DEFAULT.into());
        field.formerly = node.texts("aliases").cloned().collect();
        if let [Type::Named(_, named)] = &types[..] {
            field.values = named.texts("symbols").cloned().collect();
        }
        shape.add(field, source);
        for one in types.iter() {
            self.members(one, &path, shape);
        }
    }

    /// The classes that are generated from the records.
    pub fn records(&self) -> Vec<Record> {
        let field = |node: &Yaml, outer: &str| {
            let types = self.types(node.get("type")?, outer);
            let (holding, inner) = match &types[..] {
                [Type::Holding(holding, inner)] => (*holding, &inner[..]),
                all => (Holding::One, all),
            };
            let class = if let [Type::Named(full, named)] = inner {
                is_record(named).then(|| full.clone())
            } else {
                None
            };
            Some(RecordField { name: node.text("name")?.into(), class, holding })
        };
        let all =
            self.0.iter().flat_map(|(full, nodes)| nodes.iter().map(move |node| (full, node)));
        let record = |(full, node): (&String, &Yaml)| Record {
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

fn spelled(types: &[Type]) -> String {
    let one = |one: &Type| match one {
        Type::Plain(name) | Type::Missing(name, _) => name.to_string(),
        Type::Named(_, node) => node.text("type").unwrap_or_default().into(),
        Type::Holding(Holding::Map, inner) => format!("map<{}>", spelled(inner)),
        Type::Holding(_, inner) => format!("array<{}>", spelled(inner)),
    };
    types.iter().map(one).collect::<Vec<_>>().join(" | ")
}
