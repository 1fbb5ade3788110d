//! Schemas and contracts: Avro, Protobuf, JSON Schema, OpenAPI, AsyncAPI and the Open Data Contract
//! Standard. Each says what it is about, and the join ties it to that.

mod asyncapi;
mod avro;
mod evolution;
mod json_schema;
mod notes;
mod odcs;
mod openapi;
mod protobuf;
mod shape;
mod subjects;

use rayon::prelude::*;

use super::documents::{Document, Mark};
use super::{Discovery, Use};
use crate::ledger::{Contract, Gap, GapCode, Position};
use crate::repo::Repo;
use crate::repo::yaml::Yaml;
use json_schema::{Located, Resolver};

/// What the files of one scan come to.
#[derive(Default)]
struct Found {
    contracts: Vec<Contract>,
    gaps: Vec<Gap>,
    /// How many all the contracts have.
    fields: usize,
}

pub fn discover(repo: &Repo, documents: &[Document], discovery: &mut Discovery) -> Vec<Contract> {
    let marks = [Mark::Avro, Mark::JsonSchema, Mark::OpenApi, Mark::AsyncApi, Mark::DataContract];
    let marked =
        documents.par_iter().filter(|document| marks.iter().any(|&mark| document.has(mark)));
    let parsed: Vec<_> = marked
        .filter(|document| may_be_contract(document))
        .map(|document| (document, document.trees()))
        .collect();
    let is_avro =
        |document: &Document, tree: &Yaml| document.has(Mark::Avro) && avro::is_schema(tree);
    let schemas = parsed
        .iter()
        .flat_map(|(document, (trees, _))| trees.iter().filter(|tree| is_avro(document, tree)));
    let avro = avro::Names::of(schemas);
    let (mut found, resolver) = (Found::default(), Resolver::new(repo, &avro));
    for (document, (trees, fault)) in &parsed {
        let before = found.contracts.len() + found.gaps.len();
        for tree in trees {
            let root = Located::root(tree);
            match () {
                _ if is_avro(document, tree) => avro.read(tree, &mut found),
                _ if tree.text("openapi").or(tree.text("swagger")).is_some() => {
                    openapi::read(&resolver, root, &mut found)
                }
                _ if tree.text("asyncapi").is_some() => asyncapi::read(&resolver, root, &mut found),
                _ if tree.text("kind") == Some("DataContract") => odcs::read(tree, &mut found),
                _ if document.has(Mark::JsonSchema) => {
                    resolver.read(root, document.file.stem(), &mut found)
                }
                _ => {}
            }
        }
        let shapeless = trees.iter().all(|tree| tree.as_text().is_some()).then(|| {
            let at = Position::start_of(&document.file.path);
            Gap::new(GapCode::Parse, at, "the contract is no map of keys", "correct the file")
        });
        found.gaps.extend(fault.clone().or(shapeless).filter(|_| is_meant(document)));
        if found.contracts.len() + found.gaps.len() > before
            || trees.iter().any(|tree| is_avro(document, tree))
        {
            discovery.files.insert(document.file.path.clone(), Use::Read);
        }
    }
    discovery.records = avro.records();
    let protos: Vec<_> = documents
        .iter()
        .filter(|document| document.has(Mark::Protobuf))
        .map(|document| &document.source)
        .collect();
    discovery.records.extend(protobuf::read(&protos, &mut found));
    discovery.files.extend(protos.iter().map(|source| (source.path.clone(), Use::Read)));
    subjects::add(&mut found.contracts, documents);
    discovery.gaps.append(&mut found.gaps);
    found.contracts
}

/// Whether one of these keys starts a line, or stands in quotes before a colon.
fn has_key(text: &str, keys: &[&str]) -> bool {
    let is_key = |(at, key): (usize, &str)| {
        let (before, after) =
            (&text[..at], text[at + key.len()..].trim_start_matches(['"', '\'', ' ']));
        after.starts_with(':') && (before.is_empty() || before.ends_with(['\n', '"', '\'']))
    };
    keys.iter().any(|key| text.match_indices(key).any(is_key))
}

/// A lock file may name a package `swagger`, and need not be parsed for it.
fn may_be_contract(document: &Document) -> bool {
    let text = &document.source.text;
    document.has(Mark::Avro) && (document.file.extension() != "json" || has_key(text, &["fields"]))
        || document.has(Mark::JsonSchema) && has_key(text, &["properties", "allOf", "$ref"])
        || document.has(Mark::DataContract)
        || has_key(text, &["asyncapi"]) && has_key(text, &["channels"])
        || has_key(text, &["openapi", "swagger"]) && has_key(text, &["paths"])
}

/// Whether a file that cannot be read was surely meant as a contract.
fn is_meant(document: &Document) -> bool {
    let text = &document.source.text;
    document.file.extension() == "avsc"
        || document.file.name().contains(".odcs.")
        || text.contains("kind: DataContract")
        || has_key(text, &["openapi", "swagger", "asyncapi"]) && has_key(text, &["info"])
        || document.has(Mark::JsonSchema) && has_key(text, &["$schema"])
}
