//! The datasets and fields whose names match a pattern.

use regex::RegexBuilder;

use crate::ledger::{Dataset, Field, Ledger, Text};

pub struct ListedDataset<'l> {
    pub dataset: &'l Dataset,
    /// All its fields if its own name matches, or else those that do.
    pub fields: Vec<&'l Field>,
}

/// A pattern matches in any case: anywhere in a name, or if it has a `*`, a whole name or its end.
pub fn list<'l>(ledger: &'l Ledger, pattern: Option<&str>) -> Vec<ListedDataset<'l>> {
    let pattern = pattern.unwrap_or_default();
    let escaped = regex::escape(pattern).replace(r"\*", ".*");
    let anchored = if pattern.contains('*') { format!(r"(^|\.){escaped}$") } else { escaped };
    let Ok(regex) = RegexBuilder::new(&anchored).case_insensitive(true).build() else {
        return Vec::new();
    };
    let mut path = String::new();
    let listed = |dataset: &'l Dataset| {
        let names = || [&dataset.name].into_iter().chain(&dataset.aliases);
        let whole = names().any(|name| regex.is_match(name));
        let fits = |field: &&Field| {
            let matches = |name: &Text| {
                path.clear();
                path.extend([name, ".", &field.name]);
                regex.is_match(&path)
            };
            whole || names().any(matches)
        };
        let fields: Vec<_> = dataset.fields.iter().filter(fits).collect();
        (whole || !fields.is_empty()).then_some(ListedDataset { dataset, fields })
    };
    let mut all: Vec<_> = ledger.datasets.iter().filter_map(listed).collect();
    all.sort_by_key(|listed| (&listed.dataset.system, &listed.dataset.name));
    all
}
