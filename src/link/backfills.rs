//! Numbers the backfills of each system in the order in which they ran.

use rustc_hash::FxHashMap;

use crate::catalog::{Catalog, Link};
use crate::ledger::{Edge, Order};

/// The catalog's clock also counts the work of other scripts, which must not show in the ledger.
pub struct BackfillSteps<'a> {
    catalog: &'a Catalog,
    /// The sorted times of each system's backfills.
    times: FxHashMap<&'a str, Vec<u32>>,
}

impl<'a> BackfillSteps<'a> {
    pub fn new(catalog: &'a Catalog, links: &[Link]) -> Self {
        let mut times = FxHashMap::<_, Vec<_>>::default();
        for link in links.iter().filter(|link| is_backfill(link)) {
            let own = times.entry(&*catalog[link.to.0].address.system).or_default();
            own.extend(link.hop.read_at.into_iter().chain([link.time]));
        }
        for own in times.values_mut() {
            own.sort_unstable();
            own.dedup();
        }
        Self { catalog, times }
    }

    pub fn order(&self, link: &Link) -> Option<Order> {
        // What a loop or a routine writes, it may read in a later round.
        if !is_backfill(link) || link.hop.by.is_some() || link.hop.may_repeat {
            return None;
        }
        let times = self.times.get(&*self.catalog[link.to.0].address.system)?;
        let step = |time: u32| times.partition_point(|&other| other <= time) as u32;
        Some(Order { read: step(link.hop.read_at.unwrap_or(link.time)), written: step(link.time) })
    }
}

fn is_backfill(link: &Link) -> bool {
    link.hop.when.as_deref() == Some(Edge::BACKFILL)
}
