//! `fieldtrace verify`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::Failure;
use super::output::{Format, Output};
use super::scan_args::{ScanArgs, ScanExtras};
use super::{input, roots};
use crate::analysis::verify;
use crate::ledger::{Ledger, Stamp};
use crate::report;
use crate::text::path;

#[derive(clap::Args)]
pub struct Args {
    /// A ledger saved by `scan --format json`
    #[arg(value_name = "LEDGER")]
    ledger: PathBuf,
    /// The repository that it was saved from [default: .]; repeat it for several
    #[arg(short = 'C', value_name = "PATH")]
    roots: Vec<PathBuf>,
    /// Leave nothing out of the text
    #[arg(long)]
    all: bool,
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    scanning: ScanArgs,
}

pub fn run(args: &Args) -> Result<ExitCode, Failure> {
    let saved = input::open(&args.ledger)?;
    if saved.stamps.is_empty() {
        return Err("the ledger does not say what it was read from; write it again with `fieldtrace scan --format json`".into());
    }
    let roots = saved
        .stamps
        .iter()
        .map(|stamp| root_of(&saved, stamp, &args.roots))
        .collect::<Result<Vec<_>, _>>()?;
    let repos = roots.iter().map(|root| args.scanning.open(root)).collect::<Result<Vec<_>, _>>()?;
    let digest = |file: &str| {
        saved
            .stamps
            .iter()
            .zip(&repos)
            .find_map(|(stamp, repo)| repo.digest(stamp.strip_root(file)?))
    };
    let fresh = std::mem::ManuallyDrop::new(args.scanning.load(&roots, ScanExtras::default())?);
    let verified = verify::verify(&saved, &fresh, digest);
    match args.format {
        Format::Text => args.output.page(|page| report::verify::write(page, &verified, args.all)),
        Format::Json => args.output.json(&report::verify::json(&verified)),
    }?;
    Ok(ExitCode::from(u8::from(!verified.holds())))
}

/// Finds the root that a stamp was scanned from: a given path with the stamp's name, or that name
/// inside a given folder.
fn root_of(saved: &Ledger, stamp: &Stamp, given: &[PathBuf]) -> Result<PathBuf, Failure> {
    let given = roots::or_current_dir(given);
    if let ("", [only]) = (&*stamp.root, &given[..]) {
        // `scan` reads the whole dbt project in place of a part of one.
        let has_its_files = saved.digests.keys().any(|file| only.join(&**file).exists());
        return Ok(if has_its_files { only.clone() } else { roots::choose(&given).remove(0) });
    }
    if stamp.root.is_empty() {
        return Err("the ledger is of one repository, so give -C once".into());
    }
    let name = path::join("", &stamp.root).unwrap_or_default();
    let folders = given.iter().cloned().chain(given.iter().map(|folder| folder.join(&name)));
    let found = folders
        .filter_map(|folder| folder.canonicalize().ok())
        .find(|folder| !name.is_empty() && folder.ends_with(&name));
    found.ok_or_else(|| {
        format!("the ledger also covers `{}`; give its path with -C", stamp.root).into()
    })
}
