//! The catalog facts for ALTER and DROP.

use super::{FactBuilder, keys_of};
use crate::catalog::{Change, Fact, Name, Origin, Table, TableName, TableRef, WriteMode};
use crate::ledger::Class;
use crate::sql::statement::{Action, Alter, Element};

impl FactBuilder<'_> {
    pub fn alter(&mut self, alter: &Alter) {
        let table = self.find(&alter.table);
        let definition = self.definition(&table);
        // ALTER TABLE also renames indexes and sequences, so that alone proves no table.
        let only_renames = alter.new_names().count() == alter.actions.len();
        if definition.is_none() && (alter.if_exists || only_renames) {
            return;
        }
        let present = definition.map_or(&alter.table, |table| &table.address.name);
        for (action, offset) in &alter.actions {
            let change = match action {
                Action::Change(change) => change.clone(),
                Action::Add(element) => {
                    self.add_element(&table, definition, element, *offset);
                    continue;
                }
                Action::Redefine(def) => {
                    Change::ModifyColumn(Box::new(def.column.clone()), def.place.clone())
                }
                Action::Rename(_) | Action::SetSchema(_) => Change::Rename(
                    self.cx.namespace.address(action.new_name(present).as_ref().unwrap_or(present)),
                ),
                Action::Inherit(parent) => {
                    Change::Inherit { parent: self.find(parent), partition: false }
                }
                Action::Alias(name) => Change::Alias(self.cx.namespace.address(name)),
                Action::Move { other, gives, takes } => {
                    let other = self.find(other);
                    for (from, to, moves) in [(&table, &other, *gives), (&other, &table, *takes)] {
                        if !moves {
                            continue;
                        }
                        // Tables that swap also swap their columns.
                        let columns =
                            self.definition(from).into_iter().flat_map(Table::listed_columns);
                        for column in columns
                            .filter(|column| {
                                self.definition(to)
                                    .is_some_and(|known| known.find_column(&column.name).is_none())
                            })
                            .collect::<Vec<_>>()
                        {
                            self.change(
                                to,
                                Change::AddColumn(Box::new(column.copy_definition()), None),
                                *offset,
                            );
                        }
                        self.copy(from, to, Class::Verified, *offset);
                    }
                    continue;
                }
                Action::Attach(child) => {
                    self.change(
                        &self.find(child),
                        Change::Inherit { parent: table.clone(), partition: true },
                        *offset,
                    );
                    continue;
                }
                Action::Detach(child) => {
                    self.change(&self.find(child), Change::Detach, *offset);
                    continue;
                }
                Action::Convert(column, range) => {
                    let column = (column, WriteMode::Overwrite);
                    if let Some(known) = definition {
                        let facts = self.column_expression_facts(
                            table.clone(),
                            known,
                            column,
                            range.clone(),
                        );
                        self.list.extend(facts);
                    }
                    continue;
                }
                Action::Unknown(problem) => {
                    self.list
                        .push(Fact::Gap(Some(table.clone()), problem.gap(&self.cx.code).into()));
                    continue;
                }
            };
            self.change(&table, change, *offset);
        }
    }

    fn add_element(
        &mut self,
        table: &TableRef,
        definition: Option<&Table>,
        element: &Element,
        offset: usize,
    ) {
        if let Element::Column(def) = element {
            self.change(
                table,
                Change::AddColumn(Box::new(def.column.clone()), def.place.clone()),
                offset,
            );
            if let Some(definition) = definition {
                let facts = self.generated_column_facts(table.clone(), definition, def);
                self.list.extend(facts);
            }
        }
        for key in keys_of(element).iter() {
            self.add_key(table, key, None, offset);
        }
    }

    /// A script drops only the tables that it created, so a cleanup script does not erase the
    /// schema of others.
    pub fn drop(&mut self, names: &[TableName], cascade: bool, offset: usize) {
        for name in names {
            let found = self.cx.tables.catalog().find(self.cx.namespace, name);
            let is_own = self
                .definition(&found.table)
                .is_some_and(|t| t.script == Some(self.cx.namespace.script));
            if is_own && found.class == Class::Verified {
                self.change(&found.table, Change::Drop { cascade }, offset);
            } else if self.definition(&found.table).is_none_or(|t| t.origin == Origin::Assumed) {
                let at = self.cx.code.locator.position(offset);
                self.list.push(Fact::DropUnknown(self.cx.namespace.address(name), at));
            }
            self.list.push(Fact::DropName(self.cx.namespace.script, name.last().clone()));
        }
    }

    pub fn change_in_schemas(&mut self, schemas: &[Name], changes: &[Change], offset: usize) {
        let catalog = self.cx.tables.catalog();
        for id in catalog.ids().filter(|&id| catalog[id].script == Some(self.cx.namespace.script)) {
            if catalog[id]
                .address
                .path
                .qualifiers()
                .last()
                .is_some_and(|schema| schemas.contains(schema))
            {
                for change in changes.iter() {
                    self.change(&TableRef::Known(id), change.clone(), offset);
                }
            }
        }
    }
}
