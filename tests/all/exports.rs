//! The ledger in the formats of other tools.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use fieldtrace::Options;
use fieldtrace::ledger::{Class, Edge, Ledger};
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
    let class = |edge: &Edge| edge.class.min(Class::Declared);
    claims
        .map(|edge| format!("{:?} {:?} {} {}", edge.from, edge.to, edge.transform, class(edge)))
        .collect()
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
        assert!(imported.edges.iter().all(|edge| edge.class <= Class::Declared));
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

/// DataHub parses a namespace and a name as a `java.net.URI`, and puts names in URNs. Marquez restricts namespaces.
#[test]
fn names_are_such_as_datahub_and_marquez_take() {
    for root in [SHOP, HOSTILE] {
        for event in events(&export(root, "openlineage", &[])) {
            let sides = ["inputs", "outputs"].map(|side| event[side].as_array().unwrap());
            for dataset in sides.into_iter().flatten() {
                let [namespace, name] =
                    ["namespace", "name"].map(|key| dataset[key].as_str().unwrap());
                let is_of = |text: &str, more: &str| {
                    text.chars().all(|c| c.is_alphanumeric() || more.contains(c))
                };
                assert!(namespace.is_ascii() && is_of(namespace, ":/-_.@+"), "{namespace}");
                assert!(!namespace.contains("://") || is_of(name, "/-_.~!*'@&=+$;%"), "{name}");
                let fields = dataset["facets"]["schema"]["fields"].as_array().unwrap().iter();
                let mut names = fields.map(|field| field["name"].as_str().unwrap()).chain([name]);
                assert!(names.all(|name| !name.contains([',', '(', ')'])), "{dataset}");
            }
        }
    }
    let root = tree(&[("s.sql", "create table [my orders] (id int);")]);
    let text = export(root.path().to_str().unwrap(), "openlineage", &["--dialect", "tsql"]);
    assert!(text.contains(r#""namespace":"mssql://db""#) && text.contains("my%20orders"), "{text}");
}

#[test]
fn an_inferred_edge_is_in_no_standard_facet_and_has_a_job_of_its_own() {
    let all = events(&export(SHOP, "openlineage", &[]));
    let is_marked =
        |event: &&Value| event["job"]["name"].as_str().unwrap().starts_with("inferred/");
    assert!(all.iter().any(|event| is_marked(&event)));
    for event in &all {
        let facets = &event["outputs"][0]["facets"];
        assert!(!facets["columnLineage"].to_string().contains("(inferred, "), "{event}");
        assert_eq!(facets["fieldtrace_inferredLineage"].is_object(), is_marked(&event));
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
