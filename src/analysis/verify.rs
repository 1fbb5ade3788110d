//! Which of a saved ledger's evidence no longer matches the tree.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use serde::Serialize;

use crate::ledger::{Added, Edge, Evidence, Kind, Ledger, Position, Stamp, Text};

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
    /// Edges of an earlier release that match as far as they are quoted, but have a hidden or shortened part.
    pub partly_checked: usize,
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
    let judge = Judge::new(saved, fresh);
    let mut partly_checked = 0;
    for edge in saved
        .edges
        .iter()
        .filter(|edge| edge.added_by != Some(Added::Run) && !edge.evidence.is_empty())
    {
        let found = alike.get(&(&edge.from, &edge.to, edge.role)).into_iter().flatten();
        let cites_stale = edge.evidence.iter().any(|step| stale.contains_key(&step.file));
        let best = found
            .map(|now| (judge.state(edge, now, cites_stale), now))
            .max_by_key(|(state, _)| *state);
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
            } else if judge.is_partly_checked(edge) {
                partly_checked += 1;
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
        partly_checked,
    }
}

/// Compares a saved edge with a new one between the same ends.
struct Judge<'l> {
    saved: &'l Ledger,
    /// Its digests then mean something else, and it hides and quotes other literals.
    is_earlier_release: bool,
    /// Of the saved ledger, and of the new one.
    logic: [FxHashMap<(&'l str, Option<&'l str>), &'l Text>; 2],
    cites_new_files: bool,
}

impl<'l> Judge<'l> {
    fn new(saved: &'l Ledger, fresh: &'l Ledger) -> Self {
        let is_current = |stamp: &Stamp| stamp.logic_version == Stamp::LOGIC_VERSION;
        Self {
            saved,
            is_earlier_release: !saved.stamps.iter().all(is_current),
            logic: [saved, fresh].map(logic_digests),
            cites_new_files: fresh.digests.keys().any(|file| !saved.digests.contains_key(file)),
        }
    }

    fn state(&self, old: &Edge, new: &Edge, cites_stale: bool) -> EdgeState {
        let steps = || old.evidence.iter().zip(&new.evidence);
        let class = |edge: &Edge| {
            edge.observed.as_ref().and_then(|seen| seen.source_class).unwrap_or(edge.class)
        };
        let is_alike =
            (old.transform, &old.when) == (new.transform, &new.when) && class(old) <= class(new);
        let is_same = is_alike
            && old.evidence.len() == new.evidence.len()
            && steps().all(|(a, b)| self.reads_alike(&a.expression, &b.expression));
        let is_in_place = steps().all(|(a, b)| (&a.file, a.line) == (&b.file, b.line));
        // Of several uses of one column in the same files, another release may have cited another.
        let was_cited = |step: &Evidence| old.evidence.iter().any(|own| own.file == step.file);
        if self.is_earlier_release
            && is_alike
            && !cites_stale
            && !is_in_place
            && new.evidence.iter().all(was_cited)
        {
            return EdgeState::Moved;
        }
        if !is_same || self.may_differ_unquoted(old, cites_stale, is_in_place) {
            EdgeState::Changed
        } else if is_in_place {
            EdgeState::Holds
        } else {
            EdgeState::Moved
        }
    }

    fn reads_alike(&self, old: &Option<Text>, new: &Option<Text>) -> bool {
        match (old, new) {
            (Some(old), Some(new)) if self.is_earlier_release && old != new => {
                let [old, new] = [old, new].map(|text| text.replace('"', "'"));
                may_stand_for(&old, &new) || may_stand_for(&new, &old)
            }
            _ => old == new,
        }
    }

    /// The saved and the new digest of the logic that the edge is part of.
    fn digests<'e>(&'e self, edge: &'e Edge) -> [Option<&'e Text>; 2] {
        let key = (&*edge.to.dataset, edge.to.field.as_deref());
        self.logic.each_ref().map(|all| all.get(&key).copied())
    }

    fn is_partly_checked(&self, edge: &Edge) -> bool {
        let [old, new] = self.digests(edge);
        self.is_earlier_release && old != new && has_hidden_part(edge)
    }

    /// Whether the logic may have changed where the edge does not quote it.
    fn may_differ_unquoted(&self, edge: &Edge, cites_stale: bool, is_in_place: bool) -> bool {
        let [old, new] = self.digests(edge);
        if old == new {
            return false;
        }
        let may_be_rewritten = cites_stale || !is_in_place;
        if self.is_earlier_release {
            return may_be_rewritten && has_hidden_part(edge);
        }
        // A view or a model is one query. A table's digest covers all that write it, and a new
        // writer leaves this edge as it was.
        let is_one_query = self.saved.dataset(&edge.to.dataset).is_some_and(|dataset| {
            dataset.kind == Kind::View || dataset.properties.contains_key("materialized")
        });
        cites_stale
            || is_one_query
            || has_hidden_part(edge) && (may_be_rewritten || !self.cites_new_files)
    }
}

fn has_hidden_part(edge: &Edge) -> bool {
    edge.evidence.iter().filter_map(|step| step.expression.as_ref()).any(|text| text.contains('…'))
}

/// Whether `shown` gives `text` when each `…` in it is filled in.
fn may_stand_for(shown: &str, text: &str) -> bool {
    let Some((first, others)) = shown.split_once('…') else { return shown == text };
    let (middle, last) = others.rsplit_once('…').unwrap_or(("", others));
    let between = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    between.is_some_and(|between| {
        middle.split('…').try_fold(between, |rest, part| Some(rest.split_once(part)?.1)).is_some()
    })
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
