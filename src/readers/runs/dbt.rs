//! dbt's `run_results.json` and `sources.json`. They say how each node ended, and nothing of columns.

use std::cell::LazyCell;
use std::path::Path;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;

use super::{Records, items_at, new_run, open, text_at};
use crate::ledger::{Check, CheckKind, DatasetRef, Outcome, Position, RunRecord, Text};

/// What the manifest says of tests.
#[derive(Default, Deserialize)]
struct Manifest {
    nodes: FxHashMap<Text, ManifestNode>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ManifestNode {
    attached_node: Option<Text>,
    column_name: Option<Text>,
    depends_on: DependsOn,
    test_metadata: Option<TestMetadata>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DependsOn {
    nodes: Vec<Text>,
}

#[derive(Deserialize)]
struct TestMetadata {
    name: Text,
}

/// Returns false if `value` is not a dbt results file.
pub fn read(value: &Value, at: &Position, path: &Path, records: &mut Records) -> bool {
    if text_at(value, "/metadata/dbt_schema_version").is_none() || value.get("results").is_none() {
        return false;
    }
    let manifest = LazyCell::new(|| {
        let beside = open(&path.with_file_name("manifest.json")).ok();
        beside
            .and_then(|source| serde_json::from_str::<Manifest>(&source.text).ok())
            .unwrap_or_default()
    });
    let run = new_run(
        "dbt",
        text_at(value, "/metadata/invocation_id"),
        text_at(value, "/metadata/generated_at"),
        at,
    );
    for result in items_at(value, "/results") {
        let Some(id) = text_at(result, "/unique_id") else { continue };
        let outcome = match text_at(result, "/status").as_deref() {
            Some("pass" | "success") => Outcome::Pass,
            Some("warn") => Outcome::Warn,
            Some("fail") => Outcome::Fail,
            // A stale source has `error`, and one that could not be queried has `runtime error`.
            Some("error") if id.starts_with("source.") => Outcome::Fail,
            // Some of a microbatch model's batches failed, and dbt counts the run as failed.
            Some("error" | "runtime error" | "partial success") => Outcome::Error,
            _ => Outcome::Skipped,
        };
        let age_seconds =
            result.get("max_loaded_at_time_ago_in_s").and_then(Value::as_f64).map(|age| age as u64);
        let check = |kind, name: &str, field| Check {
            kind,
            name: name.into(),
            field,
            outcome,
            age_seconds,
            run: run.clone(),
        };
        let mut parts = id.split('.');
        match (parts.next(), parts.next(), parts.next()) {
            (Some("source"), ..) => records.push(RunRecord::Check {
                of: DatasetRef::Node(id.clone()),
                check: check(CheckKind::Freshness, "freshness", None),
            }),
            (Some("model" | "seed" | "snapshot"), ..) => records.push(RunRecord::Check {
                of: DatasetRef::Node(id.clone()),
                check: check(CheckKind::Build, "dbt", None),
            }),
            (Some("test"), Some(package), Some(name)) => {
                // A test's name ends with its arguments, which may be data values.
                let kind = name.trim_start_matches("source_");
                let has_none = ["not_null_", "unique_", "relationships_"]
                    .iter()
                    .any(|own| kind.starts_with(own));
                let name = if has_none { name } else { name.split("__").next().unwrap_or(name) };
                let Some(node) = manifest.nodes.get(&id) else {
                    records.push(RunRecord::Check {
                        of: DatasetRef::Test(format!("{package}.{name}").into()),
                        check: check(CheckKind::Quality, name, None),
                    });
                    continue;
                };
                let check = check(
                    CheckKind::Quality,
                    node.test_metadata.as_ref().map_or(name, |test| &test.name),
                    node.column_name.clone(),
                );
                let tested = node
                    .attached_node
                    .as_ref()
                    .map_or(&node.depends_on.nodes[..], std::slice::from_ref);
                records.extend(tested.iter().map(|id| RunRecord::Check {
                    of: DatasetRef::Node(id.clone()),
                    check: check.clone(),
                }));
            }
            _ => {}
        }
    }
    true
}
