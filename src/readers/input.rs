//! What every reader is given.

use std::path::PathBuf;
use std::sync::OnceLock;

use super::shared::dialects::Dialects;
use super::shared::documents::{self, Document, Marker};
use super::{Discovery, Use};
use crate::Error;
use crate::repo::{File, Repo};

/// The user's options that concern readers.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub dialect: Option<&'a str>,
    pub vars: &'a [(String, String)],
    pub target: Option<&'a str>,
    pub catalogs: &'a [PathBuf],
    pub observed: &'a [PathBuf],
    pub include_tests: bool,
    pub thorough: bool,
}

pub struct Input<'a> {
    pub repo: &'a Repo,
    pub options: Options<'a>,
    pub dialects: Dialects<'a>,
    files: &'a [File],
    markers: Vec<&'static Marker>,
    documents: OnceLock<Vec<Document<'a>>>,
}

impl<'a> Input<'a> {
    /// `files` are those to read, and `markers` those of all the readers that will run.
    pub fn new(
        repo: &'a Repo,
        files: &'a [File],
        mut options: Options<'a>,
        markers: Vec<&'static Marker>,
    ) -> Result<Self, Error> {
        options.include_tests |= repo.config.include_tests;
        options.thorough |= repo.config.thorough;
        let dialects = Dialects::new(options.dialect, &repo.config)?;
        Ok(Self { repo, options, dialects, files, markers, documents: OnceLock::new() })
    }

    /// The files that no earlier reader has claimed.
    pub fn unclaimed(&self, earlier: &Discovery) -> Vec<&'a File> {
        self.files.iter().filter(|file| !earlier.files.contains_key(&file.path)).collect()
    }

    /// The files that match some reader's marker, and that no earlier reader keeps for itself.
    pub fn documents(&self, earlier: &Discovery) -> Vec<&Document<'a>> {
        let all = self.documents.get_or_init(|| {
            documents::find(&self.unclaimed(earlier), &self.markers, self.options.include_tests)
        });
        let is_free = |document: &&Document| {
            matches!(earlier.files.get(&document.file.path), None | Some(Use::Shared))
        };
        all.iter().filter(is_free).collect()
    }
}
