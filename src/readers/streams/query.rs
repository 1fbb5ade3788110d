//! The query that a JDBC source publishes, as a view over the tables of its database.

use std::sync::Arc;

use crate::catalog::{Name, ScriptId, Setting};
use crate::ledger::{Database, Dataset, Kind, Ledger, Text};
use crate::link::{self, Unit};
use crate::readers::statement::{ScriptFile, Session, Within};
use crate::repo::Source;
use crate::sql::{Dialect, Votes};

/// Gives the view's id.
pub fn add(connector: &str, sql: &Setting, database: &Database, ledger: &mut Ledger) -> Text {
    let named = database.engine.as_deref().and_then(|engine| Dialect::named(engine).ok());
    let dialect = named.unwrap_or_else(|| Votes::of("", &sql.value).winner());
    let source = Source::new(sql.at.file.clone(), sql.value.to_string());
    let file =
        ScriptFile { within: Some(Within::At(sql.at.clone())), ..ScriptFile::new(source, dialect) };
    let (system, name) = (database.address(), format!("query of {}", connector.replace('.', "_")));
    let mut units = Session::new(Arc::new(file), &system, ScriptId(0)).units(0..sql.value.len());
    units.truncate(1);
    for unit in units.iter_mut() {
        unit.defines = Some(Name::new(&*name).into());
    }
    let script = units.into_iter().map(|unit| Box::new(unit) as Box<dyn Unit>).collect();
    let mut own = link::link(vec![script], Vec::new(), &|_, _| {}).ledger;
    let (views, tables): (Vec<_>, Vec<_>) =
        own.datasets.iter().partition(|dataset| dataset.kind == Kind::View);
    let id = views
        .first()
        .map_or_else(|| Dataset::id_of(Kind::View, &system, &name), |view| view.id.clone());
    let tables = tables.into_iter().map(|table| (table.id.clone(), database.clone())).collect();
    link::set_aside(&mut own, &tables);
    for remote in &mut own.pending.remotes {
        remote.at = sql.at.clone();
    }
    ledger.add(own);
    id
}
