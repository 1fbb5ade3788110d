//! Hooks: SQL that runs around a model or a whole run, and that may write to other tables.

use std::sync::Arc;

use super::context::Context;
use super::node::NodeId;
use super::rendering::Rendering;
use super::tables::Tables;
use super::variants::{Variants, condition};
use super::world::World;
use crate::catalog::{Claim, Unit};
use crate::catalog::{Fact, Lookup};
use crate::jinja::{Flips, Machine, Origin, Template};
use crate::ledger::{Class, GapCode, Position};
use crate::repo::yaml::Yaml;
use crate::sql::{self, Body, Code, Routines, Statement};

pub struct HookUnit {
    world: Arc<World>,
    /// The node whose context it renders in.
    node: NodeId,
    hook: Yaml,
    /// The hook's name in dbt.
    job: String,
}

pub fn of_node(manifest: &Arc<World>, id: NodeId) -> impl Iterator<Item = HookUnit> {
    ["pre_hook", "post_hook"].into_iter().flat_map(move |key| {
        let hooks = manifest
            .settings(id)
            .and_then(|settings| settings.config.get(key))
            .map_or(&[][..], Yaml::items);
        hooks.iter().map(move |hook| HookUnit {
            world: manifest.clone(),
            node: id,
            hook: hook.clone(),
            job: format!("{} {key}", manifest.nodes[id].uid),
        })
    })
}

pub fn of_projects(manifest: &Arc<World>) -> impl Iterator<Item = HookUnit> {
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
                world: manifest.clone(),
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
        let template =
            match Template::parse(Arc::new(Origin::Within(self.hook.at.clone(), text.to_string())))
            {
                Ok(template) => template,
                Err(failure) => {
                    return vec![Fact::Doubt(
                        None,
                        super::rendering::failure_gap(&failure, &self.hook.at).into(),
                    )];
                }
            };
        let Variants { usual, others, .. } =
            Variants::of(|flips| self.render(&template, flips, catalog));
        let when = (!others.is_empty()).then(|| condition(&others));
        let mut facts = Vec::new();
        for rendering in [usual].iter().chain(&others) {
            let mut written = self.writes(rendering, catalog);
            for fact in &mut written {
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
                    || matches!(gap.code, GapCode::UnknownMacro | GapCode::Render | GapCode::Limit)
            });
            facts.extend(gaps.map(|gap| Fact::Doubt(None, gap.into())));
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
        let mut engine = Machine::new(Context::new(&self.world, self.node, Some(catalog)));
        engine.flips = flips;
        let mut rendering = Rendering::unfilled(engine, std::slice::from_ref(template));
        let Ok(script) = &mut rendering.sql else { return rendering };
        for statement in std::mem::take(&mut rendering.engine.host.executed) {
            script.push("\n;\n", None, None);
            script.append(&statement);
        }
        let script = std::mem::take(script);
        Rendering::of(rendering.engine, script)
    }

    fn writes(&self, rendering: &Rendering, catalog: &dyn Lookup) -> Vec<Fact> {
        let project = rendering.engine.host.project();
        let code =
            Code { sql: rendering.text(), dialect: project.dialect.dialect, locator: rendering };
        let tables = Tables { host: &rendering.engine.host, catalog, own: None };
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
        let writing = statements.filter(|statement| match &statement.body {
            Body::Create(create) => create.query.is_some() || create.clone.is_some(),
            Body::Opaque(opaque) => !opaque.reads.is_empty(),
            body => {
                matches!(body, Body::Write(_) | Body::Truncate(_) | Body::Load(_) | Body::Unload(_))
            }
        });
        let mut facts: Vec<_> =
            writing.flat_map(|statement| sql::statement_facts(cx, &statement)).collect();
        facts.retain(|fact| !matches!(fact, Fact::Unread(..)));
        let job = self.job.as_str().into();
        for fact in facts.iter_mut() {
            fact.attribute(None, Some(&job));
        }
        facts
    }
}
