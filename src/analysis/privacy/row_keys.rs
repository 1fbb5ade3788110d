//! Finds the fields of a copy's row that hold values of the same row of the origin.
//!
//! An edge names columns and not rows, so its evidence must show that two values were read from one
//! row: `m.id` and `p.email` may be two people, although both come from one table.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::index::{Direction, Index};
use crate::ledger::{
    Constraint, ConstraintKind, Dataset, Edge, End, Reference, Role, Text, Transform,
};

/// For each such field, the origin's field whose value it holds, or else a [`dependent_key`].
pub type RowKeys = BTreeMap<Text, Text>;

/// The fields by which a delete or a foreign key may find the origin's row.
pub fn of_origin(origin: &Dataset, value: &End) -> RowKeys {
    let is_unique = |kind| matches!(kind, ConstraintKind::PrimaryKey | ConstraintKind::Unique);
    let keys = origin.constraints.iter().filter(|key| is_unique(key.kind));
    let deleted_by = origin.lifecycle.iter().flat_map(|removal| &removal.fields);
    let names = keys.flat_map(|key| &key.fields).chain(deleted_by).chain(&value.field);
    names.map(|name| (name.clone(), name.clone())).collect()
}

/// Stands for the key of a row in another table, which is deleted when the origin's row is.
pub fn dependent_key(table: &Dataset, field: &str) -> Text {
    format!("{} {field}", table.id).into()
}

pub fn primary_key(table: &Dataset) -> &[Text] {
    let key = table.constraints.iter().find(|own| own.kind == ConstraintKind::PrimaryKey);
    key.map_or(&[], |own| &own.fields[..])
}

/// The fields of `parent` that a foreign key points at.
pub fn referenced<'l>(key: &'l Constraint, parent: &'l Dataset) -> &'l [Text] {
    let named = key.references.as_ref().filter(|far| !far.fields.is_empty());
    named.map_or(primary_key(parent), |far| &far.fields[..])
}

/// The keys of the row that `edge` writes, given those of the row that it reads. `is_erased` says
/// that this row goes with the origin's.
pub fn after(index: &Index, edge: &Edge, source_keys: &RowKeys, is_erased: bool) -> RowKeys {
    let mut keys = RowKeys::new();
    if matches!(edge.transform, Transform::Aggregate | Transform::Window) {
        return keys;
    } else if edge.from.dataset == edge.to.dataset && stays_in_row(index, edge) {
        keys = source_keys.clone();
    }
    for (name, held) in source_keys {
        let mut holders = Vec::from_iter(followed_key(index, edge, name));
        for other in index.field_edges(&edge.from.dataset, Some(name), Direction::Down) {
            if !is_same_job(edge, other) {
                continue;
            } else if std::ptr::eq(*other, edge) && edge.transform <= Transform::Cast {
                holders.extend(edge.to.field.clone());
            } else if other.transform <= Transform::Cast && is_same_row(index, edge, other) {
                holders.extend(only_filled_by(index, other));
            } else if let Some((far, column)) = joined_column(index, edge, other) {
                if far.dataset == edge.to.dataset {
                    holders.extend(far.field.clone());
                }
                holders.extend(copy_of(index, edge, far, column));
                if is_erased {
                    keys.extend(child_key(index, edge, name, far, column));
                }
            }
        }
        keys.extend(holders.into_iter().map(|field| (field, held.clone())));
    }
    keys
}

/// Whether an edge within one table stays in its row.
pub fn stays_in_row(index: &Index, edge: &Edge) -> bool {
    if matches!(edge.transform, Transform::Aggregate | Transform::Window) {
        return false;
    }
    match saved_row(edge) {
        Some(row) => row_names(edge) == BTreeSet::from([row.to_lowercase()]),
        None if edge.evidence.len() > 1 || is_looked_up(index, edge) => false,
        None => row_names(edge).is_empty() || !compares_own_fields(index, edge),
    }
}

/// The two sides of the step, if it only says that two plain values are equal.
pub fn equality(edge: &Edge) -> Option<(&str, &str)> {
    let mut texts = edge.evidence.iter().filter_map(|step| step.expression.as_deref());
    texts.find_map(|text| {
        let call = text.strip_suffix(')').unwrap_or_default();
        let keyword = call.rsplit_once(".filter_by(").and_then(|(_, it)| it.split_once('='));
        let method =
            call.split_once(".eq(").map(|(left, right)| (left, right.trim_start_matches('&')));
        let (left, right) =
            text.split_once(" = ").or(text.split_once(" == ")).or(method).or(keyword)?;
        (is_path(left) && is_path(right)).then_some((left, right))
    })
}

/// Whether the text names the field, bare or after an alias.
pub fn names_field(text: &str, field: &str) -> bool {
    let last = text.rsplit(['.', ':']).next().unwrap_or_default();
    last.trim_matches(['"', '`', '[', ']']).eq_ignore_ascii_case(field)
}

fn last_expression(edge: &Edge) -> Option<&str> {
    edge.evidence.last()?.expression.as_deref()
}

fn is_same_job(edge: &Edge, other: &Edge) -> bool {
    let file = |edge: &Edge| edge.evidence.last().map(|step| step.file.clone());
    other.to.dataset == edge.to.dataset && other.by == edge.by && file(other) == file(edge)
}

fn job_edges<'l>(index: &Index<'l>, edge: &Edge) -> Vec<&'l Edge> {
    let all = index.dataset_edges(&edge.to.dataset, Direction::Up).iter().copied();
    all.filter(|other| is_same_job(edge, other)).collect()
}

/// The field that `copy` writes, if the job writes nothing else to it.
fn only_filled_by(index: &Index, copy: &Edge) -> Option<Text> {
    let all = index.field_edges(&copy.to.dataset, copy.to.field.as_deref(), Direction::Up).iter();
    let mut own = all.filter(|other| is_same_job(copy, other));
    copy.to.field.clone().filter(|_| own.all(|other| std::ptr::eq(*other, copy)))
}

/// Whether a subquery with a condition of its own picks the row that the edge reads.
fn is_looked_up(index: &Index, edge: &Edge) -> bool {
    let all = index.field_edges(&edge.to.dataset, edge.to.field.as_deref(), Direction::Up);
    all.iter().any(|other| {
        is_same_job(edge, other)
            && other.transform == Transform::Condition
            && other.evidence.iter().any(|step| step.transform == Some(Transform::Filter))
    })
}

/// Another table's column that `join` makes equal to a key of the value's row, and how it is written.
fn joined_column<'l>(
    index: &Index<'l>,
    value: &Edge,
    join: &'l Edge,
) -> Option<(&'l End, &'l str)> {
    let picks_row = if is_looked_up(index, value) {
        join.to == value.to && join.evidence.last()?.transform == Some(Transform::Filter)
    } else {
        matches!(join.transform, Transform::Join | Transform::Filter)
    };
    let (left, right) = equality(join).filter(|_| picks_row)?;
    let (rows, key) = (row_names(value), join.from.field.as_deref()?);
    let is_read_once =
        rows.is_empty() && value.evidence.len() == 1 && !compares_own_fields(index, value);
    let is_own = |side: &str| {
        names_field(side, key)
            && (is_read_once || holder(side).is_some_and(|row| rows.contains(&row.to_lowercase())))
    };
    let column = match (is_own(left), is_own(right)) {
        (true, false) => right,
        (false, true) => left,
        _ => return None,
    };
    let far = job_edges(index, value).into_iter().find(|other| {
        other.to == join.to
            && other.from.dataset != value.from.dataset
            && equality(other) == Some((left, right))
    })?;
    Some((&far.from, column))
}

/// The field to which the value's job copies a column that it writes in this way.
fn copy_of(index: &Index, value: &Edge, column: &End, written: &str) -> Option<Text> {
    let copy = job_edges(index, value).into_iter().find(|copy| {
        copy.transform <= Transform::Cast
            && copy.from == *column
            && last_expression(copy) == Some(written)
    })?;
    only_filled_by(index, copy)
}

/// The foreign key by which this one column points at `key` of the value's table.
fn foreign_key<'l>(
    index: &Index<'l>,
    value: &Edge,
    column: &End,
    key: &Text,
) -> Option<&'l Reference> {
    let parent = index.ledger.dataset(&value.from.dataset)?;
    index.ledger.dataset(&column.dataset)?.constraints.iter().find_map(|own| {
        own.references.as_ref().filter(|far| {
            far.dataset == parent.id
                && own.fields == column.field.as_slice()
                && referenced(own, parent) == std::slice::from_ref(key)
        })
    })
}

/// The copy of a joined row's primary key, if a delete of the value's row cascades to that row.
fn child_key(
    index: &Index,
    value: &Edge,
    key: &Text,
    column: &End,
    written: &str,
) -> Option<(Text, Text)> {
    let link = foreign_key(index, value, column, key)?;
    let child = index.ledger.dataset(&column.dataset)?;
    let ([id], Some("cascade")) = (primary_key(child), link.on_delete.as_deref()) else {
        return None;
    };
    let written = format!("{}.{id}", holder(written)?);
    let field = copy_of(index, value, &End::of_field(&child.id, id), &written)?;
    Some((field, dependent_key(child, id)))
}

/// Where code reads `a.owner.email`, the field that holds `a.owner_id`: that of `a` itself if `a`
/// is saved, or its copy.
fn followed_key(index: &Index, value: &Edge, key: &Text) -> Option<Text> {
    let rows = row_names(value);
    let path = rows.first().filter(|_| rows.len() == 1)?;
    let (row, relation) = path.rsplit_once('.')?;
    let name: Text = format!("{relation}_id").into();
    if saved_row(value).is_some_and(|saved| saved.eq_ignore_ascii_case(row)) {
        return foreign_key(index, value, &End::of_field(&value.to.dataset, &name), key)
            .map(|_| name);
    }
    let written = format!("{row}.{name}");
    let copy = job_edges(index, value).into_iter().find(|copy| {
        copy.transform <= Transform::Cast
            && copy.evidence.first().and_then(|step| step.expression.as_deref())
                == Some(written.as_str())
            && foreign_key(index, value, &copy.from, key).is_some()
    })?;
    only_filled_by(index, copy)
}

/// Code ends the hop where it saves a row.
fn saved_row(edge: &Edge) -> Option<&str> {
    holder(last_expression(edge)?.strip_suffix("()")?)
}

fn is_same_row(index: &Index, value: &Edge, key: &Edge) -> bool {
    let (rows, key_rows) = (row_names(value), row_names(key));
    let first = key.evidence.first().and_then(|step| step.expression.as_deref());
    let is_named = first.is_some_and(is_path);
    if is_looked_up(index, value) || is_looked_up(index, key) {
        return false;
    } else if !rows.is_empty() && !key_rows.is_empty() {
        return rows == key_rows;
    } else if !is_named && let [row] = Vec::from_iter(&rows)[..] {
        return first.is_some_and(|call| hands_over(call, row, key));
    }
    // A bare name is only allowed where a query reads its table once.
    let is_direct = value.evidence.len() == 1 && key.evidence.len() == 1;
    is_named
        && (is_direct
            || rows == key_rows
                && value.evidence.len() == key.evidence.len()
                && !compares_own_fields(index, value))
}

/// Whether a call gives the whole row as the key: `add(owner=row)`, or `row.children.add()`.
fn hands_over(call: &str, row: &str, key: &Edge) -> bool {
    let call = call.to_lowercase();
    let field = key.to.field.as_deref().unwrap_or_default().to_lowercase();
    let argument = format!("{}={row}", field.strip_suffix("_id").unwrap_or(&field));
    let callee = call.split('(').next().unwrap_or_default();
    call.split(['(', ',', ')']).any(|part| part.trim() == argument)
        || holder(callee).and_then(holder) == Some(row)
}

/// Whether the job compares one field of the source with another, as a join to itself does.
fn compares_own_fields(index: &Index, edge: &Edge) -> bool {
    let mut compared = BTreeMap::new();
    for other in job_edges(index, edge) {
        if other.role == Role::Indirect
            && other.from.dataset == edge.from.dataset
            && let Some(step) = other.evidence.last()
            && *compared.entry((step.line, &step.expression)).or_insert(&other.from) != &other.from
        {
            return true;
        }
    }
    false
}

/// The aliases and variables through which an edge reads its value, in lower case.
fn row_names(edge: &Edge) -> BTreeSet<String> {
    let member = format!(".{}", edge.from.field.as_deref().unwrap_or_default()).to_lowercase();
    let mut names = BTreeSet::new();
    for (number, step) in edge.evidence.iter().enumerate() {
        let text = step.expression.as_deref().unwrap_or_default().to_lowercase();
        if is_path(&text) {
            names.extend(holder(&text).map(String::from));
            continue;
        } else if number > 0 && step.transform.is_none() {
            // The call that a value is passed to quotes its other arguments too.
            continue;
        }
        for (at, _) in text.match_indices(&member) {
            if !text[at + member.len()..].starts_with(|c: char| c.is_alphanumeric() || c == '_') {
                // What a call returns has no name, so it is the same row as no other.
                let name = text[..at].rsplit(|c| !is_path_char(c)).next().unwrap_or_default();
                names.insert(if name.is_empty() {
                    step.position().to_string()
                } else {
                    name.into()
                });
            }
        }
    }
    names
}

fn is_path_char(c: char) -> bool {
    c.is_alphanumeric() || "_.[]\"'`$@:*?".contains(c)
}

fn is_path(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_path_char)
}

/// `a.b` for `a.b.c` or `a.b[0]`.
fn holder(path: &str) -> Option<&str> {
    let end = path.rfind(['.', '[']).filter(|&end| end > 0)?;
    Some(path[..end].trim_end_matches('.'))
}
