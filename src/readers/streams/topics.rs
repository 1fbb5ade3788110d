//! Topics that files declare, with how long they keep their records.

use crate::ledger::{Dataset, Kind, Position};
use crate::readers::shared::documents::Document;
use crate::readers::shared::servers;
use crate::repo::yaml::Yaml;
use crate::text::Source;

/// The settings that say when a record leaves a topic.
const RETENTION_KEYS: [&str; 5] = [
    "retention.ms",
    "retention.bytes",
    "cleanup.policy",
    "delete.retention.ms",
    "max.compaction.lag.ms",
];

pub fn read(document: &Document) -> Vec<Dataset> {
    let mut topics = find_in_commands(&document.source);
    if document.is_json_or_yaml() {
        for tree in &document.parse().0 {
            find_in_tree(tree, &mut topics);
        }
    }
    topics
}

fn topic<'a>(
    name: &str,
    at: &Position,
    settings: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Option<Dataset> {
    let is_name =
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    let kept = settings
        .into_iter()
        .filter(|(key, value)| RETENTION_KEYS.contains(key) && !value.contains(['$', '{']));
    let properties = kept.map(|(key, value)| (key.into(), value.into())).collect();
    is_name.then(|| Dataset {
        at: Some(at.clone()),
        properties,
        ..Dataset::shared(Kind::Topic, name)
    })
}

/// Finds `KafkaTopic` resources, such as Strimzi's, and lists of topics with their settings.
fn find_in_tree(tree: &Yaml, topics: &mut Vec<Dataset>) {
    let mut todo = vec![(tree, None, false)];
    while let Some((node, key, is_listed)) = todo.pop() {
        let is_resource = node.text("kind") == Some("KafkaTopic");
        let spec = node.get("spec").filter(|_| is_resource).unwrap_or(node);
        let config = ["config", "configs", "configuration"]
            .into_iter()
            .find_map(|key| spec.get(key))
            .unwrap_or(spec);
        let settings =
            config.entries().iter().filter_map(|(key, value)| Some((&**key, &**value.as_text()?)));
        if is_resource || is_listed && RETENTION_KEYS.iter().any(|key| config.get(key).is_some()) {
            let name = ["topicName", "name", "topic"]
                .into_iter()
                .find_map(|key| spec.get(key))
                .or(node.get_path(&["metadata", "name"]));
            let text = name.and_then(Yaml::as_text).map(|name| &**name).or(key);
            topics.extend(
                text.and_then(|text| topic(text, name.map_or(&node.at, |name| &name.at), settings)),
            );
            continue;
        }
        // `name:partitions:replicas:policy`, as one image of the broker takes them.
        for (_, list, at) in
            servers::environment(node).into_iter().filter(|(key, ..)| *key == "KAFKA_CREATE_TOPICS")
        {
            let parts = list.split(',').map(|item| item.trim().split(':').collect::<Vec<_>>());
            topics.extend(parts.filter_map(|parts| {
                topic(parts[0], &at.at, parts.get(3).map(|policy| ("cleanup.policy", *policy)))
            }));
        }
        let holds_topics = key.is_some_and(|key: &str| key.to_lowercase().ends_with("topics"));
        todo.extend(node.entries().iter().map(|(key, value)| (value, Some(&**key), holds_topics)));
        todo.extend(
            node.items()
                .iter()
                .filter(|item| !std::ptr::eq(*item, node))
                .map(|item| (item, None, holds_topics)),
        );
    }
}

/// `kafka-topics --create --topic orders --config retention.ms=…`
fn find_in_commands(source: &Source) -> Vec<Dataset> {
    let command = |(at, _): (usize, &str)| {
        let is_comment = source.text[..at].rsplit('\n').next()?.trim_start().starts_with('#');
        let mut is_open = true;
        let lines = source.text[at..].lines().take(20).take_while(|line| {
            let goes_on = is_open || line.trim_start().starts_with("--");
            is_open = line.trim_end().ends_with('\\');
            goes_on
        });
        let words = lines
            .flat_map(|line| line.split([' ', '\t', '=']))
            .map(|word| word.trim_matches(['"', '\'', '\\']));
        let words: Vec<_> = words
            .filter(|word| !word.is_empty())
            .take_while(|word| !["&&", "||", ";"].contains(word))
            .take(200)
            .collect();
        let pairs = || words.windows(2).map(|pair| (pair[0], pair[1].trim_end_matches(';')));
        let (_, name) = pairs()
            .find(|(flag, _)| *flag == "--topic")
            .filter(|_| words.contains(&"--create") && !is_comment)?;
        topic(name, &source.position(at), pairs())
    };
    source.text.match_indices("kafka-topics").take(10_000).filter_map(command).collect()
}
