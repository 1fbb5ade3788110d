//! Descriptions, owners, tags and properties in schemas. The formats standardise few of these keys, so
//! all common spellings are accepted. Defaults and examples are data, and are never kept.

use crate::ledger::{Contract, Field, Position, Text};
use crate::repo::yaml::Yaml;

/// Stored in place of any default value.
pub const REDACTED_DEFAULT: &str = "…";

#[derive(Default)]
pub struct Metadata {
    pub description: Option<Text>,
    pub owners: Vec<Text>,
    pub tags: Vec<Text>,
    pub properties: Vec<(Text, Text)>,
    pub source: Option<(Text, Position)>,
}

impl Metadata {
    pub fn from_node(node: &Yaml) -> Self {
        let mut notes = Self::default();
        for (key, value) in node.entries() {
            let texts = || {
                value
                    .items()
                    .iter()
                    .filter_map(|item| item.as_text().or_else(|| item.get("name")?.as_text()))
            };
            match &**key {
                "customProperties" => {
                    let pairs = value
                        .items()
                        .iter()
                        .filter_map(|one| Some((one.text("property")?, one.get("value")?)));
                    for (key, value) in pairs {
                        if let Some(text) = value.as_text() {
                            notes.add_entry(key, text, &value.at);
                        }
                    }
                }
                "description" if value.as_text().is_none() => {
                    notes.description = value.text("purpose").map(Text::from)
                }
                _ => {
                    for text in texts() {
                        notes.add_entry(key, text, &value.at);
                    }
                }
            }
        }
        notes
    }

    pub fn add_entry(&mut self, key: &str, text: &Text, at: &Position) {
        let key = key
            .rsplit([':', '.'])
            .next()
            .unwrap_or(key)
            .trim_start_matches("x-")
            .to_lowercase()
            .replace(['-', '_'], "");
        let mut tag = |tag: &str| {
            let tag = Text::from(tag.to_lowercase());
            if !self.tags.contains(&tag) {
                self.tags.push(tag);
            }
        };
        match &*key {
            "doc" | "description" => self.description = Some(text.trim().into()),
            "owner" | "owners" => self.owners.push(text.clone()),
            "tags" => tag(text),
            "pii" | "personaldata" | "containspii" | "ispii"
                if !text.eq_ignore_ascii_case("false") =>
            {
                tag("pii")
            }
            "classification" | "dataclassification" | "sensitivity" => {
                tag(text);
                self.properties.push(("classification".into(), text.clone()));
            }
            "deprecated" | "deprecationdate" | "sunset" if !text.eq_ignore_ascii_case("false") => {
                self.properties.push(("deprecated".into(), text.clone()))
            }
            "unit" | "version" | "freshness" | "retention" | "status" | "compatibility" => {
                self.properties.push((key.into(), text.clone()))
            }
            "source" | "sourcefield" => self.source = Some((text.clone(), at.clone())),
            _ => {}
        }
    }

    /// Returns the field and its declared source.
    pub fn into_field(self, path: &str, at: &Position) -> (Field, Option<(Text, Position)>) {
        let owner = self.owners.into_iter().map(|owner| ("owner".into(), owner));
        let (name, at, properties) =
            (path.into(), Some(at.clone()), self.properties.into_iter().chain(owner).collect());
        (
            Field {
                name,
                at,
                description: self.description,
                tags: self.tags,
                properties,
                ..Field::default()
            },
            self.source,
        )
    }

    /// Copies the metadata to the contract, overriding existing values. Tags are merged.
    pub fn apply_to(self, contract: &mut Contract) {
        contract.description = self.description.or(contract.description.take());
        if !self.owners.is_empty() {
            contract.owners = self.owners;
        }
        contract.tags.extend(
            self.tags.into_iter().filter(|tag| !contract.tags.contains(tag)).collect::<Vec<_>>(),
        );
        contract.properties.extend(self.properties);
    }
}

/// Copies an API's version and owner to one of its contracts.
pub fn apply_api_info(root: &Yaml, contract: &mut Contract) {
    let Some(info) = root.get("info") else { return };
    let contact =
        info.get("contact").and_then(|contact| contact.text("name").or(contact.text("email")));
    contract.owners.extend(contact.map(Text::from));
    Metadata { description: None, tags: Vec::new(), ..Metadata::from_node(info) }
        .apply_to(contract);
}
