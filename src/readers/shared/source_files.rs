//! Tells source files from others, and tests from the code that runs.

use rustc_hash::FxHashSet;

use crate::flow::Language;
use crate::repo::File;
use crate::text::path;

const TEST_FOLDERS: &[&str] = &["test", "tests", "benches", "__tests__"];

pub fn language(file: &File) -> Option<Language> {
    match file.extension().as_str() {
        "py" | "ipynb" => Some(Language::Python),
        "rs" => Some(Language::Rust),
        "java" => Some(Language::Java),
        _ => None,
    }
}

/// Tells the tests of a repository from its other files.
pub struct Tests<'a> {
    /// The folders under which pytest or unittest would find a test.
    python_folders: FxHashSet<&'a str>,
}

impl<'a> Tests<'a> {
    pub fn among(files: impl IntoIterator<Item = &'a File>) -> Self {
        let is_found = |file: &&File| {
            file.extension() == "py" && (file.stem().starts_with("test") || is_named_as_test(file))
        };
        let found = files.into_iter().filter(is_found);
        Self { python_folders: found.flat_map(|file| path::ancestors(&file.path)).collect() }
    }

    pub fn contains(&self, file: &File) -> bool {
        let mut folders = path::ancestors(&file.path).map(|folder| (folder, path::split(folder).1));
        if file.extension() != "py" {
            return folders.any(|(_, name)| TEST_FOLDERS.contains(&name));
        }
        // An application that is about tests may have a package `test` that holds none.
        is_named_as_test(file)
            || folders.any(|(folder, name)| {
                let may_be =
                    name.split(['_', '-']).any(|word| matches!(word, "tests" | "unittests"));
                name != "test" && TEST_FOLDERS.contains(&name)
                    || (may_be || name == "test") && self.python_folders.contains(folder)
            })
    }
}

fn is_named_as_test(file: &File) -> bool {
    let stem = file.stem();
    stem.starts_with("test_") || stem.ends_with("_test") || matches!(stem, "conftest" | "tests")
}
