//! Whether a generic test promises anything, by its configuration from every level.

use super::config::Config;
use super::context::{Engine, rendered_setting};
use super::package::Package;
use crate::ledger::Text;
use crate::repo::yaml::Yaml;
use crate::text::path;

const KEYS: [&str; 6] = ["enabled", "severity", "where", "error_if", "fail_calc", "limit"];

/// Whether a single row that breaks the test fails the run. `entry` has the test's own settings.
pub fn is_binding(engine: &mut Engine, kind: &str, column: Option<&str>, entry: &Yaml) -> bool {
    let own = package_of(engine, entry);
    if is_replaced(engine, kind, own) {
        return false;
    }
    let mut config = layers(engine, (kind, column), entry, own);
    config.0.retain(|(key, _)| KEYS.contains(&&**key));
    for (_, value) in &mut config.0 {
        *value = rendered_setting(engine, value);
    }
    let is_one_of = |key, usual: &[&str]| {
        config.text(key).is_none_or(|text| usual.contains(&&*text.replace(' ', "").to_lowercase()))
    };
    !config.is_false("enabled")
        && is_one_of("where", &[""])
        && is_one_of("severity", &["error"])
        && is_one_of("error_if", &["!=0", "<>0", ">0", ">=1"])
        && is_one_of("fail_calc", &["count(*)"])
        && config.text("limit") != Some("0")
}

/// A test belongs to the package of its YAML file, which need not be that of its node.
fn package_of(engine: &Engine, entry: &Yaml) -> usize {
    let packages = &engine.host.project().packages;
    let holds = |index: &usize| {
        path::is_within(&entry.at.file, path::folder(&packages[*index].settings.at.file))
    };
    let depth = |index: &usize| packages[*index].settings.at.file.len();
    let usual = engine.host.manifest.nodes[engine.host.node].package;
    (0..packages.len()).filter(holds).max_by_key(depth).unwrap_or(usual)
}

/// Whether the project has a test of its own under this name, which may check anything.
fn is_replaced(engine: &Engine, kind: &str, own: usize) -> bool {
    let packages = &engine.host.project().packages;
    let name = format!("test_{kind}");
    let defines = |package: &Package| {
        package.tests.contains(kind) || package.macros.contains_key(name.as_str())
    };
    let mut prefixes = engine.host.adapters().chain(["default"]);
    defines(&packages[0])
        || defines(&packages[own])
        || prefixes.any(|prefix| packages[0].macros.contains_key(&*format!("{prefix}__{name}")))
}

fn layers(
    engine: &Engine,
    (kind, column): (&str, Option<&str>),
    entry: &Yaml,
    own: usize,
) -> Config {
    let (node, packages) =
        (&engine.host.manifest.nodes[engine.host.node], &engine.host.project().packages);
    let inner =
        path::folder(&entry.at.file).strip_prefix(path::folder(&packages[own].settings.at.file));
    let folders = inner.unwrap_or_default().split('/').filter(|part| !part.is_empty()).skip(1);
    let source = node.source_name();
    let parts = [source.and(Some("source")), Some(kind), source, Some(&node.name), column];
    let generated = Vec::from_iter(parts.into_iter().flatten()).join("_");
    let name = entry.text("name").unwrap_or(&generated);
    let fqn: Vec<Text> =
        [&*packages[own].name].into_iter().chain(folders).chain([name]).map(Text::from).collect();
    let section = |index: usize| {
        ["data_tests", "tests"].into_iter().find_map(|key| packages[index].settings.get(key))
    };
    let mut config = Config::default();
    config.apply_section(section(own), &fqn);
    let stated = [Some(entry), entry.get("arguments"), entry.get("config")].into_iter().flatten();
    for (key, value) in stated.flat_map(Yaml::entries) {
        config.set(key, value.clone());
    }
    if own != 0 {
        config.apply_section(section(0), &fqn);
    }
    config
}
