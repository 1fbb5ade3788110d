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
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    paths.sort();
    let mut list = String::from("&[\n");
    for path in paths {
        let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
        let text = fs::read_to_string(&path)?;
        let packages = text.lines().find_map(|line| line.strip_prefix("packages = "));
        let packages = packages.ok_or(format!("{} names no packages", path.display()))?;
        writeln!(list, "({folder:?}, &{packages}, include_str!({path:?})),")?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("queries.rs"), list + "]")?)
}
