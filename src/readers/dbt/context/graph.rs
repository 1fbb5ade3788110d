//! `graph` and `model`: the project's nodes, as templates see them.

use super::Engine;
use super::values::to_value;
use crate::jinja::{EvalResult, UnknownKind, Value};
use crate::readers::dbt::node::{NodeId, Resource, static_references};
use crate::repo::yaml::Yaml;

pub fn graph(engine: &mut Engine, part: &str) -> EvalResult<Option<Value>> {
    let fits: fn(Resource) -> bool = match part {
        "nodes" => Resource::is_built,
        "sources" => |resource| resource == Resource::Source,
        "exposures" => |resource| resource == Resource::Exposure,
        "metrics" => |resource| resource == Resource::Metric,
        _ => return Ok(None),
    };
    let (manifest, key) = (engine.host.manifest, format!("graph {part}"));
    if !engine.host.cache.contains_key(&key) {
        let project = manifest.nodes[engine.host.node].project;
        let enabled = manifest.nodes.iter().enumerate().filter(|(id, node)| {
            node.project == project
                && fits(node.resource)
                && manifest.settings(*id).is_some_and(|settings| settings.enabled)
        });
        let nodes = Value::dict(enabled.map(|(id, node)| (&*node.uid, Value::object("node", id))));
        engine.host.cache.insert(key.clone(), nodes);
    }
    Ok(engine.host.cache.get(&key).cloned())
}

pub fn node_attribute(engine: &mut Engine, id: NodeId, name: &str) -> EvalResult<Option<Value>> {
    let manifest = engine.host.manifest;
    let (node, place) =
        (&manifest.nodes[id], manifest.settings(id).map(|settings| &settings.place));
    let setting = |engine: &Engine, key: &str| engine.host.config_of(id)?.get(key).cloned();
    let texts = |list: Option<Yaml>| {
        list.iter()
            .flat_map(Yaml::items)
            .filter_map(Yaml::as_text)
            .map(|text| &**text)
            .collect::<Value>()
    };
    Ok(Some(match name {
        "name" => (*node.name).into(),
        "unique_id" => (*node.uid).into(),
        "resource_type" => node.resource.as_str().into(),
        "package_name" => (*manifest.projects[node.project].packages[node.package].name).into(),
        "source_name" => node.source_name().map(Value::from).unwrap_or_default(),
        "version" => {
            node.version.as_ref().map(|version| (*version.number).into()).unwrap_or_default()
        }
        "fqn" => node.fqn.iter().map(|part| &**part).collect(),
        "path" => format!("{}.sql", node.fqn[1..].join("/")).into(),
        "original_file_path" => (*node.at.file).into(),
        "alias" | "identifier" => place.map_or(&*node.name, |place| &place.identifier).into(),
        "schema" => {
            place.and_then(|place| place.schema.as_deref()).unwrap_or("${this.schema}").into()
        }
        "database" => {
            place.and_then(|place| place.database.as_deref()).unwrap_or("${this.database}").into()
        }
        "batch" if id == engine.host.node && engine.host.is_microbatch() => {
            engine.unknown(UnknownKind::Setting, "model.batch")
        }
        "relation_name" => engine.host.relation_to(id, None),
        "description" => {
            node.property("description").and_then(Yaml::as_text).map_or("", |text| text).into()
        }
        "tags" => texts(setting(engine, "tags")),
        "meta" => setting(engine, "meta")
            .map_or(Ok(Value::dict::<Value>([])), |meta| to_value(engine, &meta))?,
        "config" | "unrendered_config" => {
            let config = engine.host.config_of(id).cloned().unwrap_or_default();
            let mut entries = vec![("meta", Value::dict::<Value>([])), ("enabled", true.into())];
            for (key, value) in &config.0 {
                entries.push((key, to_value(engine, value)?));
            }
            entries.extend([
                ("materialized", config.materialized(node).into()),
                ("tags", texts(config.get("tags").cloned())),
            ]);
            Value::dict(entries)
        }
        "columns" => {
            let mut columns = Vec::new();
            for column in node.property("columns").map_or(&[][..], Yaml::items) {
                let meta = column
                    .get("meta")
                    .or_else(|| column.get("config")?.get("meta"))
                    .map_or(Ok(Value::dict::<Value>([])), |meta| to_value(engine, meta))?;
                let usual = [("meta".into(), meta), ("tags".into(), texts(None))];
                columns.push((
                    column.text("name").unwrap_or_default(),
                    Value::dict(usual.into_iter().chain(to_value(engine, column)?.entries())),
                ));
            }
            Value::dict(columns)
        }
        "depends_on" => {
            let parents = static_references(node.templates())
                .into_iter()
                .filter_map(|reference| manifest.resolve_reference(id, &reference));
            Value::dict([("nodes", parents.map(|parent| &*manifest.nodes[parent].uid).collect())])
        }
        _ => return Ok(None),
    }))
}
