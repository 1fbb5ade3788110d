//! Detects the dialect of SQL files from marks: keywords and syntax that only some dialects have.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::dialect::{Dialect, WordSet, with_lower};
use super::lex::{Kind, Lexeme, Lexer, LexerConfig};

/// How much of each file is looked at.
const SAMPLE_BYTES: usize = 64 << 10;
/// What a dialect's name in a path counts for, in marks.
const FOLDER_WEIGHT: u32 = 3;

#[derive(Deserialize)]
struct DialectSigns {
    name: String,
    #[serde(default)]
    folders: WordSet,
    marks: WordSet,
    /// A single mark decides the dialect of its own file, and does not count for other files.
    #[serde(default)]
    decisive: bool,
    /// A file of its folder goes to another dialect as soon as it has as many marks of that one.
    #[serde(default)]
    yields: bool,
}

struct DetectionTable {
    dialects: Vec<DialectSigns>,
    /// Each mark, with the dialects that list it.
    marks: FxHashMap<String, Vec<usize>>,
    /// The first word of each two-word mark.
    first_words: FxHashSet<String>,
}

static DETECTION: LazyLock<DetectionTable> = LazyLock::new(|| {
    let mut file: BTreeMap<String, Vec<DialectSigns>> =
        toml::from_str(include_str!("../../grammars/sql/detect.toml")).expect("tests detect");
    let dialects = file.remove("dialect").unwrap_or_default();
    let mut marks = FxHashMap::<String, Vec<usize>>::default();
    for (index, signs) in dialects.iter().enumerate() {
        for mark in signs.marks.iter() {
            marks.entry(mark.into()).or_default().push(index);
        }
    }
    let openers = marks.keys().filter_map(|mark| Some(mark.split_once('+')?.0.into())).collect();
    DetectionTable { dialects, marks, first_words: openers }
});

/// How strongly some files suggest each dialect.
#[derive(Clone)]
pub struct DialectVotes(Vec<u32>);

impl Default for DialectVotes {
    fn default() -> Self {
        Self(vec![0; DETECTION.dialects.len()])
    }
}

impl DialectVotes {
    pub fn of(path: &str, sql: &str) -> Self {
        let mut votes = Self::default();
        for word in path.split(|c: char| !c.is_ascii_alphanumeric()) {
            if let Some(index) = DETECTION.dialects.iter().position(|signs| signs.folders.has(word))
            {
                votes.0[index] = FOLDER_WEIGHT;
            }
        }
        let extension = path.rsplit_once('.').map(|(_, extension)| format!(".{extension}"));
        let extension = extension.filter(|mark| DETECTION.marks.contains_key(mark));
        for mark in find_markers(sql).into_iter().chain(extension.as_deref()) {
            for &index in DETECTION.marks[mark].iter() {
                votes.0[index] += 1;
            }
        }
        votes
    }

    /// The dialect with a decisive mark, if any.
    pub fn decisive_dialect(&self) -> Option<&'static Dialect> {
        let (signs, _) = DETECTION
            .dialects
            .iter()
            .zip(&self.0)
            .find(|(signs, votes)| signs.decisive && **votes > 0)?;
        Dialect::named(&signs.name).ok()
    }

    pub fn add(&mut self, other: &Self) {
        for (sum, more) in self.0.iter_mut().zip(&other.0) {
            *sum += more;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|&votes| votes == 0)
    }

    fn best(&self) -> usize {
        (0..self.0.len())
            .rev()
            .filter(|&index| !DETECTION.dialects[index].decisive)
            .max_by_key(|&index| self.0[index])
            .unwrap_or(0)
    }

    pub fn winner(&self) -> &'static Dialect {
        Dialect::named(&DETECTION.dialects[self.best()].name).expect("tests detect every dialect")
    }

    /// The dialect of a subtree: `usual`, unless the votes clearly favour another.
    pub fn winner_or(&self, usual: &'static Dialect) -> &'static Dialect {
        let index = DETECTION.dialects.iter().position(|signs| signs.name == usual.name);
        let best = self.0[self.best()];
        let held = index.map_or(0, |index| self.0[index]);
        let yields = index.is_some_and(|index| DETECTION.dialects[index].yields);
        if best >= FOLDER_WEIGHT && best > 2 * held || yields && best >= held.max(1) {
            self.winner()
        } else {
            usual
        }
    }
}

fn find_markers(sql: &str) -> FxHashSet<&'static str> {
    let lexis = LexerConfig::default();
    let mut found = FxHashSet::default();
    let mut note =
        |mark: &str| found.extend(DETECTION.marks.get_key_value(mark).map(|(k, _)| k.as_str()));
    let mut opener = None::<&String>;
    let mut is_in_options = false;
    let mut last = Lexeme { kind: Kind::Symbol(b';'), start: 0, end: 0 };
    for lexeme in Lexer::new(sql, 0..sql.floor_char_boundary(SAMPLE_BYTES), &lexis) {
        let text = lexeme.text(sql);
        let touches = last.end == lexeme.start;
        match (last.kind, lexeme.kind) {
            (_, Kind::Word) => with_lower(text, |word| {
                note(word);
                if let Some(first) = opener {
                    note(&format!("{first}+{word}"));
                }
                opener = DETECTION.first_words.get(word);
            }),
            (_, Kind::Quoted) if text.starts_with('`') => note("`"),
            (Kind::String, Kind::Symbol(b'=')) => note(last.text(sql)),
            (Kind::Word, Kind::Symbol(b'=')) if is_in_options => {
                note(&format!("{}=", last.text(sql).to_ascii_lowercase()))
            }
            (Kind::Word, Kind::Symbol(b'(')) => is_in_options = last.is(sql, "with"),
            (_, Kind::Symbol(b')')) => is_in_options = false,
            (Kind::Symbol(b':'), Kind::Symbol(b':')) => note("::"),
            (Kind::Symbol(b'$'), Kind::Symbol(b'$')) => note("$$"),
            (Kind::Symbol(b']'), Kind::Symbol(b'.'))
                if sql[lexeme.end as usize..].starts_with('[') =>
            {
                note("[]")
            }
            (_, Kind::Symbol(b'\\')) if !touches => note("\\"),
            _ => {}
        }
        if lexeme.kind != Kind::Word {
            opener = None;
        }
        last = lexeme;
    }
    found
}

/// Whether some SQL, in any dialect, adds, drops or renames a column.
pub fn changes_columns(sql: &str) -> bool {
    let lexis = LexerConfig::default();
    let mut last = None::<Lexeme>;
    Lexer::new(sql, 0..sql.len(), &lexis).any(|lexeme| {
        let verb = last.replace(lexeme);
        lexeme.is(sql, "column")
            && verb.is_some_and(|verb| verb.is_any(sql, &["add", "drop", "rename"]))
    })
}

/// The last names, in lower case, of the tables that some SQL in any dialect seems to be about.
#[derive(Default)]
pub struct Outline {
    /// The tables defined with a list of columns or options.
    pub defines: Vec<String>,
    pub uses: Vec<String>,
}

pub fn outline(sql: &str) -> Outline {
    let lexis = LexerConfig::default();
    let mut outline = Outline::default();
    let mut lexemes =
        Lexer::new(sql, 0..sql.floor_char_boundary(4 * SAMPLE_BYTES), &lexis).peekable();
    while let Some(word) = lexemes.next() {
        if !word.is_any(sql, &["table", "stream", "into", "from", "join"]) {
            continue;
        }
        while lexemes.next_if(|next| next.is_any(sql, &["if", "not", "exists"])).is_some() {}
        let mut name = None;
        while let Some(part) =
            lexemes.next_if(|next| matches!(next.kind, Kind::Word | Kind::Quoted))
        {
            name = Some(part.text(sql).trim_matches(['"', '`']).to_lowercase());
            if lexemes.next_if(|next| next.kind == Kind::Symbol(b'.')).is_none() {
                break;
            }
        }
        let has_list = lexemes
            .peek()
            .is_some_and(|next| next.kind == Kind::Symbol(b'(') || next.is(sql, "with"));
        let defines = has_list && word.is_any(sql, &["table", "stream"]);
        if defines {
            outline.defines.extend(name);
        } else {
            outline.uses.extend(name);
        }
    }
    outline
}
