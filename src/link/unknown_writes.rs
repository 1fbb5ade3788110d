//! Puts the gap of a write whose table is named at run time on each table that it could fill.

use rustc_hash::FxHashSet;

use crate::catalog::{
    Catalog, CatalogGap, NamePattern, Origin, Table, TableId, TableRef, UnknownWrite,
};
use crate::ledger::{Gap, Kind};

pub fn place_gaps(catalog: &mut Catalog) {
    let mut writes = std::mem::take(&mut catalog.unknown_writes);
    if writes.is_empty() {
        return;
    }
    // Each pass of a loop, and each call, reports its writes again.
    let mut seen = FxHashSet::default();
    writes.retain(|write| {
        let sources: Vec<_> = write.sources.iter().map(|source| source.0.clone()).collect();
        seen.insert((write.gap.at.clone(), write.target.0.clone(), write.columns.clone(), sources))
    });
    let links = catalog.links.iter().filter(|link| link.from.0 != link.to.0);
    let filled: FxHashSet<_> = links.map(|link| link.to.0).collect();
    let placed: FxHashSet<_> =
        catalog.gaps.iter().filter_map(|old| Some((old.table?, &old.gap.at))).collect();
    let (mut gaps, mut scoped, mut open) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
    for write in &writes {
        let UnknownWrite { target, columns, sources, gap, .. } = write;
        // Nothing narrows such a copy down, so its own gap stays in every answer. It names only
        // the tables that have no other source.
        let is_open =
            target.fits_any() && columns.is_empty() && sources.iter().any(NamePattern::fits_any);
        let tables = || catalog.ids().filter(|&id| is_in_system(catalog, id, write));
        let targets = tables()
            .filter(|&id| could_fill(catalog, write, id) && !(is_open && filled.contains(&id)))
            .filter(|&id| !placed.contains(&(id, &gap.at)));
        let message = "this writes a table whose name is built at run time, and it may be this one";
        let on_target = Gap { message: message.into(), ..gap.clone() };
        let before = gaps.len();
        gaps.extend(targets.map(|id| CatalogGap {
            gap: on_target.clone(),
            table: Some(id),
            reads: Vec::new(),
        }));
        if is_open || gaps.len() == before {
            open.insert(&gap.at);
            continue;
        }
        scoped.insert(&gap.at);
        let is_read = |id: &TableId| {
            sources.iter().any(|source| !source.is_known() && source.fits(&catalog[*id]))
        };
        let reads: Vec<_> = tables().filter(is_read).map(TableRef::Known).collect();
        if !reads.is_empty() {
            gaps.push(CatalogGap { gap: gap.clone(), table: None, reads });
        }
    }
    catalog.gaps.retain(|old| {
        let is_replaced = scoped.contains(&old.gap.at) && !open.contains(&old.gap.at);
        !(is_replaced
            && old.table.is_none()
            && old.reads.is_empty()
            && old.gap.message == writes[0].gap.message)
    });
    catalog.gaps.append(&mut gaps);
}

fn is_in_system(catalog: &Catalog, id: TableId, write: &UnknownWrite) -> bool {
    catalog[id].address.system == write.system && !catalog[id].is_intermediate()
}

fn could_fill(catalog: &Catalog, write: &UnknownWrite, id: TableId) -> bool {
    let table = &catalog[id];
    let has_columns = || {
        table.unlisted.is_some()
            || write.columns.iter().all(|name| table.find_column(name).is_some())
    };
    // A table that is only read is filled outside the repository, unless its name says otherwise.
    let is_own = table.origin == Origin::Defined || !write.target.fits_any();
    table.kind == Kind::Table
        && is_own
        && write.target.fits(table)
        && has_columns()
        && !write.metadata.contains(&TableRef::Known(id))
        && !write
            .sources
            .iter()
            .any(|source| source.is_known() && source.fits(table) && is_exact(source, table))
}

/// Whether a name leaves out no schema that the table has.
fn is_exact(name: &NamePattern, table: &Table) -> bool {
    name.0.len() >= table.address.name.parts().len().min(2)
}
