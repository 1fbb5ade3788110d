//! CODEOWNERS, by GitHub's rules.

use std::cell::LazyCell;
use std::sync::Arc;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::index::Index;
use super::{File, Git, Origin, Repo, top_of, walk};
use crate::ledger::Text;
use crate::text::path;

const CODEOWNERS_PATHS: [&str; 3] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"];

#[derive(Default)]
pub struct Owners {
    globs: GlobSet,
    /// The owners of each glob.
    owners: Vec<Vec<Text>>,
    /// The root of the scan as the globs see it: empty, or with a `/` at its end.
    prefix: String,
}

impl Owners {
    /// Reads the file at the top of the git repository, where a forge looks. Without one, the root's own is used.
    pub fn read(repo: &Repo) -> Self {
        let own =
            || Some((CODEOWNERS_PATHS.iter().find_map(|path| repo.file(path))?, String::new()));
        let Some((file, prefix)) = above_root(repo).or_else(own) else { return Self::default() };
        file.read().map(|source| Self { prefix, ..Self::parse(&source.text) }).unwrap_or_default()
    }

    fn parse(text: &str) -> Self {
        let (mut globs, mut owners) = (GlobSetBuilder::new(), Vec::new());
        for line in text.lines() {
            let line = line.split('#').next().unwrap_or_default().replace("\\ ", "\0");
            let mut words = line.split_whitespace();
            let Some(pattern) = words.next() else { continue };
            let named: Vec<Text> = words.map(Text::from).collect();
            if !named.iter().all(|owner| owner.contains('@')) {
                continue;
            }
            for pattern in expand(&pattern.replace('\0', " ")) {
                if let Ok(glob) = GlobBuilder::new(&pattern).literal_separator(true).build() {
                    globs.add(glob);
                    owners.push(named.clone());
                }
            }
        }
        Self { globs: globs.build().unwrap_or_default(), owners, prefix: String::new() }
    }

    /// The last line that matches wins, even if it names nobody.
    pub fn for_path(&self, path: &str) -> &[Text] {
        let path = format!("{}{path}", self.prefix);
        self.globs.matches(path).into_iter().max().map_or(&[], |index| &self.owners[index])
    }
}

/// The CODEOWNERS of the repository of which the root is a subfolder, and the path of that subfolder.
fn above_root(repo: &Repo) -> Option<(File, String)> {
    let top = top_of(&repo.root).filter(|top| *top != repo.root)?;
    let file = match &repo.origin {
        Origin::Revision(revision) => {
            let git = Arc::new(Git::at(top));
            let files = git.files(&git.entries(revision.commit(), "", &CODEOWNERS_PATHS).ok()?);
            let at = |path: &&str| files.iter().find(|file| *file.path == **path).cloned();
            CODEOWNERS_PATHS.iter().find_map(at)
        }
        Origin::Checkout(_) => {
            let index = LazyCell::new(|| Index::read(top, "", &CODEOWNERS_PATHS).ok());
            CODEOWNERS_PATHS.iter().find_map(|path| {
                let on_disk = walk::folder(top, path::folder(path))
                    .and_then(|_| walk::file(top, top.join(path)));
                on_disk.or_else(|| index.as_ref()?.absent_file(top, path))
            })
        }
    };
    Some((file?, format!("{}/", walk::relative(top, &repo.root))))
}

/// The globs that one pattern stands for: the path itself, and all below it.
fn expand(pattern: &str) -> Vec<String> {
    let anchored = pattern.trim_end_matches('/').contains('/');
    let path = format!("{}{}", if anchored { "" } else { "**/" }, pattern.trim_matches('/'));
    let below = format!("{path}/**");
    match pattern {
        _ if pattern.ends_with("/*") => vec![path],
        _ if pattern.ends_with('/') => vec![below],
        _ => vec![path, below],
    }
}
