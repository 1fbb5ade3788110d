//! Finds the Django and Alembic histories of a repository, and puts their operations in order.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::ddl::{Operation, Operations};
use super::graph::{self, Revision};
use super::{alembic, django};
use crate::flow::calls::{Constant, RecordedRun};
use crate::flow::{Language, Module, Recorder, ResourceFile};
use crate::ledger::{Gap, GapCode, Position, Text};
use crate::limits;
use crate::repo::{File, Repo};
use crate::sql::Dialect;
use crate::text::{Source, path};

/// How many files are lowered in parallel before they are run.
const BATCH: usize = 256;

#[derive(Default)]
pub struct History {
    pub folder: String,
    pub files: Vec<Text>,
    pub operations: Operations,
    pub gaps: Vec<Gap>,
    /// The one database that the settings of its project name, where they agree.
    pub dialect: Option<&'static Dialect>,
}

struct Migration {
    source: Source,
    module: RecordedRun,
    revision: Revision,
    /// Django's label of its app. `None` for Alembic.
    app: Option<String>,
    /// Whether its `RunPython` may change a table.
    edits_schema: bool,
}

/// The Python files of a repository, and the interpreter that runs them.
struct Project<'r> {
    repo: &'r Repo,
    /// Sorted by path.
    files: Vec<&'r File>,
    recorder: Recorder,
    /// By the folder of the app.
    labels: BTreeMap<String, Option<String>>,
}

pub fn find(repo: &Repo, files: &[&File], gaps: &mut Vec<Gap>) -> Vec<History> {
    let is_placed = |file: &&&File| {
        file.folder().split('/').any(|name| matches!(name, "versions" | "migrations"))
    };
    let files: Vec<_> =
        files.iter().filter(|file| file.extension() == "py").filter(is_placed).collect();
    if files.is_empty() {
        return Vec::new();
    }
    let mut project = Project::new(repo);
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for batch in files.chunks(BATCH) {
        let numbered: Vec<_> =
            batch.iter().filter_map(|&&file| Some((file, project.number_of(file)?))).collect();
        let lower = |(file, number)| {
            let source = File::read(file)?;
            let code = Language::Python.lower(&source.text, number as u32, false);
            Ok((file, number, source, code))
        };
        let lowered: Vec<Result<_, Box<Gap>>> = numbered.into_par_iter().map(lower).collect();
        for one in lowered {
            let Ok((file, number, source, code)) = one.map_err(|gap| gaps.push(*gap)) else {
                continue;
            };
            if let Some((folder, migration)) = project.read(file, number, source, &code) {
                folders.entry((folder, migration.app.is_some())).or_default().push(migration);
            }
        }
    }
    let build = |((folder, _), migrations): ((String, bool), _)| History {
        dialect: project.configured_dialect(&folder),
        ..build_history(folder, migrations)
    };
    folders.into_iter().map(build).collect()
}

fn code_of(file: &File) -> Option<String> {
    (file.size <= limits::CODE_BYTES).then(|| Some(file.read().ok()?.text))?
}

impl<'r> Project<'r> {
    fn new(repo: &'r Repo) -> Self {
        let mut files: Vec<_> =
            repo.files_in("").iter().filter(|file| file.extension() == "py").collect();
        files.sort_by(|a, b| a.path.cmp(&b.path));
        let source = |&file: &&File| {
            let (path, file) = (file.path.to_string(), file.clone());
            ResourceFile { path, read: Box::new(move || code_of(&file)) }
        };
        let recorder = Recorder::new(files.iter().map(source).collect());
        Self { repo, files, recorder, labels: BTreeMap::new() }
    }

    fn number_of(&self, file: &File) -> Option<usize> {
        self.files.binary_search_by(|other| other.path.cmp(&file.path)).ok()
    }

    /// Runs a file that is no migration, if its text may say what is looked for.
    fn run_if(&mut self, file: &File, may_say: impl Fn(&str) -> bool) -> Option<RecordedRun> {
        let (text, number) = (code_of(file).filter(|text| may_say(text))?, self.number_of(file)?);
        Some(self.recorder.run(number, &Language::Python.lower(&text, number as u32, false), None))
    }

    /// Runs a migration and finds its history's folder, which for Django holds `manage.py`.
    fn read(
        &mut self,
        file: &File,
        number: usize,
        source: Source,
        code: &Module,
    ) -> Option<(String, Migration)> {
        let module = self.recorder.run(number, code, Some("upgrade"));
        if let Some(revision) = alembic::revision(&module, &source) {
            let folder = file.folder().split_inclusive("versions").next()?.into();
            let migration = Migration { source, module, revision, app: None, edits_schema: false };
            return Some((folder, migration));
        }
        let is_cut_short = !module.is_whole && source.text.contains("class Migration");
        if !is_cut_short && !module.names.keys().any(|name| name.starts_with("Migration.")) {
            return None;
        }
        let app = (self.app_label(file))
            .unwrap_or_else(|| file.folder().rsplit('/').nth(1).unwrap_or("app").to_owned());
        let folder = path::ancestors(&file.path).find(|folder| {
            path::join(folder, "manage.py").is_some_and(|path| self.repo.file(&path).is_some())
        });
        let (id, parents) =
            (format!("{app}.{}", file.stem()), migration_ids(&module, "Migration.dependencies"));
        let revision = Revision { id, parents, at: source.position(0) };
        let edits_schema = self.edits_schema(&module, &source);
        Some((
            folder.unwrap_or_default().into(),
            Migration { source, module, revision, app: Some(app), edits_schema },
        ))
    }

    /// Looks in the migration's own file, and in those of the functions that it hands to `RunPython`.
    fn edits_schema(&self, module: &RecordedRun, source: &Source) -> bool {
        let calls = module.calls.iter().filter(|call| &*call.name == "RunPython");
        django::may_edit_schema(&source.text)
            || calls.flat_map(|call| call.arguments()).any(|given| match *given {
                Constant::Function(_, file) if file != module.file => {
                    code_of(self.files[file]).is_some_and(|code| django::may_edit_schema(&code))
                }
                _ => false,
            })
    }

    /// The label that an app's `apps.py` gives it.
    fn app_label(&mut self, migration: &File) -> Option<String> {
        let folder = path::ancestors(&migration.path).nth(1)?;
        if !self.labels.contains_key(folder) {
            let file = path::join(folder, "apps.py").and_then(|path| self.repo.listed_file(&path));
            let run = file.and_then(|file| self.run_if(file, |text| text.contains("label")));
            let names = run.map(|run| run.names).unwrap_or_default();
            let labels = names.iter().filter(|(name, _)| name.ends_with(".label"));
            let label = labels.filter_map(|(_, value)| value.text()).min().map(String::from);
            self.labels.insert(folder.into(), label);
        }
        self.labels[folder].clone()
    }

    fn configured_dialect(&mut self, folder: &str) -> Option<&'static Dialect> {
        let repo = self.repo;
        let settings = repo.files_in(folder).iter().filter(|file| {
            file.extension() == "py" && file.path.split(['/', '.']).any(|part| part == "settings")
        });
        let engines = settings.filter_map(|file| {
            // Settings that pick their database at run time keep SQLite as the fallback.
            let run = self.run_if(file, |text| text.matches("db.backends.").count() == 1)?;
            let engine = run.names.get("DATABASES")?.get("default")?.get("ENGINE")?.text()?;
            engine.rsplit('.').next().map(String::from)
        });
        let inis = path::ancestors(folder)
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
}

/// The migrations that a list of `(app, name)` names.
fn migration_ids(module: &RecordedRun, list: &str) -> Vec<String> {
    let pairs = module.names.get(list).and_then(Constant::items).unwrap_or_default();
    let id = |pair: &Constant| match pair.items()? {
        [app, name] => Some(format!("{}.{}", app.text()?, name.text()?)),
        _ => None,
    };
    pairs.iter().filter_map(id).collect()
}

fn build_history(folder: String, mut migrations: Vec<Migration>) -> History {
    let files = migrations.iter().map(|migration| migration.source.path.clone()).collect();
    let mut history = History { folder, files, ..History::default() };
    resolve_dependencies(&mut migrations);
    let mut revisions: Vec<_> =
        migrations.iter().map(|migration| migration.revision.clone()).collect();
    if migrations.iter().all(|migration| migration.app.is_some()) {
        let positions = graph::django_positions(&revisions);
        let position =
            |revision: &Revision| positions.get(&revision.id).copied().unwrap_or(usize::MAX);
        migrations.sort_by_key(|migration| position(&migration.revision));
        revisions.sort_by_key(position);
    }
    let mut state = django::ProjectState::default();
    for index in graph::topological_order(&revisions, &mut history.gaps) {
        let Migration { source, module, app, revision, edits_schema } = &migrations[index];
        if !module.is_whole {
            let message =
                "the migration is only partly read: it is not valid Python, or is past a limit";
            let gap = Gap::new(
                GapCode::Parse,
                revision.at.clone(),
                message,
                "compare the tables with the database",
            );
            history.operations.push((revision.at.clone(), Operation::Gap(gap.into(), None)));
        }
        let first = history.operations.len();
        match (app, module.names.get("Migration.operations")) {
            (Some(app), Some(list)) => {
                state.apply(app, list, (module, source, *edits_schema), &mut history.operations)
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
