//! Makes a package's nodes from its files and its YAML.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::layout::Role;
use super::node::{Node, NodeBody, Resource, Version, static_references};
use super::package::{Content, PackageFile};
use super::patches::Patch;
use super::rendering::failure_gap;
use super::saved_queries;
use super::semantic::{self, fragment};
use crate::jinja::{Origin, Template};
use crate::ledger::{Position, Text};
use crate::repo::yaml::Yaml;

pub struct Collector<'a> {
    pub project: usize,
    pub package: usize,
    pub package_name: &'a Text,
    pub nodes: &'a mut Vec<Node>,
    /// The YAML entries that name a node, which may be in another package.
    pub patches: &'a mut Vec<Patch>,
}

impl Collector<'_> {
    pub fn collect(&mut self, entries: &[PackageFile]) {
        let first = self.nodes.len();
        for entry in entries.iter() {
            self.add_file(entry);
        }
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        for (id, node) in self.nodes.iter().enumerate().skip(first) {
            by_name.entry((node.resource, node.name.clone())).or_default().push(id);
        }
        for entry in entries {
            let Content::Yaml(yaml) = &entry.content else { continue };
            for (resource, key) in [
                (Resource::Model, "models"),
                (Resource::Seed, "seeds"),
                (Resource::Snapshot, "snapshots"),
                (Resource::Function, "functions"),
            ] {
                for described in yaml.list(key).iter() {
                    self.attach_properties(resource, described, entry, &by_name);
                }
            }
            for source in
                yaml.list("sources").iter().filter(|source| source.get("overrides").is_none())
            {
                for table in source.list("tables").iter() {
                    self.add_source(source, table, entry);
                }
            }
            for exposure in yaml.list("exposures") {
                let parts = exposure
                    .list("depends_on")
                    .iter()
                    .filter_map(semantic::call_template)
                    .collect();
                self.add_yaml_node(Resource::Exposure, exposure, entry, NodeBody::Sql { parts });
            }
            for (resource, name, described, parts) in semantic::nodes(yaml) {
                let at = described.at.clone();
                self.add_node(resource, &name, entry, at, NodeBody::Sql { parts }).properties =
                    Some(described);
            }
            for query in yaml.list("saved_queries") {
                for export in query.list("exports") {
                    self.add_export(query, export, entry);
                }
            }
        }
    }

    /// `at` is the package's `dbt_project.yml`.
    pub fn add_operation(&mut self, at: &Position) {
        self.add_node_at(Resource::Operation, "hooks", "", at.clone(), NodeBody::YamlOnly);
    }

    fn add_node(
        &mut self,
        resource: Resource,
        name: &str,
        entry: &PackageFile,
        at: Position,
        body: NodeBody,
    ) -> &mut Node {
        self.add_node_at(resource, name, &entry.relative_path, at, body)
    }

    fn add_node_at(
        &mut self,
        resource: Resource,
        name: &str,
        relative_path: &str,
        at: Position,
        body: NodeBody,
    ) -> &mut Node {
        let folders = relative_path.split('/').rev().skip(1).collect::<Vec<_>>().into_iter().rev();
        let fqn = [&**self.package_name]
            .into_iter()
            .chain(folders)
            .chain([name])
            .map(Text::from)
            .collect();
        let uid = format!("{}.{}.{name}", resource.as_str(), self.package_name).into();
        self.nodes.push_mut(Node {
            uid,
            resource,
            project: self.project,
            package: self.package,
            name: name.into(),
            version: None,
            fqn,
            at,
            body,
            properties: None,
            parent_properties: None,
        })
    }

    fn add_yaml_node(
        &mut self,
        resource: Resource,
        described: &Yaml,
        entry: &PackageFile,
        body: NodeBody,
    ) -> Option<&mut Node> {
        let node =
            self.add_node(resource, described.text("name")?, entry, described.at.clone(), body);
        node.properties = Some(described.clone());
        Some(node)
    }

    fn add_file(&mut self, entry: &PackageFile) {
        let (file, start) = (&entry.file, Position::start_of(&entry.file.path));
        let (resource, body) = match (entry.role, &entry.content, file.extension().as_str()) {
            (Role::Models, Content::Template(template), _) => {
                (Resource::Model, NodeBody::Sql { parts: vec![template.clone()] })
            }
            (Role::Models, Content::Invalid(failure, origin), _) => {
                let references = static_references(&Template::parse_expressions_separately(origin));
                (
                    Resource::Model,
                    NodeBody::Broken(Arc::new((failure_gap(failure, &start), references))),
                )
            }
            (Role::Models, Content::Unreadable(gap), _) => {
                (Resource::Model, NodeBody::Broken(Arc::new((*gap.clone(), Vec::new()))))
            }
            (Role::Models, _, "py") => (Resource::Model, NodeBody::Python(file.clone())),
            (Role::Functions, Content::Template(template), _) => {
                (Resource::Function, NodeBody::Sql { parts: vec![template.clone()] })
            }
            (Role::Functions, _, "py" | "js" | "sql") => (Resource::Function, NodeBody::YamlOnly),
            (Role::Seeds, _, "csv") => (Resource::Seed, NodeBody::Csv(file.clone())),
            (Role::Snapshots, Content::Template(template), _) => {
                return self.add_snapshots(template, entry);
            }
            _ => return,
        };
        self.add_node(resource, file.stem(), entry, start, body);
    }

    fn add_snapshots(&mut self, template: &Template, entry: &PackageFile) {
        for (block, offset) in template.blocks("snapshot") {
            let Some(at) = template.origin.position(offset) else { continue };
            let parts = vec![Template {
                origin: Arc::<Origin>::clone(&template.origin),
                nodes: block.body.clone(),
            }];
            let fqn = &mut self
                .add_node(Resource::Snapshot, &block.name, entry, at, NodeBody::Sql { parts })
                .fqn;
            fqn.insert(fqn.len() - 1, entry.file.stem().into());
        }
    }

    fn attach_properties(
        &mut self,
        resource: Resource,
        described: &Yaml,
        entry: &PackageFile,
        by_name: &FxHashMap<(Resource, Text), Vec<usize>>,
    ) {
        let Some(name) = described.text("name") else { return };
        let find = |name: &str| by_name.get(&(resource, name.into()));
        if let Some(relation) = described.get("relation").and_then(semantic::call_template) {
            let parts =
                fragment("select * from ", &described.at).into_iter().chain([relation]).collect();
            self.add_yaml_node(resource, described, entry, NodeBody::Sql { parts });
        } else if described.list("versions").is_empty() {
            let (project, package) = (self.project, self.package);
            self.patches.push(Patch { project, package, resource, entry: described.clone() });
        }
        let numbers = || described.list("versions").iter().filter_map(|version| version.text("v"));
        let rank = |number: &str| (number.parse::<f64>().unwrap_or_default(), number.to_owned());
        let highest = numbers()
            .max_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal));
        for version in described.list("versions") {
            let Some(number) = version.text("v") else { continue };
            let is_latest = described.text("latest_version").or(highest) == Some(number);
            let usual = format!("{name}_v{number}");
            let ids = find(version.text("defined_in").unwrap_or(&usual))
                .or(find(name).filter(|_| is_latest));
            for &id in ids.into_iter().flatten() {
                let node = &mut self.nodes[id];
                node.uid = format!("model.{}.{name}.v{number}", self.package_name).into();
                node.name = name.into();
                node.version = Some(Version { number: number.into(), is_latest });
                node.properties = Some(version.clone());
                node.parent_properties = Some(described.clone());
                node.fqn.pop();
                node.fqn.extend([name.into(), format!("v{number}").into()]);
            }
        }
    }

    fn add_export(&mut self, query: &Yaml, export: &Yaml, entry: &PackageFile) {
        let Some(name) = query.text("name") else { return };
        let package = self.package_name.clone();
        let body = NodeBody::Sql { parts: saved_queries::sql(query) };
        let Some(node) = self.add_yaml_node(Resource::Export, export, entry, body) else { return };
        node.uid = format!("saved_query.{package}.{name}.{}", node.name).into();
        node.fqn.insert(node.fqn.len() - 1, name.into());
        node.parent_properties = Some(query.clone());
    }

    fn add_source(&mut self, source: &Yaml, table: &Yaml, entry: &PackageFile) {
        let Some(name) = source.text("name") else { return };
        let package = self.package_name.clone();
        let Some(node) = self.add_yaml_node(Resource::Source, table, entry, NodeBody::YamlOnly)
        else {
            return;
        };
        node.uid = format!("source.{package}.{name}.{}", node.name).into();
        node.fqn.insert(node.fqn.len() - 1, name.into());
        node.parent_properties = Some(source.clone());
    }
}
