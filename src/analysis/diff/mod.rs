//! The differences between two ledgers. Changes to layout, aliases and file locations are ignored.

mod dataset_diff;
pub mod logic;
pub mod pairs;
mod parts;
pub mod settings;
mod widening;

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use dataset_diff::DatasetDiff;
pub(super) use dataset_diff::is_own_field;
use pairs::Renames;

use super::index::Index;
use super::metadata::PII;
use super::privacy;
use super::select::label;
use serde::Serialize;

use crate::ledger::outline::TemplateInput;
use crate::ledger::policy::Form;
use crate::ledger::{Class, Contract, Dataset, End, Kind, Position, Stamp, Text};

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
pub enum ChangeKind {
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

impl ChangeKind {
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
pub enum ChangeSeverity {
    Breaking,
    Semantic,
    Additive,
}

impl ChangeSeverity {
    /// The word that stands for it in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// Which users of a dataset a change may break.
#[derive(Clone, Copy, PartialEq)]
pub enum Affects {
    Nobody,
    Readers,
    Writers,
    Both,
}

pub struct Change {
    /// In the new ledger, but under its old name if it is removed or renamed.
    pub end: End,
    pub dataset_name: Text,
    /// The dataset's id in the old ledger.
    pub old_dataset: Text,
    pub kind: ChangeKind,
    pub severity: ChangeSeverity,
    pub affects: Affects,
    /// Set for a rename.
    pub new_name: Option<Text>,
    /// The expressions, types or values before and after the change.
    pub old: Vec<Text>,
    pub new: Vec<Text>,
    /// Says what has changed, where there is nothing to quote.
    pub note: Option<&'static str>,
    pub at: Option<Position>,
    /// If a macro wrote the part that has changed, the place in that macro.
    pub in_macro: Option<Position>,
    /// The variant that has changed. Absent if the usual one has.
    pub when: Option<Text>,
    /// The macro or variable whose change this follows from.
    pub cause: Option<TemplateInput>,
    /// A dbt node goes to another place, and its `ref`s go with it.
    pub is_move: bool,
    /// The field upstream whose change a star or a whole copy has passed on.
    pub inherited_from: Option<End>,
    /// The contract's format, if the change is visible only in a contract.
    pub contract_format: Option<Text>,
    pub class: Class,
}

impl Change {
    fn new(what: ChangeKind, (old, new): (&Dataset, &Dataset), field: Option<&Text>) -> Self {
        let weight = match what {
            ChangeKind::Removed
            | ChangeKind::Renamed
            | ChangeKind::Retyped
            | ChangeKind::Nullability => ChangeSeverity::Breaking,
            ChangeKind::Added => ChangeSeverity::Additive,
            _ => ChangeSeverity::Semantic,
        };
        Self {
            end: End { dataset: new.id.clone(), field: field.cloned() },
            dataset_name: if field.is_some() { &new.name } else { &old.name }.clone(),
            old_dataset: old.id.clone(),
            kind: what,
            severity: weight,
            affects: if matches!(what, ChangeKind::Added | ChangeKind::Exposed) {
                Affects::Nobody
            } else {
                Affects::Readers
            },
            new_name: None,
            old: Vec::new(),
            new: Vec::new(),
            note: None,
            at: new.at.clone(),
            in_macro: None,
            when: None,
            cause: None,
            is_move: false,
            inherited_from: None,
            contract_format: None,
            class: Class::Verified,
        }
    }

    /// The removal of a dataset, or of one of its fields.
    pub fn removal(dataset: &Dataset, field: Option<&Text>) -> Self {
        let at = field.and_then(|name| dataset.field(name)?.at.clone()).or(dataset.at.clone());
        Self { at, ..Self::new(ChangeKind::Removed, (dataset, dataset), field) }
    }

    pub fn is_removal_or_rename(&self) -> bool {
        matches!(self.kind, ChangeKind::Removed | ChangeKind::Renamed)
    }

    /// The changed field or dataset, as the old ledger names it.
    pub fn old_end(&self) -> End {
        End { dataset: self.old_dataset.clone(), field: self.end.field.clone() }
    }

    pub fn label(&self) -> String {
        super::select::label_as(&self.dataset_name, &self.end)
    }
}

pub struct Diff<'l> {
    pub(super) base: Index<'l>,
    pub(super) head: Index<'l>,
    pub(super) renames: Renames,
    /// Worst first.
    pub changes: Vec<Change>,
    /// The old and the new version of each dataset that both ledgers have.
    pub(super) pairs: Vec<(&'l Dataset, &'l Dataset)>,
    /// False if an earlier release saved one of the ledgers.
    pub(crate) has_like_digests: bool,
    /// The datasets whose logic the new ledger could not read whole, and the old one could.
    newly_unreadable: FxHashSet<&'l Text>,
    /// The datasets with a new unresolved reference.
    newly_broken: FxHashSet<&'l Text>,
    /// The code files with a new unresolved reference.
    newly_broken_files: FxHashSet<&'l Text>,
}

/// Removing an unused dbt source declaration does not remove its table.
fn is_unused_source(index: &Index, dataset: &Dataset) -> bool {
    dataset.property("resource") == Some("source")
        && [super::Direction::Up, super::Direction::Down]
            .iter()
            .all(|way| index.dataset_edges(&dataset.id, *way).is_empty())
}

/// The macros and variables that both versions of a model use, and that differ. Variables come first.
pub fn changed_inputs<'d>(old: &Dataset, new: &'d Dataset) -> Vec<&'d TemplateInput> {
    let differs = |input: &&TemplateInput| {
        let mut before = old.detail.inputs.iter().filter(|own| own.name == input.name).peekable();
        before.peek().is_some() && before.all(|own| own.digest != input.digest)
    };
    new.detail.inputs.iter().rev().filter(differs).collect()
}

/// Leaves one change of each kind to each field. A dataset's rows may change in several ways, which are all quoted.
fn merge_repeated(changes: Vec<Change>) -> Vec<Change> {
    let (mut all, mut places) = (Vec::<Change>::new(), rustc_hash::FxHashMap::default());
    for mut change in changes {
        let place = *places.entry((change.end.clone(), change.kind)).or_insert(all.len());
        if place == all.len() || change.kind == ChangeKind::Exposed {
            all.push(change);
        } else if change.kind == ChangeKind::Rows {
            all[place].old.append(&mut change.old);
            all[place].new.append(&mut change.new);
            all[place].note = all[place].note.or(change.note);
        }
    }
    all
}

impl<'l> Diff<'l> {
    /// A diff with no changes.
    pub(super) fn empty(base: Index<'l>, head: Index<'l>) -> Self {
        let mut stamps = base.ledger.stamps.iter().chain(&head.ledger.stamps);
        Self {
            has_like_digests: stamps.all(|stamp| stamp.logic_version == Stamp::LOGIC_VERSION),
            pairs: Vec::new(),
            base,
            head,
            renames: Renames::default(),
            changes: Vec::new(),
            newly_unreadable: FxHashSet::default(),
            newly_broken: FxHashSet::default(),
            newly_broken_files: FxHashSet::default(),
        }
    }

    pub(super) fn between(base: Index<'l>, head: Index<'l>) -> Self {
        let datasets = pairs::datasets(&base, &head);
        let mut diff = Self::empty(base, head);
        diff.renames.datasets =
            datasets.pairs.iter().map(|(old, new)| (old.id.clone(), new.id.clone())).collect();
        diff.record_new_gaps();
        // Logs and external services have no schema to compare.
        let has_shape = |one: &&Dataset| !matches!(one.kind, Kind::Log | Kind::External);
        let shapes: Vec<_> = datasets
            .pairs
            .iter()
            .filter(|(old, _)| has_shape(old))
            .map(|&(old, new)| DatasetDiff::between(&diff, old, new))
            .collect();
        diff.renames.fields = shapes.iter().flat_map(DatasetDiff::renames).collect();
        let mut changes: Vec<_> = shapes.iter().flat_map(|shape| shape.changes(&diff)).collect();
        changes.extend(
            datasets
                .unpaired_old
                .iter()
                .copied()
                .filter(has_shape)
                .filter(|old| !diff.is_hidden_by_gap(old) && !is_unused_source(&diff.base, old))
                .map(|old| Change::removal(old, None)),
        );
        changes.extend(
            datasets
                .unpaired_new
                .iter()
                .copied()
                .filter(has_shape)
                .map(|new| Change::new(ChangeKind::Added, (new, new), None)),
        );
        changes.extend(diff.contract_changes());
        changes.extend(diff.new_exposures());
        let mut changes = merge_repeated(changes);
        // A contract may show a renamed field as one removal and one addition.
        let renamed: FxHashSet<_> = changes
            .iter()
            .filter(|one| one.kind == ChangeKind::Renamed && one.end.field.is_some())
            .flat_map(|one| {
                [one.end.clone(), End { field: one.new_name.clone(), ..one.end.clone() }]
            })
            .collect();
        changes.retain(|one| {
            !matches!(one.kind, ChangeKind::Removed | ChangeKind::Added)
                || !renamed.contains(&one.end)
        });
        for change in changes.iter_mut().filter(|change| change.at.is_none()) {
            let writes = [(&diff.head, &change.end.dataset), (&diff.base, &change.old_dataset)]
                .map(|(index, id)| index.dataset_edges(id, super::Direction::Up));
            change.at = writes.iter().find_map(|edges| edges.first()?.position());
        }
        for change in &mut changes {
            change.cause = diff.cause_of(change);
        }
        changes.sort_by_key(|one| {
            (
                one.severity,
                one.inherited_from.is_some(),
                one.kind,
                Reverse(one.class),
                one.dataset_name.clone(),
            )
        });
        Self { changes, pairs: datasets.pairs, ..diff }
    }

    /// The changed macro that wrote the part, or else any changed macro or variable if the model's own file is as it was.
    fn cause_of(&self, change: &Change) -> Option<TemplateInput> {
        let old = self.base.ledger.dataset(&change.old_dataset)?;
        let new = self.head.ledger.dataset(&change.end.dataset)?;
        if change.inherited_from.is_some() || change.kind == ChangeKind::Exposed {
            return None;
        }
        let changed = changed_inputs(old, new);
        if let Some(at) = &change.in_macro {
            let above =
                |input: &&TemplateInput| input.at.file == at.file && input.at.line <= at.line;
            let writer = new.detail.inputs.iter().filter(above).max_by_key(|input| input.at.line);
            if let Some(writer) = writer.filter(|writer| changed.contains(writer)) {
                return Some(TemplateInput { at: at.clone(), ..writer.clone() });
            }
        }
        changed.first().copied().filter(|_| !self.is_edited(new)).cloned()
    }

    fn record_new_gaps(&mut self) {
        let key =
            |dataset: &Text, gap: &'l crate::ledger::Gap| (dataset.clone(), gap.code, &gap.message);
        let old = self
            .base
            .ledger
            .gaps
            .iter()
            .filter_map(|gap| Some(key(self.renames.dataset(gap.dataset.as_ref()?), gap)));
        let old: FxHashSet<_> = old.collect();
        let is_broken = |gap: &&crate::ledger::Gap| {
            !gap.lacking.is_empty() && gap.added_by.is_none() && logic::is_code_file(&gap.at.file)
        };
        let known: FxHashSet<_> =
            self.base.ledger.gaps.iter().filter(is_broken).map(|gap| &gap.message).collect();
        self.newly_broken_files = self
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
                self.newly_unreadable.insert(id);
            }
            if gap.code == crate::ledger::GapCode::Unresolved {
                self.newly_broken.insert(id);
            }
        }
    }

    /// Whether all the logic of a dataset failed to parse or render at the base, and now does not.
    fn is_newly_readable(&self, old: &Dataset, new: &Dataset) -> bool {
        use crate::ledger::GapCode::{Parse, Render};
        let has_logic = |one: &Dataset| {
            one.logic.is_some() || one.fields.iter().any(|field| field.logic.is_some())
        };
        let has_failed = |gap: &crate::ledger::Gap| {
            matches!(gap.code, Parse | Render) && gap.dataset.as_ref() == Some(&old.id)
        };
        !has_logic(old) && has_logic(new) && self.base.ledger.gaps.iter().any(has_failed)
    }

    /// Whether a dbt source has another name, and all its readers use it. dbt does not rename a source's
    /// table, so they now read another one.
    fn is_repointed_source(&self, old: &Dataset, new: &Dataset) -> bool {
        let readers = |index: &Index, source: &Dataset| -> FxHashSet<Text> {
            let edges = index.dataset_edges(&source.id, super::Direction::Down).iter();
            edges.map(|edge| self.renames.dataset(&edge.to.dataset).clone()).collect()
        };
        [old, new].iter().all(|one| one.property("resource") == Some("source"))
            && new.formerly.is_empty()
            && readers(&self.base, old).is_subset(&readers(&self.head, new))
    }

    fn is_edited(&self, dataset: &Dataset) -> bool {
        let [before, after] = [&self.base, &self.head]
            .map(|index| index.ledger.digests.get(&dataset.at.as_ref()?.file));
        before != after
    }

    /// Whether an edit to a dataset names something that is not there, although all that it read before still is.
    pub(super) fn breaks_itself(&self, old: &Dataset, new: &Dataset) -> bool {
        let is_still_there = |edge: &&crate::ledger::Edge| {
            let was = self.base.ledger.dataset(&edge.from.dataset);
            let Some(now) = self.head.ledger.dataset(&edge.from.dataset) else {
                return was.is_some_and(|was| was.at.is_none());
            };
            let has = |name: &Text| !now.complete || now.field(name).is_some();
            was.is_some_and(|was| was.at.is_some() == now.at.is_some())
                && edge.from.field.as_ref().is_none_or(has)
        };
        self.newly_broken.contains(&new.id)
            && self.is_edited(new)
            && self.base.dataset_edges(&old.id, super::Direction::Up).iter().all(is_still_there)
    }

    /// Whether a dataset differs only because it still names the former place of a dbt node.
    fn is_left_behind(&self, old: &Dataset, new: &Dataset) -> bool {
        let reads = self.head.dataset_edges(&new.id, super::Direction::Up);
        let has_moved = |edge: &&crate::ledger::Edge| {
            let [was, now] =
                [&self.base, &self.head].map(|index| index.ledger.dataset(&edge.from.dataset));
            was.zip(now).is_some_and(|(was, now)| was.name != now.name)
                && !reads.iter().any(|own| own.from.dataset == edge.from.dataset)
        };
        !self.is_edited(new)
            && self.base.dataset_edges(&old.id, super::Direction::Up).iter().any(has_moved)
    }

    /// Whether an edge cites a code file with a new unresolved reference.
    fn is_broken(&self, edge: &crate::ledger::Edge) -> bool {
        edge.evidence.iter().any(|step| self.newly_broken_files.contains(&step.file))
    }

    /// Whether a dataset is missing only because its file no longer parses.
    fn is_hidden_by_gap(&self, old: &Dataset) -> bool {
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

    fn contract_changes(&self) -> Vec<Change> {
        let paired = pairs::contracts(&self.base.ledger.contracts, &self.head.ledger.contracts);
        let mut all = Vec::new();
        for (old, new) in paired.pairs.into_iter().filter(|(old, new)| old.fields != new.fields) {
            for ([old_shape, new_shape], was) in self.contract_as_datasets(old, new) {
                let mut changes =
                    DatasetDiff::from_contract(&old_shape, &new_shape, &new.format).changes(self);
                for one in &mut changes {
                    one.contract_format = Some(new.format.clone());
                    one.old_dataset = was.clone();
                }
                all.append(&mut changes);
            }
        }
        for old in paired.unpaired_old {
            let kept = old.datasets.iter().filter_map(|bound| {
                self.head.ledger.dataset(self.renames.datasets.get(&bound.dataset)?)
            });
            let lost = |dataset| Change {
                old: vec![format!("the {} contract {}", old.format, old.name).into()],
                affects: Affects::Nobody,
                ..Change::new(ChangeKind::Constraint, (dataset, dataset), None)
            };
            all.extend(kept.map(lost));
        }
        all
    }

    /// Both versions of a contract, once as each dataset that it is tied to, with that dataset's old id.
    fn contract_as_datasets(&self, old: &Contract, new: &Contract) -> Vec<([Dataset; 2], Text)> {
        let like = |model: Option<&Dataset>, holder: Option<&Text>| {
            let version = |contract: &Contract| {
                let mut made = Dataset::with_unknown_fields(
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
                .find(|id| model.is_some_and(|model| *self.renames.dataset(id) == model.id));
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
    fn new_exposures(&self) -> Vec<Change> {
        let mut known = rustc_hash::FxHashMap::<End, Form>::default();
        for place in privacy::origins(&self.base, PII).iter().flat_map(|origin| &origin.places) {
            known
                .entry(self.renames.end(&place.end))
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
                    self.renames.end(&edge.from),
                    self.renames.end(&edge.to),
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
                let path = privacy::spread::best_path(&origin.places, number);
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
                        ..Change::new(
                            ChangeKind::Exposed,
                            (dataset, dataset),
                            place.end.field.as_ref(),
                        )
                    });
                }
            }
        }
        all
    }
}
