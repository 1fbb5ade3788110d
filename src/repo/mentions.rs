//! Searches text that no reader understood for names that the ledger knows.

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{File, Source};
use crate::ledger::{GENERATED_MARKER, Ledger, Mentions, Text};
use crate::limits;

/// Data, secrets, and generated or binary files: a name in them leads nowhere.
const NEVER_SEARCHED: &[&str] = &[
    "csv", "tsv", "psv", "jsonl", "ndjson", "parquet", "lock", "sum", "log", "map", "svg", "png",
    "jpg", "jpeg", "gif", "ico", "pdf", "zip", "gz", "jar", "woff", "woff2", "ttf", "css", "scss",
    "po", "mo", "pem", "key", "env", "db", "sqlite", "duckdb", "xlsx", "pyc",
];

/// A file, or parts of one, that no reader understood.
pub struct Unread<'a> {
    pub file: &'a File,
    pub parts: UnreadParts,
}

pub enum UnreadParts {
    All,
    Bytes(Vec<Range<usize>>),
    /// Code, split into sections at these lines. A name is a lead in any section where no evidence cites it.
    Sections(Vec<u32>),
}

/// For each file of code, the lines that the ledger cites for a name.
type Cited<'l> = FxHashMap<&'l Text, FxHashSet<(&'l str, u32)>>;

fn unqualified(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or_default()
}

fn cited_lines<'l>(unread: &'l [Unread], ledger: &'l Ledger) -> Cited<'l> {
    let code = unread.iter().filter(|unread| matches!(unread.parts, UnreadParts::Sections(_)));
    let mut cited: Cited = code.map(|unread| (&unread.file.path, Default::default())).collect();
    let mut cite = |file: &Text, name: &'l str, line| {
        cited.get_mut(file).map(|all| all.insert((unqualified(name), line)))
    };
    for dataset in &ledger.datasets {
        if let Some(at) = &dataset.at {
            cite(&at.file, &dataset.name, at.line);
        }
        for field in &dataset.fields {
            for at in field.sites.iter().chain(&field.at) {
                cite(&at.file, &field.name, at.line);
                cite(&at.file, &dataset.name, at.line);
            }
        }
    }
    for edge in &ledger.edges {
        for name in edge.from.field.iter().chain(&edge.to.field) {
            for step in &edge.evidence {
                cite(&step.file, name, step.line);
            }
        }
    }
    cited
}

/// The mentions in each file, and the files that turned out to be our own output.
/// `more` has names to look for besides the ledger's own.
pub fn find_mentions(
    unread: &[Unread],
    ledger: &Ledger,
    more: &[Text],
) -> (Vec<Mentions>, FxHashSet<Text>) {
    let names = ledger.datasets.iter().flat_map(|dataset| {
        let fields = dataset.fields.iter().flat_map(|f| f.formerly.iter().chain([&f.name]));
        fields.chain([&dataset.name])
    });
    let distinct: FxHashSet<&str> =
        names.chain(more).filter_map(|name| name.rsplit('.').next()).collect();
    let keys: FxHashSet<Text> =
        distinct.into_iter().map(|name| Mentions::normalize(name).into()).collect();
    let cited = cited_lines(unread, ledger);
    let (mentions, own): (Vec<_>, Vec<_>) = unread.par_iter().partition_map(|unread| {
        if is_our_output(unread.file) {
            return rayon::iter::Either::Right(unread.file.path.clone());
        }
        rayon::iter::Either::Left(search(unread, &keys, &cited))
    });
    (mentions.into_iter().flatten().collect(), own.into_iter().collect())
}

fn is_our_output(file: &File) -> bool {
    let marks: &[&str] = match file.extension().as_str() {
        "json" | "ledger" | "" => &[Ledger::JSON_PREFIX, "\"urn:fieldtrace:"],
        "md" | "html" | "xml" | "js" => &[GENERATED_MARKER],
        _ => return false,
    };
    let has_mark = |head: Vec<u8>| {
        marks.iter().any(|mark| memchr::memmem::find(&head, mark.as_bytes()).is_some())
    };
    !is_dotfile(file) && file.bytes(80).is_ok_and(has_mark)
}

fn is_dotfile(file: &File) -> bool {
    file.name().starts_with('.')
}

fn search(
    Unread { file, parts }: &Unread,
    keys: &FxHashSet<Text>,
    cited: &Cited,
) -> Option<Mentions> {
    let name = file.name();
    let skipped = file.size > limits::LEAD_FILE_BYTES
        || is_dotfile(file)
        || NEVER_SEARCHED.contains(&file.extension().as_str())
        || [".min.js", "-lock.json", "-lock.yaml"].iter().any(|end| name.ends_with(end))
        || ["LICENSE", "COPYING", "CODEOWNERS"].iter().any(|start| name.starts_with(start));
    if keys.is_empty() || (skipped && !matches!(parts, UnreadParts::Bytes(_))) {
        return None;
    }
    let source = file.read().ok()?;
    let mut names = BTreeMap::new();
    let whole = 0..source.text.len();
    match parts {
        UnreadParts::All => search_part(&source, whole, keys, &mut names, |_, _| true),
        UnreadParts::Bytes(parts) => {
            for part in parts.iter() {
                search_part(&source, part.clone(), keys, &mut names, |_, _| true);
            }
        }
        UnreadParts::Sections(starts) => {
            let section = |line| starts.partition_point(|&start| start <= line);
            // Code above the first function, such as an import, counts as part of every section.
            let sections =
                |&(name, line)| [0, section(line)].map(|one| (Mentions::normalize(name), one));
            let explained: FxHashSet<_> = cited[&file.path].iter().flat_map(sections).collect();
            let is_lead = |key: &str, line| !explained.contains(&(key.into(), section(line)));
            search_part(&source, whole, keys, &mut names, is_lead);
        }
    }
    (!names.is_empty()).then(|| Mentions { file: file.path.clone(), names })
}

fn search_part(
    source: &Source,
    part: Range<usize>,
    keys: &FxHashSet<Text>,
    names: &mut BTreeMap<Text, (u32, u32)>,
    is_lead: impl Fn(&str, u32) -> bool,
) {
    let text = source.text.get(part.start..part.end.min(source.text.len())).unwrap_or_default();
    let mut key = String::new();
    for word in text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|w| w.len() > 1) {
        key.clear();
        if word.is_ascii() {
            key.extend(word.bytes().filter(|&b| b != b'_').map(|b| b.to_ascii_lowercase() as char));
        } else {
            key = Mentions::normalize(word);
        }
        if let Some(known) = keys.get(key.as_str())
            && !names.contains_key(known)
        {
            let at = source.position(word.as_ptr() as usize - source.text.as_ptr() as usize);
            if is_lead(known, at.line) {
                names.insert(known.clone(), (at.line, at.column));
            }
        }
    }
}
