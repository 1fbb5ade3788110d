//! Which of a saved ledger's evidence no longer matches the tree.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::ledger::{Edge, Ledger, Position, Text, words};

words! {
    /// What has become of an edge whose file has changed. Worst first.
    State {
        Gone = "gone",
        Changed = "changed",
        Moved = "moved",
        Holds = "holds",
    }
}

pub struct Cited<'l> {
    pub edge: &'l Edge,
    pub state: State,
    /// Its first step in the file.
    pub at: Position,
    /// Where that is now.
    pub now: Option<Position>,
}

/// A file whose text is not what was cited.
pub struct Stale<'l> {
    pub file: &'l Text,
    pub is_missing: bool,
    pub edges: Vec<Cited<'l>>,
}

/// `digest` gives that of a file as it is now.
pub fn stale<'l>(saved: &'l Ledger, digest: impl Fn(&str) -> Option<Text>) -> Vec<Stale<'l>> {
    let differing = |(file, old): (&'l Text, &Text)| {
        let now = digest(file);
        (now.as_ref() != Some(old)).then(|| Stale {
            file,
            is_missing: now.is_none(),
            edges: Vec::new(),
        })
    };
    saved.digests.iter().filter_map(differing).collect()
}

/// Looks for each edge that cites a stale file in a new scan.
pub fn follow<'l>(stale: &mut [Stale<'l>], saved: &'l Ledger, fresh: &Ledger) {
    let mut alike = FxHashMap::<_, Vec<_>>::default();
    fresh
        .edges
        .iter()
        .for_each(|edge| alike.entry((&edge.from, &edge.to, edge.role)).or_default().push(edge));
    let mut files: FxHashMap<_, _> =
        stale.iter_mut().map(|one| (one.file, &mut one.edges)).collect();
    for edge in &saved.edges {
        let steps = edge
            .evidence
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, step)| files.contains_key(&step.file));
        let first: BTreeMap<_, _> = steps.map(|(place, step)| (&step.file, place)).collect();
        for (file, place) in first {
            let found = alike.get(&(&edge.from, &edge.to, edge.role)).into_iter().flatten();
            let best = found.map(|new| (state(edge, new), new)).max_by_key(|(state, _)| *state);
            let now = best.and_then(|(state, new)| match state {
                State::Changed => new.position(),
                _ => Some(new.evidence.get(place)?.position()),
            });
            let cited = Cited {
                edge,
                state: best.map_or(State::Gone, |(state, _)| state),
                at: edge.evidence[place].position(),
                now,
            };
            files.entry(file).and_modify(|edges| edges.push(cited));
        }
    }
    stale.iter_mut().for_each(|one| one.edges.sort_by_key(|cited| (cited.state, cited.at.line)));
}

fn state(old: &Edge, new: &Edge) -> State {
    let steps = || old.evidence.iter().zip(&new.evidence);
    let is_same = (old.transform, &old.when, old.evidence.len())
        == (new.transform, &new.when, new.evidence.len())
        && steps().all(|(a, b)| a.expression == b.expression);
    match is_same {
        false => State::Changed,
        true if steps().all(|(a, b)| (&a.file, a.line) == (&b.file, b.line)) => State::Holds,
        true => State::Moved,
    }
}
