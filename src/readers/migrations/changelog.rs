//! Liquibase's changelogs, which list the SQL files that run and say in which order.

use std::collections::{BTreeMap, BTreeSet};

use crate::ledger::{Gap, GapCode, Position};
use crate::repo::yaml::Yaml;
use crate::repo::{File, Repo};
use crate::text::path;

/// Maps each file that a changelog lists to the root changelog's folder and its place in the order.
pub fn run_order<'a>(repo: &Repo, files: &[&'a File]) -> BTreeMap<String, (&'a str, u128)> {
    let lists: BTreeMap<_, _> = files
        .iter()
        .filter(|file| is_changelog(file))
        .map(|&file| (&*file.path, (file, included_paths(repo, file))))
        .collect();
    let inner: BTreeSet<_> =
        lists.values().flat_map(|(_, paths)| paths).map(String::as_str).collect();
    let (mut turns, mut seen) = (BTreeMap::new(), BTreeSet::new());
    for (root, (file, _)) in lists.iter().filter(|(path, _)| !inner.contains(*path)) {
        let mut todo = vec![*root];
        while let Some(path) = todo.pop() {
            match lists.get(path) {
                _ if !seen.insert(path) => {}
                Some((_, paths)) => todo.extend(paths.iter().rev().map(String::as_str)),
                None => _ = turns.insert(path.to_owned(), (file.folder(), seen.len() as u128)),
            }
        }
    }
    turns
}

fn is_changelog(file: &File) -> bool {
    let path = file.path.to_ascii_lowercase();
    (path.contains("changelog") || path.contains("liquibase"))
        && matches!(&*file.extension(), "xml" | "yaml" | "yml" | "json")
}

/// Changes that a changelog may spell out itself, and that alter a table's columns.
const COLUMN_CHANGES: &[&str] = &[
    "createTable",
    "dropTable",
    "renameTable",
    "addColumn",
    "dropColumn",
    "renameColumn",
    "createView",
];

/// A gap for each migration that is not SQL: a changelog's own changes, and Flyway's classes.
pub fn non_sql_gaps(files: &[&File]) -> Vec<Gap> {
    let reshapes = |file: &&&File| match &*file.extension() {
        "java" | "kt" => file.stem().split_once("__").is_some_and(|(prefix, _)| {
            prefix
                .strip_prefix('V')
                .is_some_and(|version| version.starts_with(|c: char| c.is_ascii_digit()))
        }),
        _ => {
            is_changelog(file)
                && file.read().is_ok_and(|source| {
                    let is_broken = || {
                        file.extension() == "xml"
                            && source.text.contains("<databaseChangeLog")
                            && roxmltree::Document::parse(&source.text).is_err()
                    };
                    source.text.contains("changeSet")
                        && COLUMN_CHANGES.iter().any(|change| source.text.contains(change))
                        || is_broken()
                })
        }
    };
    let gap = |file: &&File| {
        let message =
            "this migration is not written in SQL and is not replayed, so the schema may differ";
        let next = "keep a dump of the schema in the repository";
        Gap::new(GapCode::Unsupported, Position::start_of(&file.path), message, next)
    };
    files.iter().filter(reshapes).map(gap).collect()
}

/// The files that a changelog includes.
/// A path is relative to the changelog or to the class path, which is some folder above it.
fn included_paths(repo: &Repo, file: &File) -> Vec<String> {
    let Ok(source) = file.read() else { return Vec::new() };
    let mut written = Vec::new();
    if file.extension() == "xml" {
        let Ok(document) = roxmltree::Document::parse(&source.text) else { return Vec::new() };
        let runs = |node: &roxmltree::Node| {
            !node.ancestors().any(|above| above.tag_name().name() == "rollback")
        };
        let path = |node: roxmltree::Node| {
            Some(node.attribute("file").or(node.attribute("path"))?.to_owned())
        };
        let includes =
            document.descendants().filter(|node| INCLUDES.contains(&node.tag_name().name()));
        written.extend(includes.filter(runs).filter_map(path));
    } else if let Ok(document) = Yaml::parse(&source) {
        collect_includes(&document, &mut written);
    }
    let find = |name: &String| {
        let name = name.trim_start_matches("classpath:").trim_start_matches('/');
        let folders = path::ancestors(&file.path).filter_map(|folder| path::join(folder, name));
        let mut found = folders
            .map(|path| repo.listed_file(&path).map_or(repo.files_in(&path), std::slice::from_ref));
        found.find(|files| !files.is_empty())
    };
    written.iter().filter_map(find).flatten().map(|file| file.path.to_string()).collect()
}

const INCLUDES: &[&str] = &["include", "includeAll", "sqlFile"];

fn collect_includes(node: &Yaml, out: &mut Vec<String>) {
    for (key, value) in node.entries() {
        match &**key {
            "databaseChangeLog" | "changes" => {
                for item in value.items().iter() {
                    collect_includes(item, out);
                }
            }
            "changeSet" => collect_includes(value, out),
            key if INCLUDES.contains(&key) => {
                out.extend(value.text("file").or(value.text("path")).map(String::from))
            }
            _ => {}
        }
    }
}
