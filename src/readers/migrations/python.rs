//! Finds the Django and Alembic histories of a repository, and puts their operations in order.

use std::collections::{BTreeMap, BTreeSet};

use super::ddl::{Operation, Operations};
use super::graph::{self, Revision};
use super::{alembic, django};
use crate::flow::constant::Value;
use crate::flow::constant::{Module, evaluate};
use crate::ledger::{Gap, GapCode, Position, Text};
use crate::repo::{File, Repo};
use crate::sql::Dialect;
use crate::text::{Source, path};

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

pub fn find(repo: &Repo, files: &[&File], gaps: &mut Vec<Gap>) -> Vec<History> {
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    let is_placed = |file: &&&File| {
        file.folder().split('/').any(|name| matches!(name, "versions" | "migrations"))
    };
    for file in files.iter().filter(|file| file.extension() == "py").filter(is_placed) {
        let source = file.read().map_err(|gap| gaps.push(*gap)).ok();
        if let Some((folder, migration)) = source.and_then(|source| read(repo, file, source)) {
            folders.entry((folder, migration.app.is_some())).or_default().push(migration);
        }
    }
    folders.into_iter().map(|((folder, _), migrations)| build_history(folder, migrations)).collect()
}

/// Reads a migration and finds its history's folder, which for Django holds `manage.py`.
fn read(repo: &Repo, file: &File, source: Source) -> Option<(String, Migration)> {
    let module = evaluate(&source.text, "upgrade", &|name| module_source(repo, file, name))?;
    if let Some(revision) = alembic::revision(&module, &source) {
        let folder = file.folder().split_inclusive("versions").next()?.into();
        return Some((folder, Migration { source, module, revision, app: None }));
    }
    let is_cut_short = !module.is_whole && source.text.contains("class Migration");
    if !is_cut_short && !module.names.keys().any(|name| name.starts_with("Migration.")) {
        return None;
    }
    let app = app_label(repo, file)
        .unwrap_or_else(|| file.folder().rsplit('/').nth(1).unwrap_or("app").to_owned());
    let folder = path::ancestors(&file.path).find(|folder| {
        path::join(folder, "manage.py").is_some_and(|path| repo.file(&path).is_some())
    });
    let (id, parents) =
        (format!("{app}.{}", file.stem()), migration_ids(&module, "Migration.dependencies"));
    let revision = Revision { id, parents, at: source.position(0) };
    Some((
        folder.unwrap_or_default().into(),
        Migration { source, module, revision, app: Some(app) },
    ))
}

/// The label that an app's `apps.py` gives it.
fn app_label(repo: &Repo, migration: &File) -> Option<String> {
    let path = path::join(path::ancestors(&migration.path).nth(1)?, "apps.py")?;
    let text = repo.listed_file(&path)?.read().ok()?.text;
    if !text.contains("label") {
        return None;
    }
    let names = evaluate(&text, "", &|_| None)?.names;
    let labels = names.iter().filter(|(name, _)| name.ends_with(".label"));
    labels.filter_map(|(_, value)| value.text()).min().map(String::from)
}

/// Any folder above a file may be the one that its imports start from.
fn module_source(repo: &Repo, file: &File, module: &str) -> Option<String> {
    let name = module.trim_start_matches('.');
    let dots = module.len() - name.len();
    let roots = path::ancestors(&file.path).skip(dots.saturating_sub(1)).take(if dots > 0 {
        1
    } else {
        usize::MAX
    });
    let mut paths =
        roots.filter_map(|root| path::join(root, &format!("{}.py", name.replace('.', "/"))));
    Some(paths.find_map(|path| repo.listed_file(&path))?.read().ok()?.text)
}

/// The one database that the settings of a history's project name, where they agree.
pub fn configured_dialect(repo: &Repo, history: &History) -> Option<&'static Dialect> {
    let settings = repo.files_in(&history.folder).iter().filter(|file| {
        file.extension() == "py" && file.path.split(['/', '.']).any(|part| part == "settings")
    });
    let engines = settings.filter_map(|file| file.read().ok()).flat_map(|source| {
        let module = evaluate(&source.text, "", &|_| None)?;
        let engine = module.names.get("DATABASES")?.get("default")?.get("ENGINE")?.text()?;
        // Settings that pick their database at run time keep SQLite as the fallback.
        let is_only = source.text.matches("db.backends.").count() == 1;
        if is_only { engine.rsplit('.').next().map(String::from) } else { None }
    });
    let inis = path::ancestors(&history.folder)
        .filter_map(|folder| repo.listed_file(&path::join(folder, "alembic.ini")?));
    let urls = inis.take(1).filter_map(|file| {
        let text = file.read().ok()?.text;
        let url = text.lines().find_map(|line| line.strip_prefix("sqlalchemy.url"))?;
        Some(url.trim_start_matches([' ', '=']).split(['+', ':']).next()?.to_owned())
    });
    let named = |name: String| {
        Dialect::named(name.trim_end_matches('3').trim_end_matches("_psycopg2")).ok()
    };
    let mut dialects = engines.chain(urls).filter_map(named);
    dialects.next().filter(|first| dialects.all(|other| other.name == first.name))
}

/// The migrations that a list of `(app, name)` names.
fn migration_ids(module: &Module, list: &str) -> Vec<String> {
    let pairs = module.names.get(list).and_then(Value::items).unwrap_or_default();
    let id = |pair: &Value| match pair.items()? {
        [app, name] => Some(format!("{}.{}", app.text()?, name.text()?)),
        _ => None,
    };
    pairs.iter().filter_map(id).collect()
}

fn build_history(folder: String, mut migrations: Vec<Migration>) -> History {
    let files = migrations.iter().map(|migration| migration.source.path.clone()).collect();
    let mut history = History { folder, files, ..History::default() };
    resolve_dependencies(&mut migrations);
    let revisions: Vec<_> = migrations.iter().map(|migration| migration.revision.clone()).collect();
    let mut state = django::ProjectState::default();
    for index in graph::topological_order(&revisions, &mut history.gaps) {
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
        for operation in history.operations[first..].iter_mut() {
            locate_sql(operation, source);
        }
    }
    history
}

/// Cites raw SQL at its exact position, if the text occurs only once in the file.
fn locate_sql((at, operation): &mut (Position, Operation), source: &Source) {
    let Operation::Sql(sql) = operation else { return };
    let mut places = source.text.match_indices(sql.trim_end_matches("\n;"));
    if let (Some((start, _)), None) = (places.next(), places.next()) {
        *at = source.position(start);
        *operation = Operation::VerbatimSql(std::mem::take(sql));
    }
}

/// A squash runs in place of what it replaces, as on a fresh database. Apps that are not in the
/// repository are not waited for.
fn resolve_dependencies(migrations: &mut Vec<Migration>) {
    let replaced = |migration: &Migration| {
        let id = migration.revision.id.clone();
        migration_ids(&migration.module, "Migration.replaces")
            .into_iter()
            .map(move |old| (old, id.clone()))
    };
    let squashes: BTreeMap<_, _> =
        migrations.iter().flat_map(replaced).filter(|(old, new)| old != new).collect();
    migrations.retain(|migration| !squashes.contains_key(&migration.revision.id));
    let apps: BTreeSet<_> =
        migrations.iter().filter_map(|migration| migration.app.clone()).collect();
    let ids: BTreeSet<_> =
        migrations.iter().map(|migration| migration.revision.id.clone()).collect();
    let mut earlier = BTreeMap::<_, Vec<_>>::new();
    for Migration { module, revision, .. } in migrations.iter() {
        for later in migration_ids(module, "Migration.run_before") {
            earlier
                .entry(squashes.get(&later).cloned().unwrap_or(later))
                .or_default()
                .push(revision.id.clone());
        }
    }
    for Migration { revision, .. } in
        migrations.iter_mut().filter(|migration| migration.app.is_some())
    {
        let meant = |id: &String| {
            let (app, name) = id.split_once('.').filter(|(app, _)| apps.contains(*app))?;
            let mut own = ids.range(format!("{app}.")..format!("{app}/"));
            match name {
                "__first__" => own.next().cloned(),
                "__latest__" => own.next_back().cloned(),
                _ => Some(squashes.get(id).unwrap_or(id).clone()),
            }
        };
        let parents = revision.parents.iter().filter_map(meant);
        let parents = parents.chain(earlier.remove(&revision.id).unwrap_or_default());
        revision.parents = parents.filter(|id| *id != revision.id).collect();
    }
}
