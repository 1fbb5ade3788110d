//! The settings of Debezium's connectors and of the JDBC source.

use super::known::{self, KNOWN};
use super::query;
use super::settings::{Config, Value};
use crate::address::{self, Located};
use crate::catalog::RemoteQuery;
use crate::ledger::{Capture, List, Position, Text};

const URLS: [&str; 3] = ["connection.url", "database.url", "mongodb.connection.string"];
const NAMES: [&str; 2] = ["database.dbname", "database.names"];

/// Also returns the position of the setting that publishes deletes, if any.
pub fn read(
    config: &Config,
    known: &known::Source,
    queries: &mut Vec<RemoteQuery>,
) -> (Capture, Option<Position>) {
    let Located { mut database, schema } = locate(config, known);
    config.mind_address(&mut database, &[&URLS[..], &["database.hostname"]].concat(), &NAMES);
    let engine = database.engine.as_deref().and_then(address::engine).map(|(_, engine)| engine);
    let (new, old) =
        (config.get(&["topic.prefix"]), || config.get(&["database.server.name", "mongodb.name"]));
    let topic = known.old_topic.as_ref().filter(|_| new.is_none()).unwrap_or(&known.topic);
    let prefix = new
        .or_else(old)
        .map_or(if known.polls { String::new() } else { "*".into() }, |prefix| prefix.text);
    let delimiter = config.get(&["topic.delimiter"]).map_or(".".into(), |delimiter| delimiter.text);
    let setting = |name: &str| {
        Some((name.into(), config.get(&[format!("topic.creation.default.{name}")])?.text.into()))
    };
    let mut capture = Capture {
        schema: config
            .address(&["schema.pattern"])
            .map(Text::from)
            .or(schema)
            .or(engine.and_then(|engine| engine.schema.clone())),
        lists: lists(config, known, engine.is_some_and(|engine| engine.flat)),
        topic: topic.replace('.', &delimiter).replace("{prefix}", &prefix).into(),
        is_upper: known.upper,
        envelope: !known.polls,
        full_before: known.full_before.clone(),
        is_keyed: !known.polls,
        keys: config
            .expression(&["message.key.columns"])
            .map(|value| keys(config, &value))
            .unwrap_or_default(),
        properties: ["retention.ms", "cleanup.policy"].into_iter().filter_map(setting).collect(),
        query: None,
        database,
    };
    if let Some(sql) = config
        .settings
        .all
        .iter()
        .rfind(|one| &*one.key == "query" && known.polls && !one.value.trim().is_empty())
    {
        let (view, query) = query::view(&config.name(), sql, &capture.database);
        capture.query = Some(view);
        queries.push(query);
    }
    let skips = config
        .get(&["skipped.operations"])
        .is_some_and(|skipped| skipped.items().any(|operation| operation == "d"));
    (capture, (!known.polls && !skips).then(|| config.settings.at.clone()))
}

fn locate(config: &Config, known: &known::Source) -> Located {
    let name = config.address(&NAMES);
    match config.address(&URLS) {
        Some(url) if known.polls || url.contains("//") => address::of_url(&url),
        _ => {
            let (host, port) =
                (config.address(&["database.hostname"]), config.address(&["database.port"]));
            let located = address::of_parts(
                known.engine.as_deref(),
                host.as_deref(),
                port.as_deref(),
                name.as_deref(),
            );
            // The connector reads every database on such a server, whichever one is configured.
            Located { schema: None, ..located }
        }
    }
}

fn lists(config: &Config, source: &known::Source, is_flat: bool) -> Vec<List> {
    let mut lists = Vec::new();
    for known in KNOWN.list.iter().filter(|known| is_flat || !known.flat) {
        let starts = |key: &str| {
            known.keys.iter().any(|start| start.ends_with('.') && key.starts_with(start))
        };
        let started = config
            .settings
            .all
            .iter()
            .filter(|one| starts(&one.key))
            .map(|one| config.value(one, ".*"));
        for value in config.expression(&known.keys).into_iter().chain(started) {
            let pattern = |item: &str| match source.polls {
                // The JDBC source's older lists hold plain names, not patterns.
                true if !value.key.ends_with(".list") => Some(
                    format!(
                        "{}{}",
                        Capture::ANY_SCHEMA,
                        regex::escape(item).replace(r"\.\*", ".*")
                    )
                    .into(),
                ),
                _ => config.pattern(item, &value),
            };
            let patterns: Option<Vec<Text>> = entries(&value.text).map(pattern).collect();
            // A list that is only a placeholder may hold anything, so nothing is taken to be left out or masked.
            if let Some(patterns) = patterns
                .filter(|_| value.text != ".*" || known.does == crate::ledger::Listing::Include)
            {
                lists.push(List {
                    of: known.of,
                    does: known.does,
                    patterns,
                    setting: value.key,
                    at: value.at,
                });
            }
        }
    }
    lists
}

/// A comma inside brackets is part of its pattern.
fn entries(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let parts = list.split(move |c| {
        depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        c == ',' && depth == 0
    });
    parts.map(str::trim).filter(|entry| !entry.is_empty())
}

/// `schema.table:a,b;other:c`
fn keys(config: &Config, value: &Value) -> Vec<(Text, Vec<Text>)> {
    let entry = |entry: &str| {
        let (table, columns) = entry.rsplit_once(':')?;
        Some((
            config.pattern(table.trim(), value)?,
            columns.split(',').map(|name| name.trim().into()).collect(),
        ))
    };
    value.text.split(';').filter_map(entry).collect()
}
