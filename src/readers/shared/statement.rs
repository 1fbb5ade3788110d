//! One statement of a SQL file as a unit of work, for every reader of such files.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::rendered::RenderedSql;
use super::schemas::MovedTable;
use crate::catalog::{Address, Change, Fact, Lookup, Namespace, Origin, Table, TableName};
use crate::catalog::{Claim, ClaimKind, ScriptStep, Unit};
use crate::ledger::{Class, Kind, Position};
use crate::sql::{
    self, Code, Context, Dialect, Locator, ProgramRun, ResultUse, RoutineDef, Routines, RunMode,
    Script, Statement, StatementKind, Variables,
};
use crate::text::Source;

pub struct ScriptFile {
    pub source: Arc<Source>,
    /// The SQL after variables and Jinja are applied, if it differs from the file.
    pub rendered: Option<RenderedSql>,
    pub dialect: &'static Dialect,
    /// Set for SQL that is embedded in code or generated from it.
    pub embedding: Option<Embedding>,
}

pub enum Embedding {
    /// All of the SQL is cited at this position.
    At(Position),
    /// Like `At`, for SQL that may not run.
    Conditional(Position),
    /// The SQL appears verbatim from this position on.
    Verbatim(Position),
}

impl Locator for ScriptFile {
    fn class(&self, _: usize) -> Class {
        if let Some(Embedding::Conditional(_)) = self.embedding {
            Class::Inferred
        } else {
            Class::Verified
        }
    }

    fn position(&self, offset: usize) -> Position {
        let own = self
            .source
            .position(self.rendered.as_ref().map_or(offset, |filled| filled.source_offset(offset)));
        match &self.embedding {
            None => own,
            Some(Embedding::At(at) | Embedding::Conditional(at)) => at.clone(),
            Some(Embedding::Verbatim(start)) => Position {
                line: start.line + own.line - 1,
                column: own.column + if own.line == 1 { start.column - 1 } else { 0 },
                ..own
            },
        }
    }
}

impl ScriptFile {
    pub fn new(source: impl Into<Arc<Source>>, dialect: &'static Dialect) -> Self {
        Self { source: source.into(), rendered: None, dialect, embedding: None }
    }

    /// Maps the range of skipped text back to offsets in the file.
    fn map_unread_range(&self, fact: &mut Fact) {
        match (fact, &self.rendered) {
            (Fact::Unread(_, range), _) if self.embedding.is_some() => *range = 0..usize::MAX,
            (Fact::Unread(_, range), Some(filled)) => {
                *range = filled.source_offset(range.start)
                    ..filled.source_offset(range.end).max(filled.source_offset(range.start))
            }
            _ => {}
        }
    }
}

impl Script for ScriptFile {
    fn code(&self) -> Code<'_> {
        Code {
            sql: self.rendered.as_ref().map_or(&self.source.text, |filled| &filled.text),
            dialect: self.dialect,
            locator: self,
        }
    }
}

pub struct StatementUnit {
    pub file: Arc<ScriptFile>,
    pub namespace: Arc<Namespace>,
    pub routines: Arc<Routines>,
    pub statement: Statement,
    /// The dataset that it defines, if it is its file's bare query.
    pub defines: Option<TableName>,
    /// The routine that it defines.
    pub routine: Option<Arc<RoutineDef>>,
    pub mode: RunMode,
    /// The session's variables, shared by its statements in order.
    pub(super) variables: Arc<Mutex<Variables>>,
    /// The progress of its procedural code.
    pub(super) run: Mutex<Option<Box<ProgramRun>>>,
    /// The tables in the schemas that it renames.
    pub(super) moved: Vec<MovedTable>,
}

pub fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl StatementUnit {
    /// The statement, or the plain statements inside it if it is procedural code.
    pub fn statements(&self) -> Vec<&Statement> {
        match &self.statement.kind {
            StatementKind::Program(program) => program.statements(),
            _ => vec![&self.statement],
        }
    }

    /// The dataset of a bare query. A file's name says nothing of a schema, whatever the session has set.
    fn bare_query_address(&self, name: &TableName) -> (Address, Origin) {
        let session =
            Namespace { database: None, schemas: Vec::new(), ..Namespace::clone(&self.namespace) };
        (
            session.address(name),
            if name.qualifiers().is_empty() { Origin::BareQuery } else { Origin::Defined },
        )
    }
}

/// The tables that a plain statement defines, alters or drops.
pub fn claims(statement: &Statement, namespace: &Namespace) -> Vec<Claim> {
    let claim = |name: &TableName, effect| Claim { address: namespace.address(name), kind: effect };
    let defined = ClaimKind::Defines(Origin::Defined);
    match &statement.kind {
        StatementKind::Create(create) if create.temporary => {
            vec![claim(&create.name, ClaimKind::Defines(Origin::Temporary))]
        }
        StatementKind::Create(create) => vec![claim(&create.name, defined)],
        StatementKind::Opaque(opaque) => {
            opaque.creates.iter().map(|(name, _)| claim(name, defined)).collect()
        }
        StatementKind::Drop { names, .. } => {
            names.iter().map(|name| claim(name, ClaimKind::Drops)).collect()
        }
        StatementKind::Alter(alters) => (alters.iter())
            .flat_map(|alter| {
                let renamed = alter.new_names().map(|name| claim(&name, defined));
                let aliases = alter.aliases().map(|name| claim(name, defined));
                let altered = alter
                    .aliases()
                    .next()
                    .is_none()
                    .then(|| claim(&alter.table, ClaimKind::Alters));
                renamed.chain(aliases).chain(altered)
            })
            .collect(),
        _ => Vec::new(),
    }
}

impl Unit for StatementUnit {
    fn claims(&self) -> Vec<Claim> {
        match &self.defines {
            Some(name) => {
                let (address, origin) = self.bare_query_address(name);
                vec![Claim { address, kind: ClaimKind::Defines(origin) }]
            }
            None => self
                .statements()
                .into_iter()
                .flat_map(|statement| claims(statement, &self.namespace))
                .chain(self.moved.iter().flat_map(MovedTable::claims))
                .collect(),
        }
    }

    fn predict_dependencies(&self, tables: &dyn Lookup) {
        for name in &self.statement.likely_reads {
            tables.find(&self.namespace, name);
        }
    }

    fn is_done(&self) -> bool {
        locked(&self.run).as_ref().is_none_or(|run| run.is_done())
    }

    fn blocks_script(&self) -> bool {
        matches!(self.statement.kind, StatementKind::Program(_))
    }

    fn resolve(&self, tables: &dyn Lookup) -> Vec<Fact> {
        let mut facts = self.facts(tables);
        facts.extend(self.moved.iter().filter_map(|moved| moved.fact(self, tables)));
        if self.mode == RunMode::Script {
            facts.retain(|fact| !self.drops_table_of_other_file(fact, tables));
        }
        for fact in &mut facts {
            self.file.map_unread_range(fact);
            if let (Fact::Define(table), Some(_)) = (fact, &self.defines) {
                table.properties.insert("materialized".into(), "query".into());
            }
        }
        let hides_any = |fact: &Fact| matches!(fact, Fact::Gap(None, pending) if pending.gap.code.hides_logic());
        facts.push(Fact::Step(ScriptStep {
            script: self.namespace.script,
            is_migration: self.mode == RunMode::History,
            is_followed: self.file.class(0) == Class::Verified && !facts.iter().any(hides_any),
        }));
        facts
    }

    fn position(&self) -> Position {
        self.file.position(self.statement.range.start)
    }
}

impl StatementUnit {
    /// A clean-up does not erase the schema, even where one script includes both.
    fn drops_table_of_other_file(&self, fact: &Fact, tables: &dyn Lookup) -> bool {
        let Fact::Change(table, Change::Drop { .. }, at) = fact else { return false };
        let defined = tables.definition(table).filter(|table| table.origin == Origin::Defined);
        defined.and_then(Table::file).is_some_and(|file| *file != at.file)
    }

    fn facts(&self, tables: &dyn Lookup) -> Vec<Fact> {
        let mut variables = locked(&self.variables);
        if let StatementKind::Program(program) = &self.statement.kind {
            let mut run = locked(&self.run);
            let start = || {
                Box::new(ProgramRun::for_program(
                    program.clone(),
                    self.namespace.clone(),
                    variables.clone(),
                    self.mode,
                ))
            };
            let run = run.get_or_insert_with(start);
            let facts = run.advance(tables, &self.routines);
            if run.is_done()
                && let Some(left) = run.take_variables()
            {
                *variables = left;
            }
            return facts;
        }
        let (code, namespace, routines) = (self.file.code(), &self.namespace, &self.routines);
        let cx = Context { code, namespace, tables, routines, variables: &variables };
        let Some(name) = &self.defines else { return sql::statement_facts(cx, &self.statement) };
        let (address, origin) = self.bare_query_address(name);
        let mut table = Table::new(address, Kind::View, origin);
        (table.script, table.at) = (Some(self.namespace.script), Some(self.position()));
        sql::derive(cx, table, self.statement.range.clone(), ResultUse::Read)
            .into_script_facts(self.statement.range.clone())
    }
}
