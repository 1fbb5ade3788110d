//! Compiles in every file of `queries/`, so that a new library needs no code.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=queries");
    let mut paths = Vec::new();
    for folder in fs::read_dir(Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("queries"))? {
        for file in fs::read_dir(folder?.path()).into_iter().flatten() {
            paths.push(file?.path());
        }
    }
    paths.sort();
    let has = |path: &Path, extension| path.extension().is_some_and(|own| own == extension);
    let mut list = String::from("&[\n");
    for path in &paths {
        if has(path, "py") && !paths.contains(&path.with_extension("toml")) {
            return Err(format!("{} has no .toml file beside it", path.display()).into());
        } else if !has(path, "toml") {
            continue;
        }
        let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
        let text = fs::read_to_string(path)?;
        let packages = text.lines().find_map(|line| line.strip_prefix("packages = "));
        let packages = packages.ok_or(format!("{} names no packages", path.display()))?;
        let python =
            fs::read_to_string(path.with_extension("py")).unwrap_or_default().replace("\r\n", "\n");
        writeln!(
            list,
            "BuiltInLibrary {{ folder: {folder:?}, packages: &{packages}, toml: {text:?}, python: {python:?} }},"
        )?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("queries.rs"), list + "]")?)
}
