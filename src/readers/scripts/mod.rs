//! Plain SQL scripts: schemas, dumps, views and bare queries. Together they are one database.

mod unit;

use std::sync::Arc;

use rayon::iter::Either;
use rayon::prelude::*;
use unit::{ScriptFile, StatementUnit};

use super::dialects::Dialects;
use super::{Discovery, Use};
use crate::catalog::{Name, Namespace, ScriptId};
use crate::ledger::Text;
use crate::link::Unit;
use crate::repo::{File, Source};
use crate::sql::{self, Body, Dialect, Routines, Statement};

const EXTENSIONS: &[&str] = &["sql", "ddl", "psql", "pgsql", "mysql", "tsql", "hql", "bql"];
const SYSTEM: &str = "db";

/// `first` is the id of the first script, which no other reader has used.
pub fn discover(files: &[&File], dialects: &Dialects, first: u32) -> Discovery {
    let files: Vec<_> =
        files.iter().filter(|file| EXTENSIONS.contains(&file.extension().as_str())).collect();
    let (sources, gaps): (Vec<_>, Vec<_>) = files
        .par_iter()
        .partition_map(|file| file.read().map_or_else(|gap| Either::Right(*gap), Either::Left));
    let choices = dialects.choose(&sources);
    let system = Text::from(SYSTEM);
    let units: Vec<_> = (sources.into_par_iter().zip(&choices).enumerate())
        .map(|(index, (source, choice))| {
            script(source, choice.dialect, &system, ScriptId(first + index as u32))
        })
        .collect();
    let mut routines = Routines::default();
    for unit in units.iter().flatten() {
        if let Body::Function(function, _) = &unit.statement.body {
            routines.add(function);
        }
    }
    let routines = Arc::new(routines);
    let finish =
        |unit| Box::new(StatementUnit { routines: routines.clone(), ..unit }) as Box<dyn Unit>;
    let scripts =
        units.into_iter().map(|script| script.into_iter().map(finish).collect()).collect();
    Discovery {
        scripts,
        files: files.iter().map(|file| (file.path.clone(), Use::Read)).collect(),
        gaps,
        dialects: choices,
    }
}

fn script(
    source: Source,
    dialect: &'static Dialect,
    system: &Text,
    id: ScriptId,
) -> Vec<StatementUnit> {
    let mut session = Arc::new(Namespace {
        system: system.clone(),
        script: id,
        file: source.path.clone(),
        database: None,
        schemas: Vec::new(),
        default_schema: dialect.default_schema(),
    });
    let file = Arc::new(ScriptFile { source, dialect });
    let (mut within_schema, none) = (None, Arc::<Routines>::default());
    let mut outside = None;
    let mut units: Vec<StatementUnit> = Vec::new();
    for piece in sql::split(&file.source.text, dialect) {
        within_schema = within_schema.filter(|_| piece.joined);
        let statement = Statement::read(&file.code(), piece.range);
        match &statement.body {
            Body::Idle => {}
            Body::Use(setting) => setting.apply(&mut session, &mut outside),
            Body::CreateSchema(schema) => within_schema = Some(Arc::new(inside(&session, schema))),
            Body::Rows(..)
                if units.last().is_some_and(|last| same_rows(&last.statement, &statement)) => {}
            _ => {
                let namespace = within_schema.as_ref().unwrap_or(&session).clone();
                units.push(StatementUnit {
                    file: file.clone(),
                    namespace,
                    statement,
                    defines: None,
                    routines: none.clone(),
                });
            }
        }
    }
    name_bare_query(&mut units, &file.source.path);
    units
}

fn inside(session: &Namespace, schema: &Name) -> Namespace {
    let rest = if session.schemas.is_empty() {
        session.default_schema.as_slice()
    } else {
        &session.schemas
    };
    Namespace { schemas: [std::slice::from_ref(schema), rest].concat(), ..session.clone() }
}

/// A dump repeats one INSERT for each row, and the first says all there is to know.
fn same_rows(a: &Statement, b: &Statement) -> bool {
    let (Body::Rows(table, ours), Body::Rows(other, theirs)) = (&a.body, &b.body) else {
        return false;
    };
    table == other && ours.iter().map(|column| &column.0).eq(theirs.iter().map(|column| &column.0))
}

/// A file whose only product is one query defines a dataset of the file's name.
fn name_bare_query(units: &mut [StatementUnit], path: &str) {
    let is_lasting = |unit: &StatementUnit| match &unit.statement.body {
        Body::Create(create) => !create.temporary,
        body => matches!(body, Body::Alter(_)),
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
