//! Renders the results of analysis as text and other formats. No analysis happens here.

pub mod check;
mod ends;
pub mod explorer;
pub mod export;
pub mod gaps;
mod generated;
mod groups;
pub mod html;
pub mod impact;
pub mod json;
mod labels;
pub mod list;
pub mod markdown;
mod markup;
pub mod mermaid;
pub mod pages;
pub mod phrases;
pub mod privacy;
pub mod summary;
mod table;
pub mod text;
pub mod trace;
mod tree;
pub mod verify;

pub use generated::GeneratedFile;
