//! The results of Great Expectations and of Soda. Both can hold rows, so only outcomes are taken.

use serde_json::Value;

use super::{Records, items_at, new_run, text_at};
use crate::ledger::{
    Check, CheckKind, Database, DatasetRef, Kind, Outcome, Position, RunRecord, Text,
};

/// Returns false if `value` is not a result of either tool.
pub fn read(value: &Value, at: &Position, records: &mut Records) -> bool {
    if value.get("checks").is_some_and(Value::is_array) && value.get("hasErrors").is_some() {
        read_soda(value, at, records);
    } else if value.get("results").is_some_and(Value::is_array) && value.get("statistics").is_some()
    {
        read_expectations(value, at, records);
    } else if let Some(all) = value.get("run_results").and_then(Value::as_object) {
        // A checkpoint's result holds that of each validation.
        for one in all.values() {
            read_expectations(one.get("validation_result").unwrap_or(one), at, records);
        }
    } else if let Some(all) = value.get("validation_results").and_then(Value::as_array) {
        for one in all.iter() {
            read_expectations(one, at, records);
        }
    } else {
        return false;
    }
    true
}

fn named_table(name: Text) -> DatasetRef {
    DatasetRef::Dataset { kind: Kind::Table, database: Database::default(), name }
}

fn first_text(value: &Value, pointers: &[&str]) -> Option<Text> {
    pointers.iter().find_map(|pointer| text_at(value, pointer))
}

fn read_expectations(value: &Value, at: &Position, records: &mut Records) {
    let own = first_text(value, &["/meta/batch_spec/table_name", "/meta/batch_kwargs/table"]);
    let schema = own.as_ref().and(text_at(value, "/meta/batch_spec/schema_name"));
    let own =
        own.map(|name| schema.map_or(name.clone(), |schema| format!("{schema}.{name}").into()));
    let suite = first_text(value, &["/suite_name", "/meta/expectation_suite_name"])
        .unwrap_or("great_expectations".into());
    let asset = first_text(
        value,
        &["/meta/active_batch_definition/data_asset_name", "/meta/batch_spec/data_asset_name"],
    );
    let of = named_table(own.or(asset).unwrap_or(suite.clone()));
    let time = first_text(value, &["/meta/run_id/run_time", "/meta/validation_time"]);
    let run = new_run(
        suite,
        first_text(value, &["/meta/run_id/run_name", "/meta/validation_id"]),
        time,
        at,
    );
    for result in items_at(value, "/results") {
        let Some(name) = first_text(
            result,
            &["/expectation_config/type", "/expectation_config/expectation_type"],
        ) else {
            continue;
        };
        let raised = |info: &Value| info.get("raised_exception") == Some(&Value::Bool(true));
        let has_raised = result.get("exception_info").is_some_and(|info| {
            raised(info) || info.as_object().is_some_and(|all| all.values().any(raised))
        });
        let is_mild = matches!(
            text_at(result, "/expectation_config/severity").as_deref(),
            Some("warning" | "info")
        );
        let outcome = match result.get("success").and_then(Value::as_bool) {
            _ if has_raised => Outcome::Error,
            Some(true) => Outcome::Pass,
            Some(false) if is_mild => Outcome::Warn,
            Some(false) => Outcome::Fail,
            None => Outcome::Skipped,
        };
        let field = text_at(result, "/expectation_config/kwargs/column");
        let check = Check {
            kind: CheckKind::Quality,
            name,
            field,
            outcome,
            age_seconds: None,
            run: run.clone(),
        };
        records.push(RunRecord::Check { of: of.clone(), check });
    }
}

fn read_soda(value: &Value, at: &Position, records: &mut Records) {
    let job = text_at(value, "/definitionName").unwrap_or("soda".into());
    let run = new_run(job, None, first_text(value, &["/scanEndTimestamp", "/dataTimestamp"]), at);
    for result in items_at(value, "/checks") {
        let Some((name, of)) = text_at(result, "/name").zip(text_at(result, "/table")) else {
            continue;
        };
        let outcome = match text_at(result, "/outcome").as_deref() {
            Some("pass") => Outcome::Pass,
            Some("warn") => Outcome::Warn,
            Some("fail") => Outcome::Fail,
            _ => Outcome::Skipped,
        };
        let is_fresh = name.starts_with("freshness")
            || result.pointer("/diagnostics/maxColumnTimestamp").is_some();
        let kind = if is_fresh { CheckKind::Freshness } else { CheckKind::Quality };
        // An unnamed check is named by its text, whose quotes and lists may hold data values.
        let name = name.split(['\'', '"', '[']).next().unwrap_or_default().trim().into();
        let check = Check {
            kind,
            name,
            field: text_at(result, "/column"),
            outcome,
            age_seconds: None,
            run: run.clone(),
        };
        records.push(RunRecord::Check { of: named_table(of), check });
    }
}
