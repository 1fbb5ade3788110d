//! What users have stored, and what describes it. The files in `tests/compatibility` are never rewritten.

use std::fs;
use std::process::Command;

use fieldtrace::ledger::Ledger;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::cases;
use crate::support::{SHOP, copy, json, output, run, tree};

const VERSION_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compatibility/v1");

fn assert_holds(new: &Value, old: &Value, place: &str) {
    match old {
        Value::Object(entries) => {
            for (key, old) in entries.iter() {
                assert_holds(&new[key], old, &format!("{place}/{key}"));
            }
        }
        Value::Array(items) => {
            for (at, old) in items.iter().enumerate() {
                assert_holds(&new[at], old, &format!("{place}/{at}"));
            }
        }
        _ => assert_eq!(new, old, "{place}"),
    }
}

#[test]
fn a_version_1_ledger_opens_whole_and_answers() {
    let (saved, mut again) =
        (fs::read_to_string(format!("{VERSION_1}/ledger.json")).unwrap(), Vec::new());
    Ledger::from_json(&saved).unwrap().write_json(&mut again).unwrap();
    // Its one literal that is not of a harmless kind.
    let saved = saved.replace("'%@shop.example'", "'…'");
    let mut saved: Value = serde_json::from_str(&saved).unwrap();
    saved.as_object_mut().unwrap().remove("version");
    assert_holds(&serde_json::from_slice(&again).unwrap(), &saved, "");

    // Merging joins its systems anew, from what it keeps pending.
    let other = tree(&[("s.sql", "create table unrelated (a int);")]);
    for more in [&[][..], &["-C", other.path().to_str().unwrap()]] {
        let trace = output(
            VERSION_1,
            &[&["trace", "POST /signup:body.email", "--all", "--ledger", "ledger.json"], more]
                .concat(),
        );
        assert!(trace.contains("customer_dashboard") && trace.contains("observed"), "{trace}");
    }
    assert!(
        run(VERSION_1, &["check", "--ledger", "ledger.json", "--today", "2030-01-01"])
            .out
            .contains("expired-exception")
    );
}

#[test]
fn values_that_an_earlier_release_saved_are_hidden_on_opening() {
    let sql = "create table crew (mail text default 'first', berth text check (berth <> 'second'));
        create view others as select berth from crew where mail <> 'third';";
    let root = tree(&[("crew.sql", sql)]);
    // This release shows a plain word, which marks each place where an earlier one showed any literal.
    let mut saved = output(root.path(), &["scan", "--format", "json"]);
    for word in ["'first'", "'second'", "'third'"] {
        assert!(saved.contains(word), "{word}");
        saved = saved.replace(word, "'ann@example.com'");
    }
    let mut again = Vec::new();
    Ledger::from_json(&saved).unwrap().write_json(&mut again).unwrap();
    let hidden = serde_json::from_str(&saved.replace("ann@example.com", "…")).unwrap();
    assert_holds(&serde_json::from_slice(&again).unwrap(), &hidden, "");
}

#[test]
fn a_saved_ledger_keeps_one_byte_of_a_hidden_default() {
    let sql = "create table crew (mail text default 'ann@example.com');";
    let root = tree(&[("crew.sql", sql)]);
    let saved = json(root.path(), &["scan"]);
    assert!(saved["datasets"][0]["fields"][0]["hidden"]["default"].as_u64().unwrap() < 256);
    output(root.path(), &["scan", "--format", "json", "--output", "base.json"]);
    for (person, count) in [("ann@", 0), ("bo@", 1)] {
        fs::write(root.path().join("crew.sql"), sql.replace("ann@", person)).unwrap();
        let impact = json(root.path(), &["impact", "--base", "base.json"]);
        assert_eq!(impact["changes"].as_array().unwrap().len(), count, "{person}");
    }
}

#[test]
fn a_version_1_configuration_is_read_whole() {
    let shop = copy(SHOP);
    fs::copy(format!("{VERSION_1}/fieldtrace.toml"), shop.path().join("fieldtrace.toml")).unwrap();
    let saved: Value =
        serde_json::from_slice(&fs::read(format!("{VERSION_1}/ledger.json")).unwrap()).unwrap();
    let now = json(shop.path(), &["scan"]);
    for key in ["policy", "links", "addresses"] {
        assert_holds(&now["pending"][key], &saved["pending"][key], key);
    }
    assert_eq!(now["coverage"]["dialects"][0]["chosen_by"], "fieldtrace.toml");
    assert!(now["coverage"]["not_read"].get("j2").is_none(), "`mail` is excluded");
}

#[test]
fn the_program_describes_itself() {
    for (args, said) in [
        (&["completions", "zsh"][..], "--min-class"),
        (&["man"], "fieldtrace\\-verify"),
        (&["man", "trace"], "users.email"),
        (&["schema", "ledger"], "\"evidence\""),
        (&["schema", "config"], "\"approved_by\""),
        (&["impact", "--help"], "Examples:\n  fieldtrace impact --base"),
    ] {
        assert!(output(SHOP, args).contains(said), "{args:?}");
    }
}

#[test]
#[ignore = "needs Python with jsonschema"]
fn our_schemas_describe_every_ledger_and_configuration_of_the_tests() {
    let folder = TempDir::new().unwrap();
    let all = cases::all().into_iter().chain(cases::all_in("tests/scenarios"));
    for (number, case) in all.enumerate() {
        let root = tree(&case.files());
        let done = run(root.path(), &case.scan_args());
        if done.code == Some(0) {
            fs::write(folder.path().join(format!("{number}.json")), done.out).unwrap();
            _ = fs::copy(
                root.path().join("fieldtrace.toml"),
                folder.path().join(format!("{number}.toml")),
            );
        }
    }
    for folder in [folder.path(), VERSION_1.as_ref()] {
        let judge = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/schema_judge.py");
        let done = Command::new("python3").arg(judge).arg(folder).output().unwrap();
        assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    }
}
