//! Tracks which writes each temporary table may hold, along every path of procedural code. The
//! linker joins a read to those writes only.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::run::{Environment, ProgramRun, RunMode};
use crate::catalog::{
    Access, Fact, Flow, Name, Origin, TableId, TableRef, Turns, ValueLineage, WriteMode,
};
use crate::ledger::Position;

/// Where a column is read, and which.
type ReadKey = (Position, TableId, Option<Name>);

#[derive(Clone, Default)]
pub struct TemporaryTables {
    tables: Arc<FxHashMap<TableId, Arc<Contents>>>,
    /// What each read into a variable saw, with the offset of its assignment. A variable's flows
    /// name the table, which may change before the variable is used.
    reads: Arc<FxHashMap<ReadKey, (usize, Held)>>,
}

#[derive(Clone)]
struct Contents {
    /// What the rows hold, and so each column that is not listed.
    rest: Held,
    columns: FxHashMap<Name, Held>,
}

#[derive(Clone, Default)]
struct Held {
    turns: Turns,
    /// Digests of the columns that the data has come through, to tell when a loop has settled.
    origins: Arc<BTreeSet<u64>>,
}

impl Held {
    /// Returns true if there is a new origin.
    fn join(&mut self, other: &Self) -> bool {
        self.turns.join(other.turns);
        let has_grown =
            !Arc::ptr_eq(&self.origins, &other.origins) && !other.origins.is_subset(&self.origins);
        if has_grown {
            Arc::make_mut(&mut self.origins).extend(other.origins.iter());
        }
        has_grown
    }
}

impl Contents {
    fn holding(turns: Turns) -> Arc<Self> {
        Arc::new(Self { rest: Held { turns, ..Held::default() }, columns: FxHashMap::default() })
    }

    fn column_mut(&mut self, name: &Name) -> &mut Held {
        self.columns.entry(name.clone()).or_insert_with(|| self.rest.clone())
    }

    fn join(&mut self, other: &Self) -> bool {
        for name in other.columns.keys() {
            self.column_mut(name);
        }
        let mut has_grown = self.rest.join(&other.rest);
        for (name, held) in &mut self.columns {
            has_grown |= held.join(other.columns.get(name).unwrap_or(&other.rest));
        }
        has_grown
    }
}

impl TemporaryTables {
    /// Merges in another path. Returns true if anything gains a source.
    pub fn join(&mut self, other: &Self) -> bool {
        let mut has_grown = false;
        if !Arc::ptr_eq(&self.tables, &other.tables) {
            let untouched = Contents::holding(Turns::EARLIER);
            let tables = Arc::make_mut(&mut self.tables);
            for &id in other.tables.keys() {
                tables.entry(id).or_insert_with(|| untouched.clone());
            }
            for (id, ours) in tables {
                let theirs = other.tables.get(id).unwrap_or(&untouched);
                has_grown |= !Arc::ptr_eq(ours, theirs) && Arc::make_mut(ours).join(theirs);
            }
        }
        if !Arc::ptr_eq(&self.reads, &other.reads) {
            let reads = Arc::make_mut(&mut self.reads);
            for (key, (offset, held)) in other.reads.iter() {
                has_grown |=
                    reads.entry(key.clone()).or_insert((*offset, Held::default())).1.join(held);
            }
        }
        has_grown
    }

    fn contents_mut(&mut self, id: TableId) -> &mut Contents {
        let tables = Arc::make_mut(&mut self.tables);
        Arc::make_mut(tables.entry(id).or_insert_with(|| Contents::holding(Turns::EARLIER)))
    }

    fn empty(&mut self, id: TableId) {
        Arc::make_mut(&mut self.tables).insert(id, Contents::holding(Turns::default()));
    }

    fn held_now(&self, id: TableId, column: Option<&Name>) -> Held {
        let Some(contents) = self.tables.get(&id) else {
            return Held { turns: Turns::EARLIER, ..Held::default() };
        };
        let mut held =
            column.and_then(|name| contents.columns.get(name)).unwrap_or(&contents.rest).clone();
        for other in contents.columns.values().filter(|_| column.is_none()) {
            held.join(other);
        }
        held
    }

    fn seen_by(&self, id: TableId, flow: &Flow) -> Held {
        let earlier = read_key(id, flow).and_then(|key| self.reads.get(&key));
        earlier.map_or_else(|| self.held_now(id, flow.from.as_ref()), |(_, held)| held.clone())
    }
}

fn read_key(id: TableId, flow: &Flow) -> Option<ReadKey> {
    Some((flow.hop.evidence.first()?.position(), id, flow.from.clone()))
}

fn temporary_id(table: &TableRef, env: Environment) -> Option<TableId> {
    let TableRef::Known(id) = *table else { return None };
    (env.tables.catalog()[id].origin == Origin::Temporary).then_some(id)
}

fn origin_digest(flow: &Flow) -> u64 {
    let table = match &flow.table {
        TableRef::Known(id) => u64::from(id.0),
        TableRef::Assumed(address) => FxBuildHasher.hash_one(&address.path),
        TableRef::New => u64::MAX,
    };
    FxBuildHasher.hash_one((table, &flow.from, &flow.nested.from, flow.hop.transform))
}

impl ProgramRun {
    /// Sets the writes so far apart from those to come.
    pub(super) fn next_turn(&mut self) {
        if std::mem::take(&mut self.is_turn_used) {
            self.turn = Turns::after(self.turn);
        }
    }

    /// Notes what the assignment at this offset reads from temporary tables.
    pub(super) fn note_temporary_reads(
        &mut self,
        env: Environment,
        value: &ValueLineage,
        offset: usize,
    ) {
        for flow in &value.flows {
            let Some(id) = temporary_id(&flow.table, env) else { continue };
            let Some(key) = read_key(id, flow) else { continue };
            let state = &mut self.control_flow().variables.temporary;
            let now = state.held_now(id, flow.from.as_ref());
            let (first, held) =
                Arc::make_mut(&mut state.reads).entry(key).or_insert((offset, Held::default()));
            // Any other assignment only copies the variable.
            if *first == offset {
                held.join(&now);
            }
            self.next_turn();
        }
    }

    /// Marks one statement's flows with the writes that they can see, and records its own writes.
    pub(super) fn track_temporary_tables(&mut self, env: Environment, facts: &mut [Fact]) {
        let may_be_skipped = self.frames.iter().any(|frame| frame.program.has_goto);
        let before = self.frame().control_flow.variables.temporary.clone();
        let mut new = None;
        for fact in facts {
            let (table, write) = match fact {
                Fact::Write(table, write) if write.mode != WriteMode::Generated => (table, write),
                Fact::Reuse(id) => {
                    new = temporary_id(&TableRef::Known(*id), env);
                    if let Some(id) = new.filter(|_| !may_be_skipped) {
                        self.next_turn();
                        self.control_flow().variables.temporary.empty(id);
                    }
                    continue;
                }
                _ => continue,
            };
            let target = if *table == TableRef::New { new } else { temporary_id(table, env) };
            let mode = if may_be_skipped { WriteMode::Append } else { write.mode };
            if target.is_some() && mode != WriteMode::Append {
                self.next_turn();
            }
            let (run, turn) = (self.identity.clone(), self.turn);
            self.is_turn_used |= target.is_some();
            let is_script = self.mode == RunMode::Script;
            let state = &mut self.control_flow().variables.temporary;
            if let Some(id) = target {
                if mode == WriteMode::Truncate {
                    state.empty(id);
                }
                let contents = state.contents_mut(id);
                let replaced = write.logic.iter().filter(|_| mode == WriteMode::Overwrite);
                for name in replaced.filter_map(|(name, _)| name.as_ref()) {
                    *contents.column_mut(name) = Held::default();
                }
                for held in contents.columns.values_mut().chain([&mut contents.rest]) {
                    held.turns.insert(turn);
                }
                // The linker would forget what a variable still holds.
                if !is_script && state.reads.keys().any(|(_, read, _)| *read == id) {
                    write.mode = WriteMode::Append;
                }
            }
            for flow in write.flows_mut() {
                let seen = temporary_id(&flow.table, env).map(|id| before.seen_by(id, flow));
                if seen.is_none() && target.is_none() {
                    continue;
                }
                let sees = seen.as_ref().map_or(Turns::EARLIER, |held| held.turns);
                flow.hop.access =
                    Some(Arc::new(Access { run: run.clone(), turn: target.map(|_| turn), sees }));
                let Some(id) = target else { continue };
                let mut arrives = Held { turns: Turns::default(), ..seen.unwrap_or_default() };
                Arc::make_mut(&mut arrives.origins).insert(origin_digest(flow));
                let contents = state.contents_mut(id);
                match &flow.to {
                    Some(name) => _ = contents.column_mut(name).join(&arrives),
                    None => {
                        for held in contents.columns.values_mut().chain([&mut contents.rest]) {
                            held.join(&arrives);
                        }
                    }
                }
            }
        }
    }
}
