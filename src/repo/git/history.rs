//! Commits: what a revision names, and how a file came to be.

use super::Git;
use crate::Error;

impl Git {
    pub fn is_shallow(&self) -> bool {
        self.run(&["rev-parse", "--is-shallow-repository"]).as_deref() == Some("true")
    }

    fn history_error(&self, what: String, advice: &str) -> Error {
        let deepen = "this clone is shallow, so run `git fetch --unshallow`, or check out with `fetch-depth: 0`";
        Error::Git(format!("{what}; {}", if self.is_shallow() { deepen } else { advice }))
    }

    pub fn resolve_commit(&self, revision: &str) -> Result<String, Error> {
        let name = format!("{revision}^{{commit}}");
        self.run(&["rev-parse", "--verify", "--quiet", "--end-of-options", &name]).ok_or_else(
            || {
                self.history_error(
                    format!("git knows no revision `{revision}`"),
                    "check its name with `git branch -a`, or get it with `git fetch`",
                )
            },
        )
    }

    /// The common ancestor of two revisions.
    fn merge_base(&self, base: &str, head: &str) -> Result<String, Error> {
        self.run(&["merge-base", &self.resolve_commit(base)?, &self.resolve_commit(head)?])
            .ok_or_else(|| {
                self.history_error(
                    format!("`{base}` and `{head}` have no commit in common"),
                    "name a revision of the same history",
                )
            })
    }

    /// What `head` is compared with: the merge base, or the empty tree for `HEAD` before the first commit.
    pub fn base_of(&self, base: &str, head: &str) -> Result<String, Error> {
        self.merge_base(base, head).or_else(|error| {
            let is_unborn = [base, head].iter().all(|name| ["HEAD", "@"].contains(name))
                && self.run(&["symbolic-ref", "--quiet", "HEAD"]).is_some()
                && self.run(&["rev-parse", "--verify", "--quiet", "HEAD"]).is_none();
            let empty_tree = || self.run(&["hash-object", "-t", "tree", "--stdin"]);
            is_unborn.then(empty_tree).flatten().ok_or(error)
        })
    }

    pub fn first_parent(&self, commit: &str) -> Option<String> {
        self.run(&["rev-parse", "--verify", "--quiet", &format!("{commit}^")])
    }

    /// The latest commit up to this one that has added, changed or deleted a file.
    pub fn last_change(&self, commit: &str, file: &str) -> Result<Option<String>, Error> {
        let found = self.ask_history(&["rev-list", "-1", "--first-parent", commit, "--", file])?;
        Ok(Some(found).filter(|found| !found.is_empty()))
    }

    pub fn has_file(&self, commit: &str, file: &str) -> Result<bool, Error> {
        Ok(!self.ask_history(&["ls-tree", commit, "--", file])?.is_empty())
    }

    /// The files of one commit that the other lacks, from the top of the repository.
    pub fn deleted_files(&self, old: &str, new: &str) -> Result<Vec<String>, Error> {
        let args = ["--no-renames", "--name-only", "--diff-filter=D"];
        Ok(self.diff(old, new, &args)?.split_terminator('\0').map(String::from).collect())
    }

    /// The file that was renamed to this one with next to no edit. Both are from the top of the repository.
    pub fn renamed_from(&self, old: &str, new: &str, file: &str) -> Result<Option<String>, Error> {
        let listed = self.diff(old, new, &["-M90%", "--name-status", "--diff-filter=R"])?;
        let words: Vec<_> = listed.split_terminator('\0').collect();
        Ok(words.chunks_exact(3).find(|rename| rename[2] == file).map(|rename| rename[1].into()))
    }

    fn diff(&self, old: &str, new: &str, flags: &[&str]) -> Result<String, Error> {
        self.ask_history(&[&["diff-tree", "-r", "-z"], flags, &[old, new]].concat())
    }

    fn ask_history(&self, args: &[&str]) -> Result<String, Error> {
        self.run(args).ok_or_else(|| self.incomplete("git cannot read the history of a file"))
    }
}
