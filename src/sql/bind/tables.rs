//! Finds the table that a name means, and makes a relation of it.

use super::graph::{Derivation, GraphNode, Input, StepLabel};
use super::outline::Label;
use super::relation::{Column, OpenColumns, Relation, RowDeps, Slot};
use super::value_info::{Digest, ValueInfo};
use super::{Binder, ReadId, TableRead};
use crate::catalog::{
    LookupResult, Name, Namespace, Origin, Table, TableName, TableRef, UnlistedReason,
};
use crate::ledger::outline::PartKind;
use crate::ledger::{Class, GapCode};
use crate::sql::placeholder::is_placeholder;
use crate::text::path;

impl<'a> Binder<'a> {
    pub fn look_up_table(&mut self, name: &TableName, at: u32) -> (ReadId, Option<&'a Table>) {
        let (tables, namespace) = (self.cx.tables, self.cx.namespace);
        let mut found = self.cx.find(name);
        if let Some(table) = self.guess_table(name, &found) {
            (found.table, found.class) = (table, Class::Inferred);
        }
        if let Some(own) = self.parameter_table(name, &found, at) {
            (found.table, found.ambiguous) = (own, Vec::new());
        }
        if found.class != Class::Verified && self.target.as_ref() == Some(&found.table) {
            (found.table, found.class) = (namespace.assumed_table(name), Class::Verified);
        }
        if let (TableRef::Assumed(_), Some(schema)) =
            (&found.table, self.dialect.system_schema(name))
        {
            found.table =
                namespace.assumed_table(&TableName::qualified(&[schema], name.last().clone()));
        }
        if !found.ambiguous.is_empty() {
            let place = |&id: &_| tables.catalog()[id].at.as_ref().map(ToString::to_string);
            let places: Vec<_> = found.ambiguous.iter().take(4).filter_map(place).collect();
            let message =
                format!("`{name}` may mean the dataset defined at {}", places.join(" or at "));
            let gap = self.gap(
                GapCode::Ambiguous,
                at,
                message,
                "qualify the name, or exclude the other definitions",
            );
            let reads = found.ambiguous.iter().copied().map(TableRef::Known).collect();
            self.gaps.push(crate::catalog::PendingGap { gap, reads });
            found.class = found.class.min(Class::Inferred);
        }
        self.uses.push(self.cx.table_use(name, &found.table, at as usize));
        let definition = tables.definition(&found.table);
        let unlisted = match (definition, &found.table) {
            (None, TableRef::Assumed(address)) => Some(UnlistedReason::undefined(address)),
            _ => definition.and_then(|table| table.unlisted.clone()),
        };
        found.class = found.class.min(self.cx.code.locator.class(at as usize));
        let name = definition.map_or(name, |table| &table.address.name).clone();
        (
            self.record_read(TableRead { table: found.table, name, class: found.class, unlisted }),
            definition,
        )
    }

    /// Each script may be given another table for a placeholder, so one that another script defines says nothing.
    fn parameter_table(
        &mut self,
        name: &TableName,
        found: &LookupResult,
        at: u32,
    ) -> Option<TableRef> {
        let namespace = self.cx.namespace;
        let is_parameter = name.qualifiers().is_empty() && is_placeholder(name.last().text());
        let defined = self.cx.tables.definition(&found.table).filter(|_| is_parameter)?;
        if defined.origin != Origin::Defined || defined.at.as_ref()?.file == namespace.file {
            return None;
        }
        let file = path::name(&namespace.file);
        let stem = Name::new(file.split('.').next().unwrap_or(file));
        let table = namespace.assumed_table(&TableName::qualified(&[stem], name.last().clone()));
        let message =
            format!("`{name}` names a table only at run time, and may be another in each file");
        let gap = self.gap(GapCode::Dynamic, at, message, "give it a value with --var");
        let gap = gap.with_cause("a placeholder stands for a table");
        self.gaps.push(crate::catalog::PendingGap { gap, reads: vec![found.table.clone()] });
        Some(table)
    }

    /// A table that a script declares with no schema may be in any, if whatever runs the script chooses one.
    fn guess_table(&mut self, name: &TableName, found: &LookupResult) -> Option<TableRef> {
        let (tables, guessed) = (self.cx.tables, self.guessed_tables.as_mut()?);
        let is_unknown = tables
            .definition(&found.table)
            .is_none_or(|table| table.origin == Origin::Assumed && table.unlisted.is_some());
        if !is_unknown
            || !found.ambiguous.is_empty()
            || name.qualifiers().is_empty()
            || self.dialect.is_system(name)
        {
            return None;
        }
        let session =
            Namespace { database: None, schemas: Vec::new(), ..self.cx.namespace.clone() };
        let bare = tables.find(&session, &name.last().clone().into()).table;
        let script = tables.definition(&bare).filter(|table| table.lacks_schema)?.script?;
        if script == session.script || tables.catalog().timeline.histories.contains(&script) {
            return None;
        }
        guessed.push((bare.clone(), name.clone()));
        Some(bare)
    }

    /// Whether a guessed table lacks a column that the statement names, or has another name in it too.
    pub(super) fn has_wrong_guess(&self) -> bool {
        let guessed = self.guessed_tables.as_deref().unwrap_or_default();
        guessed.iter().any(|(table, name)| {
            self.gaps
                .iter()
                .any(|one| one.gap.code == GapCode::Unresolved && one.reads.contains(table))
                || self
                    .reads
                    .iter()
                    .any(|read| read.table == *table && read.class == Class::Verified)
                || guessed.iter().any(|(other, written)| other == table && written != name)
        })
    }

    pub fn record_read(&mut self, read: TableRead) -> ReadId {
        self.charge_work(self.reads.len() / 16);
        let known =
            self.reads.iter().position(|old| old.table == read.table && old.class == read.class);
        ReadId(known.unwrap_or_else(|| {
            self.reads.push(read);
            self.reads.len() - 1
        }) as u32)
    }

    pub fn relation_of(&mut self, read: ReadId, definition: Option<&Table>, at: u32) -> Relation {
        let name = self.read(read).name.clone();
        // A dbt node stays the same table for its readers when it moves in the warehouse.
        let digest = match definition.and_then(|table| table.aliases.first()) {
            Some(node) => Digest::of("table").name(&Name::new(node.clone())),
            None => [name.last()]
                .into_iter()
                .chain(name.qualifiers().last())
                .fold(Digest::of("table"), Digest::name),
        };
        let text = format_args!("FROM {}", name.last());
        self.combine_parts(digest, Label::new(PartKind::Leaf, "table", &text).at(at), []);
        let unlisted = self.read(read).unlisted.clone();
        let mut slots = Vec::<Slot>::with_capacity(
            definition.map_or(0, |table| table.listed_columns().count()) + 1,
        );
        for column in definition.into_iter().flat_map(Table::listed_columns) {
            let node = self.graph.add(GraphNode::Column(read, column.name.clone()));
            let info = ValueInfo::unknown(digest.name(&column.name))
                .typed(column.data_type.clone())
                .nullable(column.nullable);
            let (has_position, is_hidden) = (unlisted.is_none(), column.is_hidden);
            let may_be_absent = column.may_be_absent || !has_position && column.logic.is_none();
            let column = Column::new(column.name.clone(), node, info);
            slots.push(
                Column { origin: Some(read), has_position, may_be_absent, is_hidden, ..column }
                    .into(),
            );
        }
        self.charge_work(slots.len() * 4);
        if unlisted.is_some() {
            let open =
                OpenColumns::new(self.graph.add(GraphNode::Unlisted(read)), unlisted, digest);
            slots.push(OpenColumns { origin: Some(read), ..open }.into());
        }
        let rows = Input::new(self.graph.add(GraphNode::Rows(read)), Derivation::COPY).at(at);
        Relation {
            slots,
            rows: RowDeps { node: self.graph.add_step(StepLabel::None, vec![rows]), digest },
        }
    }
}
