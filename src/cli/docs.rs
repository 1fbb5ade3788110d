//! `fieldtrace docs`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::folder::{FileChange, Plan};
use super::input::Input;
use super::output::Output;
use super::scan_args::ScanExtras;
use super::{Failure, print_diagnostic};
use crate::analysis::{check, privacy, select};
use crate::report::text::{BAD, GOOD, PLAIN};
use crate::report::{explorer, pages, phrases};

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write to. Files in it that fieldtrace did not write are left alone
    #[arg(long = "output", short = 'o', value_name = "DIR")]
    folder: PathBuf,
    /// [default: html, or markdown with --check or --select]
    #[arg(long)]
    format: Option<Format>,
    /// Write Markdown pages only for the datasets that match, such as 'marts.*'; repeat it for several
    #[arg(long, value_name = "PATTERN")]
    select: Vec<String>,
    /// Write nothing, and exit with 1 if the Markdown pages are stale
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// The explorer: a site that opens from a file
    Html,
    /// An index, and a page for each dataset
    Markdown,
}

pub fn run(args: &Args) -> Result<ExitCode, Failure> {
    let needs_pages = args.check || !args.select.is_empty();
    let format = args.format.unwrap_or(if needs_pages { Format::Markdown } else { Format::Html });
    if needs_pages && format == Format::Html {
        return Err("--check and --select are for --format markdown: the explorer names its commit, and shows whole paths".into());
    }
    let ledger = std::mem::ManuallyDrop::new(
        args.input.load_with(ScanExtras::commit_if(format == Format::Html))?,
    );
    let (files, extension) = match format {
        Format::Markdown => {
            (pages::files(&ledger, &select::datasets(&ledger, &args.select)?), "md")
        }
        Format::Html => {
            let verdict = check::check(&ledger, None, super::today());
            (explorer::files(&args.input.title(), &verdict, &privacy::privacy(&ledger, &[])?), "js")
        }
    };
    let plan = Plan::new(&args.folder, &files, extension)?;
    if args.check {
        return report_stale(&plan.changes);
    }
    plan.apply()?;
    let removed =
        plan.changes.iter().filter(|(_, change)| matches!(change, FileChange::Remove)).count();
    let written = phrases::count(plan.changes.len() - removed, "file");
    let index = args.folder.join(&files[0].path);
    print_diagnostic(
        "note",
        &format!("wrote {written} and removed {removed}; open {}", index.display()),
    );
    Ok(ExitCode::SUCCESS)
}

fn report_stale(changes: &[(String, FileChange)]) -> Result<ExitCode, Failure> {
    Output::default().page(|page| {
        for (path, change) in changes {
            let state = match change {
                FileChange::Add(_) => "missing",
                FileChange::Replace(_) => "stale",
                FileChange::Remove => "left over",
            };
            page.row(vec![(BAD, state.into()), (PLAIN, path.clone())]);
        }
        match changes.is_empty() {
            true => page.line(GOOD, "The pages are up to date."),
            false => page.line(
                PLAIN,
                "To mend this, run the same command with --format markdown and without --check.",
            ),
        }
    })?;
    Ok(ExitCode::from(u8::from(!changes.is_empty())))
}
