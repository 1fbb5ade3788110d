//! Runs units in dependency order, applies their facts, and makes a ledger of the result.
//! It knows no reader by name.

mod assemble;
mod backfills;
mod claims;
mod dropped;
mod external_tables;
mod intermediates;
mod members;
mod merge;
mod parameters;
mod partitions;
mod query_logic;
mod schedule;
mod shards;
mod stars;
mod systems;
mod triggers;
mod unknown_writes;
mod views;

use std::ops::Range;

pub use merge::merge;
pub use systems::{connect_systems, disconnect_systems};

use crate::catalog::{Catalog, ConnectorConfig, RemoteQuery, Script, Table};
use crate::ledger::{Kind, Ledger, Text};

pub struct Linked {
    pub ledger: Ledger,
    /// Parts of files that were stepped over.
    pub unread: Vec<(Text, Range<usize>)>,
    /// The connectors that SQL statements create.
    pub connectors: Vec<ConnectorConfig>,
}

/// `progress` is told how many units are done, and of how many.
pub fn link(
    scripts: Vec<Script>,
    listings: Vec<Table>,
    keeps_outlines: bool,
    progress: &dyn Fn(usize, usize),
) -> Linked {
    let mut catalog = Catalog::with_listings(listings);
    catalog.keeps_outlines = keeps_outlines;
    let mut catalog = schedule::run(scripts, catalog, progress);
    dropped::report_uses(&mut catalog);
    catalog.assign_enum_values();
    external_tables::redirect(&mut catalog);
    views::redirect_writes(&mut catalog);
    shards::connect(&mut catalog);
    stars::expand(&mut catalog);
    intermediates::eliminate(&mut catalog);
    parameters::eliminate(&mut catalog);
    triggers::cap_replaced_writes(&mut catalog);
    triggers::drop_replaced_deletes(&mut catalog);
    catalog.drop_unused_synonyms();
    partitions::connect(&mut catalog);
    unknown_writes::place_gaps(&mut catalog);
    let unread = std::mem::take(&mut catalog.unread);
    let connectors = std::mem::take(&mut catalog.connectors);
    Linked { ledger: assemble::ledger(catalog), unread, connectors }
}

/// Links a query on its own. Its tables stay pending until systems are connected.
pub fn remote_query(RemoteQuery { script, database, at }: RemoteQuery) -> Ledger {
    let mut ledger = link(vec![script], Vec::new(), false, &|_, _| {}).ledger;
    let tables = ledger.datasets.iter().filter(|dataset| dataset.kind != Kind::View);
    let tables = tables.map(|table| (table.id.clone(), database.clone())).collect();
    systems::defer_remote_tables(&mut ledger, &tables);
    for remote in &mut ledger.pending.remotes {
        remote.at = at.clone();
    }
    ledger
}
