//! A scan from start to finish. Only here do the readers and the linker meet.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ledger::{Contract, Coverage, DialectUse, Ledger, Position, Stamp, Text, remarks};
use crate::readers::dialects::{Choice, Dialects};
use crate::readers::{
    Discovery, Use, code, compose, contracts, dbt, documents, listing, migrations, runs, scripts,
    streams,
};
use crate::repo::yaml::Yaml;
use crate::repo::{File, Owners, Parts, Repo, Source, Unread, find_mentions};
use crate::{Error, limits, link};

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
    /// Records of runs: OpenLineage events, and the results of dbt, Great Expectations and Soda.
    pub observed: Vec<PathBuf>,
    /// Whether the code of tests is followed too.
    pub include_tests: bool,
    /// How many threads to use. The result does not depend on it.
    pub threads: Option<usize>,
    /// The names of an earlier ledger, which are leads too wherever they still stand.
    pub(crate) former_names: Vec<Text>,
    /// Whether git is asked which commit the tree is.
    pub(crate) names_commit: bool,
    /// Told how many units of work are done, and of how many.
    pub(crate) progress: Option<Arc<dyn Fn(usize, usize) + Send + Sync>>,
}

/// Reads the repository, or the single file, at `path`. Nothing in it is run or changed.
pub fn scan(path: impl AsRef<Path>, options: &Options) -> Result<Ledger, Error> {
    let path = path.as_ref();
    scan_with(path, || Repo::open(path), options)
}

/// The same for any tree, which is opened on the scan's own threads.
pub(crate) fn scan_with(
    root: &Path,
    open: impl FnOnce() -> Result<Repo, Error> + Send,
    options: &Options,
) -> Result<Ledger, Error> {
    on_threads(options, Some(root), || read(&open()?, options))
}

/// Only the contracts that files of this extension hold.
pub(crate) fn schemas(
    repo: &Repo,
    extension: &str,
    options: &Options,
) -> Result<Vec<Contract>, Error> {
    let files: Vec<_> = repo.files.iter().filter(|file| file.extension() == extension).collect();
    on_threads(options, None, || {
        Ok(contracts::discover(repo, &documents::find(&files, true), &mut Discovery::default()))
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
        let observed = runs::read(files)?;
        link::unjoin(ledger);
        ledger.add(observed);
        link::join(ledger);
    }
    Ok(())
}

fn read(repo: &Repo, options: &Options) -> Result<Ledger, Error> {
    let dialects = Dialects::new(options.dialect.as_deref(), &repo.config)?;
    let listings =
        options.catalogs.iter().map(|path| listing::read(path)).collect::<Result<Vec<_>, _>>()?;
    let observed = runs::read(&options.observed)?;
    let mut found = dbt::discover(repo, &dialects, options.vars.iter().map(var).collect());
    let unclaimed = |found: &Discovery| {
        repo.files.iter().filter(|file| !found.files.contains_key(&file.path)).collect::<Vec<_>>()
    };
    found.add(migrations::discover(repo, &unclaimed(&found), &dialects, &options.vars));
    let with_tests = options.include_tests || repo.config.include_tests;
    let documents = documents::find(&unclaimed(&found), with_tests);
    let servers = compose::read(&documents);
    let (mut connectors, declared) = streams::discover(&documents, &mut found);
    let contracts = contracts::discover(repo, &documents, &mut found);
    found.add(scripts::discover(
        repo,
        &unclaimed(&found),
        &dialects,
        &found.databases,
        &servers,
        &options.vars,
    ));
    found.add(code::discover(repo, &unclaimed(&found), &dialects, &found, with_tests)?);
    let progress = |done, all| options.progress.iter().for_each(|tell| tell(done, all));
    let link::Linked { mut ledger, unread, connectors: created } = link::link(
        found.scripts,
        listings.into_iter().flatten().chain(found.listings).collect(),
        &progress,
    );
    ledger
        .gaps
        .extend(found.gaps.into_iter().chain(repo.gaps.iter().chain(&servers.gaps).cloned()));
    link::keep_keys_plain(&mut ledger);
    connectors.extend(created);
    streams::add(&mut ledger, declared, connectors, &options.vars);
    ledger.contracts.extend(contracts);
    ledger.add(observed);
    let pending = &mut ledger.pending;
    pending.hosts = [servers.own, servers.used].concat();
    (pending.links, pending.addresses) = (repo.config.links.clone(), repo.config.addresses.clone());
    pending.policy = repo.config.policy.clone();
    for (system, dialect) in found.spoken {
        pending.dialects.entry(system).or_default().insert(dialect.name.into());
    }

    let owners = Owners::read(repo);
    for dataset in ledger.datasets.iter_mut().filter(|dataset| dataset.owners.is_empty()) {
        let said = dataset.description.as_deref().and_then(|text| remarks::value(text, "owner"));
        let listed = dataset.at.iter().flat_map(|at| owners.of(&at.file)).cloned();
        dataset.owners = said.map_or_else(|| listed.collect(), |owner| vec![owner.into()]);
    }
    for contract in ledger.contracts.iter_mut().filter(|contract| contract.owners.is_empty()) {
        contract.maintainers = owners.of(&contract.at.file).to_vec();
    }
    link::join(&mut ledger);
    let is_hidden = |file: &&File| found.files.get(&file.path) == Some(&Use::Hidden);
    let claimed: FxHashSet<_> = found
        .files
        .iter()
        .filter(|(_, use_)| **use_ != Use::Lead)
        .map(|(path, _)| path.clone())
        .collect();
    let mut unread = unread_text(repo, &claimed, unread);
    let code =
        |file| Some(Unread { file, parts: Parts::Sections(found.sections.remove(&file.path)?) });
    unread.extend(repo.files.iter().filter_map(code));
    unread.sort_by_key(|unread| &unread.file.path);
    let (mentions, own) = find_mentions(&unread, &ledger, &options.former_names);
    ledger.mentions = mentions;

    let digest = |file: &Text| Some((file.clone(), repo.digest(file)?));
    ledger.digests =
        Vec::from_iter(ledger.cited_files()).into_par_iter().filter_map(digest).collect();
    let is_read = |file: &Text| claimed.contains(file) || ledger.digests.contains_key(file);
    ledger.stamps = vec![
        options.names_commit.then(|| repo.stamp(&is_read)).flatten().unwrap_or_else(Stamp::plain),
    ];
    // A ledger or a page that is saved in the tree, or is about to be, must not change the next one.
    let counted = repo
        .files
        .iter()
        .filter(|file| file.size > 0 && !own.contains(&file.path) && !is_hidden(file));
    let (read, not_read) = counted.partition(|file| claimed.contains(&file.path));
    ledger.coverage =
        Coverage { dialects: uses(&found.dialects), read: kinds(read), not_read: kinds(not_read) };
    Ok(ledger)
}

/// What is not valid YAML is taken as it is written.
fn var((name, value): &(String, String)) -> (String, Yaml) {
    let source = Source::new("--var".into(), value.clone());
    (
        name.clone(),
        Yaml::parse(&source)
            .unwrap_or_else(|_| Yaml::text_at(value, &Position::start_of(&source.path))),
    )
}

/// The files that no reader claims, and the parts of the others that were stepped over.
fn unread_text<'a>(
    repo: &'a Repo,
    claimed: &FxHashSet<Text>,
    parts: Vec<(Text, Range<usize>)>,
) -> Vec<Unread<'a>> {
    let mut by_file = FxHashMap::<_, Vec<_>>::default();
    for (file, part) in parts {
        by_file.entry(file).or_default().push(part);
    }
    let unread = |file: &'a File| {
        let mut parts = by_file.remove(&file.path);
        if let Some(parts) = &mut parts {
            parts.sort_by_key(|part| (part.start, part.end));
            parts.dedup();
        }
        (parts.is_some() || !claimed.contains(&file.path))
            .then_some(Unread { file, parts: parts.map_or(Parts::All, Parts::Bytes) })
    };
    repo.files.iter().filter_map(unread).collect()
}

fn kinds(files: Vec<&File>) -> BTreeMap<Text, usize> {
    let mut counts = BTreeMap::new();
    for extension in files.into_iter().map(File::extension) {
        *counts
            .entry(if extension.is_empty() { "other".into() } else { extension.into() })
            .or_default() += 1;
    }
    counts
}

fn uses(choices: &[Choice]) -> Vec<DialectUse> {
    let mut counts = BTreeMap::<_, usize>::new();
    for choice in choices {
        *counts.entry((choice.dialect.name, choice.chosen_by)).or_default() += 1;
    }
    let used = |((name, by), files): ((&str, &str), _)| DialectUse {
        name: name.into(),
        chosen_by: by.into(),
        files,
    };
    let mut uses: Vec<_> = counts.into_iter().map(used).collect();
    uses.sort_by_key(|used| std::cmp::Reverse(used.files));
    uses
}
