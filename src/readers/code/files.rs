//! Which files are an application's own code.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::packages::is_manifest;
use crate::flow::Language;
use crate::readers::shared::source_files::{Tests, language};
use crate::readers::{Discovery, Use};
use crate::repo::{File, Repo};
use crate::text::path;

/// Installed copies of other people's code.
const INSTALLED_FOLDERS: &[&str] =
    &["site-packages", "dist-packages", "node_modules", ".ipynb_checkpoints"];
/// What marks the folder of a virtual environment, or of Cargo's output.
const INSTALLED_MARKERS: &[&str] = &["pyvenv.cfg", "CACHEDIR.TAG", ".cargo-checksum.json"];
const RESOURCE_EXTENSIONS: &[&str] =
    &["sql", "html", "htm", "xml", "txt", "j2", "jinja", "jinja2", "json", "mjml"];
/// A Java build is analysed only if one of its files mentions one of these.
const KAFKA_MARKERS: &[&str] =
    &["org.apache.kafka", "org.springframework.kafka", "org.springframework.cloud.stream"];

/// Whether code may load a query or a template from the file.
pub fn may_be_resource(file: &File) -> bool {
    RESOURCE_EXTENSIONS.contains(&file.extension().as_str())
        || file.path.split('/').any(|folder| folder == "templates")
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
    let (mut chosen, tests) = (Vec::new(), Tests::among(&repo.files));
    for &file in files {
        if path::ancestors(&file.path).any(|folder| marked.contains(&folder))
            || file.folder().split('/').any(|folder| INSTALLED_FOLDERS.contains(&folder))
        {
            found.files.insert(file.path.clone(), Use::Hidden);
        } else if with_tests || !tests.contains(file) {
            chosen.extend(language(file).map(|language| (file, language)));
        }
    }
    let builds: Vec<_> = repo
        .files
        .iter()
        .filter(|file| is_manifest(file, Language::Java))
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
