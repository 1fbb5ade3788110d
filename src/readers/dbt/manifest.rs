//! All the projects of a repository and their nodes, by name.

use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::collect::Collector;
use super::config::Config;
use super::fingerprints::Used;
use super::layout::Layout;
use super::missing::NodeCoverage;
use super::node::{Node, NodeId, Place, Reference, Resource};
use super::package::{Content, Package, PackageFile, ParseCache};
use super::patches::{self, Patch};
use super::profile::Target;
use super::{resolve, semantic};
use crate::catalog::{Address, Name, Namespace, ScriptId, TableName};
use crate::ledger::{Class, Text};
use crate::readers::Discovery;
use crate::readers::shared::dialects::{DialectChoice, Dialects};
use crate::repo::Repo;
use crate::repo::yaml::Yaml;
use crate::sql::{Dialect, DialectVotes, Routines};

const SYSTEM: &str = "warehouse";

pub struct Manifest {
    pub projects: Vec<Project>,
    pub nodes: Vec<Node>,
    pub vars: Vec<(String, Yaml)>,
    wanted_target: Option<String>,
    /// Names repeat across packages, projects and versions.
    by_name: FxHashMap<Text, Vec<NodeId>>,
    /// Empty while node settings are still being resolved.
    pub resolved: OnceLock<ResolvedNodes>,
}

pub struct Project {
    /// The root project first.
    pub packages: Vec<Package>,
    pub coverage: NodeCoverage,
    /// The default first. There is always one.
    pub targets: Vec<Target>,
    pub dialect: DialectChoice,
    pub namespace: Namespace,
    pub groups: Vec<Yaml>,
    /// The semantic models that hold each entity, dimension and measure.
    pub semantic_members: FxHashMap<String, Vec<NodeId>>,
    /// Its functions, once their names are resolved.
    pub routines: OnceLock<Arc<Routines>>,
}

impl Project {
    /// These functions, and the macros that lead to a call of one.
    pub fn callers_of<'p>(&'p self, functions: &[&'p str]) -> FxHashSet<&'p str> {
        let mut callers = FxHashMap::<_, Vec<&str>>::default();
        for (name, definition) in self.packages.iter().flat_map(|package| &package.macros) {
            for call in definition.body.iter().flat_map(|node| node.calls()) {
                callers.entry(call.function).or_default().push(name);
            }
        }
        let (mut found, mut todo) = (FxHashSet::default(), functions.to_vec());
        while let Some(name) = todo.pop() {
            if found.insert(name) {
                todo.extend(callers.get(name).into_iter().flatten());
            }
        }
        found
    }

    pub fn routines(&self) -> &Routines {
        self.routines.get_or_init(Arc::default)
    }
}

pub struct ResolvedNodes {
    pub nodes: Vec<NodeSettings>,
    /// Enabled nodes, by their identifiers in lower case.
    pub by_identifier: FxHashMap<String, Vec<NodeId>>,
}

#[derive(Default)]
pub struct NodeSettings {
    pub config: Config,
    /// The first of its project's targets under which it is enabled.
    pub target: usize,
    /// Its configuration under each other target, if that may differ.
    pub other_configs: Vec<(usize, Config)>,
    /// What has run to decide its configuration and its place.
    pub used: Used,
    pub enabled: bool,
    /// Whether it is enabled may depend on a var, the target or the environment.
    pub is_switched: bool,
    /// It is only taken to be enabled, since its condition cannot be decided.
    pub is_enabled_by_guess: bool,
    pub place: Place,
    /// For a source: the node that builds its table, and how sure that is.
    pub built_by: Option<(NodeId, Class)>,
    /// For a source: an earlier one that is the very same table.
    pub same_as: Option<NodeId>,
    /// For a source: the later ones that are the same table.
    pub duplicates: Vec<NodeId>,
    /// For a source: seeds stand in for the other tables of its source, and none for this one.
    pub is_missing: bool,
    /// An earlier enabled node has its id, which dbt would refuse.
    pub is_shadowed: bool,
}

impl Manifest {
    pub fn build(
        repo: &Repo,
        layouts: Vec<Layout>,
        dialects: &Dialects,
        (vars, target): (Vec<(String, Yaml)>, Option<&str>),
        found: &mut Discovery,
    ) -> Self {
        let mut manifest = Self {
            projects: Vec::new(),
            nodes: Vec::new(),
            vars,
            wanted_target: target.map(String::from),
            by_name: Default::default(),
            resolved: OnceLock::new(),
        };
        let (mut parsed, mut uids) = (ParseCache::default(), FxHashSet::default());
        let mut all = Vec::new();
        for layout in layouts {
            all.extend(manifest.add_project(
                repo,
                &layout,
                dialects,
                &mut parsed,
                &mut uids,
                found,
            ));
        }
        for (id, node) in manifest.nodes.iter().enumerate() {
            manifest.by_name.entry(node.name.clone()).or_default().push(id);
        }
        patches::apply(&mut manifest, all);
        let _ = manifest.resolved.set(resolve::resolve_nodes(&manifest));
        manifest
    }

    /// Returns the YAML entries that have still to find their nodes.
    fn add_project(
        &mut self,
        repo: &Repo,
        layout: &Layout,
        dialects: &Dialects,
        parsed: &mut ParseCache,
        uids: &mut FxHashSet<Text>,
        found: &mut Discovery,
    ) -> Vec<Patch> {
        let (project, first) = (self.projects.len(), self.nodes.len());
        let known_gaps = found.gaps.len();
        let (packages, entries): (Vec<_>, Vec<_>) =
            layout.iter().map(|folder| Package::read(repo, folder, parsed, found)).unzip();
        let mut patches = Vec::new();
        for (package, entries) in entries.iter().enumerate() {
            let mut collector = Collector {
                project,
                package,
                package_name: &packages[package].name,
                nodes: &mut self.nodes,
                patches: &mut patches,
            };
            collector.collect(entries);
            collector.add_operation(&packages[package].settings.at);
        }
        let yamls = entries.iter().flatten().filter_map(|entry| {
            if let Content::Yaml(yaml) = &entry.content { Some(yaml) } else { None }
        });
        for source in yamls.clone().flat_map(|yaml| yaml.list("sources")) {
            let is_meant = |node: &&mut Node| {
                source.text("overrides") == Some(&packages[node.package].name)
                    && node.source_name().is_some_and(|name| source.text("name") == Some(name))
            };
            if source.get("overrides").is_some() {
                for node in self.nodes[first..].iter_mut().filter(is_meant) {
                    node.apply_override(source);
                }
            }
        }
        let mut members = FxHashMap::<_, Vec<_>>::default();
        for (id, node) in self
            .nodes
            .iter()
            .enumerate()
            .skip(first)
            .filter(|(_, node)| node.resource == Resource::SemanticModel)
        {
            for (name, _) in node.properties.iter().flat_map(semantic::members) {
                members.entry(name.to_owned()).or_default().push(id);
            }
        }
        // Two projects that hold the same nodes are two builds of them.
        let own = self.nodes[first..].iter().filter(|node| node.resource.holds_data());
        let is_copy = own.clone().any(|node| uids.contains(&node.uid));
        uids.extend(own.map(|node| node.uid.clone()));
        let system = if is_copy {
            format!("{SYSTEM}-{}", layout[0].path.replace('/', "-"))
        } else {
            SYSTEM.into()
        };
        let file = layout[0].settings.at.file.clone();
        let is_named = |node: &Node| {
            !node.name.contains("{{") && node.source_name().is_none_or(|name| !name.contains("{{"))
        };
        let is_parsed = found.gaps.len() == known_gaps && self.nodes[first..].iter().all(is_named);
        let targets = Target::find(repo, &layout[0], self.wanted_target.as_deref(), found);
        self.projects.push(Project {
            dialect: choose_dialect(dialects, &file, &targets[0], &entries),
            namespace: Namespace {
                own_schema: None,
                system: system.into(),
                script: ScriptId(u32::MAX.into()),
                file,
                database: None,
                schemas: Vec::new(),
                default_schema: None,
            },
            groups: yamls.flat_map(|yaml| yaml.list("groups")).cloned().collect(),
            packages,
            coverage: NodeCoverage::of(repo, layout, is_parsed),
            targets,
            semantic_members: members,
            routines: OnceLock::new(),
        });
        patches
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = NodeId> {
        self.by_name.get(name).into_iter().flatten().copied()
    }

    pub fn settings(&self, id: NodeId) -> Option<&NodeSettings> {
        self.resolved.get().map(|resolved| &resolved.nodes[id])
    }

    pub fn is_dataset(&self, id: NodeId) -> bool {
        self.nodes[id].resource.holds_data()
            && self
                .settings(id)
                .is_some_and(|settings| settings.enabled && settings.same_as.is_none())
    }

    /// The first of the nodes that share this node's table.
    pub fn canonical(&self, id: NodeId) -> NodeId {
        self.settings(id).and_then(|settings| settings.same_as).unwrap_or(id)
    }

    /// A node's catalog name is its unique id, which no other table can have.
    pub fn catalog_key(&self, id: NodeId) -> (&Namespace, TableName) {
        let node = &self.nodes[self.canonical(id)];
        (&self.projects[node.project].namespace, Name::new(node.uid.clone()).into())
    }

    pub fn address(&self, id: NodeId) -> Address {
        let (namespace, key) = self.catalog_key(id);
        namespace.address(&key)
    }

    /// Resolves a `ref`, `source`, `metric` or `function` call from this package. Prefers a node of the root
    /// project, then of the package itself, then of any other package or project.
    pub fn resolve(
        &self,
        (project, package): (usize, usize),
        function: &str,
        arguments: &[&str],
        version: Option<&str>,
    ) -> Option<NodeId> {
        let (name, qualifier) = arguments.split_last().map(|(name, rest)| (name, rest.first()))?;
        let fits = |id: &NodeId| {
            let node = &self.nodes[*id];
            let is_versioned = node.version.as_ref().map_or(version.is_none(), |own| {
                version.map_or(own.is_latest, |wanted| *own.number == *wanted)
            });
            self.settings(*id).is_none_or(|settings| settings.enabled)
                && match function {
                    "source" => {
                        node.project == project
                            && node.source_name() == qualifier.copied()
                            && qualifier.is_some()
                    }
                    "metric" => node.project == project && node.resource == Resource::Metric,
                    _ => {
                        let own_package = &*self.projects[node.project].packages[node.package].name;
                        let is_kind = match function {
                            "function" => node.resource == Resource::Function,
                            _ => node.resource.is_built(),
                        };
                        is_kind
                            && is_versioned
                            && qualifier
                                .map_or(node.project == project, |named| *named == own_package)
                    }
                }
        };
        let nearness = |id: &NodeId| {
            (
                self.nodes[*id].project != project,
                self.nodes[*id].package != 0,
                self.nodes[*id].package != package,
                self.nodes[*id].package,
            )
        };
        self.named(name).filter(fits).min_by_key(nearness)
    }

    pub fn resolve_reference(&self, from: NodeId, reference: &Reference) -> Option<NodeId> {
        let arguments: Vec<_> = reference.arguments.iter().map(String::as_str).collect();
        self.resolve(
            (self.nodes[from].project, self.nodes[from].package),
            &reference.function,
            &arguments,
            reference.version.as_deref(),
        )
    }

    /// The enabled nodes with this schema and identifier. An unknown database matches any.
    pub fn nodes_at(&self, wanted: &Place) -> impl Iterator<Item = NodeId> {
        let same = |a: &Option<String>, b: &Option<String>| {
            a.as_ref().zip(b.as_ref()).map(|(a, b)| a.eq_ignore_ascii_case(b))
        };
        let ids = self
            .resolved
            .get()
            .and_then(|resolved| resolved.by_identifier.get(&wanted.identifier.to_lowercase()));
        ids.into_iter().flatten().copied().filter(move |&id| {
            self.settings(id).is_some_and(|NodeSettings { place, .. }| {
                let is_open = [place, wanted]
                    .iter()
                    .any(|place| !place.database.as_deref().is_some_and(super::node::is_known));
                same(&place.schema, &wanted.schema) == Some(true)
                    && (is_open || same(&place.database, &wanted.database) == Some(true))
            })
        })
    }
}

fn choose_dialect(
    dialects: &Dialects,
    file: &str,
    target: &Target,
    entries: &[Vec<PackageFile>],
) -> DialectChoice {
    let profiled = || {
        Some(DialectChoice {
            dialect: Dialect::named(target.dialect()?).ok()?,
            chosen_by: "profiles.yml",
        })
    };
    dialects.configured(file).or_else(profiled).unwrap_or_else(|| {
        let mut votes = DialectVotes::default();
        for entry in entries.iter().flatten().take(400) {
            if let Content::Template(template) = &entry.content {
                votes.add(&DialectVotes::of("", template.origin.text()));
            }
        }
        DialectChoice {
            dialect: votes.winner(),
            chosen_by: if votes.is_empty() { "default" } else { "detected" },
        }
    })
}
