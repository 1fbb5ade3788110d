//! Finds the few JSON, YAML and other settings files that a reader has a use for. The rest cost
//! one search of their text, are never parsed, and raise no gap.

use memchr::memmem;
use rayon::prelude::*;

use crate::ledger::{Gap, GapCode, Ledger};
use crate::limits;
use crate::repo::File;
use crate::repo::yaml::Yaml;
use crate::text::Source;

/// How to recognise a kind of file without parsing it.
pub struct Marker {
    /// Whether a file of this name is worth searching.
    pub matches_file: fn(&File) -> bool,
    /// The file has at least one of these texts.
    pub needles: &'static [&'static str],
    /// Whether it counts in a folder named `target`, which otherwise holds build output.
    pub in_target: bool,
}

impl Marker {
    pub const fn new(file: fn(&File) -> bool, texts: &'static [&'static str]) -> Self {
        Self { matches_file: file, needles: texts, in_target: false }
    }
}

pub fn is_yaml(file: &File) -> bool {
    file.has_extension(&["yaml", "yml"])
}

pub fn is_json_or_yaml(file: &File) -> bool {
    file.has_extension(&["json", "yaml", "yml"])
}

/// Folders of installed and built files, and of tests.
const SKIPPED_FOLDERS: &[&str] = &[
    "node_modules",
    "site-packages",
    "dbt_packages",
    "target",
    "test",
    "tests",
    "testdata",
    "__tests__",
];

pub struct Document<'r> {
    pub file: &'r File,
    pub source: Source,
    markers: Vec<&'static Marker>,
}

pub fn find<'r>(
    files: &[&'r File],
    markers: &[&'static Marker],
    with_tests: bool,
) -> Vec<Document<'r>> {
    files.par_iter().filter_map(|file| document(file, markers, with_tests)).collect()
}

fn document<'r>(
    file: &'r File,
    markers: &[&'static Marker],
    with_tests: bool,
) -> Option<Document<'r>> {
    let mut folders = file.folder().rsplit('/').peekable();
    let is_in_target = folders.next_if_eq(&"target").is_some();
    let is_skipped = |folder: &str| {
        SKIPPED_FOLDERS.contains(&folder) && !(with_tests && folder.contains("test"))
    };
    if file.size > limits::DOCUMENT_BYTES || folders.any(is_skipped) {
        return None;
    }
    let applies =
        |marker: &&Marker| (marker.in_target || !is_in_target) && (marker.matches_file)(file);
    let mut markers: Vec<_> = markers.iter().copied().filter(applies).collect();
    if markers.is_empty() {
        return None;
    }
    let source = file.read().ok()?;
    let has = |text: &&str| memmem::find(source.text.as_bytes(), text.as_bytes()).is_some();
    markers.retain(|marker| marker.needles.iter().any(has));
    if markers.is_empty() || source.text.starts_with(Ledger::JSON_PREFIX) {
        return None;
    }
    Some(Document { file, source, markers })
}

impl Document<'_> {
    pub fn has_marker(&self, marker: &'static Marker) -> bool {
        self.markers.iter().any(|own| std::ptr::eq(*own, marker))
    }

    pub fn is_json_or_yaml(&self) -> bool {
        is_json_or_yaml(self.file)
    }

    /// Parses the file's documents, up to the first error.
    pub fn parse(&self) -> (Vec<Yaml>, Option<Gap>) {
        parse_documents(&self.source)
    }
}

pub fn parse_documents(source: &Source) -> (Vec<Yaml>, Option<Gap>) {
    if source.path.ends_with(".yaml") || source.path.ends_with(".yml") {
        let (trees, gap) = Yaml::documents(source, usize::MAX);
        return (trees, gap.map(|gap| *gap));
    }
    let (trees, gap) =
        Yaml::documents(&Source::new(source.path.clone(), json_as_yaml(&source.text)), usize::MAX);
    let as_json = |gap: Box<Gap>| match gap.code {
        GapCode::Parse => Gap::new(GapCode::Parse, gap.at, "not valid JSON", "correct the JSON"),
        _ => *gap,
    };
    (trees, gap.map(as_json))
}

/// The UTF-16 code unit of the `\u` escape at the start of the text.
fn escaped_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok()
}

fn is_surrogate(text: &str) -> bool {
    matches!(escaped_unit(text), Some(0xD800..=0xDFFF))
}

/// The character that an escaped surrogate pair at the start of the text stands for, and the pair's length.
fn surrogate_pair(text: &str) -> Option<(char, usize)> {
    let whole =
        char::decode_utf16([escaped_unit(text)?, escaped_unit(&text[6..])?]).next()?.ok()?;
    (whole.len_utf16() == 2).then_some((whole, 12))
}

/// Makes JSON acceptable to the YAML parser, with each value where it was. Decodes surrogate pairs, and blanks
/// comments, tabs and lone surrogates.
fn json_as_yaml(text: &str) -> String {
    let (mut plain, mut rest, mut is_quoted) = (String::with_capacity(text.len()), text, false);
    // The columns that a string has lost, which are made up after it.
    let mut saved = 0;
    while let Some(next) = rest.chars().next() {
        if let Some((whole, length)) = surrogate_pair(rest).filter(|_| is_quoted) {
            plain.push(whole);
            saved += length - 1;
            rest = &rest[length..];
            continue;
        }
        let blanked = match next {
            '\\' if is_quoted && is_surrogate(rest) => 2,
            '/' if !is_quoted && rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            '/' if !is_quoted && rest.starts_with("/*") => {
                rest.find("*/").map_or(rest.len(), |end| end + 2)
            }
            '\t' | '\u{a0}' if !is_quoted => next.len_utf8(),
            _ => 0,
        };
        let escaped = rest[next.len_utf8()..].chars().next().filter(|_| next == '\\');
        let length =
            if blanked > 0 { blanked } else { next.len_utf8() + escaped.map_or(0, char::len_utf8) };
        plain
            .extend(rest[..length].chars().map(|c| if blanked > 0 && c != '\n' { ' ' } else { c }));
        is_quoted ^= next == '"';
        if !is_quoted {
            plain.extend(std::iter::repeat_n(' ', std::mem::take(&mut saved)));
        }
        rest = &rest[length..];
    }
    plain
}
