//! Finds the Django and Alembic histories of a repository, and puts their operations in order.

use std::collections::{BTreeMap, BTreeSet};

use super::ddl::{Operation, Operations};
use super::graph::{self, Revision};
use super::{alembic, django};
use crate::flow::Value;
use crate::flow::python::{Module, evaluate};
use crate::ledger::{Gap, GapCode, Position, Text};
use crate::repo::{File, Repo, Source, join_path};

#[derive(Default)]
pub struct History {
    pub folder: String,
    pub files: Vec<Text>,
    pub operations: Operations,
    pub gaps: Vec<Gap>,
}

struct Migration {
    source: Source,
    module: Module,
    revision: Revision,
    /// Django's label of its app. `None` for Alembic.
    app: Option<String>,
}

pub fn find(repo: &Repo, files: &[&File]) -> Vec<History> {
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    let is_placed = |file: &&&File| {
        file.folder().split('/').any(|name| matches!(name, "versions" | "migrations"))
    };
    for file in files.iter().filter(|file| file.extension() == "py").filter(is_placed) {
        if let Some((folder, migration)) = read(repo, file) {
            folders.entry((folder, migration.app.is_some())).or_default().push(migration);
        }
    }
    folders.into_iter().map(|((folder, _), migrations)| history(folder, migrations)).collect()
}

/// With the folder of its history: Django's apps share that of their `manage.py`.
fn read(repo: &Repo, file: &File) -> Option<(String, Migration)> {
    let source = file.read().ok()?;
    let module = evaluate(&source.text, "upgrade")?;
    if let Some(revision) = alembic::revision(&module, &source) {
        let folder = file.folder().split_inclusive("versions").next()?.into();
        return Some((folder, Migration { source, module, revision, app: None }));
    }
    module.names.keys().any(|name| name.starts_with("Migration.")).then_some(())?;
    let app = file.folder().rsplit('/').nth(1).unwrap_or("app").to_owned();
    let mut above = file.path.rmatch_indices('/').map(|(at, _)| &file.path[..at]);
    let folder = above.find(|folder| {
        join_path(folder, "manage.py").is_some_and(|path| repo.file(&path).is_some())
    });
    let (id, parents) =
        (format!("{app}.{}", file.stem()), named(&module, "Migration.dependencies"));
    let revision = Revision { id, parents, at: source.position(0) };
    Some((
        folder.unwrap_or_default().into(),
        Migration { source, module, revision, app: Some(app) },
    ))
}

/// The migrations that a list of `(app, name)` names.
fn named(module: &Module, list: &str) -> Vec<String> {
    let pairs = module.names.get(list).and_then(Value::items).unwrap_or_default();
    let id = |pair: &Value| match pair.items()? {
        [app, name] => Some(format!("{}.{}", app.text()?, name.text()?)),
        _ => None,
    };
    pairs.iter().filter_map(id).collect()
}

fn history(folder: String, mut migrations: Vec<Migration>) -> History {
    let files = migrations.iter().map(|migration| migration.source.path.clone()).collect();
    let mut history = History { folder, files, ..History::default() };
    settle_dependencies(&mut migrations);
    let revisions: Vec<_> = migrations.iter().map(|migration| migration.revision.clone()).collect();
    let mut state = django::State::default();
    for index in graph::order(&revisions, &mut history.gaps) {
        let Migration { source, module, app, revision } = &migrations[index];
        if !module.is_whole {
            let message =
                "the migration is only partly read: it is not valid Python, or is past a limit";
            let gap = Gap::new(
                GapCode::Parse,
                revision.at.clone(),
                message,
                "compare the tables with the database",
            );
            history.operations.push((revision.at.clone(), Operation::Gap(gap, None)));
        }
        let first = history.operations.len();
        match (app, module.names.get("Migration.operations")) {
            (Some(app), Some(list)) => {
                state.apply(app, list, (module, source), &mut history.operations)
            }
            (Some(_), None) => {}
            (None, _) => history.operations.extend(alembic::operations(module, source)),
        }
        history.operations[first..].iter_mut().for_each(|operation| locate(operation, source));
    }
    history
}

/// SQL that the file holds just once is cited where it stands.
fn locate((at, operation): &mut (Position, Operation), source: &Source) {
    let Operation::Sql(sql) = operation else { return };
    let mut places = source.text.match_indices(sql.trim_end_matches("\n;"));
    if let (Some((start, _)), None) = (places.next(), places.next()) {
        (*at, *operation) = (source.position(start), Operation::Verbatim(std::mem::take(sql)));
    }
}

/// A squash runs in place of what it replaces, as on a fresh database. Apps that are not in the
/// repository are not waited for.
fn settle_dependencies(migrations: &mut Vec<Migration>) {
    let replaced = |migration: &Migration| {
        let id = migration.revision.id.clone();
        named(&migration.module, "Migration.replaces").into_iter().map(move |old| (old, id.clone()))
    };
    let squashes: BTreeMap<_, _> =
        migrations.iter().flat_map(replaced).filter(|(old, new)| old != new).collect();
    migrations.retain(|migration| !squashes.contains_key(&migration.revision.id));
    let apps: BTreeSet<_> =
        migrations.iter().filter_map(|migration| migration.app.clone()).collect();
    for Migration { revision, .. } in
        migrations.iter_mut().filter(|migration| migration.app.is_some())
    {
        let is_here = |id: &&String| {
            id.split_once('.')
                .is_some_and(|(app, name)| apps.contains(app) && !name.starts_with("__"))
        };
        let parents =
            revision.parents.iter().filter(is_here).map(|id| squashes.get(id).unwrap_or(id));
        revision.parents = parents.filter(|id| **id != revision.id).cloned().collect();
    }
}
