//! Files as people keep them: encodings, line ends, ignore rules, links and configuration.

use fieldtrace::ledger::GapCode;

use crate::support::{SHOP, describe, output, run, scan_in, scan_sql, tree};

const SQL: &str =
    "-- Größen\ncreate table maße (größe int); -- é\ncreate view v as select größe from maße;\n";

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn every_encoding_and_line_end_gives_the_same_answer() {
    let marked = format!("\u{feff}{SQL}");
    let variants = [
        ("UTF-8 with a mark", marked.clone().into_bytes()),
        ("UTF-16LE", utf16(&marked, u16::to_le_bytes)),
        ("UTF-16BE", utf16(&marked, u16::to_be_bytes)),
        ("Windows-1252", SQL.chars().map(|c| c as u8).collect()),
        ("CRLF", SQL.replace('\n', "\r\n").into_bytes()),
        ("CR", SQL.replace('\n', "\r").into_bytes()),
        ("no-break spaces", SQL.replace(' ', "\u{a0}").into_bytes()),
        ("Ctrl-Z", format!("{SQL}\u{1a}").into_bytes()),
    ];
    let expected = describe(&scan_sql(SQL), true);
    assert!(expected.contains("maße.größe -> v.größe copy\n    model.sql:3:25"), "{expected}");
    for (name, bytes) in variants {
        assert_eq!(describe(&scan_sql(bytes), true), expected, "{name}");
    }
}

#[test]
fn utf_16_without_its_mark_is_a_gap_that_names_the_remedy() {
    let ledger = scan_sql(utf16(SQL, u16::to_le_bytes));
    let [gap] = &ledger.gaps[..] else { panic!("{:?}", ledger.gaps) };
    assert!(gap.code == GapCode::Unreadable && gap.next.contains("UTF-8"), "{gap:?}");
}

#[test]
fn a_binary_file_is_a_gap_and_the_scan_goes_on() {
    let root = tree(&[
        ("a.sql", &b"\x7fELF\0\0\x01\0\xff\0\0\0"[..]),
        ("b.sql", b"create table t (a int);"),
    ]);
    let answer = describe(&scan_in(root.path(), None), false);
    assert_eq!(answer, "table t(a)\ngap unreadable a.sql:1: the file is not text\n");
}

#[cfg(unix)]
#[test]
fn links_and_pipes_lead_nowhere() {
    use std::os::unix::fs::symlink;
    let outside = tree(&[("secret.sql", "create table secret (a int);")]);
    let root = tree(&[("t.sql", "create table t (a int);")]);
    symlink(outside.path().join("secret.sql"), root.path().join("out.sql")).unwrap();
    symlink(outside.path(), root.path().join("folder")).unwrap();
    symlink("t.sql", root.path().join("twin.sql")).unwrap();
    symlink(".", root.path().join("loop")).unwrap();
    std::os::unix::net::UnixListener::bind(root.path().join("socket.sql")).unwrap();
    let ledger = scan_in(root.path(), None);
    assert_eq!(ledger.datasets.iter().map(|dataset| &*dataset.name).collect::<Vec<_>>(), ["t"]);
    let gaps: Vec<_> = ledger.gaps.iter().map(|gap| (&*gap.at.file, gap.code)).collect();
    assert_eq!(gaps, [("out.sql", GapCode::Unreadable), ("socket.sql", GapCode::Unreadable)]);
}

#[test]
fn every_dialect_loads_and_reads_a_view() {
    let root = tree(&[("v.sql", "create view v as select max(a) as b from t")]);
    let refusal = run(root.path(), &["scan", "--dialect", "nope"]).err;
    let names: Vec<_> = refusal.rsplit_once(": ").unwrap().1.trim().split(", ").collect();
    let grammars = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/grammars/sql")).unwrap();
    assert_eq!(names.len(), grammars.count() - ["common.toml", "detect.toml"].len());
    // The streaming dialects have no tables of their own, and have cases.
    for name in names.into_iter().filter(|name| !["ksql", "flink"].contains(name)) {
        let answer = describe(&scan_in(root.path(), Some(name)), false);
        assert_eq!(answer, "table t(a, …)\nview v(b)\nt.a -> v.b aggregate\n", "{name}");
    }
}

#[test]
fn the_dialect_is_told_from_the_sql() {
    let samples = [
        ("postgres", "create table t (id serial, doc jsonb);"),
        ("mysql", "create table `t` (id int auto_increment) engine=InnoDB;"),
        (
            "sqlite",
            "pragma foreign_keys=on; create table t (id integer primary key autoincrement);",
        ),
        ("snowflake", "select iff(a, b, c) from t, lateral flatten(input => x) qualify true"),
        ("bigquery", "select safe_cast(a as int64) from `p.d.t`"),
        ("tsql", "create table [dbo].[t] (name nvarchar(9))\ngo"),
        ("oracle", "create table t (name varchar2(9) default sysdate);"),
        ("redshift", "create table t (id int) diststyle key distkey (id);"),
        ("duckdb", "create table t as select * from read_parquet('f');"),
        ("hive", "create table t (a string) row format delimited stored as textfile;"),
        ("spark", "create table t (a string) using parquet;"),
        ("databricks", "create table t (a string) using delta;"),
        ("teradata", "create multiset table t (a int) primary index (a);"),
        ("trino", "select approx_distinct(a), arbitrary(b) from t"),
        ("clickhouse", "create table t (a UInt64) engine = MergeTree order by a;"),
    ];
    for (dialect, sql) in samples {
        let used = &scan_in(tree(&[("a.sql", sql)]).path(), None).coverage.dialects[0];
        assert_eq!((&*used.name, &*used.chosen_by), (dialect, "detected"));
    }
}

#[test]
fn the_flag_beats_the_configuration_which_beats_detection() {
    let root = tree(&[
        ("fieldtrace.toml", "[dialects]\n\"dw/**\" = \"snowflake\"\n"),
        ("app/t.sql", "create table t (id serial);"),
        ("dw/u.sql", "create table u (id serial);"),
    ]);
    let summary = output(root.path(), &["scan"]);
    assert!(
        summary.contains("postgres (detected, 1 file), snowflake (from fieldtrace.toml, 1 file)"),
        "{summary}"
    );
    assert!(
        output(root.path(), &["scan", "--dialect", "MySQL"])
            .contains("mysql (from --dialect, 2 files)")
    );
}

#[test]
fn the_ledger_is_the_same_on_any_threads_from_any_folder() {
    let expected = output(SHOP, &["scan", "--format", "json", "--threads", "1"]);
    assert_eq!(
        output(std::env::temp_dir(), &["scan", SHOP, "--format", "json", "--threads", "8"]),
        expected
    );
    assert_eq!(output(format!("{SHOP}/db"), &["scan", "..", "--format", "json"]), expected);
}

#[test]
fn a_ledger_saved_in_the_tree_does_not_change_the_next() {
    let root = tree(&[("t.sql", "create table t (email text);")]);
    output(root.path(), &["scan", "--format", "json", "--output", "ledger.json"]);
    let saved = std::fs::read_to_string(root.path().join("ledger.json")).unwrap();
    assert_eq!(output(root.path(), &["scan", "--format", "json"]), saved);
}

#[test]
#[cfg(unix)]
fn a_gitignore_is_no_pipe_and_no_link() {
    let (root, outside) = (
        tree(&[("a/t.sql", "create table t (a int);"), ("b/u.sql", "create table u (a int);")]),
        tree(&[("rules", "*.sql")]),
    );
    std::os::unix::fs::symlink(outside.path().join("rules"), root.path().join("a/.gitignore"))
        .unwrap();
    assert!(
        std::process::Command::new("mkfifo")
            .arg(root.path().join("b/.gitignore"))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(scan_in(root.path(), None).datasets.len(), 2);
}
