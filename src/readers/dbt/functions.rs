//! User-defined functions. Each becomes a CREATE FUNCTION, so that its calls are followed as in any script.

use std::sync::Arc;

use super::context::Context;
use super::manifest::Manifest;
use super::node::{NodeId, Resource};
use super::rendering::Rendering;
use super::tables::NodeLookup;
use crate::catalog::{Claim, Fact, Lookup, Unit};
use crate::jinja::Evaluator;
use crate::ledger::Position;
use crate::readers::Discovery;
use crate::readers::shared::routines::{RoutineUnit, register_routines};
use crate::readers::shared::session::Session;
use crate::readers::shared::statement::{Embedding, ScriptFile, StatementUnit};
use crate::sql::RunMode;
use crate::text::Source;

pub fn discover(manifest: &Arc<Manifest>, found: &mut Discovery) {
    for (index, project) in manifest.projects.iter().enumerate() {
        let is_function = |id: &NodeId| {
            let node = &manifest.nodes[*id];
            (node.project, node.resource) == (index, Resource::Function)
                && manifest.settings(*id).is_some_and(|settings| settings.enabled)
        };
        let mut all: Vec<_> = (0..manifest.nodes.len())
            .filter(is_function)
            .filter_map(|id| Some((id, definition(manifest, id, found)?)))
            .collect();
        let routines = register_routines(all.iter_mut().map(|(_, unit)| unit).collect());
        for (node, unit) in all {
            let Some(known) = &unit.routine else { continue };
            let body = RoutineUnit::new(known, &routines, RunMode::Routine, true);
            found.scripts.push(vec![Box::new(FunctionUnit {
                manifest: manifest.clone(),
                node,
                body,
            })]);
        }
        let _ = project.routines.set(routines);
    }
}

/// `None` if its body is no SQL that is fully known. Its calls are then `inferred`, as any unknown function's.
fn definition(manifest: &Manifest, id: NodeId, found: &mut Discovery) -> Option<StatementUnit> {
    let (node, mut host) = (&manifest.nodes[id], Context::new(manifest, id, None));
    let project = host.project();
    let name = host.own_name();
    let body = Rendering::new(Evaluator::new(host), node.templates());
    let gaps = body.gaps();
    if !gaps.is_empty() || body.text().is_empty() {
        found.gaps.extend(gaps);
        return None;
    }
    let entry = node.properties.as_ref()?;
    let mut parameters = Vec::new();
    for one in entry.list("arguments") {
        let default = if one.get("default_value").is_some() { " default null" } else { "" };
        parameters.push(format!("{} {}{default}", one.text("name")?, one.text("data_type")?));
    }
    let (result, text) = (entry.get("returns")?.text("data_type")?, body.text().trim_end());
    let sql = format!(
        "create function {name}({}) returns {result} as ({}\n)",
        parameters.join(", "),
        text.trim_end_matches(';')
    );
    let embedding = Some(match body.engine.unknown_conditions.is_empty() {
        true => Embedding::At(node.at.clone()),
        false => Embedding::Conditional(node.at.clone()),
    });
    let (length, source) = (sql.len(), Source::new(node.at.file.clone(), sql));
    let file = ScriptFile { embedding, ..ScriptFile::new(source, project.dialect.dialect) };
    let mut session =
        Session::new(Arc::new(file), &project.namespace.system, project.namespace.script);
    session.namespace = Arc::new(project.namespace.clone());
    session.units(0..length, None).into_iter().next()
}

/// A function's body, in which the names of tables mean dbt's nodes.
struct FunctionUnit {
    manifest: Arc<Manifest>,
    node: NodeId,
    body: RoutineUnit,
}

impl Unit for FunctionUnit {
    fn claims(&self) -> Vec<Claim> {
        self.body.claims()
    }

    fn resolve(&self, catalog: &dyn Lookup) -> Vec<Fact> {
        let host = Context::new(&self.manifest, self.node, Some(catalog));
        self.body.resolve(&NodeLookup { host: &host, catalog, this_table: None })
    }

    fn is_done(&self) -> bool {
        self.body.is_done()
    }

    fn position(&self) -> Position {
        self.body.position()
    }
}
