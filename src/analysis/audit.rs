//! Audit details of a trace: the hops on which a value's meaning changes, and the risks.

use std::collections::BTreeSet;

use super::metadata::{Metadata, PII, field, unit};
use super::privacy::{self, DataCopy};
use super::trace::Trace;
use super::{Standing, TraceNode};
use crate::ledger::{Bound, Check, Class, Contract, Dataset, Edge, End, Outcome, Role, Transform};

/// How the meaning of a value changes on one hop. Each pair is the old and the new.
pub struct SemanticChange<'l> {
    pub edge: &'l Edge,
    pub data_type: Option<(&'l str, &'l str)>,
    pub nullable: Option<(bool, bool)>,
    pub unit: Option<(Option<&'l str>, Option<&'l str>)>,
    /// The expression that replaces a missing value.
    pub default: Option<&'l str>,
    pub loss: Option<&'static str>,
}

/// The contracts that apply to the subject's dataset.
pub fn contracts<'l>(trace: &Trace<'l>) -> Vec<&'l Contract> {
    let is_subject = |bound: &Bound| bound.dataset == trace.dataset.id;
    trace.ledger.contracts.iter().filter(|one| one.datasets.iter().any(is_subject)).collect()
}

/// The check results for a field or its whole dataset, worst first.
pub fn checks<'l>(dataset: &'l Dataset, field: Option<&str>) -> Vec<&'l Check> {
    let concerns = |check: &&Check| check.field.as_deref().zip(field).is_none_or(|(a, b)| a == b);
    let mut checks: Vec<_> = dataset.health.iter().filter(concerns).collect();
    checks.sort_by_key(|check| std::cmp::Reverse(check.outcome));
    checks
}

/// The hops of a trace on which something about the value changes.
pub fn semantic_changes<'l>(trace: &Trace<'l>) -> Vec<SemanticChange<'l>> {
    let change = |edge: &'l Edge| {
        let (old, new) = (field(trace.ledger, &edge.from)?, field(trace.ledger, &edge.to)?);
        let defaulting =
            edge.evidence.iter().find(|step| step.transform == Some(Transform::Default));
        let units = (unit(old).map(|unit| unit.name), unit(new).map(|unit| unit.name));
        let change = SemanticChange {
            edge,
            data_type: old
                .data_type
                .as_deref()
                .zip(new.data_type.as_deref())
                .filter(|(old, new)| old != new),
            nullable: old.nullable.zip(new.nullable).filter(|(old, new)| old != new),
            unit: Some(units).filter(|(old, new)| old != new),
            default: defaulting
                .and_then(|step| step.expression.as_deref())
                .or(new.default.as_deref()),
            loss: information_loss(edge),
        };
        let changes =
            change.data_type.is_some() || change.nullable.is_some() || change.unit.is_some();
        (changes || change.default.is_some() || change.loss.is_some()).then_some(change)
    };
    trace.hops().into_iter().filter(|edge| edge.role == Role::Direct).filter_map(change).collect()
}

fn information_loss(edge: &Edge) -> Option<&'static str> {
    match edge.transform {
        _ if edge.volatile => Some("may differ from run to run"),
        Transform::Hash => Some("one-way hash"),
        Transform::Mask => Some("masked"),
        Transform::Encrypt => Some("reversible with the key"),
        Transform::Aggregate => Some("many rows into one"),
        Transform::Window => Some("mixed with other rows"),
        Transform::Extract => Some("only a part is kept"),
        _ => edge.lossy.then_some("detail is dropped"),
    }
}

/// The copies of a traced field that are on the trace, with what a deletion does to each.
pub fn copies<'l>(trace: &Trace<'l>) -> Vec<DataCopy<'l>> {
    let nodes: BTreeSet<_> =
        trace.down.iter().flat_map(|side| &side.nodes).map(|node| &node.end).collect();
    let mut all = if trace.field.is_some() {
        privacy::copies_of(&trace.index, &trace.subject)
    } else {
        Vec::new()
    };
    all.retain(|copy| nodes.contains(&copy.end));
    all
}

/// The tags of the subject, and `pii` if a field that it is copied from has that.
pub fn tags<'l>(trace: &Trace<'l>) -> Vec<&'l str> {
    let mut tags: Vec<_> = trace
        .field
        .map_or(&trace.dataset.tags, |field| &field.tags)
        .iter()
        .map(|tag| &**tag)
        .collect();
    let sources = trace
        .up
        .iter()
        .flat_map(|side| &side.nodes)
        .filter(|node| !node.is_indirect)
        .map(|node| &node.end);
    let is_tagged = |end: &&End| {
        field(trace.ledger, end)
            .is_some_and(|field| Metadata::from(field).is_tagged(PII) == Some(true))
    };
    let keeps = |place: &privacy::spread::Reached| {
        place.end == trace.subject && place.form != crate::ledger::policy::Form::Aggregated
    };
    let is_personal = sources
        .chain([&trace.subject])
        .filter(is_tagged)
        .any(|end| privacy::spread::propagate(&trace.index, end, &|_| true).iter().any(keeps));
    tags.retain(|tag| !tag.eq_ignore_ascii_case(PII));
    if is_personal
        && !trace.field.is_some_and(|field| Metadata::from(field).is_marked_not_personal())
    {
        tags.insert(0, PII);
    }
    tags
}

/// The risks in a trace, other than its gaps.
pub struct Weaknesses<'l> {
    pub unproven: Vec<&'l Edge>,
    /// The hops that only a run shows.
    pub observed_only: Vec<&'l Edge>,
    pub deprecated: BTreeSet<&'l str>,
    /// The checks that did not pass, by their datasets' ids.
    pub failing: Vec<(&'l str, &'l Check)>,
    /// The ids of datasets on the trace that the repository does not define, or that nobody owns.
    pub external: BTreeSet<&'l str>,
    pub ownerless: BTreeSet<&'l str>,
}

pub fn weaknesses<'l>(trace: &Trace<'l>) -> Weaknesses<'l> {
    let nodes = || trace.sides().flat_map(|side| &side.nodes).filter(|node| !node.is_indirect);
    let dataset = |node: &TraceNode| trace.ledger.dataset(&node.end.dataset);
    let is_unexplained =
        |edge: &&Edge| edge.observed.as_ref().is_some_and(|seen| seen.source_class.is_none());
    let mut failing = Vec::new();
    for (node, dataset) in nodes().filter_map(|node| Some((node, dataset(node)?))) {
        for check in checks(dataset, node.end.field.as_deref()) {
            let found = (&*dataset.id, check);
            if check.outcome >= Outcome::Warn && !failing.contains(&found) {
                failing.push(found);
            }
        }
    }
    Weaknesses {
        observed_only: trace.edges().filter(is_unexplained).collect(),
        failing,
        deprecated: nodes()
            .filter_map(|node| {
                let own = dataset(node)?;
                let field = field(trace.ledger, &node.end);
                Metadata::from(own)
                    .deprecation()
                    .or_else(|| Metadata::from(field?).deprecation())
                    .map(|_| &*own.id)
            })
            .collect(),
        unproven: trace.edges().filter(|edge| edge.class <= Class::Inferred).collect(),
        external: nodes()
            .filter(|node| node.standing == Standing::External)
            .filter_map(dataset)
            .map(|d| &*d.id)
            .collect(),
        ownerless: nodes()
            .filter_map(dataset)
            .filter(|dataset| dataset.owners.is_empty())
            .map(|d| &*d.id)
            .collect(),
    }
}
