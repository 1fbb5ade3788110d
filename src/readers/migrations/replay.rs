//! Turns a history into units: its statements, then the routines that remain at its end.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::catalog::{Claim, Flow, Script, ScriptStep, Unit, Write};
use crate::catalog::{Fact, Lookup, Namespace, TableName, TableRef, WriteMode};
use crate::ledger::{Edge, Gap, Kind, Position, Text};
use crate::readers::shared::routines::{self, RoutineUnit};
use crate::readers::shared::session::Session;
use crate::readers::shared::statement::StatementUnit;
use crate::sql::{self, Condition, RunMode, Script as _, StatementKind, Variables};

pub enum ReplayStep {
    Statement(Box<StatementUnit>),
    Gap(Box<Gap>, Arc<Namespace>, Option<TableName>),
    /// Has the whole file searched for leads.
    Lead(Position),
    Guarded(Arc<Guard>, Box<ReplayStep>),
}

/// A condition of several steps. It is answered once, from the schema before the first of them.
pub struct Guard {
    condition: Condition,
    answer: OnceLock<Option<bool>>,
}

pub fn guarded(condition: Condition, steps: impl Iterator<Item = ReplayStep>) -> Vec<ReplayStep> {
    // What no schema can make true must not even define a routine.
    if condition.evaluate(&Variables::default(), None) == Some(false) {
        return Vec::new();
    }
    let guard = Arc::new(Guard { condition, answer: OnceLock::new() });
    steps.map(|step| ReplayStep::Guarded(guard.clone(), step.into())).collect()
}

fn unread_file(at: &Position) -> Fact {
    Fact::Unread(at.file.clone(), 0..usize::MAX)
}

/// A gap on the table whose name is all the text of the session's file, if there is any.
pub fn gap_step(gap: Gap, session: &Session) -> ReplayStep {
    ReplayStep::Gap(gap.into(), session.namespace.clone(), sql::table_name(&session.file.code()))
}

pub fn steps(mut session: Session, sections: Vec<Range<usize>>) -> Vec<ReplayStep> {
    let step = |mut unit: StatementUnit| {
        // Python code consumes this query's rows, and that code is not analysed.
        if matches!(unit.statement.kind, StatementKind::Query) && unit.file.embedding.is_some() {
            return ReplayStep::Lead(unit.position());
        }
        unit.mode = RunMode::History;
        ReplayStep::Statement(Box::new(unit))
    };
    sections.into_iter().flat_map(|section| session.units(section, None)).map(step).collect()
}

/// A routine's names are bound when it runs, so the remaining routines are analysed last. Until
/// then a view or a backfill needs to know only what each returns.
pub fn script(mut steps: Vec<ReplayStep>) -> Script {
    let units = steps.iter_mut().filter_map(ReplayStep::unit_mut);
    let routines = routines::register_routines(units.collect());
    let (mut script, mut remaining) = (Script::new(), Vec::new());
    for step in steps {
        let known = step.unit().and_then(|unit| unit.routine.clone());
        match known.as_ref().filter(|known| known.routine.trigger().is_none()) {
            Some(known) => {
                script.push(Box::new(RoutineUnit::new(known, &routines, RunMode::Summary, false)))
            }
            None => script.push(Box::new(step)),
        }
        if let Some(known) = known
            && !known.is_replaced
        {
            remaining.push(known);
        }
    }
    script.extend(remaining.iter().map(|known| {
        Box::new(RoutineUnit::new(known, &routines, RunMode::RoutineAfterHistory, false)) as _
    }));
    script
}

impl ReplayStep {
    fn unit(&self) -> Option<&StatementUnit> {
        match self {
            Self::Statement(unit) => Some(unit),
            Self::Guarded(_, step) => step.unit(),
            _ => None,
        }
    }

    fn unit_mut(&mut self) -> Option<&mut StatementUnit> {
        match self {
            Self::Statement(unit) => Some(unit),
            Self::Guarded(_, step) => step.unit_mut(),
            _ => None,
        }
    }

    fn is_skipped(&self) -> bool {
        matches!(self, Self::Guarded(guard, _) if guard.answer.get() == Some(&Some(false)))
    }

    fn guarded_facts(&self, guard: &Guard, tables: &dyn Lookup) -> Vec<Fact> {
        let namespace = match self {
            Self::Statement(unit) => &unit.namespace,
            Self::Gap(_, namespace, _) => namespace,
            _ => return self.resolve(tables),
        };
        let schema = Some((tables.catalog(), &**namespace));
        match guard.answer.get_or_init(|| guard.condition.evaluate(&Variables::default(), schema)) {
            Some(true) => self.resolve(tables),
            Some(false) => Vec::new(),
            None => {
                let mut facts = self.resolve(tables);
                sql::assume_outcome(&mut facts, tables, true, self.position());
                facts
            }
        }
    }
}

impl Unit for ReplayStep {
    fn claims(&self) -> Vec<Claim> {
        self.unit().map(Unit::claims).unwrap_or_default()
    }

    fn is_done(&self) -> bool {
        self.is_skipped() || self.unit().is_none_or(Unit::is_done)
    }

    fn blocks_script(&self) -> bool {
        self.unit().is_some_and(Unit::blocks_script)
    }

    fn resolve(&self, tables: &dyn Lookup) -> Vec<Fact> {
        match self {
            Self::Gap(gap, namespace, table) => {
                let table = table.as_ref().map(|name| tables.catalog().find(namespace, name).table);
                let is_followed = table.is_some() || !gap.code.hides_logic();
                let step = ScriptStep { script: namespace.script, is_migration: true, is_followed };
                vec![
                    Fact::Gap(table, Gap::clone(gap).into()),
                    unread_file(&gap.at),
                    Fact::Step(step),
                ]
            }
            Self::Lead(at) => vec![unread_file(at)],
            Self::Statement(unit) => statement_facts(unit, tables),
            Self::Guarded(guard, step) => step.guarded_facts(guard, tables),
        }
    }

    fn position(&self) -> Position {
        match self {
            Self::Statement(unit) => unit.position(),
            Self::Lead(at) => at.clone(),
            Self::Guarded(_, step) => step.position(),
            Self::Gap(gap, ..) => gap.at.clone(),
        }
    }
}

/// Whether a write only copies whole columns under their own names. Into a table that the same migration creates, that
/// is how a table is rebuilt, and it adds no logic.
fn is_plain_copy(write: &Write) -> bool {
    let copies = |flow: &Flow| {
        flow.from.is_some() && flow.from == flow.to && flow.hop.transform.is_identity()
    };
    write.flows.len() + 1 == write.logic.len()
        && write.mode == WriteMode::Append
        && write.flows.iter().all(copies)
}

fn statement_facts(unit: &StatementUnit, tables: &dyn Lookup) -> Vec<Fact> {
    // A trigger stays with its table, whatever that is called later.
    if let Some(known) = &unit.routine
        && let Some(trigger) = known.routine.trigger()
    {
        let table = tables.catalog().find(&unit.namespace, &trigger.table).table;
        known.table.get_or_init(|| if let TableRef::Known(id) = table { Some(id) } else { None });
    }
    // A streaming query never ends, so it is not a backfill.
    if unit.file.dialect.streams.is_some() {
        return unit.resolve(tables);
    }
    let mut facts = unit.resolve(tables);
    let mut is_view = false;
    let backfill = Text::from(Edge::BACKFILL);
    for fact in &mut facts {
        if let Fact::Write(TableRef::Known(id), write) = fact
            && tables.catalog()[*id].file() == Some(&unit.position().file)
            && is_plain_copy(write)
        {
            write.logic.clear();
        }
        match fact {
            Fact::Define(table) => is_view = table.kind == Kind::View,
            Fact::NextStatement => is_view = false,
            Fact::Write(_, write) if is_view || write.mode == WriteMode::Generated => {}
            _ => fact.set_context(Some(&backfill), None),
        }
    }
    facts
}
