//! What is written to a simple view, or to a table that only forwards its rows, is stored in the table under it.

use rustc_hash::FxHashMap;

use crate::catalog::{Catalog, ColumnRef, TableId, TableRef};

/// How many views may stand on each other.
const MAX_DEPTH: usize = 32;

pub fn redirect_writes(catalog: &mut Catalog) {
    // A view's own query is the first thing that is written to it.
    let mut defined_at = FxHashMap::default();
    for index in 0..catalog.links.len() {
        let (mut to, time) = (catalog.links[index].to, catalog.links[index].time);
        if catalog[to.0].base.is_none() || *defined_at.entry(to.0).or_insert(time) == time {
            continue;
        }
        for _ in 0..MAX_DEPTH {
            let Some(under) = stored_in(catalog, to) else { break };
            to = under;
        }
        catalog.links[index].to = to;
    }
    for view in catalog.ids() {
        if let Some(table) =
            base_of(catalog, view).filter(|_| !catalog.instead_of_deletes.contains_key(&view))
        {
            let removals = std::mem::take(&mut catalog[view].lifecycle);
            catalog[table].lifecycle.extend(removals);
        }
    }
}

fn base_of(catalog: &Catalog, view: TableId) -> Option<TableId> {
    match &catalog[view].base.as_ref()?.table {
        TableRef::Known(id) => Some(*id),
        TableRef::Assumed(address) => catalog.table_at(address),
        TableRef::New => None,
    }
}

fn stored_in(catalog: &mut Catalog, (view, column): ColumnRef) -> Option<ColumnRef> {
    let table =
        base_of(catalog, view).filter(|_| !catalog.instead_of_triggers.contains_key(&view))?;
    let Some(column) = column else { return Some((table, None)) };
    let own = &catalog[view].column(catalog[view].root_column(column)).name;
    let (_, name) =
        catalog[view].base.as_ref()?.columns.iter().find(|(shown, _)| shown == own)?.clone();
    let under = &mut catalog[table];
    let found = under.find_column(&name).or_else(|| under.find_renamed_from(&name));
    Some((table, Some(found.unwrap_or_else(|| under.find_or_add_column(&name)))))
}
