//! Plain SQL scripts: schemas, dumps, views and bare queries. Those that belong to no migration
//! history are one database.

mod naming;
mod sidecar;

use std::sync::Arc;

use rayon::iter::Either;
use rayon::prelude::*;

use super::compose::Servers;
use super::dialects::{Choice, Dialects};
use super::filled::{self, Filled, Vars};
use super::routines::{self, RoutineUnit};
use super::statement::{ScriptFile, Session, StatementUnit};
use super::{Database, Discovery, PLAIN_SYSTEM, Use};
use crate::catalog::ScriptId;
use crate::ledger::{Gap, Text};
use crate::link::Unit;
use crate::repo::{File, Repo, Source};
use crate::sql::{Dialect, Known, Mode, Script};

const EXTENSIONS: &[&str] = &[
    "sql", "ddl", "dml", "psql", "pgsql", "plpgsql", "mysql", "tsql", "hql", "bql", "bq",
    "snowsql", "pks", "pkb", "pck", "pls", "plsql", "prc", "fnc", "trg", "vw", "udf", "ksql",
    "fql",
];

/// Its scripts are numbered after the histories of `databases`.
pub fn discover(
    repo: &Repo,
    files: &[&File],
    dialects: &Dialects,
    databases: &[Database],
    servers: &Servers,
    vars: &Vars,
) -> Discovery {
    let sql: Vec<_> =
        files.iter().filter(|file| EXTENSIONS.contains(&file.extension().as_str())).collect();
    let (sources, gaps): (Vec<_>, Vec<_>) = sql
        .par_iter()
        .partition_map(|file| file.read().map_or_else(|gap| Either::Right(*gap), Either::Left));
    let mut found = Discovery { gaps, dialects: dialects.choose(&sources), ..Discovery::default() };
    found.files.extend(sql.iter().map(|file| (file.path.clone(), Use::Read)));
    let mut systems = Vec::new();
    for (source, choice) in sources.iter().zip(&mut found.dialects) {
        let is_open = dialects.stated(&source.path).is_none() && choice.dialect.streams.is_none();
        if let Some(dialect) = servers.dialect_of(&source.path).filter(|_| is_open) {
            *choice = Choice { dialect, chosen_by: "a compose file" };
        }
        let served = servers.system_of(&source.path);
        if let Some(system) = served
            .as_ref()
            .filter(|system| !found.databases.iter().any(|known| known.system == **system))
        {
            let folder = naming::place(&source.path).0.into();
            found.databases.push(Database {
                system: system.clone(),
                folder,
                dialect: choice.dialect,
            });
        }
        let system = served.unwrap_or_else(|| system(&source.path, choice.dialect, databases));
        found.spoken.extend(choice.is_told().then(|| (system.clone(), choice.dialect)));
        systems.push(system);
    }
    let read = |(index, (source, choice)): (usize, (Source, &Choice))| {
        let (system, id) = (&systems[index], ScriptId((databases.len() + index) as u64));
        let (texts, gaps) = texts(source, choice.dialect, vars);
        let script = |(variant, file)| {
            script(
                repo,
                Session::new(
                    Arc::new(file),
                    system,
                    if variant == 0 { id } else { id.inner(usize::MAX - variant) },
                ),
            )
        };
        (texts.into_iter().enumerate().map(script).collect::<Vec<_>>(), gaps)
    };
    let (scripts, gaps): (Vec<_>, Vec<_>) =
        sources.into_par_iter().zip(&found.dialects).enumerate().map(read).unzip();
    found.gaps.extend(gaps.into_iter().flatten());
    let mut scripts: Vec<_> = scripts.into_iter().flatten().collect();
    let routines = routines::share(scripts.iter_mut().flatten().collect());
    let follow = |known: &Arc<Known>| {
        let mode = if known.is_replaced { Mode::Summary } else { Mode::Routine };
        vec![Box::new(RoutineUnit::new(known, &routines, mode, true)) as Box<dyn Unit>]
    };
    let defined = scripts.iter().flatten().filter_map(|unit| unit.known.as_ref());
    let bodies: Vec<_> = defined
        .filter(|known| !known.is_replaced || known.routine.trigger().is_none())
        .map(follow)
        .collect();
    sidecar::attach(repo, files, scripts, &mut found);
    found.scripts.extend(bodies);
    found
}

/// The file as it runs. A template may run in several ways.
fn texts(source: Source, dialect: &'static Dialect, vars: &Vars) -> (Vec<ScriptFile>, Vec<Gap>) {
    let source = Arc::new(source);
    let file = |filled| ScriptFile { filled, ..ScriptFile::new(source.clone(), dialect) };
    if !filled::has_tags(&source.text) {
        return (vec![file(Filled::with_vars(&source, dialect, vars))], Vec::new());
    }
    let (texts, gaps) = filled::render(&source, dialect, vars);
    // What cannot be rendered may still hold statements that can be read.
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
fn system(path: &str, dialect: &Dialect, databases: &[Database]) -> Text {
    let nearness = |database: &&Database| crate::ledger::nearness(&database.folder, path);
    let fitting = || databases.iter().filter(|database| database.dialect.name == dialect.name);
    let best = fitting().map(|database| nearness(&database)).max();
    match fitting().filter(|database| Some(nearness(database)) == best).collect::<Vec<_>>()[..] {
        [only] => only.system.clone(),
        _ => PLAIN_SYSTEM.into(),
    }
}

fn script(repo: &Repo, mut session: Session) -> Vec<StatementUnit> {
    let mut units = session.units(0..session.file.code().sql.len());
    naming::name_bare_query(repo, &mut units);
    units
}
