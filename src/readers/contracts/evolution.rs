//! Converts Avro and JSON schemas to the form that compatibility checks use.

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::avro::{self, Names};
use super::json_schema::{Located, Resolver};
use crate::ledger::schema::{Avro, AvroField, Json, Schema};
use crate::ledger::{Position, Text};
use crate::limits;
use crate::repo::yaml::{Data, Yaml};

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

fn has(node: &Yaml, key: &str) -> bool {
    node.entries().iter().any(|(own, _)| &**own == key)
}

/// A list of types, in which a type that is seen again keeps its index.
struct Types<T> {
    all: Vec<T>,
    places: FxHashMap<Position, usize>,
}

impl<T> Types<T> {
    fn new() -> Self {
        Self { all: Vec::new(), places: FxHashMap::default() }
    }

    fn add(&mut self, at: &Position, blank: T, make: impl FnOnce(&mut Self) -> T) -> usize {
        if let Some(&place) = self.places.get(at) {
            return place;
        }
        let place = self.all.len();
        self.all.push(blank);
        self.places.insert(at.clone(), place);
        if place < limits::CONTRACT_FIELDS {
            self.all[place] = make(self);
        }
        place
    }
}

pub fn of_avro(names: &Names, record: &Yaml) -> Schema {
    let mut types = Types::new();
    avro_type(names, record, "", &mut types);
    Schema::Avro(types.all)
}

fn avro_type(known: &Names, node: &Yaml, outer: &str, types: &mut Types<Avro>) -> usize {
    let word = if matches!(node.data, Data::Null) {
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
    types.add(&node.at, Avro::Unknown("".into()), |types| {
        let full =
            avro::full_name(node.text("name").unwrap_or_default(), node.text("namespace"), outer);
        let names =
            || [Text::from(&*full)].into_iter().chain(node.texts("aliases").cloned()).collect();
        let null = Yaml::null(node.at.clone());
        let mut inner = |node: &Yaml, outer: &str| avro_type(known, node, outer, types);
        match (word, kind) {
            (Some(word), _) if avro::PRIMITIVES.contains(&word) => Avro::Plain(word.into()),
            (Some(word), _) => Avro::Unknown(word.into()),
            (_, Some("array")) => Avro::Array(inner(node.get("items").unwrap_or(&null), outer)),
            (_, Some("map")) => Avro::Map(inner(node.get("values").unwrap_or(&null), outer)),
            (_, Some("fixed")) => {
                Avro::Fixed { names: names(), size: node.text("size").unwrap_or_default().into() }
            }
            (_, Some("enum")) => Avro::Enum {
                names: names(),
                symbols: node.texts("symbols").cloned().collect(),
                has_default: has(node, "default"),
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
                        has_default: has(field, "default"),
                    })
                };
                Avro::Record {
                    fields: node.list("fields").iter().filter_map(field).collect(),
                    names: names(),
                }
            }
            _ if matches!(node.data, Data::List(_)) => {
                Avro::Union(node.items().iter().map(|branch| inner(branch, outer)).collect())
            }
            _ => Avro::Unknown("".into()),
        }
    })
}

pub fn of_json(resolver: &Resolver, root: &Located) -> Schema {
    let mut types = Types::new();
    json_type(resolver, root, &mut types);
    Schema::Json(types.all)
}

fn json_type(resolver: &Resolver, written: &Located, types: &mut Types<Json>) -> usize {
    let schema = resolver.resolve(written).unwrap_or(written.clone());
    types.add(&schema.node.at, Json::default(), |types| {
        let (node, digest) = (&schema.node, |text: &str| xxh3_64(text.as_bytes()));
        let values = node.get("enum").or(node.get("const")).map(|all| {
            all.items().iter().map(|one| digest(one.as_text().map_or("", |text| text))).collect()
        });
        let mut inner = |part: Located| json_type(resolver, &part, types);
        let mut made = Json {
            is_false: node.as_text().is_some_and(|word| &**word == "false"),
            has_default: has(node, "default"),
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
            let Json { types: kinds, properties, required, .. } = types.all[part].clone();
            made.properties.extend(properties);
            made.required.extend(required);
            made.types.extend(
                kinds.into_iter().filter(|kind| !made.types.contains(kind)).collect::<Vec<_>>(),
            );
        }
        made
    })
}
