//! The statements of a history as units, those inside DO blocks too.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use crate::catalog::{Change, Fact, Lookup, Manner, Namespace, TableName, TableRef};
use crate::ledger::{Class, Gap, GapCode, Kind, Position};
use crate::link::{Claim, Script, Unit};
use crate::readers::statement::{Session, StatementUnit, share_routines};
use crate::sql::block::{self, Control, Course, Item};
use crate::sql::{self, Body, Locator, Statement};

/// The `when` of a value that a migration moved once.
const BACKFILL: &str = "backfill";

pub struct Step {
    work: Work,
    /// How far the block that it stands in has come. Its steps run one after another.
    course: Option<Arc<Mutex<Course>>>,
}

enum Work {
    Statement(StatementUnit),
    Control(Control, Arc<Namespace>, Position),
    Doubt(Gap, Arc<Namespace>, Option<TableName>),
    Lead(Position),
}

/// Has the whole file searched for leads.
pub fn lead(at: Position) -> Step {
    Step { work: Work::Lead(at), course: None }
}

fn unread(at: &Position) -> Fact {
    Fact::Unread(at.file.clone(), 0..usize::MAX)
}

/// A gap on the table whose name is all the text of the session's file, if there is any.
pub fn doubt(gap: Gap, session: &Session) -> Step {
    let table = sql::table_name(&session.file.code());
    Step { work: Work::Doubt(gap, session.namespace.clone(), table), course: None }
}

pub fn steps(mut session: Session, sections: Vec<Range<usize>>) -> Vec<Step> {
    let (file, mut steps) = (session.file.clone(), Vec::new());
    let code = file.code();
    for section in sections {
        for piece in sql::split(&code.sql[section.clone()], code.dialect) {
            let range = section.start + piece.range.start..section.start + piece.range.end;
            let at = file.position(range.start);
            let (items, course) = match block::open(&code, range.clone()) {
                Some(items) => (items, Some(Arc::default())),
                None => (vec![Item::Run(Statement::read(&code, range))], None),
            };
            for item in items {
                let work = match item {
                    // Code takes such a query's rows, and what it does with them is not followed.
                    Item::Run(Statement { body: Body::Query, .. }) if file.within.is_some() => {
                        Some(Work::Lead(at.clone()))
                    }
                    Item::Run(statement) => {
                        session.unit(statement, piece.joined).map(Work::Statement)
                    }
                    Item::Control(control) => {
                        Some(Work::Control(control, session.namespace.clone(), at.clone()))
                    }
                };
                steps.extend(work.map(|work| Step { work, course: course.clone() }));
            }
        }
    }
    steps
}

pub fn script(mut steps: Vec<Step>) -> Script {
    let units = steps.iter_mut().filter_map(|step| match &mut step.work {
        Work::Statement(unit) => Some(unit),
        _ => None,
    });
    share_routines(units.collect());
    steps.into_iter().map(|step| Box::new(step) as Box<dyn Unit>).collect()
}

impl Unit for Step {
    fn claims(&self) -> Vec<Claim> {
        match &self.work {
            Work::Statement(unit) => unit.claims(),
            _ => Vec::new(),
        }
    }

    fn resolve(&self, tables: &dyn Lookup) -> Vec<Fact> {
        let course = self
            .course
            .as_ref()
            .map(|course| course.lock().unwrap_or_else(PoisonError::into_inner));
        let unit = match (&self.work, course) {
            (Work::Control(control, namespace, _), course) => {
                // It asks the catalog as it stands, and so never waits to be run again.
                course
                    .into_iter()
                    .for_each(|mut course| course.take(control, tables.catalog(), namespace));
                return Vec::new();
            }
            (Work::Doubt(gap, namespace, table), _) => {
                let table = table.as_ref().map(|name| tables.catalog().find(namespace, name).table);
                return vec![Fact::Doubt(table, gap.clone().into()), unread(&gap.at)];
            }
            (Work::Lead(at), _) => return vec![unread(at)],
            (Work::Statement(unit), Some(course)) if course.runs().is_none() => {
                return undecided(unit, course.is_assumed(), tables);
            }
            (Work::Statement(_), Some(course)) if course.runs() == Some(false) => {
                return Vec::new();
            }
            (Work::Statement(unit), _) => unit,
        };
        facts(unit, tables)
    }

    fn position(&self) -> Position {
        match &self.work {
            Work::Statement(unit) => unit.position(),
            Work::Control(.., at) | Work::Lead(at) | Work::Doubt(Gap { at, .. }, ..) => at.clone(),
        }
    }
}

fn facts(unit: &StatementUnit, tables: &dyn Lookup) -> Vec<Fact> {
    let mut facts = unit.resolve(tables);
    // Offsets in SQL that code holds are not the file's.
    for fact in facts
        .iter_mut()
        .filter(|fact| matches!(fact, Fact::Unread(..)) && unit.file.within.is_some())
    {
        *fact = unread(&unit.position());
    }
    let is_view = matches!(&unit.statement.body, Body::Create(create) if create.kind == Kind::View);
    for fact in &mut facts {
        if let Fact::Write(_, write) = fact
            && !is_view
            && write.manner != Manner::Generates
        {
            write.flows_mut().for_each(|flow| flow.hop.when = Some(BACKFILL.into()));
        }
    }
    facts
}

/// A guard usually asks whether its work is still to do, so the first branch is taken to run.
/// Where that decides a table's columns, there is a gap.
fn undecided(unit: &StatementUnit, is_assumed: bool, tables: &dyn Lookup) -> Vec<Fact> {
    let mut facts = facts(unit, tables);
    let has = |table: &TableRef, name| {
        tables.definition(table).is_some_and(|table| table.find(name).is_some())
    };
    let reshaped = facts.iter().find_map(|fact| match fact {
        Fact::Define(_) => Some(TableRef::New),
        Fact::Change(table, Change::AddColumn(column, _), _) if !has(table, &column.name) => {
            Some(table.clone())
        }
        Fact::Change(
            table,
            Change::DropColumn { name, .. }
            | Change::DropOwnColumn(name)
            | Change::RenameColumn(name, _),
            _,
        ) if has(table, name) => Some(table.clone()),
        Fact::Change(table, Change::Drop { .. } | Change::Rename(_), _) => Some(table.clone()),
        _ => None,
    });
    facts.retain(|fact| {
        is_assumed
            || matches!(
                fact,
                Fact::Write(TableRef::Known(_), _)
                    | Fact::Doubt(Some(TableRef::Known(_)) | None, _)
            )
    });
    for fact in &mut facts {
        if let Fact::Write(_, write) = fact {
            write.flows_mut().for_each(|flow| flow.hop.class = flow.hop.class.min(Class::Inferred));
        }
    }
    let taken = if is_assumed { "to run" } else { "not to run" };
    let message = format!("only the database knows whether this runs, and it is taken {taken}");
    let gap =
        Gap::new(GapCode::Dynamic, unit.position(), message, "compare the table with the database");
    facts.extend(reshaped.map(|table| Fact::Doubt(Some(table), gap.into())));
    facts
}
