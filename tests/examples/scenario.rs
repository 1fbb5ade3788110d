//! Plays the examples in `tests/scenarios`: a repository, a change to it, and what commands answer.
//!
//! ```text
//! --- schema.sql                 a file. Those above the first scenario are in each.
//! === a-name
//! --- commit                     commits all so far
//! --- edit schema.sql            replaces text: a line with `-`, then one with `+`
//! --- move a.sql b.sql           or with one name, deletes
//! --- run impact --base HEAD     JSON is shown in short, and any other format whole
//! --- expect
//! ```

use std::fmt::Write;
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::cases::{self, Case};
use crate::support::{commit, run, tree};

fn name(item: &Value) -> String {
    [&item["name"], &item["field"]]
        .map(Value::as_str)
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(".")
}

/// A line for each item of an answer.
fn short(answer: &Value) -> String {
    let lists: [(&str, &[&str]); 8] = [
        ("changes", &["change", "to", "severity", "old", "new", "when", "note"]),
        ("affected", &["effect", "class", "owners"]),
        ("sites", &["at"]),
        ("leads", &["at"]),
        ("findings", &["level", "rule", "at", "message", "downstream"]),
        ("copies", &["origin", "form", "erasure", "confirmed", "keys", "reason"]),
        ("unjudged", &["at", "reason"]),
        ("gaps", &["code", "at"]),
    ];
    let word = |value: &Value| match value {
        Value::String(text) => Some(text.replace('\n', " ; ")),
        Value::Bool(false) => Some("unconfirmed".into()),
        Value::Array(all) if !all.is_empty() => {
            Some(all.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "))
        }
        Value::Object(at) if at.contains_key("file") => {
            Some(format!("{}:{}", at["file"].as_str()?, at["line"]))
        }
        Value::Object(_) => Some(format!("from {}", name(value))),
        _ => None,
    };
    let mut text = String::new();
    for (list, keys) in lists {
        for item in answer[list].as_array().into_iter().flatten() {
            let words: Vec<_> = keys.iter().filter_map(|key| word(&item[key])).collect();
            writeln!(text, "{list}: {} | {}", name(item), words.join(" | ")).unwrap();
        }
    }
    text
}

fn answer(root: &Path, line: &str) -> String {
    let mut args: Vec<_> = line.split(' ').collect();
    let is_short = !line.contains("--format");
    args.extend(["--format", "json"].iter().filter(|_| is_short));
    let mut done = run(root, &args);
    done.out =
        done.out.replace(concat!("fieldtrace ", env!("CARGO_PKG_VERSION")), "fieldtrace VERSION");
    let shown = serde_json::from_str(&done.out)
        .ok()
        .filter(|_| is_short)
        .map_or(done.out, |answer| short(&answer));
    format!("$ {line} (exit {})\n{}{shown}", done.code.unwrap(), done.err)
}

pub fn play(scenario: &Case) -> String {
    let (root, mut text) = (tree(&cases::files(&scenario.preamble)), String::new());
    let path = |name: &str| {
        fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
        root.path().join(name)
    };
    for (step, body) in scenario.files() {
        match step.split_once(' ') {
            None if step == "commit" => commit(root.path()),
            None => fs::write(path(step), body).unwrap(),
            Some(("run", line)) => text += &answer(root.path(), line),
            Some(("move", names)) => match names.split_once(' ') {
                Some((old, new)) => fs::rename(path(old), path(new)).unwrap(),
                None => fs::remove_file(path(names)).unwrap(),
            },
            Some(("edit", name)) => {
                let mut content = fs::read_to_string(path(name)).unwrap();
                for pair in body.lines().collect::<Vec<_>>().chunks_exact(2) {
                    assert!(content.contains(&pair[0][1..]), "{name} lacks {}", pair[0]);
                    content = content.replace(&pair[0][1..], &pair[1][1..]);
                }
                fs::write(path(name), content).unwrap();
            }
            _ => panic!("no such step: {step}"),
        }
    }
    text
}
