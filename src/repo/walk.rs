//! Lists a working tree, the same way on every machine.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use ignore::{DirEntry, WalkBuilder, WalkState};
use rayon::iter::Either;

use super::{Config, File, Location};
use crate::ledger::{Gap, GapCode, Position, Text};

/// The files under `root`, and a gap for each folder that cannot be listed.
pub fn tree(root: &Path, config: &Config) -> (Vec<File>, Vec<Gap>) {
    let (sender, found) = mpsc::channel();
    let (own_root, config) = (root.to_owned(), config.clone());
    let is_wanted = move |entry: &DirEntry| {
        entry.file_name() != ".git" && !config.excludes(&relative(&own_root, entry.path()))
    };
    let take = |entry: Result<DirEntry, ignore::Error>| {
        let item = match entry {
            Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_dir()) => None,
            Ok(entry) => file(root, entry.into_path()).map(Either::Left),
            Err(error) => unlisted(root, &error).map(Either::Right),
        };
        // The receiver outlives the walk.
        item.into_iter().for_each(|item| _ = sender.send(item));
        WalkState::Continue
    };
    match rayon::current_num_threads() {
        1 => walker(root).filter_entry(is_wanted).build().for_each(|entry| _ = take(entry)),
        threads => walker(root)
            .filter_entry(is_wanted)
            .threads(threads)
            .build_parallel()
            .run(|| Box::new(take)),
    }
    let (mut files, mut gaps) = (Vec::new(), Vec::new());
    for item in found.try_iter() {
        match item {
            Either::Left(file) => files.push(file),
            Either::Right(gap) => gaps.push(gap),
        }
    }
    let place = |file: &File| {
        if let Location::Disk(path) = &file.location { Some(path.clone()) } else { None }
    };
    files.sort_unstable_by(|a, b| a.path.cmp(&b.path).then_with(|| place(a).cmp(&place(b))));
    (files, gaps)
}

/// Rules from outside the tree differ between machines, so only its own `.gitignore` files count.
fn walker(root: &Path) -> WalkBuilder {
    let mut walker = WalkBuilder::new(root);
    walker.standard_filters(false).git_ignore(true).require_git(false);
    walker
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
            let Ok(about) = entry.metadata() else { continue };
            (entries, bytes) = (entries + 1, bytes + about.len());
            if entries > ENTRIES || bytes > 1 << 19 {
                return false;
            }
            todo.extend(about.is_dir().then(|| entry.path()));
        }
    }
    true
}

/// The files under `folder`, whatever git ignores.
pub fn all(root: &Path, folder: &Path, config: &Config) -> Vec<File> {
    let entries = WalkBuilder::new(folder).standard_filters(false).build().flatten();
    entries
        .filter_map(|entry| file(root, entry.into_path()))
        .filter(|file| !config.excludes(&file.path))
        .collect()
}

/// The file at `location`. A link within the tree is none: its target is listed in its own place.
pub fn file(root: &Path, location: PathBuf) -> Option<File> {
    let about = fs::symlink_metadata(&location).ok()?;
    let links_within = || location.canonicalize().is_ok_and(|target| target.starts_with(root));
    if about.is_dir() || (about.is_symlink() && links_within()) {
        return None;
    }
    let path = relative(root, &location);
    let (size, location) = if about.is_file() {
        (about.len(), Location::Disk(location))
    } else {
        (0, Location::Special)
    };
    Some(File { path, size, location })
}

fn relative(root: &Path, path: &Path) -> Text {
    let inner = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
    if cfg!(windows) { inner.replace('\\', "/").into() } else { inner.as_ref().into() }
}

fn unlisted(root: &Path, error: &ignore::Error) -> Option<Gap> {
    match error {
        ignore::Error::WithDepth { err, .. } => unlisted(root, err),
        ignore::Error::WithPath { path, err } => {
            let message = format!("the folder cannot be listed: {}", err.io_error()?.kind());
            let at = Position::start_of(&relative(root, path));
            Some(Gap::new(GapCode::Unreadable, at, message, "make it readable"))
        }
        _ => None,
    }
}
