//! Cuts SQL into lexemes without allocating. Splitting, DDL and the parser's tokens all start
//! here, so they cannot disagree on where a string or a comment ends.

use std::ops::Range;

use memchr::{memchr, memchr2, memmem};
use serde::Deserialize;

use super::dialect::WordSet;

/// How a dialect quotes, comments, and talks to its command-line client.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LexerConfig {
    pub backslash_escapes: bool,
    pub double_quoted_strings: bool,
    pub triple_quotes: bool,
    pub dollar_quotes: bool,
    /// `q'[…]'`
    pub q_quotes: bool,
    pub bracket_names: bool,
    pub nested_comments: bool,
    pub hash_comments: bool,
    pub slash_comments: bool,
    /// `/*!50001 … */` holds code.
    pub versioned_comments: bool,
    pub custom_operators: bool,
    /// `:name` is a variable.
    pub colon_variables: bool,
    /// `&name` and `&&name.` are placeholders.
    pub ampersand_variables: bool,
    /// `{name:String}` is a parameter.
    pub brace_parameters: bool,
    /// `@stage/path` is one name.
    pub stages: bool,
    pub digits_start_words: bool,
    /// Punctuation that may start a name, and that may go on with one.
    pub word_starts: String,
    pub word_parts: String,
    /// A word, such as `GO`, that ends a statement when alone on a line. Nothing else then ends a
    /// routine.
    pub batch_separator: Option<String>,
    /// A statement that starts with BEGIN or DECLARE is a routine.
    pub anonymous_blocks: bool,
    /// Commands that end with their line: anywhere after `\`, or in place of a statement.
    pub backslash_commands: bool,
    pub dot_commands: bool,
    pub colon_commands: bool,
    pub at_commands: bool,
    pub bang_commands: bool,
    pub client_commands: WordSet,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Word,
    Quoted,
    String,
    Number,
    /// `${name}` or `{{ name }}`, which something fills in before the SQL runs.
    Template,
    Symbol(u8),
    /// A string, name or comment that is never closed.
    Unclosed,
}

#[derive(Clone, Copy, Debug)]
pub struct Lexeme {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
}

impl Lexeme {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn text(self, sql: &str) -> &str {
        &sql[self.range()]
    }

    /// Whether it is this keyword, given in lower case.
    #[inline(always)]
    pub fn is(self, sql: &str, word: &str) -> bool {
        self.kind == Kind::Word
            && sql.as_bytes()[self.range()].eq_ignore_ascii_case(word.as_bytes())
    }

    #[inline(always)]
    pub fn is_any(self, sql: &str, words: &[&str]) -> bool {
        words.iter().any(|word| self.is(sql, word))
    }

    /// What stands between the quotes of a string or a quoted name.
    pub fn content(self, sql: &str) -> String {
        let text = self.text(sql).trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '&');
        let is_q_quoted = self.text(sql)[..self.range().len() - text.len()].ends_with(['q', 'Q']);
        let inside =
            |fence: usize| text.get(fence..text.len().saturating_sub(fence)).unwrap_or_default();
        match text.chars().next() {
            Some('$') => inside(dollar_tag_length(text).unwrap_or(0)).into(),
            Some('\'') if is_q_quoted => inside(2).into(),
            Some('"')
                if self.kind == Kind::String && text.len() >= 6 && text.starts_with("\"\"\"") =>
            {
                inside(3).into()
            }
            Some('[') => inside(1).replace("]]", "]"),
            Some(quote) => inside(1).replace(&String::from_iter([quote; 2]), &quote.to_string()),
            None => String::new(),
        }
    }
}

#[derive(Clone)]
pub struct Lexer<'a> {
    bytes: &'a [u8],
    pub at: usize,
    config: &'a LexerConfig,
}

impl<'a> Lexer<'a> {
    pub fn new(sql: &'a str, range: Range<usize>, lexis: &'a LexerConfig) -> Self {
        Self { bytes: &sql.as_bytes()[..range.end], at: range.start, config: lexis }
    }

    fn byte(&self, at: usize) -> u8 {
        self.bytes.get(at).copied().unwrap_or(0)
    }

    pub fn line_end(&self, from: usize) -> usize {
        memchr(b'\n', &self.bytes[from..]).map_or(self.bytes.len(), |at| from + at)
    }

    fn find_end(&self, from: usize, needle: &[u8]) -> Option<usize> {
        memmem::find(self.bytes.get(from..)?, needle).map(|at| from + at + needle.len())
    }

    fn scan_while(&self, mut at: usize, while_: impl Fn(u8) -> bool) -> usize {
        while at < self.bytes.len() && while_(self.bytes[at]) {
            at += 1;
        }
        at
    }

    /// The length of a Unicode space or a byte order mark, which files pick up when pasted or joined.
    fn unicode_space_length(&self, at: usize) -> usize {
        match self.bytes[at..] {
            [0xC2, 0xA0, ..] => 2,
            [0xEF, 0xBB, 0xBF, ..] | [0xE3, 0x80, 0x80, ..] => 3,
            [0xE2, 0x80, 0x80..=0x8B | 0xA8 | 0xA9 | 0xAF, ..] => 3,
            _ => 0,
        }
    }

    /// Moves past space and comments. False if a comment is never closed.
    fn skip_trivia(&mut self) -> bool {
        loop {
            self.at = self.scan_while(self.at, |byte| byte <= b' ');
            let (at, lexis) = (self.at, self.config);
            self.at = match (self.byte(at), self.byte(at + 1)) {
                (b'-', b'-') => self.line_end(at),
                (b'#', _) if lexis.hash_comments => self.line_end(at),
                (b'/', b'/') if lexis.slash_comments => self.line_end(at),
                (b'/', b'*') if lexis.versioned_comments && self.byte(at + 2) == b'!' => {
                    self.scan_while(at + 3, |byte| byte.is_ascii_digit())
                }
                (b'*', b'/') if lexis.versioned_comments && self.byte(at + 2) != b'*' => at + 2,
                (b'/', b'*') => match self.comment_end(at + 2) {
                    Some(end) => end,
                    None => return false,
                },
                (b'{', b'#') => match self.find_end(at + 2, b"#}") {
                    Some(end) => end,
                    None => return false,
                },
                (0x80.., _) if self.unicode_space_length(at) > 0 => {
                    at + self.unicode_space_length(at)
                }
                _ => return true,
            };
        }
    }

    fn comment_end(&self, from: usize) -> Option<usize> {
        if !self.config.nested_comments {
            return self.find_end(from, b"*/");
        }
        let mut at = from;
        let mut depth = 1;
        while depth > 0 {
            at += memchr2(b'*', b'/', &self.bytes[at..])?;
            (at, depth) = match (self.byte(at), self.byte(at + 1)) {
                (b'*', b'/') => (at + 2, depth - 1),
                (b'/', b'*') => (at + 2, depth + 1),
                _ => (at + 1, depth),
            };
        }
        Some(at)
    }

    /// The end of quoted text whose content starts at `at`.
    fn quote_end(&self, mut at: usize, quote: u8, escapes: bool) -> Option<usize> {
        loop {
            at += memchr2(quote, b'\\', self.bytes.get(at..)?)?;
            match self.bytes[at] {
                b'\\' => at += 1 + usize::from(escapes),
                _ if self.byte(at + 1) == quote => at += 2,
                _ => return Some(at + 1),
            }
        }
    }

    fn string_end(&self, at: usize, escapes: bool) -> Option<usize> {
        let quote = self.bytes[at];
        if self.config.triple_quotes && self.bytes[at..].starts_with(&[quote; 3]) {
            return self.find_end(at + 3, &[quote; 3]);
        }
        self.quote_end(at + 1, quote, escapes)
    }

    fn word_end(&self, mut at: usize) -> usize {
        loop {
            at = self.scan_while(at, |byte| IS_WORD_BYTE[usize::from(byte)]);
            at = match self.byte(at) {
                b'$' | b'{' | b'&' if self.template_end(at).is_some() => {
                    self.template_end(at).unwrap_or(at)
                }
                // `end$$` closes a body, or ends a statement under `DELIMITER $$`.
                b'$' if self.byte(at + 1) != b'$' => at + 1,
                0x80.. if self.unicode_space_length(at) == 0 => at + 1,
                byte if self.config.word_parts.as_bytes().contains(&byte) => at + 1,
                _ => return at,
            };
        }
    }

    fn template_end(&self, at: usize) -> Option<usize> {
        let close: &[u8] = match (self.byte(at), self.byte(at + 1)) {
            (b'$', b'{') => b"}",
            (b'{', b'{') => b"}}",
            // sqlcmd's.
            (b'$', b'(') if self.config.colon_commands => b")",
            (b'{', b'a'..=b'z') if self.config.brace_parameters => b"}",
            // Python's `str.format`.
            (b'{', b'a'..=b'z' | b'A'..=b'Z' | b'_') => {
                let end = self.scan_while(at + 1, |byte| IS_WORD_BYTE[usize::from(byte)]);
                return (self.byte(end) == b'}').then_some(end + 1);
            }
            (b'&', b'{') if self.config.bang_commands => b"}",
            (b'&', _) if self.config.ampersand_variables => return self.substitution_end(at),
            _ => return None,
        };
        // A list of the columns that a star leaves out may be long.
        let reach = if self.byte(at + 2) == b'*' { 64_000 } else { 4000 };
        let near = &self.bytes[at..self.bytes.len().min(at + reach)];
        memmem::find(near, close).map(|found| at + found + close.len())
    }

    /// SQL*Plus ends a variable's name with a dot, which is kept where it can only part two names.
    fn substitution_end(&self, at: usize) -> Option<usize> {
        let name = at + 1 + usize::from(self.byte(at + 1) == b'&');
        let end = self.scan_while(name, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
        (end > name).then(|| end + usize::from(self.bytes[end..].starts_with(b"..")))
    }

    /// A word, or a string with a prefix such as `E` or `N`.
    fn word(&self, start: usize) -> (Kind, Option<usize>) {
        let end = self.word_end(start + 1);
        let quoted =
            |at| self.byte(at) == b'\'' || (self.byte(at) == b'"' && self.config.triple_quotes);
        let escapes = self.config.backslash_escapes;
        match self.bytes[start..end] {
            [b'u' | b'U'] if self.byte(end) == b'&' && quoted(end + 1) => {
                (Kind::String, self.string_end(end + 1, false))
            }
            _ if !quoted(end) => (Kind::Word, Some(end)),
            [b'e' | b'E'] => (Kind::String, self.string_end(end, true)),
            [b'q' | b'Q'] | [b'n' | b'N', b'q' | b'Q'] if self.config.q_quotes => {
                let open = self.byte(end + 1);
                let close = b"([{<".iter().position(|&b| b == open).map_or(open, |at| b")]}>"[at]);
                (Kind::String, self.find_end(end + 2, &[close, b'\'']))
            }
            ref prefix if prefix.len() <= 2 && prefix.iter().all(|b| b"nNxXbBrR".contains(b)) => {
                (Kind::String, self.string_end(end, escapes))
            }
            _ => (Kind::Word, Some(end)),
        }
    }

    fn number(&self, start: usize) -> (Kind, Option<usize>) {
        let digits = |at| self.scan_while(at, |byte| byte.is_ascii_digit());
        let is_letter = |at| self.byte(at).is_ascii_alphabetic() || self.byte(at) == b'_';
        if self.byte(start) == b'0' && self.byte(start + 1) | 0x20 == b'x' {
            return (
                Kind::Number,
                Some(self.scan_while(start + 2, |byte| byte.is_ascii_hexdigit())),
            );
        }
        let exponent = |at: usize| {
            let first = at + 1 + usize::from(matches!(self.byte(at + 1), b'+' | b'-'));
            (self.byte(at) | 0x20 == b'e' && self.byte(first).is_ascii_digit())
                .then(|| digits(first))
        };
        let mut end = digits(start);
        while self.byte(end) == b'_' && self.byte(end + 1).is_ascii_digit() {
            end = digits(end + 1);
        }
        let after_dot = start > 0 && self.bytes[start - 1] == b'.';
        if is_letter(end)
            && exponent(end).is_none()
            && (self.config.digits_start_words || after_dot)
        {
            return (Kind::Word, Some(self.word_end(end)));
        }
        let is_path = is_letter(end + 1) && exponent(end + 1).is_none();
        if self.byte(end) == b'.' && !is_path && !matches!(self.byte(end + 1), b'.' | b'`') {
            end = digits(end + 1);
        }
        (Kind::Number, Some(exponent(end).unwrap_or(end)))
    }

    fn dollar(&self, start: usize) -> (Kind, Option<usize>) {
        let tag_end =
            self.scan_while(start + 1, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let is_tag = self.byte(tag_end) == b'$' && !self.byte(start + 1).is_ascii_digit();
        if self.config.dollar_quotes && is_tag {
            (Kind::String, self.find_end(tag_end + 1, &self.bytes[start..=tag_end]))
        } else if tag_end > start + 1 {
            (Kind::Word, Some(tag_end))
        } else {
            (Kind::Symbol(b'$'), Some(start + 1))
        }
    }

    fn scan_lexeme(&self, at: usize) -> (Kind, Option<usize>) {
        let (lexis, next) = (self.config, self.byte(at + 1));
        let ends_value = |byte: u8| byte.is_ascii_alphanumeric() || b"_)]\"`".contains(&byte);
        match self.bytes[at] {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.. => self.word(at),
            b'0'..=b'9' => self.number(at),
            b'.' if next.is_ascii_digit() && (at == 0 || !ends_value(self.bytes[at - 1])) => {
                self.number(at)
            }
            b'\'' => (Kind::String, self.string_end(at, lexis.backslash_escapes)),
            b'"' if lexis.double_quoted_strings => (Kind::String, self.string_end(at, true)),
            quote @ (b'"' | b'`') => (Kind::Quoted, self.quote_end(at + 1, quote, false)),
            b'[' if lexis.bracket_names => (Kind::Quoted, self.quote_end(at + 1, b']', false)),
            b'$' | b'{' if self.template_end(at).is_some() => {
                (Kind::Template, Some(self.word_end(at)))
            }
            b'$' => self.dollar(at),
            // psql's `:name`, where a slice's colon cannot stand.
            b':' if lexis.backslash_commands
                && next.is_ascii_alphabetic()
                && at > 0
                && self.bytes[at - 1] <= b' ' =>
            {
                (Kind::Template, Some(self.word_end(at + 1)))
            }
            b':' if lexis.colon_variables
                && (next.is_ascii_alphanumeric() || next == b'_')
                && (at == 0 || !(ends_value(self.bytes[at - 1]) || self.bytes[at - 1] == b':')) =>
            {
                (Kind::Word, Some(self.word_end(at + 1)))
            }
            b'&' if self.template_end(at).is_some() => (Kind::Template, Some(self.word_end(at))),
            b'@' if lexis.stages => (
                Kind::Word,
                Some(self.scan_while(at, |byte| byte > b' ' && !b"(),;".contains(&byte))),
            ),
            byte if lexis.word_starts.as_bytes().contains(&byte)
                && (next.is_ascii_alphanumeric() || next == b'_' || next == byte) =>
            {
                (Kind::Word, Some(self.word_end(at + 2)))
            }
            byte => (Kind::Symbol(byte), Some(at + 1)),
        }
    }
}

const IS_WORD_BYTE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

impl Iterator for Lexer<'_> {
    type Item = Lexeme;

    #[inline]
    fn next(&mut self) -> Option<Lexeme> {
        // Most lexemes are punctuation or plain words, which no dialect reads otherwise.
        let start = self.scan_while(self.at, |byte| byte <= b' ');
        let (kind, end) = match *self.bytes.get(start).unwrap_or(&0) {
            byte @ (b',' | b'(' | b')' | b'=') => (Kind::Symbol(byte), start + 1),
            b'a'..=b'z' | b'A'..=b'Z'
                if let end = self.scan_while(start + 1, |byte| IS_WORD_BYTE[usize::from(byte)])
                    && matches!(self.byte(end), b' ' | b'\n' | b',' | b'(' | b')' | b'.') =>
            {
                (Kind::Word, end)
            }
            _ => {
                self.at = start;
                return self.next_slow();
            }
        };
        self.at = end;
        Some(Lexeme { kind, start: start as u32, end: end as u32 })
    }
}

impl Lexer<'_> {
    fn next_slow(&mut self) -> Option<Lexeme> {
        let closed = self.skip_trivia();
        let start = self.at;
        if start >= self.bytes.len() {
            return None;
        }
        let (kind, end) = match closed.then(|| self.scan_lexeme(start)) {
            Some((kind, Some(end))) => (kind, end),
            _ => (Kind::Unclosed, self.bytes.len()),
        };
        self.at = end;
        Some(Lexeme { kind, start: start as u32, end: end as u32 })
    }
}

/// The length of the `$tag$` that a string starts with.
pub fn dollar_tag_length(text: &str) -> Option<usize> {
    Some(text.strip_prefix('$')?.find('$')? + 2)
}
