//! Runs units in dependency order, applies their facts, and makes a ledger of the result.
//! It knows no reader by name.

mod assemble;
mod claims;
mod families;
mod handles;
mod interceptors;
mod join;
mod keys;
mod members;
mod merge;
mod parameters;
mod schedule;
mod stars;
mod steps;

use std::ops::Range;

pub use join::{join, set_aside, unjoin};
pub use keys::keep_keys_plain;
pub use merge::merge;

use crate::catalog::{Address, Catalog, Fact, Lookup, Origin, Settings, Table};
use crate::ledger::{Ledger, Position, Text};

/// A piece of work that a reader discovered: a statement, a model, a migration.
pub trait Unit: Send + Sync {
    /// The tables that it defines or alters. Whatever reads them waits for it.
    fn claims(&self) -> Vec<Claim>;

    /// Looks up the tables that it is likely to read, so that it is not resolved in vain before they are defined.
    fn foresee(&self, _: &dyn Lookup) {}

    /// What it says, given the catalog so far. If it looks up a table that another unit has still
    /// to define, its answer is thrown away and it is asked again later.
    fn resolve(&self, catalog: &dyn Lookup) -> Vec<Fact>;

    /// False if it has more to say once its facts are applied. It is then asked again.
    fn is_done(&self) -> bool {
        true
    }

    /// Whether the rest of its script must wait for it, whatever it waits for itself.
    fn holds_up(&self) -> bool {
        false
    }

    /// Where it stands, for when it fails altogether.
    fn position(&self) -> Position;
}

pub struct Claim {
    pub address: Address,
    pub effect: Effect,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Defines(Origin),
    Alters,
    /// Only its own script is affected: a clean-up script does not undo the schema.
    Drops,
}

/// Units that run one after another, unless an earlier one needs what a later one defines.
pub type Script = Vec<Box<dyn Unit>>;

pub struct Linked {
    pub ledger: Ledger,
    /// Parts of files that were stepped over.
    pub unread: Vec<(Text, Range<usize>)>,
    /// The connectors that SQL statements create.
    pub connectors: Vec<Settings>,
}

/// `progress` is told how many units are done, and of how many.
pub fn link(scripts: Vec<Script>, listings: Vec<Table>, progress: &dyn Fn(usize, usize)) -> Linked {
    let mut catalog = schedule::run(scripts, Catalog::with_listings(listings), progress);
    catalog.label_enums();
    handles::see_through(&mut catalog);
    stars::carry(&mut catalog);
    steps::see_through(&mut catalog);
    parameters::see_through(&mut catalog);
    interceptors::weaken(&mut catalog);
    catalog.forget_idle_synonyms();
    families::connect(&mut catalog);
    let unread = std::mem::take(&mut catalog.unread);
    let connectors = std::mem::take(&mut catalog.connectors);
    Linked { ledger: assemble::ledger(catalog), unread, connectors }
}
