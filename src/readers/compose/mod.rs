//! Compose files: the database servers that they run, and the applications that connect to them.

use super::shared::documents::{Marker, is_yaml};
use super::shared::servers::{Server, environment};
use super::{Discovery, Input, Reader};
use crate::ledger::{Host, Text};
use crate::repo::yaml::Yaml;
use crate::text::path;
use crate::text::url::{self, Url};
use crate::{Error, address};

static COMPOSE: Marker = Marker::new(is_yaml, &["services:"]);

/// Folders in which database images look for init scripts.
const INIT_SCRIPT_FOLDERS: [&str; 3] =
    ["/docker-entrypoint-initdb.d", "/opt/oracle/scripts", "/container-entrypoint-initdb.d"];

pub struct Compose;

impl Reader for Compose {
    fn markers(&self) -> Vec<&'static Marker> {
        vec![&COMPOSE]
    }

    fn discover(&mut self, input: &Input, earlier: &Discovery) -> Result<Discovery, Error> {
        let mut found = Discovery::default();
        let mut services = Services::default();
        for document in input.documents(earlier) {
            if !document.has_marker(&COMPOSE) {
                continue;
            }
            let (trees, fault) = document.parse();
            if document.file.name().contains("compose") {
                found.gaps.extend(fault);
            }
            let listed = trees.first().and_then(|tree| tree.get("services"));
            for (name, service) in listed.map_or(&[][..], Yaml::entries) {
                services.add_service(document.file.folder(), name, service);
            }
        }
        let hosts = services.servers.iter().map(|server| server.host.clone());
        found.ledger.pending.hosts = hosts.chain(services.clients).collect();
        found.servers = services.servers;
        Ok(found)
    }
}

#[derive(Default)]
struct Services {
    servers: Vec<Server>,
    /// The hosts that applications connect to, each with the application's folder.
    clients: Vec<Host>,
}

impl Services {
    fn add_service(&mut self, folder: &str, name: &Text, service: &Yaml) {
        let environment = environment(service);
        let path = |path: &str| path::join(folder, path).map(Text::from);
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
            let is_init = INIT_SCRIPT_FOLDERS.iter().any(|init| target.starts_with(init));
            if is_init { path(source) } else { None }
        };
        let mut paths: Vec<_> = service.list("volumes").iter().filter_map(scripts).collect();
        let engine = address::find_engine(image.unwrap_or(name));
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
            let host = Host { names, paths, databases, at: service.at.clone() };
            self.servers.push(Server { host, engine: engine.map(|(name, _)| name) });
            return;
        }
        let urls = environment.iter().filter(|(_, value, _)| {
            url::is_url(value) && address::find_engine(Url::parse(value).scheme).is_some()
        });
        let mut used: Vec<_> =
            urls.map(|(_, url, at)| (address::from_url(url).database, at)).collect();
        used.dedup_by(|a, b| a.0 == b.0);
        // With two databases, it is unknown which one the application's files define.
        if let ([(database, value)], Some(context)) = (&used[..], context.and_then(path)) {
            let (databases, at) = (Vec::from_iter(database.name.clone()), value.at.clone());
            if let Some(host) = database.host.clone() {
                self.clients.push(Host { names: vec![host], paths: vec![context], databases, at });
            }
        }
    }
}
