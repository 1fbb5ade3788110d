//! Carries nested fields along the links that copy a struct whole, in both directions, so that one
//! key is traced without its siblings.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::catalog::{Catalog, ColumnId, Hop, Link, Name, OpenGap, Spot, Table, TableId};
use crate::ledger::{Gap, GapCode};
use crate::limits;

#[derive(Default)]
pub struct Members {
    /// The links that copy whole, by each of their ends.
    copies: FxHashMap<Spot, Vec<usize>>,
    /// How many of the catalog's links are in `copies`.
    indexed: usize,
    /// For each end of a copy, how many of its members have been passed along.
    passed: FxHashMap<Spot, usize>,
    todo: Vec<Spot>,
    done: FxHashSet<(usize, Name)>,
    /// Columns of unknown shapes that a member of a whole row has named.
    named: Vec<(TableId, ColumnId)>,
    copies_rows: bool,
}

impl Members {
    /// Notes the members that types declare.
    pub fn new(catalog: &mut Catalog) -> Self {
        catalog.ids().for_each(|id| declare(&mut catalog[id]));
        let copies_rows =
            catalog.links.iter().any(|link| link.from.1.is_none() && link.to.1.is_some());
        Self { copies_rows, ..Self::default() }
    }

    /// Gives the columns that it has named.
    pub fn spread(&mut self, catalog: &mut Catalog) -> Vec<(TableId, ColumnId)> {
        if !self.copies_rows && !catalog.ids().any(|id| catalog[id].has_members()) {
            return Vec::new();
        }
        // Stars may have named more members since the last call.
        self.todo.extend(self.copies.keys());
        self.todo.sort_unstable();
        while self.done.len() <= limits::MEMBER_EDGES {
            if self.indexed < catalog.links.len() {
                self.indexed += 1;
                self.index(catalog, self.indexed - 1);
            } else if let Some(spot) = self.todo.pop() {
                let names = names(catalog, spot);
                if self.passed.insert(spot, names.len()).unwrap_or(0) < names.len() {
                    for link in self.copies.get(&spot).cloned().unwrap_or_default() {
                        names.iter().for_each(|name| self.pass(catalog, link, name));
                    }
                }
            } else {
                break;
            }
        }
        std::mem::take(&mut self.named)
    }

    fn index(&mut self, catalog: &mut Catalog, index: usize) {
        let Link { from, to, ref hop, .. } = catalog.links[index];
        if !hop.whole || to.1.is_none() {
            return;
        }
        // `set a = a.next` would make members without end.
        let column = |(table, field): Spot| field.and_then(|id| catalog[table].holders(id).last());
        if from != to && from.0 == to.0 && column(from) == column(to) {
            catalog.links[index].hop.whole = false;
            return;
        }
        for end in [from, to] {
            self.copies.entry(end).or_default().push(index);
            names(catalog, end).iter().for_each(|name| self.pass(catalog, index, name));
        }
    }

    fn pass(&mut self, catalog: &mut Catalog, index: usize, name: &Name) {
        let link = &catalog.links[index];
        let can_hold = |(table, field): Spot| {
            let table = &catalog[table];
            field.is_none_or(|field| {
                let declared =
                    table.column(field).data_type.as_ref().filter(|t| t.members.is_some());
                declared.is_none_or(|declared| declared.member(name).is_some())
                    && table.holders(field).count() <= limits::MEMBER_DEPTH
            })
        };
        if !(link.hop.carries(name) && can_hold(link.from) && can_hold(link.to))
            || self.done.len() > limits::MEMBER_EDGES
            || !self.done.insert((index, name.clone()))
        {
            return;
        }
        let link = link.clone();
        if self.done.len() > limits::MEMBER_EDGES {
            return catalog.gaps.extend(too_many(&link));
        }
        let [from, to] = [link.from, link.to].map(|(table, holder)| {
            let before = holder.map(|holder| catalog[table].column(holder).members.len());
            let member = match holder {
                Some(holder) => catalog[table].member(holder, std::slice::from_ref(name)),
                None => catalog[table].find_or_note(name),
            };
            self.named.extend(holder.is_none().then_some((table, member)));
            if holder
                .is_none_or(|holder| Some(catalog[table].column(holder).members.len()) != before)
            {
                self.todo.push((table, holder));
            }
            (table, Some(member))
        });
        catalog.links.push(Link {
            from,
            to,
            hop: Hop { except: Vec::new(), ..link.hop },
            time: link.time,
        });
    }
}

/// The members of a field, or the columns of a whole row.
fn names(catalog: &Catalog, (table, field): Spot) -> Vec<Name> {
    let table = &catalog[table];
    let name = |id: &ColumnId| table.column(*id).name.clone();
    match field {
        Some(field) => table.column(field).members.iter().map(name).collect(),
        None => table.present().iter().map(name).collect(),
    }
}

fn declare(table: &mut Table) {
    let (mut todo, mut next) = (table.present(), 0);
    while let Some(&holder) = todo.get(next).filter(|_| todo.len() < limits::COLUMNS) {
        let members = table.column(holder).data_type.as_ref().and_then(|t| t.members.clone());
        let members = members.filter(|_| table.holders(holder).count() <= limits::MEMBER_DEPTH);
        for (name, _) in members.iter().flat_map(|members| &**members) {
            todo.push(table.member(holder, std::slice::from_ref(name)));
        }
        next += 1;
    }
}

fn too_many(link: &Link) -> Option<OpenGap> {
    let message = format!(
        "copied structs need more than {} edges, so further nested fields go with what holds them",
        limits::MEMBER_EDGES
    );
    let at = link.hop.evidence.first()?.position();
    let gap = Gap::new(GapCode::Limit, at, message, "scan a part of the repository");
    Some(OpenGap { gap, table: None, reads: Vec::new() })
}
