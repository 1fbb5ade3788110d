//! CODEOWNERS, by GitHub's rules.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::Repo;
use crate::ledger::Text;

const CODEOWNERS_PATHS: [&str; 3] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"];

#[derive(Default)]
pub struct Owners {
    globs: GlobSet,
    /// The owners of each glob.
    owners: Vec<Vec<Text>>,
}

impl Owners {
    pub fn read(repo: &Repo) -> Self {
        let file = CODEOWNERS_PATHS.iter().find_map(|path| repo.file(path));
        let source = file.and_then(|file| file.read().ok());
        source.map(|source| Self::parse(&source.text)).unwrap_or_default()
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
        Self { globs: globs.build().unwrap_or_default(), owners }
    }

    /// The last line that matches wins, even if it names nobody.
    pub fn for_path(&self, path: &str) -> &[Text] {
        self.globs.matches(path).into_iter().max().map_or(&[], |index| &self.owners[index])
    }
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
