//! Converts an Avro schema to the form that compatibility checks use.

use super::avro::{self, NamedTypes};
use super::type_table::TypeTable;
use crate::ledger::Text;
use crate::ledger::schema::{AvroField, AvroType, Schema};
use crate::repo::yaml::{Yaml, YamlKind};

fn has_key(node: &Yaml, key: &str) -> bool {
    node.entries().iter().any(|(own, _)| &**own == key)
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
