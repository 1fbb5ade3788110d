//! Evaluates application code as far as constants take it. Nothing is ever run.

pub mod python;
mod value;

pub use value::{Call, Value};
