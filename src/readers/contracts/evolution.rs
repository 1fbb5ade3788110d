//! Converts Avro and JSON schemas to the form that compatibility checks use.

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::avro::{self, NamedTypes};
use super::json_schema::{Resolver, SchemaNode};
use crate::ledger::schema::{AvroField, AvroType, JsonType, Schema};
use crate::ledger::{Position, Text};
use crate::limits;
use crate::repo::yaml::{Yaml, YamlKind};

const BOUNDS: [&str; 11] = [
    "maxLength",
    "minLength",
    "maximum",
    "minimum",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "multipleOf",
    "maxItems",
    "minItems",
    "maxProperties",
    "minProperties",
];

fn has_key(node: &Yaml, key: &str) -> bool {
    node.entries().iter().any(|(own, _)| &**own == key)
}

/// A list of types, in which a type that is seen again keeps its index.
struct TypeTable<T> {
    all: Vec<T>,
    indexes: FxHashMap<Position, usize>,
}

impl<T> TypeTable<T> {
    fn new() -> Self {
        Self { all: Vec::new(), indexes: FxHashMap::default() }
    }

    fn add(&mut self, at: &Position, blank: T, make: impl FnOnce(&mut Self) -> T) -> usize {
        if let Some(&place) = self.indexes.get(at) {
            return place;
        }
        let place = self.all.len();
        self.all.push(blank);
        self.indexes.insert(at.clone(), place);
        if place < limits::CONTRACT_FIELDS {
            self.all[place] = make(self);
        }
        place
    }
}

pub fn avro_schema(names: &NamedTypes, record: &Yaml) -> Schema {
    let mut types = TypeTable::new();
    avro_type(names, record, "", &mut types);
    Schema::Avro(types.all)
}

fn avro_type(
    known: &NamedTypes,
    node: &Yaml,
    outer: &str,
    types: &mut TypeTable<AvroType>,
) -> usize {
    let word = if matches!(node.kind, YamlKind::Null) {
        Some("null")
    } else {
        node.as_text().map(|word| &**word)
    };
    if let Some((full, named)) = word.and_then(|word| known.find(word, outer, &node.at)) {
        return avro_type(known, named, avro::namespace(&full), types);
    }
    let kind = node.text("type");
    if let Some(inner) = node
        .get("type")
        .filter(|_| !matches!(kind, Some("record" | "error" | "enum" | "fixed" | "array" | "map")))
    {
        return avro_type(known, inner, outer, types);
    }
    types.add(&node.at, AvroType::Unknown("".into()), |types| {
        let full =
            avro::full_name(node.text("name").unwrap_or_default(), node.text("namespace"), outer);
        let names =
            || [Text::from(&*full)].into_iter().chain(node.texts("aliases").cloned()).collect();
        let null = Yaml::null(node.at.clone());
        let mut inner = |node: &Yaml, outer: &str| avro_type(known, node, outer, types);
        match (word, kind) {
            (Some(word), _) if avro::PRIMITIVES.contains(&word) => AvroType::Plain(word.into()),
            (Some(word), _) => AvroType::Unknown(word.into()),
            (_, Some("array")) => AvroType::Array(inner(node.get("items").unwrap_or(&null), outer)),
            (_, Some("map")) => AvroType::Map(inner(node.get("values").unwrap_or(&null), outer)),
            (_, Some("fixed")) => AvroType::Fixed {
                names: names(),
                size: node.text("size").unwrap_or_default().into(),
            },
            (_, Some("enum")) => AvroType::Enum {
                names: names(),
                symbols: node.texts("symbols").cloned().collect(),
                has_default: has_key(node, "default"),
            },
            (_, Some(_)) => {
                let field = |field: &Yaml| {
                    let names = [field.get("name")?.as_text()?]
                        .into_iter()
                        .chain(field.texts("aliases"))
                        .cloned()
                        .collect();
                    Some(AvroField {
                        names,
                        holds: inner(field.get("type")?, avro::namespace(&full)),
                        has_default: has_key(field, "default"),
                    })
                };
                AvroType::Record {
                    fields: node.list("fields").iter().filter_map(field).collect(),
                    names: names(),
                }
            }
            _ if matches!(node.kind, YamlKind::List(_)) => {
                AvroType::Union(node.items().iter().map(|branch| inner(branch, outer)).collect())
            }
            _ => AvroType::Unknown("".into()),
        }
    })
}

pub fn json_schema(resolver: &Resolver, root: &SchemaNode) -> Schema {
    let mut types = TypeTable::new();
    json_type(resolver, root, &mut types);
    Schema::Json(types.all)
}

fn json_type(resolver: &Resolver, written: &SchemaNode, types: &mut TypeTable<JsonType>) -> usize {
    let schema = resolver.resolve(written).unwrap_or(written.clone());
    types.add(&schema.node.at, JsonType::default(), |types| {
        let (node, digest) = (&schema.node, |text: &str| xxh3_64(text.as_bytes()));
        let values = node.get("enum").or(node.get("const")).map(|all| {
            all.items().iter().map(|one| digest(one.as_text().map_or("", |text| text))).collect()
        });
        let mut inner = |part: SchemaNode| json_type(resolver, &part, types);
        let mut made = JsonType {
            is_false: node.as_text().is_some_and(|word| &**word == "false"),
            has_default: has_key(node, "default"),
            types: node.texts("type").cloned().collect(),
            values,
            bounds: BOUNDS
                .iter()
                .filter_map(|key| {
                    Some((
                        (*key).into(),
                        node.text(key)?.parse().ok().filter(|bound: &f64| bound.is_finite())?,
                    ))
                })
                .collect(),
            pattern: node.text("pattern").map(digest),
            properties: schema
                .entries("properties")
                .map(|(name, part)| (name.clone(), inner(part)))
                .collect(),
            required: node.texts("required").cloned().collect(),
            additional: schema.get("additionalProperties").map(&mut inner),
            items: schema.get("items").map(&mut inner),
            choices: schema.list("oneOf").chain(schema.list("anyOf")).map(&mut inner).collect(),
        };
        for part in schema.list("allOf").map(&mut inner).collect::<Vec<_>>() {
            let JsonType { types: kinds, properties, required, .. } = types.all[part].clone();
            made.properties.extend(properties);
            made.required.extend(required);
            made.types.extend(
                kinds.into_iter().filter(|kind| !made.types.contains(kind)).collect::<Vec<_>>(),
            );
        }
        made
    })
}
