//! Reads schemas and contracts: Avro, Protobuf, JSON Schema, OpenAPI, AsyncAPI and the Open Data Contract
//! Standard. Each names its subject, which `connect_systems` later ties to a dataset.

mod asyncapi;
mod avro;
mod avro_types;
mod builder;
mod json_schema;
mod json_types;
mod markers;
mod metadata;
mod odcs;
mod openapi;
mod protobuf;
mod subjects;
mod type_table;
mod validity;

use rayon::prelude::*;

use super::shared::documents::{Document, Marker};
use super::{Discovery, Input, Reader, Use};
use crate::Error;
use crate::ledger::{Contract, Gap, GapCode, Position};
use crate::repo::Repo;
use crate::repo::yaml::Yaml;
use json_schema::{Resolver, SchemaNode};
use markers::{
    AVSC, JSON_OR_YAML, PROTOBUF, SUBJECTS, is_clearly_contract, is_clearly_json_schema,
    may_be_avro, may_be_contract, may_be_json_schema,
};

/// The contracts and gaps of one scan.
#[derive(Default)]
struct Collected {
    contracts: Vec<Contract>,
    gaps: Vec<Gap>,
    /// The number of fields in all contracts.
    field_count: usize,
}

pub struct Contracts;

impl Reader for Contracts {
    fn markers(&self) -> Vec<&'static Marker> {
        JSON_OR_YAML.into_iter().chain([&PROTOBUF, &SUBJECTS]).collect()
    }

    fn discover(&mut self, input: &Input, earlier: &Discovery) -> Result<Discovery, Error> {
        Ok(read(input.repo, &input.documents(earlier)))
    }
}

fn read(repo: &Repo, documents: &[&Document]) -> Discovery {
    let mut discovery = Discovery::default();
    let marked = documents
        .par_iter()
        .filter(|document| JSON_OR_YAML.iter().any(|marker| document.has_marker(marker)));
    let parsed: Vec<_> = marked
        .filter(|document| may_be_contract(document))
        .map(|document| (document, document.parse()))
        .collect();
    let is_avro = |document: &Document, tree: &Yaml| may_be_avro(document) && avro::is_schema(tree);
    let schemas = parsed
        .iter()
        .flat_map(|(document, (trees, _))| trees.iter().filter(|tree| is_avro(document, tree)));
    let avro = avro::NamedTypes::new(schemas);
    let (mut found, resolver) = (Collected::default(), Resolver::new(repo, &avro));
    for (document, (trees, fault)) in &parsed {
        let before = found.contracts.len() + found.gaps.len();
        for tree in trees {
            let root = SchemaNode::root(tree);
            if is_avro(document, tree) || document.has_marker(&AVSC) {
                found.gaps.extend(validity::of_avro(tree, &avro).filter(|_| fault.is_none()));
                avro.read(tree, &mut found);
            } else if tree.text("openapi").or(tree.text("swagger")).is_some() {
                openapi::read(&resolver, root, &mut found);
            } else if tree.text("asyncapi").is_some() {
                asyncapi::read(&resolver, root, &mut found);
            } else if tree.text("kind") == Some("DataContract") {
                odcs::read(tree, &mut found);
            } else if may_be_json_schema(document) {
                let draft = tree.text("$schema").map(|draft| draft.contains("json-schema.org"));
                if draft.unwrap_or_else(|| is_clearly_json_schema(document)) {
                    found.gaps.extend(validity::of_json_schema(tree));
                }
                resolver.read(root, document.file.stem(), &mut found);
            }
        }
        // An Avro schema may be just the name of a type.
        let is_text = |tree: &Yaml| tree.as_text().is_some() && !document.has_marker(&AVSC);
        let shapeless = trees.iter().all(is_text).then(|| {
            let at = Position::start_of(&document.file.path);
            Gap::new(GapCode::Parse, at, "the contract is no map of keys", "correct the file")
        });
        if let Some(gap) = fault.clone().or(shapeless)
            && is_clearly_contract(document)
        {
            found.gaps.push(gap);
        }
        if found.contracts.len() + found.gaps.len() > before
            || trees.iter().any(|tree| is_avro(document, tree))
        {
            discovery.files.insert(document.file.path.clone(), Use::Shared);
        }
    }
    discovery.generated_classes = avro.generated_classes();
    let protos: Vec<_> = documents
        .iter()
        .filter(|document| document.has_marker(&PROTOBUF))
        .map(|document| &document.source)
        .collect();
    discovery.generated_classes.extend(protobuf::read(&protos, &mut found));
    discovery.files.extend(protos.iter().map(|source| (source.path.clone(), Use::Shared)));
    subjects::add(&mut found.contracts, documents);
    discovery.gaps = found.gaps;
    discovery.ledger.contracts = found.contracts;
    discovery
}
