//! Lists a working tree, the same way on every machine.

use std::fs;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rayon::prelude::*;

use super::{Config, File, Location};
use crate::ledger::{Gap, GapCode, Position, Text};

/// The files under `root`, and a gap for each folder that cannot be listed.
pub fn list_tree(root: &Path, config: &Config) -> (Vec<File>, Vec<Gap>) {
    let (mut files, gaps) = list_folder(root, root, config, &[]);
    let place = |file: &File| {
        if let Location::Disk(path) = &file.location { Some(path.clone()) } else { None }
    };
    files.sort_unstable_by(|a, b| a.path.cmp(&b.path).then_with(|| place(a).cmp(&place(b))));
    (files, gaps)
}

/// Only the tree's own `.gitignore` files count, since others differ between machines. They are opened as any
/// file is, so none can be a pipe or a link. `outer` has those above, each with the length of its folder's path.
fn list_folder(
    root: &Path,
    folder: &Path,
    config: &Config,
    outer: &[(usize, &Gitignore)],
) -> (Vec<File>, Vec<Gap>) {
    let entries: Vec<_> = match fs::read_dir(folder) {
        Ok(entries) => entries.flatten().filter(|entry| entry.file_name() != ".git").collect(),
        Err(error) => {
            let (at, message) = (
                Position::start_of(&relative(root, folder)),
                format!("the folder cannot be listed: {}", error.kind()),
            );
            return (
                Vec::new(),
                vec![Gap::new(GapCode::Unreadable, at, message, "make it readable")],
            );
        }
    };
    let own = entries
        .iter()
        .find(|entry| entry.file_name() == ".gitignore")
        .and_then(|entry| file(root, entry.path()));
    let own =
        own.and_then(|file| Some((file.path.len() - file.name().len(), ignore_rules(&file)?)));
    let rules: Vec<_> =
        outer.iter().copied().chain(own.as_ref().map(|(start, rules)| (*start, rules))).collect();
    let wanted = |entry: fs::DirEntry| {
        let (location, is_folder) =
            (entry.path(), entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let path = relative(root, &location);
        let verdict = rules
            .iter()
            .rev()
            .map(|(start, rules)| rules.matched(&path[*start..], is_folder))
            .find(|verdict| !verdict.is_none());
        (!verdict.is_some_and(|verdict| verdict.is_ignore()) && !config.excludes(&path))
            .then_some((location, is_folder))
    };
    let (folders, files): (Vec<_>, Vec<_>) =
        entries.into_iter().filter_map(wanted).partition(|(_, is_folder)| *is_folder);
    let inner: Vec<_> =
        folders.par_iter().map(|(folder, _)| list_folder(root, folder, config, &rules)).collect();
    let (mut files, mut gaps): (Vec<_>, _) =
        (files.into_iter().filter_map(|(location, _)| file(root, location)).collect(), Vec::new());
    for (more, unlisted) in inner {
        files.extend(more);
        gaps.extend(unlisted);
    }
    (files, gaps)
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
    let entries = WalkBuilder::new(folder).standard_filters(false).build().flatten();
    entries
        .filter_map(|entry| file(root, entry.into_path()))
        .filter(|file| !config.excludes(&file.path))
        .collect()
}

/// The file at `location`. `None` for a link within the tree, whose target is listed separately.
pub fn file(root: &Path, location: PathBuf) -> Option<File> {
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

fn relative(root: &Path, path: &Path) -> Text {
    let inner = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
    if cfg!(windows) { inner.replace('\\', "/").into() } else { inner.as_ref().into() }
}
