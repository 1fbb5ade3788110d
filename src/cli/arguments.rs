//! Parses the arguments, with the rules about `--output` that hold for every command.

use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches};

use super::output::Output;
use super::{Cli, Failure, print_diagnostic};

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
        if let Some(format) = format_by_name(name, given, output) {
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
fn format_by_name(command: &str, given: &ArgMatches, output: &Path) -> Option<&'static str> {
    let all = Cli::command();
    let flag =
        all.find_subcommand(command)?.get_arguments().find(|flag| flag.get_id() == FORMAT)?;
    if given.value_source(FORMAT) != Some(ValueSource::DefaultValue) {
        return None;
    }
    let name = output.to_string_lossy().to_lowercase();
    let &(ending, format) = ENDINGS.iter().find(|(ending, _)| name.ends_with(ending))?;
    let choices = flag.get_possible_values();
    let choices: Vec<_> = choices.iter().map(|choice| choice.get_name()).collect();
    if choices.contains(&format) {
        return Some(format);
    }
    if name.ends_with(".json") && choices.contains(&"json") {
        return Some("json");
    }
    let choices = choices.join(", ");
    let note =
        format!("`{command}` has no format for a {ending} file, and writes text; it has {choices}");
    print_diagnostic("note", &note);
    None
}
