//! Which units a look-up must wait for.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::catalog::{Catalog, Lookup, LookupResult, Namespace, Origin, TableName, TableRef};
use crate::catalog::{Claim, ClaimKind};
use crate::ledger::Class;

/// Units are numbered script by script.
pub type UnitId = usize;

#[derive(Default)]
pub struct Claims {
    /// By the folded hash of the last part of the name, in the order of the units.
    by_name: FxHashMap<u32, Vec<(UnitId, Claim)>>,
    /// The units of each unit's script.
    script_of: Vec<Range<UnitId>>,
    pub done: Vec<bool>,
}

impl Claims {
    /// Adds the next unit.
    pub fn push(&mut self, script: Range<UnitId>, claims: Vec<Claim>) {
        for claim in claims {
            let key = claim.address.path.last().folded_hash();
            self.by_name.entry(key).or_default().push((self.done.len(), claim));
        }
        self.script_of.push(script);
        self.done.push(false);
    }

    pub fn script_of(&self, unit: UnitId) -> &Range<UnitId> {
        &self.script_of[unit]
    }

    /// The units that must finish before `unit` can know what `name` is.
    fn dependencies(&self, unit: UnitId, namespace: &Namespace, name: &TableName) -> Vec<UnitId> {
        let Some(claims) = self.by_name.get(&name.last().folded_hash()) else { return Vec::new() };
        let paths = namespace.candidate_paths(name);
        let script = self.script_of(unit);
        let fit = |claim: &Claim| {
            let origin =
                if let ClaimKind::Defines(origin) = claim.kind { origin } else { Origin::Defined };
            namespace.match_rank(name, &paths, &claim.address, origin)
        };
        let has_claim = claims
            .binary_search_by_key(&unit, |(own, _)| *own)
            .is_ok_and(|own| fit(&claims[own].1).is_some());
        let visible = |other: UnitId, claim: &Claim| {
            match script.contains(&other) {
                // Within the unit's own script, only the first unfinished claim counts.
                true => !self.done[other] && (other <= unit || !has_claim),
                false => claim.kind != ClaimKind::Defines(Origin::Temporary),
            }
        };
        let matching: Vec<_> = (claims.iter().filter(|(other, claim)| visible(*other, claim)))
            .filter_map(|(other, claim)| Some((*other, claim.kind, fit(claim)?)))
            .collect();
        let defines = |effect| matches!(effect, ClaimKind::Defines(_));
        let alters = matching.iter().any(|&(other, effect, _)| other == unit && !defines(effect));
        // A worse match than some other script's definition will never be chosen.
        let elsewhere = matching.iter().filter(|(other, ..)| !script.contains(other));
        let best = elsewhere.clone().filter(|claim| defines(claim.1)).map(|claim| claim.2).min();

        let mut awaited = Vec::new();
        for &(other, effect, _) in elsewhere.filter(|claim| best.is_none_or(|best| claim.2 <= best))
        {
            match effect {
                // An ALTER runs after the whole defining script, and after earlier ALTERs.
                ClaimKind::Defines(_) if alters => awaited.push(self.script_of(other).end - 1),
                ClaimKind::Alters if alters && other > unit => {}
                ClaimKind::Defines(_) | ClaimKind::Alters => awaited.push(other),
                ClaimKind::Drops => {}
            }
        }
        // A view may precede its table in a script. But if a DROP comes first, the table already existed.
        let own = matching.iter().find(|(other, ..)| script.contains(other) && !self.done[*other]);
        if let (None, Some(&(other, ClaimKind::Defines(Origin::Defined), _))) = (best, own) {
            awaited.push(other);
        }
        awaited.retain(|&other| other != unit && !self.done[other]);
        awaited
    }
}

/// The catalog as one unit sees it. Records the unfinished units that its look-ups depend on.
pub struct CatalogView<'a> {
    pub catalog: &'a Catalog,
    pub claims: &'a Claims,
    pub unit: UnitId,
    /// Units that are not waited for, because they wait for this one.
    pub ignored: &'a [UnitId],
    pub awaited: RefCell<Vec<UnitId>>,
    /// Whether the unit looked up a table that a script drops in the end, which a wait could lose.
    pub reads_dropped_table: Cell<bool>,
}

impl Lookup for CatalogView<'_> {
    fn catalog(&self) -> &Catalog {
        self.catalog
    }

    fn find(&self, namespace: &Namespace, name: &TableName) -> LookupResult {
        let found = self.catalog.find(namespace, name);
        let last =
            self.claims.by_name.get(&name.last().folded_hash()).and_then(|claims| claims.last());
        self.reads_dropped_table.update(|is_pressed| {
            is_pressed || last.is_some_and(|(_, claim)| claim.kind == ClaimKind::Drops)
        });
        // A script sees its own tables as they stand at that statement.
        let own = matches!(found.table, TableRef::Known(id)
            if found.class == Class::Verified && self.catalog[id].script == Some(namespace.script));
        if !own {
            let awaited = self.claims.dependencies(self.unit, namespace, name).into_iter();
            self.awaited.borrow_mut().extend(awaited.filter(|unit| !self.ignored.contains(unit)));
        }
        found
    }

    fn is_waiting(&self) -> bool {
        !self.awaited.borrow().is_empty()
    }
}
