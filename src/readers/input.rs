//! What every reader is given.

use std::path::PathBuf;
use std::sync::OnceLock;

use super::Discovery;
use super::shared::dialects::Dialects;
use super::shared::documents::{self, Document, Marker};
use crate::Error;
use crate::repo::{File, Repo};

/// The user's options that concern readers.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub dialect: Option<&'a str>,
    pub vars: &'a [(String, String)],
    pub catalogs: &'a [PathBuf],
    pub observed: &'a [PathBuf],
    pub include_tests: bool,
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
        let dialects = Dialects::new(options.dialect, &repo.config)?;
        Ok(Self { repo, options, dialects, files, markers, documents: OnceLock::new() })
    }

    /// The files that no earlier reader has claimed.
    pub fn unclaimed(&self, earlier: &Discovery) -> Vec<&'a File> {
        self.files.iter().filter(|file| !earlier.files.contains_key(&file.path)).collect()
    }

    /// The files that match some reader's marker. One may serve several readers, as a compose file
    /// that also creates topics does, so all get those that were unclaimed when the first asked.
    pub fn documents(&self, earlier: &Discovery) -> &[Document<'a>] {
        self.documents.get_or_init(|| {
            documents::find(&self.unclaimed(earlier), &self.markers, self.options.include_tests)
        })
    }
}
