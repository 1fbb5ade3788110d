//! Field-level data lineage, read from a repository without running it.
//!
//! ```
//! use fieldtrace::{Options, TraceOptions};
//!
//! let ledger = fieldtrace::scan("fixtures/shop", &Options::default())?;
//! let trace = fieldtrace::trace(&ledger, "users.email", &TraceOptions::default())?;
//! assert!(trace.edges().any(|edge| edge.to.field.as_deref() == Some("email_hash")));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![warn(missing_docs)]
#![forbid(unsafe_code)]

mod address;
mod analysis;
mod catalog;
mod cli;
mod error;
mod flow;
#[cfg(fuzzing)]
pub mod fuzzing;
mod jinja;
pub mod ledger;
mod limits;
mod link;
mod mcp;
mod readers;
mod repo;
mod report;
mod scan;
mod sql;
mod text;

pub use analysis::impact::{Impact, impact};
pub use analysis::select::SelectError;
pub use analysis::trace::{Trace, TraceOptions, trace};
#[doc(hidden)]
pub use cli::run as run_command_line;
pub use error::Error;
pub use scan::{Options, scan};
