//! Converts a JSON Schema to the form that compatibility checks use. Every keyword is kept to be compared, is an
//! annotation, or is recorded as one that is not compared.

use xxhash_rust::xxh3::xxh3_64;

use super::json_schema::{MAX_REFERENCE_CHAIN, Resolver, SchemaNode};
use super::type_table::TypeTable;
use crate::ledger::Text;
use crate::ledger::schema::{JsonDetails, JsonType, Schema, Uncompared};
use crate::repo::yaml::{Yaml, YamlKind};

const BOUNDS: &str = "maxLength minLength maximum minimum exclusiveMaximum exclusiveMinimum \
    multipleOf maxItems minItems maxContains minContains maxProperties minProperties";
const COMPARED: &str = "$ref type enum const pattern properties required additionalProperties \
    patternProperties unevaluatedProperties dependencies dependentRequired dependentSchemas items \
    prefixItems additionalItems unevaluatedItems uniqueItems allOf anyOf oneOf not";
/// Keywords that say nothing of which values are valid: the standard's, generators', and metadata.
const ANNOTATIONS: &str = "$schema $id id $anchor $comment $defs $vocabulary definitions title \
    description default examples example deprecated readOnly writeOnly javaType existingJavaType \
    javaName doc owner owners tags pii classification sensitivity unit version freshness \
    retention status compatibility source customProperties";
/// Keywords that are not compared, and whose value is a schema.
const HOLD_A_SCHEMA: &str = "if then else contains propertyNames contentSchema";

fn is_among(words: &str, key: &str) -> bool {
    words.split(' ').any(|word| word == key)
}

fn is_annotation(key: &str) -> bool {
    // A prefix marks an extension: `x-owner`, `connect.index`, `confluent:tags`.
    is_among(ANNOTATIONS, key) || key.starts_with("x-") || key.contains(['.', ':'])
}

/// A string has the digest of its text, which no value of another type shares.
fn digest(value: &Yaml) -> u64 {
    let (kind, parts) = match &value.kind {
        YamlKind::Plain(text) if !is_string(value) => {
            let number = text.parse::<f64>().ok().filter(|_| text.contains(['.', 'e', 'E']));
            ("plain", number.map_or(text.to_string(), |number| number.to_string()))
        }
        YamlKind::Plain(text) | YamlKind::Quoted(text) => return xxh3_64(text.as_bytes()),
        YamlKind::Null => ("null", String::new()),
        YamlKind::List(items) => {
            ("list", format!("{:?}", Vec::from_iter(items.iter().map(digest))))
        }
        YamlKind::Map(entries) => {
            let mut parts: Vec<_> = entries.iter().map(|(key, one)| (key, digest(one))).collect();
            parts.sort();
            ("map", format!("{parts:?}"))
        }
    };
    xxh3_64(format!("\0{kind} {parts}").as_bytes())
}

fn is_string(value: &Yaml) -> bool {
    match &value.kind {
        YamlKind::Quoted(_) => true,
        YamlKind::Plain(text) => !matches!(&**text, "true" | "false") && number(value).is_none(),
        _ => false,
    }
}

fn number(value: &Yaml) -> Option<f64> {
    value.as_text()?.parse().ok().filter(|number: &f64| number.is_finite())
}

fn is_list(schema: &SchemaNode) -> bool {
    matches!(schema.node.kind, YamlKind::List(_))
}

pub fn schema(resolver: &Resolver, root: &SchemaNode) -> Schema {
    let mut types = TypeTable::new();
    add(resolver, root, &mut types);
    Schema::Json(types.all)
}

/// Follows references for as long as nothing but annotations stand beside them.
fn skip_references(resolver: &Resolver, written: &SchemaNode) -> SchemaNode {
    let mut schema = written.clone();
    for _ in 0..MAX_REFERENCE_CHAIN {
        let mut keys = schema.node.entries().iter().map(|(key, _)| &**key);
        let is_bare = keys.all(|key| key == "$ref" || is_annotation(key));
        match resolver.target(&schema).filter(|_| is_bare) {
            Some(target) => schema = target,
            None => break,
        }
    }
    schema
}

fn add(resolver: &Resolver, written: &SchemaNode, types: &mut TypeTable<JsonType>) -> usize {
    let schema = skip_references(resolver, written);
    let unread = JsonDetails { unread: Some(0), ..JsonDetails::default() };
    let blank = JsonType { details: Some(unread), ..JsonType::default() };
    types.add(&schema.node.at, blank, |types| {
        let inner = &mut |part: SchemaNode| add(resolver, &part, types);
        let mut made = JsonType::default();
        let mut details = JsonDetails::default();
        let reference = schema.node.get("$ref");
        if reference.is_some() && resolver.resolve(&schema).is_none() {
            details.unread = Some(digest(&schema.node));
        } else if reference.is_some() && !schema.applies_keywords_beside_references() {
            details.uncompared.insert("$ref".into(), Uncompared::Value(digest(&schema.node)));
        } else {
            made = read_keywords(&schema, &mut details, inner);
        }
        if details.unread.is_none() {
            details.all_of.extend(resolver.target(&schema).map(inner));
        }
        made.has_default = entry(&schema.node, "default").is_some();
        JsonType { details: Some(details), ..made }
    })
}

/// Unlike `Yaml::get`, finds a null.
fn entry<'y>(node: &'y Yaml, key: &str) -> Option<&'y Yaml> {
    node.entries().iter().rfind(|(own, _)| &**own == key).map(|(_, value)| value)
}

fn read_keywords(
    schema: &SchemaNode,
    details: &mut JsonDetails,
    inner: &mut dyn FnMut(SchemaNode) -> usize,
) -> JsonType {
    let node = &schema.node;
    let constant = entry(node, "const").map(std::slice::from_ref);
    let values = constant.or(node.get("enum").map(Yaml::items));
    let mut made = JsonType {
        is_false: node.as_text().is_some_and(|word| &**word == "false"),
        types: node.texts("type").cloned().collect(),
        values: values.map(|all| all.iter().map(digest).collect()),
        pattern: node.text("pattern").map(|text| xxh3_64(text.as_bytes())),
        required: node.texts("required").cloned().collect(),
        ..JsonType::default()
    };
    details.has_other_values = values.is_some_and(|all| !all.iter().all(is_string));
    read_object(schema, &mut made, details, inner);
    read_array(schema, &mut made, details, inner);
    details.all_of = schema.list("allOf").map(&mut *inner).collect();
    details.not = schema.get("not").map(&mut *inner);
    made.choices = schema.list("oneOf").map(&mut *inner).collect();
    details.is_exclusive = !made.choices.is_empty();
    let any_of = schema.list("anyOf").map(&mut *inner).collect();
    if details.is_exclusive {
        details.any_of = any_of;
    } else {
        made.choices = any_of;
    }
    for (key, value) in node.entries() {
        if let Some(bound) = number(value).filter(|_| is_among(BOUNDS, key)) {
            made.bounds.insert(key.clone(), bound);
        } else if is_among(HOLD_A_SCHEMA, key) {
            let held = Uncompared::Schema(inner(schema.with_node(value)));
            details.uncompared.insert(key.clone(), held);
        } else if !is_among(COMPARED, key) && !is_annotation(key) {
            details.uncompared.insert(key.clone(), Uncompared::Value(digest(value)));
        }
    }
    made
}

fn read_object(
    schema: &SchemaNode,
    made: &mut JsonType,
    details: &mut JsonDetails,
    inner: &mut dyn FnMut(SchemaNode) -> usize,
) {
    for (name, part) in schema.entries("properties") {
        made.properties.insert(name.clone(), inner(part));
    }
    for (pattern, part) in schema.entries("patternProperties") {
        details.pattern_properties.insert(pattern.clone(), inner(part));
    }
    made.additional = schema.get("additionalProperties").map(&mut *inner);
    details.unevaluated = schema.get("unevaluatedProperties").map(&mut *inner);
    for key in ["dependencies", "dependentRequired", "dependentSchemas"] {
        for (name, part) in schema.entries(key) {
            if is_list(&part) {
                let needed = part.node.items().iter().filter_map(Yaml::as_text).map(Text::clone);
                details.dependent_names.insert(name.clone(), needed.collect());
            } else {
                details.dependent_schemas.insert(name.clone(), inner(part));
            }
        }
    }
}

fn read_array(
    schema: &SchemaNode,
    made: &mut JsonType,
    details: &mut JsonDetails,
    inner: &mut dyn FnMut(SchemaNode) -> usize,
) {
    // Before the draft of 2020, a list under `items` was the tuple.
    let items = schema.get("items");
    let tuple = if items.as_ref().is_some_and(is_list) { "items" } else { "prefixItems" };
    details.tuple = schema.list(tuple).map(&mut *inner).collect();
    made.items = items.filter(|items| !is_list(items)).map(&mut *inner);
    if made.items.is_none() {
        details.later_items =
            schema.get("additionalItems").or(schema.get("unevaluatedItems")).map(inner);
    }
    details.has_unique_items = schema.node.is_true("uniqueItems");
}
