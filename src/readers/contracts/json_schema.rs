//! JSON Schema, alone and inside API descriptions, with its references into other files.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::builder::{ContractBuilder, dotted};
use super::markers::is_subject;
use super::metadata::{Metadata, REDACTED_DEFAULT};
use super::{Collected, avro};
use crate::ledger::{Contract, Field, Text};
use crate::limits;
use crate::readers::shared::documents;
use crate::repo::Repo;
use crate::repo::yaml::Yaml;
use crate::text::path;

/// The longest chain of `$ref`s that is followed.
pub const MAX_REFERENCE_CHAIN: usize = 16;

/// A node, and the document in which its references start.
#[derive(Clone)]
pub struct SchemaNode {
    pub node: Yaml,
    root: Yaml,
}

impl SchemaNode {
    pub fn root(tree: &Yaml) -> Self {
        Self { node: tree.clone(), root: tree.clone() }
    }

    pub fn with_node(&self, node: &Yaml) -> Self {
        Self { node: node.clone(), root: self.root.clone() }
    }

    /// Drafts before that of 2019 ignore whatever stands beside a `$ref`.
    pub fn applies_keywords_beside_references(&self) -> bool {
        self.root.text("$schema").is_some_and(|draft| draft.contains("/draft/20"))
    }

    pub fn get(&self, key: &str) -> Option<Self> {
        self.node.get(key).map(|node| self.with_node(node))
    }

    pub fn list(&self, key: &str) -> impl Iterator<Item = Self> {
        self.node.list(key).iter().map(|node| self.with_node(node))
    }

    pub fn entries(&self, key: &str) -> impl Iterator<Item = (&Text, Self)> {
        self.node
            .get(key)
            .into_iter()
            .flat_map(Yaml::entries)
            .map(|(name, node)| (name, self.with_node(node)))
    }
}

pub struct Resolver<'a> {
    repo: &'a Repo,
    avro: &'a avro::NamedTypes,
    files: RefCell<FxHashMap<String, Option<Yaml>>>,
}

impl<'a> Resolver<'a> {
    pub fn new(repo: &'a Repo, avro: &'a avro::NamedTypes) -> Self {
        Self { repo, avro, files: RefCell::default() }
    }

    fn load_file(&self, path: String) -> Option<Yaml> {
        let read = |path: &String| {
            let source = self
                .repo
                .listed_file(path)
                .filter(|file| file.size <= limits::DOCUMENT_BYTES)?
                .read()
                .ok()?;
            documents::parse_documents(&source).0.into_iter().next()
        };
        self.files.borrow_mut().entry(path).or_insert_with_key(read).clone()
    }

    fn follow_reference(&self, from: &SchemaNode, reference: &str) -> Option<SchemaNode> {
        let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let folder = path::folder(&from.root.at.file);
        let root = if file.is_empty() {
            from.root.clone()
        } else {
            self.load_file(path::join(folder, file)?)?
        };
        let mut node = &root;
        for part in pointer.split('/').skip(1) {
            let key =
                part.replace("~1", "/").replace("~0", "~").replace("%7B", "{").replace("%7D", "}");
            node = node.get(&key).or_else(|| node.items().get(key.parse::<usize>().ok()?))?;
        }
        Some(SchemaNode { node: node.clone(), root })
    }

    /// What a node's own `$ref` refers to.
    pub fn target(&self, node: &SchemaNode) -> Option<SchemaNode> {
        self.follow_reference(node, node.node.text("$ref")?)
    }

    /// Follows a node's `$ref`s. `None` if a target is not in the repository.
    pub fn resolve(&self, node: &SchemaNode) -> Option<SchemaNode> {
        let mut node = node.clone();
        for _ in 0..MAX_REFERENCE_CHAIN {
            let Some(reference) = node.node.text("$ref") else { return Some(node) };
            node = self.follow_reference(&node, reference)?;
        }
        None
    }

    /// Like `resolve`, but reports a missing target as a gap.
    pub fn resolve_or_report(
        &self,
        node: &SchemaNode,
        shape: &mut ContractBuilder,
    ) -> Option<SchemaNode> {
        let resolved = self.resolve(node);
        if resolved.is_none() {
            shape.report_missing(node.node.text("$ref").unwrap_or_default(), &node.node.at);
        }
        resolved
    }

    pub fn read(&self, root: SchemaNode, stem: &str, found: &mut Collected) {
        let mut stated = ["javaType", "title"].into_iter().filter_map(|key| root.node.text(key));
        let name = stated.find(|name| !name.trim().is_empty()).unwrap_or(stem);
        let mut shape =
            ContractBuilder::new(Contract::new("json-schema", name, root.node.at.clone()));
        Metadata::from_node(&root.node).apply_to(&mut shape.contract);
        // A file of settings names the schema that it follows, and has no fields of its own.
        if root.node.text("$schema").is_none_or(|draft| draft.contains("json-schema.org")) {
            self.expand(&root, "", &mut shape);
        }
        // The schema of a key or a value may be a plain string, with no fields.
        let draft = root.node.text("$schema").filter(|draft| draft.contains("json-schema.org"));
        if !shape.contract.fields.is_empty() || draft.is_some() && is_subject(stem) {
            shape.contract.schema = Some(super::json_types::schema(self, &root));
            shape.finish(found);
        }
    }

    /// Adds the members that a schema describes.
    pub fn expand(&self, schema: &SchemaNode, holder: &str, shape: &mut ContractBuilder) {
        self.add_members(schema, holder, shape, false);
    }

    fn add_members(
        &self,
        written: &SchemaNode,
        holder: &str,
        shape: &mut ContractBuilder,
        is_optional: bool,
    ) {
        let Some(schema) = self.resolve_or_report(written, shape) else { return };
        if avro::is_schema(&schema.node) {
            return self.avro.expand(&schema.node, holder, shape);
        }
        shape.expand_type(&schema.node.at, holder, |shape| {
            for (name, member) in schema.entries("properties") {
                let is_required =
                    !is_optional && schema.node.texts("required").any(|one| one == name);
                self.add_field(&member, &dotted(holder, name), is_required, shape);
            }
            let alternatives = schema.node.list("oneOf").len() + schema.node.list("anyOf").len();
            for key in ["allOf", "items", "prefixItems", "oneOf", "anyOf"] {
                let is_optional =
                    is_optional || key.ends_with("Of") && key != "allOf" && alternatives > 1;
                for part in schema.list(key) {
                    self.add_members(&part, holder, shape, is_optional);
                }
            }
        });
    }

    pub fn add_field(
        &self,
        written: &SchemaNode,
        path: &str,
        is_required: bool,
        shape: &mut ContractBuilder,
    ) {
        let schema = self.resolve(written).unwrap_or(written.clone());
        let (own, referred) =
            (Metadata::from_node(&written.node), Metadata::from_node(&schema.node));
        let is_silent = own.description.is_none()
            && own.tags.is_empty()
            && own.properties.is_empty()
            && own.source.is_none();
        let (field, source) =
            if is_silent { referred } else { own }.into_field(path, &written.node.at);
        let branches: Vec<_> = schema
            .list("anyOf")
            .chain(schema.list("oneOf"))
            .filter_map(|one| self.resolve(&one))
            .chain([schema.clone()])
            .collect();
        let mut types: Vec<_> =
            branches.iter().flat_map(|one| one.node.texts("type")).map(|name| &**name).collect();
        let may_be_null = types.extract_if(.., |name| *name == "null").count() > 0
            || schema.node.is_true("nullable");
        let format =
            schema.node.text("format").map(|format| format!(" ({format})")).unwrap_or_default();
        let field = Field {
            data_type: (!types.is_empty()).then(|| format!("{}{format}", types.join(" | ")).into()),
            nullable: Some(may_be_null || !is_required),
            default: schema.node.get("default").map(|_| REDACTED_DEFAULT.into()),
            values: schema.node.texts("enum").cloned().collect(),
            ..field
        };
        shape.add(field, source);
        self.expand(written, path, shape);
    }
}
