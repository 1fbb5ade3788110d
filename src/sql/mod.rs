//! The one SQL engine: it splits, parses, and binds names against a catalog.
//! It knows nothing of files or dbt: a [`Locator`] says where each offset really stands.

mod bind;
mod derived;
mod detect;
mod dialect;
pub mod embedded;
mod excerpt;
mod facts;
mod function;
mod grammar;
mod lex;
mod parse;
mod placeholder;
mod program;
mod rewrite;
mod routine;
mod session;
mod snippet;
mod split;
mod statement;
mod streams;
mod substitute;
mod tokens;
mod variables;

use std::ops::Range;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub use bind::{Output, ResultUse};
pub use derived::{DerivedTable, derive};
pub use detect::{DialectVotes, changes_columns, outline};
pub use dialect::Dialect;
pub use facts::statement_facts;
pub use placeholder::{
    SyntaxPosition, is_expression, is_reserved, last_statement, moves_data, placeholder_positions,
    unlisted_columns,
};
pub use program::{Condition, ProgramRun, RunMode, ScriptItem, assume_outcome, statements};
pub use routine::{Routine, RoutineDef, Routines};
pub use session::{Include, Transaction, TransactionStep, includes};
pub use split::split;
pub use statement::{Statement, StatementKind, reads_table, table_name};
pub use substitute::var_substitutions;
pub use variables::{Variable, Variables};

use crate::catalog::{Lookup, LookupResult, Namespace, Origin, TableName, TableRef, TableUse};
use crate::ledger::{self, Class, Gap, GapCode};
use crate::limits;

/// Maps the SQL's byte offsets back to what a person wrote.
pub trait Locator {
    fn position(&self, offset: usize) -> ledger::Position;

    /// If a macro wrote the text, the place in that macro.
    fn macro_position(&self, _offset: usize) -> Option<ledger::Position> {
        None
    }

    /// The confidence that the text at this offset is part of the SQL that runs.
    fn class(&self, _offset: usize) -> Class {
        Class::Verified
    }
}

/// SQL that outlives the statement that is being read, as a routine's body must.
pub trait Script: Send + Sync {
    fn code(&self) -> Code<'_>;
}

/// SQL text, with its dialect and its mapping to source positions.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub sql: &'a str,
    pub dialect: &'a Dialect,
    pub locator: &'a dyn Locator,
}

impl<'a> Code<'a> {
    fn lex(&self, range: Range<usize>) -> lex::Lexer<'a> {
        lex::Lexer::new(self.sql, range, &self.dialect.lexis)
    }
}

/// A digest of some SQL, whatever its layout, its comments and the case of its words.
pub fn digest_of_tokens(code: &Code, range: Range<usize>) -> u64 {
    // A dump is not worth lexing again.
    if range.len() > 1 << 20 {
        return xxh3_64(code.sql[range].as_bytes());
    }
    code.lex(range).fold(0, |digest, lexeme| {
        let add = |text: &str| xxh3_64_with_seed(text.as_bytes(), digest);
        match lexeme.kind {
            lex::Kind::Word => dialect::with_lower(lexeme.text(code.sql), add),
            _ => add(lexeme.text(code.sql)),
        }
    })
}

/// Whether a statement creates or alters a function, a procedure, a trigger or a rule on rows.
pub fn defines_routine(code: &Code, range: Range<usize>) -> bool {
    let kinds = ["function", "procedure", "proc", "trigger", "package", "policy", "rule"];
    let mut words = code.lex(range).take(6);
    words.next().is_some_and(|first| first.is_any(code.sql, &["create", "alter"]))
        && words
            .take_while(|word| !word.is_any(code.sql, &["table", "view", "index"]))
            .any(|word| word.is_any(code.sql, &kinds))
}

/// Whether a statement enables or disables a trigger.
pub fn switches_trigger(code: &Code, range: Range<usize>) -> bool {
    let mut words = code.lex(range).take(16);
    words.any(|word| word.is_any(code.sql, &["enable", "disable"]))
        && words.take(2).any(|word| word.is_any(code.sql, &["trigger", "triggers"]))
}

/// SQL, and everything that its names may resolve to.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub code: Code<'a>,
    pub namespace: &'a Namespace,
    pub tables: &'a dyn Lookup,
    pub routines: &'a Routines,
    pub variables: &'a Variables,
}

impl Context<'_> {
    /// Of two tables whose names differ only in case, the second has an exact name.
    fn find(&self, name: &TableName) -> LookupResult {
        let found = self.tables.find(self.namespace, name);
        if !self.is_spelled_otherwise(name, &found) {
            return found;
        }
        let twin = self.tables.catalog().find(self.namespace, &name.with_exact_last());
        if twin.class == Class::Verified && matches!(twin.table, TableRef::Known(_)) {
            twin
        } else {
            found
        }
    }

    /// Whether the table that was found is another one to a database that minds the case of names.
    fn is_spelled_otherwise(&self, name: &TableName, found: &LookupResult) -> bool {
        self.code.dialect.case_sensitive_tables
            && self.tables.definition(&found.table).is_some_and(|table| {
                let own = table.address.name.last();
                table.origin == Origin::Defined
                    && own.eq_ignore_case(name.last())
                    && own.text() != name.last().text()
            })
    }

    /// Notes that the name at this offset is used, and was found to mean `table`.
    fn table_use(&self, name: &TableName, table: &TableRef, offset: usize) -> TableUse {
        let definition = self.tables.definition(table);
        TableUse {
            namespace: self.namespace.clone(),
            name: name.clone(),
            at: self.code.locator.position(offset),
            was_defined: matches!(table, TableRef::Known(_))
                && definition.is_some_and(|known| known.origin != Origin::Assumed),
            is_certain: self.code.locator.class(offset) == Class::Verified,
        }
    }
}

/// Why a statement, or a part of one, is not understood.
#[derive(Clone, Debug)]
pub struct Problem {
    code: GapCode,
    offset: usize,
    message: String,
}

impl Problem {
    fn new(code: GapCode, offset: usize, message: impl Into<String>) -> Self {
        Self { code, offset, message: message.into() }
    }

    fn too_deep(offset: usize) -> Self {
        let message = format!("the statement nests more than {} levels deep", limits::NESTING);
        Self::new(GapCode::Limit, offset, message)
    }

    fn unsupported(offset: usize, what: &str) -> Self {
        Self::new(GapCode::Unsupported, offset, format!("fieldtrace does not follow {what}"))
    }

    fn gap(&self, code: &Code) -> Gap {
        let (message, next) = match self.code {
            GapCode::Parse => (
                format!("cannot be read as {}: {}", code.dialect.name, self.message),
                "check the statement and its dialect (--dialect); if both are right, fieldtrace lacks this syntax",
            ),
            GapCode::Limit => (self.message.clone(), "split the statement into smaller ones"),
            GapCode::UnknownMacro => {
                (self.message.clone(), "check by hand what the template writes")
            }
            GapCode::Dynamic => (self.message.clone(), "write the statement out as plain SQL"),
            _ => (self.message.clone(), "read this part by hand"),
        };
        Gap::new(self.code, code.locator.position(self.offset), message, next)
    }
}
