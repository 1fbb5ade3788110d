//! `forbidden-flow`: a tagged field reaches a place that the policy forbids.

use rustc_hash::FxHashSet;

use super::Finding;
use crate::analysis::index::Index;
use crate::analysis::privacy::{self, spread};
use crate::analysis::select::label;
use crate::ledger::policy::Rule;
use crate::ledger::{Class, End, names};

pub fn find<'l>(index: &Index<'l>) -> Vec<Finding<'l>> {
    let ledger = index.ledger;
    let mut all = Vec::new();
    let mut seen = FxHashSet::default();
    for forbid in &ledger.pending.policy.forbids {
        let named: FxHashSet<_> = forbid
            .to
            .iter()
            .flat_map(|pattern| names::matching(ledger.datasets.iter(), pattern))
            .collect();
        let is_closed = |end: &End| {
            named.contains(end)
                || named.contains(&End::of_dataset(&end.dataset))
                || index.kind(end).is_some_and(|kind| forbid.kinds.contains(&kind))
        };
        for origin in
            privacy::origins(index, &forbid.tag).iter().filter(|origin| origin.is_confirmed)
        {
            let places = &origin.places;
            for place in places
                .iter()
                .filter(|place| is_closed(&place.end) && !forbid.unless.contains(&place.form))
            {
                for &(before, edge) in &place.incoming {
                    let Some(at) = edge.position() else { continue };
                    let class =
                        if before == 0 { edge.class } else { places[before].class.min(edge.class) };
                    let is_new = seen.insert((
                        origin.end().clone(),
                        place.end.dataset.clone(),
                        edge.by.clone().unwrap_or(at.file.clone()),
                        class >= Class::Declared,
                    ));
                    let kind = index.kind(&place.end).map_or("", |kind| kind.as_str());
                    let verb = if class >= Class::Declared { "reaches" } else { "may reach" };
                    let message = format!(
                        "{} is tagged {}, and {verb} the {kind} {} in {} form",
                        label(ledger, origin.end()),
                        forbid.tag,
                        label(ledger, &place.end),
                        place.form
                    );
                    let forms: Vec<_> = forbid.unless.iter().map(|form| form.as_str()).collect();
                    let or = if forms.is_empty() {
                        String::new()
                    } else {
                        format!(", send it {}", forms.join(" or "))
                    };
                    let fix = format!(
                        "leave it out{or}, or add an [[exception]] to the rule at {}",
                        forbid.at
                    );
                    let path =
                        spread::best_path(places, before).into_iter().chain([edge]).collect();
                    let finding = Finding {
                        path,
                        ..Finding::new(
                            Rule::ForbiddenFlow,
                            ledger,
                            origin.end().clone(),
                            at,
                            message,
                            fix,
                        )
                    };
                    if is_new {
                        all.push(finding.error_if(class >= Class::Declared).with_context(
                            ledger,
                            Some(place.end.clone()),
                            edge.by.clone(),
                        ));
                    }
                }
            }
        }
    }
    all
}
