//! What deletes the origin's row, and whether a cascade or a second delete takes a copy with it.

use super::erasure::{Erasure, ErasureOutcome};
use super::row_keys::{self, RowKeys};
use crate::analysis::index::{Direction, Index};
use crate::analysis::meaning::{MEANING, words_of};
use crate::analysis::metadata;
use crate::ledger::{
    Constraint, Dataset, Edge, Field, Kind, Ledger, Removal, RemovalKind, Text, Transform,
};

/// The removals that can still happen. A migration's have run once.
fn removals(dataset: &Dataset) -> impl Iterator<Item = &Removal> {
    dataset.lifecycle.iter().filter(|one| one.when.as_deref() != Some(Edge::BACKFILL))
}

fn deletes(dataset: &Dataset) -> impl Iterator<Item = &Removal> {
    removals(dataset).filter(|one| one.kind == RemovalKind::Delete)
}

/// The foreign keys that cascade, each with the table that it points at.
fn cascades<'l>(ledger: &'l Ledger, table: &'l Dataset) -> Vec<(&'l Constraint, &'l Dataset)> {
    let parent = |key: &'l Constraint| {
        let far = key.references.as_ref().filter(|far| far.on_delete.as_deref() == Some("cascade"));
        Some((key, ledger.dataset(&far?.dataset)?))
    };
    table.constraints.iter().filter_map(parent).collect()
}

/// The other tables from which a delete cascades to this one, each with the key by which it arrives.
fn ancestors<'l>(ledger: &'l Ledger, table: &'l Dataset) -> Vec<(&'l Constraint, &'l Dataset)> {
    let mut found = Vec::<(_, &Dataset)>::new();
    let mut todo = cascades(ledger, table);
    while let Some((key, parent)) = todo.pop() {
        if parent.id != table.id && found.iter().all(|(_, known)| known.id != parent.id) {
            found.push((key, parent));
            todo.extend(cascades(ledger, parent).into_iter().map(|(_, next)| (key, next)));
        }
    }
    found
}

fn deleted_ancestor<'l>(ledger: &'l Ledger, table: &'l Dataset) -> Option<&'l Dataset> {
    let mut parents = ancestors(ledger, table).into_iter().map(|(_, parent)| parent);
    parents.find(|parent| deletes(parent).next().is_some())
}

/// Whether the dataset stores rows, and nothing shows that one is ever removed.
pub fn is_never_deleted(ledger: &Ledger, dataset: &Dataset) -> bool {
    matches!(dataset.kind, Kind::Table | Kind::Topic | Kind::Cache | Kind::Index | Kind::File)
        && removals(dataset).next().is_none()
        && dataset.property("materialized").is_none_or(|how| how == "incremental")
        && metadata::retention(dataset).is_none()
        && deleted_ancestor(ledger, dataset).is_none()
}

/// The field that marks a row as deleted, in a dataset whose rows are never really removed.
pub fn soft_delete_marker<'l>(ledger: &Ledger, dataset: &'l Dataset) -> Option<&'l Field> {
    let is_marker = |field: &&Field| {
        let name = words_of(&field.name).join("_");
        field.properties.contains_key("soft_delete")
            || MEANING.deletion_markers.contains(name.trim_matches('_'))
    };
    dataset.fields.iter().find(is_marker).filter(|_| is_never_deleted(ledger, dataset))
}

/// A copy in a store, with the fields that tie its row to the origin's.
pub struct StoredCopy<'a> {
    pub index: &'a Index<'a>,
    pub origin: &'a Dataset,
    pub origin_keys: &'a RowKeys,
    pub target: &'a Dataset,
    pub keys: &'a RowKeys,
}

impl StoredCopy<'_> {
    /// The outcome if a delete of the origin cascades to the target. `source` is the table that the
    /// copy is made from, with its keys, if that table's row goes with the origin's.
    pub fn by_cascade(&self, source: Option<(&Dataset, &RowKeys)>) -> Option<ErasureOutcome> {
        let ledger = self.index.ledger;
        let parents = [Some((self.origin, self.origin_keys)), source];
        for (key, parent) in cascades(ledger, self.target) {
            let is_it = |(table, keys): &(&Dataset, &RowKeys)| {
                table.id == parent.id && self.points_at_row(key, parent, keys)
            };
            let own_keys = row_keys::primary_key(parent).iter();
            let dependent =
                own_keys.map(|id| (id.clone(), row_keys::dependent_key(parent, id))).collect();
            if parents.iter().flatten().any(is_it) || self.points_at_row(key, parent, &dependent) {
                let may_be_null = |name: &&Text| {
                    self.target.field(name).is_none_or(|field| field.nullable != Some(false))
                };
                let unless = key.fields.iter().find(may_be_null);
                let unless = unless.map(|name| format!(", unless {name} is null"));
                let by = key.fields.join(", ");
                let reason = format!("the delete cascades by {by}{}", unless.unwrap_or_default());
                return Some(ErasureOutcome::new(Erasure::Follows, reason, Some(key.at.clone())));
            }
        }
        let all = ancestors(ledger, self.target);
        let (key, _) = all.iter().find(|(_, parent)| parent.id == self.origin.id)?;
        let reason = format!(
            "a delete cascades by {}, and nothing shows that this is the same person",
            key.fields.join(", ")
        );
        Some(ErasureOutcome::new(Erasure::Unknown, reason, Some(key.at.clone())))
    }

    fn points_at_row(&self, key: &Constraint, parent: &Dataset, parent_keys: &RowKeys) -> bool {
        let far = row_keys::referenced(key, parent);
        let agrees = |(own, far): (&Text, &Text)| {
            self.keys.get(own).is_some_and(|held| parent_keys.get(far) == Some(held))
        };
        !far.is_empty() && key.fields.len() == far.len() && key.fields.iter().zip(far).all(agrees)
    }

    /// The outcome if a trigger on the origin deletes the copy by a value of the deleted row.
    pub fn by_trigger(&self) -> Option<ErasureOutcome> {
        let finds_copy = |own: &&Removal| {
            let Some((held, test, others)) = self.comparison(own) else { return false };
            let test = test.to_lowercase();
            let old = test.split(" = ").any(|side| {
                side.trim_start_matches(':')
                    .strip_prefix("old.")
                    .is_some_and(|name| name.eq_ignore_ascii_case(held))
            });
            others.is_empty() && (old || test.ends_with(" from deleted)"))
        };
        let mut all = deletes(self.target).filter(|own| own.on_delete);
        let own = all.find(finds_copy)?;
        let reason = format!("a trigger deletes it with the row, by {}", own.fields.join(", "));
        Some(ErasureOutcome::new(Erasure::Follows, reason, Some(own.at.clone())))
    }

    /// For a SQL delete that compares one key of the copy with the same field of the origin: that
    /// field, the comparison, and the edges of the other columns that the delete depends on.
    fn comparison(&self, own: &Removal) -> Option<(&Text, &str, Vec<&Edge>)> {
        let [name] = &own.fields[..] else { return None };
        let held = self.keys.get(name)?;
        let all = self.index.field_edges(&self.target.id, None, Direction::Up).iter().copied();
        let (tests, mut others): (Vec<&Edge>, Vec<&Edge>) = all
            .filter(|edge| edge.by == own.by)
            .partition(|edge| edge.from.dataset == self.target.id);
        let [edge] = tests[..] else { return None };
        let test = edge.evidence.last()?.expression.as_deref()?;
        let (left, _) = test.split_once(" = (").or(test.split_once(" IN (")).unwrap_or_default();
        let is_plain = row_keys::equality(edge).is_some()
            || !left.contains(' ') && row_keys::names_field(left, name);
        let value = others.iter().position(|edge| {
            edge.from.dataset == self.origin.id && edge.from.field.as_ref() == Some(held)
        })?;
        others.remove(value);
        is_plain.then_some((held, test, others))
    }

    /// Whether `own` selects by a value that it has read from the row that `first` then deletes.
    fn looks_up_row(&self, own: &Removal, first: &Removal, value: &str) -> bool {
        let Some((_, _, others)) = self.comparison(own) else { return false };
        let [lookup] = others[..] else { return false };
        lookup.from.dataset == self.origin.id
            && first.fields == lookup.from.field.as_slice()
            && row_keys::equality(lookup)
                .is_some_and(|(left, right)| left == value || right == value)
            && lookup.evidence.first().is_some_and(|step| step.position() < first.at)
    }

    /// The outcome if a job that deletes the origin's row also deletes this person's copy.
    pub fn by_second_delete(&self) -> Option<ErasureOutcome> {
        let mut found = None;
        let mut missed = None;
        for first in deletes(self.origin) {
            let mut runs: Vec<_> = first.runs.iter().map(Some).collect();
            if first.runs_alone || runs.is_empty() {
                runs.push(None);
            }
            for run in runs {
                let mut own = deletes(self.target).filter(|own| own.when.is_none());
                match own.find(|own| self.goes_with(own, first, run)) {
                    Some(own) => found = found.or(Some(own)),
                    None => missed = missed.or(Some(first)),
                }
            }
        }
        let own = found?;
        let place = own.by.as_ref().map(|job| format!(" in {job}")).unwrap_or_default();
        let doubt = |how: String, at| {
            let reason = format!("it is deleted with the row{place}, but {how} without it");
            Some(ErasureOutcome::new(Erasure::Unknown, reason, at))
        };
        if let Some(other) = missed {
            return doubt(format!("{} may delete the row", other.at), Some(other.at.clone()));
        } else if let Some(parent) = deleted_ancestor(self.index.ledger, self.origin) {
            let how = format!("a cascade from {} deletes the row", parent.name);
            return doubt(how, Some(own.at.clone()));
        }
        let by = if own.fields.is_empty() { "the same key".into() } else { own.fields.join(", ") };
        let reason = format!("it is deleted with the row{place}, by {by}");
        Some(ErasureOutcome::new(Erasure::Follows, reason, Some(own.at.clone())))
    }

    /// Whether `own` takes this person's copy in a run of `first`, which deletes the origin's row.
    fn goes_with(&self, own: &Removal, first: &Removal, run: Option<&Text>) -> bool {
        let Some(run) = run else { return self.goes_with_in_sql(own, first) };
        if self.compared_values(self.target, own).is_none() {
            return false;
        }
        own.along_with.iter().filter(|one| one.run == *run).any(|one| {
            if one.fields.is_empty() {
                self.compared_values(self.origin, first).is_some()
                    && self.selects_by(own, &first.fields)
            } else {
                self.selects_by(own, &one.fields)
            }
        })
    }

    /// Whether two statements of one SQL routine run together, and compare with the same variables.
    fn goes_with_in_sql(&self, own: &Removal, first: &Removal) -> bool {
        let is_variable =
            |name: &&str| name.starts_with(|c: char| c.is_alphabetic() || "_@:$".contains(c));
        let Some(values) = self.compared_values(self.origin, first) else { return false };
        let is_together = own.routine_line.is_some()
            && (&own.by, &own.at.file, own.routine_line)
                == (&first.by, &first.at.file, first.routine_line)
            && own.branches.iter().all(|branch| first.branches.contains(branch));
        if !is_together || values.is_empty() || !values.iter().all(is_variable) {
            return false;
        } else if let [value] = values[..]
            && self.looks_up_row(own, first, value)
        {
            return true;
        }
        self.compared_values(self.target, own) == Some(values)
            && self.selects_by(own, &first.fields)
    }

    /// Whether the delete selects by nothing but the copy's values of these fields of the origin.
    fn selects_by(&self, own: &Removal, fields: &[Text]) -> bool {
        if own.fields.is_empty() {
            // An entry of a cache or an index, or a file, is found by its name.
            let is_key = |name: &Text| self.origin_keys.contains_key(name);
            return !self.target.kind.is_table() && !fields.is_empty() && fields.iter().all(is_key);
        }
        own.fields.iter().all(|name| self.keys.get(name).is_some_and(|held| fields.contains(held)))
    }

    /// What a delete's conditions compare its fields with. `None` if one is no plain equality.
    fn compared_values(&self, table: &Dataset, removal: &Removal) -> Option<Vec<&str>> {
        let mut values = Vec::new();
        for name in &removal.fields {
            for edge in self.index.field_edges(&table.id, Some(name), Direction::Down) {
                let is_condition = matches!(edge.transform, Transform::Filter | Transform::Join);
                if is_condition && edge.to.dataset == table.id && edge.by == removal.by {
                    let (left, right) = row_keys::equality(edge)?;
                    values.push(if row_keys::names_field(left, name) { right } else { left });
                }
            }
        }
        Some(values)
    }
}
