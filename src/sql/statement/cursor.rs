//! A forgiving reader of lexemes, for the statements that we parse ourselves.

use std::ops::Range;

use crate::catalog::{Name, TableName};
use crate::ledger::{Position, Text};
use crate::sql::excerpt;
use crate::sql::lex::{Kind, Lexeme};
use crate::sql::{Code, Problem, parse};

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub code: &'a Code<'a>,
    pub rest: &'a [Lexeme],
    /// Where the text ends, for when no lexeme is left to point at.
    end: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(code: &'a Code<'a>, lexemes: &'a [Lexeme]) -> Self {
        Self { code, rest: lexemes, end: lexemes.last().map_or(0, |last| last.start as usize) }
    }

    fn with_lexemes(&self, lexemes: &'a [Lexeme]) -> Self {
        Self {
            rest: lexemes,
            end: lexemes.last().map_or(self.offset(), |last| last.start as usize),
            ..*self
        }
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn offset(&self) -> usize {
        self.rest.first().map_or(self.end, |next| next.start as usize)
    }

    pub fn position(&self) -> Position {
        self.code.locator.position(self.offset())
    }

    /// The bytes that are left.
    pub fn range(&self) -> Range<usize> {
        self.offset()..self.rest.last().map_or(self.end, |last| last.end as usize)
    }

    pub fn unexpected(&self) -> Problem {
        parse::unexpected(self.code, self.rest, self.offset())
    }

    pub fn kind(&self) -> Option<Kind> {
        self.rest.first().map(|next| next.kind)
    }

    /// The next lexeme's text if it is an unquoted word, or else nothing.
    pub fn word(&self) -> &'a str {
        self.rest
            .first()
            .filter(|next| next.kind == Kind::Word)
            .map_or("", |w| w.text(self.code.sql))
    }

    /// Whether these words, parted by spaces, come next.
    pub fn at(&self, phrase: &str) -> bool {
        let mut ahead = *self;
        ahead.eat(phrase)
    }

    pub fn at_any(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.at(phrase))
    }

    pub fn eat(&mut self, phrase: &str) -> bool {
        let starts_alike = |next: &Lexeme| {
            self.code.sql.as_bytes()[next.start as usize] | 0x20
                == phrase.bytes().next().unwrap_or(0) | 0x20
        };
        if !self.rest.first().is_some_and(starts_alike) {
            return false;
        }
        let mut rest = self.rest.iter();
        let found = phrase
            .split(' ')
            .all(|word| rest.next().is_some_and(|next| next.is(self.code.sql, word)));
        if found {
            self.rest = rest.as_slice();
        }
        found
    }

    pub fn eat_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.eat(phrase))
    }

    pub fn at_symbol(&self, symbol: u8) -> bool {
        self.kind() == Some(Kind::Symbol(symbol))
    }

    pub fn eat_symbol(&mut self, symbol: u8) -> bool {
        let found = self.at_symbol(symbol);
        if found {
            self.advance();
        }
        found
    }

    pub fn advance(&mut self) {
        self.rest = self.rest.get(1..).unwrap_or_default();
    }

    /// Steps over one lexeme, or one bracketed group.
    pub fn skip(&mut self) {
        if self.group().is_none() {
            self.advance();
        }
    }

    /// Takes a bracketed group, and gives what is inside it.
    pub fn group(&mut self) -> Option<Self> {
        let Some(Kind::Symbol(open @ (b'(' | b'[' | b'{'))) = self.kind() else { return None };
        let close = match open {
            b'(' => b')',
            b'[' => b']',
            _ => b'}',
        };
        let mut depth = 0;
        let end = self.rest.iter().position(|lexeme| {
            depth += i32::from(lexeme.kind == Kind::Symbol(open))
                - i32::from(lexeme.kind == Kind::Symbol(close));
            depth == 0
        })?;
        let inside = self.with_lexemes(&self.rest[1..end]);
        self.rest = &self.rest[end + 1..];
        Some(inside)
    }

    /// Takes everything up to the first place outside brackets where `stop` holds.
    pub fn until(&mut self, mut stop: impl FnMut(&Self) -> bool) -> Self {
        let start = *self;
        while !self.is_done() && !stop(self) {
            self.skip();
        }
        start.up_to(self)
    }

    /// The lexemes between this cursor and a later copy of it.
    pub fn up_to(self, later: &Self) -> Self {
        self.with_lexemes(&self.rest[..self.rest.len() - later.rest.len()])
    }

    /// Takes the next `count` lexemes.
    pub fn take(&mut self, count: usize) -> Self {
        let taken = self.with_lexemes(&self.rest[..count.min(self.rest.len())]);
        self.rest = &self.rest[taken.rest.len()..];
        taken
    }

    /// The same cursor, one lexeme on.
    pub fn after(mut self) -> Self {
        self.advance();
        self
    }

    /// Takes all up to one of these words, outside brackets and CASE.
    pub fn until_word(&mut self, words: &[&str]) -> Self {
        let mut depth = 0;
        self.until(|at| {
            depth += i32::from(at.at("case"));
            let stops = at.at_symbol(b';') || (depth == 0 && at.at_any(words));
            depth -= i32::from(at.at("end") && depth > 0);
            stops
        })
    }

    /// Steps over this punctuation, of one character or several.
    pub fn eat_operator(&mut self, sign: &str) -> bool {
        let mut ahead = *self;
        let found = sign.bytes().all(|byte| ahead.eat_symbol(byte));
        if found {
            *self = ahead;
        }
        found
    }

    /// As `until`, but never stops inside `struct<a int, key int>`.
    pub fn until_past_type(&mut self, stop: impl Fn(&Self) -> bool) -> Self {
        let mut angles = 0;
        let mut generic = false;
        self.until(|at| {
            match at.kind() {
                Some(Kind::Symbol(b'<')) if generic => angles += 1,
                Some(Kind::Symbol(b'>')) if angles > 0 => angles -= 1,
                _ => {}
            }
            generic = at.at_any(&["struct", "array", "map", "row", "uniontype", "range"]);
            angles == 0 && stop(at)
        })
    }

    /// The parts between commas.
    pub fn items(mut self) -> Vec<Self> {
        let mut items = Vec::new();
        while !self.is_done() {
            items.push(self.until_past_type(|at| at.at_symbol(b',')));
            self.advance();
        }
        items.retain(|item| !item.is_done());
        items
    }

    /// Drops a phrase from the end.
    pub fn trim_end(&mut self, phrase: &str) -> bool {
        let Some(start) = self.rest.len().checked_sub(phrase.split(' ').count()) else {
            return false;
        };
        let found = self.with_lexemes(&self.rest[start..]).at(phrase);
        if found {
            self.rest = &self.rest[..start];
        }
        found
    }

    pub fn string(&mut self) -> Option<String> {
        let next = self.rest.first().filter(|next| next.kind == Kind::String)?;
        self.advance();
        Some(next.content(self.code.sql))
    }

    pub fn name(&mut self) -> Option<Name> {
        let (next, Code { sql, dialect, .. }) = (self.rest.first()?, self.code);
        let name = match next.kind {
            Kind::Word | Kind::Template => dialect.identifier(next.text(sql), false),
            // SQLite and MySQL take a string where a name is expected.
            Kind::Quoted | Kind::String => dialect.identifier(&next.content(sql), true),
            _ => return None,
        };
        self.advance();
        Some(name)
    }

    pub fn table_name(&mut self) -> Option<TableName> {
        if self.at("identifier")
            && self.code.dialect.words.rewrites.has("named_by_string")
            && let mut after = self.after()
            && let Some(mut inside) = after.group()
        {
            let text = inside.string().filter(|text| inside.is_done() && !text.contains('('))?;
            *self = after;
            return super::table_name(&Code { sql: &text, ..*self.code });
        }
        let mut parts = Vec::new();
        loop {
            let first = *self.rest.first()?;
            let mut part = self.name()?;
            if self.code.dialect.dashed_paths && first.kind != Kind::Quoted && self.at_symbol(b'-')
            {
                let mut end = first.end;
                while self.rest.first().is_some_and(|next| next.start == end)
                    && !self.at_symbol(b'.')
                    && !self.at_symbol(b'(')
                {
                    end = self.rest[0].end;
                    self.advance();
                }
                part = Name::new(&self.code.sql[first.start as usize..end as usize]);
            }
            self.code.dialect.push_path(&mut parts, part);
            if !self.eat_symbol(b'.') {
                return TableName::new(parts);
            }
            // `db..table` leaves the schema to its default.
            if self.eat_symbol(b'.') {
                parts.extend(self.code.dialect.default_schema());
            }
        }
    }

    /// The first name of each item of a bracketed list.
    pub fn names(&mut self) -> Vec<Name> {
        let items = self.group().map(Self::items).unwrap_or_default();
        items.into_iter().filter_map(|mut item| item.name()).collect()
    }

    /// The remaining text, redacted for display.
    pub fn excerpt(&self) -> Text {
        excerpt::of_lexemes(self.code.sql, self.rest)
    }

    /// Whether any of these words stands anywhere in what is left.
    pub fn contains_any(&self, words: &[&str]) -> bool {
        self.rest.iter().any(|lexeme| lexeme.is_any(self.code.sql, words))
    }
}
