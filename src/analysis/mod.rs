//! Questions put to a finished ledger. Nothing here reads a file.

pub mod audit;
pub mod gaps;
mod index;
pub mod leads;
pub mod list;
mod search;
pub mod select;
pub mod summary;
pub mod trace;

pub use index::{Direction, Standing};
pub use search::{Side, Stop};
