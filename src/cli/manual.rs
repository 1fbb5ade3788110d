//! `fieldtrace completions`, `man` and `schema`.

use clap::CommandFactory;

use super::output::Output;
use super::{Cli, Failure};

#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Man {
    /// The command whose page to write [default: that of fieldtrace itself]
    command: Option<String>,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Schema {
    of: Subject,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Subject {
    /// What `scan --format json` writes
    Ledger,
    /// fieldtrace.toml
    Config,
}

pub fn completions(args: &Completions) -> Result<(), Failure> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "fieldtrace", &mut script);
    args.output.write(&|out| out.write_all(&script))
}

pub fn man(args: &Man) -> Result<(), Failure> {
    let mut all = Cli::command().disable_help_subcommand(true);
    all.build();
    let command = match &args.command {
        Some(name) => all
            .find_subcommand(name)
            .ok_or(format!("there is no command `{name}`; see `fieldtrace --help`"))?,
        None => &all,
    };
    args.output.write(&|out| clap_mangen::Man::new(command.clone()).render(out))
}

pub fn schema(args: &Schema) -> Result<(), Failure> {
    args.output.text(match args.of {
        Subject::Ledger => include_str!("../../docs/ledger.schema.json"),
        Subject::Config => include_str!("../../docs/config.schema.json"),
    })
}
