//! One tree for a changelog, whether it is written in XML, YAML or JSON.

use crate::ledger::{Gap, GapCode, Position};
use crate::repo::yaml::{Yaml, YamlKind};
use crate::text::Source;

/// Preconditions nest, and nothing else goes deep.
const MAX_DEPTH: usize = 32;
/// A value may not grow past this, since properties and replacements may double one another.
pub const MAX_VALUE: usize = 4096;

#[derive(Clone)]
pub struct Node {
    pub name: String,
    pub at: Position,
    pub attributes: Vec<Attribute>,
    pub children: Vec<Node>,
}

/// An element's text is the attribute with no name.
#[derive(Clone)]
pub struct Attribute {
    pub name: String,
    pub value: String,
    pub at: Position,
}

impl Node {
    /// `None` if the file is not a changelog.
    pub fn parse(source: &Source) -> Result<Option<Self>, Box<Gap>> {
        let root = if source.text.trim_start().starts_with('<') {
            let document = roxmltree::Document::parse(source.text.trim_end()).map_err(|error| {
                let at = Position {
                    file: source.path.clone(),
                    line: error.pos().row,
                    column: error.pos().col,
                };
                Gap::new(GapCode::Parse, at, "the changelog is not valid XML", "correct the XML")
            })?;
            Some(Self::from_xml(document.root_element(), source, 0))
        } else {
            Yaml::parse(source)?.get(super::ROOT).map(|root| Self::from_yaml(super::ROOT, root, 0))
        };
        Ok(root.filter(|root| root.name == super::ROOT))
    }

    fn new(name: &str, at: Position) -> Self {
        Self { name: name.into(), at, attributes: Vec::new(), children: Vec::new() }
    }

    fn from_xml(element: roxmltree::Node, source: &Source, depth: usize) -> Self {
        let mut node = Self::new(element.tag_name().name(), source.position(element.range().start));
        for own in element.attributes() {
            node.attributes.push(Attribute {
                name: own.name().into(),
                value: own.value().into(),
                at: node.at.clone(),
            });
        }
        let texts = || element.children().filter(roxmltree::Node::is_text);
        if let Some(first) =
            texts().find(|text| text.text().is_some_and(|text| !text.trim().is_empty()))
        {
            let value =
                texts().skip_while(|text| *text != first).filter_map(|text| text.text()).collect();
            node.attributes.push(Attribute {
                name: String::new(),
                value,
                at: source.position(first.range().start),
            });
        }
        let inner = element.children().filter(|child| child.is_element() && depth < MAX_DEPTH);
        node.children.extend(inner.map(|child| Self::from_xml(child, source, depth + 1)));
        node
    }

    fn from_yaml(name: &str, yaml: &Yaml, depth: usize) -> Self {
        let mut node = Self::new(name, yaml.at.clone());
        if let Some(text) = yaml.as_text() {
            node.attributes.push(Attribute {
                name: String::new(),
                value: text.to_string(),
                at: yaml.at.clone(),
            });
        }
        node.add_entries(yaml, depth);
        node
    }

    /// The items of `changes` and `columns` are children of the node itself, as in XML.
    fn add_entries(&mut self, yaml: &Yaml, depth: usize) {
        let is_list = matches!(yaml.kind, YamlKind::List(_));
        for (key, value) in
            yaml.items().iter().flat_map(Yaml::entries).filter(|_| depth < MAX_DEPTH)
        {
            match value.as_text() {
                Some(text) if !(is_list && &**key == "sql") => self.attributes.push(Attribute {
                    name: key.to_string(),
                    value: text.to_string(),
                    at: value.at.clone(),
                }),
                None if matches!(&**key, "changes" | "columns") => {
                    self.add_entries(value, depth + 1)
                }
                _ => self.children.push(Self::from_yaml(key, value, depth + 1)),
            }
        }
    }

    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|own| own.name == name)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.attribute(name).map(|own| own.value.trim()).filter(|value| !value.is_empty())
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.get(name).map(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn is(&self, name: &str) -> bool {
        self.flag(name) == Some(true)
    }

    pub fn all<'n>(&'n self, name: &'n str) -> impl Iterator<Item = &'n Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// The node and all below it.
    pub fn descendants(&self) -> Vec<&Self> {
        let mut all = vec![self];
        let mut next = 0;
        while let Some(&node) = all.get(next) {
            all.extend(&node.children);
            next += 1;
        }
        all
    }

    /// Replaces text in the values of the node and all below it. Returns how many changed.
    pub fn replace(&mut self, old: &str, new: &str) -> usize {
        let mut count = self.children.iter_mut().map(|child| child.replace(old, new)).sum();
        for own in self.attributes.iter_mut().filter(|_| !old.is_empty()) {
            // Liquibase writes types in upper case.
            let text =
                if own.name == "type" { own.value.to_uppercase() } else { own.value.clone() };
            let found = text.matches(old).count();
            if found > 0 && text.len() + found * new.len() <= MAX_VALUE {
                own.value = text.replace(old, new);
                count += 1;
            }
        }
        count
    }

    /// The SQL that a change holds.
    pub fn body(&self) -> Option<&Attribute> {
        ["", "sql", "selectQuery", "procedureBody", "procedureText"]
            .iter()
            .find_map(|name| self.attribute(name))
    }
}
