//! What SQL that runs beside a model's query may do.

use std::ops::Range;

use crate::sql::{self, Dialect};

/// The first words of each statement, in lower case.
fn openings<'s>(
    sql: &'s str,
    dialect: &Dialect,
) -> impl Iterator<Item = (Range<usize>, Vec<String>)> + use<'s> {
    sql::split(sql, dialect).into_iter().map(|piece| {
        let words = sql[piece.range.clone()].split(|c: char| c.is_whitespace() || c == '(');
        (
            piece.range,
            words.filter(|word| !word.is_empty()).take(2).map(str::to_lowercase).collect(),
        )
    })
}

/// The offset of a statement that runs a procedure or a block of procedural code.
pub fn procedure_call(sql: &str, dialect: &Dialect) -> Option<usize> {
    let is_call = |words: &[String]| match words {
        [first, second] => {
            ["call", "exec", "execute", "do"].contains(&first.as_str())
                && !["system$", "sp_", "sys."].iter().any(|own| second.starts_with(own))
        }
        _ => false,
    };
    openings(sql, dialect).find(|(_, words)| is_call(words)).map(|(range, _)| range.start)
}

/// Whether some statement fills a table from another, loads or unloads one, or runs code that may.
pub fn moves_data(sql: &str, dialect: &Dialect) -> bool {
    let moves =
        |(range, words): (Range<usize>, Vec<String>)| match words.first().map(String::as_str) {
            Some("copy" | "unload" | "export" | "load") => true,
            Some("with") => {
                let text = sql[range].to_lowercase();
                let words: Vec<_> =
                    text.split(|c: char| c.is_whitespace() || "()".contains(c)).collect();
                words.windows(2).any(|pair| matches!(pair, ["insert" | "merge", "into"]))
            }
            _ => false,
        };
    sql::moves_data(sql, dialect)
        || procedure_call(sql, dialect).is_some()
        || openings(sql, dialect).any(moves)
}
