//! Finds the fields of a copy's row that hold values of the same row of the origin.
//!
//! An edge names columns and not rows, so its evidence must show that two values were read from one
//! row: `m.id` and `p.email` may be two people, although both come from one table.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::index::{Direction, Index};
use crate::ledger::{ConstraintKind, Dataset, Edge, End, Role, Text, Transform};

/// For each such field, the origin's field whose value it holds.
pub type RowKeys = BTreeMap<Text, Text>;

/// The fields by which a delete or a foreign key may find the origin's row.
pub fn of_origin(origin: &Dataset, value: &End) -> RowKeys {
    let is_unique = |kind| matches!(kind, ConstraintKind::PrimaryKey | ConstraintKind::Unique);
    let keys = origin.constraints.iter().filter(|key| is_unique(key.kind));
    let deleted_by = origin.lifecycle.iter().flat_map(|removal| &removal.fields);
    let names = keys.flat_map(|key| &key.fields).chain(deleted_by).chain(&value.field);
    names.map(|name| (name.clone(), name.clone())).collect()
}

/// The keys of the row that `edge` writes, given those of the row that it reads.
pub fn after(index: &Index, edge: &Edge, source_keys: &RowKeys) -> RowKeys {
    let mut keys = RowKeys::new();
    if matches!(edge.transform, Transform::Aggregate | Transform::Window) {
        return keys;
    }
    for (name, held) in source_keys {
        for other in index.field_edges(&edge.from.dataset, Some(name), Direction::Down) {
            if !is_same_job(edge, other) {
                continue;
            } else if std::ptr::eq(*other, edge) && edge.transform <= Transform::Cast {
                keys.extend(edge.to.field.clone().map(|field| (field, held.clone())));
                continue;
            }
            let copy = match other.transform {
                Transform::Join | Transform::Filter => joined_copy(index, edge, other),
                Transform::Copy | Transform::Rename | Transform::Cast => {
                    is_same_row(index, edge, other).then_some(*other)
                }
                _ => None,
            };
            if let Some(copy) = copy
                && let Some(field) = &copy.to.field
                && is_only_source(index, copy, field)
            {
                keys.insert(field.clone(), held.clone());
            }
        }
    }
    keys
}

/// Whether an edge within one table stays in its row.
pub fn stays_in_row(index: &Index, edge: &Edge) -> bool {
    if matches!(edge.transform, Transform::Aggregate | Transform::Window) {
        return false;
    }
    // Code ends the hop where it saves a row.
    let saved = last_expression(edge).and_then(|call| call.strip_suffix("()")).and_then(holder);
    match saved {
        Some(row) => row_names(edge) == BTreeSet::from([row.to_lowercase()]),
        None if edge.evidence.len() > 1 => false,
        None => row_names(edge).is_empty() || !compares_own_fields(index, edge),
    }
}

/// The two sides of the step, if it only says that two plain values are equal.
pub fn equality(edge: &Edge) -> Option<(&str, &str)> {
    let mut texts = edge.evidence.iter().filter_map(|step| step.expression.as_deref());
    texts.find_map(|text| {
        let (left, right) = text.split_once(" = ").or(text.split_once(" == "))?;
        (is_path(left) && is_path(right)).then_some((left, right))
    })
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

fn is_only_source(index: &Index, copy: &Edge, field: &str) -> bool {
    let all = index.field_edges(&copy.to.dataset, Some(field), Direction::Up).iter();
    all.filter(|other| is_same_job(copy, other)).all(|other| std::ptr::eq(*other, copy))
}

/// The edge that copies another table's column which `join` makes equal to a key of the value's row.
fn joined_copy<'l>(index: &Index<'l>, value: &Edge, join: &Edge) -> Option<&'l Edge> {
    let (left, right) = equality(join)?;
    let rows = row_names(value);
    let is_own = |side: &str| holder(side).is_some_and(|row| rows.contains(&row.to_lowercase()));
    let far = match (is_own(left), is_own(right)) {
        (true, false) => right,
        (false, true) => left,
        _ => return None,
    };
    let all = job_edges(index, value);
    let is_joined = |copy: &Edge| {
        all.iter().any(|other| other.from == copy.from && equality(other) == Some((left, right)))
    };
    all.iter().copied().find(|copy| {
        copy.transform <= Transform::Cast
            && copy.from.dataset != value.from.dataset
            && last_expression(copy) == Some(far)
            && is_joined(copy)
    })
}

fn is_same_row(index: &Index, value: &Edge, key: &Edge) -> bool {
    let (rows, key_rows) = (row_names(value), row_names(key));
    let first = key.evidence.first().and_then(|step| step.expression.as_deref());
    let is_named = first.is_some_and(is_path);
    if !rows.is_empty() && !key_rows.is_empty() {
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
