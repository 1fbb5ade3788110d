//! Resolves the options of a stream job's table to the topics, files or tables behind it.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::dialect::WordSet;
use crate::address;
use crate::catalog::{Address, Backing, MessagePart, Name, Setting, TableName};
use crate::ledger::{Class, Gap, GapCode, Kind, Position, Text};
use crate::text::placeholders;

/// Options are listed in lower case, and the first that a table has counts.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Streams {
    /// The system in which the dialect's table names are resolved.
    pub system: Text,
    /// The options that name a connector. With none, every table is of the first kind of place.
    connector: Vec<String>,
    /// Connectors that make up rows, or throw them away.
    idle: WordSet,
    places: Vec<PlaceRule>,
    format: Vec<String>,
    /// By format, the field that holds a row.
    envelopes: BTreeMap<String, String>,
    /// The options that are settings of the place, with their names there.
    properties: BTreeMap<String, Text>,
    /// A name for the key that every table has.
    pub key_column: Option<String>,
    key: Option<KeyOptions>,
}

/// The options that say which columns are a message's key. Without them, the primary key is.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KeyOptions {
    fields: String,
    /// What a column's name starts with, and its name in the key does not.
    prefix: String,
    /// An option, and its value that keeps those columns out of the message's value.
    alone: [String; 2],
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PlaceRule {
    #[serde(default)]
    connectors: WordSet,
    kind: Kind,
    /// The options that name the place. Without any, it has the table's name if `is_own_name`.
    #[serde(default)]
    name: Vec<String>,
    #[serde(default)]
    is_own_name: bool,
    pattern: Option<String>,
    engine: Option<String>,
    #[serde(default)]
    url: Vec<String>,
}

/// The places that a table's options resolve to.
pub struct ResolvedPlaces {
    pub places: Vec<Backing>,
    pub gap: Option<Gap>,
}

struct Options<'a>(&'a [Setting]);

impl<'a> Options<'a> {
    fn get(&self, keys: &[impl AsRef<str>]) -> Option<&'a Setting> {
        let named = |key: &str| self.0.iter().rfind(|one| one.key.eq_ignore_ascii_case(key));
        keys.iter().find_map(|key| named(key.as_ref()))
    }

    fn text(&self, keys: &[impl AsRef<str>]) -> Option<&'a str> {
        self.get(keys).map(|setting| &*setting.value)
    }
}

impl Streams {
    /// Whether a table that nothing defines is still a topic.
    pub fn has_only_topics(&self) -> bool {
        self.connector.is_empty()
    }

    /// `None` for a column that is only in a message's value.
    pub fn message_part(
        &self,
        column: &Name,
        is_primary: bool,
        options: &[Setting],
    ) -> Option<MessagePart> {
        let Some(key) = &self.key else { return is_primary.then_some(MessagePart::Key) };
        let (options, name) = (Options(options), &**column.text());
        let is_listed = |all: &str| all.split(';').any(|one| one.trim().eq_ignore_ascii_case(name));
        if !options.text(&[&key.fields]).map_or(is_primary, is_listed) {
            return None;
        }
        let own = options.text(&[&key.prefix]).and_then(|prefix| name.strip_prefix(prefix));
        Some(match options.text(&key.alone[..1]) {
            Some(value) if value.eq_ignore_ascii_case(&key.alone[1]) => {
                MessagePart::Path(vec![Name::new("key"), Name::new(own.unwrap_or(name))])
            }
            _ => MessagePart::KeyAndValue,
        })
    }

    pub fn is_place_option(&self, option: &str) -> bool {
        let mut all = self.places.iter().flat_map(|place| place.name.iter().chain(&place.pattern));
        all.any(|own| own == option)
    }

    /// `None` for a table that keeps its own rows. `own` is its name as the engine stores it.
    pub fn resolve_places(
        &self,
        own: &str,
        options: &[Setting],
        at: &Position,
    ) -> Option<ResolvedPlaces> {
        let options = Options(options);
        let place = match options.get(&self.connector) {
            None => self.places.first().filter(|_| self.has_only_topics())?,
            Some(connector) if self.idle.has(&connector.value) => {
                return Some(ResolvedPlaces { places: Vec::new(), gap: None });
            }
            Some(connector) => {
                match self.places.iter().find(|place| place.connectors.has(&connector.value)) {
                    Some(place) => place,
                    None => return Some(unknown_connector(own, connector)),
                }
            }
        };
        let pattern = options.get(place.pattern.as_slice());
        let written = options.get(&place.name).or(pattern);
        let names = written.map(|setting| &*setting.value).or(place.is_own_name.then_some(own));
        let (names, is_open) = placeholders::as_wildcards(names.unwrap_or("${}"));
        let gap = is_open.then(|| {
            let message =
                format!("the name of the {} behind {own} is only known at run time", place.kind);
            let at = written.map_or(at, |setting| &setting.at).clone();
            Gap::new(GapCode::Dynamic, at, message, "give the placeholder a value with --var")
                .with_cause("a stream's place is named by a placeholder")
        });
        let mut properties =
            BTreeMap::from_iter(self.properties.iter().filter_map(|(key, name)| {
                Some((name.clone(), options.get(&[key])?.value.clone()))
            }));
        if pattern.is_some() {
            properties.insert("pattern".into(), names.as_str().into());
        }
        let format = options.text(&self.format).map(str::to_ascii_lowercase);
        let within =
            format.and_then(|format| self.envelopes.get(&format)).map(|name| Name::new(&**name));
        let backing = |name: &str| {
            let name = if name == "*" { format!("* (behind {own})") } else { name.into() };
            let (address, database) = match place.kind {
                Kind::Table => {
                    let (address, database) = table_address(place, &options, &name);
                    (address, Some(database))
                }
                Kind::File => (Address::of_file(&name), None),
                kind => (Address::shared(kind, &name), None),
            };
            let class = if is_open { Class::Inferred } else { Class::Verified };
            let kind = place.kind;
            let within = within.clone();
            let properties = properties.clone();
            Backing { address, kind, class, wrapper_field: within, database, properties }
        };
        let each = names.split(|c| c == ';' && place.kind == Kind::Topic).map(str::trim);
        Some(ResolvedPlaces {
            places: each.filter(|name| !name.is_empty()).map(backing).collect(),
            gap,
        })
    }
}

fn table_address(
    place: &PlaceRule,
    options: &Options,
    name: &str,
) -> (Address, crate::ledger::Database) {
    let located = match options.text(&place.url) {
        Some(url) if url.contains("//") => address::from_url(url),
        _ => address::from_parts(
            place.engine.as_deref(),
            options.text(&["hostname"]),
            options.text(&["port"]),
            None,
        ),
    };
    let located = located.with_database(options.text(&["database-name", "database"]));
    let schema = options.text(&["schema-name"]).or(located.schema.as_deref());
    // A pattern for several tables is one name, dots and all.
    let is_pattern = name.contains(['*', '[', '(', '|', '+']);
    let mut parts: Vec<_> =
        name.split(|c| c == '.' && !is_pattern).map(|part| part.trim_matches(['"', '`'])).collect();
    parts.splice(..0, schema.filter(|_| parts.len() == 1));
    let last = Name::new(parts.pop().unwrap_or_default());
    let name = TableName::qualified(&parts.into_iter().map(Name::new).collect::<Vec<_>>(), last);
    (Address { system: located.database.address(), path: name.clone(), name }, located.database)
}

fn unknown_connector(own: &str, connector: &Setting) -> ResolvedPlaces {
    let (kind, _) = placeholders::as_wildcards(&connector.value);
    let cause = format!("fieldtrace does not know the table connector `{kind}`");
    let message = format!("{cause}, so it is not known what {own} stands for");
    let next = "declare the hop with a [[link]] in fieldtrace.toml";
    let backing = Backing {
        address: Address::shared(Kind::External, &format!("{kind} {own}")),
        kind: Kind::External,
        class: Class::Inferred,
        wrapper_field: None,
        database: None,
        properties: BTreeMap::new(),
    };
    let gap = Gap::new(GapCode::Unsupported, connector.at.clone(), message, next).with_cause(cause);
    ResolvedPlaces { places: vec![backing], gap: Some(gap) }
}
