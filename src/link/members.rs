//! Propagates nested fields along links that copy a whole struct. A field that is read goes backward
//! to its source. A field that a type declares or a query builds goes forward to every copy.
//!
//! A text column may hold records in some rows and plain text in others. So that a reader takes a member from it does
//! not prove that each of its writers puts one there.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::catalog::{
    Catalog, CatalogGap, ColumnId, ColumnRef, Hop, Link, Name, Table, TableId, Type,
};
use crate::ledger::{Class, Gap, GapCode, Kind};
use crate::limits;

#[derive(Default)]
pub struct MemberPropagator {
    /// The links that copy a whole struct, by source (`FORWARD`) and by target (`BACKWARD`).
    copies: [FxHashMap<ColumnRef, Vec<usize>>; 2],
    /// How many of the catalog's links have been looked at.
    indexed: usize,
    /// For each direction, the members to propagate from each field.
    marked: [FxHashMap<ColumnRef, Vec<Name>>; 2],
    seen: FxHashSet<(usize, ColumnRef)>,
    /// Each link, the member to pass along it, and in which direction.
    todo: Vec<(usize, Name, usize)>,
    done: FxHashSet<(usize, Name)>,
    /// The links added for members. They do not mark their own ends again.
    member_links: FxHashSet<usize>,
    /// The columns in which some writer builds members by name.
    built: FxHashSet<(TableId, ColumnId)>,
    /// Columns that were named as members of a whole-row copy.
    new_columns: Vec<(TableId, ColumnId)>,
}

const FORWARD: usize = 0;
const BACKWARD: usize = 1;

impl MemberPropagator {
    /// Starts from the members that column types declare.
    pub fn new(catalog: &mut Catalog) -> Self {
        let mut members = Self::default();
        for id in catalog.ids() {
            for field in add_declared_members(&mut catalog[id]) {
                members.mark(catalog, (id, Some(field)), FORWARD);
            }
        }
        members
    }

    /// Runs to a fixed point, and returns the columns that whole-row copies named.
    pub fn propagate(&mut self, catalog: &mut Catalog) -> Vec<(TableId, ColumnId)> {
        let copies_row = |link: &Link| link.from.1.is_none() && link.to.1.is_some();
        if !catalog.ids().any(|id| catalog[id].has_members())
            && !catalog.links.iter().any(copies_row)
        {
            return Vec::new();
        }
        // A whole row holds every column that its table has turned out to have.
        let rows =
            catalog.links.iter().enumerate().filter(|(_, link)| copies_row(link) && link.hop.whole);
        for (index, Link { from: (table, _), .. }) in rows {
            let columns = catalog[*table].present_columns().into_iter();
            let names = columns.map(|column| catalog[*table].column(column).name.clone());
            // A column that only this link's readers ask for must not come back to them as a fact.
            let fresh = names.filter(|name| !self.done.contains(&(index, name.clone())));
            self.todo.extend(fresh.map(|name| (index, name, FORWARD)));
        }
        while self.done.len() <= limits::MEMBER_EDGES {
            if self.indexed < catalog.links.len() {
                self.indexed += 1;
                self.index_link(catalog, self.indexed - 1);
            } else if let Some((link, name, direction)) = self.todo.pop() {
                self.propagate_along(catalog, link, &name, direction);
            } else {
                break;
            }
        }
        std::mem::take(&mut self.new_columns)
    }

    /// Queues a nested field and its parents for propagation in one direction.
    fn mark(&mut self, catalog: &Catalog, (table, field): ColumnRef, direction: usize) {
        let Some(field) = field else { return };
        for (member, parent) in catalog[table]
            .self_and_parents(field)
            .zip(catalog[table].self_and_parents(field).skip(1))
        {
            if !self.seen.insert((direction, (table, Some(member)))) {
                return;
            }
            let (parent, name) = ((table, Some(parent)), &catalog[table].column(member).name);
            self.marked[direction].entry(parent).or_default().push(name.clone());
            let copies = self.copies[direction].get(&parent).into_iter().flatten();
            self.todo.extend(copies.map(|&link| (link, name.clone(), direction)));
        }
    }

    fn index_link(&mut self, catalog: &mut Catalog, index: usize) {
        let Link { from, to, .. } = catalog.links[index];
        if !self.member_links.contains(&index) {
            self.mark(catalog, from, BACKWARD);
            self.mark(catalog, to, FORWARD);
            let holder =
                |field| Some(catalog[to.0].root_column(field)).filter(|&root| root != field);
            self.built.extend(to.1.and_then(holder).map(|root| (to.0, root)));
        }
        // `set a = a.next` would make members without end.
        let column = |(table, field): ColumnRef| field.map(|id| catalog[table].root_column(id));
        if from != to && from.0 == to.0 && column(from) == column(to) {
            catalog.links[index].hop.whole = false;
        }
        if catalog.links[index].hop.whole && to.1.is_some() {
            for (direction, end) in [(FORWARD, from), (BACKWARD, to)] {
                self.copies[direction].entry(end).or_default().push(index);
                let names = self.marked[direction].get(&end).into_iter().flatten();
                self.todo.extend(names.map(|name| (index, name.clone(), direction)));
            }
        }
    }

    /// How sure it is that the source of a link has a member that is read from its target. `None` if other writers
    /// account for the target's members, and nothing shows that this source is a record.
    fn proof_of_member(&self, catalog: &Catalog, link: &Link, name: &Name) -> Option<Class> {
        let is_text = |(table, field): ColumnRef| {
            let declared = field.and_then(|field| catalog[table].column(field).data_type.as_ref());
            declared.is_some_and(Type::is_text_or_bytes)
        };
        let Some(column) = link.to.1.filter(|_| is_text(link.to)) else {
            return Some(Class::Verified);
        };
        let source = &catalog[link.from.0];
        let known = self.marked[FORWARD].get(&link.from);
        if known.is_some_and(|names| names.contains(name))
            || link.from.1.is_none() && source.find_column(name).is_some()
        {
            return Some(Class::Verified);
        }
        let may_be_record = link.from.1.is_none_or(|field| {
            source.kind == Kind::Endpoint && source.root_column(field) == field
                || source.column(field).data_type.is_some()
        });
        (may_be_record || !self.built.contains(&(link.to.0, column))).then_some(Class::Inferred)
    }

    fn propagate_along(
        &mut self,
        catalog: &mut Catalog,
        index: usize,
        name: &Name,
        direction: usize,
    ) {
        let link = &catalog.links[index];
        let can_hold = |(table, field): ColumnRef| {
            let table = &catalog[table];
            field.is_none_or(|field| {
                let declared =
                    table.column(field).data_type.as_ref().filter(|t| t.members.is_some());
                declared.is_none_or(|declared| declared.member(name).is_some())
                    && !table.column(field).data_type.as_ref().is_some_and(Type::is_short_text)
                    && table.self_and_parents(field).count() <= limits::MEMBER_DEPTH
            })
        };
        if !(link.hop.carries_member(name) && can_hold(link.from) && can_hold(link.to)) {
            return;
        }
        let class = match direction {
            FORWARD => Some(Class::Verified),
            _ => self.proof_of_member(catalog, link, name),
        };
        let Some(class) = class else { return };
        let [from, to] = [link.from, link.to].map(|(table, parent)| {
            let member = match parent {
                Some(parent) => {
                    catalog[table].find_or_add_member(parent, std::slice::from_ref(name))
                }
                None => catalog[table].find_or_add_column(name),
            };
            if parent.is_none() {
                self.new_columns.push((table, member));
            }
            (table, Some(member))
        });
        self.mark(catalog, if direction == FORWARD { to } else { from }, direction);
        if self.done.insert((index, name.clone())) {
            let Link { hop, time, .. } = catalog.links[index].clone();
            let hop = Hop { class: hop.class.min(class), except: Vec::new(), ..hop };
            let link = Link { from, to, hop, time };
            if self.done.len() > limits::MEMBER_EDGES {
                catalog.gaps.extend(limit_gap(&link));
            }
            self.member_links.insert(catalog.links.len());
            catalog.links.push(link);
        }
    }
}

/// Adds the nested fields that column types declare, and returns them after the columns.
fn add_declared_members(table: &mut Table) -> Vec<ColumnId> {
    let (mut todo, mut next) = (table.present_columns(), 0);
    while let Some(&parent) = todo.get(next).filter(|_| todo.len() < limits::COLUMNS) {
        let members = table.column(parent).data_type.as_ref().and_then(|t| t.members.clone());
        let members =
            members.filter(|_| table.self_and_parents(parent).count() <= limits::MEMBER_DEPTH);
        for (name, _) in members.iter().flat_map(|members| &**members) {
            todo.push(table.find_or_add_member(parent, std::slice::from_ref(name)));
        }
        next += 1;
    }
    todo
}

fn limit_gap(link: &Link) -> Option<CatalogGap> {
    let message = format!(
        "copied structs need more than {} edges, so further nested fields go with what holds them",
        limits::MEMBER_EDGES
    );
    let at = link.hop.evidence.first()?.position();
    let gap = Gap::new(GapCode::Limit, at, message, "scan a part of the repository");
    Some(CatalogGap { gap, table: None, reads: Vec::new() })
}
