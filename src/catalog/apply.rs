//! Adds facts to the catalog.

use std::sync::Arc;

use super::{
    Address, Catalog, CatalogGap, ColumnRef, DroppedName, Fact, FieldNote, Flow, Link, Name,
    Origin, PendingGap, StarLink, Table, TableId, TableRef, UnlistedReason, Write, WriteMode,
};
use crate::ledger::outline::Root;
use crate::ledger::{Gap, Kind};

impl UnlistedReason {
    pub fn from_gap(gap: &Gap) -> Arc<Self> {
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
        self.timeline.script = facts.iter().find_map(|fact| match fact {
            Fact::Step(step) => Some(step.script),
            _ => None,
        });
        let (mut new, mut written) = (None, None);
        for fact in facts {
            match fact {
                Fact::Define(table) => new = Some(self.define(*table)),
                Fact::Reuse(id) => new = Some(id),
                Fact::DropName(script, name) => _ = self.dropped_names.insert((script, name)),
                Fact::DropUnknown(address, at) => {
                    let moment = self.now();
                    let dropped =
                        DroppedName { address, table: None, is_rename: false, at, moment };
                    self.timeline.drops.push(dropped);
                }
                Fact::Step(step) => self.record_step(step),
                Fact::Uses(uses) => {
                    let (moment, written) = (self.now(), written.take());
                    self.timeline.uses.extend(uses.into_iter().map(|one| (one, moment, written)));
                }
                Fact::NextStatement => {
                    self.clock += 1;
                    written = None;
                }
                Fact::Returns(id, returns) => self[id].returns = Some(returns),
                Fact::InsteadOfTrigger(table, by) => {
                    if let Some(id) = self.resolve(&table, new) {
                        self.instead_of_triggers.entry(id).or_default().push(by);
                    }
                }
                Fact::InsteadOfDelete(table, by) => {
                    if let Some(id) = self.resolve(&table, new) {
                        self.instead_of_deletes.entry(id).or_default().push(by);
                    }
                }
                Fact::Removes(table, removal) => {
                    if let Some(id) = self.resolve(&table, new) {
                        self[id].lifecycle.push(removal);
                    }
                }
                Fact::Fingerprint(table, fingerprint) => {
                    if let Some(id) = self.resolve(&table, new) {
                        self[id].fingerprints.push(fingerprint);
                    }
                }
                Fact::Change(table, change, at) => {
                    if let Some(id) = self.resolve(&table, new) {
                        self.alter_table(id, change, &at, new);
                    }
                }
                Fact::Write(table, write) => {
                    if let Some(id) = self.resolve(&table, new) {
                        self.apply_write(id, write, new);
                        written = Some(id);
                    }
                }
                Fact::UnknownWrite(write) => self.unknown_writes.push(*write),
                Fact::Enum(system, name, change) => self.change_enum(system, &name, change),
                Fact::Sites(sites) => {
                    for site in sites {
                        let Some(id) = self.resolve(&site.table, new) else { continue };
                        let column = self[id].find_or_add_column(&site.column);
                        self[id].column_mut(column).sites.push(site.at);
                    }
                }
                Fact::Note(table, path, note) => {
                    if let Some(id) = self.resolve(&table, new) {
                        self.apply_note(id, &path, note);
                    }
                }
                Fact::Gap(table, PendingGap { gap, reads }) => {
                    let table = table.and_then(|table| self.resolve(&table, new));
                    self.gaps.push(CatalogGap { gap, table, reads });
                }
                Fact::TopicSystem(system) if self.topic_systems.contains(&system) => {}
                Fact::TopicSystem(system) => self.topic_systems.push(system),
                Fact::Connector(settings) => self.connectors.push(*settings),
                Fact::Unread(file, range) => self.unread.push((file, range)),
            }
        }
    }

    fn apply_note(&mut self, id: TableId, path: &[Name], note: FieldNote) {
        let (_, Some(field)) = self.column_ref(id, path.first(), path.get(1..).unwrap_or_default())
        else {
            return;
        };
        let field = self[id].column_mut(field);
        match note {
            FieldNote::Site(at) => field.sites.push(at),
            FieldNote::SoftDelete => {
                _ = field.properties.insert("soft_delete".into(), "true".into())
            }
            FieldNote::Validator(check) => {
                let known = field.properties.entry("validators".into()).or_default();
                *known = if known.is_empty() { check } else { format!("{known}, {check}").into() };
            }
        }
    }

    pub(super) fn resolve(&mut self, table: &TableRef, new: Option<TableId>) -> Option<TableId> {
        match table {
            TableRef::Known(id) => Some(*id),
            TableRef::New => new,
            TableRef::Assumed(address) => Some(self.table_at(address).unwrap_or_else(|| {
                let kind = if address.is_file() { Kind::File } else { Kind::Table };
                let mut table = Table::new(Address::clone(address), kind, Origin::Assumed);
                match self.find_listing(&address.name, None) {
                    Some(listing) => {
                        for column in listing.listed_columns() {
                            table.add_column(column.copy_definition());
                        }
                    }
                    None => table.unlisted = Some(UnlistedReason::undefined(address)),
                }
                self.insert(table)
            })),
        }
    }

    /// A script's second definition of a name replaces its first. Other scripts' are kept.
    fn define(&mut self, mut table: Table) -> TableId {
        let same_name: Vec<_> = self.tables_named(table.address.path.last()).collect();
        for id in same_name {
            let old = &mut self[id];
            if !old.address.same_place(&table.address) {
                continue;
            }
            if old.origin == Origin::Assumed && table.origin == Origin::Defined {
                table.replace_assumed(old);
                *old = table;
                return id;
            }
            if old.script == table.script && old.origin == table.origin {
                table.views = old.views.clone();
                self.drop_table(id, false, None);
            }
        }
        self.insert(table)
    }

    pub fn insert(&mut self, table: Table) -> TableId {
        let id = TableId(self.tables.len() as u32);
        self.by_name.entry(table.address.path.last().folded_hash()).or_default().push(id);
        self.tables.push(table);
        id
    }

    fn apply_write(&mut self, target: TableId, write: Write, new: Option<TableId>) {
        let time = self.clock;
        for flow in write.flows {
            let Some(from) = self.resolve_source(&flow, target, new) else { continue };
            let to = self.column_ref(target, flow.to.as_ref(), &flow.nested.to);
            self.links.push(Link { from, to, hop: flow.hop, time });
        }
        for star in write.stars {
            let flows = star.flows.into_iter();
            let sources = flows
                .filter_map(|f| Some((self.resolve_source(&f, target, new)?, f.hop)))
                .collect();
            self.stars.push(StarLink { to: target, except: star.except, sources, time });
        }
        if write.mode != WriteMode::Append {
            let is_overwritten =
                |column: &&Option<Name>| column.is_none() == (write.mode == WriteMode::Truncate);
            for column in write.logic.iter().map(|(column, _)| column).filter(is_overwritten) {
                let column = column.as_ref().map(|name| self[target].find_or_add_column(name));
                self.overwrites.push((time, (target, column), write.mode));
            }
        }
        if write.mode == WriteMode::Truncate {
            return;
        }
        for (column, digest) in write.logic {
            let table = &mut self[target];
            let root = Root::of(write.outline.as_ref(), column.as_ref().map(Name::text), digest);
            let column = column.map(|name| table.find_or_add_column(&name));
            table.roots.extend(root.map(|root| (column, root)));
            let logic = match column {
                Some(column) => &mut table.column_mut(column).logic,
                None => &mut table.logic,
            };
            // A sum, so that the order of a table's writers does not matter.
            *logic = Some(logic.unwrap_or(0).wrapping_add(digest));
        }
    }

    fn resolve_source(
        &mut self,
        flow: &Flow,
        target: TableId,
        new: Option<TableId>,
    ) -> Option<ColumnRef> {
        let id = self.resolve(&flow.table, new)?;
        if self[target].kind == Kind::View && self[id].views.last() != Some(&target) {
            self[id].views.push(target);
        }
        Some(self.column_ref(id, flow.from.as_ref(), &flow.nested.from))
    }

    fn column_ref(&mut self, id: TableId, column: Option<&Name>, path: &[Name]) -> ColumnRef {
        let table = &mut self[id];
        let column = column.map(|name| table.find_or_add_column(name));
        (id, column.map(|column| table.find_or_add_member(column, path)))
    }
}
