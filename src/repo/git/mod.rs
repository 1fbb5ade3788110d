//! Asks the `git` program about a repository. Nothing is written, and nothing is fetched.

mod history;
mod objects;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use rustc_hash::FxHashSet;

pub use objects::{Entry, EntryKind};

use crate::Error;

pub struct Git {
    folder: PathBuf,
    /// Whether the folder is git's own, kept for a submodule that no longer has a working tree.
    is_bare: bool,
    reader: Mutex<objects::Reader>,
}

/// Why git does not answer for a folder.
#[derive(Clone, Copy, PartialEq)]
pub enum Refusal {
    NotInstalled,
    Untrusted,
    NoRepository,
    Failed,
}

impl Git {
    /// Does not ask whether the folder is in a repository.
    pub(super) fn at(folder: &Path) -> Self {
        Self { folder: folder.into(), is_bare: false, reader: Mutex::default() }
    }

    pub(super) fn bare(folder: &Path) -> Self {
        Self { is_bare: true, ..Self::at(folder) }
    }

    pub fn open(folder: &Path) -> Result<Self, Error> {
        let (git, place) = (Self::at(folder), folder.display());
        let Err(refusal) = git.ask(&["rev-parse", "--git-dir"]) else { return Ok(git) };
        Err(Error::Git(match refusal {
            Refusal::NotInstalled => {
                "cannot run git; install it, or give --base a saved ledger".into()
            }
            Refusal::Untrusted => format!(
                "git does not trust {place}, which another user owns; add it to git's safe.directory"
            ),
            Refusal::NoRepository | Refusal::Failed => format!(
                "{place} is not in a git repository; run this in a clone, or give --base a ledger saved by `scan --format json`"
            ),
        }))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The same repository, from its top.
    pub fn at_top(&self) -> Self {
        let up = self.run(&["rev-parse", "--show-cdup"]).unwrap_or_default();
        Self { is_bare: self.is_bare, ..Self::at(&self.folder.join(up)) }
    }

    fn command(&self) -> Command {
        let mut command = Command::new("git");
        command
            .arg("-C")
            .arg(&self.folder)
            .args(["--literal-pathspecs", "-c", "core.fsmonitor=false"])
            .stdin(Stdio::null());
        if self.is_bare {
            command.args(["--git-dir=.", "--work-tree=."]);
        }
        command.envs([
            ("GIT_NO_LAZY_FETCH", "1"),
            // An older git does not know that one, and fetches unless it is allowed no protocol.
            ("GIT_ALLOW_PROTOCOL", ""),
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("GIT_TERMINAL_PROMPT", "0"),
            ("LC_ALL", "C"),
        ]);
        // A hook sets these for its own folder.
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            command.env_remove(name);
        }
        command
    }

    pub(super) fn ask(&self, args: &[&str]) -> Result<String, Refusal> {
        let result = self.command().args(args).output().map_err(|_| Refusal::NotInstalled)?;
        let complaint = String::from_utf8_lossy(&result.stderr);
        if result.status.success() {
            Ok(String::from_utf8_lossy(&result.stdout).trim_end_matches('\n').into())
        } else if complaint.contains("dubious ownership") {
            Err(Refusal::Untrusted)
        } else if complaint.contains("not a git repository") {
            Err(Refusal::NoRepository)
        } else {
            Err(Refusal::Failed)
        }
    }

    /// Runs git and returns its output. `None` if it fails.
    pub(super) fn run(&self, args: &[&str]) -> Option<String> {
        self.ask(args).ok()
    }

    /// The folder's path from the top of the repository: empty, or with a `/` at its end.
    pub fn prefix(&self) -> String {
        self.run(&["rev-parse", "--show-prefix"]).unwrap_or_default()
    }

    /// Whether this folder is another working tree of the same repository, as `git worktree add` makes.
    pub(super) fn has_worktree_at(&self, folder: &Path) -> bool {
        let store = |git: &Self| {
            git.folder.join(git.run(&["rev-parse", "--git-common-dir"])?).canonicalize().ok()
        };
        folder.join(".git").is_file()
            && store(&Self::at(folder)).is_some_and(|its| Some(its) == store(self))
    }

    /// Fails in a bare clone, or one made with `--no-checkout`, where every file would seem to be removed.
    pub fn ensure_checked_out(&self) -> Result<(), Error> {
        let index = self.run(&["rev-parse", "--git-path", "index"]);
        if index.is_some_and(|index| self.folder.join(index).exists())
            || self.resolve_commit("HEAD").is_err()
        {
            return Ok(());
        }
        let place = self.folder.canonicalize().unwrap_or(self.folder.clone());
        let place = place.display();
        Err(Error::Git(format!(
            "no commit is checked out in {place}; check one out, or give --rev"
        )))
    }

    /// The tracked files below the folder that have changed.
    pub(super) fn status(&self) -> Option<String> {
        let flags = ["--porcelain", "-z", "--untracked-files=no", "--ignore-submodules=dirty"];
        self.run_without_filters(&[&["status"], &flags[..], &["--", "."]].concat())
    }

    /// The files that git converts as it checks them out, and that are the same as in this commit.
    pub(super) fn unchanged_converted_files(&self, commit: &str) -> Option<Vec<String>> {
        let unconverted = ":(exclude,attr:!filter !ident)";
        let converted =
            self.run(&["--no-literal-pathspecs", "ls-files", "-z", "--", unconverted])?;
        if converted.is_empty() {
            return None;
        }
        let flags = ["--name-only", "-z", "--relative", "--ignore-submodules"];
        let changed =
            self.run_without_filters(&[&["diff-index"], &flags[..], &[commit]].concat())?;
        let changed: FxHashSet<_> = changed.split_terminator('\0').collect();
        let unchanged = converted.split_terminator('\0').filter(|path| !changed.contains(path));
        Some(unchanged.map(String::from).collect())
    }

    /// To look at the working tree, git would run the programs that its settings name as filters.
    fn run_without_filters(&self, args: &[&str]) -> Option<String> {
        let keys = self
            .run(&["config", "-z", "--name-only", "--get-regexp", r"^filter\."])
            .unwrap_or_default();
        if keys.contains('=') {
            return None;
        }
        let blanks: Vec<_> = keys.split_terminator('\0').map(|key| format!("{key}=")).collect();
        let settings = blanks.iter().flat_map(|blank| ["-c", blank]);
        self.run(&settings.chain(args.iter().copied()).collect::<Vec<_>>())
    }
}
