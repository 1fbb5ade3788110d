//! Which files make up a history, and in which order their tool runs them.

use std::collections::{BTreeMap, BTreeSet};

use super::{locations, sections};
use crate::ledger::{Gap, GapCode, Position};
use crate::repo::{File, Repo};
use crate::text::path;

/// A numbered file is a migration in a folder whose path holds one of these.
const FOLDER_WORDS: &[&str] = &["migrat", "changelog"];

/// Subfolders that sort one history by kind.
const CATEGORY_FOLDERS: &[&str] = &[
    "ddl",
    "dml",
    "data",
    "schema",
    "tables",
    "views",
    "functions",
    "repeatable",
    "versioned",
    "undo",
];

pub struct History<'a> {
    pub folder: String,
    /// In the order in which they run.
    pub forward: Vec<&'a File>,
    /// Down and undo files, which are never replayed.
    pub backward: Vec<&'a File>,
    pub gaps: Vec<Gap>,
}

/// A file's sort key within its history.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum RunOrder {
    Version(Vec<u128>),
    /// After every version, by name.
    Repeatable,
    Never,
}

pub fn find<'a>(repo: &Repo, files: &[&'a File], gaps: &mut Vec<Gap>) -> Vec<History<'a>> {
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    let scripts = || files.iter().copied().filter(|file| file.extension() == "sql");
    let runs = numbered_folders(scripts());
    for file in scripts() {
        if let Some((folder, turn)) = classify(repo, file, runs.contains(file.folder())) {
            folders.entry(folder).or_default().push((turn, file));
        }
    }
    locations::join_siblings(&mut folders, gaps);
    folders.into_iter().map(|(folder, files)| build_history(folder, files)).collect()
}

/// Folders of nothing but numbered files, of which one changes a table's columns.
fn numbered_folders<'a>(scripts: impl Iterator<Item = &'a File>) -> BTreeSet<&'a str> {
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for file in scripts {
        folders.entry(file.folder()).or_default().push(file);
    }
    let alters = |file: &&File| file.head().is_ok_and(|text| crate::sql::changes_columns(&text));
    folders.retain(|_, files| {
        files.iter().all(|file| is_numbered(file.name()))
            && files.len() > 1
            && files.iter().any(alters)
    });
    folders.into_keys().collect()
}

fn is_numbered(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_digit())
}

/// Flyway takes the files of a location's subfolders too, unless each is for another database.
fn history_root(folder: &str, is_flyway: bool) -> &str {
    let mut ends = folder.match_indices('/').map(|(at, _)| at);
    let root = ends
        .rfind(|&at| folder[..at].ends_with("migration") || folder[..at].ends_with("migrations"));
    let is_part = |name: &str| {
        is_numbered(name.trim_start_matches(['v', 'V']))
            || CATEGORY_FOLDERS.contains(&name)
            || (is_flyway && !is_vendor(name))
    };
    root.filter(|&at| folder[at + 1..].split('/').all(is_part)).map_or(folder, |at| &folder[..at])
}

pub fn is_vendor(name: &str) -> bool {
    crate::sql::Dialect::named(name).is_ok() || ["h2", "hsqldb", "db2", "derby"].contains(&name)
}

/// A gap for each of Flyway's migrations that is a class.
pub fn class_gaps(files: &[&File]) -> Vec<Gap> {
    let is_migration = |file: &&&File| {
        let version = file.stem().split_once("__").and_then(|(prefix, _)| prefix.strip_prefix('V'));
        version.is_some_and(is_numbered) && file.has_extension(&["java", "kt"])
    };
    let gap = |file: &&File| {
        let message =
            "this migration is not written in SQL and is not replayed, so the schema may differ";
        let next = "keep a dump of the schema in the repository";
        Gap::new(GapCode::Unsupported, Position::start_of(&file.path), message, next)
    };
    files.iter().filter(is_migration).map(gap).collect()
}

fn build_history<'a>(folder: &str, mut files: Vec<(RunOrder, &'a File)>) -> History<'a> {
    files.sort_by(|a, b| (&a.0, &a.1.path).cmp(&(&b.0, &b.1.path)));
    let clashes = files.windows(2).filter(|pair| {
        pair[0].0 == pair[1].0
            && matches!(&pair[0].0, RunOrder::Version(parts) if !parts.is_empty())
    });
    let gap = |pair: &[(RunOrder, &File)]| {
        let (first, second) = (&pair[0].1.path, &pair[1].1.path);
        let message = format!("{first} and {second} have one version, and are replayed by name");
        Gap::new(GapCode::Ambiguous, Position::start_of(second), message, "renumber one of them")
    };
    let gaps = clashes.map(gap).collect();
    let of = |is_forward| {
        files
            .iter()
            .filter(|(turn, _)| (*turn != RunOrder::Never) == is_forward)
            .map(|(_, file)| *file)
            .collect()
    };
    History { folder: folder.into(), forward: of(true), backward: of(false), gaps }
}

/// The folder of the file's history and its run order, or `None` if it is not a migration.
fn classify<'a>(repo: &Repo, file: &'a File, is_in_run: bool) -> Option<(&'a str, RunOrder)> {
    let (stem, folder) = (file.stem().to_ascii_lowercase(), file.folder());
    // Diesel and Prisma give each migration a folder.
    let (above, own) = path::split(folder);
    match stem.as_str() {
        "up" | "migration" if is_numbered(own) => return Some((above, leading_version(own))),
        "down" if is_numbered(own) => return Some((above, RunOrder::Never)),
        _ => {}
    }
    let turn = match stem.split_once("__").and_then(|(prefix, _)| prefix.split_at_checked(1)) {
        Some(("v", version)) if is_numbered(version) => RunOrder::Version(version_parts(version)),
        Some(("u", version)) if is_numbered(version) => RunOrder::Never,
        Some(("r", "")) => RunOrder::Repeatable,
        _ if is_numbered(&stem)
            && (stem.ends_with(".down")
                || stem.ends_with(".rollback")
                || is_down_file(repo, file)) =>
        {
            RunOrder::Never
        }
        _ if is_numbered(&stem)
            && (stem.ends_with(".up") || is_in_run || is_migration_folder(folder)) =>
        {
            leading_version(&stem)
        }
        _ if sections::has_markers(&file.head().ok()?) => {
            leading_version(stem.trim_start_matches(|c: char| !c.is_ascii_digit()))
        }
        _ => return None,
    };
    // Subfolders with no migration beside them are as likely to be several databases.
    let has_own = |root: &&str| {
        repo.files_in(root)
            .iter()
            .any(|other| other.folder() == *root && other.name().contains("__"))
    };
    let usual = history_root(folder, false);
    let flyway = Some(history_root(folder, stem.contains("__"))).filter(|root| *root != usual);
    Some((flyway.filter(has_own).unwrap_or(usual), turn))
}

/// `2_x_down.sql` undoes `2_x_up.sql` or `2_x.sql`, but a lone `2_cool_down.sql` runs forward.
fn is_down_file(repo: &Repo, file: &File) -> bool {
    file.path.strip_suffix("_down.sql").is_some_and(|start| {
        ["_up.sql", ".sql"].iter().any(|end| repo.listed_file(&format!("{start}{end}")).is_some())
    })
}

pub fn is_migration_folder(folder: &str) -> bool {
    FOLDER_WORDS.iter().any(|word| folder.to_ascii_lowercase().contains(word))
}

/// The number that a name starts with. A date with dashes is one number, as it is to Diesel.
fn leading_version(name: &str) -> RunOrder {
    let end = name.find(|c: char| !c.is_ascii_digit() && !".-".contains(c)).unwrap_or(name.len());
    let parts: Vec<_> = name[..end].split('-').collect();
    match parts[..] {
        [year, month, _, ..] if (year.len(), month.len()) == (4, 2) => {
            let digits = format!("{:0<14}", parts.concat());
            let (time, rest) = digits.split_at(14);
            RunOrder::Version([version_parts(time), version_parts(rest)].concat())
        }
        _ => RunOrder::Version(version_parts(&name[..end])),
    }
}

/// `1.2` and `1_2_0` are one version.
fn version_parts(version: &str) -> Vec<u128> {
    let parts = version.split(|c: char| !c.is_ascii_digit()).filter(|part| !part.is_empty());
    let mut numbers: Vec<_> = parts.map(|part| part.parse().unwrap_or(u128::MAX)).collect();
    while numbers.len() > 1 && numbers.last() == Some(&0) {
        numbers.pop();
    }
    numbers
}
