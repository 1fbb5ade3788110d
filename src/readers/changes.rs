//! Finds the files that hold data logic and differ between two trees in more than comments and layout.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use indexmap::IndexSet;
use rayon::prelude::*;
use serde::Deserialize;

use super::shared::dialects::Dialects;
use super::shared::source_files::{Tests, language};
use crate::jinja;
use crate::ledger::{ChangedFile, ChangedKind, Position, Text};
use crate::repo::yaml::Yaml;
use crate::repo::{File, Repo};
use crate::sql::{self, Code, Dialect, DialectVotes, Locator, Statement, StatementKind};
use crate::text::Source;

const DBT_PROJECT: &str = "dbt_project.yml";

/// `grammars/changes.toml` explains each.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Known {
    extensions: Vec<String>,
    idle_folders: Vec<String>,
    package_lists: Vec<String>,
}

static KNOWN: LazyLock<Known> = LazyLock::new(|| {
    toml::from_str(include_str!("../../grammars/changes.toml")).expect("tests load it")
});

pub fn changed_files(base: &Repo, head: &Repo) -> Vec<ChangedFile> {
    let files = base.files.iter().chain(&head.files);
    let tests = Tests::among(files.clone());
    let files = files.filter(|file| may_hold_logic(file) && !tests.contains(file));
    let paths: BTreeSet<_> = files.map(|file| &file.path).collect();
    let differing = Vec::from_iter(paths).into_par_iter().filter_map(|path| {
        let files = [base, head].map(|repo| repo.listed_file(path));
        let texts = files.map(|file| file.and_then(|file| file.read().ok()).map(|own| own.text));
        let is_same = match &texts {
            // Neither is text.
            [None, None] => {
                files[0].zip(files[1]).is_some_and(|(old, new)| old.has_same_bytes(new))
            }
            [old, new] => old == new,
        };
        (!is_same).then_some((files[1].or(files[0])?, texts))
    });
    let differing: Vec<_> = differing.collect();
    let only = |side: usize| -> BTreeSet<_> {
        let texts = differing.iter().map(|(_, texts)| texts);
        texts.filter(|texts| texts[1 - side].is_none()).flat_map(|texts| &texts[side]).collect()
    };
    let moved = &only(0) & &only(1);
    let dialects = Dialects::new(None, &head.config).ok();
    let mut all = Vec::new();
    for (file, texts) in &differing {
        if texts.contains(&None) && texts.iter().flatten().any(|text| moved.contains(text)) {
            continue;
        }
        let stated = dialects.as_ref().and_then(|dialects| dialects.configured(&file.path));
        let texts = texts.each_ref().map(|text| text.as_deref().unwrap_or_default());
        let kind = kind_of_change(file, texts, stated.map(|choice| choice.dialect));
        all.extend(kind.map(|kind| ChangedFile { path: file.path.clone(), kind }));
    }
    all
}

fn may_hold_logic(file: &File) -> bool {
    let is_idle = |folder: &str| KNOWN.idle_folders.iter().any(|known| known == folder);
    let is_source = language(file).is_some()
        || file.has_extension(&["sql"])
        || file.name() == DBT_PROJECT
        || KNOWN.extensions.contains(&file.extension())
        || KNOWN.package_lists.iter().any(|name| name == file.name());
    is_source
        && !file.folder().split('/').any(is_idle)
        && ![".test.", ".spec.", ".min.", "_test."].iter().any(|mark| file.name().contains(mark))
}

fn kind_of_change(
    file: &File,
    texts: [&str; 2],
    dialect: Option<&'static Dialect>,
) -> Option<ChangedKind> {
    if let Some(language) = language(file) {
        let [old, new] = texts.map(|text| language.digest(text));
        (old.is_none() || old != new).then_some(ChangedKind::Code)
    } else if file.name() == DBT_PROJECT {
        let [old, new] = texts.map(|text| project_hooks(file, text));
        (old != new).then_some(ChangedKind::ProjectHook)
    } else if file.has_extension(&["yml"]) {
        Some(ChangedKind::PackageList)
    } else if !file.has_extension(&["sql"]) {
        Some(ChangedKind::NotRead)
    } else if texts.iter().any(|text| text.contains("{%") || text.contains("{{")) {
        let [old, new] = texts.map(jinja::digest_of_template);
        (old != new).then_some(ChangedKind::Template)
    } else {
        let dialect = dialect.unwrap_or_else(|| DialectVotes::of(&file.path, texts[1]).winner());
        let [old, new] = texts.map(|text| Statements::of(text, dialect));
        if old.without_dataset != new.without_dataset {
            return Some(ChangedKind::Statement);
        }
        let shared = old.writes_shared_with(&new);
        (shared != new.writes_shared_with(&old)).then_some(ChangedKind::Order)
    }
}

fn project_hooks(file: &File, text: &str) -> [Vec<Text>; 2] {
    let project = Yaml::parse(&Source::new(file.path.clone(), text.into())).ok();
    ["on-run-start", "on-run-end"].map(|key| {
        let hooks = project.iter().flat_map(|project| project.list(key));
        hooks.filter_map(|hook| hook.get("sql").unwrap_or(hook).as_text().cloned()).collect()
    })
}

/// The digests of a script's statements.
#[derive(Default)]
struct Statements {
    /// Those whose effect no dataset may show.
    without_dataset: BTreeSet<u64>,
    /// Those that write data, in order. A table's digest does not depend on their order.
    writes: IndexSet<u64>,
}

impl Statements {
    fn of(sql: &str, dialect: &Dialect) -> Self {
        struct Nowhere;
        impl Locator for Nowhere {
            fn position(&self, _: usize) -> Position {
                Position::start_of(&"".into())
            }
        }
        let code = Code { sql, dialect, locator: &Nowhere };
        let mut all = Self::default();
        for piece in sql::split(sql, dialect) {
            use StatementKind::*;
            let kind = Statement::read(&code, piece.range.clone()).kind;
            let digest = || sql::digest_of_tokens(&code, piece.range.clone());
            if matches!(kind, Write(_) | Truncate(_) | Load(_)) {
                all.writes.insert(digest());
            }
            if matches!(kind, Query | Routine(_) | Program(_) | Opaque(_) | DropRoutine(_))
                || matches!(kind, Load(_) | Unload(_))
                || sql::defines_routine(&code, piece.range.clone())
                || sql::switches_trigger(&code, piece.range.clone())
            {
                all.without_dataset.insert(digest());
            }
        }
        all
    }

    fn writes_shared_with(&self, other: &Self) -> Vec<u64> {
        self.writes.intersection(&other.writes).copied().collect()
    }
}
