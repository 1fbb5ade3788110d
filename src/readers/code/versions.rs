//! The versions of libraries that a lock file, a manifest or a list of requirements pins.

use toml::Value;

use crate::repo::File;

/// A library's name in lower case with `_` for `-`, and its major and minor version.
type Pin = (String, (u32, Option<u32>));

pub fn read(file: &File) -> Vec<Pin> {
    let Ok(source) = file.read() else { return Vec::new() };
    if file.extension() == "txt" {
        return source.text.lines().filter_map(requirement).collect();
    }
    let mut pins = Vec::new();
    for (key, value) in &source.text.parse::<toml::Table>().unwrap_or_default() {
        collect(key, value, &mut pins);
    }
    pins
}

fn collect(key: &str, value: &Value, pins: &mut Vec<Pin>) {
    match (key, value) {
        // A lock file lists each package with its version.
        ("package", Value::Array(all)) => pins.extend(
            all.iter()
                .filter_map(|one| pin(one.get("name")?.as_str()?, one.get("version")?.as_str()?)),
        ),
        ("dependencies", Value::Array(all)) => {
            pins.extend(all.iter().filter_map(|one| requirement(one.as_str()?)))
        }
        ("dependencies" | "packages", Value::Table(all)) => {
            for (name, wanted) in all {
                pins.extend(
                    wanted
                        .get("version")
                        .unwrap_or(wanted)
                        .as_str()
                        .and_then(|range| pin(name, range)),
                );
            }
        }
        ("project" | "tool" | "poetry" | "workspace", Value::Table(all)) => {
            for (key, value) in all {
                collect(key, value, pins);
            }
        }
        _ => {}
    }
}

/// A line such as `name[extra] >= 1.2, < 2 ; marker`.
fn requirement(line: &str) -> Option<Pin> {
    let line = line.split([';', '#', '\\']).next()?;
    let (name, range) = line.split_at(line.find(['=', '<', '>', '~', '!'])?);
    pin(name.split(['[', '(']).next()?.trim(), range)
}

/// The newest version that a range allows. `None` if it has no upper end.
fn pin(name: &str, range: &str) -> Option<Pin> {
    let bound = range.split(',').map(str::trim).find(|bound| !bound.starts_with(['>', '!']))?;
    let (operator, version) = bound.split_at(bound.find(|c: char| c.is_ascii_digit())?);
    let mut numbers =
        version.split(|c: char| !c.is_ascii_digit()).map(|part| part.parse::<u32>().ok());
    let (major, minor) = (numbers.next()??, numbers.next().flatten());
    let version = match (operator.trim(), minor) {
        ("<", None | Some(0)) => (major.checked_sub(1)?, None),
        ("<", Some(minor)) => (major, Some(minor - 1)),
        _ => (major, minor),
    };
    Some((name.to_lowercase().replace('-', "_"), version))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_requirement_pins_the_newest_version_that_it_allows() {
        for (line, version) in [
            ("Flask-Login==0.6.3  # sessions", Some((0, Some(6)))),
            ("flask_login[extra] >= 1.8, < 2 ; python_version < '4'", Some((1, None))),
            ("flask-login (>=1.2,<1.5)", Some((1, Some(4)))),
            ("flask-login~=2.1", Some((2, Some(1)))),
            ("flask-login>=1.8", None),
            ("flask-login", None),
        ] {
            assert_eq!(
                super::requirement(line),
                version.map(|one| ("flask_login".into(), one)),
                "{line}"
            );
        }
    }
}
