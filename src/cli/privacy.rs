//! `fieldtrace privacy`.

use super::Failure;
use super::input::Input;
use super::output::Output;
use super::scan_args::ScanExtras;
use crate::{analysis, report};

#[derive(clap::Args)]
pub struct Args {
    /// The personal fields [default: all that are tagged pii, or look personal by name]
    #[arg(value_name = "FIELD")]
    fields: Vec<String>,
    /// Leave nothing out of the text
    #[arg(long)]
    all: bool,
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// The answer to a request for access or erasure
    Markdown,
}

pub fn run(args: &Args) -> Result<(), Failure> {
    let ledger = std::mem::ManuallyDrop::new(
        args.input.load_with(ScanExtras::commit_if(matches!(args.format, Format::Markdown)))?,
    );
    let privacy = analysis::privacy::privacy(&ledger, &args.fields)?;
    match args.format {
        Format::Text => args.output.page(|page| report::privacy::write(page, &privacy, args.all)),
        Format::Json => args.output.json(&report::privacy::json(&privacy)),
        Format::Markdown => args.output.text(&report::privacy::markdown(&privacy)),
    }
}
