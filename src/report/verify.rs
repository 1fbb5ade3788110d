//! The answer of `verify`.

use serde_json::{Value, json};

use super::json::end;
use super::phrases::{self, count};
use super::text::{BAD, BOLD, DIM, GOOD, PLAIN, Page, WARN};
use strum::VariantArray;

use crate::analysis::select::shown_label;
use crate::analysis::verify::{CitedEdge, EdgeState, StaleFile, Verification};

fn file_state(stale: &StaleFile) -> &'static str {
    if stale.is_missing { "missing" } else { "changed" }
}

pub fn json(
    Verification { ledger, stale, other_edges: others, unchecked, partly_checked }: &Verification,
) -> Value {
    let edge = |CitedEdge { edge, state, at, now_at: now }: &CitedEdge| {
        json!({
            "from": end(ledger, &edge.from), "to": end(ledger, &edge.to), "role": edge.role, "transform": edge.transform,
            "class": edge.class, "when": edge.when, "state": state, "at": at, "now": now,
        })
    };
    let file = |one: &StaleFile| json!({"file": one.file, "state": file_state(one), "edges": Value::from_iter(one.edges.iter().map(edge))});
    json!({
        "stamps": ledger.stamps, "checked": ledger.digests.len(), "unchecked": unchecked, "partly_checked": partly_checked,
        "files": Value::from_iter(stale.iter().map(file)), "others": Value::from_iter(others.iter().map(edge)),
    })
}

pub fn write(
    page: &mut Page,
    Verification { ledger, stale, other_edges: others, unchecked, partly_checked }: &Verification,
    all: bool,
) {
    let cited = count(ledger.digests.len(), "cited file");
    match stale.len() {
        0 if !others.is_empty() => {
            let edges = count(others.len(), "saved edge");
            page.line(BAD, &format!("The tree no longer gives {edges}: {cited}, none changed."))
        }
        0 => page.line(GOOD, &format!("The evidence matches the tree: {cited}, none changed.")),
        number => {
            page.line(BAD, &format!("The evidence no longer matches in {number} of {cited}."))
        }
    }
    for stamp in &ledger.stamps {
        page.line(DIM, &format!("Saved from {}", phrases::stamp(stamp)));
    }
    let mut worst = rustc_hash::FxHashMap::default();
    for cited in stale.iter().flat_map(|one| &one.edges) {
        worst.insert(std::ptr::from_ref(cited.edge), cited.state);
    }
    let totals = EdgeState::VARIANTS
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
    if *partly_checked > 0 {
        let edges = count(*partly_checked, "edge");
        page.line(
            WARN,
            &format!(
                "Not checked: the hidden literals of {edges}, which another release saved. Save the ledger again."
            ),
        );
    }
    let row = |page: &mut Page,
               CitedEdge { edge, state, at, now_at: now }: &CitedEdge,
               place: String| {
        let now = now
            .iter()
            .filter(|now| (&now.file, now.line) != (&at.file, at.line))
            .map(|now| format!("now {now}"));
        page.row(vec![
            (if *state == EdgeState::Moved { WARN } else { BAD }, format!("  {state}")),
            (DIM, place),
            (
                PLAIN,
                format!("{} → {}", shown_label(ledger, &edge.from), shown_label(ledger, &edge.to)),
            ),
            (PLAIN, phrases::transform(edge).into()),
            (DIM, now.collect()),
        ]);
    };
    page.list(stale, (25, all), |page, one| {
        let (changed, holding) =
            one.edges.split_at(one.edges.partition_point(|cited| cited.state < EdgeState::Holds));
        let rest = match (changed.len(), holding.len()) {
            (0, 0) => ", cited only for a definition or a gap".into(),
            (_, 0) => String::new(),
            (_, number) => format!(", with {} as before", count(number, "edge")),
        };
        page.blank_line();
        page.spans(&[(BOLD, one.file), (PLAIN, &format!(": {}{rest}", file_state(one)))]);
        page.list(changed, (10, all), |page, cited| {
            row(page, cited, format!("line {}", cited.at.line))
        });
    });
    if !others.is_empty() {
        page.blank_line();
        page.line(WARN, "The files that these cite match, but a scan now gives something else. Other files, the flags or the version differ:");
        page.list(others, (10, all), |page, cited| row(page, cited, cited.at.to_string()));
    }
}
