//! What decides a node's data besides the SQL that was bound: its settings, and the text that no rendering has run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::Deserialize;

use super::config::Config;
use super::context::Engine;
use super::manifest::{Manifest, NodeSettings, Project};
use super::node::{Node, NodeBody, NodeId, Resource};
use crate::jinja::{Coverage, Summary};
use crate::ledger::outline::TemplateInput;
use crate::ledger::{Aspect, Fingerprint, Text, digest_of_words};
use crate::repo::yaml::{Yaml, YamlKind};

/// `grammars/dbt/settings.toml` explains each.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    incremental: Vec<String>,
    partitioning: Vec<String>,
    rows: Vec<String>,
    place: [Vec<String>; 3],
    storage: Vec<String>,
    descriptive: Vec<String>,
}

static KEYS: LazyLock<Keys> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../grammars/dbt/settings.toml")).expect("tests load it")
});

/// What one or more renderings of a node have run and read.
#[derive(Default)]
pub struct Used {
    coverage: Coverage,
    vars: BTreeMap<String, Yaml>,
    /// Digests of the SQL that it runs while it renders.
    queries: BTreeSet<u64>,
}

impl Used {
    pub fn by(engine: &Engine) -> Self {
        let host = &engine.host;
        Self {
            coverage: engine.coverage.clone(),
            vars: host.vars.iter().map(|(name, value)| (name.clone(), (*value).clone())).collect(),
            queries: host.executed_sql.iter().map(|sql| digest_of_words(sql.as_str())).collect(),
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.coverage.add(&other.coverage);
        self.vars.extend(other.vars.clone());
        self.queries.extend(&other.queries);
    }

    pub fn inputs(&self) -> Vec<TemplateInput> {
        let mut all = Vec::new();
        for called in &self.coverage.macros {
            let (name, digest) = (format!("macro {}", called.name).into(), called.summary.digest);
            all.extend(called.origin.position(called.at).map(|at| TemplateInput {
                name,
                digest,
                at,
            }));
        }
        for (name, value) in &self.vars {
            let (name, digest) = (format!("var {name}").into(), digest_of_words(&spell(value)));
            all.push(TemplateInput { name, digest, at: value.at.clone() });
        }
        all
    }
}

/// `hides_logic` says that some of the node's SQL was not followed.
pub fn of_node(
    manifest: &Manifest,
    id: NodeId,
    used: &Used,
    hides_logic: bool,
) -> Vec<Fingerprint> {
    let node = &manifest.nodes[id];
    let (project, Some(settings)) = (&manifest.projects[node.project], manifest.settings(id))
    else {
        return Vec::new();
    };
    let mut all = of_settings(project, node, settings);
    let mut unfollowed = |what: &str, digest: u64| {
        if digest != 0 {
            all.push(Fingerprint::new(Aspect::Unfollowed, Some(what.into()), digest));
        }
    };
    unfollowed(
        "a branch of a template that these settings do not take",
        with_macros(project, used.coverage.skipped()),
    );
    unfollowed("a query that its template runs", sum(used.queries.iter().copied()));
    if let NodeBody::Python(file) = &node.body {
        unfollowed(
            "its Python code",
            file.read().map_or(0, |source| digest_of_words(&source.text)),
        );
    } else if hides_logic {
        let own = node.templates().iter().map(|part| digest_of_words(part.origin.text()));
        let inputs = used.inputs().into_iter().map(|input| input.digest);
        unfollowed("a template that is not followed in full", sum(own.chain(inputs)));
    }
    all
}

fn sum(digests: impl Iterator<Item = u64>) -> u64 {
    digests.fold(0, u64::wrapping_add)
}

/// A digest of some pieces of templates, and of all the macros that they may call.
fn with_macros<'p>(project: &'p Project, pieces: impl Iterator<Item = &'p Summary>) -> u64 {
    let (mut todo, mut seen, mut digest) = (Vec::from_iter(pieces), BTreeSet::new(), 0u64);
    while let Some(piece) = todo.pop() {
        digest = digest.wrapping_add(piece.digest);
        for name in piece.calls.iter().filter(|name| seen.insert(*name)) {
            let called = project.packages.iter().filter_map(|package| package.macros.get(name));
            todo.extend(called.map(|called| &called.summary));
        }
    }
    digest
}

fn of_settings(project: &Project, node: &Node, settings: &NodeSettings) -> Vec<Fingerprint> {
    if node.resource == Resource::Source {
        let place = &settings.place;
        let parts = [place.database.as_deref(), place.schema.as_deref(), Some(&*place.identifier)];
        return vec![of_place(parts)];
    } else if !node.resource.is_built() {
        return Vec::new();
    }
    let usual = of_config(node, &settings.config);
    let mut all = usual.clone();
    for (target, config) in &settings.other_configs {
        let target = project.targets[*target].label().unwrap_or("not in the profile");
        let is_usual = |own: &Fingerprint| {
            usual.iter().any(|one| (&one.name, one.digest) == (&own.name, own.digest))
        };
        for mut own in of_config(node, config).into_iter().filter(|own| !is_usual(own)) {
            let name = own.name.as_deref().unwrap_or("place");
            own.name = Some(format!("{name} (target {target})").into());
            all.push(own);
        }
    }
    all
}

fn of_place(parts: [Option<&str>; 3]) -> Fingerprint {
    let place = Vec::from_iter(parts.into_iter().flatten()).join(".");
    let digest = digest_of_words(&place.to_lowercase());
    Fingerprint { value: Some(place.into()), ..Fingerprint::new(Aspect::Place, None, digest) }
}

fn of_config(node: &Node, config: &Config) -> Vec<Fingerprint> {
    let keeps_rows =
        node.resource == Resource::Snapshot || config.materialized(node).contains("incremental");
    let replaces_partitions =
        config.text("incremental_strategy").is_some_and(|name| name.contains("overwrite"));
    let (mut all, mut storage) = (Vec::new(), 0u64);
    for (key, value) in config.0.iter().filter(|(_, value)| !matches!(value.kind, YamlKind::Null)) {
        let is_in = |keys: &[String]| keys.iter().any(|known| **known == **key);
        let text = spell(value);
        let digest = digest_of_words(&format!("{key} {text}"));
        if is_in(&KEYS.rows)
            || keeps_rows
                && (is_in(&KEYS.incremental) || replaces_partitions && is_in(&KEYS.partitioning))
        {
            // These hold names and SQL, which the ledger redacts as any other. A header may hold anything.
            let shown = (&**key != "sql_header").then(|| text.into());
            let setting = Fingerprint::new(Aspect::Setting, Some(key.clone()), digest);
            all.push(Fingerprint { value: shown, ..setting.at(value.at.clone()) });
        } else if is_in(&KEYS.storage) || is_in(&KEYS.incremental) || is_in(&KEYS.partitioning) {
            storage = storage.wrapping_add(digest);
        } else if !is_in(&KEYS.descriptive) && !KEYS.place.iter().any(|keys| is_in(keys)) {
            let name = Text::from(format!("the setting `{key}`"));
            all.push(Fingerprint::new(Aspect::Unfollowed, Some(name), digest).at(value.at.clone()));
        }
    }
    if storage != 0 {
        all.push(Fingerprint::new(Aspect::Storage, None, storage));
    }
    let [database, schema, alias] =
        KEYS.place.each_ref().map(|keys| keys.iter().find_map(|key| config.get(key)));
    if let Some(stated) =
        alias.filter(|alias| alias.as_text() != Some(&node.name)).or(schema).or(database)
    {
        let [database, schema, alias] =
            [database, schema, alias].map(|part| Some(&**part?.as_text()?));
        all.push(of_place([database, schema, alias.or(Some(&node.name))]).at(stated.at.clone()));
    }
    all
}

/// A value on one line. The order of its items does not count.
fn spell(value: &Yaml) -> String {
    let mut parts: Vec<_> = match &value.kind {
        YamlKind::Null => Vec::new(),
        YamlKind::Plain(text) | YamlKind::Quoted(text) => {
            let is_flag = ["true", "false"].iter().any(|flag| text.eq_ignore_ascii_case(flag));
            return if is_flag { text.to_lowercase() } else { text.replace('\n', " ") };
        }
        YamlKind::List(items) => items.iter().map(spell).collect(),
        YamlKind::Map(entries) => {
            entries.iter().map(|(key, one)| format!("{key}: {}", spell(one))).collect()
        }
    };
    parts.sort();
    parts.join(", ")
}
