//! Syncs a folder with a set of generated files. Only files with our header as their first
//! line are replaced or removed, and no link inside the folder is followed.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use rustc_hash::FxHashSet;

use super::Failure;
use crate::report::GeneratedFile;
use crate::text::decode;

pub enum FileChange<'f> {
    Add(&'f GeneratedFile),
    Replace(&'f GeneratedFile),
    Remove,
}

pub struct Plan<'f> {
    folder: &'f Path,
    /// Each with its path relative to the folder.
    pub changes: Vec<(String, FileChange<'f>)>,
}

impl<'f> Plan<'f> {
    /// Generated files with this extension that are not among `files` will be removed.
    pub fn new(
        folder: &'f Path,
        files: &'f [GeneratedFile],
        extension: &str,
    ) -> Result<Self, Failure> {
        if folder.exists() && !folder.is_dir() {
            return Err(
                format!("{} is not a folder; name one with --output", folder.display()).into()
            );
        }
        let wanted: FxHashSet<_> = files.iter().map(|file| &*file.path).collect();
        let is_left = |path: &String| !wanted.contains(&**path) && is_generated(folder, path);
        let left = list_files(folder, extension).into_iter().filter(is_left);
        let mut changes: Vec<_> = left.map(|path| (path, FileChange::Remove)).collect();
        for file in files {
            let path = folder.join(&file.path);
            let above = file.path.split_once('/').map(|(above, _)| folder.join(above));
            if let Some(above) =
                above.filter(|above| above.symlink_metadata().is_ok_and(|it| !it.is_dir()))
            {
                return Err(overwrite_error(&above));
            }
            if path.symlink_metadata().is_err() {
                changes.push((file.path.clone(), FileChange::Add(file)));
            } else if !is_generated(folder, &file.path) {
                return Err(overwrite_error(&path));
            } else if fs::read(&path)
                .ok()
                .and_then(|bytes| decode(&bytes))
                .is_none_or(|old| !old.lines().eq(file.text.lines()))
            {
                changes.push((file.path.clone(), FileChange::Replace(file)));
            }
        }
        Ok(Self { folder, changes })
    }

    pub fn apply(&self) -> Result<(), Failure> {
        for (name, change) in &self.changes {
            let path = self.folder.join(name);
            let above = path.parent().unwrap_or(self.folder);
            let done: io::Result<()> = match change {
                FileChange::Add(file) | FileChange::Replace(file) => fs::create_dir_all(above)
                    .and_then(|()| {
                        super::replace::write_atomically(&path, &|out| {
                            out.write_all(file.text.as_bytes())
                        })
                    }),
                // Only an empty folder can be removed.
                FileChange::Remove => fs::remove_file(&path).map(|()| {
                    if name.contains('/') {
                        _ = fs::remove_dir(above);
                    }
                }),
            };
            done.map_err(|error| format!("cannot write {}: {}", path.display(), error.kind()))?;
        }
        Ok(())
    }
}

fn overwrite_error(path: &Path) -> Failure {
    format!(
        "fieldtrace did not write {}, and will not replace it; move it, or name another folder",
        path.display()
    )
    .into()
}

fn is_generated(folder: &Path, name: &str) -> bool {
    let path = folder.join(name);
    let mark = GeneratedFile::header(name);
    let mut head = Vec::new();
    // An editor may have put a byte-order mark first.
    path.symlink_metadata().is_ok_and(|it| it.is_file())
        && fs::File::open(path)
            .and_then(|file| file.take(mark.len() as u64 + 3).read_to_end(&mut head))
            .is_ok()
        && String::from_utf8_lossy(&head).trim_start_matches('\u{feff}').starts_with(&mark)
}

/// The files with this extension in direct subfolders, which is as deep as we write.
fn list_files(folder: &Path, extension: &str) -> Vec<String> {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let name = |entry: &fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
    let folders = entries(folder).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let files = folders.flat_map(|above| {
        entries(&above.path()).map(move |file| format!("{}/{}", name(&above), name(&file)))
    });
    let mut paths: Vec<_> =
        files.filter(|path| path.rsplit('.').next() == Some(extension)).collect();
    paths.sort();
    paths
}
