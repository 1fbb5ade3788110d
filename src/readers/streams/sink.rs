//! The settings of sink connectors.

use std::collections::BTreeSet;

use super::registry::{self, REGISTRY};
use super::settings::{ConfigReader, SettingValue};
use super::transforms;
use crate::address;
use crate::ledger::{
    Action, ConnectorStep, Database, Kind, Position, Sink, StepCondition, TargetNaming, Text,
};

/// Also returns the position of the setting that applies deletes, if any. Adds the sink's built-in steps to `steps`.
pub fn read(
    config: &ConfigReader,
    known: Option<&registry::SinkSpec>,
    steps: &mut Vec<ConnectorStep>,
) -> (Sink, Option<Position>) {
    let (topics, pattern) = (config.get(&["topics"]), config.get_regex(&["topics.regex"]));
    let mut sink = Sink {
        topics: topics.iter().flat_map(|topics| topics.items().map(Text::from)).collect(),
        pattern: pattern
            .as_ref()
            .filter(|value| {
                value.text != ".*" || config.gaps.borrow().iter().all(|gap| gap.at != value.at)
            })
            .and_then(|value| config.checked_regex(&value.text, value)),
        at: topics.or(pattern).map_or(config.settings.at.clone(), |value| value.at),
        kind: Kind::External,
        database: Database::default(),
        name: format!("connector {}", config.name()).into(),
        spelling: TargetNaming::Same,
        names: Default::default(),
    };
    let Some(known) = known else { return (sink, None) };
    let located = match config.address_part(&known.url) {
        Some(url) => address::from_url(&url),
        None => address::from_parts(
            known.engine.as_deref(),
            config.address_part(&["connection.host", "hostname"]).as_deref(),
            None,
            None,
        ),
    };
    let mut located = located.with_database(config.address_part(&known.database).as_deref());
    config.check_address(&mut located.database, &known.url, &known.database);
    // An early version maps topics to datasets: `.*=sales`.
    let schema = config
        .get(&known.schema)
        .map(|schema| schema.text.rsplit('=').next().unwrap_or_default().into())
        .or(located.schema);
    let qualified = |name: &str| match &schema {
        Some(schema) if known.kind == Kind::Table && !name.contains('.') => {
            format!("{schema}.{name}").into()
        }
        _ => Text::from(name),
    };
    let map =
        config.get(&known.map).map(|map| SettingValue { text: map.text.replace('=', ":"), ..map });
    sink.names = map
        .iter()
        .flat_map(|map| map.pairs())
        .map(|(topic, name)| (topic.into(), qualified(name)))
        .collect();
    sink.name = qualified(&expand(config, &known.name));
    sink.spelling = if known.plain_if.as_ref().is_some_and(|switch| config.is_on(switch)) {
        TargetNaming::Plain
    } else {
        known.spelling
    };
    (sink.kind, sink.database) = (known.kind, located.database);
    steps.extend(built_in_steps(config, known));
    let key = known.key.as_ref().and_then(|key| key.when.as_ref());
    let finds_row = !known.deletes_need_key || key.is_none_or(|switch| config.is_on(switch));
    let deletes = known.deletes.as_ref().filter(|switch| finds_row && config.is_on(switch));
    (sink, deletes.and_then(|switch| config.get(&switch.keys)).map(|value| value.at))
}

/// Fills in each `<a|b=c>`.
fn expand(config: &ConfigReader, template: &str) -> String {
    let Some((before, (inside, after))) =
        template.split_once('<').and_then(|(before, rest)| Some((before, rest.split_once('>')?)))
    else {
        return template.into();
    };
    let (keys, default) = inside.split_once('=').unwrap_or((inside, ""));
    let value =
        config.get(&keys.split('|').collect::<Vec<_>>()).map_or(default.into(), |value| value.text);
    format!("{before}{value}{}", expand(config, after))
}

/// A field may be listed for one topic alone, as `topic:field`.
fn steps_by_topic(list: &SettingValue, action: impl Fn(Vec<Text>) -> Action) -> Vec<ConnectorStep> {
    let entries: Vec<_> =
        list.items().map(|item| item.rsplit_once(':').unwrap_or(("", item))).collect();
    let topics: BTreeSet<_> =
        entries.iter().map(|(topic, _)| *topic).filter(|topic| !topic.is_empty()).collect();
    let step = |topic: &str, guard| {
        let own = entries.iter().filter(|(own, _)| own.is_empty() || *own == topic);
        let paths: Vec<Text> = own.map(|(_, field)| format!("value.{field}").into()).collect();
        let (label, at) = (list.key.clone(), list.at.clone());
        (!paths.is_empty()).then(|| ConnectorStep {
            label,
            at,
            guard,
            actions: vec![action(paths)],
        })
    };
    let patterns: Vec<_> = topics.iter().map(|topic| regex::escape(topic)).collect();
    let guard =
        |pattern: &str, matches| Some(StepCondition::Topic { pattern: pattern.into(), matches });
    let own = topics
        .iter()
        .zip(&patterns)
        .filter_map(|(topic, pattern)| step(topic, guard(pattern, true)));
    own.chain(step("", guard(&patterns.join("|"), false))).collect()
}

fn built_in_steps(config: &ConfigReader, known: &registry::SinkSpec) -> Vec<ConnectorStep> {
    let step = |label: &str, at: &Position, actions| ConnectorStep {
        label: label.into(),
        at: at.clone(),
        guard: None,
        actions,
    };
    let (at, mut steps) = (&config.settings.at, Vec::new());
    if known.unwraps {
        let unwrap = step("takes the row of each change event", at, transforms::unwrap_envelope());
        steps.push(ConnectorStep {
            guard: Some(StepCondition::Envelope { assumed: false }),
            ..unwrap
        });
    }
    let primary = known.primary_key.as_ref().and_then(|spec| PrimaryKey::read(config, spec));
    let lists = list_steps(config, known, primary.as_ref());
    let key =
        primary.as_ref().and_then(|key| Some(step("keeps the key", &key.mode.at, key.actions()?)));
    if primary.is_some_and(|key| key.is_filtered) {
        steps.extend(key.into_iter().chain(lists));
    } else {
        steps.extend(lists.into_iter().chain(key));
    }
    if let Some(wrap) = known.wrap.as_ref().filter(|wrap| config.is_on(&wrap.when)) {
        steps.push(step(
            "keeps the value in one column",
            at,
            vec![Action::Move(vec![("value".into(), wrap.into.as_str().into())])],
        ));
    }
    if let Some(key) =
        known.key.as_ref().filter(|key| key.when.as_ref().is_none_or(|switch| config.is_on(switch)))
    {
        let into = expand(config, &key.into);
        let actions = vec![Action::Move(vec![("key".into(), into.as_str().into())])];
        let setting = key.when.as_ref().and_then(|switch| config.get(&switch.keys));
        // With no name for its field, the key is not kept.
        if !into.ends_with('.') {
            steps.push(step(
                "keeps the key",
                setting.as_ref().map_or(at, |value| &value.at),
                actions,
            ));
        }
    }
    if let Some(switch) = known.escapes_if.as_ref().filter(|switch| config.is_on(switch)) {
        let at = config.get(&switch.keys).map_or(at.clone(), |value| value.at);
        steps.push(step("adjusts the names of fields", &at, vec![Action::EscapeNames]));
    }
    steps
}

/// The lists of fields spare a primary key in the value, which is all of it if it names no field.
fn list_steps(
    config: &ConfigReader,
    known: &registry::SinkSpec,
    primary: Option<&PrimaryKey>,
) -> Vec<ConnectorStep> {
    let spared = match primary.filter(|key| key.is("record_value") && !key.is_filtered) {
        Some(key) if key.fields.is_empty() => return Vec::new(),
        Some(key) => key.paths("value"),
        None => Vec::new(),
    };
    let keep = |paths: Vec<Text>| Action::Keep {
        within: "value".into(),
        paths: [paths, spared.clone()].concat(),
    };
    let drop = |paths: Vec<Text>| {
        Action::Drop(paths.into_iter().filter(|path| !spared.contains(path)).collect())
    };
    let kept = config.get(&known.keep).into_iter().flat_map(|list| steps_by_topic(&list, keep));
    let dropped = config.get(&known.drop).into_iter().flat_map(|list| steps_by_topic(&list, drop));
    kept.chain(dropped).collect()
}

/// Where a JDBC sink takes the columns of its table's primary key from.
struct PrimaryKey {
    mode: SettingValue,
    fields: Vec<String>,
    /// The sink's lists of fields apply to it too.
    is_filtered: bool,
}

impl PrimaryKey {
    fn read(config: &ConfigReader, spec: &registry::PrimaryKeySpec) -> Option<Self> {
        let (mode, fields) = (config.get(&[&spec.mode])?, config.get(&[&spec.fields]));
        let fields: Vec<_> =
            fields.iter().flat_map(SettingValue::items).map(String::from).collect();
        let is_filtered = fields.is_empty()
            && spec.filtered.iter().any(|one| mode.text.eq_ignore_ascii_case(one));
        Some(Self { mode, fields, is_filtered })
    }

    fn is(&self, mode: &str) -> bool {
        self.mode.text.eq_ignore_ascii_case(mode)
    }

    fn paths(&self, part: &str) -> Vec<Text> {
        self.fields.iter().map(|name| format!("{part}.{name}").into()).collect()
    }

    /// `None` if it adds no column. A column that it adds takes the place of the value's field of that name.
    fn actions(&self) -> Option<Vec<Action>> {
        if self.is("kafka") {
            let names = if self.fields.is_empty() { &REGISTRY.coordinates } else { &self.fields };
            return Some(vec![Action::Insert(
                names.iter().map(|name| format!("value.{name}").into()).collect(),
            )]);
        }
        let parts = [("record_key", "key"), ("record_header", "headers")];
        let (_, part) = parts.into_iter().find(|(mode, _)| self.is(mode))?;
        let (paths, mut actions) = (self.paths(part), Vec::new());
        if let Some(first) = paths.first() {
            actions.push(Action::Drop(self.paths("value")));
            actions.push(Action::Label { from: part.into(), to: first.clone() });
            actions.push(Action::Keep { within: part.into(), paths });
        }
        actions.push(Action::Move(vec![(part.into(), "value".into())]));
        Some(actions)
    }
}
