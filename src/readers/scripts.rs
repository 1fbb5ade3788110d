//! Plain SQL scripts: schemas, dumps, views and bare queries. Those that belong to no migration
//! history are one database.

use std::sync::Arc;

use rayon::iter::Either;
use rayon::prelude::*;

use super::dialects::Dialects;
use super::routines::{self, RoutineUnit};
use super::statement::{ScriptFile, Session, StatementUnit};
use super::{Database, Discovery, Use};
use crate::catalog::{Name, ScriptId};
use crate::ledger::Text;
use crate::link::Unit;
use crate::repo::File;
use crate::sql::{Body, Dialect, Known, Mode};

const EXTENSIONS: &[&str] = &[
    "sql", "ddl", "dml", "psql", "pgsql", "plpgsql", "mysql", "tsql", "hql", "bql", "bq",
    "snowsql", "pks", "pkb", "pck", "pls", "plsql", "prc", "fnc", "trg", "vw", "udf",
];
const SYSTEM: &str = "db";

/// Its scripts are numbered after the histories of `databases`.
pub fn discover(files: &[&File], dialects: &Dialects, databases: &[Database]) -> Discovery {
    let files: Vec<_> =
        files.iter().filter(|file| EXTENSIONS.contains(&file.extension().as_str())).collect();
    let (sources, gaps): (Vec<_>, Vec<_>) = files
        .par_iter()
        .partition_map(|file| file.read().map_or_else(|gap| Either::Right(*gap), Either::Left));
    let choices = dialects.choose(&sources);
    let mut units: Vec<_> = (sources.into_par_iter().zip(&choices).enumerate())
        .map(|(index, (source, choice))| {
            let system = system(&source.path, choice.dialect, databases);
            let file = Arc::new(ScriptFile { source, dialect: choice.dialect, within: None });
            script(Session::new(file, &system, ScriptId((databases.len() + index) as u64)))
        })
        .collect();
    let routines = routines::share(units.iter_mut().flatten().collect());
    let standing = units
        .iter()
        .flatten()
        .filter_map(|unit| unit.known.as_ref())
        .filter(|known| !known.is_replaced || known.routine.trigger().is_none());
    let follow = |known: &Arc<Known>| {
        let mode = if known.is_replaced { Mode::Summary } else { Mode::Routine };
        vec![Box::new(RoutineUnit::new(known, &routines, mode, true)) as Box<dyn Unit>]
    };
    let mut scripts: Vec<_> = standing.map(follow).collect();
    let finish = |unit| Box::new(unit) as Box<dyn Unit>;
    scripts.splice(..0, units.into_iter().map(|script| script.into_iter().map(finish).collect()));
    Discovery {
        scripts,
        files: files.iter().map(|file| (file.path.clone(), Use::Read)).collect(),
        gaps,
        dialects: choices,
        databases: Vec::new(),
    }
}

/// A file belongs to the nearest history of its dialect, unless two are equally near.
fn system(path: &str, dialect: &Dialect, databases: &[Database]) -> Text {
    let nearness = |database: &&Database| {
        database.folder.split('/').zip(path.split('/')).take_while(|(a, b)| a == b).count()
    };
    let fitting = || databases.iter().filter(|database| database.dialect.name == dialect.name);
    let best = fitting().map(|database| nearness(&database)).max();
    match fitting().filter(|database| Some(nearness(database)) == best).collect::<Vec<_>>()[..] {
        [only] => only.system.clone(),
        _ => SYSTEM.into(),
    }
}

fn script(mut session: Session) -> Vec<StatementUnit> {
    let file = session.file.clone();
    let mut units = session.units(0..file.source.text.len());
    name_bare_query(&mut units, &file.source.path);
    units
}

/// A file whose only product is one query defines a dataset of the file's name.
fn name_bare_query(units: &mut [StatementUnit], path: &str) {
    let is_lasting = |unit: &StatementUnit| match &unit.statement.body {
        Body::Create(create) => !create.temporary,
        Body::Routine(routine) => !routine.is_temporary,
        Body::Alter(alters) => !alters.iter().all(|alter| alter.if_exists),
        _ => false,
    };
    if units.iter().any(is_lasting) {
        return;
    }
    let mut queries = units.iter_mut().filter(|unit| matches!(unit.statement.body, Body::Query));
    if let (Some(only), None) = (queries.next(), queries.next()) {
        let name = path.rsplit('/').next().unwrap_or(path);
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        only.defines = Some(Name::new(stem));
    }
}
