//! The packages of code: the folders with a manifest, and what their manifests say.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::versions;
use crate::catalog::Setting;
use crate::flow::{Language, Project};
use crate::ledger::{Gap, GapCode, Position};
use crate::readers::shared::{documents, settings};
use crate::repo::{File, Repo};
use crate::text::path;

const CARGO: &str = "Cargo.toml";

/// `grammars/projects.toml` explains each.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Markers {
    manifests: Vec<String>,
    runnable: Vec<String>,
    inner_file: Option<String>,
    workspace_key: Option<String>,
    #[serde(default)]
    pins: Vec<String>,
    #[serde(default)]
    settings: Vec<String>,
}

fn markers(language: Language) -> &'static Markers {
    static ALL: LazyLock<BTreeMap<String, Markers>> = LazyLock::new(|| {
        toml::from_str(include_str!("../../../grammars/projects.toml")).expect("tests load it")
    });
    &ALL[language.name()]
}

fn is_among(file: &File, names: &[String]) -> bool {
    names.iter().any(|name| name == file.name())
}

pub fn is_manifest(file: &File, language: Language) -> bool {
    is_among(file, &markers(language).manifests)
}

pub struct Packages {
    /// Sorted.
    pub folders: Vec<String>,
    /// The folders with a manifest, by the name of each language.
    marked: FxHashMap<&'static str, FxHashSet<String>>,
}

impl Packages {
    pub fn new(repo: &Repo, files: &[(&File, Language)]) -> Self {
        let marked =
            Language::ALL.map(|language| (language.name(), marked_folders(repo, language)));
        let mut packages = Self { folders: Vec::new(), marked: marked.into_iter().collect() };
        let mut folders: Vec<String> = files
            .iter()
            .map(|(file, language)| packages.folder(&file.path, *language).into())
            .collect();
        folders.sort();
        folders.dedup();
        packages.folders = folders;
        packages
    }

    fn folder<'p>(&self, path: &'p str, language: Language) -> &'p str {
        let marked = &self.marked[language.name()];
        path::ancestors(path).find(|&folder| marked.contains(folder)).unwrap_or_default()
    }

    pub fn index_of(&self, path: &str, language: Language) -> usize {
        let folder = self.folder(path, language);
        self.folders.binary_search_by(|own| (**own).cmp(folder)).unwrap_or(0)
    }

    /// What the manifests say of each package that holds one of these files.
    pub fn projects(
        &self,
        repo: &Repo,
        files: &[&File],
        language: Language,
    ) -> FxHashMap<usize, Project> {
        let markers = markers(language);
        let mut all = FxHashMap::default();
        for file in files {
            let package = self.index_of(&file.path, language);
            all.entry(package).or_insert_with(|| Project {
                folder: self.folders[package].clone(),
                ..Project::default()
            });
        }
        let mut pins = FxHashMap::<&str, Vec<_>>::default();
        for name in &markers.pins {
            for file in repo.files.iter().filter(|file| {
                file.path
                    .strip_suffix(name)
                    .is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
            }) {
                let folder = file.path[..file.path.len() - name.len()].trim_end_matches('/');
                pins.entry(folder).or_default().extend(versions::read(file));
            }
        }
        for project in all.values_mut() {
            let own = format!("{}/x", project.folder);
            for (name, version) in
                path::ancestors(&own).filter_map(|folder| pins.get(folder)).flatten()
            {
                project.versions.entry(name.clone()).or_insert(*version);
            }
        }
        for file in &repo.files {
            let (is_runnable, is_settings) =
                (is_among(file, &markers.runnable), is_among(file, &markers.settings));
            let project = (is_runnable || is_settings)
                .then(|| all.get_mut(&self.index_of(&file.path, language)));
            let Some(Some(project)) = project else { continue };
            project.is_runnable |= is_runnable && file.folder() == project.folder;
            if is_settings && !file.path.contains("src/test/") {
                for setting in read_settings(file).iter().rev() {
                    project.settings.add(&setting.key, &setting.value);
                }
            }
        }
        all
    }
}

fn marked_folders(repo: &Repo, language: Language) -> FxHashSet<String> {
    let Markers { inner_file, workspace_key, .. } = markers(language);
    let manifests: Vec<_> = repo.files.iter().filter(|file| is_manifest(file, language)).collect();
    let is_workspace = |file: &&&File| {
        workspace_key
            .as_ref()
            .is_some_and(|key| manifest(file).is_some_and(|all| all.contains_key(key)))
    };
    let workspaces: Vec<_> =
        manifests.iter().filter(is_workspace).map(|file| file.folder()).collect();
    let has_inner_file = |folder: &str| {
        let file = inner_file.as_ref().and_then(|name| path::join(folder, name));
        file.is_some_and(|file| repo.listed_file(&file).is_some())
    };
    let is_inner = |folder: &str| {
        path::ancestors(folder).any(|outer| outer != folder && workspaces.contains(&outer))
            || has_inner_file(folder) && has_inner_file(path::folder(folder))
    };
    manifests
        .iter()
        .map(|file| file.folder())
        .filter(|folder| !is_inner(folder))
        .map(String::from)
        .collect()
}

/// The settings in a file, without any profile.
fn read_settings(file: &File) -> Vec<Setting> {
    let Ok(source) = file.read() else { return Vec::new() };
    if file.extension() == "properties" {
        return settings::parse_properties(&source);
    }
    let mut found = Vec::new();
    if let Some(tree) = documents::parse_documents(&source).0.first() {
        settings::flatten("", tree, &mut found);
    }
    found
}

fn manifest(file: &File) -> Option<toml::Table> {
    file.read().ok()?.text.parse().ok()
}

/// Without its manifest, a crate's name and libraries are not known.
pub fn broken_manifests(repo: &Repo) -> impl Iterator<Item = Gap> {
    let broken = repo.files.iter().filter(|file| file.name() == CARGO && manifest(file).is_none());
    broken.map(|file| {
        Gap::new(
            GapCode::Parse,
            Position::start_of(&file.path),
            "not valid TOML",
            "correct the manifest",
        )
    })
}

/// The root file of each library crate, by the name under which code imports it.
pub fn library_roots(repo: &Repo, files: &[&File]) -> Vec<(String, usize)> {
    let library = |file: &File| {
        let manifest = manifest(file)?;
        let text = |table: &str, key: &str| manifest.get(table)?.get(key)?.as_str();
        let path = path::join(file.folder(), text("lib", "path").unwrap_or("src/lib.rs"))?;
        let index = files.binary_search_by(|file| (*file.path).cmp(&path)).ok()?;
        Some((text("lib", "name").or(text("package", "name"))?.replace('-', "_"), index))
    };
    repo.files.iter().filter(|file| file.name() == CARGO).filter_map(library).collect()
}
