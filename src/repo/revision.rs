//! The files of a commit and of its submodules, listed as those of a working tree are.

use std::path::Path;
use std::sync::Arc;

use ignore::gitignore::Gitignore;
use rustc_hash::FxHashMap;

use super::File;
use super::git::{EntryKind, Git};
use super::submodule::{self, UnreadSubmodule};
use crate::Error;
use crate::text::path;

pub struct Revision {
    /// The repository, and then its submodules, each after the one that holds it.
    pub parts: Vec<Part>,
    /// Sorted by path.
    pub files: Vec<File>,
    pub unread: Vec<UnreadSubmodule>,
    /// The `.gitignore` rules, by folder.
    ignore_rules: FxHashMap<String, Gitignore>,
}

#[derive(Clone)]
pub struct Part {
    pub folder: String,
    pub git: Arc<Git>,
    pub commit: String,
}

impl Revision {
    pub fn load(root: &Path, git: &Arc<Git>, commit: &str) -> Result<Self, Error> {
        let mut todo =
            vec![Part { folder: String::new(), git: git.clone(), commit: commit.into() }];
        let (mut parts, mut files, mut unread) = (Vec::new(), Vec::new(), Vec::new());
        while let Some(part) = todo.pop() {
            let entries = part.git.entries(&part.commit, &part.folder, &[])?;
            files.extend(part.git.files(&entries));
            for entry in entries.iter().filter(|entry| entry.kind == EntryKind::Submodule) {
                if part.git.has_worktree_at(&root.join(&entry.path)) {
                    continue;
                }
                match submodule::open(root, &part, entry) {
                    Ok(inner) => todo.push(inner),
                    Err(inner) => unread.push(inner),
                }
            }
            parts.push(part);
        }
        files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        let rule = |file: &File| Some((file.folder().into(), super::walk::ignore_rules(file)?));
        let ignore_rules =
            files.iter().filter(|file| file.name() == ".gitignore").filter_map(rule).collect();
        Ok(Self { parts, files, unread, ignore_rules })
    }

    pub fn commit(&self) -> &str {
        &self.parts[0].commit
    }

    /// Whether the path or a folder above it is ignored. The nearest rule decides for each.
    fn ignores(&self, path: &str, is_folder: bool) -> bool {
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
        self.ignores(path, is_folder) && super::files_in(&self.files, path).is_empty()
    }
}
