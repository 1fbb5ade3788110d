//! The routines that scripts define, as units of their own.

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::statement::{StatementUnit, claims, locked};
use crate::catalog::{Claim, Effect, Unit};
use crate::catalog::{Fact, Lookup, Namespace, Origin};
use crate::ledger::Position;
use crate::sql::{Body, Known, Mode, Routines, Run};

/// Collects the routines that the units define, and shares them with every unit.
pub fn share(mut units: Vec<&mut StatementUnit>) -> Arc<Routines> {
    let mut is_replaced = vec![false; units.len()];
    let mut current = FxHashMap::<_, Vec<usize>>::default();
    let routine = |index: usize| {
        if let Body::Routine(routine) = &units[index].statement.body { Some(routine) } else { None }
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
            match &statement.body {
                Body::Routine(new) => end(new.name.last().key(), &|old| old.is_replaced_by(new)),
                Body::DropRoutine(all) => {
                    for one in all.iter() {
                        end(one.name.last().key(), &|old| old.is_dropped_by(one));
                    }
                }
                _ => {}
            }
        }
        if let Some(new) = routine(index) {
            for name in [&new.name].into_iter().chain(new.trigger_function()) {
                current.entry((unit.namespace.script, name.last().key())).or_default().push(index);
            }
        }
    }
    let (mut all, mut temporary) = (Vec::new(), FxHashSet::default());
    for (index, unit) in units.iter_mut().enumerate() {
        match &unit.statement.body {
            Body::Routine(routine) => {
                let namespace = Arc::new(Namespace {
                    script: unit.namespace.script.inner(index),
                    ..Namespace::clone(&unit.namespace)
                });
                let known = Known {
                    routine: routine.clone(),
                    namespace,
                    is_replaced: is_replaced[index],
                    table: OnceLock::new(),
                };
                unit.known = Some(all.push_mut(Arc::new(known)).clone());
            }
            Body::Create(create) if create.temporary => {
                _ = temporary.insert(create.name.last().clone())
            }
            _ => {}
        }
    }
    let programs = units.iter().filter_map(|unit| {
        if let Body::Program(program) = &unit.statement.body { Some(&**program) } else { None }
    });
    let routines = Arc::new(Routines::new(&all, programs, temporary));
    for unit in units {
        unit.routines = routines.clone();
    }
    routines
}

/// The unit that analyses the body of one routine.
pub struct RoutineUnit {
    known: Arc<Known>,
    routines: Arc<Routines>,
    run: Mutex<Run>,
    /// Whether other units wait for it. False in a migration history, whose order is fixed.
    is_awaited: bool,
}

impl RoutineUnit {
    pub fn new(known: &Arc<Known>, routines: &Arc<Routines>, mode: Mode, is_awaited: bool) -> Self {
        let run = Mutex::new(Run::of_routine(known.clone(), mode));
        Self { known: known.clone(), routines: routines.clone(), run, is_awaited }
    }
}

impl Unit for RoutineUnit {
    fn claims(&self) -> Vec<Claim> {
        if !self.is_awaited {
            return Vec::new();
        }
        let Known { routine, namespace, .. } = &*self.known;
        let own = Claim {
            address: namespace.address(&self.known.key()),
            effect: Effect::Defines(Origin::Parameters),
        };
        let statements = routine.body.iter().flat_map(|body| body.statements());
        let made = statements.flat_map(|statement| claims(statement, namespace));
        let made = made.filter(|claim| claim.effect == Effect::Defines(Origin::Defined));
        made.chain([own]).collect()
    }

    fn resolve(&self, tables: &dyn Lookup) -> Vec<Fact> {
        locked(&self.run).advance(tables, &self.routines)
    }

    fn is_done(&self) -> bool {
        self.run.lock().is_ok_and(|run| run.is_done())
    }

    fn position(&self) -> Position {
        self.known.routine.at.clone()
    }
}
