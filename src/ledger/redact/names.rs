//! Takes values out of names, such as a token in a route. Such a value also stands in ids, edges and messages. That is
//! rare, so it is replaced in the ledger's JSON, where no place can be missed.

use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, MatchKind};
use regex::{Captures, Regex};
use rustc_hash::FxHashMap;

use crate::ledger::hidden::{Digest, HIDDEN};
use crate::ledger::{Ledger, Mentions};
use crate::text::secrets;

impl Ledger {
    pub(super) fn redact_names(&mut self) {
        let values = self.values_in_names();
        if values.is_empty() {
            return;
        }
        let mentioned = finder(values.iter().map(|value| Mentions::normalize(value)));
        for mentions in &mut self.mentions {
            mentions.names.retain(|name, _| !mentioned.is_match(&**name));
        }
        let (finder, marks) = (finder(&values), marks(&values));
        let mut json = Vec::new();
        self.write_json(&mut json).expect("memory takes any JSON");
        let json = String::from_utf8_lossy(&json);
        // Only strings are searched, and decoded first, so that numbers and escapes stay whole.
        let strings = Regex::new(r#""(?:[^"\\]|\\.)*""#).expect("the pattern is valid");
        let json = strings.replace_all(&json, |found: &Captures| {
            if !finder.is_match(&found[0]) {
                return found[0].to_owned();
            }
            let text: String = serde_json::from_str(&found[0]).expect("we wrote the string");
            serde_json::Value::from(finder.replace_all(&text, &marks)).to_string()
        });
        *self = serde_json::from_str(&json).expect("no value is one of the ledger's own words");
        self.datasets.sort_by(|a, b| a.id.cmp(&b.id));
        self.edges.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
    }

    /// The names of tables and columns are declared, so only an email address or a long number is out of place there.
    fn values_in_names(&self) -> BTreeSet<String> {
        let mut values = BTreeSet::new();
        let mut note = |name: &str, is_declared: bool| {
            let others = if is_declared { "" } else { name };
            let ranges = secrets::email_addresses(name)
                .chain(secrets::leading_number(name))
                .chain(secrets::tokens(others))
                .chain(secrets::spaced_numbers(others));
            values.extend(ranges.map(|range| name[range].to_owned()));
        };
        let mut keys = Vec::new();
        for dataset in &self.datasets {
            note(&dataset.name, dataset.kind.is_table());
            for field in &dataset.fields {
                // The dots of an address that is a key have cut it into several fields.
                if let Some((holder, member)) = field.name.split_once('.')
                    && has_inner_at_sign(member)
                    && dataset.field(holder).is_some()
                {
                    keys.push(member.to_owned());
                } else {
                    note(&field.name, dataset.kind.is_table() && !field.name.contains('.'));
                }
            }
        }
        for contract in &self.contracts {
            note(&contract.name, false);
        }
        values.extend(keys);
        // The name of a file is needed to cite it.
        values.retain(|value| !self.digests.keys().any(|file| file.contains(value)));
        values
    }
}

fn has_inner_at_sign(name: &str) -> bool {
    name.split_once('@').is_some_and(|(before, after)| {
        before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)
    })
}

fn finder(values: impl IntoIterator<Item = impl AsRef<[u8]>>) -> AhoCorasick {
    AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .match_kind(MatchKind::LeftmostLongest)
        .build(values)
        .expect("the values fit in memory")
}

/// What stands for each value. The digits keep names apart, and are too few to give a value back.
fn marks(values: &BTreeSet<String>) -> Vec<String> {
    let mut uses = FxHashMap::<u8, usize>::default();
    let mut marks = Vec::new();
    for value in values {
        let byte = Digest::of(value).into();
        let count = uses.entry(byte).or_default();
        *count += 1;
        marks.push(match *count {
            1 => format!("{HIDDEN}{byte:02x}"),
            count => format!("{HIDDEN}{byte:02x}-{count}"),
        });
    }
    marks
}
