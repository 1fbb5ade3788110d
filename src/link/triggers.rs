//! A write that an INSTEAD OF trigger replaces reaches the trigger, and perhaps not the table.

use crate::catalog::{Catalog, Link};
use crate::ledger::{Class, Kind, RemovalKind};

pub fn cap_replaced_writes(catalog: &mut Catalog) {
    let mut links = std::mem::take(&mut catalog.links);
    for Link { from, to, hop, .. } in &mut links {
        let Some(triggers) = catalog.instead_of_triggers.get(&to.0) else { continue };
        // A view's query and a generated column's expression do not fire triggers.
        let is_definition =
            catalog[to.0].kind != Kind::Table || (from.0 == to.0 && hop.by.is_none());
        if !is_definition && !hop.by.as_ref().is_some_and(|by| triggers.contains(by)) {
            hop.class = hop.class.min(Class::Inferred);
        }
    }
    catalog.links = links;
}

/// Where a trigger runs in place of a delete, only the trigger's own deletes remove rows.
pub fn drop_replaced_deletes(catalog: &mut Catalog) {
    for (table, triggers) in std::mem::take(&mut catalog.instead_of_deletes) {
        catalog[table].lifecycle.retain(|removal| {
            removal.kind != RemovalKind::Delete
                || removal.by.as_ref().is_some_and(|by| triggers.contains(by))
        });
    }
}
