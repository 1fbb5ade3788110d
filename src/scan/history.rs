//! The earlier versions of a schema file, followed back through its moves.

use std::sync::Arc;

use super::{Options, schemas};
use crate::ledger::{Contract, Text};
use crate::repo::{Config, Git, Repo};
use crate::text::path;
use crate::{Error, limits};

#[derive(Default)]
pub struct EarlierSchemas {
    /// Latest first, each with the commit that made it.
    pub versions: Vec<(Text, Vec<Contract>)>,
    pub is_complete: bool,
}

/// The versions that a file of a revision had before that one.
pub fn earlier_schemas(
    revision: &Repo,
    file: &str,
    options: &Options,
) -> Result<EarlierSchemas, Error> {
    let mut found = EarlierSchemas::default();
    let Some((git, start, file)) = revision.holder_of(file) else { return Ok(found) };
    let history =
        History { own: git, top: Arc::new(git.at_top()), prefix: git.prefix(), start, options };
    let (mut upto, mut file) = (start.to_owned(), history.prefix.clone() + file);
    for step in 0..limits::SCHEMA_VERSIONS {
        let Some(commit) = history.top.last_change(&upto, &file)? else {
            found.is_complete = !git.is_shallow();
            break;
        };
        let contracts = history.contracts(&commit, &file)?;
        let parent = history.top.first_parent(&commit);
        if let Some(parent) = &parent
            && !history.top.has_file(parent, &file)?
        {
            file = history.former_path(parent, &commit, &file, &contracts)?.unwrap_or(file);
        }
        if step > 0 {
            found.versions.push((commit.get(..10).unwrap_or(&commit).into(), contracts));
        }
        let Some(parent) = parent else {
            found.is_complete = !git.is_shallow();
            break;
        };
        upto = parent;
    }
    Ok(found)
}

/// Paths are from the top of the repository, since a file may have come from outside the scanned folder.
struct History<'a> {
    own: &'a Arc<Git>,
    top: Arc<Git>,
    /// The path of the scanned folder.
    prefix: String,
    start: &'a str,
    options: &'a Options,
}

impl History<'_> {
    fn contracts(&self, commit: &str, file: &str) -> Result<Vec<Contract>, Error> {
        let (git, file) = match file.strip_prefix(&self.prefix) {
            Some(inner) => (self.own, inner),
            None => (&self.top, file),
        };
        let mut contracts = self.all_contracts(git, commit, file)?;
        contracts.retain(|contract| *contract.at.file == *file);
        Ok(contracts)
    }

    /// Those of all files of the same kind as this one.
    fn all_contracts(
        &self,
        git: &Arc<Git>,
        commit: &str,
        like: &str,
    ) -> Result<Vec<Contract>, Error> {
        let repo = Repo::at_commit(git.folder(), git, commit, Some(&Config::default()))?;
        schemas(&repo, path::extension(like), self.options)
    }

    /// Where a file that `commit` added was before. Git's own guess goes by lines in common, which any two small
    /// schemas have and a reformatted one has not, so it comes last.
    fn former_path(
        &self,
        parent: &str,
        commit: &str,
        file: &str,
        contracts: &[Contract],
    ) -> Result<Option<String>, Error> {
        let of_its_kind = |mut files: Vec<String>| {
            files.retain(|other| path::extension(other) == path::extension(file));
            files
        };
        let deleted = of_its_kind(self.top.deleted_files(parent, commit)?);
        // A move may be a copy, and a deletion some commits later.
        let deleted_later = of_its_kind(self.top.deleted_files(parent, self.start)?);
        if deleted.is_empty() && deleted_later.is_empty() {
            return Ok(None);
        }
        let before = self.all_contracts(&self.top, parent, file)?;
        let has_same_schema = |other: &&String| {
            let mut its = before.iter().filter(|old| *old.at.file == ***other);
            its.any(|old| contracts.iter().any(|new| new.name == old.name))
        };
        // A file's name is usually its subject, and subjects may share a record's name.
        let has_same_name = |other: &&String| path::name(other) == path::name(file);
        let mut both = deleted.iter().chain(&deleted_later).filter(has_same_name);
        let moved = (both.find(has_same_schema))
            .or_else(|| deleted.iter().find(has_same_schema))
            .or_else(|| deleted.iter().find(has_same_name));
        match moved {
            Some(moved) => Ok(Some(moved.clone())),
            None => self.top.renamed_from(parent, commit, file),
        }
    }
}
