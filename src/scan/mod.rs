//! A scan from start to finish, in four stages. Only here do the readers and the linker meet.

mod annotate;
mod discover;
mod history;
mod link;
mod snapshot;

use std::borrow::Borrow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::ledger::{Contract, Ledger, Text};
use crate::readers::{self, Reader};
use crate::repo::Repo;
use crate::{Error, limits};

pub(crate) use crate::readers::{EnclosingProject, changed_files, enclosing_project};
pub(crate) use history::earlier_schemas;

/// More workers than this gain little, and each reserves a large stack.
const MOST_THREADS: usize = 12;

/// How to scan. The default needs no setting.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// The dialect of all SQL, in place of what is configured or detected.
    pub dialect: Option<String>,
    /// Values for the placeholders of scripts, and for dbt's `var`, which reads each as YAML.
    pub vars: Vec<(String, String)>,
    /// Files that list a warehouse's columns: dbt's `catalog.json`, or a CSV of `information_schema.columns`.
    pub catalogs: Vec<PathBuf>,
    /// The dbt target to read. Without one, every target of the profile is read.
    pub target: Option<String>,
    /// Records of runs: OpenLineage events, and the results of dbt, Great Expectations and Soda.
    pub observed: Vec<PathBuf>,
    /// Whether the code of tests is followed too.
    pub include_tests: bool,
    /// Whether each endpoint of a large application gets as many steps as that of a small one.
    pub thorough: bool,
    /// How many threads to use. The result does not depend on it.
    pub threads: Option<usize>,
    /// The names of an earlier ledger, which are leads too wherever they still stand.
    pub(crate) former_names: Vec<Text>,
    /// Whether git is asked which commit the tree is.
    pub(crate) names_commit: bool,
    /// Whether the parts of each statement are kept, for saying what differs from another revision.
    pub(crate) keeps_outlines: bool,
    /// Told how many units of work are done, and of how many.
    pub(crate) progress: Option<Arc<dyn Fn(usize, usize) + Send + Sync>>,
}

/// Reads the repository, or the single file, at `path`. Nothing in it is run or changed.
pub fn scan(path: impl AsRef<Path>, options: &Options) -> Result<Ledger, Error> {
    let path = path.as_ref();
    scan_with(path, || Repo::open(path), options)
}

/// The same for any tree, which is opened on the scan's own threads.
pub(crate) fn scan_with<R: Borrow<Repo>>(
    root: &Path,
    open: impl FnOnce() -> Result<R, Error> + Send,
    options: &Options,
) -> Result<Ledger, Error> {
    on_threads(options, Some(root), || {
        let opened = open()?;
        let repo: &Repo = opened.borrow();
        let ledger = run_stages(repo, options);
        repo.ensure_all_was_read()?;
        ledger
    })
}

fn run_stages(repo: &Repo, options: &Options) -> Result<Ledger, Error> {
    let mut readers = readers::all();
    let (input, mut found) = discover::run(&mut readers, repo, &repo.files, options)?;
    let (mut ledger, skipped) = link::run(&mut readers, &input, &mut found, options);
    annotate::run(&mut ledger, repo);
    snapshot::run(&mut ledger, repo, found, skipped, options);
    ledger.redact();
    Ok(ledger)
}

/// Only the contracts that files of this extension hold.
fn schemas(repo: &Repo, extension: &str, options: &Options) -> Result<Vec<Contract>, Error> {
    let files: Vec<_> =
        repo.files.iter().filter(|file| file.has_extension(&[extension])).cloned().collect();
    let options = Options { include_tests: true, ..options.clone() };
    on_threads(&options, None, || {
        let reader: Box<dyn Reader> = Box::new(readers::Contracts);
        let (_, found) = discover::run(&mut [reader], repo, &files, &options)?;
        repo.ensure_all_was_read()?;
        Ok(found.ledger.contracts)
    })
}

fn on_threads<T: Send>(
    options: &Options,
    root: Option<&Path>,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> Result<T, Error> {
    let from_environment = || std::env::var("RAYON_NUM_THREADS").ok()?.parse().ok();
    let cores = || match root.is_some_and(crate::repo::is_small) {
        true => 1,
        false => std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS),
    };
    let threads =
        options.threads.or_else(from_environment).filter(|&count| count > 0).unwrap_or_else(cores);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(limits::STACK_BYTES)
        .build();
    pool.map_err(|error| Error::Threads(error.to_string()))?.install(work)
}

/// Holds records of runs against a ledger, as [`Options::observed`] does in a scan.
pub(crate) fn observe(ledger: &mut Ledger, files: &[PathBuf]) -> Result<(), Error> {
    if !files.is_empty() {
        let observed = readers::read_runs(files)?;
        crate::link::disconnect_systems(ledger);
        ledger.absorb(observed);
        crate::link::connect_systems(ledger);
        ledger.redact();
    }
    Ok(())
}
