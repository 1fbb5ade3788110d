//! Turns a history into units: its statements, then the routines that remain at its end.

use std::ops::Range;
use std::sync::Arc;

use crate::catalog::{Claim, Script, Unit};
use crate::catalog::{Fact, Lookup, Manner, Namespace, TableName, TableRef};
use crate::ledger::{Edge, Gap, Kind, Position, Text};
use crate::readers::shared::routines::{self, RoutineUnit};
use crate::readers::shared::statement::{Session, StatementUnit};
use crate::sql::{self, Body, Mode, Script as _};

pub enum Step {
    Statement(Box<StatementUnit>),
    Doubt(Gap, Arc<Namespace>, Option<TableName>),
    /// Has the whole file searched for leads.
    Lead(Position),
}

fn unread(at: &Position) -> Fact {
    Fact::Unread(at.file.clone(), 0..usize::MAX)
}

/// A gap on the table whose name is all the text of the session's file, if there is any.
pub fn doubt(gap: Gap, session: &Session) -> Step {
    Step::Doubt(gap, session.namespace.clone(), sql::table_name(&session.file.code()))
}

pub fn steps(mut session: Session, sections: Vec<Range<usize>>) -> Vec<Step> {
    let step = |mut unit: StatementUnit| {
        // Python code consumes this query's rows, and that code is not analysed.
        if matches!(unit.statement.body, Body::Query) && unit.file.within.is_some() {
            return Step::Lead(unit.position());
        }
        unit.mode = Mode::History;
        Step::Statement(Box::new(unit))
    };
    sections.into_iter().flat_map(|section| session.units(section)).map(step).collect()
}

/// A routine's names are bound when it runs, so the remaining routines are analysed last. Until
/// then a view or a backfill needs to know only what each returns.
pub fn script(mut steps: Vec<Step>) -> Script {
    let units = steps
        .iter_mut()
        .filter_map(|step| if let Step::Statement(unit) = step { Some(&mut **unit) } else { None });
    let routines = routines::share(units.collect());
    let (mut script, mut remaining) = (Script::new(), Vec::new());
    for step in steps {
        let known = if let Step::Statement(unit) = &step { unit.known.clone() } else { None };
        match known.as_ref().filter(|known| known.routine.trigger().is_none()) {
            Some(known) => {
                script.push(Box::new(RoutineUnit::new(known, &routines, Mode::Summary, false)))
            }
            None => script.push(Box::new(step)),
        }
        if let Some(known) = known
            && !known.is_replaced
        {
            remaining.push(known);
        }
    }
    script.extend(
        remaining
            .iter()
            .map(|known| Box::new(RoutineUnit::new(known, &routines, Mode::Leftover, false)) as _),
    );
    script
}

impl Step {
    fn unit(&self) -> Option<&StatementUnit> {
        if let Self::Statement(unit) = self { Some(unit) } else { None }
    }
}

impl Unit for Step {
    fn claims(&self) -> Vec<Claim> {
        self.unit().map(Unit::claims).unwrap_or_default()
    }

    fn is_done(&self) -> bool {
        self.unit().is_none_or(Unit::is_done)
    }

    fn holds_up(&self) -> bool {
        self.unit().is_some_and(Unit::holds_up)
    }

    fn resolve(&self, tables: &dyn Lookup) -> Vec<Fact> {
        match self {
            Self::Doubt(gap, namespace, table) => {
                let table = table.as_ref().map(|name| tables.catalog().find(namespace, name).table);
                vec![Fact::Doubt(table, gap.clone().into()), unread(&gap.at)]
            }
            Self::Lead(at) => vec![unread(at)],
            Self::Statement(unit) => facts(unit, tables),
        }
    }

    fn position(&self) -> Position {
        match self {
            Self::Statement(unit) => unit.position(),
            Self::Lead(at) | Self::Doubt(Gap { at, .. }, ..) => at.clone(),
        }
    }
}

fn facts(unit: &StatementUnit, tables: &dyn Lookup) -> Vec<Fact> {
    // A trigger stays with its table, whatever that is called later.
    if let Some(known) = &unit.known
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
        match fact {
            Fact::Define(table) => is_view = table.kind == Kind::View,
            Fact::Next => is_view = false,
            Fact::Write(_, write) if is_view || write.manner == Manner::Generates => {}
            _ => fact.attribute(Some(&backfill), None),
        }
    }
    facts
}
