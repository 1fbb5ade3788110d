//! Turns each kind of statement into catalog facts.

mod alter;
mod copy;
mod create;
mod external;

use std::ops::Range;
use std::sync::Arc;

use super::bind::{self, QueryTarget};
use super::lex::Lexeme;
use super::snippet::Snippet;
use super::statement::{ColumnDef, Element, Opaque, Statement, StatementKind};
use super::{Context, Problem, parse};
use crate::catalog::{
    Change, Fact, Name, Origin, PendingGap, Site, Table, TableConstraint, TableName, TableRef,
    UnlistedReason, Write, WriteMode,
};
use crate::ledger::{Aspect, ConstraintKind, Fingerprint, Kind, Removal, RemovalKind};

pub fn statement_facts(cx: Context, statement: &Statement) -> Vec<Fact> {
    let in_view = super::session::view_namespace(cx, statement);
    let cx = Context { namespace: in_view.as_ref().unwrap_or(cx.namespace), ..cx };
    let mut facts = FactBuilder { cx, list: Vec::new() };
    let range = statement.range.clone();
    match &statement.kind {
        StatementKind::Create(create) => facts.create(create, range),
        StatementKind::Alter(alters) => {
            for alter in alters.iter() {
                facts.alter(alter);
            }
        }
        StatementKind::Drop { names, cascade } => facts.drop(names, *cascade, range.start),
        StatementKind::InSchemas(schemas, changes) => {
            facts.change_in_schemas(schemas, changes, range.start)
        }
        StatementKind::Truncate(names) => {
            for name in names.iter() {
                facts.truncate(name, range.start);
            }
        }
        StatementKind::Enum(name, change) => {
            facts.list.push(Fact::Enum(cx.namespace.system.clone(), name.clone(), change.clone()))
        }
        StatementKind::Query => facts.query(range),
        StatementKind::Write(parts) => {
            for part in parts.iter() {
                facts.write(part);
            }
        }
        StatementKind::Load(load) => facts.load(load),
        StatementKind::Unload(unload) => facts.unload(unload),
        StatementKind::LiteralRows(table, columns) => facts.literal_rows(table, columns, range),
        StatementKind::Opaque(opaque) => facts.opaque(opaque, range),
        StatementKind::Doubtful(names) => facts.doubtful(names, range.start),
        StatementKind::Connector(settings) => facts.list.push(Fact::Connector(settings.clone())),
        // The caller handles these, because they need the session's state.
        StatementKind::Program(_)
        | StatementKind::Routine(_)
        | StatementKind::DropRoutine(_)
        | StatementKind::CreateSchema(_)
        | StatementKind::Use(_)
        | StatementKind::NoOp => {}
    }
    if let Some(streams) = &cx.code.dialect.streams {
        facts.apply_option_hints(streams, statement);
        if streams.has_only_topics() {
            facts.list.push(Fact::TopicSystem(cx.namespace.system.clone()));
        }
    }
    facts.list
}

struct FactBuilder<'a> {
    cx: Context<'a>,
    list: Vec<Fact>,
}

impl<'a> FactBuilder<'a> {
    fn find(&self, name: &TableName) -> TableRef {
        self.cx.find(name).table
    }

    fn definition(&self, table: &TableRef) -> Option<&'a Table> {
        if let TableRef::Known(id) = table { Some(&self.cx.tables.catalog()[*id]) } else { None }
    }

    fn change(&mut self, table: &TableRef, change: Change, offset: usize) {
        self.list.push(Fact::Change(table.clone(), change, self.cx.code.locator.position(offset)));
    }

    fn new_table(&self, name: &TableName, kind: Kind, origin: Origin, offset: usize) -> Table {
        let mut table = Table::new(self.cx.namespace.address(name), kind, origin);
        table.script = Some(self.cx.namespace.script);
        table.at = Some(self.cx.code.locator.position(offset));
        table
    }

    /// A gap for text that is not understood, on each table that it writes.
    fn opaque(&mut self, opaque: &Opaque, range: Range<usize>) {
        let mut written = Vec::new();
        if let Some((name, kind)) = &opaque.creates {
            let mut table = self.new_table(name, *kind, Origin::Defined, range.start);
            table.unlisted = Some(self.unlisted_because(&opaque.problem));
            self.list.push(Fact::Define(Box::new(table)));
            written.push(TableRef::New);
        }
        written.extend(
            opaque
                .writes
                .iter()
                .map(|name| self.find(name))
                .filter(|t| self.definition(t).is_some()),
        );
        self.add_opaque_gap(opaque, written, range);
    }

    fn doubtful(&mut self, names: &[TableName], offset: usize) {
        let found = names.iter().map(|name| self.find(name));
        let is_defined = |table: &TableRef| {
            self.definition(table).is_some_and(|known| known.origin != Origin::Assumed)
        };
        let reads: Vec<_> = found.filter(is_defined).collect();
        if reads.iter().any(|table| *table != reads[0]) {
            let gap = Problem::unsupported(
                offset,
                "this statement, which may move rows between its tables",
            )
            .gap(&self.cx.code);
            let pending = PendingGap { gap, reads: reads.clone() };
            self.list
                .extend(reads.into_iter().map(|table| Fact::Gap(Some(table), pending.clone())));
        }
    }

    fn add_opaque_gap(&mut self, opaque: &Opaque, written: Vec<TableRef>, range: Range<usize>) {
        let reads = opaque.reads.iter().map(|name| self.find(name)).collect();
        let pending_gap = PendingGap { gap: opaque.problem.gap(&self.cx.code), reads };
        self.list.push(Fact::Unread(pending_gap.gap.at.file.clone(), range));
        if written.is_empty() {
            return self.list.push(Fact::Gap(None, pending_gap));
        }
        self.list
            .extend(written.into_iter().map(|table| Fact::Gap(Some(table), pending_gap.clone())));
    }

    fn unlisted_because(&self, problem: &Problem) -> Arc<UnlistedReason> {
        UnlistedReason::from_gap(&problem.gap(&self.cx.code))
    }

    /// The flows into a generated column.
    fn generated_column_facts(
        &self,
        table: TableRef,
        definition: &Table,
        def: &ColumnDef,
    ) -> Vec<Fact> {
        let column = (&def.column.name, WriteMode::Generated);
        let is_column = |lexeme: Lexeme| {
            let name = Name::new(lexeme.text(self.cx.code.sql).trim_matches(['`', '"']));
            definition.find_column(&name).is_some() && name != def.column.name
        };
        let default =
            def.default.clone().filter(|range| self.cx.code.lex(range.clone()).any(is_column));
        def.computed
            .clone()
            .or(default)
            .map(|range| self.column_expression_facts(table, definition, column, range))
            .unwrap_or_default()
    }

    fn column_expression_facts(
        &self,
        table: TableRef,
        definition: &Table,
        column: (&Name, WriteMode),
        range: Range<usize>,
    ) -> Vec<Fact> {
        let bound = parse::expression(&self.cx.code, range.clone()).and_then(|expr| {
            bind::computed_column(self.cx, (table.clone(), definition), column, &expr, range.start)
        });
        bound.unwrap_or_else(|problem| {
            vec![Fact::Gap(Some(table), problem.gap(&self.cx.code).into())]
        })
    }

    /// `own` is the path of a table that is being defined, which a key may point back at.
    fn add_key(
        &mut self,
        table: &TableRef,
        key: &TableConstraint<TableName>,
        own: Option<&TableName>,
        offset: usize,
    ) {
        if key.kind == ConstraintKind::PrimaryKey && !self.cx.code.dialect.nullable_primary_keys {
            for column in &key.columns {
                self.change(table, Change::SetNullable(column.clone(), false), offset);
            }
        }
        let is_own = |name: &TableName| own == Some(&self.cx.namespace.address(name).path);
        let key =
            key.clone().map(|name| if is_own(&name) { TableRef::New } else { self.find(&name) });
        self.change(table, Change::AddKey(Box::new(key)), offset);
    }

    /// A query whose result goes nowhere still names columns, and may write in a CTE.
    fn query(&mut self, range: Range<usize>) {
        let query = parse::query(&self.cx.code, &range.clone().into());
        match query
            .and_then(|query| bind::query(self.cx, &query, QueryTarget::default(), range.start))
        {
            Ok(bind::Bound { output, facts }) => {
                self.list.extend(facts);
                let broken = output.gaps.into_iter().filter(|pending| pending.gap.is_mistake());
                self.list.extend(broken.map(|pending_gap| Fact::Gap(None, pending_gap)));
            }
            Err(problem) => self.opaque(&Opaque::of(&self.cx.code, range.clone(), problem), range),
        }
    }

    fn write(&mut self, snippet: &Snippet) {
        let statement = parse::statement(&self.cx.code, snippet);
        let range = snippet.range();
        match statement.and_then(|statement| bind::write(self.cx, &statement, snippet.start)) {
            Ok(facts) => self.list.extend(facts),
            Err(problem) => self.opaque(&Opaque::of(&self.cx.code, range.clone(), problem), range),
        }
    }

    fn truncate(&mut self, name: &TableName, offset: usize) {
        let table = self.find(name);
        let at = self.cx.code.locator.position(offset);
        let write = Write { mode: WriteMode::Truncate, logic: vec![(None, 0)], ..Write::default() };
        self.list.push(Fact::Write(table.clone(), write));
        self.list.push(Fact::Uses(vec![self.cx.table_use(name, &table, offset)]));
        self.list.push(Fact::Removes(table, Removal::new(RemovalKind::Truncate, at)));
    }

    fn literal_rows(&mut self, name: &TableName, columns: &[(Name, usize)], range: Range<usize>) {
        let (table, code) = (self.find(name), self.cx.code);
        let used = self.cx.table_use(name, &table, range.start);
        if self.definition(&table).is_some() {
            let digest = super::digest_of_tokens(&code, range);
            let rows = Fingerprint::new(Aspect::LiteralRows, None, digest).at(used.at.clone());
            self.list.push(Fact::Fingerprint(table, rows));
        }
        self.list.push(Fact::Uses(vec![used]));
        self.record_column_sites(name, columns);
    }

    fn record_column_sites(&mut self, name: &TableName, columns: &[(Name, usize)]) {
        let table = self.find(name);
        let site = |(column, offset): &(Name, usize)| Site {
            table: table.clone(),
            column: column.clone(),
            at: self.cx.code.locator.position(*offset),
        };
        self.list.push(Fact::Sites(columns.iter().map(site).collect()));
    }
}

fn keys_of(element: &Element) -> &[TableConstraint<TableName>] {
    match element {
        Element::Column(def) => &def.keys,
        Element::Key(key) => std::slice::from_ref(key),
        Element::Like(_) => &[],
    }
}
