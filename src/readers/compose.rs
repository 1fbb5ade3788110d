//! The database servers that compose files run, and which files build the tables of each.

use super::documents::{Document, Mark};
use crate::address;
use crate::ledger::{Host, Text};
use crate::repo::join_path;
use crate::repo::yaml::Yaml;
use crate::sql::Dialect;

/// Where the images of databases look for scripts.
const SCRIPT_FOLDERS: [&str; 3] =
    ["/docker-entrypoint-initdb.d", "/opt/oracle/scripts", "/container-entrypoint-initdb.d"];

#[derive(Default)]
pub struct Servers {
    /// Each with the scripts that it runs.
    pub own: Vec<Host>,
    /// The engine of each of those.
    engines: Vec<Option<&'static Text>>,
    /// Each with the folder of an application that connects to it.
    pub used: Vec<Host>,
    pub gaps: Vec<crate::ledger::Gap>,
}

pub fn read(documents: &[Document]) -> Servers {
    let mut servers = Servers::default();
    for document in documents.iter().filter(|document| document.has(Mark::Compose)) {
        let (trees, fault) = document.trees();
        servers.gaps.extend(fault.filter(|_| document.file.name().contains("compose")));
        let services =
            trees.first().and_then(|tree| tree.get("services")).map_or(&[][..], Yaml::entries);
        for (name, service) in services.iter() {
            servers.add(document.file.folder(), name, service);
        }
    }
    servers
}

/// As a map or as a list.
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

impl Servers {
    fn add(&mut self, folder: &str, name: &Text, service: &Yaml) {
        let (environment, path) =
            (environment(service), |path: &str| join_path(folder, path).map(Text::from));
        let context = service
            .get("build")
            .and_then(|build| build.as_text().map(|text| &**text).or(build.text("context")));
        let image =
            service.text("image").and_then(|image| image.split(':').next()?.rsplit('/').next());
        let scripts = |volume: &Yaml| {
            let short = volume.as_text().and_then(|text| text.split_once(':'));
            let (source, target) =
                short.or_else(|| volume.text("source").zip(volume.text("target")))?;
            let source = source.trim_start_matches("${PWD}/").trim_start_matches("$PWD/");
            SCRIPT_FOLDERS.iter().any(|own| target.starts_with(own)).then(|| path(source))?
        };
        let mut paths: Vec<_> = service.list("volumes").iter().filter_map(scripts).collect();
        let engine = address::engine(image.unwrap_or(name));
        if engine.is_some() || !paths.is_empty() {
            paths.extend(context.and_then(path).filter(|context| **context != *folder));
            let variable = engine.and_then(|(_, engine)| engine.database.as_deref());
            let named = environment
                .iter()
                .filter(|(key, value, _)| Some(*key) == variable && !value.contains('$'));
            let others =
                ["hostname", "container_name"].into_iter().filter_map(|key| service.text(key));
            let names = [&**name]
                .into_iter()
                .chain(others)
                .map(|name| name.to_lowercase().into())
                .collect();
            let databases = named.map(|(_, value, _)| Text::from(*value)).collect();
            self.engines.push(engine.map(|(name, _)| name));
            return self.own.push(Host { names, paths, databases, at: service.at.clone() });
        }
        let urls = environment.iter().filter(|(_, value, _)| {
            value.split_once("://").is_some_and(|(scheme, _)| address::engine(scheme).is_some())
        });
        let mut used: Vec<_> =
            urls.map(|(_, url, at)| (address::of_url(url).database, at)).collect();
        used.dedup_by(|a, b| a.0 == b.0);
        // Of two databases, nothing says which the application's own files build.
        if let ([(database, value)], Some(context)) = (&used[..], context.and_then(path)) {
            let (databases, at) = (Vec::from_iter(database.name.clone()), value.at.clone());
            self.used.extend(database.host.clone().map(|host| Host {
                names: vec![host],
                paths: vec![context],
                databases,
                at,
            }));
        }
    }

    /// The dialect of the one kind of server that runs a script.
    pub fn dialect_of(&self, file: &str) -> Option<&'static Dialect> {
        let mut engines = self
            .own
            .iter()
            .zip(&self.engines)
            .filter(|(host, _)| host.holds(file).is_some())
            .map(|(_, engine)| *engine);
        let first = engines.next()?;
        Dialect::named(first.filter(|_| engines.all(|other| other == first))?).ok()
    }

    /// The system of a script, where one compose file gives scripts to several servers.
    pub fn system_of(&self, file: &str) -> Option<Text> {
        let mut hosts = self.own.iter().filter(|host| host.holds(file).is_some());
        let host =
            hosts.next().filter(|first| hosts.all(|other| other.names[0] == first.names[0]))?;
        let is_rival = |other: &Host| {
            other.at.file == host.at.file && !other.paths.is_empty() && other.holds(file).is_none()
        };
        self.own.iter().any(is_rival).then(|| host.names[0].clone())
    }
}
