//! The routines that scripts define, as units of their own.

use std::sync::{Arc, Mutex};

use rustc_hash::{FxHashMap, FxHashSet};

use super::statement::{StatementUnit, claims, locked};
use crate::catalog::{Claim, ClaimKind, Unit};
use crate::catalog::{Fact, Lookup, Namespace, Origin};
use crate::ledger::Position;
use crate::sql::{ProgramRun, RoutineDef, Routines, RunMode, StatementKind};

/// Collects the routines that the units define, and shares them with every unit.
pub fn register_routines(mut units: Vec<&mut StatementUnit>) -> Arc<Routines> {
    super::schemas::list_moved_tables(&mut units);
    let mut is_replaced = vec![false; units.len()];
    let mut current = FxHashMap::<_, Vec<usize>>::default();
    let routine = |index: usize| {
        if let StatementKind::Routine(routine) = &units[index].statement.kind {
            Some(routine)
        } else {
            None
        }
    };
    for (index, unit) in units.iter().enumerate() {
        let mut end = |key: u32, is_meant: &dyn Fn(&crate::sql::Routine) -> bool| {
            let same_name = current.entry((unit.namespace.script, key)).or_default();
            for old in
                same_name.extract_if(.., |old| routine(*old).is_some_and(|old| is_meant(old)))
            {
                is_replaced[old] = true;
            }
        };
        for statement in unit.statements() {
            match &statement.kind {
                StatementKind::Routine(new) => {
                    end(new.name.last().folded_hash(), &|old| old.is_replaced_by(new))
                }
                StatementKind::DropRoutine(all) => {
                    for one in all.iter() {
                        end(one.name.last().folded_hash(), &|old| old.is_dropped_by(one));
                    }
                }
                _ => {}
            }
        }
        if let Some(new) = routine(index) {
            for name in [&new.name].into_iter().chain(new.trigger_function()) {
                current
                    .entry((unit.namespace.script, name.last().folded_hash()))
                    .or_default()
                    .push(index);
            }
        }
    }
    let (mut all, mut temporary) = (Vec::new(), FxHashSet::default());
    for (index, unit) in units.iter_mut().enumerate() {
        match &unit.statement.kind {
            StatementKind::Routine(routine) => {
                let script = unit.namespace.script.child(index);
                let namespace = Namespace { script, ..Namespace::clone(&unit.namespace) };
                let known = RoutineDef::new(
                    routine.clone(),
                    namespace,
                    unit.file.dialect,
                    is_replaced[index],
                );
                unit.routine = Some(all.push_mut(Arc::new(known)).clone());
            }
            StatementKind::Create(create) if create.temporary => {
                _ = temporary.insert(create.name.last().clone())
            }
            _ => {}
        }
    }
    let programs = units.iter().filter_map(|unit| {
        if let StatementKind::Program(program) = &unit.statement.kind {
            Some(&**program)
        } else {
            None
        }
    });
    let routines = Arc::new(Routines::new(&all, programs, temporary));
    for unit in units {
        unit.routines = routines.clone();
    }
    routines
}

/// The unit that analyses the body of one routine.
pub struct RoutineUnit {
    definition: Arc<RoutineDef>,
    routines: Arc<Routines>,
    run: Mutex<ProgramRun>,
    /// Whether other units wait for it. False in a migration history, whose order is fixed.
    is_awaited: bool,
}

impl RoutineUnit {
    pub fn new(
        known: &Arc<RoutineDef>,
        routines: &Arc<Routines>,
        mode: RunMode,
        is_awaited: bool,
    ) -> Self {
        let run = Mutex::new(ProgramRun::for_routine(known.clone(), mode));
        Self { definition: known.clone(), routines: routines.clone(), run, is_awaited }
    }
}

impl Unit for RoutineUnit {
    fn claims(&self) -> Vec<Claim> {
        if !self.is_awaited {
            return Vec::new();
        }
        let (routine, namespace) = (&self.definition.routine, &self.definition.namespace);
        let own = Claim {
            address: namespace.address(&self.definition.key()),
            kind: ClaimKind::Defines(Origin::Parameters),
        };
        let statements = routine.body.iter().flat_map(|body| body.statements());
        let made = statements.flat_map(|statement| claims(statement, namespace));
        let made = made.filter(|claim| claim.kind == ClaimKind::Defines(Origin::Defined));
        made.chain([own]).collect()
    }

    fn resolve(&self, tables: &dyn Lookup) -> Vec<Fact> {
        locked(&self.run).advance(tables, &self.routines)
    }

    fn is_done(&self) -> bool {
        self.run.lock().is_ok_and(|run| run.is_done())
    }

    fn position(&self) -> Position {
        self.definition.routine.at.clone()
    }
}
