//! The JSON of each command but `scan`. Keys here are promised to stay.

use serde::Serialize;
use serde_json::{Value, json};

use crate::analysis::gaps::Cause;
use crate::analysis::list::ListedDataset;
use crate::analysis::trace::Trace;
use crate::analysis::{TraceNode, TraceSide};
use crate::ledger::{Edge, End, Gap, Ledger};

pub fn list(listed: &[ListedDataset]) -> Value {
    let dataset = |ListedDataset { dataset, fields }: &ListedDataset| {
        let fields = fields.iter().map(
            |f| json!({"name": f.name, "type": f.data_type, "nullable": f.nullable, "at": f.at}),
        );
        json!({
            "dataset": dataset.id, "name": dataset.name, "kind": dataset.kind, "system": dataset.system,
            "aliases": dataset.aliases, "complete": dataset.complete, "at": dataset.at,
            "fields": fields.collect::<Vec<_>>(),
        })
    };
    json!({"datasets": listed.iter().map(dataset).collect::<Vec<_>>()})
}

pub fn gaps(ledger: &Ledger, causes: &[Cause]) -> Value {
    let all: Vec<_> =
        causes.iter().flat_map(|cause| &cause.gaps).map(|each| gap(ledger, each)).collect();
    json!({"causes": causes, "gaps": all})
}

pub fn trace(trace: &Trace) -> Value {
    let ledger = trace.ledger;
    let mut subject = end(ledger, &trace.subject);
    merge(
        &mut subject,
        json!({
            "kind": trace.dataset.kind, "system": trace.dataset.system, "owners": trace.dataset.owners,
            "standing": trace.standing, "type": trace.field.and_then(|field| field.data_type.as_ref()),
            "nullable": trace.field.and_then(|field| field.nullable),
            "history": trace.field.map_or(&[][..], |field| &field.history),
            "health": crate::analysis::audit::checks(trace.dataset, trace.subject.field.as_deref()),
        }),
    );
    let stops = |side: &Option<TraceSide>, pick: fn(&TraceNode) -> bool| -> Vec<_> {
        side.iter()
            .flat_map(|side| &side.nodes[1..])
            .filter(|each| pick(each))
            .map(|each| node(ledger, each))
            .collect()
    };
    let is_end = |stop: &TraceNode| stop.is_terminal && !stop.is_indirect;
    json!({
        "subject": subject,
        "note": trace.note,
        "origins": stops(&trace.up, is_end),
        "sinks": stops(&trace.down, is_end),
        "upstream": stops(&trace.up, |_| true),
        "downstream": stops(&trace.down, |_| true),
        "edges": trace.edges().map(|each| edge(ledger, each)).collect::<Vec<_>>(),
        "cut": trace.sides().any(|side| side.is_truncated),
        "sites": trace.sites,
        "gaps": trace.gaps().map(|each| gap(ledger, each)).collect::<Vec<_>>(),
        "leads": trace.leads,
    })
}

pub(super) fn value(item: &impl Serialize) -> Value {
    serde_json::to_value(item).unwrap_or_default()
}

pub(super) fn merge(object: &mut Value, more: Value) {
    if let (Value::Object(object), Value::Object(more)) = (object, more) {
        object.extend(more);
    }
}

pub(super) fn without_nulls(mut object: Value) -> Value {
    if let Some(entries) = object.as_object_mut() {
        entries.retain(|_, value| !value.is_null());
    }
    object
}

pub(super) fn end(ledger: &Ledger, end: &End) -> Value {
    json!({"dataset": end.dataset, "name": ledger.name_of(&end.dataset), "field": end.field})
}

fn node(ledger: &Ledger, stop: &TraceNode) -> Value {
    let mut object = end(ledger, &stop.end);
    let role = if stop.is_indirect { "indirect" } else { "direct" };
    merge(
        &mut object,
        json!({"depth": stop.depth, "class": stop.class, "role": role, "standing": stop.standing}),
    );
    object
}

fn edge(ledger: &Ledger, edge: &Edge) -> Value {
    let mut object = value(edge);
    merge(&mut object, json!({"from": end(ledger, &edge.from), "to": end(ledger, &edge.to)}));
    object
}

pub(super) fn gap(ledger: &Ledger, gap: &Gap) -> Value {
    let mut object = value(gap);
    merge(&mut object, json!({"name": gap.dataset.as_ref().map(|id| ledger.name_of(id))}));
    object
}
