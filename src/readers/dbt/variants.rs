//! The renderings that a template's undecided conditions allow.

use std::collections::BTreeSet;

use super::fingerprints::Used;
use super::rendering::Rendering;
use crate::jinja::{FailureKind, Flips, UnknownKind};
use crate::ledger::Text;

pub struct Variants<'w> {
    /// The rendering in which each condition takes its likeliest value.
    pub primary: Rendering<'w>,
    /// The renderings that give different SQL.
    pub others: Vec<Rendering<'w>>,
    /// False if there were too many conditions to try every combination.
    pub is_exhaustive: bool,
    /// What all the renderings have used, also those that add no SQL.
    pub used: Used,
}

impl<'w> Variants<'w> {
    pub fn render_all(render: impl Fn(Flips) -> Rendering<'w>) -> Self {
        let (mut all, is_exhaustive) = crate::jinja::variants(|flips| {
            let rendering = render(flips);
            let questions = rendering.engine.condition_keys().collect();
            (rendering, questions)
        });
        let mut used = Used::default();
        for one in &all {
            used.add(&Used::by(&one.engine));
        }
        // A guess that makes the template fail was the wrong one.
        let usual = all.remove(all.iter().position(|one| one.sql.is_ok()).unwrap_or(0));
        let mut others = Vec::<Rendering>::new();
        for other in all {
            let is_refused = other.sql.as_ref().is_err_and(|stop| stop.kind == FailureKind::Raised);
            let is_known = others.iter().chain([&usual]).any(|old| old.text() == other.text());
            if !is_refused && !is_known {
                others.push(other);
            }
        }
        Self { primary: usual, others, is_exhaustive, used }
    }
}

/// The `when` text for an edge that only some renderings have.
pub fn condition_text(others: &[Rendering]) -> Text {
    let flipped = others.iter().flat_map(|other| other.engine.flipped());
    let labels = flipped.map(|unknown| match unknown.kind {
        UnknownKind::UnlistedColumn => "the source's columns",
        _ => &unknown.label,
    });
    let labels = Vec::from_iter(labels.collect::<BTreeSet<_>>());
    if labels.is_empty() {
        "depending on the run".into()
    } else {
        format!("depending on {}", labels.join(" and ")).into()
    }
}
