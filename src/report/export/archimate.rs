//! ArchiMate's exchange format. No `Flow` may join two data objects, so a job is a function that
//! reads and writes datasets, and a hop between fields is a directed association.

use std::collections::BTreeSet;
use std::io::{self, Write};

use xxhash_rust::xxh3::xxh3_128;

use crate::analysis::select::shown_label;
use crate::ledger::{End, GENERATED_MARKER, Ledger, Role, Text};
use crate::report::markup::escape_html;
use crate::report::phrases;

/// An id that is stable across exports, so that a tool can merge a later one into its model.
fn id<'p>(sort: &str, parts: impl IntoIterator<Item = &'p str>) -> String {
    format!("{sort}-{:032x}", xxh3_128(Vec::from_iter(parts).join("\0").as_bytes()))
}

fn object_id(end: &End) -> String {
    id("data", [&*end.dataset].into_iter().chain(end.field.as_deref()))
}

fn name_and_documentation(name: &str, about: &str) -> String {
    let all =
        [("name", name), ("documentation", about)].into_iter().filter(|(_, text)| !text.is_empty());
    all.map(|(tag, text)| format!("<{tag}>{}</{tag}>", escape_html(text))).collect()
}

fn element(kind: &str, id: String, name: &str, about: &str) -> String {
    let name = if name.is_empty() { "unnamed" } else { name };
    format!(
        "<element identifier=\"{id}\" xsi:type=\"{kind}\">{}</element>",
        name_and_documentation(name, about)
    )
}

/// `kind` holds the XML attributes that give the relationship's type.
fn relationship(kind: &str, [source, target]: [String; 2], name: &str, about: &str) -> String {
    let id = id("relation", [kind, &source, &target, name]);
    format!(
        "<relationship identifier=\"{id}\" source=\"{source}\" target=\"{target}\" {kind}>{}</relationship>",
        name_and_documentation(name, about)
    )
}

pub fn write(ledger: &Ledger, title: &str, out: &mut dyn Write) -> io::Result<()> {
    let jobs = super::jobs(ledger);
    let gap_count = super::gap_counts(ledger);
    let fields = super::fields(ledger);
    let function = |&(dataset, maker): &(&Text, &Text)| id("job", [&**dataset, maker]);
    let whole = |dataset: &Text| object_id(&End::of_dataset(dataset));

    let stamps: Vec<_> = ledger.stamps.iter().map(phrases::stamp).collect();
    let about = format!(
        "Read from source, with {}: {}",
        phrases::count(ledger.gaps.len(), "gap"),
        stamps.join("; ")
    );
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!-- {GENERATED_MARKER} -->")?;
    writeln!(
        out,
        "<model xmlns=\"http://www.opengroup.org/xsd/archimate/3.0/\" xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\" identifier=\"{}\">{}",
        id("model", [title]),
        name_and_documentation(&format!("Data lineage of {title}"), &about)
    )?;
    let systems = BTreeSet::from_iter(ledger.datasets.iter().map(|dataset| &*dataset.system));
    let owners = BTreeSet::from_iter(ledger.datasets.iter().flat_map(|dataset| &dataset.owners));
    let datasets = ledger.datasets.iter().map(|dataset| {
        let gaps = phrases::count(gap_count(&dataset.id), "gap");
        let about = dataset.description.as_deref().unwrap_or_default();
        element(
            "DataObject",
            whole(&dataset.id),
            &dataset.name,
            format!("{}, with {gaps}. {about}", dataset.kind).trim_end(),
        )
    });
    let elements = (systems
        .into_iter()
        .map(|system| element("ApplicationComponent", id("system", [system]), system, "")))
    .chain(
        owners
            .into_iter()
            .map(|owner| element("BusinessActor", id("owner", [&**owner]), owner, "")),
    )
    .chain(datasets)
    .chain(fields.clone().map(|(end, field)| {
        let typing = field.map(phrases::field_type).unwrap_or_default();
        element("DataObject", object_id(&end), &shown_label(ledger, &end), &typing)
    }))
    .chain(jobs.keys().map(|job| element("ApplicationFunction", function(job), job.1, "")));
    write_list(out, "elements", elements)?;

    let belonging = ledger.datasets.iter().flat_map(|dataset| {
        let owners = BTreeSet::from_iter(&dataset.owners)
            .into_iter()
            .map(|owner| (id("owner", [&**owner]), "owns"));
        let all = owners.chain([(id("system", [&*dataset.system]), "holds")]);
        all.map(|(source, name)| {
            relationship(r#"xsi:type="Association""#, [source, whole(&dataset.id)], name, "")
        })
    });
    let parts = fields.map(|(end, _)| {
        relationship(r#"xsi:type="Composition""#, [whole(&end.dataset), object_id(&end)], "", "")
    });
    let access = jobs.iter().flat_map(|(job, edges)| {
        let read = BTreeSet::from_iter(edges.iter().map(|edge| (&edge.from.dataset, "Read")));
        read.into_iter().chain([(job.0, "Write")]).map(move |(dataset, how)| {
            relationship(
                &format!(r#"xsi:type="Access" accessType="{how}""#),
                [function(job), whole(dataset)],
                "",
                "",
            )
        })
    });
    let mut seen = rustc_hash::FxHashSet::default();
    let carrying = ledger.edges.iter().filter(|edge| {
        edge.role == Role::Direct
            && super::is_exportable(edge)
            && seen.insert((&edge.from, &edge.to, phrases::transform(edge)))
    });
    let hops = carrying.map(|edge| {
        let about = format!("{}, {}", edge.class, phrases::edge_location(edge));
        relationship(
            r#"xsi:type="Association" isDirected="true""#,
            [object_id(&edge.from), object_id(&edge.to)],
            phrases::transform(edge),
            &about,
        )
    });
    write_list(out, "relationships", belonging.chain(parts).chain(access).chain(hops))?;
    writeln!(out, "</model>")
}

/// Writes nothing for an empty list, which the schema forbids.
fn write_list(
    out: &mut dyn Write,
    tag: &str,
    lines: impl Iterator<Item = String>,
) -> io::Result<()> {
    let mut lines = lines.peekable();
    if lines.peek().is_none() {
        return Ok(());
    }
    writeln!(out, "<{tag}>")?;
    lines.try_for_each(|line| writeln!(out, "  {line}"))?;
    writeln!(out, "</{tag}>")
}
