//! Gives the logic of the SQL that code runs to the datasets that its results reach.

use std::collections::BTreeSet;

use crate::catalog::{Catalog, Link};
use crate::ledger::{Aspect, Fingerprint};

/// Each digest counts once, however many paths through the code carry it.
pub fn record(catalog: &mut Catalog, links: &[Link]) {
    let mut seen = BTreeSet::new();
    for link in links {
        let Some(query) = &link.hop.query else { continue };
        let (target, column) = link.to;
        let of_column = query.column.iter().map(|logic| (column, logic));
        for (column, (digest, root)) in of_column.chain([(None, &query.rows)]) {
            let table = &mut catalog[target];
            let field = column.map(|column| table.field_path(column));
            if seen.insert((target.0, field.clone(), *digest)) {
                let fingerprint = Fingerprint::new(Aspect::Logic, None, *digest);
                table.fingerprints.push(Fingerprint { field, ..fingerprint });
                table.roots.extend(root.clone().map(|root| (column, root)));
            }
        }
    }
}
