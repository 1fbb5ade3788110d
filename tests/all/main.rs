//! The one integration test binary.

mod cases;
mod changes;
mod code;
mod command_line;
mod compatibility;
mod docs;
mod evidence;
mod exports;
mod files;
mod formats;
mod joining;
mod limits;
mod oracle;
mod postgres;
mod properties;
mod queries;
mod robustness;
mod scenarios;
mod support;
