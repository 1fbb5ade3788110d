//! The targets of a project's profile. Only their names are read, and never their credentials.

use super::layout::ProjectFolder;
use crate::limits;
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

#[derive(Clone, Default)]
pub struct Target {
    pub name: Option<Yaml>,
    pub adapter: Option<String>,
    pub database: Option<Yaml>,
    pub schema: Option<Yaml>,
}

impl Target {
    /// The targets to read, from the nearest `profiles.yml` that has the project's profile: the `wanted` one alone,
    /// or else all, with the default first. A run may use a profile that is not in the repository, so the last of all
    /// has no name.
    pub fn find(
        repo: &Repo,
        project: &ProjectFolder,
        wanted: Option<&str>,
        found: &mut Discovery,
    ) -> Vec<Self> {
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
        let mut all = profile.as_ref().map(Self::of_profile).unwrap_or_default();
        if let Some(wanted) = wanted {
            let name = Some(Yaml::text_at(wanted, &project.settings.at));
            let adapter = all.first().and_then(|usual| usual.adapter.clone());
            let listed = all.into_iter().find(|target| target.label() == Some(wanted));
            return vec![listed.unwrap_or(Self { name, adapter, ..Self::default() })];
        }
        all.truncate(limits::DBT_TARGETS);
        match all.first() {
            Some(usual) if usual.name.is_none() => {}
            usual => all.push(Self { name: None, ..usual.cloned().unwrap_or_default() }),
        }
        all
    }

    fn of_profile(profile: &Yaml) -> Vec<Self> {
        let outputs = profile.get("outputs").map_or(&[][..], Yaml::entries);
        let chosen = profile.text("target").unwrap_or("default");
        // `{{ env_var('TARGET', 'dev') }}` means its default.
        let is_chosen = |name: &str| {
            name == chosen
                || ["'", "\""].iter().any(|quote| chosen.contains(&format!("{quote}{name}{quote}")))
        };
        let mut all: Vec<_> =
            outputs.iter().map(|(name, output)| Self::of_output(name, output)).collect();
        match outputs.iter().position(|(name, _)| is_chosen(name)) {
            Some(usual) => all[..=usual].rotate_right(1),
            None if all.len() > 1 => all.insert(0, Self { name: None, ..all[0].clone() }),
            None => {}
        }
        all
    }

    fn of_output(name: &str, output: &Yaml) -> Self {
        let first = |keys: &[&str]| keys.iter().find_map(|key| output.get(key)).cloned();
        let adapter =
            output.text("type").filter(|adapter| !adapter.contains("{{")).map(str::to_lowercase);
        let in_duckdb =
            (adapter.as_deref() == Some("duckdb")).then(|| Yaml::text_at("main", &output.at));
        Self {
            name: Some(Yaml::text_at(name, &output.at)),
            database: first(&["database", "dbname", "project", "catalog"]),
            schema: first(&["schema", "dataset"]).or(in_duckdb),
            adapter,
        }
    }

    pub fn label(&self) -> Option<&str> {
        self.name.as_ref()?.as_text().map(|name| &**name)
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
