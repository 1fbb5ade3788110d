//! The commands as a user meets them: choosing a field, saved ledgers, failures and pipes.

use std::fs;
use std::process::Stdio;

use serde_json::Value;

use crate::support::{SHOP, command, json, output, run, tree};

const SCHEMA: &str = "
create table app.users (id int, email text);
create table crm.users (id int, phone text);
create view contacts as select email from app.users;
create view shouted as select upper(email) as loud from contacts;
create view guessed as select mystery(loud) as odd from shouted;";

fn fields(list: &Value) -> Vec<String> {
    let name = |end: &Value| {
        format!("{}.{}", end["name"].as_str().unwrap(), end["field"].as_str().unwrap())
    };
    list.as_array().unwrap().iter().map(name).collect()
}

#[test]
fn a_field_is_found_as_a_person_types_it() {
    let root = tree(&[("s.sql", SCHEMA)]);
    for query in
        ["app.users.email", "USERS.Email", "\"users\".\"email\"", "db/app.users.email", "email"]
    {
        let subject = &json(root.path(), &["trace", query])["subject"];
        assert_eq!(
            (&subject["name"], &subject["field"]),
            (&"app.users".into(), &"email".into()),
            "{query}"
        );
    }
    assert!(
        run(root.path(), &["trace", "email"])
            .err
            .contains("taking app.users.email, the origin of the others")
    );
    assert_eq!(json(root.path(), &["trace", "public.contacts"])["subject"]["field"], Value::Null);
}

#[test]
fn options_narrow_a_trace() {
    let root = tree(&[("s.sql", SCHEMA)]);
    let down = |flags: &[&str]| {
        fields(&json(root.path(), &[&["trace", "users.email"], flags].concat())["downstream"])
    };
    assert_eq!(down(&[]), ["contacts.email", "shouted.loud", "guessed.odd"]);
    assert_eq!(down(&["--depth", "1"]), ["contacts.email"]);
    assert_eq!(down(&["--min-class", "verified"]), ["contacts.email", "shouted.loud"]);
    assert_eq!(down(&["--to", "shouted"]), ["contacts.email", "shouted.loud"]);
    assert_eq!(down(&["--to", "crm.users"]), [""; 0]);
    assert_eq!(down(&["--up"]), [""; 0]);
    assert_eq!(fields(&json(root.path(), &["trace", "odd"])["origins"]), ["app.users.email"]);
    assert!(
        output(root.path(), &["trace", "users.email", "--depth", "1"])
            .contains("left out further hops")
    );
}

#[test]
fn what_cannot_run_exits_2_and_says_why() {
    let root = tree(&[
        ("s.sql", SCHEMA),
        ("newer.json", r#"{"version": 2, "datasets": 7}"#),
        ("cut.json", r#"{"version": 1, "datasets": ["#),
        ("other.json", r#"{"version": "hunter2"}"#),
        ("typo/fieldtrace.toml", "exclude = []\nexlcude = []\n"),
        ("dialect/fieldtrace.toml", "[dialects]\n\"**\" = \"psql\"\n"),
    ]);
    let refusals: &[(&[&str], &str)] = &[
        (&["scan", "nowhere"], "cannot read nowhere"),
        (&["scan", "--dialect", "psql"], "unknown dialect `psql`; choose one of: postgres, mysql"),
        (&["scan", "typo"], "fieldtrace.toml:2: unknown field `exlcude`"),
        (&["scan", "dialect"], "fieldtrace.toml:2: unknown dialect `psql`"),
        (&["scan", ".", "."], "is given twice"),
        (&["scan", "--output", "no/such/folder"], "cannot write no/such/folder"),
        (&["trace", "users.id"], "matches 2 names; choose one:\n  app.users.id\n  crm.users.id"),
        (&["trace", "users.emial"], "the nearest are:\n  app.users.email"),
        (&["trace", "users.email", "--to", "shuoted"], "the nearest are:\n  shouted"),
        (&["gaps", "--ledger", "absent.json"], "cannot read absent.json"),
        (
            &["gaps", "--ledger", "newer.json"],
            "format version 2, and this fieldtrace reads up to 1",
        ),
        (&["gaps", "--ledger", "cut.json"], "it is damaged, or not a ledger (EOF"),
        (&["gaps", "--ledger", "other.json"], "(unexpected value at line 1"),
    ];
    for (args, reason) in refusals {
        let run = run(root.path(), args);
        assert_eq!((run.code, run.out.as_str()), (Some(2), ""), "{args:?}");
        assert!(run.err.contains(reason), "{args:?}: {}", run.err);
    }
}

#[test]
fn a_saved_ledger_answers_as_a_fresh_scan_does() {
    let elsewhere = tree(&[("ledger.json", output(SHOP, &["scan", "--format", "json"]))]);
    let traces = ["text", "json", "mermaid", "markdown"]
        .map(|format| vec!["trace", "users.email", "--format", format]);
    for args in
        traces.into_iter().chain([vec!["list", "email"], vec!["gaps"], vec!["trace", "orders"]])
    {
        assert_eq!(
            output(elsewhere.path(), &[&args[..], &["--ledger", "ledger.json"]].concat()),
            output(SHOP, &args)
        );
    }
}

#[test]
fn several_repositories_stay_apart() {
    let root = tree(&[
        ("billing/s.sql", "create table users (id int);"),
        ("forum/s.sql", "create table users (id int);"),
    ]);
    let listed = json(root.path(), &["list", "-C", "billing", "-C", "forum"]);
    let files: Vec<_> = listed["datasets"]
        .as_array()
        .unwrap()
        .iter()
        .map(|dataset| &dataset["at"]["file"])
        .collect();
    assert_eq!(files, ["billing/s.sql", "forum/s.sql"]);
    let refusal = run(root.path(), &["trace", "users.id", "-C", "billing", "-C", "forum"]).err;
    let choice = refusal.lines().last().unwrap().trim();
    assert_eq!(
        json(root.path(), &["trace", choice, "-C", "billing", "-C", "forum"])["subject"]["system"],
        "forum/db"
    );
}

#[test]
fn output_is_replaced_whole_or_not_at_all() {
    let root = tree(&[("s.sql", SCHEMA), ("out/answer.txt", "old")]);
    let answer = || fs::read_to_string(root.path().join("out/answer.txt")).unwrap();
    assert_eq!(run(root.path(), &["trace", "nothing", "--output", "out/answer.txt"]).code, Some(2));
    assert_eq!(answer(), "old");
    assert_eq!(output(root.path(), &["list", "--output", "out/answer.txt"]), "");
    assert_eq!(answer(), output(root.path(), &["list"]));
    assert_eq!(fs::read_dir(root.path().join("out")).unwrap().count(), 1);
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let tables: String =
        (0..2000).map(|n| format!("create table t{n} (a int, b int);\n")).collect();
    let root = tree(&[("s.sql", tables)]);
    let mut child = command(root.path(), &["scan", "--format", "json"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let done = child.wait_with_output().unwrap();
    assert_eq!((done.status.code(), &done.stderr[..]), (Some(0), &b""[..]));
}

#[test]
fn a_thousand_gaps_from_one_table_read_as_one() {
    let mut sql: String =
        (0..1000).map(|n| format!("create view v{n} as select * from raw.events;\n")).collect();
    sql += "create view lone as select * from raw.other;";
    let root = tree(&[("s.sql", sql)]);
    let causes = &json(root.path(), &["gaps"])["causes"];
    assert_eq!(
        (&causes[0]["count"], &causes[1]["count"], &causes[2]),
        (&1000.into(), &1.into(), &Value::Null)
    );
    let text = output(root.path(), &["gaps"]);
    assert!(
        text.lines().count() < 20 && text.contains("add the CREATE TABLE statement of raw.events"),
        "{text}"
    );
}

#[test]
fn a_trace_names_the_unread_logic_that_may_hide_a_consumer() {
    let root = tree(&[
        ("s.sql", SCHEMA),
        ("broken.sql", "create view leak as select email,, from app.users;"),
        ("other.sql", "create view unrelated as select phone,, from crm.users;"),
        ("api/send.js", "send(user.Email) // from users"),
        ("notes.md", "Ask for an email."),
        (".env", "email=someone"),
    ]);
    let trace = json(root.path(), &["trace", "app.users.email"]);
    let files = |key: &str| -> Vec<_> {
        trace[key].as_array().unwrap().iter().map(|item| &item["at"]["file"]).collect()
    };
    assert_eq!(files("gaps"), ["broken.sql"]);
    assert_eq!(files("leads"), ["api/send.js", "broken.sql", "notes.md"]);
}
