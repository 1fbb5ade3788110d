//! Arguments, one file for each command, and exit codes.

mod arguments;
mod base;
mod check;
mod docs;
mod folder;
mod gaps;
mod impact;
mod input;
mod list;
mod manual;
mod mcp;
mod output;
mod privacy;
mod replace;
mod roots;
mod scan;
mod scan_args;
mod trace;
mod verify;

use std::io::Write;
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

use clap::{Parser, Subcommand};

use crate::report::text::sanitize;

/// Trace a field through a repository: where it comes from, what changes it, and where it goes.
#[derive(Parser)]
#[command(name = "fieldtrace", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  fieldtrace scan                         what is here?
  fieldtrace trace users.email            where does it come from, and go to?
  fieldtrace gaps                         what could not be seen?
  fieldtrace impact --base origin/main    what would this change break?
  fieldtrace check --base origin/main     do contracts and policy hold?
  fieldtrace privacy                      where does personal data go?
  fieldtrace docs --output lineage        an explorer, to open in a browser
  fieldtrace scan --format json --output ledger.json

Exit codes: 0 done (gaps are not failures), 1 a check failed, 2 could not run.";

macro_rules! examples {
    ($($line:literal),*) => { concat!("Examples:" $(, "\n  fieldtrace ", $line)*) };
}

#[derive(Subcommand)]
enum Command {
    /// Read a repository, and print a summary, the ledger or an export
    #[command(after_help = examples!("scan", "scan --format json --output ledger.json", "scan api warehouse --format openlineage --output events.jsonl"))]
    Scan(scan::Args),
    /// List the datasets and fields that match a pattern
    #[command(after_help = examples!("list email", "list 'stg_*'"))]
    List(list::Args),
    /// Show where a field or a dataset comes from and goes to
    #[command(after_help = examples!("trace users.email", "trace users.email --to log --steps", "trace orders --format html --output report.html"))]
    Trace(trace::Args),
    /// Show what could not be seen, and what would close each gap
    #[command(after_help = examples!("gaps", "gaps --all --ledger ledger.json"))]
    Gaps(gaps::Args),
    /// Show what a change would break, and whose that is
    #[command(after_help = examples!("impact --base origin/main", "impact --base origin/main --format dbt", "impact users.email"))]
    Impact(impact::Args),
    /// Check references, contracts and policy, and fail on an error
    #[command(after_help = examples!("check", "check --base origin/main --format github"))]
    Check(check::Args),
    /// List every copy of personal data, and whether a deletion reaches it
    #[command(after_help = examples!("privacy", "privacy users.email --format markdown"))]
    Privacy(privacy::Args),
    /// Write the explorer, or Markdown pages
    #[command(after_help = examples!("docs --output site", "docs --format markdown --output docs/lineage", "docs --check --output docs/lineage"))]
    Docs(docs::Args),
    /// Say which evidence of a saved ledger no longer matches the tree
    #[command(after_help = examples!("verify ledger.json", "verify ledger.json --rev v1.4.0"))]
    Verify(verify::Args),
    /// Answer a coding agent's questions, as a Model Context Protocol server on standard input and output
    #[command(after_help = examples!("mcp", "mcp -C ~/src/api -C ~/src/warehouse"))]
    Mcp(mcp::Args),
    /// Print a script of completions for a shell
    #[command(after_help = examples!("completions bash > ~/.local/share/bash-completion/completions/fieldtrace"))]
    Completions(manual::Completions),
    /// Print a man page
    #[command(after_help = examples!("man trace | man -l -"))]
    Man(manual::Man),
    /// Print the JSON Schema of the ledger, or of fieldtrace.toml
    #[command(after_help = examples!("schema config --output fieldtrace.schema.json"))]
    Schema(manual::Schema),
}

/// Why a command could not run, in words for its user.
type Failure = Box<dyn std::error::Error>;

/// Runs the command line. It is the binary's entry point, and no part of the library's API.
pub fn run() -> ExitCode {
    let cli = match arguments::parse() {
        Ok(cli) => cli,
        Err(failure) => return fail(failure),
    };
    let done = match cli.command {
        Command::Scan(args) => scan::run(&args),
        Command::List(args) => list::run(&args),
        Command::Trace(args) => trace::run(&args),
        Command::Gaps(args) => gaps::run(&args),
        Command::Impact(args) => impact::run(&args),
        Command::Check(args) => return check::run(&args).unwrap_or_else(fail),
        Command::Privacy(args) => privacy::run(&args),
        Command::Mcp(args) => mcp::run(args),
        Command::Completions(args) => manual::completions(&args),
        Command::Man(args) => manual::man(&args),
        Command::Schema(args) => manual::schema(&args),
        Command::Docs(args) => return docs::run(&args).unwrap_or_else(fail),
        Command::Verify(args) => return verify::run(&args).unwrap_or_else(fail),
    };
    done.map_or_else(fail, |()| ExitCode::SUCCESS)
}

fn fail(failure: Failure) -> ExitCode {
    print_diagnostic("error", &failure.to_string());
    ExitCode::from(2)
}

/// Writes to standard error, which may be closed.
fn print_diagnostic(kind: &str, message: &str) {
    let lines: Vec<_> = message.lines().map(sanitize).collect();
    let diagnostic = format!("{kind}: {}", lines.join("\n"));
    let _ = writeln!(std::io::stderr(), "{diagnostic}");
    PRINTED.lock().unwrap_or_else(PoisonError::into_inner).push(diagnostic);
}

/// What was written to standard error since this was last asked. An agent does not see that stream.
fn take_diagnostics() -> Vec<String> {
    std::mem::take(&mut PRINTED.lock().unwrap_or_else(PoisonError::into_inner))
}

static PRINTED: Mutex<Vec<String>> = Mutex::new(Vec::new());

fn today() -> jiff::civil::Date {
    jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date()
}
