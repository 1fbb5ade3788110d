//! OpenLineage events. The events of one run say together what it read and wrote, and how it ended.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::{IndexMap, IndexSet};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;

use super::{Records, items_at, new_run, text_at};
use crate::address;
use crate::catalog::Address;
use crate::ledger::{
    Check, CheckKind, Class, Database, DatasetRef, Kind, ObservedHop, Outcome, Position, Run,
    RunRecord, Text, Transform,
};

/// A job with no column lineage gets no hops if it has more input-output pairs than this.
const MAX_PAIRS: usize = 10_000;

/// Where our own export has its `inferred` edges, in the form of `columnLineage`.
const INFERRED_FACET: &str = "/facets/fieldtrace_inferredLineage";

#[derive(Default)]
pub struct Events(IndexMap<(Text, Option<Text>), RunLineage>);

struct RunLineage {
    run: Run,
    /// `None` while nothing says that data has moved.
    outcome: Option<Outcome>,
    is_static: bool,
    is_inferred: bool,
    inputs: BTreeSet<DatasetRef>,
    /// For each output, the hops into it by their source.
    outputs: BTreeMap<DatasetRef, BTreeMap<DatasetRef, IndexSet<ObservedHop>>>,
}

/// A dataset's exact identity, from the facet that fieldtrace's own export adds.
fn from_fieldtrace_facet(dataset: &Value) -> Option<DatasetRef> {
    let facet = dataset.pointer("/facets/fieldtrace_dataset")?;
    let [id, system, name] = ["/id", "/system", "/name"].map(|key| text_at(facet, key));
    Some(DatasetRef::Own {
        id: id?,
        kind: Kind::deserialize(facet.get("kind")?).ok()?,
        system: system?,
        name: name?,
    })
}

fn address_of(dataset: &Value) -> [Option<&str>; 2] {
    ["namespace", "name"].map(|key| dataset.get(key)?.as_str())
}

fn dataset_ref(dataset: &Value) -> Option<DatasetRef> {
    from_fieldtrace_facet(dataset).or_else(|| from_address(dataset))
}

fn from_address(dataset: &Value) -> Option<DatasetRef> {
    let (namespace, name) = (text_at(dataset, "/namespace")?, text_at(dataset, "/name")?);
    let scheme = namespace.split(':').next().unwrap_or_default();
    let shared = |kind, name| DatasetRef::Dataset { kind, database: Database::default(), name };
    Some(match scheme {
        "kafka" | "pulsar" | "pubsub" | "kinesis" => shared(Kind::Topic, name),
        "elasticsearch" | "opensearch" => shared(Kind::Index, name),
        "file" => shared(Kind::File, Address::of_file(&name).name.last().text().clone()),
        "s3" | "s3a" | "gs" | "hdfs" | "abfss" | "wasbs" | "dbfs" => {
            let path =
                format!("{}/{}", namespace.trim_end_matches('/'), name.trim_start_matches('/'));
            shared(Kind::File, Address::of_file(&path).name.last().text().clone())
        }
        _ => {
            let url = if namespace.contains("//") {
                namespace.to_string()
            } else {
                format!("{scheme}://")
            };
            let (database, rest) =
                name.split_once('.').filter(|(_, rest)| rest.contains('.')).unzip();
            let database = address::from_url(&url).with_database(database).database;
            DatasetRef::Dataset {
                kind: Kind::Table,
                database,
                name: rest.map_or(name.clone(), Text::from),
            }
        }
    })
}

fn transform(entry: &Value) -> Option<Transform> {
    let is_masked = entry.get("masking") == Some(&Value::Bool(true));
    Some(match (&*text_at(entry, "/type")?, text_at(entry, "/subtype").as_deref()) {
        ("DIRECT", _) if is_masked => Transform::Mask,
        ("DIRECT", Some("IDENTITY")) => Transform::Copy,
        ("DIRECT", Some("AGGREGATION")) => Transform::Aggregate,
        ("DIRECT", _) => Transform::Compute,
        (_, Some("JOIN")) => Transform::Join,
        (_, Some("GROUP_BY")) => Transform::Group,
        (_, Some("SORT")) => Transform::Sort,
        (_, Some("WINDOW")) => Transform::Partition,
        (_, Some("CONDITIONAL")) => Transform::Condition,
        _ => Transform::Filter,
    })
}

/// `to` is `None` for a row dependency of the whole output.
fn input_hops(input: &Value, to: Option<&str>, older: Option<Transform>) -> Vec<ObservedHop> {
    let seen = |transform: Option<Transform>, is_ours: bool| {
        // Spark repeats row dependencies under every column.
        let is_of_rows =
            !is_ours && transform.is_some_and(|transform| transform >= Transform::Join);
        ObservedHop {
            from: text_at(input, "/field"),
            to: to.filter(|_| !is_of_rows).map(Text::from),
            transform,
        }
    };
    let one = |entry: &Value| {
        let own =
            entry.get("fieldtrace_transform").and_then(|word| Transform::deserialize(word).ok());
        seen(own.or_else(|| transform(entry)), own.is_some())
    };
    match items_at(input, "/transformations") {
        [] => vec![seen(older.or(to.is_none().then_some(Transform::Filter)), false)],
        all => all.iter().map(one).collect(),
    }
}

impl Events {
    pub fn add_event(
        &mut self,
        event: &Value,
        at: &Position,
        records: &mut Records,
    ) -> Result<(), &'static str> {
        let Some(job) = text_at(event, "/job/name") else {
            return event.get("dataset").map(drop).ok_or("names no job");
        };
        let (inputs, outputs) = (items_at(event, "/inputs"), items_at(event, "/outputs"));
        if inputs.iter().chain(outputs).any(|dataset| dataset_ref(dataset).is_none()) {
            return Err("has a dataset without a namespace or a name");
        }
        let run =
            new_run(job.clone(), text_at(event, "/run/runId"), text_at(event, "/eventTime"), at);
        let is_static = run.id.is_none();
        let new = || RunLineage {
            run: run.clone(),
            outcome: None,
            is_static,
            is_inferred: outputs.iter().any(|output| output.pointer(INFERRED_FACET).is_some()),
            inputs: BTreeSet::new(),
            outputs: BTreeMap::new(),
        };
        let lineage = self.0.entry((job, run.id.clone())).or_insert_with(new);
        let facets = ["/run/facets", "/job/facets"]
            .into_iter()
            .filter_map(|place| event.pointer(place)?.as_object());
        lineage.is_static |= facets.flatten().any(|(name, _)| name.starts_with("fieldtrace_"));
        let outcome = match text_at(event, "/eventType").as_deref() {
            Some("COMPLETE" | "RUNNING") => Some(Outcome::Pass),
            Some("FAIL" | "ABORT") => Some(Outcome::Fail),
            _ => None,
        };
        if outcome.is_some() && outcome >= lineage.outcome {
            lineage.outcome = outcome;
            lineage.run = run.clone();
        }
        lineage.inputs.extend(inputs.iter().filter_map(dataset_ref));
        let exported = inputs
            .iter()
            .filter_map(|input| Some((address_of(input), from_fieldtrace_facet(input)?)))
            .collect();
        for output in outputs.iter() {
            lineage.add_output(output, output.pointer("/facets/lineage"), &exported);
        }
        let entries = items_at(event, "/job/facets/lineage/entries").iter();
        for entry in entries.filter(|entry| text_at(entry, "/type").as_deref() == Some("DATASET")) {
            lineage.add_output(entry, Some(entry), &exported);
        }
        for dataset in inputs.iter().chain(outputs) {
            let places = ["inputFacets", "outputFacets", "facets"]
                .map(|facets| format!("/{facets}/dataQualityAssertions/assertions"));
            let checks = places
                .iter()
                .flat_map(|place| items_at(dataset, place))
                .filter_map(|one| assertion_check(one, &run));
            records.extend(
                checks.filter_map(|check| {
                    Some(RunRecord::Check { of: dataset_ref(dataset)?, check })
                }),
            );
        }
        Ok(())
    }

    pub fn finish(self, records: &mut Records) {
        // A recurring job repeats its lineage, so only the latest run is kept.
        let mut latest = IndexMap::<_, Run>::new();
        for RunLineage { run, outcome, is_static, is_inferred, inputs, outputs } in
            self.0.into_values()
        {
            let class = if is_inferred {
                Class::Inferred
            } else if outcome == Some(Outcome::Pass) && !is_static {
                Class::Observed
            } else {
                Class::Declared
            };
            let is_small = inputs.len() * outputs.len() <= MAX_PAIRS;
            for (to, mut sources) in outputs {
                if let Some(outcome) = outcome.filter(|_| !is_static) {
                    let check = Check {
                        kind: CheckKind::Build,
                        name: run.job.clone(),
                        field: None,
                        outcome,
                        age_seconds: None,
                        run: run.clone(),
                    };
                    records.push(RunRecord::Check { of: to.clone(), check });
                }
                if sources.is_empty() && is_small {
                    let whole =
                        || IndexSet::from([ObservedHop { from: None, to: None, transform: None }]);
                    sources.extend(
                        inputs
                            .iter()
                            .filter(|from| **from != to)
                            .map(|from| (from.clone(), whole())),
                    );
                }
                for (from, fields) in sources {
                    let known = latest
                        .entry((run.job.clone(), class, from, to.clone(), Vec::from_iter(fields)))
                        .or_insert(run.clone());
                    if known.time < run.time {
                        *known = run.clone();
                    }
                }
            }
        }
        records.extend(latest.into_iter().map(|((_, class, from, to, fields), run)| {
            RunRecord::Hops { run, class, from, to, fields }
        }));
    }
}

impl RunLineage {
    /// `exported` has the event's inputs that come from fieldtrace's own export.
    fn add_output(
        &mut self,
        output: &Value,
        lineage: Option<&Value>,
        exported: &BTreeMap<[Option<&str>; 2], DatasetRef>,
    ) {
        let Some(to) = dataset_ref(output) else { return };
        let is_exported = matches!(to, DatasetRef::Own { .. });
        let sources = self.outputs.entry(to).or_default();
        let inferred = output.pointer(INFERRED_FACET);
        let facet = inferred.or(output.pointer("/facets/columnLineage")).unwrap_or(&Value::Null);
        let columns = facet.get("fields").and_then(Value::as_object).into_iter().flatten();
        let of_columns = columns.flat_map(|(name, column)| {
            items_at(column, "/inputFields").iter().map(move |input| (input, Some((name, column))))
        });
        let of_rows = items_at(facet, "/dataset").iter().map(|input| (input, None));
        let mut all: Vec<_> = of_columns.chain(of_rows).collect();
        // The newer facet outranks the older.
        let lineage = lineage.unwrap_or(&Value::Null);
        let columns = lineage.get("fields").and_then(Value::as_object).into_iter().flatten();
        let newer = columns.flat_map(|(name, column)| {
            items_at(column, "/inputs").iter().map(move |input| (input, Some((name, column))))
        });
        let newer: Vec<_> =
            newer.chain(items_at(lineage, "/inputs").iter().map(|input| (input, None))).collect();
        if !newer.is_empty() {
            all = newer;
        }
        if !all.is_empty() {
            sources.clear();
        }
        for (input, column) in
            all.into_iter().filter(|(input, _)| text_at(input, "/type").as_deref() != Some("JOB"))
        {
            let older =
                column.and_then(|(_, column)| match &*text_at(column, "/transformationType")? {
                    "IDENTITY" => Some(Transform::Copy),
                    "MASKED" => Some(Transform::Mask),
                    _ => None,
                });
            let Some(from) =
                exported.get(&address_of(input)).cloned().or_else(|| dataset_ref(input))
            else {
                continue;
            };
            let is_whole = column.is_none() && input.get("field").is_none();
            let seen = if is_whole {
                vec![ObservedHop { from: None, to: None, transform: None }]
            } else {
                input_hops(input, column.map(|(name, _)| &**name), older)
            };
            let decoded = |name: Option<Text>| match name {
                Some(name) if is_exported => {
                    Some(percent_decode_str(&name).decode_utf8_lossy().into())
                }
                name => name,
            };
            let plain = |hop: ObservedHop| ObservedHop {
                from: decoded(hop.from),
                to: decoded(hop.to),
                ..hop
            };
            sources.entry(from).or_default().extend(seen.into_iter().map(plain));
        }
        // Exported inputs are exact, so one with no column lineage is a dataset-level source.
        for from in exported.values() {
            sources
                .entry(from.clone())
                .or_insert_with(|| [ObservedHop { from: None, to: None, transform: None }].into());
        }
    }
}

fn assertion_check(entry: &Value, run: &Run) -> Option<Check> {
    let outcome = match (entry.get("success")?.as_bool()?, text_at(entry, "/severity").as_deref()) {
        (true, _) => Outcome::Pass,
        (false, Some("warn")) => Outcome::Warn,
        (false, _) => Outcome::Fail,
    };
    let (name, field) = (text_at(entry, "/assertion")?, text_at(entry, "/column"));
    Some(Check {
        kind: CheckKind::Quality,
        name,
        field,
        outcome,
        age_seconds: None,
        run: run.clone(),
    })
}
