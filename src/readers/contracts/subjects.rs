//! Which topic a schema file is for, by the subject that it is registered under.

use super::markers::SUBJECTS;
use crate::ledger::{Class, Contract, Kind, Subject};
use crate::readers::shared::documents::Document;
use crate::text::path;

pub fn add(contracts: &mut [Contract], documents: &[&Document]) {
    let builds = || documents.iter().copied().filter(|document| document.has_marker(&SUBJECTS));
    let registered: Vec<_> = builds().flat_map(registered_subjects).collect();
    let modes: Vec<_> =
        builds().flat_map(|build| plugin_entries(build, "compatibilityLevels")).collect();
    for file in contracts.chunk_by_mut(|a, b| a.at.file == b.at.file) {
        // A registry takes the first message of a Protobuf file. In an Avro file, the last uses the others.
        let (is_alone, last) = (file.len() == 1, file.len() - 1);
        let contract = match &*file[0].format {
            "avro" => &mut file[last],
            "protobuf" | "json-schema" => &mut file[0],
            _ => continue,
        };
        let path = contract.at.file.clone();
        let name = path::name(&path);
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem).trim_end_matches(".schema");
        let listed = registered.iter().filter(|(_, own)| **own == *path);
        contract.subjects.extend(listed.filter_map(|(name, _)| {
            parse_subject(name, "the build registers it under the topic's subject")
        }));
        contract
            .subjects
            .extend(parse_subject(stem, "its file is named after the topic's subject"));
        let is_its = |subject: &str| {
            subject == stem
                || registered.iter().any(|(name, own)| name == subject && **own == *path)
        };
        let mode = modes.iter().find(|(subject, _)| is_its(subject));
        contract
            .properties
            .extend(mode.map(|(_, mode)| ("compatibility".into(), mode.as_str().into())));
        if contract.subjects.is_empty() && is_alone {
            let why = "its file has the topic's name".into();
            contract.subjects.push(Subject {
                kind: Some(Kind::Topic),
                names: vec![stem.into()],
                field: None,
                class: Class::Inferred,
                why,
            });
        }
    }
}

/// `orders-value` or `orders-key`.
fn parse_subject(subject: &str, why: &str) -> Option<Subject> {
    let (topic, part @ ("key" | "value")) = subject.rsplit_once('-')? else { return None };
    let field = (part == "key").then(|| part.into());
    Some(Subject {
        kind: Some(Kind::Topic),
        names: vec![topic.into()],
        field,
        class: Class::Declared,
        why: why.into(),
    })
}

/// The subjects and values in one section of the Schema Registry Maven plugin's configuration.
fn plugin_entries(build: &Document, part: &str) -> Vec<(String, String)> {
    let Ok(tree) = roxmltree::Document::parse(&build.source.text) else { return Vec::new() };
    let parts = tree.descendants().filter(|node| node.tag_name().name() == part);
    let entry =
        |node: roxmltree::Node| Some((node.tag_name().name().into(), node.text()?.trim().into()));
    parts
        .flat_map(|all| all.children())
        .filter(roxmltree::Node::is_element)
        .filter_map(entry)
        .collect()
}

/// Each subject with its file.
fn registered_subjects(build: &Document) -> Vec<(String, String)> {
    let file = |(subject, path): (String, String)| {
        let path = path.trim_start_matches("${project.basedir}/").trim_start_matches("${basedir}/");
        Some((subject, path::join(build.file.folder(), path)?))
    };
    plugin_entries(build, "subjects").into_iter().filter_map(file).collect()
}
