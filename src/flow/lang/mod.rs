//! The languages. Each has a folder here with its front end, and a folder of models in `queries/`.

mod frontend;
mod java;
pub mod python;
mod rust;

pub use frontend::Frontend;

use super::ir::Module;

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Python,
    Rust,
    Java,
}

impl Language {
    pub const ALL: [Self; 3] = [Self::Python, Self::Rust, Self::Java];

    pub(super) fn frontend(self) -> &'static dyn Frontend {
        match self {
            Self::Python => &python::Python,
            Self::Rust => &rust::Rust,
            Self::Java => &java::Java,
        }
    }

    /// The language's folder under `queries/`.
    pub fn name(self) -> &'static str {
        self.frontend().name()
    }

    /// A digest of a file's syntax, whatever its layout and its comments. `None` if it cannot be parsed.
    pub fn digest(self, text: &str) -> Option<u64> {
        self.frontend().grammar().digest(text)
    }

    /// `file` is the file index that the module's spans will carry.
    pub fn lower(self, text: &str, file: u32, with_tests: bool) -> Module {
        self.frontend().lower(text, file, with_tests)
    }
}
