//! The explorer's JSON for one dataset.

use std::borrow::Cow;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::Serialize;
use serde_json::{Value, json};

use super::nodes::NodeIds;
use crate::analysis::check::{CheckResult, Finding};
use crate::analysis::{Direction, Index, gaps, metadata};
use crate::ledger::{Added, Bound, Check, Contract, Edge, Evidence, Field, Gap, Kind, Text};
use crate::report::json::without_nulls;
use crate::report::{phrases, trace};
use crate::text::path;

pub struct Details<'a, 'l> {
    index: &'a Index<'l>,
    nodes: &'a NodeIds<'l>,
    gaps: Vec<[Vec<&'l Gap>; 2]>,
    contracts: Vec<Vec<(&'l Contract, &'l Bound)>>,
    findings: Vec<Vec<&'a Finding<'l>>>,
}

#[derive(Serialize)]
pub struct Outline<'l> {
    id: &'l str,
    name: &'l str,
    kind: Kind,
    system: &'l str,
    /// The folder in which the dataset is defined.
    folder: &'l str,
    complete: bool,
    fields: Vec<&'l str>,
    owners: &'l [Text],
    tags: Vec<&'l str>,
    field_tags: Vec<(usize, &'l str)>,
    gaps: Value,
    part: usize,
}

impl<'a, 'l> Details<'a, 'l> {
    pub fn new(index: &'a Index<'l>, nodes: &'a NodeIds<'l>, verdict: &'a CheckResult<'l>) -> Self {
        let ledger = index.ledger;
        let mut findings = vec![Vec::new(); ledger.datasets.len()];
        for finding in &verdict.findings {
            let sink = finding.sink.iter().filter(|sink| sink.dataset != finding.end.dataset);
            let places = sink.chain([&finding.end]).filter_map(|end| ledger.index_of(&end.dataset));
            for place in places {
                findings[place].push(finding);
            }
        }
        Self {
            index,
            nodes,
            gaps: gaps::by_dataset(index),
            contracts: ledger.contracts_by_dataset(),
            findings,
        }
    }

    pub fn outline(&self, place: usize, part: usize) -> Outline<'l> {
        let dataset = &self.index.ledger.datasets[place];
        let names = &self.nodes.fields[place];
        let [up, down] = &self.gaps[place];
        let tags = |field: &'l Field| {
            metadata::tags(field)
                .into_iter()
                .filter_map(|tag| Some((names.get_index_of(&*field.name)?, tag)))
        };
        Outline {
            id: &dataset.id,
            name: &dataset.name,
            kind: dataset.kind,
            system: &dataset.system,
            folder: match &dataset.at {
                Some(_) if dataset.is_dbt_source() => "sources",
                Some(at) => path::folder(&at.file),
                None => "defined elsewhere",
            },
            complete: dataset.complete,
            fields: names.iter().copied().collect(),
            owners: &dataset.owners,
            tags: metadata::tags(dataset),
            field_tags: dataset.fields.iter().flat_map(tags).collect(),
            gaps: json!({"up": up.len(), "down": down.len()}),
            part,
        }
    }

    pub fn dataset_json(&self, place: usize) -> Value {
        let dataset = &self.index.ledger.datasets[place];
        let [up, down] = &self.gaps[place];
        let mut texts = IndexSet::from_iter([Cow::from("")]);
        let edges = Value::from_iter(
            self.index
                .dataset_edges(&dataset.id, Direction::Up)
                .iter()
                .map(|edge| hop(edge, &mut texts)),
        );
        let past = dataset.fields.iter().flat_map(|field| {
            field.history.iter().map(|line| (&field.name, trace::describe_history(line), &line.at))
        });
        let dropped = dataset.dropped.iter().map(|(field, at)| (field, "dropped".into(), at));
        let check = |check: &Check| json!({"text": phrases::check(check), "outcome": check.outcome, "run": phrases::run(&check.run)});
        without_nulls(json!({
            "at": dataset.at, "description": dataset.description, "aliases": dataset.aliases, "facts": phrases::dataset_facts(dataset),
            "fields": Value::from_iter(dataset.fields.iter().map(field)),
            "history": Value::from_iter(past.chain(dropped).map(|(field, text, at)| json!({"field": field, "text": text, "at": at}))),
            "contracts": Value::from_iter(self.contracts[place].iter().map(contract)),
            "health": Value::from_iter(dataset.health.iter().map(check)),
            "findings": Value::from_iter(self.findings[place].iter().map(|finding| self.finding(finding))),
            "gaps": {"up": Value::from_iter(up.iter().map(gap)), "down": Value::from_iter(down.iter().map(gap))},
            "edges": edges, "texts": Vec::from_iter(texts),
        }))
    }

    pub fn finding(&self, finding: &Finding) -> Value {
        let Finding { rule, level, message, fix, at, owners, end, sink, path, .. } = finding;
        let node = |end| self.nodes.id_of(end);
        let hops = path.iter().filter_map(|edge| Some([node(&edge.from)?, node(&edge.to)?]));
        json!({
            "rule": rule, "level": level, "message": message, "fix": fix, "at": at, "owners": owners,
            "node": node(end), "sink": sink.as_ref().and_then(node), "path": Vec::from_iter(hops),
        })
    }
}

fn field(field: &Field) -> Value {
    without_nulls(json!({
        "name": field.name, "type": field.data_type, "nullable": field.nullable, "default": field.default,
        "description": field.description, "tags": Some(metadata::tags(field)).filter(|tags| !tags.is_empty()), "at": field.at,
    }))
}

fn contract((contract, bound): &(&Contract, &Bound)) -> Value {
    let stated = contract.properties.iter().map(|(key, value)| (&**key, value.to_string()));
    let own = [
        ("Owner", contract.owners.join(", ")),
        ("Promises", phrases::join_limited(contract.fields.iter().map(|field| &field.name), 40)),
    ];
    json!({
        "name": contract.name, "format": contract.format, "at": contract.at, "class": bound.class, "why": bound.tie.why,
        "facts": own.into_iter().chain(stated).collect::<Vec<_>>(),
    })
}

pub fn gap(gap: &&Gap) -> Value {
    json!({"at": gap.at, "code": gap.code, "message": gap.message, "next": gap.next, "dataset": gap.dataset})
}

/// An edge's notes, then its steps. Strings are indexes into `texts`, since files and expressions repeat.
fn hop<'l>(edge: &'l Edge, texts: &mut IndexSet<Cow<'l, str>, FxBuildHasher>) -> Value {
    let notes = [
        edge.by.as_ref().map(|job| format!("Made by {job}.")),
        edge.when.as_ref().map(|when| format!("Only when {when}.")),
        edge.tie.as_ref().map(|tie| format!("Tied because {}.", tie.why)),
        edge.observed
            .as_ref()
            .map(|seen| format!("A run shows it: {}.", phrases::observation(seen))),
        (edge.added_by == Some(Added::Contract)).then(|| "Only a contract states it.".into()),
        edge.lossy.then(|| "Part of the value is lost.".into()),
        edge.volatile.then(|| "A second run may give another value.".into()),
    ];
    let notes = Value::from_iter(
        notes.into_iter().flatten().map(|note: String| texts.insert_full(note.into()).0),
    );
    let step = |step: &'l Evidence| {
        let strings = [
            &*step.file,
            step.expression.as_deref().unwrap_or_default(),
            step.transform.map_or("", |own| own.as_str()),
        ];
        let [file, expression, transform] = strings.map(|text| texts.insert_full(text.into()).0);
        json!([file, step.line, expression, transform])
    };
    Value::from_iter([notes].into_iter().chain(edge.evidence.iter().map(step)))
}
