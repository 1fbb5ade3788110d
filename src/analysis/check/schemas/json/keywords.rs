//! Types, bounds, arrays, and the keywords that are not compared.

use super::super::Certainty;
use super::Comparison;
use super::fault::{Fault, Problem, narrower};
use super::forms::{Keywords, bounded_kind};
use crate::ledger::schema::Uncompared;

/// Keywords that are not compared, and that can only rule values out. Any other may also let some in, as `nullable` does.
const ONLY_NARROW: [&str; 11] = [
    "format",
    "contentEncoding",
    "contentMediaType",
    "contentSchema",
    "if",
    "then",
    "else",
    "contains",
    "propertyNames",
    "exclusiveMinimum",
    "exclusiveMaximum",
];

impl<'s> Comparison<'s> {
    pub(super) fn compare_keywords(
        &mut self,
        read: Keywords<'s>,
        written: Keywords<'s>,
    ) -> Vec<Fault> {
        let mut faults = Vec::new();
        if let Some(kind) = read.kind
            && (written.kind.is_none() || !written.may_be(kind))
        {
            let fault = narrower(format!("takes only {}", read.node.types.join(" or ")));
            // Schema Registry takes a schema with no type to be of the one that its keywords are for.
            if written.kind.is_some() || !written.describes(kind) {
                return vec![fault];
            }
            faults.push(fault.at_most(Certainty::Doubt));
        }
        let applies = |kind: &str| read.may_be(kind) && written.may_be(kind);
        if applies("string")
            && read.node.pattern.is_some_and(|own| Some(own) != written.node.pattern)
        {
            faults.push(narrower("has another pattern"));
        }
        for (key, &bound) in &read.node.bounds {
            let old = written.node.bounds.get(key);
            if applies(bounded_kind(key)) && old.is_none_or(|&old| is_tighter(key, bound, old)) {
                faults.push(narrower(format!("has a tighter {key}")));
            }
        }
        if applies("object") {
            faults.extend(self.compare_objects(read, written));
        }
        if applies("array") {
            faults.extend(self.compare_arrays(read, written));
        }
        for (keyword, held) in &read.details.uncompared {
            let is_same = match (held, written.details.uncompared.get(keyword)) {
                (Uncompared::Schema(own), Some(Uncompared::Schema(other))) => {
                    let (own, other) = (read.form(*own), written.form(*other));
                    self.compare(own, other).is_empty() && self.compare(other, own).is_empty()
                }
                (own, other) => Some(own) == other,
            };
            if !is_same && written.kind != Some("null") {
                faults.push(Fault::new(Problem::Uncompared(keyword.clone())));
            }
        }
        for keyword in written.details.uncompared.keys() {
            if !read.details.uncompared.contains_key(keyword) && !ONLY_NARROW.contains(&&**keyword)
            {
                faults.push(Fault::new(Problem::Uncompared(keyword.clone())));
            }
        }
        faults
    }

    fn compare_arrays(&mut self, read: Keywords, written: Keywords) -> Vec<Fault> {
        let item = |array: Keywords, place: usize| {
            let own = array.details.tuple.get(place).copied();
            array.form_or_any(own.or(array.node.items).or(array.details.later_items))
        };
        let mut faults = Vec::new();
        if read.details.has_unique_items && !written.details.has_unique_items {
            faults.push(narrower("takes no item twice"));
        }
        // The place after the longer tuple stands for all later ones.
        let length = read.details.tuple.len().max(written.details.tuple.len());
        for place in 0..=length {
            for mut fault in self.compare(item(read, place), item(written, place)) {
                if let Problem::Narrower(how) = &mut fault.problem
                    && fault.path.is_empty()
                    && length > 0
                {
                    let which = if place < length { "as item" } else { "from item" };
                    *how += &format!(" {which} {}", place + 1);
                }
                faults.push(fault);
            }
        }
        faults
    }
}

fn is_tighter(key: &str, bound: f64, old: f64) -> bool {
    if key == "multipleOf" {
        // 0.3 is a multiple of 0.1, though not in binary.
        let times = old / bound;
        old != bound && (times - times.round()).abs() > times.abs() * 1e-12
    } else if key.to_lowercase().contains("max") {
        bound < old
    } else {
        bound > old
    }
}
