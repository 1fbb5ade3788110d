//! Where a command's ledger comes from: repositories to scan, and ledgers that were saved.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::Failure;
use crate::ledger::Ledger;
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
    scanning: Scanning,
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
    /// Follow the code of tests too
    #[arg(long)]
    include_tests: bool,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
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
            parts.extend(self.scanning.scan_all(&self.roots)?);
        }
        self.scanning.observed(merge(parts)?)
    }
}

impl Scanning {
    pub fn load(&self, roots: &[PathBuf]) -> Result<Ledger, Failure> {
        self.observed(merge(self.scan_all(roots)?)?)
    }

    fn observed(&self, mut ledger: Ledger) -> Result<Ledger, Failure> {
        crate::scan::observe(&mut ledger, &self.observed)?;
        Ok(ledger)
    }

    fn scan_all(&self, roots: &[PathBuf]) -> Result<Vec<(PathBuf, Ledger)>, Error> {
        let here = [PathBuf::from(".")];
        let roots = if roots.is_empty() { &here } else { roots };
        roots
            .iter()
            .map(|root| Ok((root.canonicalize().unwrap_or(root.clone()), self.scan(root)?)))
            .collect()
    }

    fn scan(&self, root: &Path) -> Result<Ledger, Error> {
        let mut options = Options {
            dialect: self.dialect.clone(),
            vars: self.vars.clone(),
            catalogs: self.catalogs.clone(),
            include_tests: self.include_tests,
            threads: self.threads.map(usize::from),
            ..Options::default()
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
        let ledger = crate::scan(root, &options);
        bar.finish_and_clear();
        ledger
    }
}

fn open(path: &Path) -> Result<Ledger, Failure> {
    let bytes = fs::read(path).map_err(|source| Error::Path { path: path.into(), source })?;
    let text = repo::decode(bytes).unwrap_or_default();
    Ledger::from_json(&text)
        .map_err(|error| format!("cannot open the ledger {}: {error}", path.display()).into())
}

/// Each part goes by its folder's or file's name, with as many folders as tell it from the others.
fn merge(parts: Vec<(PathBuf, Ledger)>) -> Result<Ledger, Failure> {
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
