//! Names the dataset that a bare query defines, after its file or its folder.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::sidecar;
use crate::catalog::{Name, TableName};
use crate::readers::shared::statement::StatementUnit;
use crate::repo::Repo;
use crate::sql::{self, Script, StatementKind};
use crate::text::path;

/// A query in a file with one of these stems is named after its folder.
const GENERIC_STEMS: &[&str] = &["query", "view", "materialized_view", "main", "index"];
/// Files of these names test a dataset, and define none.
const TEST_STEMS: &[&str] = &["checks"];

/// A file whose only product is one query defines a dataset.
pub fn name_bare_queries(repo: &Repo, units: &mut [StatementUnit]) {
    let mut files = FxHashMap::<_, Vec<_>>::default();
    for unit in units {
        files.entry(Arc::as_ptr(&unit.file)).or_default().push(unit);
    }
    for mut units in files.into_values() {
        name_bare_query(repo, &mut units);
    }
}

fn name_bare_query(repo: &Repo, units: &mut [&mut StatementUnit]) {
    let is_persistent = |unit: &StatementUnit| match &unit.statement.kind {
        StatementKind::Create(create) => !create.temporary,
        StatementKind::Routine(routine) => !routine.is_temporary,
        StatementKind::Alter(alters) => !alters.iter().all(|alter| alter.if_exists),
        _ => false,
    };
    // A stream job's bare query only shows its rows to whoever runs it.
    if units.iter().any(|unit| is_persistent(unit) || unit.file.dialect.streams.is_some()) {
        return;
    }
    let mut queries =
        units.iter_mut().filter(|unit| matches!(unit.statement.kind, StatementKind::Query));
    let (Some(only), None) = (queries.next(), queries.next()) else { return };
    let folder = path::folder(&only.file.source.path);
    let stem = path::stem(&only.file.source.path);
    let is_described = || sidecar::exists_in(repo, folder);
    only.defines = if TEST_STEMS.contains(&stem) && is_described() {
        None
    } else if is_generic_stem(stem) && !folder.is_empty() {
        name_from_folder(folder, is_described())
    } else if sql::reads_table(&only.file.code(), only.statement.range.clone(), &Name::new(stem)) {
        // The query must not shadow a table that it reads.
        Some(Name::new(only.file.source.path.clone()).into())
    } else {
        Some(Name::new(stem).into())
    };
}

pub fn is_generic_stem(stem: &str) -> bool {
    GENERIC_STEMS.contains(&stem)
}

/// Folders that describe their tables are laid out as `…/project/dataset/table`.
pub fn name_from_folder(folder: &str, is_described: bool) -> Option<TableName> {
    let folders: Vec<_> = folder.split('/').collect();
    let count = if is_described { (folders.len() - 1).clamp(1, 3) } else { 1 };
    TableName::new(folders[folders.len() - count..].iter().map(|name| Name::new(*name)).collect())
}
