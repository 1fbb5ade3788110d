//! Connects partitions and child tables to their parents, but only where data flows through them.
//! Connecting them all would bury every partitioned table under its own partitions.

use rustc_hash::FxHashSet;

use crate::catalog::{Catalog, Hop, Link, TableId};
use crate::ledger::{Class, Evidence, Transform};

pub fn connect(catalog: &mut Catalog) {
    let families = catalog.ids().flat_map(|id| catalog[id].children.iter().map(move |&c| (id, c)));
    let pairs: Vec<_> = families
        .filter(|&(a, b)| !catalog[a].is_intermediate() && !catalog[b].is_intermediate())
        .collect();
    if pairs.is_empty() {
        return;
    }
    let crossing = || catalog.links.iter().filter(|link| link.from.0 != link.to.0);
    let routed: FxHashSet<_> = crossing().map(|link| link.to.0).collect();
    let mut written = routed.clone();
    let read: FxHashSet<_> = crossing().map(|link| link.from.0).collect();
    // Children come after their parents, so one pass from the end reaches every ancestor.
    for &(parent, child) in pairs.iter().rev() {
        if written.contains(&child) {
            written.insert(parent);
            link_columns(catalog, child, parent, child);
        }
        // Rows never move between siblings, so only what is written to the parent itself counts.
        if read.contains(&child) && catalog[child].is_partition && routed.contains(&parent) {
            link_columns(catalog, parent, child, child);
        }
    }
}

fn link_columns(catalog: &mut Catalog, from: TableId, to: TableId, child: TableId) {
    let Some(at) = catalog[child].at.clone() else { return };
    for column in catalog[from].present_columns() {
        if let Some(counterpart) = catalog[to].find_column(&catalog[from].column(column).name) {
            let hop = Hop::new(Transform::Copy, Class::Verified, vec![Evidence::at(at.clone())]);
            catalog.links.push(Link {
                from: (from, Some(column)),
                to: (to, Some(counterpart)),
                hop,
                time: 0,
            });
        }
    }
}
