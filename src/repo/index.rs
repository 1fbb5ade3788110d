//! Git's index: which files of a working tree are tracked.

use std::path::Path;
use std::sync::Arc;

use super::git::{Entry, Git, Refusal};
use super::{File, top_of, watch};

pub struct Index {
    pub git: Arc<Git>,
    /// Sorted by path.
    pub tracked: Vec<Tracked>,
}

pub struct Tracked {
    pub entry: Entry,
    pub watch: Watch,
}

/// Whether `git status` looks at a file.
#[derive(Clone, Copy, PartialEq)]
pub enum Watch {
    Watched,
    AssumeUnchanged,
    /// How a sparse checkout marks what it leaves out.
    SkipWorktree,
}

impl Tracked {
    /// Whether git has left it out of the working tree. It is still part of the repository.
    pub fn is_absent(&self, root: &Path) -> bool {
        self.watch == Watch::SkipWorktree && root.join(&self.entry.path).symlink_metadata().is_err()
    }
}

impl Index {
    /// What is tracked below a folder of `root`, or only at some paths in it. Paths come back relative to `root`.
    pub fn read(root: &Path, folder: &str, paths: &[&str]) -> Result<Self, Refusal> {
        let location = root.join(folder);
        // Starting git takes longer than many a scan.
        top_of(&location).ok_or(Refusal::NoRepository)?;
        let git = Git::at(&location);
        if watch::is_on()
            && let Some(file) = git.run(&["rev-parse", "--git-path", "index"])
        {
            watch::note(&location.join(file));
        }
        let listed = git.ask(&[&["ls-files", "-z", "-v", "--stage", "--"], paths].concat())?;
        let parse = |line: &str| {
            let (about, path) = line.split_once('\t')?;
            let mut words = about.split(' ');
            let watch = match words.next()? {
                "S" | "s" => Watch::SkipWorktree,
                "h" => Watch::AssumeUnchanged,
                _ => Watch::Watched,
            };
            Some(Tracked { entry: Entry::new(folder, path, words.next()?, words.next()?), watch })
        };
        let mut tracked: Vec<_> = listed.split('\0').filter_map(parse).collect();
        tracked.sort_by(|a, b| a.entry.path.cmp(&b.entry.path));
        // A file in conflict is listed once for each side.
        tracked.dedup_by(|a, b| a.entry.path == b.entry.path);
        Ok(Self { git: Arc::new(git), tracked })
    }

    pub fn get(&self, path: &str) -> Option<&Tracked> {
        let at = self.tracked.binary_search_by(|one| one.entry.path.as_str().cmp(path)).ok()?;
        Some(&self.tracked[at])
    }

    pub fn below(&self, folder: &str) -> &[Tracked] {
        let prefix = format!("{folder}/");
        let rest = &self.tracked[self.tracked.partition_point(|one| one.entry.path < prefix)..];
        &rest[..rest.partition_point(|one| one.entry.path.starts_with(&prefix))]
    }

    /// The file at this path, if it is left out of the working tree.
    pub fn absent_file(&self, root: &Path, path: &str) -> Option<File> {
        let absent = self.get(path).filter(|one| one.is_absent(root))?;
        self.git.files([&absent.entry]).pop()
    }
}
