//! The trees and files that git stores. A partial clone lacks some.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::{Arc, PoisonError};

use super::Git;
use crate::Error;
use crate::repo::{File, Location};

pub struct Entry {
    /// Relative to the root of the scan.
    pub path: String,
    pub id: String,
    pub kind: EntryKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum EntryKind {
    File,
    Link,
    Submodule,
}

impl Entry {
    /// `folder` is where the repository lies in the root of the scan.
    pub fn new(folder: &str, path: &str, mode: &str, id: &str) -> Self {
        let kind = match mode {
            "160000" => EntryKind::Submodule,
            "120000" => EntryKind::Link,
            _ => EntryKind::File,
        };
        let path = if folder.is_empty() { path.into() } else { format!("{folder}/{path}") };
        Self { path, id: id.into(), kind }
    }
}

#[derive(Default)]
pub struct Reader {
    /// Started when a file is first read.
    process: Option<Child>,
    /// The first by name of the files that could not be read.
    lacking: Option<String>,
}

impl Git {
    /// The entries of a commit, or only those at some paths. `folder` is put before each.
    pub(in crate::repo) fn entries(
        &self,
        commit: &str,
        folder: &str,
        paths: &[&str],
    ) -> Result<Vec<Entry>, Error> {
        let listed = self
            .run(&[&["ls-tree", "-rz", commit, "--"], paths].concat())
            .ok_or_else(|| self.incomplete(&format!("git cannot list the files of {commit}")))?;
        let entry = |line: &str| {
            let (about, path) = line.split_once('\t')?;
            let mut words = about.split(' ');
            Some(Entry::new(folder, path, words.next()?, words.nth(1)?))
        };
        Ok(listed.split('\0').filter_map(entry).collect())
    }

    /// The regular files among these entries.
    pub(in crate::repo) fn files<'e>(
        self: &Arc<Self>,
        entries: impl IntoIterator<Item = &'e Entry>,
    ) -> Vec<File> {
        let entries: Vec<_> =
            entries.into_iter().filter(|entry| entry.kind == EntryKind::File).collect();
        if entries.is_empty() {
            return Vec::new();
        }
        let sizes = self.sizes(&entries).unwrap_or_default();
        let mut sizes = sizes.lines().map(|size| size.parse().ok());
        let file = |entry: &Entry| File {
            path: entry.path.as_str().into(),
            // A file that the clone lacks must not pass for an empty one.
            size: sizes.next().flatten().unwrap_or(1),
            location: Location::Git(self.clone(), entry.id.clone()),
        };
        entries.into_iter().map(file).collect()
    }

    /// A line for each entry.
    fn sizes(&self, entries: &[&Entry]) -> Option<String> {
        let mut child = self.cat_file(&["--batch-check=%(objectsize)", "--buffer"]).ok()?;
        let mut input = child.stdin.take()?;
        let ids: String = entries.iter().flat_map(|entry| [&entry.id, "\n"]).collect();
        // Git stops reading while its output is not read.
        let result = std::thread::scope(|scope| {
            std::thread::Builder::new()
                .spawn_scoped(scope, move || input.write_all(ids.as_bytes()))
                .and(child.wait_with_output())
        });
        String::from_utf8(result.ok()?.stdout).ok()
    }

    fn cat_file(&self, flags: &[&str]) -> io::Result<Child> {
        let mut command = self.command();
        command.arg("cat-file").args(flags);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()
    }

    /// At most this many bytes of a file. A failure is remembered for [`Self::ensure_all_was_read`].
    pub(in crate::repo) fn read(
        &self,
        id: &str,
        path: &str,
        max_bytes: u64,
    ) -> io::Result<Vec<u8>> {
        let mut reader = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        let child = reader.process.take().map_or_else(|| self.cat_file(&["--batch"]), Ok);
        let answer = child.and_then(|mut child| {
            let answer = read_object(&mut child, id, max_bytes);
            // After an error the stream is out of sync, so the process cannot be reused.
            if answer.is_ok() {
                reader.process = Some(child)
            } else {
                terminate(child)
            }
            answer
        });
        let answer = answer.and_then(|bytes| bytes.ok_or(io::ErrorKind::NotFound.into()));
        if answer.is_err() && reader.lacking.as_deref().is_none_or(|first| path < first) {
            reader.lacking = Some(path.into());
        }
        answer
    }

    pub(in crate::repo) fn ensure_all_was_read(&self) -> Result<(), Error> {
        match &self.reader.lock().unwrap_or_else(PoisonError::into_inner).lacking {
            Some(path) => Err(self.incomplete(&format!("git cannot give the content of {path}"))),
            None => Ok(()),
        }
    }

    /// The error for an object that git should have.
    pub(super) fn incomplete(&self, what: &str) -> Error {
        let setting = r"^(remote\..*\.promisor|extensions\.partialclone)$";
        let advice = match self.run(&["config", "--get-regexp", setting]) {
            Some(_) => {
                "this is a partial clone and fieldtrace never fetches, so run `git fetch --refetch --no-filter`, or clone without a filter"
            }
            None => "the repository may be damaged, so run `git fsck`",
        };
        Error::Git(format!("{what}; {advice}"))
    }
}

/// `None` if git does not have the object.
fn read_object(child: &mut Child, id: &str, max_bytes: u64) -> io::Result<Option<Vec<u8>>> {
    let (input, output) =
        child.stdin.as_mut().zip(child.stdout.as_mut()).ok_or(io::ErrorKind::BrokenPipe)?;
    input.write_all(format!("{id}\n").as_bytes())?;
    let (mut output, mut header, mut bytes) = (BufReader::new(output), String::new(), Vec::new());
    output.read_line(&mut header)?;
    let size: u64 = match header.split_whitespace().nth(2).and_then(|size| size.parse().ok()) {
        Some(size) => size,
        None if header.ends_with(" missing\n") => return Ok(None),
        None => return Err(io::ErrorKind::UnexpectedEof.into()),
    };
    output.by_ref().take(size.min(max_bytes)).read_to_end(&mut bytes)?;
    // A line break follows the content. Git dies before it on a damaged object.
    let rest = size + 1 - bytes.len() as u64;
    if io::copy(&mut output.take(rest), &mut io::sink())? < rest {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(Some(bytes))
}

fn terminate(mut child: Child) {
    _ = child.kill();
    _ = child.wait();
}

impl Drop for Reader {
    fn drop(&mut self) {
        if let Some(child) = self.process.take() {
            terminate(child);
        }
    }
}
