//! Turns a bound statement into facts: flows, open stars, sites and gaps.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::digest::Digest;
use super::graph::{Derivation, NodeId};
use super::outline::Recorder;
use super::relation::{Relation, columns, open_columns};
use super::walk::{ReachedSource, Source, Walker};
use super::{Binder, Bound, TableRead};
use crate::catalog::{
    Column, Fact, Flow, Name, PendingGap, Site, UnexpandedStar, UnlistedReason, Write,
};
use crate::ledger::outline::Outline;
use crate::ledger::{
    Aspect, Class, Evidence, Fingerprint, GapCode, Removal, RemovalKind, Transform,
};
use crate::limits;
use crate::sql::Problem;

/// The result of a query.
#[derive(Default)]
pub struct Output {
    pub columns: Vec<Column>,
    pub unlisted: Option<Arc<UnlistedReason>>,
    pub write: Write,
    pub gaps: Vec<PendingGap>,
    pub fingerprint: Option<Fingerprint>,
}

impl Binder<'_> {
    pub(super) fn finish(mut self, result: Option<Relation>) -> Result<Bound, Problem> {
        if self.cx.tables.is_waiting() {
            return Ok(Bound { output: Output::default(), facts: Vec::new() });
        }
        let result = result
            .map(|relation| self.with_unique_names(relation))
            .map(|relation| self.add_star_gaps(relation));
        let result = result.map(|relation| self.add_control_dependencies(relation, false));
        let mut writes = std::mem::take(&mut self.writes);
        for write in &mut writes {
            let relation = self.add_star_gaps(write.relation.clone());
            write.relation = self.add_control_dependencies(relation, true);
        }
        if let Some(failure) = self.failure {
            return Err(failure);
        }
        for relation in result.iter().chain(writes.iter().map(|write| &write.relation)) {
            self.alias_part(relation.rows.digest, self.rows_digest(relation));
        }
        let outline = self.recorder.take().map(Recorder::finish);
        let mut exporter = Exporter {
            outline,
            binder: &self,
            walker: Walker::new(&self.graph, self.cx.code),
            work: self.work,
            reached_gaps: FxHashSet::default(),
        };
        let mut output = result.map(|relation| exporter.export_relation(&relation)).transpose()?;
        // A condition has one digest wherever it stands, although a window's result depends on that.
        let window_input = (self.windows.0 > 0).then(|| {
            let name = Some("the input of a window function".into());
            Fingerprint::new(Aspect::Unfollowed, name, self.windows.1.without_names())
        });
        let mut facts = Vec::new();
        for pending in &writes {
            let TableRead { table, class, .. } = self.read(pending.table);
            facts.extend(window_input.clone().map(|own| Fact::Fingerprint(table.clone(), own)));
            let Output { mut write, gaps: pending_gaps, .. } =
                exporter.export_relation(&pending.relation)?;
            if let Some(fields) = pending.replaces.clone() {
                let kind =
                    if fields.is_empty() { RemovalKind::Replace } else { RemovalKind::Delete };
                let at = self.cx.code.locator.position(self.start as usize);
                facts.push(Fact::Removes(
                    table.clone(),
                    Removal { fields, ..Removal::new(kind, at) },
                ));
            }
            if pending.deletes {
                let mut removal = Removal::new(
                    RemovalKind::Delete,
                    self.cx.code.locator.position(self.start as usize),
                );
                let keys =
                    write.flows.iter().filter(|flow| flow.to.is_none() && flow.table == *table);
                removal.fields =
                    keys.filter_map(|flow| Some(flow.from.as_ref()?.text().clone())).collect();
                removal.fields.sort();
                removal.fields.dedup();
                if self.is_guarded_delete && self.cx.variables.in_program {
                    // Counting down keeps it apart from the ids of the program's own branches.
                    removal.branches.push(u32::MAX - self.start);
                }
                facts.push(Fact::Removes(table.clone(), removal));
            }
            write
                .flows
                .retain(|flow| flow.from.is_some() || flow.to.is_some() || flow.table != *table);
            for flow in write.flows_mut() {
                flow.hop.class = flow.hop.class.min(*class);
            }
            facts.push(Fact::Write(table.clone(), Write { mode: pending.mode, ..write }));
            facts.extend(
                pending_gaps
                    .into_iter()
                    .map(|pending_gap| Fact::Gap(Some(table.clone()), pending_gap)),
            );
        }
        // An unknown shape that reaches no result is harmless. An unresolved name is always
        // reported.
        let matters = |pending_gap: &PendingGap| {
            let gap = &pending_gap.gap;
            gap.fault.is_some()
                || gap.code != GapCode::UnknownShape
                    && (gap.code != GapCode::Ambiguous || gap.field.is_none())
        };
        for (_, pending_gap) in
            self.gaps.iter().enumerate().filter(|(i, pending_gap)| {
                !exporter.reached_gaps.contains(i) && matters(pending_gap)
            })
        {
            match &mut output {
                Some(output) => output.gaps.push(pending_gap.clone()),
                None => facts.push(Fact::Gap(
                    writes.last().map(|w| self.read(w.table).table.clone()),
                    pending_gap.clone(),
                )),
            }
        }
        let site = |(read, column, at): &(_, Name, u32)| Site {
            table: self.read(*read).table.clone(),
            column: column.clone(),
            at: self.cx.code.locator.position(*at as usize),
        };
        facts.push(Fact::Sites(self.sites.iter().map(site).collect()));
        facts.push(Fact::Uses(self.uses));
        if let Some(output) = &mut output {
            output.fingerprint = window_input;
        }
        Ok(Bound { output: output.unwrap_or_default(), facts })
    }

    /// Columns of unknown name have no digests of their own, so they count with the rows, unless they are simply all
    /// those of the only table.
    fn rows_digest(&self, relation: &Relation) -> Digest {
        let mut digest = relation.rows.digest;
        for open in open_columns(&relation.slots) {
            if self.reads.len() > 1 || open.origin.is_none() || !open.except.is_empty() {
                let left_out = open.except.iter().map(|name| Digest::default().name(name)).sum();
                digest = digest.and(open.digest).and(left_out);
            }
        }
        digest
    }

    /// Adds a gap for each star in the result that could not be expanded.
    fn add_star_gaps(&mut self, mut relation: Relation) -> Relation {
        relation.slots.retain(|slot| !slot.open().is_some_and(|open| open.may_be_empty));
        let announce = |open: &std::rc::Rc<super::relation::OpenColumns>| {
            let what = if open.origin.is_some() { "`*` reads" } else { "the result has" };
            self.unknown_shape_gap(open, open.at.unwrap_or(self.start), what)
        };
        let pending_gaps: Vec<_> = open_columns(&relation.slots).map(announce).collect();
        relation.rows.node =
            self.merge(pending_gaps.into_iter().chain([relation.rows.node]), Derivation::COPY);
        relation
    }
}

struct Exporter<'b, 'a> {
    binder: &'b Binder<'a>,
    walker: Walker<'b, 'a>,
    outline: Option<Arc<Outline>>,
    work: usize,
    /// The indexes of the gaps that some result depends on.
    reached_gaps: FxHashSet<usize>,
}

/// The index of each gap reached, with the column that depends on it (`None` for the whole
/// dataset).
type GapUses = Vec<(usize, Option<Name>)>;

impl Exporter<'_, '_> {
    fn export_relation(&mut self, relation: &Relation) -> Result<Output, Problem> {
        let mut output = Output::default();
        let mut gap_uses = GapUses::new();
        let locator = self.binder.cx.code.locator;
        output.columns.reserve(relation.slots.len());
        output.write.flows.reserve(2 * relation.slots.len());
        for column in columns(&relation.slots) {
            let name = Some(column.name.clone());
            let reached = self.walk(column.node, &name, &mut gap_uses)?;
            output
                .write
                .flows
                .extend(reached.into_iter().map(|reached| self.to_flow(reached, &name)));
            output.write.logic.push((name, column.info.digest.0));
            output.columns.push(Column {
                data_type: column.info.data_type.clone(),
                nullable: column.info.nullable,
                may_be_absent: column.may_be_absent,
                at: Some(locator.position(column.at.unwrap_or(self.binder.start) as usize)),
                ..Column::new(column.name.clone())
            });
        }
        for open in open_columns(&relation.slots) {
            let (rows, mut flows): (Vec<_>, Vec<_>) = self
                .walk(open.node, &None, &mut gap_uses)?
                .into_iter()
                .partition(|r| r.source == Source::Rows);
            // A member that was put into a struct by name comes out under that name.
            for mut reached in flows.extract_if(.., |reached| !reached.within.to.is_empty()) {
                let name = reached.within.to.remove(0);
                if open.may_hold(&name) {
                    output.write.flows.push(self.to_flow(reached, &Some(name)));
                }
            }
            // What feeds a column of unknown name still reaches the dataset.
            let unnamed = flows.iter().filter(|r| {
                open.origin.is_none()
                    && r.source != Source::Unlisted
                    && r.hop.class < Class::Verified
            });
            output.write.flows.extend(unnamed.map(|reached| self.to_flow(reached.clone(), &None)));
            output.write.flows.extend(rows.into_iter().map(|reached| self.to_flow(reached, &None)));
            let flows = flows.drain(..).map(|reached| self.to_flow(reached, &None)).collect();
            output.write.stars.push(UnexpandedStar { except: open.except.clone(), flows });
            let unexplained = || {
                Arc::new(UnlistedReason {
                    cause: "part of a query is not understood".into(),
                    next: "close the gap on that query".into(),
                })
            };
            output.unlisted.get_or_insert_with(|| open.reason.clone().unwrap_or_else(unexplained));
        }
        let row_deps = self.walk(relation.rows.node, &None, &mut gap_uses)?.into_iter();
        let row_deps = row_deps.filter(|reached| reached.source != Source::Unlisted);
        output.write.flows.extend(row_deps.map(|reached| self.to_flow(reached, &None)));
        output.write.logic.push((None, self.binder.rows_digest(relation).0));
        output.write.outline = self.outline.clone();
        drop_redundant_row_flows(&mut output.write);
        output.gaps = self.collect_gaps(gap_uses);
        Ok(output)
    }

    fn walk(
        &mut self,
        node: NodeId,
        column: &Option<Name>,
        gap_uses: &mut GapUses,
    ) -> Result<Vec<ReachedSource>, Problem> {
        let walked = self.walker.walk(node, Derivation::COPY);
        self.work += walked.cost;
        if self.work > limits::STATEMENT_WORK {
            return Err(Problem::new(
                GapCode::Limit,
                self.binder.start as usize,
                "the statement is too large to follow",
            ));
        }
        gap_uses.extend(walked.gaps.into_iter().map(|index| (index, column.clone())));
        Ok(walked.reached)
    }

    fn to_flow(
        &self,
        ReachedSource { read, source, within, mut hop }: ReachedSource,
        to: &Option<Name>,
    ) -> Flow {
        let TableRead { table, class, .. } = self.binder.read(read);
        hop.class = hop.class.min(*class);
        if hop.evidence.is_empty() {
            hop.evidence.push(Evidence::at(
                self.binder.cx.code.locator.position(self.binder.start as usize),
            ));
        }
        let (from, to) = match source {
            Source::Column(name) => (Some(name), to.clone()),
            Source::Unlisted => (None, to.clone()),
            Source::Rows => {
                hop.transform = Transform::Filter;
                (None, None)
            }
        };
        Flow { table: table.clone(), from, to, nested: within, hop }
    }

    fn collect_gaps(&mut self, mut gap_uses: GapUses) -> Vec<PendingGap> {
        gap_uses.sort_by_key(|(index, _)| *index);
        let pending_gap = |group: &[(usize, Option<Name>)]| {
            self.reached_gaps.insert(group[0].0);
            let mut pending_gap = self.binder.gaps[group[0].0].clone();
            let columns = group.iter().map(|(_, column)| Some(column.as_ref()?.text().clone()));
            pending_gap.gap.affects = columns.collect::<Option<_>>().unwrap_or_default();
            pending_gap.gap.affects.dedup();
            pending_gap
        };
        gap_uses.chunk_by(|a, b| a.0 == b.0).map(pending_gap).collect()
    }
}

/// Keeps a table's row-level flow only if none of its columns is read, as with `count(*)`.
fn drop_redundant_row_flows(write: &mut Write) {
    let is_rows = |flow: &Flow| flow.from.is_none() && flow.to.is_none();
    let mut flows = std::mem::take(&mut write.flows);
    let rows: Vec<_> = flows.extract_if(.., |flow| is_rows(flow)).collect();
    let mut read = Vec::new();
    for flow in flows.iter().chain(write.stars.iter().flat_map(|opening| &opening.flows)) {
        if !read.iter().rev().any(|table| *table == flow.table) {
            read.push(flow.table.clone());
        }
    }
    flows.extend(rows.into_iter().filter(|flow| !read.contains(&flow.table)));
    write.flows = flows;
}
