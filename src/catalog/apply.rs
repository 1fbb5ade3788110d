//! Adds facts to the catalog.

use std::sync::Arc;

use super::{
    Address, Catalog, Doubt, Fact, Flow, Link, Manner, Name, Note, OpenGap, Origin, Spot, StarLink,
    Table, TableId, TableRef, Unlisted, Write,
};
use crate::ledger::{Gap, Kind};

impl Unlisted {
    pub fn because(gap: &Gap) -> Arc<Self> {
        Arc::new(Self { cause: gap.cause.clone(), next: gap.next.clone() })
    }

    /// The cause for a table that is used and never defined.
    pub fn undefined(address: &Address) -> Arc<Self> {
        let name = &address.name;
        if address.is_file() {
            let cause = format!("the columns of the file {name} are not known").into();
            return Arc::new(Self { cause, next: "name the columns in the query".into() });
        }
        Arc::new(Self {
            cause: format!("nothing in the repository lists the columns of {name}").into(),
            next: format!(
                "add the CREATE TABLE statement of {name} to the repository, or pass --catalog"
            )
            .into(),
        })
    }
}

impl Catalog {
    /// Applies what one unit found.
    pub fn apply(&mut self, facts: Vec<Fact>) {
        self.clock += 1;
        let mut new = None;
        for fact in facts {
            match fact {
                Fact::Define(table) => new = Some(self.define(*table)),
                Fact::Reuse(id) => new = Some(id),
                Fact::Clears(script, name) => _ = self.cleared.insert((script, name)),
                Fact::Next => self.clock += 1,
                Fact::Returns(id, returns) => self[id].returns = Some(returns),
                Fact::Intercepts(table, by) => {
                    if let Some(id) = self.resolve(&table, new) {
                        self.interceptors.entry(id).or_default().push(by);
                    }
                }
                Fact::Removes(table, removal) => {
                    if let Some(id) = self.resolve(&table, new) {
                        self[id].lifecycle.push(removal);
                    }
                }
                Fact::Change(table, change, at) => {
                    if let Some(id) = self.resolve(&table, new) {
                        self.change(id, change, &at, new);
                    }
                }
                Fact::Write(table, write) => {
                    if let Some(id) = self.resolve(&table, new) {
                        self.write(id, write, new);
                    }
                }
                Fact::Enum(system, name, change) => self.change_enum(system, &name, change),
                Fact::Sites(sites) => {
                    for site in sites {
                        let Some(id) = self.resolve(&site.table, new) else { continue };
                        let column = self[id].find_or_note(&site.column);
                        self[id].column_mut(column).sites.push(site.at);
                    }
                }
                Fact::Note(table, path, note) => {
                    if let Some(id) = self.resolve(&table, new) {
                        self.note(id, &path, note);
                    }
                }
                Fact::Doubt(table, Doubt { gap, reads }) => {
                    let table = table.and_then(|table| self.resolve(&table, new));
                    self.gaps.push(OpenGap { gap, table, reads });
                }
                Fact::Broker(system) if self.brokers.contains(&system) => {}
                Fact::Broker(system) => self.brokers.push(system),
                Fact::Connector(settings) => self.connectors.push(*settings),
                Fact::Unread(file, range) => self.unread.push((file, range)),
            }
        }
    }

    fn note(&mut self, id: TableId, path: &[Name], note: Note) {
        let (_, Some(field)) = self.spot(id, path.first(), path.get(1..).unwrap_or_default())
        else {
            return;
        };
        let field = self[id].column_mut(field);
        match note {
            Note::Site(at) => field.sites.push(at),
            Note::Check(check) => {
                let known = field.properties.entry("validators".into()).or_default();
                *known = if known.is_empty() { check } else { format!("{known}, {check}").into() };
            }
        }
    }

    pub(super) fn resolve(&mut self, table: &TableRef, new: Option<TableId>) -> Option<TableId> {
        match table {
            TableRef::Known(id) => Some(*id),
            TableRef::New => new,
            TableRef::Assumed(address) => Some(self.at(address).unwrap_or_else(|| {
                let kind = if address.is_file() { Kind::File } else { Kind::Table };
                let mut table = Table::new(Address::clone(address), kind, Origin::Assumed);
                match self.listing(&address.name, None) {
                    Some(listing) => {
                        for column in listing.listed() {
                            table.add(column.likeness());
                        }
                    }
                    None => table.unlisted = Some(Unlisted::undefined(address)),
                }
                self.insert(table)
            })),
        }
    }

    /// A script's second definition of a name replaces its first. Other scripts' are kept.
    fn define(&mut self, mut table: Table) -> TableId {
        let same_name: Vec<_> = self.named(table.address.path.last()).collect();
        for id in same_name {
            let old = &mut self[id];
            if !old.address.same_place(&table.address) {
                continue;
            }
            if old.origin == Origin::Assumed && table.origin == Origin::Defined {
                table.succeed(old);
                *old = table;
                return id;
            }
            if old.script == table.script && old.origin == table.origin {
                table.views = old.views.clone();
                self.drop_table(id, false);
            }
        }
        self.insert(table)
    }

    pub fn insert(&mut self, table: Table) -> TableId {
        let id = TableId(self.tables.len() as u32);
        self.by_name.entry(table.address.path.last().key()).or_default().push(id);
        self.tables.push(table);
        id
    }

    fn write(&mut self, target: TableId, write: Write, new: Option<TableId>) {
        let time = self.clock;
        for flow in write.flows {
            let Some(from) = self.source(&flow, target, new) else { continue };
            let to = self.spot(target, flow.to.as_ref(), &flow.within.to);
            self.links.push(Link { from, to, hop: flow.hop, time });
        }
        for star in write.openings {
            let flows = star.flows.into_iter();
            let sources =
                flows.filter_map(|f| Some((self.source(&f, target, new)?, f.hop))).collect();
            self.stars.push(StarLink { to: target, except: star.except, sources, time });
        }
        if write.manner != Manner::Adds {
            let is_overwritten =
                |column: &&Option<Name>| column.is_none() == (write.manner == Manner::Empties);
            for column in write.logic.iter().map(|(column, _)| column).filter(is_overwritten) {
                let column = column.as_ref().map(|name| self[target].find_or_note(name));
                self.overwrites.push((time, (target, column), write.manner));
            }
        }
        if write.manner == Manner::Empties {
            return;
        }
        for (column, digest) in write.logic {
            let table = &mut self[target];
            let logic = match column.map(|name| table.find_or_note(&name)) {
                Some(column) => &mut table.column_mut(column).logic,
                None => &mut table.logic,
            };
            // A sum, so that the order of a table's writers does not matter.
            *logic = Some(logic.unwrap_or(0).wrapping_add(digest));
        }
    }

    fn source(&mut self, flow: &Flow, target: TableId, new: Option<TableId>) -> Option<Spot> {
        let id = self.resolve(&flow.table, new)?;
        if self[target].kind == Kind::View && self[id].views.last() != Some(&target) {
            self[id].views.push(target);
        }
        Some(self.spot(id, flow.from.as_ref(), &flow.within.from))
    }

    fn spot(&mut self, id: TableId, column: Option<&Name>, path: &[Name]) -> Spot {
        let table = &mut self[id];
        let column = column.map(|name| table.find_or_note(name));
        (id, column.map(|column| table.member(column, path)))
    }
}
