//! Lists and reads the files of a working tree or a commit, and the tree's settings.

mod config;
mod git;
mod mentions;
mod owners;
mod revision;
mod stamp;
mod walk;
pub mod yaml;

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};

pub use config::{Config, Models};
pub use git::Git;
pub use mentions::{Unread, UnreadParts, find_mentions};
pub use owners::Owners;
pub use walk::is_small;

use revision::Revision;

use crate::ledger::{Gap, GapCode, Position, Text};
use crate::text::{Source, decode, path};
use crate::{Error, limits};

/// A tree of files. Nothing outside its root is ever opened.
pub struct Repo {
    root: PathBuf,
    pub config: Config,
    /// Regular files that are neither ignored nor excluded, sorted by path.
    pub files: Vec<File>,
    /// Parts of the tree that could not be listed.
    pub gaps: Vec<Gap>,
    /// The commit that is read instead of the working tree, if any.
    revision: Option<Revision>,
}

#[derive(Clone)]
pub struct File {
    /// Relative to the root, with `/` between folders.
    pub path: Text,
    pub size: u64,
    location: Location,
}

#[derive(Clone)]
enum Location {
    /// A file's own `path` cannot hold a name that is not Unicode.
    Disk(PathBuf),
    /// A blob, by its id.
    Git(Arc<Git>, String),
    /// A link out of the tree, a pipe or a device: listed, and never opened.
    Special,
}

impl File {
    pub fn name(&self) -> &str {
        path::name(&self.path)
    }

    pub fn stem(&self) -> &str {
        path::stem(&self.path)
    }

    pub fn folder(&self) -> &str {
        path::folder(&self.path)
    }

    /// In lower case, and empty if there is none.
    pub fn extension(&self) -> String {
        path::extension(&self.path).to_ascii_lowercase()
    }

    pub fn has_extension(&self, extensions: &[&str]) -> bool {
        let own = path::extension(&self.path);
        extensions.iter().any(|extension| extension.eq_ignore_ascii_case(own))
    }

    /// The file's text, or a gap that says why it cannot be read.
    pub fn read(&self) -> Result<Source, Box<Gap>> {
        if self.size > limits::FILE_BYTES {
            let message = format!("the file is larger than {} MB", limits::FILE_BYTES >> 20);
            return Err(self.gap(GapCode::Limit, message, "split it, or dump the schema alone"));
        }
        Ok(Source::new(self.path.clone(), self.text(limits::FILE_BYTES)?))
    }

    /// The start of the file's text: enough for a header.
    pub fn head(&self) -> Result<String, Box<Gap>> {
        self.text(limits::HEADER_BYTES)
    }

    fn text(&self, max_bytes: u64) -> Result<String, Box<Gap>> {
        decode(&self.bytes(max_bytes)?).ok_or_else(|| {
            let next = "save it as UTF-8, or exclude it in fieldtrace.toml";
            self.gap(GapCode::Unreadable, "the file is not text".into(), next)
        })
    }

    fn bytes(&self, max_bytes: u64) -> Result<Vec<u8>, Box<Gap>> {
        let read = match &self.location {
            Location::Disk(path) => {
                let mut bytes = Vec::with_capacity(self.size.min(max_bytes) as usize + 1);
                fs::File::open(path)
                    .and_then(|file| file.take(max_bytes).read_to_end(&mut bytes))
                    .map(|_| bytes)
            }
            Location::Git(git, id) => git.read(id, max_bytes),
            Location::Special => {
                let message = "this is not a regular file inside the repository".into();
                return Err(self.gap(GapCode::Unreadable, message, "put the file itself here"));
            }
        };
        read.map_err(|error| {
            let message = format!("the file cannot be opened: {}", error.kind());
            self.gap(GapCode::Unreadable, message, "make it readable")
        })
    }

    fn gap(&self, code: GapCode, message: String, next: &str) -> Box<Gap> {
        Box::new(Gap::new(code, Position::start_of(&self.path), message, next))
    }
}

impl Repo {
    /// Lists a folder, or takes a single file as a tree of its own.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let cannot = |source| Error::Path { path: path.to_owned(), source };
        let root = fs::canonicalize(path).map_err(cannot)?;
        if !root.is_dir() {
            let folder = root.parent().unwrap_or(&root).to_owned();
            let files = walk::file(&folder, root).into_iter().collect();
            return Ok(Self {
                root: folder,
                config: Config::default(),
                files,
                gaps: Vec::new(),
                revision: None,
            });
        }
        fs::read_dir(&root).map_err(cannot)?;
        let config = Self::config_in(&root)?;
        let (files, gaps) = walk::list_tree(&root, &config);
        Ok(Self { root, config, files, gaps, revision: None })
    }

    pub fn config_in(root: &Path) -> Result<Config, Error> {
        walk::file(root, root.join(Config::FILE))
            .map_or(Ok(Config::default()), |file| Config::read(&file))
    }

    /// Lists a folder at a commit. With `like`, that configuration's scan settings are used, and errors
    /// in the commit's own configuration are ignored.
    pub fn at_commit(
        path: &Path,
        git: &Arc<Git>,
        commit: &str,
        like: Option<&Config>,
    ) -> Result<Self, Error> {
        let root =
            fs::canonicalize(path).map_err(|source| Error::Path { path: path.into(), source })?;
        let revision = Revision::load(git, commit)?;
        let own =
            find_file(&revision.files, Config::FILE).map_or(Ok(Config::default()), Config::read);
        let config = match like {
            Some(other) => {
                own.map_or_else(|_| other.clone(), |own| own.with_scan_settings_of(other))
            }
            None => own?,
        };
        let is_excluded = |path: &str| path::prefixes(path).any(|part| config.excludes(part));
        let is_read =
            |file: &&File| !revision.ignores(&file.path, false) && !is_excluded(&file.path);
        let mut files: Vec<_> = revision.files.iter().filter(is_read).cloned().collect();
        if !revision.submodules.is_empty() {
            let present = walk::list_tree(&root, &config).0;
            files.extend(
                revision.submodules.iter().flat_map(|folder| files_in(&present, folder)).cloned(),
            );
            files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        }
        Ok(Self { root, config, files, gaps: Vec::new(), revision: Some(revision) })
    }

    /// The revision, if this path is read from it rather than from disk.
    fn revision_for(&self, path: &str, is_folder: bool) -> Option<&Revision> {
        self.revision.as_ref().filter(|revision| !revision.is_untracked(path, is_folder))
    }

    pub fn listed_file(&self, path: &str) -> Option<&File> {
        find_file(&self.files, path)
    }

    /// The SHA-256 of a file's text, independent of its encoding and line endings.
    pub fn digest(&self, path: &str) -> Option<Text> {
        let file = self.listed_file(path).cloned().or_else(|| self.file(&path::join("", path)?))?;
        let (source, mut hasher) = (file.read().ok()?, Sha256::new());
        for (place, piece) in source.text.split("\r\n").enumerate() {
            hasher.update(if place > 0 { "\n" } else { "" });
            hasher.update(piece);
        }
        let digits = hasher.finalize().into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
        let digits = digits.filter_map(|digit| char::from_digit(digit.into(), 16));
        Some("sha256:".chars().chain(digits).collect::<String>().into())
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
        self.folder_on_disk(folder)
            .map(|location| walk::list_with_ignored(&self.root, &location, &self.config))
            .unwrap_or_default()
    }

    /// The folders in a folder, even if they are ignored.
    pub fn subfolders(&self, folder: &str) -> Vec<String> {
        let entries = self
            .folder_on_disk(folder)
            .and_then(|location| fs::read_dir(location).ok())
            .into_iter()
            .flatten()
            .flatten();
        let mut paths: Vec<_> =
            entries.filter_map(|entry| path::join(folder, entry.file_name().to_str()?)).collect();
        paths.retain(|path| {
            self.folder_on_disk(path).is_some() && self.revision_for(path, true).is_none()
        });
        let kept = self.revision.iter().flat_map(|revision| files_in(&revision.files, folder));
        paths.extend(kept.filter_map(|file| {
            path::join(folder, file.path[folder.len()..].trim_start_matches('/').split_once('/')?.0)
        }));
        paths.retain(|path| !self.config.excludes(path));
        paths.sort();
        paths.dedup();
        paths
    }

    /// A folder's path on disk, unless the path goes through a symbolic link.
    fn folder_on_disk(&self, path: &str) -> Option<PathBuf> {
        let location = self.root.join(path);
        (location.is_dir() && location.canonicalize().ok()? == location).then_some(location)
    }

    /// The file at this path, even if it is ignored.
    pub fn file(&self, path: &str) -> Option<File> {
        let kept = self.revision.as_ref().and_then(|revision| find_file(&revision.files, path));
        if kept.is_some() || self.revision_for(path, false).is_some() {
            return kept.cloned();
        }
        let location = self.root.join(path);
        let inside = location.parent()?.canonicalize().ok()?.starts_with(&self.root);
        if inside { walk::file(&self.root, location) } else { None }
    }
}

fn find_file<'f>(sorted: &'f [File], path: &str) -> Option<&'f File> {
    sorted.binary_search_by(|file| (*file.path).cmp(path)).ok().map(|at| &sorted[at])
}

fn files_in<'f>(sorted: &'f [File], folder: &str) -> &'f [File] {
    let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
    let rest = &sorted[sorted.partition_point(|file| *file.path < *prefix)..];
    &rest[..rest.partition_point(|file| file.path.starts_with(&prefix))]
}
