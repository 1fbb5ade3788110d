//! The files of examples in `tests/cases` and `tests/scenarios`.
//!
//! ```text
//! === a-name [--dialect postgres] [--details]
//! Any words on why.
//! --- model.sql
//! create view v as select a from t;
//! --- expect
//! t.a -> v.a copy
//! ```

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

const SEPARATOR: &str = "\n=== ";
const ANSWER: &str = "--- expect\n";

pub struct Case {
    path: PathBuf,
    /// What stands above the first case of its file.
    pub preamble: String,
    /// From its name up to its answer.
    pub input: String,
    pub expected: String,
}

/// The cases of every file in a folder of the checkout.
pub fn all_in(folder: &str) -> Vec<Case> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let mut cases = Vec::new();
    for path in paths {
        let text = fs::read_to_string(&path).unwrap();
        let (preamble, rest) =
            text.split_once(SEPARATOR).unwrap_or_else(|| panic!("{path:?} holds no case"));
        for case in rest.split(SEPARATOR) {
            let (input, expected) = case.split_once(ANSWER).unwrap_or((case, ""));
            cases.push(Case {
                path: path.clone(),
                preamble: preamble.into(),
                input: input.into(),
                expected: expected.into(),
            });
        }
    }
    cases
}

pub fn all() -> Vec<Case> {
    all_in("tests/cases")
}

/// The `--- name` sections of a text, each with its lines.
pub fn files(text: &str) -> Vec<(&str, String)> {
    let mut files: Vec<(&str, String)> = Vec::new();
    for line in text.lines() {
        match (line.strip_prefix("--- "), files.last_mut()) {
            (Some(name), _) => files.push((name, String::new())),
            (None, Some((_, content))) => content.extend([line, "\n"]),
            (None, None) => {}
        }
    }
    files
}

impl Case {
    fn heading(&self) -> impl Iterator<Item = &str> {
        self.input.lines().next().unwrap().split_whitespace()
    }

    /// `file::name`.
    pub fn name(&self) -> String {
        format!("{}::{}", self.path.file_stem().unwrap().display(), self.heading().next().unwrap())
    }

    pub fn files(&self) -> Vec<(&str, String)> {
        files(&self.input)
    }

    pub fn shows_details(&self) -> bool {
        self.heading().any(|flag| flag == "--details")
    }

    /// The command that writes its ledger.
    pub fn scan_args(&self) -> Vec<&str> {
        let flags = self.heading().skip(1).filter(|flag| *flag != "--details");
        ["scan", "--format", "json"].into_iter().chain(flags).collect()
    }

    /// Makes this its expected answer, in its file.
    pub fn bless(&self, answer: &str) {
        // Cases of one file run in parallel.
        static WRITING: Mutex<()> = Mutex::new(());
        let _turn = WRITING.lock().unwrap();
        let text = fs::read_to_string(&self.path).unwrap();
        let blessed = format!("{}{ANSWER}{answer}", self.input);
        let mut parts: Vec<_> = text.split(SEPARATOR).collect();
        let own = parts.iter().position(|part| part.split(ANSWER).next() == Some(&self.input));
        parts[own.unwrap()] = &blessed;
        fs::write(&self.path, parts.join(SEPARATOR)).unwrap();
    }
}
