//! Which files are an application's own code, and which package each belongs to.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::flow::Language;
use crate::ledger::{Gap, GapCode, Position};
use crate::readers::shared::source_files::{is_test, language};
use crate::readers::{Discovery, Use};
use crate::repo::{File, Repo};
use crate::text::path;

/// Installed copies of other people's code.
const INSTALLED_FOLDERS: &[&str] =
    &["site-packages", "dist-packages", "node_modules", ".ipynb_checkpoints"];
/// What marks the folder of a virtual environment, or of Cargo's output.
const INSTALLED_MARKERS: &[&str] = &["pyvenv.cfg", "CACHEDIR.TAG", ".cargo-checksum.json"];
const PYTHON_MARKERS: &[&str] =
    &["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "manage.py"];
const RESOURCE_EXTENSIONS: &[&str] =
    &["sql", "html", "htm", "xml", "txt", "j2", "jinja", "jinja2", "json", "mjml"];
const JAVA_MARKERS: &[&str] = &["pom.xml", "build.gradle", "build.gradle.kts"];
/// A Java build is analysed only if one of its files mentions one of these.
const KAFKA_MARKERS: &[&str] =
    &["org.apache.kafka", "org.springframework.kafka", "org.springframework.cloud.stream"];
const CARGO: &str = "Cargo.toml";

/// Whether code may load a query or a template from the file.
pub fn may_be_resource(file: &File) -> bool {
    RESOURCE_EXTENSIONS.contains(&file.extension().as_str())
}

pub fn select_sources<'f>(
    repo: &Repo,
    files: &[&'f File],
    with_tests: bool,
    found: &mut Discovery,
) -> Vec<(&'f File, Language)> {
    let marked: Vec<_> = repo
        .files
        .iter()
        .filter(|file| INSTALLED_MARKERS.contains(&file.name()) && !file.folder().is_empty())
        .map(File::folder)
        .collect();
    let mut chosen = Vec::new();
    for &file in files {
        if path::ancestors(&file.path).any(|folder| marked.contains(&folder))
            || file.folder().split('/').any(|folder| INSTALLED_FOLDERS.contains(&folder))
        {
            found.files.insert(file.path.clone(), Use::Hidden);
        } else if with_tests || !is_test(file) {
            chosen.extend(language(file).map(|language| (file, language)));
        }
    }
    let builds: Vec<_> = repo
        .files
        .iter()
        .filter(|file| JAVA_MARKERS.contains(&file.name()))
        .map(File::folder)
        .collect();
    let build = |file: &'f File| {
        path::ancestors(&file.path).rfind(|folder| builds.contains(folder)).unwrap_or_default()
    };
    let uses_kafka = |file: &File| {
        file.head().is_ok_and(|text| KAFKA_MARKERS.iter().any(|mark| text.contains(mark)))
    };
    let java = chosen
        .par_iter()
        .filter(|(file, language)| *language == Language::Java && uses_kafka(file));
    let followed: FxHashSet<_> = java.map(|(file, _)| build(file)).collect();
    chosen.retain(|(file, language)| *language != Language::Java || followed.contains(build(file)));
    chosen
}

pub struct Packages {
    /// Sorted.
    pub folders: Vec<String>,
    python: Vec<String>,
    rust: Vec<String>,
    java: Vec<String>,
}

impl Packages {
    pub fn new(repo: &Repo, files: &[(&File, Language)]) -> Self {
        let with = |names: &[&str]| -> Vec<&File> {
            repo.files.iter().filter(|file| names.contains(&file.name())).collect()
        };
        let python = with(PYTHON_MARKERS).into_iter().map(|file| file.folder().into()).collect();
        // The crates of a workspace are one application.
        let workspaces: Vec<_> = with(&[CARGO])
            .into_iter()
            .filter(|file| manifest(file).is_some_and(|all| all.contains_key("workspace")))
            .map(File::folder)
            .collect();
        let is_top = |file: &&File| {
            !path::ancestors(file.folder())
                .any(|folder| folder != file.folder() && workspaces.contains(&folder))
        };
        let rust =
            with(&[CARGO]).into_iter().filter(is_top).map(|file| file.folder().into()).collect();
        let java = with(JAVA_MARKERS).into_iter().map(|file| file.folder().into()).collect();
        let mut packages = Self { folders: Vec::new(), python, rust, java };
        let mut folders: Vec<String> = files
            .iter()
            .map(|(file, language)| packages.folder(&file.path, *language).into())
            .collect();
        folders.sort();
        folders.dedup();
        packages.folders = folders;
        packages
    }

    fn folder<'p>(&self, path: &'p str, language: Language) -> &'p str {
        let marked = match language {
            Language::Python => &self.python,
            Language::Rust => &self.rust,
            Language::Java => &self.java,
        };
        path::ancestors(path)
            .find(|folder| marked.iter().any(|own| own == folder))
            .unwrap_or_default()
    }

    pub fn index_of(&self, path: &str, language: Language) -> usize {
        let folder = self.folder(path, language);
        self.folders.binary_search_by(|own| (**own).cmp(folder)).unwrap_or(0)
    }
}

fn manifest(file: &File) -> Option<toml::Table> {
    file.read().ok()?.text.parse().ok()
}

/// Without its manifest, a crate's name and libraries are not known.
pub fn broken_manifests(repo: &Repo) -> impl Iterator<Item = Gap> {
    let broken = repo.files.iter().filter(|file| file.name() == CARGO && manifest(file).is_none());
    broken.map(|file| {
        Gap::new(
            GapCode::Parse,
            Position::start_of(&file.path),
            "not valid TOML",
            "correct the manifest",
        )
    })
}

/// The root file of each library crate, by the name under which code imports it.
pub fn library_roots(repo: &Repo, files: &[&File]) -> FxHashMap<String, usize> {
    let library = |file: &File| {
        let manifest = manifest(file)?;
        let text = |table: &str, key: &str| manifest.get(table)?.get(key)?.as_str();
        let path = path::join(file.folder(), text("lib", "path").unwrap_or("src/lib.rs"))?;
        let index = files.binary_search_by(|file| (*file.path).cmp(&path)).ok()?;
        Some((text("lib", "name").or(text("package", "name"))?.replace('-', "_"), index))
    };
    repo.files.iter().filter(|file| file.name() == CARGO).filter_map(library).collect()
}
