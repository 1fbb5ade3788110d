//! Eliminates routine parameters from the lineage, by linking each caller's arguments to everything
//! that the routine writes from those parameters.

use rustc_hash::{FxHashMap, FxHashSet};

use super::intermediates::compose_with_writes;
use crate::catalog::{Catalog, ColumnRef, Link, Origin};

pub fn eliminate(catalog: &mut Catalog) {
    let mut links = std::mem::take(&mut catalog.links);
    let is_parameter = |column: ColumnRef| catalog[column.0].origin == Origin::Parameters;
    let mut passed = FxHashMap::<_, Vec<_>>::default();
    for link in links.extract_if(.., |link| is_parameter(link.to)) {
        passed.entry(link.to).or_default().push(link);
    }
    let reads: Vec<Link> = links.extract_if(.., |link| is_parameter(link.from)).collect();
    for read in reads {
        let (mut todo, mut seen) = (vec![read], FxHashSet::default());
        while let Some(read) = todo.pop() {
            for link in compose_with_writes(catalog, &passed, &read) {
                if seen.insert((
                    link.from,
                    link.hop.transform,
                    link.hop.class,
                    link.hop.when.clone(),
                )) {
                    if is_parameter(link.from) {
                        todo.push(link);
                    } else {
                        links.push(link);
                    }
                }
            }
        }
    }
    catalog.links = links;
}
