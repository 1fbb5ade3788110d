//! Merges the lineage of a node's variants into that of its first rendering.

use rustc_hash::FxHashSet;

use crate::catalog::{Column, Flow, TableRef, Write};
use crate::ledger::outline::Root;
use crate::ledger::{Aspect, Class, Fingerprint, Text};
use crate::sql::DerivedTable;

fn flow_key(flow: &Flow) -> impl Eq + std::hash::Hash + use<> {
    let table = match &flow.table {
        TableRef::Known(id) => (Some(*id), None),
        TableRef::Assumed(address) => (None, Some(address.path.clone())),
        TableRef::New => (None, None),
    };
    (table, flow.from.clone(), flow.to.clone(), flow.hop.transform)
}

/// Adds the columns and flows that only `other` has, marked with `when`. True if it adds a flow.
pub fn overlay(derived: &mut DerivedTable, other: DerivedTable, when: &Text, class: Class) -> bool {
    let ours: FxHashSet<_> = derived.write.flows.iter().map(flow_key).collect();
    let before = derived.write.flows.len();
    for column in other.table.listed_columns() {
        if derived.table.find_column(&column.name).is_none() {
            derived.table.add_column(Column { may_be_absent: true, ..column.clone() });
        }
    }
    add_logic(derived, &other.write, when);
    for mut flow in other.write.flows.into_iter().filter(|flow| !ours.contains(&flow_key(flow))) {
        flow.hop.when = Some(when.clone());
        flow.hop.class = flow.hop.class.min(class);
        derived.write.flows.push(flow);
    }
    let opened: FxHashSet<_> =
        derived.write.stars.iter().flat_map(|opening| &opening.flows).map(flow_key).collect();
    let more = other
        .write
        .stars
        .into_iter()
        .flat_map(|opening| opening.flows)
        .filter(|flow| !opened.contains(&flow_key(flow)));
    if let Some(opening) = derived.write.stars.first_mut() {
        for mut flow in more {
            flow.hop.when = Some(when.clone());
            flow.hop.class = flow.hop.class.min(class);
            opening.flows.push(flow);
        }
    }
    derived.gaps.extend(other.gaps);
    derived.facts.extend(other.facts);
    derived.write.flows.len() > before
}

/// Merges two variants of an undecided condition. A flow that only one has becomes inferred.
/// True if they differ.
pub fn overlay_undecided(derived: &mut DerivedTable, mut other: DerivedTable, when: &Text) -> bool {
    let theirs: FxHashSet<_> = other.write.all_flows().map(flow_key).collect();
    let mut differs = false;
    for flow in derived.write.flows_mut().filter(|flow| !theirs.contains(&flow_key(flow))) {
        flow.hop.when = Some(when.clone());
        flow.hop.class = flow.hop.class.min(Class::Inferred);
        differs = true;
    }
    // The other variant may name columns that do not exist, so its gaps are dropped.
    other.gaps.clear();
    overlay(derived, other, when, Class::Inferred) || differs
}

/// Keeps the digests in which a variant differs, so that a change to that variant alone is seen.
fn add_logic(derived: &mut DerivedTable, other: &Write, when: &Text) {
    let ours: FxHashSet<_> = derived.write.logic.iter().collect();
    let table = &mut derived.table;
    for (name, digest) in other.logic.iter().filter(|logic| !ours.contains(logic)) {
        let column = name.as_ref().map(|name| table.find_or_add_column(name));
        let field = column.map(|column| table.field_path(column));
        let is_known = |known: &Fingerprint| (&known.field, known.digest) == (&field, *digest);
        if !table.fingerprints.iter().any(is_known) {
            let logic = Fingerprint::new(Aspect::Logic, Some(when.clone()), *digest);
            table.fingerprints.push(Fingerprint { field: field.clone(), ..logic });
            let root = Root::of(other.outline.as_ref(), field.as_ref(), *digest);
            table
                .roots
                .extend(root.map(|root| (column, Root { when: Some(when.clone()), ..root })));
        }
    }
}
