//! The explorer: one page with all that search and drawing need, and details in parts that it reads
//! when they are looked at. `reports/explorer/types.d.ts` describes both.

mod detail;
mod nodes;

use askama::Template;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::{GeneratedFile, phrases};
use strum::VariantArray;

use crate::analysis::check::CheckResult;
use crate::analysis::gaps::{self, Cause};
use crate::analysis::privacy::{DataCopy, Privacy};
use crate::analysis::{Direction, Index, metadata};
use crate::ledger::policy::{Form, Severity};
use crate::ledger::{Class, Edge, Gap, Ledger, Stamp, Transform};
use detail::Details;
use nodes::NodeIds;

/// A part is closed once it has this many edges and fields.
const PART_RECORDS: usize = 8000;
/// Parts are inlined in the page up to this size, so that a small site is one file.
const INLINE_BYTES: usize = 4 << 20;
const TOP_CAUSES: usize = 5;

macro_rules! assets {
    ($($name:literal),*) => { [$(include_str!(concat!("../../../reports/explorer/", $name))),*] };
}

#[derive(Template)]
#[template(path = "explorer/page.html")]
struct Page {
    styles: &'static [&'static str],
    licence: &'static str,
    library: &'static str,
    scripts: &'static [&'static str],
    /// JSON, by the id of its element.
    data: Vec<(String, String)>,
}

/// The explorer's files, with `index.html` first.
pub fn files(title: &str, verdict: &CheckResult, privacy: &Privacy) -> Vec<GeneratedFile> {
    let ledger = verdict.ledger;
    let index = Index::new(ledger);
    let causes = gaps::by_cause(ledger, &ledger.gaps);
    let nodes = NodeIds::new(&index);
    let details = Details::new(&index, &nodes, verdict);
    let part_of = assign_parts(&index);
    let mut core = core(title, verdict, &causes);
    let personal = privacy.copies.iter().filter(|copy| copy.form != Form::Aggregated);
    core["personal"] = json!(std::collections::BTreeSet::from_iter(
        personal.filter_map(|copy| nodes.id_of(&copy.end))
    ));
    let first_copies = privacy.copies.iter().filter(|copy| copy.end == copy.origin);
    core["origins"] = Value::from_iter(first_copies.filter_map(|copy| nodes.id_of(&copy.end)));
    let incoming =
        ledger.datasets.iter().flat_map(|dataset| index.dataset_edges(&dataset.id, Direction::Up));
    let core = Core {
        rest: core,
        datasets: part_of
            .iter()
            .enumerate()
            .map(|(place, &part)| details.outline(place, part))
            .collect(),
        edges: incoming.flat_map(|edge| encode_edge(edge, &nodes)).collect(),
    };

    let places = Vec::from_iter(0..ledger.datasets.len());
    let detailed = places.par_chunk_by(|&a, &b| part_of[a] == part_of[b]).map(|places| {
        let all: serde_json::Map<_, _> =
            places.iter().map(|&place| (place.to_string(), details.dataset_json(place))).collect();
        (part_of[places[0]].to_string(), script_safe(&all))
    });
    let findings: Vec<_> =
        verdict.findings.iter().map(|finding| details.finding(finding)).collect();
    let lists = [
        ("gaps", script_safe(&Value::from_iter(causes.iter().map(|one| cause(one, &one.gaps))))),
        ("findings", script_safe(&findings)),
        ("personal", script_safe(&origins(privacy, &nodes))),
    ];
    let mut data = vec![("core".into(), script_safe(&core))];
    let mut files = Vec::new();
    let mut room = INLINE_BYTES;
    for (name, json) in lists
        .map(|(name, json)| (name.into(), json))
        .into_iter()
        .chain(detailed.collect::<Vec<_>>())
    {
        if let Some(left) = room.checked_sub(json.len()) {
            room = left;
            data.push((format!("part-{name}"), json));
        } else {
            files.push(GeneratedFile::new(
                format!("data/{name}.js"),
                &format!("window.fieldtracePart = {json};\n"),
            ));
        }
    }
    let [licence, library] = assets!("vendor/dagre.LICENSE", "vendor/dagre.min.js");
    let styles = &assets!("style.css", "graph.css", "media.css");
    let scripts = &assets!(
        "dom.js",
        "data.js",
        "names.js",
        "links.js",
        "walk.js",
        "reach.js",
        "folders.js",
        "scene.js",
        "folding.js",
        "layout.js",
        "stack.js",
        "canvas.js",
        "cards.js",
        "tools.js",
        "graph.js",
        "evidence.js",
        "inspect.js",
        "groups.js",
        "map.js",
        "overview.js",
        "dataset.js",
        "filter.js",
        "lists.js",
        "findings.js",
        "personal.js",
        "csv.js",
        "lineage.js",
        "search.js",
        "visits.js",
        "print.js",
        "main.js"
    );
    let page = Page { styles, licence, library, scripts, data }.render().unwrap_or_default();
    files.insert(0, GeneratedFile::new("index.html".into(), &page));
    files
}

#[derive(Serialize)]
struct Core<'l> {
    #[serde(flatten)]
    rest: Value,
    datasets: Vec<detail::Outline<'l>>,
    edges: Vec<usize>,
}

fn core(title: &str, verdict: &CheckResult, causes: &[Cause]) -> Value {
    let Ledger { coverage, stamps, gaps, .. } = verdict.ledger;
    let top = causes.iter().take(TOP_CAUSES).map(|one| cause(one, &[]));
    json!({
        "title": title, "version": Stamp::VERSION, "sources": stamps,
        "scope": [("Read", phrases::file_kinds(&coverage.read, 8)), ("Not read", phrases::file_kinds(&coverage.not_read, 8)), ("Dialect", phrases::dialects(coverage))],
        "classes": Class::VARIANTS, "transforms": Transform::VARIANTS, "steering": Transform::Condition as usize,
        "causes": top.collect::<Vec<_>>(),
        "counts": {"gaps": gaps.len(), "blind": gaps.iter().filter(|gap| gaps::is_unscoped(gap)).count(), "errors": verdict.count(Severity::Error), "warnings": verdict.count(Severity::Warning)},
    })
}

fn cause(cause: &Cause, gaps: &[&Gap]) -> Value {
    let mut object = json!(Cause { gaps: Vec::new(), ..*cause });
    object["gaps"] = Value::from_iter(gaps.iter().map(detail::gap));
    object
}

/// The number of each dataset's part.
fn assign_parts(index: &Index) -> Vec<usize> {
    let (mut part, mut records) = (0, 0);
    let place = |dataset: &crate::ledger::Dataset| {
        if records >= PART_RECORDS {
            (part, records) = (part + 1, 0);
        }
        records += 1 + dataset.fields.len() + index.dataset_edges(&dataset.id, Direction::Up).len();
        part
    };
    index.ledger.datasets.iter().map(place).collect()
}

fn encode_edge(edge: &Edge, nodes: &NodeIds) -> [usize; 3] {
    let keeps_members = edge.whole || edge.transform.is_identity();
    let bits = (edge.transform as usize) << 5
        | (edge.class as usize) << 2
        | usize::from(keeps_members) << 1
        | usize::from(edge.star.is_some());
    let [from, to] = [&edge.from, &edge.to].map(|end| nodes.id_of(end).unwrap_or_default());
    [from, to, bits]
}

fn origins(privacy: &Privacy, nodes: &NodeIds) -> Vec<Value> {
    let copy = |one: &DataCopy| {
        Some(json!({
            "node": nodes.id_of(&one.end)?, "form": one.form, "erasure": one.outcome.erasure, "reason": one.outcome.reason,
            "class": one.class, "retention": metadata::retention(one.dataset),
        }))
    };
    let mut groups: Vec<_> = privacy
        .copies
        .chunk_by(|a, b| a.origin == b.origin)
        .filter(|group| nodes.id_of(&group[0].end).is_some())
        .collect();
    groups.sort_by_key(|group| std::cmp::Reverse((group[0].is_confirmed, group.len())));
    let origin = |group: &[DataCopy]| json!({"confirmed": group[0].is_confirmed, "copies": group.iter().filter_map(copy).collect::<Vec<_>>()});
    groups.into_iter().map(origin).collect()
}

/// JSON with `<` escaped, so that it cannot end a script element.
fn script_safe(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default().replace('<', "\\u003c")
}
