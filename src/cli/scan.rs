//! `fieldtrace scan`.

use std::path::PathBuf;

use super::Failure;
use super::input;
use super::output::Output;
use super::scan_args::{ScanArgs, ScanExtras};
use crate::ledger::Ledger;
use crate::report::export::{archimate, csv, openlineage, prov};
use crate::{analysis, report};

#[derive(clap::Args)]
pub struct Args {
    /// The repositories, or single files, to read [default: .]
    #[arg(value_name = "PATH")]
    roots: Vec<PathBuf>,
    /// The same as PATH, as the other commands spell it
    #[arg(short = 'C', value_name = "PATH")]
    more_roots: Vec<PathBuf>,
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    events: OpenLineageArgs,
    #[command(flatten)]
    scanning: ScanArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// A summary
    Text,
    /// The whole ledger
    Json,
    /// OpenLineage events, one to a line
    Openlineage,
    /// W3C PROV-JSON
    Prov,
    /// ArchiMate's exchange XML
    Archimate,
    /// A row for each edge
    Csv,
}

#[derive(clap::Args)]
#[command(next_help_heading = "OpenLineage")]
struct OpenLineageArgs {
    /// Where a system is, such as db=postgres://host:5432/shop; repeat it for several
    #[arg(long = "namespace", value_name = "SYSTEM=URI", value_parser = super::scan_args::parse_key_value)]
    namespaces: Vec<(String, String)>,
    /// The time of the events, as 2027-06-30T12:00:00Z [default: that of the commit]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    time: Option<jiff::Timestamp>,
    /// Write job and dataset events in place of runs. Marquez and DataHub take no columns from them
    #[arg(long = "static")]
    is_static: bool,
}

fn parse_time(text: &str) -> Result<jiff::Timestamp, &'static str> {
    text.parse()
        .or_else(|_| format!("{text}T00:00:00Z").parse())
        .map_err(|_| "write it as 2027-06-30, or 2027-06-30T12:00:00Z")
}

pub fn run(args: &Args) -> Result<(), Failure> {
    let Args { format, output, events, .. } = args;
    if *format != Format::Openlineage
        && (events.is_static || events.time.is_some() || !events.namespaces.is_empty())
    {
        return Err("--namespace, --time and --static are for --format openlineage".into());
    }
    let roots = super::roots::choose(&[&args.roots[..], &args.more_roots].concat());
    let extras = ScanExtras::commit_if(!matches!(format, Format::Text | Format::Csv));
    // The process is about to end, and freeing a large ledger takes a noticeable time.
    let ledger = std::mem::ManuallyDrop::new(args.scanning.load(&roots, extras)?);
    match format {
        Format::Text => output.page(|page| {
            report::summary::write(page, &ledger, &analysis::summary::summary(&ledger))
        }),
        Format::Json => output.write(&|out| ledger.write_json(out)),
        Format::Openlineage => {
            let settings = events.settings(&ledger)?;
            output.write(&|out| openlineage::write(&ledger, &settings, out))
        }
        Format::Prov => output.write(&|out| prov::write(&ledger, out)),
        Format::Archimate => {
            output.write(&|out| archimate::write(&ledger, &input::title(&roots, &[]), out))
        }
        Format::Csv => output.write(&|out| csv::write(&ledger, out)),
    }
}

impl OpenLineageArgs {
    fn settings(&self, ledger: &Ledger) -> Result<openlineage::Settings<'_>, Failure> {
        let systems: std::collections::BTreeSet<_> =
            ledger.datasets.iter().map(|dataset| &*dataset.system).collect();
        for (system, uri) in &self.namespaces {
            if !systems.contains(&**system) {
                return Err(format!(
                    "--namespace names `{system}`, and the systems are: {}",
                    report::phrases::join_limited(systems, 30)
                )
                .into());
            }
            if uri.is_empty() || uri.contains(['@', '?', ';']) {
                return Err(format!("give `{system}` a URI with no login and no options, such as postgres://host:5432/shop").into());
            }
        }
        let committed =
            ledger.stamps.iter().filter_map(|stamp| stamp.time.as_ref()?.parse().ok()).max();
        let time = self.time.or(committed).unwrap_or_else(|| {
            super::print_diagnostic(
                "note",
                "there is no commit to take a time from, so the events are dated 1970; give --time",
            );
            jiff::Timestamp::UNIX_EPOCH
        });
        Ok(openlineage::Settings { is_static: self.is_static, time, namespaces: &self.namespaces })
    }
}
