//! The SQL behind the names of the semantic layer.

use std::collections::BTreeSet;

use super::Engine;
use crate::jinja::EvalResult;
use crate::readers::dbt::manifest::Manifest;
use crate::readers::dbt::node::NodeId;
use crate::readers::dbt::semantic;
use crate::repo::yaml::Yaml;

fn entry<'m>(manifest: &'m Manifest, id: NodeId, key: &str, name: &str) -> Option<&'m Yaml> {
    let entries = manifest.nodes[id].properties.as_ref()?.list(key);
    entries.iter().find(|entry| entry.text("name") == Some(name))
}

/// The SQL for a measure, for the semantic model that holds it, or for a dimension in a filter.
pub fn member(engine: &mut Engine, function: &str, path: &str) -> EvalResult {
    let (manifest, project) = (engine.host.manifest, engine.host.project());
    let (entity, name) = path
        .rsplit_once("__")
        .filter(|_| !function.starts_with("fieldtrace"))
        .unwrap_or(("", path));
    let entry = |id: NodeId, key: &str, name: &str| entry(manifest, id, key, name);
    let holders = project.semantic_members.get(name).into_iter().flatten().copied();
    let is_keyed = |id: NodeId| {
        entry(id, "entities", entity.rsplit("__").next().unwrap_or(entity))
            .is_some_and(|key| key.text("type") != Some("foreign"))
    };
    let holder = match function {
        "Metric" => {
            manifest.resolve((manifest.nodes[engine.host.node].project, 0), "metric", &[path], None)
        }
        "Dimension" | "TimeDimension" | "Entity" => holders.min_by_key(|&id| !is_keyed(id)),
        _ => holders.min_by_key(|&id| entry(id, "measures", name).is_none()),
    };
    let Some(holder) = holder else {
        // `metric_time` is a virtual dimension, with no column.
        return if name == "metric_time" {
            Ok("null".into())
        } else {
            engine.fail(format!("no semantic model has `{name}`"))
        };
    };
    let relation = engine.host.relation_to(holder, Some(engine.mark()));
    Ok(match function {
        "fieldtrace.holder" => relation,
        "fieldtrace.measure" => semantic::aggregate(
            entry(holder, "measures", name)
                .and_then(|measure| measure.text("agg"))
                .unwrap_or("sum"),
            name,
        )
        .into(),
        _ => format!("(select {} from {})", name, engine.stringify(&relation)?.as_str()).into(),
    })
}

/// The time dimensions by which a metric's measures are aggregated, as a list of SQL values.
pub fn metric_time(engine: &mut Engine, metric: &str) -> EvalResult {
    let (manifest, project) = (engine.host.manifest, engine.host.project());
    let own = manifest.nodes[engine.host.node].project;
    let (mut todo, mut seen, mut times) = (vec![metric], BTreeSet::new(), BTreeSet::new());
    while let Some(metric) = todo.pop() {
        let id = manifest.resolve((own, 0), "metric", &[metric], None);
        let parts = id.filter(|id| seen.insert(*id)).map(|id| manifest.nodes[id].templates());
        let nodes = parts.into_iter().flatten().flat_map(|part| part.nodes.iter());
        for call in nodes.flat_map(|node| node.calls()) {
            match (call.function, call.strings.as_deref()) {
                ("metric", Some(&[input])) => todo.push(input),
                ("measure", Some(&[name])) => {
                    let mut holders = project.semantic_members.get(name).into_iter().flatten();
                    times.extend(holders.find_map(|&id| {
                        let measure = entry(manifest, id, "measures", name)?;
                        let usual = manifest.nodes[id].property("defaults");
                        let mut stated = [measure].into_iter().chain(usual);
                        Some((id, stated.find_map(|one| one.text("agg_time_dimension"))?))
                    }));
                }
                _ => {}
            }
        }
    }
    if times.is_empty() {
        return engine.fail(format!("nothing says which time dimension `{metric}` has"));
    }
    let mut values = Vec::new();
    for (holder, time) in times {
        let relation = engine.host.relation_to(holder, Some(engine.mark()));
        values.push(format!("(select {time} from {})", engine.stringify(&relation)?.as_str()));
    }
    Ok(values.join(", ").into())
}
