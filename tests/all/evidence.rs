//! What ties a ledger or a report to a tree: the commit, the digests, and `verify`.

use std::fs;

use serde_json::json;

use crate::support::{commit, git, json, output, run, tree};

const TABLE: &str = "create table t (a int, b int, c int);\n";

#[test]
fn a_ledger_and_its_reports_name_version_commit_and_digests() {
    let root = tree(&[("db/t.sql", TABLE), ("db/v.sql", "create view v as select a from t;\r\n")]);
    let stamp =
        |args: &[&str]| json(root.path(), &[&["scan", "db"], args].concat())["stamps"][0].take();
    assert_eq!(
        stamp(&[]),
        json!({"root": "", "fieldtrace": env!("CARGO_PKG_VERSION"), "logic_version": 1, "commit": null, "dirty": null})
    );
    commit(root.path());
    let head = fs::read_to_string(root.path().join(".git/refs/heads/main")).unwrap();
    fs::write(root.path().join("db/notes.txt"), "not cited").unwrap();
    assert_eq!((&stamp(&[])["commit"], &stamp(&[])["dirty"]), (&json!(head.trim()), &json!(false)));
    fs::write(root.path().join("db/w.sql"), "create view w as select a from v;").unwrap();
    assert_eq!(
        (&stamp(&[])["dirty"], &stamp(&["--rev", "HEAD"])["dirty"]),
        (&json!(true), &json!(false))
    );

    let digest = "sha256:313ee1abfd7949ec3257bccbc27011d4c04726692acf75fd63dbd223e69664a6";
    assert_eq!(json(root.path(), &["scan", "db"])["digests"]["v.sql"], digest);
    for args in [
        ["trace", "t.a", "--format", "markdown"],
        ["trace", "t.a", "--format", "html"],
        ["privacy", "t.a", "--format", "markdown"],
    ] {
        let report = output(root.path(), &args);
        for said in [head.trim(), "dirty", env!("CARGO_PKG_VERSION"), digest] {
            assert!(report.contains(said), "{said}: {report}");
        }
    }
}

#[test]
fn a_link_keeps_the_host_and_path_of_a_remote_and_nothing_else() {
    let root = tree(&[("my db/t.sql", TABLE)]);
    commit(root.path());
    for (remote, link) in [
        (
            "https://me:CANARY@github.com/acme/shop.git",
            "https://github.com/acme/shop/blob/C/my%20db/{file}#L{line}",
        ),
        (
            "git@gitlab.example.com:a/b/c.git",
            "https://gitlab.example.com/a/b/c/-/blob/C/my%20db/{file}#L{line}",
        ),
        (
            "ssh://git@bitbucket.org:22/acme/shop",
            "https://bitbucket.org/acme/shop/src/C/my%20db/{file}#lines-{line}",
        ),
        ("https://git.example.com/shop?token=CANARY", ""),
        ("javascript://a.b/c", ""),
        ("../shop", ""),
    ] {
        git(root.path(), &["config", "remote.origin.url", remote]);
        let stamp = json(root.path(), &["scan", "my db"])["stamps"][0].take();
        assert_eq!(
            stamp["link"]
                .as_str()
                .unwrap_or_default()
                .replace(stamp["commit"].as_str().unwrap(), "C"),
            link
        );
    }
}

#[test]
fn verify_says_what_became_of_each_edge() {
    let view = "create view v as select\n  a,\n  b + 1 as d,\n  c,\n  c as e\nfrom t;\n";
    let root =
        tree(&[("t.sql", TABLE), ("v.sql", view), ("w.sql", "create view w as select a from t;")]);
    output(root.path(), &["scan", "--format", "json", "--output", "saved.json"]);
    fs::write(root.path().join("t.sql"), TABLE.replace('\n', "\r\n")).unwrap();
    assert!(output(root.path(), &["verify", "saved.json"]).contains("3 cited files, none changed"));

    fs::write(root.path().join("x.sql"), "alter table t rename column a to z;").unwrap();
    let others = json(root.path(), &["verify", "saved.json"])["others"].take();
    assert_eq!(others.as_array().unwrap().len(), 2, "an uncited file has undone them: {others}");
    fs::remove_file(root.path().join("x.sql")).unwrap();

    fs::write(root.path().join("v.sql"), view.replace("+ 1", "+ 2").replace("  c,\n", "")).unwrap();
    fs::remove_file(root.path().join("w.sql")).unwrap();
    let found = run(root.path(), &["verify", "saved.json"]);
    let lines: Vec<_> = found
        .out
        .lines()
        .skip(2)
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    let expected = [
        "Of the edges that cite them, gone: 2, changed: 1, moved: 1, holds: 1.",
        "",
        "v.sql: changed, with 1 edge as before",
        "gone line 4 t.c → v.c copy",
        "changed line 3 t.b → v.d compute",
        "moved line 5 t.c → v.e rename now v.sql:4",
        "",
        "w.sql: missing",
        "gone line 1 t.a → w.a copy",
    ];
    assert_eq!((found.code, lines), (Some(1), expected.map(String::from).into()));
    assert_eq!(json(root.path(), &["verify", "saved.json"])["files"][1]["state"], "missing");
}

#[test]
fn a_ledger_of_an_earlier_release_is_judged_without_its_digests_of_logic() {
    let view =
        "create view v as select a + 1 as d from t where b <> 'ann@example.com' and c = 'paid';";
    let root = tree(&[("migrations/001_t.sql", TABLE), ("migrations/002_v.sql", view)]);
    let root = root.path();
    let saved = output(root, &["scan", "--format", "json"])
        .replace("\"logic_version\":", "\"unknown\":")
        .replace("\"logic\":\"", "\"logic\":\"0")
        .replace("'…'", "'ann@example.com'")
        .replace("'paid'", "'…'");
    fs::write(root.join("saved.json"), saved).unwrap();
    let said = output(root, &["verify", "saved.json"]);
    assert!(said.contains("Not checked: the hidden literals") && !said.contains("ann@"), "{said}");

    let replaced =
        |from: &str, to: &str| view.replace("create", "create or replace").replace(from, to);
    for (later, code) in [
        ("create view w as select d from v;".into(), 0),
        ("drop view v;".into(), 1),
        (replaced("+ 1", "+ 2"), 1),
        (replaced("ann@", "bob@"), 1),
    ] {
        fs::write(root.join("migrations/003_later.sql"), &later).unwrap();
        assert_eq!(run(root, &["verify", "saved.json"]).code, Some(code), "{later}");
    }

    fs::remove_file(root.join("migrations/003_later.sql")).unwrap();
    fs::write(root.join("migrations/002_v.sql"), format!("\n{view}")).unwrap();
    let edges = json(root, &["verify", "saved.json"])["files"][0]["edges"].take();
    let computed = edges.as_array().unwrap().iter().find(|edge| edge["transform"] == "compute");
    assert_eq!(computed.unwrap()["state"], "moved");
}

#[test]
fn a_merged_ledger_is_verified_against_each_of_its_folders() {
    let root = tree(&[("one/t.sql", TABLE), ("two/t.sql", TABLE)]);
    output(root.path(), &["scan", "one", "two", "--format", "json", "--output", "saved.json"]);
    output(root.path(), &["verify", "saved.json"]);
    let partly = run(root.path(), &["verify", "saved.json", "-C", "one"]);
    assert!(partly.code == Some(2) && partly.err.contains("`two`"), "{}", partly.err);
    fs::write(root.path().join("two/t.sql"), "").unwrap();
    assert_eq!(
        json(root.path(), &["verify", "saved.json", "-C", "two", "-C", "one"])["files"][0]["file"],
        "two/t.sql"
    );
}

#[test]
fn a_change_past_the_end_of_a_quoted_expression_is_seen() {
    let view = format!("create view v as select {}a * 100 as x from t;", "a + ".repeat(100));
    let root = tree(&[("t.sql", TABLE), ("v.sql", &view)]);
    output(root.path(), &["scan", "--format", "json", "--output", "saved.json"]);
    fs::write(root.path().join("v.sql"), view.replace("100", "999")).unwrap();
    assert_eq!(
        json(root.path(), &["verify", "saved.json"])["files"][0]["edges"][0]["state"],
        "changed"
    );
}

#[test]
fn no_filter_of_gits_is_run_and_no_output_of_ours_is_a_lead() {
    let root = tree(&[
        ("t.sql", TABLE),
        (".gitattributes", "*.sql filter=f"),
        ("v.sql", "create view v as select a as email from t;"),
    ]);
    commit(root.path());
    git(root.path(), &["config", "filter.f.clean", "touch ran; cat"]);
    git(root.path(), &["config", "filter.f.required", "true"]);
    fs::write(root.path().join("t.sql"), TABLE).unwrap();
    let before = json(root.path(), &["scan"]);
    assert!(before["stamps"][0]["dirty"] == false && !root.path().join("ran").exists());
    output(root.path(), &["trace", "v.email", "--format", "html", "--output", "report.html"]);
    output(root.path(), &["scan", "--format", "prov", "--output", "lineage.json"]);
    output(root.path(), &["scan", "--format", "archimate", "--output", "lineage.xml"]);
    assert_eq!(json(root.path(), &["scan"]), before);
}

#[test]
fn an_earlier_release_may_have_cited_another_use_of_a_column() {
    let sql =
        "create table t (a int, b int);\ncreate view v as select b from t\nwhere a > 0\nand a < 9;";
    let root = tree(&[("v.sql", sql)]);
    let mut ledger = json(root.path(), &["scan"]);
    let edges = ledger["edges"].as_array_mut().unwrap();
    let filter = edges.iter_mut().find(|edge| edge["from"]["field"] == "a").unwrap();
    let step = &mut filter["evidence"][0];
    step["line"] = (7 - step["line"].as_u64().unwrap()).into();
    step["expression"] = "a <> 5".into();
    let verify = |ledger: &serde_json::Value| {
        fs::write(root.path().join("saved.json"), ledger.to_string()).unwrap();
        run(root.path(), &["verify", "saved.json"]).code
    };
    assert_eq!(verify(&ledger), Some(1));
    for stamp in ledger["stamps"].as_array_mut().unwrap() {
        stamp.as_object_mut().unwrap().remove("logic_version").unwrap();
    }
    assert_eq!(verify(&ledger), Some(0));
}
