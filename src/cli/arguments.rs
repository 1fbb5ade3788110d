//! Parses the arguments, with the rules about `--output` that hold for every command.

use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches};

use super::output::Output;
use super::{Cli, Failure};

const FORMAT: &str = "format";

/// The endings of file names, each with the format that it stands for. The first that fits is taken.
const ENDINGS: [(&str, &str); 12] = [
    (".sarif", "sarif"),
    (".sarif.json", "sarif"),
    (".json", "json"),
    (".jsonl", "openlineage"),
    (".ndjson", "openlineage"),
    (".csv", "csv"),
    (".xml", "archimate"),
    (".md", "markdown"),
    (".markdown", "markdown"),
    (".html", "html"),
    (".mmd", "mermaid"),
    (".mermaid", "mermaid"),
];

pub fn parse() -> Result<Cli, Failure> {
    let mut matches = Cli::command().get_matches();
    if let Some((name, given)) = matches.subcommand()
        && let Ok(Some(output)) = given.try_get_one::<PathBuf>(Output::ID)
    {
        refuse_to_replace_an_input(given, output)?;
        if let Some(format) = format_by_name(name, given, output)? {
            let set_default =
                |command: clap::Command| command.mut_arg(FORMAT, |flag| flag.default_value(format));
            matches = Cli::command().mut_subcommand(name, set_default).get_matches();
        }
    }
    Ok(Cli::from_arg_matches(&matches)?)
}

fn refuse_to_replace_an_input(given: &ArgMatches, output: &Path) -> Result<(), Failure> {
    let Some(target) = output.canonicalize().ok().filter(|target| target.is_file()) else {
        return Ok(());
    };
    for id in given.ids().map(clap::Id::as_str).filter(|id| *id != Output::ID) {
        // `--base` is a revision or a file.
        let names_files = id == "base" || given.try_get_many::<PathBuf>(id).is_ok();
        let mut values = given.get_raw(id).into_iter().flatten();
        if names_files
            && values.any(|path| Path::new(path).canonicalize().is_ok_and(|it| it == target))
        {
            let output = output.display();
            return Err(format!(
                "{output} is an input, and --output would replace it; name another file"
            )
            .into());
        }
    }
    Ok(())
}

/// The format that the output's name asks for, unless `--format` is given.
fn format_by_name(
    command: &str,
    given: &ArgMatches,
    output: &Path,
) -> Result<Option<&'static str>, Failure> {
    let all = Cli::command();
    let mut flags = all.find_subcommand(command).into_iter().flat_map(|own| own.get_arguments());
    let Some(flag) = flags.find(|flag| flag.get_id() == FORMAT) else { return Ok(None) };
    let name = output.to_string_lossy().to_lowercase();
    let implied = ENDINGS.iter().find(|(ending, _)| name.ends_with(ending));
    let is_default = given.value_source(FORMAT) == Some(ValueSource::DefaultValue);
    let Some(&(ending, format)) = implied.filter(|_| is_default) else { return Ok(None) };
    let choices = flag.get_possible_values();
    let choices: Vec<_> = choices.iter().map(|choice| choice.get_name()).collect();
    if choices.contains(&format) {
        return Ok(Some(format));
    }
    let choices = choices.join(", ");
    Err(format!(
        "`{command}` has no format for a {ending} file; choose one with --format: {choices}"
    )
    .into())
}
