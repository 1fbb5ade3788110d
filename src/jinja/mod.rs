//! Jinja as Python runs it, over minijinja's parser. The evaluator is ours for two reasons: every
//! byte of output remembers where it was written, and a value can be unknown without being
//! silently decided. It knows nothing of dbt: a [`Host`] supplies the globals.

mod call;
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
pub use evaluator::{
    EvalResult, Evaluator, Failure, FailureKind, Flips, Host, Interrupt, Unknown, UnknownKind,
};
pub use text::{Certainty, Mark, MarkedStr};
pub use tree::{Macro, Node, Origin, Template};
pub use value::{Object, Value};
pub use variants::variants;
