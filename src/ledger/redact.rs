//! Takes values out of a ledger. Every ledger passes through here once it is made or opened, so no
//! reader and no format can forget to.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::{Contract, Dataset, Edge, Field, Gap, Ledger, Mentions, Text};
use crate::text::secrets;

impl Ledger {
    pub(crate) fn redact(&mut self) {
        self.redact_names();
        let pending = &mut self.pending;
        let remotes = pending.remotes.iter_mut().map(|remote| &mut remote.dataset);
        self.datasets.par_iter_mut().for_each(redact_dataset);
        for dataset in remotes.chain(&mut pending.originals) {
            redact_dataset(dataset);
        }
        for edges in [&mut self.edges, &mut pending.edges, &mut pending.copies] {
            edges.par_iter_mut().with_min_len(4096).for_each(redact_edge);
        }
        let connector_gaps =
            pending.connectors.iter_mut().flat_map(|connector| &mut connector.gaps);
        for gap in self.gaps.iter_mut().chain(&mut pending.gaps).chain(connector_gaps) {
            redact_gap(gap);
        }
        for contract in &mut self.contracts {
            redact_contract(contract);
        }
        for note in &mut pending.policy.notes {
            redact_notes(&mut note.description, &mut note.properties);
        }
    }

    /// A value in a name, such as a token in a route, also stands in ids, edges and messages. That is rare, so it
    /// is replaced in the ledger's JSON, where no place can be missed.
    fn redact_names(&mut self) {
        let values = self.values_in_names();
        if values.is_empty() {
            return;
        }
        for mentions in &mut self.mentions {
            mentions.names.retain(|name, _| {
                !values.iter().any(|value| name.contains(&Mentions::normalize(value)))
            });
        }
        let mut json = Vec::new();
        self.write_json(&mut json).expect("memory takes any JSON");
        let finder = aho_corasick::AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .match_kind(aho_corasick::MatchKind::LeftmostLongest)
            .build(&values);
        // The digits keep two names apart, and are too few to give the value back.
        let marks: Vec<_> = values
            .iter()
            .map(|value| format!("…{:04x}", xxh3_64(value.as_bytes()) as u16))
            .collect();
        let json = finder
            .expect("the values fit in memory")
            .replace_all(&String::from_utf8_lossy(&json), &marks);
        *self = serde_json::from_str(&json).expect("a value holds none of JSON's punctuation");
        self.datasets.sort_by(|a, b| a.id.cmp(&b.id));
        self.edges.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
    }

    /// The names of tables and columns are declared, so only an email address is out of place there.
    fn values_in_names(&self) -> BTreeSet<String> {
        let mut values = BTreeSet::new();
        let mut note = |name: &str, is_declared: bool| {
            values.extend(secrets::email_addresses(name).map(|range| name[range].to_owned()));
            if !is_declared {
                values.extend(secrets::tokens(name).map(|range| name[range].to_owned()));
            }
        };
        for dataset in &self.datasets {
            note(&dataset.name, dataset.kind.is_table());
            for field in &dataset.fields {
                note(&field.name, dataset.kind.is_table() && !field.name.contains('.'));
            }
        }
        for contract in &self.contracts {
            note(&contract.name, false);
        }
        // The name of a file is needed to cite it.
        values.retain(|value| !self.digests.keys().any(|file| file.contains(value)));
        values
    }
}

fn apply(text: &mut Text, redact: impl FnOnce(&str) -> Cow<'_, str>) {
    if let Cow::Owned(shown) = redact(text) {
        *text = shown.into();
    }
}

pub fn is_secret(name: &str) -> bool {
    secrets::suggests_secret(&name.to_ascii_lowercase())
}

/// An expression of an outline, as it may be shown.
pub fn quote(text: &str, is_near_secret: bool) -> Text {
    secrets::redact_expression(text, || is_near_secret).into()
}

fn redact_edge(edge: &mut Edge) {
    let is_near_secret = || {
        edge.transform.may_use_secret()
            || [&edge.from, &edge.to].iter().any(|end| end.field.as_deref().is_some_and(is_secret))
    };
    for expression in edge.evidence.iter_mut().filter_map(|step| step.expression.as_mut()) {
        apply(expression, |text| secrets::redact_expression(text, is_near_secret));
    }
    if let Some(when) = &mut edge.when {
        apply(when, secrets::without_values);
    }
}

fn redact_gap(gap: &mut Gap) {
    for text in [&mut gap.message, &mut gap.cause, &mut gap.next].into_iter().chain(&mut gap.field)
    {
        apply(text, secrets::without_values);
    }
}

fn redact_notes(description: &mut Option<Text>, properties: &mut BTreeMap<Text, Text>) {
    if let Some(description) = description {
        apply(description, secrets::without_values);
    }
    for (key, value) in properties {
        // An owner's address is there to be shown.
        apply(
            value,
            if key.contains("owner") { secrets::without_keys } else { secrets::without_values },
        );
    }
}

fn redact_dataset(dataset: &mut Dataset) {
    redact_notes(&mut dataset.description, &mut dataset.properties);
    for field in dataset.fields.iter_mut().chain(&mut dataset.strays).chain(&mut dataset.catalog) {
        redact_field(field);
    }
    for value in dataset.fingerprints.iter_mut().flat_map(|one| &mut one.value) {
        apply(value, secrets::without_values);
        apply(value, |text| secrets::redact_expression(text, || false));
    }
    for constraint in &mut dataset.constraints {
        if let Some(expression) = &mut constraint.expression {
            let written = expression.clone();
            apply(expression, |text| {
                secrets::redact_expression(text, || {
                    constraint.fields.iter().any(|name| is_secret(name))
                })
            });
            //@constraint
            _ = written;
        }
    }
}

fn redact_contract(contract: &mut Contract) {
    redact_notes(&mut contract.description, &mut contract.properties);
    for field in &mut contract.fields {
        redact_field(field);
    }
}

fn redact_field(field: &mut Field) {
    redact_notes(&mut field.description, &mut field.properties);
    if let Some(default) = &mut field.default {
        apply(default, |text| secrets::redact_expression(text, || is_secret(&field.name)));
    }
    // As in `enum('a', 'b')`.
    let former_types =
        field.history.iter_mut().flat_map(|line| line.from.iter_mut().chain(&mut line.to));
    for data_type in
        field.data_type.iter_mut().chain(former_types).filter(|name| name.contains('\''))
    {
        apply(data_type, |text| secrets::redact_expression(text, || false));
    }
    for value in field.values.iter_mut().filter(|value| !secrets::is_harmless_string(value)) {
        *value = "…".into();
    }
}
