//! Judges a `ref`, `source` or macro call that finds nothing: is it wrong, or is what it names
//! outside the scan?

use std::sync::LazyLock;

use serde::Deserialize;

use super::layout::{Layout, ProjectFolder, Role};
use super::manifest::Manifest;
use super::node::{Node, NodeId};
use crate::ledger::{Fault, FaultKind};
use crate::repo::yaml::Yaml;
use crate::repo::{File, Repo};
use crate::text::path;

/// dbt-loom adds the models of other projects, which a bare `ref` then finds.
const LOOM_FILE: &str = "dbt_loom.config.yml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KnownPackages {
    without_nodes: Vec<String>,
    global_macros: String,
}

static KNOWN: LazyLock<KnownPackages> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../grammars/dbt/packages.toml")).expect("a test loads it")
});

/// How much of a project's nodes the scan has seen.
#[derive(Clone, Copy, PartialEq)]
pub enum NodeCoverage {
    Complete,
    /// A package that may have nodes is not installed.
    OwnFiles,
    /// Some of its own files were not read.
    Part,
}

impl NodeCoverage {
    pub fn of(repo: &Repo, layout: &Layout, is_parsed: bool) -> Self {
        let has_loom =
            path::join(&layout[0].path, LOOM_FILE).is_some_and(|path| repo.file(&path).is_some());
        let mut own = layout.iter().filter(|folder| !folder.is_installed);
        let mut wanted = layout
            .iter()
            .flat_map(|folder| folder.dependencies.iter().map(move |entry| (folder, entry)));
        if !is_parsed || own.any(|folder| has_unlisted_files(repo, folder)) {
            Self::Part
        } else if has_loom || wanted.any(|(folder, entry)| may_hide_nodes(layout, folder, entry)) {
            Self::OwnFiles
        } else {
            Self::Complete
        }
    }
}

/// Whether dbt would read files that the scan leaves out, such as generated models.
fn has_unlisted_files(repo: &Repo, folder: &ProjectFolder) -> bool {
    let may_define = |file: &&File| file.has_extension(&["sql", "py", "csv", "yml", "yaml"]);
    let count = |files: &[File]| files.iter().filter(may_define).count();
    let mut paths = [Role::Models, Role::Seeds, Role::Snapshots]
        .into_iter()
        .flat_map(|role| folder.role_paths(role));
    folder.has_unknown_paths()
        || paths.any(|path| count(&repo.all_files_in(&path)) > count(repo.files_in(&path)))
}

/// Whether this entry of `packages.yml` is a package that is not here and may have nodes.
fn may_hide_nodes(layout: &Layout, folder: &ProjectFolder, entry: &Yaml) -> bool {
    if let Some(local) = entry.text("local") {
        let path = path::join(&folder.path, local);
        return !layout.iter().any(|known| Some(&known.path) == path.as_ref());
    }
    let keys = ["subdirectory", "package", "git", "private", "name"];
    let Some(written) = keys.iter().find_map(|key| entry.text(key)) else { return true };
    let name = path::name(written.trim_end_matches('/')).trim_end_matches(".git").replace('-', "_");
    let is_it = |own: &str| own == name || Some(own) == name.strip_prefix("dbt_");
    !KNOWN.without_nodes.contains(&name) && !layout.iter().any(|known| is_it(known.name()))
}

/// Whether dbt would not find this macro either. A package's macros need the package's name.
pub fn is_undefined_macro(manifest: &Manifest, from: NodeId, name: &str) -> bool {
    manifest.projects[manifest.nodes[from].project].coverage != NodeCoverage::Part
        && !name.contains('.')
        && !name.contains("__")
        && !KNOWN.global_macros.split_whitespace().any(|known| known == name)
}

/// What is known of a call that finds nothing.
pub struct Verdict {
    /// `None` if nothing suggests that the call is wrong.
    pub fault: Option<Fault>,
    pub message: String,
    pub next: String,
}

/// `is_reached` says that every run of the node `from` makes this call.
pub fn judge(
    manifest: &Manifest,
    from: NodeId,
    (function, arguments): (&str, &[&str]),
    is_reached: bool,
) -> Verdict {
    let written = format!("{function}('{}')", arguments.join("', '"));
    let verdict = |fault, next: &str| Verdict {
        fault,
        message: format!("`{written}` names nothing that is enabled in this repository"),
        next: next.into(),
    };
    let elsewhere = || verdict(None, "run `dbt deps` if a package has it, or correct the name");
    let Some((&name, rest)) =
        arguments.split_last().filter(|_| matches!(function, "ref" | "source"))
    else {
        return elsewhere();
    };
    let (qualifier, own) = (rest.first().copied(), manifest.nodes[from].project);
    let project = &manifest.projects[own];
    let is_candidate = |(_, node): &(NodeId, &Node)| {
        node.project == own
            && match function {
                "source" => qualifier.is_some() && node.source_name() == qualifier,
                _ => {
                    node.resource.is_built()
                        && qualifier.is_none_or(|it| *it == *project.packages[node.package].name)
                }
            }
    };
    let candidates: Vec<_> = manifest.nodes.iter().enumerate().filter(is_candidate).collect();
    let is_ours = qualifier.is_some() && !candidates.is_empty();
    if function == "ref" && qualifier.is_some() && !is_ours {
        return elsewhere();
    }
    let is_seen = project.coverage == NodeCoverage::Complete
        || project.coverage == NodeCoverage::OwnFiles && is_ours;
    let is_built = manifest.settings(from).is_some_and(|settings| !settings.is_enabled_by_guess);
    let is_certain = is_seen && is_reached && is_built;
    let fault =
        |certain| Some(Fault { kind: FaultKind::MissingDataset, name: Some(name.into()), certain });
    let namesakes: Vec<_> = (candidates.iter().filter(|(_, node)| *node.name == *name))
        .filter_map(|(id, _)| manifest.settings(*id))
        .collect();
    if namesakes.iter().any(|settings| settings.is_switched) {
        let next = "it is disabled in this run: pass --var, or enable both under one condition";
        return verdict(fault(false), next);
    } else if namesakes.iter().any(|settings| settings.enabled) {
        return verdict(fault(is_certain), "name a version that it has");
    } else if !namesakes.is_empty() {
        let next = "it is disabled, so enable it or take this out";
        return verdict(fault(is_certain), next);
    }
    let distances = (candidates.iter())
        .filter(|(id, node)| *id != from && node.name.len() + name.len() < 256)
        .map(|(_, node)| (strsim::osa_distance(&node.name, name), &node.name));
    match distances.min().filter(|(distance, _)| *distance <= (name.len() / 3).min(2)) {
        Some((_, near)) => verdict(fault(is_certain), &format!("did you mean `{near}`?")),
        None if is_seen => verdict(fault(is_certain), "correct the name, or add it"),
        None => elsewhere(),
    }
}
