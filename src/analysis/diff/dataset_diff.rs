//! What differs between two versions of one dataset.

use std::cmp::Ordering;

use super::pairs::{self, Pairing};
use super::{Affects, Change, ChangeKind, ChangeSeverity, Diff, logic, settings, widening};
use crate::analysis::index::Index;
use crate::analysis::metadata::{self, Metadata};
use crate::analysis::types;
use crate::ledger::{Added, Constraint, Dataset, Digest, End, Field, Kind, Text};

pub struct DatasetDiff<'a> {
    old: &'a Dataset,
    new: &'a Dataset,
    fields: Pairing<'a, Field>,
    /// Set when the two datasets stand for versions of a contract.
    contract_format: Option<&'a str>,
    /// False for a contract, and where the old logic could not be read.
    compares_logic: bool,
}

/// Whether the dataset computes or declares the field. Other fields are known only because
/// something reads them.
pub fn is_own_field(index: &Index, dataset: &Dataset, field: &Field) -> bool {
    let is_filled =
        || index.sources(&dataset.id, &field.name).any(|edge| edge.from.dataset != dataset.id);
    match dataset.kind {
        _ if field.added_by >= Some(Added::Contract) => false,
        Kind::Table | Kind::View if field.name.contains('.') => {
            field.data_type.is_some() && field.at.is_some() || field.logic.is_some()
        }
        Kind::Table | Kind::View => dataset.complete || field.logic.is_some(),
        Kind::Endpoint => {
            field.name.contains('.') && (is_filled() || !field.name.starts_with("response"))
        }
        _ => field.logic.is_some() || is_filled(),
    }
}

impl<'a> DatasetDiff<'a> {
    pub fn between(diff: &Diff<'a>, old: &'a Dataset, new: &'a Dataset) -> Self {
        if old.kind.is_table() && old.at.is_none() {
            return Self::of_undefined_table(old, new);
        }
        let own = |index, dataset: &'a Dataset| {
            dataset
                .fields
                .iter()
                .filter(|field| is_own_field(index, dataset, field))
                .collect::<Vec<_>>()
        };
        let (mut before, mut after) = (own(&diff.base, old), own(&diff.head, new));
        // When a star becomes a column list or the reverse, columns known only from their readers
        // must be paired too.
        if old.kind.is_table() && old.complete != new.complete {
            let top = |dataset: &'a Dataset| {
                dataset.fields.iter().filter(|field| !field.name.contains('.')).collect()
            };
            (before, after) = (top(old), top(new));
        }
        let was = |field: &Field| {
            diff.base
                .sources(&old.id, &field.name)
                .map(|edge| diff.renames.end(&edge.from))
                .collect()
        };
        let is = |field: &Field| {
            diff.head.sources(&new.id, &field.name).map(|edge| edge.from.clone()).collect()
        };
        let mut fields = pairs::fields(before, after, [&was, &is]);
        let is_open = |dataset: &Dataset| dataset.kind.is_table() && !dataset.complete;
        let has_star = |index: &Index, dataset: &Dataset| {
            index
                .field_edges(&dataset.id, None, crate::analysis::Direction::Up)
                .iter()
                .any(|edge| edge.star.is_some())
        };
        fields.unpaired_old.retain(|field| {
            !diff.newly_unreadable.contains(&new.id)
                && !(is_open(new)
                    && (field.logic.is_none() || old.complete && has_star(&diff.head, new)))
        });
        fields.unpaired_new.retain(|field| {
            !(is_open(old) && new.complete || is_open(new) && field.logic.is_none())
        });
        let compares_logic = !diff.is_newly_readable(old, new);
        Self { old, new, fields, contract_format: None, compares_logic }
    }

    /// Its columns stay whatever the statements name, so only what is written to them can change.
    fn of_undefined_table(old: &'a Dataset, new: &'a Dataset) -> Self {
        let mut fields = Pairing::between(&old.fields, &new.fields)
            .match_by(|one| Some(one.name.to_lowercase()));
        fields.pairs.retain(|(old, new)| old.name == new.name && old.logic != new.logic);
        for unpaired in [&mut fields.unpaired_old, &mut fields.unpaired_new] {
            unpaired.retain(|field| field.logic.is_some());
        }
        Self { old, new, fields, contract_format: None, compares_logic: true }
    }

    fn changes_to_writes(&self, diff: &Diff) -> Vec<Change> {
        let both = (self.old, self.new);
        let change = |field: &Field| Change {
            at: field.sites.first().cloned(),
            ..Change::new(ChangeKind::Logic, both, Some(&field.name))
        };
        let mut all = Vec::new();
        for &(old, new) in &self.fields.pairs {
            let logic = logic::diff_field(diff, (self.old, old), (self.new, new));
            all.extend(logic.map(|logic| logic.into_change(change(new))));
        }
        for (fields, note) in [
            (&self.fields.unpaired_old, "it is no longer written"),
            (&self.fields.unpaired_new, "it is now written"),
        ] {
            all.extend(fields.iter().map(|field| Change { note: Some(note), ..change(field) }));
        }
        let rows = logic::diff_rows(diff, self.old, self.new);
        all.extend(rows.map(|rows| rows.into_change(Change::new(ChangeKind::Rows, both, None))));
        all.extend(settings::changes(diff, self.old, self.new));
        all
    }

    pub fn from_contract(old: &'a Dataset, new: &'a Dataset, format: &'a str) -> Self {
        let none = |_: &Field| Vec::new();
        let fields =
            pairs::fields(old.fields.iter().collect(), new.fields.iter().collect(), [&none, &none]);
        Self { old, new, fields, contract_format: Some(format), compares_logic: false }
    }

    pub fn renames(&self) -> impl Iterator<Item = (End, Text)> {
        let renamed = self.fields.pairs.iter().filter(|(old, new)| old.name != new.name);
        renamed.map(|(old, new)| (End::of_field(&self.old.id, &old.name), new.name.clone()))
    }

    fn field_change(&self, what: ChangeKind, name: &Text, field: &Field) -> Change {
        let at = field
            .history
            .last()
            .map(|line| &line.at)
            .or(field.at.as_ref())
            .or(self.new.at.as_ref())
            .cloned();
        Change { at, ..Change::new(what, (self.old, self.new), Some(name)) }
    }

    pub fn changes(&self, diff: &Diff) -> Vec<Change> {
        if self.contract_format.is_none() && self.old.kind.is_table() && self.old.at.is_none() {
            return self.changes_to_writes(diff);
        }
        let both = (self.old, self.new);
        let mut all = Vec::new();
        let is_moved =
            |one: &Dataset| one.property("materialized") == Some("query") && one.name.contains('/');
        if !self.old.name.eq_ignore_ascii_case(&self.new.name)
            && self.old.id != self.new.id
            && !is_moved(self.old)
            && !is_moved(self.new)
        {
            all.push(if diff.is_repointed_source(self.old, self.new) {
                settings::other_table(both, [&self.old.name, &self.new.name])
            } else {
                Change {
                    new_name: Some(self.new.name.clone()),
                    ..Change::new(ChangeKind::Renamed, both, None)
                }
            });
        }
        // A nested field that is added or removed with its parent is not reported separately.
        let is_top = |field: &&&Field, all: &[&Field]| {
            !all.iter().any(|other| {
                field.name.strip_prefix(&*other.name).is_some_and(|rest| rest.starts_with('.'))
            })
        };
        for old in
            self.fields.unpaired_old.iter().filter(|field| is_top(field, &self.fields.unpaired_old))
        {
            let inherited = logic::removed_source(diff, &self.old.id, &old.name)
                .filter(|_| self.contract_format.is_none());
            if inherited.is_none()
                && self.contract_format.is_none()
                && !self.new.kind.is_table()
                && diff.base.sources(&self.old.id, &old.name).next().is_some()
                && let Some(at) = logic::constant_write_site(diff, &self.new.id, &old.name)
            {
                let new = vec!["a value from no field".into()];
                all.push(Change {
                    at: Some(at),
                    new,
                    ..self.field_change(ChangeKind::Logic, &old.name, old)
                });
                continue;
            }
            all.push(Change {
                inherited_from: inherited,
                at: self.new.dropped.get(&old.name).or(self.new.at.as_ref()).cloned(),
                ..self.field_change(ChangeKind::Removed, &old.name, old)
            });
        }
        for new in
            self.fields.unpaired_new.iter().filter(|field| is_top(field, &self.fields.unpaired_new))
        {
            let inherited = logic::added_source(diff, &self.new.id, &new.name)
                .filter(|_| self.contract_format.is_none());
            let added = Change {
                inherited_from: inherited,
                ..self.field_change(ChangeKind::Added, &new.name, new)
            };
            all.push(if self.is_required(new) {
                Change { severity: ChangeSeverity::Breaking, affects: Affects::Writers, ..added }
            } else {
                added
            });
        }
        let rows =
            if self.compares_logic { logic::diff_rows(diff, self.old, self.new) } else { None };
        for &(old, new) in &self.fields.pairs {
            self.compare_field(diff, (old, new), rows.is_some(), &mut all);
        }
        if let Some(rows) = rows {
            all.push(rows.into_change(Change::new(ChangeKind::Rows, both, None)));
        }
        if self.contract_format.is_none() {
            if !self.compares_logic {
                let note = Some("it could not be read at the base, so any of it may differ");
                all.push(Change { note, ..Change::new(ChangeKind::Rows, both, None) });
            }
            all.extend(settings::changes(diff, self.old, self.new));
        }
        all.extend(self.constraint_changes(diff));
        all
    }

    /// Whether writers must now supply this field.
    fn is_required(&self, field: &Field) -> bool {
        let is_demanded = field.nullable == Some(false) && !field.identity;
        field.default.is_none()
            && match self.contract_format {
                Some("avro") => true,
                Some("json-schema" | "asyncapi" | "openapi") => {
                    is_demanded && !field.name.starts_with("response")
                }
                Some(_) => false,
                None => is_demanded && self.is_declared(field),
            }
    }

    /// Whether the field's type is declared, as opposed to inferred from a query.
    fn is_declared(&self, field: &Field) -> bool {
        let is_built = self.new.kind == Kind::View
            || self.new.property("resource").is_some_and(|kind| kind != "source");
        self.contract_format.is_some()
            || !is_built
                && (field.logic.is_none()
                    || !self.new.constraints.is_empty()
                    || self.new.fields.iter().any(|one| one.logic.is_none()))
    }

    fn compare_field(
        &self,
        diff: &Diff,
        (old, new): (&Field, &Field),
        has_other_rows: bool,
        all: &mut Vec<Change>,
    ) {
        let between = |what, before: &str, after: &str| Change {
            old: vec![before.into()],
            new: vec![after.into()],
            ..self.field_change(what, &new.name, new)
        };
        let is_renamed = !old.name.eq_ignore_ascii_case(&new.name)
            || !self.new.kind.is_table() && old.name != new.name;
        if is_renamed {
            all.push(Change {
                new_name: Some(new.name.clone()),
                ..self.field_change(ChangeKind::Renamed, &old.name, new)
            });
        }
        let logic_diff = if self.compares_logic {
            logic::diff_field(diff, (self.old, old), (self.new, new))
        } else {
            None
        };
        // A difference caused by an upstream change is an effect of that change, and is not
        // reported as another.
        let is_authored = self.is_declared(new) || logic_diff.is_some();
        let is_stated = || {
            !has_other_rows
                && old.logic == new.logic
                && logic::source_types_unchanged(diff, &self.old.id, &old.name)
        };
        if let Some((before, after)) = old.data_type.as_ref().zip(new.data_type.as_ref()) {
            let harms = match types::widening(before, after) {
                Some(Ordering::Equal) => {
                    old.hides_other(new, |own| own.data_type).then_some(Affects::Both)
                }
                Some(Ordering::Greater) => Some(Affects::Readers),
                Some(Ordering::Less) => Some(Affects::Writers),
                None => Some(Affects::Both),
            };
            if let Some(harms) = harms
                && (is_authored || is_stated())
            {
                let mut change = between(ChangeKind::Retyped, before, after);
                change.affects = harms;
                if harms == Affects::Readers && self.contract_format.is_none() {
                    (change.severity, change.affects) =
                        widening::judge(&diff.head, &change.end, after);
                }
                all.push(change);
            }
        }
        let word = |nullable| if nullable { "nullable" } else { "not null" };
        if let Some((before, after)) = old
            .nullable
            .zip(new.nullable)
            .filter(|(before, after)| before != after && self.is_declared(new))
        {
            let harms = if after { Affects::Readers } else { Affects::Writers };
            all.push(Change {
                affects: harms,
                ..between(ChangeKind::Nullability, word(before), word(after))
            });
        } else if (old.nullable, new.nullable) == (Some(false), Some(true)) && logic_diff.is_some()
        {
            all.push(between(ChangeKind::Nullability, word(false), word(true)));
        }
        let has_declared_unit = |field| Metadata::from(field).value("unit").is_some();
        if let Some((before, after)) =
            metadata::unit(old).zip(metadata::unit(new)).filter(|(before, after)| {
                before != after && (is_renamed || has_declared_unit(old) || has_declared_unit(new))
            })
        {
            all.push(between(ChangeKind::Unit, before.name, after.name));
        }
        let (lost, gained) = (old.values_missing_from(new), new.values_missing_from(old));
        let is_copied = || {
            diff.head.sources(&self.new.id, &new.name).any(|edge| {
                metadata::field(diff.head.ledger, &edge.from)
                    .is_some_and(|source| source.values == new.values)
            })
        };
        let differs = !lost.is_empty() || !gained.is_empty();
        let both_list_values = !old.values.is_empty() && !new.values.is_empty();
        if differs && both_list_values && (self.is_declared(new) || !is_copied()) {
            let harms = if gained.is_empty() {
                Affects::Writers
            } else if lost.is_empty() {
                Affects::Readers
            } else {
                Affects::Both
            };
            all.push(Change {
                affects: harms,
                old: lost,
                new: gained,
                ..self.field_change(ChangeKind::Values, &new.name, new)
            });
        }
        let default = |field: &Field| {
            field.default.as_ref().map(|text| Text::from(format!("default {text}")))
        };
        // A branch that a union has gained or lost is one change, to the rows.
        match logic_diff.filter(|own| !(has_other_rows && own.is_union_branch)) {
            Some(logic_diff) => all.push(logic_diff.into_change(self.field_change(
                ChangeKind::Logic,
                &new.name,
                new,
            ))),
            None if (default(old).as_deref().map(logic::normalize)
                != default(new).as_deref().map(logic::normalize)
                || old.hides_other(new, |own| own.default))
                && self.contract_format.is_none() =>
            {
                all.push(Change {
                    old: Vec::from_iter(default(old)),
                    new: Vec::from_iter(default(new)),
                    ..self.field_change(ChangeKind::Logic, &new.name, new)
                });
            }
            None => {}
        }
    }

    fn constraint_changes(&self, diff: &Diff) -> Vec<Change> {
        let renames: Vec<_> = self.renames().collect();
        let spelled = |key: &Constraint, is_old: bool| {
            let name = |dataset: &Text, name: &Text| {
                let end = End::of_field(dataset, name);
                if is_old { diff.renames.end(&end) } else { end }.field.unwrap_or_default()
            };
            let own = if is_old { &self.old.id } else { &self.new.id };
            let fields: Vec<_> = key.fields.iter().map(|field| name(own, field)).collect();
            let far = key.references.iter().map(|far| {
                let id = if is_old { diff.renames.dataset(&far.dataset) } else { &far.dataset };
                let action = far.on_delete.as_ref().map(|action| format!(" on delete {action}"));
                format!(" to {}{}", diff.head.ledger.name_of(id), action.unwrap_or_default())
            });
            let check = key.expression.iter().map(|text| {
                format!(" {}", logic::apply_renames(text, if is_old { &renames } else { &[] }))
            });
            (
                fields.clone(),
                format!(
                    "{} ({}){}",
                    key.kind,
                    fields.join(", "),
                    far.chain(check).collect::<String>()
                ),
            )
        };
        // Constraints on an added or removed field are not reported separately.
        let stays = |key: &&Constraint, gone: &[&Field]| {
            !gone.iter().any(|field| key.fields.contains(&field.name))
        };
        let old: Vec<_> = self
            .old
            .constraints
            .iter()
            .filter(|key| stays(key, &self.fields.unpaired_old))
            .map(|key| (key, spelled(key, true)))
            .collect();
        let new: Vec<_> = self
            .new
            .constraints
            .iter()
            .filter(|key| stays(key, &self.fields.unpaired_new))
            .map(|key| (key, spelled(key, false)))
            .collect();
        let mut all = Vec::<Change>::new();
        for (own, others, is_old) in [(&new, &old, false), (&old, &new, true)] {
            for (key, (fields, text)) in own.iter().filter(|(key, (_, text))| {
                !others.iter().any(|(known, (_, other))| {
                    logic::normalize(other) == logic::normalize(text)
                        && !Digest::differ(key.hidden, known.hidden)
                })
            }) {
                let mut change = Change::new(
                    ChangeKind::Constraint,
                    (self.old, self.new),
                    fields.first().filter(|_| fields.len() == 1),
                );
                let place =
                    all.iter().position(|known| known.end == change.end).unwrap_or(all.len());
                change.at = if is_old { change.at } else { Some(key.at.clone()) };
                change.affects = Affects::Nobody;
                if place == all.len() {
                    all.push(change);
                }
                let change = &mut all[place];
                if is_old { &mut change.old } else { &mut change.new }.push(text.as_str().into());
                change.affects = match (change.old.is_empty(), change.new.is_empty()) {
                    _ if self.new.property("resource").is_some() => Affects::Nobody,
                    (true, _) => Affects::Writers,
                    (_, true) => Affects::Readers,
                    _ => Affects::Both,
                };
            }
        }
        all
    }
}
