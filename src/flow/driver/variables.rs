//! Joins the flows into each variable place with the flows out of it, so that the findings name only real places.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::merge::extend_distinct;
use crate::flow::Span;
use crate::flow::findings::{CodeGap, FieldRef, Findings, Flow, FlowKind, Place, Source};
use crate::ledger::{Class, GapCode};
use crate::limits;

struct Variables<'f> {
    places: &'f [Place],
    /// The flows into each variable.
    inputs: FxHashMap<usize, Vec<Flow>>,
    /// What each field of a variable holds, as flows from real places.
    resolved: FxHashMap<FieldRef, Resolved>,
}

#[derive(Default)]
struct Resolved {
    flows: Vec<Flow>,
    is_cut: bool,
}

pub fn see_through(findings: &mut Findings) {
    let Findings { places, writes, queries, gaps, .. } = findings;
    if !places.iter().any(|place| place.is_variable) {
        return;
    }
    let mut variables =
        Variables { places, inputs: FxHashMap::default(), resolved: FxHashMap::default() };
    for write in writes.extract_if(.., |write| places[write.place].is_variable) {
        variables.inputs.entry(write.place).or_default().extend(write.flows);
    }
    // A flow that was also followed call by call needs no rougher copy.
    let route = |place: usize, flow: &Flow| {
        FxBuildHasher.hash_one((place, &flow.from, &flow.to, flow.kind.transform))
    };
    let direct: FxHashSet<_> = writes
        .iter()
        .flat_map(|write| write.flows.iter().map(|flow| route(write.place, flow)))
        .collect();
    for write in writes.iter_mut() {
        let own = write
            .flows
            .iter()
            .filter(|flow| variables.variable(flow.from.source).is_none())
            .count();
        let lost = variables.replace(&mut write.flows, usize::MAX);
        if write.defined_columns.is_none() {
            write
                .flows
                .extract_if(own.., |flow| direct.contains(&route(write.place, flow)))
                .count();
        }
        gaps.extend(lost_gap(write.at, lost));
    }
    writes.retain(|write| !write.flows.is_empty() || write.defined_columns.is_some());
    for (number, query) in queries.iter_mut().enumerate() {
        let lost = query.flows_mut().flat_map(|flows| variables.replace(flows, number)).collect();
        gaps.extend(lost_gap(query.at, lost));
    }
    gaps.retain_mut(|gap| {
        gap.reads = variables.real_sources(std::mem::take(&mut gap.reads));
        !(gap.needs_reads && gap.reads.is_empty())
    });
    let is_variable = |source: Source| variables.variable(source).is_some();
    findings.field_mentions.retain(|(field, _)| !is_variable(field.source));
    findings.validations.retain(|(field, _)| !is_variable(field.source));
    findings.removals.retain(|removal| !is_variable(Source::Place(removal.place)));
    findings
        .dataset_flows
        .retain(|&(from, to, _)| ![from, to].map(Source::Place).into_iter().any(is_variable));
}

fn lost_gap(at: Span, reads: Vec<Source>) -> Option<CodeGap> {
    let message =
        "more values reach this code through summaries or shared state than can be listed";
    (!reads.is_empty()).then(|| CodeGap {
        reads,
        needs_reads: true,
        ..CodeGap::new(
            GapCode::Limit,
            at,
            message.into(),
            message.into(),
            "check this code by hand",
        )
    })
}

impl Variables<'_> {
    fn variable(&self, source: Source) -> Option<usize> {
        match source {
            Source::Place(place) if self.places[place].is_variable => Some(place),
            _ => None,
        }
    }

    /// Replaces each flow from a variable by flows from real places, and from queries before `query_limit`. Returns
    /// the sources that may be missing.
    fn replace(&mut self, flows: &mut Vec<Flow>, query_limit: usize) -> Vec<Source> {
        let later: Vec<_> =
            flows.extract_if(.., |flow| self.variable(flow.from.source).is_some()).collect();
        let (mut lost, mut seen) = (Vec::new(), FxHashSet::default());
        for last in later {
            if !self.resolved.contains_key(&last.from) {
                self.resolved.insert(last.from.clone(), self.resolve(&last));
            }
            let Resolved { flows: earlier, is_cut } = &self.resolved[&last.from];
            if *is_cut {
                extend_distinct(&mut lost, vec![last.from.source]);
            }
            // These flows end at the field that `last` reads.
            let last = Flow { from: FieldRef { path: Vec::new(), ..last.from }, ..last };
            for flow in earlier.iter().filter_map(|first| join(first, &last)) {
                if matches!(flow.from.source, Source::Query(query) if query >= query_limit) {
                    extend_distinct(&mut lost, vec![flow.from.source]);
                } else if seen.insert(flow.digest()) {
                    flows.push(flow);
                }
            }
        }
        lost
    }

    /// The flows from real places into the field that `read` starts from.
    fn resolve(&self, read: &Flow) -> Resolved {
        let start = Flow {
            from: read.from.clone(),
            to: Vec::new(),
            kind: FlowKind::INFERRED_COPY,
            except: Vec::new(),
            candidate_sources: Vec::new(),
            steps: Vec::new(),
        };
        let (mut found, mut seen) = (Resolved::default(), FxHashSet::default());
        let mut todo = std::collections::VecDeque::from([start]);
        let mut counts = FxHashMap::<_, usize>::default();
        while let Some(flow) = todo.pop_front() {
            let Some(variable) = self.variable(flow.from.source) else {
                // So many sources for one field say nothing, and every reader would get them all.
                let count = counts.entry(flow.to.clone()).or_default();
                *count += 1;
                if *count > limits::VARIABLE_SOURCES {
                    return Resolved { flows: Vec::new(), is_cut: true };
                }
                found.flows.push(flow);
                continue;
            };
            for longer in self
                .inputs
                .get(&variable)
                .into_iter()
                .flatten()
                .filter_map(|first| join(first, &flow))
            {
                if seen.len() >= limits::VARIABLE_FLOWS {
                    found.is_cut = true;
                    break;
                } else if seen.insert(longer.digest()) {
                    todo.push_back(longer);
                }
            }
        }
        found
    }

    /// The sources, with those that fill each variable in its place.
    fn real_sources(&self, mut all: Vec<Source>) -> Vec<Source> {
        let mut seen: FxHashSet<_> = all.iter().copied().collect();
        let mut next = 0;
        while let Some(&source) = all.get(next) {
            next += 1;
            let inputs = self.variable(source).and_then(|variable| self.inputs.get(&variable));
            let sources = inputs.into_iter().flatten().map(|flow| flow.from.source);
            all.extend(sources.filter(|&source| seen.insert(source)));
        }
        all.retain(|&source| self.variable(source).is_none());
        all
    }
}

/// `first` ends in the variable that `second` starts from. `None` if they concern different members of it.
fn join(first: &Flow, second: &Flow) -> Option<Flow> {
    let (stored, read) = (&first.to, &second.from.path);
    if stored.iter().zip(read).any(|(a, b)| a != b) {
        return None;
    }
    let shared = stored.len().min(read.len());
    let (deeper_read, deeper_stored) = (&read[shared..], &stored[shared..]);
    if deeper_read.first().is_some_and(|name| first.except.contains(name))
        || deeper_stored.first().is_some_and(|name| second.except.contains(name))
    {
        return None;
    }
    let extend = |start: &[_], more: &[_], keeps_members: bool| {
        let more = if keeps_members { more } else { &[] };
        start.iter().chain(more).copied().take(limits::MEMBER_DEPTH).collect()
    };
    let mut except = if deeper_read.is_empty() { first.except.clone() } else { Vec::new() };
    if deeper_stored.is_empty() {
        extend_distinct(&mut except, second.except.clone());
    }
    let kind = second.kind.after(first.kind);
    Some(Flow {
        from: FieldRef {
            source: first.from.source,
            path: extend(&first.from.path, deeper_read, first.kind.keeps_members),
        },
        to: extend(&second.to, deeper_stored, second.kind.keeps_members),
        kind: FlowKind { class: kind.class.min(Class::Inferred), ..kind },
        except,
        candidate_sources: first.candidate_sources.clone(),
        steps: first
            .steps
            .iter()
            .chain(&second.steps)
            .copied()
            .take(limits::EVIDENCE_STEPS)
            .collect(),
    })
}
