//! The ledger in the formats of other tools.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use fieldtrace::Options;
use fieldtrace::ledger::{Class, Ledger};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{HOSTILE, SHOP, commit, output, run, tree};

fn export(root: &str, format: &str, more: &[&str]) -> String {
    output(root, &[&["scan", "--format", format], more].concat())
}

fn events(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn column_edges(ledger: &Ledger) -> BTreeSet<String> {
    let claims =
        ledger.edges.iter().filter(|edge| edge.class > Class::Unknown && edge.from.field.is_some());
    claims.map(|edge| format!("{:?} {:?} {}", edge.from, edge.to, edge.transform)).collect()
}

#[test]
fn our_events_import_as_the_same_edges_and_prove_no_run() {
    for (root, form) in [(SHOP, &[][..]), (SHOP, &["--static"]), (HOSTILE, &[])] {
        let (saved, empty) =
            (tree(&[("events.jsonl", export(root, "openlineage", form))]), TempDir::new().unwrap());
        let mut options = Options::default();
        let own = fieldtrace::scan(root, &options).unwrap();
        options.observed = vec![saved.path().join("events.jsonl")];
        let imported = fieldtrace::scan(empty.path(), &options).unwrap();
        assert_eq!(column_edges(&imported), column_edges(&own));
        assert!(imported.edges.iter().all(|edge| edge.class == Class::Declared));
        assert_eq!(fieldtrace::scan(root, &options).unwrap().edges, own.edges);
    }
}

#[test]
fn an_event_has_the_specifications_names_and_the_commits_time() {
    let root = tree(&[
        (
            "s.sql",
            "create table t (a text, b int); create view v as select md5(a) as h from t where b > 0;",
        ),
        ("CODEOWNERS", "* @data"),
    ]);
    commit(root.path());
    let (root, given) =
        (root.path().to_str().unwrap(), ["--namespace", "db=postgres://host:5432/shop"]);
    let text = export(root, "openlineage", &given);
    assert_eq!(text, export(root, "openlineage", &given));
    let [event] = &events(&text)[..] else { panic!("{text}") };
    let lineage = "/outputs/0/facets/columnLineage";
    for (place, expected) in [
        ("/eventType".into(), json!("COMPLETE")),
        ("/eventTime".into(), json!("2026-01-01T00:00:00Z")),
        ("/inputs/0/namespace".into(), json!("postgres://host:5432")),
        ("/inputs/0/facets/schema/fields/1".into(), json!({"name": "b", "type": "int"})),
        ("/outputs/0/name".into(), json!("shop.public.v")),
        ("/outputs/0/facets/ownership/owners".into(), json!([{"name": "@data"}])),
        (format!("{lineage}/fields/h/inputFields/0/name"), json!("shop.public.t")),
        (format!("{lineage}/fields/h/inputFields/0/transformations/0/masking"), json!(true)),
        (format!("{lineage}/dataset/0/transformations/0/subtype"), json!("FILTER")),
    ] {
        assert_eq!(event.pointer(&place), Some(&expected), "{place}");
    }
    for wrong in ["nowhere=postgres://host", "db=postgres://me:CANARY@host"] {
        let refused = run(root, &["scan", "--format", "openlineage", "--namespace", wrong]);
        assert!(refused.code == Some(2) && !refused.err.contains("CANARY"), "{}", refused.err);
    }
}

#[test]
fn no_cell_can_become_a_formula() {
    let text = export(HOSTILE, "csv", &[]);
    let rows: Vec<_> =
        csv::Reader::from_reader(text.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!(rows.len(), fieldtrace::scan(HOSTILE, &Options::default()).unwrap().edges.len());
    let cells: BTreeSet<_> = rows.iter().flatten().collect();
    assert!(
        cells.contains("'-1+2") && cells.contains("</script><img src=x onerror=alert(1)>"),
        "{text}"
    );
    assert!(
        cells
            .iter()
            .flat_map(|cell| cell.split(';'))
            .all(|cell| !cell.starts_with(['=', '+', '-', '@'])),
        "{text}"
    );
}

#[test]
fn archimate_joins_only_what_it_lists_and_keeps_names_as_text() {
    let text = export(HOSTILE, "archimate", &[]);
    let model = roxmltree::Document::parse(&text).unwrap();
    let ids: Vec<_> = model.descendants().filter_map(|node| node.attribute("identifier")).collect();
    assert_eq!(BTreeSet::from_iter(&ids).len(), ids.len());
    let mut ends = model
        .descendants()
        .flat_map(|node| [node.attribute("source"), node.attribute("target")])
        .flatten();
    assert!(ends.all(|end| ids.contains(&end)) && !text.contains("\"Flow\""));
    assert!(
        model
            .descendants()
            .any(|node| node.text() == Some("CON.</script><img src=x onerror=alert(1)>"))
    );
}

#[test]
#[ignore = "needs Python with jsonschema, lxml and prov, and the official schemas in $SCHEMAS"]
fn exports_are_valid_by_their_standards() {
    let (folder, empty) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    for root in [SHOP, HOSTILE, empty.path().to_str().unwrap()] {
        for (name, format, more) in [
            ("runs.jsonl", "openlineage", &[][..]),
            ("static.jsonl", "openlineage", &["--static"]),
            ("prov.json", "prov", &[]),
            ("model.xml", "archimate", &[]),
        ] {
            fs::write(folder.path().join(name), export(root, format, more)).unwrap();
        }
        let judge = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/export_judge.py");
        let done = Command::new("python3")
            .args([judge, &std::env::var("SCHEMAS").unwrap()])
            .arg(folder.path())
            .output()
            .unwrap();
        assert!(done.status.success(), "{root}: {}", String::from_utf8_lossy(&done.stderr));
    }
}
