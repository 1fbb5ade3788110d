//! Where a command's ledger comes from: repositories to scan, and ledgers that were saved.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::Failure;
use crate::ledger::{Ledger, Position, Text};
use crate::repo::{Git, Repo};
use crate::{Error, Options, link, repo, sql};

/// A scan that is over sooner than this shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(400);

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
    pub scanning: Scanning,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct Scanning {
    /// The SQL dialect, in place of the configured or detected one
    #[arg(long, value_name = "NAME", long_help = dialect_help())]
    dialect: Option<String>,
    /// A value for a placeholder in SQL or for dbt's `var`; repeat it for several
    #[arg(long = "var", value_name = "KEY=VALUE", value_parser = assignment)]
    vars: Vec<(String, String)>,
    /// The warehouse's columns: dbt's catalog.json, or a CSV of information_schema.columns
    #[arg(long = "catalog", value_name = "FILE")]
    catalogs: Vec<PathBuf>,
    /// A record of runs: OpenLineage events, dbt's run_results.json or sources.json, or the
    /// results of Great Expectations or Soda; repeat it for several
    #[arg(long, value_name = "FILE")]
    observed: Vec<PathBuf>,
    /// Read this commit straight from git, in place of the working tree
    #[arg(long, value_name = "REV")]
    rev: Option<String>,
    /// Follow the code of tests too
    #[arg(long)]
    include_tests: bool,
    /// How many threads to use [default: one for each core, or for a small tree one]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
}

/// What only some commands need of a scan.
#[derive(Clone, Copy, Default)]
pub struct Extras<'a> {
    /// More names for leads.
    pub former: &'a [Text],
    /// Whether git is asked which commit this is.
    pub commit: bool,
}

impl Extras<'_> {
    pub fn commit_if(commit: bool) -> Self {
        Self { commit, ..Self::default() }
    }
}

pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(key, value)| (key.trim().into(), value.into()))
        .ok_or("write it as KEY=VALUE")
}

fn dialect_help() -> String {
    let names: Vec<_> = sql::Dialect::names().collect();
    format!("The SQL dialect, in place of the configured or detected one: {}", names.join(", "))
}

impl Input {
    pub fn load(&self) -> Result<Ledger, Failure> {
        self.load_with(Extras::default())
    }

    pub fn load_with(&self, extras: Extras) -> Result<Ledger, Failure> {
        let Scanning { dialect, vars, catalogs, .. } = &self.scanning;
        let shapes_scan = dialect.is_some() || !vars.is_empty() || !catalogs.is_empty();
        if shapes_scan && self.roots.is_empty() && !self.ledgers.is_empty() {
            dialect.as_deref().map(sql::Dialect::named).transpose()?;
            super::tell("note", "--dialect, --var and --catalog do not change a saved ledger");
        }
        let mut parts = Vec::new();
        for path in &self.ledgers {
            parts.push((path.with_extension(""), open(path)?));
        }
        if !self.roots.is_empty() || parts.is_empty() {
            parts.extend(self.scanning.scan_all(&self.roots, extras)?);
        }
        self.scanning.finish(merge(parts)?)
    }

    pub fn title(&self) -> String {
        title(&self.trees(), &self.ledgers)
    }

    /// The folders that are scanned.
    fn trees(&self) -> Vec<PathBuf> {
        if self.ledgers.is_empty() { or_here(&self.roots) } else { self.roots.clone() }
    }

    pub fn revision(&self) -> Option<&str> {
        self.scanning.rev.as_deref()
    }

    /// The folders whose history a base is taken from.
    pub fn base_roots(&self) -> Result<Vec<PathBuf>, Failure> {
        if self.ledgers.len() > 1 || !self.ledgers.is_empty() && !self.roots.is_empty() {
            return Err("with several inputs of which some are saved, give --base a saved ledger of them all".into());
        }
        Ok(or_here(&self.roots))
    }

    /// A path of the ledger as it is below this root, if it is there.
    pub fn within<'p>(&self, root: &Path, path: &'p str) -> Option<&'p str> {
        if self.roots.len() + self.ledgers.len() < 2 {
            return Some(path);
        }
        let root = root.canonicalize().ok()?;
        path.match_indices('/')
            .find(|(at, _)| root.ends_with(&path[..*at]))
            .map(|(at, _)| &path[at + 1..])
    }

    /// The path from the top of the git repository to the one root, which is how a forge names files.
    pub fn prefix(&self) -> String {
        let git = or_here(&self.roots)
            .pop()
            .filter(|_| self.roots.len() < 2)
            .and_then(|root| Git::open(&root).ok());
        git.map(|git| git.prefix()).unwrap_or_default()
    }

    /// Gives the text of a line. A saved ledger's files may have changed since, so they are not read.
    pub fn lines(&self) -> impl Fn(&Position) -> Option<String> {
        let roots = self.trees();
        let repos = std::cell::LazyCell::new(move || {
            roots
                .into_iter()
                .filter_map(|root| Some((self.scanning.open(&root).ok()?, root)))
                .collect::<Vec<_>>()
        });
        move |at| {
            let file =
                repos.iter().find_map(|(repo, root)| repo.listed(self.within(root, &at.file)?))?;
            file.read().ok()?.text.lines().nth(at.line.checked_sub(1)? as usize).map(String::from)
        }
    }
}

impl Scanning {
    pub fn load(&self, roots: &[PathBuf], extras: Extras) -> Result<Ledger, Failure> {
        self.finish(merge(self.scan_all(roots, extras)?)?)
    }

    fn finish(&self, mut ledger: Ledger) -> Result<Ledger, Failure> {
        // What is done with the ledger heeds --threads too. A second ledger finds the pool made.
        _ = self
            .threads
            .map(|count| rayon::ThreadPoolBuilder::new().num_threads(count.into()).build_global());
        crate::scan::observe(&mut ledger, &self.observed)?;
        crate::analysis::check::unmatched(&ledger)
            .iter()
            .for_each(|line| super::tell("warning", line));
        Ok(ledger)
    }

    fn scan_all(&self, roots: &[PathBuf], extras: Extras) -> Result<Vec<(PathBuf, Ledger)>, Error> {
        let scan = |root: PathBuf| {
            let ledger = self.scan_with(&root, || self.open(&root), extras)?;
            Ok((root.canonicalize().unwrap_or(root), ledger))
        };
        or_here(roots).into_iter().map(scan).collect()
    }

    pub fn open(&self, root: &Path) -> Result<Repo, Error> {
        let Some(revision) = &self.rev else { return Repo::open(root) };
        let git = Arc::new(Git::open(root)?);
        Repo::at(root, &git, &git.commit(revision)?, None)
    }

    pub fn options(&self) -> Options {
        Options {
            dialect: self.dialect.clone(),
            vars: self.vars.clone(),
            catalogs: self.catalogs.clone(),
            include_tests: self.include_tests,
            threads: self.threads.map(usize::from),
            ..Options::default()
        }
    }

    pub fn scan_with(
        &self,
        root: &Path,
        open: impl FnOnce() -> Result<Repo, Error> + Send,
        extras: Extras,
    ) -> Result<Ledger, Error> {
        let mut options = Options {
            former_names: extras.former.to_vec(),
            names_commit: extras.commit,
            ..self.options()
        };
        let bar = ProgressBar::hidden();
        if io::stderr().is_terminal() {
            let (bar, started) = (bar.clone(), Instant::now());
            bar.set_style(
                ProgressStyle::with_template("reading {bar:30} {pos}/{len}")
                    .unwrap_or(ProgressStyle::default_bar()),
            );
            options.progress = Some(Arc::new(move |done, all| {
                if started.elapsed() > PATIENCE {
                    if bar.is_hidden() {
                        bar.set_draw_target(ProgressDrawTarget::stderr());
                    }
                    bar.set_length(all as u64);
                    bar.set_position(done as u64);
                }
            }));
        }
        let ledger = crate::scan::scan_with(root, open, &options);
        bar.finish_and_clear();
        ledger
    }
}

pub fn or_here(roots: &[PathBuf]) -> Vec<PathBuf> {
    if roots.is_empty() { vec![".".into()] } else { roots.to_vec() }
}

/// The names of these folders and ledgers.
pub fn title(roots: &[PathBuf], ledgers: &[PathBuf]) -> String {
    let saved = ledgers.iter().map(|path| path.with_extension(""));
    let paths = roots.iter().filter_map(|root| root.canonicalize().ok()).chain(saved);
    crate::report::words::some(
        paths.filter_map(|path| Some(path.file_name()?.to_string_lossy().into_owned())),
        4,
    )
}

pub fn open(path: &Path) -> Result<Ledger, Failure> {
    let bytes = fs::read(path).map_err(|source| Error::Path { path: path.into(), source })?;
    let text = repo::decode(bytes).unwrap_or_default();
    Ledger::from_json(&text)
        .map_err(|error| format!("cannot open the ledger {}: {error}", path.display()).into())
}

/// Each part goes by its folder's or file's name, with as many folders as tell it from the others.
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
