//! The languages. Each has a folder here with its front end, and a folder of models in `queries/`.

mod frontend;
mod java;
pub mod python;
mod rust;

pub use frontend::Frontend;

use super::ir::Module;

pub struct SourceFile<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub package: usize,
}

/// Lowers a file, given its text and its index.
pub type Lowering = Box<dyn Fn(&str, u32) -> Module + Sync>;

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

    /// How to lower each of these files.
    pub fn lowering(
        self,
        files: &[SourceFile],
        library_roots: &[(String, usize)],
        with_tests: bool,
    ) -> Lowering {
        let joint = self.frontend().joint_lowering(files, library_roots, with_tests);
        joint.unwrap_or(Box::new(move |text, file| self.lower(text, file, with_tests)))
    }

    /// `file` is the file index that the module's spans will carry.
    pub fn lower(self, text: &str, file: u32, with_tests: bool) -> Module {
        self.frontend().lower(text, file, with_tests)
    }
}
