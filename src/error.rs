//! Reasons why a scan cannot run at all. Broken input is not among them: that is a gap.

use std::io;
use std::path::PathBuf;

/// Why a scan could not run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A path that was asked for cannot be opened.
    #[error("cannot read {}: {source}", path.display())]
    #[non_exhaustive]
    Path {
        /// The path.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// No dialect has this name.
    #[error("unknown dialect `{name}`; choose one of: {}", choices.join(", "))]
    #[non_exhaustive]
    Dialect {
        /// What was asked for.
        name: String,
        /// What there is.
        choices: Vec<&'static str>,
    },
    /// A file that configures the scan is not valid.
    #[error("{file}:{line}: {message}")]
    #[non_exhaustive]
    Config {
        /// The file.
        file: String,
        /// The line at fault.
        line: u32,
        /// What is wrong.
        message: String,
    },
    /// Git cannot give the revision that was asked for.
    #[error("{0}")]
    Git(String),
    /// The system would not start worker threads.
    #[error("cannot start worker threads: {0}; try fewer with --threads")]
    Threads(String),
}
