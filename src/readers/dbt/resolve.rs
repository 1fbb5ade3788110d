//! Resolves what must be known before any model renders: each node's configuration and its place in
//! the warehouse, and which nodes are one physical table.

use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::config::Config;
use super::context::{Context, Engine, render_yaml, rendered_setting};
use super::fingerprints::Used;
use super::manifest::{Manifest, NodeSettings, ResolvedNodes};
use super::node::{Node, NodeBody, NodeId, Place, Resource, is_known};
use super::python;
use crate::jinja::{Arguments, Evaluator, Flips, Value};
use crate::ledger::Class;
use crate::repo::yaml::Yaml;

/// Settings that may hold Jinja, and that are needed before rendering.
const RENDERED_KEYS: &[&str] = &[
    "enabled",
    "materialized",
    "schema",
    "database",
    "alias",
    "target_schema",
    "target_database",
    "project",
    "dataset",
    "catalog",
    "contract",
    "event_time",
    "incremental_strategy",
    "export_as",
];

/// Evaluates the settings of single nodes.
pub struct Resolver<'m> {
    manifest: &'m Manifest,
    /// For each project: `config`, and the macros that lead to a call of it.
    configuring: Vec<OnceLock<FxHashSet<&'m str>>>,
}

impl<'m> Resolver<'m> {
    pub fn new(manifest: &'m Manifest) -> Self {
        Self { manifest, configuring: vec![OnceLock::new(); manifest.projects.len()] }
    }

    pub fn settings(&self, id: NodeId) -> NodeSettings {
        let project = self.manifest.nodes[id].project;
        let configuring = self.configuring[project]
            .get_or_init(|| self.manifest.projects[project].callers_of(&["config"]));
        settings_for_any_target(self.manifest, id, configuring)
    }
}

pub fn resolve_nodes(manifest: &Manifest) -> ResolvedNodes {
    let resolver = Resolver::new(manifest);
    let resolve_one = |id: NodeId| resolver.settings(id);
    let mut nodes: Vec<_> = (0..manifest.nodes.len()).into_par_iter().map(resolve_one).collect();
    // Of two enabled nodes with one id, which dbt would refuse, the first counts.
    let mut uids = FxHashSet::default();
    let mut by_identifier = FxHashMap::<_, Vec<_>>::default();
    // Targets may choose between nodes of one id, and the default target's choice counts.
    let mut first_targets = FxHashMap::default();
    for (node, settings) in manifest.nodes.iter().zip(&nodes).filter(|(_, own)| own.enabled) {
        let first = first_targets.entry((node.project, &node.uid)).or_insert(settings.target);
        *first = settings.target.min(*first);
    }
    for (id, (node, settings)) in manifest.nodes.iter().zip(&mut nodes).enumerate() {
        settings.enabled &= first_targets.get(&(node.project, &node.uid)) == Some(&settings.target);
        settings.is_shadowed = settings.enabled && !uids.insert((node.project, &node.uid));
        settings.enabled &= !settings.is_shadowed;
        if settings.enabled && settings.place.schema.is_some() && node.resource.holds_data() {
            by_identifier.entry(settings.place.identifier.to_lowercase()).or_default().push(id);
        }
    }
    for same_identifier in by_identifier.values() {
        tie_sources(manifest, same_identifier, &mut nodes);
    }
    mark_missing(manifest, &mut nodes);
    ResolvedNodes { nodes, by_identifier }
}

/// A node's settings under the first target that builds it.
fn settings_for_any_target(
    manifest: &Manifest,
    id: NodeId,
    configuring: &FxHashSet<&str>,
) -> NodeSettings {
    let under = |target| {
        let with = |flips| node_settings(manifest, (id, target), configuring, flips);
        // A node disabled only by an undecided condition may still be built.
        match with(Flips::NONE) {
            usual if usual.is_undecided && !usual.settings.enabled => with(Flips::All),
            usual => usual,
        }
    };
    let usual = under(0);
    if !usual.reads_target {
        return usual.settings;
    }
    let others = 1..manifest.projects[manifest.nodes[id].project].targets.len();
    let mut all: Vec<_> =
        [usual].into_iter().chain(others.map(under)).map(|one| one.settings).collect();
    let mut chosen = all.remove(all.iter().position(|one| one.enabled).unwrap_or(0));
    for other in all {
        chosen.used.add(&other.used);
        if other.enabled {
            chosen.other_configs.push((other.target, other.config));
        }
    }
    chosen
}

struct Evaluated {
    settings: NodeSettings,
    /// Whether they depend on an undecided condition.
    is_undecided: bool,
    /// Whether the configuration depends on the target. The place always does.
    reads_target: bool,
}

fn node_settings(
    manifest: &Manifest,
    (id, target): (NodeId, usize),
    configuring: &FxHashSet<&str>,
    flips: Flips,
) -> Evaluated {
    let node = &manifest.nodes[id];
    let packages = &manifest.projects[node.project].packages;
    let mut engine = Evaluator::new(Context::new(manifest, id, None));
    engine.flips = flips;
    engine.host.target = target;
    let mut config = Config::default();
    config.apply_project(&packages[node.package].settings, node);
    config.apply_properties(node);
    engine.host.config = Some(config);
    for part in node.templates() {
        // Only as far as the last `config()`: the rest cannot matter yet.
        let configures = |node: &crate::jinja::Node| {
            node.calls().iter().any(|call| configuring.contains(call.function))
        };
        let end = part.nodes.iter().rposition(configures).map_or(0, |last| last + 1);
        if engine.evaluate(&part.origin, &part.nodes[..end]).is_err() {
            // Earlier statements may need a warehouse, so the last call is retried alone.
            let _ = engine.evaluate(&part.origin, &part.nodes[end.saturating_sub(1)..end]);
        }
    }
    let mut config = engine.host.config.take().unwrap_or_default();
    if let NodeBody::Python(file) = &node.body {
        for (key, value) in python::read(file).into_iter().flat_map(|model| model.config) {
            config.set(&key, value);
        }
    }
    if node.package != 0 {
        config.apply_project(&packages[0].settings, node);
    }
    for (_, value) in config.0.iter_mut().filter(|(key, _)| RENDERED_KEYS.contains(&&**key)) {
        *value = rendered_setting(&mut engine, value);
    }
    let is_switched = config.get("enabled").is_some() && engine.host.reads_setting;
    let is_enabled_by_guess = is_switched && !engine.unknowns.is_empty();
    let reads_target = engine.host.reads_target;
    // Rendered last, since a column's type has no say in whether or where the node is built.
    for (_, types) in config.0.iter_mut().filter(|(key, _)| &**key == "column_types") {
        *types = rendered_setting(&mut engine, types);
    }
    engine.host.config = Some(config.clone());
    let place = match node.resource {
        Resource::Source => source_place(&mut engine, node),
        _ if config.materialized(node) == "ephemeral" => {
            Place { identifier: format!("__dbt__cte__{}", node.name), ..Place::default() }
        }
        Resource::Export | Resource::Function => built_place(&mut engine, node, &config),
        built if built.is_built() => built_place(&mut engine, node, &config),
        other => {
            Place { identifier: format!("{}__{}", other.as_str(), node.name), ..Place::default() }
        }
    };
    let enabled = !config.is_false("enabled");
    let settings = NodeSettings {
        enabled,
        is_switched,
        is_enabled_by_guess,
        place,
        config,
        target,
        used: Used::by(&engine),
        ..NodeSettings::default()
    };
    Evaluated { settings, is_undecided: !engine.unknown_conditions.is_empty(), reads_target }
}

fn unquoted_text(engine: &mut Engine, value: &Value) -> Option<String> {
    let text = engine.stringify(value).ok().filter(|_| !value.is_absent())?;
    Some(text.as_str().trim().trim_matches(['"', '`']).to_owned()).filter(|text| !text.is_empty())
}

fn source_place(engine: &mut Engine, node: &Node) -> Place {
    let mut part = |written: Option<&Yaml>| {
        let value = render_yaml(engine, written?).ok()?;
        unquoted_text(engine, &value)
    };
    let source =
        |keys: &[&str]| keys.iter().find_map(|key| node.parent_properties.as_ref()?.get(key));
    let identifier = part(node.properties.as_ref().and_then(|table| table.get("identifier")))
        .unwrap_or(node.name.to_string());
    let (database, schema) = (
        part(source(&["database", "project", "catalog"])),
        part(source(&["schema", "dataset", "name"])),
    );
    let usual = Context::target(engine, "database").ok();
    Place { database: database.or_else(|| unquoted_text(engine, &usual?)), schema, identifier }
}

fn built_place(engine: &mut Engine, node: &Node, config: &Config) -> Place {
    let mut name = |what: &str, keys: &[&str]| {
        if let Some(fixed) =
            config.text(&format!("target_{what}")).filter(|_| node.resource == Resource::Snapshot)
        {
            return Some(fixed.to_owned());
        }
        let custom = keys.iter().find_map(|key| config.text(key));
        // dbt takes an export's schema and alias as they are written.
        if node.resource == Resource::Export && what != "database" && custom.is_some() {
            return custom.map(String::from);
        }
        let generator = engine.host.find_macro(&format!("generate_{what}_name"))?;
        let generated = engine.call(
            &generator.into(),
            Arguments::of([
                custom.map(Value::from).unwrap_or_default(),
                Value::object("node", engine.host.node),
            ]),
        );
        generated.ok().and_then(|value| unquoted_text(engine, &value)).or(custom.map(String::from))
    };
    Place {
        database: name("database", &["database", "project", "catalog"]),
        schema: name("schema", &["schema", "dataset"]).or(Some("${target.schema}".into())),
        identifier: name("alias", &["alias"]).unwrap_or(node.name.to_string()),
    }
}

/// Ties each source to the node that builds its table, and to other sources of that table.
fn tie_sources(manifest: &Manifest, same_identifier: &[NodeId], settings: &mut [NodeSettings]) {
    let is_source = |id: &NodeId| manifest.nodes[*id].resource == Resource::Source;
    let (sources, built): (Vec<_>, Vec<_>) = same_identifier.iter().copied().partition(is_source);
    // Grouping by schema avoids comparing every pair of nodes with a common identifier.
    let schema = |settings: &[NodeSettings], id: NodeId| {
        settings[id].place.schema.as_ref().map(|schema| schema.to_lowercase())
    };
    let mut by_schema = FxHashMap::<_, Vec<_>>::default();
    for &id in same_identifier.iter() {
        by_schema.entry(schema(settings, id)).or_default().push(id);
    }
    let seeds: Vec<_> =
        built.into_iter().filter(|&id| manifest.nodes[id].resource == Resource::Seed).collect();
    for source in sources {
        let neighbours = &by_schema[&schema(settings, source)];
        let agree = |other: NodeId| same_table_class(manifest, settings, source, other);
        let twin = neighbours
            .iter()
            .copied()
            .take_while(|&other| other != source)
            .find(|&other| is_source(&other) && agree(other) == Some(Class::Verified));
        let builders = neighbours
            .iter()
            .chain(&seeds)
            .filter(|other| !is_source(other))
            .filter_map(|&other| Some((agree(other)?, other)));
        let mut builders: Vec<_> = builders.collect();
        builders.sort_by_key(|&(class, id)| (std::cmp::Reverse(class), id));
        builders.dedup();
        match (twin, &builders[..]) {
            (Some(twin), _) => {
                let first = settings[twin].same_as.unwrap_or(twin);
                settings[source].same_as = Some(first);
                settings[first].duplicates.push(source);
            }
            (None, [(best, _), (next, _), ..]) if best == next => {}
            (None, [(class, builder), ..]) => settings[source].built_by = Some((*builder, *class)),
            (None, []) => {}
        }
    }
}

/// How sure it is that two nodes with one identifier are one table.
fn same_table_class(
    manifest: &Manifest,
    settings: &[NodeSettings],
    source: NodeId,
    other: NodeId,
) -> Option<Class> {
    let (ours, theirs) = (&manifest.nodes[source], &manifest.nodes[other]);
    // A placeholder is the same value only under the same profile.
    let shares_target = ours.project == theirs.project || ours.at.file == theirs.at.file;
    let same = |part: fn(&Place) -> &Option<String>| match (
        part(&settings[source].place),
        part(&settings[other].place),
    ) {
        (Some(a), Some(b)) if is_known(a) && is_known(b) => Some(a.eq_ignore_ascii_case(b)),
        (a, b) => (shares_target && a == b).then_some(true),
    };
    match (same(|place| &place.schema), same(|place| &place.database)) {
        (Some(false), _) | (_, Some(false)) => None,
        (Some(true), Some(true)) => Some(Class::Verified),
        (Some(true), None) => Some(Class::Inferred),
        // Seeds stand in for sources under a schema that only the profile names.
        (None, _) => (theirs.resource == Resource::Seed && ours.project == theirs.project)
            .then_some(Class::Inferred),
    }
}

fn mark_missing(manifest: &Manifest, settings: &mut [NodeSettings]) {
    let mut sources = FxHashMap::<_, Vec<NodeId>>::default();
    for (id, node) in manifest.nodes.iter().enumerate().filter(|&(id, _)| settings[id].enabled) {
        if let Some(name) = node.source_name() {
            sources.entry((node.project, node.package, name)).or_default().push(id);
        }
    }
    for tables in sources.into_values() {
        let builder = |id: NodeId| settings[settings[id].same_as.unwrap_or(id)].built_by;
        let (seeded, rest): (Vec<_>, Vec<_>) = tables.into_iter().partition(|&id| {
            builder(id).is_some_and(|(by, _)| manifest.nodes[by].resource == Resource::Seed)
        });
        let missing: Vec<_> = rest
            .iter()
            .copied()
            .filter(|&id| seeded.len() > rest.len() && builder(id).is_none())
            .collect();
        for id in missing {
            settings[id].is_missing = true;
        }
    }
}
