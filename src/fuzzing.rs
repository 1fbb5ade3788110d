//! The parts that `.fuzz` drives directly. It is compiled for the fuzzer alone.

use crate::flow::Language;
use crate::sql::{self, Dialect};

/// The name of the dialect that a byte stands for.
pub fn dialect(choice: u8) -> &'static str {
    Dialect::names().nth(usize::from(choice) % Dialect::names().count()).unwrap_or_default()
}

/// Statements must be text of the file, in order.
pub fn split(text: &str, dialect: &str) {
    let mut end = 0;
    for piece in sql::split(text, Dialect::named(dialect).expect("a listed dialect")) {
        assert!(end <= piece.range.start && text.get(piece.range.clone()).is_some());
        end = piece.range.end;
    }
}

/// As the language that a byte stands for.
pub fn lower(text: &str, choice: u8) {
    let language = Language::ALL[usize::from(choice) % Language::ALL.len()];
    language.lower(text, 0, true);
}
