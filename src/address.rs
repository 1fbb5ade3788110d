//! The addresses of databases, taken out of URLs and settings. Logins are left behind.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::ledger::{Database, Text};
use crate::text::url::Url;

#[derive(Deserialize)]
struct EngineRegistry {
    common: Vec<String>,
    engines: BTreeMap<Text, Engine>,
}

/// `grammars/engines.toml` explains each key.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Engine {
    names: Vec<String>,
    port: Option<u16>,
    pub schema: Option<Text>,
    #[serde(default)]
    pub flat: bool,
    pub database: Option<String>,
    #[serde(default)]
    pub global: bool,
}

impl Engine {
    pub fn scheme(&self) -> &str {
        self.names.first().map_or("", |name| name)
    }
}

static ENGINES: LazyLock<EngineRegistry> = LazyLock::new(|| {
    toml::from_str(include_str!("../grammars/engines.toml")).expect("tests read addresses")
});

/// The engine that a word of a URL's scheme or of an image's name stands for.
pub fn find_engine(text: &str) -> Option<(&'static Text, &'static Engine)> {
    let named = |word: &str| {
        let is_its = |name: &String| name.eq_ignore_ascii_case(word);
        ENGINES
            .engines
            .iter()
            .find(|(own, engine)| ***own == *word || engine.names.iter().any(is_its))
    };
    text.split(|c: char| !c.is_ascii_alphanumeric()).find_map(named)
}

/// Whether so many servers, databases or schemas have this name that it proves nothing.
pub fn is_common_name(name: &str) -> bool {
    ENGINES.common.iter().any(|common| common.eq_ignore_ascii_case(name))
}

/// A database, and the schema in which its client reads bare names.
#[derive(Default)]
pub struct DatabaseLocation {
    pub database: Database,
    pub schema: Option<Text>,
}

impl DatabaseLocation {
    pub fn with_database(mut self, name: Option<&str>) -> Self {
        let Some(name) = name.filter(|name| is_plain_name(name)) else { return self };
        match self.database.engine.as_deref().and_then(find_engine) {
            Some((_, engine)) if engine.flat => self.schema = Some(name.into()),
            _ => self.database.name = Some(name.into()),
        }
        self
    }
}

/// Any other text may be a placeholder, or a piece of a password.
pub fn is_plain_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
}

pub fn from_parts(
    kind: Option<&str>,
    host: Option<&str>,
    port: Option<&str>,
    name: Option<&str>,
) -> DatabaseLocation {
    let known = kind.and_then(find_engine);
    let usual = known.and_then(|(_, engine)| engine.port);
    let host = host.filter(|host| is_plain_name(host)).map(str::to_ascii_lowercase);
    let database = Database {
        engine: known
            .map(|(name, _)| name.clone())
            .or(kind.filter(|kind| is_plain_name(kind)).map(Text::from)),
        port: port
            .and_then(|port| port.parse().ok())
            .filter(|&port| Some(port) != usual && host.is_some()),
        host: host.map(|host| if host == "127.0.0.1" { "localhost".into() } else { host.into() }),
        name: None,
    };
    DatabaseLocation { database, schema: None }.with_database(name)
}

/// `jdbc:postgresql://host:5432/shop?currentSchema=sales`, and its kin.
pub fn from_url(text: &str) -> DatabaseLocation {
    let url = Url::parse(text);
    let kind = url.scheme.trim_start_matches("jdbc:").split([':', '+']).next();
    let mut server = url.host.split(',').next().unwrap_or_default().split(':');
    let name = url.option(&["databaseName", "database", "db"]).unwrap_or(url.path);
    let mut located = from_parts(kind, server.next(), server.next(), Some(name));
    let schema = url.option(&["currentSchema", "schema"]).filter(|schema| is_plain_name(schema));
    located.schema = schema.map(Text::from).or(located.schema);
    located
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_url_gives_its_address_and_no_login() {
        for (url, address) in [
            ("jdbc:postgresql://pg:5432/shop?user=a&password=hunter2", "pg/shop"),
            ("jdbc:postgresql://pg:5433/shop?password=hun@ter2", "pg:5433/shop"),
            ("postgresql+asyncpg://app:hun/ter@2@pg/shop", "pg/shop"),
            ("postgres://app:hunter2?x=@pg/shop", "postgres"),
            ("jdbc:mysql://127.0.0.1:3306/shop", "localhost"),
            ("jdbc:sqlserver://ms:1433;databaseName=shop;password=hunter2", "ms/shop"),
            ("jdbc:oracle:thin:app/hunter2@ora:1521/shop", "ora/shop"),
            ("postgres://domain/app:hunter2@pg/shop", "pg/shop"),
            ("jdbc:postgresql://${HOST}/${DB}", "postgres"),
            ("${file:/secrets:url}", "database"),
        ] {
            assert_eq!(&*super::from_url(url).database.address(), address, "{url}");
        }
    }
}
