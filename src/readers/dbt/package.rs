//! The files of one package, read and parsed.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::layout::{ProjectFolder, Role};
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
        let roles = [Role::Models, Role::Seeds, Role::Snapshots, Role::Macros, Role::Docs];
        let files: Vec<_> = roles
            .into_iter()
            .flat_map(|role| {
                folder.files(repo, role).into_iter().map(move |(file, inner)| (file, role, inner))
            })
            .collect();
        let fresh = files.par_iter().filter(|(file, ..)| !parsed.contains_key(&file.path));
        let fresh: Vec<_> = fresh.map(|(file, ..)| (file.path.clone(), parse(file))).collect();
        parsed.extend(fresh);
        let mut package = Self {
            name: folder.name().into(),
            settings: folder.settings.clone(),
            macros: Default::default(),
            docs: Default::default(),
        };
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
                (Content::Invalid(failure, _), Role::Snapshots) => {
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
