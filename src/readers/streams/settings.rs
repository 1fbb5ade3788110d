//! Looks up a connector's settings. Only settings that are requested by name can reach the ledger, so
//! passwords never do.

use std::cell::{Cell, RefCell};

use super::registry::{REGISTRY, Switch};
use crate::catalog::{ConnectorConfig, Setting};
use crate::ledger::{Class, Database, Gap, GapCode, Position, Text};
use crate::text::placeholders;

/// Variables that connectors substitute themselves, and the text that replaces each in a name.
const CONNECTOR_VARIABLES: [(&str, &str); 7] = [
    ("topic", "{topic}"),
    ("source.table", "{table}"),
    ("routedByValue", "*"),
    ("timestamp", "*"),
    ("source.schema", "*"),
    ("source.db", "*"),
    ("source.name", "*"),
];

pub struct ConfigReader<'a> {
    pub settings: &'a ConnectorConfig,
    vars: &'a [(String, String)],
    pub class: Cell<Class>,
    pub gaps: RefCell<Vec<Gap>>,
}

#[derive(Clone)]
pub struct SettingValue {
    pub text: String,
    /// The setting's key, with any salt removed.
    pub key: Text,
    pub at: Position,
}

impl SettingValue {
    pub fn items(&self) -> impl Iterator<Item = &str> {
        self.text.split(',').map(str::trim).filter(|item| !item.is_empty())
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.items().filter_map(|item| item.rsplit_once(':')).map(|(a, b)| (a.trim(), b.trim()))
    }
}

impl<'a> ConfigReader<'a> {
    pub fn new(settings: &'a ConnectorConfig, vars: &'a [(String, String)]) -> Self {
        Self { settings, vars, class: Cell::new(Class::Verified), gaps: RefCell::default() }
    }

    fn find(&self, keys: &[impl AsRef<str>]) -> Option<&'a Setting> {
        let named = |key: &str| {
            self.settings
                .options
                .iter()
                .rfind(|one| one.key.trim() == key)
                .filter(|one| !one.value.trim().is_empty())
        };
        keys.iter().find_map(|key| named(key.as_ref()))
    }

    /// Substitutes placeholders, using `fallback` for those without a value. Also returns whether any lacked one.
    fn interpolate(&self, setting: &Setting, fallback: &str) -> (String, bool) {
        let mut is_open = false;
        let text = placeholders::fill(&brace_variables(setting.value.trim()), |inside| {
            let (name, default) = inside
                .split_once(":-")
                .map_or((inside, None), |(name, default)| (name, Some(default)));
            let given = self
                .vars
                .iter()
                .rfind(|(key, _)| key == name || Some(&**key) == name.rsplit(':').next());
            let own =
                CONNECTOR_VARIABLES.iter().find(|(own, _)| *own == name).map(|(_, text)| *text);
            let known = given.map(|(_, value)| &**value).or(own);
            is_open |= known.is_none();
            known.or(default).unwrap_or(fallback).into()
        });
        (text, is_open)
    }

    pub fn value(&self, setting: &Setting, fallback: &str) -> SettingValue {
        let key = Text::from(setting.key.split(".with.salt").next().unwrap_or_default().trim());
        let (text, is_open) = self.interpolate(setting, fallback);
        if is_open {
            let message = format!(
                "`{key}` of the connector {} holds a placeholder that has no value here",
                self.name()
            );
            let gap = Gap::new(
                GapCode::Dynamic,
                setting.at.clone(),
                message,
                "give the placeholder a value with --var",
            );
            self.add_gap(gap.with_cause("a connector's settings hold placeholders"));
        }
        SettingValue { text, key, at: setting.at.clone() }
    }

    /// The first of these that is set.
    pub fn get(&self, keys: &[impl AsRef<str>]) -> Option<SettingValue> {
        self.find(keys).map(|setting| self.value(setting, "*"))
    }

    /// Like `get`, but raises no gap for a placeholder, since a tie can do without part of an address.
    pub fn address_part(&self, keys: &[impl AsRef<str>]) -> Option<String> {
        self.find(keys).map(|setting| self.interpolate(setting, "*").0)
    }

    /// Raises a gap if the server or the database's name is a placeholder. The placeholder then becomes
    /// the host, so that two unknown servers are not mistaken for one.
    pub fn check_address(
        &self,
        database: &mut Database,
        server: &[impl AsRef<str>],
        name: &[impl AsRef<str>],
    ) {
        if let Some(setting) = self.find(server).filter(|_| database.host.is_none()) {
            let mut names = String::new();
            placeholders::fill(&brace_variables(&setting.value), |inside| {
                names += &format!("${{{}}}", inside.split(":-").next().unwrap_or_default());
                String::new()
            });
            self.value(setting, "*");
            database.host = self.interpolate(setting, "*").1.then(|| names.into());
        }
        self.get(name);
    }

    /// A gap for each setting that changes names or fields in a way that is not followed.
    pub fn report_unsupported_settings(&self) {
        for setting in &self.settings.options {
            let is_meant = |key: &String| {
                setting
                    .key
                    .strip_suffix(key)
                    .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
            };
            let class = setting.value.trim();
            if REGISTRY.unfollowed.iter().any(is_meant)
                && !REGISTRY.usual.matches(class)
                && !REGISTRY.strategy.iter().any(|known| known.classes.matches(class))
            {
                self.report_unsupported(
                    &setting.key,
                    &setting.at,
                    "changes names or fields in a way that is not followed",
                );
            }
        }
    }

    pub fn report_unsupported(&self, key: &str, at: &Position, what: &str) {
        let message = format!("`{key}` of the connector {} {what}", self.name());
        let gap = Gap::new(GapCode::Unsupported, at.clone(), message, "check by hand what it does");
        self.add_gap(gap.with_cause(format!("a connector's setting {what}")));
    }

    pub fn is_one_of(&self, keys: &[impl AsRef<str>], values: &[impl AsRef<str>]) -> Option<bool> {
        let own = self.get(keys)?;
        Some(values.iter().any(|value| own.text.eq_ignore_ascii_case(value.as_ref())))
    }

    pub fn is_on(&self, switch: &Switch) -> bool {
        self.is_one_of(&switch.keys, &switch.on).unwrap_or(switch.default)
    }

    pub fn get_regex(&self, keys: &[impl AsRef<str>]) -> Option<SettingValue> {
        self.find(keys).map(|setting| self.value(setting, ".*"))
    }

    /// Validates a regular expression. `None`, with a gap, if it needs features that only Java has.
    pub fn checked_regex(&self, text: &str, value: &SettingValue) -> Option<Text> {
        let is_known =
            regex::RegexBuilder::new(&format!("^(?:{text})$")).size_limit(1 << 20).build().is_ok();
        if !is_known {
            let message = format!(
                "`{}` of the connector {} is a regular expression that cannot be read",
                value.key,
                self.name()
            );
            let gap = Gap::new(
                GapCode::Unsupported,
                value.at.clone(),
                message,
                "write it without look-around and back-references",
            );
            self.add_gap(gap.with_cause("a connector's regular expression cannot be read"));
        }
        is_known.then(|| text.into())
    }

    pub fn name(&self) -> Text {
        placeholders::as_wildcards(&self.settings.name).0.into()
    }

    /// Records a gap, and lowers the whole connector to `inferred`.
    pub fn add_gap(&self, gap: Gap) {
        self.class.set(Class::Inferred);
        self.gaps.borrow_mut().push(gap);
    }
}

/// Rewrites a shell's `$NAME` as `${NAME}`. Leaves `$1` and a transform's `$Value` alone.
fn brace_variables(text: &str) -> String {
    let mut pieces = text.split('$');
    let mut braced = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let length =
            piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
        let (name, rest) = piece.split_at(length);
        let is_variable = name.len() > 1
            && name.starts_with(|c: char| c.is_ascii_uppercase())
            && !name.contains(char::is_lowercase);
        braced += &if is_variable { format!("${{{name}}}{rest}") } else { format!("${piece}") };
    }
    braced
}
