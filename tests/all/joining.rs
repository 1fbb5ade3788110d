//! What must hold where systems are joined.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use fastrand::Rng;
use fieldtrace::ledger::{Kind, Ledger};
use serde_json::json;

use crate::support::cases;
use crate::support::{SHOP, describe, output, scan_in, tree};

fn ledger(directory: impl AsRef<std::path::Path>, args: &[&str]) -> Ledger {
    Ledger::from_json(&output(directory, &[&["scan", "--format", "json"], args].concat())).unwrap()
}

#[test]
fn one_trace_runs_from_the_request_to_the_dashboard() {
    let answer =
        output(SHOP, &["trace", "POST /signup:body.email", "--all", "--min-class", "declared"]);
    let stops = [
        "users.email",
        "shop.public.users.after.email",
        "topic customers.email",
        "index customers.email",
        "stg_users.email",
        "customer_dashboard",
    ];
    assert!(stops.iter().all(|stop| answer.contains(stop)), "{answer}");
    let ledger = ledger(SHOP, &[]);
    let published = |edge: &&fieldtrace::ledger::Edge| {
        ledger.dataset(&edge.to.dataset).unwrap().kind == Kind::Topic
    };
    assert!(
        ledger
            .edges
            .iter()
            .filter(published)
            .all(|edge| edge.from.field.as_deref() != Some("password_hash"))
    );
}

/// A service, a platform and a warehouse, each in its own repository.
const COMPANY: &[(&str, &str)] = &[
    (
        "service/migrations/001_users.sql",
        "create table crm.users (id int primary key, email varchar(80), pin int) engine = InnoDB;",
    ),
    (
        "platform/capture.json",
        r#"{"name": "capture", "connector.class": "io.debezium.connector.mysql.MySqlConnector", "topic.prefix": "db", "column.exclude.list": "crm.users.pin", "table.include.list": "crm.users", "transforms": "u", "transforms.u.type": "io.debezium.transforms.ExtractNewRecordState"}"#,
    ),
    (
        "platform/job.ksql",
        "CREATE STREAM a WITH (KAFKA_TOPIC='db.crm.users', VALUE_FORMAT='AVRO');\nCREATE STREAM b WITH (KAFKA_TOPIC='people') AS SELECT * FROM a EMIT CHANGES;",
    ),
    (
        "platform/load.json",
        r#"{"name": "load", "connector.class": "JdbcSinkConnector", "topics": "people", "connection.url": "jdbc:postgresql://dw/analytics", "table.name.format": "landing.people"}"#,
    ),
    ("warehouse/dbt_project.yml", "name: dw"),
    ("warehouse/models/sources.yml", "sources: [{name: landing, tables: [{name: people}]}]"),
    (
        "warehouse/models/mails.sql",
        "select md5(email) as mail from {{ source('landing', 'people') }}",
    ),
];

fn hops(ledger: &Ledger) -> BTreeSet<String> {
    describe(ledger, false).lines().filter(|line| line.contains(" -> ")).map(String::from).collect()
}

#[test]
fn saved_ledgers_merge_into_what_one_scan_gives() {
    let (root, parts) = (tree(COMPANY), ["service", "platform", "warehouse"]);
    let saved = tree(&[("empty", "")]);
    for part in parts {
        let text = output(root.path(), &["scan", part, "--format", "json"]);
        fs::write(saved.path().join(format!("{part}.json")), text).unwrap();
    }
    let together = ledger(root.path(), &parts);
    assert_eq!(hops(&together), hops(&ledger(root.path(), &[])));
    let ask = ["trace", "crm.users.email", "--format", "json"];
    let scanned = output(
        root.path(),
        &[&ask[..], &["-C", "service", "-C", "platform", "-C", "warehouse"]].concat(),
    );
    assert!(scanned.contains("\"mails\""), "{scanned}");
    for [a, b, c] in [
        ["service.json", "platform.json", "warehouse.json"],
        ["warehouse.json", "service.json", "platform.json"],
    ] {
        let merged = output(
            saved.path(),
            &[&ask[..], &["--ledger", a, "--ledger", b, "--ledger", c]].concat(),
        );
        assert_eq!(merged, scanned);
    }
}

#[test]
fn no_secret_or_sample_of_a_case_is_in_its_ledger() {
    let (secrets, mut tried) =
        (["hunter2", "CzQMA0cB5K", "ann@example.com", "bob@example.com", "4242"], 0);
    for case in cases::all() {
        if secrets.iter().any(|secret| case.input.contains(secret)) {
            let args = case.scan_args();
            let text = output(tree(&case.files()).path(), &args).to_lowercase();
            assert!(
                !secrets.iter().any(|secret| text.contains(&secret.to_lowercase())),
                "{}",
                case.name()
            );
            tried += 1;
        }
    }
    assert!(tried >= 10);
}

/// Runs random transforms on a record whose values say where they are from.
#[test]
fn a_chain_of_transforms_moves_fields_as_it_moves_values() {
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let mut record: BTreeMap<String, (&str, bool)> =
            ["a", "b", "c", "d"].map(|name| (name.into(), (name, false))).into();
        let mut config = json!({"name": "sink", "connector.class": "ElasticsearchSinkConnector", "topics": "in", "key.ignore": "true", "transforms": "t0,t1,t2,t3"});
        for step in 0..4 {
            let mut set =
                |key: &str, value: &str| config[format!("transforms.t{step}.{key}")] = value.into();
            let name = rng.choice(record.keys()).unwrap().clone();
            let class = match rng.u8(..4) {
                0 if record.len() > 1 => {
                    record.remove(&name);
                    set("exclude", &name);
                    "ReplaceField"
                }
                1 => {
                    record.get_mut(&name).unwrap().1 = true;
                    set("fields", &name);
                    "MaskField"
                }
                _ => {
                    // A name that has just become free may be taken again.
                    let free = ["a", "b", "c", "d", "e"]
                        .into_iter()
                        .filter(|new| !record.contains_key(*new));
                    let new = rng.choice(free.collect::<Vec<_>>()).unwrap();
                    let value = record.remove(&name).unwrap();
                    record.insert(new.into(), value);
                    set("renames", &format!("{name}:{new}"));
                    "ReplaceField"
                }
            };
            set("type", &format!("org.apache.kafka.connect.transforms.{class}$Value"));
        }
        let stream = "CREATE STREAM s (a INT, b INT, c INT, d INT) WITH (KAFKA_TOPIC='in', VALUE_FORMAT='JSON');";
        let ledger = scan_in(
            tree(&[("sink.json", config.to_string().as_str()), ("s.ksql", stream)]).path(),
            None,
        );
        let found: BTreeMap<_, _> = ledger
            .edges
            .iter()
            .map(|edge| {
                let is_masked = edge.transform.as_str() == "mask";
                (
                    edge.to.field.as_deref().unwrap().to_owned(),
                    (edge.from.field.as_deref().unwrap(), is_masked),
                )
            })
            .collect();
        assert_eq!((found, ledger.edges.len()), (record.clone(), record.len()), "{config}");
    }
}

#[test]
fn a_merge_takes_back_what_a_contract_gave_to_another_table() {
    let root = tree(&[
        ("a/schema.sql", "create table users (email text);"),
        (
            "a/users.odcs.yaml",
            "kind: DataContract\nteam: [{username: ann, role: owner}]\nschema: [{name: crm.users}]",
        ),
        ("b/schema.sql", "create table crm.users (email text);"),
    ]);
    let owned = |parts: &[&str]| {
        let datasets = ledger(root.path(), parts).datasets;
        datasets
            .into_iter()
            .filter(|one| !one.owners.is_empty())
            .map(|one| one.name.to_string())
            .collect::<Vec<_>>()
    };
    assert_eq!(owned(&["a"]), ["users"]);
    assert_eq!(owned(&["a", "b"]), ["crm.users"]);
}
