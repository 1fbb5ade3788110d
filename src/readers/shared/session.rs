//! Turns the statements of a file into units, as a client runs them: in one session, with the
//! files that it includes, and without what it rolls back.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::statement::{ScriptFile, StatementUnit};
use crate::catalog::{Name, Namespace, ScriptId};
use crate::ledger::Text;
use crate::sql::{
    self, Include, Routines, RunMode, Script, ScriptItem, Statement, StatementKind, Transaction,
    Variables,
};

/// Finds the files that a script includes.
pub trait Includer {
    /// `open` is the files that are running, of which the last has the command.
    fn open(&mut self, include: &Include, open: &[Arc<ScriptFile>]) -> Option<Arc<ScriptFile>>;
}

/// What a session has run so far.
struct Progress<'a> {
    units: Vec<StatementUnit>,
    /// Its places are a number of units, and the namespace by then.
    transaction: Transaction<(usize, Arc<Namespace>)>,
    /// The number of units at the latest place to which a rollback may go.
    marked: usize,
    open: Vec<Arc<ScriptFile>>,
    includer: Option<&'a mut dyn Includer>,
}

/// The state of a client that runs one file: what its statements have set so far.
pub struct Session {
    pub file: Arc<ScriptFile>,
    pub namespace: Arc<Namespace>,
    /// The namespace inside a CREATE SCHEMA, and the search path outside a transaction.
    schema_namespace: Option<Arc<Namespace>>,
    saved_search_path: Option<Vec<Name>>,
    routines: Arc<Routines>,
    variables: Arc<Mutex<Variables>>,
}

impl Session {
    pub fn new(file: Arc<ScriptFile>, system: &Text, script: ScriptId) -> Self {
        let namespace = Arc::new(Namespace {
            own_schema: None,
            system: file.dialect.streams.as_ref().map_or(system, |streams| &streams.system).clone(),
            script,
            file: file.source.path.clone(),
            database: None,
            schemas: Vec::new(),
            default_schema: file.dialect.default_schema(),
        });
        Self {
            file,
            namespace,
            schema_namespace: None,
            saved_search_path: None,
            routines: Arc::default(),
            variables: Arc::default(),
        }
    }

    /// The units for a byte range of the file.
    pub fn units(
        &mut self,
        range: Range<usize>,
        includer: Option<&mut dyn Includer>,
    ) -> Vec<StatementUnit> {
        let transaction =
            Transaction::of_script(&self.file.code(), range.clone(), (0, self.namespace.clone()));
        let mut progress =
            Progress { units: Vec::new(), transaction, marked: 0, open: Vec::new(), includer };
        self.run(range, &mut progress);
        progress.units
    }

    fn run(&mut self, range: Range<usize>, progress: &mut Progress) {
        let source: Arc<dyn Script> = self.file.clone();
        let is_included = !progress.open.is_empty();
        progress.open.push(self.file.clone());
        sql::statements(&source, range, is_included, &mut |item| match item {
            ScriptItem::Statement(statement, is_joined) => {
                match progress.units[progress.marked..].last_mut() {
                    Some(last)
                        if Arc::ptr_eq(&last.file, &self.file)
                            && is_repeated_insert(&last.statement, &statement) =>
                    {
                        last.statement.range.end = statement.range.end
                    }
                    _ => progress.units.extend(self.unit(statement, is_joined)),
                }
            }
            ScriptItem::Transaction(step) => {
                let here = (progress.units.len(), self.namespace.clone());
                if let Some((start, namespace)) = progress.transaction.apply(step, here) {
                    self.roll_back(&mut progress.units, start, namespace);
                }
                progress.marked = progress.units.len();
            }
            ScriptItem::Include(include) => {
                let includer = progress.includer.as_mut();
                if let Some(file) =
                    includer.and_then(|includer| includer.open(&include, &progress.open))
                {
                    self.run_included(file, include.may_not_run, progress);
                }
            }
        });
        progress.open.pop();
    }

    fn roll_back(
        &mut self,
        units: &mut Vec<StatementUnit>,
        start: usize,
        namespace: Arc<Namespace>,
    ) {
        let is_undone =
            |unit: &mut StatementUnit| unit.statement.is_undone_by_rollback(&unit.file.code());
        // A file keeps what was exported to it, so what led there still counts.
        let export = units
            .iter()
            .skip(start)
            .rposition(|unit| matches!(unit.statement.kind, StatementKind::Unload(_)));
        let start = start + export.unwrap_or(0);
        units.extract_if(start.min(units.len()).., is_undone).for_each(drop);
        if self.file.dialect.session.rollback_resets_settings {
            Arc::make_mut(&mut self.namespace).schemas.clone_from(&namespace.schemas);
        }
    }

    fn run_included(&mut self, file: Arc<ScriptFile>, may_not_run: bool, progress: &mut Progress) {
        let outer = (std::mem::replace(&mut self.file, file), self.namespace.clone());
        let namespace = Arc::make_mut(&mut self.namespace);
        namespace.file = self.file.source.path.clone();
        // What one of two alternatives defines must not replace what the other does.
        if may_not_run {
            namespace.script = namespace.script.child(usize::MAX / 2 + progress.units.len());
        }
        self.run(0..self.file.code().sql.len(), progress);
        self.file = outer.0;
        if may_not_run {
            self.namespace = outer.1;
        } else {
            Arc::make_mut(&mut self.namespace).file = outer.1.file.clone();
        }
    }

    /// The unit for the next statement, unless that only changes the session or does nothing.
    fn unit(&mut self, statement: Statement, is_joined: bool) -> Option<StatementUnit> {
        if !is_joined {
            self.schema_namespace = None;
        }
        match &statement.kind {
            StatementKind::NoOp => {}
            StatementKind::Use(setting) => {
                setting.apply(&mut self.namespace, &mut self.saved_search_path)
            }
            StatementKind::CreateSchema(schema) => {
                self.schema_namespace = Some(Arc::new(with_schema_first(&self.namespace, schema)))
            }
            _ => {
                return Some(StatementUnit {
                    file: self.file.clone(),
                    namespace: self.schema_namespace.as_ref().unwrap_or(&self.namespace).clone(),
                    statement,
                    defines: None,
                    routines: self.routines.clone(),
                    routine: None,
                    mode: RunMode::Script,
                    variables: self.variables.clone(),
                    run: Mutex::default(),
                    moved: Vec::new(),
                });
            }
        }
        None
    }
}

fn with_schema_first(session: &Namespace, schema: &Name) -> Namespace {
    let rest = if session.schemas.is_empty() {
        session.default_schema.as_slice()
    } else {
        &session.schemas
    };
    Namespace { schemas: [std::slice::from_ref(schema), rest].concat(), ..session.clone() }
}

/// A dump repeats one INSERT for each row, and they all count as one statement.
fn is_repeated_insert(a: &Statement, b: &Statement) -> bool {
    let (StatementKind::LiteralRows(table, ours), StatementKind::LiteralRows(other, theirs)) =
        (&a.kind, &b.kind)
    else {
        return false;
    };
    table == other && ours.iter().map(|column| &column.0).eq(theirs.iter().map(|column| &column.0))
}
