//! dbt projects as they are in git: no Python, no warehouse, no compile.
//!
//! Discovery finds the projects and their nodes, then resolves each node's configuration and
//! physical name. Each node is a unit, and a model renders once its parents' columns are known.

mod collect;
mod config;
mod context;
mod data_tests;
pub mod enclosing;
mod fingerprints;
mod functions;
mod hooks;
mod layout;
mod manifest;
mod materializations;
mod missing;
mod model;
mod node;
mod operations;
mod overlay;
mod package;
mod patches;
mod placeholders;
mod profile;
mod properties;
mod python;
mod rendering;
mod resolve;
mod saved_queries;
mod semantic;
mod side_effects;
mod stand_ins;
mod tables;
mod unit;
mod variants;

use std::sync::Arc;

use super::{Discovery, Input, Reader, Use};
use crate::Error;
use crate::catalog::{Script, Unit};
use crate::ledger::{Gap, GapCode, Position};
use crate::repo::yaml::Yaml;
use crate::text::Source;
use manifest::Manifest;
use node::NodeBody;

pub struct Dbt;

impl Reader for Dbt {
    fn discover(&mut self, input: &Input, _: &Discovery) -> Result<Discovery, Error> {
        Ok(discover_projects(input))
    }
}

/// Parses a `--var`, which overrides project vars. Invalid YAML is kept as a string.
fn parse_var((name, value): &(String, String)) -> (String, Yaml) {
    let source = Source::new("--var".into(), value.clone());
    let as_text = |_| Yaml::text_at(value, &Position::start_of(&source.path));
    (name.clone(), Yaml::parse(&source).unwrap_or_else(as_text))
}

fn discover_projects(Input { repo, dialects, options, .. }: &Input) -> Discovery {
    let mut found = Discovery::default();
    let layouts = layout::find(repo, &mut found);
    if layouts.is_empty() {
        return found;
    }
    let vars = options.vars.iter().map(parse_var).collect();
    let manifest =
        Arc::new(Manifest::build(repo, layouts, dialects, (vars, options.target), &mut found));
    functions::discover(&manifest, &mut found);
    for (id, node) in manifest.nodes.iter().enumerate().filter(|&(id, _)| manifest.is_dataset(id)) {
        let mut script: Script = vec![Box::new(unit::NodeUnit { manifest: manifest.clone(), id })];
        script.extend(
            hooks::node_hooks(&manifest, id)
                .into_iter()
                .map(|unit| Box::new(unit) as Box<dyn Unit>),
        );
        found.scripts.push(script);
        if matches!(node.body, NodeBody::Sql { .. } | NodeBody::Broken(_)) {
            found.dialects.push(manifest.projects[node.project].dialect);
        }
        if let NodeBody::Python(_) = node.body {
            found.files.insert(node.at.file.clone(), Use::Lead);
        }
    }
    for (id, node) in manifest.nodes.iter().enumerate() {
        // Another run may build it, so what it names is a lead.
        if matches!(node.body, NodeBody::Sql { .. })
            && node.at.file.ends_with(".sql")
            && manifest.settings(id).is_some_and(|own| own.is_switched && !own.enabled)
            && let Some(use_) = found.files.get_mut(&node.at.file)
        {
            *use_ = Use::Lead;
        }
        if manifest.settings(id).is_some_and(|settings| settings.is_shadowed) {
            let message =
                format!("another enabled node is also {}, and only the first is read", node.uid);
            found.gaps.push(Gap::new(
                GapCode::Ambiguous,
                node.at.clone(),
                message,
                "give what decides `enabled` with --var or a profiles.yml, or rename one",
            ));
        }
    }
    found.scripts.extend(
        hooks::project_hooks(&manifest)
            .into_iter()
            .map(|unit| vec![Box::new(unit) as Box<dyn Unit>]),
    );
    found
}
