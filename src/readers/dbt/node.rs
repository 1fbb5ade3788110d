//! dbt's nodes: models, seeds, snapshots, sources, exposures, functions and the semantic layer.

use std::sync::Arc;

use crate::jinja::Template;
use crate::ledger::{Gap, Position, Text};
use crate::repo::File;
use crate::repo::yaml::Yaml;

pub type NodeId = usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Resource {
    Model,
    Seed,
    Snapshot,
    Source,
    Exposure,
    SemanticModel,
    Metric,
    /// A table that a saved query is written to.
    Export,
    Function,
    /// What a package's own hooks and operations render in.
    Operation,
}

impl Resource {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Seed => "seed",
            Self::Snapshot => "snapshot",
            Self::Source => "source",
            Self::Exposure => "exposure",
            Self::SemanticModel => "semantic_model",
            Self::Metric => "metric",
            Self::Export => "saved_query",
            Self::Function => "function",
            Self::Operation => "operation",
        }
    }

    /// Its section in `dbt_project.yml`.
    pub fn section(self) -> String {
        match self {
            Self::Export => "saved-queries".into(),
            other => format!("{}s", other.as_str().replace('_', "-")),
        }
    }

    pub fn holds_data(self) -> bool {
        !matches!(self, Self::Function | Self::Operation)
    }

    /// Whether dbt builds it, so that `ref` finds it.
    pub fn is_built(self) -> bool {
        matches!(self, Self::Model | Self::Seed | Self::Snapshot)
    }
}

pub struct Node {
    /// dbt's unique id.
    pub uid: Text,
    pub resource: Resource,
    pub project: usize,
    /// An index into its project's packages.
    pub package: usize,
    pub name: Text,
    pub version: Option<Version>,
    /// Its package, folders and name, by which `dbt_project.yml` configures it.
    pub fqn: Vec<Text>,
    pub at: Position,
    pub body: NodeBody,
    /// Its entry in a YAML file.
    pub properties: Option<Yaml>,
    /// The enclosing YAML entry: a table's source, a version's model, or an export's saved query.
    pub parent_properties: Option<Yaml>,
}

#[derive(Clone)]
pub struct Version {
    pub number: Text,
    pub is_latest: bool,
}

#[derive(Clone)]
pub enum NodeBody {
    /// Templates that give one query when rendered one after another.
    Sql {
        parts: Vec<Template>,
    },
    /// A model that cannot be read or parsed, with the refs that could be recovered.
    Broken(Arc<(Gap, Vec<Reference>)>),
    Python(File),
    Csv(File),
    /// Defined only in YAML, as a source is.
    YamlOnly,
}

/// A call of `ref`, `source` or `metric` with plain arguments.
#[derive(Clone)]
pub struct Reference {
    pub function: String,
    pub arguments: Vec<String>,
    pub version: Option<String>,
    pub at: Position,
}

impl Node {
    /// Looks up a key in the node's YAML entry, then in the enclosing entry.
    pub fn property(&self, key: &str) -> Option<&Yaml> {
        self.properties.iter().chain(&self.parent_properties).find_map(|entry| entry.get(key))
    }

    pub fn source_name(&self) -> Option<&str> {
        self.parent_properties.as_ref().filter(|_| self.resource == Resource::Source)?.text("name")
    }

    /// Merges a root project's `overrides` entry into a package's source.
    pub fn apply_override(&mut self, source: &Yaml) {
        let table =
            source.list("tables").iter().find(|table| table.text("name") == Some(&self.name));
        for (own, new) in
            [(&mut self.parent_properties, Some(source)), (&mut self.properties, table)]
        {
            if let (Some(own), Some(new)) = (own, new) {
                *own = Yaml::map_at([own.entries(), new.entries()].concat(), &own.at);
            }
        }
    }

    pub fn templates(&self) -> &[Template] {
        if let NodeBody::Sql { parts } = &self.body { parts } else { &[] }
    }
}

/// The references with literal arguments in `parts`, whether or not rendering reaches them.
pub fn static_references(parts: &[Template]) -> Vec<Reference> {
    let mut references = Vec::new();
    for part in parts {
        let calls = part.nodes.iter().flat_map(|node| node.calls());
        references.extend(
            calls.filter(|call| matches!(call.function, "ref" | "source" | "metric")).filter_map(
                |call| {
                    let arguments = call.strings?.into_iter().map(String::from).collect();
                    Some(Reference {
                        function: call.function.into(),
                        arguments,
                        version: call.version,
                        at: part.origin.position(call.at)?,
                    })
                },
            ),
        );
    }
    references
}

/// A node's physical name in the warehouse. An unknown part holds a `${placeholder}`.
#[derive(Clone, Default, PartialEq)]
pub struct Place {
    pub database: Option<String>,
    pub schema: Option<String>,
    pub identifier: String,
}

pub fn is_known(part: &str) -> bool {
    !part.contains("${")
}
