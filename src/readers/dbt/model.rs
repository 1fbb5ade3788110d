//! Renders and binds a SQL node, then merges in the lineage of its other variants.

use super::context::Context;
use super::fingerprints::Used;
use super::manifest::Manifest;
use super::materializations::{self, Materialization};
use super::node::{NodeId, Resource};
use super::overlay::{overlay, overlay_undecided};
use super::rendering::Rendering;
use super::tables::NodeLookup;
use super::variants::{Variants, condition_text};
use super::{properties, side_effects};
use crate::catalog::{Lookup, Table, UnlistedReason};
use crate::jinja::{Evaluator, Flips, MarkedStr, UnknownKind};
use crate::ledger::{Class, Gap, GapCode, Position};
use crate::repo::yaml::Yaml;
use crate::sql::{self, Code, DerivedTable, ResultUse};

pub struct ModelBuilder<'w> {
    pub manifest: &'w Manifest,
    pub id: NodeId,
    pub catalog: &'w dyn Lookup,
    /// The node's table, with no columns yet.
    pub empty_table: &'w Table,
}

#[derive(Default)]
pub struct BuiltNode {
    /// `None` if it could not be rendered.
    pub derived: Option<DerivedTable>,
    pub gaps: Vec<Gap>,
    pub parents: Vec<(NodeId, Position)>,
    pub used: Used,
}

impl BuiltNode {
    pub fn is_bound(&self) -> bool {
        self.derived.as_ref().is_some_and(DerivedTable::is_bound)
    }
}

impl<'w> ModelBuilder<'w> {
    pub fn build(&self) -> BuiltNode {
        let host = Context::new(self.manifest, self.id, None);
        let mut built = self.build_from(false);
        if !built.is_bound() && !self.catalog.is_waiting() {
            built = self.with_incremental_run(built);
        }
        built.gaps.extend(Materialization::of(&host).and_then(|own| own.gap(&host)));
        built.gaps.extend(materializations::strategy_gap(&host));
        built
    }

    /// The full build of a model that is never rebuilt need not be valid, so its later runs stand in.
    fn with_incremental_run(&self, mut full: BuiltNode) -> BuiltNode {
        let node = &self.manifest.nodes[self.id];
        let config = self.manifest.settings(self.id).map(|settings| &settings.config);
        let Some(config) = config.filter(|own| own.materialized(node).contains("incremental"))
        else {
            return full;
        };
        let mut later = self.build_from(true);
        let Some(derived) = later.derived.as_mut().filter(|derived| derived.is_bound()) else {
            return full;
        };
        for flow in derived.write.flows_mut() {
            flow.hop.when.get_or_insert_with(|| "incremental".into());
        }
        if !config.is_false("full_refresh") {
            derived.gaps.extend(full.derived.into_iter().flat_map(|failed| failed.gaps));
            later.gaps.append(&mut full.gaps);
        }
        later.used.add(&full.used);
        later
    }

    fn build_from(&self, is_incremental: bool) -> BuiltNode {
        let target = self.manifest.settings(self.id).map_or(0, |settings| settings.target);
        let Variants { primary: mut full, others, is_exhaustive, used } =
            self.render_all(target, is_incremental);
        let mut built =
            BuiltNode { derived: None, gaps: full.gaps(), parents: full.parents(), used };
        if self.catalog.is_waiting() || full.sql.is_err() {
            return built;
        }
        built
            .gaps
            .extend([&full].into_iter().chain(&others).find_map(|one| self.side_effect_gap(one)));
        let bound_others: Vec<_> = others
            .iter()
            .map(|other| self.bind(other, self.empty_table).filter(DerivedTable::is_bound))
            .collect();
        full.branches_are_inferred =
            (!is_exhaustive && !others.is_empty()) || bound_others.iter().any(Option::is_none);
        let Some(mut derived) = self.bind(&full, self.empty_table) else { return built };
        properties::order_by_contract(self.manifest, self.id, &mut derived.table);
        mark_unshared(&mut derived, &bound_others, is_exhaustive || others.is_empty());
        let when = condition_text(&others);
        let mut differs = false;
        for (other, bound) in others.iter().zip(bound_others) {
            let Some(bound) = bound.filter(|_| derived.is_bound()) else { continue };
            differs |= overlay_undecided(&mut derived, bound, &when)
                && other.engine.flipped().any(|unknown| unknown.kind != UnknownKind::Setting);
            built.gaps.extend(other.gaps());
            built.parents.extend(other.parents());
        }
        // All the values of a setting can be tried, but not all that a query may return.
        if let Some(&id) = full.engine.unknown_conditions.first()
            && !others.is_empty()
            && (differs || full.branches_are_inferred)
        {
            built.gaps.push(full.unknown_gap(id, None));
        }
        if full.loops_over_unknown()
            && let Some(gap) = built.gaps.last()
        {
            derived.table.unlisted.get_or_insert_with(|| UnlistedReason::from_gap(gap));
        }
        if derived.is_bound() {
            let mut known: Vec<_> =
                [&full].into_iter().chain(&others).map(|one| one.text().to_owned()).collect();
            let mut reads_target = full.engine.host.reads_target;
            reads_target |= others.iter().any(|other| other.engine.host.reads_target);
            reads_target |=
                self.add_incremental(&full, "incremental", &mut known, &mut derived, &mut built);
            if reads_target {
                self.add_other_targets(&full, &mut known, &mut derived, &mut built);
            }
        }
        BuiltNode { derived: Some(derived), ..built }
    }

    /// A gap for a statement that the model runs beside its query, if that one moves data.
    fn side_effect_gap(&self, rendering: &Rendering) -> Option<Gap> {
        let (host, text) = (&rendering.engine.host, rendering.text());
        let before = &text[..sql::last_statement(text, host.dialect()).start];
        let header = self.manifest.settings(self.id)?.config.text("sql_header");
        let mut scripts =
            host.executed_sql.iter().map(MarkedStr::as_str).chain([before]).chain(header);
        scripts.any(|script| side_effects::moves_data(script, host.dialect())).then(|| {
            Gap::new(
                GapCode::Unsupported,
                rendering.position_of(None),
                "the model also runs a statement that writes, which is not followed",
                "make that statement a model or a hook",
            )
        })
    }

    /// Adds the incremental run of a rendering, unless its text is `known`. True if that run reads the target.
    fn add_incremental(
        &self,
        full: &Rendering,
        when: &str,
        known: &mut Vec<String>,
        derived: &mut DerivedTable,
        built: &mut BuiltNode,
    ) -> bool {
        if !full.engine.host.checked_incremental {
            return false;
        }
        let (shape, target) = (derived.table.clone(), full.engine.host.target);
        let again = self.render(target, full.engine.flips.clone(), true, &shape);
        built.used.add(&Used::by(&again.engine));
        built.gaps.extend(again.gaps().into_iter().chain(self.side_effect_gap(&again)));
        built.parents.extend(again.parents());
        if is_new(&again, known)
            && let Some(bound) = self.bind(&again, &shape)
        {
            overlay(derived, bound, &when.into(), Class::Verified);
        }
        again.engine.host.reads_target
    }

    /// Adds what only the other targets render.
    fn add_other_targets(
        &self,
        full: &Rendering,
        known: &mut Vec<String>,
        derived: &mut DerivedTable,
        built: &mut BuiltNode,
    ) {
        let targets = full.engine.host.project().targets.iter().enumerate();
        for (index, target) in targets.filter(|(index, _)| *index != full.engine.host.target) {
            let Variants { primary, others, used, .. } =
                self.render_all(index, full.engine.host.is_incremental);
            built.used.add(&used);
            let (when, class) = match target.label() {
                Some(name) => (format!("target {name}"), Class::Verified),
                None => ("depending on target.name".into(), Class::Inferred),
            };
            let class = if others.is_empty() { class } else { Class::Inferred };
            for rendering in [&primary].into_iter().chain(&others) {
                // The listed targets show what becomes of the name where it is written out.
                if rendering.sql.is_err() || rendering.text().contains("${target.name}") {
                    continue;
                }
                built.gaps.extend(self.side_effect_gap(rendering));
                if is_new(rendering, known)
                    && let Some(mut bound) = self.bind(rendering, self.empty_table)
                {
                    built.parents.extend(rendering.parents());
                    // Only a target that is listed is sure to run.
                    bound.gaps.retain(|pending| {
                        class == Class::Verified || pending.gap.code.hides_logic()
                    });
                    overlay(derived, bound, &when.as_str().into(), class);
                }
                if class == Class::Verified {
                    self.add_incremental(
                        rendering,
                        &format!("incremental, {when}"),
                        known,
                        derived,
                        built,
                    );
                }
            }
        }
    }

    fn render_all(&self, target: usize, is_incremental: bool) -> Variants<'_> {
        Variants::render_all(|flips| self.render(target, flips, is_incremental, self.empty_table))
    }

    fn render<'r>(
        &'r self,
        target: usize,
        flips: Flips,
        is_incremental: bool,
        own: &'r Table,
    ) -> Rendering<'r> {
        let mut engine = Evaluator::new(Context::new(self.manifest, self.id, Some(self.catalog)));
        engine.flips = flips;
        engine.host.target = target;
        engine.host.is_incremental = is_incremental;
        engine.host.this_table = Some(own);
        let mut rendering = Rendering::new(engine, self.manifest.nodes[self.id].templates());
        if self.manifest.nodes[self.id].resource == Resource::Snapshot {
            rendering.sql = rendering.sql.map(|query| self.with_snapshot_columns(&query));
        }
        if is_incremental {
            self.expand_max_partition(&mut rendering);
        }
        rendering
    }

    /// On BigQuery, dbt sets a variable to the latest partition before it runs the query.
    fn expand_max_partition(&self, rendering: &mut Rendering) {
        const VARIABLE: &str = "_dbt_max_partition";
        let settings = self.manifest.settings(self.id);
        let field = settings.and_then(|own| own.config.get("partition_by")?.text("field"));
        let (Some(field), Ok(query)) = (field, &mut rendering.sql) else { return };
        let (mut expanded, mut done) = (MarkedStr::default(), 0);
        for (at, _) in query.as_str().match_indices(VARIABLE) {
            let latest = format!("(select max({field}) from {})", rendering.engine.host.own_name());
            expanded.append_part(query, done..at, None);
            expanded.push(&latest, query.mark_at(at), None);
            done = at + VARIABLE.len();
        }
        if done > 0 {
            expanded.append_part(query, done..query.as_str().len(), None);
            *query = expanded;
        }
    }

    fn bind(&self, rendering: &Rendering, own: &Table) -> Option<DerivedTable> {
        let project = rendering.engine.host.project();
        let code = Code {
            sql: rendering.sql.as_ref().ok()?.as_str(),
            dialect: project.dialect.dialect,
            locator: rendering,
        };
        let tables = NodeLookup {
            host: &rendering.engine.host,
            catalog: self.catalog,
            this_table: Some(own),
        };
        let cx = sql::Context {
            code,
            namespace: &project.namespace,
            tables: &tables,
            routines: project.routines(),
            variables: &sql::Variables::default(),
        };
        let node = &self.manifest.nodes[self.id];
        let is_stored = (node.resource.is_built() || node.resource == Resource::Export)
            && self.manifest.settings(self.id)?.config.materialized(node) != "ephemeral";
        let result = if is_stored { ResultUse::Stored } else { ResultUse::Read };
        let query = sql::last_statement(code.sql, code.dialect);
        Some(sql::derive(cx, self.empty_table.clone(), query, result))
    }

    /// A snapshot's table is its query and dbt's validity columns, such as `dbt_valid_from`.
    fn with_snapshot_columns(&self, query: &MarkedStr) -> MarkedStr {
        let Some(config) = self.manifest.settings(self.id).map(|settings| &settings.config) else {
            return query.clone();
        };
        let listed = |key| {
            config
                .get(key)
                .map_or(&[][..], Yaml::items)
                .iter()
                .filter_map(Yaml::as_text)
                .map(|text| &**text)
                .collect::<Vec<_>>()
        };
        let name = |usual: &'static str| {
            config
                .get("snapshot_meta_column_names")
                .and_then(|names| names.text(usual))
                .unwrap_or(usual)
        };
        let updated = config.text("updated_at").unwrap_or("now()");
        let key = [listed("unique_key"), vec![updated]].concat().join(", ");
        let mut columns = format!("select *, md5(concat({key})) as {}", name("dbt_scd_id"));
        for usual in ["dbt_updated_at", "dbt_valid_from"] {
            columns += &format!(", {updated} as {}", name(usual));
        }
        columns += &format!(", nullif({updated}, null) as {}", name("dbt_valid_to"));
        if config.text("hard_deletes") == Some("new_record") {
            columns += &format!(", 'False' as {}", name("dbt_is_deleted"));
        }
        let mut sql = MarkedStr::default();
        sql.push(&format!("{columns} from ("), None, None);
        sql.append(&query.substring(query.as_str().trim_end().trim_end_matches(';')));
        sql.push("\n) as snapshot_query", None, None);
        sql
    }
}

/// Marks the faults and the columns that only some variants have as uncertain.
fn mark_unshared(derived: &mut DerivedTable, others: &[Option<DerivedTable>], are_all: bool) {
    let is_shared = |has: &dyn Fn(&DerivedTable) -> bool| {
        others.iter().all(|other| other.as_ref().is_some_and(has))
    };
    for gap in derived.gaps.iter_mut().map(|pending| &mut pending.gap) {
        let has = |other: &DerivedTable| {
            other.gaps.iter().any(|own| own.gap.at == gap.at && own.gap.fault == gap.fault)
        };
        if gap.fault.is_some() && !(are_all && is_shared(&has)) {
            gap.mark_uncertain();
        }
    }
    for id in derived.table.present_columns() {
        let column = derived.table.column_mut(id);
        column.may_be_absent |=
            !is_shared(&|other| other.table.find_column(&column.name).is_some());
    }
}

/// Whether a rendering's text is not `known` yet, as from now on it is.
fn is_new(rendering: &Rendering, known: &mut Vec<String>) -> bool {
    let is_new = !known.iter().any(|text| text == rendering.text());
    known.extend(is_new.then(|| rendering.text().into()));
    is_new
}
