//! Plain SQL scripts: schemas, dumps, views and bare queries. Those that belong to no migration
//! history are one database.

mod includes;
mod naming;
mod sidecar;

use std::sync::Arc;

use rayon::iter::Either;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::shared::dialects::DialectChoice;
use super::shared::rendered::{self, RenderedSql, Vars};
use super::shared::routines::{self, RoutineUnit};
use super::shared::session::Session;
use super::shared::statement::{ScriptFile, StatementUnit};
use super::shared::{DEFAULT_SYSTEM, servers};
use super::{Database, Discovery, Input, Reader, Use};
use crate::Error;
use crate::catalog::ScriptId;
use crate::catalog::Unit;
use crate::ledger::{Gap, Text};
use crate::sql::{self, Dialect, RoutineDef, RunMode, Script};
use crate::text::Source;
use crate::text::path;
use includes::{Opener, ScriptIndex};

const EXTENSIONS: &[&str] = &[
    "sql", "ddl", "dml", "psql", "pgsql", "plpgsql", "mysql", "tsql", "hql", "bql", "bq",
    "snowsql", "pks", "pkb", "pck", "pls", "plsql", "prc", "fnc", "trg", "vw", "udf", "ksql",
    "fql", "bteq", "btq",
];

pub struct Scripts;

impl Reader for Scripts {
    fn discover(&mut self, input: &Input, earlier: &Discovery) -> Result<Discovery, Error> {
        Ok(discover_scripts(input, earlier))
    }
}

/// Script ids continue after those of the migration histories.
fn discover_scripts(input: &Input, earlier: &Discovery) -> Discovery {
    let Input { repo, dialects, .. } = input;
    let Discovery { databases, servers, .. } = earlier;
    let files = input.unclaimed(earlier);
    let sql: Vec<_> = files.iter().filter(|file| file.has_extension(EXTENSIONS)).collect();
    let (sources, gaps): (Vec<_>, Vec<_>) = sql
        .par_iter()
        .partition_map(|file| file.read().map_or_else(|gap| Either::Right(*gap), Either::Left));
    let mut found = Discovery { gaps, dialects: dialects.choose(&sources), ..Discovery::default() };
    found.files.extend(sql.iter().map(|file| (file.path.clone(), Use::Read)));
    let mut systems = Vec::new();
    for (source, choice) in sources.iter().zip(&mut found.dialects) {
        let is_open =
            dialects.configured(&source.path).is_none() && choice.dialect.streams.is_none();
        if let Some(dialect) = servers::dialect_of(servers, &source.path).filter(|_| is_open) {
            *choice = DialectChoice { dialect, chosen_by: "a compose file" };
        }
        let served = servers::system_of(servers, &source.path);
        if let Some(system) = served
            .as_ref()
            .filter(|system| !found.databases.iter().any(|known| known.system == **system))
        {
            let folder = path::folder(&source.path).into();
            found.databases.push(Database {
                system: system.clone(),
                folder,
                dialect: choice.dialect,
            });
        }
        let system =
            served.unwrap_or_else(|| nearest_system(&source.path, choice.dialect, databases));
        if choice.has_evidence() {
            found.system_dialects.push((system.clone(), choice.dialect));
        }
        systems.push(system);
    }
    let sources: Vec<_> = sources.into_iter().map(Arc::new).collect();
    let (mut scripts, gaps) = sessions(input, &sources, &found.dialects, &systems, databases.len());
    found.gaps.extend(gaps);
    let routines = routines::register_routines(scripts.iter_mut().flatten().collect());
    let follow = |known: &Arc<RoutineDef>| {
        let mode = if known.is_replaced { RunMode::Summary } else { RunMode::Routine };
        vec![Box::new(RoutineUnit::new(known, &routines, mode, true)) as Box<dyn Unit>]
    };
    let defined = scripts.iter().flatten().filter_map(|unit| unit.routine.as_ref());
    let bodies: Vec<_> = defined
        .filter(|known| !known.is_replaced || known.routine.trigger().is_none())
        .map(follow)
        .collect();
    sidecar::attach(repo, &files, scripts, &mut found);
    found.scripts.extend(bodies);
    found
}

/// The units of each session. A file that another includes has no session of its own.
fn sessions(
    input: &Input,
    sources: &[Arc<Source>],
    dialects: &[DialectChoice],
    systems: &[Text],
    first_id: usize,
) -> (Vec<Vec<StatementUnit>>, Vec<Gap>) {
    let (repo, vars, scripts) = (input.repo, input.options.vars, &ScriptIndex::new(sources));
    let includes = |(source, choice): (&Arc<Source>, &DialectChoice)| {
        let paths = sql::includes(&source.text, choice.dialect);
        paths
            .iter()
            .filter_map(|path| Some(scripts.find(&source.path, path)?.path.clone()))
            .collect::<Vec<_>>()
    };
    let included: FxHashSet<_> = sources.par_iter().zip(dialects).flat_map_iter(includes).collect();
    let read = |index: usize| {
        let id = ScriptId((first_id + index) as u64);
        let (texts, gaps) = script_variants(&sources[index], dialects[index].dialect, vars);
        let mut opener = Opener { repo, scripts, vars, gaps, opened: Default::default() };
        let script = |(variant, file): (usize, ScriptFile)| {
            let id = if variant == 0 { id } else { id.child(usize::MAX - variant) };
            let whole = 0..file.code().sql.len();
            opener.opened.clear();
            let mut units =
                Session::new(Arc::new(file), &systems[index], id).units(whole, Some(&mut opener));
            naming::name_bare_queries(repo, &mut units);
            units
        };
        (texts.into_iter().enumerate().map(script).collect::<Vec<_>>(), opener.gaps)
    };
    let is_included = |index: usize| included.contains(&sources[index].path);
    let mut all: Vec<_> = (0..sources.len())
        .into_par_iter()
        .map(|index| (!is_included(index)).then(|| read(index)))
        .collect();
    // An included file still needs a session if nothing of it is left, as after a rollback.
    let mut reached = FxHashSet::default();
    let note = |scripts: &[Vec<StatementUnit>], reached: &mut FxHashSet<Text>| {
        reached.extend(scripts.iter().flatten().map(|unit| unit.file.source.path.clone()))
    };
    for (scripts, _) in all.iter().flatten().filter(|_| !included.is_empty()) {
        note(scripts, &mut reached);
    }
    for (index, source) in sources.iter().enumerate().filter(|(index, _)| is_included(*index)) {
        if !reached.contains(&source.path) {
            let (mut scripts, gaps) = read(index);
            for units in &mut scripts {
                units.retain(|unit| !reached.contains(&unit.file.source.path));
            }
            note(&scripts, &mut reached);
            all[index] = Some((scripts, gaps));
        }
    }
    let (scripts, gaps): (Vec<_>, Vec<_>) = all.into_iter().flatten().unzip();
    (scripts.into_iter().flatten().collect(), gaps.concat())
}

/// The file's SQL with variables filled in. A template may have several renderings.
fn script_variants(
    source: &Arc<Source>,
    dialect: &'static Dialect,
    vars: &Vars,
) -> (Vec<ScriptFile>, Vec<Gap>) {
    let file = |filled| ScriptFile { rendered: filled, ..ScriptFile::new(source.clone(), dialect) };
    if !rendered::has_jinja_tags(&source.text) {
        return (vec![file(RenderedSql::with_vars(source, dialect, vars))], Vec::new());
    }
    let (texts, gaps) = rendered::render(source, vars);
    // A template that fails to render may still hold readable statements.
    (
        if texts.is_empty() {
            vec![file(None)]
        } else {
            texts.into_iter().map(Some).map(file).collect()
        },
        gaps,
    )
}

/// A file belongs to the nearest history of its dialect, unless two are equally near.
fn nearest_system(path: &str, dialect: &Dialect, databases: &[Database]) -> Text {
    let nearness = |database: &&Database| path::shared_depth(&database.folder, path);
    let fitting = || databases.iter().filter(|database| database.dialect.name == dialect.name);
    let best = fitting().map(|database| nearness(&database)).max();
    match fitting().filter(|database| Some(nearness(database)) == best).collect::<Vec<_>>()[..] {
        [only] => only.system.clone(),
        _ => DEFAULT_SYSTEM.into(),
    }
}
