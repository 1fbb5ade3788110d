//! Tells source files from others, and tests from the code that runs.

use rustc_hash::FxHashMap;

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
    /// For each folder, the Python files under it in which pytest or unittest would look for tests, and the others.
    counts: FxHashMap<&'a str, [usize; 2]>,
}

impl<'a> Tests<'a> {
    pub fn among(files: impl IntoIterator<Item = &'a File>) -> Self {
        let mut counts = FxHashMap::<_, [usize; 2]>::default();
        for file in
            files.into_iter().filter(|file| file.extension() == "py" && file.stem() != "__init__")
        {
            let is_found = file.stem().starts_with("test") || is_named_as_test(file);
            for folder in path::ancestors(&file.path) {
                counts.entry(folder).or_default()[usize::from(!is_found)] += 1;
            }
        }
        Self { counts }
    }

    pub fn contains(&self, file: &File) -> bool {
        let is_python = file.extension() == "py";
        let holds_tests = |folder: &str| {
            let [found, others] = self.counts.get(folder).copied().unwrap_or_default();
            // An application that is about tests has packages such as `test` and `blood_tests` of its own.
            match path::split(folder).1 {
                "test" if is_python => found > 0,
                name if TEST_FOLDERS.contains(&name) => true,
                name => {
                    name.split(['_', '-']).any(|word| matches!(word, "tests" | "unittests"))
                        && is_python
                        && found > 2 * others
                }
            }
        };
        is_python && is_named_as_test(file) || path::ancestors(&file.path).any(holds_tests)
    }
}

fn is_named_as_test(file: &File) -> bool {
    let stem = file.stem();
    stem.starts_with("test_") || stem.ends_with("_test") || matches!(stem, "conftest" | "tests")
}
