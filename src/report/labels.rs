//! Labels for a trace's text. A large trace drops the qualifiers of names that are unique without them.

use rustc_hash::FxHashMap;

use crate::analysis::select::label_as;
use crate::analysis::trace::Trace;
use crate::ledger::{Dataset, End, Kind, Ledger};

/// Up to this many lines, names are shown whole.
const MAX_SMALL_TRACE: usize = 24;

pub struct Labels<'l> {
    ledger: &'l Ledger,
    /// How many datasets end in each name. Empty when names are shown whole.
    short_name_counts: FxHashMap<&'l str, usize>,
}

impl<'l> Labels<'l> {
    pub fn new(trace: &Trace<'l>, whole: bool) -> Self {
        let mut endings = FxHashMap::default();
        if !whole && trace.sides().map(|side| side.nodes.len()).sum::<usize>() > MAX_SMALL_TRACE {
            for dataset in &trace.ledger.datasets {
                *endings.entry(short_name(dataset)).or_default() += 1;
            }
        }
        Self { ledger: trace.ledger, short_name_counts: endings }
    }

    pub fn dataset(&self, end: &End) -> &'l str {
        match self.ledger.dataset(&end.dataset) {
            Some(dataset) if self.short_name_counts.get(short_name(dataset)) == Some(&1) => {
                short_name(dataset)
            }
            Some(dataset) => &dataset.name,
            None => "",
        }
    }

    pub fn label(&self, end: &End) -> String {
        let label = label_as(self.dataset(end), end);
        // For these kinds, the name alone does not show what the dataset is.
        match self.ledger.dataset(&end.dataset).map(|dataset| dataset.kind) {
            Some(kind) if Kind::OUTBOUND.contains(&kind) => {
                format!("{kind} {label}")
            }
            _ => label,
        }
    }
}

fn short_name(dataset: &Dataset) -> &str {
    let is_qualified =
        matches!(dataset.kind, Kind::Table | Kind::View) && !dataset.name.ends_with(".sql");
    dataset.name.rsplit('.').next().filter(|_| is_qualified).unwrap_or(&dataset.name)
}
