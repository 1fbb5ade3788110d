//! dbt projects as they are in git: no Python, no warehouse, no compile.
//!
//! Discovery finds the projects and their nodes, then settles each node's configuration and
//! physical name. Each node is a unit, and a model renders once its parents' columns are known.

mod collect;
mod config;
mod context;
mod holes;
mod hooks;
mod layout;
mod model;
mod node;
mod package;
mod profile;
mod properties;
mod python;
mod rendering;
mod semantic;
mod settle;
mod stand_ins;
mod tables;
mod unit;
mod variants;
mod world;

use std::sync::Arc;

use super::dialects::Dialects;
use super::{Discovery, Use};
use crate::ledger::{Gap, GapCode};
use crate::link::{Script, Unit};
use crate::repo::Repo;
use crate::repo::yaml::Yaml;
use node::Body;
use world::World;

/// `vars` are the user's, and beat every project's own.
pub fn discover(repo: &Repo, dialects: &Dialects, vars: Vec<(String, Yaml)>) -> Discovery {
    let mut found = Discovery::default();
    let layouts = layout::find(repo, &mut found);
    if layouts.is_empty() {
        return found;
    }
    let world = Arc::new(World::build(repo, layouts, dialects, vars, &mut found));
    for (id, node) in world.nodes.iter().enumerate().filter(|&(id, _)| world.is_dataset(id)) {
        let mut script: Script = vec![Box::new(unit::NodeUnit { world: world.clone(), id })];
        script.extend(hooks::of_node(&world, id).map(|unit| Box::new(unit) as Box<dyn Unit>));
        found.scripts.push(script);
        if matches!(node.body, Body::Sql { .. } | Body::Broken(_)) {
            found.dialects.push(world.projects[node.project].dialect);
        }
        if let Body::Python(_) = node.body {
            found.files.insert(node.at.file.clone(), Use::Lead);
        }
    }
    for (id, node) in world.nodes.iter().enumerate() {
        if world.settings(id).is_some_and(|settings| settings.is_shadowed) {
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
    found
        .scripts
        .extend(hooks::of_projects(&world).map(|unit| vec![Box::new(unit) as Box<dyn Unit>]));
    found
}
