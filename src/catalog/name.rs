//! Names of columns and tables, compared as databases compare them.

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::ledger::Text;

/// One identifier. Most match in any letter case; one whose quotes keep its case is `exact`.
#[derive(Clone, Debug)]
pub struct Name {
    text: Text,
    /// A hash that ignores case, so that most comparisons need not read the text.
    folded_hash: u32,
    exact: bool,
}

impl Name {
    pub fn new(text: impl Into<Text>) -> Self {
        let text = text.into();
        let step = |key: u32, byte: u8| (key ^ u32::from(byte | 0x20)).wrapping_mul(0x0100_0193);
        Self { folded_hash: text.bytes().fold(0x811c_9dc5, step), text, exact: false }
    }

    pub fn exact(text: impl Into<Text>) -> Self {
        Self { exact: true, ..Self::new(text) }
    }

    pub fn text(&self) -> &Text {
        &self.text
    }

    pub fn is_exact(&self) -> bool {
        self.exact
    }

    /// A hash that is equal for any two names that differ only in case.
    pub fn folded_hash(&self) -> u32 {
        self.folded_hash
    }

    /// Whether the two differ at most in case and quoting.
    #[inline]
    pub fn eq_ignore_case(&self, other: &Self) -> bool {
        self.folded_hash == other.folded_hash
            && (self.text == other.text || self.text.eq_ignore_ascii_case(&other.text))
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.eq_ignore_case(other)
            && self.exact == other.exact
            && (!self.exact || self.text == other.text)
    }
}

impl Eq for Name {}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.folded_hash);
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Makes exact those names that differ from another only in case, so that they stay apart.
pub fn keep_twins_apart<'n>(names: impl IntoIterator<Item = &'n mut Name>) {
    let mut names: Vec<_> = names.into_iter().collect();
    names.sort_unstable_by_key(|name| name.folded_hash);
    for group in names.chunk_by_mut(|a, b| a.eq_ignore_case(b)) {
        if group.iter().any(|name| name.text != group[0].text) {
            group.iter_mut().for_each(|name| name.exact = true);
        }
    }
}

/// A table's name with its qualifiers, outermost first.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TableName {
    /// Never empty.
    parts: Vec<Name>,
}

impl TableName {
    pub fn new(parts: Vec<Name>) -> Option<Self> {
        (!parts.is_empty()).then_some(Self { parts })
    }

    pub fn qualified(qualifiers: &[Name], name: Name) -> Self {
        Self { parts: qualifiers.iter().cloned().chain([name]).collect() }
    }

    pub fn with_exact_last(&self) -> Self {
        Self::qualified(self.qualifiers(), Name::exact(self.last().text().clone()))
    }

    pub fn parts(&self) -> &[Name] {
        &self.parts
    }

    pub fn last(&self) -> &Name {
        &self.parts[self.parts.len() - 1]
    }

    pub fn qualifiers(&self) -> &[Name] {
        &self.parts[..self.parts.len() - 1]
    }
}

impl From<Name> for TableName {
    fn from(name: Name) -> Self {
        Self { parts: vec![name] }
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for qualifier in self.qualifiers() {
            write!(f, "{qualifier}.")?;
        }
        self.last().fmt(f)
    }
}
