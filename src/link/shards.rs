//! A table whose name ends in `*` stands for all those whose names start as it does.

use crate::catalog::{Catalog, Hop, Origin, StarLink, TableId};
use crate::ledger::{Class, Evidence, Transform};

pub fn connect(catalog: &mut Catalog) {
    for all in catalog.ids().filter(|&id| catalog[id].origin == Origin::Assumed).collect::<Vec<_>>()
    {
        let wanted = &catalog[all].address;
        let Some(start) = wanted.path.last().text().strip_suffix('*').filter(|_| !wanted.is_file())
        else {
            continue;
        };
        let is_shard = |&id: &TableId| {
            let table = &catalog[id];
            let mut qualifiers = table
                .address
                .path
                .qualifiers()
                .iter()
                .rev()
                .zip(wanted.path.qualifiers().iter().rev());
            table.origin == Origin::Defined
                && !table.dropped
                && table.address.system == wanted.system
                && table.address.path.last().text().starts_with(start)
                && table.address.path.qualifiers().is_empty() == wanted.path.qualifiers().is_empty()
                && qualifiers.all(|(a, b)| a == b)
        };
        // A condition on the suffix may leave a shard out.
        let source = |id: TableId| {
            let evidence = vec![Evidence::at(catalog[id].at.clone()?)];
            Some(((id, None), Hop::new(Transform::Copy, Class::Inferred, evidence)))
        };
        let sources: Vec<_> = catalog.ids().filter(is_shard).filter_map(source).collect();
        if !sources.is_empty() {
            catalog.stars.push(StarLink { to: all, except: Vec::new(), sources, time: 0 });
        }
    }
}
