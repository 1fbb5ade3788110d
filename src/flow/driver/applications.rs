//! Groups packages into applications. A package that no other imports is an application, together with the libraries
//! of the repository that it imports.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::flow::Program;
use crate::flow::interpreter::application::Application;
use crate::flow::interpreter::module_index::ModuleIndex;
use crate::text::path;

type Graph = BTreeMap<usize, BTreeSet<usize>>;

pub fn find(program: &Program) -> Vec<Application> {
    let index = Arc::new(ModuleIndex::new(program));
    let mut files = BTreeMap::<usize, Vec<usize>>::new();
    for (number, file) in program.files.iter().enumerate() {
        files.entry(file.package).or_default().push(number);
    }
    let imports = if files.len() > 1 { imported_packages(program, &index) } else { Graph::new() };
    let is_runnable = |package| program.projects.get(&package).is_some_and(|own| own.is_runnable);
    let imported: BTreeSet<_> = imports.values().flatten().copied().collect();
    let (starts, libraries): (Vec<usize>, Vec<_>) =
        files.keys().partition(|&&package| is_runnable(package) || !imported.contains(&package));
    let files_of = |packages: &BTreeSet<usize>| {
        let mut all: Vec<_> =
            packages.iter().flat_map(|package| &files[package]).copied().collect();
        all.sort_unstable();
        all
    };
    let (mut applications, mut covered) = (Vec::new(), BTreeSet::new());
    // A library is left over only if it is in a cycle of imports.
    for start in starts.into_iter().chain(libraries) {
        if covered.contains(&start) {
            continue;
        }
        let own = reachable(&imports, start, |package| !is_runnable(package));
        let related = reachable(&imports, start, |_| true);
        applications.push(Application {
            number: applications.len(),
            package: start,
            own: files_of(&own),
            related: files_of(&related),
            foreign_folders: foreign_folders(program, &related),
            index: index.clone(),
        });
        covered.extend(own);
    }
    applications
}

fn folder_of(program: &Program, package: usize) -> &str {
    program.projects.get(&package).map_or("", |project| &project.folder)
}

/// For each package, the others that it imports from. A name means the nearest package that has it.
fn imported_packages(program: &Program, index: &ModuleIndex) -> Graph {
    let mut homes = FxHashMap::<String, BTreeSet<usize>>::default();
    for (number, file) in program.files.iter().enumerate() {
        for name in program.language.frontend().public_names(program, index, number) {
            homes.entry(name).or_default().insert(file.package);
        }
    }
    let mut graph = Graph::new();
    for file in &program.files {
        for (name, _) in &file.module.imports {
            let outer = name.rmatch_indices('.').map(|(at, _)| &name[..at]);
            let found = std::iter::once(&**name).chain(outer).find_map(|name| homes.get(name));
            let Some(found) = found.filter(|found| !found.contains(&file.package)) else {
                continue;
            };
            let nearness =
                |package: &usize| path::shared_depth(folder_of(program, *package), &file.path);
            let best = found.iter().map(nearness).max();
            let mut nearest = found.iter().filter(|package| Some(nearness(package)) == best);
            if let (Some(&only), None) = (nearest.next(), nearest.next()) {
                graph.entry(file.package).or_default().insert(only);
            }
        }
    }
    graph
}

fn reachable(imports: &Graph, start: usize, may_enter: impl Fn(usize) -> bool) -> BTreeSet<usize> {
    let (mut found, mut todo) = (BTreeSet::from([start]), vec![start]);
    while let Some(package) = todo.pop() {
        for &next in imports.get(&package).into_iter().flatten() {
            if may_enter(next) && found.insert(next) {
                todo.push(next);
            }
        }
    }
    found
}

/// The folders of the other packages, unless they hold one of these.
fn foreign_folders(program: &Program, related: &BTreeSet<usize>) -> Vec<String> {
    let holds_one =
        |folder: &str| related.iter().any(|&own| path::is_within(folder_of(program, own), folder));
    let folders = program.projects.values().map(|project| &project.folder);
    folders.filter(|folder| !holds_one(folder)).cloned().collect()
}
