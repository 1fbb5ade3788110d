//! Takes two JSON schemas apart into one list of forms, each of which asks one thing of a value.

use crate::ledger::Text;
use crate::ledger::schema::{JsonDetails, JsonType};

/// The index of the form that takes any value.
pub const ANY: usize = 0;

pub enum Form<'s> {
    Any,
    Nothing,
    /// A schema that could not be read, with the digest of what stands for it.
    Unread(u64),
    /// It has keywords that the other side, a ledger of an older release, could not have kept.
    Newer(Keywords<'s>),
    Values(&'s [u64]),
    Typed(Keywords<'s>),
    Not(usize),
    All(Vec<usize>),
    /// Two or more.
    Choice {
        branches: Vec<usize>,
        is_exclusive: bool,
    },
}

/// The keywords of a node, as they apply to one of its types.
#[derive(Clone, Copy)]
pub struct Keywords<'s> {
    /// `None` if the node names no type.
    pub kind: Option<&'s str>,
    pub node: &'s JsonType,
    pub details: &'s JsonDetails,
    /// The index of the first form of the node's schema.
    start: usize,
}

static NO_DETAILS: std::sync::LazyLock<JsonDetails> = std::sync::LazyLock::new(Default::default);
static NO_KEYWORDS: std::sync::LazyLock<JsonType> = std::sync::LazyLock::new(Default::default);

/// The type of the values that a bound such as `maxLength` applies to.
pub fn bounded_kind(bound: &str) -> &'static str {
    match bound.get(3..) {
        Some("Length") => "string",
        Some("Items" | "Contains") => "array",
        Some("Properties") => "object",
        _ => "number",
    }
}

impl Keywords<'_> {
    pub fn none() -> Self {
        Self { kind: None, node: &NO_KEYWORDS, details: &NO_DETAILS, start: 0 }
    }

    /// The form of one of the node's parts.
    pub fn form(&self, part: usize) -> usize {
        self.start.saturating_add(part)
    }

    /// A part that is left out takes any value.
    pub fn form_or_any(&self, part: Option<usize>) -> usize {
        part.map_or(ANY, |part| self.form(part))
    }

    pub fn may_be(&self, kind: &str) -> bool {
        self.kind.is_none_or(|own| own == kind || (own, kind) == ("integer", "number"))
    }

    /// Whether any keyword is one for values of this type.
    pub fn describes(&self, kind: &str) -> bool {
        let (node, details) = (self.node, self.details);
        let has_own = match kind {
            "string" => node.pattern.is_some(),
            "array" => {
                node.items.or(details.later_items).is_some()
                    || !details.tuple.is_empty()
                    || details.has_unique_items
            }
            "object" => {
                node.additional.or(details.unevaluated).is_some()
                    || !node.properties.is_empty()
                    || !node.required.is_empty()
                    || !details.pattern_properties.is_empty()
                    || !details.dependent_names.is_empty()
                    || !details.dependent_schemas.is_empty()
            }
            _ => false,
        };
        has_own || node.bounds.keys().any(|bound| bounded_kind(bound) == kind)
    }

    fn has_newer_keywords(&self) -> bool {
        let plain = JsonDetails { is_exclusive: self.details.is_exclusive, ..Default::default() };
        *self.details != plain || self.node.bounds.keys().any(|bound| bound.ends_with("Contains"))
    }
}

/// The first forms stand for the nodes of the two schemas, in order. Their parts follow.
pub struct Forms<'s> {
    all: Vec<Form<'s>>,
    nodes: Vec<&'s JsonType>,
    /// The forms of the reader's root and of the writer's.
    pub roots: [usize; 2],
    /// One of the schemas is from a ledger of an older release.
    pub is_older: bool,
}

impl<'s> Forms<'s> {
    pub fn new(reader: &'s [JsonType], writer: &'s [JsonType]) -> Self {
        let nodes: Vec<_> = [&*NO_KEYWORDS].into_iter().chain(reader).chain(writer).collect();
        let mut forms = Self {
            all: nodes.iter().map(|_| Form::Any).collect(),
            nodes,
            roots: [1, 1 + reader.len()],
            is_older: is_older(reader) || is_older(writer),
        };
        for (start, schema) in forms.roots.into_iter().zip([reader, writer]) {
            for (index, node) in schema.iter().enumerate() {
                let details = node.details.as_ref().unwrap_or(&NO_DETAILS);
                forms.all[start + index] =
                    forms.split(Keywords { kind: None, node, details, start });
            }
        }
        forms
    }

    pub fn get(&self, index: usize) -> &Form<'s> {
        self.all.get(index).unwrap_or(&Form::Any)
    }

    pub fn has_default(&self, index: usize) -> bool {
        self.nodes.get(index).is_some_and(|node| node.has_default)
    }

    fn add(&mut self, form: Form<'s>) -> usize {
        self.all.push(form);
        self.all.len() - 1
    }

    /// The forms of a node's parts, without those that repeat the one before.
    fn distinct(&self, own: Keywords, parts: &[usize]) -> Vec<usize> {
        let mut forms: Vec<_> = parts.iter().map(|&part| own.form(part)).collect();
        forms.dedup_by_key(|&mut form| self.nodes.get(form));
        forms
    }

    fn split(&mut self, own: Keywords<'s>) -> Form<'s> {
        let Keywords { node, details, .. } = own;
        if node.is_false {
            return Form::Nothing;
        }
        if self.is_older && own.has_newer_keywords() {
            return Form::Newer(own);
        }
        if let Some(digest) = details.unread {
            return Form::Unread(digest);
        }
        let mut parts = Vec::new();
        let typed = |kind: &'s Text| Form::Typed(Keywords { kind: Some(kind), ..own });
        match &node.types[..] {
            [] => {
                let kinds = ["string", "number", "array", "object"];
                if kinds.iter().any(|kind| own.describes(kind)) || !details.uncompared.is_empty() {
                    parts.push(Form::Typed(own));
                }
            }
            [kind] => parts.push(typed(kind)),
            kinds => {
                let branches = kinds.iter().map(|kind| self.add(typed(kind))).collect();
                parts.push(Form::Choice { branches, is_exclusive: false });
            }
        }
        parts.extend(node.values.as_deref().map(Form::Values));
        parts.extend(details.not.map(|part| Form::Not(own.form(part))));
        for (list, is_exclusive) in
            [(&node.choices, details.is_exclusive), (&details.any_of, false)]
        {
            let branches = self.distinct(own, list);
            match branches.len() {
                0 => {}
                1 => parts.push(Form::All(branches)),
                _ => parts.push(Form::Choice { branches, is_exclusive }),
            }
        }
        if parts.len() <= 1 && details.all_of.is_empty() {
            return parts.pop().unwrap_or(Form::Any);
        }
        let mut all: Vec<_> = parts.into_iter().map(|part| self.add(part)).collect();
        all.extend(self.distinct(own, &details.all_of));
        Form::All(all)
    }
}

/// Whether a release that kept fewer keywords saved the schema.
pub fn is_older(schema: &[JsonType]) -> bool {
    schema.first().is_some_and(|root| root.details.is_none())
}

/// An older release merged what it could of an `allOf` into its holder, and left the parts with nothing that uses them.
pub fn has_merged_parts(schema: &[JsonType]) -> bool {
    let mut used = rustc_hash::FxHashSet::default();
    for node in schema {
        let parts = node.properties.values().chain(&node.choices);
        used.extend(parts.chain(&node.additional).chain(&node.items).copied());
    }
    is_older(schema) && (1..schema.len()).any(|index| !used.contains(&index))
}
