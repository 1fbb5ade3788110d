//! Labels for a trace's text. A large trace drops the qualifiers of names that are unique without them.

use rustc_hash::FxHashMap;

use crate::analysis::select::label_as;
use crate::analysis::trace::Trace;
use crate::ledger::{Dataset, End, Kind, Ledger};

/// Up to this many lines, names are shown whole.
const SMALL: usize = 24;

pub struct Labels<'l> {
    ledger: &'l Ledger,
    /// How many datasets end in each name. Empty when names are shown whole.
    endings: FxHashMap<&'l str, usize>,
}

impl<'l> Labels<'l> {
    pub fn new(trace: &Trace<'l>, whole: bool) -> Self {
        let mut endings = FxHashMap::default();
        if !whole && trace.sides().map(|side| side.stops.len()).sum::<usize>() > SMALL {
            for dataset in &trace.ledger.datasets {
                *endings.entry(ending(dataset)).or_default() += 1;
            }
        }
        Self { ledger: trace.ledger, endings }
    }

    pub fn dataset(&self, end: &End) -> &'l str {
        match self.ledger.dataset(&end.dataset) {
            Some(dataset) if self.endings.get(ending(dataset)) == Some(&1) => ending(dataset),
            Some(dataset) => &dataset.name,
            None => "",
        }
    }

    pub fn of(&self, end: &End) -> String {
        let label = label_as(self.dataset(end), end);
        // For these kinds, the name alone does not show what the dataset is.
        match self.ledger.dataset(&end.dataset).map(|dataset| dataset.kind) {
            Some(kind) if Kind::SENT_TO.contains(&kind) => {
                format!("{kind} {label}")
            }
            _ => label,
        }
    }
}

fn ending(dataset: &Dataset) -> &str {
    let is_qualified =
        matches!(dataset.kind, Kind::Table | Kind::View) && !dataset.name.ends_with(".sql");
    dataset.name.rsplit('.').next().filter(|_| is_qualified).unwrap_or(&dataset.name)
}
