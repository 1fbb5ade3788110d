//! The part of a program that one interpreter runs.

use std::sync::Arc;

use super::module_index::ModuleIndex;
use crate::flow::Program;

pub struct Application {
    /// Its position among the program's applications.
    pub number: usize,
    /// The package that it starts from, whose pins count.
    pub package: usize,
    /// The files that it loads, and whose functions are its entry points. Sorted.
    pub own: Vec<usize>,
    /// Those, and the files of other applications that it imports from.
    pub related: Vec<usize>,
    /// The folders of unrelated packages, whose queries and templates it never reads.
    pub foreign_folders: Vec<String>,
    pub index: Arc<ModuleIndex>,
}

impl Application {
    pub fn whole(program: &Program) -> Self {
        let files: Vec<_> = (0..program.files.len()).collect();
        Self {
            number: 0,
            package: 0,
            own: files.clone(),
            related: files,
            foreign_folders: Vec::new(),
            index: ModuleIndex::new(program).into(),
        }
    }

    pub fn owns(&self, file: u32) -> bool {
        self.own.binary_search(&(file as usize)).is_ok()
    }
}
