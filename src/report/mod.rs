//! Answers into text and other formats. No analysis happens here.

pub mod check;
pub mod gaps;
pub mod impact;
pub mod json;
mod labels;
pub mod list;
pub mod markdown;
mod markup;
pub mod mermaid;
pub mod privacy;
pub mod summary;
pub mod text;
pub mod trace;
mod tree;
mod words;
