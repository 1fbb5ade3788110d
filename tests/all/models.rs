//! Every package that has models is used by some case.

use std::collections::BTreeSet;

use crate::support::{cases, files_in};

/// Each language's folder of models, and the extension of its files.
const LANGUAGES: &[(&str, &str)] = &[("python", ".py"), ("rust", ".rs"), ("java", ".java")];

/// The paths that some code imports or writes out, each with all its beginnings.
fn paths_in(code: &str, found: &mut BTreeSet<String>) {
    for line in code.replace("::", ".").lines() {
        let line = line.trim_start();
        let is_import = ["import ", "from ", "use "].iter().any(|word| line.starts_with(word));
        // What follows `from a import` is no package.
        let line = line.split(" import ").next().unwrap();
        for path in line.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '.') {
            found.extend(path.match_indices('.').map(|(at, _)| path[..at].to_owned()));
            found.extend(is_import.then(|| path.to_owned()));
        }
    }
}

#[test]
fn every_modelled_package_has_an_example() {
    let (cases, mut missing) = (cases::all(), Vec::new());
    for (language, extension) in LANGUAGES {
        let mut named = BTreeSet::new();
        for (name, code) in cases.iter().flat_map(|case| case.files()) {
            if name.ends_with(extension) {
                paths_in(&code, &mut named);
            }
        }
        let files = files_in(format!("{}/queries/{language}", env!("CARGO_MANIFEST_DIR")));
        let libraries = files.iter().filter(|(name, _)| name.ends_with(".toml"));
        let libraries: Vec<toml::Table> =
            libraries.map(|(_, text)| text.parse().unwrap()).collect();
        // Java's models go by short names, which stand for the packages that code imports.
        let aliases = libraries.iter().filter_map(|library| library.get("same")?.as_table());
        for (paths, package) in aliases.flatten().filter(|_| *language == "java") {
            if paths.split(['{', ',', '}']).any(|path| named.contains(path)) {
                named.extend(package.as_str().map(String::from));
            }
        }
        for package in libraries.iter().flat_map(|library| library["packages"].as_array().unwrap())
        {
            let package = package.as_str().unwrap();
            // Code cannot import the models' own helpers, and needs no import for what is built in.
            if !(package.starts_with('_') || package == "builtins" || named.contains(package)) {
                missing.push(format!("{language}: {package}"));
            }
        }
    }
    assert!(missing.is_empty(), "add a case to tests/cases that uses each of {missing:#?}");
}
