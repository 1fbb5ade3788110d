//! The files that scripts include. Each runs in the session of the script that includes it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::ledger::{Gap, GapCode, Text};
use crate::limits;
use crate::readers::shared::rendered::{self, RenderedSql, Vars};
use crate::readers::shared::session::Includer;
use crate::readers::shared::statement::ScriptFile;
use crate::repo::Repo;
use crate::sql::{Include, Locator};
use crate::text::{Source, path};

/// The scripts of the repository, by their file names in lower case.
pub struct ScriptIndex<'a>(FxHashMap<String, Vec<&'a Arc<Source>>>);

impl<'a> ScriptIndex<'a> {
    pub fn new(sources: &'a [Arc<Source>]) -> Self {
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        for source in sources {
            by_name.entry(path::name(&source.path).to_lowercase()).or_default().push(source);
        }
        Self(by_name)
    }

    /// The client may run in any folder above the script, and a path may start with a variable.
    pub fn find(&self, from: &str, written: &str) -> Option<&'a Arc<Source>> {
        let written = with_extension(written).to_lowercase();
        let named = self.0.get(path::name(&written))?;
        let at = |path: String| named.iter().find(|source| source.path.eq_ignore_ascii_case(&path));
        let near =
            path::ancestors(from).filter_map(|folder| path::join(folder, &written)).find_map(at);
        let is_plain = |part: &&str| {
            !part.is_empty() && !part.starts_with('.') && !part.contains([':', '$', '&', '?', '~'])
        };
        let known: Vec<_> = written.rsplit('/').take_while(is_plain).collect();
        let ends_alike = |source: &&&Arc<Source>| {
            // A name alone does not show that a longer path leads into the repository.
            (known.len() < 2 || source.path.contains('/'))
                && source.path.rsplit('/').zip(&known).all(|(a, b)| a.eq_ignore_ascii_case(b))
        };
        let mut alike = named.iter().filter(ends_alike).filter(|source| *source.path != *from);
        near.or_else(|| alike.next().filter(|_| alike.next().is_none())).copied()
    }
}

fn with_extension(written: &str) -> String {
    if path::name(written).contains('.') { written.into() } else { format!("{written}.sql") }
}

/// Opens the files for one session.
pub struct Opener<'a> {
    pub repo: &'a Repo,
    pub scripts: &'a ScriptIndex<'a>,
    pub vars: &'a Vars,
    pub gaps: Vec<Gap>,
    /// How often each file was opened.
    pub opened: FxHashMap<Text, usize>,
}

impl Includer for Opener<'_> {
    fn open(&mut self, include: &Include, open: &[Arc<ScriptFile>]) -> Option<Arc<ScriptFile>> {
        let from = open.last()?;
        let mut report = |code, message, next| {
            self.gaps.push(Gap::new(code, from.position(include.offset), message, next))
        };
        let Some(source) = self.scripts.find(&from.source.path, &include.path) else {
            let mut paths = path::ancestors(&from.source.path)
                .filter_map(|folder| path::join(folder, &with_extension(&include.path)));
            // Another reader has any SQL file that is not among the scripts.
            match paths.find_map(|path| self.repo.listed_file(&path)) {
                Some(file) if file.has_extension(super::EXTENSIONS) => {}
                Some(_) => report(
                    GapCode::Unsupported,
                    "the file that this includes is not named as SQL, and is not read",
                    "give it the extension .sql",
                ),
                None => report(
                    GapCode::Boundary,
                    "the file that this includes is not found in the repository",
                    "add it, or write out its path",
                ),
            }
            return None;
        };
        // A template has several renderings, so it is read on its own.
        if rendered::has_jinja_tags(&source.text) {
            return None;
        }
        let count = self.opened.entry(source.path.clone()).or_default();
        let is_running = open.iter().any(|file| file.source.path == source.path);
        if is_running || open.len() >= limits::CALL_DEPTH || *count >= limits::REPEATED_INCLUDES {
            report(
                GapCode::Limit,
                "this file is included within itself, too deeply or too often",
                "read the script by hand",
            );
            return None;
        }
        *count += 1;
        let rendered = RenderedSql::with_vars(source, from.dialect, self.vars);
        Some(Arc::new(ScriptFile { rendered, ..ScriptFile::new(source.clone(), from.dialect) }))
    }
}
