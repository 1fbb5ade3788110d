//! Tries each way that a template's undecided conditions can go.

use std::collections::BTreeSet;

use super::Flips;
use crate::limits;

/// `render` gives its result and the questions that it met. The first result is the likeliest.
/// False if there were too many conditions to try every combination.
pub fn variants<T>(render: impl Fn(Flips) -> (T, Vec<String>)) -> (Vec<T>, bool) {
    let mut tried = vec![BTreeSet::new()];
    let (mut all, mut is_exhaustive) = (Vec::new(), true);
    while let Some(flipped) = tried.get(all.len()).cloned() {
        let (result, questions) = render(Flips::Only(flipped.clone()));
        for question in questions {
            let mut next = flipped.clone();
            next.insert(question);
            if !tried.contains(&next) {
                is_exhaustive &= tried.len() < limits::TEMPLATE_VARIANTS;
                tried.extend(is_exhaustive.then_some(next));
            }
        }
        all.push(result);
    }
    all.extend((!is_exhaustive).then(|| render(Flips::All).0));
    (all, is_exhaustive)
}
