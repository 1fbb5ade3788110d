//! Tells source files from others, and tests from the code that runs.

use crate::flow::Language;
use crate::repo::File;

const TEST_FOLDERS: &[&str] = &["test", "tests", "benches", "__tests__"];

pub fn language(file: &File) -> Option<Language> {
    match file.extension().as_str() {
        "py" | "ipynb" => Some(Language::Python),
        "rs" => Some(Language::Rust),
        "java" => Some(Language::Java),
        _ => None,
    }
}

pub fn is_test(file: &File) -> bool {
    let stem = file.stem();
    file.folder().split('/').any(|folder| TEST_FOLDERS.contains(&folder))
        || file.extension() == "py"
            && (stem.starts_with("test_")
                || stem.ends_with("_test")
                || matches!(stem, "conftest" | "tests"))
}
