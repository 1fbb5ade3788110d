//! Answers into text and other formats. No analysis happens here.

pub mod gaps;
pub mod json;
mod labels;
pub mod list;
pub mod markdown;
pub mod mermaid;
pub mod summary;
pub mod text;
pub mod trace;
mod tree;
mod words;
