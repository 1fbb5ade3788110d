//! `fieldtrace list`.

use super::Failure;
use super::input::Input;
use super::output::{Format, Output};
use crate::{analysis, report};

#[derive(clap::Args)]
pub struct Args {
    /// Part of a name, or a whole one with `*` for any text. Without it, all datasets are listed
    pattern: Option<String>,
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    input: Input,
}

pub fn run(args: &Args) -> Result<(), Failure> {
    let ledger = args.input.load()?;
    let listed = analysis::list::list(&ledger, args.pattern.as_deref());
    match args.format {
        Format::Text => args
            .output
            .page(|page| report::list::write(page, &ledger, &listed, args.pattern.is_some())),
        Format::Json => args.output.json(&report::json::list(&listed)),
    }
}
