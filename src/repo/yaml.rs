//! YAML with positions. Aliases are shared and not copied, and what they would expand to is limited.

use std::sync::Arc;

use granit_parser::{Event, Parser, ScalarStyle, Span};
use rustc_hash::FxHashMap;

use super::Source;
use crate::ledger::{Gap, GapCode, Position, Text};
use crate::limits;

#[derive(Clone)]
pub struct Yaml {
    pub at: Position,
    pub kind: YamlKind,
}

#[derive(Clone)]
pub enum YamlKind {
    Null,
    /// Unquoted, so it may be a number or a boolean.
    Plain(Text),
    Quoted(Text),
    List(Arc<[Yaml]>),
    /// With merge keys resolved. Of two equal keys the last counts.
    Map(Arc<[(Text, Yaml)]>),
}

impl Yaml {
    /// A file that must hold a mapping, or nothing.
    pub fn parse_mapping(source: &Source) -> Result<Self, Box<Gap>> {
        let yaml = Self::parse(source)?;
        let (at, message) = match (&yaml.kind, source.text.find(":\u{a0}")) {
            (YamlKind::Null, _) | (YamlKind::Map(_), None) => return Ok(yaml),
            (YamlKind::Map(_), Some(at)) if !starts_line_as_key(&source.text[..at]) => {
                return Ok(yaml);
            }
            (_, Some(at)) => (source.position(at), "a no-break space follows a key's colon"),
            (_, None) => (yaml.at, "the file holds no mapping of keys to values"),
        };
        Err(Box::new(Gap::new(GapCode::Parse, at, message, "correct the YAML")))
    }

    /// The first document.
    pub fn parse(source: &Source) -> Result<Self, Box<Gap>> {
        let (mut documents, gap) = Self::documents(source, 1);
        gap.map_or_else(
            || Ok(documents.pop().unwrap_or(Self::null(Position::start_of(&source.path)))),
            Err,
        )
    }

    /// The documents before the first error. Messages never quote the text: it may hold a password.
    pub fn documents(source: &Source, max_documents: usize) -> (Vec<Self>, Option<Box<Gap>>) {
        let mut documents = Vec::new();
        let gap = Self::read(source, max_documents, &mut documents).err();
        (documents, gap)
    }

    fn read(
        source: &Source,
        max_documents: usize,
        documents: &mut Vec<Self>,
    ) -> Result<(), Box<Gap>> {
        let at = |line: usize, column: usize| Position {
            file: source.path.clone(),
            line: line.max(1) as u32,
            column: column as u32 + 1,
        };
        let gap =
            |code, at, message: String| Box::new(Gap::new(code, at, message, "correct the YAML"));
        let mut builder = Builder::default();
        for item in Parser::new_from_str(&source.text) {
            let (event, Span { start, .. }) = item.map_err(|error| {
                let problem = error.info();
                let problem = problem
                    .split(['\'', '`', '"'])
                    .next()
                    .unwrap_or_default()
                    .trim_end_matches([' ', ':', ',']);
                gap(
                    GapCode::Parse,
                    at(error.marker().line(), error.marker().col()),
                    format!("not valid YAML: {problem}"),
                )
            })?;
            let at = at(start.line(), start.col());
            documents.extend(builder.push_event(event, at.clone()));
            if documents.len() == max_documents {
                break;
            }
            if builder.size > limits::YAML_NODES {
                return Err(gap(
                    GapCode::Limit,
                    at,
                    format!("the YAML expands to more than {} values", limits::YAML_NODES),
                ));
            }
        }
        Ok(())
    }

    pub fn null(at: Position) -> Self {
        Self { at, kind: YamlKind::Null }
    }

    pub fn text_at(text: &str, at: &Position) -> Self {
        Self { at: at.clone(), kind: YamlKind::Quoted(text.into()) }
    }

    pub fn map_at(entries: Vec<(Text, Self)>, at: &Position) -> Self {
        Self { at: at.clone(), kind: YamlKind::Map(entries.into()) }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let found =
            self.entries().iter().rev().find(|(known, _)| &**known == key).map(|(_, value)| value);
        found.filter(|value| !matches!(value.kind, YamlKind::Null))
    }

    /// The value at a path of nested keys.
    pub fn get_path(&self, keys: &[&str]) -> Option<&Self> {
        keys.iter().try_fold(self, |outer, key| outer.get(key))
    }

    /// The texts of a list, or a single text.
    pub fn texts(&self, key: &str) -> impl Iterator<Item = &Text> {
        self.list(key).iter().filter_map(Self::as_text)
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.text(key).is_some_and(|text| text.eq_ignore_ascii_case("true"))
    }

    pub fn entries(&self) -> &[(Text, Self)] {
        if let YamlKind::Map(entries) = &self.kind { entries } else { &[] }
    }

    /// A list's items. Anything else but null is a list of one.
    pub fn items(&self) -> &[Self] {
        match &self.kind {
            YamlKind::List(items) => items,
            YamlKind::Null => &[],
            _ => std::slice::from_ref(self),
        }
    }

    pub fn list(&self, key: &str) -> &[Self] {
        self.get(key).map_or(&[], Self::items)
    }

    pub fn as_text(&self) -> Option<&Text> {
        if let YamlKind::Plain(text) | YamlKind::Quoted(text) = &self.kind {
            Some(text)
        } else {
            None
        }
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_text().map(|text| &**text)
    }
}

#[derive(Default)]
struct Builder {
    /// The collections that are open: where each starts, its anchor, its items, and the size before it.
    open: Vec<(Position, usize, Vec<Yaml>, usize)>,
    /// Each anchored node, with its expanded size.
    anchors: FxHashMap<usize, (Yaml, usize)>,
    size: usize,
}

impl Builder {
    /// Returns the document once it is complete.
    fn push_event(&mut self, event: Event, at: Position) -> Option<Yaml> {
        let (node, anchor, before) = match event {
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                self.open.push((at, anchor_id, Vec::new(), self.size));
                return None;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let (at, anchor, items, before) = self.open.pop()?;
                let data = if matches!(event, Event::SequenceEnd { .. }) {
                    YamlKind::List(items.into())
                } else {
                    build_map(items)
                };
                (Yaml { at, kind: data }, anchor, before)
            }
            Event::Scalar { value, style, anchor_id, .. } => {
                let data = match (style, &*value) {
                    (ScalarStyle::Plain { .. }, "" | "~" | "null" | "Null" | "NULL") => {
                        YamlKind::Null
                    }
                    (ScalarStyle::Plain { .. }, text) => YamlKind::Plain(text.into()),
                    (_, text) => YamlKind::Quoted(text.into()),
                };
                (Yaml { at, kind: data }, anchor_id, self.size)
            }
            Event::Alias { anchor_id, .. } => {
                let (node, size) = self
                    .anchors
                    .get(&anchor_id)
                    .cloned()
                    .unwrap_or((Yaml { at, kind: YamlKind::Null }, 0));
                self.size += size;
                (node, 0, 0)
            }
            _ => return None,
        };
        self.size += 1;
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), self.size - before));
        }
        match self.open.last_mut() {
            Some((_, _, items, _)) => items.push(node),
            None => return Some(node),
        }
        None
    }
}

fn build_map(items: Vec<Yaml>) -> YamlKind {
    let (mut merged, mut own) = (Vec::new(), Vec::with_capacity(items.len() / 2));
    let mut items = items.into_iter();
    while let (Some(key), Some(value)) = (items.next(), items.next()) {
        match key.as_text() {
            Some(key) if &**key == "<<" => {
                merged.extend(value.items().iter().rev().flat_map(Yaml::entries).cloned())
            }
            Some(key) => own.push((key.clone(), value)),
            None => {}
        }
    }
    merged.append(&mut own);
    YamlKind::Map(merged.into())
}

/// Whether the last line is one lower-case word, as a key is.
fn starts_line_as_key(text: &str) -> bool {
    let line = text.rsplit('\n').next().unwrap_or(text).trim_start_matches([' ', '-']);
    line.chars().all(|c| c.is_ascii_lowercase() || c == '_')
}
