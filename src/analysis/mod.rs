//! Queries over a finished ledger. Nothing here reads a file.

pub mod audit;
pub mod check;
pub mod diff;
pub mod ends;
pub mod gaps;
pub mod impact;
mod index;
pub mod leads;
pub mod likely_gaps;
pub mod list;
mod meaning;
pub mod metadata;
pub mod privacy;
mod search;
pub mod select;
pub mod summary;
pub mod trace;
mod types;
pub mod verify;

pub use index::{Direction, Index, Standing};
pub use search::{TraceNode, TraceSide};
