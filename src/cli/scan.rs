//! `fieldtrace scan`.

use std::path::PathBuf;

use super::Failure;
use super::input::Scanning;
use super::output::{Format, Output};
use crate::{analysis, report};

#[derive(clap::Args)]
pub struct Args {
    /// The repositories, or single files, to read [default: .]
    #[arg(value_name = "PATH")]
    roots: Vec<PathBuf>,
    /// The same as PATH, as the other commands spell it
    #[arg(short = 'C', value_name = "PATH")]
    more_roots: Vec<PathBuf>,
    /// A summary, or the whole ledger
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    scanning: Scanning,
}

pub fn run(args: &Args) -> Result<(), Failure> {
    // The process is about to end, and freeing a large ledger takes a noticeable time.
    let ledger = std::mem::ManuallyDrop::new(
        args.scanning.load(&[&args.roots[..], &args.more_roots].concat())?,
    );
    match args.format {
        Format::Text => args.output.page(|page| {
            report::summary::write(page, &ledger, &analysis::summary::summary(&ledger))
        }),
        Format::Json => args.output.write(&|out| ledger.write_json(out)),
    }
}
