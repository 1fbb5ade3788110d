//! The folders that a command reads.

use std::path::{Path, PathBuf};

use super::print_diagnostic;
use crate::scan::{EnclosingProject, enclosing_project};

pub fn or_current_dir(given: &[PathBuf]) -> Vec<PathBuf> {
    if given.is_empty() { vec![".".into()] } else { given.to_vec() }
}

/// The given folders or the current one, with the whole dbt project in place of a part of one.
pub fn choose(given: &[PathBuf]) -> Vec<PathBuf> {
    let mut roots = Vec::<PathBuf>::new();
    let mut projects = Vec::new();
    for root in or_current_dir(given) {
        match enclosing_project(&root) {
            Some(EnclosingProject { folder, owns_folder: true }) => projects.push((root, folder)),
            Some(EnclosingProject { folder, .. }) => {
                let folder = folder.display();
                let note = format!(
                    "only {} is read, and not the dbt project that it lies in, which is {folder}",
                    name(&root)
                );
                print_diagnostic("note", &note);
                roots.push(root);
            }
            None => roots.push(root),
        }
    }
    for (part, project) in projects {
        print_diagnostic(
            "note",
            &format!(
                "reading the whole dbt project at {}, of which {} is a part",
                project.display(),
                name(&part)
            ),
        );
        if !roots.iter().any(|root| root.canonicalize().is_ok_and(|root| root == project)) {
            roots.push(project);
        }
    }
    roots
}

fn name(folder: &Path) -> String {
    if folder == Path::new(".") { "this folder".into() } else { folder.display().to_string() }
}
