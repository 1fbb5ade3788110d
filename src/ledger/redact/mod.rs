//! Takes values out of a ledger. Every ledger passes through here once it is made or opened, so no
//! reader and no format can forget to.

mod names;

use std::borrow::Cow;
use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::hidden::{Digest, HIDDEN};
use super::{Dataset, Edge, Field, Gap, Ledger, Text};
use crate::text::secrets;

impl Ledger {
    pub(crate) fn redact(&mut self) {
        self.redact_names();
        let redactor = Redactor::new(self);
        let pending = &mut self.pending;
        let remotes = pending.remotes.iter_mut().map(|remote| &mut remote.dataset);
        self.datasets.par_iter_mut().for_each(|dataset| redactor.dataset(dataset));
        for dataset in remotes.chain(&mut pending.originals) {
            redactor.dataset(dataset);
        }
        for edges in [&mut self.edges, &mut pending.edges, &mut pending.copies] {
            edges.par_iter_mut().with_min_len(4096).for_each(|edge| redactor.edge(edge));
        }
        let connector_gaps =
            pending.connectors.iter_mut().flat_map(|connector| &mut connector.gaps);
        for gap in self.gaps.iter_mut().chain(&mut pending.gaps).chain(connector_gaps) {
            redact_gap(gap);
        }
        for contract in &mut self.contracts {
            redact_notes(&mut contract.description, &mut contract.properties);
            for field in &mut contract.fields {
                redactor.field(field);
            }
        }
        for note in &mut pending.policy.notes {
            redact_notes(&mut note.description, &mut note.properties);
        }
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
    let is_name = |word: &str| !is_near_secret && secrets::is_harmless_string(word);
    secrets::hide_literals(text, || is_near_secret, &is_name, &mut |_| {}).into()
}

fn redact_gap(gap: &mut Gap) {
    for text in [&mut gap.message, &mut gap.cause, &mut gap.next].into_iter().chain(&mut gap.field)
    {
        apply(text, secrets::without_values);
    }
}

fn redact_notes(description: &mut Option<Text>, properties: &mut BTreeMap<Text, Text>) {
    if let Some(description) = description {
        apply(description, secrets::redact_description);
    }
    for (key, value) in properties {
        apply(value, |value| secrets::redact_property(key, value));
    }
}

struct Redactor {
    /// The names of all fields and tables, if a dialect was read in which other text in double quotes is a string.
    names: Option<FxHashSet<Text>>,
}

impl Redactor {
    fn new(ledger: &Ledger) -> Self {
        let mut dialects = ledger.coverage.dialects.iter();
        if !dialects.any(|dialect| secrets::has_double_quoted_strings(&dialect.name)) {
            return Self { names: None };
        }
        let mut names = FxHashSet::default();
        for dataset in &ledger.datasets {
            names.insert(dataset.unqualified_name().into());
            names.extend(dataset.fields.iter().map(|field| field.name.clone()));
        }
        Self { names: Some(names) }
    }

    /// Returns a digest of the literals that it hid.
    fn expression(&self, text: &mut Text, is_near_secret: impl FnOnce() -> bool) -> Option<Digest> {
        let is_name = |word: &str| self.names.as_ref().is_none_or(|all| all.contains(word));
        let mut hidden = String::new();
        let shown = secrets::hide_literals(text, is_near_secret, &is_name, &mut |literal| {
            hidden.extend([literal, "\0"]);
        });
        let Cow::Owned(shown) = shown else { return None };
        *text = shown.into();
        Some(Digest::of(&hidden))
    }

    fn edge(&self, edge: &mut Edge) {
        let is_near_secret = || {
            edge.transform.may_use_secret()
                || [&edge.from, &edge.to]
                    .iter()
                    .any(|end| end.field.as_deref().is_some_and(is_secret))
        };
        for expression in edge.evidence.iter_mut().filter_map(|step| step.expression.as_mut()) {
            self.expression(expression, is_near_secret);
        }
        if let Some(when) = &mut edge.when {
            apply(when, secrets::without_values);
        }
    }

    fn dataset(&self, dataset: &mut Dataset) {
        redact_notes(&mut dataset.description, &mut dataset.properties);
        for field in
            dataset.fields.iter_mut().chain(&mut dataset.strays).chain(&mut dataset.catalog)
        {
            self.field(field);
        }
        for one in &mut dataset.fingerprints {
            if let Some(value) = &mut one.value {
                apply(value, secrets::without_values);
                self.expression(value, || false);
            }
        }
        for constraint in &mut dataset.constraints {
            if let Some(expression) = &mut constraint.expression {
                let is_near_secret = || constraint.fields.iter().any(|name| is_secret(name));
                constraint.hidden =
                    self.expression(expression, is_near_secret).or(constraint.hidden);
            }
        }
    }

    /// As in `enum('a', 'b')`. The numbers of other types are sizes.
    fn data_type(&self, name: &mut Text) -> Option<Digest> {
        name.contains(['\'', '"']).then(|| self.expression(name, || false))?
    }

    fn field(&self, field: &mut Field) {
        redact_notes(&mut field.description, &mut field.properties);
        if let Some(default) = &mut field.default
            && let Some(digest) = self.expression(default, || is_secret(&field.name))
        {
            field.hidden.get_or_insert_default().default = Some(digest);
        }
        if let Some(digest) = field.data_type.as_mut().and_then(|name| self.data_type(name)) {
            field.hidden.get_or_insert_default().data_type = Some(digest);
        }
        for line in &mut field.history {
            for name in line.from.iter_mut().chain(&mut line.to) {
                self.data_type(name);
            }
        }
        for value in field.values.iter_mut().filter(|value| !secrets::is_harmless_string(value)) {
            field.hidden.get_or_insert_default().values.push(Digest::of(value));
            *value = HIDDEN.into();
        }
    }
}
