//! Which of a saved ledger's evidence no longer matches the tree.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use serde::Serialize;

use crate::ledger::{Added, Edge, Ledger, Position, Text};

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
pub enum State {
    Gone,
    Changed,
    Moved,
    Holds,
}

impl State {
    /// The word that stands for it in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

pub struct Cited<'l> {
    pub edge: &'l Edge,
    pub state: State,
    /// The position of the edge's first step in the file.
    pub at: Position,
    /// The position of that step in the new scan.
    pub now: Option<Position>,
}

/// A file whose text is not what was cited.
pub struct Stale<'l> {
    pub file: &'l Text,
    pub is_missing: bool,
    pub edges: Vec<Cited<'l>>,
}

pub struct Verified<'l> {
    pub ledger: &'l Ledger,
    pub stale: Vec<Stale<'l>>,
    /// Edges that a new scan does not give, although the files that they cite match.
    pub others: Vec<Cited<'l>>,
    /// Cited files that have no digest, such as records of runs.
    pub unchecked: usize,
}

/// `digest` returns a file's current digest, and `fresh` is a new scan.
pub fn verify<'l>(
    saved: &'l Ledger,
    fresh: &Ledger,
    digest: impl Fn(&str) -> Option<Text>,
) -> Verified<'l> {
    let differing = |(file, old): (&'l Text, &Text)| {
        let now = digest(file);
        (now.as_ref() != Some(old))
            .then(|| (file, Stale { file, is_missing: now.is_none(), edges: Vec::new() }))
    };
    let mut stale: BTreeMap<_, _> = saved.digests.iter().filter_map(differing).collect();
    let mut others = Vec::new();
    let mut alike = FxHashMap::<_, Vec<_>>::default();
    for edge in &fresh.edges {
        alike.entry((&edge.from, &edge.to, edge.role)).or_default().push(edge);
    }
    let logic = [saved, fresh].map(logic);
    for edge in saved
        .edges
        .iter()
        .filter(|edge| edge.added_by != Some(Added::Run) && !edge.evidence.is_empty())
    {
        let [old, new] =
            logic.each_ref().map(|all| all.get(&(&*edge.to.dataset, edge.to.field.as_deref())));
        let found = alike.get(&(&edge.from, &edge.to, edge.role)).into_iter().flatten();
        let best = found
            .map(|now| (if old == new { state(edge, now) } else { State::Changed }, now))
            .max_by_key(|(state, _)| *state);
        let cited = |place: usize| {
            let now = best.and_then(|(state, new)| match state {
                State::Changed => new.position(),
                _ => Some(new.evidence.get(place)?.position()),
            });
            Cited {
                edge,
                state: best.map_or(State::Gone, |(state, _)| state),
                at: edge.evidence[place].position(),
                now,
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
            if cited.state < State::Moved {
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
    Verified { ledger: saved, stale: stale.into_values().collect(), others, unchecked }
}

/// The logic digests, by dataset and field. They detect changes that a shortened or redacted
/// expression hides.
fn logic(ledger: &Ledger) -> FxHashMap<(&str, Option<&str>), &Text> {
    let all = ledger.datasets.iter().flat_map(|dataset| {
        let fields = dataset.fields.iter().map(|field| (Some(&*field.name), &field.logic));
        fields
            .chain([(None, &dataset.logic)])
            .filter_map(|(name, logic)| Some(((&*dataset.id, name), logic.as_ref()?)))
    });
    all.collect()
}

fn state(old: &Edge, new: &Edge) -> State {
    let steps = || old.evidence.iter().zip(&new.evidence);
    let class = |edge: &Edge| {
        edge.observed.as_ref().and_then(|seen| seen.source_class).unwrap_or(edge.class)
    };
    let is_same = (old.transform, class(old), &old.when, old.evidence.len())
        == (new.transform, class(new), &new.when, new.evidence.len())
        && steps().all(|(a, b)| a.expression == b.expression);
    match is_same {
        false => State::Changed,
        true if steps().all(|(a, b)| (&a.file, a.line) == (&b.file, b.line)) => State::Holds,
        true => State::Moved,
    }
}
