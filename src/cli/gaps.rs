//! `fieldtrace gaps`.

use super::Failure;
use super::input::Input;
use super::output::{Format, Output};
use crate::{analysis, report};

#[derive(clap::Args)]
pub struct Args {
    /// List every cause and every gap
    #[arg(long)]
    all: bool,
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    input: Input,
}

pub fn run(args: &Args) -> Result<(), Failure> {
    let ledger = args.input.load()?;
    let causes = analysis::gaps::by_cause(&ledger, &ledger.gaps);
    match args.format {
        Format::Text => {
            args.output.page(|page| report::gaps::write(page, &ledger, &causes, args.all))
        }
        Format::Json => args.output.json(&report::json::gaps(&ledger, &causes)),
    }
}
