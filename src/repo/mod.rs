//! Lists and reads the files of a working tree or a commit, and the tree's settings.

mod checkout;
mod config;
mod file;
mod git;
mod index;
mod mentions;
mod owners;
mod revision;
mod stamp;
mod submodule;
mod walk;
pub mod watch;
pub mod yaml;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};

pub use config::{Config, Models};
pub use file::File;
pub use git::Git;
pub use mentions::{Unread, UnreadParts, find_mentions};
pub use owners::Owners;
pub use submodule::{ensure_submodules_compare, ensure_submodules_updated};
pub use walk::is_small;

use checkout::Checkout;
use file::{Location, files_in, find_file};
use index::Index;
use revision::Revision;
use submodule::UnreadSubmodule;

use crate::Error;
use crate::ledger::{Gap, Text};
use crate::text::{Source, path};

/// A tree of files. Outside its root only git's own data and CODEOWNERS are opened.
pub struct Repo {
    root: PathBuf,
    pub config: Config,
    /// Regular files that are tracked or not ignored, and not excluded, sorted by path.
    pub files: Vec<File>,
    /// Parts of the tree that could not be listed.
    pub gaps: Vec<Gap>,
    origin: Origin,
}

enum Origin {
    Checkout(Checkout),
    Revision(Revision),
}

/// The nearest folder, at or above this one, that is the top of a working tree.
pub fn top_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| {
        let own = above.join(".git");
        watch::note_existence(&own);
        own.exists()
    })
}

impl Repo {
    /// Lists a folder, or takes a single file as a tree of its own.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let cannot = |source| Error::Path { path: path.to_owned(), source };
        watch::note(path);
        let root = fs::canonicalize(path).map_err(cannot)?;
        if !root.is_dir() {
            let folder = root.parent().unwrap_or(&root).to_owned();
            let files = Vec::from_iter(walk::file(&folder, root));
            let origin = Origin::Checkout(Checkout::of_files(&folder, &files));
            let config = Config::default();
            return Ok(Self { root: folder, config, files, gaps: Vec::new(), origin });
        }
        fs::read_dir(&root).map_err(cannot)?;
        let index = Index::read(&root, "", &[]);
        let config = config_of(&root, index.as_ref().ok())?;
        let (checkout, files, gaps) = Checkout::list(&root, index, &config);
        Ok(Self { root, config, files, gaps, origin: Origin::Checkout(checkout) })
    }

    pub fn config_in(path: &Path) -> Result<Config, Error> {
        let root = canonical(path)?;
        config_of(&root, Index::read(&root, "", &[Config::FILE]).as_ref().ok())
    }

    /// Lists a folder at a commit. With `like`, that configuration's scan settings are used, and errors
    /// in the commit's own configuration are ignored.
    pub fn at_commit(
        path: &Path,
        git: &Arc<Git>,
        commit: &str,
        like: Option<&Config>,
    ) -> Result<Self, Error> {
        let root = canonical(path)?;
        let revision = Revision::load(&root, git, commit)?;
        let own =
            find_file(&revision.files, Config::FILE).map_or(Ok(Config::default()), Config::read);
        git.ensure_all_was_read()?;
        let config = match like {
            Some(other) => {
                own.map_or_else(|_| other.clone(), |own| own.with_scan_settings_of(other))
            }
            None => own?,
        };
        let mut files = revision.files.clone();
        files.retain(|file| !config.excludes_with_folders(&file.path));
        let unread = revision.unread.iter().filter(|one| !config.excludes_with_folders(&one.path));
        let gaps = unread.map(UnreadSubmodule::gap).collect();
        Ok(Self { root, config, files, gaps, origin: Origin::Revision(revision) })
    }

    /// Makes a revision fit to be compared with the working tree. Git stores some files in another form than it
    /// checks out, as with LFS. No filter is run, so those that have not changed are read from disk.
    pub fn read_converted_files_from_disk(&mut self) {
        let Origin::Revision(revision) = &mut self.origin else { return };
        let converted = revision.parts[0].git.unchanged_converted_files(revision.commit());
        for name in converted.unwrap_or_default() {
            let folder = walk::folder(&self.root, path::folder(&name));
            let Some(on_disk) = folder.and_then(|_| walk::file(&self.root, self.root.join(&name)))
            else {
                continue;
            };
            for files in [&mut self.files, &mut revision.files] {
                if let Ok(at) = files.binary_search_by(|file| file.path.cmp(&on_disk.path)) {
                    files[at] = on_disk.clone();
                }
            }
        }
    }

    /// Fails if git could not give a file that was asked for. What it defines would seem not to exist.
    pub fn ensure_all_was_read(&self) -> Result<(), Error> {
        match &self.origin {
            Origin::Checkout(checkout) => {
                checkout.indexes.iter().try_for_each(|index| index.git.ensure_all_was_read())
            }
            Origin::Revision(revision) => {
                revision.parts.iter().try_for_each(|part| part.git.ensure_all_was_read())
            }
        }
    }

    /// The repository or submodule that stores a file of a revision: its git, its commit, and the path in it.
    pub fn holder_of<'p>(&self, path: &'p str) -> Option<(&Arc<Git>, &str, &'p str)> {
        let Origin::Revision(revision) = &self.origin else { return None };
        let part = revision.parts.iter().rfind(|part| path::is_within(path, &part.folder))?;
        Some((&part.git, &part.commit, path[part.folder.len()..].trim_start_matches('/')))
    }

    /// The files that are read from git rather than from disk, excluded or not.
    fn stored_files(&self) -> &[File] {
        match &self.origin {
            Origin::Checkout(checkout) => &checkout.absent,
            Origin::Revision(revision) => &revision.files,
        }
    }

    /// The revision, if this path is read from it rather than from disk.
    fn revision_for(&self, path: &str, is_folder: bool) -> Option<&Revision> {
        let Origin::Revision(revision) = &self.origin else { return None };
        (!revision.is_untracked(path, is_folder)).then_some(revision)
    }

    pub fn listed_file(&self, path: &str) -> Option<&File> {
        find_file(&self.files, path)
    }

    /// The SHA-256 of a file's text, independent of its encoding and line endings. For a submodule that is
    /// not read, its commit stands for the text.
    pub fn digest(&self, path: &str) -> Option<Text> {
        let unread = match &self.origin {
            Origin::Checkout(checkout) => &checkout.unread,
            Origin::Revision(revision) => &revision.unread,
        };
        if let Some(submodule) = unread.iter().find(|one| *one.path == *path) {
            return Some(sha256(&submodule.commit));
        }
        let file = self.listed_file(path).cloned().or_else(|| self.file(&path::join("", path)?))?;
        Some(sha256(&file.read().ok()?.text))
    }

    /// The listed files below a folder.
    pub fn files_in(&self, folder: &str) -> &[File] {
        files_in(&self.files, folder)
    }

    /// The files below a folder, even if they are ignored.
    pub fn all_files_in(&self, folder: &str) -> Vec<File> {
        if let Some(revision) = self.revision_for(folder, true) {
            let all = files_in(&revision.files, folder).iter();
            return all.filter(|file| !self.config.excludes(&file.path)).cloned().collect();
        }
        let mut files = walk::folder(&self.root, folder)
            .map(|location| walk::list_with_ignored(&self.root, &location, &self.config))
            .unwrap_or_default();
        if let Origin::Checkout(checkout) = &self.origin {
            let absent = files_in(&checkout.absent, folder).iter();
            files.extend(absent.filter(|file| !self.config.excludes(&file.path)).cloned());
        }
        files
    }

    /// The folders in a folder, even if they are ignored.
    pub fn subfolders(&self, folder: &str) -> Vec<String> {
        let entries = walk::folder(&self.root, folder)
            .and_then(|location| fs::read_dir(location).ok())
            .into_iter()
            .flatten()
            .flatten();
        let mut paths: Vec<_> =
            entries.filter_map(|entry| path::join(folder, entry.file_name().to_str()?)).collect();
        paths.retain(|path| {
            walk::folder(&self.root, path).is_some() && self.revision_for(path, true).is_none()
        });
        paths.extend(files_in(self.stored_files(), folder).iter().filter_map(|file| {
            path::join(folder, file.path[folder.len()..].trim_start_matches('/').split_once('/')?.0)
        }));
        paths.retain(|path| !self.config.excludes(path));
        paths.sort();
        paths.dedup();
        paths
    }

    /// The file at this path, even if it is ignored.
    pub fn file(&self, path: &str) -> Option<File> {
        let kept = find_file(self.stored_files(), path);
        if kept.is_some() || self.revision_for(path, false).is_some() {
            return kept.cloned();
        }
        let location = self.root.join(path);
        watch::note_existence(&location);
        let inside = location.parent()?.canonicalize().ok()?.starts_with(&self.root);
        if inside { walk::file(&self.root, location) } else { None }
    }
}

fn canonical(path: &Path) -> Result<PathBuf, Error> {
    fs::canonicalize(path).map_err(|source| Error::Path { path: path.into(), source })
}

fn config_of(root: &Path, index: Option<&Index>) -> Result<Config, Error> {
    let stored = || index?.absent_file(root, Config::FILE);
    let Some(file) = walk::file(root, root.join(Config::FILE)).or_else(stored) else {
        return Ok(Config::default());
    };
    let config = Config::read(&file);
    index.map_or(Ok(()), |index| index.git.ensure_all_was_read())?;
    config
}

fn sha256(text: &str) -> Text {
    let digits = Sha256::digest(text).into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
    let digits = digits.filter_map(|digit| char::from_digit(digit.into(), 16));
    "sha256:".chars().chain(digits).collect::<String>().into()
}
