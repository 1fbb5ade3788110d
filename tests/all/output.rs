//! What `--output` may and may not do to a file.

use std::fs;

use crate::support::{files_in, output, run, tree};

const SQL: &str = "create table t (a int); create view v as select a from t;";

#[test]
fn an_input_is_never_the_output() {
    let root = tree(&[("db/s.sql", SQL), ("columns.csv", "table_name,column_name\n")]);
    output(root.path(), &["scan", "-o", "saved.json"]);
    let before = files_in(root.path());
    for line in [
        "list --ledger saved.json -o saved.json",
        "gaps --ledger db/../saved.json --format json -o ./saved.json",
        "impact --base saved.json -o saved.json",
        "check --base saved.json -o saved.json",
        "verify saved.json -o saved.json",
        "scan --catalog columns.csv -o columns.csv",
        "scan db/s.sql -o db/s.sql",
    ] {
        let done = run(root.path(), &Vec::from_iter(line.split(' ')));
        assert!(done.code == Some(2) && done.err.contains("is an input"), "{line}: {}", done.err);
    }
    assert_eq!(files_in(root.path()), before);
    for _ in 0..2 {
        output(root.path(), &["trace", "v", "-o", "v"]);
    }
}

#[test]
fn the_name_of_the_output_chooses_its_format() {
    let (root, out) = (tree(&[("s.sql", SQL)]), tree(&[("kept", "")]));
    for (line, name, format) in [
        ("scan", "a.json", "json"),
        ("scan", "a.CSV", "csv"),
        ("scan", "a.txt", "text"),
        ("check", "a.sarif.json", "sarif"),
        ("impact t.a", "a.md", "markdown"),
        ("trace t.a", "a.html", "html"),
        ("trace t.a", "a.mmd", "mermaid"),
    ] {
        let (args, file) = (Vec::from_iter(line.split(' ')), out.path().join(name));
        let written = |more: &[&str]| {
            output(root.path(), &[&args, more, &["-o", file.to_str().unwrap()]].concat());
            fs::read_to_string(&file).unwrap()
        };
        assert_eq!(written(&[]), output(root.path(), &[&args[..], &["--format", format]].concat()));
        assert_eq!(written(&["--format", "text"]), output(root.path(), &args));
    }
    let noted = run(root.path(), &["list", "-o", "a.html"]);
    assert!(noted.code == Some(0) && noted.err.contains("text, json"), "{}", noted.err);
    output(root.path(), &["schema", "config", "-o", "schema.json"]);
}

#[cfg(unix)]
#[test]
fn an_interrupt_leaves_the_old_file_and_no_draft() {
    use std::os::unix::process::ExitStatusExt;
    use std::process::Command;

    let view = |n| format!("create view v{n} as select a as b, a as c, a as d from t;\n");
    let root = tree(&[("s.sql", SQL.to_owned() + &String::from_iter((0..3000).map(view)))]);
    for (name, number) in [("-INT", 2), ("-TERM", 15)] {
        // On a busy machine the signal may come too late.
        let was_in_time = (0..10).any(|_| {
            let out = tree(&[("ledger.json", "old")]);
            let file = out.path().join("ledger.json");
            let args = ["scan", "-o", file.to_str().unwrap()];
            let mut child = crate::support::command(root.path(), &args).spawn().unwrap();
            let count = || fs::read_dir(out.path()).unwrap().count();
            while count() == 1 {
                if child.try_wait().unwrap().is_some() {
                    return false;
                }
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
            let kill = format!("kill {name} {}", child.id());
            Command::new("sh").args(["-c", &kill]).status().unwrap();
            let signal = child.wait().unwrap().signal();
            assert_eq!(count(), 1);
            signal == Some(number) && fs::read_to_string(file).unwrap() == "old"
        });
        assert!(was_in_time, "{name}");
    }
}
