//! Text in all its forms: source files, paths, URLs, and what may be shown of it. Imports nothing else of ours.

mod decode;
pub mod path;
pub mod placeholders;
mod position;
pub mod secrets;
mod source;
pub mod url;

pub use decode::decode;
pub use position::Position;
pub use source::Source;

/// A shared string: names and paths repeat many times in a ledger.
pub type Text = std::sync::Arc<str>;
