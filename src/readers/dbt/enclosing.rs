//! The project that a folder lies in, found as dbt finds it: by looking upwards.

use std::path::{Path, PathBuf};

use super::layout::{PROJECT_FILE, ProjectFolder, Role};
use crate::ledger::Position;
use crate::repo::yaml::Yaml;
use crate::repo::{Repo, top_of, watch};
use crate::text::path;

pub struct EnclosingProject {
    pub folder: PathBuf,
    /// Whether the inner folder has some of its models, seeds, snapshots or macros, which mean nothing alone.
    pub owns_folder: bool,
}

/// `None` if the folder is a project itself, or no folder above it in the same git repository is.
pub fn enclosing_project(folder: &Path) -> Option<EnclosingProject> {
    let folder = folder.canonicalize().ok().filter(|folder| folder.is_dir())?;
    let top = top_of(&folder);
    let project = folder
        .ancestors()
        .take_while(|above| top.is_none_or(|top| above.starts_with(top)))
        .inspect(|above| watch::note_existence(&above.join(PROJECT_FILE)))
        .find(|above| above.join(PROJECT_FILE).is_file())
        .filter(|project| *project != folder)?;
    let inner = path::join("", folder.strip_prefix(project).ok()?.to_str()?)?;
    let file = Repo::open(&project.join(PROJECT_FILE)).ok()?.files.pop()?;
    let settings = file.read().and_then(|source| Yaml::parse_mapping(&source));
    let settings = settings.unwrap_or_else(|_| Yaml::null(Position::start_of(&file.path)));
    let layout = ProjectFolder {
        path: String::new(),
        settings,
        is_installed: false,
        dependencies: Vec::new(),
    };
    let owns_folder = [Role::Models, Role::Seeds, Role::Snapshots, Role::Macros]
        .into_iter()
        .flat_map(|role| layout.role_paths(role))
        .any(|own| path::is_within(&inner, &own) || path::is_within(&own, &inner));
    Some(EnclosingProject { folder: project.into(), owns_folder })
}
