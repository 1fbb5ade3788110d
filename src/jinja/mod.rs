//! Jinja as Python runs it, over minijinja's parser. The evaluator is ours for two reasons: every
//! byte of output remembers where it was written, and a value can be unknown without being
//! silently decided. It knows nothing of dbt: a [`Host`] supplies the globals.

mod call;
mod expr;
mod filters;
mod format;
mod machine;
mod methods;
mod operators;
mod parse;
mod text;
mod tree;
mod value;
mod variants;

pub use call::{Arguments, is_built_in};
pub use machine::{Cause, Failure, Flips, Host, Machine, Outcome, Stop, Unknown, Why};
pub use text::{Footing, Mark, Str};
pub use tree::{Macro, Node, Origin, Template};
pub use value::{Object, Value};
pub use variants::variants;
