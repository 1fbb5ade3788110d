//! The settings of Debezium's connectors and of the JDBC source.

use super::query;
use super::registry::{self, REGISTRY};
use super::settings::{ConfigReader, SettingValue};
use crate::address::{self, DatabaseLocation};
use crate::catalog::RemoteQuery;
use crate::ledger::{Capture, Escaping, Gap, GapCode, NameFilter, Position, Text};

const URL_KEYS: [&str; 3] = ["connection.url", "database.url", "mongodb.connection.string"];
const DATABASE_KEYS: [&str; 2] = ["database.dbname", "database.names"];

/// Also returns the position of the setting that publishes deletes, if any.
pub fn read(
    config: &ConfigReader,
    known: &registry::SourceSpec,
    queries: &mut Vec<RemoteQuery>,
) -> (Capture, Option<Position>) {
    let DatabaseLocation { mut database, schema } = locate(config, known);
    config.check_address(
        &mut database,
        &[&URL_KEYS[..], &["database.hostname"]].concat(),
        &DATABASE_KEYS,
    );
    let engine =
        database.engine.as_deref().and_then(address::find_engine).map(|(_, engine)| engine);
    let (new, old) =
        (config.get(&["topic.prefix"]), || config.get(&["database.server.name", "mongodb.name"]));
    let topic = known.old_topic.as_ref().filter(|_| new.is_none()).unwrap_or(&known.topic);
    let class = config.address_part(&["topic.naming.strategy"]).unwrap_or_default();
    let strategy = REGISTRY.strategy.iter().find(|known| known.classes.matches(&class));
    let topic = strategy.and_then(|own| known.topic_by.get(&own.by)).unwrap_or(topic);
    let prefix = new
        .or_else(old)
        .map_or(if known.polls { String::new() } else { "*".into() }, |prefix| prefix.text);
    let delimiter = config.get(&["topic.delimiter"]).map_or(".".into(), |delimiter| delimiter.text);
    let setting = |name: &str| {
        Some((name.into(), config.get(&[format!("topic.creation.default.{name}")])?.text.into()))
    };
    let mut capture = Capture {
        schema: config
            .address_part(&["schema.pattern"])
            .map(Text::from)
            .or(schema)
            .or(engine.and_then(|engine| engine.schema.clone())),
        lists: name_filters(config, known, engine.is_some_and(|engine| engine.flat)),
        topic: topic.replace('.', &delimiter).replace("{prefix}", &prefix).into(),
        topic_escaping: (!known.polls)
            .then(|| strategy.map_or(Escaping::Underscore, |own| own.escaping)),
        field_escaping: field_escaping(config).filter(|_| !known.polls && !known.documents),
        is_upper: known.upper,
        envelope: !known.polls,
        full_before: known.full_before.clone(),
        omits_tombstones: config.is_one_of(&["tombstones.on.delete"], &["true"]) == Some(false),
        catalogs: config
            .address_part(&known.catalog)
            .iter()
            .flat_map(|names| names.split(','))
            .map(str::trim)
            .map(|name| if address::is_plain_name(name) { name } else { "*" }.into())
            .collect(),
        is_keyed: !known.polls,
        keys: config
            .get_regex(&["message.key.columns"])
            .map(|value| key_columns(config, &value))
            .unwrap_or_default(),
        properties: ["retention.ms", "cleanup.policy"].into_iter().filter_map(setting).collect(),
        query: None,
        database,
    };
    if let Some(sql) = config
        .settings
        .options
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

fn field_escaping(config: &ConfigReader) -> Option<Escaping> {
    let is_set = |when: &registry::Switch| {
        let mut values = when.keys.iter().filter_map(|key| config.address_part(&[key]));
        values.any(|value| when.on.iter().any(|on| on.eq_ignore_ascii_case(&value)))
    };
    REGISTRY.adjustment.iter().find(|known| is_set(&known.when))?.escaping
}

fn locate(config: &ConfigReader, known: &registry::SourceSpec) -> DatabaseLocation {
    let name = config.address_part(&DATABASE_KEYS);
    match config.address_part(&URL_KEYS) {
        Some(url) if known.polls || url.contains("//") => address::from_url(&url),
        _ => {
            let (host, port) = (
                config.address_part(&["database.hostname"]),
                config.address_part(&["database.port"]),
            );
            let located = address::from_parts(
                known.engine.as_deref(),
                host.as_deref(),
                port.as_deref(),
                name.as_deref(),
            );
            // The connector reads every database on such a server, whichever one is configured.
            DatabaseLocation { schema: None, ..located }
        }
    }
}

fn name_filters(
    config: &ConfigReader,
    source: &registry::SourceSpec,
    is_flat: bool,
) -> Vec<NameFilter> {
    let mut lists = Vec::new();
    for known in REGISTRY.list.iter().filter(|known| is_flat || !known.flat) {
        let starts = |key: &str| {
            known.keys.iter().any(|start| start.ends_with('.') && key.starts_with(start))
        };
        let started = config
            .settings
            .options
            .iter()
            .filter(|one| starts(&one.key))
            .filter(|one| is_used(config, source, known, &one.key, &one.at))
            .map(|one| config.value(one, ".*"));
        let named = config
            .get_regex(&known.keys)
            .filter(|value| is_used(config, source, known, &value.key, &value.at));
        for value in named.into_iter().chain(started) {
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
                _ => config.checked_regex(item, &value),
            };
            let patterns: Option<Vec<Text>> = split_patterns(&value.text).map(pattern).collect();
            // A list that is only a placeholder may hold anything, so nothing is taken to be left out or masked.
            if let Some(patterns) = patterns.filter(|_| {
                value.text != ".*" || known.does == crate::ledger::FilterAction::Include
            }) {
                lists.push(NameFilter {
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

/// Whether the connector acts on a list. One that it ignores is a gap, since its author counts on it.
fn is_used(
    config: &ConfigReader,
    source: &registry::SourceSpec,
    list: &registry::FilterSpec,
    key: &str,
    at: &Position,
) -> bool {
    let is_misspelled =
        |form: &String| regex::Regex::new(form).is_ok_and(|form| !form.is_match(key.trim()));
    let why = if source.ignores.iter().any(|start| key.starts_with(start)) {
        "a connector of its class has no such setting"
    } else if list.spelled.as_ref().is_some_and(is_misspelled) {
        "its key is not spelled as Debezium expects"
    } else {
        return true;
    };
    // The rest of a key may be a salt.
    let start = list.keys.iter().find(|start| key.starts_with(*start)).map_or("", |start| start);
    let message = format!(
        "the connector {} ignores `{}`, as {why}",
        config.name(),
        start.trim_end_matches('.')
    );
    let gap =
        Gap::new(GapCode::Unsupported, at.clone(), message, "correct the setting, or take it out");
    // What the connector does is still certain, so its class stays.
    config.gaps.borrow_mut().push(gap.with_cause("a connector ignores one of its settings"));
    false
}

/// A comma inside brackets is part of its pattern.
fn split_patterns(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let parts = list.split(move |c| {
        depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        c == ',' && depth == 0
    });
    parts.map(str::trim).filter(|entry| !entry.is_empty())
}

/// `schema.table:a,b;other:c`
fn key_columns(config: &ConfigReader, value: &SettingValue) -> Vec<(Text, Vec<Text>)> {
    let entry = |entry: &str| {
        let (table, columns) = entry.rsplit_once(':')?;
        Some((
            config.checked_regex(table.trim(), value)?,
            columns.split(',').map(|name| name.trim().into()).collect(),
        ))
    };
    value.text.split(';').filter_map(entry).collect()
}
