//! `contract-drift`: a dataset, as produced or as listed in a catalog, differs from its contract.

use super::Finding;
use crate::analysis::diff::{ChangeKind, is_own_field};
use crate::analysis::impact::Impact;
use crate::analysis::index::Index;
use crate::analysis::types::{self, TypeFamily};
use crate::ledger::policy::Rule;
use crate::ledger::{Bound, Class, Contract, Dataset, End, Field, Kind, Position, Text};

pub fn find<'l>(index: &Index<'l>) -> Vec<Finding<'l>> {
    let mut all = Vec::new();
    for contract in &index.ledger.contracts {
        for bound in contract.datasets.iter().filter(|bound| bound.field.is_none()) {
            let Some(dataset) = index.ledger.dataset(&bound.dataset) else { continue };
            let mut held = DriftCheck { index, contract, bound, dataset, findings: &mut all };
            if !dataset.catalog.is_empty() {
                held.check_table(&dataset.catalog, "the catalog", true);
            }
            if dataset.kind.is_table() {
                held.check_table(&dataset.fields, "the repository", dataset.complete);
            } else {
                held.check_message();
            }
        }
    }
    all
}

/// Compares a dataset with one of its contracts.
struct DriftCheck<'a, 'l> {
    index: &'a Index<'l>,
    contract: &'l Contract,
    bound: &'l Bound,
    dataset: &'l Dataset,
    findings: &'a mut Vec<Finding<'l>>,
}

fn find_field<'f>(fields: &'f [Field], name: &str) -> Option<&'f Field> {
    fields.iter().find(|field| field.name.eq_ignore_ascii_case(name))
}

impl DriftCheck<'_, '_> {
    fn report(&mut self, field: &Text, at: Option<&Position>, what: String, is_certain: bool) {
        let end = End::of_field(&self.dataset.id, field);
        let ledger = self.index.ledger;
        let has_hidden_logic = ledger
            .gaps
            .iter()
            .any(|gap| gap.code.hides_logic() && gap.dataset.as_ref() == Some(&self.dataset.id));
        let message = format!("{}: {what}", crate::analysis::select::label(ledger, &end));
        let fix = format!(
            "change what produces it, or the {} contract at {}",
            self.contract.format, self.contract.at
        );
        let finding = Finding::new(
            Rule::ContractDrift,
            ledger,
            end,
            at.unwrap_or(&self.contract.at).clone(),
            message,
            fix,
        );
        self.findings.push(
            Finding { job: Some(what.into()), ..finding }
                .error_if(is_certain && !has_hidden_logic && self.bound.class >= Class::Declared),
        );
    }

    fn check_table(&mut self, fields: &[Field], source: &str, is_complete: bool) {
        let is_listed = std::ptr::eq(fields, &self.dataset.catalog[..]);
        for promised in self.contract.fields.iter().filter(|field| !field.name.contains('.')) {
            let Some(own) = find_field(fields, &promised.name)
                .filter(|own| is_listed || own.added_by.is_none())
            else {
                if is_complete {
                    self.report(
                        &promised.name,
                        promised.at.as_ref(),
                        format!("its contract promises it, and {source} does not have it"),
                        true,
                    );
                }
                continue;
            };
            let at = own.at.as_ref().or(promised.at.as_ref());
            let declared = promised.data_type.as_ref().or(promised.properties.get("logicalType"));
            if let Some((declared, held)) = declared
                .zip(own.data_type.as_ref())
                .filter(|(declared, held)| types_differ(declared, held, own.logic.is_none()))
            {
                self.report(
                    &own.name,
                    at,
                    format!("its contract says {declared}, and {source} has {held}"),
                    true,
                );
            }
            // For a query's column, `nullable` only means that nothing rules nulls out.
            if (promised.nullable, own.nullable) == (Some(false), Some(true)) {
                let is_declared = own.logic.is_none()
                    || !self.dataset.constraints.is_empty()
                        && self.dataset.property("resource").is_none();
                self.report(
                    &own.name,
                    at,
                    format!("its contract requires a value, and {source} allows null"),
                    is_declared,
                );
            }
        }
        let is_made = |own: &&Field| {
            !own.name.contains('.') && (is_listed || is_own_field(self.index, self.dataset, own))
        };
        if self.contract.fields.is_empty() {
            return;
        }
        let extra: Vec<_> = fields
            .iter()
            .filter(is_made)
            .filter(|own| find_field(&self.contract.fields, &own.name).is_none())
            .collect();
        for own in extra {
            self.report(
                &own.name,
                own.at.as_ref(),
                format!("{source} has it, and its contract does not"),
                true,
            );
        }
    }

    /// A field set to a constant has no edge, so missing fields cannot be detected: only the sent
    /// ones are checked.
    fn check_message(&mut self) {
        let ledger = self.index.ledger;
        let all = ledger
            .contracts
            .iter()
            .filter(|one| one.datasets.iter().any(|bound| bound.dataset == self.dataset.id));
        let promised = |name: &str| all.clone().find_map(|one| find_field(&one.fields, name));
        for own in &self.dataset.fields {
            let sent = self
                .index
                .sources(&self.dataset.id, &own.name)
                .filter(|edge| edge.from.dataset != self.dataset.id);
            let Some(edge) = sent.max_by_key(|edge| edge.class) else { continue };
            let holder = own.name.rsplit_once('.').map_or("", |(holder, _)| holder);
            let is_sibling = |field: &Field| {
                field.name.rsplit_once('.').map_or("", |(own, _)| own).eq_ignore_ascii_case(holder)
            };
            let is_envelope = self.dataset.kind == Kind::Topic
                && (["key", "headers", "value"].contains(&&*own.name)
                    || own.name.starts_with('@')
                    || own.properties.contains_key("part"));
            let at = edge.evidence.last().map(crate::ledger::Evidence::position);
            let is_certain = edge.class >= Class::Verified && edge.when.is_none();
            let source = crate::analysis::metadata::field(ledger, &edge.from)
                .filter(|_| edge.transform.is_identity());
            match promised(&own.name) {
                None if !is_envelope && self.contract.fields.iter().any(is_sibling) => {
                    self.report(
                        &own.name,
                        at.as_ref(),
                        "it is sent, and its contract does not have it".into(),
                        is_certain,
                    );
                }
                Some(declared) => {
                    let types = declared
                        .data_type
                        .as_ref()
                        .zip(source.and_then(|source| source.data_type.as_ref()));
                    // Times and decimals are sent in many ways, and a number may be sent as text.
                    let is_wrong = |(declared, held): &(&Text, &Text)| {
                        types::family(held) == Some(TypeFamily::Text)
                            && types_differ(declared, held, false)
                            && types::family(declared).map(TypeFamily::coarse)
                                != Some(TypeFamily::Time)
                    };
                    if let Some((declared, held)) = types.filter(is_wrong) {
                        self.report(
                            &own.name,
                            at.as_ref(),
                            format!("its contract says {declared}, and it is sent a {held}"),
                            is_certain && edge.deletes.is_some(),
                        );
                    }
                }
                None => {}
            }
        }
    }
}

/// The type of a query's column is inferred, so only its coarse family is compared unless `is_exact`.
fn types_differ(promised: &str, held: &str, is_exact: bool) -> bool {
    types::family(promised).zip(types::family(held)).is_some_and(|(promised, own)| {
        promised.coarse() != own.coarse()
            || is_exact
                && promised == TypeFamily::Integer
                && own == TypeFamily::Fraction
                && !held.eq_ignore_ascii_case("number")
    })
}

/// Finds fields that are no longer sent, although a contract still lists them.
pub fn removed_contract_fields<'l>(impact: &Impact<'l>) -> Vec<Finding<'l>> {
    let index = &impact.diff.head;
    let mut all = Vec::new();
    for change in impact.diff.changes.iter().filter(|one| {
        matches!(one.kind, ChangeKind::Removed | ChangeKind::Renamed)
            && one.contract_format.is_none()
    }) {
        let Some((dataset, name)) = index
            .ledger
            .dataset(&change.end.dataset)
            .zip(change.end.field.as_ref())
            .filter(|(own, _)| !own.kind.is_table())
        else {
            continue;
        };
        for contract in &index.ledger.contracts {
            let bound = contract
                .datasets
                .iter()
                .find(|bound| bound.dataset == dataset.id && bound.field.is_none());
            if let Some((bound, promised)) = bound.zip(find_field(&contract.fields, name)) {
                let what = "its contract promises it, and no field is sent in it any more".into();
                DriftCheck { index, contract, bound, dataset, findings: &mut all }.report(
                    name,
                    promised.at.as_ref(),
                    what,
                    promised.nullable == Some(false),
                );
            }
        }
    }
    all
}
