//! Runs the examples in `tests/cases`: files beside the whole answer that they must give.
//!
//! ```text
//! === a-name [--dialect postgres] [--details]
//! Any words on why.
//! --- model.sql
//! create view v as select a from t;
//! --- expect
//! t.a -> v.a copy
//! ```
//!
//! `BLESS=1 cargo test` rewrites the answers. Read the diff.

use std::fs;
use std::path::Path;

use fieldtrace::ledger::Ledger;

use crate::support::{describe, is_blessing, output, tree};

const ANSWER: &str = "--- expect\n";

/// The files of a case, by name.
pub fn files(case: &str) -> Vec<(&str, String)> {
    let mut files: Vec<(&str, String)> = Vec::new();
    for line in case.lines().take_while(|line| *line != ANSWER.trim_end()) {
        match (line.strip_prefix("--- "), files.last_mut()) {
            (Some(name), _) => files.push((name, String::new())),
            (None, Some((_, content))) => content.extend([line, "\n"]),
            (None, None) => {}
        }
    }
    files
}

/// Each file of cases, as its opening words and its cases.
pub fn all() -> Vec<(std::path::PathBuf, Vec<String>)> {
    all_in("tests/cases")
}

pub fn all_in(folder: &str) -> Vec<(std::path::PathBuf, Vec<String>)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let parts =
        |path: &Path| fs::read_to_string(path).unwrap().split("\n=== ").map(String::from).collect();
    paths.into_iter().map(|path| (path.clone(), parts(&path))).collect()
}

fn flags(case: &str) -> impl Iterator<Item = &str> {
    case.lines().next().unwrap().split_whitespace().skip(1)
}

/// The command that writes a case's ledger.
pub fn scan_args(case: &str) -> Vec<&str> {
    ["scan", "--format", "json"]
        .into_iter()
        .chain(flags(case).filter(|flag| *flag != "--details"))
        .collect()
}

fn answer(case: &str) -> String {
    let json = output(tree(&files(case)).path(), &scan_args(case));
    let ledger = Ledger::from_json(&json).unwrap();
    let records = ledger
        .datasets
        .iter()
        .map(serde_json::to_string)
        .chain(ledger.edges.iter().map(serde_json::to_string));
    for record in records {
        assert!(json.contains(&record.unwrap()), "our JSON is serde's: {case}");
    }
    describe(&ledger, flags(case).any(|flag| flag == "--details"))
}

#[test]
fn every_case_gives_its_answer() {
    hold("tests/cases", |_, case| answer(case));
}

/// Holds each example of a folder to its answer, which is worked out from its file's opening and itself.
pub fn hold(folder: &str, answer: fn(&str, &str) -> String) {
    let mut failures = Vec::new();
    for (path, mut parts) in all_in(folder) {
        let opening = parts[0].clone();
        assert!(parts.len() > 1, "{} holds no case", path.display());
        for case in &mut parts[1..] {
            let (input, expected) = case.split_once(ANSWER).unwrap_or((case, ""));
            let actual = answer(&opening, input);
            if actual.trim_end() != expected.trim_end() {
                let name = input.lines().next().unwrap();
                failures.push(format!(
                    "{}: {name}\nexpected:\n{expected}\nactual:\n{actual}",
                    path.display()
                ));
                *case = format!("{input}{ANSWER}{actual}");
            }
        }
        if is_blessing() {
            fs::write(path, parts.join("\n=== ")).unwrap();
        }
    }
    assert!(failures.is_empty() || is_blessing(), "{}", failures.join("\n"));
}
