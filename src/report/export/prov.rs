//! W3C PROV-JSON. Fields are entities and members of their dataset, jobs are activities, and owners are agents.

use std::collections::BTreeSet;
use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::analysis::select::shown_label;
use crate::ledger::{Edge, End, Ledger, Role, Text};
use crate::report::json::without_nulls;
use crate::report::phrases;

static ESCAPED: AsciiSet = NON_ALPHANUMERIC.remove(b'_');

fn id<'p>(sort: &str, parts: impl IntoIterator<Item = &'p Text>) -> String {
    let parts: String =
        parts.into_iter().map(|part| format!("/{}", utf8_percent_encode(part, &ESCAPED))).collect();
    format!("ft:{sort}{parts}")
}

fn entity(end: &End) -> String {
    id("data", [&end.dataset].into_iter().chain(&end.field))
}

fn qualified(name: &str) -> Value {
    json!({"$": name, "type": "xsd:QName"})
}

pub fn write(ledger: &Ledger, out: &mut dyn Write) -> io::Result<()> {
    let jobs = super::jobs(ledger);
    let gap_count = super::gap_counts(ledger);
    let fields = super::fields(ledger);
    let owned = ledger.datasets.iter().flat_map(|dataset| {
        dataset.owners.iter().map(|owner| (End::of_dataset(&dataset.id), owner))
    });
    let activity = |&(dataset, maker): &(&Text, &Text)| id("job", [dataset, maker]);

    out.write_all(b"{\"prefix\":{\"ft\":\"urn:fieldtrace:\"}")?;
    let datasets = ledger.datasets.iter().map(|dataset| {
        let attributes = json!({
            "prov:type": qualified("prov:Collection"), "prov:label": dataset.name, "ft:kind": dataset.kind, "ft:system": dataset.system,
            "ft:description": dataset.description, "ft:complete": dataset.complete, "ft:gaps": gap_count(&dataset.id),
            "prov:location": dataset.at.as_ref().map(ToString::to_string),
        });
        (entity(&End::of_dataset(&dataset.id)), attributes)
    });
    let members = fields.clone().map(|(end, field)| {
        let (data_type, description) = field.map(|field| (&field.data_type, &field.description)).unzip();
        (entity(&end), json!({"prov:label": shown_label(ledger, &end), "ft:field": end.field, "ft:type": data_type, "ft:description": description}))
    });
    let stamps: Vec<_> = ledger.stamps.iter().map(phrases::stamp).collect();
    let scan = (
        "ft:ledger".into(),
        json!({"prov:label": format!("Read from source: {}", stamps.join("; ")), "ft:gaps": ledger.gaps.len()}),
    );
    write_records(out, "entity", [scan].into_iter().chain(datasets).chain(members))?;
    write_records(
        out,
        "activity",
        jobs.keys().map(|job| (activity(job), json!({"prov:label": job.1}))),
    )?;
    let owners: BTreeSet<_> = owned.clone().map(|(_, owner)| owner).collect();
    write_records(
        out,
        "agent",
        owners.into_iter().map(|owner| (id("owner", [owner]), json!({"prov:label": owner}))),
    )?;

    let member = |(end, _): (End, _)| json!({"prov:collection": entity(&End::of_dataset(&end.dataset)), "prov:entity": entity(&end)});
    write_relations(out, "hadMember", fields.map(member))?;
    write_relations(
        out,
        "wasAttributedTo",
        owned.map(
            |(end, owner)| json!({"prov:entity": entity(&end), "prov:agent": id("owner", [owner])}),
        ),
    )?;
    let handled = |job, dataset| json!({"prov:activity": activity(job), "prov:entity": entity(&End::of_dataset(dataset))});
    let read = jobs.iter().flat_map(|(job, edges)| {
        BTreeSet::from_iter(edges.iter().map(|edge| &edge.from.dataset))
            .into_iter()
            .map(move |from| (job, from))
    });
    write_relations(out, "used", read.map(|(job, from)| handled(job, from)))?;
    write_relations(out, "wasGeneratedBy", jobs.keys().map(|job| handled(job, job.0)))?;
    let hops = |role| {
        jobs.iter().flat_map(move |(job, edges)| {
            edges
                .iter()
                .filter(move |edge| edge.role == role)
                .map(move |edge| (activity(job), *edge))
        })
    };
    write_relations(
        out,
        "wasDerivedFrom",
        hops(Role::Direct).map(|(job, edge)| {
            hop(edge, job, ["prov:usedEntity", "prov:generatedEntity", "prov:activity"])
        }),
    )?;
    write_relations(
        out,
        "wasInfluencedBy",
        hops(Role::Indirect).map(|(job, edge)| {
            hop(edge, job, ["prov:influencer", "prov:influencee", "ft:activity"])
        }),
    )?;
    out.write_all(b"}\n")
}

fn hop(edge: &Edge, activity: String, [from, to, by]: [&str; 3]) -> Value {
    json!({
        from: entity(&edge.from), to: entity(&edge.to), by: activity, "ft:transform": phrases::transform(edge), "ft:class": edge.class,
        "ft:when": edge.when, "ft:expression": phrases::expression(edge), "ft:evidence": phrases::edge_location(edge),
    })
}

fn write_relations(
    out: &mut dyn Write,
    kind: &str,
    all: impl Iterator<Item = Value>,
) -> io::Result<()> {
    write_records(
        out,
        kind,
        all.enumerate().map(|(number, attributes)| (format!("_:{kind}{number}"), attributes)),
    )
}

fn write_records(
    out: &mut dyn Write,
    kind: &str,
    all: impl Iterator<Item = (String, Value)>,
) -> io::Result<()> {
    write!(out, ",\n\"{kind}\":{{")?;
    for (number, (id, attributes)) in all.enumerate() {
        write!(out, "{}\n\"{id}\":", if number == 0 { "" } else { "," })?;
        out.write_all(&serde_json::to_vec(&without_nulls(attributes))?)?;
    }
    out.write_all(b"}")
}
