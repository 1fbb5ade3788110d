//! Which of a saved ledger's evidence no longer matches the tree.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use serde::Serialize;

use crate::ledger::{Added, Edge, End, Ledger, Position, Text};

/// What has become of an edge whose file has changed. Worst first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum EdgeState {
    Gone,
    Changed,
    Moved,
    Holds,
}

impl EdgeState {
    /// The word that stands for it in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

pub struct CitedEdge<'l> {
    pub edge: &'l Edge,
    pub state: EdgeState,
    /// The position of the edge's first step in the file.
    pub at: Position,
    /// The position of that step in the new scan.
    pub now_at: Option<Position>,
}

/// A file whose text is not what was cited.
pub struct StaleFile<'l> {
    pub file: &'l Text,
    pub is_missing: bool,
    pub edges: Vec<CitedEdge<'l>>,
}

pub struct Verification<'l> {
    pub ledger: &'l Ledger,
    pub stale: Vec<StaleFile<'l>>,
    /// Edges that a new scan does not give, although the files that they cite match.
    pub other_edges: Vec<CitedEdge<'l>>,
    /// Cited files that have no digest, such as records of runs.
    pub unchecked: usize,
}

impl Verification<'_> {
    /// Whether every cited file matches, and no other file has undone an edge.
    pub fn holds(&self) -> bool {
        self.stale.is_empty() && self.other_edges.is_empty()
    }
}

/// `digest` returns a file's current digest, and `fresh` is a new scan.
pub fn verify<'l>(
    saved: &'l Ledger,
    fresh: &Ledger,
    digest: impl Fn(&str) -> Option<Text>,
) -> Verification<'l> {
    let differing = |(file, old): (&'l Text, &Text)| {
        let now = digest(file);
        (now.as_ref() != Some(old))
            .then(|| (file, StaleFile { file, is_missing: now.is_none(), edges: Vec::new() }))
    };
    let mut stale: BTreeMap<_, _> = saved.digests.iter().filter_map(differing).collect();
    let mut others = Vec::new();
    let mut alike = FxHashMap::<_, Vec<_>>::default();
    for edge in &fresh.edges {
        alike.entry((&edge.from, &edge.to, edge.role)).or_default().push(edge);
    }
    let logic = [saved, fresh].map(logic_digests);
    let writers = [saved, fresh].map(writing_files);
    for edge in saved
        .edges
        .iter()
        .filter(|edge| edge.added_by != Some(Added::Run) && !edge.evidence.is_empty())
    {
        let [old, new] =
            logic.each_ref().map(|all| all.get(&(&*edge.to.dataset, edge.to.field.as_deref())));
        let found = alike.get(&(&edge.from, &edge.to, edge.role)).into_iter().flatten();
        // A field's digest covers all that write it, so another writer changes it and leaves this edge as it was.
        let is_untouched = !edge.evidence.iter().any(|step| stale.contains_key(&step.file));
        let has_other_writers =
            is_untouched && writers[0].get(&edge.to) != writers[1].get(&edge.to);
        let state = |now: &Edge| match edge_state(edge, now) {
            EdgeState::Holds if has_other_writers => EdgeState::Holds,
            state if old == new => state,
            _ => EdgeState::Changed,
        };
        let best = found.map(|now| (state(now), now)).max_by_key(|(state, _)| *state);
        let cited = |place: usize| {
            let now = best.and_then(|(state, new)| match state {
                EdgeState::Changed => new.position(),
                _ => Some(new.evidence.get(place)?.position()),
            });
            CitedEdge {
                edge,
                state: best.map_or(EdgeState::Gone, |(state, _)| state),
                at: edge.evidence[place].position(),
                now_at: now,
            }
        };
        let steps = edge
            .evidence
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, step)| stale.contains_key(&step.file));
        let first: BTreeMap<_, _> = steps.map(|(place, step)| (&step.file, place)).collect();
        if first.is_empty() {
            let cited = cited(0);
            if cited.state < EdgeState::Moved {
                others.push(cited);
            }
        }
        for (file, place) in first {
            stale.entry(file).and_modify(|one| one.edges.push(cited(place)));
        }
    }
    for one in stale.values_mut() {
        one.edges.sort_by_key(|cited| (cited.state, cited.at.line));
    }
    let unchecked =
        saved.cited_files().into_iter().filter(|file| !saved.digests.contains_key(*file)).count();
    Verification {
        ledger: saved,
        stale: stale.into_values().collect(),
        other_edges: others,
        unchecked,
    }
}

/// The logic digests, by dataset and field. They detect changes that a shortened or redacted
/// expression hides.
fn logic_digests(ledger: &Ledger) -> FxHashMap<(&str, Option<&str>), &Text> {
    let all = ledger.datasets.iter().flat_map(|dataset| {
        let fields = dataset.fields.iter().map(|field| (Some(&*field.name), &field.logic));
        fields
            .chain([(None, &dataset.logic)])
            .filter_map(|(name, logic)| Some(((&*dataset.id, name), logic.as_ref()?)))
    });
    all.collect()
}

/// The files in which the edges into each field or dataset start.
fn writing_files(ledger: &Ledger) -> FxHashMap<&End, BTreeSet<&Text>> {
    let mut all = FxHashMap::<_, BTreeSet<_>>::default();
    for edge in &ledger.edges {
        all.entry(&edge.to).or_default().extend(edge.evidence.first().map(|step| &step.file));
    }
    all
}

fn edge_state(old: &Edge, new: &Edge) -> EdgeState {
    let steps = || old.evidence.iter().zip(&new.evidence);
    let class = |edge: &Edge| {
        edge.observed.as_ref().and_then(|seen| seen.source_class).unwrap_or(edge.class)
    };
    let is_same = (old.transform, &old.when, old.evidence.len())
        == (new.transform, &new.when, new.evidence.len())
        && class(old) <= class(new)
        && steps().all(|(a, b)| a.expression == b.expression);
    match is_same {
        false => EdgeState::Changed,
        true if steps().all(|(a, b)| (&a.file, a.line) == (&b.file, b.line)) => EdgeState::Holds,
        true => EdgeState::Moved,
    }
}
