//! Changes to a table that exists.

use rustc_hash::FxHashSet;

use super::{
    Address, Catalog, Change, Column, ColumnId, ColumnPosition, ColumnRef, Name, Origin, Table,
    TableId, TableName, Type, WriteMode,
};
use crate::ledger::{ConstraintKind, Event, History, Kind, Position, Text};

impl Catalog {
    pub(super) fn alter_table(
        &mut self,
        id: TableId,
        change: Change,
        at: &Position,
        new: Option<TableId>,
    ) {
        match change {
            Change::Drop { cascade } => self.drop_table(id, cascade, Some(at)),
            Change::Rename(address) => {
                self.record_drop(id, true, at);
                self.rename_table(id, address)
            }
            Change::SetSchema(_) if self[id].is_intermediate() => {}
            Change::SetSchema(schema) => {
                let address = self[id].address.in_schema(&schema);
                self.alter_table(id, Change::Rename(address), at, new)
            }
            Change::Alias(address) => {
                let same_name = self.by_name.entry(address.path.last().folded_hash()).or_default();
                if !same_name.contains(&id) {
                    same_name.push(id);
                }
                self[id].synonyms.push(address);
            }
            Change::Inherit { parent, partition } => {
                if let Some(parent) = self.resolve(&parent, new) {
                    self[id].is_partition = partition;
                    self[parent].children.push(id);
                }
            }
            Change::Detach => {
                for table in &mut self.tables {
                    table.children.retain(|&child| child != id);
                }
            }
            Change::AddKey(key) => {
                let key = key.map(|target| self.resolve(&target, new).unwrap_or(id));
                self[id].keys.push(key);
            }
            Change::DropKey(name) => {
                let table = &mut self[id];
                let names: Vec<_> = table
                    .former_addresses
                    .iter()
                    .chain([&table.address])
                    .map(|at| at.name.last().clone())
                    .collect();
                table.keys.retain(|key| !key.has_name(&name, &names));
            }
            Change::DropPrimaryKey => {
                self[id].keys.retain(|key| key.kind != ConstraintKind::PrimaryKey);
            }
            Change::Grant(new) => {
                let grants = &mut self[id].grants;
                grants.retain(|old| {
                    (&old.to, &old.privilege, &old.field) != (&new.to, &new.privilege, &new.field)
                });
                grants.push(new);
            }
            Change::Revoke(gone) => self[id].grants.retain(|old| {
                (&old.to, &old.privilege) != (&gone.to, &gone.privilege)
                    || (gone.field.is_some() && old.field != gone.field)
            }),
            Change::SetDescription(None, text) => self[id].description = text,
            Change::DropOwnColumn(name) => self.drop_column(id, &name, false, at),
            Change::DropColumn { name, cascade } => {
                for member in self.self_and_descendants(id) {
                    let column =
                        self[member].find_column(&name).map(|column| self[member].column(column));
                    if member == id
                        || self[member].is_partition
                        || !column.is_some_and(|c| c.is_redeclared)
                    {
                        self.drop_column(member, &name, cascade, at);
                    }
                }
            }
            change => {
                for id in self.self_and_descendants(id) {
                    self.alter_column(id, &change, at);
                }
            }
        }
    }

    /// The table and all that inherit from it.
    fn self_and_descendants(&self, id: TableId) -> Vec<TableId> {
        let mut family = vec![id];
        let mut seen = FxHashSet::default();
        let mut next = 0;
        while let Some(&member) = family.get(next) {
            family.extend(self[member].children.iter().filter(|&&c| c != id && seen.insert(c)));
            next += 1;
        }
        family
    }

    fn alter_column(&mut self, id: TableId, change: &Change, at: &Position) {
        let table = &mut self[id];
        match change {
            Change::AddColumn(column, place) => {
                let mut column = Column::clone(column);
                let to = type_name(&column);
                column.history.push(History {
                    event: Event::Added,
                    from: None,
                    to,
                    at: at.clone(),
                });
                let added = table.add_column(column);
                position_column(table, added, place.as_ref());
            }
            Change::ModifyColumn(new, place) => {
                let modified = table.find_or_add_column(&new.name);
                let column = table.column_mut(modified);
                set_type(column, new.data_type.clone(), at);
                column.nullable = new.nullable;
                column.default = new.default.clone();
                column.description = new.description.clone().or(column.description.take());
                position_column(table, modified, place.as_ref());
            }
            Change::SetType(name, new) => {
                set_type(column_named(table, name), Some(new.clone()), at)
            }
            Change::SetNullable(name, nullable) => {
                column_named(table, name).nullable = Some(*nullable)
            }
            Change::SetDefault(name, default) => {
                column_named(table, name).default.clone_from(default)
            }
            Change::SetDescription(Some(name), text) => {
                column_named(table, name).description.clone_from(text)
            }
            Change::RenameColumn(old, new) => self.rename_column(id, old, new, at),
            Change::DropColumn { .. }
            | Change::DropOwnColumn(_)
            | Change::SetDescription(None, _)
            | Change::AddKey(_)
            | Change::DropKey(_)
            | Change::DropPrimaryKey
            | Change::Grant(_)
            | Change::Revoke(_)
            | Change::Inherit { .. }
            | Change::Detach
            | Change::Rename(_)
            | Change::SetSchema(_)
            | Change::Alias(_)
            | Change::Drop { .. } => {}
        }
    }

    fn rename_column(&mut self, id: TableId, old: &Name, new: &Name, at: &Position) {
        let column = column_named(&mut self[id], old);
        if column.name.text() == new.text() {
            return;
        }
        let (from, to) = (Some(column.name.text().clone()), Some(new.text().clone()));
        column.history.push(History { event: Event::Renamed, from, to, at: at.clone() });
        column.name = new.clone();
        let follow = |names: &mut Vec<Name>| {
            for name in names.iter_mut().filter(|name| name.eq_ignore_case(old)) {
                *name = new.clone();
            }
        };
        for key in &mut self[id].keys {
            follow(&mut key.columns);
        }
        let granted = self[id].grants.iter_mut().filter_map(|grant| grant.field.as_mut());
        for field in granted.filter(|field| field.eq_ignore_ascii_case(old.text())) {
            *field = new.text().clone();
        }
        let keys = self.tables.iter_mut().flat_map(|table| &mut table.keys);
        for (_, columns) in keys.filter_map(|key| key.target.as_mut()).filter(|(to, _)| *to == id) {
            follow(columns);
        }
    }

    fn drop_column(&mut self, id: TableId, name: &Name, cascade: bool, at: &Position) {
        self[id].dropped_columns.insert(name.text().clone(), at.clone());
        let Some(column) = self[id].find_column(name) else { return };
        self[id].remove_column(column);
        self[id].grants.retain(|grant| {
            !grant.field.as_ref().is_some_and(|field| field.eq_ignore_ascii_case(name.text()))
        });
        self[id].keys.retain(|key| !key.columns.iter().any(|keyed| keyed.eq_ignore_case(name)));
        let formulas = self
            .overwrites
            .iter()
            .filter(|(_, to, mode)| cascade && to.0 == id && *mode == WriteMode::Generated);
        let reads_it = |to: &ColumnRef| {
            self.links.iter().any(|link| link.to == *to && link.from == (id, Some(column)))
        };
        let generated = formulas.filter(|(_, to, _)| reads_it(to)).filter_map(|(_, to, _)| to.1);
        for generated in generated.collect::<Vec<_>>() {
            self[id].remove_column(generated);
        }
        if cascade && !self[id].views.is_empty() {
            let reads = |(table, field): ColumnRef| {
                table == id
                    && field.is_some_and(|field| {
                        self[id].self_and_parents(field).any(|at| at == column)
                    })
            };
            let readers = self.links.iter().filter(|link| reads(link.from));
            let views = readers.map(|link| link.to.0).filter(|&to| self[to].kind == Kind::View);
            for view in views.collect::<Vec<_>>() {
                self.drop_table(view, true, Some(at));
            }
        }
    }

    fn rename_table(&mut self, id: TableId, address: Address) {
        // The rename succeeded, so any table that this script had under the new name was gone by then.
        if let Some(other) = self
            .table_at(&address)
            .filter(|&other| other != id && self[other].script == self[id].script)
        {
            self.drop_table(other, false, None);
        }
        // The table stays indexed under its old name too, for scripts that were written before.
        let same_name = self.by_name.entry(address.path.last().folded_hash()).or_default();
        if !same_name.contains(&id) {
            same_name.push(id);
        }
        let old = std::mem::replace(&mut self[id].address, address);
        self[id].former_addresses.push(old);
    }

    /// `at` is `None` if another table takes its place.
    pub(super) fn drop_table(&mut self, id: TableId, cascade: bool, at: Option<&Position>) {
        let mut to_drop = vec![id];
        while let Some(id) = to_drop.pop() {
            if std::mem::replace(&mut self[id].dropped, true) {
                continue;
            }
            if let Some(at) = at {
                self.record_drop(id, false, at);
            }
            self.unindex_names(id);
            if cascade {
                to_drop.extend(&self[id].views);
            }
            to_drop.extend(
                self[id].children.iter().filter(|&&child| cascade || self[child].is_partition),
            );
        }
    }

    /// Drops synonyms that no query uses: they may name a package or a sequence, and not a table.
    pub fn drop_unused_synonyms(&mut self) {
        let is_unused = |table: &Table| {
            table.origin == Origin::Assumed
                && !table.synonyms.is_empty()
                && table.present_columns().is_empty()
        };
        let mut unused: FxHashSet<_> = self.ids().filter(|&id| is_unused(&self[id])).collect();
        let starred = self
            .stars
            .iter()
            .flat_map(|star| star.sources.iter().map(|(from, _)| from.0).chain([star.to]));
        for used in self.links.iter().flat_map(|link| [link.from.0, link.to.0]).chain(starred) {
            unused.remove(&used);
        }
        for id in unused {
            self[id].dropped = true;
        }
    }

    fn unindex_names(&mut self, id: TableId) {
        let table = &self.tables[id.0 as usize];
        for address in table.former_addresses.iter().chain(&table.synonyms).chain([&table.address])
        {
            self.by_name
                .entry(address.path.last().folded_hash())
                .or_default()
                .retain(|&other| other != id);
        }
    }
}

impl Address {
    /// The same name in another schema of its database.
    pub fn in_schema(&self, schema: &Name) -> Self {
        let database = self.path.qualifiers().split_last().map_or(&[][..], |(_, outer)| outer);
        let path = TableName::qualified(
            &[database, std::slice::from_ref(schema)].concat(),
            self.path.last().clone(),
        );
        Self { system: self.system.clone(), name: path.clone(), path }
    }
}

fn column_named<'a>(table: &'a mut Table, name: &Name) -> &'a mut Column {
    let id = table.find_or_add_column(name);
    table.column_mut(id)
}

fn position_column(table: &mut Table, column: ColumnId, place: Option<&ColumnPosition>) {
    match place {
        Some(ColumnPosition::First) => table.move_column(column, None),
        Some(ColumnPosition::After(name)) if table.find_column(name).is_some() => {
            table.move_column(column, table.find_column(name));
        }
        _ => {}
    }
}

fn type_name(column: &Column) -> Option<Text> {
    column.data_type.as_ref()?.name.clone()
}

fn set_type(column: &mut Column, new: Option<Type>, at: &Position) {
    let from = type_name(column);
    column.data_type = new;
    let to = type_name(column);
    if from != to {
        column.history.push(History { event: Event::Retyped, from, to, at: at.clone() });
    }
}
