//! Finds the few JSON, YAML and other settings files that a reader has a use for. The rest cost
//! one search of their text, are never parsed, and raise no gap.

use memchr::memmem;
use rayon::prelude::*;

use crate::ledger::{Gap, GapCode};
use crate::limits;
use crate::repo::yaml::Yaml;
use crate::repo::{File, Source};

/// What a file may be, by a mark in its text.
#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Connector,
    Topics,
    Topology,
    FlinkJob,
    Compose,
    Avro,
    Protobuf,
    JsonSchema,
    OpenApi,
    AsyncApi,
    DataContract,
    /// A Maven build that registers schemas.
    Subjects,
}

const TREES: &[&str] = &["json", "yaml", "yml"];
const SETTINGS: &[&str] = &[
    "json",
    "yaml",
    "yml",
    "properties",
    "config",
    "conf",
    "sh",
    "bash",
    "http",
    "template",
    "tmpl",
    "tpl",
    "j2",
];

/// Each with the extensions that may hold it, and the texts of which the file has one.
const MARKS: &[(Mark, &[&str], &[&str])] = &[
    (Mark::Connector, SETTINGS, &["connector.class", "KafkaConnector", "platform.confluent.io"]),
    (
        Mark::Topics,
        SETTINGS,
        &["KafkaTopic", "retention.ms", "cleanup.policy", "KAFKA_CREATE_TOPICS", "kafka-topics"],
    ),
    (Mark::FlinkJob, &["yaml", "yml"], &["flink.apache.org"]),
    (Mark::Topology, &["txt", "topology"], &["Sub-topology:"]),
    (Mark::Compose, &["yaml", "yml"], &["services:"]),
    (Mark::Avro, &["avsc", "avro"], &["\"type\""]),
    (Mark::Avro, &["json"], &["\"record\""]),
    (Mark::Protobuf, &["proto"], &["message"]),
    (Mark::JsonSchema, TREES, &["json-schema.org"]),
    (Mark::OpenApi, TREES, &["openapi", "swagger"]),
    (Mark::AsyncApi, TREES, &["asyncapi"]),
    (Mark::DataContract, TREES, &["DataContract"]),
    (Mark::Subjects, &["xml"], &["kafka-schema-registry-maven-plugin"]),
];

/// Folders of installed and built files, and of tests.
const PASSED_OVER: &[&str] = &[
    "node_modules",
    "site-packages",
    "dbt_packages",
    "target",
    "test",
    "tests",
    "testdata",
    "__tests__",
];

pub struct Document<'r> {
    pub file: &'r File,
    pub source: Source,
    marks: Vec<Mark>,
}

pub fn find<'r>(files: &[&'r File], with_tests: bool) -> Vec<Document<'r>> {
    let document = |&file: &&'r File| {
        let extension = file.extension();
        let possible =
            || MARKS.iter().filter(|(_, extensions, _)| extensions.contains(&&*extension));
        let is_passed = |folder: &str| {
            PASSED_OVER.contains(&folder) && !(with_tests && folder.contains("test"))
        };
        // `target` may also stand beside `source`, and then hold connectors.
        let above = file
            .folder()
            .strip_suffix("target")
            .filter(|above| above.is_empty() || above.ends_with('/'));
        let (is_built, above) = (above.is_some(), above.unwrap_or(file.folder()));
        if possible().next().is_none()
            || file.size > limits::DOCUMENT_BYTES
            || extension == "xml" && file.name() != "pom.xml"
            || above.split('/').any(is_passed)
        {
            return None;
        }
        let source = file.read().ok()?;
        let has = |text: &&str| memmem::find(source.text.as_bytes(), text.as_bytes()).is_some();
        let mut marks: Vec<_> =
            possible().filter(|(.., texts)| texts.iter().any(has)).map(|mark| mark.0).collect();
        // A schema's file may be all that says what it is.
        let is_named = [".schema", "-value", "-key"].iter().any(|end| file.stem().ends_with(end));
        marks.extend(
            (is_named && TREES.contains(&&*extension) && has(&"properties"))
                .then_some(Mark::JsonSchema),
        );
        marks.retain(|mark| !is_built || *mark == Mark::Connector);
        (!marks.is_empty() && !source.text.starts_with(crate::ledger::Ledger::OPENING))
            .then_some(Document { file, source, marks })
    };
    files.par_iter().filter_map(document).collect()
}

impl Document<'_> {
    pub fn has(&self, mark: Mark) -> bool {
        self.marks.contains(&mark)
    }

    pub fn is_tree(&self) -> bool {
        TREES.contains(&&*self.file.extension()) || self.has(Mark::Avro)
    }

    /// Its documents, up to any error.
    pub fn trees(&self) -> (Vec<Yaml>, Option<Gap>) {
        trees(&self.source)
    }
}

pub fn trees(source: &Source) -> (Vec<Yaml>, Option<Gap>) {
    if source.path.ends_with(".yaml") || source.path.ends_with(".yml") {
        let (trees, gap) = Yaml::documents(source, usize::MAX);
        return (trees, gap.map(|gap| *gap));
    }
    let (trees, gap) =
        Yaml::documents(&Source::new(source.path.clone(), plain_json(&source.text)), usize::MAX);
    let as_json = |gap: Box<Gap>| match gap.code {
        GapCode::Parse => Gap::new(GapCode::Parse, gap.at, "not valid JSON", "correct the JSON"),
        _ => *gap,
    };
    (trees, gap.map(as_json))
}

/// JSON as YAML takes it: with spaces for comments, for tabs, and for the halves of escaped characters.
fn plain_json(text: &str) -> String {
    let (mut plain, mut rest, mut is_quoted) = (String::with_capacity(text.len()), text, false);
    while let Some(next) = rest.chars().next() {
        let blanked = match next {
            '\\' if is_quoted && (rest.starts_with("\\ud") || rest.starts_with("\\uD")) => 2,
            '/' if !is_quoted && rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            '/' if !is_quoted && rest.starts_with("/*") => {
                rest.find("*/").map_or(rest.len(), |end| end + 2)
            }
            '\t' | '\u{a0}' if !is_quoted => next.len_utf8(),
            _ => 0,
        };
        let escaped = rest[next.len_utf8()..].chars().next().filter(|_| next == '\\');
        let length =
            if blanked > 0 { blanked } else { next.len_utf8() + escaped.map_or(0, char::len_utf8) };
        plain
            .extend(rest[..length].chars().map(|c| if blanked > 0 && c != '\n' { ' ' } else { c }));
        is_quoted ^= next == '"';
        rest = &rest[length..];
    }
    plain
}
