//! What is known so far of each system's tables, and the facts that change it.
//!
//! Readers never change the catalog. They return [`Fact`]s, which `link` applies in order.

mod access;
mod alter;
mod apply;
mod enums;
mod external;
mod fact;
mod name;
mod namespace;
mod table;
mod timeline;
mod unit;
mod unknown_write;
mod value;

use std::ops::{Index, IndexMut, Range};

use rustc_hash::FxHashMap;

pub use access::{Access, Turns};
pub use enums::EnumChange;
pub use external::{Backing, ConnectorConfig, ExternalTable, MessagePart, Setting};
pub use fact::{
    Change, ColumnPosition, Fact, FieldNote, Flow, Hop, NestedPaths, PendingGap, QueryLogic, Site,
    TableConstraint, TableRef, UnexpandedStar, Write, WriteMode,
};
pub use name::{Name, TableName, keep_twins_apart};
pub use namespace::{Address, Lookup, LookupResult, Namespace};
pub use table::{Column, ColumnId, Origin, Presence, Table, TableId, Type, UnlistedReason};
pub use timeline::{DroppedName, Moment, ScriptStep, TableUse, Timeline};

pub use unit::{Claim, ClaimKind, RemoteQuery, Script, Unit};
pub use unknown_write::{NamePattern, UnknownWrite};
pub use value::{RoutineSummary, ValueLineage};

use crate::ledger::{Gap, Text};

/// A run of statements that share a session: a file, or a migration history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ScriptId(pub u64);

impl ScriptId {
    /// The session of something that this script defines or calls.
    pub fn child(self, number: usize) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64_with_seed(&number.to_le_bytes(), self.0) | 1 << 63)
    }
}

#[derive(Default)]
pub struct Catalog {
    tables: Vec<Table>,
    /// Tables that are not dropped, by the folded hash of the last part of their name.
    by_name: FxHashMap<u32, Vec<TableId>>,
    /// Tables from a warehouse's own catalog, by the same hash. Only those that are used join `tables`.
    listings: FxHashMap<u32, Vec<Table>>,
    /// The labels of each enum, by its system and its name in lower case.
    enums: FxHashMap<(Text, String), Vec<Text>>,
    /// Every flow so far, in the order of the statements that made them.
    pub links: Vec<Link>,
    pub stars: Vec<StarLink>,
    /// Writes other than appends, with their times. A column of `None` means all columns.
    pub overwrites: Vec<(u32, ColumnRef, WriteMode)>,
    /// The triggers that run in place of writes to a table.
    pub instead_of_triggers: FxHashMap<TableId, Vec<Text>>,
    /// The triggers that run in place of deletes from a table.
    pub instead_of_deletes: FxHashMap<TableId, Vec<Text>>,
    /// The names that each script has dropped.
    pub dropped_names: rustc_hash::FxHashSet<(ScriptId, Name)>,
    pub timeline: Timeline,
    pub gaps: Vec<CatalogGap>,
    pub unknown_writes: Vec<UnknownWrite>,
    pub connectors: Vec<ConnectorConfig>,
    /// The systems in which every table is a topic.
    pub topic_systems: Vec<Text>,
    /// Reads of a whole message.
    pub message_reads: Vec<Link>,
    /// Text that the readers skipped, by file.
    pub unread: Vec<(Text, Range<usize>)>,
    /// Whether statements are to record their outlines.
    pub keeps_outlines: bool,
    /// Counts batches of facts, to tell which writes came before a read.
    clock: u32,
}

/// A column, or with `None` a whole table. It follows renames.
pub type ColumnRef = (TableId, Option<ColumnId>);

/// A flow between two columns or tables of the catalog.
#[derive(Clone)]
pub struct Link {
    pub from: ColumnRef,
    pub to: ColumnRef,
    pub hop: Hop,
    pub time: u32,
}

/// A `*` over unknown columns, waiting for something to name one of them.
#[derive(Clone)]
pub struct StarLink {
    pub to: TableId,
    pub except: Vec<Name>,
    /// Where such a column comes from: a table with a column of that name, or one struct column.
    pub sources: Vec<(ColumnRef, Hop)>,
    pub time: u32,
}

/// A gap whose tables do not have their ids in the ledger yet.
pub struct CatalogGap {
    pub gap: Gap,
    pub table: Option<TableId>,
    /// Resolved last, so that a name in unread text does not create an assumed table.
    pub reads: Vec<TableRef>,
}

impl Catalog {
    pub fn with_listings(tables: Vec<Table>) -> Self {
        let mut catalog = Self::default();
        for table in tables {
            let aliases = table.aliases.iter().map(|alias| Name::new(alias.clone()).folded_hash());
            for key in aliases.chain([table.address.path.last().folded_hash()]) {
                catalog.listings.entry(key).or_default().push(table.clone());
            }
        }
        catalog
    }

    /// The listing with this alias, or else the only one whose name matches from the right.
    pub fn find_listing(&self, name: &TableName, alias: Option<&Text>) -> Option<&Table> {
        let under = |key: u32| self.listings.get(&key).into_iter().flatten();
        let aliased = alias.and_then(|alias| {
            under(Name::new(alias.clone()).folded_hash())
                .find(|table| table.aliases.contains(alias))
        });
        let suffix_matches = |table: &&Table| {
            table
                .address
                .path
                .parts()
                .iter()
                .rev()
                .zip(name.parts().iter().rev())
                .all(|(a, b)| a.eq_ignore_case(b))
        };
        let mut named = under(name.last().folded_hash()).filter(suffix_matches);
        aliased.or_else(|| {
            named.next().filter(|first| named.all(|other| other.address.path == first.address.path))
        })
    }

    pub fn ids(&self) -> impl ExactSizeIterator<Item = TableId> + use<> {
        (0..self.tables.len() as u32).map(TableId)
    }

    /// Whether a dropped table ever had this address.
    pub fn has_dropped(&self, address: &Address) -> bool {
        let gone = self.tables.iter().filter(|table| table.dropped);
        gone.flat_map(|table| table.former_addresses.iter().chain([&table.address]))
            .any(|old| old.same_place(address))
    }

    /// The existing tables whose unqualified name has the same folded hash.
    fn tables_named(&self, name: &Name) -> impl Iterator<Item = TableId> + Clone {
        self.by_name.get(&name.folded_hash()).into_iter().flatten().copied()
    }

    /// The existing table at this address, if it is visible to all scripts.
    pub fn table_at(&self, address: &Address) -> Option<TableId> {
        self.tables_named(address.path.last()).find(|&id| {
            let table = &self[id];
            table.address.same_place(address)
                && matches!(table.origin, Origin::Defined | Origin::Assumed)
        })
    }
}

impl Index<TableId> for Catalog {
    type Output = Table;

    fn index(&self, id: TableId) -> &Table {
        &self.tables[id.0 as usize]
    }
}

impl IndexMut<TableId> for Catalog {
    fn index_mut(&mut self, id: TableId) -> &mut Table {
        &mut self.tables[id.0 as usize]
    }
}
