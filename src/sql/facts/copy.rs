//! Facts for rows that are copied unchanged: between tables, and to and from files.

use std::sync::Arc;

use super::FactBuilder;
use crate::catalog::{
    Address, Fact, Flow, Hop, Name, Table, TableName, TableRef, UnexpandedStar, Write,
};
use crate::ledger::{Class, Evidence, Transform};
use crate::sql::bind::{self, QueryTarget};
use crate::sql::parse;
use crate::sql::statement::{Load, Opaque, Unload};

pub fn file_table(path: &str) -> TableRef {
    TableRef::Assumed(Arc::new(Address::of_file(path)))
}

/// The columns that are copied.
pub struct CopiedColumns {
    named: Vec<Name>,
    /// There are also columns whose names are unknown.
    is_open: bool,
}

impl CopiedColumns {
    pub fn of(table: Option<&Table>) -> Self {
        let named = table
            .into_iter()
            .flat_map(Table::listed_columns)
            .map(|column| column.name.clone())
            .collect();
        Self { named, is_open: table.is_none_or(|table| table.unlisted.is_some()) }
    }
}

impl FactBuilder<'_> {
    /// A write that copies each column from the source column of the same name.
    pub fn copy_rows(
        &self,
        from: &TableRef,
        columns: CopiedColumns,
        class: Class,
        offset: usize,
    ) -> Write {
        let class = class.min(self.cx.code.locator.class(offset));
        let hop = Hop::new(
            Transform::Copy,
            class,
            vec![Evidence::at(self.cx.code.locator.position(offset))],
        );
        let flow = |name| Flow::same_name(from.clone(), name, hop.clone());
        let openings =
            columns.is_open.then(|| UnexpandedStar { except: Vec::new(), flows: vec![flow(None)] });
        Write {
            flows: columns.named.into_iter().map(Some).map(flow).collect(),
            stars: openings.into_iter().collect(),
            ..Write::default()
        }
    }

    pub fn copy(&mut self, from: &TableRef, to: &TableRef, class: Class, offset: usize) {
        let shape =
            self.definition(from).filter(|known| known.unlisted.is_none()).or(self.definition(to));
        let write = self.copy_rows(from, CopiedColumns::of(shape), class, offset);
        self.list.push(Fact::Write(to.clone(), write));
    }

    /// Copies the rows of the view just defined into `target`, matching columns by name.
    pub fn feed_target_table(&mut self, target: &TableName, offset: usize) {
        let view = self
            .list
            .iter()
            .find_map(|fact| if let Fact::Define(view) = fact { Some(&**view) } else { None });
        let mut columns = CopiedColumns::of(view);
        let target = self.find(target);
        let known = self.definition(&target).filter(|known| known.unlisted.is_none());
        columns.named.retain(|name| known.is_none_or(|known| known.find_column(name).is_some()));
        let write = self.copy_rows(&TableRef::New, columns, Class::Verified, offset);
        self.list.push(Fact::Write(target, write));
    }

    pub fn load(&mut self, Load { file: path, table, columns, offset }: &Load) {
        let found = self.cx.tables.find(self.cx.namespace, table);
        let moved = match &columns[..] {
            [] => CopiedColumns::of(self.cx.tables.definition(&found.table)),
            listed => CopiedColumns {
                named: listed.iter().map(|(name, _)| name.clone()).collect(),
                is_open: false,
            },
        };
        let mut write = self.copy_rows(&file_table(path), moved, found.class, *offset);
        // Each column is cited where the statement names it, or else where its table does.
        let known = self.definition(&found.table);
        for flow in &mut write.flows {
            let listed = columns.iter().find(|(name, _)| Some(name) == flow.to.as_ref());
            let defined = || {
                known?
                    .listed_columns()
                    .find(|column| Some(&column.name) == flow.to.as_ref())?
                    .at
                    .clone()
            };
            flow.hop.evidence.extend(
                listed
                    .map(|(_, at)| self.cx.code.locator.position(*at))
                    .or_else(defined)
                    .map(Evidence::at),
            );
        }
        self.list.push(Fact::Write(found.table, write));
        self.record_column_sites(table, columns);
    }

    pub fn unload(&mut self, Unload { file: path, query }: &Unload) {
        let tree = parse::query(&self.cx.code, query);
        match tree.and_then(|tree| bind::query(self.cx, &tree, QueryTarget::default(), query.start))
        {
            Ok(bind::Bound { output, facts }) => {
                self.list.push(Fact::Write(file_table(path), output.write));
                self.list.extend(
                    output
                        .gaps
                        .into_iter()
                        .map(|pending_gap| Fact::Gap(Some(file_table(path)), pending_gap)),
                );
                self.list.extend(facts);
            }
            Err(problem) => self.add_opaque_gap(
                &Opaque::of(&self.cx.code, query.range(), problem),
                vec![file_table(path)],
                query.range(),
            ),
        }
    }
}
