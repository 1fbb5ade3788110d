//! `fieldtrace check`.

use std::process::ExitCode;

use jiff::civil::Date;

use super::input::Input;
use super::output::Output;
use super::{Failure, base};
use crate::analysis::check::{self, CheckResult};
use crate::ledger::policy::Severity;
use crate::report;

#[derive(clap::Args)]
pub struct Args {
    /// Report only what is new since the merge base of this revision, or since a saved ledger
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The date for exceptions and deprecations, as 2027-06-30 [default: today, in UTC]
    #[arg(long, value_name = "DATE")]
    today: Option<Date>,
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
    Markdown,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

pub fn run(args: &Args) -> Result<ExitCode, Failure> {
    let today = args.today.unwrap_or_else(super::today);
    let Some(base) = &args.base else {
        return show(
            args,
            &check::check(&std::mem::ManuallyDrop::new(args.input.load()?), None, today),
        );
    };
    let compared = std::mem::ManuallyDrop::new(base::load(&args.input, base)?);
    let impact = compared.impact(&args.input)?;
    show(args, &compared.check(&args.input, &impact, today)?)
}

fn show(args: &Args, verdict: &CheckResult) -> Result<ExitCode, Failure> {
    let Args { output, input, .. } = args;
    match args.format {
        Format::Text => {
            output.page(|page| report::check::write(page, verdict, &input.line_reader(), args.all))
        }
        Format::Json => output.json(&report::check::json(verdict)),
        Format::Markdown => output.text(&report::check::markdown(verdict)),
        Format::Sarif => output.json(&report::check::sarif(verdict, &input.git_prefix())),
        Format::Github => output.text(&report::check::annotations(verdict, &input.git_prefix())),
    }?;
    Ok(ExitCode::from(u8::from(verdict.count(Severity::Error) > 0)))
}
