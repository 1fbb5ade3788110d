//! The files of a commit, listed as those of a working tree are.

use std::sync::Arc;

use ignore::gitignore::Gitignore;
use rustc_hash::FxHashMap;

use super::git::{EntryKind, Git};
use super::{File, Location};
use crate::Error;
use crate::text::path;

pub struct Revision {
    pub commit: String,
    /// Ignored or not, sorted by path.
    pub files: Vec<File>,
    pub submodules: Vec<String>,
    /// The `.gitignore` rules, by folder.
    ignore_rules: FxHashMap<String, Gitignore>,
}

impl Revision {
    pub fn load(git: &Arc<Git>, commit: &str) -> Result<Self, Error> {
        let (mut files, mut submodules) = (Vec::new(), Vec::new());
        for entry in git.entries(commit)? {
            match entry.kind {
                EntryKind::File { id, size } => files.push(File {
                    path: entry.path.into(),
                    size,
                    location: Location::Git(git.clone(), id),
                }),
                EntryKind::Submodule => submodules.push(entry.path),
            }
        }
        files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        let rule = |file: &File| Some((file.folder().into(), super::walk::ignore_rules(file)?));
        let rules =
            files.iter().filter(|file| file.name() == ".gitignore").filter_map(rule).collect();
        Ok(Self { commit: commit.into(), files, submodules, ignore_rules: rules })
    }

    /// Whether the path or a folder above it is ignored. The nearest rule decides for each.
    pub fn ignores(&self, path: &str, is_folder: bool) -> bool {
        let is_ignored = |path: &str, is_folder: bool| {
            let folders = path::ancestors(path)
                .map(|folder| (folder, path[folder.len()..].trim_start_matches('/')));
            let mut verdicts = folders.filter_map(|(folder, rest)| {
                Some(self.ignore_rules.get(folder)?.matched(rest, is_folder))
            });
            verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
        };
        path::prefixes(path).any(|prefix| is_ignored(prefix, is_folder || prefix != path))
    }

    /// Whether the commit does not cover this path, as with installed packages. The working tree is then used.
    pub fn is_untracked(&self, path: &str, is_folder: bool) -> bool {
        let holds = |outer: &String| {
            path.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        self.submodules.iter().any(holds)
            || self.ignores(path, is_folder) && super::files_in(&self.files, path).is_empty()
    }
}
