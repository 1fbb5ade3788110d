//! Hooks and operations: SQL that runs around a model, around a run or on demand, and that may write to other tables.

use std::sync::Arc;

use super::context::Context;
use super::manifest::Manifest;
use super::materializations::Materialization;
use super::node::{NodeId, Resource};
use super::operations::{self, hook_text};
use super::rendering::Rendering;
use super::side_effects;
use super::tables::NodeLookup;
use super::variants::{Variants, condition_text};
use crate::catalog::{Claim, Unit};
use crate::catalog::{Fact, Lookup, PendingGap};
use crate::jinja::{Evaluator, Flips, Origin, Template};
use crate::ledger::{Class, Gap, GapCode, Position};
use crate::repo::yaml::Yaml;
use crate::sql::{self, Code, Statement, StatementKind};

pub struct HookUnit {
    manifest: Arc<Manifest>,
    /// The node whose context it renders in.
    node: NodeId,
    hook: Yaml,
    /// The hook's name in dbt.
    job: String,
    /// It runs only if somebody asks for it.
    is_operation: bool,
}

pub fn node_hooks(manifest: &Arc<Manifest>, id: NodeId) -> Vec<HookUnit> {
    let (node, Some(settings)) = (&manifest.nodes[id], manifest.settings(id)) else {
        return Vec::new();
    };
    // It is the materialization that runs them, and an ephemeral model has none.
    let host = Context::new(manifest, id, None);
    if !node.resource.is_built()
        || settings.config.materialized(node) == "ephemeral"
        || Materialization::of(&host).is_some_and(|own| !own.runs_hooks(&host))
    {
        return Vec::new();
    }
    let mut all = Vec::new();
    for key in ["pre_hook", "post_hook"] {
        let hooks = settings.config.get(key).into_iter().flat_map(Yaml::items);
        all.extend(
            hooks.map(|hook| HookUnit::new(manifest, id, hook, format!("{} {key}", node.uid))),
        );
    }
    all
}

/// The hooks around a run, and the operations.
pub fn project_hooks(manifest: &Arc<Manifest>) -> Vec<HookUnit> {
    let mut all = Vec::new();
    let nodes = manifest.nodes.iter().enumerate();
    for (id, node) in nodes.filter(|(_, node)| node.resource == Resource::Operation) {
        let package = &manifest.projects[node.project].packages[node.package];
        for key in ["on-run-start", "on-run-end"] {
            let unit = |hook| HookUnit::new(manifest, id, hook, format!("{} {key}", package.name));
            all.extend(package.settings.list(key).iter().map(unit));
        }
        if node.package == 0 {
            all.extend(operations::calls(manifest, node.project).into_iter().map(
                |(name, call)| {
                    let job = format!("the operation {name}");
                    HookUnit { is_operation: true, ..HookUnit::new(manifest, id, &call, job) }
                },
            ));
        }
    }
    all
}

impl Unit for HookUnit {
    fn claims(&self) -> Vec<Claim> {
        Vec::new()
    }

    fn resolve(&self, catalog: &dyn Lookup) -> Vec<Fact> {
        let Some(text) = hook_text(&self.hook) else {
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
        if self.is_operation {
            return self.operation_facts([usual].iter().chain(&others), catalog);
        }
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
            facts.extend(self.procedure_gap(rendering, catalog));
            facts.append(&mut written);
        }
        facts
    }

    fn position(&self) -> Position {
        self.hook.at.clone()
    }
}

impl HookUnit {
    fn new(manifest: &Arc<Manifest>, node: NodeId, hook: &Yaml, job: String) -> Self {
        Self { manifest: manifest.clone(), node, hook: hook.clone(), job, is_operation: false }
    }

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

    /// Only the command line says whether an operation runs, and with which arguments.
    fn operation_facts<'r>(
        &self,
        renderings: impl Iterator<Item = &'r Rendering<'r>>,
        catalog: &dyn Lookup,
    ) -> Vec<Fact> {
        let mut facts = Vec::new();
        for rendering in renderings {
            let (text, dialect) = (rendering.text(), rendering.engine.host.dialect());
            if !side_effects::moves_data(text, dialect) {
                continue;
            }
            let message = format!("{} writes data, and nothing here says how it is run", self.job);
            let next = "call it from a hook or a model, or check its uses by hand";
            let gap = Gap::new(GapCode::Dynamic, self.hook.at.clone(), message, next);
            let gap = gap.with_cause("a macro writes data, and nothing here calls it");
            facts.push(self.gap_on_reads(gap, rendering, catalog));
            if rendering.gaps().is_empty() && rendering.engine.unknown_loops.is_empty() {
                for mut fact in self.write_facts(rendering, catalog) {
                    fact.cap_class(Class::Inferred);
                    facts.push(fact);
                }
            }
        }
        facts
    }

    fn procedure_gap(&self, rendering: &Rendering, catalog: &dyn Lookup) -> Option<Fact> {
        let offset =
            side_effects::procedure_call(rendering.text(), rendering.engine.host.dialect())?;
        let at = rendering.sql.as_ref().ok()?.mark_at(offset);
        let at = at.map_or(self.hook.at.clone(), |mark| rendering.position_of(Some(mark)));
        let message = "the hook runs procedural code, which is not followed";
        let gap = Gap::new(GapCode::Unsupported, at, message, "check by hand what it writes");
        Some(self.gap_on_reads(gap, rendering, catalog))
    }

    /// A gap that names the nodes which the SQL refers to.
    fn gap_on_reads(&self, gap: Gap, rendering: &Rendering, catalog: &dyn Lookup) -> Fact {
        let nodes = rendering.engine.host.relations.iter().filter_map(|relation| relation.node);
        let table = |id| {
            let (namespace, key) = self.manifest.catalog_key(id);
            catalog.find(namespace, &key).table
        };
        let reads = nodes.filter(|&id| self.manifest.nodes[id].resource.holds_data()).map(table);
        Fact::Gap(None, PendingGap { gap, reads: reads.collect() })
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
            routines: project.routines(),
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
