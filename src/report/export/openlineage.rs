//! OpenLineage events, one to a line. A facet that is sent again replaces the old one, so all of a
//! dataset's column lineage goes in one event. A catalog would show an `inferred` edge as a fact, so
//! those have an event and a facet of their own.

use std::collections::BTreeSet;
use std::io::{self, Write};

use indexmap::IndexMap;
use serde_json::{Map, Value, json};
use xxhash_rust::xxh3::xxh3_128;

use super::{is_exportable, namespace};
use crate::analysis::{Direction, Index};
use crate::ledger::{Class, Dataset, Edge, Ledger, Role, Stamp, Transform};
use crate::report::json::{merge, without_nulls};
use crate::report::phrases;

const CORE: &str = "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs";
const PRODUCER: &str = concat!("urn:fieldtrace:", env!("CARGO_PKG_VERSION"));

pub struct Settings<'s> {
    /// Job and dataset events, in place of runs.
    pub is_static: bool,
    pub time: jiff::Timestamp,
    /// A URI for each of some systems.
    pub namespaces: &'s [(String, String)],
}

/// `known` is the version and name of its schema, if the specification has one.
fn facet(known: Option<(&str, &str)>, body: Value) -> Value {
    let schema = known.map_or(format!("{CORE}/BaseFacet"), |(version, name)| {
        format!("https://openlineage.io/spec/facets/{version}/{name}.json#/$defs/{name}")
    });
    let mut facet = json!({"_producer": PRODUCER, "_schemaURL": schema});
    merge(&mut facet, body);
    facet
}

struct Exporter<'l> {
    ledger: &'l Ledger,
    names: Vec<(String, String)>,
}

pub fn write(ledger: &Ledger, settings: &Settings, out: &mut dyn Write) -> io::Result<()> {
    let exporter = Exporter { ledger, names: namespace::names(ledger, settings.namespaces) };
    let index = Index::new(ledger);
    let gap_count = super::gap_counts(ledger);
    for dataset in &ledger.datasets {
        let exportable = |side| {
            index
                .dataset_edges(&dataset.id, side)
                .iter()
                .copied()
                .filter(|edge| is_exportable(edge))
        };
        let edges: Vec<_> = exportable(Direction::Up).collect();
        // A dataset that is only read appears as an input of other events.
        if edges.is_empty() && exportable(Direction::Down).next().is_some() {
            continue;
        }
        let (inferred, others): (Vec<_>, Vec<_>) =
            edges.into_iter().partition(|edge| edge.class == Class::Inferred);
        // The event with `columnLineage` comes last, since a catalog shows the latest.
        let is_described = !inferred.is_empty();
        for (edges, is_inferred) in [(inferred, true), (others, false)] {
            if edges.is_empty() && (is_inferred || is_described) {
                continue;
            }
            let mut output = exporter.dataset(dataset, gap_count(&dataset.id));
            if !edges.is_empty() {
                let key = if is_inferred { "fieldtrace_inferredLineage" } else { "columnLineage" };
                output["facets"][key] = exporter.column_lineage(&edges);
            }
            let sources = BTreeSet::from_iter(edges.iter().map(|edge| &edge.from.dataset));
            let inputs = sources
                .into_iter()
                .filter_map(|id| Some(exporter.dataset(ledger.dataset(id)?, gap_count(id))));
            let event = event(ledger, settings, (dataset, is_inferred), inputs.collect(), output);
            out.write_all(&serde_json::to_vec(&event)?)?;
            out.write_all(b"\n")?;
        }
    }
    Ok(())
}

fn event(
    ledger: &Ledger,
    settings: &Settings,
    (dataset, is_inferred): (&Dataset, bool),
    inputs: Vec<Value>,
    output: Value,
) -> Value {
    let start = |kind: &str| json!({"eventTime": settings.time.to_string(), "producer": PRODUCER, "schemaURL": format!("{CORE}/{kind}")});
    if settings.is_static && inputs.is_empty() {
        let mut event = start("DatasetEvent");
        event["dataset"] = output;
        return event;
    }
    let mut event = start(if settings.is_static { "JobEvent" } else { "RunEvent" });
    let name = output["name"].as_str().unwrap_or_default();
    let name =
        if dataset.kind.is_table() { name.into() } else { format!("{} {name}", dataset.kind) };
    let (system, mark) =
        (namespace::plain(&dataset.system), if is_inferred { "inferred/" } else { "" });
    event["job"] = json!({"namespace": "fieldtrace", "name": format!("{mark}{system}/{name}")});
    event["inputs"] = inputs.into();
    event["outputs"] = vec![output].into();
    if !settings.is_static {
        let engine = json!({"name": "fieldtrace", "version": Stamp::VERSION});
        let read: Vec<_> = ledger.stamps.iter().map(phrases::stamp).collect();
        let facets = json!({
            "processing_engine": facet(Some(("1-1-1", "ProcessingEngineRunFacet")), engine),
            "fieldtrace_static": facet(None, json!({"static": true, "read_from": read})),
        });
        event["run"] = json!({"runId": uuid(&event), "facets": facets});
        event["eventType"] = "COMPLETE".into();
    }
    event
}

/// A version 8 UUID made from the event's digest, so that the same event gets the same run id.
fn uuid(event: &Value) -> String {
    let bits = xxh3_128(&serde_json::to_vec(event).unwrap_or_default()) & !(0xf << 76 | 0x3 << 62)
        | 0x8 << 76
        | 0x2 << 62;
    let hex = format!("{bits:032x}");
    [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &hex[part]).join("-")
}

impl Exporter<'_> {
    fn dataset_ref(&self, id: &str) -> Value {
        let name = self.ledger.index_of(id).map(|place| &self.names[place]);
        json!({"namespace": name.map(|name| &name.0), "name": name.map(|name| &name.1)})
    }

    fn dataset(&self, dataset: &Dataset, gaps: usize) -> Value {
        let Dataset { id, kind, system, name, complete, .. } = dataset;
        let fields = dataset.fields.iter().map(|field| without_nulls(json!({"name": namespace::field_name(&field.name), "type": field.data_type, "description": field.description})));
        let owners = Value::from_iter(dataset.owners.iter().map(|owner| json!({"name": owner})));
        let about = |text| {
            facet(Some(("1-1-0", "DocumentationDatasetFacet")), json!({"description": text}))
        };
        let mut described = self.dataset_ref(id);
        described["facets"] = without_nulls(json!({
            "schema": facet(Some(("1-2-0", "SchemaDatasetFacet")), json!({"fields": Value::from_iter(fields)})),
            "ownership": (!dataset.owners.is_empty()).then(|| facet(Some(("1-0-1", "OwnershipDatasetFacet")), json!({"owners": owners}))),
            "documentation": dataset.description.as_ref().map(about),
            "fieldtrace_dataset": facet(None, json!({"id": id, "kind": kind, "system": system, "name": name, "complete": complete, "gaps": gaps})),
        }));
        described
    }

    fn column_lineage(&self, edges: &[&Edge]) -> Value {
        let mut targets = IndexMap::<_, IndexMap<_, Vec<_>>>::new();
        for edge in edges.iter().filter(|edge| edge.from.field.is_some()) {
            targets
                .entry(&edge.to.field)
                .or_default()
                .entry(&edge.from)
                .or_default()
                .push(transformation(edge));
        }
        let mut fields = Map::new();
        let mut whole = Value::Array(Vec::new());
        for (target, sources) in targets {
            let inputs = Value::from_iter(sources.into_iter().map(|(from, transformations)| {
                let mut input = self.dataset_ref(&from.dataset);
                input["field"] = json!(from.field.as_deref().map(namespace::field_name));
                input["transformations"] = transformations.into();
                input
            }));
            match target {
                Some(name) => {
                    fields.insert(
                        namespace::field_name(name),
                        Value::from_iter([("inputFields", inputs)]),
                    );
                }
                None => whole = inputs,
            }
        }
        facet(
            Some(("1-2-0", "ColumnLineageDatasetFacet")),
            Value::from_iter([("fields", fields.into()), ("dataset", whole)]),
        )
    }
}

fn transformation(edge: &Edge) -> Value {
    use Transform::*;
    let subtype = match edge.transform {
        Copy | Rename => "IDENTITY",
        Aggregate | Window => "AGGREGATION",
        Cast | Default | Extract | Compute | Decrypt | Encrypt | Mask | Hash => "TRANSFORMATION",
        Condition => "CONDITIONAL",
        Partition => "WINDOW",
        Join => "JOIN",
        Filter => "FILTER",
        Group => "GROUP_BY",
        Sort => "SORT",
    };
    let expression = phrases::expression(edge).map(|text| format!(" {text}")).unwrap_or_default();
    let when = edge.when.as_ref().map(|when| format!(" when {when}")).unwrap_or_default();
    json!({
        "type": if edge.role == Role::Direct { "DIRECT" } else { "INDIRECT" },
        "subtype": subtype,
        "description": format!("{}{expression}{when} ({}, {})", edge.transform, edge.class, phrases::edge_location(edge)),
        "masking": matches!(edge.transform, Encrypt | Mask | Hash),
        "fieldtrace_transform": edge.transform,
    })
}
