//! The tables that code reads or writes through a library, without SQL of its own.

use std::collections::BTreeMap;

use super::CodeBinder;
use crate::catalog::{Fact, TableUse};
use crate::flow::findings::Source;
use crate::ledger::{Class, Kind};

impl CodeBinder<'_> {
    /// One use for each table and file. A model class that nothing uses is none.
    pub fn table_uses(&self) -> Fact {
        let findings = &self.analysis.findings;
        let mut touched = Vec::new();
        for write in &findings.writes {
            touched.push((write.place, write.at, Class::Verified));
            for flow in &write.flows {
                if let Source::Place(place) = flow.from.source
                    && self.place(place).kind == Kind::Table
                {
                    let hop = self.hop(flow, write.at);
                    let at = flow.steps.first().map_or(write.at, |step| step.at);
                    touched.push((place, at, hop.class));
                }
            }
        }
        touched.extend(findings.removals.iter().map(|one| (one.place, one.at, Class::Verified)));
        let mut best = BTreeMap::new();
        for (place, at, class) in touched {
            if self.place(place).kind == Kind::Table {
                let at = self.analysis.position(at);
                let new = (class < Class::Verified, at.clone());
                let known = best.entry((place, at.file)).or_insert(new.clone());
                *known = new.min(known.clone());
            }
        }
        let mut uses = Vec::new();
        for ((place, _), (is_guess, at)) in best {
            let place = self.place(place);
            let (namespace, name) = self.analysis.table_name(place);
            let package = &self.analysis.packages[place.package.unwrap_or(0)];
            let is_certain = !is_guess && package.class == Class::Verified;
            uses.push(TableUse { namespace, name, at, was_defined: false, is_certain });
        }
        Fact::Uses(uses)
    }
}
