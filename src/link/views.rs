//! What is written to a simple view, or to a table that only forwards its rows, is stored in the table under it.

use rustc_hash::FxHashMap;

use crate::catalog::{Catalog, ColumnRef, Link, TableId, TableRef};

/// How many views may stand on each other.
const MAX_DEPTH: usize = 32;

pub fn redirect_writes(catalog: &mut Catalog) {
    // A view's own query is the first thing that is written to it.
    let mut defined_at = FxHashMap::default();
    let (mut shown, mut writes) = (FxHashMap::default(), Vec::new());
    for (index, Link { from, to, hop, time }) in catalog.links.iter().enumerate() {
        if catalog[to.0].base.is_none() {
            continue;
        }
        if defined_at.entry(to.0).or_insert(time) != &time {
            writes.push(index);
        } else if hop.transform.is_identity() {
            shown.insert(*to, *from);
        }
    }
    for index in writes {
        let mut to = catalog.links[index].to;
        for _ in 0..MAX_DEPTH {
            let Some(under) = stored_in(catalog, &shown, to) else { break };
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
    match catalog[view].base.as_ref()? {
        TableRef::Known(id) => Some(*id),
        TableRef::Assumed(address) => catalog.table_at(address),
        TableRef::New => None,
    }
}

/// `shown` has the column of its table that each column of a view is.
fn stored_in(
    catalog: &Catalog,
    shown: &FxHashMap<ColumnRef, ColumnRef>,
    (view, column): ColumnRef,
) -> Option<ColumnRef> {
    let table =
        base_of(catalog, view).filter(|_| !catalog.instead_of_triggers.contains_key(&view))?;
    let Some(column) = column else { return Some((table, None)) };
    shown.get(&(view, Some(catalog[view].root_column(column)))).copied()
}
