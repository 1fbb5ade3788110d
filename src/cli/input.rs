//! Where a command's ledger comes from: repositories to scan, and ledgers that were saved.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::scan_args::{ScanArgs, ScanExtras};
use super::{Failure, roots};
use crate::ledger::{Ledger, Position};
use crate::repo::Git;
use crate::{Error, link};

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct Input {
    /// The repository to read [default: .]; repeat it for several
    #[arg(short = 'C', value_name = "PATH")]
    roots: Vec<PathBuf>,
    /// A ledger saved by `scan --format json`, in place of a scan; repeat it for several
    #[arg(long = "ledger", value_name = "FILE")]
    ledgers: Vec<PathBuf>,
    #[command(flatten)]
    pub scanning: ScanArgs,
    #[arg(skip)]
    chosen_roots: OnceLock<Vec<PathBuf>>,
}

impl Input {
    pub fn load(&self) -> Result<Ledger, Failure> {
        self.load_with(ScanExtras::default())
    }

    pub fn load_with(&self, extras: ScanExtras) -> Result<Ledger, Failure> {
        if self.roots.is_empty() && !self.ledgers.is_empty() {
            self.scanning.note_ignored_flags()?;
        }
        let mut parts = Vec::new();
        for path in &self.ledgers {
            parts.push((path.with_extension(""), open(path)?));
        }
        if !self.roots.is_empty() || parts.is_empty() {
            parts.extend(self.scanning.scan_all(self.chosen_roots(), extras)?);
        }
        self.scanning.finish(merge(parts)?)
    }

    pub fn title(&self) -> String {
        title(&self.scanned_roots(), &self.ledgers)
    }

    /// Chosen once, since choosing may print a note.
    fn chosen_roots(&self) -> &[PathBuf] {
        self.chosen_roots.get_or_init(|| roots::choose(&self.roots))
    }

    /// The folders that are scanned.
    pub fn scanned_roots(&self) -> Vec<PathBuf> {
        let is_all_saved = self.roots.is_empty() && !self.ledgers.is_empty();
        if is_all_saved { Vec::new() } else { self.chosen_roots().to_vec() }
    }

    /// The files that the flags name.
    pub fn named_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.ledgers.iter().chain(self.scanning.named_files())
    }

    pub fn revision(&self) -> Option<&str> {
        self.scanning.rev.as_deref()
    }

    pub fn reads_working_tree(&self) -> bool {
        self.revision().is_none() && !self.scanned_roots().is_empty()
    }

    /// The folders whose history a base is taken from.
    pub fn base_roots(&self) -> Result<Vec<PathBuf>, Failure> {
        if self.ledgers.len() > 1 || !self.ledgers.is_empty() && !self.roots.is_empty() {
            return Err("with several inputs of which some are saved, give --base a saved ledger of them all".into());
        }
        Ok(self.chosen_roots().to_vec())
    }

    /// Converts a path in the ledger to one relative to `root`, if it is under that root.
    pub fn relative_path<'p>(&self, root: &Path, path: &'p str) -> Option<&'p str> {
        if self.scanned_roots().len() + self.ledgers.len() < 2 {
            return Some(path);
        }
        let root = root.canonicalize().ok()?;
        path.match_indices('/')
            .find(|(at, _)| root.ends_with(&path[..*at]))
            .map(|(at, _)| &path[at + 1..])
    }

    /// The path from the top of the git repository to the one root, which is how a forge names files.
    pub fn git_prefix(&self) -> String {
        let [root] = self.chosen_roots() else { return String::new() };
        Git::open(root).map(|git| git.prefix()).unwrap_or_default()
    }

    /// Returns a function that reads a source line. A saved ledger's files may have changed, so
    /// they are not read.
    pub fn line_reader(&self) -> impl Fn(&Position) -> Option<String> {
        let roots = self.scanned_roots();
        let repos = std::cell::LazyCell::new(move || {
            roots
                .into_iter()
                .filter_map(|root| Some((self.scanning.open(&root).ok()?, root)))
                .collect::<Vec<_>>()
        });
        move |at| {
            let file = repos
                .iter()
                .find_map(|(repo, root)| repo.listed_file(self.relative_path(root, &at.file)?))?;
            file.read().ok()?.text.lines().nth(at.line.checked_sub(1)? as usize).map(String::from)
        }
    }
}

/// The names of these folders and ledgers.
pub fn title(roots: &[PathBuf], ledgers: &[PathBuf]) -> String {
    let saved = ledgers.iter().map(|path| path.with_extension(""));
    let paths = roots.iter().filter_map(|root| root.canonicalize().ok()).chain(saved);
    crate::report::phrases::join_limited(
        paths.filter_map(|path| Some(path.file_name()?.to_string_lossy().into_owned())),
        4,
    )
}

pub fn open(path: &Path) -> Result<Ledger, Failure> {
    let bytes = fs::read(path).map_err(|source| Error::Path { path: path.into(), source })?;
    let text = crate::text::decode(&bytes).unwrap_or_default();
    Ledger::from_json(&text)
        .map_err(|error| format!("cannot open the ledger {}: {error}", path.display()).into())
}

/// Merges ledgers. Each is named by the shortest suffix of its path that is unique.
pub fn merge(parts: Vec<(PathBuf, Ledger)>) -> Result<Ledger, Failure> {
    let ending = |path: &Path, length: usize| {
        let mut names: Vec<_> =
            path.iter().rev().take(length).map(|name| name.to_string_lossy()).collect();
        names.reverse();
        names.join("/")
    };
    let paths: Vec<_> = parts.iter().map(|(path, _)| path.clone()).collect();
    let named = parts.into_iter().map(|(path, ledger)| {
        let is_unique = |&length: &usize| {
            paths.iter().filter(|other| ending(other, length) == ending(&path, length)).count() == 1
        };
        let length = (1..=path.iter().count().max(1)).find(is_unique);
        let length = length.ok_or_else(|| format!("{} is given twice", path.display()))?;
        Ok((ending(&path, length), ledger))
    });
    Ok(link::merge(named.collect::<Result<_, Failure>>()?))
}
