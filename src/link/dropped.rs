//! Finds the statements that use a table after it was dropped or renamed.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::catalog::{
    Catalog, CatalogGap, DroppedName, Moment, Origin, TableRef, TableUse, Timeline,
};
use crate::ledger::{FaultKind, Gap, GapCode};

pub fn report_uses(catalog: &mut Catalog) {
    let timeline = std::mem::take(&mut catalog.timeline);
    let mut by_name = FxHashMap::<_, Vec<_>>::default();
    for dropped in &timeline.drops {
        by_name.entry(dropped.address.path.last().folded_hash()).or_default().push(dropped);
    }
    // A drop under a condition that only the database can decide has such a gap.
    let guessed: FxHashSet<_> = (catalog.gaps.iter())
        .filter(|open| open.gap.code == GapCode::Dynamic)
        .filter_map(|open| Some((open.table?, &open.gap.at)))
        .collect();
    let mut gaps = Vec::new();
    for (used, moment, written) in &timeline.uses {
        let Some(drops) = by_name.get(&used.name.last().folded_hash()) else { continue };
        let paths = used.namespace.candidate_paths(&used.name);
        let is_meant = |dropped: &&&DroppedName| {
            dropped.address.system == used.namespace.system
                && paths.contains(&dropped.address.path)
                && comes_before(&timeline, dropped, used, *moment)
        };
        let Some(dropped) = drops.iter().rfind(is_meant) else { continue };
        if is_there(catalog, used) {
            continue;
        }
        let unfollowed = dropped.moment.script.and_then(|id| timeline.last_unfollowed.get(&id));
        let is_certain = used.is_certain
            && dropped.table.is_some_and(|id| !guessed.contains(&(id, &dropped.at)))
            && unfollowed.is_none_or(|&time| time < dropped.moment.time)
            && paths.len() == 1;
        let gap = gap(catalog, used, dropped);
        let name = dropped.address.name.to_string().into();
        let gap = gap.with_fault(FaultKind::MissingDataset, Some(name), is_certain);
        gaps.push(CatalogGap { gap, table: *written, reads: Vec::new() });
    }
    catalog.gaps.append(&mut gaps);
}

/// A script's statements run in order, and everything else runs after the migrations. Two other
/// scripts may run in any order.
fn comes_before(timeline: &Timeline, dropped: &DroppedName, used: &TableUse, at: Moment) -> bool {
    match dropped.moment.script {
        Some(own) if at.script == Some(own) => dropped.moment.time < at.time && !used.was_defined,
        Some(other) => timeline.histories.contains(&other),
        None => false,
    }
}

/// Whether anything that may have this name is defined in the end.
fn is_there(catalog: &Catalog, TableUse { namespace, name, .. }: &TableUse) -> bool {
    let found = catalog.find(namespace, name);
    let TableRef::Known(id) = found.table else { return !found.ambiguous.is_empty() };
    let (table, paths) = (&catalog[id], namespace.candidate_paths(name));
    let fits = |address, origin| namespace.match_rank(name, &paths, address, origin).is_some();
    table.synonyms.iter().any(|address| fits(address, Origin::Defined))
        || table.origin != Origin::Assumed && fits(&table.address, table.origin)
}

fn gap(catalog: &Catalog, used: &TableUse, dropped: &DroppedName) -> Gap {
    let (name, at) = (&dropped.address.name, &dropped.at);
    let successor = dropped.table.map(|id| &catalog[id]).filter(|table| !table.dropped);
    let (verb, next) = match successor {
        Some(table) => ("renamed", format!("it is now called `{}`", table.address.name)),
        None => (
            if dropped.is_rename { "renamed" } else { "dropped" },
            format!("see {at}, and remove this or use the table that replaces it"),
        ),
    };
    Gap::new(GapCode::Unresolved, used.at.clone(), format!("the table {name} was {verb}"), next)
}
