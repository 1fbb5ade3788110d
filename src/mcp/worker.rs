//! The process that scans once, and answers from memory for as long as that scan is current.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::mpsc;

use serde::{Deserialize, Serialize};

use super::Failure;
use super::answer::{self, Scanned};
use super::pages::Pages;
use super::question::{Question, Request};
use crate::analysis::Index;
use crate::repo::watch;
use crate::report::phrases::count;

/// Whole answers are remembered, for their later pages. The latest is kept whatever its size.
const MOST_ANSWERS: usize = 16;
const MOST_ANSWER_BYTES: usize = 32 << 20;

/// What the server was started with.
pub trait Source {
    /// The commits that a scan would read now. A ref moves without any file of the tree changing.
    fn commits(&self, base: Option<&str>) -> Result<Vec<String>, Failure>;

    fn scan(&self, base: Option<&str>) -> Result<Scanned, Failure>;

    /// The notes and warnings that a command would have printed since this was last asked.
    fn take_diagnostics(&self) -> Vec<String>;
}

#[derive(Deserialize, Serialize)]
pub enum Reply {
    Answer(Result<String, String>),
    /// Another worker must answer.
    Outdated,
}

/// Answers the requests on standard input, and ends the process when that closes, even during a scan.
pub fn work(source: &dyn Source) -> Result<(), Failure> {
    watch::start();
    let (sender, lines) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        for line in io::stdin().lines().map_while(Result::ok) {
            _ = sender.send(line);
        }
        std::process::exit(0)
    })?;
    let mut next = || -> Result<Request, Failure> { Ok(serde_json::from_str(&lines.recv()?)?) };
    let first = next()?;
    match Memory::scan(source, first.question.base()) {
        Ok(memory) => memory.serve(&first, &mut next),
        Err(failure) => send(&Reply::Answer(Err(failure.to_string()))),
    }
}

fn send(reply: &Reply) -> Result<(), Failure> {
    let mut out = io::stdout().lock();
    out.write_all((serde_json::to_string(reply)? + "\n").as_bytes())?;
    Ok(out.flush()?)
}

struct Memory<'s> {
    source: &'s dyn Source,
    commits: Vec<String>,
    scanned: Scanned,
    /// Those of the scan, which concern every answer.
    diagnostics: Vec<String>,
    /// Oldest first.
    answers: VecDeque<(Question, Pages)>,
}

impl<'s> Memory<'s> {
    fn scan(source: &'s dyn Source, base: Option<&str>) -> Result<Self, Failure> {
        let commits = source.commits(base)?;
        let scanned = source.scan(base)?;
        if base.is_none() {
            Index::keep(scanned.ledger);
        }
        let diagnostics = source.take_diagnostics();
        Ok(Self { source, commits, scanned, diagnostics, answers: VecDeque::new() })
    }

    fn serve(
        mut self,
        first: &Request,
        next: &mut dyn FnMut() -> Result<Request, Failure>,
    ) -> Result<(), Failure> {
        // The scan began after this request came, so it is current for it even in a tree that never stops changing.
        send(&Reply::Answer(self.answer(first).map_err(|failure| failure.to_string())))?;
        loop {
            let request = next()?;
            let answer = match self.source.commits(request.question.base()) {
                Ok(commits) if commits == self.commits && !watch::has_changed() => {
                    self.answer(&request)
                }
                Ok(_) => {
                    // The process is about to end, which frees the scan much sooner.
                    std::mem::forget(self);
                    return send(&Reply::Outdated);
                }
                Err(failure) => Err(failure),
            };
            send(&Reply::Answer(answer.map_err(|failure| failure.to_string())))?;
        }
    }

    fn answer(&mut self, Request { question, page }: &Request) -> Result<String, Failure> {
        if let Some((_, pages)) = self.answers.iter().find(|(asked, _)| asked == question) {
            return Ok(pages.page(*page)?);
        }
        let answer = answer::answer(&self.scanned, question).map_err(|failure| {
            match self.scanned.ledger.gaps.len() {
                0 => failure,
                gaps => format!(
                    "{failure}\nnote: the scan has {}, so names may be missing: see `gaps`",
                    count(gaps, "gap")
                )
                .into(),
            }
        })?;
        let notes = [self.diagnostics.clone(), self.source.take_diagnostics()].concat();
        let pages = Pages::new(answer, notes);
        let text = pages.page(*page).map(|text| match page.get() {
            1 => text,
            _ => format!("note: this answer is new; if files have changed since you read its earlier pages, read those again\n{text}"),
        })?;
        let mut bytes =
            pages.bytes() + self.answers.iter().map(|(_, old)| old.bytes()).sum::<usize>();
        while (bytes > MOST_ANSWER_BYTES || self.answers.len() >= MOST_ANSWERS)
            && let Some((_, oldest)) = self.answers.pop_front()
        {
            bytes -= oldest.bytes();
        }
        self.answers.push_back((question.clone(), pages));
        Ok(text)
    }
}
