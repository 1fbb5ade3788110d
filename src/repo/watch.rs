//! Remembers each path that this process has looked at, so that it can tell whether a new scan would see the same.
//!
//! A path is noted *before* it is read, so an edit during a scan counts as a change. Ignored files are noted only if
//! a reader asks for them, as for installed dbt packages. Nothing is noted until [`start`] is called.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, SystemTime};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use crate::limits;

/// File systems keep time in ticks of up to two seconds, and a second edit in one tick leaves the same times.
const LONGEST_TICK: Duration = Duration::from_secs(3);

static NOTED: OnceLock<Mutex<Noted>> = OnceLock::new();

#[derive(Default)]
struct Noted {
    states: FxHashMap<PathBuf, State>,
    existence: FxHashMap<PathBuf, bool>,
}

pub fn start() {
    NOTED.get_or_init(Mutex::default);
}

pub fn is_on() -> bool {
    NOTED.get().is_some()
}

fn noted() -> Option<MutexGuard<'static, Noted>> {
    Some(NOTED.get()?.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Notes a file's content, a folder's names, a link's target, or that there is nothing.
pub fn note(path: &Path) {
    if noted().is_none_or(|noted| noted.states.contains_key(path)) {
        return;
    }
    let state = State::of(path);
    if let Some(mut noted) = noted() {
        noted.states.entry(path.into()).or_insert(state);
    }
}

pub fn note_existence(path: &Path) {
    if let Some(mut noted) = noted() {
        noted.existence.entry(path.into()).or_insert_with(|| path.exists());
    }
}

/// Whether any path is no longer as it was when it was first noted.
pub fn has_changed() -> bool {
    noted().is_some_and(|mut noted| {
        noted.existence.iter().any(|(path, existed)| path.exists() != *existed)
            || noted.states.par_iter_mut().any(|(path, state)| !state.still_holds(path))
    })
}

struct State {
    status: Option<Status>,
    /// Kept where the status alone does not decide: for a folder or a link, and for a file that was just written.
    digest: Option<u64>,
    /// Whether any later edit must change the status.
    is_settled: bool,
}

impl State {
    fn of(path: &Path) -> Self {
        let (status, is_settled) = Status::of(path);
        let needs_digest = |status: &Status| !is_settled || !status.kind.is_file();
        let digest = status.filter(needs_digest).and_then(|status| digest(path, status.kind));
        Self { status, digest, is_settled }
    }

    fn still_holds(&mut self, path: &Path) -> bool {
        let (status, is_settled) = Status::of(path);
        let (Some(old), Some(new)) = (self.status, status) else { return self.status == status };
        if old == new && self.is_settled && !new.kind.is_symlink() {
            return true;
        }
        // A folder's times also change when a file comes and goes, as an editor's or git's locks do.
        let is_same_folder = old.kind.is_dir() && (old.kind, old.inode) == (new.kind, new.inode);
        let is_same = old == new || is_same_folder;
        let holds = is_same && self.digest == digest(path, new.kind);
        if holds {
            (self.status, self.is_settled) = (status, is_settled);
        }
        holds
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Status {
    kind: fs::FileType,
    size: u64,
    modified: Option<SystemTime>,
    /// No program can set this back, as `cp -p` and `touch -r` do the time of modification.
    changed: Option<SystemTime>,
    inode: u64,
}

impl Status {
    /// Also says whether the last change is more than a tick ago.
    fn of(path: &Path) -> (Option<Self>, bool) {
        let now = SystemTime::now();
        let Ok(metadata) = fs::symlink_metadata(path) else { return (None, true) };
        let (changed, inode) = last_change_and_inode(&metadata);
        let (kind, size, modified) =
            (metadata.file_type(), metadata.len(), metadata.modified().ok());
        let age = changed.and_then(|changed| now.duration_since(changed).ok());
        let is_settled = age.is_some_and(|age| age > LONGEST_TICK);
        (Some(Self { kind, size, modified, changed, inode }), is_settled)
    }
}

#[cfg(unix)]
fn last_change_and_inode(metadata: &fs::Metadata) -> (Option<SystemTime>, u64) {
    use std::os::unix::fs::MetadataExt;
    let since_epoch = || {
        let seconds = Duration::from_secs(metadata.ctime().try_into().ok()?);
        seconds.checked_add(Duration::from_nanos(metadata.ctime_nsec().try_into().ok()?))
    };
    (since_epoch().and_then(|time| SystemTime::UNIX_EPOCH.checked_add(time)), metadata.ino())
}

#[cfg(not(unix))]
fn last_change_and_inode(metadata: &fs::Metadata) -> (Option<SystemTime>, u64) {
    (metadata.modified().ok(), 0)
}

/// `None` for what cannot be opened, and for a pipe or a device, which must not be.
fn digest(path: &Path, kind: fs::FileType) -> Option<u64> {
    let of_name = |name: &std::ffi::OsStr| xxh3_64(name.as_encoded_bytes());
    if kind.is_symlink() {
        Some(of_name(path.canonicalize().unwrap_or_default().as_os_str()))
    } else if kind.is_dir() {
        let of_entry = |entry: io::Result<fs::DirEntry>| {
            let entry = entry.ok()?;
            Some(of_name(&entry.file_name()).rotate_left(entry.file_type().ok()?.is_dir().into()))
        };
        Some(fs::read_dir(path).ok()?.filter_map(of_entry).fold(0, u64::wrapping_add))
    } else if kind.is_file() {
        let mut file = fs::File::open(path).ok()?.take(limits::FILE_BYTES);
        let (mut hasher, mut buffer) = (Xxh3Default::new(), [0; 8192]);
        loop {
            match file.read(&mut buffer).ok()? {
                0 => return Some(hasher.digest()),
                count => hasher.update(&buffer[..count]),
            }
        }
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As on a file system whose clock has not ticked between two edits.
    #[test]
    fn an_edit_that_leaves_the_status_alone_is_seen() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.sql");
        fs::write(&path, "select a").unwrap();
        let mut state = State::of(&path);
        assert!(state.still_holds(&path));
        fs::write(&path, "select b").unwrap();
        state.status = Status::of(&path).0;
        assert!(!state.still_holds(&path));
    }

    #[test]
    fn a_file_that_came_and_went_is_no_change() {
        let folder = tempfile::tempdir().unwrap();
        let (mut state, lock) = (State::of(folder.path()), folder.path().join("lock"));
        fs::write(&lock, "").unwrap();
        assert!(!state.still_holds(folder.path()));
        fs::remove_file(&lock).unwrap();
        assert!(state.still_holds(folder.path()));
    }
}
