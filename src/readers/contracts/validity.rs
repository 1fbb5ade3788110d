//! Finds the first thing for which a schema's own tools would refuse it. Messages quote none of its text.

use rustc_hash::FxHashSet;

use super::avro::{self, NamedTypes, PRIMITIVES};
use crate::ledger::{Gap, GapCode, Position};
use crate::repo::yaml::{Yaml, YamlKind};

const JSON_TYPES: [&str; 8] =
    ["object", "array", "string", "number", "integer", "boolean", "null", "any"];

pub fn gap(format: &str, fault: &str, at: &Position) -> Gap {
    Gap::new(
        GapCode::Parse,
        at.clone(),
        format!("not valid {format}: {fault}"),
        "correct the schema",
    )
}

fn is_list(node: &Yaml) -> bool {
    matches!(node.kind, YamlKind::List(_))
}

fn is_map(node: &Yaml) -> bool {
    matches!(node.kind, YamlKind::Map(_))
}

fn is_avro_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

fn are_distinct_names<'n>(mut names: impl Iterator<Item = Option<&'n str>>) -> bool {
    let mut seen = FxHashSet::default();
    names.all(|name| name.is_some_and(|name| is_avro_name(name) && seen.insert(name)))
}

pub fn of_avro(root: &Yaml, known: &NamedTypes) -> Option<Gap> {
    // A field's type that is not here has a gap of its own.
    let is_unknown = |node: &Yaml| {
        let name = node.text("type").or(node.as_text().map(|name| &**name));
        let is_complex =
            |name| matches!(name, "record" | "error" | "enum" | "fixed" | "array" | "map");
        name.is_some_and(|name| {
            !PRIMITIVES.contains(&name)
                && !is_complex(name)
                && known.find(name, "", &node.at).is_none()
        })
    };
    if matches!(root.kind, YamlKind::Null) || root.items().iter().any(is_unknown) {
        return Some(gap("Avro", "it is of no type that Avro has", &root.at));
    }
    let mut todo = vec![root];
    while let Some(node) = todo.pop() {
        if let Some(fault) = avro_fault(node) {
            return Some(gap("Avro", fault, &node.at));
        }
        if is_list(node) {
            todo.extend(node.items());
        }
        todo.extend(["type", "items", "values"].into_iter().filter_map(|key| node.get(key)));
        todo.extend(node.list("fields").iter().filter_map(|field| field.get("type")));
    }
    None
}

fn avro_fault(node: &Yaml) -> Option<&'static str> {
    if is_list(node) {
        let mut seen = FxHashSet::default();
        let repeats = |one: &Yaml| {
            is_list(one) || one.as_text().is_some_and(|name| !seen.insert(name.clone()))
        };
        return node
            .items()
            .iter()
            .any(repeats)
            .then_some("a union holds a union, or one type twice");
    } else if !is_map(node) {
        return None;
    }
    let has = |node: &Yaml, key: &str| node.entries().iter().any(|(own, _)| **own == *key);
    let is_named =
        node.text("name").is_some_and(|name| is_avro_name(name.rsplit('.').next().unwrap_or(name)));
    let (fields, symbols) = (node.list("fields"), node.list("symbols"));
    Some(match node.text("type").unwrap_or_default() {
        _ if !has(node, "type") => "a schema has no `type`",
        "record" | "error" | "enum" | "fixed" if !is_named => "a type has no valid name",
        "record" | "error" if !node.get("fields").is_some_and(is_list) => {
            "a record has no list of `fields`"
        }
        "record" | "error" if !fields.iter().all(|field| has(field, "type")) => {
            "a field has no `type`"
        }
        "record" | "error"
            if !are_distinct_names(fields.iter().map(|field| field.text("name"))) =>
        {
            "a field's name is missing, repeated or not allowed"
        }
        "enum" if !node.get("symbols").is_some_and(is_list) => "an enum has no list of `symbols`",
        "enum"
            if !are_distinct_names(symbols.iter().map(|one| one.as_text().map(|name| &**name))) =>
        {
            "a symbol is repeated or not allowed"
        }
        "fixed" if node.text("size").is_none_or(|size| size.parse::<u32>().is_err()) => {
            "a fixed has no `size`"
        }
        "array" if !has(node, "items") => "an array has no `items`",
        "map" if !has(node, "values") => "a map has no `values`",
        "record" | "error" => return None,
        _ if has(node, "fields") => "it is of no type that Avro has",
        _ => return None,
    })
}

pub fn of_json_schema(root: &Yaml) -> Option<Gap> {
    let mut todo = vec![root];
    while let Some(node) = todo.pop() {
        // API descriptions let an Avro schema stand in for one of these.
        if avro::is_schema(node) {
            continue;
        }
        if let Some(fault) = json_schema_fault(node) {
            return Some(gap("JSON Schema", fault, &node.at));
        }
        let named =
            ["properties", "$defs", "definitions"].into_iter().filter_map(|key| node.get(key));
        todo.extend(named.flat_map(Yaml::entries).map(|(_, inner)| inner));
        let listed = ["items", "prefixItems", "allOf", "anyOf", "oneOf", "additionalProperties"];
        todo.extend(listed.into_iter().flat_map(|key| node.list(key)));
    }
    None
}

fn json_schema_fault(node: &Yaml) -> Option<&'static str> {
    let is_flag = |node: &Yaml| matches!(&node.kind, YamlKind::Plain(word) if matches!(&**word, "true" | "false"));
    let is_known = |one: &Yaml| one.as_text().is_none_or(|name| JSON_TYPES.contains(&&**name));
    let mut lists = ["allOf", "anyOf", "oneOf", "enum"].into_iter().filter_map(|key| node.get(key));
    Some(if !is_map(node) && !is_flag(node) {
        "a schema is neither an object nor a boolean"
    } else if !node.list("type").iter().all(is_known) {
        "it is of no type that JSON Schema has"
    } else if node.get("properties").is_some_and(|all| !is_map(all)) {
        "`properties` is no object"
    } else if lists.any(|list| !is_list(list))
        || node.get("required").is_some_and(|all| !is_list(all) && !is_flag(all))
    {
        "a keyword that needs a list has none"
    } else {
        return None;
    })
}
