//! Runs units in dependency order, applies their facts, and makes a ledger of the result.
//! It knows no reader by name.

mod assemble;
mod claims;
mod families;
mod handles;
mod interceptors;
mod join;
mod members;
mod merge;
mod parameters;
mod schedule;
mod stars;
mod steps;

use std::ops::Range;

pub use join::{join, unjoin};
pub use merge::merge;

use crate::catalog::{Catalog, RemoteQuery, Script, Settings, Table};
use crate::ledger::{Kind, Ledger, Text};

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

/// Links a query on its own. Its tables stay pending until systems are connected.
pub fn remote_query(RemoteQuery { script, database, at }: RemoteQuery) -> Ledger {
    let mut ledger = link(vec![script], Vec::new(), &|_, _| {}).ledger;
    let tables = ledger.datasets.iter().filter(|dataset| dataset.kind != Kind::View);
    let tables = tables.map(|table| (table.id.clone(), database.clone())).collect();
    join::set_aside(&mut ledger, &tables);
    for remote in &mut ledger.pending.remotes {
        remote.at = at.clone();
    }
    ledger
}
