//! The Open Data Contract Standard, version 3: a contract for each object of its schema.

use super::Collected;
use super::builder::{ContractBuilder, dotted};
use super::metadata::Metadata;
use crate::ledger::{Class, Contract, Field, FieldSource, Kind, Subject, Text};
use crate::repo::yaml::Yaml;

pub fn read(root: &Yaml, found: &mut Collected) {
    for object in root.list("schema") {
        let Some(name) = physical_name(object) else { continue };
        let mut shape = ContractBuilder::new(Contract::new("odcs", name, object.at.clone()));
        let contract = &mut shape.contract;
        contract.owners = owners(root);
        Metadata::from_node(root).apply_to(contract);
        Metadata::from_node(object).apply_to(contract);
        contract.properties.extend(root.text("id").map(|id| ("contract".into(), id.into())));
        contract.properties.extend(service_levels(root, object).chain(quality_rules(object)));
        if matches!(root.text("status"), Some("deprecated" | "retired")) {
            contract.properties.entry("deprecated".into()).or_insert("true".into());
        }
        contract.subjects.push(subject(root, object, name));
        add_members(object, "", &mut shape);
        shape.finish(found);
    }
}

fn physical_name(node: &Yaml) -> Option<&str> {
    node.text("physicalName").or(node.text("name"))
}

/// `team` is a list of members in 3.0, and a name with members in 3.1.
fn owners(root: &Yaml) -> Vec<Text> {
    let Some(team) = root.get("team") else { return Vec::new() };
    let members = team.get("members").map_or(team.items(), Yaml::items);
    let present = || members.iter().filter(|member| member.get("dateOut").is_none());
    let is_owner = |member: &&Yaml| {
        member.text("role").is_some_and(|role| role.to_lowercase().contains("owner"))
    };
    let named = |member: &Yaml| member.text("username").map(Text::from);
    let owners: Vec<_> = team
        .text("name")
        .map(Text::from)
        .into_iter()
        .chain(present().filter(is_owner).filter_map(named))
        .collect();
    if owners.is_empty() { present().filter_map(named).collect() } else { owners }
}

/// The service levels that concern the data itself.
fn service_levels<'a>(root: &'a Yaml, object: &'a Yaml) -> impl Iterator<Item = (Text, Text)> + 'a {
    root.list("slaProperties").iter().filter_map(move |promise| {
        let key = match &*promise.text("property")?.to_lowercase() {
            "latency" | "ly" | "freshness" => "freshness",
            "frequency" | "fy" => "frequency",
            "retention" | "re" => "retention",
            "endofsupport" | "endoflife" | "es" | "el" => "deprecated",
            _ => return None,
        };
        let is_its = |element: &str| {
            let holder = element.split('.').next();
            root.list("schema").len() == 1
                || holder == physical_name(object)
                || holder == object.text("name")
        };
        let value = [promise.text("value")?, promise.text("unit").unwrap_or_default()].join(" ");
        promise.text("element").is_none_or(is_its).then(|| (key.into(), value.trim().into()))
    })
}

/// The names of a node's quality rules. Their queries and arguments may hold data, and are left out.
fn quality_rules(node: &Yaml) -> Option<(Text, Text)> {
    let name = |rule| {
        ["name", "metric", "rule", "dimension", "type"]
            .into_iter()
            .find_map(|key| Yaml::text(rule, key))
    };
    let names: Vec<_> = node.list("quality").iter().filter_map(name).collect();
    (!names.is_empty()).then(|| ("quality".into(), names.join(", ").into()))
}

fn subject(root: &Yaml, object: &Yaml, name: &str) -> Subject {
    let servers = root.list("servers");
    let is_stream = !servers.is_empty()
        && servers
            .iter()
            .all(|server| matches!(server.text("type"), Some("kafka" | "kinesis" | "pubsub")));
    let kind = match object.text("physicalType").map(str::to_lowercase).as_deref() {
        Some("topic") => Some(Kind::Topic),
        Some("table" | "view") => Some(Kind::Table),
        _ => is_stream.then_some(Kind::Topic),
    };
    let in_server = |server: &Yaml| match kind {
        Some(Kind::Topic) => {
            server.text("topic").filter(|_| root.list("schema").len() == 1).map(Text::from)
        }
        _ => server
            .text("schema")
            .or(server.text("dataset"))
            .filter(|_| !name.contains('.'))
            .map(|schema| format!("{schema}.{name}").into()),
    };
    let mut names: Vec<_> = servers.iter().filter_map(in_server).collect();
    if names.is_empty() {
        names.push(name.into());
    }
    Subject {
        kind,
        names,
        field: None,
        class: Class::Declared,
        why: "it gives that physical name".into(),
    }
}

fn add_members(node: &Yaml, holder: &str, shape: &mut ContractBuilder) {
    shape.expand_type(&node.at, holder, |shape| {
        if let Some(items) = node.get("items") {
            add_members(items, holder, shape);
        }
        for property in node.list("properties") {
            let Some(name) = physical_name(property) else { continue };
            let path = dotted(holder, name);
            let (mut field, source) = Metadata::from_node(property).into_field(&path, &property.at);
            field.properties.extend(quality_rules(property));
            field.properties.extend(
                ["unique", "primaryKey"]
                    .into_iter()
                    .filter(|key| property.is_true(key))
                    .map(|key| (key.into(), "true".into())),
            );
            field.properties.extend(
                property.text("logicalType").map(|logical| ("logicalType".into(), logical.into())),
            );
            let is_required = property.is_true("required") || property.is_true("primaryKey");
            let data_type = property.text("physicalType").map(|name| name.to_lowercase().into());
            shape.add(Field { data_type, nullable: Some(!is_required), ..field }, source);
            let objects = property.list("transformSourceObjects").iter();
            let mapping = |one: &Yaml| {
                Some(FieldSource {
                    field: path.as_str().into(),
                    from: one.as_text()?.clone(),
                    at: one.at.clone(),
                })
            };
            shape.contract.sources.extend(objects.filter_map(mapping));
            add_members(property, &path, shape);
        }
    });
}
