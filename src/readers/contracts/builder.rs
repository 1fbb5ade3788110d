//! Collects the fields of one contract, within size limits.

use rustc_hash::FxHashMap;

use super::Collected;
use crate::ledger::{Contract, Field, FieldSource, Gap, GapCode, Position, Text};
use crate::limits;
use crate::text::url;

pub struct ContractBuilder {
    pub contract: Contract,
    gaps: Vec<Gap>,
    field_indexes: FxHashMap<Text, usize>,
    /// The types that are being expanded. A recursive type is expanded once.
    expanding: Vec<Position>,
    steps: usize,
}

/// `holder.name`, or `name` at the top.
pub fn dotted(holder: &str, name: &str) -> String {
    if holder.is_empty() { name.into() } else { format!("{holder}.{name}") }
}

impl ContractBuilder {
    pub fn new(contract: Contract) -> Self {
        Self {
            contract,
            gaps: Vec::new(),
            field_indexes: FxHashMap::default(),
            expanding: Vec::new(),
            steps: 0,
        }
    }

    fn is_full(&self) -> bool {
        self.contract.fields.len() >= limits::CONTRACT_FIELDS
            || self.steps > 10 * limits::CONTRACT_FIELDS
    }

    /// Adds a field unless its name is taken. `source` is its declared source.
    pub fn add(&mut self, field: Field, source: Option<(Text, Position)>) {
        if self.is_full() || self.field_indexes.contains_key(&field.name) {
            return;
        }
        self.field_indexes.insert(field.name.clone(), self.contract.fields.len());
        self.contract.sources.extend(source.map(|(from, at)| FieldSource {
            field: field.name.clone(),
            from,
            at,
        }));
        self.contract.fields.push(field);
    }

    /// Calls `expand` for the type defined at `at`, unless that would recurse or exceed a limit.
    pub fn expand_type(&mut self, at: &Position, holder: &str, expand: impl FnOnce(&mut Self)) {
        self.steps += 1;
        let is_deep = holder.matches('.').count() >= limits::MEMBER_DEPTH - 1
            || self.expanding.len() > 4 * limits::MEMBER_DEPTH;
        if !(self.is_full() || is_deep || self.expanding.contains(at)) {
            self.expanding.push(at.clone());
            expand(self);
            self.expanding.pop();
        }
    }

    pub fn report_missing(&mut self, name: &str, at: &Position) {
        // A URL may hold a login.
        let name = if url::is_url(name) { "a URL" } else { name };
        let message = format!("the schema refers to {name}, which is not in the repository");
        let gap = Gap::new(
            GapCode::UnknownShape,
            at.clone(),
            message,
            "add that schema to the repository",
        );
        self.gaps.push(gap.with_cause("a schema refers to one that is not here"));
    }

    pub fn finish(mut self, found: &mut Collected) {
        let (is_full, count) = (self.is_full(), self.contract.fields.len());
        if found.field_count > limits::TOTAL_CONTRACT_FIELDS {
            self.contract.fields.retain(|field| field.name.matches('.').count() < 2);
        }
        found.field_count += self.contract.fields.len();
        if is_full || self.contract.fields.len() < count {
            let message = "the schema expands to too many fields, and some are left out";
            self.gaps.push(Gap::new(
                GapCode::Limit,
                self.contract.at.clone(),
                message,
                "check the deeper fields by hand",
            ));
        }
        found.gaps.append(&mut self.gaps);
        found.contracts.push(self.contract);
    }
}
