//! One rendering of a node: its SQL, the source position of each byte, and its unknown values.

use rustc_hash::FxHashSet;

use super::context::Engine;
use super::missing;
use super::node::{NodeId, Resource};
use super::placeholders::{self, Placeholder};
use crate::jinja::{
    Certainty, Failure, FailureKind, Interrupt, Mark, MarkedStr, Template, UnknownKind,
};
use crate::ledger::{Class, FaultKind, Gap, GapCode, Position};
use crate::sql::Locator;

pub struct Rendering<'w> {
    pub engine: Engine<'w>,
    pub sql: Result<MarkedStr, Box<Failure>>,
    placeholders: Vec<Placeholder>,
    /// Whether SQL under an undecided condition is capped at inferred.
    pub branches_are_inferred: bool,
}

impl<'w> Rendering<'w> {
    pub fn new(engine: Engine<'w>, parts: &[Template]) -> Self {
        match Self::unfilled(engine, parts) {
            Self { engine, sql: Ok(sql), .. } => Self::from_sql(engine, sql),
            failed => failed,
        }
    }

    /// Renders the templates without replacing the placeholders of unknown values.
    pub fn unfilled(mut engine: Engine<'w>, parts: &[Template]) -> Self {
        let mut sql = MarkedStr::default();
        for part in parts {
            match engine.render(&part.origin, &part.nodes) {
                Ok(text) if sql.as_str().is_empty() => sql = text,
                Ok(text) => sql.append(&text),
                Err(Interrupt::Fail(failure)) => {
                    return Self {
                        engine,
                        sql: Err(failure),
                        placeholders: Vec::new(),
                        branches_are_inferred: false,
                    };
                }
                Err(_) => {}
            }
        }
        Self { engine, sql: Ok(sql), placeholders: Vec::new(), branches_are_inferred: false }
    }

    pub fn from_sql(engine: Engine<'w>, sql: MarkedStr) -> Self {
        let (sql, holes) = placeholders::fill(&engine, sql);
        Self { engine, sql: Ok(sql), placeholders: holes, branches_are_inferred: false }
    }

    pub fn text(&self) -> &str {
        self.sql.as_ref().map_or("", MarkedStr::as_str)
    }

    fn node_position(&self) -> &Position {
        &self.engine.host.manifest.nodes[self.engine.host.node].at
    }

    pub fn position_of(&self, mark: Option<Mark>) -> Position {
        mark.and_then(|mark| self.engine.locate(mark).0)
            .unwrap_or_else(|| self.node_position().clone())
    }

    fn mark_at(&self, offset: usize) -> Option<Mark> {
        self.sql.as_ref().ok()?.mark_at(offset)
    }

    /// The nodes referenced by `ref` or `source`, each with the position of the call.
    pub fn parents(&self) -> Vec<(NodeId, Position)> {
        let asked = self.engine.host.relations.iter().filter_map(|relation| {
            Some((relation.node?, self.position_of(Some(relation.referenced_at?))))
        });
        asked
            .filter(|(id, _)| {
                let resource = self.engine.host.manifest.nodes[*id].resource;
                resource.holds_data() && resource != Resource::Exposure
            })
            .collect()
    }

    /// Whether a loop over unknown values may have made columns that are not known.
    pub fn loops_over_unknown(&self) -> bool {
        self.sql.as_ref().is_ok_and(|sql| sql.has_certainty(Certainty::UnknownLoop))
    }

    /// The gaps that rendering leaves, undecided conditions aside.
    pub fn gaps(&self) -> Vec<Gap> {
        let mut gaps: Vec<_> = self
            .sql
            .as_ref()
            .err()
            .map(|failure| failure_gap(failure, self.node_position()))
            .into_iter()
            .collect();
        gaps.extend(self.engine.host.gaps.iter().map(|note| {
            let at = self.position_of(Some(note.mark));
            let gap = Gap::new(note.code, at, note.message.as_str(), note.next.as_str());
            Gap { fault: note.fault.clone(), ..gap }
        }));
        let looped = self.engine.unknown_loops.iter().map(|&id| (id, None));
        let mut seen = FxHashSet::default();
        for (id, mark) in self.placeholders.iter().map(|hole| (hole.id, hole.mark)).chain(looped) {
            if seen.insert(&self.engine.unknowns[id as usize].label) {
                gaps.push(self.unknown_gap(id, mark));
            }
        }
        gaps
    }

    pub fn unknown_gap(&self, id: u32, mark: Option<Mark>) -> Gap {
        let unknown = &self.engine.unknowns[id as usize];
        let (at, label) = (self.position_of(mark.or(Some(unknown.mark))), &unknown.label);
        let (code, message, next) = match (unknown.kind, label.split_once('.')) {
            (UnknownKind::MissingMacro, Some((package, _))) => {
                let gap = Gap::new(
                    GapCode::UnknownMacro,
                    at,
                    format!("the macro `{label}` is not in the repository"),
                    "run `dbt deps`, so that the package is there to read",
                );
                return gap.with_cause(format!(
                    "the package {package} is not installed, or lacks a macro"
                ));
            }
            (UnknownKind::MissingMacro, None) => {
                let message = format!("the macro `{label}` is not in the repository");
                let next = "run `dbt deps`, or correct the name";
                let gap = Gap::new(GapCode::UnknownMacro, at, message, next);
                let host = &self.engine.host;
                if !missing::is_undefined_macro(host.manifest, host.node, label) {
                    return gap;
                }
                let is_reached = unknown.mark.certainty == Certainty::Certain;
                return gap.with_fault(FaultKind::MissingMacro, None, is_reached);
            }
            (UnknownKind::QueryResult, _) => (
                GapCode::Dynamic,
                format!("the SQL depends on what `{label}` returns"),
                "list the values in the project, or in a var".into(),
            ),
            (UnknownKind::Setting, Some(("var", name))) => (
                GapCode::Dynamic,
                format!("the SQL depends on the var `{name}`, which has no value"),
                format!("pass --var {name}=VALUE"),
            ),
            (UnknownKind::Setting, Some(("env", name))) => (
                GapCode::Dynamic,
                format!("the SQL depends on the environment variable {name}"),
                "give that `env_var` a default".into(),
            ),
            (UnknownKind::Setting, Some(("choice", key))) => (
                GapCode::Dynamic,
                format!("the SQL is chosen by `{key}`"),
                "give that value with --var, a default or a profiles.yml".into(),
            ),
            (UnknownKind::Setting, Some(("target", _))) => (
                GapCode::Dynamic,
                format!("the SQL depends on `{label}`"),
                "put a profiles.yml without credentials in the repository".into(),
            ),
            (UnknownKind::UnlistedColumn, _) | (_, Some(("column", _))) => (
                GapCode::UnknownShape,
                "the SQL depends on columns or types that are not all known".into(),
                "pass --catalog".into(),
            ),
            (UnknownKind::Setting, _) => (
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
        self.position_of(self.mark_at(offset))
    }

    fn macro_position(&self, offset: usize) -> Option<Position> {
        let own = self.mark_at(offset)?;
        // An argument is written in the model, and the macro's text follows it.
        let after = || {
            self.sql
                .as_ref()
                .ok()?
                .mark_after(offset)
                .filter(|after| after.call_site == own.call_site)
        };
        self.engine.locate(own).1.or_else(|| self.engine.locate(after()?).1)
    }

    fn class(&self, offset: usize) -> Class {
        if self.engine.unknown_loops.is_empty() && !self.branches_are_inferred {
            return Class::Verified;
        }
        match self.mark_at(offset).map(|mark| mark.certainty) {
            Some(Certainty::UnknownLoop) => Class::Inferred,
            Some(Certainty::UnknownBranch) if self.branches_are_inferred => Class::Inferred,
            _ => Class::Verified,
        }
    }
}

pub fn failure_gap(failure: &Failure, home: &Position) -> Gap {
    let (code, next) = match failure.kind {
        FailureKind::Limit => (GapCode::Limit, "make the template smaller, or end its recursion"),
        FailureKind::Raised => (GapCode::Render, "give the vars that it asks for with --var"),
        FailureKind::Error => (
            GapCode::Render,
            "check it with `dbt parse`; if that passes, fieldtrace lacks this feature",
        ),
    };
    let within = failure.in_macro.as_ref().map(|at| format!(" (in {at})")).unwrap_or_default();
    Gap::new(
        code,
        failure.at.clone().unwrap_or(home.clone()),
        format!("{}{within}", failure.message),
        next,
    )
}
