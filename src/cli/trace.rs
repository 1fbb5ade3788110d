//! `fieldtrace trace`.

use std::cell::LazyCell;

use clap::ValueEnum;

use super::Failure;
use super::input::Input;
use super::output::Output;
use super::scan_args::ScanExtras;
use crate::ledger::Class;
use crate::report::markdown::Figure;
use crate::report::mermaid::{self, Grouping};
use crate::report::trace::Detail;
use crate::{TraceOptions, analysis, report};

#[derive(clap::Args)]
pub struct Args {
    /// A field or a dataset, in any letter case: users.email, orders
    field: String,
    /// Only where it comes from
    #[arg(long)]
    up: bool,
    /// Only where it goes
    #[arg(long)]
    down: bool,
    /// Only the paths that reach this field, dataset or kind of dataset
    #[arg(long, value_name = "SINK")]
    to: Option<String>,
    /// Follow at most this many hops
    #[arg(long, value_name = "HOPS")]
    depth: Option<usize>,
    /// Follow no hop that is weaker than this
    #[arg(long, value_name = "CLASS", default_value = "unknown")]
    min_class: MinClass,
    /// Fold nothing, and leave nothing out
    #[arg(long)]
    all: bool,
    /// Show each step of each hop, with its expression
    #[arg(long)]
    steps: bool,
    /// How a diagram groups its nodes
    #[arg(long, value_name = "WHAT", default_value = "system")]
    group_by: GroupBy,
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Mermaid,
    /// The report for an auditor
    Markdown,
    /// The same report, as one printable page
    Html,
}

#[derive(Clone, Copy, ValueEnum)]
enum MinClass {
    Unknown,
    Inferred,
    Declared,
    Verified,
    Observed,
}

#[derive(Clone, Copy, ValueEnum)]
enum GroupBy {
    System,
    Owner,
}

pub fn run(args: &Args) -> Result<(), Failure> {
    let is_report = matches!(args.format, Format::Markdown | Format::Html);
    let ledger =
        std::mem::ManuallyDrop::new(args.input.load_with(ScanExtras::commit_if(is_report))?);
    let trace = crate::trace(&ledger, &args.field, &options(args))?;
    if let Some(note) = &trace.note {
        super::print_diagnostic("note", note);
    }
    let causes = LazyCell::new(|| analysis::gaps::by_cause(&ledger, trace.gaps.iter().copied()));
    let grouping = match args.group_by {
        GroupBy::System => Grouping::System,
        GroupBy::Owner => Grouping::Owner,
    };
    let diagram = || mermaid::diagram(&trace, &causes, grouping, args.all);
    let detail = Detail { all: args.all, steps: args.steps };
    match args.format {
        Format::Text => args.output.page(|page| report::trace::write(page, &trace, detail)),
        Format::Json => args.output.json(&report::json::trace(&trace)),
        Format::Mermaid => args.output.text(&diagram()),
        Format::Markdown => {
            args.output.text(&report::markdown::trace(&trace, &causes, Figure::Mermaid(diagram())))
        }
        Format::Html => args.output.text(&report::html::trace(&trace, &causes)),
    }
}

fn options(args: &Args) -> TraceOptions {
    TraceOptions {
        up: args.up || !(args.down || args.to.is_some()),
        down: args.down || !args.up,
        to: args.to.clone(),
        depth: args.depth,
        min_class: match args.min_class {
            MinClass::Unknown => Class::Unknown,
            MinClass::Inferred => Class::Inferred,
            MinClass::Declared => Class::Declared,
            MinClass::Verified => Class::Verified,
            MinClass::Observed => Class::Observed,
        },
    }
}
