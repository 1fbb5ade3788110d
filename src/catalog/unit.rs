//! Units: the pieces of work that readers hand to the linker.

use super::{Address, Fact, Lookup, Origin};
use crate::ledger::{Database, Position};

/// A piece of work that a reader discovered: a statement, a model, a migration.
pub trait Unit: Send + Sync {
    /// The tables that it defines or alters. Whatever reads them waits for it.
    fn claims(&self) -> Vec<Claim>;

    /// Looks up the tables that it is likely to read, so that it is not resolved in vain before they are defined.
    fn predict_dependencies(&self, _: &dyn Lookup) {}

    /// What it says, given the catalog so far. If it looks up a table that another unit has still
    /// to define, its answer is thrown away and it is asked again later.
    fn resolve(&self, catalog: &dyn Lookup) -> Vec<Fact>;

    /// False if it has more to say once its facts are applied. It is then asked again.
    fn is_done(&self) -> bool {
        true
    }

    /// Whether the rest of its script must wait for it, whatever it waits for itself.
    fn blocks_script(&self) -> bool {
        false
    }

    /// Where it stands, for when it fails altogether.
    fn position(&self) -> Position;
}

pub struct Claim {
    pub address: Address,
    pub kind: ClaimKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ClaimKind {
    Defines(Origin),
    Alters,
    /// Only its own script is affected: a clean-up script does not undo the schema.
    Drops,
}

/// Units that run one after another, unless an earlier one needs what a later one defines.
pub type Script = Vec<Box<dyn Unit>>;

/// A query that defines one view over the tables of a database that is only known by its address.
pub struct RemoteQuery {
    pub script: Script,
    pub database: Database,
    pub at: Position,
}
