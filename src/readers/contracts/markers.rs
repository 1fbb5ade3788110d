//! How the files of each format are recognised.

use crate::readers::shared::documents::{Document, Marker, is_json_or_yaml};

/// Matches any text, since the extension says that the file is meant as a schema.
const ANY_TEXT: &[&str] = &[""];

pub static AVSC: Marker = Marker::new(|file| file.has_extension(&["avsc"]), ANY_TEXT);
static AVRO: Marker = Marker::new(|file| file.has_extension(&["avro"]), &["\"type\""]);
static AVRO_IN_JSON: Marker = Marker::new(|file| file.has_extension(&["json"]), &["\"record\""]);
static JSON_SCHEMA: Marker = Marker::new(is_json_or_yaml, &["json-schema.org"]);
/// A schema's file name may be all that says what it is.
static NAMED_SCHEMA: Marker = Marker::new(
    |file| {
        is_json_or_yaml(file)
            && [".schema", "-value", "-key"].iter().any(|end| file.stem().ends_with(end))
    },
    &["properties"],
);
static OPENAPI: Marker = Marker::new(is_json_or_yaml, &["openapi", "swagger"]);
static ASYNCAPI: Marker = Marker::new(is_json_or_yaml, &["asyncapi"]);
pub static DATA_CONTRACT: Marker = Marker::new(is_json_or_yaml, &["DataContract"]);
pub static PROTOBUF: Marker = Marker::new(|file| file.has_extension(&["proto"]), ANY_TEXT);
/// A Maven build that registers schemas.
pub static SUBJECTS: Marker =
    Marker::new(|file| file.name() == "pom.xml", &["kafka-schema-registry-maven-plugin"]);

/// The formats that are written in JSON or YAML.
pub static JSON_OR_YAML: [&Marker; 8] =
    [&AVSC, &AVRO, &AVRO_IN_JSON, &JSON_SCHEMA, &NAMED_SCHEMA, &OPENAPI, &ASYNCAPI, &DATA_CONTRACT];

pub fn may_be_avro(document: &Document) -> bool {
    document.has_marker(&AVSC) || document.has_marker(&AVRO) || document.has_marker(&AVRO_IN_JSON)
}

pub fn may_be_json_schema(document: &Document) -> bool {
    document.has_marker(&JSON_SCHEMA) || document.has_marker(&NAMED_SCHEMA)
}

/// Whether a file's stem is the name of a topic's subject in Schema Registry.
pub fn is_subject(stem: &str) -> bool {
    let name = stem.trim_end_matches(".schema");
    name.ends_with("-key") || name.ends_with("-value")
}

/// Whether one of these keys starts a line or is quoted, and is followed by a colon.
fn has_key(text: &str, keys: &[&str]) -> bool {
    let is_key = |(at, key): (usize, &str)| {
        let (before, after) =
            (&text[..at], text[at + key.len()..].trim_start_matches(['"', '\'', ' ']));
        after.starts_with(':') && (before.is_empty() || before.ends_with(['\n', '"', '\'']))
    };
    keys.iter().any(|key| text.match_indices(key).any(is_key))
}

/// Whether a JSON file is named as a schema, and has a schema's keys.
pub fn is_clearly_json_schema(document: &Document) -> bool {
    let (stem, text) = (document.file.stem(), &document.source.text);
    document.file.extension() == "json"
        && (stem.ends_with(".schema") || is_subject(stem))
        && (document.has_marker(&JSON_SCHEMA)
            || document.has_marker(&NAMED_SCHEMA)
                && has_key(text, &["properties"])
                && has_key(text, &["type"]))
}

/// A lock file may name a package `swagger`, and need not be parsed for it.
pub fn may_be_contract(document: &Document) -> bool {
    let text = &document.source.text;
    may_be_avro(document) && (document.file.extension() != "json" || has_key(text, &["fields"]))
        || may_be_json_schema(document) && has_key(text, &["properties", "allOf", "$ref"])
        || document.has_marker(&JSON_SCHEMA) && is_subject(document.file.stem())
        || is_clearly_json_schema(document)
        || document.has_marker(&DATA_CONTRACT)
        || has_key(text, &["asyncapi"]) && has_key(text, &["channels"])
        || has_key(text, &["openapi", "swagger"]) && has_key(text, &["paths"])
}

/// Whether a file is clearly meant as a contract, so that failing to parse it deserves a gap.
pub fn is_clearly_contract(document: &Document) -> bool {
    let text = &document.source.text;
    document.file.extension() == "avsc"
        || document.file.name().contains(".odcs.")
        || text.contains("kind: DataContract")
        || has_key(text, &["openapi", "swagger", "asyncapi"]) && has_key(text, &["info"])
        || may_be_json_schema(document) && has_key(text, &["$schema"])
        || is_clearly_json_schema(document)
}
