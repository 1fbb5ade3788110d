//! Where bytes come from: the files of a working tree, their text, and the tree's settings.

mod config;
mod decode;
mod mentions;
mod owners;
mod source;
mod walk;
pub mod yaml;

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

pub use config::{Config, Models};
pub use decode::decode;
pub use mentions::{Parts, Unread, find_mentions};
pub use owners::Owners;
pub use source::Source;

use crate::ledger::{Gap, GapCode, Position, Text};
use crate::{Error, limits};

/// A tree of files. Nothing outside its root is ever opened.
pub struct Repo {
    root: PathBuf,
    pub config: Config,
    /// Regular files that are neither ignored nor excluded, sorted by path.
    pub files: Vec<File>,
    /// Parts of the tree that could not be listed.
    pub gaps: Vec<Gap>,
}

#[derive(Clone)]
pub struct File {
    /// Relative to the root, with `/` between folders.
    pub path: Text,
    pub size: u64,
    /// Kept beside `path`, which cannot hold a name that is not Unicode.
    location: PathBuf,
    /// A link out of the tree, a pipe or a device: listed, and never opened.
    special: bool,
}

impl File {
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn stem(&self) -> &str {
        self.name().rsplit_once('.').map_or(self.name(), |(stem, _)| stem)
    }

    pub fn folder(&self) -> &str {
        self.path.rsplit_once('/').map_or("", |(folder, _)| folder)
    }

    /// In lower case, and empty if there is none.
    pub fn extension(&self) -> String {
        let named = self.name().rsplit_once('.').filter(|(stem, _)| !stem.is_empty());
        named.map(|(_, extension)| extension.to_ascii_lowercase()).unwrap_or_default()
    }

    /// The file's text, or the gap that stands for it.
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

    fn text(&self, most: u64) -> Result<String, Box<Gap>> {
        decode(self.bytes(most)?).ok_or_else(|| {
            let next = "save it as UTF-8, or exclude it in fieldtrace.toml";
            self.gap(GapCode::Unreadable, "the file is not text".into(), next)
        })
    }

    fn bytes(&self, most: u64) -> Result<Vec<u8>, Box<Gap>> {
        if self.special {
            let message = "this is not a regular file inside the repository".into();
            return Err(self.gap(GapCode::Unreadable, message, "put the file itself here"));
        }
        let mut bytes = Vec::with_capacity(self.size.min(most) as usize + 1);
        match fs::File::open(&self.location).and_then(|f| f.take(most).read_to_end(&mut bytes)) {
            Ok(_) => Ok(bytes),
            Err(error) => {
                let message = format!("the file cannot be opened: {}", error.kind());
                Err(self.gap(GapCode::Unreadable, message, "make it readable"))
            }
        }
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
            return Ok(Self { root: folder, config: Config::default(), files, gaps: Vec::new() });
        }
        fs::read_dir(&root).map_err(cannot)?;
        let config = match walk::file(&root, root.join(Config::FILE)) {
            Some(file) => Config::read(&file)?,
            None => Config::default(),
        };
        let (files, gaps) = walk::tree(&root, &config);
        Ok(Self { root, config, files, gaps })
    }

    pub fn listed(&self, path: &str) -> Option<&File> {
        self.files.binary_search_by(|file| (*file.path).cmp(path)).ok().map(|at| &self.files[at])
    }

    /// The listed files below a folder.
    pub fn files_in(&self, folder: &str) -> &[File] {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let rest = &self.files[self.files.partition_point(|file| *file.path < *prefix)..];
        &rest[..rest.partition_point(|file| file.path.starts_with(&prefix))]
    }

    /// The files below a folder, even if they are ignored.
    pub fn unlisted_files(&self, folder: &str) -> Vec<File> {
        self.folder(folder)
            .map(|location| walk::all(&self.root, &location, &self.config))
            .unwrap_or_default()
    }

    /// The folders in a folder, even if they are ignored.
    pub fn subfolders(&self, folder: &str) -> Vec<String> {
        let entries = self
            .folder(folder)
            .and_then(|location| fs::read_dir(location).ok())
            .into_iter()
            .flatten()
            .flatten();
        let mut paths: Vec<_> =
            entries.filter_map(|entry| join_path(folder, entry.file_name().to_str()?)).collect();
        paths.retain(|path| self.folder(path).is_some() && !self.config.excludes(path));
        paths.sort();
        paths
    }

    /// Where a folder is, if no link lies on the way to it.
    fn folder(&self, path: &str) -> Option<PathBuf> {
        let location = self.root.join(path);
        (location.is_dir() && location.canonicalize().ok()? == location).then_some(location)
    }

    /// The file at this path, even if it is ignored.
    pub fn file(&self, path: &str) -> Option<File> {
        let location = self.root.join(path);
        let inside = location.parent()?.canonicalize().ok()?.starts_with(&self.root);
        inside.then(|| walk::file(&self.root, location))?
    }
}

/// A path below the root. `None` if it would lead outside.
pub fn join_path(folder: &str, relative: &str) -> Option<String> {
    (!relative.starts_with(['/', '\\']) && !relative.contains(':')).then_some(())?;
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}
