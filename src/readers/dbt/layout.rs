//! Which folders are projects, which are their packages, and what each file is for.

use std::collections::{BTreeMap, BTreeSet};

use ignore::gitignore::GitignoreBuilder;

use crate::readers::{Discovery, Use};
use crate::repo::yaml::Yaml;
use crate::repo::{File, Repo};
use crate::text::path;

pub const PROJECT_FILE: &str = "dbt_project.yml";
const INSTALL_FOLDERS: [&str; 2] = ["dbt_packages", "dbt_modules"];

/// A folder with a `dbt_project.yml`.
#[derive(Clone)]
pub struct ProjectFolder {
    pub path: String,
    pub settings: Yaml,
    /// Whether it is a copy that `dbt deps` made, which git usually ignores.
    pub is_installed: bool,
    /// The entries of its list of packages. A list that cannot be read is one empty entry.
    pub dependencies: Vec<Yaml>,
}

/// A project: its own folder, then those of its packages.
pub type Layout = Vec<ProjectFolder>;

pub fn find(repo: &Repo, found: &mut Discovery) -> Vec<Layout> {
    let is_installed =
        |file: &File| file.path.split('/').any(|part| INSTALL_FOLDERS.contains(&part));
    let files = repo.files.iter().filter(|file| file.name() == PROJECT_FILE && !is_installed(file));
    let folders: Vec<_> =
        files.filter_map(|file| ProjectFolder::open(repo, file.folder(), false, found)).collect();
    let layouts: Vec<_> =
        folders.into_iter().map(|folder| with_packages(repo, folder, found)).collect();
    // A folder that another project installs is part of that one, unless each installs the other.
    let holds = |layout: &Layout, other: &Layout| {
        layout[1..].iter().any(|package| package.path == other[0].path)
    };
    let is_package = |layout: &Layout| {
        layouts.iter().any(|other| {
            holds(other, layout) && !(holds(layout, other) && layout[0].path < other[0].path)
        })
    };
    for folder in layouts.iter().flatten() {
        folder.claim_files(repo, found);
    }
    layouts.iter().filter(|layout| !is_package(layout)).cloned().collect()
}

fn with_packages(repo: &Repo, root: ProjectFolder, found: &mut Discovery) -> Layout {
    let mut folders = vec![root];
    let mut next = 0;
    while let Some(folder) = folders.get(next).cloned() {
        next += 1;
        let local = folder
            .dependencies
            .iter()
            .filter_map(|entry| path::join(&folder.path, entry.text("local")?));
        for path in local.collect::<BTreeSet<_>>() {
            if !folders.iter().any(|known| known.path == path) {
                folders.extend(ProjectFolder::open(repo, &path, false, found));
            }
        }
    }
    for path in folders[0].install_paths().iter().flat_map(|path| repo.subfolders(path)) {
        if let Some(package) = ProjectFolder::open(repo, &path, true, found)
            && !folders.iter().any(|known| known.name() == package.name())
        {
            folders.push(package);
        }
    }
    folders
}

/// Reads a YAML file, and notes that it was read or why it could not be.
pub fn read_yaml(file: &File, found: &mut Discovery) -> Option<Yaml> {
    found.files.insert(file.path.clone(), Use::Read);
    file.read()
        .and_then(|source| Yaml::parse_mapping(&source))
        .map_err(|gap| found.gaps.push(*gap))
        .ok()
}

impl ProjectFolder {
    fn open(repo: &Repo, path: &str, is_installed: bool, found: &mut Discovery) -> Option<Self> {
        let file = repo.file(&path::join(path, PROJECT_FILE)?)?;
        // A project whose settings are damaged still has its files in the usual places.
        let settings = read_yaml(&file, found)
            .unwrap_or_else(|| Yaml::null(crate::ledger::Position::start_of(&file.path)));
        let mut dependencies = Vec::new();
        for name in ["packages.yml", "dependencies.yml"].iter().filter(|_| !is_installed) {
            let Some(file) = repo.file(&path::join(path, name)?) else { continue };
            match read_yaml(&file, found) {
                Some(list) => dependencies.extend(list.list("packages").iter().cloned()),
                None => {
                    dependencies.push(Yaml::null(crate::ledger::Position::start_of(&file.path)))
                }
            }
        }
        Some(Self { path: path.into(), settings, is_installed, dependencies })
    }

    /// Whether its settings do not say which of the repository's folders hold its nodes.
    pub fn has_unknown_paths(&self) -> bool {
        let keys = ["model-paths", "source-paths", "seed-paths", "data-paths", "snapshot-paths"];
        let mut named = keys.iter().filter_map(|key| self.settings.get(key)).flat_map(Yaml::items);
        self.settings.entries().is_empty()
            || named.any(|one| {
                one.as_text().is_none_or(|text| {
                    text.contains("{{") || path::join(&self.path, text).is_none()
                })
            })
    }

    pub fn name(&self) -> &str {
        self.settings.text("name").unwrap_or_else(|| {
            Some(path::name(&self.path)).filter(|name| !name.is_empty()).unwrap_or("project")
        })
    }

    /// The folders listed under the first of `keys` that is set, or else the defaults.
    fn configured_paths(&self, keys: &[&str], usual: &[&str]) -> Vec<String> {
        let named = keys.iter().find_map(|key| self.settings.get(key)).map(Yaml::items);
        let named = named.map(|paths| {
            paths
                .iter()
                .filter_map(Yaml::as_text)
                .map(|path| &**path)
                .filter(|path| !path.contains("{{"))
                .collect::<Vec<_>>()
        });
        named
            .filter(|paths| !paths.is_empty())
            .unwrap_or(usual.into())
            .into_iter()
            .filter_map(|path| path::join(&self.path, path))
            .collect()
    }

    fn install_paths(&self) -> Vec<String> {
        self.configured_paths(&["packages-install-path", "modules-path"], &INSTALL_FOLDERS)
    }

    pub fn role_paths(&self, role: Role) -> Vec<String> {
        match role {
            Role::Models => self.configured_paths(&["model-paths", "source-paths"], &["models"]),
            Role::Seeds => self.configured_paths(&["seed-paths", "data-paths"], &["seeds"]),
            Role::Snapshots => self.configured_paths(&["snapshot-paths"], &["snapshots"]),
            Role::Functions => self.configured_paths(&["function-paths"], &["functions"]),
            Role::Macros => self.configured_paths(&["macro-paths"], &["macros"]),
            Role::GenericTests => (self.configured_paths(&["test-paths"], &["tests"]).iter())
                .filter_map(|tests| path::join(tests, "generic"))
                .collect(),
            Role::Docs => self.configured_paths(&["docs-paths"], &[]),
        }
    }

    /// Its files of one role, each with its path below that role's folder.
    pub fn files(&self, repo: &Repo, role: Role) -> Vec<(File, String)> {
        let mut ignored = GitignoreBuilder::new("");
        let rules =
            path::join(&self.path, ".dbtignore").and_then(|path| repo.file(&path)?.read().ok());
        for line in rules.iter().flat_map(|rules| rules.text.lines()) {
            let _ = ignored.add_line(None, line);
        }
        let ignored = ignored.build().ok();
        let mut files = BTreeMap::new();
        for path in self.role_paths(role) {
            for file in if self.is_installed {
                repo.all_files_in(&path)
            } else {
                repo.files_in(&path).to_vec()
            } {
                let within = |folder: &str| {
                    file.path
                        .strip_prefix(folder)
                        .map(|rest| rest.trim_start_matches('/').to_owned())
                };
                let is_ignored =
                    ignored.as_ref().zip(within(&self.path)).is_some_and(|(rules, path)| {
                        rules.matched_path_or_any_parents(path, false).is_ignore()
                    });
                if let Some(inner) = within(&path).filter(|_| !is_ignored) {
                    files.insert(file.path.clone(), (file, inner));
                }
            }
        }
        files.into_values().collect()
    }

    /// Keeps other readers from taking templates and build output for plain SQL.
    fn claim_files(&self, repo: &Repo, found: &mut Discovery) {
        let mut claim = |paths: Vec<String>, use_| {
            for file in paths
                .iter()
                .filter(|path| **path != self.path || use_ == Use::Lead)
                .flat_map(|path| repo.files_in(path))
            {
                found.files.entry(file.path.clone()).or_insert(use_);
            }
        };
        for made in [
            self.install_paths(),
            self.configured_paths(&["target-path"], &["target"]),
            self.configured_paths(&["log-path"], &["logs"]),
        ] {
            claim(made, Use::Hidden);
        }
        claim(self.configured_paths(&["analysis-paths"], &["analyses", "analysis"]), Use::Lead);
        claim(self.configured_paths(&["test-paths"], &["tests"]), Use::Lead);
        for role in [Role::Models, Role::Seeds, Role::Snapshots, Role::Macros] {
            claim(self.role_paths(role), Use::Lead);
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Models,
    Seeds,
    Snapshots,
    Functions,
    Macros,
    GenericTests,
    Docs,
}
