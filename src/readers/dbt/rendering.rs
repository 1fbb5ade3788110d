//! One rendering of a node: its SQL, the source position of each byte, and its unknown values.

use rustc_hash::FxHashSet;

use super::context::Engine;
use super::holes::{self, Hole};
use super::node::{NodeId, Resource};
use crate::jinja::{Cause, Failure, Footing, Mark, Stop, Str, Template, Why};
use crate::ledger::{Class, Gap, GapCode, Position};
use crate::sql::Locator;

pub struct Rendering<'w> {
    pub engine: Engine<'w>,
    pub sql: Result<Str, Box<Failure>>,
    holes: Vec<Hole>,
    /// Whether SQL under an undecided condition is capped at inferred.
    pub doubts_branches: bool,
}

impl<'w> Rendering<'w> {
    pub fn new(engine: Engine<'w>, parts: &[Template]) -> Self {
        match Self::unfilled(engine, parts) {
            Self { engine, sql: Ok(sql), .. } => Self::of(engine, sql),
            failed => failed,
        }
    }

    /// Renders the templates without replacing the placeholders of unknown values.
    pub fn unfilled(mut engine: Engine<'w>, parts: &[Template]) -> Self {
        let mut sql = Str::default();
        for part in parts {
            match engine.render(&part.origin, &part.nodes) {
                Ok(text) if sql.as_str().is_empty() => sql = text,
                Ok(text) => sql.append(&text),
                Err(Stop::Fail(failure)) => {
                    return Self {
                        engine,
                        sql: Err(failure),
                        holes: Vec::new(),
                        doubts_branches: false,
                    };
                }
                Err(_) => {}
            }
        }
        Self { engine, sql: Ok(sql), holes: Vec::new(), doubts_branches: false }
    }

    pub fn of(engine: Engine<'w>, sql: Str) -> Self {
        let (sql, holes) = holes::fill(&engine, sql);
        Self { engine, sql: Ok(sql), holes, doubts_branches: false }
    }

    pub fn text(&self) -> &str {
        self.sql.as_ref().map_or("", Str::as_str)
    }

    fn home(&self) -> &Position {
        &self.engine.host.world.nodes[self.engine.host.node].at
    }

    pub fn place(&self, mark: Option<Mark>) -> Position {
        mark.and_then(|mark| self.engine.locate(mark).0).unwrap_or_else(|| self.home().clone())
    }

    fn mark(&self, offset: usize) -> Option<Mark> {
        self.sql.as_ref().ok()?.mark_at(offset)
    }

    /// The nodes referenced by `ref` or `source`, each with the position of the call.
    pub fn parents(&self) -> Vec<(NodeId, Position)> {
        let asked =
            self.engine.host.relations.iter().filter_map(|relation| {
                Some((relation.node?, self.place(Some(relation.asked_at?))))
            });
        asked
            .filter(|(id, _)| self.engine.host.world.nodes[*id].resource != Resource::Exposure)
            .collect()
    }

    /// Whether a loop over unknown values may have made columns that are not known.
    pub fn loops_over_unknown(&self) -> bool {
        self.sql.as_ref().is_ok_and(|sql| sql.has_footing(Footing::Loop))
    }

    /// The gaps that rendering leaves, undecided conditions aside.
    pub fn gaps(&self) -> Vec<Gap> {
        let mut gaps: Vec<_> = self
            .sql
            .as_ref()
            .err()
            .map(|failure| failure_gap(failure, self.home()))
            .into_iter()
            .collect();
        gaps.extend(self.engine.host.notes.iter().map(|note| {
            Gap::new(note.code, self.place(Some(note.mark)), note.message.as_str(), note.next)
        }));
        let looped = self.engine.loops.iter().map(|&id| (id, None));
        let mut seen = FxHashSet::default();
        for (id, mark) in self.holes.iter().map(|hole| (hole.id, hole.mark)).chain(looped) {
            if seen.insert(&self.engine.unknowns[id as usize].label) {
                gaps.push(self.unknown_gap(id, mark));
            }
        }
        gaps
    }

    pub fn unknown_gap(&self, id: u32, mark: Option<Mark>) -> Gap {
        let unknown = &self.engine.unknowns[id as usize];
        let (at, label) = (self.place(mark.or(Some(unknown.mark))), &unknown.label);
        let (code, message, next) = match (unknown.why, label.split_once('.')) {
            (Why::Macro, Some((package, _))) => {
                let gap = Gap::new(
                    GapCode::UnknownMacro,
                    at,
                    format!("the macro `{label}` is not in the repository"),
                    "run `dbt deps`, so that the package is there to read",
                );
                return gap
                    .because(format!("the package {package} is not installed, or lacks a macro"));
            }
            (Why::Macro, None) => (
                GapCode::UnknownMacro,
                format!("the macro `{label}` is not in the repository"),
                "run `dbt deps`, or correct the name".into(),
            ),
            (Why::Data, _) => (
                GapCode::Dynamic,
                format!("the SQL depends on what `{label}` returns"),
                "list the values in the project, or in a var".into(),
            ),
            (Why::Setting, Some(("var", name))) => (
                GapCode::Dynamic,
                format!("the SQL depends on the var `{name}`, which has no value"),
                format!("pass --var {name}=VALUE"),
            ),
            (Why::Setting, Some(("env", name))) => (
                GapCode::Dynamic,
                format!("the SQL depends on the environment variable {name}"),
                "give that `env_var` a default".into(),
            ),
            (Why::Setting, Some(("choice", key))) => (
                GapCode::Dynamic,
                format!("the SQL is chosen by `{key}`"),
                "give that value with --var, a default or a profiles.yml".into(),
            ),
            (Why::Setting, Some(("target", _))) => (
                GapCode::Dynamic,
                format!("the SQL depends on `{label}`"),
                "put a profiles.yml without credentials in the repository".into(),
            ),
            (Why::Column, _) | (_, Some(("column", _))) => (
                GapCode::UnknownShape,
                "the SQL depends on columns or types that are not all known".into(),
                "pass --catalog".into(),
            ),
            (Why::Setting, _) => (
                GapCode::Dynamic,
                format!("the SQL depends on `{label}`, which only a run knows"),
                "read this part by hand".into(),
            ),
        };
        Gap::new(code, at, message, next)
    }
}

impl Locator for Rendering<'_> {
    fn position(&self, offset: usize) -> Position {
        self.place(self.mark(offset))
    }

    fn inner(&self, offset: usize) -> Option<Position> {
        let own = self.mark(offset)?;
        // An argument is written in the model, and the macro's text follows it.
        let after =
            || self.sql.as_ref().ok()?.mark_after(offset).filter(|after| after.site == own.site);
        self.engine.locate(own).1.or_else(|| self.engine.locate(after()?).1)
    }

    fn class(&self, offset: usize) -> Class {
        if self.engine.loops.is_empty() && !self.doubts_branches {
            return Class::Verified;
        }
        match self.mark(offset).map(|mark| mark.footing) {
            Some(Footing::Loop) => Class::Inferred,
            Some(Footing::Branch) if self.doubts_branches => Class::Inferred,
            _ => Class::Verified,
        }
    }
}

pub fn failure_gap(failure: &Failure, home: &Position) -> Gap {
    let (code, next) = match failure.cause {
        Cause::Limit => (GapCode::Limit, "make the template smaller, or end its recursion"),
        Cause::Raised => (GapCode::Render, "give the vars that it asks for with --var"),
        Cause::Error => (
            GapCode::Render,
            "check it with `dbt parse`; if that passes, fieldtrace lacks this feature",
        ),
    };
    let within = failure.within.as_ref().map(|at| format!(" (in {at})")).unwrap_or_default();
    Gap::new(
        code,
        failure.at.clone().unwrap_or(home.clone()),
        format!("{}{within}", failure.message),
        next,
    )
}
