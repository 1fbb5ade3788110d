//! A connector's chain of transforms, as steps.

use super::registry::{self, REGISTRY, TransformKind};
use super::settings::{ConfigReader, SettingValue};
use crate::catalog::Setting;
use crate::ledger::{Action, ConnectorStep, Gap, GapCode, StepCondition, Text, Transform};
use crate::limits;

/// One transform's own settings.
struct TransformConfig<'a> {
    config: &'a ConfigReader<'a>,
    prefix: String,
    spec: &'static registry::TransformSpec,
    /// `key` or `value`.
    side: &'static str,
}

pub fn read(config: &ConfigReader) -> Vec<ConnectorStep> {
    let Some(names) = config.get(&["transforms"]) else { return Vec::new() };
    if names.items().count() > limits::CONNECTOR_STEPS {
        let message = format!(
            "the connector has more than {} transforms, and the rest are not followed",
            limits::CONNECTOR_STEPS
        );
        config.add_gap(Gap::new(
            GapCode::Limit,
            names.at.clone(),
            message,
            "check the rest by hand",
        ));
    }
    names
        .items()
        .take(limits::CONNECTOR_STEPS)
        .filter_map(|name| step(config, name, &names))
        .collect()
}

/// `None` if it never runs for a record that has a value.
fn step(config: &ConfigReader, name: &str, listed: &SettingValue) -> Option<ConnectorStep> {
    let prefix = format!("transforms.{name}.");
    let written = config.get(&[format!("{prefix}type")]);
    let (class, at) =
        written.map_or((String::new(), listed.at.clone()), |class| (class.text, class.at));
    let (class, side) = class.split_once('$').unwrap_or((&class, ""));
    let short = class.rsplit('.').next().unwrap_or_default();
    let mut step = ConnectorStep {
        label: format!("{name}: {short}").into(),
        at,
        guard: None,
        actions: Vec::new(),
    };
    let known = REGISTRY.transform.iter().find(|known| known.classes.matches(class));
    match known {
        Some(known) => {
            let side = if side.eq_ignore_ascii_case("key") { "key" } else { "value" };
            TransformConfig { config, prefix: prefix.clone(), spec: known, side }
                .set_actions(&mut step);
        }
        None => {
            let cause = if class.is_empty() {
                "a transform has no type".into()
            } else {
                format!("fieldtrace does not know the transform {short}")
            };
            let message = format!(
                "{cause}, so fields are taken to pass `{name}` of {} unchanged",
                config.name()
            );
            let gap = Gap::new(
                GapCode::Unsupported,
                step.at.clone(),
                message,
                "check by hand what it does",
            );
            config.gaps.borrow_mut().push(gap.with_cause(cause));
            step.actions.push(Action::Unknown);
        }
    }
    let Some(predicate) = config.get(&[format!("{prefix}predicate")]) else { return Some(step) };
    let holds = config.is_one_of(&[format!("{prefix}negate")], &["true"]) != Some(true);
    let setting = |key: &str| config.get_regex(&[format!("predicates.{}.{key}", predicate.text)]);
    let kind = setting("type").map(|kind| kind.text).unwrap_or_default();
    let pattern = setting("pattern").and_then(|value| config.checked_regex(&value.text, &value));
    step.guard = match (kind.rsplit('.').next(), pattern) {
        (Some("TopicNameMatches"), Some(pattern)) => {
            Some(StepCondition::Topic { pattern, matches: holds })
        }
        (Some("RecordIsTombstone"), _) if holds => {
            return step
                .actions
                .contains(&Action::DropRecords)
                .then(|| ConnectorStep { actions: vec![Action::DropTombstones], ..step });
        }
        (Some("RecordIsTombstone"), _) => step.guard,
        _ => Some(StepCondition::Predicate { name: predicate.text.into(), holds }),
    };
    Some(step)
}

fn move_action(from: &str, to: &str) -> Action {
    Action::Move(vec![(from.into(), to.into())])
}

/// Replaces a struct with one of its members.
fn extract(holder: &str, member: &str) -> Vec<Action> {
    let path = format!("{holder}.{member}");
    vec![
        Action::Keep { within: holder.into(), paths: vec![path.as_str().into()] },
        move_action(&path, holder),
    ]
}

pub fn unwrap_envelope() -> Vec<Action> {
    [extract("value", "after"), vec![Action::Unwrap]].concat()
}

/// Java reads `$1_x` as a group and then text, and `\$` as a dollar sign.
fn convert_replacement(java: &str) -> Text {
    let (mut text, mut letters) = (String::new(), java.chars().peekable());
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => text.extend(
                letters.next().map(|next| if next == '$' { "$$".into() } else { next.to_string() }),
            ),
            '$' if let Some(digit) = letters.next_if(char::is_ascii_digit) => {
                text += &format!("${{{digit}}}")
            }
            other => text.push(other),
        }
    }
    text.into()
}

fn route(pattern: Text, to: &str) -> Action {
    Action::Route {
        pattern,
        replacement: convert_replacement(to).replace("{topic}", "${0}").into(),
    }
}

impl TransformConfig<'_> {
    fn keys(&self, meaning: &str) -> Vec<String> {
        self.spec
            .keys
            .get(meaning)
            .into_iter()
            .flatten()
            .map(|key| format!("{}{key}", self.prefix))
            .collect()
    }

    fn get(&self, meaning: &str) -> Option<SettingValue> {
        self.config.get(&self.keys(meaning))
    }

    fn setting(&self, key: &str) -> Option<SettingValue> {
        self.config.get(&[format!("{}{key}", self.prefix)])
    }

    fn path(&self, field: &str) -> Text {
        format!("{}.{}", self.side, field.trim_matches(['`', '!', '?'])).into()
    }

    fn paths(&self, meaning: &str) -> Option<Vec<Text>> {
        let list = self.get(meaning)?;
        Some(list.items().map(|field| self.listed_path(field, &list)).collect())
    }

    /// The path of a listed field. A dot does not select a nested field: it is part of a flattened name.
    fn listed_path(&self, field: &str, list: &SettingValue) -> Text {
        let gives_dots = |one: &Setting| {
            one.value.contains(".Flatten") || one.key.ends_with("field.syntax.version")
        };
        if field.contains('.') && !self.config.settings.options.iter().any(gives_dots) {
            self.config.report_unsupported(
                &list.key,
                &list.at,
                "names a nested field, which the transform does not reach",
            );
            return self.path(&field.replace('.', " "));
        }
        self.path(field)
    }

    fn set_actions(&self, step: &mut ConnectorStep) {
        let (side, field) = (Text::from(self.side), self.get("field").map(|field| field.text));
        step.actions = match self.spec.form {
            TransformKind::Unwrap => {
                step.guard = Some(StepCondition::Envelope { assumed: true });
                self.unwrap_actions()
            }
            TransformKind::Outbox => self.outbox_actions(),
            TransformKind::Route => self.route_action().into_iter().collect(),
            TransformKind::Replace => {
                let renames = self.get("rename").map(|all| {
                    all.pairs().map(|(old, new)| (self.path(old), self.path(new))).collect()
                });
                let kept = self.paths("keep").map(|paths| Action::Keep { within: side, paths });
                [self.paths("drop").map(Action::Drop), kept, renames.map(Action::Move)]
                    .into_iter()
                    .flatten()
                    .collect()
            }
            TransformKind::Change => {
                let mut paths = Vec::new();
                if let Some(list) = &self.get("fields") {
                    // A cast with no name before its type is of the whole value.
                    let is_typed = list.key.ends_with("spec");
                    let names = list.items().filter_map(|item| {
                        item.split_once(':')
                            .map(|(name, _)| name.trim())
                            .or((!is_typed).then_some(item))
                    });
                    paths.extend(names.map(|name| self.listed_path(name, list)));
                }
                // Only a mask has no meaning for the whole value.
                if paths.is_empty() && self.spec.transform != Some(Transform::Mask) {
                    paths.push(side);
                }
                vec![Action::Change {
                    paths,
                    transform: self.spec.transform.unwrap_or(Transform::Compute),
                }]
            }
            TransformKind::Extract => {
                let is_row = self.side == "value" && field.as_deref() == Some("after");
                field
                    .map(
                        |field| if is_row { unwrap_envelope() } else { extract(self.side, &field) },
                    )
                    .unwrap_or_default()
            }
            TransformKind::Hoist => {
                field.map(|field| move_action(self.side, &self.path(&field))).into_iter().collect()
            }
            TransformKind::Flatten => {
                let delimiter =
                    self.get("delimiter").map_or(".".into(), |delimiter| delimiter.text.into());
                vec![Action::Flatten { within: side, delimiter }]
            }
            TransformKind::Insert => {
                let named =
                    self.keys("fields").into_iter().filter_map(|key| self.config.get(&[key]));
                vec![Action::Insert(named.map(|field| self.path(&field.text)).collect())]
            }
            TransformKind::ToKey => {
                let fields = self.get("fields");
                let pairs = fields
                    .iter()
                    .flat_map(SettingValue::items)
                    .map(|name| (self.path(name), format!("key.{name}").into()));
                vec![Action::Drop(vec!["key".into()]), Action::Copy(pairs.collect())]
            }
            TransformKind::ToHeaders => {
                let headers = self.get("headers");
                let headers = headers
                    .iter()
                    .flat_map(SettingValue::items)
                    .map(|name| format!("headers.{name}").into());
                let pairs = self.paths("fields").into_iter().flatten().zip(headers).collect();
                let moves = self.get("operation").is_some_and(|operation| operation.text == "move");
                vec![if moves { Action::Move(pairs) } else { Action::Copy(pairs) }]
            }
            TransformKind::Filter => vec![Action::DropRecords],
            // Its condition is not evaluated, and may be one that no delete meets.
            TransformKind::FilterValues => vec![Action::DropDeleteEvents],
            TransformKind::DropTombstones => vec![Action::DropTombstones],
            TransformKind::Idle => Vec::new(),
        };
    }

    fn route_action(&self) -> Option<Action> {
        match self.config.get_regex(&self.keys("pattern")) {
            Some(pattern) => {
                let to = self.get("replacement").map(|to| to.text).unwrap_or_default();
                Some(route(self.config.checked_regex(&pattern.text, &pattern)?, &to))
            }
            None => Some(route(
                ".*".into(),
                &self.get("format").map_or("*".into(), |format| format.text),
            )),
        }
    }

    fn unwrap_actions(&self) -> Vec<Action> {
        let (mut fields, mut copies) = (Vec::<Text>::new(), Vec::new());
        for (what, holder) in [("fields", "value.after"), ("headers", "headers")] {
            let prefix =
                self.setting(&format!("add.{what}.prefix")).map_or("__".into(), |own| own.text);
            for item in self.setting(&format!("add.{what}")).iter().flat_map(SettingValue::items) {
                let (from, name) = item.split_once(':').unwrap_or((item, item));
                let name = format!("{prefix}{}", name.replace('.', "_"));
                if from.starts_with("after.") || from.starts_with("before.") {
                    copies
                        .push((format!("value.{from}").into(), format!("{holder}.{name}").into()));
                } else if what == "fields" {
                    fields.push(format!("value.{name}").into());
                }
            }
        }
        let is = |key: &str, value: &str| {
            self.setting(key).is_some_and(|own| own.text.to_lowercase().starts_with(value))
        };
        let (old, new) = ("delete.handling.mode", "delete.tombstone.handling.mode");
        if is(old, "rewrite") || is(new, "rewrite") {
            fields.push("value.__deleted".into());
        }
        // The newer setting overrides the two older ones. With none, releases differ, and the older drop both.
        let (keeps_event, keeps_tombstone) = match self.setting(new) {
            Some(_) => (is(new, "tombstone") || is(new, "delete-to"), is(new, "rewrite-with")),
            None => (is(old, "none"), is("drop.tombstones", "false")),
        };
        [Action::Copy(copies)]
            .into_iter()
            .chain((!keeps_event).then_some(Action::DropDeleteEvents))
            .chain((!keeps_tombstone).then_some(Action::DropTombstones))
            .chain(unwrap_envelope())
            .chain(self.setting("route.by.field").map(|_| route(".*".into(), "*")))
            .chain([Action::Insert(fields)])
            .collect()
    }

    fn outbox_actions(&self) -> Vec<Action> {
        let text =
            |key: &str, default: &str| self.setting(key).map_or(default.into(), |own| own.text);
        let column =
            |key: &str, default: &str| Text::from(format!("value.after.{}", text(key, default)));
        let placements = text("table.fields.additional.placement", "");
        let mut pairs = vec![
            (column("table.field.event.key", "aggregateid"), "key".into()),
            (column("table.field.event.id", "id"), "headers.id".into()),
        ];
        let mut is_wrapped = false;
        for parts in placements.split(',').map(|item| item.trim().split(':').collect::<Vec<_>>()) {
            let [name, place @ ("header" | "envelope"), alias @ ..] = &parts[..] else { continue };
            is_wrapped |= *place == "envelope";
            let holder = if *place == "header" { "headers" } else { "event" };
            pairs.push((
                format!("value.after.{name}").into(),
                format!("{holder}.{}", alias.first().unwrap_or(name)).into(),
            ));
        }
        pairs.push((
            column("table.field.event.payload", "payload"),
            if is_wrapped { "event.payload" } else { "event" }.into(),
        ));
        vec![
            Action::Drop(vec!["key".into()]),
            Action::Copy(pairs),
            Action::Drop(vec!["value".into()]),
            move_action("event", "value"),
            Action::Unwrap,
            Action::DropDeletes,
            route(".*".into(), &text("route.topic.replacement", "outbox.event.*")),
        ]
    }
}
