//! Matches the datasets, fields and contracts of the old ledger with those of the new one.

use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::index::Index;
use crate::ledger::{Contract, Dataset, End, Event, Field, Kind, Text};

/// Matches old items with new ones in passes. Each pass sees only the items that are still unpaired.
pub struct Pairing<'l, T> {
    pub pairs: Vec<(&'l T, &'l T)>,
    pub unpaired_old: Vec<&'l T>,
    pub unpaired_new: Vec<&'l T>,
}

impl<'l, T> Pairing<'l, T> {
    pub fn between(
        old: impl IntoIterator<Item = &'l T>,
        new: impl IntoIterator<Item = &'l T>,
    ) -> Self {
        Self {
            pairs: Vec::new(),
            unpaired_old: old.into_iter().collect(),
            unpaired_new: new.into_iter().collect(),
        }
    }

    /// Pairs the items whose key occurs exactly once on each side.
    pub fn match_by_keys<K: Hash + Eq>(
        mut self,
        old_key: impl Fn(&'l T) -> Option<K>,
        new_key: impl Fn(&'l T) -> Option<K>,
    ) -> Self {
        if self.unpaired_old.is_empty() || self.unpaired_new.is_empty() {
            return self;
        }
        let mut holders = FxHashMap::<K, [Vec<usize>; 2]>::default();
        let old = self
            .unpaired_old
            .iter()
            .enumerate()
            .filter_map(|(place, one)| Some((old_key(one)?, 0, place)));
        let new = self
            .unpaired_new
            .iter()
            .enumerate()
            .filter_map(|(place, one)| Some((new_key(one)?, 1, place)));
        for (key, side, place) in old.chain(new) {
            holders.entry(key).or_default()[side].push(place);
        }
        let only = |[old, new]: [Vec<usize>; 2]| {
            (old.len() == 1 && new.len() == 1).then(|| (old[0], new[0]))
        };
        let mut found: Vec<_> = holders.into_values().filter_map(only).collect();
        found.sort_unstable();
        self.pairs.extend(
            found.iter().map(|&(old, new)| (self.unpaired_old[old], self.unpaired_new[new])),
        );
        let (old, new): (FxHashSet<_>, FxHashSet<_>) = found.into_iter().unzip();
        for (list, taken) in [(&mut self.unpaired_old, old), (&mut self.unpaired_new, new)] {
            let mut places = 0..;
            list.retain(|_| places.next().is_some_and(|place| !taken.contains(&place)));
        }
        self
    }

    pub fn match_by<K: Hash + Eq>(self, key: impl Fn(&'l T) -> Option<K>) -> Self {
        self.match_by_keys(&key, &key)
    }
}

/// Whether the repository defines or writes the dataset, as opposed to only reading it.
pub fn is_produced(index: &Index, dataset: &Dataset) -> bool {
    let is_filled = || !index.dataset_edges(&dataset.id, crate::analysis::Direction::Up).is_empty();
    if dataset.kind.is_table() { dataset.at.is_some() } else { dataset.at.is_some() || is_filled() }
}

/// Whether SQL writes the table, although nothing in the repository defines it.
pub fn is_only_written(dataset: &Dataset) -> bool {
    dataset.kind.is_table()
        && dataset.at.is_none()
        && (dataset.logic.is_some() || !dataset.lifecycle.is_empty())
}

/// The tables that neither ledger defines, and that at least one writes.
fn written_tables<'l>(base: &Index<'l>, head: &Index<'l>) -> Vec<(&'l Dataset, &'l Dataset)> {
    let undefined = base.ledger.datasets.iter().filter(|old| old.at.is_none());
    let pairs = undefined.filter_map(|old| Some((old, head.ledger.dataset(&old.id)?)));
    pairs
        .filter(|(old, new)| new.at.is_none() && (is_only_written(old) || is_only_written(new)))
        .collect()
}

pub fn datasets<'l>(base: &Index<'l>, head: &Index<'l>) -> Pairing<'l, Dataset> {
    let made = |index: &Index<'l>| {
        index.ledger.datasets.iter().filter(|one| is_produced(index, one)).collect::<Vec<_>>()
    };
    let kind = |one: &Dataset| if one.kind.is_table() { Kind::Table } else { one.kind };
    let shape = |one: &'l Dataset| {
        one.fields
            .iter()
            .map(|field| (&field.name, &field.data_type, &field.logic))
            .collect::<Vec<_>>()
    };
    let is_node = |alias: &&Text| {
        ["model.", "seed.", "snapshot.", "source."].iter().any(|start| alias.starts_with(start))
    };
    let mut all = Pairing::between(made(base), made(head))
        .match_by(|one| one.aliases.iter().find(is_node))
        .match_by(|one| Some(&one.id))
        // A system is named after a folder, which may have moved.
        .match_by(|one| Some((kind(one), &one.name)))
        .match_by_keys(
            |old| Some((&old.system, old.unqualified_name())),
            |new| Some((&new.system, new.formerly.last()?.rsplit('.').next()?)),
        )
        .match_by(|one| {
            (one.fields.len() > 1 || one.logic.is_some())
                .then(|| (kind(one), &one.logic, shape(one)))
        });
    all.pairs.extend(written_tables(base, head));
    all
}

type Sources<'f> = &'f dyn Fn(&Field) -> Vec<End>;

/// Pairs fields by name, then detects renames by former name, field number, logic, sources or position.
pub fn fields<'l>(
    old: Vec<&'l Field>,
    new: Vec<&'l Field>,
    sources: [Sources; 2],
) -> Pairing<'l, Field> {
    let holder = |one: &'l Field| one.name.rsplit_once('.').map(|(holder, _)| holder);
    let place = |all: &[&'l Field], one: &'l Field| {
        let is_added = one.history.iter().any(|line| line.event == Event::Added);
        let is_plain = one.logic.is_none() && !one.properties.contains_key("number");
        let place = all.iter().position(|other| other.name == one.name).filter(|_| is_plain)?;
        Some((is_added, place, holder(one), one.data_type.as_ref()?))
    };
    let filled = |side: usize, one: &'l Field| {
        Some((holder(one), sources[side](one)))
            .filter(|(_, all)| !all.is_empty() && one.logic.is_none())
    };
    Pairing::between(old.clone(), new.clone())
        .match_by(|one| Some(&one.name))
        .match_by(|one| Some(one.name.to_lowercase()))
        .match_by_keys(
            |old| Some((holder(old), old.name.rsplit('.').next()?)),
            |new| Some((holder(new), &**new.formerly.last()?)),
        )
        .match_by_keys(|old| Some(&old.name), |new| new.formerly.first())
        .match_by(|one| Some((holder(one), one.properties.get("number")?)))
        .match_by(|one| one.logic.as_ref())
        .match_by_keys(|one| filled(0, one), |one| filled(1, one))
        // Match by position and type, unless a migration explicitly added the column.
        .match_by_keys(
            |one| place(&old, one).map(|(_, place, holder, held)| (false, place, holder, held)),
            |one| place(&new, one),
        )
}

pub fn contracts<'l>(old: &'l [Contract], new: &'l [Contract]) -> Pairing<'l, Contract> {
    let is_alone = |one: &&Contract| &*one.format != "protobuf";
    Pairing::between(old, new)
        .match_by(|one| Some((&one.at.file, &one.name)))
        .match_by(|one| Some((&one.format, &one.name)))
        .match_by(|one| Some((&one.at.file, one.name.rsplit('.').next())))
        .match_by(|one| {
            Some(one).filter(is_alone).filter(|one| one.schema.is_some()).map(|one| &one.at.file)
        })
}

/// Maps the datasets and fields of the old ledger to those of the new one.
#[derive(Default)]
pub struct Renames {
    pub datasets: FxHashMap<Text, Text>,
    /// The new name of each renamed field.
    pub fields: FxHashMap<End, Text>,
}

impl Renames {
    pub fn dataset<'a>(&'a self, id: &'a Text) -> &'a Text {
        self.datasets.get(id).unwrap_or(id)
    }

    pub fn end(&self, old: &End) -> End {
        End {
            dataset: self.dataset(&old.dataset).clone(),
            field: self.fields.get(old).or(old.field.as_ref()).cloned(),
        }
    }
}
