//! The answer of `verify`.

use serde_json::{Value, json};

use super::json::end;
use super::text::{BAD, BOLD, DIM, GOOD, PLAIN, Page, WARN};
use super::words::{self, count};
use crate::analysis::select::label;
use crate::analysis::verify::{Cited, Stale, State};
use crate::ledger::Ledger;

fn state(stale: &Stale) -> &'static str {
    if stale.is_missing { "missing" } else { "changed" }
}

pub fn json(ledger: &Ledger, stale: &[Stale]) -> Value {
    let edge = |Cited { edge, state, at, now }: &Cited| json!({"from": end(ledger, &edge.from), "to": end(ledger, &edge.to), "transform": edge.transform, "state": state, "at": at, "now": now});
    let file = |one: &Stale| json!({"file": one.file, "state": state(one), "edges": one.edges.iter().map(edge).collect::<Vec<_>>()});
    json!({"stamps": ledger.stamps, "cited": ledger.digests.len(), "files": stale.iter().map(file).collect::<Vec<_>>()})
}

pub fn write(page: &mut Page, ledger: &Ledger, stale: &[Stale], all: bool) {
    let cited = count(ledger.digests.len(), "cited file");
    match stale.len() {
        0 => page.line(GOOD, &format!("The evidence matches the tree: {cited}, none changed.")),
        number => {
            page.line(BAD, &format!("The evidence no longer matches in {number} of {cited}."))
        }
    }
    ledger
        .stamps
        .iter()
        .for_each(|stamp| page.line(DIM, &format!("Saved from {}", words::stamp(stamp))));
    page.list(stale, (25, all), |page, one| {
        let (changed, holding) =
            one.edges.split_at(one.edges.partition_point(|cited| cited.state < State::Holds));
        let rest = match (changed.len(), holding.len()) {
            (0, 0) => ", and no edge cites it".into(),
            (_, 0) => String::new(),
            (_, number) => format!(", with {} as before", count(number, "edge")),
        };
        page.space();
        page.spans(&[(BOLD, one.file), (PLAIN, &format!(": {}{rest}", state(one)))]);
        page.list(changed, (10, all), |page, Cited { edge, state, at, now }| {
            let now = now
                .iter()
                .filter(|now| (&now.file, now.line) != (&at.file, at.line))
                .map(|now| format!("now {now}"));
            page.row(vec![
                (if *state == State::Moved { WARN } else { BAD }, format!("  {state}")),
                (DIM, format!("line {}", at.line)),
                (PLAIN, format!("{} → {}", label(ledger, &edge.from), label(ledger, &edge.to))),
                (PLAIN, words::transform(edge).into()),
                (DIM, now.collect()),
            ]);
        });
    });
}
