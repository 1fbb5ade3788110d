//! Application code in Python and Rust, notebooks included.

mod databases;
mod files;
mod notebook;
mod units;

use std::sync::Arc;

use rayon::prelude::*;

use super::dialects::Dialects;
use super::followed::{CodeFile, Followed, Messages, Prepared};
use super::{Discovery, Use};
use crate::catalog::ScriptId;
use crate::flow::findings::Findings;
use crate::flow::{self, Language, Program};
use crate::ledger::{Gap, GapCode, Position};
use crate::limits;
use crate::repo::{File, Repo};
use crate::sql::Dialect;
use files::Packages;

/// `earlier` is what the other readers have found, among which are the databases.
pub fn discover(
    repo: &Repo,
    files: &[&File],
    dialects: &Dialects,
    earlier: &Discovery,
    with_tests: bool,
) -> Discovery {
    let mut found = Discovery::default();
    let chosen = files::choose(repo, files, with_tests, &mut found);
    if chosen.is_empty() {
        return found;
    }
    let packages = Packages::of(repo, &chosen);
    let follow = |language: Language| {
        let own: Vec<_> =
            chosen.iter().filter(|(_, own)| *own == language).map(|(file, _)| *file).collect();
        (!own.is_empty()).then(|| read(repo, &own, language, &packages, with_tests))
    };
    let (mut all, mut messages) = (Vec::new(), Messages::default());
    for (files, findings, gaps) in
        Language::ALL.into_par_iter().filter_map(follow).collect::<Vec<_>>()
    {
        found.files.extend(
            findings
                .files
                .iter()
                .map(|&file| (files[file as usize].source.path.clone(), Use::Followed)),
        );
        found.gaps.extend(gaps);
        messages.add(&findings);
        all.push((files, findings));
    }
    let findings: Vec<_> = all.iter().map(|(_, findings)| findings).collect();
    let known = databases::Known::of(earlier);
    let (packages, messages) =
        (known.choose(&packages.folders, &findings, dialects), Arc::new(messages));
    for ((files, findings), number) in all.into_iter().zip(0..) {
        let prepare = |query: &flow::findings::Query| {
            let file = files.get(query.at.file as usize).map_or("", |file| &file.source.path);
            let stated = dialects.stated(file).map(|choice| choice.dialect);
            let dialect = stated.or_else(|| Dialect::named(&query.dialect?).ok());
            Prepared::new(query, dialect.unwrap_or(packages[query.package].dialect))
        };
        let (prepared, script) =
            (findings.queries.iter().map(prepare).collect(), ScriptId(u64::MAX).inner(number));
        let followed = Followed {
            findings,
            files,
            packages: packages.clone(),
            prepared,
            script,
            messages: messages.clone(),
        };
        found.scripts.push(units::script(Arc::new(followed), &known));
    }
    found
}

fn read(
    repo: &Repo,
    files: &[&File],
    language: Language,
    packages: &Packages,
    with_tests: bool,
) -> (Vec<CodeFile>, Findings, Vec<Gap>) {
    let lower = |(index, file): (usize, &&File)| {
        let (code, mut gaps) = match open(file) {
            Ok(code) => (code, Vec::new()),
            Err(gap) => (
                CodeFile::of(crate::repo::Source::new(file.path.clone(), String::new())),
                vec![*gap],
            ),
        };
        let (code, module, mut faults) = code.lower(language, index, with_tests);
        gaps.append(&mut faults);
        (
            code,
            (
                flow::File {
                    path: file.path.to_string(),
                    module,
                    package: packages.of_file(&file.path, language),
                },
                gaps,
            ),
        )
    };
    let (code, (lowered, gaps)): (Vec<_>, (Vec<_>, Vec<_>)) =
        files.par_iter().enumerate().map(lower).unzip();
    let libraries =
        if language == Language::Rust { files::crates(repo, files) } else { Default::default() };
    let models = repo.config.models.get(language.name()).cloned();
    let findings = std::panic::catch_unwind(|| {
        flow::follow(Arc::new(Program { language, files: lowered, libraries, models }))
    });
    let mut gaps = gaps.concat();
    let findings = findings.unwrap_or_else(|_| {
        let message = "fieldtrace failed while following this code, which is a bug in fieldtrace";
        gaps.push(Gap::new(
            GapCode::Unsupported,
            Position::start_of(&files[0].path),
            message,
            "please report it",
        ));
        Findings::default()
    });
    (code, findings, gaps)
}

fn open(file: &File) -> Result<CodeFile, Box<Gap>> {
    if file.extension() == "ipynb" {
        return notebook::code(&file.read()?);
    } else if file.size > limits::CODE_BYTES {
        let message = format!("the file is larger than {} MB", limits::CODE_BYTES >> 20);
        return Err(Gap::new(
            GapCode::Limit,
            Position::start_of(&file.path),
            message,
            "exclude it in fieldtrace.toml, if it is generated",
        )
        .into());
    }
    Ok(CodeFile::of(file.read()?))
}
