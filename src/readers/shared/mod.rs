//! Code that several readers share.

pub mod dialects;
pub mod documents;
pub mod filled;
pub mod followed;
pub mod routines;
pub mod servers;
pub mod settings;
pub mod statement;

/// The system of the tables that belong to no migration history.
pub const PLAIN_SYSTEM: &str = "db";
