//! The database servers that compose files run, and which scripts build the tables of each.

use crate::ledger::{Host, Text};
use crate::repo::yaml::Yaml;
use crate::sql::Dialect;

pub struct Server {
    pub host: Host,
    pub engine: Option<&'static Text>,
}

/// The dialect of the one kind of server that runs a script.
pub fn dialect_of(servers: &[Server], file: &str) -> Option<&'static Dialect> {
    let running = servers.iter().filter(|server| server.host.matching_path_len(file).is_some());
    let mut engines = running.map(|server| server.engine);
    let first = engines.next()?;
    Dialect::named(first.filter(|_| engines.all(|other| other == first))?).ok()
}

/// The system of a script, where one compose file gives scripts to several servers.
pub fn system_of(servers: &[Server], file: &str) -> Option<Text> {
    let all = || servers.iter().map(|server| &server.host);
    let mut hosts = all().filter(|host| host.matching_path_len(file).is_some());
    let host = hosts.next().filter(|first| hosts.all(|other| other.names[0] == first.names[0]))?;
    let runs_other_scripts = |other: &Host| {
        other.at.file == host.at.file
            && !other.paths.is_empty()
            && other.matching_path_len(file).is_none()
    };
    all().any(runs_other_scripts).then(|| host.names[0].clone())
}

/// A compose service's variables, which may be written as a map or as a list.
pub fn environment(service: &Yaml) -> Vec<(&str, &str, &Yaml)> {
    let Some(all) = service.get("environment") else { return Vec::new() };
    let mapped =
        all.entries().iter().filter_map(|(key, value)| Some((&**key, &**value.as_text()?, value)));
    let listed = all
        .items()
        .iter()
        .filter_map(|item| item.as_text()?.split_once('=').map(|(key, value)| (key, value, item)));
    mapped.chain(listed).collect()
}
