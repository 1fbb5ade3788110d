//! One statement of a script, as a unit of work.

use std::sync::Arc;

use crate::catalog::{Address, Fact, Lookup, Name, Namespace, Origin, Table, TableName};
use crate::ledger::{Kind, Position};
use crate::link::{Claim, Effect, Unit};
use crate::repo::Source;
use crate::sql::{self, Body, Code, Context, Dialect, Routines, Statement};

pub struct ScriptFile {
    pub source: Source,
    pub dialect: &'static Dialect,
}

impl ScriptFile {
    pub fn code(&self) -> Code<'_> {
        Code { sql: &self.source.text, dialect: self.dialect, locator: &self.source }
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
        self.file.source.position(self.statement.range.start)
    }
}
