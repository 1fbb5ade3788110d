//! The variables of procedural code, at one point of its execution.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::program::{PossibleStrings, TemporaryTables};
use crate::catalog::{Name, TableRef, ValueLineage};

#[derive(Clone, Default)]
pub struct Variables {
    by_name: FxHashMap<String, Variable>,
    pub temporary: TemporaryTables,
    /// A trigger's table, and what it calls that table's rows.
    pub trigger: Option<Arc<TriggerRows>>,
    /// The conditions under which the next statement runs.
    pub guards: Vec<Arc<ValueLineage>>,
    /// Inside procedural code, where a name need not be a column.
    pub in_program: bool,
    /// Between a BEGIN and its END.
    pub in_block: bool,
}

#[derive(Clone, Default)]
pub struct Variable {
    pub value: Arc<ValueLineage>,
    /// The strings that the variable may hold, if it is built from constants.
    pub strings: PossibleStrings,
    pub truth: Option<bool>,
    /// The variable shadows one in an outer block.
    pub shadows: bool,
    /// A record's declared fields, which name whatever row it is given.
    pub fields: Option<Arc<[Name]>>,
}

pub struct TriggerRows {
    pub table: TableRef,
    /// A BEFORE trigger, whose assignments to the new row are stored.
    pub is_before: bool,
    /// `new` and `old`.
    pub rows: Vec<Name>,
    /// `inserted` and `deleted`.
    pub tables: Vec<Name>,
}

/// `:a` and `A` are one variable.
pub fn variable_key(name: &str) -> String {
    name.trim_start_matches(':').to_ascii_lowercase()
}

/// Each `?` is a separate variable, identified by its offset.
pub fn parameter_key(name: &str, offset: u32) -> String {
    if name == "?" { format!("?{offset}") } else { name.into() }
}

impl Variables {
    pub fn get(&self, name: &str) -> Option<&Variable> {
        if self.by_name.is_empty() { None } else { self.by_name.get(&variable_key(name)) }
    }

    pub fn set(&mut self, name: &str, variable: Variable) -> Option<Variable> {
        self.by_name.insert(variable_key(name), variable)
    }

    pub fn remove(&mut self, name: &str) {
        self.by_name.remove(&variable_key(name));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Variable)> {
        self.by_name.iter().map(|(name, variable)| (&**name, variable))
    }

    pub fn is_trigger_row(&self, name: &str) -> bool {
        let mut rows = self.trigger.iter().flat_map(|trigger| &trigger.rows);
        rows.any(|row| **row.text() == variable_key(name))
    }

    /// Merges in the variables of another path. Returns true if any variable gains a source.
    pub fn join(&mut self, other: &Self) -> bool {
        let mut has_grown = self.temporary.join(&other.temporary);
        for (name, theirs) in &other.by_name {
            let ours = self.by_name.entry(name.clone()).or_insert_with(|| {
                has_grown |= !theirs.value.flows.is_empty();
                theirs.clone()
            });
            has_grown |= ours.join(theirs);
        }
        has_grown
    }
}

impl Variable {
    pub fn of(value: ValueLineage) -> Self {
        Self { value: value.into(), ..Self::default() }
    }

    pub fn join(&mut self, other: &Self) -> bool {
        if Arc::ptr_eq(&self.value, &other.value) {
            return false;
        }
        self.strings.join(&other.strings);
        self.truth = self.truth.filter(|_| self.truth == other.truth);
        Arc::make_mut(&mut self.value).merge(&other.value)
    }
}
