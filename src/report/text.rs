//! Styled text and aligned tables for a terminal. Control characters from the repository are replaced.

use std::borrow::Cow;
use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use crate::ledger::Class;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default();

/// A column is padded to its widest cell, but no further than this.
const MAX_COLUMN_WIDTH: usize = 64;

pub fn class_style(class: Class) -> Style {
    match class {
        Class::Verified | Class::Observed => AnsiColor::Green.on_default(),
        Class::Declared => AnsiColor::Cyan.on_default(),
        Class::Inferred => WARN,
        Class::Unknown => AnsiColor::Red.on_default(),
    }
}

/// Replaces control characters, and those that reorder text.
pub fn sanitize(text: &str) -> Cow<'_, str> {
    let is_harmful =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_harmful) {
        return text.into();
    }
    let tame = |c: char| {
        if !is_harmful(c) {
            c
        } else if c.is_whitespace() {
            ' '
        } else {
            '\u{fffd}'
        }
    };
    text.chars().map(tame).collect()
}

pub type Cell = (Style, String);

pub struct Page {
    text: String,
    colour: bool,
    /// Rows that wait to be aligned with those that follow.
    table: Vec<Vec<Cell>>,
}

impl Page {
    pub fn new(colour: bool) -> Self {
        Self { text: String::new(), colour, table: Vec::new() }
    }

    pub fn finish(mut self) -> String {
        self.flush();
        self.text
    }

    pub fn line(&mut self, style: Style, text: &str) {
        self.spans(&[(style, text)]);
    }

    pub fn spans(&mut self, spans: &[(Style, &str)]) {
        self.flush();
        for (style, text) in spans {
            self.write(*style, text);
        }
        self.text.push('\n');
    }

    /// Writes the first `most` items, or every item with `all`, and says how many are left out.
    pub fn list<T>(
        &mut self,
        items: &[T],
        (most, all): (usize, bool),
        mut write: impl FnMut(&mut Self, &T),
    ) {
        let shown = if all || items.len() <= most + 1 { items.len() } else { most };
        for item in &items[..shown] {
            write(self, item);
        }
        if shown < items.len() {
            self.line(
                DIM,
                &format!(
                    "  … {} more, which --all shows",
                    super::phrases::thousands(items.len() - shown)
                ),
            );
        }
    }

    /// An empty line, unless the page starts here or has just had one.
    pub fn blank_line(&mut self) {
        self.flush();
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// A row of a table. Its last cell is not padded, and so does not widen its column.
    pub fn row(&mut self, cells: Vec<Cell>) {
        self.table.push(cells);
    }

    fn write(&mut self, style: Style, text: &str) {
        let style = if self.colour { style } else { PLAIN };
        let _ = write!(self.text, "{style}{}{style:#}", sanitize(text));
    }

    fn flush(&mut self) {
        let table = std::mem::take(&mut self.table);
        let mut widths = Vec::new();
        for row in &table {
            widths.resize(widths.len().max(row.len()), 0);
            for (width, (_, text)) in widths.iter_mut().zip(&row[..row.len().saturating_sub(1)]) {
                *width = text.width().min(MAX_COLUMN_WIDTH).max(*width);
            }
        }
        for row in &table {
            // A cell that overflows borrows from the padding of those after it.
            let (mut due, mut used) = (0, 0);
            for ((style, text), width) in row.iter().zip(&widths) {
                if !text.is_empty() {
                    let padding =
                        if due == 0 { 0 } else { usize::saturating_sub(due, used).max(2) };
                    self.text.extend(std::iter::repeat_n(' ', padding));
                    self.write(*style, text);
                    used += padding + text.width();
                }
                due += if *width == 0 { 0 } else { width + 2 };
            }
            self.text.push('\n');
        }
    }
}
