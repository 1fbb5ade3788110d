//! Asks the `git` program about a repository's history. Nothing is written, and nothing is fetched.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use crate::Error;

pub struct Git {
    folder: PathBuf,
    /// Started when a file is first read.
    reader: Mutex<Option<Child>>,
}

pub struct Entry {
    /// Relative to the folder.
    pub path: String,
    pub kind: EntryKind,
}

pub enum EntryKind {
    File { id: String, size: u64 },
    Submodule,
}

fn command(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command
        .arg("-C")
        .arg(folder)
        .args(["--literal-pathspecs", "-c", "core.fsmonitor=false"])
        .stdin(Stdio::null());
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

impl Git {
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let result =
            command(folder).args(["rev-parse", "--git-dir"]).output().map_err(|error| {
                Error::Git(format!(
                    "cannot run git ({}); install it, or give --base a saved ledger",
                    error.kind()
                ))
            })?;
        let (place, stderr) = (folder.display(), String::from_utf8_lossy(&result.stderr));
        match result.status.success() {
            true => Ok(Self { folder: folder.into(), reader: Mutex::default() }),
            false if stderr.contains("dubious ownership") => Err(Error::Git(format!(
                "git does not trust {place}, which another user owns; add it to git's safe.directory"
            ))),
            false => Err(Error::Git(format!(
                "{place} is not in a git repository; run this in a clone, or give --base a ledger saved by `scan --format json`"
            ))),
        }
    }

    /// Runs git and returns its output. `None` if it fails.
    pub(super) fn run(&self, args: &[&str]) -> Option<String> {
        let result = command(&self.folder)
            .args(args)
            .output()
            .ok()
            .filter(|result| result.status.success())?;
        Some(String::from_utf8_lossy(&result.stdout).trim_end_matches('\n').into())
    }

    pub fn is_shallow(&self) -> bool {
        self.run(&["rev-parse", "--is-shallow-repository"]).as_deref() == Some("true")
    }

    /// The folder's path from the top of the repository: empty, or with a `/` at its end.
    pub fn prefix(&self) -> String {
        self.run(&["rev-parse", "--show-prefix"]).unwrap_or_default()
    }

    fn history_error(&self, what: String, advice: &str) -> Error {
        let deepen = "this clone is shallow, so run `git fetch --unshallow`, or check out with `fetch-depth: 0`";
        Error::Git(format!("{what}; {}", if self.is_shallow() { deepen } else { advice }))
    }

    /// What has changed below the folder. Git would run the filters that its settings name, so they are turned off.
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
            "--untracked-files=all",
            "--ignore-submodules=dirty",
            "--",
            ".",
        ];
        self.run(&blanks.iter().flat_map(|blank| ["-c", blank]).chain(status).collect::<Vec<_>>())
    }

    pub fn resolve_commit(&self, revision: &str) -> Result<String, Error> {
        let name = format!("{revision}^{{commit}}");
        self.run(&["rev-parse", "--verify", "--quiet", "--end-of-options", &name]).ok_or_else(
            || {
                self.history_error(
                    format!("git knows no revision `{revision}`"),
                    "check its name with `git branch -a`, or get it with `git fetch`",
                )
            },
        )
    }

    /// The common ancestor of two revisions.
    pub fn merge_base(&self, base: &str, head: &str) -> Result<String, Error> {
        self.run(&["merge-base", &self.resolve_commit(base)?, &self.resolve_commit(head)?])
            .ok_or_else(|| {
                self.history_error(
                    format!("`{base}` and `{head}` have no commit in common"),
                    "name a revision of the same history",
                )
            })
    }

    /// The commits up to this one that have changed a file, latest first.
    pub fn file_history(&self, commit: &str, file: &str) -> Vec<String> {
        let listed =
            self.run(&["rev-list", "--first-parent", commit, "--", file]).unwrap_or_default();
        listed.lines().map(String::from).collect()
    }

    /// The files and submodules of a commit, without symbolic links.
    pub fn entries(&self, commit: &str) -> Result<Vec<Entry>, Error> {
        let list = |flags: &str| self.run(&["ls-tree", flags, commit]);
        // A partial clone cannot give the size of a file that it lacks.
        let listed = list("-rzl").or_else(|| list("-rz")).ok_or_else(|| {
            self.history_error(
                format!("git cannot list the files of {commit}"),
                "clone without --filter",
            )
        })?;
        let entry = |line: &str| {
            let (about, path) = line.split_once('\t')?;
            let kind = match about.split_whitespace().collect::<Vec<_>>()[..] {
                [_, "commit", ..] => EntryKind::Submodule,
                [mode, "blob", id, ref size @ ..] if mode != "120000" => EntryKind::File {
                    id: id.into(),
                    size: size.first().and_then(|size| size.parse().ok()).unwrap_or(1),
                },
                _ => return None,
            };
            Some(Entry { path: path.into(), kind })
        };
        Ok(listed.split('\0').filter_map(entry).collect())
    }

    /// At most this many bytes of a file.
    pub fn read(&self, id: &str, max_bytes: u64) -> io::Result<Vec<u8>> {
        let mut reader = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        let mut child = match reader.take() {
            Some(child) => child,
            None => command(&self.folder)
                .args(["cat-file", "--batch"])
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()?,
        };
        let answer = read_object(&mut child, id, max_bytes);
        // After an error the stream is out of sync, so the process cannot be reused.
        if answer.is_ok() {
            *reader = Some(child)
        } else {
            terminate(child)
        }
        answer
    }
}

fn read_object(child: &mut Child, id: &str, max_bytes: u64) -> io::Result<Vec<u8>> {
    let (input, output) =
        child.stdin.as_mut().zip(child.stdout.as_mut()).ok_or(io::ErrorKind::BrokenPipe)?;
    input.write_all(format!("{id}\n").as_bytes())?;
    let (mut output, mut header, mut bytes) = (BufReader::new(output), String::new(), Vec::new());
    output.read_line(&mut header)?;
    let size: u64 = header
        .split_whitespace()
        .nth(2)
        .and_then(|size| size.parse().ok())
        .ok_or(io::ErrorKind::NotFound)?;
    output.by_ref().take(size.min(max_bytes)).read_to_end(&mut bytes)?;
    io::copy(&mut output.take(size + 1 - bytes.len() as u64), &mut io::sink())?;
    Ok(bytes)
}

fn terminate(mut child: Child) {
    _ = child.kill();
    _ = child.wait();
}

impl Drop for Git {
    fn drop(&mut self) {
        if let Some(child) = self.reader.get_mut().unwrap_or_else(PoisonError::into_inner).take() {
            terminate(child);
        }
    }
}
