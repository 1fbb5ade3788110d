//! `unmatched-forbid`: a `[[forbid]]` that protects nothing.

use super::Finding;
use crate::analysis::index::Index;
use crate::analysis::privacy;
use crate::ledger::policy::{Forbid, Form, Rule};
use crate::ledger::{End, Text, names};

pub fn find<'l>(index: &Index<'l>) -> Vec<Finding<'l>> {
    let ledger = index.ledger;
    let mut all = Vec::new();
    for forbid in &ledger.pending.policy.forbids {
        if let Some((why, fix)) = why_unmatched(index, forbid) {
            let message = format!("this [[forbid]] can match nothing: {why}");
            let (end, at) = (End::of_dataset(&forbid.tag), forbid.at.clone());
            all.push(
                Finding::new(Rule::UnmatchedForbid, ledger, end, at, message, fix).error_if(false),
            );
        }
    }
    all
}

/// A kind that no dataset has yet is no mistake: the rule is there for the first one.
fn why_unmatched(index: &Index, forbid: &Forbid) -> Option<(String, &'static str)> {
    let is_there =
        |pattern: &Text| !names::matching(index.ledger.datasets.iter(), pattern).is_empty();
    let forms = [Form::Raw, Form::Masked, Form::Encrypted, Form::Hashed, Form::Aggregated];
    if !privacy::origins(index, &forbid.tag).iter().any(|origin| origin.is_confirmed) {
        let why = format!("no field is tagged `{}`", forbid.tag);
        Some((why, "correct the tag, or give it to a field with [[field]]"))
    } else if forbid.kinds.is_empty() && !forbid.to.iter().any(is_there) {
        let why = format!("no dataset is called `{}`", forbid.to.join("` or `"));
        Some((why, "correct `to`"))
    } else if forms.iter().all(|form| forbid.unless.contains(form)) {
        Some(("`unless` allows every form".into(), "take `raw` out of `unless`"))
    } else {
        None
    }
}
