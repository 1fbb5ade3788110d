//! The answer of `verify`.

use serde_json::{Value, json};

use super::json::end;
use super::text::{BAD, BOLD, DIM, GOOD, PLAIN, Page, WARN};
use super::words::{self, count};
use strum::VariantArray;

use crate::analysis::select::label;
use crate::analysis::verify::{Cited, Stale, State, Verified};

fn state(stale: &Stale) -> &'static str {
    if stale.is_missing { "missing" } else { "changed" }
}

pub fn json(Verified { ledger, stale, others, unchecked }: &Verified) -> Value {
    let edge = |Cited { edge, state, at, now }: &Cited| {
        json!({
            "from": end(ledger, &edge.from), "to": end(ledger, &edge.to), "role": edge.role, "transform": edge.transform,
            "class": edge.class, "when": edge.when, "state": state, "at": at, "now": now,
        })
    };
    let file = |one: &Stale| json!({"file": one.file, "state": state(one), "edges": Value::from_iter(one.edges.iter().map(edge))});
    json!({
        "stamps": ledger.stamps, "checked": ledger.digests.len(), "unchecked": unchecked,
        "files": Value::from_iter(stale.iter().map(file)), "others": Value::from_iter(others.iter().map(edge)),
    })
}

pub fn write(page: &mut Page, Verified { ledger, stale, others, unchecked }: &Verified, all: bool) {
    let cited = count(ledger.digests.len(), "cited file");
    match stale.len() {
        0 => page.line(GOOD, &format!("The evidence matches the tree: {cited}, none changed.")),
        number => {
            page.line(BAD, &format!("The evidence no longer matches in {number} of {cited}."))
        }
    }
    for stamp in &ledger.stamps {
        page.line(DIM, &format!("Saved from {}", words::stamp(stamp)));
    }
    let mut worst = rustc_hash::FxHashMap::default();
    for cited in stale.iter().flat_map(|one| &one.edges) {
        worst.insert(std::ptr::from_ref(cited.edge), cited.state);
    }
    let totals = State::VARIANTS
        .iter()
        .map(|state| (worst.values().filter(|own| *own == state).count(), state));
    let totals: Vec<_> = totals
        .filter(|(number, _)| *number > 0)
        .map(|(number, state)| format!("{state}: {number}"))
        .collect();
    if !totals.is_empty() {
        page.line(PLAIN, &format!("Of the edges that cite them, {}.", totals.join(", ")));
    }
    if *unchecked > 0 {
        page.line(
            WARN,
            &format!(
                "Not checked: {} with no digest, such as a record of runs.",
                count(*unchecked, "cited file")
            ),
        );
    }
    let row = |page: &mut Page, Cited { edge, state, at, now }: &Cited, place: String| {
        let now = now
            .iter()
            .filter(|now| (&now.file, now.line) != (&at.file, at.line))
            .map(|now| format!("now {now}"));
        page.row(vec![
            (if *state == State::Moved { WARN } else { BAD }, format!("  {state}")),
            (DIM, place),
            (PLAIN, format!("{} → {}", label(ledger, &edge.from), label(ledger, &edge.to))),
            (PLAIN, words::transform(edge).into()),
            (DIM, now.collect()),
        ]);
    };
    page.list(stale, (25, all), |page, one| {
        let (changed, holding) =
            one.edges.split_at(one.edges.partition_point(|cited| cited.state < State::Holds));
        let rest = match (changed.len(), holding.len()) {
            (0, 0) => ", cited only for a definition or a gap".into(),
            (_, 0) => String::new(),
            (_, number) => format!(", with {} as before", count(number, "edge")),
        };
        page.space();
        page.spans(&[(BOLD, one.file), (PLAIN, &format!(": {}{rest}", state(one)))]);
        page.list(changed, (10, all), |page, cited| {
            row(page, cited, format!("line {}", cited.at.line))
        });
    });
    if !others.is_empty() {
        page.space();
        page.line(WARN, "The files that these cite match, but a scan now gives something else. Other files, the flags or the version differ:");
        page.list(others, (10, all), |page, cited| row(page, cited, cited.at.to_string()));
    }
}
