//! Styled text and aligned tables for a terminal. Control characters from the repository are replaced.

use std::borrow::Cow;
use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::table;
pub use super::table::Cell;
use crate::ledger::Class;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default();

/// How many columns an answer takes, unless it is asked for whole.
const WIDTH: usize = 120;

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

pub struct Page {
    text: String,
    colour: bool,
    /// Longer lines are wrapped, and longer rows are cut.
    width: Option<usize>,
    /// Rows that wait to be aligned with those that follow.
    table: Vec<Vec<Cell>>,
}

impl Page {
    pub fn new(colour: bool) -> Self {
        Self { text: String::new(), colour, width: None, table: Vec::new() }
    }

    /// Keeps what follows within a terminal's width, unless all is asked for.
    pub fn fit_unless(&mut self, all: bool) {
        self.width = (!all).then_some(WIDTH);
    }

    pub fn finish(mut self) -> String {
        self.flush();
        self.text
    }

    pub fn line(&mut self, style: Style, text: &str) {
        self.spans(&[(style, text)]);
    }

    /// A line that is to be copied, and so is never wrapped.
    pub fn verbatim(&mut self, text: &str) {
        self.flush();
        self.write(PLAIN, text);
        self.text.push('\n');
    }

    pub fn spans(&mut self, spans: &[(Style, &str)]) {
        self.flush();
        let indent = 2 + spans
            .first()
            .map_or(0, |(_, text)| text.len() - text.trim_start_matches(' ').len());
        let mut used = 0;
        for (style, text) in spans {
            let (mut start, mut end) = (0, 0);
            for word in text.split_inclusive(' ') {
                if used > indent
                    && self.width.is_some_and(|width| used + word.trim_end().width() > width)
                {
                    self.write(*style, text[start..end].trim_end());
                    self.text.truncate(self.text.trim_end_matches(' ').len());
                    _ = write!(self.text, "\n{:indent$}", "");
                    (start, used) = (end, indent);
                }
                end += word.len();
                used += word.width();
            }
            self.write(*style, &text[start..]);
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
        for row in table::layout(std::mem::take(&mut self.table), self.width) {
            for (spaces, (style, text)) in row {
                self.text.extend(std::iter::repeat_n(' ', spaces));
                self.write(style, &text);
            }
            self.text.push('\n');
        }
    }
}
