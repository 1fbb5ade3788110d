//! Code that several readers share.

pub mod code_analysis;
pub mod dialects;
pub mod documents;
pub mod rendered;
pub mod routines;
pub mod servers;
pub mod settings;
pub mod statement;

/// The system of the tables that belong to no migration history.
pub const DEFAULT_SYSTEM: &str = "db";
