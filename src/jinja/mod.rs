//! Jinja as Python runs it, over minijinja's parser. The evaluator is ours for two reasons: every
//! byte of output remembers where it was written, and a value can be unknown without being
//! silently decided. It knows nothing of dbt: a [`Host`] supplies the globals.

mod call;
mod coverage;
mod evaluator;
mod expr;
mod filters;
mod format;
mod methods;
mod operators;
mod parse;
mod text;
mod tree;
mod value;
mod variants;

pub use call::{Arguments, is_built_in};
pub use coverage::Coverage;
pub use evaluator::{
    EvalResult, Evaluator, Failure, FailureKind, Flips, Host, Interrupt, Unknown, UnknownKind,
};
pub use text::{Certainty, Mark, MarkedStr};
pub use tree::{Macro, Node, Origin, Summary, Template};
pub use value::{Object, Value};
pub use variants::variants;

/// A digest of a template, whatever its layout, its own comments and the lines that are comments of SQL.
pub fn digest_of_template(text: &str) -> u64 {
    let mut pieces = text.split("{#");
    let first = pieces.next().unwrap_or_default();
    let code = pieces.fold(first.to_owned(), |code, piece| {
        code + piece.split_once("#}").map_or(piece, |(_, after)| after)
    });
    let is_comment = |line: &&str| line.trim_start().starts_with("--") && !line.contains('{');
    crate::ledger::digest_of_words(
        &Vec::from_iter(code.lines().filter(|line| !is_comment(line))).join(" "),
    )
}
