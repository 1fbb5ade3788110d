//! Finds where each statement starts and ends, so that a bad one does not affect the others.

use std::ops::Range;

use memchr::memmem;

use super::dialect::Dialect;
use super::lex::{Kind, Lexeme, Lexer};
use super::session::Include;

/// One statement, without its terminator.
pub struct StatementSpan {
    pub range: Range<usize>,
    /// No terminator separates the statement from the previous one, as in `CREATE SCHEMA s CREATE
    /// TABLE …`.
    pub joined: bool,
    /// A batch separator precedes the statement, which closes any open block.
    pub starts_batch: bool,
    pub kind: SpanKind,
    /// It stands between the client's `\if` and `\endif`.
    pub is_conditional: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SpanKind {
    Statement,
    /// A command that runs another file.
    Include,
    /// What a COPY takes for its rows, because their end mark is missing.
    EndlessRows,
}

pub fn split(sql: &str, dialect: &Dialect) -> Vec<StatementSpan> {
    let mut spans = split_script(sql, dialect);
    spans.retain(|span| span.kind == SpanKind::Statement);
    spans
}

/// The statements, and what else matters where a command-line client runs them.
pub fn split_script(sql: &str, dialect: &Dialect) -> Vec<StatementSpan> {
    let mut splitter = Splitter::new(sql, dialect, false);
    if !splitter.run() {
        splitter = Splitter::new(sql, dialect, true);
        splitter.run();
    }
    splitter.spans
}

/// Words after which a statement's keyword is still part of the statement before.
const CONTINUATION_WORDS: &[&str] = &[
    "on", "for", "do", "key", "then", "of", "or", "before", "after", "as", "instead", "also",
    "show", "grant", "revoke", "deny", "explain", "analyze",
];
/// Statements that end, even without a terminator, at a line that starts with a statement's
/// keyword.
const INTERRUPTIBLE: &[&str] = &[
    "create", "alter", "drop", "insert", "update", "delete", "select", "set", "use", "print",
    "truncate", "commit", "comment",
];
/// How many quotes that never close are stepped over in one file. Each costs a search to its end.
const MAX_RECOVERIES: usize = 50;

struct Splitter<'a> {
    sql: &'a str,
    dialect: &'a Dialect,
    lexer: Lexer<'a>,
    /// Some quote is not closed, so no string is trusted to run past the end of a statement.
    is_recovering: bool,
    delimiter: Option<&'a str>,
    spans: Vec<StatementSpan>,
    open: Option<OpenStatement>,
    joined: bool,
    starts_batch: bool,
    /// How many of the client's `\if`s are open.
    conditions: usize,
}

/// The statement that is being read.
struct OpenStatement {
    first: Lexeme,
    last: Lexeme,
    count: usize,
    brackets: u32,
    /// Whether the statement contains other statements. `None` until its kind is known.
    routine: Option<bool>,
    blocks: u32,
    /// A DECLARE has been read, and its BEGIN has not.
    is_declaring: bool,
    /// A CREATE RULE, whose statements are in brackets.
    is_rule: bool,
    from_stdin: bool,
}

impl<'a> Splitter<'a> {
    fn new(sql: &'a str, dialect: &'a Dialect, is_recovering: bool) -> Self {
        let lexer = Lexer::new(sql, 0..sql.len(), &dialect.lexis);
        Self {
            sql,
            dialect,
            lexer,
            is_recovering,
            delimiter: None,
            spans: Vec::new(),
            open: None,
            joined: false,
            starts_batch: false,
            conditions: 0,
        }
    }

    /// Returns false at an unclosed quote, unless already recovering.
    fn run(&mut self) -> bool {
        let mut recoveries = 0;
        while let Some(mut lexeme) = self.lexer.next() {
            if lexeme.kind == Kind::Unclosed && !self.is_recovering {
                return false;
            }
            if self.is_recovering
                && recoveries < MAX_RECOVERIES
                && let Some(end) = self.runaway_end(lexeme)
            {
                recoveries += 1;
                (lexeme.end, self.lexer.at) = (end as u32, end);
            }
            if self.is_terminator(lexeme) {
                self.close(false);
            } else if !self.take_include(lexeme) && !self.skip_command(lexeme) {
                self.push_lexeme(lexeme);
            }
        }
        self.close(false);
        true
    }

    /// The likely end of the statement, if this lexeme is an unbalanced quote that runs past it.
    fn runaway_end(&self, lexeme: Lexeme) -> Option<usize> {
        let text = lexeme.text(self.sql);
        if !matches!(lexeme.kind, Kind::Unclosed | Kind::String | Kind::Quoted)
            || (text.starts_with('$') && lexeme.kind == Kind::String)
        {
            return None;
        }
        let ends_line =
            |at: &usize| text[at + 1..].trim_start_matches([' ', '\t', '\r']).starts_with('\n');
        let end = text.match_indices(';').map(|(at, _)| at).find(ends_line)?;
        Some(lexeme.start as usize + end)
    }

    fn starts_line(&self, lexeme: Lexeme) -> bool {
        let before = self.sql[..lexeme.start as usize].trim_end_matches([' ', '\t']);
        before.is_empty() || before.ends_with('\n')
    }

    fn rest_of_line(&self, lexeme: Lexeme) -> &'a str {
        &self.sql[lexeme.end as usize..self.lexer.line_end(lexeme.end as usize)]
    }

    fn is_terminator(&mut self, lexeme: Lexeme) -> bool {
        if let Some(delimiter) = self.delimiter {
            let found = self.sql[lexeme.start as usize..].starts_with(delimiter);
            if found {
                self.lexer.at = lexeme.start as usize + delimiter.len();
            }
            return found;
        }
        let batches = self.dialect.lexis.batch_separator.as_deref();
        if lexeme.kind == Kind::Symbol(b';') {
            let inside = |open: &OpenStatement| {
                open.routine == Some(true)
                    && (batches.is_some()
                        || open.blocks > 0
                        || open.is_declaring
                        || open.brackets > 0 && open.is_rule)
            };
            return !self.open.as_ref().is_some_and(inside);
        }
        let separates = batches
            .is_some_and(|word| lexeme.text(self.sql).eq_ignore_ascii_case(word))
            && self.starts_line(lexeme)
            && {
                let rest = self.rest_of_line(lexeme).split("--").next().unwrap_or_default().trim();
                let count = lexeme.kind == Kind::Word && rest.bytes().all(|b| b.is_ascii_digit());
                count || rest.is_empty() || rest == ";"
            };
        if separates {
            self.lexer.at = self.lexer.line_end(self.lexer.at);
            self.close(false);
            self.starts_batch = true;
        }
        separates
    }

    fn take_include(&mut self, lexeme: Lexeme) -> bool {
        let start = lexeme.start as usize;
        // Where statements need no terminator, the command ends the one before it.
        let may_start = self.open.as_ref().is_none_or(|open| {
            lexeme.kind == Kind::Symbol(b':')
                && self.dialect.lexis.colon_commands
                && open.routine == Some(false)
                && self.starts_line(lexeme)
        });
        let starts_alike = |command: &String| {
            let text = self.sql.as_bytes().get(start..start + command.len());
            text.is_some_and(|text| text.eq_ignore_ascii_case(command.as_bytes()))
        };
        if !may_start || !self.dialect.session.includes.iter().any(starts_alike) {
            return false;
        }
        let line = start..self.lexer.line_end(start);
        if Include::path_in(&self.sql[line.clone()], self.dialect).is_none() {
            return false;
        }
        self.close(false);
        self.lexer.at = line.end;
        self.push_span(line, SpanKind::Include);
        true
    }

    fn push_span(&mut self, range: Range<usize>, kind: SpanKind) {
        let (joined, starts_batch) = (self.joined, std::mem::take(&mut self.starts_batch));
        let is_conditional = self.conditions > 0;
        self.spans.push(StatementSpan { range, joined, starts_batch, kind, is_conditional });
    }

    /// Steps over a line that is meant for the command-line client.
    fn skip_command(&mut self, lexeme: Lexeme) -> bool {
        let lexis = &self.dialect.lexis;
        let between = self.open.is_none();
        let is_command = match lexeme.kind {
            Kind::Symbol(b'\\') => lexis.backslash_commands || between,
            Kind::Symbol(b'.') => between && lexis.dot_commands,
            Kind::Symbol(b':') => between && lexis.colon_commands,
            Kind::Symbol(b'!') => between && lexis.bang_commands,
            Kind::Symbol(b'@') => between && lexis.at_commands,
            Kind::Word if between && lexeme.is(self.sql, "delimiter") => {
                let word = self.rest_of_line(lexeme).split_whitespace().next();
                self.delimiter = word.filter(|word| *word != ";");
                true
            }
            Kind::Word => between && lexis.client_commands.has(lexeme.text(self.sql)),
            _ => false,
        };
        if !is_command {
            return false;
        }
        let line = self.rest_of_line(lexeme).to_ascii_lowercase();
        self.lexer.at = self.lexer.line_end(self.lexer.at);
        if lexeme.kind == Kind::Symbol(b'\\') {
            self.conditions += usize::from(line.starts_with("if "));
            self.conditions -= usize::from(line.starts_with("endif") && self.conditions > 0);
            // `\g` and its variants send the statement, and `\copy` is a statement itself.
            if line.starts_with('g') || line.starts_with("copy") {
                self.close(false);
            }
            if line.starts_with("copy") {
                self.push_span(lexeme.end as usize..self.lexer.at, SpanKind::Statement);
                if line.contains("from stdin") {
                    self.skip_rows();
                }
            }
        }
        true
    }

    fn push_lexeme(&mut self, lexeme: Lexeme) {
        if lexeme.kind == Kind::Word && self.interrupts(lexeme) {
            self.close(true);
        }
        let (sql, statements) = (self.sql, &self.dialect.statements);
        let ahead = |lexer: &Lexer| lexer.clone().next();
        let open = self.open.get_or_insert(OpenStatement {
            first: lexeme,
            last: lexeme,
            count: 0,
            brackets: 0,
            routine: None,
            blocks: 0,
            is_declaring: false,
            is_rule: false,
            from_stdin: false,
        });
        if open.routine == Some(false) && lexeme.is(sql, "function") && open.last.is(sql, "with") {
            open.routine = Some(true);
        }
        match lexeme.kind {
            Kind::Symbol(b'(') => open.brackets += 1,
            Kind::Symbol(b')') => open.brackets = open.brackets.saturating_sub(1),
            Kind::Word if open.routine == Some(true) => {
                let is_before =
                    |words: &[&str]| ahead(&self.lexer).is_some_and(|next| next.is_any(sql, words));
                let is_transaction = || {
                    is_before(&["transaction", "work", "name"])
                        || ahead(&self.lexer).is_some_and(|next| next.kind == Kind::Symbol(b';'))
                };
                if open.last.kind == Kind::Symbol(b'.') {
                } else if lexeme.is(sql, "declare") && open.blocks == 0 {
                    open.is_declaring = true;
                } else if lexeme.is(sql, "begin") && !is_transaction() {
                    (open.blocks, open.is_declaring) = (open.blocks + 1, false);
                } else if lexeme.is(sql, "case") && !open.last.is(sql, "end") {
                    open.blocks += 1;
                } else if lexeme.is(sql, "end")
                    && !is_before(&["if", "loop", "while", "repeat", "for"])
                {
                    open.blocks = open.blocks.saturating_sub(1);
                }
            }
            Kind::Word if open.routine.is_none() => {
                let word = lexeme.text(sql);
                let is_block = self.dialect.lexis.anonymous_blocks
                    && lexeme.is_any(sql, &["begin", "declare"]);
                // `DEFINER = name@host` may stand before the kind of object.
                let is_account = matches!(open.last.kind, Kind::Symbol(_)) || word.starts_with('@');
                open.is_rule = lexeme.is(sql, "rule");
                open.routine = match open.count {
                    0 if lexeme.is_any(sql, &["create", "alter"]) => None,
                    0 => Some(is_block),
                    _ if statements.routines.has(word) => Some(true),
                    _ if lexeme.is(sql, "type")
                        && ahead(&self.lexer).is_some_and(|next| next.is(sql, "body")) =>
                    {
                        Some(true)
                    }
                    _ if statements.modifiers.has(word)
                        || lexeme.is(sql, "definer")
                        || is_account =>
                    {
                        None
                    }
                    _ => Some(false),
                };
            }
            Kind::Word => open.from_stdin |= lexeme.is(sql, "stdin") && open.last.is(sql, "from"),
            _ => {}
        }
        (open.last, open.count) = (lexeme, open.count + 1);
    }

    /// Whether this word starts a new statement although no terminator came before it.
    fn interrupts(&self, word: Lexeme) -> bool {
        let sql = self.sql;
        let Some(open) = self.open.as_ref().filter(|o| o.brackets == 0 && o.routine == Some(false))
        else {
            return false;
        };
        if !word.is_any(
            sql,
            &["create", "insert", "update", "merge", "alter", "drop", "delete", "rename"],
        ) || open.last.is_any(sql, CONTINUATION_WORDS)
            || matches!(open.last.kind, Kind::Symbol(b',' | b'.' | b'=' | b':'))
        {
            return false;
        }
        let mut ahead = self.lexer.clone();
        let Some(next) = ahead.next().filter(|next| !matches!(next.kind, Kind::Symbol(_))) else {
            return false;
        };
        let names_object = next.is_any(sql, &["table", "view"]);
        // Procedural code finds the ends of its own statements.
        let is_control = !open.first.is_any(sql, INTERRUPTIBLE) && self.dialect.scripting.anywhere;
        if word.is(sql, "create") {
            return (names_object || self.starts_line(word)) && !is_control;
        }
        if self.dialect.scripting.bare_statements {
            return false;
        }
        let is_statement = if word.is_any(sql, &["alter", "drop", "rename"]) {
            names_object
        } else if word.is(sql, "delete") {
            next.is(sql, "from")
        } else {
            !open.first.is(sql, "alter") || next.is(sql, "into")
        };
        is_statement && self.starts_line(word) && open.first.is_any(sql, INTERRUPTIBLE)
    }

    fn close(&mut self, next_is_joined: bool) {
        if let Some(open) = self.open.take() {
            self.push_span(open.first.start as usize..open.last.end as usize, SpanKind::Statement);
            if open.from_stdin && open.first.is(self.sql, "copy") {
                self.skip_rows();
            }
        }
        self.joined = next_is_joined;
    }

    /// Steps over the data that follows `COPY … FROM STDIN`, up to a line that holds only `\.`.
    fn skip_rows(&mut self) {
        let rest = &self.sql.as_bytes()[self.lexer.at..];
        let ends = |&at: &usize| matches!(rest.get(at + 3), None | Some(b'\n' | b'\r' | b' '));
        let end = memmem::find_iter(rest, b"\n\\.").find(ends).map(|at| at + 3);
        let start = self.lexer.at;
        self.lexer.at += end.unwrap_or(rest.len());
        let rows = &self.sql[start..self.lexer.at];
        // The mark that was found may be that of a later COPY.
        let is_copy = |at: usize| {
            let line = rows[at + 1..].lines().next().unwrap_or_default().to_ascii_lowercase();
            line.contains(" from stdin") && !line.contains('\t')
        };
        let has_copy = || {
            let starts = ["\nCOPY ", "\ncopy ", "\n\\copy "];
            starts.iter().any(|start| memmem::find_iter(rows.as_bytes(), start).any(is_copy))
        };
        let blank = rows.len() - rows.trim_start().len();
        if blank < rows.len() && (end.is_none() || has_copy()) {
            self.push_span(start + blank..self.lexer.at, SpanKind::EndlessRows);
        }
    }
}
