//! Lists a working tree, the same way on every machine.

use std::fs;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rayon::prelude::*;

use super::{Config, File, Location, watch};
use crate::ledger::{Gap, GapCode, Position, Text};

/// What is on disk in one repository.
#[derive(Default)]
pub struct Listing {
    pub files: Vec<File>,
    /// One for each folder that cannot be listed.
    pub gaps: Vec<Gap>,
    /// The files and folders that a `.gitignore` matches.
    pub ignored: Vec<Text>,
    /// The folders that have a `.git` of their own, and were not entered.
    pub repositories: Vec<Text>,
}

struct Walk<'a> {
    root: &'a Path,
    start: &'a Path,
    config: &'a Config,
    is_ours: &'a (dyn Fn(&str) -> bool + Sync),
}

/// Lists a folder of `root`. A folder in it that has a `.git` is entered only if `is_ours` says so.
pub fn list(
    root: &Path,
    start: &Path,
    config: &Config,
    is_ours: &(dyn Fn(&str) -> bool + Sync),
) -> Listing {
    list_folder(&Walk { root, start, config, is_ours }, start, &[])
}

/// Only the tree's own `.gitignore` files count, since others differ between machines. They are opened as any
/// file is, so none can be a pipe or a link. `outer` has those above, each with the length of its folder's path.
fn list_folder(walk: &Walk, folder: &Path, outer: &[(usize, &Gitignore)]) -> Listing {
    let (root, mut listing) = (walk.root, Listing::default());
    watch::note(folder);
    let entries: Vec<_> = match fs::read_dir(folder) {
        Ok(entries) => entries.flatten().collect(),
        Err(error) => {
            let at = Position::start_of(&relative(root, folder));
            let message = format!("the folder cannot be listed: {}", error.kind());
            listing.gaps.push(Gap::new(GapCode::Unreadable, at, message, "make it readable"));
            return listing;
        }
    };
    let named = |name: &str| entries.iter().find(|entry| entry.file_name() == name);
    if folder != walk.start && named(".git").is_some() && !(walk.is_ours)(&relative(root, folder)) {
        listing.repositories.push(relative(root, folder));
        return listing;
    }
    let own = named(".gitignore").and_then(|entry| file(root, entry.path()));
    let own =
        own.and_then(|file| Some((file.path.len() - file.name().len(), ignore_rules(&file)?)));
    let rules: Vec<_> =
        outer.iter().copied().chain(own.as_ref().map(|(start, rules)| (*start, rules))).collect();
    let mut folders = Vec::new();
    for entry in entries.iter().filter(|entry| entry.file_name() != ".git") {
        let (location, is_folder) =
            (entry.path(), entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let path = relative(root, &location);
        if walk.config.excludes(&path) {
            continue;
        }
        let verdict = rules
            .iter()
            .rev()
            .map(|(start, rules)| rules.matched(&path[*start..], is_folder))
            .find(|verdict| !verdict.is_none());
        if verdict.is_some_and(|verdict| verdict.is_ignore()) {
            listing.ignored.push(path);
        } else if is_folder {
            folders.push(location);
        } else {
            listing.files.extend(file(root, location));
        }
    }
    let inner: Vec<_> =
        folders.par_iter().map(|folder| list_folder(walk, folder, &rules)).collect();
    for more in inner {
        listing.files.extend(more.files);
        listing.gaps.extend(more.gaps);
        listing.ignored.extend(more.ignored);
        listing.repositories.extend(more.repositories);
    }
    listing
}

/// Parses a `.gitignore`. The rules match paths relative to its folder.
pub fn ignore_rules(file: &File) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(".");
    for line in file.read().ok()?.text.lines() {
        _ = builder.add_line(None, line);
    }
    builder.build().ok()
}

/// Whether a tree is read in about the time that it takes to start more threads.
pub fn is_small(root: &Path) -> bool {
    const ENTRIES: usize = 200;
    let (mut entries, mut bytes, mut todo) = (0, 0, vec![root.to_owned()]);
    while let Some(folder) = todo.pop() {
        for entry in fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.file_name() != ".git")
        {
            let Ok(metadata) = entry.metadata() else { continue };
            (entries, bytes) = (entries + 1, bytes + metadata.len());
            if entries > ENTRIES || bytes > 1 << 19 {
                return false;
            }
            if metadata.is_dir() {
                todo.push(entry.path());
            }
        }
    }
    true
}

/// The files under `folder`, whatever git ignores.
pub fn list_with_ignored(root: &Path, folder: &Path, config: &Config) -> Vec<File> {
    let (mut files, mut todo) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = todo.pop() {
        watch::note(&folder);
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                todo.push(entry.path());
            } else {
                files.extend(file(root, entry.path()));
            }
        }
    }
    files.retain(|file| !config.excludes(&file.path));
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files
}

/// A folder's path on disk, unless the path goes through a symbolic link.
pub fn folder(root: &Path, path: &str) -> Option<PathBuf> {
    let location = root.join(path);
    watch::note(&location);
    (location.is_dir() && location.canonicalize().ok()? == location).then_some(location)
}

/// The file at `location`. `None` for a link within the tree, whose target is listed separately.
pub fn file(root: &Path, location: PathBuf) -> Option<File> {
    watch::note(&location);
    let metadata = fs::symlink_metadata(&location).ok()?;
    let links_within = || location.canonicalize().is_ok_and(|target| target.starts_with(root));
    if metadata.is_dir() || (metadata.is_symlink() && links_within()) {
        return None;
    }
    let path = relative(root, &location);
    let (size, location) = if metadata.is_file() {
        (metadata.len(), Location::Disk(location))
    } else {
        (0, Location::Special)
    };
    Some(File { path, size, location })
}

pub fn relative(root: &Path, path: &Path) -> Text {
    let inner = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
    if cfg!(windows) { inner.replace('\\', "/").into() } else { inner.as_ref().into() }
}
