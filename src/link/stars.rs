//! Carries columns through stars over unknown shapes. A column that anything names is traced back
//! to the table that must hold it, and on to every table whose star takes it from there.

use rustc_hash::{FxHashMap, FxHashSet};

use super::members::Members;
use crate::catalog::{
    Catalog, ColumnId, Hop, Link, Name, OpenGap, Presence, Spot, StarLink, TableId, TableRef,
};
use crate::ledger::{Class, Event, Gap, GapCode, Kind};

pub fn carry(catalog: &mut Catalog) {
    let stars = std::mem::take(&mut catalog.stars);
    let mut carrier = Carrier::new(catalog, &stars);
    let mut members = Members::new(carrier.catalog);
    // Each may name columns that the other has to carry.
    while {
        carrier.spread();
        let named = members.spread(carrier.catalog);
        for (table, column) in named {
            carrier.visit(table, column);
        }
        !carrier.todo.is_empty()
    } {}
    carrier.spread_candidates();
    carrier.report_ambiguities();
    members.spread(catalog);
    catalog.stars = stars;
    expand_whole_rows(catalog);
}

struct Carrier<'a> {
    catalog: &'a mut Catalog,
    stars: &'a [StarLink],
    /// Indexes into `stars`, by the table that they fill and by each table that they read whole.
    into: FxHashMap<TableId, Vec<usize>>,
    out_of: FxHashMap<TableId, Vec<usize>>,
    todo: Vec<(TableId, ColumnId)>,
    seen: FxHashSet<(TableId, ColumnId)>,
    /// Columns that only an undecided name may mean, and how sure the columns in `todo` are.
    candidates: Vec<(TableId, ColumnId)>,
    class: Class,
    /// Columns whose star is known.
    linked: FxHashSet<(usize, ColumnId)>,
    /// Columns that any of several stars could carry.
    undecided: Vec<(TableId, ColumnId, Vec<usize>)>,
}

impl<'a> Carrier<'a> {
    fn new(catalog: &'a mut Catalog, stars: &'a [StarLink]) -> Self {
        let (mut into, mut out_of) = <(FxHashMap<_, Vec<_>>, FxHashMap<_, Vec<_>>)>::default();
        for (index, star) in stars.iter().enumerate() {
            into.entry(star.to).or_default().push(index);
            for ((table, _), _) in star.sources.iter().filter(|((_, column), _)| column.is_none()) {
                out_of.entry(*table).or_default().push(index);
            }
        }
        let involved = catalog.ids().filter(|id| into.contains_key(id) || out_of.contains_key(id));
        let mut todo: Vec<_> = involved
            .flat_map(|id| catalog[id].present().into_iter().map(move |column| (id, column)))
            .collect();
        let (mut guessed, mut sure) = <(FxHashSet<_>, FxHashSet<_>)>::default();
        if catalog.links.iter().any(|link| link.hop.class == Class::Unknown) && !todo.is_empty() {
            for link in &catalog.links {
                let root = |(table, field): Spot| Some((table, catalog[table].outermost(field?)));
                sure.extend(root(link.to));
                if link.hop.class == Class::Unknown { &mut guessed } else { &mut sure }
                    .extend(root(link.from));
            }
        }
        let is_candidate = |spot: &mut (TableId, ColumnId)| {
            let column = catalog[spot.0].column(spot.1);
            guessed.contains(spot)
                && !sure.contains(spot)
                && column.presence == Presence::Used
                && column.sites.is_empty()
                && column.at.is_none()
        };
        let candidates = todo.extract_if(.., is_candidate).collect();
        let seen = todo.iter().copied().collect();
        let (linked, undecided) = Default::default();
        Self {
            catalog,
            stars,
            into,
            out_of,
            todo,
            seen,
            candidates,
            class: Class::Verified,
            linked,
            undecided,
        }
    }

    fn spread(&mut self) {
        while let Some((table, column)) = self.todo.pop() {
            self.trace_back(table, column);
            self.pass_on(table, column);
        }
    }

    /// A column that may not exist is no surer for having passed through a star.
    fn spread_candidates(&mut self) {
        self.class = Class::Unknown;
        for (table, column) in std::mem::take(&mut self.candidates) {
            if self.seen.insert((table, column)) {
                self.todo.push((table, column));
            }
        }
        while let Some((table, column)) = self.todo.pop() {
            self.trace_back(table, column);
        }
    }

    fn trace_back(&mut self, table: TableId, column: ColumnId) {
        if self.catalog[table].column(column).presence != Presence::Used {
            return;
        }
        let name = &self.catalog[table].column(column).name;
        let mut able = self.into.get(&table).cloned().unwrap_or_default();
        able.retain(|&star| !self.stars[star].except.iter().any(|except| except.resembles(name)));
        // Stars of one statement are alternatives. Each statement fills the column on its own.
        for rivals in able.chunk_by(|&a, &b| self.stars[a].time == self.stars[b].time) {
            match rivals {
                [star] => self.link(*star, column, self.class),
                _ => self.undecided.push((table, column, rivals.to_vec())),
            }
        }
    }

    fn pass_on(&mut self, table: TableId, column: ColumnId) {
        let name = self.catalog[table].column(column).name.clone();
        for index in self.out_of.get(&table).cloned().unwrap_or_default() {
            let star = &self.stars[index];
            let target = &mut self.catalog[star.to];
            if star.except.iter().any(|except| except.resembles(&name)) {
                continue;
            }
            let carried =
                target.formerly_called(&name).unwrap_or_else(|| target.find_or_note(&name));
            if target.column(carried).presence == Presence::Used && target.has(carried) {
                self.link(index, carried, Class::Verified);
                self.visit(star.to, carried);
            }
        }
    }

    fn link(&mut self, index: usize, column: ColumnId, class: Class) {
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
                _ if hop.whole && !hop.carries(&name) => continue,
                Some(holder) if hop.whole => {
                    self.catalog[table].member(holder, std::slice::from_ref(&name))
                }
                Some(holder) => holder,
                None => self.catalog[table].find_or_note(&name),
            };
            let hop = Hop { class: hop.class.min(class), except: Vec::new(), ..hop.clone() };
            let to = (star.to, Some(column));
            self.catalog.links.push(Link { from: (table, Some(from)), to, hop, time: star.time });
            self.visit(table, from);
        }
    }

    fn visit(&mut self, table: TableId, column: ColumnId) {
        if self.seen.insert((table, column)) {
            self.todo.push((table, column));
        }
    }

    /// What no source turned out to have stays a set of candidates, and a gap.
    fn report_ambiguities(&mut self) {
        for (table, column, rivals) in std::mem::take(&mut self.undecided) {
            if rivals.iter().any(|&star| self.linked.contains(&(star, column))) {
                continue;
            }
            let sources = rivals.iter().flat_map(|&star| &self.stars[star].sources);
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
                (gap.cause, gap.next) = (why.cause.clone(), why.next.clone());
            }
            (gap.field, gap.affects) = (Some(name.clone()), vec![name]);
            self.catalog.gaps.push(OpenGap {
                gap,
                table: Some(table),
                reads: reads.into_iter().map(TableRef::Known).collect(),
            });
            for star in rivals {
                self.link(star, column, Class::Unknown);
            }
        }
    }
}

/// `md5(t)` over an unknown shape reads every column that `t` has turned out to have.
fn expand_whole_rows(catalog: &mut Catalog) {
    let is_row = |link: &mut Link| link.from.1.is_none() && link.to.1.is_some();
    let rows: Vec<_> = catalog.links.extract_if(.., is_row).collect();
    catalog.copies =
        rows.iter().filter(|link| catalog[link.from.0].kind == Kind::Topic).cloned().collect();
    // Where the columns arrive as members, they have their links already.
    for link in rows.into_iter().filter(|link| !link.hop.whole) {
        let table = &catalog[link.from.0];
        let is_read = |&column: &ColumnId| {
            let own = table.column(column);
            table.kind != Kind::Topic
                || own.properties.get("part").is_none_or(|part| &**part != "key")
                    && !link.hop.except.iter().any(|name| name.resembles(&own.name))
        };
        for column in table.present().into_iter().filter(is_read).collect::<Vec<_>>() {
            catalog.links.push(Link { from: (link.from.0, Some(column)), ..link.clone() });
        }
    }
}
