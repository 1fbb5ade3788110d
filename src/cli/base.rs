//! Loads the ledger for `--base`: a saved one, or a scan of a revision's merge base, read straight from git.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::civil::Date;
use rustc_hash::FxHashMap;

use super::Failure;
use super::input::{self, Input};
use super::scan_args::ScanExtras;
use crate::analysis::check::{self, Baseline, CheckResult, schemas};
use crate::analysis::impact::{self, Impact};
use crate::ledger::{Ledger, Text};
use crate::repo::{self, Git, Repo};
use crate::text::path;
use crate::{Error, limits, link, scan};

pub struct Comparison {
    pub base: Ledger,
    pub head: Ledger,
    /// Empty for a saved ledger.
    trees: Vec<BaseTree>,
}

/// The base's files under one root.
struct BaseTree {
    root: PathBuf,
    repo: Repo,
}

pub fn load(input: &Input, base: &str) -> Result<Comparison, Failure> {
    let path = Path::new(base);
    if path.is_file() || path.extension().is_some_and(|kind| kind == "json") {
        return with_head(input, input::open(path)?, Vec::new());
    }
    load_revision(input, base)
}

/// Never takes `base` for a file.
pub fn load_revision(input: &Input, base: &str) -> Result<Comparison, Failure> {
    let (mut parts, mut trees) = (Vec::new(), Vec::new());
    for root in input.base_roots()? {
        let repo = open_base(input, &root, base)?;
        let extras = ScanExtras { keeps_outlines: true, ..ScanExtras::default() };
        let ledger = input.scanning.scan_with(&root, || Ok(&repo), extras)?;
        parts.push((root.canonicalize().unwrap_or(root.clone()), ledger));
        trees.push(BaseTree { root, repo });
    }
    with_head(input, input::merge(parts)?, trees)
}

fn with_head(input: &Input, base: Ledger, trees: Vec<BaseTree>) -> Result<Comparison, Failure> {
    let fields = base
        .datasets
        .iter()
        .flat_map(|dataset| dataset.fields.iter().map(|field| &field.name).chain([&dataset.name]));
    let names: rustc_hash::FxHashSet<_> = fields.cloned().collect();
    let extras = ScanExtras {
        former_names: &Vec::from_iter(names),
        needs_commit: false,
        keeps_outlines: !trees.is_empty(),
    };
    let head = input.load_with(extras)?;
    repo::ensure_submodules_compare(&base, &head)?;
    Ok(Comparison { base, head, trees })
}

/// The tree of the merge base, to be read with the head's scan settings.
fn open_base(input: &Input, root: &Path, base: &str) -> Result<Repo, Error> {
    let git = Arc::new(Git::open(root)?);
    let commit = git.base_of(base, input.revision().unwrap_or("HEAD"))?;
    let like = match input.revision() {
        Some(revision) => Repo::at_commit(root, &git, &git.resolve_commit(revision)?, None)?.config,
        None => Repo::config_in(root)?,
    };
    let mut repo = Repo::at_commit(root, &git, &commit, Some(&like))?;
    if input.reads_working_tree() {
        git.ensure_checked_out()?;
        repo::ensure_submodules_updated(&git, &commit, &like)?;
        repo.read_converted_files_from_disk();
    }
    Ok(repo)
}

impl Comparison {
    pub fn impact(&self, input: &Input) -> Result<Impact<'_>, Failure> {
        // With a saved ledger on either side, there are no two trees to compare.
        if self.trees.is_empty() || input.scanned_roots().is_empty() {
            return Ok(impact::impact(&self.base, &self.head));
        }
        let mut files = Vec::new();
        for BaseTree { root, repo } in &self.trees {
            let is_its =
                |name: &&Text| root.canonicalize().is_ok_and(|root| root.ends_with(&***name));
            let prefix = self.head.pending.roots.iter().find(is_its).map_or("", |name| name);
            for mut file in scan::changed_files(repo, &input.scanning.open(root)?) {
                file.path = path::join(prefix, &file.path).map_or(file.path, Text::from);
                files.push(file);
            }
        }
        Ok(impact::of_trees(&self.base, &self.head, Some(&files)))
    }

    pub fn check<'l>(
        &'l self,
        input: &Input,
        impact: &Impact<'l>,
        today: Date,
    ) -> Result<CheckResult<'l>, Failure> {
        let base = Baseline {
            impact,
            history: &self.schema_history(input)?,
            with_head_policy: &self.base_with_head_policy(),
            had_file: &|file| self.had_file(input, file),
        };
        Ok(check::check(&self.head, Some(base), today))
    }

    /// The base under the head's tags and rules, so that a new rule does not fail on old code. Its own exceptions stay.
    fn base_with_head_policy(&self) -> std::borrow::Cow<'_, Ledger> {
        let exceptions = self.base.pending.policy.exceptions.clone();
        let policy =
            crate::ledger::policy::Policy { exceptions, ..self.head.pending.policy.clone() };
        if policy == self.base.pending.policy {
            return std::borrow::Cow::Borrowed(&self.base);
        }
        let mut judged = self.base.clone();
        link::disconnect_systems(&mut judged);
        judged.pending.policy = policy;
        link::connect_systems(&mut judged);
        std::borrow::Cow::Owned(judged)
    }

    /// The base's tree that a path of the ledger lies in, and the path within it.
    fn tree_of<'p>(&self, input: &Input, file: &'p str) -> Option<(&Repo, &'p str)> {
        self.trees
            .iter()
            .find_map(|tree| Some((&tree.repo, input.relative_path(&tree.root, file)?)))
    }

    /// Whether the base's tree has this file. A saved ledger has no tree.
    fn had_file(&self, input: &Input, file: &str) -> bool {
        self.tree_of(input, file).is_some_and(|(repo, path)| repo.listed_file(path).is_some())
    }

    /// The earlier versions of each changed schema whose mode is transitive.
    fn schema_history(&self, input: &Input) -> Result<schemas::History, Failure> {
        let mut all = FxHashMap::default();
        for file in schemas::files_needing_history(&self.base, &self.head) {
            let Some((base, path)) = self.tree_of(input, &file) else {
                super::print_diagnostic(
                    "note",
                    &format!(
                        "a saved ledger has no history, so only the last version of {file} is checked"
                    ),
                );
                continue;
            };
            let earlier = scan::earlier_schemas(base, path, &input.scanning.options())?;
            if !earlier.is_complete {
                super::print_diagnostic(
                    "note",
                    &format!(
                        "not every earlier version of {file} is checked: the clone is shallow, or there are more than {}",
                        limits::SCHEMA_VERSIONS
                    ),
                );
            }
            let mut versions = earlier.versions;
            for contract in versions.iter_mut().flat_map(|(_, contracts)| contracts) {
                contract.at.file = file.clone();
            }
            all.insert(file.clone(), versions);
        }
        Ok(all)
    }
}
