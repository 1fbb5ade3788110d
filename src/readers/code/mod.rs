//! Application code in Python and Rust, notebooks included, and the Java of applications that use Kafka.

mod databases;
mod files;
mod packages;
mod units;
mod versions;

use std::sync::Arc;

use rayon::prelude::*;

use super::shared::code_analysis::{
    CodeAnalysis, CodeFile, CodeInput, MessageShapes, PreparedQuery,
};
use super::{Discovery, Input, Reader, Use};
use crate::Error;
use crate::catalog::ScriptId;
use crate::flow::findings::Findings;
use crate::flow::{self, Language, Library, check_models};
use crate::ledger::Text;
use crate::repo::{Config, Models};
use crate::sql::Dialect;
use packages::Packages;

pub struct Applications;

impl Reader for Applications {
    fn discover(&mut self, input: &Input, earlier: &Discovery) -> Result<Discovery, Error> {
        discover_applications(input, earlier)
    }
}

fn discover_applications(input: &Input, earlier: &Discovery) -> Result<Discovery, Error> {
    let Input { repo, dialects, .. } = input;
    let with_tests = input.options.include_tests;
    let mut found = Discovery::default();
    let chosen = files::select_sources(repo, &input.unclaimed(earlier), with_tests, &mut found);
    let packages = Packages::new(repo, &chosen);
    let mut programs = Vec::new();
    let attachments: Vec<_> =
        repo.files.iter().filter(|file| files::may_be_resource(file)).collect();
    for language in Language::ALL {
        let own: Vec<_> =
            chosen.iter().filter(|(_, own)| *own == language).map(|(file, _)| *file).collect();
        let models = user_models(&repo.config, language)?;
        if own.is_empty() {
            continue;
        }
        programs.push(CodeInput {
            language,
            files: own
                .iter()
                .map(|&file| (file, packages.index_of(&file.path, language)))
                .collect(),
            resources: &attachments,
            generated_classes: if language == Language::Java {
                &earlier.generated_classes
            } else {
                &[]
            },
            projects: packages.projects(repo, &own, language),
            library_roots: packages::library_roots(repo, &own),
            user_models: models,
            entry_model: None,
            is_thorough: input.options.thorough,
            with_tests,
        });
    }
    if programs.is_empty() {
        return Ok(found);
    }
    found.gaps.extend(packages::broken_manifests(repo));
    let (mut all, mut messages) = (Vec::new(), MessageShapes::default());
    for (files, findings, gaps) in
        programs.into_par_iter().map(CodeInput::analyze).collect::<Vec<_>>()
    {
        for (path, starts) in sections(&files, &findings) {
            if !earlier.files.contains_key(&path) {
                found.files.insert(path.clone(), Use::Read);
                found.sections.insert(path, starts);
            }
        }
        found.gaps.extend(gaps);
        messages.add(&findings);
        all.push((files, findings));
    }
    let findings: Vec<_> = all.iter().map(|(_, findings)| findings).collect();
    let known = databases::KnownDatabases::new(earlier);
    let packages = known.assign_to_packages(&packages.folders, &findings, dialects);
    let messages = Arc::new(messages);
    for ((files, findings), number) in all.into_iter().zip(0..) {
        let prepare = |query: &flow::findings::Query| {
            let file = files.get(query.at.file as usize).map_or("", |file| &file.source.path);
            let stated = dialects.configured(file).map(|choice| choice.dialect);
            let dialect = stated.or_else(|| Dialect::named(&query.dialect?).ok());
            PreparedQuery::new(query, dialect.unwrap_or(packages[query.package].dialect))
        };
        let prepared = findings.queries.iter().map(prepare).collect();
        let script = ScriptId(u64::MAX).child(number);
        let analysis = CodeAnalysis {
            findings,
            files,
            packages: packages.clone(),
            prepared,
            script,
            messages: messages.clone(),
        };
        found.scripts.push(units::build_script(Arc::new(analysis), &known));
    }
    Ok(found)
}

/// The user's own models for a language.
fn user_models(config: &Config, language: Language) -> Result<Option<Library>, Error> {
    let is_known = |name: &str| Language::ALL.iter().any(|known| known.name() == name);
    if let Some(unknown) = config.models.iter().find(|models| !is_known(&models.language)) {
        let message = format!("models are for python, rust or java, not for {}", unknown.language);
        return Err(Config::error(unknown.line, message));
    }
    let read = |models: &Models| {
        let library = models.table.clone().try_into();
        let library =
            library.map_err(|error| Config::error(models.line, error.message().into()))?;
        let fault = |(row, message): (String, _)| {
            Config::error(config.line_of(&row).unwrap_or(models.line), message)
        };
        check_models(language, &library).map_err(fault).map(|()| library)
    };
    config.models.iter().find(|models| models.language == language.name()).map(read).transpose()
}

/// For each analysed file, the lines on which its functions and classes start.
fn sections(files: &[CodeFile], findings: &Findings) -> Vec<(Text, Vec<u32>)> {
    let mut starts = vec![Vec::new(); files.len()];
    for at in &findings.definitions {
        starts[at.file as usize].push(files[at.file as usize].position(at.start as usize).line);
    }
    let of = |file: usize| {
        starts[file].sort_unstable();
        (files[file].source.path.clone(), std::mem::take(&mut starts[file]))
    };
    findings.files.iter().map(|&file| file as usize).map(of).collect()
}
