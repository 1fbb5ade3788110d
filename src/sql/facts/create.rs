//! The catalog facts for CREATE TABLE and CREATE VIEW.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{FactBuilder, copy, keys_of};
use crate::catalog::{
    Change, Column, Fact, Flow, Origin, Table, TableRef, UnlistedReason, Write, keep_twins_apart,
};
use crate::ledger::{Class, Kind, Removal, RemovalKind, Transform};
use crate::sql::bind::{self, QueryTarget, ResultUse};
use crate::sql::derived;
use crate::sql::statement::{Create, Element, Opaque};

impl FactBuilder<'_> {
    pub fn create(&mut self, create: &Create, range: Range<usize>) {
        let origin = if create.temporary { Origin::Temporary } else { Origin::Defined };
        let catalog = self.cx.tables.catalog();
        let similar = catalog.find(self.cx.namespace, &create.name);
        let is_twin = similar.class == Class::Verified
            && self.cx.is_spelled_otherwise(&create.name, &similar);
        let name = if is_twin { create.name.with_exact_last() } else { create.name.clone() };
        let mut table = self.new_table(&name, create.kind, origin, create.offset);
        let exists = || {
            self.definition(&similar.table).is_some_and(|old| {
                old.script == table.script
                    && old.origin == origin
                    && old.address.same_place(&table.address)
            })
        };
        if create.if_not_exists && exists() {
            return;
        }
        table.description.clone_from(&create.description);
        if create.materialized {
            table.properties.insert("materialized".into(), "materialized_view".into());
        }
        let was_dropped = || {
            catalog.dropped_names.contains(&(self.cx.namespace.script, create.name.last().clone()))
        };
        let is_stored = create.kind == Kind::Table && self.cx.code.dialect.streams.is_none();
        let is_rebuilt = is_stored && create.query.is_some() && (create.replaces || was_dropped());
        let parents: Vec<_> = create.parents.iter().map(|name| self.find(name)).collect();
        let original = create
            .clone
            .as_ref()
            .map(|(name, offset)| (self.cx.tables.find(self.cx.namespace, name), *offset));
        for model in parents.iter().chain(original.iter().map(|(found, _)| &found.table)) {
            self.copy_columns(model, &mut table);
        }
        table.lacks_schema = is_stored
            && !create.temporary
            && create.query.is_none()
            && table.address.name.qualifiers().is_empty();
        let mut declared = self.declared_columns(create).into_iter();
        for element in &create.elements {
            match element {
                Element::Column(_) => {
                    let Some(column) = declared.next() else { continue };
                    let is_inherited = table.find_column(&column.name).is_some();
                    let id = table.add_column(column);
                    table.column_mut(id).is_redeclared = is_inherited;
                }
                Element::Like(name) => self.copy_columns(&self.find(name), &mut table),
                Element::Key(_) => {}
            }
        }
        if let Some(problem) = &create.problem {
            table.unlisted = Some(self.unlisted_because(problem));
        } else if create.query.is_none()
            && table.listed_columns().next().is_none()
            && table.unlisted.is_none()
        {
            table.unlisted = Some(UnlistedReason::undefined(&table.address));
        }
        let unplaced = self.link_external_table(create, &mut table);
        let mut computed = Vec::new();
        for element in &create.elements {
            // The formula of an external table's column reads the file.
            if let Element::Column(def) = element
                && create.location.is_none()
            {
                computed.extend(self.generated_column_facts(TableRef::New, &table, def));
            }
        }
        let own = table.address.clone();
        let source = create.source.as_ref().map(|(name, _)| (self.cx.find(name), create.offset));
        if let (Some((found, _)), Some((_, true))) = (&source, &create.source) {
            table.base = Some(found.table.clone());
        }
        let copied = original.or(source).map(|(found, offset)| (found.table, found.class, offset));
        let loaded = create
            .location
            .as_ref()
            .map(|(path, offset)| (copy::file_table(path), Class::Verified, *offset));
        let copied = copied.or(loaded).map(|(from, class, offset)| {
            Fact::Write(
                TableRef::New,
                self.copy_rows(&from, copy::CopiedColumns::of(Some(&table)), class, offset),
            )
        });
        match &create.query {
            Some(query) => {
                let names: Vec<_> = table.listed_columns().cloned().collect();
                // Some databases add the query's columns to typed ones, and others match them up.
                let is_sure = self.cx.code.dialect.declared_columns_match_by_name;
                for id in table.present_columns() {
                    let column = table.column_mut(id);
                    column.may_be_absent |= !is_sure && column.data_type.is_some();
                }
                let target = QueryTarget {
                    names: &names,
                    recursive: create.recursive.then(|| create.name.last()),
                    result: ResultUse::Stored,
                };
                self.define_as(table, query.clone(), target);
            }
            None => self.list.push(Fact::Define(Box::new(table))),
        }
        self.move_partition_columns(create);
        self.list.extend(computed.into_iter().chain(copied).chain(unplaced));
        if is_rebuilt {
            let at = self.cx.code.locator.position(create.offset);
            self.list.push(Fact::Removes(TableRef::New, Removal::new(RemovalKind::Replace, at)));
        }
        self.report_repeated_columns(create);
        if let Some(target) = &create.feeds {
            self.feed_target_table(target, create.offset);
        }
        for parent in parents {
            self.change(
                &TableRef::New,
                Change::Inherit { parent, partition: create.partition },
                create.offset,
            );
        }
        for key in create.elements.iter().flat_map(keys_of) {
            self.add_key(&TableRef::New, key, Some(&own.path), create.offset);
        }
        if let Some(problem) = &create.problem {
            self.add_opaque_gap(
                &Opaque::of(&self.cx.code, range.clone(), problem.clone()),
                vec![TableRef::New],
                range,
            );
        }
    }

    fn declared_columns(&self, create: &Create) -> Vec<Column> {
        let declared = create.elements.iter().filter_map(|element| match element {
            Element::Column(def) => Some(def.column.clone()),
            _ => None,
        });
        let mut declared: Vec<_> = declared.collect();
        if self.cx.code.dialect.case_sensitive_columns {
            keep_twins_apart(declared.iter_mut().map(|column| &mut column.name));
        }
        declared
    }

    /// A table of plain files stores its partition columns last.
    fn move_partition_columns(&mut self, create: &Create) {
        let ordered = &self.cx.code.dialect.words.ordered_formats;
        let Some(Fact::Define(table)) =
            self.list.iter_mut().find(|fact| matches!(fact, Fact::Define(_)))
        else {
            return;
        };
        if create.format.as_ref().is_some_and(|format| !ordered.has(format)) {
            for name in &create.partition_columns {
                let others = table.present_columns();
                if let Some(column) =
                    table.find_column(name).filter(|column| others.last() != Some(column))
                {
                    table.move_column(column, others.last().copied());
                }
            }
        }
    }

    fn report_repeated_columns(&mut self, create: &Create) {
        let mut seen = FxHashSet::default();
        for column in self.declared_columns(create) {
            if let Some(at) = column.at.filter(|_| !seen.insert(column.name.clone())) {
                let gap = bind::duplicate_column_gap(&column.name, at, create.problem.is_none());
                self.list.push(Fact::Gap(Some(TableRef::New), gap.into()));
            }
        }
    }

    fn copy_columns(&self, model: &TableRef, table: &mut Table) {
        let definition = self.cx.tables.definition(model);
        for column in definition.into_iter().flat_map(Table::listed_columns) {
            table.add_column(column.copy_definition());
        }
        table.unlisted = table.unlisted.take().or(match (model, definition) {
            (TableRef::Assumed(address), None) => Some(UnlistedReason::undefined(address)),
            (_, definition) => definition.and_then(|model| model.unlisted.clone()),
        });
    }

    fn define_as(&mut self, table: Table, range: Range<usize>, target: QueryTarget) {
        let is_bare_table = table.kind == Kind::Table && target.names.is_empty();
        let mut derived = derived::derive_as(self.cx, table, range.clone(), target);
        // A table takes its query's rows, and none of the constraints behind them.
        if is_bare_table {
            for id in derived.table.present_columns() {
                derived.table.column_mut(id).nullable.take_if(|nullable| !*nullable);
            }
        }
        if derived.table.kind == Kind::View && derived.gaps.is_empty() {
            derived.table.base = base_table(&derived.write);
        }
        self.list.extend(derived.into_script_facts(range));
    }
}

/// A view can be written to if it reads one table, and neither groups nor joins its rows.
fn base_table(query: &Write) -> Option<TableRef> {
    let table = query.flows.first()?.table.clone();
    let is_simple = |flow: &Flow| {
        use Transform::{Aggregate, Group, Join, Window};
        flow.table == table && !matches!(flow.hop.transform, Aggregate | Group | Join | Window)
    };
    (query.stars.is_empty() && query.flows.iter().all(is_simple)).then(|| table.clone())
}
