//! `fieldtrace impact`.

use super::input::Input;
use super::output::Output;
use super::{Failure, base};
use crate::analysis::impact::{self, Impact};
use crate::report;

#[derive(clap::Args)]
pub struct Args {
    /// Fields or datasets to suppose gone
    #[arg(value_name = "FIELD", required_unless_present = "base", conflicts_with = "base")]
    fields: Vec<String>,
    /// Compare with the merge base of this revision, or with a saved ledger
    #[arg(long, value_name = "REV")]
    base: Option<String>,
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
    /// A comment for a pull request
    Markdown,
    /// A selector of the changed and affected models
    Dbt,
}

pub fn run(args: &Args) -> Result<(), Failure> {
    match &args.base {
        Some(base) => {
            let compared = std::mem::ManuallyDrop::new(base::load(&args.input, base)?);
            show(args, &compared.impact(&args.input)?)
        }
        None => show(args, &impact::of_removal(&args.input.load()?, &args.fields)?),
    }
}

fn show(args: &Args, impact: &Impact) -> Result<(), Failure> {
    let is_hypothetical = args.base.is_none();
    match args.format {
        Format::Text => {
            args.output.page(|page| report::impact::write(page, impact, is_hypothetical, args.all))
        }
        Format::Json => args.output.json(&report::impact::json(impact)),
        Format::Markdown => args.output.text(&report::impact::comment(impact, is_hypothetical)),
        Format::Dbt => args.output.text(&report::impact::dbt_selector(impact)),
    }
}
