//! Finds the fields that a personal value is copied from, whatever they are called.

use rustc_hash::{FxHashMap, FxHashSet};

use super::names;
use crate::analysis::index::{Direction, Index};
use crate::analysis::metadata::{self, Metadata, PII};
use crate::analysis::types::{self, TypeFamily};
use crate::ledger::{Class, ConstraintKind, Edge, End, Kind, Role, Transform};

/// Each field upstream of the `named` ones, with the named field that it is copied to.
pub fn sources(index: &Index, named: &[End]) -> FxHashMap<End, End> {
    let mut found = FxHashMap::default();
    let mut seen: FxHashSet<_> = named.iter().cloned().collect();
    for start in named {
        let mut todo = vec![start.clone()];
        while let Some(end) = todo.pop() {
            let Some(field) = &end.field else { continue };
            for edge in index.value_edges(&end.dataset, field, Direction::Up) {
                let source = Direction::Up.follow(edge, Some(field));
                if !is_same_member(edge, field, &source)
                    || !carries_value(index, edge, &source)
                    || !may_be_personal(index, &source)
                    || !seen.insert(source.clone())
                {
                    continue;
                }
                found.insert(source.clone(), start.clone());
                // A document holds the value, but what else fills the document does not.
                if edge.transform != Transform::Extract {
                    todo.push(source);
                }
            }
        }
    }
    found
}

/// An edge into a whole document says nothing of one member, unless it keeps the members apart.
fn is_same_member(edge: &Edge, field: &str, source: &End) -> bool {
    match edge.to.field.as_deref().and_then(|whole| field.strip_prefix(whole)) {
        Some(member) => source.field.as_deref().is_some_and(|own| own.ends_with(member)),
        None => true,
    }
}

fn family(index: &Index, end: &End) -> Option<TypeFamily> {
    types::family(metadata::field(index.ledger, end)?.data_type.as_deref()?)
}

/// Whether the source is the value or a part of it, and not just something used to make it.
fn carries_value(index: &Index, edge: &Edge, source: &End) -> bool {
    if edge.role != Role::Direct || edge.class == Class::Unknown {
        return false;
    } else if edge.transform <= Transform::Default && edge.class >= Class::Declared {
        return true;
    }
    let field = edge.to.field.as_deref().unwrap_or_default();
    let is_alone = index.sources(&edge.to.dataset, field).all(|other| other.from == edge.from);
    let is_text = family(index, source).is_none_or(|family| family == TypeFamily::Text);
    // The other arguments of a hash or a cipher are its salt or its key.
    let is_part = is_text && edge.class >= Class::Declared && !edge.transform.may_use_secret();
    // A row's key that is written into a text says which row it is about, and is no part of a person.
    let keys =
        index.ledger.dataset(&source.dataset).into_iter().flat_map(|dataset| &dataset.constraints);
    let is_key = keys
        .filter(|key| key.kind != ConstraintKind::Unique && key.kind != ConstraintKind::Check)
        .any(|key| key.fields.iter().any(|own| Some(own) == source.field.as_ref()));
    (is_alone || is_part) && !(is_key && family(index, source) != Some(TypeFamily::Text))
}

fn may_be_personal(index: &Index, end: &End) -> bool {
    let Some(dataset) = index.ledger.dataset(&end.dataset) else { return false };
    let Some(field) = end.field.as_ref().and_then(|name| dataset.field(name)) else { return false };
    // A request stores nothing, a cache's one field holds anything, and a tag settles the matter.
    !matches!(dataset.kind, Kind::Endpoint | Kind::Cache | Kind::Log)
        && !Metadata::from(dataset).is_marked_not_personal()
        && Metadata::from(field).is_tagged(PII).is_none()
        && !names::is_code_table(dataset)
        && names::may_hold_free_value(field)
}
