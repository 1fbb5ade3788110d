//! Files that name a field although no edge explains why. Leads are not edges.

use std::cmp::Reverse;

use serde::Serialize;

use crate::ledger::{Dataset, Field, Ledger, Mentions, Position, Text};

/// Prose and tests name a field more often than they move it.
const PROSE_EXTENSIONS: &[&str] = &[".md", ".rst", ".txt", ".adoc"];
const TEST_AND_DOC_FOLDERS: &[&str] =
    &["test", "tests", "spec", "doc", "docs", "examples", "fixtures"];

#[derive(Serialize)]
pub struct Lead {
    pub at: Position,
    /// The name that the file mentions.
    pub name: Text,
    /// The file names the field's dataset too.
    pub names_dataset: bool,
}

/// The leads for a field or a dataset, best first.
pub fn find(ledger: &Ledger, dataset: &Dataset, field: Option<&Field>) -> Vec<Lead> {
    let last = |name: &Text| Text::from(name.rsplit('.').next().unwrap_or(name));
    let table = Mentions::normalize(&last(&dataset.name));
    let names: Vec<_> = match field {
        Some(field) => [&field.name].into_iter().chain(&field.formerly).map(last).collect(),
        None => vec![last(&dataset.name)],
    };
    let keys: Vec<_> = names.iter().map(|name| Mentions::normalize(name)).collect();
    let lead = |mentions: &Mentions| {
        let (name, &(line, column)) = names
            .iter()
            .zip(&keys)
            .find_map(|(name, key)| Some((name, mentions.names.get(key.as_str())?)))?;
        let at = Position { file: mentions.file.clone(), line, column };
        Some(Lead {
            at,
            name: name.clone(),
            names_dataset: field.is_some() && mentions.names.contains_key(table.as_str()),
        })
    };
    let mut leads: Vec<_> = ledger.mentions.iter().filter_map(lead).collect();
    leads.sort_by_key(|lead| {
        let is_prose = PROSE_EXTENSIONS.iter().any(|ending| lead.at.file.ends_with(ending));
        let is_aside = lead.at.file.split('/').any(|folder| TEST_AND_DOC_FOLDERS.contains(&folder));
        (is_prose, is_aside, Reverse(lead.names_dataset))
    });
    leads
}
