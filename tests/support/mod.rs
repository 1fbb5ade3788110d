//! What both test programs use: scratch repositories, the binary, and the files of examples.
#![allow(dead_code, unused_imports, reason = "each test program uses a part")]

pub mod cases;
mod describe;

pub use describe::{describe, label};

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use fieldtrace::Options;
use fieldtrace::ledger::Ledger;
use tempfile::TempDir;

pub const SHOP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/shop");

pub const HOSTILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/hostile");

pub fn tree(files: &[(&str, impl AsRef<[u8]>)]) -> TempDir {
    let root = TempDir::new().unwrap();
    for (name, content) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    root
}

/// Every file below a folder, by its path.
pub fn files_in(root: impl AsRef<Path>) -> BTreeMap<String, String> {
    let (mut files, mut todo) = (BTreeMap::new(), vec![root.as_ref().to_owned()]);
    while let Some(path) = todo.pop() {
        if path.is_dir() {
            todo.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else {
            let name = path.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
            files.insert(name, fs::read_to_string(path).unwrap());
        }
    }
    files
}

pub fn copy(root: &str) -> TempDir {
    tree(&files_in(root).iter().map(|(name, text)| (&**name, text)).collect::<Vec<_>>())
}

pub fn scan_in(root: &Path, dialect: Option<&str>) -> Ledger {
    let mut options = Options::default();
    options.dialect = dialect.map(String::from);
    options.threads = Some(2);
    fieldtrace::scan(root, &options).unwrap()
}

/// Scans one PostgreSQL file.
pub fn scan_sql(sql: impl AsRef<[u8]>) -> Ledger {
    scan_in(tree(&[("model.sql", sql)]).path(), Some("postgres"))
}

pub struct Run {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

pub fn command(directory: impl AsRef<Path>, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fieldtrace"));
    command.current_dir(directory).args(args).env_remove("CLICOLOR_FORCE");
    command
}

pub fn run(directory: impl AsRef<Path>, args: &[&str]) -> Run {
    let done = command(directory, args).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: done.status.code(), out: text(done.stdout), err: text(done.stderr) }
}

/// The output of a command that must succeed.
pub fn output(directory: impl AsRef<Path>, args: &[&str]) -> String {
    let run = run(directory, args);
    assert_eq!(run.code, Some(0), "{args:?}: {}", run.err);
    run.out
}

pub fn is_blessing() -> bool {
    std::env::var_os("BLESS").is_some()
}

pub fn git(root: &Path, args: &[&str]) {
    let mut git = Command::new("git");
    git.current_dir(root).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    // A fixed author and time give the same commits on every machine.
    for who in ["AUTHOR", "COMMITTER"] {
        git.env(format!("GIT_{who}_NAME"), "test")
            .env(format!("GIT_{who}_EMAIL"), "test@example.com");
        git.env(format!("GIT_{who}_DATE"), "2026-01-01T00:00:00Z");
    }
    let done = git.args(["-c", "maintenance.auto=false"]).args(args).output().unwrap();
    assert!(done.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&done.stderr));
}

pub fn commit(root: &Path) {
    for args in [
        &["init", "-q", "-b", "main"][..],
        &["add", "-A"],
        &["commit", "-qm", "step", "--allow-empty"],
    ] {
        git(root, args);
    }
}

pub fn json(directory: impl AsRef<Path>, args: &[&str]) -> serde_json::Value {
    let run = run(directory, &[args, &["--format", "json"]].concat());
    serde_json::from_str(&run.out).unwrap_or_else(|_| panic!("{args:?}: {}", run.err))
}
