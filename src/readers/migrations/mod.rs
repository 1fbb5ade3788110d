//! Migration histories. Each is replayed in its tool's order, as one script of one database.

mod alembic;
mod ddl;
mod django;
mod graph;
mod layout;
mod liquibase;
mod locations;
mod python;
mod replay;
mod sections;

use std::sync::Arc;

use rayon::iter::Either;
use rayon::prelude::*;

use super::shared::dialects::{DialectChoice, Dialects};
use super::shared::rendered::{RenderedSql, Vars};
use super::shared::session::Session;
use super::shared::statement::{Embedding, ScriptFile};
use super::{Database, Discovery, Input, Reader, Use};
use crate::Error;
use crate::catalog::ScriptId;
use crate::ledger::Position;
use crate::repo::{File, Repo};
use crate::sql::{Dialect, DialectVotes, Script};
use crate::text::{Source, path};
use ddl::Operation;
use layout::History;
use replay::ReplayStep;

pub struct Migrations;

impl Reader for Migrations {
    fn discover(&mut self, input: &Input, earlier: &Discovery) -> Result<Discovery, Error> {
        Ok(discover_histories(
            input.repo,
            &input.unclaimed(earlier),
            &input.dialects,
            input.options.vars,
        ))
    }
}

/// Makes one script of each history. Script ids start at 0.
fn discover_histories(repo: &Repo, files: &[&File], dialects: &Dialects, vars: &Vars) -> Discovery {
    let mut found = Discovery { gaps: layout::class_gaps(files), ..Discovery::default() };
    for history in liquibase::find(repo, files, dialects, vars, &mut found.gaps) {
        add_changelog(history, &mut found);
    }
    let others: Vec<_> =
        files.iter().copied().filter(|file| !found.files.contains_key(&file.path)).collect();
    for history in layout::find(repo, &others, &mut found.gaps) {
        let index = found.databases.len();
        let all = history.forward.iter().chain(&history.backward);
        found.files.extend(all.map(|file| (file.path.clone(), Use::Read)));
        let (sources, gaps): (Vec<_>, Vec<_>) = (history.forward.par_iter())
            .partition_map(|file| file.read().map_or_else(|gap| Either::Right(*gap), Either::Left));
        let choice = choose_dialect(repo, &history, &sources, dialects);
        let database = new_database(history.folder, choice.dialect, &found.databases);
        found.gaps.extend(gaps.into_iter().chain(history.gaps));
        found.dialects.extend(sources.iter().map(|_| choice));
        if choice.has_evidence() && !sources.is_empty() {
            found.system_dialects.push((database.system.clone(), choice.dialect));
        }
        let read = |source: Source| {
            let filled = RenderedSql::with_vars(&source, choice.dialect, vars);
            let file = Arc::new(ScriptFile {
                rendered: filled,
                ..ScriptFile::new(source, choice.dialect)
            });
            let session = Session::new(file.clone(), &database.system, ScriptId(index as u64));
            replay::steps(session, sections::forward_ranges(file.code().sql))
        };
        let steps: Vec<_> = sources.into_par_iter().flat_map_iter(read).collect();
        found.scripts.push(replay::script(steps));
        found.databases.push(database);
    }
    for history in python::find(repo, files, &mut found.gaps) {
        let Ok(usual) = Dialect::named("postgres") else { continue };
        let stated = history.files.first().and_then(|first| dialects.configured(first));
        let dialect = stated.map(|choice| choice.dialect).or(history.dialect);
        let database = new_database(history.folder, dialect.unwrap_or(usual), &found.databases);
        let script = ScriptId(found.databases.len() as u64);
        let read = |(at, operation): (Position, Operation)| {
            let cited = match operation {
                Operation::VerbatimSql(_) => Embedding::Verbatim,
                Operation::ConditionalSql(_) => Embedding::Conditional,
                _ => Embedding::At,
            };
            let session =
                |sql, dialect| embedded_session(cited(at.clone()), sql, dialect, &database, script);
            let session = match operation {
                Operation::Ddl(sql) => session(sql, usual),
                Operation::Sql(sql)
                | Operation::VerbatimSql(sql)
                | Operation::ConditionalSql(sql) => session(sql, database.dialect),
                Operation::Lead => return vec![ReplayStep::Lead(at)],
                Operation::Gap(gap, table) => {
                    return vec![replay::gap_step(
                        *gap,
                        &session(table.unwrap_or_default(), usual),
                    )];
                }
            };
            let whole = 0..session.file.source.text.len();
            replay::steps(session, [whole].into())
        };
        found.scripts.push(replay::script(history.operations.into_iter().flat_map(read).collect()));

        found.files.extend(history.files.into_iter().map(|file| (file, Use::Read)));
        found.gaps.extend(history.gaps);
        found.databases.push(database);
    }
    found
}

fn add_changelog(history: liquibase::History, found: &mut Discovery) {
    let choice = history.dialect;
    let database = new_database(history.folder, choice.dialect, &found.databases);
    let script = ScriptId(found.databases.len() as u64);
    let steps = history.steps.into_par_iter();
    let steps = steps.flat_map_iter(|step| changelog_steps(step, &database, script));
    found.scripts.push(replay::script(steps.collect()));
    found.dialects.extend(history.files.iter().map(|_| choice));
    if choice.has_evidence() {
        found.system_dialects.push((database.system.clone(), choice.dialect));
    }
    found.files.extend(history.files.into_iter().map(|file| (file, Use::Read)));
    found.databases.push(database);
}

fn changelog_steps(
    step: liquibase::Step,
    database: &Database,
    script: ScriptId,
) -> Vec<ReplayStep> {
    let Ok(usual) = Dialect::named("postgres") else { return Vec::new() };
    let session = match step {
        liquibase::Step::Guarded(condition, steps) => {
            let steps = steps.into_iter().flat_map(|step| changelog_steps(step, database, script));
            return replay::guarded(condition, steps);
        }
        liquibase::Step::Gap(gap, table) => {
            let (at, name) = (Embedding::At(gap.at.clone()), table.unwrap_or_default());
            return vec![replay::gap_step(
                *gap,
                &embedded_session(at, name, usual, database, script),
            )];
        }
        liquibase::Step::Ddl(at, sql) => {
            embedded_session(Embedding::Verbatim(at), sql, usual, database, script)
        }
        liquibase::Step::Sql(liquibase::Sql { source, at, properties }) => {
            // JSON has its line breaks escaped.
            let cited =
                if source.path.ends_with(".json") { Embedding::At } else { Embedding::Verbatim };
            let file = ScriptFile {
                embedding: at.map(cited),
                rendered: RenderedSql::with_vars(&source, database.dialect, &properties),
                ..ScriptFile::new(source, database.dialect)
            };
            Session::new(file.into(), &database.system, script)
        }
    };
    let sections = sections::forward_ranges(session.file.code().sql);
    replay::steps(session, sections)
}

/// The session for SQL that stands in another kind of file, or is made from one.
fn embedded_session(
    embedding: Embedding,
    sql: String,
    dialect: &'static Dialect,
    database: &Database,
    script: ScriptId,
) -> Session {
    let (Embedding::At(at) | Embedding::Conditional(at) | Embedding::Verbatim(at)) = &embedding;
    let source = Source::new(at.file.clone(), sql);
    let file = ScriptFile { embedding: Some(embedding), ..ScriptFile::new(source, dialect) };
    let mut session = Session::new(file.into(), &database.system, script);
    Arc::make_mut(&mut session.namespace).default_schema = database.dialect.default_schema();
    session
}

fn new_database(folder: String, dialect: &'static Dialect, others: &[Database]) -> Database {
    let mut system = if folder.is_empty() {
        super::shared::DEFAULT_SYSTEM.into()
    } else {
        folder.replace('/', "-")
    };
    // `a/b` and `a-b` are two databases.
    while others.iter().any(|other| *other.system == system && other.folder != folder) {
        system.push('-');
    }
    Database { system: system.into(), folder, dialect }
}

/// A history runs on one database, so all its files have one dialect.
fn choose_dialect(
    repo: &Repo,
    history: &History,
    sources: &[Source],
    dialects: &Dialects,
) -> DialectChoice {
    const LOCK: &str = "migration_lock.toml";
    let locked = || {
        let lock = repo.file(&path::join(&history.folder, LOCK)?)?.read().ok()?;
        let lock: toml::Table = lock.text.parse().ok()?;
        let dialect = Dialect::named(lock.get("provider")?.as_str()?).ok()?;
        Some(DialectChoice { dialect, chosen_by: LOCK })
    };
    let stated = sources.first().and_then(|first| dialects.configured(&first.path));
    stated.or_else(locked).unwrap_or_else(|| {
        let mut votes = DialectVotes::default();
        for source in sources.iter() {
            votes.add(&DialectVotes::of(&source.path, &source.text));
        }
        let chosen_by = if votes.is_empty() { "default" } else { "detected" };
        DialectChoice {
            dialect: votes.decisive_dialect().unwrap_or_else(|| votes.winner()),
            chosen_by,
        }
    })
}
