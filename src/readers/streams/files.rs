//! The settings of connectors, from the kinds of file that people keep them in.

use crate::catalog::{ConnectorConfig, Setting};
use crate::ledger::{Gap, GapCode, Text};
use crate::readers::shared::documents::{self, Document};
use crate::readers::shared::settings::{flatten, parse_properties};
use crate::repo::yaml::Yaml;
use crate::text::Source;

const CLASS_KEY: &str = "connector.class";
/// The most configurations that are extracted from one script.
const MAX_EMBEDDED: usize = 200;

pub fn read(document: &Document, all: &mut Vec<ConnectorConfig>, gaps: &mut Vec<Gap>) {
    let (source, stem, before) = (&document.source, document.file.stem(), all.len());
    let is_json = source.text.trim_start().starts_with(['{', '[']);
    let mut fault = None;
    if document.is_json_or_yaml() || is_json {
        let trees;
        (trees, fault) = document.parse();
        for tree in trees.iter() {
            find_in_tree(tree, &stem.into(), all);
        }
    } else if [".properties", ".conf"].iter().any(|kind| document.file.name().contains(kind)) {
        let settings = parse_properties(source);
        all.extend(connector_config(settings, stem.into()));
    }
    if all.len() == before && !is_json {
        find_embedded(source, stem, all, gaps);
    }
    let is_meant = source.text.contains(CLASS_KEY) || source.text.contains("kind: KafkaConnector");
    if let Some(gap) = fault
        && is_meant
        && (all.len() == before || is_json)
    {
        gaps.push(Gap {
            message: format!("a connector's configuration cannot be read: {}", gap.message).into(),
            ..gap
        });
    }
}

/// `None` unless the settings name a connector class.
fn connector_config(all: Vec<Setting>, name: Text) -> Option<ConnectorConfig> {
    let get = |key: &str| all.iter().rfind(|setting| &*setting.key == key);
    let (at, name) =
        (get(CLASS_KEY)?.at.clone(), get("name").map_or(name, |own| own.value.clone()));
    Some(ConnectorConfig { name, at, options: all })
}

fn find_in_tree(tree: &Yaml, name: &Text, all: &mut Vec<ConnectorConfig>) {
    let mut todo = vec![(tree, name.clone())];
    while let Some((node, name)) = todo.pop() {
        let own = node
            .get_path(&["metadata", "name"])
            .or(node.get("name"))
            .and_then(Yaml::as_text)
            .cloned();
        let (name, mut settings) = (own.unwrap_or(name), Vec::new());
        let spec = node
            .get("spec")
            .filter(|_| matches!(node.text("kind"), Some("KafkaConnector" | "Connector")));
        if let Some((spec, class)) = spec.and_then(|spec| Some((spec, spec.get("class")?))) {
            let value = class.as_text().cloned().unwrap_or_default();
            settings.push(Setting { key: CLASS_KEY.into(), value, at: class.at.clone() });
            if let Some(map) = spec.get("config").or(spec.get("configs")) {
                flatten("", map, &mut settings);
            }
        } else if node.get(CLASS_KEY).is_some_and(|class| class.as_text().is_some()) {
            flatten("", node, &mut settings);
        } else if node.as_text().is_none() {
            let is_plain = |key: &Text| matches!(&**key, "config" | "configs" | "spec");
            let inner = node
                .entries()
                .iter()
                .map(|(key, value)| (value, if is_plain(key) { &name } else { key }.clone()));
            let items = node
                .items()
                .iter()
                .filter(|item| !std::ptr::eq(*item, node))
                .map(|item| (item, name.clone()));
            todo.extend(inner.chain(items).rev());
        }
        all.extend(connector_config(settings, name));
    }
}

/// JSON that a script or a compose file posts to Kafka Connect.
fn find_embedded(source: &Source, stem: &str, all: &mut Vec<ConnectorConfig>, gaps: &mut Vec<Gap>) {
    let text = &source.text;
    let is_live = |&(at, _): &(usize, &str)| {
        !text[..at].rsplit('\n').next().unwrap_or_default().trim_start().starts_with('#')
    };
    let is_key = |&(at, key): &(usize, &str)| text[at + key.len()..].starts_with(['"', '\\']);
    let keys = text.match_indices("\"connector.class").filter(is_key);
    for (at, _) in keys.take(MAX_EMBEDDED).filter(is_live) {
        let object = unclosed_brace(&text[..at])
            .and_then(|start| Some(start..start + object_length(&text[start..])?));
        let settings = object.and_then(|range| {
            let start = source.position(range.start);
            let lead =
                "\n".repeat(start.line as usize - 1) + &" ".repeat(start.column as usize - 1);
            // A compose file doubles each `$`, and a script leaves its quotes for a variable.
            let quote = if text[..at].ends_with('\\') { "\\\"" } else { "\"" };
            let json = text[range.clone()]
                .replace(quote, "\"")
                .replace("$$", "$")
                .replace("\\$", "$")
                .replace("'\"$", "$")
                .replace("\"'\"", "\"");
            let (trees, _) = documents::parse_documents(&Source::new(
                format!("{}.json", source.path).into(),
                lead + &json,
            ));
            let mut settings = Vec::new();
            flatten("", trees.first()?, &mut settings);
            for setting in settings.iter_mut() {
                setting.at.file = source.path.clone();
            }
            connector_config(settings, posted_name(&text[..range.start]).unwrap_or(stem).into())
        });
        match settings {
            Some(settings) => all.push(settings),
            None => {
                let message =
                    "a connector's configuration is built here in a way that cannot be read";
                gaps.push(Gap::new(
                    GapCode::Unsupported,
                    source.position(at),
                    message,
                    "keep it in a JSON file",
                ));
            }
        }
    }
}

/// The brace that is still open at the end.
fn unclosed_brace(before: &str) -> Option<usize> {
    let mut depth = 1;
    before.bytes().rposition(|byte| {
        depth += i32::from(byte == b'}') - i32::from(byte == b'{');
        depth == 0
    })
}

fn object_length(object: &str) -> Option<usize> {
    let mut depth = 0;
    let closes = |byte| {
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        depth == 0
    };
    object.bytes().position(closes).map(|end| end + 1)
}

/// The connector's name, from the request's URL or the object around the configuration.
fn posted_name(before: &str) -> Option<&str> {
    let near = &before[before.floor_char_boundary(before.len().saturating_sub(300))..];
    let in_url = || near.rsplit_once("/connectors/")?.1.split_once("/config").map(|(name, _)| name);
    let in_object = || near.rsplit_once("\"name\"")?.1.split('"').nth(1);
    in_url()
        .or_else(in_object)
        .filter(|name| name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)))
}
