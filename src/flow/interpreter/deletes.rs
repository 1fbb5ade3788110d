//! Pairs the deletes of one run: which of them happen whenever another does, and for the same row.

use rustc_hash::FxHashMap;

use super::Interpreter;
use super::control::Guard;
use super::heap::ObjectRef;
use super::leaves::UseKind;
use super::text::text_parts;
use super::tracked::AccessPathId;
use super::value::{TextPart, Value};
use crate::flow::findings::{Deletion, SameRow, Source};
use crate::flow::ir::Span;
use crate::flow::sym::Sym;
use crate::ledger::{Class, Kind};

/// Pairing is quadratic, so the later deletes of a run that has more than this stay unpaired.
const MAX_PAIRED: usize = 200;

/// What the current run has deleted.
#[derive(Default)]
pub struct Deletes {
    pub all: Vec<Delete>,
    /// The row from which each column was last read at each span.
    rows: FxHashMap<(AccessPathId, Span), ObjectRef>,
    /// How each row was looked up, by the row's id.
    lookups: FxHashMap<usize, Lookup>,
}

#[derive(Clone)]
pub struct Delete {
    target: Source,
    at: Span,
    /// The conditions under which it runs.
    guards: Vec<Guard>,
    /// The row that is deleted, if the code holds it as an object.
    row: Option<ObjectRef>,
    /// The values that its rows must equal. Empty if it is not known how they are chosen.
    selectors: Vec<Selector>,
    /// The file, for code that runs on import. Nothing says that two such files run together.
    script: Option<u32>,
}

#[derive(Clone)]
struct Selector {
    value: AccessPathId,
    row: Option<ObjectRef>,
}

/// A row that was found by one of its columns being equal to a value.
struct Lookup {
    /// Keeps the row's id from being used again.
    _row: ObjectRef,
    column: Sym,
    value: Selector,
}

impl PartialEq for Selector {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value && id_of(&self.row) == id_of(&other.row)
    }
}

fn id_of(row: &Option<ObjectRef>) -> Option<usize> {
    row.as_ref().map(ObjectRef::id)
}

impl Delete {
    /// The same delete in a call that is replayed under other conditions and with other objects.
    pub fn replayed(
        &self,
        (old, new): (&[Guard], &[Guard]),
        objects: &FxHashMap<usize, ObjectRef>,
    ) -> Self {
        let mut copy = self.clone();
        copy.guards.retain(|guard| !old.contains(guard));
        copy.guards.extend(new);
        let rows = copy.selectors.iter_mut().map(|selector| &mut selector.row);
        for row in rows.chain([&mut copy.row]).flatten() {
            if let Some(replacement) = objects.get(&row.id()) {
                *row = replacement.clone();
            }
        }
        copy
    }

    fn runs_whenever(&self, other: &Self) -> bool {
        self.script == other.script
            && self.guards.iter().all(|own| other.guards.iter().any(|guard| guard.implies(*own)))
    }
}

impl Interpreter {
    pub fn note_row_read(&mut self, row: &ObjectRef, column: &Value) {
        for tracked in column.tracked() {
            self.deletes.rows.insert((tracked.access_path, self.at), row.clone());
        }
    }

    /// Notes a delete from a place. `is_exact` says that it takes the rows which equal `keys`.
    pub fn note_delete(&mut self, places: &Value, keys: &Value, row: &Value, is_exact: bool) {
        for place in places.tracked() {
            let target = self.access_paths.source(place.access_path);
            let is_sure = is_exact
                && place.kind.class.min(self.max_class) >= Class::Verified
                && places.tracked().count() == 1;
            let keys = if is_sure { keys } else { &Value::Nothing };
            self.push_delete(target, keys, row.objects().next().cloned());
        }
    }

    /// Notes a write to a column, if the method that makes it is meant to delete.
    pub fn note_deletion_mark(&mut self, place: usize, path: &[Sym]) {
        if let ([column], Some(method)) = (path, self.function_name)
            && self.findings.places[place].kind == Kind::Table
            && self.models.list_contains("deleting-methods", &method)
            && !self.findings.deletion_marks.contains(&(place, *column))
        {
            self.findings.deletion_marks.push((place, *column));
        }
    }

    /// Notes the queries that may be deletes. Which of them are is known once they are parsed.
    pub fn note_sql_delete(&mut self, sql: &Value, parameters: &Value, result: &Value) {
        let says_delete = |part: &TextPart| matches!(part, TextPart::Literal(text, _) if text.to_ascii_lowercase().contains("delete"));
        let mut texts = sql.atoms().iter().filter_map(text_parts);
        if !texts.any(|parts| parts.iter().any(says_delete)) {
            return;
        }
        let is_sure = result.tracked().count() == 1 && self.max_class >= Class::Verified;
        for query in result.tracked() {
            let keys = if is_sure { parameters } else { &Value::Nothing };
            self.push_delete(self.access_paths.source(query.access_path), keys, None);
        }
    }

    /// Notes that a row of a place was found by `keys`, if they are one of its columns and one value.
    pub fn note_lookup(&mut self, place: &Value, keys: &Value, row: &Value) {
        let (Some(place), Some(row)) = (place.tracked().next(), row.objects().next()) else {
            return;
        };
        let (columns, mut values) =
            self.split_keys(self.access_paths.source(place.access_path), keys);
        if let ([column], Some(value), true) = (&columns[..], values.pop(), values.is_empty()) {
            let lookup = Lookup { _row: row.clone(), column: *column, value };
            self.deletes.lookups.insert(row.id(), lookup);
        }
    }

    /// The target's own columns among the keys, and the values that they are compared with.
    fn split_keys(&mut self, target: Source, keys: &Value) -> (Vec<Sym>, Vec<Selector>) {
        let (mut columns, mut values) = (Vec::new(), Vec::new());
        for (_, key) in self.leaves(keys, UseKind::Contents) {
            let read =
                key.first_span().and_then(|at| self.deletes.rows.get(&(key.access_path, at)));
            if read.is_some() || self.access_paths.source(key.access_path) != target {
                values.push(Selector { value: key.access_path, row: read.cloned() });
            } else {
                columns.extend(self.access_paths.field_ref(key.access_path).path.first().copied());
            }
        }
        (columns, values)
    }

    fn push_delete(&mut self, target: Source, keys: &Value, row: Option<ObjectRef>) {
        let (_, selectors) = self.split_keys(target, keys);
        for selector in &selectors {
            self.note_unlogged_use(selector.value);
        }
        let script = self.heap.is_global.then_some(self.at.file);
        let guards = self.control.guards();
        self.deletes.all.push(Delete { target, at: self.at, guards, row, selectors, script });
    }

    /// Records the deletes of the run that has just ended.
    pub fn finish_deletes(&mut self) {
        let Deletes { all, lookups, .. } = std::mem::take(&mut self.deletes);
        let start = self.findings.deletions.len();
        for (index, own) in all.iter().enumerate() {
            let mut along_with = Vec::new();
            for (number, other) in all.iter().enumerate().take(MAX_PAIRED) {
                if index < MAX_PAIRED
                    && own.target != other.target
                    && own.runs_whenever(other)
                    && let Some(how) = self.same_row(own, other, &lookups)
                {
                    along_with.push((start + number, how));
                }
            }
            self.findings.deletions.push(Deletion {
                target: own.target,
                at: own.at,
                along_with,
                has_companion: false,
            });
        }
        for index in start..self.findings.deletions.len() {
            for (other, _) in self.findings.deletions[index].along_with.clone() {
                self.findings.deletions[other].has_companion = true;
            }
        }
    }

    /// How the values that `own` selects by belong to the row that `other` deletes, if they all do.
    fn same_row(
        &self,
        own: &Delete,
        other: &Delete,
        lookups: &FxHashMap<usize, Lookup>,
    ) -> Option<SameRow> {
        if own.selectors.is_empty() {
            return None;
        } else if own.selectors.iter().all(|one| other.selectors.contains(one)) {
            return Some(SameRow::SharedValue);
        } else if let Some(lookup) = id_of(&other.row).and_then(|id| lookups.get(&id))
            && own.selectors.iter().all(|one| *one == lookup.value)
        {
            return Some(SameRow::Columns(vec![lookup.column]));
        }
        let mut columns = Vec::new();
        for selector in &own.selectors {
            let field = self.access_paths.field_ref(selector.value);
            if field.source != other.target || id_of(&selector.row)? != id_of(&other.row)? {
                return None;
            }
            columns.push(*field.path.first()?);
        }
        Some(SameRow::Columns(columns))
    }
}
