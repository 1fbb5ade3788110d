//! Names in an answer's text. A large answer drops the qualifiers of names that are unique without them.

use rustc_hash::FxHashMap;

use crate::analysis::select::label_as;
use crate::ledger::{Dataset, End, Kind, Ledger};

/// Up to this many places, names are shown whole.
const MAX_SMALL_ANSWER: usize = 24;
/// A qualifier that this many datasets of an answer share is dropped from a small one too, unless it is short.
const SHARED_BY: usize = 3;
const MAX_SHORT_QUALIFIER: usize = 12;

pub struct Labels<'l> {
    ledger: &'l Ledger,
    /// By id, the datasets that are shown by the last part of their name.
    short: FxHashMap<&'l str, &'l str>,
}

impl<'l> Labels<'l> {
    pub fn whole(ledger: &'l Ledger) -> Self {
        Self { ledger, short: FxHashMap::default() }
    }

    /// For an answer that shows these places.
    pub fn new<'e>(ledger: &'l Ledger, ends: impl Iterator<Item = &'e End>) -> Self {
        let mut datasets: Vec<_> = ends.filter_map(|end| ledger.dataset(&end.dataset)).collect();
        let is_large = datasets.len() > MAX_SMALL_ANSWER;
        datasets.sort_by_key(|dataset| &dataset.id);
        datasets.dedup_by_key(|dataset| &dataset.id);
        let mut sharing = FxHashMap::<_, usize>::default();
        for dataset in &datasets {
            *sharing.entry(parts(dataset).0).or_default() += 1;
        }
        datasets.retain(|dataset| {
            let qualifier = parts(dataset).0;
            let is_shared =
                sharing[qualifier] >= SHARED_BY && qualifier.len() > MAX_SHORT_QUALIFIER;
            !qualifier.is_empty() && (is_large || is_shared)
        });
        let ending = |dataset: &'l Dataset| (dataset.kind.is_table(), parts(dataset).1);
        let mut endings = FxHashMap::<_, usize>::default();
        for dataset in ledger.datasets.iter().filter(|_| !datasets.is_empty()) {
            *endings.entry(ending(dataset)).or_default() += 1;
        }
        let unique = datasets.into_iter().filter(|dataset| endings[&ending(dataset)] == 1);
        Self { ledger, short: unique.map(|dataset| (&*dataset.id, parts(dataset).1)).collect() }
    }

    /// Without its kind.
    pub fn name(&self, end: &End) -> &'l str {
        let Some(Dataset { id, kind, .. }) = self.ledger.dataset(&end.dataset) else { return "" };
        let name = self.short.get(&**id).copied().unwrap_or_else(|| self.ledger.shown_name(id));
        let without_kind = name.strip_prefix(kind.as_str()).and_then(|rest| rest.strip_prefix(' '));
        without_kind.filter(|_| name != self.ledger.name_of(id)).unwrap_or(name)
    }

    pub fn dataset(&self, end: &End) -> String {
        self.label(&End::of_dataset(&end.dataset))
    }

    pub fn label(&self, end: &End) -> String {
        let label = label_as(self.name(end), end);
        let Some(Dataset { id, kind, .. }) = self.ledger.dataset(&end.dataset) else {
            return label;
        };
        let has_namesake =
            !kind.is_table() && self.ledger.shown_name(id).starts_with(&format!("{kind} "));
        // For these kinds, the name alone does not show what the dataset is.
        if has_namesake || Kind::OUTBOUND.contains(kind) {
            format!("{kind} {label}")
        } else {
            label
        }
    }
}

/// A name's qualifier, and its last part.
fn parts(dataset: &Dataset) -> (&str, &str) {
    let is_qualified =
        (dataset.kind.is_table() || dataset.kind == Kind::Topic) && !dataset.name.ends_with(".sql");
    dataset.name.rsplit_once('.').filter(|_| is_qualified).unwrap_or(("", &dataset.name))
}
