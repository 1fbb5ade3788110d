//! Asks the `git` program about a repository. Nothing is written, and nothing is fetched.

mod history;
mod objects;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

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

    /// The tracked files below the folder that have changed.
    /// Git would run the filters that its settings name, so they are turned off.
    pub(super) fn status(&self) -> Option<String> {
        let keys = self
            .run(&["config", "-z", "--name-only", "--get-regexp", r"^filter\."])
            .unwrap_or_default();
        let blanks: Vec<_> = keys.split_terminator('\0').map(|key| format!("{key}=")).collect();
        if keys.contains('=') {
            return None;
        }
        let status = [
            "status",
            "--porcelain",
            "-z",
            "--untracked-files=no",
            "--ignore-submodules=dirty",
            "--",
            ".",
        ];
        self.run(&blanks.iter().flat_map(|blank| ["-c", blank]).chain(status).collect::<Vec<_>>())
    }
}
