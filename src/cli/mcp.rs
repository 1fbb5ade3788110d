//! `fieldtrace mcp`.

use std::{env, fs};

use super::input::Input;
use super::{Failure, base};
use crate::Error;
use crate::mcp::{self, Change, Launch, Scanned, Source};
use crate::repo::{Git, watch};

#[derive(clap::Args)]
pub struct Args {
    /// Be one of the server's own workers
    #[arg(long, hide = true)]
    worker: bool,
    #[command(flatten)]
    input: Input,
}

pub fn run(args: Args) -> Result<(), Failure> {
    if args.worker {
        return mcp::work(&Inputs(for_good(args.input)));
    }
    // A mistake in a client's settings should show when it starts the server.
    for path in args.input.scanned_roots().iter().chain(args.input.named_files()) {
        fs::metadata(path).map_err(|source| Error::Path { path: path.clone(), source })?;
    }
    let mut arguments: Vec<_> = env::args_os().skip(1).collect();
    arguments.insert(arguments.len().min(1), "--worker".into());
    mcp::serve(Launch { program: env::current_exe()?, arguments, folder: env::current_dir()? })
}

/// A worker scans only once, and what it finds lasts as long as it does.
fn for_good<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

struct Inputs(&'static Input);

impl Source for Inputs {
    fn commits(&self, base: Option<&str>) -> Result<Vec<String>, Failure> {
        let (input, mut commits) = (self.0, Vec::new());
        if let Some(revision) = input.revision() {
            for root in input.scanned_roots() {
                commits.push(Git::open(&root)?.resolve_commit(revision)?);
            }
        }
        if let Some(base) = base {
            if input.scanned_roots().is_empty() {
                return Err("this server reads only saved ledgers, so it has no base".into());
            }
            for root in input.base_roots()? {
                let head = input.revision().unwrap_or("HEAD");
                let git = Git::open(&root)?;
                // A deeper clone has more versions of each schema to check.
                let depth = if git.is_shallow() { " shallow" } else { "" };
                commits.push(git.base_of(base, head)? + depth);
            }
        }
        Ok(commits)
    }

    fn scan(&self, base: Option<&str>) -> Result<Scanned, Failure> {
        let input = self.0;
        for path in input.named_files() {
            watch::note(path);
            watch::note(path.canonicalize().as_deref().unwrap_or(path));
        }
        // A root may be replaced, or a link on the way to it may come to lead elsewhere.
        for root in input.scanned_roots() {
            let root = std::path::absolute(root)?;
            watch::note(&root);
            root.ancestors().filter(|folder| folder.is_symlink()).for_each(watch::note);
        }
        let source_line = Box::new(input.line_reader());
        let Some(base) = base else {
            return Ok(Scanned { ledger: for_good(input.load()?), source_line, change: None });
        };
        let compared = for_good(base::load_revision(input, base)?);
        let impact = for_good(compared.impact(input)?);
        let check = Box::new(move |today| compared.check(input, impact, today));
        Ok(Scanned { ledger: &compared.head, source_line, change: Some(Change { impact, check }) })
    }

    fn take_diagnostics(&self) -> Vec<String> {
        super::take_diagnostics()
    }
}
