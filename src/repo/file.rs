//! One file of a tree, on disk or in git, and lists of them that are sorted by path.

use std::fs;
use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use super::Git;
use crate::ledger::{Gap, GapCode, Position, Text};
use crate::limits;
use crate::text::{Source, decode, path};

#[derive(Clone)]
pub struct File {
    /// Relative to the root, with `/` between folders.
    pub path: Text,
    pub size: u64,
    pub(super) location: Location,
}

#[derive(Clone)]
pub(super) enum Location {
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

    /// Compares files that are not text. Past the size that is read at all, only their sizes count.
    pub fn has_same_bytes(&self, other: &Self) -> bool {
        let bytes = |file: &Self| file.bytes(limits::FILE_BYTES).ok();
        self.size == other.size && (self.size > limits::FILE_BYTES || bytes(self) == bytes(other))
    }

    /// Lines end in LF, since git may check a file out with other line ends than it stores.
    fn text(&self, max_bytes: u64) -> Result<String, Box<Gap>> {
        let text = decode(&self.bytes(max_bytes)?).ok_or_else(|| {
            let next = "save it as UTF-8, or exclude it in fieldtrace.toml";
            self.gap(GapCode::Unreadable, "the file is not text".into(), next)
        })?;
        Ok(if text.contains('\r') { text.replace("\r\n", "\n") } else { text })
    }

    pub(super) fn bytes(&self, max_bytes: u64) -> Result<Vec<u8>, Box<Gap>> {
        let read = match &self.location {
            Location::Disk(path) => {
                let mut bytes = Vec::with_capacity(self.size.min(max_bytes) as usize + 1);
                fs::File::open(path)
                    .and_then(|file| file.take(max_bytes).read_to_end(&mut bytes))
                    .map(|_| bytes)
            }
            Location::Git(git, id) => git.read(id, &self.path, max_bytes),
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

pub fn find_file<'f>(sorted: &'f [File], path: &str) -> Option<&'f File> {
    sorted.binary_search_by(|file| (*file.path).cmp(path)).ok().map(|at| &sorted[at])
}

pub fn files_in<'f>(sorted: &'f [File], folder: &str) -> &'f [File] {
    let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
    let rest = &sorted[sorted.partition_point(|file| *file.path < *prefix)..];
    &rest[..rest.partition_point(|file| file.path.starts_with(&prefix))]
}
