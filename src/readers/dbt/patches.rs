//! Gives each YAML entry to the node that it describes, as dbt chooses among namesakes.

use super::manifest::Manifest;
use super::node::{NodeId, Resource};
use super::resolve::Resolver;
use crate::repo::yaml::Yaml;

/// An entry under `models`, `seeds`, `snapshots` or `functions`.
pub struct Patch {
    pub project: usize,
    pub package: usize,
    pub resource: Resource,
    pub entry: Yaml,
}

pub fn apply(manifest: &mut Manifest, patches: Vec<Patch>) {
    let resolver = Resolver::new(manifest);
    let targets: Vec<_> = patches.iter().map(|patch| targets(manifest, &resolver, patch)).collect();
    drop(resolver);
    for (patch, ids) in patches.iter().zip(targets) {
        for id in ids {
            let node = &mut manifest.nodes[id];
            if node.package == patch.package || node.properties.is_none() {
                node.properties = Some(patch.entry.clone());
            }
        }
    }
}

/// An enabled node of the entry's package, or else of any other, or else its package's disabled ones.
fn targets(manifest: &Manifest, resolver: &Resolver, patch: &Patch) -> Vec<NodeId> {
    let fits = |id: &NodeId| {
        let node = &manifest.nodes[*id];
        (node.project, node.resource) == (patch.project, patch.resource) && node.version.is_none()
    };
    let named = manifest.named(patch.entry.text("name").unwrap_or_default()).filter(fits);
    let (own, others): (Vec<_>, Vec<_>) =
        named.partition(|&id| manifest.nodes[id].package == patch.package);
    if own.len() <= 1 && others.is_empty() {
        return own;
    }
    let enabled = own.iter().chain(&others).filter_map(|&id| {
        let settings = resolver.settings(id);
        settings.enabled.then_some((settings.target, id))
    });
    enabled.min_by_key(|(target, _)| *target).map_or_else(|| own.clone(), |(_, id)| vec![id])
}
