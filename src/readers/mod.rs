//! One reader for each kind of source. Readers import neither each other nor the linker.

mod catalogs;
mod changes;
mod code;
mod compose;
mod contracts;
mod dbt;
mod discovery;
mod input;
mod migrations;
mod runs;
mod scripts;
mod shared;
mod streams;

pub use changes::changed_files;
pub use contracts::Contracts;
pub use dbt::enclosing::{EnclosingProject, enclosing_project};
pub use discovery::{Database, Discovery, Use};
pub use input::{Input, Options};
pub use runs::read as read_runs;
pub use shared::dialects::DialectChoice;
pub use shared::documents::Marker;

use crate::Error;
use crate::catalog::ConnectorConfig;
use crate::ledger::Ledger;

/// Every reader, in the order in which they run. A file that one claims is not offered to the next.
pub fn all() -> Vec<Box<dyn Reader>> {
    vec![
        Box::new(catalogs::Catalogs),
        Box::new(runs::Runs),
        Box::new(dbt::Dbt),
        Box::new(migrations::Migrations),
        Box::new(compose::Compose),
        Box::new(streams::Streams::default()),
        Box::new(contracts::Contracts),
        Box::new(scripts::Scripts),
        Box::new(code::Applications),
    ]
}

/// Reads one kind of source.
pub trait Reader {
    /// How to recognise its JSON, YAML and settings files, which [`Input::documents`] then lists.
    fn markers(&self) -> Vec<&'static Marker> {
        Vec::new()
    }

    /// Finds its files and says what they hold. `earlier` is what the readers before it found.
    /// Broken input is a gap: an error means that the scan cannot run at all.
    fn discover(&mut self, input: &Input, earlier: &Discovery) -> Result<Discovery, Error>;

    /// Adds what depends on the linked ledger. It is too late for [`Discovery::scripts`].
    fn after_link(&mut self, _: &Input, _: &LinkResult) -> Discovery {
        Discovery::default()
    }
}

/// What the units of all readers came to.
pub struct LinkResult<'a> {
    pub ledger: &'a Ledger,
    /// The connectors that SQL statements create.
    pub connectors: &'a [ConnectorConfig],
}
