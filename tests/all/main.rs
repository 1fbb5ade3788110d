//! The tests that are written in Rust. Those that are data run in `tests/examples`.

mod action;
mod applications;
mod changes;
mod code;
mod command_line;
mod compatibility;
mod dbt_selector;
mod docs;
mod evidence;
mod exports;
mod files;
mod formats;
mod git;
mod joining;
mod layers;
mod limits;
mod mcp;
mod models;
mod oracle;
mod output;
mod postgres;
mod properties;
mod queries;
mod robustness;
mod rules;
#[path = "../support/mod.rs"]
mod support;
