//! Hooks: SQL that runs around a model or a whole run, and that may write to other tables.

use std::sync::Arc;

use super::context::Context;
use super::manifest::Manifest;
use super::node::NodeId;
use super::rendering::Rendering;
use super::tables::NodeLookup;
use super::variants::{Variants, condition_text};
use crate::catalog::{Claim, Unit};
use crate::catalog::{Fact, Lookup};
use crate::jinja::{Evaluator, Flips, Origin, Template};
use crate::ledger::{Class, GapCode, Position};
use crate::repo::yaml::Yaml;
use crate::sql::{self, Code, Routines, Statement, StatementKind};

pub struct HookUnit {
    manifest: Arc<Manifest>,
    /// The node whose context it renders in.
    node: NodeId,
    hook: Yaml,
    /// The hook's name in dbt.
    job: String,
}

pub fn node_hooks(manifest: &Arc<Manifest>, id: NodeId) -> impl Iterator<Item = HookUnit> {
    ["pre_hook", "post_hook"].into_iter().flat_map(move |key| {
        let hooks = manifest
            .settings(id)
            .and_then(|settings| settings.config.get(key))
            .map_or(&[][..], Yaml::items);
        hooks.iter().map(move |hook| HookUnit {
            manifest: manifest.clone(),
            node: id,
            hook: hook.clone(),
            job: format!("{} {key}", manifest.nodes[id].uid),
        })
    })
}

pub fn project_hooks(manifest: &Arc<Manifest>) -> impl Iterator<Item = HookUnit> {
    let mut packages: Vec<_> = manifest
        .nodes
        .iter()
        .enumerate()
        .map(|(id, node)| ((node.project, node.package), id))
        .collect();
    packages.dedup_by_key(|(package, _)| *package);
    packages.into_iter().flat_map(move |((project, package), node)| {
        let package = &manifest.projects[project].packages[package];
        ["on-run-start", "on-run-end"].into_iter().flat_map(move |key| {
            let unit = move |hook: &Yaml| HookUnit {
                manifest: manifest.clone(),
                node,
                hook: hook.clone(),
                job: format!("{} {key}", package.name),
            };
            package.settings.list(key).iter().map(unit)
        })
    })
}

impl Unit for HookUnit {
    fn claims(&self) -> Vec<Claim> {
        Vec::new()
    }

    fn resolve(&self, catalog: &dyn Lookup) -> Vec<Fact> {
        let Some(text) = self.hook.get("sql").unwrap_or(&self.hook).as_text() else {
            return Vec::new();
        };
        let template = match Template::parse(Arc::new(Origin::Embedded(
            self.hook.at.clone(),
            text.to_string(),
        ))) {
            Ok(template) => template,
            Err(failure) => {
                return vec![Fact::Gap(
                    None,
                    super::rendering::failure_gap(&failure, &self.hook.at).into(),
                )];
            }
        };
        let Variants { primary: usual, others, .. } =
            Variants::render_all(|flips| self.render(&template, flips, catalog));
        let when = (!others.is_empty()).then(|| condition_text(&others));
        let mut facts = Vec::new();
        for rendering in [usual].iter().chain(&others) {
            let mut written = self.write_facts(rendering, catalog);
            for fact in &mut written {
                if when.is_some() {
                    fact.mark_uncertain();
                }
                if let (Fact::Write(_, write), Some(_)) = (fact, &when) {
                    for flow in write.flows_mut() {
                        flow.hop.when = when.clone();
                        flow.hop.class = flow.hop.class.min(Class::Inferred);
                    }
                }
            }
            // Most hooks only grant or log, so unknown values matter only in one that writes.
            let gaps = rendering.gaps().into_iter().filter(|gap| {
                !written.is_empty()
                    || gap.fault.is_some()
                    || matches!(gap.code, GapCode::UnknownMacro | GapCode::Render | GapCode::Limit)
            });
            facts.extend(gaps.map(|gap| Fact::Gap(None, gap.into())));
            facts.append(&mut written);
        }
        facts
    }

    fn position(&self) -> Position {
        self.hook.at.clone()
    }
}

impl HookUnit {
    /// Renders the hook, and appends the SQL that its macros pass to `run_query` or `statement`.
    fn render<'r>(
        &'r self,
        template: &Template,
        flips: Flips,
        catalog: &'r dyn Lookup,
    ) -> Rendering<'r> {
        let mut engine = Evaluator::new(Context::new(&self.manifest, self.node, Some(catalog)));
        engine.flips = flips;
        let mut rendering = Rendering::unfilled(engine, std::slice::from_ref(template));
        let Ok(script) = &mut rendering.sql else { return rendering };
        for statement in std::mem::take(&mut rendering.engine.host.executed_sql) {
            script.push("\n;\n", None, None);
            script.append(&statement);
        }
        let script = std::mem::take(script);
        Rendering::from_sql(rendering.engine, script)
    }

    fn write_facts(&self, rendering: &Rendering, catalog: &dyn Lookup) -> Vec<Fact> {
        let project = rendering.engine.host.project();
        let code =
            Code { sql: rendering.text(), dialect: project.dialect.dialect, locator: rendering };
        let tables = NodeLookup { host: &rendering.engine.host, catalog, this_table: None };
        let cx = sql::Context {
            code,
            namespace: &project.namespace,
            tables: &tables,
            routines: &Routines::default(),
            variables: &sql::Variables::default(),
        };
        let statements = sql::split(code.sql, code.dialect)
            .into_iter()
            .map(|piece| Statement::read(&code, piece.range));
        let writing = statements.filter(|statement| match &statement.kind {
            StatementKind::Create(create) => create.query.is_some() || create.clone.is_some(),
            StatementKind::Opaque(opaque) => !opaque.reads.is_empty(),
            body => {
                matches!(
                    body,
                    StatementKind::Write(_)
                        | StatementKind::Truncate(_)
                        | StatementKind::Load(_)
                        | StatementKind::Unload(_)
                )
            }
        });
        let mut facts: Vec<_> =
            writing.flat_map(|statement| sql::statement_facts(cx, &statement)).collect();
        facts.retain(|fact| !matches!(fact, Fact::Unread(..)));
        let job = self.job.as_str().into();
        for fact in facts.iter_mut() {
            fact.set_context(None, Some(&job));
        }
        facts
    }
}
