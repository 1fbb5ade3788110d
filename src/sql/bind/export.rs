//! Turns a bound statement into facts: flows, open stars, sites and gaps.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::graph::{NodeId, Way};
use super::relation::{Relation, columns, opens};
use super::walk::{Reached, Source, Walker};
use super::{Binder, Bound, Read};
use crate::catalog::{Column, Doubt, Fact, Flow, Name, Opening, Site, Unlisted, Write};
use crate::ledger::{Class, Evidence, GapCode, Removal, RemovalKind, Transform};
use crate::limits;
use crate::sql::Problem;

/// The result of a query.
#[derive(Default)]
pub struct Output {
    pub columns: Vec<Column>,
    pub unlisted: Option<Arc<Unlisted>>,
    pub write: Write,
    pub doubts: Vec<Doubt>,
}

impl Binder<'_> {
    pub(super) fn finish(mut self, result: Option<Relation>) -> Result<Bound, Problem> {
        if self.cx.tables.is_waiting() {
            return Ok(Bound { output: Output::default(), facts: Vec::new() });
        }
        let result = result
            .map(|relation| self.with_unique_names(relation))
            .map(|relation| self.announce_stars(relation));
        let result = result.map(|relation| self.steered(relation, false));
        let mut writes = std::mem::take(&mut self.writes);
        for write in &mut writes {
            let relation = self.announce_stars(write.relation.clone());
            write.relation = self.steered(relation, true);
        }
        if let Some(failure) = self.failure {
            return Err(failure);
        }
        let mut exporter = Exporter {
            binder: &self,
            walker: Walker::new(&self.graph, self.cx.code),
            work: self.work,
            used: FxHashSet::default(),
        };
        let mut output = result.map(|relation| exporter.output(&relation)).transpose()?;
        let mut facts = Vec::new();
        for pending in &writes {
            let Read { table, class, .. } = self.read(pending.table);
            let Output { mut write, doubts: pending_gaps, .. } =
                exporter.output(&pending.relation)?;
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
                facts.push(Fact::Removes(table.clone(), removal));
            }
            write
                .flows
                .retain(|flow| flow.from.is_some() || flow.to.is_some() || flow.table != *table);
            for flow in write.flows_mut() {
                flow.hop.class = flow.hop.class.min(*class);
            }
            facts.push(Fact::Write(table.clone(), Write { manner: pending.manner, ..write }));
            facts.extend(
                pending_gaps
                    .into_iter()
                    .map(|pending_gap| Fact::Doubt(Some(table.clone()), pending_gap)),
            );
        }
        // An unknown shape that reaches no result is harmless. An unresolved name is always
        // reported.
        let matters = |pending_gap: &Doubt| {
            pending_gap.gap.code != GapCode::UnknownShape
                && (pending_gap.gap.code != GapCode::Ambiguous || pending_gap.gap.field.is_none())
        };
        for (_, pending_gap) in self
            .doubts
            .iter()
            .enumerate()
            .filter(|(i, pending_gap)| !exporter.used.contains(i) && matters(pending_gap))
        {
            match &mut output {
                Some(output) => output.doubts.push(pending_gap.clone()),
                None => facts.push(Fact::Doubt(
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
        Ok(Bound { output: output.unwrap_or_default(), facts })
    }

    /// A bare query may return two columns of one name. Fields may not.
    fn with_unique_names(&self, mut relation: Relation) -> Relation {
        let keys: FxHashSet<_> = columns(&relation.slots).map(|column| column.name.key()).collect();
        if keys.len() == columns(&relation.slots).count() {
            return relation;
        }
        let spelling = |name: &Name| {
            if name.is_exact() { name.to_string() } else { name.text().to_ascii_lowercase() }
        };
        let mut taken = rustc_hash::FxHashMap::<_, usize>::default();
        for slot in &mut relation.slots {
            let Some(column) = slot.column().cloned() else { continue };
            let mut name = column.name.clone();
            while let Some(count) = taken.get_mut(&spelling(&name)) {
                *count += 1;
                name = Name::new(format!("{}_{count}", column.name));
            }
            taken.insert(spelling(&name), 1);
            if name != column.name {
                *slot = column.renamed(name).into();
            }
        }
        relation
    }

    /// Adds a gap for each star in the result that could not be expanded.
    fn announce_stars(&mut self, mut relation: Relation) -> Relation {
        relation.slots.retain(|slot| !slot.open().is_some_and(|open| open.weak));
        let announce = |open: &std::rc::Rc<super::relation::Open>| {
            let what = if open.origin.is_some() { "`*` reads" } else { "the result has" };
            self.unknown_shape(open, open.at.unwrap_or(self.start), what)
        };
        let pending_gaps: Vec<_> = opens(&relation.slots).map(announce).collect();
        relation.rows.node =
            self.merge(pending_gaps.into_iter().chain([relation.rows.node]), Way::COPY);
        relation
    }
}

struct Exporter<'b, 'a> {
    binder: &'b Binder<'a>,
    walker: Walker<'b, 'a>,
    work: usize,
    /// The indexes of the gaps that some result depends on.
    used: FxHashSet<usize>,
}

/// The index of each gap reached, with the column that depends on it (`None` for the whole
/// dataset).
type Met = Vec<(usize, Option<Name>)>;

impl Exporter<'_, '_> {
    fn output(&mut self, relation: &Relation) -> Result<Output, Problem> {
        let mut output = Output::default();
        let mut gap_uses = Met::new();
        let locator = self.binder.cx.code.locator;
        output.columns.reserve(relation.slots.len());
        output.write.flows.reserve(2 * relation.slots.len());
        for column in columns(&relation.slots) {
            let name = Some(column.name.clone());
            let reached = self.walk(column.node, &name, &mut gap_uses)?;
            output.write.flows.extend(reached.into_iter().map(|reached| self.flow(reached, &name)));
            output.write.logic.push((name, column.traits.digest.0));
            output.columns.push(Column {
                data_type: column.traits.data_type.clone(),
                nullable: column.traits.nullable,
                at: Some(locator.position(column.at.unwrap_or(self.binder.start) as usize)),
                ..Column::new(column.name.clone())
            });
        }
        let mut logic = relation.rows.digest;
        for open in opens(&relation.slots) {
            let (rows, mut flows): (Vec<_>, Vec<_>) = self
                .walk(open.node, &None, &mut gap_uses)?
                .into_iter()
                .partition(|r| r.source == Source::Rows);
            // A member that was put into a struct by name comes out under that name.
            for mut reached in flows.extract_if(.., |reached| !reached.within.to.is_empty()) {
                let name = reached.within.to.remove(0);
                if open.may_hold(&name) {
                    output.write.flows.push(self.flow(reached, &Some(name)));
                }
            }
            // What feeds a column of unknown name still reaches the dataset.
            let unnamed = flows.iter().filter(|r| {
                open.origin.is_none()
                    && r.source != Source::Unlisted
                    && r.hop.class < Class::Verified
            });
            output.write.flows.extend(unnamed.map(|reached| self.flow(reached.clone(), &None)));
            output.write.flows.extend(rows.into_iter().map(|reached| self.flow(reached, &None)));
            let flows = flows.drain(..).map(|reached| self.flow(reached, &None)).collect();
            output.write.openings.push(Opening { except: open.except.clone(), flows });
            let unexplained = || {
                Arc::new(Unlisted {
                    cause: "part of a query is not understood".into(),
                    next: "close the gap on that query".into(),
                })
            };
            output.unlisted.get_or_insert_with(|| open.why.clone().unwrap_or_else(unexplained));
            logic = logic.and(open.digest);
        }
        let row_deps = self.walk(relation.rows.node, &None, &mut gap_uses)?.into_iter();
        let row_deps = row_deps.filter(|reached| reached.source != Source::Unlisted);
        output.write.flows.extend(row_deps.map(|reached| self.flow(reached, &None)));
        output.write.logic.push((None, logic.0));
        drop_needless_row_flows(&mut output.write);
        output.doubts = self.doubts(gap_uses);
        Ok(output)
    }

    fn walk(
        &mut self,
        node: NodeId,
        column: &Option<Name>,
        gap_uses: &mut Met,
    ) -> Result<Vec<Reached>, Problem> {
        let walked = self.walker.walk(node, Way::COPY);
        self.work += walked.cost;
        if self.work > limits::STATEMENT_WORK {
            return Err(Problem::new(
                GapCode::Limit,
                self.binder.start as usize,
                "the statement is too large to follow",
            ));
        }
        gap_uses.extend(walked.doubts.into_iter().map(|index| (index, column.clone())));
        Ok(walked.reached)
    }

    fn flow(&self, Reached { read, source, within, mut hop }: Reached, to: &Option<Name>) -> Flow {
        let Read { table, class, .. } = self.binder.read(read);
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
        Flow { table: table.clone(), from, to, within, hop }
    }

    fn doubts(&mut self, mut gap_uses: Met) -> Vec<Doubt> {
        gap_uses.sort_by_key(|(index, _)| *index);
        let pending_gap = |group: &[(usize, Option<Name>)]| {
            self.used.insert(group[0].0);
            let mut pending_gap = self.binder.doubts[group[0].0].clone();
            let columns = group.iter().map(|(_, column)| Some(column.as_ref()?.text().clone()));
            pending_gap.gap.affects = columns.collect::<Option<_>>().unwrap_or_default();
            pending_gap.gap.affects.dedup();
            pending_gap
        };
        gap_uses.chunk_by(|a, b| a.0 == b.0).map(pending_gap).collect()
    }
}

/// Keeps a table's row-level flow only if none of its columns is read, as with `count(*)`.
fn drop_needless_row_flows(write: &mut Write) {
    let is_rows = |flow: &Flow| flow.from.is_none() && flow.to.is_none();
    let mut flows = std::mem::take(&mut write.flows);
    let rows: Vec<_> = flows.extract_if(.., |flow| is_rows(flow)).collect();
    let mut read = Vec::new();
    for flow in flows.iter().chain(write.openings.iter().flat_map(|opening| &opening.flows)) {
        if !read.iter().rev().any(|table| *table == flow.table) {
            read.push(flow.table.clone());
        }
    }
    flows.extend(rows.into_iter().filter(|flow| !read.contains(&flow.table)));
    write.flows = flows;
}
