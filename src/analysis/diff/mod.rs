//! The differences between two ledgers. Changes to layout, aliases and file locations are ignored.

pub mod logic;
pub mod pairs;
mod shapes;

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use pairs::Moves;
use shapes::Shape;
pub(super) use shapes::is_own;

use super::index::Index;
use super::privacy;
use super::select::label;
use super::stated::PII;
use serde::Serialize;

use crate::ledger::policy::Form;
use crate::ledger::{Class, Contract, Dataset, End, Kind, Position, Text};

/// Worst first.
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
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum What {
    Removed,
    Renamed,
    Retyped,
    Nullability,
    Exposed,
    Rows,
    Logic,
    Unit,
    Values,
    Constraint,
    Added,
}

impl What {
    /// The word that stands for it in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// Worst first.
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
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Weight {
    Breaking,
    Semantic,
    Additive,
}

impl Weight {
    /// The word that stands for it in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// Which users of a dataset a change may break.
#[derive(Clone, Copy, PartialEq)]
pub enum Harms {
    Nobody,
    Readers,
    Writers,
    Both,
}

pub struct Change {
    /// In the new ledger, but under its old name if it is removed or renamed.
    pub end: End,
    pub name: Text,
    /// The dataset's id in the old ledger.
    pub was: Text,
    pub what: What,
    pub weight: Weight,
    pub harms: Harms,
    /// Set for a rename.
    pub to: Option<Text>,
    /// The expressions, types or values before and after the change.
    pub old: Vec<Text>,
    pub new: Vec<Text>,
    pub at: Option<Position>,
    /// The field upstream whose change a star or a whole copy has passed on.
    pub inherited: Option<End>,
    /// The contract's format, if the change is visible only in a contract.
    pub contract: Option<Text>,
    pub class: Class,
}

impl Change {
    fn new(what: What, (old, new): (&Dataset, &Dataset), field: Option<&Text>) -> Self {
        let weight = match what {
            What::Removed | What::Renamed | What::Retyped | What::Nullability => Weight::Breaking,
            What::Added => Weight::Additive,
            _ => Weight::Semantic,
        };
        Self {
            end: End { dataset: new.id.clone(), field: field.cloned() },
            name: if field.is_some() { &new.name } else { &old.name }.clone(),
            was: old.id.clone(),
            what,
            weight,
            harms: if matches!(what, What::Added | What::Exposed) {
                Harms::Nobody
            } else {
                Harms::Readers
            },
            to: None,
            old: Vec::new(),
            new: Vec::new(),
            at: new.at.clone(),
            inherited: None,
            contract: None,
            class: Class::Verified,
        }
    }

    /// The removal of a dataset, or of one of its fields.
    pub fn removal(dataset: &Dataset, field: Option<&Text>) -> Self {
        let at = field.and_then(|name| dataset.field(name)?.at.clone()).or(dataset.at.clone());
        Self { at, ..Self::new(What::Removed, (dataset, dataset), field) }
    }

    pub fn takes_a_name(&self) -> bool {
        matches!(self.what, What::Removed | What::Renamed)
    }

    /// The changed field or dataset, as the old ledger names it.
    pub fn old_end(&self) -> End {
        End { dataset: self.was.clone(), field: self.end.field.clone() }
    }

    pub fn label(&self) -> String {
        super::select::label_as(&self.name, &self.end)
    }
}

pub struct Diff<'l> {
    pub(super) base: Index<'l>,
    pub(super) head: Index<'l>,
    pub(super) moves: Moves,
    /// Worst first.
    pub changes: Vec<Change>,
    /// The datasets whose logic the new ledger could not read whole, and the old one could.
    unread: FxHashSet<&'l Text>,
    /// The datasets with a new unresolved reference.
    broken: FxHashSet<&'l Text>,
    /// The code files with a new unresolved reference.
    broken_files: FxHashSet<&'l Text>,
}

/// Removing an unused dbt source declaration does not remove its table.
fn is_idle_source(index: &Index, dataset: &Dataset) -> bool {
    dataset.property("resource") == Some("source")
        && [super::Direction::Up, super::Direction::Down]
            .iter()
            .all(|way| index.of_dataset(&dataset.id, *way).is_empty())
}

impl<'l> Diff<'l> {
    /// A diff with no changes.
    pub(super) fn empty(base: Index<'l>, head: Index<'l>) -> Self {
        Self {
            base,
            head,
            moves: Moves::default(),
            changes: Vec::new(),
            unread: FxHashSet::default(),
            broken: FxHashSet::default(),
            broken_files: FxHashSet::default(),
        }
    }

    pub(super) fn between(base: Index<'l>, head: Index<'l>) -> Self {
        let datasets = pairs::datasets(&base, &head);
        let mut diff = Self::empty(base, head);
        diff.moves.datasets =
            datasets.pairs.iter().map(|(old, new)| (old.id.clone(), new.id.clone())).collect();
        diff.mind_gaps();
        // Logs and external services have no schema to compare.
        let has_shape = |one: &&Dataset| !matches!(one.kind, Kind::Log | Kind::External);
        let shapes: Vec<_> = datasets
            .pairs
            .iter()
            .filter(|(old, _)| has_shape(old))
            .map(|&(old, new)| Shape::of(&diff, old, new))
            .collect();
        diff.moves.fields = shapes.iter().flat_map(Shape::renames).collect();
        let mut changes: Vec<_> = shapes.iter().flat_map(|shape| shape.changes(&diff)).collect();
        changes.extend(
            datasets
                .old
                .iter()
                .copied()
                .filter(has_shape)
                .filter(|old| !diff.is_lost_in_a_gap(old) && !is_idle_source(&diff.base, old))
                .map(|old| Change::removal(old, None)),
        );
        changes.extend(
            datasets
                .new
                .iter()
                .copied()
                .filter(has_shape)
                .map(|new| Change::new(What::Added, (new, new), None)),
        );
        changes.extend(diff.of_contracts());
        changes.extend(diff.exposures());
        let mut seen = FxHashSet::default();
        changes.retain(|one| one.what == What::Exposed || seen.insert((one.end.clone(), one.what)));
        // A contract may show a renamed field as one removal and one addition.
        let renamed: FxHashSet<_> = changes
            .iter()
            .filter(|one| one.what == What::Renamed && one.end.field.is_some())
            .flat_map(|one| [one.end.clone(), End { field: one.to.clone(), ..one.end.clone() }])
            .collect();
        changes.retain(|one| {
            !matches!(one.what, What::Removed | What::Added) || !renamed.contains(&one.end)
        });
        for change in changes.iter_mut().filter(|change| change.at.is_none()) {
            let writes = [(&diff.head, &change.end.dataset), (&diff.base, &change.was)]
                .map(|(index, id)| index.of_dataset(id, super::Direction::Up));
            change.at = writes.iter().find_map(|edges| edges.first()?.position());
        }
        changes.sort_by_key(|one| {
            (one.weight, one.inherited.is_some(), one.what, Reverse(one.class), one.name.clone())
        });
        Self { changes, ..diff }
    }

    fn mind_gaps(&mut self) {
        let key =
            |dataset: &Text, gap: &'l crate::ledger::Gap| (dataset.clone(), gap.code, &gap.message);
        let old = self
            .base
            .ledger
            .gaps
            .iter()
            .filter_map(|gap| Some(key(self.moves.dataset(gap.dataset.as_ref()?), gap)));
        let old: FxHashSet<_> = old.collect();
        let is_broken = |gap: &&crate::ledger::Gap| {
            !gap.lacking.is_empty() && gap.added_by.is_none() && logic::is_code(&gap.at.file)
        };
        let known: FxHashSet<_> =
            self.base.ledger.gaps.iter().filter(is_broken).map(|gap| &gap.message).collect();
        self.broken_files = self
            .head
            .ledger
            .gaps
            .iter()
            .filter(is_broken)
            .filter(|gap| !known.contains(&gap.message))
            .map(|gap| &gap.at.file)
            .collect();
        for gap in &self.head.ledger.gaps {
            let Some(id) = gap.dataset.as_ref().filter(|id| !old.contains(&key(id, gap))) else {
                continue;
            };
            if gap.code.hides_logic() {
                self.unread.insert(id);
            }
            if gap.code == crate::ledger::GapCode::Unresolved {
                self.broken.insert(id);
            }
        }
    }

    /// Whether an edge cites a code file with a new unresolved reference.
    fn is_broken(&self, edge: &crate::ledger::Edge) -> bool {
        edge.evidence.iter().any(|step| self.broken_files.contains(&step.file))
    }

    /// Whether a dataset is missing only because its file no longer parses.
    fn is_lost_in_a_gap(&self, old: &Dataset) -> bool {
        let has_unscoped_gap =
            |index: &Index, file: &Text| {
                index.ledger.gaps.iter().any(|gap| {
                    gap.at.file == *file && gap.code.hides_logic() && gap.dataset.is_none()
                })
            };
        old.at.as_ref().is_some_and(|at| {
            has_unscoped_gap(&self.head, &at.file) && !has_unscoped_gap(&self.base, &at.file)
        })
    }

    fn of_contracts(&self) -> Vec<Change> {
        let paired = pairs::contracts(&self.base.ledger.contracts, &self.head.ledger.contracts);
        let mut all = Vec::new();
        for (old, new) in paired.pairs.into_iter().filter(|(old, new)| old.fields != new.fields) {
            for ([old_shape, new_shape], was) in self.as_datasets(old, new) {
                let mut changes =
                    Shape::declared(&old_shape, &new_shape, &new.format).changes(self);
                for one in &mut changes {
                    one.contract = Some(new.format.clone());
                    one.was = was.clone();
                }
                all.append(&mut changes);
            }
        }
        for old in paired.old {
            let kept = old.datasets.iter().filter_map(|bound| {
                self.head.ledger.dataset(self.moves.datasets.get(&bound.dataset)?)
            });
            let lost = |dataset| Change {
                old: vec![format!("the {} contract {}", old.format, old.name).into()],
                harms: Harms::Nobody,
                ..Change::new(What::Constraint, (dataset, dataset), None)
            };
            all.extend(kept.map(lost));
        }
        all
    }

    /// Both versions of a contract, once as each dataset that it is tied to, with that dataset's old id.
    fn as_datasets(&self, old: &Contract, new: &Contract) -> Vec<([Dataset; 2], Text)> {
        let like = |model: Option<&Dataset>, holder: Option<&Text>| {
            let version = |contract: &Contract| {
                let mut made = Dataset::open(
                    model.map_or(Kind::Topic, |model| model.kind),
                    "",
                    "",
                    model.map_or(&new.name, |model| &model.name).clone(),
                );
                made.id = model.map_or_else(|| new.id(), |model| model.id.clone());
                made.complete = true;
                made.at = Some(contract.at.clone());
                made.fields = contract.fields.clone();
                if let Some(holder) = holder {
                    for field in &mut made.fields {
                        field.name = format!("{holder}.{}", field.name).into();
                    }
                }
                made
            };
            let was = old
                .datasets
                .iter()
                .map(|bound| &bound.dataset)
                .find(|id| model.is_some_and(|model| *self.moves.dataset(id) == model.id));
            let made = [version(old), version(new)];
            let was = was.unwrap_or(&made[1].id).clone();
            (made, was)
        };
        if new.datasets.is_empty() {
            return vec![like(None, None)];
        }
        new.datasets
            .iter()
            .map(|bound| like(self.head.ledger.dataset(&bound.dataset), bound.field.as_ref()))
            .collect()
    }

    /// Finds personal data that reaches a new place, or an old one in a less protected form.
    fn exposures(&self) -> Vec<Change> {
        let mut known = rustc_hash::FxHashMap::<End, Form>::default();
        for place in privacy::origins(&self.base, PII).iter().flat_map(|origin| &origin.places) {
            known
                .entry(self.moves.end(&place.end))
                .and_modify(|form| *form = place.form.min(*form))
                .or_insert(place.form);
        }
        let mut all = Vec::new();
        let mut seen = FxHashSet::default();
        let old_edges: FxHashSet<_> = self
            .base
            .ledger
            .edges
            .iter()
            .map(|edge| {
                (
                    self.moves.end(&edge.from),
                    self.moves.end(&edge.to),
                    edge.transform.max(crate::ledger::Transform::Rename),
                )
            })
            .collect();
        let is_new = |edge: &&crate::ledger::Edge| {
            !old_edges.contains(&(
                edge.from.clone(),
                edge.to.clone(),
                edge.transform.max(crate::ledger::Transform::Rename),
            ))
        };
        for origin in privacy::origins(&self.head, PII) {
            for (number, place) in origin
                .places
                .iter()
                .enumerate()
                .skip(1)
                .filter(|(_, place)| place.form != Form::Aggregated)
            {
                // A new tag on old flows exposes nothing.
                let path = privacy::spread::path(&origin.places, number);
                let Some((edge, dataset)) = path
                    .iter()
                    .rev()
                    .copied()
                    .find(is_new)
                    .zip(self.head.ledger.dataset(&place.end.dataset))
                else {
                    continue;
                };
                let is_shared = matches!(dataset.kind, Kind::Log | Kind::Exposure);
                let was_there = known.get(&place.end).is_some_and(|form| *form <= place.form)
                    && !(is_shared && edge.to == place.end);
                if !was_there && seen.insert((place.end.clone(), origin.end().clone())) {
                    let looks = if origin.is_confirmed { "" } else { ", personal by its name" };
                    all.push(Change {
                        new: vec![
                            format!(
                                "{} ({}{looks})",
                                label(self.head.ledger, origin.end()),
                                place.form
                            )
                            .into(),
                        ],
                        at: edge.position(),
                        class: place.class.min(if origin.is_confirmed {
                            Class::Verified
                        } else {
                            Class::Inferred
                        }),
                        ..Change::new(What::Exposed, (dataset, dataset), place.end.field.as_ref())
                    });
                }
            }
        }
        all
    }
}
