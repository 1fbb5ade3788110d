//! Quotes SQL for the ledger: on one line and without comments. It hides the literals that their
//! place in a statement shows to be data or keys. `ledger::redact` judges all the others by their kind.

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
    if sql.len() <= limits::EXPRESSION_CHARS && !secrets::may_hold_literal(&sql) {
        return sql.into();
    }
    let lexemes: Vec<_> = Lexer::new(&sql, 0..sql.len(), &dialect.lexis).collect();
    let is_sensitive = |lexeme: &Lexeme| {
        matches!(lexeme.kind, Kind::Word | Kind::Quoted) && dialect.is_sensitive(lexeme.text(&sql))
    };
    print(
        &sql,
        &lexemes,
        if lexemes.iter().any(is_sensitive) { Literals::Hidden } else { literals },
    )
}

/// For a default or a check. The ledger hides its literals later, when it has noted them for comparing.
pub fn of_lexemes(sql: &str, lexemes: &[Lexeme]) -> Text {
    print(sql, lexemes, Literals::Shown)
}

/// Every string gets single quotes, so that it can be told from a name without knowing the dialect.
fn print(sql: &str, lexemes: &[Lexeme], literals: Literals) -> Text {
    let hide = literals == Literals::Hidden;
    let mut text = String::with_capacity(sql.len().min(limits::EXPRESSION_CHARS));
    for (index, lexeme) in lexemes.iter().enumerate() {
        if index > 0 && lexemes[index - 1].end < lexeme.start {
            text.push(' ');
        }
        match (lexeme.kind, lexeme.text(sql)) {
            (Kind::String, "''") => text += "''",
            (Kind::String, _) if hide => text += "'…'",
            (Kind::Unclosed, _) => text += "'…'",
            (Kind::String, written)
                if !written.ends_with('\'')
                    || written.starts_with(['q', 'Q'])
                    || written.contains("'''") =>
            {
                text += &format!("'{}'", lexeme.content(sql).replace('\'', "''"));
            }
            (Kind::Number, digits) if hide && digits.len() > secrets::SHOWN_DIGITS => text += "…",
            (_, written) => text += written,
        }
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
