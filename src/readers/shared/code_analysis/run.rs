//! Reads and lowers source files, and runs the code engine on them.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{CodeFile, notebook};
use crate::flow::findings::Findings;
use crate::flow::{self, GeneratedClass, Language, Library, Program, ResourceFile};
use crate::ledger::{Gap, GapCode, Position};
use crate::limits;
use crate::repo::File;
use crate::text::Source;

/// The code to analyse. [`Program`] documents most of the fields.
pub struct CodeInput<'a> {
    pub language: Language,
    /// Each with its package.
    pub files: Vec<(&'a File, usize)>,
    pub resources: &'a [&'a File],
    pub generated_classes: &'a [GeneratedClass],
    pub projects: FxHashMap<usize, flow::Project>,
    pub library_roots: Vec<(String, usize)>,
    pub user_models: Option<Library>,
    pub entry_model: Option<&'static str>,
    pub with_tests: bool,
    pub is_thorough: bool,
}

impl CodeInput<'_> {
    pub fn analyze(self) -> (Vec<CodeFile>, Findings, Vec<Gap>) {
        let Self {
            language,
            files,
            resources: attachments,
            generated_classes: records,
            projects,
            library_roots: libraries,
            user_models: models,
            entry_model: start,
            with_tests,
            is_thorough,
        } = self;
        let read = |&(file, _): &(&File, usize)| match open(file) {
            Ok(code) => (code, None),
            Err(gap) => (empty(file), Some(*gap)),
        };
        let opened: Vec<_> = files.par_iter().map(read).collect();
        let sources = files.iter().zip(&opened).map(|(&(file, package), (code, _))| {
            flow::SourceFile { path: &file.path, text: &code.source.text, package }
        });
        let lowering = language.lowering(&sources.collect::<Vec<_>>(), &libraries, with_tests);
        let lower = |(index, (code, unread)): (usize, (CodeFile, Option<Gap>))| {
            let (file, package) = files[index];
            let (code, module, mut gaps) = code.lower(&lowering, index);
            gaps.extend(unread);
            (code, (flow::File { path: file.path.to_string(), module, package }, gaps))
        };
        let (mut code, (lowered, gaps)): (Vec<_>, (Vec<_>, Vec<_>)) =
            opened.into_par_iter().enumerate().map(lower).unzip();
        let attach = |&file: &&File| {
            let (path, file) = (file.path.to_string(), file.clone());
            ResourceFile { path, read: Box::new(move || Some(open(&file).ok()?.source.text)) }
        };
        let program = Program {
            language,
            files: lowered,
            library_roots: libraries,
            user_models: models,
            resources: attachments.iter().map(attach).collect(),
            generated_classes: records.to_vec(),
            projects,
            entry_model: start,
            is_thorough,
        };
        let findings = flow::analyze(Arc::new(program));
        code.extend(attachments.iter().map(|file| empty(file)));
        for &file in &findings.files {
            if let Some(Ok(read)) =
                (file as usize).checked_sub(files.len()).map(|at| open(attachments[at]))
            {
                code[file as usize] = read;
            }
        }
        (code, findings, gaps.concat())
    }
}

fn empty(file: &File) -> CodeFile {
    CodeFile::new(Source::new(file.path.clone(), String::new()))
}

fn open(file: &File) -> Result<CodeFile, Box<Gap>> {
    if file.extension() == "ipynb" {
        return notebook::extract_code(&file.read()?);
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
    Ok(CodeFile::new(file.read()?))
}
