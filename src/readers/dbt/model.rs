//! Renders and binds a SQL node, then merges in the lineage of its other variants.

use rustc_hash::FxHashSet;

use super::context::Context;
use super::manifest::Manifest;
use super::node::{NodeId, Resource};
use super::rendering::Rendering;
use super::tables::NodeLookup;
use super::variants::{Variants, condition_text};
use crate::catalog::{Column, Flow, Lookup, Table, TableRef, UnlistedReason};
use crate::jinja::{Evaluator, Flips, MarkedStr, UnknownKind};
use crate::ledger::{Class, Gap, GapCode, Position, Text};
use crate::repo::yaml::Yaml;
use crate::sql::{self, Code, DerivedTable, ResultUse, Routines};

pub struct ModelBuilder<'w> {
    pub manifest: &'w Manifest,
    pub id: NodeId,
    pub catalog: &'w dyn Lookup,
    /// The node's table, with no columns yet.
    pub empty_table: &'w Table,
}

pub struct BuiltNode {
    /// `None` if it could not be rendered.
    pub derived: Option<DerivedTable>,
    pub gaps: Vec<Gap>,
    pub parents: Vec<(NodeId, Position)>,
}

impl<'w> ModelBuilder<'w> {
    pub fn build(&self) -> BuiltNode {
        let Variants { primary: mut full, others, is_exhaustive } =
            Variants::render_all(|flips| self.render(flips, false, self.empty_table));
        let mut built = BuiltNode { derived: None, gaps: full.gaps(), parents: full.parents() };
        if self.catalog.is_waiting() || full.sql.is_err() {
            return built;
        }
        built.gaps.extend(self.side_effect_gap(&full));
        let bound_others: Vec<_> = others
            .iter()
            .map(|other| self.bind(other, self.empty_table).filter(DerivedTable::is_bound))
            .collect();
        full.branches_are_inferred =
            (!is_exhaustive && !others.is_empty()) || bound_others.iter().any(Option::is_none);
        let Some(mut derived) = self.bind(&full, self.empty_table) else { return built };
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
        if full.engine.host.checked_incremental && derived.is_bound() {
            self.add_incremental(&full, &mut derived, &mut built.gaps);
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
        scripts.any(|script| sql::moves_data(script, host.dialect())).then(|| {
            Gap::new(
                GapCode::Unsupported,
                rendering.position_of(None),
                "the model also runs a statement that writes, which is not followed",
                "make that statement a model or a hook",
            )
        })
    }

    fn add_incremental(&self, full: &Rendering, derived: &mut DerivedTable, gaps: &mut Vec<Gap>) {
        let shape = derived.table.clone();
        let again = self.render(full.engine.flips.clone(), true, &shape);
        gaps.extend(again.gaps());
        if let Some(bound) = self.bind(&again, &shape).filter(|_| again.text() != full.text()) {
            overlay(derived, bound, &"incremental".into(), Class::Verified);
        }
    }

    fn render<'r>(&'r self, flips: Flips, is_incremental: bool, own: &'r Table) -> Rendering<'r> {
        let mut engine = Evaluator::new(Context::new(self.manifest, self.id, Some(self.catalog)));
        engine.flips = flips;
        engine.host.is_incremental = is_incremental;
        engine.host.this_table = Some(own);
        let mut rendering = Rendering::new(engine, self.manifest.nodes[self.id].templates());
        if self.manifest.nodes[self.id].resource == Resource::Snapshot {
            rendering.sql = rendering.sql.map(|query| self.with_snapshot_columns(&query));
        }
        rendering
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
            routines: &Routines::default(),
            variables: &sql::Variables::default(),
        };
        let node = &self.manifest.nodes[self.id];
        let is_stored = node.resource.is_built()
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

fn flow_key(flow: &Flow) -> impl Eq + std::hash::Hash + use<> {
    let table = match &flow.table {
        TableRef::Known(id) => (Some(*id), None),
        TableRef::Assumed(address) => (None, Some(address.path.clone())),
        TableRef::New => (None, None),
    };
    (table, flow.from.clone(), flow.to.clone(), flow.hop.transform)
}

/// Adds the columns and flows that only `other` has, marked with `when`. True if it adds a flow.
fn overlay(derived: &mut DerivedTable, other: DerivedTable, when: &Text, class: Class) -> bool {
    let ours: FxHashSet<_> = derived.write.flows.iter().map(flow_key).collect();
    let before = derived.write.flows.len();
    for column in other.table.listed_columns() {
        if derived.table.find_column(&column.name).is_none() {
            derived.table.add_column(Column { may_be_absent: true, ..column.clone() });
        }
    }
    for mut flow in other.write.flows.into_iter().filter(|flow| !ours.contains(&flow_key(flow))) {
        flow.hop.when = Some(when.clone());
        flow.hop.class = flow.hop.class.min(class);
        derived.write.flows.push(flow);
    }
    let opened: FxHashSet<_> =
        derived.write.stars.iter().flat_map(|opening| &opening.flows).map(flow_key).collect();
    let more = other
        .write
        .stars
        .into_iter()
        .flat_map(|opening| opening.flows)
        .filter(|flow| !opened.contains(&flow_key(flow)));
    if let Some(opening) = derived.write.stars.first_mut() {
        for mut flow in more {
            flow.hop.when = Some(when.clone());
            flow.hop.class = flow.hop.class.min(class);
            opening.flows.push(flow);
        }
    }
    derived
        .write
        .logic
        .extend(other.write.logic.into_iter().filter(|(column, _)| column.is_none()));
    derived.gaps.extend(other.gaps);
    derived.facts.extend(other.facts);
    derived.write.flows.len() > before
}

/// Merges two variants of an undecided condition. A flow that only one has becomes inferred.
/// True if they differ.
fn overlay_undecided(derived: &mut DerivedTable, mut other: DerivedTable, when: &Text) -> bool {
    let theirs: FxHashSet<_> = other.write.all_flows().map(flow_key).collect();
    let mut differs = false;
    for flow in derived.write.flows_mut().filter(|flow| !theirs.contains(&flow_key(flow))) {
        flow.hop.when = Some(when.clone());
        flow.hop.class = flow.hop.class.min(Class::Inferred);
        differs = true;
    }
    // The other variant may name columns that do not exist, so its gaps are dropped.
    other.gaps.clear();
    overlay(derived, other, when, Class::Inferred) || differs
}
