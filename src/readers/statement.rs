//! One statement of a SQL file as a unit of work, for every reader of such files.

use std::sync::Arc;

use crate::catalog::{Address, Fact, Lookup, Name, Namespace, Origin, ScriptId, Table, TableName};
use crate::ledger::{Class, Kind, Position, Text};
use crate::link::{Claim, Effect, Unit};
use crate::repo::Source;
use crate::sql::{self, Body, Code, Context, Dialect, Locator, Routines, Statement};

pub struct ScriptFile {
    pub source: Source,
    pub dialect: &'static Dialect,
    /// For SQL that code holds or stands for.
    pub within: Option<Within>,
}

pub enum Within {
    /// All of it is cited here.
    At(Position),
    /// The same, and it may not run.
    Perhaps(Position),
    /// It stands letter for letter from here on.
    From(Position),
}

impl Locator for ScriptFile {
    fn class(&self, _: usize) -> Class {
        if let Some(Within::Perhaps(_)) = self.within { Class::Inferred } else { Class::Verified }
    }

    fn position(&self, offset: usize) -> Position {
        let own = self.source.position(offset);
        match &self.within {
            None => own,
            Some(Within::At(at) | Within::Perhaps(at)) => at.clone(),
            Some(Within::From(start)) => Position {
                line: start.line + own.line - 1,
                column: own.column + if own.line == 1 { start.column - 1 } else { 0 },
                ..own
            },
        }
    }
}

impl ScriptFile {
    pub fn code(&self) -> Code<'_> {
        Code { sql: &self.source.text, dialect: self.dialect, locator: self }
    }
}

pub struct StatementUnit {
    pub file: Arc<ScriptFile>,
    pub namespace: Arc<Namespace>,
    pub routines: Arc<Routines>,
    pub statement: Statement,
    /// The dataset that it defines, if it is its file's bare query.
    pub defines: Option<Name>,
}

impl StatementUnit {
    /// A file's name says nothing of a schema, whatever the session has set.
    fn query_address(&self, name: &Name) -> Address {
        let session =
            Namespace { database: None, schemas: Vec::new(), ..Namespace::clone(&self.namespace) };
        session.address(&name.clone().into())
    }
}

impl Unit for StatementUnit {
    fn claims(&self) -> Vec<Claim> {
        let claim =
            |name: &TableName, effect| Claim { address: self.namespace.address(name), effect };
        let defined = Effect::Defines(Origin::Defined);
        match (&self.statement.body, &self.defines) {
            (_, Some(name)) => vec![Claim {
                address: self.query_address(name),
                effect: Effect::Defines(Origin::BareQuery),
            }],
            (Body::Create(create), _) if create.temporary => {
                vec![claim(&create.name, Effect::Defines(Origin::Temporary))]
            }
            (Body::Create(create), _) => vec![claim(&create.name, defined)],
            (Body::Opaque(opaque), _) => {
                opaque.creates.iter().map(|(name, _)| claim(name, defined)).collect()
            }
            (Body::Drop { names, .. }, _) => {
                names.iter().map(|name| claim(name, Effect::Drops)).collect()
            }
            (Body::Alter(alters), _) => (alters.iter())
                .flat_map(|alter| {
                    let renamed = alter.new_names().map(|name| claim(&name, defined));
                    renamed.chain([claim(&alter.table, Effect::Alters)])
                })
                .collect(),
            _ => Vec::new(),
        }
    }

    fn resolve(&self, tables: &dyn Lookup) -> Vec<Fact> {
        let cx = Context {
            code: self.file.code(),
            namespace: &self.namespace,
            tables,
            routines: &self.routines,
        };
        let Some(name) = &self.defines else { return sql::statement_facts(cx, &self.statement) };
        let mut table = Table::new(self.query_address(name), Kind::View, Origin::BareQuery);
        (table.script, table.at) = (Some(self.namespace.script), Some(self.position()));
        sql::derive(cx, table, self.statement.range.clone())
            .into_script_facts(self.statement.range.clone())
    }

    fn position(&self) -> Position {
        self.file.position(self.statement.range.start)
    }
}

/// One file as a client runs it: what its statements have set so far.
pub struct Session {
    pub file: Arc<ScriptFile>,
    pub namespace: Arc<Namespace>,
    /// The namespace inside a CREATE SCHEMA, and the search path outside a transaction.
    within_schema: Option<Arc<Namespace>>,
    outside: Option<Vec<Name>>,
    routines: Arc<Routines>,
}

impl Session {
    pub fn new(file: Arc<ScriptFile>, system: &Text, script: ScriptId) -> Self {
        let namespace = Arc::new(Namespace {
            system: system.clone(),
            script,
            file: file.source.path.clone(),
            database: None,
            schemas: Vec::new(),
            default_schema: file.dialect.default_schema(),
        });
        Self { file, namespace, within_schema: None, outside: None, routines: Arc::default() }
    }

    /// The unit for the next statement, unless that only changes the session or does nothing.
    pub fn unit(&mut self, statement: Statement, is_joined: bool) -> Option<StatementUnit> {
        self.within_schema.take_if(|_| !is_joined);
        match &statement.body {
            Body::Idle => {}
            Body::Use(setting) => setting.apply(&mut self.namespace, &mut self.outside),
            Body::CreateSchema(schema) => {
                self.within_schema = Some(Arc::new(inside(&self.namespace, schema)))
            }
            _ => {
                return Some(StatementUnit {
                    file: self.file.clone(),
                    namespace: self.within_schema.as_ref().unwrap_or(&self.namespace).clone(),
                    statement,
                    defines: None,
                    routines: self.routines.clone(),
                });
            }
        }
        None
    }
}

fn inside(session: &Namespace, schema: &Name) -> Namespace {
    let rest = if session.schemas.is_empty() {
        session.default_schema.as_slice()
    } else {
        &session.schemas
    };
    Namespace { schemas: [std::slice::from_ref(schema), rest].concat(), ..session.clone() }
}

/// Tells each unit of the functions that any of them defines.
pub fn share_routines(units: Vec<&mut StatementUnit>) {
    let mut routines = Routines::default();
    for unit in &units {
        if let Body::Function(function, _) = &unit.statement.body {
            routines.add(function);
        }
    }
    let routines = Arc::new(routines);
    units.into_iter().for_each(|unit| unit.routines = routines.clone());
}
