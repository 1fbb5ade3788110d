//! Eliminates intermediates from the lineage: temporary tables, and dropped tables and columns.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::catalog::{
    Access, Catalog, CatalogGap, ColumnRef, Hop, Link, Origin, TableId, WriteMode,
};
use crate::ledger::{Edge, Event, History, Kind, Role};
use crate::limits;

/// Joins each read of an intermediate to the writes before it, so that no link ends at one.
pub fn eliminate(catalog: &mut Catalog) {
    let mut links = std::mem::take(&mut catalog.links);
    let is_step = |field_ref: ColumnRef| {
        catalog[field_ref.0].is_intermediate() || is_eliminated(catalog, field_ref)
    };
    if !links.iter().any(|link| is_step(link.from) || is_step(link.to)) {
        catalog.links = links;
        return;
    }
    links.sort_by_key(|link| link.time);
    let mut steps = Intermediates::default();
    let mut links = links.into_iter().peekable();
    let mut overwrites = std::mem::take(&mut catalog.overwrites).into_iter().peekable();
    while let Some(time) = links.peek().map(|link| link.time) {
        while let Some((_, field_ref, _)) = overwrites.next_if(|(at, ..)| *at < time) {
            steps.clear_writes(catalog, field_ref);
        }
        let now: Vec<_> =
            std::iter::from_fn(|| overwrites.next_if(|(at, ..)| *at == time)).collect();
        // A statement reads what was there before it, even where it writes the same table.
        let mut resolved = Vec::new();
        let mut read = FxHashSet::default();
        while let Some(link) = links.next_if(|link| link.time == time) {
            let is_formula = now
                .iter()
                .any(|(_, field_ref, mode)| (*field_ref, *mode) == (link.to, WriteMode::Generated));
            if is_formula && is_eliminated(catalog, link.to) {
                steps.generated.entry(link.to).or_default().push(link);
            } else {
                steps.resolve_link(catalog, link, &mut read, &mut resolved);
            }
        }
        for (_, field_ref, _) in now {
            steps.clear_writes(catalog, field_ref);
        }
        for link in resolved {
            if is_eliminated(catalog, link.to) {
                steps.record_write(link)
            } else {
                catalog.links.push(link)
            }
        }
    }
    steps.move_gaps(catalog);
}

#[derive(Default)]
struct Intermediates {
    /// The writes so far to each eliminated column or table.
    writes: FxHashMap<ColumnRef, Vec<Link>>,
    /// The inputs of eliminated generated columns, which are resolved at each read.
    generated: FxHashMap<ColumnRef, Vec<Link>>,
    /// The tables that read each intermediate table.
    readers: FxHashMap<TableId, Vec<TableId>>,
    /// The pairs of which the second has the logic of the first.
    inherited: FxHashSet<(ColumnRef, ColumnRef)>,
}

impl Intermediates {
    fn resolve_link(
        &mut self,
        catalog: &mut Catalog,
        mut link: Link,
        read: &mut FxHashSet<(TableId, TableId)>,
        resolved: &mut Vec<Link>,
    ) {
        if let Some(successor) = replacement_source(catalog, &link) {
            link.from = successor;
        }
        let (step, target) = (link.from.0, link.to.0);
        let is_rebuilt = catalog[step].address.same_place(&catalog[target].address);
        if catalog[step].is_intermediate()
            && (is_rebuilt || link.hop.when.as_deref() != Some(Edge::BACKFILL))
        {
            self.inherit_logic(catalog, (step, None), (target, None));
            self.inherit_logic(catalog, link.from, link.to);
        }
        if catalog[step].is_intermediate() && read.insert((step, target)) {
            self.readers.entry(step).or_default().push(target);
            let rows = self.writes.get(&(step, None)).into_iter().flatten();
            resolved.extend(rows.filter(|rows| link.hop.can_see(&rows.hop)).map(|rows| Link {
                from: rows.from,
                to: (target, None),
                hop: Hop { access: link.hop.access.clone(), ..rows.hop.clone() },
                time: link.time,
            }));
        }
        if let Some(formulas) = self.generated.get(&link.from) {
            for formula in formulas {
                let through = Link { from: formula.from, hop: formula.hop.then(&link.hop), ..link };
                self.join_to_writes(catalog, through, resolved);
            }
        } else {
            self.join_to_writes(catalog, link, resolved);
        }
    }

    /// The ledger lacks the intermediate, so a change to its logic must show in what is made from it.
    fn inherit_logic(&mut self, catalog: &mut Catalog, from: ColumnRef, to: ColumnRef) {
        let source = &catalog[from.0];
        let logic = from.1.map_or(source.logic, |column| source.column(column).logic);
        let Some(logic) = logic.filter(|_| from != to && self.inherited.insert((from, to))) else {
            return;
        };
        let roots = source.roots.iter().filter(|(column, _)| *column == from.1);
        let roots: Vec<_> =
            roots.take(limits::INHERITED_ROOTS).map(|(_, root)| (to.1, root.clone())).collect();
        let target = &mut catalog[to.0];
        target.roots.extend(roots);
        let own = match to.1 {
            Some(column) => &mut target.column_mut(column).logic,
            None => &mut target.logic,
        };
        *own = Some(own.unwrap_or(0).wrapping_add(logic));
    }

    fn clear_writes(&mut self, catalog: &Catalog, (table, column): ColumnRef) {
        match column {
            Some(column) => {
                for field in catalog[table].self_and_members(column) {
                    self.writes.remove(&(table, Some(field)));
                }
            }
            None => self.writes.retain(|field_ref, _| field_ref.0 != table),
        }
    }

    fn join_to_writes(&self, catalog: &mut Catalog, link: Link, resolved: &mut Vec<Link>) {
        if !is_eliminated(catalog, link.from) {
            return resolved.push(link);
        }
        let before = resolved.len();
        if link.from.1.is_some() {
            resolved.extend(compose_with_writes(catalog, &self.writes, &link));
        }
        if resolved.len() == before {
            record_fill_history(catalog, &link);
        }
    }

    fn record_write(&mut self, link: Link) {
        let held = self.writes.entry(link.to).or_default();
        let same = |old: &&mut Link| {
            (old.from, old.hop.transform, &old.hop.when, old.hop.whole)
                == (link.from, link.hop.transform, &link.hop.when, link.hop.whole)
                && Access::is_same_turn(old.hop.access.as_deref(), link.hop.access.as_deref())
        };
        match held.iter_mut().find(same) {
            Some(old) if link.hop.is_better_than(&old.hop) => *old = link,
            Some(old) => {
                old.hop.read_at = old.hop.read_at.max(link.hop.read_at.or(Some(link.time)))
            }
            None => held.push(link),
        }
    }

    /// Copies each gap on an intermediate to the datasets that are derived from it.
    fn move_gaps(&self, catalog: &mut Catalog) {
        let on_intermediate =
            |gap: &CatalogGap| gap.table.is_some_and(|table| catalog[table].is_intermediate());
        let mut moved = Vec::new();
        for open in catalog.gaps.iter().filter(|gap| on_intermediate(gap)) {
            let (mut todo, mut seen) = (Vec::from_iter(open.table), FxHashSet::default());
            while let Some(table) = todo.pop() {
                if catalog[table].is_intermediate() {
                    let readers = self.readers.get(&table).into_iter().flatten();
                    todo.extend(readers.filter(|&&reader| seen.insert(reader)));
                } else {
                    let mut gap = open.gap.clone();
                    gap.affects.clear();
                    moved.push(CatalogGap { gap, table: Some(table), reads: open.reads.clone() });
                }
            }
        }
        catalog.gaps.append(&mut moved);
    }
}

/// A read of a field, joined to the writes that it sees. Whole copies have a link for each member.
pub fn compose_with_writes(
    catalog: &Catalog,
    filled: &FxHashMap<ColumnRef, Vec<Link>>,
    read: &Link,
) -> Vec<Link> {
    let (table, field) = read.from;
    let writes = |field| filled.get(&(table, field)).into_iter().flatten();
    let holders =
        field.into_iter().flat_map(|field| catalog[table].self_and_parents(field).skip(1));
    let around = holders.flat_map(|holder| writes(Some(holder))).filter(|write| !write.hop.whole);
    let members =
        field.filter(|_| !read.hop.whole).map(|field| catalog[table].self_and_members(field));
    let inside = members.into_iter().flatten().skip(1).flat_map(|member| writes(Some(member)));
    let join = |write: &Link| {
        let hop =
            Hop { read_at: write.hop.read_at.or(Some(write.time)), ..write.hop.then(&read.hop) };
        Link { from: write.from, hop, ..*read }
    };
    let all = writes(field).chain(around).chain(inside);
    let is_parameter = catalog[table].origin == Origin::Parameters;
    all.filter(|write| is_parameter || read.hop.can_see(&write.hop)).map(join).collect()
}

fn is_eliminated(catalog: &Catalog, (table, column): ColumnRef) -> bool {
    // Callers write parameters at any time, so those are eliminated in a later pass.
    let table = &catalog[table];
    table.origin != Origin::Parameters
        && (table.is_intermediate() || column.is_some_and(|column| !table.has_column(column)))
}

/// A view over a table that was replaced reads the new table of that name.
fn replacement_source(catalog: &Catalog, link: &Link) -> Option<ColumnRef> {
    let (old, view) = (&catalog[link.from.0], &catalog[link.to.0]);
    if !old.dropped || view.kind != Kind::View || view.is_intermediate() {
        return None;
    }
    let new = catalog.table_at(&old.address).filter(|&new| new != link.to.0)?;
    match link.from.1 {
        Some(field) => {
            let column = old.root_column(field);
            Some((new, Some(catalog[new].find_column(&old.column(column).name)?)))
        }
        None => Some((new, None)),
    }
}

/// Records in a field's history that it was filled from an eliminated field with no source.
fn record_fill_history(catalog: &mut Catalog, link: &Link) {
    let ((table, Some(column)), (target, Some(filled))) = (link.from, link.to) else { return };
    let Some(step) = link.hop.evidence.first() else { return };
    if link.hop.transform.role() == Role::Direct && catalog[table].column(column).members.is_empty()
    {
        let name = format!("{}.{}", catalog[table].address.name, catalog[table].field_path(column));
        let line = History {
            event: Event::Filled,
            from: Some(name.into()),
            to: None,
            at: step.position(),
        };
        let history = &mut catalog[target].column_mut(filled).history;
        if !history.contains(&line) {
            history.push(line);
        }
    }
}
