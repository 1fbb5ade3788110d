//! Asks a real PostgreSQL to judge the binder. It needs `psql`, and the usual `PG…` variables
//! pointing at a scratch database: `.ci/run` provides both.

use std::collections::{BTreeSet, HashMap};
use std::process::Command;

use fieldtrace::ledger::{Class, Dataset, Ledger};
use serde::Deserialize;

use crate::oracle::{Sources, Tree};
use crate::queries::{Generator, SCHEMA};
use crate::support::{label, scan_sql, tree};

const QUERIES: u64 = 3000;
const RESET: &str = "drop schema if exists differential cascade; create schema differential; set search_path to differential;";
const RELATIONS: &str = "
select json_agg(r) from (
  select c.oid::int8 as oid, c.relname as name,
    (select json_agg(json_build_array(attname, format_type(atttypid, atttypmod)) order by attnum)
       from pg_attribute where attrelid = c.oid and attnum > 0) as columns,
    (select ev_action::text from pg_rewrite where ev_class = c.oid) as tree
  from pg_class c where relnamespace = 'differential'::regnamespace and relkind in ('r', 'v')
) r;";

#[derive(Deserialize)]
struct Relation {
    oid: usize,
    name: String,
    /// Names and types.
    columns: Vec<(String, String)>,
    tree: Option<String>,
}

/// Statements that fail are passed over.
fn psql(script: &str) -> String {
    let folder = tree(&[("script.sql", script)]);
    let done = Command::new("psql")
        .args(["-XAtq", "-f"])
        .arg(folder.path().join("script.sql"))
        .output()
        .unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    String::from_utf8(done.stdout).unwrap()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn random_views_bind_as_postgresql_binds_them() {
    let views: HashMap<_, _> =
        (0..QUERIES).map(|seed| (format!("v{seed}"), Generator::query(seed))).collect();
    let create = |name: &String| format!("create view {name} as {};\n", views[name]);
    let script =
        format!("{RESET}{SCHEMA}{}{RELATIONS}", views.keys().map(create).collect::<String>());
    let relations: Vec<Relation> = serde_json::from_str(&psql(&script)).unwrap();
    let columns =
        |r: &Relation| r.columns.iter().map(|(name, _)| format!("{}.{name}", r.name)).collect();
    let tables = relations.iter().map(|relation| (relation.oid, columns(relation))).collect();
    let accepted: Vec<_> = relations.iter().filter(|relation| relation.tree.is_some()).collect();
    assert!(accepted.len() * 2 > views.len(), "PostgreSQL took only {} views", accepted.len());

    let ledger =
        scan_sql(accepted.iter().fold(SCHEMA.to_owned(), |sql, view| sql + &create(&view.name)));
    let mut faults = Vec::new();
    for view in &accepted {
        let dataset = ledger.dataset(&format!("table:db/public.{}", view.name)).unwrap();
        faults.extend(
            compare(&ledger, dataset, view, &tables)
                .into_iter()
                .map(|fault| format!("{fault}\n  {}", views[&view.name])),
        );
    }
    faults.sort_by_key(String::len);
    assert!(
        faults.is_empty(),
        "{} faults in {} views:\n{}",
        faults.len(),
        accepted.len(),
        faults[..faults.len().min(8)].join("\n")
    );
    println!("{} views agree with PostgreSQL", accepted.len());
}

fn compare(
    ledger: &Ledger,
    dataset: &Dataset,
    view: &Relation,
    tables: &HashMap<usize, Vec<String>>,
) -> Vec<String> {
    let own_gaps = ledger.gaps.iter().filter(|gap| gap.dataset.as_ref() == Some(&dataset.id));
    let mut faults: Vec<_> = own_gaps.map(|gap| format!("gap: {}", gap.message)).collect();
    if !dataset
        .fields
        .iter()
        .map(|field| &*field.name)
        .eq(view.columns.iter().map(|(name, _)| name))
    {
        return vec![format!("columns are not {:?}", view.columns)];
    }
    for (field, (_, expected)) in dataset.fields.iter().zip(&view.columns) {
        if field.data_type.as_ref().is_some_and(|ours| !expected.starts_with(&**ours)) {
            faults.push(format!("{} is {expected}, not {:?}", field.name, field.data_type));
        }
    }
    let parsed = Tree::parse(view.tree.as_ref().unwrap());
    let incoming: Vec<_> = ledger
        .edges
        .iter()
        .filter(|edge| edge.to.dataset == dataset.id && edge.from.field.is_some())
        .collect();
    faults.extend(
        incoming
            .iter()
            .filter(|edge| edge.class != Class::Verified)
            .map(|edge| format!("{} edge", edge.class)),
    );
    let parts =
        dataset.fields.iter().enumerate().map(|(index, field)| (Some(index), Some(&field.name)));
    for (index, field) in parts.chain([(None, None)]) {
        let ours: BTreeSet<_> = incoming
            .iter()
            .filter(|edge| edge.to.field.as_ref() == field)
            .map(|edge| label(ledger, &edge.from))
            .collect();
        let [sure, possible] = [false, true]
            .map(|generous| Sources::of(parsed.children()[0], index, generous, tables));
        if !sure.is_subset(&ours) || !ours.is_subset(&possible) {
            faults.push(format!(
                "{field:?}: we say {ours:?}, PostgreSQL {sure:?} and at most {possible:?}"
            ));
        }
    }
    faults
}
