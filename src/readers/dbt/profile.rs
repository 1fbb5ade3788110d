//! The target that a project's profile selects. Only its names are read, and never its credentials.

use super::layout::ProjectFolder;
use crate::readers::{Discovery, Use};
use crate::repo::yaml::Yaml;
use crate::repo::{File, Repo};
use crate::text::path;

/// Adapters whose SQL dialect has a different name.
const ADAPTER_DIALECTS: &[(&str, &str)] = &[
    ("synapse", "tsql"),
    ("fabric", "tsql"),
    ("glue", "spark"),
    ("fabricspark", "spark"),
    ("impala", "hive"),
    ("greenplum", "postgres"),
    ("materialize", "postgres"),
    ("risingwave", "postgres"),
    ("alloydb", "postgres"),
    ("singlestore", "mysql"),
    ("starrocks", "mysql"),
    ("doris", "mysql"),
];

#[derive(Default)]
pub struct Target {
    pub name: Option<Yaml>,
    pub adapter: Option<String>,
    pub database: Option<Yaml>,
    pub schema: Option<Yaml>,
}

impl Target {
    /// From the nearest `profiles.yml` that has the project's profile.
    pub fn find(repo: &Repo, project: &ProjectFolder, found: &mut Discovery) -> Self {
        let mut files: Vec<&File> = repo
            .files
            .iter()
            .filter(|file| matches!(file.name(), "profiles.yml" | "profiles.yaml"))
            .collect();
        found.files.extend(files.iter().map(|file| (file.path.clone(), Use::Read)));
        files.sort_by_key(|file| {
            let shared = path::shared_depth(&file.path, &project.path);
            (std::cmp::Reverse(shared), file.path.len())
        });
        let profile = files.into_iter().find_map(|file| {
            Yaml::parse(&file.read().ok()?).ok()?.get(project.settings.text("profile")?).cloned()
        });
        profile.and_then(|profile| Self::from_profile(&profile)).unwrap_or_default()
    }

    fn from_profile(profile: &Yaml) -> Option<Self> {
        let (outputs, chosen) =
            (profile.get("outputs")?.entries(), profile.text("target").unwrap_or("default"));
        // `{{ env_var('TARGET', 'dev') }}` means its default.
        let is_default = |name: &str| {
            ["'", "\""].iter().any(|quote| chosen.contains(&format!("{quote}{name}{quote}")))
        };
        let named = outputs.iter().find(|(name, _)| **name == *chosen || is_default(name));
        let (name, output) = named.or(outputs.first())?;
        let first = |keys: &[&str]| keys.iter().find_map(|key| output.get(key)).cloned();
        let adapter =
            output.text("type").filter(|adapter| !adapter.contains("{{")).map(str::to_lowercase);
        let in_duckdb =
            (adapter.as_deref() == Some("duckdb")).then(|| Yaml::text_at("main", &output.at));
        Some(Self {
            name: (named.is_some() || outputs.len() == 1).then(|| Yaml::text_at(name, &output.at)),
            database: first(&["database", "dbname", "project", "catalog"]),
            schema: first(&["schema", "dataset"]).or(in_duckdb),
            adapter,
        })
    }

    pub fn dialect(&self) -> Option<&str> {
        let adapter = self.adapter.as_deref()?;
        Some(
            ADAPTER_DIALECTS
                .iter()
                .find(|(known, _)| *known == adapter)
                .map_or(adapter, |(_, dialect)| dialect),
        )
    }
}
