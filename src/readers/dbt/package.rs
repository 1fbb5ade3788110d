//! The files of one package, read and parsed.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::{ProjectFolder, Role};
use super::materializations::Materialization;
use super::rendering::failure_gap;
use crate::jinja::{Failure, Macro, Origin, Template};
use crate::ledger::{Gap, Position, Text};
use crate::readers::{Discovery, Use};
use crate::repo::yaml::Yaml;
use crate::repo::{File, Repo};

pub struct Package {
    pub name: Text,
    /// Its `dbt_project.yml`.
    pub settings: Yaml,
    pub macros: FxHashMap<Box<str>, Arc<Macro>>,
    pub materializations: Vec<Materialization>,
    /// The names of its `{% test %}` blocks.
    pub tests: FxHashSet<Box<str>>,
    /// The text of each docs block.
    pub docs: FxHashMap<Box<str>, Text>,
}

/// A file that may define nodes.
pub struct PackageFile {
    pub file: File,
    pub role: Role,
    /// Its path below its role's folder.
    pub relative_path: String,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    Template(Template),
    /// A template that cannot be parsed, and its text.
    Invalid(Box<Failure>, Arc<Origin>),
    Yaml(Yaml),
    Docs(Vec<(Box<str>, Text)>),
    Unreadable(Box<Gap>),
    /// Read later, or only in part.
    Other,
}

/// Files by path. Projects may share folders, which are then parsed once.
pub type ParseCache = FxHashMap<Text, Content>;

impl Package {
    pub fn read(
        repo: &Repo,
        folder: &ProjectFolder,
        parsed: &mut ParseCache,
        found: &mut Discovery,
    ) -> (Self, Vec<PackageFile>) {
        let roles =
            [Role::Models, Role::Seeds, Role::Snapshots, Role::Functions, Role::Macros, Role::Docs];
        let mut files: Vec<_> = roles
            .into_iter()
            .flat_map(|role| {
                folder.files(repo, role).into_iter().map(move |(file, inner)| (file, role, inner))
            })
            .collect();
        let fresh = files.par_iter().filter(|(file, ..)| !parsed.contains_key(&file.path));
        let fresh: Vec<_> = fresh.map(|(file, ..)| (file.path.clone(), parse(file))).collect();
        parsed.extend(fresh);
        // A folder named `functions` may as well hold scripts, and dbt's own need an entry in YAML.
        let has_functions = files.iter().any(|(file, ..)| match &parsed[&file.path] {
            Content::Yaml(yaml) => {
                yaml.list("functions").iter().any(|one| one.text("name").is_some())
            }
            _ => false,
        });
        files.retain(|(_, role, _)| has_functions || *role != Role::Functions);
        let mut package = Self {
            name: folder.name().into(),
            settings: folder.settings.clone(),
            macros: Default::default(),
            materializations: Vec::new(),
            tests: Default::default(),
            docs: Default::default(),
        };
        for (file, _) in folder.files(repo, Role::GenericTests) {
            if let Content::Template(template) = parse(&file) {
                package.add_tests(&template);
            }
        }
        let mut entries = Vec::new();
        for (file, role, inner) in files {
            let content = parsed[&file.path].clone();
            let is_data = matches!(
                (role, file.extension().as_str()),
                (Role::Seeds, "csv") | (Role::Models, "py")
            );
            if (is_data || !matches!(content, Content::Other)) && !folder.is_installed {
                found.files.insert(file.path.clone(), Use::Read);
            }
            match (content, role) {
                (Content::Template(template), Role::Macros) => package.add_macros(&template),
                (Content::Docs(blocks), _) => package.docs.extend(blocks),
                (Content::Invalid(failure, origin), Role::Macros) => {
                    let mut pieces = Template::parse_macros_separately(&origin);
                    if pieces.is_empty() {
                        pieces.push(Err(failure));
                    }
                    for piece in pieces {
                        match piece {
                            Ok(template) => package.add_macros(&template),
                            Err(failure) => found
                                .gaps
                                .push(failure_gap(&failure, &Position::start_of(&file.path))),
                        }
                    }
                }
                (Content::Invalid(failure, _), Role::Snapshots | Role::Functions) => {
                    found.gaps.push(failure_gap(&failure, &Position::start_of(&file.path)));
                }
                (Content::Unreadable(gap), _)
                    if role != Role::Models || file.extension() != "sql" =>
                {
                    found.gaps.push(*gap)
                }
                (content, _) => {
                    entries.push(PackageFile { file, role, relative_path: inner, content })
                }
            }
        }
        (package, entries)
    }

    fn add_macros(&mut self, template: &Template) {
        self.macros.extend(template.macros().map(|found| (found.name.clone(), found.clone())));
        self.materializations.extend(Materialization::all_in(template));
        self.add_tests(template);
    }

    fn add_tests(&mut self, template: &Template) {
        let blocks = template.blocks("test").chain(template.blocks("data_test"));
        self.tests.extend(blocks.map(|(block, _)| block.name.clone()));
    }
}

fn parse(file: &File) -> Content {
    let extension = file.extension();
    if !["sql", "yml", "yaml", "md"].contains(&extension.as_str()) {
        return Content::Other;
    }
    let source = match file.read() {
        Ok(source) => source,
        Err(gap) => return Content::Unreadable(gap),
    };
    if extension.starts_with('y') {
        return Yaml::parse_mapping(&source).map_or_else(Content::Unreadable, Content::Yaml);
    }
    let origin = Arc::new(Origin::File(source));
    match (Template::parse(origin.clone()), extension.as_str()) {
        (Ok(template), "sql") => Content::Template(template),
        (Err(failure), "sql") => Content::Invalid(failure, origin),
        (Ok(template), _) => Content::Docs(
            template
                .blocks("docs")
                .map(|(block, _)| (block.name.clone(), block.text(&origin).trim().into()))
                .collect(),
        ),
        (Err(_), _) => Content::Other,
    }
}
