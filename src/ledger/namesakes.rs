//! Tells apart the datasets that have one name.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::{Dataset, Kind, Ledger, Text};

/// By id, a longer name for each dataset that needs one. It is worked out when it is first asked for.
#[derive(Debug, Default)]
pub struct Namesakes(OnceLock<FxHashMap<Text, String>>);

// It is no part of a ledger's value, and a copy may be changed.
impl Clone for Namesakes {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl PartialEq for Namesakes {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Ledger {
    /// A dataset's name for people: no other dataset has it, and a command takes it.
    pub(crate) fn shown_name<'a>(&'a self, id: &'a str) -> &'a str {
        let longer = self.namesakes.0.get_or_init(|| longer_names(&self.datasets));
        longer.get(id).map_or_else(|| self.name_of(id), String::as_str)
    }
}

/// A table and a view need no word to say what they are.
fn kind_word(dataset: &Dataset) -> Option<Kind> {
    Some(dataset.kind).filter(|kind| !kind.is_table())
}

fn longer_names(datasets: &[Dataset]) -> FxHashMap<Text, String> {
    let mut by_name = FxHashMap::<_, Vec<_>>::default();
    for dataset in datasets {
        by_name.entry(&dataset.name).or_default().push(dataset);
    }
    let mut longer = FxHashMap::default();
    for group in by_name.values().filter(|group| group.len() > 1) {
        let mut counts = FxHashMap::<_, usize>::default();
        for dataset in group {
            for system in [None, Some(&dataset.system)] {
                *counts.entry((kind_word(dataset), system)).or_default() += 1;
            }
        }
        for dataset @ Dataset { id, name, system, .. } in group {
            let kind = kind_word(dataset);
            let name = if counts[&(kind, None)] == 1 {
                name.to_string()
            } else if counts[&(kind, Some(system))] == 1 {
                format!("{system}/{name}")
            } else {
                let path = id.split_once(':').map_or(&**id, |(_, path)| path);
                dataset
                    .aliases
                    .first()
                    .filter(|alias| path.ends_with(&***alias))
                    .map_or(path, |alias| alias)
                    .into()
            };
            let has_other_kinds = counts[&(kind, None)] < group.len();
            let kind = kind.filter(|_| has_other_kinds).map(|kind| format!("{kind} "));
            longer.insert(id.clone(), kind.unwrap_or_default() + &name);
        }
    }
    longer
}
