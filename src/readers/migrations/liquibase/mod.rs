//! Liquibase's changelogs in XML, YAML and JSON: which there are, and what each includes.

mod changes;
mod conditions;
mod node;
mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use crate::ledger::{Gap, Position, Text};
use crate::readers::shared::dialects::{DialectChoice, Dialects};
use crate::readers::shared::rendered::Vars;
use crate::repo::{File, Repo};
use crate::sql::{Condition, Dialect, DialectVotes};
use crate::text::{Source, path};
use node::Node;

const ROOT: &str = "databaseChangeLog";
/// YAML and JSON are looked into only if their path holds one of these.
const PATH_WORDS: &[&str] = &["change", "liquibase", "migrat", "db", "database", "schema", "sql"];

pub struct History {
    pub folder: String,
    pub dialect: DialectChoice,
    pub steps: Vec<Step>,
    /// The changelogs, and the SQL files that they name.
    pub files: BTreeSet<Text>,
}

pub enum Step {
    /// SQL in PostgreSQL's dialect, each part on the line of the change that it stands for.
    Ddl(Position, String),
    /// SQL in the database's dialect, from a changelog or a file of its own.
    Sql(Sql),
    /// The steps of a changeset that runs only under a condition.
    Guarded(Condition, Vec<Step>),
    /// A gap, with the table that it may affect, if that is known.
    Gap(Box<Gap>, Option<String>),
}

pub struct Sql {
    pub source: Source,
    /// Where it starts, if it stands in a changelog.
    pub at: Option<Position>,
    pub properties: Arc<Vec<(String, String)>>,
}

/// The parsed changelogs, by path.
struct Changelogs<'a> {
    repo: &'a Repo,
    roots: BTreeMap<Text, Node>,
}

pub fn find(
    repo: &Repo,
    files: &[&File],
    dialects: &Dialects,
    vars: &Vars,
    gaps: &mut Vec<Gap>,
) -> Vec<History> {
    let mut logs = Changelogs { repo, roots: BTreeMap::new() };
    let mut todo: Vec<_> = files.par_iter().copied().filter(|file| is_changelog(file)).collect();
    let mut seen: BTreeSet<_> = todo.iter().map(|file| &file.path).collect();
    let mut included = BTreeSet::new();
    while !todo.is_empty() {
        let parsed: Vec<_> = std::mem::take(&mut todo)
            .into_par_iter()
            .map(|file| Node::parse(&file.read()?))
            .collect();
        for root in
            parsed.into_iter().filter_map(|root| root.map_err(|gap| gaps.push(*gap)).ok()?)
        {
            for file in root
                .all("include")
                .chain(root.all("includeAll"))
                .flat_map(|node| logs.named_files(node))
            {
                included.insert(file.path.clone());
                todo.extend(
                    Some(file).filter(|file| file.extension() != "sql" && seen.insert(&file.path)),
                );
            }
            logs.roots.insert(root.at.file.clone(), root);
        }
    }
    // A path that holds a property is only known to the changelog above it.
    let mut order: Vec<_> = logs.roots.keys().collect();
    order.sort_by_key(|path| (included.contains(*path), path.matches('/').count()));
    let (mut histories, mut done) = (Vec::<History>::new(), BTreeSet::new());
    for &first in &order {
        if done.contains(first) {
            continue;
        }
        let folder = path::folder(first);
        let is_beside = |path: &&Text| {
            path::folder(path) == folder && !included.contains(*path) && !done.contains(*path)
        };
        let roots: Vec<_> =
            [first].into_iter().chain(order.iter().copied().filter(is_beside)).collect();
        let whole = walk::run(&logs, &roots, None, vars);
        let dialect = dialects.configured(first).unwrap_or_else(|| logs.dialect(first, &whole));
        let walk::Walked { steps, mut files, .. } = walk::run(&logs, &roots, Some(dialect), vars);
        files.extend(whole.files);
        done.extend(files.iter().cloned());
        histories.push(History { folder: folder.into(), dialect, steps, files });
    }
    histories
}

fn is_changelog(file: &File) -> bool {
    let is_placed = || {
        let path = file.path.to_ascii_lowercase();
        PATH_WORDS.iter().any(|word| path.contains(word))
    };
    (file.has_extension(&["xml"]) || file.has_extension(&["yaml", "yml", "json"]) && is_placed())
        && file.head().is_ok_and(|head| head.contains(ROOT))
}

impl<'a> Changelogs<'a> {
    /// The files that a node names. A path is relative to the changelog or to the class path, which
    /// is some folder above it.
    fn named_files(&self, node: &Node) -> Vec<&'a File> {
        let Some(name) = node.get("file").or(node.get("path")) else { return Vec::new() };
        let name = name
            .trim_start_matches("classpath*:")
            .trim_start_matches("classpath:")
            .replace('\\', "/");
        let mut folders: Vec<_> = path::ancestors(&node.at.file).collect();
        if !node.is("relativeToChangelogFile") {
            folders.rotate_left(1);
        }
        let at = |path: String| match &*node.name {
            "includeAll" => self.repo.files_in(&path),
            _ => self.repo.listed_file(&path).map(std::slice::from_ref).unwrap_or_default(),
        };
        let paths =
            folders.into_iter().filter_map(|folder| path::join(folder, name.trim_matches('/')));
        let found = paths.map(at).find(|files| !files.is_empty()).unwrap_or_default();
        let ends =
            |file: &&File| node.get("endsWithFilter").is_none_or(|end| file.path.ends_with(end));
        let is_read = |file: &&File| {
            node.name != "includeAll" || file.has_extension(&["xml", "yaml", "yml", "json", "sql"])
        };
        found.iter().filter(is_read).filter(ends).collect()
    }

    /// The database that the nearest settings name, or else the one that the changes suggest.
    fn dialect(&self, root: &str, whole: &walk::Walked) -> DialectChoice {
        let only = |names: Vec<&str>| {
            let mut all = names.into_iter().filter_map(|name| Dialect::named(name.trim()).ok());
            all.next().filter(|first| all.all(|other| other.name == first.name))
        };
        let is_settings = |file: &&File| {
            ["liquibase", "application"].iter().any(|start| file.name().starts_with(start))
                && file.has_extension(&["properties", "yml", "yaml"])
        };
        let from_urls = |folder: &str| {
            let files = self
                .repo
                .files_in(folder)
                .iter()
                .filter(|file| file.folder() == folder)
                .filter(is_settings);
            let texts: Vec<_> = files.filter_map(|file| file.head().ok()).collect();
            only(
                texts
                    .iter()
                    .flat_map(|text| text.split("jdbc:").skip(1))
                    .filter_map(|url| url.split(':').next())
                    .collect(),
            )
        };
        if let Some(dialect) = path::ancestors(root).find_map(from_urls) {
            return DialectChoice { dialect, chosen_by: "detected" };
        }
        let mut votes = DialectVotes::of(root, "");
        for step in &whole.steps {
            if let Step::Sql(sql) = step {
                votes.add(&DialectVotes::of(&sql.source.path, &sql.source.text));
            }
        }
        let named = only(whole.databases.iter().flat_map(|list| list.split(',')).collect());
        let dialect = votes.decisive_dialect().or(named).unwrap_or_else(|| votes.winner());
        DialectChoice { dialect, chosen_by: if votes.is_empty() { "default" } else { "detected" } }
    }
}
