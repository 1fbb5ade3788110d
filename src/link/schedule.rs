//! Runs units in rounds. Each round resolves in parallel against a frozen catalog, and
//! its facts are then applied in order, so the result never depends on the number of threads.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::claims::{CatalogView, Claims, UnitId};
use crate::catalog::{Catalog, Fact, Lookup};
use crate::catalog::{Script, Unit};
use crate::ledger::{Gap, GapCode};

pub fn run(scripts: Vec<Script>, mut catalog: Catalog, progress: &dyn Fn(usize, usize)) -> Catalog {
    let mut schedule = Schedule::new(scripts);
    let mut done = 0;
    while done < schedule.tasks.len() {
        if schedule.ready.is_empty() {
            schedule.break_cycle();
        }
        let mut round = std::mem::take(&mut schedule.ready);
        round.sort_unstable();
        // Batches bound the facts that are held at once, and let progress show.
        for batch in round.chunks(512) {
            let attempts: Vec<_> = batch
                .par_iter()
                .with_max_len(4)
                .map(|&id| schedule.attempt(id, &catalog))
                .collect();
            for (&id, attempt) in batch.iter().zip(attempts) {
                match attempt {
                    Attempt::Facts(facts, is_done) => {
                        catalog.apply(facts);
                        if is_done {
                            schedule.finish(id)
                        } else {
                            schedule.ready.push(id)
                        }
                        done += usize::from(is_done);
                    }
                    Attempt::Blocked(awaited) => schedule.block(id, awaited),
                    Attempt::Predicted(awaited) => {
                        schedule.blocked_on_prediction.push(id);
                        schedule.block(id, awaited)
                    }
                }
            }
            progress(done, schedule.tasks.len());
        }
    }
    catalog
}

enum Attempt {
    /// The flag is true if the unit is finished.
    Facts(Vec<Fact>, bool),
    Blocked(Vec<UnitId>),
    /// The unit was not resolved, because it is predicted to depend on these.
    Predicted(Vec<UnitId>),
}

struct Schedule {
    tasks: Vec<Task>,
    claims: Claims,
    ready: Vec<UnitId>,
    blocked: BTreeSet<UnitId>,
    /// The units that were blocked by a predicted dependency.
    blocked_on_prediction: Vec<UnitId>,
    /// For each script, by its first unit: the latest unit to have started.
    heads: FxHashMap<UnitId, UnitId>,
}

#[derive(Default)]
struct Task {
    /// Freed when done.
    unit: Option<Box<dyn Unit>>,
    awaited: Vec<UnitId>,
    ignored: Vec<UnitId>,
    /// The unit has waited before, so its dependencies are not predicted again.
    has_waited: bool,
    /// The units that wait for this one.
    waiters: Vec<UnitId>,
}

impl Schedule {
    fn new(scripts: Vec<Script>) -> Self {
        let mut tasks = Vec::new();
        let mut claims = Claims::default();
        let mut ready = Vec::new();
        for script in scripts.into_iter().filter(|script| !script.is_empty()) {
            let range = tasks.len()..tasks.len() + script.len();
            ready.push(range.start);
            for unit in script {
                claims.push(range.clone(), unit.claims());
                tasks.push(Task { unit: Some(unit), ..Task::default() });
            }
        }
        let heads = ready.iter().map(|&first| (first, first)).collect();
        Self {
            tasks,
            claims,
            ready,
            blocked: BTreeSet::new(),
            blocked_on_prediction: Vec::new(),
            heads,
        }
    }

    fn attempt(&self, id: UnitId, catalog: &Catalog) -> Attempt {
        let Task { unit: Some(unit), ignored: passed, has_waited, .. } = &self.tasks[id] else {
            return Attempt::Facts(Vec::new(), true);
        };
        let view = || CatalogView {
            catalog,
            claims: &self.claims,
            unit: id,
            ignored: passed,
            awaited: Default::default(),
            reads_dropped_table: false.into(),
        };
        if !has_waited {
            let prediction = view();
            unit.predict_dependencies(&prediction);
            if prediction.is_waiting() && !prediction.reads_dropped_table.get() {
                return Attempt::Predicted(prediction.awaited.into_inner());
            }
        }
        let view = view();
        let (facts, is_done) =
            catch_unwind(AssertUnwindSafe(|| (unit.resolve(&view), unit.is_done())))
                .unwrap_or_else(|_| {
                    let message =
                        "fieldtrace failed while reading this, which is a bug in fieldtrace";
                    let gap = Gap::new(
                        GapCode::Unsupported,
                        unit.position(),
                        message,
                        "please report it",
                    );
                    (vec![Fact::Gap(None, gap.into())], true)
                });
        let awaited = view.awaited.into_inner();
        if awaited.is_empty() { Attempt::Facts(facts, is_done) } else { Attempt::Blocked(awaited) }
    }

    fn finish(&mut self, id: UnitId) {
        self.claims.done[id] = true;
        for waiter in std::mem::take(&mut self.tasks[id]).waiters {
            self.wake(waiter);
        }
        self.start_next(id);
    }

    /// Starts the unit after `id` in its script, unless it has started already.
    fn start_next(&mut self, id: UnitId) -> bool {
        let script = self.claims.script_of(id).clone();
        let starts = self.heads[&script.start] == id && id + 1 < script.end;
        if starts {
            self.heads.insert(script.start, id + 1);
            self.ready.push(id + 1);
        }
        starts
    }

    fn block(&mut self, id: UnitId, mut awaited: Vec<UnitId>) {
        awaited.sort_unstable();
        awaited.dedup();
        self.tasks[id].awaited = awaited;
        self.tasks[id].has_waited = true;
        self.blocked.insert(id);
        self.wake(id);
    }

    /// Registers a blocked unit with its next unfinished dependency, or makes it ready.
    fn wake(&mut self, id: UnitId) {
        if !self.blocked.contains(&id) {
            return;
        }
        while let Some(&other) = self.tasks[id].awaited.last() {
            if !self.claims.done[other] {
                self.tasks[other].waiters.push(id);
                return;
            }
            self.tasks[id].awaited.pop();
        }
        self.blocked.remove(&id);
        self.ready.push(id);
    }

    /// Nothing is ready, so some units wait for each other. If one of them only holds up the rest
    /// of its script, the script goes on without it. Otherwise the first stops waiting.
    fn break_cycle(&mut self) {
        // A prediction may be wrong, so release the units that wait on one before breaking any cycle.
        for id in std::mem::take(&mut self.blocked_on_prediction) {
            self.tasks[id].awaited.clear();
            self.wake(id);
        }
        if !self.ready.is_empty() {
            return;
        }
        let Some(mut at) = self.blocked.last().copied() else { return };
        let (mut path, mut seen) = (Vec::new(), FxHashMap::default());
        while !seen.contains_key(&at) {
            seen.insert(at, path.len());
            let awaited = self.tasks[at].awaited.last().copied().unwrap_or(at);
            let head = self.heads[&self.claims.script_of(awaited).start];
            path.push((at, (awaited > head).then_some(head)));
            at = awaited.min(head);
        }
        let cycle = &path[seen[&at]..];
        if cycle
            .iter()
            .filter_map(|&(_, head)| head)
            .filter(|&head| {
                !self.tasks[head].unit.as_ref().is_some_and(|unit| unit.blocks_script())
            })
            .min()
            .is_some_and(|head| self.start_next(head))
        {
            return;
        }
        let first = cycle.iter().map(|&(unit, _)| unit).min().unwrap_or(at);
        let task = &mut self.tasks[first];
        task.ignored.extend(task.awaited.pop());
        self.wake(first);
    }
}
