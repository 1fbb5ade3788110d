//! Sums up the personal data in each store, log and third party.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::{DataCopy, Erasure, Privacy, names};
use crate::ledger::policy::Form;
use crate::ledger::{Dataset, Kind};

/// A dataset that keeps personal data.
pub struct Holder<'p, 'l> {
    /// The copy in it that is worst off.
    pub worst: &'p DataCopy<'l>,
    /// Such as `email` and `phone`.
    pub kinds: BTreeSet<String>,
    /// The least protected form in which it has any.
    pub form: Form,
}

/// Whether a dataset keeps what it is given, and does not work it out when it is read.
pub fn keeps_data(dataset: &Dataset) -> bool {
    match dataset.kind {
        Kind::Endpoint | Kind::Metric => false,
        Kind::View => {
            dataset.property("materialized").is_some_and(|how| !matches!(how, "view" | "ephemeral"))
        }
        _ => true,
    }
}

/// The worst first: what a deletion does not reach, and of that what has left the system.
pub fn holders<'p, 'l>(privacy: &'p Privacy<'l>) -> Vec<Holder<'p, 'l>> {
    let is_passing = |copy: &DataCopy| {
        privacy
            .ledger
            .dataset(&copy.origin.dataset)
            .is_some_and(|origin| super::only_passes(origin.kind))
    };
    let of_stores: FxHashSet<_> =
        privacy.copies.iter().filter(|copy| !is_passing(copy)).map(|copy| &copy.end).collect();
    let mut by_dataset = BTreeMap::<_, Vec<_>>::new();
    for copy in privacy.copies.iter().filter(|copy| keeps_data(copy.dataset)) {
        // No deletion starts at a request, so it says less of a copy than a store does. A reply is not kept by anyone.
        let is_reply = copy.dataset.kind == Kind::External && copy.end == copy.origin;
        if !(is_reply || is_passing(copy) && of_stores.contains(&copy.end)) {
            by_dataset.entry(&copy.end.dataset).or_default().push(copy);
        }
    }
    let holder = |copies: Vec<&'p DataCopy<'l>>| {
        let named = copies
            .iter()
            .filter_map(|copy| copy.suggested_by.as_ref().unwrap_or(&copy.origin).field.as_deref());
        Some(Holder {
            kinds: named.map(names::kind_of).collect(),
            form: copies.iter().map(|copy| copy.form).min()?,
            // What a table holds twice is no leak of that table.
            worst: copies
                .iter()
                .copied()
                .filter(|copy| copy.end == copy.origin || copy.end.dataset != copy.origin.dataset)
                .min_by_key(|copy| severity(copy))?,
        })
    };
    let mut holders: Vec<_> = by_dataset.into_values().filter_map(holder).collect();
    holders.sort_by_key(|holder| (severity(holder.worst), Reverse(holder.kinds.len())));
    holders
}

/// The less, the worse.
fn severity(copy: &DataCopy) -> impl Ord + use<> {
    let erasure = match copy.outcome.erasure {
        _ if copy.form == Form::Aggregated => 5,
        Erasure::None => 0,
        Erasure::Unknown => 1,
        Erasure::Origin => 2,
        Erasure::Expires => 3,
        Erasure::Follows => 4,
    };
    let kind = copy.dataset.kind;
    (erasure, kind != Kind::External, kind != Kind::Log, copy.form, Reverse(copy.class))
}
