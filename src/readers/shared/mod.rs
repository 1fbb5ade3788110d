//! Code that several readers share.

pub mod code_analysis;
pub mod dialects;
pub mod documents;
pub mod rendered;
pub mod routines;
mod schemas;
pub mod servers;
pub mod session;
pub mod settings;
pub mod source_files;
pub mod statement;

pub(crate) use crate::ledger::DEFAULT_SYSTEM;
