//! Holds the output that the manual shows against what the commands print.
//!
//! A `console` block runs at the top of a repository that has `fixtures/` committed, and a line that
//! is only `…` stands for any lines. A `diff` block is applied before the commands that follow it.

use std::fs;
use std::path::Path;

use libtest_mimic::{Failed, Trial};

use crate::support::{commit, files_in, git, run, tree};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub fn pages() -> Vec<Trial> {
    let mut paths = vec![Path::new(ROOT).join("README.md")];
    paths.extend(
        fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path()),
    );
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    paths.sort();
    let mut trials = Vec::new();
    for path in paths {
        let page = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
        if page.contains("```console") {
            let name = format!("manual::{}", path.file_stem().unwrap().display());
            trials.push(Trial::test(name, move || follow(&page)));
        }
    }
    trials
}

fn follow(page: &str) -> Result<(), Failed> {
    let fixtures = files_in(Path::new(ROOT).join("fixtures"));
    let paths: Vec<_> = fixtures.keys().map(|path| format!("fixtures/{path}")).collect();
    let root = tree(&paths.iter().map(String::as_str).zip(fixtures.values()).collect::<Vec<_>>());
    commit(root.path());
    for block in page.split("\n```").skip(1).step_by(2) {
        if let Some(patch) = block.strip_prefix("diff\n") {
            fs::write(root.path().join(".git/manual.patch"), format!("{patch}\n"))?;
            git(root.path(), &["apply", ".git/manual.patch"]);
        } else if let Some(session) = block.strip_prefix("console") {
            for example in session.split("\n$ ").skip(1) {
                let (command, shown) = example.split_once('\n').unwrap_or((example, ""));
                let args =
                    command.strip_prefix("fieldtrace ").ok_or("only fieldtrace can be run")?;
                let done = run(root.path(), &args.split_whitespace().collect::<Vec<_>>());
                let printed = done.out + &done.err;
                if !matches(&lines(shown), &lines(&printed)) {
                    return Err(format!("$ {command}\nshown:\n{shown}\nprinted:\n{printed}").into());
                }
            }
        }
    }
    Ok(())
}

fn lines(text: &str) -> Vec<&str> {
    text.trim_end().lines().map(str::trim_end).collect()
}

fn matches(shown: &[&str], printed: &[&str]) -> bool {
    match shown {
        [] => printed.is_empty(),
        ["…", rest @ ..] => (0..=printed.len()).any(|skipped| matches(rest, &printed[skipped..])),
        [line, rest @ ..] => printed.first() == Some(line) && matches(rest, &printed[1..]),
    }
}
