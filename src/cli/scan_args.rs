//! The flags of a scan, and running one with them.

use super::Failure;
use super::input::merge;
use crate::ledger::{Ledger, Text};
use crate::repo::{Git, Repo};
use crate::{Error, Options, sql};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::borrow::Borrow;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A scan that is over sooner than this shows no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_millis(400);

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct ScanArgs {
    /// The SQL dialect, in place of the configured or detected one
    #[arg(long, value_name = "NAME", long_help = dialect_help())]
    dialect: Option<String>,
    /// A value for a placeholder in SQL or for dbt's `var`; repeat it for several
    #[arg(long = "var", value_name = "KEY=VALUE", value_parser = parse_key_value)]
    vars: Vec<(String, String)>,
    /// Read dbt projects for this target alone [default: every target]
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// The warehouse's columns: dbt's catalog.json, or a CSV of information_schema.columns
    #[arg(long = "catalog", value_name = "FILE")]
    catalogs: Vec<PathBuf>,
    /// A record of runs: OpenLineage events, dbt's run_results.json or sources.json, or the
    /// results of Great Expectations or Soda; repeat it for several
    #[arg(long, value_name = "FILE")]
    observed: Vec<PathBuf>,
    /// Read this commit straight from git, in place of the working tree
    #[arg(long, value_name = "REV")]
    pub rev: Option<String>,
    /// Follow the code of tests too
    #[arg(long)]
    include_tests: bool,
    /// Follow a large application's code further, which takes several times as long
    #[arg(long)]
    thorough: bool,
    /// How many threads to use [default: one for each core, or for a small tree one]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
}

/// Scan options that only some commands need.
#[derive(Clone, Copy, Default)]
pub struct ScanExtras<'a> {
    /// Names from the base ledger, which are also searched for leads.
    pub former_names: &'a [Text],
    /// Whether git is asked which commit this is.
    pub needs_commit: bool,
    /// Whether it is compared with another revision that is scanned too.
    pub keeps_outlines: bool,
}

impl ScanExtras<'_> {
    pub fn commit_if(commit: bool) -> Self {
        Self { needs_commit: commit, ..Self::default() }
    }
}

pub fn parse_key_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(key, value)| (key.trim().into(), value.into()))
        .ok_or("write it as KEY=VALUE")
}

fn dialect_help() -> String {
    let names: Vec<_> = sql::Dialect::names().collect();
    format!("The SQL dialect, in place of the configured or detected one: {}", names.join(", "))
}

impl ScanArgs {
    /// Prints a note if flags were given that have no effect on a saved ledger.
    pub fn note_ignored_flags(&self) -> Result<(), Error> {
        if self.dialect.is_some()
            || self.target.is_some()
            || !self.vars.is_empty()
            || !self.catalogs.is_empty()
        {
            self.dialect.as_deref().map(sql::Dialect::named).transpose()?;
            super::print_diagnostic(
                "note",
                "--dialect, --var, --target and --catalog do not change a saved ledger",
            );
        }
        Ok(())
    }

    pub fn named_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.catalogs.iter().chain(&self.observed)
    }

    pub fn load(&self, roots: &[PathBuf], extras: ScanExtras) -> Result<Ledger, Failure> {
        self.finish(merge(self.scan_all(roots, extras)?)?)
    }

    pub fn finish(&self, mut ledger: Ledger) -> Result<Ledger, Failure> {
        // `--threads` also limits the analysis. For a second ledger the pool already exists, so the
        // error is ignored.
        if let Some(count) = self.threads {
            _ = rayon::ThreadPoolBuilder::new().num_threads(count.into()).build_global();
        }
        crate::scan::observe(&mut ledger, &self.observed)?;
        for line in &crate::analysis::check::unmatched_patterns(&ledger) {
            super::print_diagnostic("warning", line);
        }
        Ok(ledger)
    }

    pub fn scan_all(
        &self,
        roots: &[PathBuf],
        extras: ScanExtras,
    ) -> Result<Vec<(PathBuf, Ledger)>, Error> {
        let scan = |root: PathBuf| {
            let ledger = self.scan_with(&root, || self.open(&root), extras)?;
            Ok((root.canonicalize().unwrap_or(root), ledger))
        };
        roots.iter().cloned().map(scan).collect()
    }

    pub fn open(&self, root: &Path) -> Result<Repo, Error> {
        let Some(revision) = &self.rev else { return Repo::open(root) };
        let git = Arc::new(Git::open(root)?);
        Repo::at_commit(root, &git, &git.resolve_commit(revision)?, None)
    }

    pub fn options(&self) -> Options {
        Options {
            dialect: self.dialect.clone(),
            vars: self.vars.clone(),
            target: self.target.clone(),
            catalogs: self.catalogs.clone(),
            include_tests: self.include_tests,
            thorough: self.thorough,
            threads: self.threads.map(usize::from),
            ..Options::default()
        }
    }

    pub fn scan_with<R: Borrow<Repo>>(
        &self,
        root: &Path,
        open: impl FnOnce() -> Result<R, Error> + Send,
        extras: ScanExtras,
    ) -> Result<Ledger, Error> {
        let mut options = Options {
            former_names: extras.former_names.to_vec(),
            names_commit: extras.needs_commit,
            keeps_outlines: extras.keeps_outlines,
            ..self.options()
        };
        let bar = ProgressBar::hidden();
        if io::stderr().is_terminal() {
            let bar = bar.clone();
            let started = Instant::now();
            bar.set_style(
                ProgressStyle::with_template("reading {bar:30} {pos}/{len}")
                    .unwrap_or(ProgressStyle::default_bar()),
            );
            options.progress = Some(Arc::new(move |done, all| {
                if started.elapsed() > PROGRESS_DELAY {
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
