//! Joins the sibling folders that are locations of one Flyway history. Those of one history use each
//! other's tables, and those of two databases do not.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::layout::{RunOrder, is_migration_folder, is_vendor};
use crate::ledger::{Gap, GapCode, Position};
use crate::repo::File;
use crate::text::path;

type Folders<'a> = BTreeMap<&'a str, Vec<(RunOrder, &'a File)>>;

/// More siblings than this are the databases of as many services.
const MAX_SIBLINGS: usize = 200;

static TABLE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?i-u)--(?u:.)*|\b(?:(create\s+(?:[a-z]+\s+){0,3}?(?:table|view)|rename\s+to)|table|view|from|join|into|update|references)\s+(?:if\s+(?:not\s+)?exists\s+|only\s+)*([\w.$"`\[\]{}]+)"#;
    Regex::new(pattern).expect("a valid pattern")
});

/// The tables that a folder's files seem to name.
#[derive(Default)]
struct Names {
    created: BTreeSet<String>,
    used: BTreeSet<String>,
}

impl Names {
    fn of(files: &[(RunOrder, &File)]) -> Self {
        let mut names = Self::default();
        let forward = files.iter().filter(|(turn, _)| *turn != RunOrder::Never);
        for source in forward.filter_map(|(_, file)| file.read().ok()) {
            for found in TABLE.captures_iter(&source.text) {
                let Some(name) = found.get(2).and_then(|name| name.as_str().rsplit('.').next())
                else {
                    continue;
                };
                let list =
                    if found.get(1).is_some() { &mut names.created } else { &mut names.used };
                list.insert(name.trim_matches(['"', '`', '[', ']']).to_lowercase());
            }
        }
        names
    }

    fn needs(&self, other: &Self) -> bool {
        self.used.iter().any(|name| !self.created.contains(name) && other.created.contains(name))
    }
}

pub fn join_siblings(folders: &mut Folders, gaps: &mut Vec<Gap>) {
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for (&folder, files) in folders.iter() {
        if files.iter().all(|(_, file)| file.stem().contains("__")) {
            families.entry(path::folder(folder)).or_default().push(folder);
        }
    }
    for siblings in families.into_values().filter(|all| (2..=MAX_SIBLINGS).contains(&all.len())) {
        let names: Vec<_> = siblings.iter().map(|folder| Names::of(&folders[folder])).collect();
        // For each folder, the first of those that are linked to it.
        let mut groups: Vec<_> = (0..siblings.len()).collect();
        let mut needy = BTreeSet::new();
        for (a, b) in (0..names.len()).flat_map(|a| (0..names.len()).map(move |b| (a, b))) {
            if names[a].needs(&names[b]) {
                let (kept, gone) = (groups[a].min(groups[b]), groups[a].max(groups[b]));
                groups.iter_mut().filter(|group| **group == gone).for_each(|group| *group = kept);
                needy.insert(siblings[a]);
            }
        }
        for group in 0..siblings.len() {
            let members: Vec<_> = (0..siblings.len())
                .filter(|&index| groups[index] == group)
                .map(|index| siblings[index])
                .collect();
            if members.len() > 1 && !join(folders, &members) {
                gaps.extend(
                    members
                        .iter()
                        .filter(|folder| needy.contains(*folder))
                        .map(|folder| apart_gap(folders[folder][0].1)),
                );
            }
        }
    }
}

/// Returns false if the folders cannot all run on one database.
fn join<'a>(folders: &mut Folders<'a>, members: &[&'a str]) -> bool {
    let mut owners = BTreeMap::new();
    let mut versions = members
        .iter()
        .flat_map(|folder| folders[folder].iter().map(move |(turn, _)| (turn, folder)));
    let clashes = versions.any(|(turn, folder)| {
        matches!(turn, RunOrder::Version(_)) && *owners.entry(turn).or_insert(folder) != folder
    });
    if clashes || members.iter().filter(|folder| is_vendor(path::name(folder))).count() > 1 {
        return false;
    }
    // A new sibling must not rename the system.
    let main = members.iter().find(|folder| is_migration_folder(path::name(folder)));
    let main = *main.or(owners.into_values().next()).unwrap_or(&members[0]);
    let files = members.iter().filter_map(|folder| folders.remove(folder)).flatten().collect();
    folders.insert(main, files);
    true
}

fn apart_gap(file: &File) -> Gap {
    let message = "this folder uses the tables of one beside it, but is replayed apart, since the folders are alternatives";
    let next = "exclude the folders that are not in use, in fieldtrace.toml";
    Gap::new(GapCode::Unsupported, Position::start_of(&file.path), message, next)
}
