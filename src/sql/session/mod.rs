//! What outlasts one statement: the schema of a stored object, included files and transactions.

mod include;
mod transaction;

use serde::Deserialize;

pub use include::{Include, includes};
pub use transaction::{Transaction, TransactionStep};

use super::{Context, Statement, StatementKind};
use crate::catalog::{Name, Namespace};
use crate::ledger::Kind;

/// The `[session]` table of a dialect's grammar.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SessionRules {
    /// The client's commands that run another file.
    pub includes: Vec<String>,
    pub transactions: Transactions,
    /// DDL commits the transaction, and cannot be rolled back.
    pub ddl_commits: bool,
    /// A rollback also undoes a change of the search path.
    pub rollback_resets_settings: bool,
    pub routine_schema: OwnSchema,
    pub view_schema: OwnSchema,
    /// A trigger need not be in the schema of its table.
    pub triggers_have_own_schema: bool,
    /// A SELECT that finds no row assigns nothing.
    pub no_row_keeps_variables: bool,
    /// `@a := …` is an expression.
    pub inline_assignments: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Transactions {
    #[default]
    None,
    /// Only BEGIN starts one.
    Explicit,
    /// As `Explicit`, and each BEGIN needs a COMMIT of its own.
    Nested,
    /// One is always open.
    Implicit,
}

/// Whether the bare names in a view or a routine are looked for in the schema that holds it.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OwnSchema {
    #[default]
    Never,
    /// Before the session's schemas, which new tables and dynamic SQL still use.
    First,
    Only,
}

impl OwnSchema {
    /// The namespace inside an object with these qualifiers, if it is not the session's.
    pub fn namespace(self, session: &Namespace, qualifiers: &[Name]) -> Option<Namespace> {
        let (schema, outer) = qualifiers.split_last()?;
        let usual = session.schemas.first().or(session.default_schema.as_ref());
        let is_usual = outer.is_empty() && usual == Some(schema) && session.schemas.len() < 2;
        match self {
            Self::Never => None,
            _ if is_usual => None,
            Self::First => Some(Namespace { own_schema: Some(schema.clone()), ..session.clone() }),
            Self::Only => Some(Namespace {
                database: outer.last().or(session.database.as_ref()).cloned(),
                schemas: vec![schema.clone()],
                ..session.clone()
            }),
        }
    }
}

/// The namespace of the view that a statement creates, if it is not the session's.
pub fn view_namespace(cx: Context, statement: &Statement) -> Option<Namespace> {
    let StatementKind::Create(create) = &statement.kind else { return None };
    let rule = Some(cx.code.dialect.session.view_schema).filter(|_| create.kind == Kind::View)?;
    rule.namespace(cx.namespace, create.name.qualifiers())
}
