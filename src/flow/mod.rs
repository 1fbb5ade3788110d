//! The code analysis engine: it lowers syntax trees and tracks values through them, without running
//! any code. It has no catalog: its findings name places and SQL, which a reader then binds.

pub mod calls;
mod check;
mod driver;
pub mod findings;
mod interpreter;
mod ir;
mod lang;
mod lower;
mod models;
mod settings;
mod sym;

use rustc_hash::FxHashMap;

pub use check::check_models;
pub use driver::analyze;
pub use interpreter::recording::Recorder;
pub use ir::{Module, SkippedCode, Span};
pub use lang::{Language, Lowering, SourceFile};
pub use models::Library;
pub use settings::Settings;
pub use sym::Sym;

/// All the code of a repository in one language.
pub struct Program {
    pub language: Language,
    pub files: Vec<File>,
    /// For languages that declare their modules: each library's root file, by its import name.
    pub library_roots: Vec<(String, usize)>,
    /// The user's own models.
    pub user_models: Option<Library>,
    pub resources: Vec<ResourceFile>,
    pub generated_classes: Vec<GeneratedClass>,
    /// By package. One that is missing has no folder, no settings and no pins.
    pub projects: FxHashMap<usize, Project>,
    /// A model that is called with the first file's module. If set, it is the only entry point.
    pub entry_model: Option<&'static str>,
    /// The budgets of a large application are not reduced.
    pub is_thorough: bool,
}

/// What the manifests in a package's folder say of it.
#[derive(Clone, Default)]
pub struct Project {
    pub folder: String,
    /// It is a program of its own, even if another package imports from it.
    pub is_runnable: bool,
    pub settings: Settings,
    /// The major and minor version of each library that it pins, by its name in lower case with `_` for `-`.
    pub versions: FxHashMap<String, (u32, Option<u32>)>,
}

/// A file that code may take text from: a query or a template.
pub struct ResourceFile {
    pub path: String,
    pub read: Box<dyn Fn() -> Option<String> + Send + Sync>,
}

pub struct File {
    pub path: String,
    pub module: Module,
    /// Files of one package share their tables, their endpoints and their log.
    pub package: usize,
}

/// A class that a build generates from a schema.
#[derive(Clone)]
pub struct GeneratedClass {
    /// The class name, qualified by its package.
    pub class: String,
    /// The schema's own full name.
    pub schema: String,
    pub file: crate::ledger::Text,
    pub fields: Vec<GeneratedField>,
}

#[derive(Clone)]
pub struct GeneratedField {
    pub name: String,
    /// The class of the nested records in this field, if any.
    pub class: Option<String>,
    pub cardinality: Cardinality,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cardinality {
    One,
    List,
    Map,
}
