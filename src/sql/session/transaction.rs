//! Finds the statements that a ROLLBACK undoes.

use std::ops::Range;

use super::Transactions;
use crate::sql::statement::Cursor;
use crate::sql::variables::variable_key;
use crate::sql::{Code, Dialect, Statement, StatementKind};

/// What a statement does to the transaction.
pub enum TransactionStep {
    Begin,
    Commit,
    /// All before this may be kept, whatever follows.
    MayCommit,
    Savepoint(String),
    /// With the name of a savepoint, if there is one.
    Rollback(Option<String>),
    /// Ends the transaction and begins the next. True for a rollback.
    Chain(bool),
    /// Whether each statement is committed by itself from here on.
    AutoCommit(bool),
}

const DDL: &[&str] = &[
    "create", "alter", "drop", "rename", "truncate", "grant", "revoke", "comment", "lock",
    "analyze",
];

impl TransactionStep {
    pub fn of(code: &Code, statement: &Statement) -> Option<Self> {
        let rules = &code.dialect.session;
        match &statement.kind {
            _ if rules.transactions == Transactions::None => return None,
            StatementKind::Program(program) => {
                return program.may_commit().then_some(Self::MayCommit);
            }
            StatementKind::Routine(_) => return rules.ddl_commits.then_some(Self::Commit),
            StatementKind::NoOp | StatementKind::Use(_) => {}
            StatementKind::Query | StatementKind::Write(_) | StatementKind::LiteralRows(..) => {
                return None;
            }
            _ if rules.ddl_commits => {}
            _ => return None,
        }
        let lexemes: Vec<_> = code.lex(statement.range.clone()).take(8).collect();
        let mut cursor = Cursor::new(code, &lexemes);
        let name = |mut rest: Cursor| Some(variable_key(rest.name()?.text()));
        let is_chained = cursor.contains_any(&["chain"]) && !cursor.contains_any(&["no"]);
        if cursor.at_any(DDL) {
            return (rules.ddl_commits && !cursor.after().at("temporary")).then_some(Self::Commit);
        } else if cursor.at_any(&["begin", "start transaction"]) {
            return Some(Self::Begin);
        } else if cursor.at_any(&["prepare transaction", "rollback prepared"]) {
            return Some(Self::MayCommit);
        } else if cursor.at_any(&["commit", "end"]) {
            return Some(if is_chained { Self::Chain(false) } else { Self::Commit });
        } else if cursor.eat_any(&["savepoint", "save transaction", "save tran"]) {
            return name(cursor).map(Self::Savepoint);
        } else if cursor.eat_any(&["rollback", "abort"]) {
            cursor.eat_any(&["transaction", "tran", "work"]);
            let is_named = cursor.eat_any(&["to savepoint", "to"])
                || rules.transactions == Transactions::Nested;
            let savepoint = name(cursor).filter(|_| is_named);
            return Some(if is_chained { Self::Chain(true) } else { Self::Rollback(savepoint) });
        }
        let is_off = lexemes.last()?.is_any(code.sql, &["off", "false"])
            || lexemes.last()?.text(code.sql) == "0";
        let sets = |setting: &str| {
            let is_setting =
                |text: &str| text.trim_start_matches('@').eq_ignore_ascii_case(setting);
            cursor.at("set") && lexemes.iter().any(|lexeme| is_setting(lexeme.text(code.sql)))
        };
        (sets("autocommit").then_some(!is_off))
            .or(sets("implicit_transactions").then_some(is_off))
            .map(Self::AutoCommit)
    }
}

/// The places, of any kind `P`, to which the open transaction can go back.
pub struct Transaction<P> {
    start: Option<P>,
    savepoints: Vec<(String, P)>,
    /// How many BEGINs await their COMMIT.
    depth: usize,
    is_implicit: bool,
    nests: bool,
    begin_commits: bool,
}

impl<P: Clone> Transaction<P> {
    /// For a script that a client runs. Its commands are no statements, so `set autocommit` is taken to hold throughout.
    pub fn of_script(code: &Code, range: Range<usize>, here: P) -> Self {
        let mut own = Self::new(code.dialect, here.clone());
        if own.is_implicit && code.lex(range).any(|word| word.is(code.sql, "autocommit")) {
            own.apply(TransactionStep::AutoCommit(true), here);
        }
        own
    }

    pub fn new(dialect: &Dialect, here: P) -> Self {
        let rules = &dialect.session;
        let is_implicit = rules.transactions == Transactions::Implicit;
        let nests = rules.transactions == Transactions::Nested;
        Self {
            start: is_implicit.then_some(here),
            savepoints: Vec::new(),
            depth: 0,
            is_implicit,
            nests,
            begin_commits: rules.ddl_commits && !nests,
        }
    }

    /// Returns the place from which everything is undone, if the step undoes anything.
    pub fn apply(&mut self, step: TransactionStep, here: P) -> Option<P> {
        match step {
            TransactionStep::Begin => {
                // Without a BEGIN of its own, the transaction so far is committed.
                if self.depth == 0 || self.begin_commits {
                    self.start = Some(here);
                }
                self.depth += 1;
            }
            TransactionStep::Commit if self.nests && self.depth > 1 => self.depth -= 1,
            TransactionStep::Commit | TransactionStep::MayCommit => drop(self.end(here)),
            TransactionStep::Savepoint(name) => {
                // It begins a transaction, or shows that one is open.
                self.start.get_or_insert_with(|| here.clone());
                self.savepoints.push((name, here))
            }
            TransactionStep::Rollback(None) => return self.end(here),
            TransactionStep::Rollback(Some(name)) => {
                let Some(index) = self.savepoints.iter().rposition(|(own, _)| *own == name) else {
                    // It may be the name of the transaction itself.
                    return self.end(here).filter(|_| self.nests);
                };
                self.savepoints.truncate(index + 1);
                return Some(self.savepoints[index].1.clone());
            }
            TransactionStep::Chain(is_rollback) => {
                let start = self.end(here.clone());
                self.apply(TransactionStep::Begin, here);
                return start.filter(|_| is_rollback);
            }
            TransactionStep::AutoCommit(is_on) => {
                self.is_implicit = !is_on;
                self.end(here);
            }
        }
        None
    }

    fn end(&mut self, here: P) -> Option<P> {
        self.savepoints.clear();
        self.depth = 0;
        std::mem::replace(&mut self.start, self.is_implicit.then_some(here))
    }
}

impl Statement {
    /// Whether a rollback takes back what the statement did.
    pub fn is_undone_by_rollback(&self, code: &Code) -> bool {
        // A table variable is outside every transaction.
        let writes_variable = || {
            let mut words = code.lex(self.range.clone()).skip(1);
            let target = words.find(|word| !word.is_any(code.sql, &["into", "from"]));
            target.is_some_and(|name| name.text(code.sql).starts_with('@'))
        };
        match &self.kind {
            StatementKind::Query | StatementKind::Use(_) => false,
            StatementKind::Program(program) => program.changes_data(),
            StatementKind::Create(create) if create.name.last().text().starts_with('@') => false,
            StatementKind::Create(_) | StatementKind::Drop { .. } => {
                !code.dialect.session.ddl_commits
            }
            StatementKind::Write(_) | StatementKind::LiteralRows(..) => !writes_variable(),
            // What was not read may have done anything, so its gap stays.
            StatementKind::Opaque(_) | StatementKind::Unload(_) => false,
            _ => true,
        }
    }
}
