//! The files and folders of a program, by the paths that imports name.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::flow::Program;
use crate::text::path;

pub struct ModuleIndex {
    /// By their paths without an extension.
    pub files: FxHashMap<String, usize>,
    pub folders: FxHashSet<String>,
    /// The folders that hold a top-level package, by its name.
    pub package_roots: FxHashMap<String, Vec<String>>,
    /// The name of a file that stands for its folder.
    pub folder_file: Option<&'static str>,
}

pub fn child_path(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.into() } else { format!("{folder}/{name}") }
}

impl ModuleIndex {
    pub fn new(program: &Program) -> Self {
        let folder_file = program.language.frontend().folder_file();
        let mut files = FxHashMap::default();
        let mut folders = FxHashSet::default();
        for (index, file) in program.files.iter().enumerate() {
            let (folder, name) = path::split(path::without_extension(&file.path));
            files.insert(path::without_extension(&file.path).to_owned(), index);
            if folder_file == Some(name) {
                files.insert(folder.to_owned(), index);
            }
            folders.extend(file.path.match_indices('/').map(|(at, _)| file.path[..at].to_owned()));
        }
        let mut homes = FxHashMap::<_, Vec<_>>::default();
        for file in &program.files {
            let (package, name) = path::split(path::without_extension(&file.path));
            let (home, package) = path::split(package);
            if folder_file == Some(name) && !files.contains_key(&child_path(home, name)) {
                homes.entry(package.to_owned()).or_default().push(home.to_owned());
            }
        }
        Self { files, folders, package_roots: homes, folder_file }
    }

    pub fn exists(&self, folder: &str) -> bool {
        self.files.contains_key(folder) || self.folders.contains(folder)
    }

    pub fn is_package(&self, folder: &str) -> bool {
        self.folder_file.is_some_and(|name| self.files.contains_key(&child_path(folder, name)))
    }

    /// The dotted name of a module, from the outermost package that holds it.
    pub fn module_name(&self, folder: &str) -> String {
        let mut top = folder;
        while top.contains('/') && self.is_package(path::split(top).0) {
            top = path::split(top).0;
        }
        folder[top.len() - path::split(top).1.len()..].replace('/', ".")
    }
}
