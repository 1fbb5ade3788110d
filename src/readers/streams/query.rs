//! The query that a JDBC source publishes, as a view over the tables of its database.

use std::sync::Arc;

use crate::catalog::{Name, RemoteQuery, ScriptId, Setting, Unit};
use crate::ledger::{Database, Dataset, Kind, Text};
use crate::readers::shared::session::Session;
use crate::readers::shared::statement::{Embedding, ScriptFile};
use crate::sql::{Dialect, DialectVotes};
use crate::text::Source;

/// The view's id, and the query that defines it.
pub fn view(connector: &str, sql: &Setting, database: &Database) -> (Text, RemoteQuery) {
    let named = database.engine.as_deref().and_then(|engine| Dialect::named(engine).ok());
    let dialect = named.unwrap_or_else(|| DialectVotes::of("", &sql.value).winner());
    let source = Source::new(sql.at.file.clone(), sql.value.to_string());
    let file = ScriptFile {
        embedding: Some(Embedding::At(sql.at.clone())),
        ..ScriptFile::new(source, dialect)
    };
    let (system, name) = (database.address(), format!("query of {}", connector.replace('.', "_")));
    let mut units =
        Session::new(Arc::new(file), &system, ScriptId(0)).units(0..sql.value.len(), None);
    units.truncate(1);
    for unit in units.iter_mut() {
        unit.defines = Some(Name::new(&*name).into());
    }
    let claimed = units.iter().flat_map(Unit::claims).next();
    let id = claimed.map_or_else(
        || Dataset::make_id(Kind::View, &system, &name),
        |claim| claim.address.dataset_id(Kind::View),
    );
    let script = units.into_iter().map(|unit| Box::new(unit) as Box<dyn Unit>).collect();
    (id, RemoteQuery { script, database: database.clone(), at: sql.at.clone() })
}
