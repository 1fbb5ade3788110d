//! Tries each way that a template's undecided conditions can go.

use std::collections::BTreeSet;

use super::Flips;
use crate::limits;

/// `render` returns its result and the keys of the conditions that it met. The first result is the
/// likeliest. The flag is false if there were too many conditions to try every combination.
pub fn variants<T>(render: impl Fn(Flips) -> (T, Vec<String>)) -> (Vec<T>, bool) {
    let mut tried = vec![BTreeSet::new()];
    let mut all = Vec::new();
    let mut is_exhaustive = true;
    while let Some(flipped) = tried.get(all.len()).cloned() {
        let (result, conditions) = render(Flips::Only(flipped.clone()));
        for condition in conditions {
            let mut next = flipped.clone();
            next.insert(condition);
            if !tried.contains(&next) {
                is_exhaustive &= tried.len() < limits::TEMPLATE_VARIANTS;
                if is_exhaustive {
                    tried.push(next);
                }
            }
        }
        all.push(result);
    }
    if !is_exhaustive {
        all.push(render(Flips::All).0);
    }
    (all, is_exhaustive)
}
