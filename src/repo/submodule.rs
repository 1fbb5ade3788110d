//! Finds a submodule's commits, and refuses to compare two trees when it cannot.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use super::git::{Entry, Git};
use super::revision::Part;
use super::{Config, walk};
use crate::Error;
use crate::ledger::{Gap, GapCode, Ledger, Position, Text};
use crate::text::path;

/// The cause of each gap for a submodule begins with this.
const CAUSE: &str = "a submodule is not read";

pub struct UnreadSubmodule {
    pub path: Text,
    pub commit: String,
    why: Why,
}

enum Why {
    NotCheckedOut,
    LacksCommit,
}

impl UnreadSubmodule {
    pub fn not_checked_out(entry: &Entry) -> Self {
        Self { path: entry.path.as_str().into(), commit: entry.id.clone(), why: Why::NotCheckedOut }
    }

    pub fn gap(&self) -> Gap {
        let (why, step) = match self.why {
            Why::NotCheckedOut => {
                ("it is not checked out", "run `git submodule update --init --recursive`")
            }
            Why::LacksCommit => ("its clone lacks the commit", "fetch its whole history"),
        };
        let next = format!("{step}, or exclude it in fieldtrace.toml");
        Gap::new(
            GapCode::Unreadable,
            Position::start_of(&self.path),
            format!("{CAUSE}: {why}"),
            next,
        )
    }
}

/// A submodule at the commit that `outer` records.
pub fn open(root: &Path, outer: &Part, entry: &Entry) -> Result<Part, UnreadSubmodule> {
    let unread = UnreadSubmodule::not_checked_out(entry);
    let git = match walk::folder(root, &entry.path) {
        Some(folder) if folder.join(".git").exists() => Some(Git::at(&folder)),
        // The working tree has the same gap.
        Some(folder) if fs::read_dir(&folder).is_ok_and(|mut all| all.next().is_none()) => None,
        _ => kept_clone(outer, entry),
    };
    let Some(git) = git else { return Err(unread) };
    match git.resolve_commit(&entry.id) {
        Ok(commit) => Ok(Part { folder: entry.path.clone(), git: Arc::new(git), commit }),
        Err(_) => Err(UnreadSubmodule { why: Why::LacksCommit, ..unread }),
    }
}

/// Git keeps the clone of a submodule that has been moved or removed, under the name that `.gitmodules` gave it.
fn kept_clone(outer: &Part, entry: &Entry) -> Option<Git> {
    let Part { git, commit, folder } = outer;
    let own = git.prefix() + entry.path[folder.len()..].trim_start_matches('/');
    let blob = format!("{commit}:.gitmodules");
    let paths =
        git.run(&["config", "-z", "--blob", &blob, "--get-regexp", r"^submodule\..*\.path$"])?;
    let mut settings = paths.split('\0').filter_map(|setting| setting.split_once('\n'));
    let (key, _) = settings.find(|(_, path)| *path == own)?;
    let name = path::join("", key.strip_prefix("submodule.")?.strip_suffix(".path")?)?;
    let kept = git.run(&["rev-parse", "--git-path", &format!("modules/{name}")])?;
    let kept = git.folder().join(kept);
    kept.is_dir().then(|| Git::bare(&kept))
}

/// Fails if a submodule that one side could not read is not the same on the other.
pub fn ensure_submodules_compare(base: &Ledger, head: &Ledger) -> Result<(), Error> {
    for gap in head.gaps.iter().chain(&base.gaps).filter(|gap| gap.cause.starts_with(CAUSE)) {
        let Gap { at, message, next, .. } = gap;
        if base.digests.get(&at.file) != head.digests.get(&at.file) {
            let file = &at.file;
            return Err(Error::Git(format!(
                "cannot compare {file} with the base, as {message}; {next}"
            )));
        }
    }
    Ok(())
}

/// Fails if a submodule was bumped since `base`, and its working tree is at another commit than the bump's.
/// Git leaves it behind on a switch or a pull, and the change would then seem to be none.
pub fn ensure_submodules_updated(git: &Git, base: &str, config: &Config) -> Result<(), Error> {
    let flags = ["--cached", "--relative", "--no-renames", "--ignore-submodules=none", "-z"];
    let listed = git.run(&[&["diff-index"], &flags[..], &[base]].concat()).unwrap_or_default();
    let words: Vec<_> = listed.split_terminator('\0').collect();
    for change in words.chunks_exact(2) {
        let (about, path) = (Vec::from_iter(change[0].split(' ')), change[1]);
        let [":160000", "160000", _, recorded, _] = about[..] else { continue };
        let folder = git.folder().join(path);
        if config.excludes_with_folders(path)
            || !folder.join(".git").exists()
            || git.has_worktree_at(&folder)
        {
            continue;
        }
        if Git::at(&folder).resolve_commit("HEAD").ok().as_deref() != Some(recorded) {
            return Err(Error::Git(format!(
                "the submodule {path} is not at the commit that this branch records; run `git submodule update`, or record the one that it is at with `git add`"
            )));
        }
    }
    Ok(())
}
