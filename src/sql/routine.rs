//! The functions that a repository defines, as far as a call needs to know them.

use rustc_hash::FxHashMap;

use crate::catalog::{Name, TableName};

#[derive(Clone)]
pub struct Routine {
    pub name: Name,
    pub is_aggregate: bool,
    /// Its body names every parameter.
    pub uses_arguments: bool,
    /// The tables that its body seems to read.
    pub reads: Vec<TableName>,
}

/// By the last part of their names, in lower case. Overloads count as one, at their weakest.
#[derive(Default)]
pub struct Routines(FxHashMap<String, Routine>);

impl Routines {
    pub fn add(&mut self, routine: &Routine) {
        let known = self
            .0
            .entry(routine.name.text().to_ascii_lowercase())
            .or_insert_with(|| routine.clone());
        known.is_aggregate &= routine.is_aggregate;
        known.uses_arguments &= routine.uses_arguments;
        let more: Vec<_> =
            routine.reads.iter().filter(|table| !known.reads.contains(table)).cloned().collect();
        known.reads.extend(more);
    }

    /// `name` is in lower case, with its qualifiers.
    pub fn get(&self, name: &str) -> Option<&Routine> {
        self.0.get(name.rsplit('.').next()?)
    }
}
