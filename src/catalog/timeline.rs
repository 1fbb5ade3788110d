//! The names that tables have lost, and the statements that use a name, to be compared at the end.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Address, Catalog, Namespace, Origin, ScriptId, TableId, TableName};
use crate::ledger::Position;

/// Says which script a unit's facts come from. Routines and code have none: they run at any time.
#[derive(Clone, Copy)]
pub struct ScriptStep {
    pub script: ScriptId,
    /// What a migration history drops is gone for every other script too.
    pub is_migration: bool,
    /// False if the statement may have created any table unseen.
    pub is_followed: bool,
}

/// A place that reads or writes a table by its name.
pub struct TableUse {
    pub namespace: Namespace,
    pub name: TableName,
    pub at: Position,
    /// Whether something had defined the table by then.
    pub was_defined: bool,
    /// False if the statement may not run, or may run on another database.
    pub is_certain: bool,
}

/// When something was said, and by which script.
#[derive(Clone, Copy)]
pub struct Moment {
    pub time: u32,
    pub script: Option<ScriptId>,
}

/// A table is dropped or renamed.
pub struct DroppedName {
    pub address: Address,
    /// `None` if the script drops a table that it has not made.
    pub table: Option<TableId>,
    pub is_rename: bool,
    pub at: Position,
    pub moment: Moment,
}

#[derive(Default)]
pub struct Timeline {
    pub drops: Vec<DroppedName>,
    /// Each with the table that its statement writes.
    pub uses: Vec<(TableUse, Moment, Option<TableId>)>,
    pub histories: FxHashSet<ScriptId>,
    /// The time of each script's last statement that was not followed.
    pub last_unfollowed: FxHashMap<ScriptId, u32>,
    /// The script whose facts are being applied.
    pub(super) script: Option<ScriptId>,
}

impl Catalog {
    pub(super) fn now(&self) -> Moment {
        Moment { time: self.clock, script: self.timeline.script }
    }

    pub(super) fn record_step(&mut self, step: ScriptStep) {
        if step.is_migration {
            self.timeline.histories.insert(step.script);
        }
        if !step.is_followed {
            self.timeline.last_unfollowed.insert(step.script, self.clock);
        }
    }

    /// Notes that a table is about to lose its name. A temporary one may have hidden another.
    pub(super) fn record_drop(&mut self, id: TableId, is_rename: bool, at: &Position) {
        if self[id].origin == Origin::Defined {
            let (address, at, moment) = (self[id].address.clone(), at.clone(), self.now());
            let dropped = DroppedName { address, table: Some(id), is_rename, at, moment };
            self.timeline.drops.push(dropped);
        }
    }
}
