//! Expands `*` over tables whose columns are unknown. A column that anything names is propagated
//! backward to the table that must hold it, and forward to every table that selects `*` from there.

use rustc_hash::{FxHashMap, FxHashSet};

use super::members::MemberPropagator;
use crate::catalog::{
    Catalog, CatalogGap, ColumnId, ColumnRef, Hop, Link, Name, Presence, StarLink, TableId,
    TableRef,
};
use crate::ledger::{Class, Event, Gap, GapCode, Kind};

pub fn expand(catalog: &mut Catalog) {
    let stars = std::mem::take(&mut catalog.stars);
    let mut expander = StarExpander::new(catalog, &stars);
    let mut members = MemberPropagator::new(expander.catalog);
    // Stars and nested fields can each find columns that the other must propagate.
    loop {
        expander.propagate();
        let named = members.propagate(expander.catalog);
        for (table, column) in named {
            expander.enqueue(table, column);
        }
        if expander.todo.is_empty() {
            break;
        }
    }
    expander.propagate_candidates();
    expander.report_ambiguities();
    members.propagate(catalog);
    catalog.stars = stars;
    expand_whole_rows(catalog);
}

struct StarExpander<'a> {
    catalog: &'a mut Catalog,
    stars: &'a [StarLink],
    /// Indexes into `stars`, by the table that they fill and by each table that they read whole.
    incoming: FxHashMap<TableId, Vec<usize>>,
    outgoing: FxHashMap<TableId, Vec<usize>>,
    todo: Vec<(TableId, ColumnId)>,
    seen: FxHashSet<(TableId, ColumnId)>,
    /// Columns that exist only as possible meanings of an ambiguous name.
    candidates: Vec<(TableId, ColumnId)>,
    /// The highest class for links that are made for the columns in `todo`.
    class: Class,
    /// Columns whose star is known.
    linked: FxHashSet<(usize, ColumnId)>,
    /// Columns that any of several stars could carry.
    ambiguous: Vec<(TableId, ColumnId, Vec<usize>)>,
}

impl<'a> StarExpander<'a> {
    fn new(catalog: &'a mut Catalog, stars: &'a [StarLink]) -> Self {
        let mut into = FxHashMap::<_, Vec<_>>::default();
        let mut out_of = FxHashMap::<_, Vec<_>>::default();
        for (index, star) in stars.iter().enumerate() {
            into.entry(star.to).or_default().push(index);
            for ((table, _), _) in star.sources.iter().filter(|((_, column), _)| column.is_none()) {
                out_of.entry(*table).or_default().push(index);
            }
        }
        let involved = catalog.ids().filter(|id| into.contains_key(id) || out_of.contains_key(id));
        let mut todo: Vec<_> = involved
            .flat_map(|id| {
                catalog[id].present_columns().into_iter().map(move |column| (id, column))
            })
            .collect();
        let mut guessed = FxHashSet::default();
        let mut sure = FxHashSet::default();
        if catalog.links.iter().any(|link| link.hop.class == Class::Unknown) && !todo.is_empty() {
            for link in &catalog.links {
                let root =
                    |(table, field): ColumnRef| Some((table, catalog[table].root_column(field?)));
                sure.extend(root(link.to));
                if link.hop.class == Class::Unknown {
                    guessed.extend(root(link.from));
                } else {
                    sure.extend(root(link.from));
                }
            }
        }
        let is_candidate = |key: &mut (TableId, ColumnId)| {
            let column = catalog[key.0].column(key.1);
            guessed.contains(key)
                && !sure.contains(key)
                && column.presence == Presence::Used
                && column.sites.is_empty()
                && column.at.is_none()
        };
        let candidates = todo.extract_if(.., is_candidate).collect();
        let seen = todo.iter().copied().collect();
        Self {
            catalog,
            stars,
            incoming: into,
            outgoing: out_of,
            todo,
            seen,
            candidates,
            class: Class::Verified,
            linked: FxHashSet::default(),
            ambiguous: Vec::new(),
        }
    }

    fn propagate(&mut self) {
        while let Some((table, column)) = self.todo.pop() {
            self.propagate_backward(table, column);
            self.propagate_forward(table, column);
        }
    }

    /// Propagates the candidates backward with class `Unknown`, since they may not exist.
    fn propagate_candidates(&mut self) {
        self.class = Class::Unknown;
        for (table, column) in std::mem::take(&mut self.candidates) {
            if self.seen.insert((table, column)) {
                self.todo.push((table, column));
            }
        }
        while let Some((table, column)) = self.todo.pop() {
            self.propagate_backward(table, column);
        }
    }

    fn propagate_backward(&mut self, table: TableId, column: ColumnId) {
        if self.catalog[table].column(column).presence != Presence::Used {
            return;
        }
        let name = &self.catalog[table].column(column).name;
        let mut possible = self.incoming.get(&table).cloned().unwrap_or_default();
        possible.retain(|&star| {
            !self.stars[star].except.iter().any(|except| except.eq_ignore_case(name))
        });
        // Stars of one statement are alternatives. Each statement fills the column on its own.
        for alternatives in possible.chunk_by(|&a, &b| self.stars[a].time == self.stars[b].time) {
            match alternatives {
                [star] => self.link_through_star(*star, column, self.class),
                _ => self.ambiguous.push((table, column, alternatives.to_vec())),
            }
        }
    }

    fn propagate_forward(&mut self, table: TableId, column: ColumnId) {
        let name = self.catalog[table].column(column).name.clone();
        for index in self.outgoing.get(&table).cloned().unwrap_or_default() {
            let star = &self.stars[index];
            let target = &mut self.catalog[star.to];
            if star.except.iter().any(|except| except.eq_ignore_case(&name)) {
                continue;
            }
            let carried =
                target.find_renamed_from(&name).unwrap_or_else(|| target.find_or_add_column(&name));
            if target.column(carried).presence == Presence::Used && target.has_column(carried) {
                self.link_through_star(index, carried, Class::Verified);
                self.enqueue(star.to, carried);
            }
        }
    }

    fn link_through_star(&mut self, index: usize, column: ColumnId, class: Class) {
        if !self.linked.insert((index, column)) {
            return;
        }
        let star = &self.stars[index];
        // The star made the column under the name that it had first.
        let carried = self.catalog[star.to].column(column);
        let renamed = carried.history.iter().find(|line| line.event == Event::Renamed);
        let name =
            renamed.and_then(|line| line.from.clone()).map_or(carried.name.clone(), Name::new);
        for &((table, holder), ref hop) in &star.sources {
            let from = match holder {
                _ if hop.whole && !hop.carries_member(&name) => continue,
                Some(holder) if hop.whole => {
                    self.catalog[table].find_or_add_member(holder, std::slice::from_ref(&name))
                }
                Some(holder) => holder,
                None => self.catalog[table].find_or_add_column(&name),
            };
            let hop = Hop { class: hop.class.min(class), except: Vec::new(), ..hop.clone() };
            let to = (star.to, Some(column));
            self.catalog.links.push(Link { from: (table, Some(from)), to, hop, time: star.time });
            self.enqueue(table, from);
        }
    }

    fn enqueue(&mut self, table: TableId, column: ColumnId) {
        if self.seen.insert((table, column)) {
            self.todo.push((table, column));
        }
    }

    /// For each column that is still ambiguous, adds a gap and an `Unknown` link through each star.
    fn report_ambiguities(&mut self) {
        for (table, column, alternatives) in std::mem::take(&mut self.ambiguous) {
            if alternatives.iter().any(|&star| self.linked.contains(&(star, column))) {
                continue;
            }
            let sources = alternatives.iter().flat_map(|&star| &self.stars[star].sources);
            let Some(step) = sources.clone().find_map(|(_, hop)| hop.evidence.last()) else {
                continue;
            };
            let mut reads: Vec<_> = sources.map(|((table, _), _)| *table).collect();
            reads.dedup();
            let names: Vec<_> =
                reads.iter().map(|&id| self.catalog[id].address.name.to_string()).collect();
            let name = self.catalog[table].column(column).name.text().clone();
            let message = format!("`{name}` may come through the `*` of {}", names.join(" or of "));
            let mut gap = Gap::new(GapCode::Ambiguous, step.position(), message, "name the column");
            if let Some(why) = reads.iter().find_map(|&id| self.catalog[id].unlisted.as_ref()) {
                gap.cause = why.cause.clone();
                gap.next = why.next.clone();
            }
            gap.field = Some(name.clone());
            gap.affects = vec![name];
            self.catalog.gaps.push(CatalogGap {
                gap,
                table: Some(table),
                reads: reads.into_iter().map(TableRef::Known).collect(),
            });
            for star in alternatives {
                self.link_through_star(star, column, Class::Unknown);
            }
        }
    }
}

/// `md5(t)` over an unknown shape reads every column that `t` has turned out to have.
fn expand_whole_rows(catalog: &mut Catalog) {
    let is_row = |link: &mut Link| link.from.1.is_none() && link.to.1.is_some();
    let rows: Vec<_> = catalog.links.extract_if(.., is_row).collect();
    catalog.message_reads =
        rows.iter().filter(|link| catalog[link.from.0].kind == Kind::Topic).cloned().collect();
    // Where the columns arrive as members, they have their links already.
    for link in rows.into_iter().filter(|link| !link.hop.whole) {
        let table = &catalog[link.from.0];
        let is_read = |&column: &ColumnId| {
            let own = table.column(column);
            table.kind != Kind::Topic
                || own.properties.get("part").is_none_or(|part| &**part != "key")
                    && !link.hop.except.iter().any(|name| name.eq_ignore_case(&own.name))
        };
        for column in table.present_columns().into_iter().filter(is_read).collect::<Vec<_>>() {
            catalog.links.push(Link { from: (link.from.0, Some(column)), ..link.clone() });
        }
    }
}
