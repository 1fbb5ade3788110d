//! Quotes SQL for the ledger: on one line, without comments, secrets or data.

use std::fmt::{self, Display, Write};

use super::dialect::Dialect;
use super::lex::{Kind, Lexeme, Lexer};
use crate::ledger::Text;
use crate::limits;
use crate::text::secrets;

/// Whether the literals of an expression are logic, or may be somebody's data.
#[derive(Clone, Copy, PartialEq)]
pub enum Literals {
    Shown,
    Hidden,
}

/// Prints no more of a tree than will be quoted.
pub fn of_tree(tree: &dyn Display, dialect: &Dialect, literals: Literals) -> Text {
    struct Bounded(String);
    impl Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let room = (limits::EXPRESSION_CHARS * 4).saturating_sub(self.0.len());
            self.0.push_str(&text[..text.floor_char_boundary(room)]);
            if text.len() > room { Err(fmt::Error) } else { Ok(()) }
        }
    }
    let mut printed = Bounded(String::with_capacity(128));
    let cut = write!(printed, "{tree}").is_err();
    let Bounded(mut sql) = printed;
    // sqlparser prints a quote as it is after a backslash, so nothing says where that string ends.
    let is_unclear = sql.contains("\\'") || sql.contains("\\\"");
    if let Some(quote) = sql.find(['\'', '"']).filter(|_| is_unclear) {
        sql.replace_range(quote.., "'…'…");
    } else if cut {
        sql.push('…');
    }
    // What was cut off may name a secret.
    let literals = if cut { Literals::Hidden } else { literals };
    if sql.len() <= limits::EXPRESSION_CHARS && !may_hold_literal(sql.as_bytes()) {
        return sql.into();
    }
    let lexemes: Vec<_> = Lexer::new(&sql, 0..sql.len(), &dialect.lexis).collect();
    of_lexemes(&sql, &lexemes, dialect, literals)
}

/// A digit inside a name, as in `amount_2`, does not start a literal.
fn may_hold_literal(sql: &[u8]) -> bool {
    let starts_number = |pair: &[u8]| {
        pair[1].is_ascii_digit() && !pair[0].is_ascii_alphanumeric() && pair[0] != b'_'
    };
    memchr::memchr3(b'\'', b'"', b'$', sql).is_some()
        || sql.first().is_some_and(u8::is_ascii_digit)
        || sql.windows(2).any(starts_number)
}

pub fn of_lexemes(sql: &str, lexemes: &[Lexeme], dialect: &Dialect, literals: Literals) -> Text {
    let is_name = |lexeme: &&Lexeme| matches!(lexeme.kind, Kind::Word | Kind::Quoted);
    let hide = std::cell::LazyCell::new(|| {
        literals == Literals::Hidden
            || lexemes.iter().filter(is_name).any(|name| dialect.is_sensitive(name.text(sql)))
    });
    let mut text = String::with_capacity(sql.len().min(limits::EXPRESSION_CHARS));
    for (index, lexeme) in lexemes.iter().enumerate() {
        if index > 0 && lexemes[index - 1].end < lexeme.start {
            text.push(' ');
        }
        text.push_str(match (lexeme.kind, lexeme.text(sql)) {
            (Kind::String, "''") => "''",
            (Kind::String | Kind::Unclosed, text) if *hide || secrets::holds_credentials(text) => {
                "'…'"
            }
            (Kind::Number, digits) if digits.len() > secrets::SHOWN_DIGITS && *hide => "…",
            (_, written) => written,
        });
        if text.len() > limits::EXPRESSION_CHARS
            && let Some((end, _)) = text.char_indices().nth(limits::EXPRESSION_CHARS)
        {
            text.replace_range(end.., "…");
            break;
        }
    }
    if text.bytes().any(|byte| byte < b' ') {
        text.replace(['\n', '\r', '\t'], " ").into()
    } else {
        text.into()
    }
}
